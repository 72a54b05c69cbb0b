"""Proofs by linear programming: a form as an exact sum of forms known to be non-negative."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat
from scipy.optimize import linprog
from scipy.sparse import csc_array, eye_array, hstack, vstack

from entrolab.information.forms import Form, Relation
from entrolab.information.outer import BUILT_IN, COLUMNS
from entrolab.information.pyramid import COORDINATES
from entrolab.information.vectors import Array, elemental_inequalities, subsets

MOST_FOR_NON_SHANNON = 6  # variables; each inequality has an image for every ordered four


@dataclass(frozen=True)
class _Settings:
    rows_above_four: int = 7  # Zhang and Yeung's, and the six of Dougherty, Freiling and Zeger
    non_shannon_cost: float = 4.0  # against 1 for an elemental, so that a proof prefers those
    constraint_cost: float = 0.01  # what is given is almost free to use
    short_proof: int = 3  # steps; for a longer one, other costs are tried
    refinements: int = 8  # each solves for what the last ones left over
    least_error: Fraction = Fraction(1, 10**200)  # the error is a divisor
    most_decrease: float = 1e6  # of a weight in one refinement, in units of the error


_SETTINGS = _Settings()

About = str | list[int] | int | None
"""An elemental's name in letters; [row, a, b, c, d]; a constraint's position; or nothing."""


class Step(NamedTuple):
    """``weight`` times a form: "elemental", "non-Shannon", "constraint", or the "constant" 1."""

    weight: Fraction
    kind: str
    about: About
    form: Form


class Bound(NamedTuple):
    value: Fraction
    proof: list[Step]


class _Known(NamedTuple):
    """The forms that are non-negative without any constraint."""

    labels: list[tuple[str, About]]  # the kind of each, and what it is about
    forms: Array  # (labels, 2ⁿ) integers


@cache
def _known(n: int, non_shannon: bool) -> _Known:
    names, rows = zip(*elemental_inequalities(n), strict=True)
    labels: list[tuple[str, About]] = [("elemental", name) for name in names]
    table = list(rows)
    if non_shannon:
        listed = BUILT_IN if n == 4 else BUILT_IN[: _SETTINGS.rows_above_four]
        forms = listed @ np.vstack([-COORDINATES[0], COORDINATES[1 : len(COLUMNS)]])
        for image in permutations(range(n), 4):
            places = [subsets(n).index(tuple(sorted(image[i] for i in s))) for s in subsets(4)]
            moved = np.zeros((len(forms), 2**n - 1))
            moved[:, places] = forms
            labels += [("non-Shannon", [row, *image]) for row in range(len(forms))]
            table += list(moved)
    matrix = np.zeros((len(table) + 1, 2**n), np.int64)
    matrix[:-1, :-1] = table
    matrix[-1, -1] = 1
    return _Known([*labels, ("constant", None)], matrix)


def prove(
    target: Form, constraints: Sequence[Relation], non_shannon: bool = False
) -> list[Step] | None:
    """Steps that add up to ``target``, so that it is non-negative; None if there are none.

    Only an equality among the constraints may get a negative weight. With ``non_shannon``, the
    built-in inequalities may be used on any four of the variables.
    """
    found = _combination(target, None, constraints, non_shannon)
    if found is None:
        return None
    proofs = [found.proof]
    if len(found.proof) > _SETTINGS.short_proof:
        for tilt in (1, -1):
            if other := _combination(target, None, constraints, non_shannon, tilt):
                proofs.append(other.proof)
    return min(proofs, key=len)


def lower_bound(top: Form, bottom: Form, constraints: Sequence[Relation]) -> Bound | None:
    """The largest b for which Shannon's inequalities prove top − b·bottom ≥ 0, with the proof."""
    found = _combination(top, bottom, constraints, non_shannon=False)
    if found is None:
        return None
    shorter = prove(top - found.value * bottom, constraints)
    return Bound(found.value, shorter or found.proof)


def _combination(
    target: Form,
    bottom: Form | None,
    constraints: Sequence[Relation],
    non_shannon: bool,
    tilt: int = 0,
) -> Bound | None:
    """target − b·bottom as a sum of steps, for the largest b; with no ``bottom``, b = 0."""
    n = len(target).bit_length() - 1
    known, own = _known(n, non_shannon), _unit_steps(constraints, bottom)
    scaled = [step.form * step.weight for step in own]
    first_own = len(known.forms)

    def column(j: int) -> Form:
        return known.forms[j].astype(object) if j < first_own else scaled[j - first_own]

    if bottom is None:
        cost = _costs(n, known, len(own), tilt)
    else:
        cost = np.zeros(first_own + len(own))
        cost[-2:] = -1, 1  # the two signs of b
    matrix = csc_array(np.vstack([known.forms, *scaled], dtype=float, casting="unsafe").T)
    weights = _exact_weights(cost, matrix, column, target)
    if weights is None:
        return None
    steps = []
    for j, weight in sorted(weights.items()):
        if j < first_own:
            steps.append(Step(weight, *known.labels[j], column(j)))
        else:
            unit = own[j - first_own]
            steps.append(unit._replace(weight=weight * unit.weight))
    bound = sum((step.weight for step in steps if step.kind == "bound"), Fraction(0))
    return Bound(bound, [step for step in steps if step.kind != "bound"])


