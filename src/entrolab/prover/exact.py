"""From a programme's rows to exact weights, which prove a claim or the best bound that they can."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import arb, ctx, fmpq, fmpq_mat
from highspy import HighsModelStatus
from scipy.sparse import csr_array, vstack

from entrolab.information.forms import ONE, Form, Key, Log
from entrolab.information.vectors import Array
from entrolab.prover.programme import new_solver, row_matrix
from entrolab.prover.reduction import Kind, Reduction
from entrolab.prover.steps import Step, row_step


@dataclass(frozen=True)
class _Settings:
    non_shannon_cost: float = 4.0  # against 1 for a row, so that a proof prefers those
    given_cost: float = 0.01  # what is given is almost free to use
    short_proof: int = 3  # rows; for a longer one, other costs are tried,
    tries: int = 4  # so many times
    refinements: int = 8  # each solves for what the last ones left over
    least_error: Fraction = Fraction(1, 10**200)  # the error is a divisor
    most_decrease: float = 1e6  # of a weight in one refinement, in units of the error
    log_bits: int = 100  # to which a logarithm is enclosed


_SETTINGS = _Settings()


class Bound(NamedTuple):
    """top − value·bottom is the sum of the proof's steps."""

    value: Form  # a constant
    proof: list[Step]


class Cone:
    """The forms that are sums of some rows and some given steps, once all are reduced.

    Args:
        given: Steps of weight ±1 that are not negative. Those that say that 1 and the unknowns
            are not negative, and that enclose each logarithm, are added.
        forms: Those that will be asked about.
    """

    def __init__(
        self,
        reduction: Reduction,
        rows: Array,
        given: Sequence[Step],
        forms: Sequence[Form],
        units: str,
    ) -> None:
        self.reduction = reduction
        rows, columns = reduction.distinct(rows)
        twice = np.flatnonzero(rows[:, 2] == Kind.INDEPENDENT)
        self.signs = np.r_[np.ones(len(rows), int), np.full(len(twice), -1)]
        self.rows, self.columns = np.r_[rows, rows[twice]], np.r_[columns, columns[twice]]

        reduced = reduction.reduced([*(step.form for step in given), *forms])
        named = dict.fromkeys([ONE, *(key for form in reduced for key in form)])
        plain = [step for key in named for step in _plain_steps(key, units)]
        sizes = (
            f.constant().largest() / Fraction(f.size())
            for f in reduced
            if f.constant() not in ({}, f)
        )
        self.unit = max(sizes, default=Fraction(1))
        self.given, self.forms = [], []
        for step, form in [*zip(given, reduced, strict=False), *((s, s.form) for s in plain)]:
            form = self._rescaled(form)
            self.given.append(step._replace(weight=step.weight / Fraction(form.size())))
            self.forms.append(form * self.given[-1].weight)

        sets = np.unique(self.columns)
        keys = dict.fromkeys([*sets.tolist(), *named])
        self.position = {key: number for number, key in enumerate(keys)}
        at = np.where(self.columns == reduction.empty, -1, np.searchsorted(sets, self.columns))
        self.matrix = row_matrix(self.rows, at, len(keys))
        self.matrix.data *= np.repeat(self.signs, np.diff(self.matrix.indptr))

    def _rescaled(self, form: Form) -> Form:
        """With its constants in units of the largest, since HiGHS takes no huge or tiny entry."""
        return Form({k: c / self.unit if isinstance(k, Log) else c for k, c in form.items()})

    def proof(self, claim: Form) -> list[Step] | None:
        """Steps that add up to the claim once they are reduced; few, if that can be had."""
        (target,) = map(self._rescaled, self.reduction.reduced([claim]))
        dear = np.array([step.kind == "non-Shannon" for step in self.given])
        costs = np.where(dear, _SETTINGS.non_shannon_cost, _SETTINGS.given_cost)
        costs = np.r_[np.ones(len(self.rows)), costs]
        equations = _Equations(self, self.forms)
        best = weights = equations.solved(target, costs)
        rng = np.random.default_rng(0)
        for _ in range(_SETTINGS.tries):
            if not (best and weights) or self._length(best) <= _SETTINGS.short_proof:
                break
            # A row costs less the more it is used, so that the weight gathers on a few.
            used = np.zeros(len(costs))
            used[list(weights)] = np.array(list(weights.values()), float)
            used /= used.max()
            varied = costs * rng.uniform(0.5, 1, len(costs)) / (used + rng.uniform(0.1, 1))
            weights = equations.solved(target, varied)
            best = min(best, weights or best, key=self._length)
        return None if best is None else self._steps(best)

    def _length(self, weights: dict[int, Fraction]) -> int:
        return sum(j < len(self.rows) for j in weights)

    def bound(self, top: Form, bottom: Form) -> Form | None:
        """The largest b for which top − b·bottom is in the cone."""
        target, unit = map(self._rescaled, self.reduction.reduced([top, bottom]))
        first = len(self.rows) + len(self.forms)
        scale = Fraction(unit.size())
        equations = _Equations(self, [*self.forms, unit / scale, -unit / scale])
        weights = equations.solved(target, np.r_[np.zeros(first), -1, 1])
        if weights is None:
            return None
        value = Form({ONE: 1}) * (weights.pop(first, 0) - weights.pop(first + 1, 0)) / scale
        if bottom.is_constant():  # then a logarithm is kept as it is, and not as its enclosure
            value = sum((s.form for s in self._steps(weights) if s.kind == "constant"), value)
        return value

    def form(self, j: int) -> Form:
        """Of a row."""
        return self.reduction.form_of(self.columns[j], self.rows[j, 2]) * int(self.signs[j])

    def _steps(self, weights: dict[int, Fraction]) -> list[Step]:
        steps, constant = [], Form()
        for j, weight in sorted(weights.items()):
            if j < len(self.rows):
                step = row_step(*self.rows[j].tolist())._replace(weight=int(self.signs[j]))
            else:
                step = self.given[j - len(self.rows)]
            if step.kind == "constant":
                constant += step.form * (weight * step.weight)
            else:
                steps.append(step._replace(weight=weight * step.weight))
        return [*steps, Step(1, "constant", None, constant)] if constant else steps


