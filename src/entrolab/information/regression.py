"""An additive regression that takes the sharp part of a dependence off a network's hands.

At 40 dB a decoder must predict its target to a thousandth of its range, which Adam does not reach
and least squares does at once. The model is warp(target) = Σ fⱼ(contextⱼ) + N(0, 1), with every
function piecewise linear between quantiles, fitted by maximum likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from entrolab.information.vectors import Array

KNOTS = 161
_SCORES = 2**0.5 * ndtri(np.linspace(0.01, 0.99, KNOTS))  # denser in the tails than even quantiles
KNOT_LEVELS = ndtr(_SCORES)


class _Detail(NamedTuple):
    """How many knots each function has; with 2 it is linear."""

    context: int
    warp: int


_DETAILS = [
    _Detail(*knots)
    for knots in ((2, 2), (11, 2), (11, 11), (41, 2), (41, 41), (KNOTS, 2), (KNOTS, KNOTS))
]


@dataclass(frozen=True)
class _Settings:
    most_coefficients: int = 700  # the equations are dense
    rows_per_coefficient: int = 10  # at least, against overfitting
    coefficient_cost: float = 1.5  # nats of likelihood; Akaike's criterion would charge 1
    least_error: float = 1e-7  # of the target's range, so that an exact fit has a finite likelihood
    ridge: float = 1e-7  # every function has a constant of its own, so the equations are singular
    empty_cell: float = 1e-3  # added to each cell's count, so that the warp rises in all of them
    newton_steps: int = 50
    newton_decrement: float = 1e-3  # nats; below this the fit has settled
    most_shrinkage: float = 0.7  # of a rise in one step, so that it stays positive
    feature_clip: int = 5  # standard deviations, so that an outlier cannot swamp a network


_SETTINGS = _Settings()


class _Fit(NamedTuple):
    """The knots and values of the warp, and then of each function of the context."""

    cost: float
    knots: list[Array]
    values: list[Array]


class Regression(NamedTuple):
    """Each field is (1 + context columns, KNOTS). Row 0 is the target's."""

    knots: Array
    values: Array
    scores: Array  # maps each column to about a standard normal

    def warp(self, target: Array) -> tuple[Array, Array]:
        """The warped target, and the logarithm of the warp's slope there."""
        cell, share = _locate(self.knots[0], target)
        slopes = np.diff(self.values[0]) / np.diff(self.knots[0])
        return _between(self.values[0], cell, share), np.log(slopes)[cell]

    def predict(self, context: Array) -> tuple[Array, Array]:
        """The warped target's mean, and features for a network: each column, then that mean."""
        mean = np.zeros(len(context))
        features = np.empty((len(context), len(self.knots)), np.float32)
        functions = zip(self.knots[1:], self.values[1:], self.scores[1:], strict=True)
        for column, (knots, values, scores) in enumerate(functions):
            cell, share = _locate(knots, context[:, column])
            mean += _between(values, cell, share)
            features[:, column] = _between(scores, cell, share)
        features[:, -1] = np.interp(mean, self.values[0], self.scores[0])
        return mean, features.clip(-_SETTINGS.feature_clip, _SETTINGS.feature_clip)


def fit_regression(
    target: Array, context: Array, warps: bool, least_error: float = 0.0
) -> Regression:
    """The fit whose number of knots has the best penalised likelihood.

    Args:
        target: (rows,).
        context: (rows, columns).
        warps: Whether the warp may be more than linear.
        least_error: The least standard deviation to believe of a residual, in the target's units.
    """
    columns = np.c_[target, context].T
    knots, scores = zip(*map(_quantile_knots, columns), strict=True)
    details = _affordable(knots, len(target), warps)
    fine = [_thinned(k, max(details).context) for k in knots]
    hats = [_hats(k, column) for k, column in zip(fine, columns, strict=True)]
    design = sparse.hstack(hats, "csr")
    gram = (design.T @ design).toarray()
    least_variance = max(least_error, _SETTINGS.least_error * (knots[0][-1] - knots[0][0])) ** 2

    def fit(detail: _Detail) -> _Fit:
        coarse = [_thinned(knots[0], detail.warp)]
        coarse += [_thinned(k, detail.context) for k in knots[1:]]
        # Coarse functions are combinations of fine ones, so one pass over the data serves all.
        blocks = [_hats(c, f) for c, f in zip(coarse, fine, strict=True)]
        reduction = sparse.block_diag(blocks, "csr")
        return _fitted(target, coarse, reduction.T @ gram @ reduction, least_variance)

    _, coarse, values = min(map(fit, details), key=lambda found: found.cost)
    # Extra knots on the straight continuation give every function the same size.
    padded = [np.r_[k, k[-1] + (k[-1] - k[0]) * np.arange(1, 1 + KNOTS - len(k))] for k in knots]
    return Regression(
        np.array(padded),
        np.array([_hats(c, p) @ v for c, p, v in zip(coarse, padded, values, strict=True)]),
        np.array([_hats(k, p) @ s for k, p, s in zip(knots, padded, scores, strict=True)]),
    )


