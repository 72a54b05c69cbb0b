"""An exact vertex of the whole programme: what shows that Shannon's inequalities give no more."""

from collections.abc import Iterator
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import numpy as np

from entrolab.information.forms import ONE, Form, Key, Log, sign, substituted
from entrolab.information.vectors import Array
from entrolab.prover.exact import exact_matrix, fraction
from entrolab.prover.programme import Programme
from entrolab.prover.reduction import SIGNS

MOST_TABULATED = 20  # variables; the witness has an entry for every set
_MOST_SOLVED = 1500  # columns, in dense rationals
_DENOMINATOR = 10_000  # up to which a float is taken for a fraction
_LARGEST = 2**60  # numerator, so that a sum of four fits in 64 bits

Values = dict[int | str, Form]
"""A constant for each set or unknown."""


class Polymatroid(NamedTuple):
    """h(S) = Σ_k table[k, S]·log(primes[k]) / denominator, in which "log 1" stands for 1."""

    table: Array  # (primes, 2ⁿ) integers; bit i of a position says whether variable i is in it
    primes: list[int]
    denominator: int
    unknowns: dict[str, Form]

    def entropy(self, variables: int) -> Form:
        terms = zip(map(Log, self.primes), self.table[:, variables].tolist(), strict=True)
        return Form.of(terms) / self.denominator

    def value(self, form: Form) -> Form:
        return substituted(form, self.entropy, self.unknowns)


def vertices(programme: Programme) -> Iterator[Polymatroid]:
    """Exact versions of the last solution of a whole programme whose bottom is 1."""
    reduction = programme.reduction
    if reduction.n > MOST_TABULATED:
        return
    for values in _candidates(programme):
        constants = [values[column] for column in programme.sets.tolist()]
        keys = sorted({ONE, *(key for c in constants for key in c if isinstance(key, Log))})
        denominator = lcm(*(c.denominator for constant in constants for c in constant.values()))
        # The last entry is the empty set's.
        table = [[int(c.get(key, 0) * denominator) for c in [*constants, Form()]] for key in keys]
        if max(abs(entry) for row in table for entry in row) > _LARGEST:
            continue
        if _is_feasible(programme, values, keys, np.array(table)):
            every = reduction.columns(np.arange(2**reduction.n, dtype=np.uint64))
            unknowns = {name: values.get(first, Form()) for name, first in reduction.alike.items()}
            whole = np.array(table)[:, programme.positions(every)]
            yield Polymatroid(whole, [key.prime for key in keys], denominator, unknowns)


def _candidates(programme: Programme) -> Iterator[Values]:
    """The floats as small fractions; and then the solution of the rows that bind."""
    goal, reduction = programme.goal, programme.reduction
    keys: list[int | str] = [*programme.unknowns, *programme.sets.tolist()]
    constants: list[Key] = sorted({ONE, *(key for form in goal.forms for key in form.constant())})
    if len(constants) == 1:
        floats = (programme.solution[1:] * (goal.unit or 1)).tolist()
        small = {
            x: Form({ONE: 1}) * Fraction(x).limit_denominator(_DENOMINATOR) for x in set(floats)
        }
        yield {key: small[x] for key, x in zip(keys, floats, strict=True)}
    if len(keys) > _MOST_SOLVED:
        return
    at_zero, binding = programme.binding()
    rows = programme.rows[binding[programme.first_row :]]
    forms = [c.form for c, binds in zip(goal.constraints, binding[1:], strict=False) if binds]
    forms += map(reduction.form_of, reduction.columns_of_rows(rows), rows[:, 2])
    free = [key for key, zero in zip(keys, at_zero[1:], strict=True) if not zero]
    if len(free) != len(forms):
        return
    try:
        solution = exact_matrix(forms, free).solve(-exact_matrix(forms, constants))
    except ZeroDivisionError:  # singular, though not in floats
        return
    found = (Form.of(zip(constants, map(fraction, row), strict=True)) for row in solution.tolist())
    yield dict.fromkeys(keys, Form()) | dict(zip(free, found, strict=True))


def _is_feasible(programme: Programme, values: Values, keys: list[Log], table: Array) -> bool:
    units, rows = programme.goal.units, programme.rows
    at = programme.positions(programme.reduction.columns_of_rows(rows))
    slacks = np.unique((table[:, at] * SIGNS[rows[:, 2]]).sum(2).T, axis=0).tolist()
    limited = [Form.of(zip(keys, slack, strict=True)) for slack in slacks]
    unknowns = {name: values[name] for name in programme.unknowns}
    limited += unknowns.values()
    sides = (side for constraint in programme.goal.constraints for side in constraint.sides())
    limited += [substituted(side, values.__getitem__, unknowns) for side in sides]
    return all(sign(slack, units) >= 0 for slack in limited)