def _unit_steps(constraints: Sequence[Relation], bottom: Form | None) -> list[Step]:
    """Each constraint and then ``bottom``, with a largest coefficient of 1, in each usable sign."""

    def unit(form: Form) -> Fraction:
        return 1 / (max(map(abs, form)) or Fraction(1))

    steps = []
    for position, (form, equal) in enumerate(constraints):
        steps.append(Step(unit(form), "constraint", position, form))
        if equal:
            steps.append(Step(-unit(form), "constraint", position, form))
    if bottom is not None:
        steps += [Step(sign * unit(bottom), "bound", None, bottom) for sign in (1, -1)]
    return steps


def _costs(n: int, known: _Known, constraints: int, tilt: int) -> Array:
    """Of the known forms, then of the constraints.

    A ``tilt`` of 1 favours subsets of the first variables, and −1 of the last. Favouring an order
    often shortens a proof.
    """
    costs = np.array(
        [_SETTINGS.non_shannon_cost if kind == "non-Shannon" else 1.0 for kind, _ in known.labels]
    )
    if tilt:
        masks = [sum(2 ** (v if tilt > 0 else n - 1 - v) for v in subset) for subset in subsets(n)]
        costs += (known.forms[:, :-1] != 0) @ np.sqrt(masks) / 2 ** (n / 2)
    return np.r_[costs, np.full(constraints, _SETTINGS.constraint_cost)]


def _exact_weights(
    cost: Array, matrix: csc_array, column: Callable[[int], Form], target: Form
) -> dict[int, Fraction] | None:
    """Positive weights of columns that add up to ``target`` at the least cost, or None.

    Floating-point solutions are refined until the columns that they use give an exact one.
    ``matrix`` has the columns in floats, and ``column`` gives one exactly.
    """
    weights: dict[int, Fraction] = {}
    for _ in range(_SETTINGS.refinements):
        residual = target - sum(w * column(j) for j, w in weights.items())
        error = max(*map(abs, residual), *(-w for w in weights.values()), _SETTINGS.least_error)
        bounds = np.tile([0, np.inf], (len(cost), 1))
        for j, weight in weights.items():
            bounds[j, 0] = max(-_SETTINGS.most_decrease, -weight / error)
        solved = linprog(cost, A_eq=matrix, b_eq=(residual / error).astype(float), bounds=bounds)
        if solved.status:
            return None
        for j in np.flatnonzero(solved.x).tolist():
            weights[j] = weights.get(j, 0) + Fraction(solved.x[j]) * error
        support = sorted((j for j in weights if weights[j] > 0), key=lambda j: -weights[j])
        exact = _solved([column(j) for j in support], target)
        if exact is not None and min(exact, default=0) >= 0:
            return {j: weight for j, weight in zip(support, exact, strict=True) if weight}
    return None


def _solved(columns: list[Form], target: Form) -> list[Fraction] | None:
    """Exact weights of any sign that give ``target``, using the earliest columns; or None."""
    entries = np.column_stack([*columns, target])
    matrix = fmpq_mat([[fmpq(c.numerator, c.denominator) for c in row] for row in entries])
    reduced, rank = matrix.rref()
    solution, pivot = [Fraction(0)] * len(columns), 0
    for row in range(rank):
        while not reduced[row, pivot]:
            pivot += 1
        if pivot == len(columns):
            return None
        value = reduced[row, len(columns)]
        solution[pivot] = Fraction(int(value.p), int(value.q))
    return solution


def loosest_point(n: int, rows: Array, equal: Array) -> Array:
    """A vector of the Shannon cone on which only what the constraints force to 0 is 0.

    Constants are ignored by letting their unit grow.

    Args:
        rows: (constraints, 2ⁿ) floats, each a form that is non-negative.
        equal: Which of them are 0.
    """
    elemental = csc_array(_known(n, False).forms.astype(float))
    count = elemental.shape[0]
    limits = np.vstack([-rows, rows[equal]])
    # Each elemental quantity is at least a slack of its own, up to 1; their sum is maximised.
    matrix = vstack(
        [
            hstack([-elemental, eye_array(count)]),
            hstack([csc_array(limits), csc_array((len(limits), count))]),
        ]
    )
    bounds = [(0, None)] * 2**n + [(0, 1)] * count
    cost = np.r_[np.zeros(2**n), -np.ones(count)]
    return linprog(cost, matrix, np.zeros(matrix.shape[0]), bounds=bounds).x[: 2**n - 1]