def _affordable(knots: Sequence[Array], rows: int, warps: bool) -> list[_Detail]:
    """The linear fit, and those that have few enough coefficients."""
    most = min(_SETTINGS.most_coefficients, rows / _SETTINGS.rows_per_coefficient)
    details = []
    for detail in _DETAILS:
        coefficients = sum(min(detail.context, len(k)) for k in knots)
        if (warps or detail.warp == 2) and (detail.context == 2 or coefficients <= most):
            details.append(detail)
    return details


def _fitted(target: Array, knots: list[Array], gram: Array, least_variance: float) -> _Fit:
    """Maximum likelihood on these knots; ``gram`` has the products of their hat functions.

    For any warp the functions follow by least squares, which leaves a problem in its rises alone.
    """
    size = len(knots[0])
    of_context = gram[size:, size:] + _SETTINGS.ridge * np.eye(len(gram) - size)
    regression = np.linalg.solve(of_context, gram[size:, :size])
    steps = np.tri(size, size - 1, -1)  # from the warp's rises to its values
    errors = steps.T @ (gram[:size, :size] - gram[:size, size:] @ regression) @ steps
    widths = np.diff(knots[0])
    counts = np.bincount(_locate(knots[0], target)[0], minlength=size - 1)
    errors += np.diag(counts * least_variance / widths**2)
    rises, cost = _best_rises(errors, counts + _SETTINGS.empty_cell, widths)
    values = np.r_[steps @ rises, regression @ steps @ rises]
    by_function = np.split(values, np.cumsum([len(k) for k in knots])[:-1])
    return _Fit(cost + _SETTINGS.coefficient_cost * len(values), knots, by_function)


def _best_rises(errors: Array, counts: Array, widths: Array) -> tuple[Array, float]:
    """Minimise ½ r·errors·r - Σ counts·ln(r/widths), which is convex, by Newton's method."""
    rises = widths * (counts.sum() / (widths @ errors @ widths)) ** 0.5
    most = _SETTINGS.most_shrinkage
    for _ in range(_SETTINGS.newton_steps):
        gradient = errors @ rises - counts / rises
        step = -np.linalg.solve(errors + np.diag(counts / rises**2), gradient)
        if -gradient @ step < _SETTINGS.newton_decrement:
            break
        rises = rises + step * most / max(most, (-step / rises).max())
    return rises, float(rises @ errors @ rises / 2 - counts @ np.log(rises / widths))


def _quantile_knots(column: Array) -> tuple[Array, Array]:
    """Distinct knots, at least two, and the normal score of each."""
    ordered = np.sort(column)
    knots, which = np.unique(ordered[(KNOT_LEVELS * len(ordered)).astype(int)], return_inverse=True)
    if len(knots) == 1:
        return knots + np.array([0, max(1, abs(knots[0]))]), np.array([0.0, 1.0])
    return knots, np.bincount(which, _SCORES) / np.bincount(which)


def _thinned(knots: Array, count: int) -> Array:
    return knots[np.unique(np.linspace(0, len(knots) - 1, count).round().astype(int))]


def _locate(knots: Array, x: Array) -> tuple[Array, Array]:
    """Each value's cell and how far through it; the end cells go on for ever."""
    cell = np.searchsorted(knots[1:-1], x, side="right")
    return cell, (x - knots[cell]) / np.diff(knots)[cell]


def _between(values: Array, cell: Array, share: Array) -> Array:
    return values[cell] + share * np.diff(values)[cell]


def _hats(knots: Array, x: Array) -> sparse.csr_array:
    """The matrix that takes a function's values at the knots to its values at x."""
    cell, share = _locate(knots, x)
    entries = (
        np.c_[1 - share, share].ravel(),
        np.c_[cell, cell + 1].ravel(),
        2 * np.arange(len(x) + 1),
    )
    return sparse.csr_array(entries, (len(x), len(knots)))
