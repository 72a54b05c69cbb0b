"""The steps of a proof, and their way from a reduced programme back to the user's variables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from entrolab.data.questions.proofs import KINDS
from entrolab.information.forms import (
    Form,
    Quantity,
    Rational,
    as_quantity,
    by_size,
    members,
    set_of,
)
from entrolab.information.outer import BUILT_IN, COLUMNS
from entrolab.information.vectors import LETTERS, Array
from entrolab.prover.reduction import Kind, Reduction, quantity_of

_ROWS_ABOVE_FOUR = 7  # Zhang and Yeung's, and the six of Dougherty, Freiling and Zeger
_MOST_MERGED = 400  # steps; every pair of them is tried


class Step(NamedTuple):
    """``weight`` times a form. docs/proofs.md lists the kinds, and what each is ``about``."""

    weight: Rational
    kind: str
    about: Any
    form: Form


def quantity_step(weight: Rational, kind: str, quantity: Quantity) -> Step:
    return Step(weight, kind, [list(members(part)) for part in quantity], quantity.form())


def row_step(a: int, b: int, kind: int) -> Step:
    name = "independence" if kind == Kind.INDEPENDENT else "Shannon"
    return quantity_step(1, name, quantity_of(a, b, kind))


def rows_of_steps(steps: Sequence[Step]) -> Array:
    """The inverse of ``row_step``, for the steps that are rows."""
    rows = []
    for step in steps:
        if step.kind in ("Shannon", "independence"):
            left, right, given = map(set_of, step.about)
            kind = Kind.SUBMODULAR if step.kind == "Shannon" else Kind.INDEPENDENT
            rows.append(
                (left, given, Kind.MONOTONE)
                if left == right
                else (left | given, right | given, kind)
            )
    return np.array(rows, np.uint64).reshape(-1, 3)


def non_shannon_terms(row: int, image: Sequence[int]) -> list[tuple[int, Quantity]]:
    """A built-in inequality, with the variables of ``image`` in the places of a, b, c and d."""
    times = dict(zip(COLUMNS, map(int, BUILT_IN[row]), strict=True))
    ingleton = times.pop("ing")
    times["ab"] = -ingleton
    for spec in ("ab|c", "ab|d", "cd"):
        times[spec] += ingleton
    sets = {letter: 1 << v for letter, v in zip(LETTERS, image, strict=False)}
    return [
        (c, Quantity(sets[spec[0]], sets[spec[1]], sum(sets[letter] for letter in spec[3:])))
        for spec, c in times.items()
        if c
    ]


@cache
def non_shannon_steps(n: int) -> list[Step]:
    """The built-in inequalities on every ordered four of the variables."""
    steps = []
    for image in permutations(range(n), 4):
        for row in range(len(BUILT_IN) if n == 4 else _ROWS_ABOVE_FOUR):
            parts = (quantity.form() * c for c, quantity in non_shannon_terms(row, image))
            form = Form.of(term for part in parts for term in part.items())
            steps.append(Step(1, "non-Shannon", [row, *image], form))
    return steps


def lifted(steps: list[Step], target: Form, reduction: Reduction) -> list[Step]:
    """Steps that add up to ``target`` itself, from some that do so once they are reduced."""
    fixed = [step for step in steps if step.kind != "Shannon"]
    free = [step for step in steps if step.kind == "Shannon"]
    steps = fixed + _merged(_aligned(free, _rest(target, fixed), reduction))
    steps += _identities(_rest(target, steps), reduction)
    return sorted(steps, key=lambda step: KINDS.index(step.kind))


def _rest(target: Form, steps: Sequence[Step]) -> Form:
    terms = ((key, -step.weight * c) for step in steps for key, c in step.form.items())
    return Form.of([*target.items(), *terms])


def _aligned(steps: list[Step], rest: Form, reduction: Reduction) -> list[Step]:
    """Each step in the image that shares most sets with what is left, so that they cancel."""
    group = reduction.group
    if len(group.elements) == 1 or not steps:
        return steps
    quantities = np.array([list(map(set_of, step.about)) for step in steps], np.uint64)
    left, right, given = (group.images(sets) for sets in quantities.T)
    sets = np.stack([left | given, right | given, left | right | given, given])
    waiting, placed = list(range(len(steps))), []
    while waiting:
        shared = np.isin(sets[:, waiting], np.array(list(rest.entropies()), np.uint64)).sum(0)
        position, element = np.unravel_index(shared.argmax(), shared.shape)
        k = waiting.pop(position)
        image = Quantity(*(int(part[k, element]) for part in (left, right, given)))
        placed.append(quantity_step(steps[k].weight, "Shannon", image))
        rest = _rest(rest, placed[-1:])
    return placed


def _merged(steps: list[Step]) -> list[Step]:
    """By the chain rule, I(A;B|C) + I(A;D|B,C) is the one step I(A;B,D|C)."""
    for first, second in combinations(steps if len(steps) <= _MOST_MERGED else (), 2):
        if first.weight == second.weight and first.form.keys() & second.form.keys():
            found = as_quantity(first.form + second.form)
            if found and found[0] > 0:
                others = [step for step in steps if step is not first and step is not second]
                return _merged(
                    [quantity_step(first.weight * found[0], "Shannon", found[1]), *others]
                )
    return steps


def _identities(rest: Form, reduction: Reduction) -> Iterator[Step]:
    """What is left is a sum of differences between sets of one column, or unknowns of one orbit."""
    for name, c in rest.unknowns().items():
        if (first := reduction.alike[name]) != name:
            yield Step(c, "symmetry", [name, first], Form({name: 1, first: -1}))
    left = rest.entropies()
    sets = np.array([0, *left], np.uint64)
    closure = dict(zip(sets.tolist(), reduction.closures(sets).tolist(), strict=True))
    column = dict(zip(sets.tolist(), reduction.columns(sets).tolist(), strict=True))
    left[0] = -sum(c for variables, c in left.items() if column[variables] == reduction.empty)
    for kind, same in (("function", closure), ("symmetry", column)):
        for weight, a, b in _paired(left, same):
            is_nested = a & b in (a, b)
            if a & b == a or (not is_nested and by_size(b) < by_size(a)):  # as it will be written
                weight, a, b = -weight, b, a
            about = [list(members(a)), list(members(b))]
            if kind == "symmetry":
                about.append(list(reduction.group.onto(closure[a], closure[b])))
            yield Step(weight, kind, about, Form.of([(a, 1), (b, -1)]))


def _paired(left: dict[int, Rational], same: dict[int, int]) -> Iterator[tuple[Rational, int, int]]:
    """Cancels positive against negative coefficients of ``left``, in place, among sets alike."""
    lots: dict[int, list[int]] = defaultdict(list)
    for variables in left:
        lots[same[variables]].append(variables)
    for lot in lots.values():
        above, below = [a for a in lot if left[a] > 0], [b for b in lot if left[b] < 0]
        while above and below:
            a = above[-1]
            b = next((b for b in reversed(below) if left[b] == -left[a]), below[-1])
            weight = Fraction(min(left[a], -left[b]))
            left[a], left[b] = left[a] - weight, left[b] + weight
            if not left[a]:
                above.pop()
            if not left[b]:
                below.remove(b)
            yield weight, a, b
