"""The linear programme over entropies, in floats. Nothing that it gives is trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

import highspy
import numpy as np
from highspy import HighsModelStatus
from scipy.sparse import csr_array

from entrolab.information.forms import ONE, Form, Log, Relation, approximate
from entrolab.information.vectors import Array
from entrolab.prover.reduction import NO_ROWS, SIGNS, Kind, Reduction

_NEGLIGIBLE = 1e-9  # a multiplier
_MOST_ROWS_FOR_SIMPLEX = 5000  # of a whole programme; beyond, an interior point is twice as quick


class Outcome(Enum):
    OPTIMAL = auto()
    INFEASIBLE = auto()
    UNBOUNDED = auto()
    FAILED = auto()


_OUTCOMES = {
    HighsModelStatus.kOptimal: Outcome.OPTIMAL,
    HighsModelStatus.kInfeasible: Outcome.INFEASIBLE,
    HighsModelStatus.kUnbounded: Outcome.UNBOUNDED,
}


def new_solver(**options: Any) -> highspy.Highs:
    """Silent, and on one thread."""
    solver = highspy.Highs()
    usual: dict[str, Any] = {"output_flag": False, "parallel": "off", "small_matrix_value": 1e-12}
    for name, value in (usual | options).items():
        solver.setOptionValue(name, value)
    return solver


def add_rows(solver: highspy.Highs, matrix: csr_array, lower: Array, upper: Array) -> None:
    solver.addRows(len(lower), lower, upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)


def row_matrix(rows: Array, positions: Array, width: int) -> csr_array:
    """From the positions (rows, 4) of the rows' sets, of which −1 is the empty one."""
    values = np.where(positions < 0, 0.0, SIGNS[rows[:, 2]]).ravel()
    starts = np.arange(0, len(values) + 1, 4)
    matrix = csr_array((values, positions.clip(0).ravel(), starts), (len(rows), width))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


@dataclass(frozen=True)
class Goal:
    """The least top/bottom under the constraints. All are reduced forms."""

    top: Form
    bottom: Form
    constraints: Sequence[Relation]
    units: str

    @cached_property
    def forms(self) -> list[Form]:
        return [self.bottom, *(constraint.form for constraint in self.constraints), self.top]

    @cached_property
    def unit(self) -> float:
        """The largest constant, beside coefficients of 1; or 0. It is the unit of a solution."""
        varying = (form for form in self.forms if not form.is_constant())
        return max((abs(approximate(f / f.size(), self.units)) for f in varying), default=0.0)


