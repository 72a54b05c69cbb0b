import json
import subprocess
import sys
from math import log2

import dit
import numpy as np
import pytest
from dit.shannon import mutual_information

import entrolab
from entrolab import InputError

INGLETON = "I(A;B|C) + I(A;B|D) + I(C;D) - I(A;B)"


@pytest.mark.parametrize(
    ("claim", "given", "verdict"),
    [
        ("I(X;Z) <= I(X;Y)", "X -> Y -> Z", "proved"),
        ("I(X;Z) <= I(X;Y)", (), "refuted"),
        ("H(K) >= H(M)", ["M _|_ C", "M = f(C,K)"], "proved"),
        ("H(X,Y) <= 3", ["H(X) <= 1", "H(Y|X) = 2"], "proved"),
        ("Z -> Y -> X", "X -> Y -> Z", "proved"),
        ("2I(A;B) <= I(C;D) + I(D;AB) + 3I(A;B|D) + I(A;B|C)", (), "proved"),
        ("H(X) + 1e-12 H(Y) >= 1e-24 I(X;Y)", (), "proved"),
        ("H(X) + H(Y) >= 1.0000000000001 H(X,Y)", (), "refuted"),
        ("indep(X,Y,Z)", ["X _|_ Y", "Y _|_ Z", "X _|_ Z"], "refuted"),
        ("H(X|Y) = H(Y|X)", (), "refuted"),
        (f"{INGLETON} >= 0", (), "refuted"),
        (f"{INGLETON} >= -0.0893 H(ABCD)", (), "refuted"),
        ("I(X;Z) <= 0.28", ["X -> Y -> Z", "I(X;Y) <= 0.3", "I(Y;Z) <= 0.3"], "refuted"),
        ("H(X|Y) <= 0.9", ["H(X) = 1", "I(X;Y) >= 0.07"], "refuted"),
    ],
)
def test_verdicts(claim, given, verdict, checked):
    assert checked(entrolab.check, claim, given=given).verdict == verdict


def test_a_near_miss_refutes_nothing(checked):
    """Zhang and Yeung's conditional inequality fails arbitrarily near its constraints."""
    claim, given = "I(C;D) <= I(C;D|A) + I(C;D|B)", ["A _|_ B", "A _|_ B | C"]
    found = checked(entrolab.check, claim, given=given, alphabet=2, rounds=4)
    assert found.verdict == "open" and found.constraint_miss > 0


def test_a_counterexample_under_an_independent_library():
    found = entrolab.check("I(X;Y|Z) <= I(X;Y)", given="X _|_ Z")
    atoms = np.argwhere(found.pmf)
    law = dit.Distribution(list(map(tuple, atoms.tolist())), found.pmf[found.pmf > 0])
    assert found.variables == ["X", "Y", "Z"] and found.pmf.shape == (2, 2, 2)
    assert mutual_information(law, [0], [2]) == pytest.approx(0, abs=1e-14)
    excess = mutual_information(law, [0], [1, 2]) - mutual_information(law, [0], [1])
    assert excess == pytest.approx(found.violation)


