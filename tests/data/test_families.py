"""Unknowns, families, LaTeX and problem files, each against the same question typed out."""

import json

import pytest

import entrolab
from entrolab import InputError
from entrolab.data.questions.asking import ask
from entrolab.data.questions.latex import from_latex, to_latex


def meant(text, given=(), command="check", units="bits"):
    question = ask(text, given, None, (), units, command).question
    relations = [(form, equal) for form, equal, _ in question.claims + question.constraints]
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
    assert meant(typed, given) == meant(plain)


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
        ("H(X) <= log 3/2", "could divide"),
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
    with pytest.raises(InputError, match="no constraint has the rate r"):
        entrolab.bound({"given": ["A >= H(X)", "B >= H(Y)"], "tradeoff": "A r"})