class Programme:
    """Minimises top where bottom is 1, over the sets and rows that it has been given.

    Its columns are the number 1, which may be scaled if the goal is a ratio; the unknowns; and
    the sets. Its first rows are the bottom and the constraints.

    Attributes:
        sets: The columns of the reduction that are here, but for the empty set's.
        values: Of the sets, at the last solution.
        least: The top there, scaled to a largest coefficient and a largest constant of 1.
    """

    def __init__(self, reduction: Reduction, goal: Goal, ceiling: float = np.inf) -> None:
        self.reduction, self.goal, self.ceiling = reduction, goal, ceiling
        self.solver = new_solver(presolve="off")
        self.unknowns = sorted({name for form in goal.forms for name in form.unknowns()})
        self.first_set, self.first_row = 1 + len(self.unknowns), 1 + len(goal.constraints)
        self.sets, self.rows = np.zeros(0, np.uint64), NO_ROWS
        limits = np.r_[np.inf, np.full(len(self.unknowns), ceiling)]
        self.solver.addVars(self.first_set, np.zeros(self.first_set), limits)
        named = {variables for form in goal.forms for variables in form.entropies()}
        self.add_sets(np.array(sorted({*named, reduction.everything}), np.uint64))
        matrix = self._matrix(goal.forms)
        equal = np.array([True, *(constraint.equal for constraint in goal.constraints)])
        lower = np.eye(1, len(equal))[0]
        add_rows(self.solver, matrix[:-1], lower, np.where(equal, lower, np.inf))
        costs = matrix[-1:].toarray().ravel()
        self.solver.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs)
        self.solution, self.duals, self.least = np.zeros(0), np.zeros(0), -np.inf

    def _matrix(self, forms: Sequence[Form]) -> csr_array:
        keys = [ONE, *self.unknowns, *self.sets.tolist()]
        position = {key: number for number, key in enumerate(keys)}
        values: list[float] = []
        columns: list[int] = []
        starts = [0]
        for form in forms:
            form = form / form.size()
            terms = {position[k]: float(c) for k, c in form.items() if not isinstance(k, Log)}
            if constant := approximate(form, self.goal.units):
                terms[0] = constant / (1 if form.is_constant() else self.goal.unit)
            columns += terms
            values += terms.values()
            starts.append(len(columns))
        return csr_array((values, columns, starts), (len(forms), len(keys)))

    @property
    def values(self) -> Array:
        return self.solution[self.first_set :].clip(0)

    def add_sets(self, columns: Array) -> None:
        new = columns[~np.isin(columns, self.sets) & (columns != self.reduction.empty)]
        new = new[np.sort(np.unique(new, return_index=True)[1])]
        self.sets = np.concatenate([self.sets, new])
        self.solver.addVars(len(new), np.zeros(len(new)), np.full(len(new), self.ceiling))

    def positions(self, columns: Array) -> Array:
        """Among ``sets``; −1 for the empty set."""
        if not len(self.sets):
            return np.full(columns.shape, -1)
        order = np.argsort(self.sets)
        found = order[np.searchsorted(self.sets, columns, sorter=order).clip(0, len(order) - 1)]
        return np.where(columns == self.reduction.empty, -1, found)

    def add(self, rows: Array) -> None:
        """With the sets that they need. Rows that are alike go in once."""
        rows, columns = self.reduction.distinct(rows)
        self.add_sets(columns.ravel())
        at = self.positions(columns)
        matrix = row_matrix(
            rows, np.where(at < 0, -1, at + self.first_set), self.solver.getNumCol()
        )
        upper = np.where(rows[:, 2] == Kind.INDEPENDENT, 0, np.inf)
        add_rows(self.solver, matrix, np.zeros(len(rows)), upper)
        self.rows = np.concatenate([self.rows, rows])

    def drop_slack_rows(self, keep_last: int) -> None:
        slack = ~self.binding()[1][self.first_row :]
        slack[-keep_last:] = False
        gone = (self.first_row + np.flatnonzero(slack)).astype(np.int32)
        self.solver.deleteRows(len(gone), gone)
        self.rows = self.rows[~slack]

    def solve(self) -> Outcome:
        """From the last basis; and afresh if HiGHS loses its way from there."""
        if self.solver.getNumRow() > _MOST_ROWS_FOR_SIMPLEX and self.ceiling == np.inf:
            self.solver.setOptionValue("solver", "ipm")
        self.solver.run()
        if self.solver.getModelStatus() not in _OUTCOMES:
            self.solver.clearSolver()
            self.solver.setOptionValue("solver", "simplex")
            self.solver.run()
        outcome = _OUTCOMES.get(self.solver.getModelStatus(), Outcome.FAILED)
        if outcome is Outcome.OPTIMAL:
            solution = self.solver.getSolution()
            self.solution = np.array(solution.col_value)
            self.least = self.solver.getObjectiveValue()
            self.duals = np.array(solution.row_dual[self.first_row :])
        return outcome

    def evaluated(self, forms: Sequence[Form]) -> list[float]:
        """Reduced forms at the last solution, in which a set that is not here counts as 0."""
        keys = [*self.unknowns, *self.sets.tolist()]
        values = dict(zip(keys, self.solution[1:] * (self.goal.unit or 1), strict=False))
        return [
            float(sum(c * values.get(key, 0) for key, c in form.items()))
            + approximate(form, self.goal.units) * self.solution[0]
            for form in forms
        ]

    def support(self) -> Array:
        """The rows that the last solution's proof uses."""
        return self.rows[np.abs(self.duals) > _NEGLIGIBLE]

    def leans_on_ceiling(self) -> bool:
        """Whether the last solution would be lower with a higher ceiling, and so is no bound."""
        return min(self.solver.getSolution().col_dual) < -_NEGLIGIBLE

    def binding(self) -> tuple[Array, Array]:
        """Which columns, and which rows, the last basis holds at their limits."""
        # A row is there as −1 − its number.
        basic = self.solver.getBasicVariables()[1]  # type: ignore[attr-defined]
        columns, rows = np.ones(self.solver.getNumCol(), bool), np.ones(len(basic), bool)
        columns[basic[basic >= 0]] = rows[-1 - basic[basic < 0]] = False
        return columns, rows

    def pivots(self) -> int:
        """Of the last solve."""
        return max(0, self.solver.getInfo().simplex_iteration_count)
