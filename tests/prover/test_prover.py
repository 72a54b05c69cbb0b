"""The prover against a linear programme that is written out here, with no reduction."""

from fractions import Fraction
from itertools import combinations, permutations

import numpy as np
import pytest
from highspy import Highs, HighsModelStatus
from scipy.optimize import linprog

import entrolab
from entrolab.data.questions.expressions import read_question
from entrolab.information.forms import ONE, Form, approximate, members
from entrolab.prover.groups import Group, image_of
from entrolab.prover.minimum import Minimum
from entrolab.prover.prover import Prover

N = 7


def shannon_minimum(question):
    """None if it is unbounded, and inf if it is infeasible."""
    keys = {key: k for k, key in enumerate([*range(1, 2**N), *question.unknowns])}

    def row(form):
        found = np.zeros(len(keys))
        for key, c in form.items():
            if key in keys:
                found[keys[key]] += c
        return found

    full = 2**N - 1
    forms = [Form({full: 1, full ^ 1 << i: -1}) for i in range(N)]
    for i, j in combinations([1 << v for v in range(N)], 2):
        rests = (k for k in range(2**N) if not k & (i | j))
        forms += [Form.of([(k | i, 1), (k | j, 1), (k | i | j, -1), (k, -1)]) for k in rests]
    for form, equal, _ in question.constraints:
        forms += [form, -form] if equal else [form]
    limits = [float(form.get(ONE, 0)) for form in forms]
    solved = linprog(row(question.objective.top), [-row(form) for form in forms], limits)
    return {0: solved.fun, 2: np.inf, 3: None}[solved.status]


def random_question(seed):
    """Cyclic for even seeds; with functions, independences or a chain, and a rate."""
    rng = np.random.default_rng(seed)
    turns = "for i in 0..6" if seed % 2 == 0 else "for i in 0..2"

    def names(count):
        return [f"X_{{(i+{k}) mod 7}}" for k in rng.permutation(N)[:count]]

    a, b, c, d = names(4)
    given = ["H(X_i) <= R for i in 0..6", f"H({','.join(names(5))}) >= 1 {turns}"]
    given.append(f"{a} = f({b},{c},{d}) {turns}")
    a, b, c = names(3)
    given.append(f"{a} _|_ {b} | {c} {turns}" if seed % 4 < 3 else "X_0 -> ... -> X_6")
    a, b, c = names(3)
    return f"9R - sum(I({a};{b}|{c}) {turns})/2", given


@pytest.mark.parametrize("seed", range(12))
def test_the_reduced_programme_has_the_same_minimum(seed, tmp_path):
    text, given = random_question(seed)
    expected = shannon_minimum(read_question(text, given, None, False))
    found = entrolab.bound(text, given=given, out=tmp_path)
    assert found.tight and found.value == pytest.approx(expected) and entrolab.verify(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_growing_reaches_it_too(seed, monkeypatch):
    question = read_question(*random_question(seed), None, False)
    expected, top = shannon_minimum(question), question.objective.top
    monkeypatch.setattr(Prover, "whole_rows", lambda *_: None)
    minimum = Minimum(Prover(question, [top]), top)
    while minimum.level < expected - 1e-7 and minimum.turns < 6:
        minimum.advance(np.random.default_rng(minimum.turns))
    assert approximate(minimum.value, "bits") == pytest.approx(expected) and not minimum.closed
    assert sum((step.form * step.weight for step in minimum.proof()), minimum.value) == top


def test_sets_have_one_column_just_if_the_group_maps_one_to_the_other():
    """Two pairs of twins that change places, and a cycle of three."""
    generators = [(1, 0, 2, 3, 4, 5, 6), (2, 3, 0, 1, 4, 5, 6), (0, 1, 2, 3, 5, 6, 4)]
    pairs = [p for p in permutations(range(4)) if {p[0], p[1]} in ({0, 1}, {2, 3})]
    every = [(*p, *cycle) for p in pairs for cycle in [(4, 5, 6), (5, 6, 4), (6, 4, 5)]]
    group = Group(N, generators)
    assert group.twins == [[0, 1], [2, 3]] and len(group.elements) == 6
    columns = group.canonical(np.arange(2**N, dtype=np.uint64))
    for variables, column in enumerate(columns.tolist()):
        assert column == min(image_of(variables, g) for g in every)
        assert group.onto(variables, column) in every
        assert image_of(variables, group.onto(variables, column)) == column


def test_the_highest_of_64_bits():
    group = Group(64, [(*range(1, 64), 0)])
    sets = np.array([2**63 + 1, 2**63 + 2**31], np.uint64)
    assert [list(members(s)) for s in group.canonical(sets).tolist()] == [[0, 1], [0, 32]]


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("I(X_1;X_64) <= I(X_31;X_32)", ["X_1 -> ... -> X_64"]),
        ("sum_{i=1}^n H(X_j for j in 1..n if j != i) >= (n-1) H(X^n)", ["n = 40"]),
        (
            "I(M;G) <= n C",
            [
                "n = 12; M -> X^n -> Y^n -> G",
                "(M,X^n,Y^{i-1}) -> X_i -> Y_i for i in 1..n",
                "I(X_i;Y_i) <= C for i in 1..n",
            ],
        ),
        ("sum_{i=1}^9 R_i >= H(X^9)", ["R_i >= H(X_i) for i in 1..9"]),
    ],
)
def test_large_theorems(claim, given, tmp_path):
    found = entrolab.check(claim, given=given, out=tmp_path)
    assert (found.verdict, found.shannon, found.assumptions) == ("proved", True, [])
    assert entrolab.verify(tmp_path)


def test_data_processing_on_a_long_chain_takes_a_few_steps():
    found = entrolab.check("I(X_1;X_30) <= I(X_14;X_15)", given="X_1 -> ... -> X_30")
    assert len(found.proofs[0]) <= 6 and found.network[1] == "X_2: X_1"


def test_a_solver_that_fails_decides_nothing(monkeypatch):
    claim = "H(ABCDEFGHJ) <= H(ABC) + H(DE) + H(FGHJ)"
    monkeypatch.setattr(Highs, "getModelStatus", lambda _: HighsModelStatus.kSolveError)
    found = entrolab.check(claim, beyond_alphabet=False)
    assert (found.verdict, found.shannon) == ("open", None)
    found = entrolab.bound("H(X,Y)", given="H(X) >= 1")
    assert found.value is None and not found.tight and "gives none" not in str(found)


def test_a_bound_is_exact_beyond_floats():
    found = entrolab.bound("H(X,Y)", maximize=True, given="3H(X) <= 1; 1e17 H(Y) <= 1e17 + 1")
    assert Fraction(found.exact) == Fraction(4, 3) + Fraction(1, 10**17) and found.tight
