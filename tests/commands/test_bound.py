import csv
import json
import subprocess
import sys
from math import log, log2

import numpy as np
import pytest

import entrolab
from entrolab import InputError

INGLETON = "I(A;B|C) + I(A;B|D) + I(C;D) - I(A;B)"
MAC = "R1 <= I(X;Z|Y); R2 <= I(Y;Z|X); R1 + R2 <= I(X,Y;Z); H(X) <= 1; H(Y) <= 1; H(Z) <= log 3"


def corners(found):
    assert all(corner["tight"] for corner in found.corners)
    return [tuple(corner["point"]) for corner in found.corners]


def test_the_known_tradeoffs(root, checked):
    """Tian, 2014; and Tian, 2018."""
    found = checked(entrolab.bound, root / "examples/converses/regenerating.yaml")
    assert corners(found) == [("1/3", "1/3"), ("3/8", "1/4"), ("1/2", "1/6")]
    assert found.edges[2]["text"] == "4 alpha + 6 beta >= 3" and not found.assumptions
    with (found.out / "tradeoff.csv").open() as file:
        assert list(csv.DictReader(file))[1] == {"alpha": "3/8", "beta": "1/4"}
    found = checked(entrolab.bound, root / "examples/converses/caching.yaml")
    assert corners(found) == [("0", "2"), ("1/3", "4/3"), ("4/3", "1/3"), ("2", "0")]
    assert found.plot().axes[0].get_xlabel() == "M (bits)"


@pytest.mark.parametrize(
    ("name", "given", "exact"),
    [("secret-sharing", (), "3/2"), ("index-coding", (), "5/2"), ("index-coding", "n = 7", "7/2")],
)
def test_the_examples(name, given, exact, root, checked):
    found = checked(entrolab.bound, root / f"examples/converses/{name}.yaml", given=given)
    assert (found.exact, found.tight) == (exact, True)


def test_a_region_of_gains_and_one_that_runs_off(checked):
    found = checked(entrolab.bound, given=MAC, tradeoff=["R1", "R2"])
    assert corners(found) == [("1", "log 3 - 1"), ("log 3 - 1", "1")]
    assert found.maximize and found.value == pytest.approx(log2(3))
    given = "K <= H(X) + 1; R >= 2H(X); K <= 3H(Y); H(Y) <= H(X)"
    assert corners(checked(entrolab.bound, given=given, tradeoff=["R", "K"])) == [
        ("0", "0"),
        ("1", "3/2"),
    ]


def test_a_tradeoff_whose_programme_is_first_grown_and_then_solved_whole(root, checked):
    found = checked(entrolab.bound, root / "examples/converses/caching.yaml", given="N = 3; K = 2")
    assert corners(found) == [("0", "2"), ("3/2", "1/2"), ("3", "0")]


def test_directions_that_wait_do_not_pile_up_each_other_s_rows(root):
    from entrolab.problems.questions.instance import pose_bound

    problem = root / "examples/converses/regenerating.yaml"
    tradeoff = pose_bound(problem, units="bits").bounding.tradeoff
    tradeoff.minimum((1, 1)).advance(np.random.default_rng(0))
    sizes = {len(tradeoff.minimum((1, k)).support) for k in range(2, 12)}
    assert len(sizes) == 1 and 0 < sizes.pop() <= len(tradeoff.minimum((1, 1)).support)


def test_rates_that_limit_each_other_are_still_gains(checked):
    given = "R <= I(X;Y); E <= R; E <= I(X;Y|Z); I(X;Y) <= 1; I(X;Y|Z) <= 1/2"
    found = checked(entrolab.bound, given=given, tradeoff=["R", "E"])
    assert corners(found) == [("1", "1/2")] and "most R and most E" in str(found)


def test_an_edge_far_from_the_origin_and_rates_that_are_expressions(checked):
    found = checked(
        entrolab.bound, given="R <= 2S; R <= S + 500H(X); H(X) = 1", tradeoff=["R", "S"]
    )
    assert ("1000", "500") in corners(found)
    given = "H(X) + H(Y) + 2H(Z) >= 2; 2H(X) + 2H(Y) + H(Z) >= 2"
    found = checked(entrolab.bound, given=given, tradeoff=["H(X) + H(Y)", "2H(Z)"])
    assert ("2/3", "4/3") in corners(found)


