"""Monotone maps that put a column of samples on a common scale, about that of N(0, 1).

Ranks would do, but they forget the spacing of nearby values, and sample quantiles are a little
uneven. At 40 dB and 10,000 rows that costs 0.04 bit between two columns, and 0.2 among three.
Each map takes the values and their normal scores.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import minimize_scalar
from scipy.special import boxcox, ndtr

from entrolab.information.regression import KNOT_LEVELS
from entrolab.information.vectors import Array


@dataclass(frozen=True)
class _Settings:
    kolmogorov: float = 1.6  # the 1% point of his test
    refinements: int = 8  # of the knots; each halves the cells that fail that test
    least_power: float = -1.5  # for values of one sign
    least_signed_power: float = 0.1  # for the others, since ±|x|^p rises only if p > 0
    most_power: int = 3
    heavy_tail: int = 6  # standard deviations, which a normal sample next to never reaches
    least_gap: float = 1e-30  # between neighbouring values; cubes of these two fit in a float
    most_gap: float = 1e30


_SETTINGS = _Settings()


def smoothed(values: Array, scores: Array, stride: int = 2) -> Array:
    """The scores, interpolated between every ``stride``-th knot, and between more wherever the
    result is not a plausible distribution function."""
    order, count = np.argsort(values), len(values)
    values, smooth = values[order], scores[order]
    knots = np.unique((KNOT_LEVELS[::stride] * count).astype(int))
    inner = np.arange(knots[0], knots[-1])
    for _ in range(_SETTINGS.refinements):
        distinct = knots[np.unique(values[knots], return_index=True)[1]]
        curve = PchipInterpolator(values[distinct], smooth[distinct])(values[inner])
        cell = np.searchsorted(knots, inner, side="right") - 1
        rank_errors = np.abs(ndtr(curve) * count - 0.5 - inner)
        astray = rank_errors > _SETTINGS.kolmogorov * np.diff(knots)[cell] ** 0.5
        if not astray.any():
            break
        knots = np.union1d(knots, (knots[cell[astray]] + knots[cell[astray] + 1]) // 2)
    smooth[inner] = curve
    return smooth[np.argsort(order)]


def powered(values: Array, scores: Array) -> Array:
    """Box and Cox's power or logarithm, if one makes the column normal; otherwise ``smoothed``."""
    one_sided = bool(values.min() > 0 or values.max() < 0)
    sizes = np.abs(values)
    sizes = sizes / sizes.mean()

    def mapped(power: float) -> Array:
        raised = boxcox(sizes, power) if one_sided else sizes**power
        return _standardised(np.sign(values) * raised)

    def misfit(power: float) -> float:
        return float(np.mean((mapped(power) - scores) ** 2))

    least = _SETTINGS.least_power if one_sided else _SETTINGS.least_signed_power
    found = mapped(minimize_scalar(misfit, bounds=(least, _SETTINGS.most_power)).x)
    normal = np.abs(ndtr(found) - ndtr(scores)).max() < _SETTINGS.kolmogorov / len(values) ** 0.5
    return found if normal and _has_light_tails(found) else smoothed(values, scores)


def as_measured(values: Array, scores: Array) -> Array:
    """The values themselves, unless their tails are heavy. The result need not be normal."""
    standard = _standardised(values)
    return standard if _has_light_tails(standard) else powered(values, scores)


def can_be_mapped(values: Array) -> bool:
    """Cubics and powers overflow on values that span hundreds of decades."""
    gaps = np.diff(np.unique(values))
    return bool(len(gaps) and _SETTINGS.least_gap < gaps.min() <= gaps.max() < _SETTINGS.most_gap)


def _has_light_tails(standard: Array) -> bool:
    return np.abs(standard).max() < _SETTINGS.heavy_tail


def _standardised(values: Array) -> Array:
    return (values - values.mean()) / values.std()