def _plain_steps(key: Key, units: str) -> list[Step]:
    """What is known of one key alone."""
    if isinstance(key, str):
        return [Step(1, "unknown", key, Form({key: 1}))]
    if not isinstance(key, Log):
        return []
    if key == ONE:
        return [Step(1, "constant", None, Form({ONE: 1}))]
    with ctx.workprec(2 * _SETTINGS.log_bits):
        value = arb(key.prime).log() / (arb(2).log() if units == "bits" else 1)
        floor = int((value * 2**_SETTINGS.log_bits).mid().floor().unique_fmpz())
    low, high = (Fraction(floor + step, 2**_SETTINGS.log_bits) for step in (-1, 2))
    forms = Form({key: 1, ONE: -low}), Form({key: -1, ONE: high})
    return [Step(1, "constant", None, form) for form in forms]


class _Equations:
    """For the weights of a cone's rows and of some more forms."""

    def __init__(self, cone: Cone, forms: Sequence[Form]) -> None:
        self.cone, self.forms, height = cone, forms, len(cone.position)
        values = [float(c) for form in forms for c in form.values()]
        places = [cone.position[key] for form in forms for key in form]
        starts = np.cumsum([0, *map(len, forms)])
        matrix = vstack([cone.matrix, csr_array((values, places, starts), (len(forms), height))])
        self.solver, self.count = new_solver(presolve="off"), matrix.shape[0]
        self.solver.addRows(height, np.zeros(height), np.zeros(height), 0, [], [], [])
        zeros, self.no_limits = np.zeros(self.count), np.full(self.count, np.inf)
        parts = matrix.nnz, matrix.indptr, matrix.indices, matrix.data
        self.solver.addCols(self.count, zeros, zeros, self.no_limits, *parts)

    def form(self, j: int) -> Form:
        rows = len(self.cone.rows)
        return self.cone.form(j) if j < rows else self.forms[j - rows]

    def solved(self, target: Form, costs: Array) -> dict[int, Fraction] | None:
        """Positive weights that give ``target`` at the least cost; None if none were found.

        Solutions in floats are refined until the forms that they use give an exact one.
        """
        solver, position = self.solver, self.cone.position
        columns, rows = (np.arange(n, dtype=np.int32) for n in (self.count, len(position)))
        solver.changeColsCost(self.count, columns, costs)
        weights: dict[int, Fraction] = {}
        for _ in range(_SETTINGS.refinements):
            spent = ((key, -w * c) for j, w in weights.items() for key, c in self.form(j).items())
            residual = Form.of([*target.items(), *spent])
            sizes = [residual.largest() if residual else 0, *(-w for w in weights.values())]
            error = Fraction(max([*sizes, _SETTINGS.least_error]))
            wanted, lower = np.zeros(len(position)), np.zeros(self.count)
            wanted[[position[key] for key in residual]] = [c / error for c in residual.values()]
            for j, weight in weights.items():
                lower[j] = max(-_SETTINGS.most_decrease, -weight / error)
            solver.changeRowsBounds(len(rows), rows, wanted, wanted)  # type: ignore[attr-defined]
            solver.changeColsBounds(self.count, columns, lower, self.no_limits)
            solver.run()
            if solver.getModelStatus() != HighsModelStatus.kOptimal:
                return None
            change = np.array(solver.getSolution().col_value)
            for j in np.flatnonzero(change).tolist():
                weights[j] = weights.get(j, 0) + Fraction(change[j]) * error
            support = sorted((j for j in weights if weights[j] > 0), key=lambda j: -weights[j])
            exact = _combination([self.form(j) for j in support], target)
            if exact is not None and min(exact, default=0) >= 0:
                return {j: weight for j, weight in zip(support, exact, strict=True) if weight}
        return None


def _combination(forms: list[Form], target: Form) -> list[Fraction] | None:
    """Exact weights of any sign that give ``target``, using the earliest forms; or None."""
    keys = list(dict.fromkeys(key for form in [*forms, target] for key in form))
    reduced, rank = exact_matrix([*forms, target], keys).transpose().rref()
    solution, pivot = [Fraction(0)] * len(forms), 0
    for row in range(rank):
        while not reduced[row, pivot]:
            pivot += 1
        if pivot == len(forms):
            return None
        solution[pivot] = fraction(reduced[row, len(forms)])
    return solution


def exact_matrix(forms: Sequence[Form], keys: Sequence[Key]) -> fmpq_mat:
    """(forms, keys). Any other key is left out."""
    position = {key: number for number, key in enumerate(keys)}
    matrix = fmpq_mat(len(forms), len(keys))
    for row, form in enumerate(forms):
        for key in form.keys() & position.keys():
            matrix[row, position[key]] = fmpq(form[key].numerator, form[key].denominator)
    return matrix


def fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))