def test_eight_variables_are_proved_without_torch():
    claim = "H(ABCDEFGH) <= H(ABC) + H(DE) + H(FGH)"
    script = (
        f"import entrolab, sys; print(entrolab.check({claim!r}).verdict, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "proved False\n"


def test_false_proofs_and_counterexamples_fail(cli, tmp_path, tampered):
    given = "--given", "X -> Y -> Z", "--given", "H(X) <= 1"
    assert "given" in cli("check", *given, "I(X;Z) <= I(X;Y)", "--out", "proof")[1]
    assert cli("check", "-I(X;Y;Z)<=0", "--out", "example")[0] == 0
    assert (
        cli("check", "--config", "proof/config.yaml")[0]
        == cli("report", "proof", "example")[0]
        == 0
    )
    proof, example = tmp_path / "proof", tmp_path / "example"
    steps = json.loads((proof / "result.json").read_text())["proofs"][0]
    for run, changes in [
        (proof, {"inequality": "I(X;Z) <= 0.9 I(X;Y)"}),
        (proof, {"proofs": [steps[1:]]}),
        (proof, {"given": ["I(X;Z|Y) >= 0"]}),
        (example, {"inequality": "I(X;Y;Z) <= 0"}),
        (example, {"given": ["H(X) = 0.5"]}),
    ]:
        assert not entrolab.verify(tampered(run, **changes))
    assert (
        "contradict"
        in cli("check", "H(X) <= 0", "--given", "H(X) >= 2", "--given", "H(X,Y) <= 1")[2]
    )


def test_optimize_finds_the_ingleton_score(checked, tampered):
    found = checked(entrolab.optimize, f"({INGLETON})/H(ABCD)", alphabet=2)
    assert (found.value, found.bound) == pytest.approx((-0.0893733003, -0.25), abs=1e-10)
    assert not entrolab.verify(tampered(found.out, bound=-0.2, exact_bounds=["-1/5", "-1/4"]))


def test_optimize_stops_at_the_bound(checked):
    found = checked(entrolab.optimize, "I(X;Y|Z) - I(X;Y)", maximize=True, alphabet=3, time=600)
    assert found.optimal and found.bound is None and found.value == pytest.approx(log2(3))


def test_optimize_under_constraints(checked):
    given = ["I(X;Y) = 0.3", "H(Y) = 1"]
    assert checked(entrolab.optimize, "H(X)", given=given, units="nats").value == pytest.approx(0.3)
    # Two binary symmetric channels of half a bit each are one feasible choice.
    given = ["X -> Y -> Z", "I(X;Y) <= 0.5", "I(Y;Z) <= 0.5", "H(X) = 1", "H(Y) = 1", "H(Z) = 1"]
    found = checked(entrolab.optimize, "I(X;Z)", maximize=True, alphabet=2, given=given, rounds=2)
    assert found.value >= entrolab.Hamming(2, entrolab.Hamming(2, 0).crossover(0.5)).ib(0.5) - 1e-5
    with pytest.raises(InputError, match="no distribution on the alphabet"):
        entrolab.optimize("H(X)", given="H(X) >= 3")


@pytest.mark.parametrize("name", ["butterfly", "secret-sharing", "caching"])
def test_the_example_codes(name, root, checked, tampered):
    found = checked(entrolab.code, root / f"examples/{name}.yaml")
    assert (found.verdict, found.value) == ("found", 0)
    witness = dict(np.load((copy := tampered(found.out)) / "witness.npz"))
    witness["message0"].flat[0] = witness["message0"].flat[0] == 0
    np.savez(copy / "witness.npz", **witness)
    assert not entrolab.verify(copy)


def test_a_code_that_cannot_exist(checked):
    problem = {
        "sources": {"A": 2, "B": 3},
        "messages": {"M": {"from": "B A", "size": 3}},
        "receivers": [{"sees": "M", "decodes": "A, B"}],
    }
    found = checked(entrolab.code, problem, rounds=1)
    assert found.verdict == "open" and found.value == pytest.approx(1)
    assert entrolab.code(config=found.out / "config.yaml").value == found.value
    for change, message in [
        ({"from": "M"}, "cycle"),
        ({"from": "C"}, "uses C"),
        ({"size": 0}, "size"),
    ]:
        with pytest.raises(InputError, match=message):
            entrolab.code(problem | {"messages": {"M": problem["messages"]["M"] | change}})


@pytest.mark.parametrize("ratio", ["H(X)/H(Y)", "H(X)/I(X;Y)"])
def test_a_ratio_follows_its_denominator_to_the_floor(ratio, checked):
    found = checked(entrolab.optimize, ratio, maximize=True, alphabet=2, rounds=6)
    assert 500 < found.value <= 1000 and "near its floor" in str(found)


def test_a_convolutional_network_of_one_variable(checked):
    found = checked(entrolab.optimize, "H(X)", maximize=True, alphabet=4, model="cnn", rounds=1)
    assert found.value == pytest.approx(2, abs=1e-6)


def test_a_constraint_beside_a_point_mass(checked):
    found = checked(entrolab.optimize, "H(X)", given="H(X) >= 1e-4")
    assert found.value == pytest.approx(1e-4, abs=1e-10)


@pytest.mark.parametrize(
    ("expression", "best"),
    [
        ("1e-12 H(X)", 2e-12),
        ("H(X) + 1e11", 1e11 + 2),
        ("1e9 I(X;Y) - 5", 2e9 - 5),
        ("(1e-12 I(X;Y) + 1e-3 H(Y))/H(Y)", 1e-3 + 1e-12),
    ],
)
def test_stopping_does_not_depend_on_scale_or_offset(expression, best, checked, tampered):
    found = checked(entrolab.optimize, expression, maximize=True)
    assert found.optimal and found.value == pytest.approx(best, rel=1e-13, abs=0)
    assert found.entropy_vector[0] == pytest.approx(2) or "/" in expression


def test_every_answer_states_its_question(cli, tmp_path):
    (tmp_path / "q.yaml").write_text(
        "inequality: H(U) <= H(V)\ngiven: |\n  H(U) <= 2\n  H(V) <= 2\n"
    )
    printed = cli("check", "--config", "q.yaml", "--out", "run")[1]
    assert "refuted" in printed
    for text in (printed, cli("verify", "run")[1]):
        assert [" ".join(line.split()) for line in text.splitlines()[:3]] == [
            "claim H(U) <= H(V)",
            "given 1 H(U) <= 2",
            "given 2 H(V) <= 2",
        ]
    (tmp_path / "q.yaml").write_text("inequality: H(U) <= 1\ngiven: H(U) <= 2\ngiven: H(U) <= 1\n")
    assert "given is given twice" in cli("check", "--config", "q.yaml")[2]
