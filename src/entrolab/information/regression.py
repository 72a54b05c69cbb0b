"""An additive regression that takes the sharp part of a dependence off a network's hands.

At 40 dB a decoder must predict its target to a thousandth of its range, which Adam does not reach
and least squares does at once. The model is warp(target) = Σ fⱼ(contextⱼ) + N(0, 1), with every
function piecewise linear between quantiles, fitted by maximum likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr, ndtri

from entrolab.information.vectors import Array

KNOTS = 161
_SCORES = 2**0.5 * ndtri(np.linspace(0.01, 0.99, KNOTS))  # denser in the tails than even quantiles
KNOT_LEVELS = ndtr(_SCORES)
_LEVELS = (
    (2, 2),
    (11, 2),
    (11, 11),
    (41, 2),
    (41, 41),
    (161, 2),
    (161, 161),
)  # knots: context's, warp's
_MOST_COEFFICIENTS = 700


class Regression(NamedTuple):
    """Row 0 is the target's and the others are the context's."""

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
        mean, features = (
            np.zeros(len(context)),
            np.empty((len(context), len(self.knots)), np.float32),
        )
        for column, (knots, values, scores) in enumerate(
            zip(*(rows[1:] for rows in self), strict=True)
        ):
            cell, share = _locate(knots, context[:, column])
            mean += _between(values, cell, share)
            features[:, column] = _between(scores, cell, share)
        features[:, -1] = np.interp(mean, self.values[0], self.scores[0])
        return mean, features.clip(-5, 5)


def fit_regression(
    target: Array, context: Array, warps: bool, least_error: float = 0.0
) -> Regression:
    """The number of knots is chosen by penalised likelihood. ``least_error`` is in target units."""
    columns = np.c_[target, context].T
    knots, scores = zip(*map(_quantile_knots, columns), strict=True)
    levels = [
        (c, w)
        for c, w in _LEVELS
        if (warps or w == 2)
        and (
            c == 2
            or sum(min(c, len(k)) for k in knots) <= min(_MOST_COEFFICIENTS, len(target) / 10)
        )
    ]
    fine = [_thinned(k, max(levels)[0]) for k in knots]
    design = sparse.hstack(
        [_hats(k, column) for k, column in zip(fine, columns, strict=True)], "csr"
    )
    gram = (design.T @ design).toarray()
    floor = max(least_error, 1e-7 * (knots[0][-1] - knots[0][0])) ** 2

    def fit(level: tuple[int, int]) -> tuple[float, list[Array], list[Array]]:
        coarse = [_thinned(k, level[0] if i else level[1]) for i, k in enumerate(knots)]
        reduction = sparse.block_diag(
            [_hats(c, f) for c, f in zip(coarse, fine, strict=True)], "csr"
        )
        products, size = reduction.T @ gram @ reduction, len(coarse[0])
        own = products[size:, size:] + 1e-7 * np.eye(len(products) - size)  # constants repeat
        regression = np.linalg.solve(own, products[size:, :size])
        steps = np.tri(size, size - 1, -1)  # from the warp's rises to its values
        errors = steps.T @ (products[:size, :size] - products[:size, size:] @ regression) @ steps
        widths, counts = (
            np.diff(coarse[0]),
            np.bincount(_locate(coarse[0], target)[0], minlength=size - 1),
        )
        errors += np.diag(counts * floor / widths**2)
        rises, cost = _best_rises(errors, counts + 1e-3, widths)
        values = np.r_[steps @ rises, regression @ steps @ rises]
        return (
            cost + 1.5 * len(values),
            coarse,
            np.split(values, np.cumsum([len(c) for c in coarse])[:-1]),
        )

    _, coarse, values = min(map(fit, levels), key=lambda found: found[0])
    # Extra knots on the straight continuation give every function the same size.
    padded = [np.r_[k, k[-1] + (k[-1] - k[0]) * np.arange(1, 1 + KNOTS - len(k))] for k in knots]
    return Regression(
        np.array(padded),
        np.array([_hats(c, p) @ v for c, p, v in zip(coarse, padded, values, strict=True)]),
        np.array([_hats(k, p) @ s for k, p, s in zip(knots, padded, scores, strict=True)]),
    )


def _best_rises(errors: Array, counts: Array, widths: Array) -> tuple[Array, float]:
    """Minimise ½ r·errors·r - Σ counts·ln(r/widths), which is convex, by Newton's method."""
    rises = widths * (counts.sum() / (widths @ errors @ widths)) ** 0.5
    for _ in range(50):
        gradient = errors @ rises - counts / rises
        step = -np.linalg.solve(errors + np.diag(counts / rises**2), gradient)
        if -gradient @ step < 1e-3:
            break
        rises = rises + step * 0.7 / max(0.7, (-step / rises).max())
    return rises, float(rises @ errors @ rises / 2 - counts @ np.log(rises / widths))


def _quantile_knots(column: Array) -> tuple[Array, Array]:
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
    cell, share = _locate(knots, x)
    entries = (
        np.c_[1 - share, share].ravel(),
        np.c_[cell, cell + 1].ravel(),
        2 * np.arange(len(x) + 1),
    )
    return sparse.csr_array(entries, (len(x), len(knots)))