@pytest.mark.parametrize(
    ("expression", "given", "exact"),
    [
        ("-H(A)", "H(A) <= 1000H(B); H(B) <= 1; H(Y_i) <= i/7 for i in 1..7", "-1000"),
        ("-H(A)", "H(A) <= 1000H(B); H(B) <= 1; H(Y_i) <= i/7 for i in 1..12", "-1000"),
        ("H(X)", "H(X) >= 2^64", str(2**64)),
        ("1e40 H(X)", "H(X) >= 1", str(10**40)),
        ("H(X)/H(Y)", "H(X) >= 1; H(Y) <= 2", "1/2"),
    ],
)
def test_the_scale_does_not_matter(expression, given, exact, checked):
    found = checked(entrolab.bound, expression, given=given)
    assert found.exact == exact and (found.tight or len(found.variables) > 10 or "2^64" in given)


def test_logarithms_stay_exact(checked):
    given = "H(X) <= log 6; H(Y|X) <= 1/2"
    found = checked(entrolab.bound, "H(X,Y)", maximize=True, given=given, units="nats")
    assert (found.exact, found.tight) == ("log 2 + log 3 + 1/2", True)
    assert found.value == pytest.approx(log(6) + 0.5)
    assert checked(entrolab.check, "H(X) <= 1.585", given="H(X) <= log 3").verdict == "proved"
    assert checked(entrolab.check, "H(X) <= 1.584", given="H(X) <= log 3").verdict == "refuted"


def test_a_ratio_and_an_expression_with_no_bound(checked):
    found = checked(entrolab.bound, f"({INGLETON})/H(A,B,C,D)")
    assert (found.exact, found.tight, found.ratio) == ("-1/4", True, True)
    found = checked(entrolab.bound, "H(X)", maximize=True)
    assert (found.value, found.exact, found.tight) == (None, None, False)
    assert entrolab.report(found.out, out=found.out.parent / "report")


def test_a_symmetry_that_the_constraints_lack_is_an_assumption(checked):
    given = ["H(X) <= R", "H(X,Y,Z) >= 3"]
    found = checked(entrolab.bound, "R", given=given, symmetry="(X Y Z)")
    assert (found.exact, found.tight, found.assumptions) == ("1", True, ["(X Y Z)"])
    for text in (found, entrolab.verify(found.out), found.latex()):
        assert "assumption" in str(text).lower()
    given += ["H(Y) <= R", "H(Z) <= R"]
    assert not checked(entrolab.bound, "R", given=given, symmetry="(X Y Z)").assumptions


