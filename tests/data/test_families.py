"""Unknowns, families, LaTeX and problem files, each against the same question typed out."""

import json

import pytest

import entrolab
from entrolab import InputError
from entrolab.data.questions.asking import ask
from entrolab.data.questions.latex import from_latex, to_latex


def meant(text, given=(), command="check", units="bits"):
    question = ask(text, given, None, (), units, command).question
    relations = [(form, equal) for form, equal, _ in question.claims + question.constraints if form]
    return question.variables, question.unknowns, question.objective, relations


@pytest.mark.parametrize(
    ("typed", "given", "plain"),
    [
        ("H(X^n) <= nR", "n = 3", "H(X_1,X_2,X_3) <= 3R"),
        ("H(X_2^n|X1) <= n log 2^n", "n = 3", "H(X2,X3|X1) <= 9"),
        ("H(X1,...,X3) = H(X_{1:2})", (), "H(X1,X2,X3) = H(X1,X2)"),
        ("R_1 + ... + R_3 <= H(X^2Y^2)", (), "R_1 + R_2 + R_3 <= H(X_1,X_2,Y_1,Y_2)"),
        ("sum_{i=1}^2 H(Y_i|Y^{i-1}) - 1 >= 0", (), "H(Y_1,Y_2) >= 1"),
        ("sum(i H(X_i) - 1 for i in 1..2) >= 0", (), "H(X_1) + 2H(X_2) >= 2"),
        ("H(S_{ij}) <= 1 for i, j in 1..2 if i != j", (), "H(S_12) <= 1; H(S_21) <= 1"),
        ("H(S_{1,k}) <= 1, k = 9,...,10", (), "H(S_19) <= 1; H(S_1_10) <= 1"),
        (
            "S = f(P_i for i in A) for A in subsets(1..3, 2) if 1 in A",
            (),
            "S : P_1,P_2; S : P_1,P_3",
        ),
        ("X_i _|_ X^{i-1} for i in [n]", "n = 3", "indep(X_1,X_2,X_3)"),
        ("(X,Y) = f(Z); X <- Y -> Z", (), "H(X,Y|Z) = 0; X -> Y -> Z"),
        ("H(X1^n,X2^n) = H(X1_i) for i in 1..1", "n = 2", "H(X1_1,X1_2,X2_1,X2_2) = H(X1_1)"),
        ("H(X_{1i},X_{2i}) <= 1 for i in 3..3", (), "H(X_13,X_23) <= 1"),
        ("H(X_{1,1:2}) = H(X_{2,1}^2)", (), "H(X_11,X_12) = H(X_21,X_22)"),
        (
            "H(X_A|X_{[3] - A}) = 0 for A in subsets([3], 2) if 3 in A",
            (),
            "X_1,X_3 : X_2; X_2,X_3 : X_1",
        ),
        (
            "M + NR >= k alpha/q",
            "let N = 2; N = 3; k = N - 1; q = 0.5; R >= H(X)",
            "M + 3R >= 4alpha",
        ),
        (r"H(X_i) \le 10^{-3}, \quad 1 \le i \le 2", (), "H(X_1) <= 0.001; H(X_2) <= 0.001"),
        (r"R \le \min\{H(X,Y), \binom{4}{2}\} && \text{(cut)}", (), "R <= H(X,Y); R <= 6"),
        ("H(M) <= log 2^{nR}", "n = 3", "H(M) <= 3R"),
        (
            "H(X_i|X_{i-1},...,X_1) = 1 for i in 1..3",
            (),
            "H(X_1) = 1; H(X_2|X_1) = 1; H(X_3|X_1,X_2) = 1",
        ),
        ("H(X_i|X_n..X_{i+1}) = H(X_{i+1}..X_n) for i in n..n", "n = 2", "H(X_2) = 0"),
        ("X_3 -> ... -> X_1", (), "X_3 -> X_2 -> X_1"),
        ("sum_{i=10}^11 1e-3 H(X_iY_i) <= 0", (), "(H(X_10,Y_10) + H(X_11,Y_11))/1000 <= 0"),
        ("H(X_i) <= 1 for i = 0,1,...,2 if i != 1, i < 3", (), "H(X_0) <= 1; H(X_2) <= 1"),
        ("X → Y^0 → Z; A = Y^0", (), "X _|_ Z; H(A) = 0"),
        ("H(X^{3}_{2},S_ij) <= 1 for i in 1..1, j in 2..2", (), "H(X_2,X_3,S_12) <= 1"),
        ("H(X_k,...,X_4) = R_k + ... + R_3", "k = 2", "H(X_2,X_3,X_4) = R_2 + R_3"),
        (
            "H(X_i|X_{i+1},...,X_3) = 1 for i in 1..3",
            (),
            "H(X_1|X_2,X_3) = 1; H(X_2|X_3) = 1; H(X_3) = 1",
        ),
        ("H(X_i|X_1,X_2,...,X_{i-1}) = 1 for i in 1..2", (), "H(X_1) = 1; H(X_2|X_1) = 1"),
        ("H(X_i|X_{i-1},X_{i-2},...,X_1) = 1 for i in 1..2", (), "H(X_1) = 1; H(X_2|X_1) = 1"),
        ("H(X_i|X_{i+1},...,X_{n-1},X_n) = 1 for i in 1..n", "n = 2", "H(X_1|X_2) = 1; H(X_2) = 1"),
        ("H(X_i,X_1..X_2) = H(X1,...,Xn) for i in 3..3", "n = 3", "0H(X1,X2,X3) = 0"),
        (
            r"\sum_{i \in [1,3]} [H(X_i) + 1] \ge H(X_{\{1,2\}})",
            (),
            "H(X_1) + H(X_2) + H(X_3) + 3 >= H(X_1,X_2)",
        ),
        ("W_{d_k} = f(X_d) for d in permutations([2], 2), k in 1..1", (), "W_1 : X_12; W_2 : X_21"),
        (r"H(X^{n \setminus 2}) = n^{-1} H(X'^2|X_2')", "n = 3", "H(X_1,X_3) = H(X_1'|X_2')/3"),
        ("H(X_i) = 0 for i in 1..4 if i = 1 mod 2", (), "H(X_1) = 0; H(X_3) = 0"),
        (r"\sum\limits_{1 \le i < j \le 2} I(X_i;X_j) = 0; U = const", (), "X_1 _|_ X_2; H(U) = 0"),
        (r"I(X;Y) &= H(X) \\ &\quad - H(X|Y) \\ &\le 1", (), "I(X;Y) <= 1"),
        ("X = Y", (), "H(X|Y) = 0; H(Y|X) = 0"),
        ("R1 = R2; R2 <= H(X)", (), "R1 - R2 = 0; R2 <= H(X)"),
        ("H(X) <= log2(12) - log(3/2)", (), "H(X) <= 3"),
        ("ITIP('I(X;Z) <= I(X;Y)', 'X/Y/Z')", (), "I(X;Z) <= I(X;Y); X -> Y -> Z"),
        (
            r"""\begin{align} H(Y^n) &= \sum_{i=1}^{n} H\left(Y_i \mid Y^{i-1}\right) \label{a} \\
            &\stackrel{(a)}{\leq} \frac{n}{4}\log_2 3 + 4\alpha \end{align}""",
            "n = 2",
            "H(Y_1,Y_2) = H(Y_1) + H(Y_2|Y_1) <= 1/2 log 3 + 4alpha",
        ),
        (r"$\mathbf{X} \perp\!\!\!\perp \hat{Y} \mid Z$", (), "X _|_ Ŷ | Z"),
        (r"H(X_i) \le 1, \quad \forall i \in \{1,\dots,2\}", (), "H(X_1) <= 1; H(X_2) <= 1"),
    ],
)
def test_notations(typed, given, plain):
    constraints = [text for text in str(given or "").split("; ") if "H(" in text]
    assert meant(typed, given) == meant(plain, constraints)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("H(X^n) <= 1", "n has no value"),
        ("H(X) <= nR", "n times R"),
        ("H(X) <= 1 bit", "'bit' cannot stand here"),
        ("H(X) <= X", "both a random variable and"),
        ("H(X) <= R H(Y)", "not linear, since R"),
        ("H(X) <= R1 + r1", "nearly one name"),
        ("H(X) <= 2E1 + E1", "a power of ten"),
        ("H(X) <= log|X|", "log needs a number"),
        ("H(X) <= ln 3", "not in bits"),
        ("H(X) <= log10(3)", "not in bits"),
        ("H(X) <= log 3/2", "the logarithm or its"),
        ("H(X_1^4,X_2^4) = H(X_1^4)", "two sequences or two ranges"),
        ("H(X_{2i}) <= 1 for i in 1..2", "two indices or their product"),
        ("sum_{i=1}^2 H(X_i) - H(X_i) >= 0", "X_i stands outside any loop"),
        ("H(X^12) >= H(X_{1,2})", "both the index"),
        ("H(X)/2i >= 1 for i in 1..2", "multiply or divide"),
        ("H(X) >= min(a, 1)", "must be a whole side"),
        ("X_i -> Y <- Z_i for i in 1..2", "arrows that meet"),
        ("indep(X^2,Y^2)", "one variable or as many"),
        ("H(X) <= log 2i for i in 1..2", "the logarithm or its"),
        ("H(X_i) <= 1 for i = 1,3,...,7", "steps of 1"),
        ("H(X_i) >= 0 for i in 1..9999, j in 1..9999, k in 3..2", "written out"),
        ("H(X_i|X^{-i}) = 0 for i in 1..3", "one variable or several"),
        ("H(Y_{1,i}|Y_1^{i-1}) = 0 for i in 1..3", "also has two indices"),
        ("H(X_k^3) <= 1 for k in 1..2", "one user's sequence or a range"),
        ("H(Xi) <= 1 for i in 1..2", "one name or X_i"),
        ("sum_{i=1}^2 H(X_i) + d_i >= 0", "d_i stands outside"),
        ("sum_{i=3}^1 H(X_i) >= 0", "runs upwards"),
        ("H(X_{i+1 mod 3}) = 0 for i in 1..3", "what mod acts on"),
        ("H(X_11,...,X_31) = 0", "not plain what the dots pass"),
        ("R_1 - R_2 + ... + R_5 <= H(X)", "could alternate"),
        ("H(X_1) + ... + H(X_3) >= 0", "write a sum or a loop"),
        ("H(X) <= R(1/2)", "no function"),
        ("H(X) <= 2²", "cannot stand here"),
        (r"H(X) \le \epsilon + \varepsilon", "nearly one name"),
        ("X -> Y <- Z", "arrows that meet"),
        ("H(X1,X3,...,X9) <= 1", "steps of 1 or more"),
        ("H(X^{(1)}) <= 1", "one variable or several"),
        (r"H(\mathbf{X}) \ge H(X)", "two fonts"),
        (r"H(X) \approx 1", r"\\approx is not known"),
        ("H(X_i) <= 1 for i in 1..10^9", "a range may have"),
        ("H(X_{__import__('os')}) <= 1", "cannot work out"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        meant(text)


def test_latex_that_is_written_reads_back():
    text = "3/2 I(X_1;key|Y_12,Ŷ') + 2*alpha >= log 3"
    assert meant(from_latex([to_latex(text)])[0]) == meant(text)


PD = {
    "RV": ["S", "P1", "P2"],
    "AL": ["A"],
    "O": "1.5A",
    "D": [{"dependent": ["S"], "given": ["P1", "P2"]}],
    "I": [{"independent": ["S", "P1"], "given": []}],
    "BC": ["H(S) = 1", "H(P1) - A <= 0"],
    "BP": ["A >= 1"],
    "QU": ["A"],
    "S": [["S", "P1", "P2"], ["S", "P2", "P1"]],
}


def test_a_file_of_the_cai_toolbox(tmp_path):
    def saved(**changes):
        path = tmp_path / "shares.pd"
        path.write_text(f'# a remark\nOPT ["X"]\nPD\n{json.dumps(PD | changes, indent=1)}\n')
        return path

    found = entrolab.bound(saved())
    assert (found.exact, found.assumptions) == ("3/2", ["(P1 P2)"]) and "QU not used" in str(found)
    assert entrolab.check(saved()).verdict == "proved"
    assert entrolab.bound(saved(S=[])).exact == "0"
    assert entrolab.bound("H(P2)", given=saved()).exact == "1"
    for changes, message in [
        ({"BC": ["H(P1) <= B"]}, "B stands outside .* not in AL"),
        ({"BC": ["H(P3) <= A"]}, "shares.pd: .*P3 is not made of"),
        ({"S": [["S", "P1"]]}, "S, 1: it does not list each"),
        ({"O": ""}, "has no objective"),
        ({"Q": 1}, "Q: this is not one of the keys"),
    ]:
        with pytest.raises(InputError, match=message):
            entrolab.bound(saved(**changes))


def test_a_yaml_problem(tmp_path, cli):
    (tmp_path / "p.yaml").write_text(
        "Let: {n: 2}\nconstraints: |\n  H(X_i) <= 1 for i in 1..n\nmaximise: H(X^n)\n"
    )
    assert "at most 3" in cli("bound", "p.yaml", "--given", "n=3", "--out", "run")[1]
    (tmp_path / "p.yaml").unlink()
    assert "at most 3" in cli("bound", "--config", "run/config.yaml")[1]
    assert "No such file" in cli("bound", "p.yaml")[2]
    (tmp_path / "p.yaml").write_text("given:\n  - H(X) >= 2\n    - H(Y) >= 1\nminimize: H(X)\n")
    assert "line 3: this dash could start an item" in cli("bound", "p.yaml")[2]
    with pytest.raises(InputError, match="no constraint has the rate r"):
        entrolab.bound({"given": ["A >= H(X)", "B >= H(Y)"], "tradeoff": "A r"})
