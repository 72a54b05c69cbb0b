"""Takes a distribution to a nearby optimum that meets constraints on its entropies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Self

import numpy as np
from scipy.optimize import minimize

from entrolab.data.questions.expressions import Question
from entrolab.information.forms import Form, in_bits, vector_sets
from entrolab.information.objectives import SMALLEST_DENOMINATOR, Ratio
from entrolab.information.vectors import TINY, Array, marginals
from entrolab.problems.questions.networks import Network

FEASIBLE = 1e-12
"""The most, in bits, by which an optimum may miss a constraint whose largest coefficient is 1."""

_SOFTNESS = 0.01  # bits, over which the penalty's corner is rounded
_NO_FLOOR = -1e30  # for a hinge that never bends; it must fit in float32


@dataclass(frozen=True)
class _Polish:
    start_mass: float = 1e-9  # added to every entry, since a root of 0 has no gradient
    least_mass: float = 1e-35  # added to every entry, since the gradient divides by it
    negligible_mass: float = 1e-20  # less than this is 0 in the answer
    # The augmented Lagrangian.
    rounds: int = 6
    first_stiffness: float = 20.0
    stiffening: int = 8  # the factor from round to round
    ftol: float = 1e-14  # L-BFGS-B's defaults would stop well short of twelve digits
    gtol: float = 1e-9
    untrusted_merit: float = 1e9  # where the denominator is too small; the line search backs off
    near: float = 1e-9  # bits; a miss that Newton's method can finish
    # Newton's method.
    binding_steps: int = 30  # which hold the binding inequalities at 0, as well as the equalities
    slack_steps: int = 20  # which then let them go
    met: float = FEASIBLE / 100  # bits; this leaves room for later rounding
    rounding: float = 2e-15  # bits; a smaller miss needs no correction
    rcond: float = 1e-10  # constraints may depend on each other
    damping: int = 10  # no root moves by more than one over this in a step


_POLISH = _Polish()


@dataclass(frozen=True)
class Problem:
    """Minimise top/bottom with rows ≥ 0, or = 0 where ``equal``.

    Each form has 2ⁿ floats: the coefficients of the entropies in bits, and then its constant.
    """

    top: Array
    bottom: Array
    rows: Array
    equal: Array

    def value(self, h: Array) -> float:
        """top/bottom at one entropy vector; +inf where the denominator is too small to trust."""
        top, bottom = (form[:-1] @ h + form[-1] for form in (self.top, self.bottom))
        return float(top / bottom) if bottom > SMALLEST_DENOMINATOR else np.inf

    def misses(self, h: Array) -> Array:
        """How far each constraint is from holding; ``h`` may be a batch."""
        values = h @ self.rows[:, :-1].T + self.rows[:, -1]
        return np.where(self.equal, np.abs(values), (-values).clip(0))

    def with_floor(self, floor: float, scale: float, equal: bool = False) -> Self:
        """With one more constraint: scale·(bottom − floor) ≥ 0, or = 0."""
        row = scale * np.r_[self.bottom[:-1], self.bottom[-1] - floor]
        return replace(self, rows=np.vstack([self.rows, row]), equal=np.r_[self.equal, equal])

    def penalised(self, weight: float, zero: Array) -> Ratio:
        """The objective for the descent, with a penalty on top in place of the constraints.

        With w the weight and s = w·softness, the penalty is w·zero·h + √(‖w·misses‖² + s²) − s.

        Args:
            weight: Relative to the objective's largest coefficient.
            zero: The sum of the Shannon quantities that are required to be 0.
        """
        weight *= np.abs(self.top[:-1]).max() or 1
        top, absent = self.top[:-1] + weight * zero, np.zeros((0, len(zero)))
        if not len(self.rows):
            constants = np.array([self.top[-1], self.bottom[-1]])
            return Ratio(top, absent, self.bottom[:-1], absent, constants)
        softness = weight * _SOFTNESS
        rows = np.vstack([-weight * self.rows, np.r_[np.zeros(len(zero)), softness]])
        # An inequality counts only where it is missed. An equality and the softness always do.
        floors = np.where(np.r_[self.equal, True], _NO_FLOOR, 0)
        constants = np.array([self.top[-1] - softness, self.bottom[-1]])
        hinges = np.column_stack([rows[:, -1], floors])
        return Ratio(top, rows[:, :-1], self.bottom[:-1], absent, constants, hinges)


def constrained_problem(question: Question, top: Form, bottom: Form) -> Problem:
    """Minimise top/bottom under the question's constraints, in floats and in bits.

    Each constraint is scaled to a largest coefficient of 1.
    """
    forms = [top, bottom, *(c.form / c.form.size() for c in question.constraints)]
    rows = in_bits(forms, vector_sets(len(question.variables)), question.units)
    return Problem(
        rows[0], rows[1], rows[2:], np.array([c.equal for c in question.constraints], bool)
    )


class _Point:
    """A network's free tables, each the normalised square of part of x, so that 0 is in reach."""

    def __init__(self, network: Network, tables: list[Array], x: Array) -> None:
        self.nodes, self.x = network.nodes, x
        self.tables = list(tables)
        self.roots = {}  # of the free tables, each over its squared length
        for i, node in enumerate(network.nodes):
            if not node.determined:
                size = tables[i].size
                root, x = x[:size].reshape(tables[i].shape), x[size:]
                length = np.sqrt((root**2).sum(node.variable, keepdims=True))
                self.tables[i] = (root / length) ** 2 + _POLISH.least_mass
                self.roots[i] = root / length**2
        self.pmf = reduce(np.multiply, self.tables)
        margins = marginals(self.pmf, self.pmf.ndim)
        self.logs = [np.log2(margin + TINY) for margin in margins]
        self.h = -np.array([np.vdot(m, logs) for m, logs in zip(margins, self.logs, strict=True)])

    @cached_property
    def others(self) -> dict[int, Array]:
        """For each free table, the product of all the other tables."""
        return {i: self.pmf / self.tables[i] for i in self.roots}

    def gradient(self, coefficients: Array) -> Array:
        """Of coefficients·h, in x."""
        field = -sum(coefficients[s] * self.logs[s] for s in np.flatnonzero(coefficients))
        parts = []
        for i, root in self.roots.items():
            unused = tuple(axis for axis, size in enumerate(root.shape) if size == 1)
            slope = (field * self.others[i]).sum(unused, keepdims=True)
            mean = (slope * self.tables[i]).sum(self.nodes[i].variable, keepdims=True)
            parts.append((2 * root * (slope - mean)).ravel())
        return np.concatenate(parts)