def test_a_short_proof_imports_no_torch(root):
    problem = str(root / "examples/converses/channel.yaml")
    script = (
        f"import entrolab, sys; print(entrolab.check({problem!r}).verdict, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "proved False\n"


def test_a_long_search_is_a_task(root, cli, tmp_path):
    problem = root / "examples/converses/regenerating.yaml"
    words = "15alpha + 10beta", "--given", problem, "--given", "n = 5", "--wandb", "disabled"
    assert cli("bound", *words, "--rounds", 2, "--out", "run")[0] == 0
    assert cli("resume", "run", "--rounds", 4)[0] == cli("verify", "run")[0] == 0
    with (tmp_path / "run/metrics.csv").open() as file:
        best = [float(row["best"]) for row in csv.DictReader(file)]
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert best == sorted(best) and best[-1] == result["value"] and len(best) == 4
    assert 40 / 7 < result["value"] <= 6  # the cut-set bound, and Tian's


def test_a_large_open_claim_is_a_task_too(root, tmp_path):
    """Past what Shannon's inequalities give, but short of what a few atoms could refute."""
    from lightning import Trainer

    from entrolab.tasks.check import CheckTask

    given = [root / "examples/converses/index-coding.yaml", "n = 17"]
    task = CheckTask("H(M) >= 8.6", given=given, beyond_alphabet=False)
    trainer = Trainer(max_steps=1, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(task)
    trainer.save_checkpoint(tmp_path / "own.ckpt")
    loaded = CheckTask.load_from_checkpoint(tmp_path / "own.ckpt")
    assert loaded.search.minima[0].level == task.search.minima[0].level == pytest.approx(-0.1)
    assert (loaded.result().verdict, loaded.result().shannon) == ("open", None)


def test_whether_shannon_s_inequalities_imply_a_claim(checked):
    found = checked(entrolab.check, "2I(A;B) <= I(C;D) + I(D;AB) + 3I(A;B|D) + I(A;B|C)")
    assert (found.verdict, found.shannon) == ("proved", False)
    # The same on ten variables, where only Shannon's inequalities are tried.
    a, b, c, d = "X0,X1,X2", "X3,X4,X5", "X6,X7", "X8,X9"
    claim = f"2I({a};{b}) <= I({c};{d}) + I({d};{a},{b}) + 3I({a};{b}|{d}) + I({a};{b}|{c})"
    found = checked(entrolab.check, claim)
    assert (found.verdict, found.shannon) == ("open", False)
    assert (found.out / "polymatroid.csv").read_text().count("\n") == 2**10


@pytest.mark.parametrize(
    ("claim", "given", "witness"),
    [
        ("H(X) <= 5", (), "pmf"),
        ("I(X;Y|Z) <= I(X;Y) + 1000", (), "pmf"),
        ("I(X_1;X_30) >= I(X_10;X_11)", "X_1 -> ... -> X_30", "pmf"),
        (f"{INGLETON} >= 0", "H(X^8) >= 0", "pmf"),
        ("H(X^40) >= 2", "H(X_i) = 1 for i in 1..40", "outcomes"),
        ("H(X^20) <= 19", "H(X_i) <= 1 for i in 1..20", "generator"),
        ("R1 + R2 <= 3/2", MAC, "pmf"),
        ("H(X,Y) <= 1e9 - 1", "H(X) = H(Y)", "pmf"),
        ("I(X_1;X_2|Y) = 0", "indep(X^12); H(X_i) = 1 for i in 1..12; Y = f(X^12)", "pmf"),
        ("R >= H(X)", "R >= H(X|Y)", "pmf"),
    ],
)
def test_counterexamples_at_any_size(claim, given, witness, checked):
    found = checked(entrolab.check, claim, given=given)
    assert (found.verdict, found.shannon) == ("refuted", False)
    assert witness in np.load(found.out / "witness.npz") and len(found.to_frame())


def test_an_alphabet_that_is_given_is_kept_to():
    assert entrolab.check("H(X) <= 5").pmf.tolist() == [1 / 64] * 64
    assert entrolab.check("H(X) <= 5", alphabet=8, rounds=1).verdict == "open"


@pytest.mark.parametrize("command", [entrolab.bound, entrolab.check, entrolab.optimize])
@pytest.mark.parametrize("n", [3, 30])
def test_contradictions_are_named(command, n):
    given = [f"H(X_i) <= 1 for i in 1..{n}", f"H(X_1,X_{n}) >= 3", f"X_1 -> ... -> X_{n}"]
    text = "H(X_2) >= 0" if command is entrolab.check else "H(X_2)"
    with pytest.raises(InputError, match=rf"contradict.*H\(X_1,X_{n}\) >= 3"):
        command(text, given=given)


def test_optimize_has_its_bound_without_a_distribution(checked):
    given = "H(X) = 1; H(Y) = 1; H(Z) = 1; H(W) = 1; H(X,Y,Z,W) = 2; "
    given += "; ".join(f"{a} _|_ {b}" for a, b in ("XY", "XZ", "XW", "YZ", "YW", "ZW"))
    found = checked(entrolab.optimize, "H(X,Y)", given=given, alphabet=2, rounds=1)
    assert (found.value, found.bound) == (None, 2) and "at least 2" in str(found)
    found = checked(entrolab.optimize, "H(X^12)", maximize=True, given="H(X_i) <= 1 for i in 1..12")
    assert (found.value, found.bound) == (None, 12)
