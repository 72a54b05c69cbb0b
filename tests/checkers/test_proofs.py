"""False claims whose proofs add up, and that rest on one premise which does not hold."""

import json
from itertools import count

import numpy as np
import pytest

import entrolab

CHAIN = "X_1 -> ... -> X_12"


@pytest.fixture
def forged(tmp_path):
    """The cause for which a run fails once it is changed. Only result.json shows its proofs."""
    numbers = count()

    def cause(command, text, changes, table=None, **options):
        run = command(text, **options, out=tmp_path / str(next(numbers))).out
        assert entrolab.verify(run)
        claims = json.loads((run / "result.json").read_text())
        changes = changes(claims) if callable(changes) else changes
        (run / "result.json").write_text(json.dumps(claims | changes))
        for shown in [*run.glob("*.t?[tx]"), *run.glob("*.csv")]:
            shown.unlink()
        if table:
            np.savez(run / "witness.npz", polymatroid0=np.array([table]))
        verdict = entrolab.verify(run)
        assert not verdict
        return verdict.findings["cause"]

    return cause


def term(kind, about, text, weight="1"):
    return {"weight": weight, "kind": kind, "about": about, "text": text}


def false_claim(text, *terms, **more):
    return {"inequality": f"{text} >= 0", "claims": [text], "proofs": [list(terms)], **more}


def test_each_kind_of_term_must_follow(forged):
    def cause(changes, given=()):
        return forged(entrolab.check, "H(X,Y,Z) >= 0", changes, given=given)

    gap = "H(X) - H(Y)"
    swap = term("symmetry", [[0], [1], [1, 0, 2]], gap)
    assert "does not follow" in cause(
        false_claim(gap, term("function", [[0], [1]], gap)), "X = f(Y)"
    )
    assert "does not follow" in cause(false_claim(gap, swap))
    assert "claim does not have" in cause(false_claim(gap, swap, symmetries=["(X Y)"]))
    assumed = {"symmetries": ["(X Y)"], "assumptions": ["(X Y)"]}
    assert "was not given" in cause(false_claim(gap, swap, **assumed))
    assert "constraints do not have" in cause({"symmetries": ["(X Y)"]}, "H(X) <= 1")
    assert "constraints do not have" in cause({"symmetries": ["(X Y)"]}, "X = f(Z)")
    assert "does not follow" in cause(false_claim("log 3 - 2", term("constant", None, "log 3 - 2")))
    negated = term("Shannon", [[0], [1], []], "I(X;Y)", "-1")
    assert "negative weight" in cause(false_claim("-I(X;Y)", negated))


def test_an_independence_needs_its_network(forged):
    def cause(about, text, network, given):
        changes = false_claim(f"-{text}", term("independence", about, text, "-1"), network=network)
        return forged(entrolab.check, "H(X,Y,Z) >= 0", changes, given=given)

    chain, collider = ["X:", "Y: X", "Z: Y"], ["X:", "Z:", "Y: X,Z"]
    assert "no constraint makes Z" in cause([[0], [2], [1]], "I(X;Z|Y)", chain, "X _|_ Z")
    assert "does not follow" in cause([[0], [2], []], "I(X;Z)", chain, "X -> Y -> Z")
    assert "does not follow" in cause([[0], [2], [1]], "I(X;Z|Y)", collider, "X _|_ Z")
    assert "does not follow" in cause([[0], [2], []], "I(X;Z)", [], "X -> Y -> Z")


def test_tight_needs_a_polymatroid_that_attains_the_bound(forged):
    def cause(table, changes=()):
        return forged(entrolab.bound, "H(X,Y)", dict(changes), table, given="H(X) >= 1; H(Y) >= 1")

    assert "breaks one of Shannon's" in cause([0, 2, 1, 1])
    assert "breaks one of Shannon's" in cause([0, 1, 1, 3])
    assert "constraint 2 is missed" in cause([0, 1, 0, 1])
    assert "does not attain" in cause([0, 1, 1, 2])
    assert "tight" in cause(None, {"polymatroids": []})
    assert "do not add up" in cause(
        None, {"exact": "2", "value": 2, "tight": False, "polymatroids": []}
    )


def test_a_corner_is_where_its_edges_meet(forged):
    def moved(claims):
        return {"corners": [claims["corners"][0] | {"point": ["1", "3"]}, *claims["corners"][1:]]}

    options = {"given": "A >= H(X); B >= H(Y); H(X,Y) >= 3; H(X) >= 1", "tradeoff": ["A", "B"]}
    assert "no corner" in forged(entrolab.bound, None, moved, **options)


def test_the_unknowns_of_a_counterexample_count(forged):
    changes = {"unknowns": {"R": "5"}}
    assert "obeys" in forged(entrolab.check, "R >= H(X)", changes, given="R >= H(X|Y)")