def polished(pmf: Array, problem: Problem, network: Network, effort: int) -> Array:
    """An augmented Lagrangian on the network's tables, then Newton's method on the constraints.

    Args:
        pmf: Where to start.
        effort: The most evaluations in each round of the Lagrangian.

    Returns:
        A distribution with the network's structure. It may still miss a constraint.
    """
    tables = network.tables(pmf)
    free = [
        np.sqrt(table + _POLISH.start_mass).ravel()
        for table, node in zip(tables, network.nodes, strict=True)
        if not node.determined
    ]
    if not free:
        return reduce(np.multiply, tables)
    point_at = partial(_Point, network, tables)
    point, binding = _minimised(problem, point_at, np.concatenate(free), effort)
    point = _made_feasible(problem, point_at, point, binding)
    return np.where(point.pmf > _POLISH.negligible_mass, point.pmf, 0)


def _minimised(
    problem: Problem, point_at: Callable[[Array], _Point], x: Array, effort: int
) -> tuple[_Point, Array]:
    """The augmented Lagrangian's last point, and which constraints bind there."""
    rows, equal = problem.rows, problem.equal
    multipliers, stiffness = np.zeros(len(rows)), _POLISH.first_stiffness
    scale = np.abs(problem.top).max() / np.abs(problem.bottom).max() or 1.0

    def next_multipliers(point: _Point) -> Array:
        moved = multipliers - stiffness * (rows[:, :-1] @ point.h + rows[:, -1])
        return np.where(equal, moved, moved.clip(0))

    def merit(x: Array) -> tuple[float, Array]:
        point = point_at(x)
        value = problem.value(point.h)
        if not np.isfinite(value):
            return _POLISH.untrusted_merit, np.zeros_like(x)
        moved, bottom = next_multipliers(point), problem.bottom @ np.r_[point.h, 1]
        slope = (problem.top - value * problem.bottom) / bottom / scale - moved @ rows
        return value / scale + moved @ moved / (2 * stiffness), point.gradient(slope[:-1])

    for _ in range(_POLISH.rounds):
        options = {"maxfun": effort, "ftol": _POLISH.ftol, "gtol": _POLISH.gtol}
        x = minimize(merit, x, jac=True, method="L-BFGS-B", options=options).x
        point = point_at(x)
        if problem.misses(point.h).max(initial=0) < _POLISH.near:
            break
        multipliers = next_multipliers(point)
        stiffness *= _POLISH.stiffening
    return point, equal | (next_multipliers(point) > 0)


def _made_feasible(
    problem: Problem, point_at: Callable[[Array], _Point], point: _Point, binding: Array
) -> _Point:
    """Least-norm Newton steps. Letting a ``binding`` inequality go slack would lose value."""
    rows, equal = problem.rows, problem.equal
    for tight in [binding] * _POLISH.binding_steps + [equal] * _POLISH.slack_steps:
        values = rows[:, :-1] @ point.h + rows[:, -1]
        errors = np.where(tight, np.abs(values), -values)
        if errors.max(initial=0) < _POLISH.met:
            break
        active = np.flatnonzero((errors > _POLISH.rounding) | (tight & ~equal))
        slopes = np.array([point.gradient(rows[i, :-1]) for i in active])
        step = np.linalg.lstsq(slopes, values[active], rcond=_POLISH.rcond)[0]
        point = point_at(point.x - step / max(1.0, _POLISH.damping * np.abs(step).max()))
    return point
