"""The share of the pyramid that a bound fills, in the slice H(abcd) = 1.

Scale each known point to x1 = 1. The 14 base rays are entropic, so above a base point y the bound
reaches the height m(y) of a packing program. For y uniform in the base, with Σ wᵢyᵢ = t,

    volume ratio = E[1 - (t / (t + 4m))^rows].
"""

from dataclasses import dataclass
from functools import cache
from math import factorial
from typing import Literal, NamedTuple

import numpy as np

from entrolab.information.pyramid import COORDINATES, MOVES, WEIGHTS, transform_matrix
from entrolab.information.vectors import Array, relabelled

Allowed = Literal["all", "no-moves", "none"]
"""How much of the transform a bound uses: all of it; only zeroing x12..x15; or none of it."""

SWAPS = ((0, 1, 2, 3), (1, 0, 2, 3), (0, 1, 3, 2), (1, 0, 3, 2))
"""The relabellings that keep the pyramid: a↔b, c↔d and both."""

_ROWS = {"all": 10, "no-moves": 10, "none": 14}  # x2..x11, and x12..x15 unless they are zeroed
_SOBOL_BITS = 52  # as many as a float holds
_SECTION_GROUPS = ([0], [1, 4], [7, 8], [2, 3, 5, 6])  # the coordinates that SWAPS mix


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Space:
    """The coordinates from x2 on that limit the height."""

    coordinates: Array  # x1, then one row per limiting coordinate, as forms in h
    weights: Array
    images: Array  # point[images[g]] is the point relabelled by SWAPS[g]
    moves: Array  # directions in which any point may be shifted

    @property
    def rows(self) -> int:
        return len(self.weights)

    def points(self, vectors: Array) -> Array:
        """The Ingleton-violating entropy ``vectors`` at x1 = 1."""
        x = vectors @ self.coordinates.T
        return x[:, 1:].clip(0) / x[:, :1]

    def base_points(self, rng: np.random.Generator, count: int) -> Array:
        """(count, rows). Each is uniform in the base; together they are spread evenly (Sobol)."""
        from scipy.stats import qmc

        engine = qmc.Sobol(self.rows, bits=_SOBOL_BITS, rng=rng)
        uniform = engine.random_base2((count - 1).bit_length())
        return -np.log1p(-uniform[:count]) / self.weights

    def filled(self, ys: Array, heights: Array) -> Array:
        """The terms whose mean is the volume ratio."""
        return 1 - (1 + WEIGHTS[0] * heights / (ys @ self.weights)) ** -self.rows


@cache
def space(allowed: Allowed = "all") -> Space:
    """The coordinates, relabellings and moves that are open to such a bound."""
    rows = _ROWS[allowed]
    forms = COORDINATES[1 : rows + 1]
    images = [[forms.tolist().index(f) for f in relabelled(forms, swap).tolist()] for swap in SWAPS]
    unit = np.eye(rows)
    moves = [unit[to - 1] - unit[source - 1] for source, both in MOVES.items() for to in both]
    return Space(
        COORDINATES[: rows + 1],
        WEIGHTS[1 : rows + 1],
        np.array(images),
        np.array(moves if allowed == "all" else np.empty((0, rows))),
    )


def apex_volume(point: Array, within: Space) -> float:
    """The ratio for the base and one point, without its images or moves: 4·|score|."""
    return float(WEIGHTS[0] / (WEIGHTS[0] + point @ within.weights))


def rays(points: Array, within: Space) -> Array:
    """Generators (x1, x2, ...) of the bound's cone: the base, and each point's images and moves."""
    tops = points[:, within.images].reshape(-1, within.rows)
    for source in np.unique(within.moves.argmin(1)):
        moves = within.moves[within.moves[:, source] < 0]
        tops = np.concatenate([tops, *(tops + tops[:, [source]] * move for move in moves)])
    tops = np.unique(tops, axis=0)
    return np.concatenate([np.eye(within.rows + 1)[1:], np.insert(tops, 0, 1.0, axis=1)])


def exact_volume(generators: Array, within: Space) -> float:
    """The ratio by Qhull, for a cone with a few dozen ``generators``."""
    from scipy.spatial import ConvexHull

    scaled = generators * np.r_[WEIGHTS[0], within.weights]
    simplex = (scaled / scaled.sum(1, keepdims=True))[:, :-1]
    return float(ConvexHull(simplex, qhull_options="QJ").volume * factorial(within.rows))


def mean_with_interval(replicates: Array, confidence: float = 0.99) -> Interval:
    """The mean of independent estimates, with a two-sided interval by Student's t."""
    from scipy.special import stdtrit

    count, mean = len(replicates), float(replicates.mean())
    half = float(stdtrit(count - 1, (1 + confidence) / 2) * replicates.std(ddof=1) / count**0.5)
    return Interval(mean, mean - half, mean + half)


def cross_section(vectors: Array) -> Array:
    """Barycentric coordinates of transformed points, averaged over their images.

    They are 4·x1, x2 + x5, 2(x8 + x9) and x3 + x4 + x6 + x7, each over their sum H(abcd).
    """
    x = vectors @ (COORDINATES @ transform_matrix("symmetric")).T * WEIGHTS
    parts = np.stack([x[:, group].sum(1) for group in _SECTION_GROUPS], 1)
    return parts / parts.sum(1, keepdims=True)
