"""What a search over distributions minimises: a ratio of two forms in the entropy vector."""

from dataclasses import dataclass, field
from itertools import permutations
from typing import Literal

import numpy as np

from entrolab.information.pyramid import INGLETON, Transform, transform_matrix
from entrolab.information.vectors import TINY, Array, relabelled, subsets, variable_count

Measure = Literal["score", "index"]

SMALLEST_DENOMINATOR = 1e-3
"""Below this the ratio is mostly rounding error: the distribution is close to a point mass."""

_MOST_PERMUTED = 5  # variables; there are n! permutations to try
_PROBE_NOISE = 0.01  # on the vector that tests a symmetry, so that it has none of its own
_SYMMETRY_ROUNDING = 1e-12  # relative


@dataclass(frozen=True)
class Ratio:
    """f(h) = (top·h + ‖top_norm h‖ + constants[0]) / (bottom·h + ‖bottom_norm h‖ + constants[1]).

    An absent norm is a matrix with no rows. ``top`` may hold one row per restart. The first entries
    of top_norm h may have ``hinges``: rows (shift, floor), which make x into max(x + shift, floor).
    """

    top: Array
    top_norm: Array
    bottom: Array
    bottom_norm: Array
    constants: Array = field(default_factory=lambda: np.zeros(2))
    hinges: Array = field(default_factory=lambda: np.zeros((0, 2)))

    def __call__(self, h: Array) -> Array:
        """f over the last axis of ``h``; +inf where the denominator is too small to trust."""
        entries = h @ self.top_norm.T
        shifts, floors = self.hinges.T
        entries[..., : len(shifts)] = np.maximum(entries[..., : len(shifts)] + shifts, floors)
        top = (h * self.top).sum(-1) + np.linalg.norm(entries, axis=-1) + self.constants[0]
        bottom = h @ self.bottom + np.linalg.norm(h @ self.bottom_norm.T, axis=-1)
        bottom = bottom + self.constants[1]
        return np.where(bottom > SMALLEST_DENOMINATOR, top / np.maximum(bottom, TINY), np.inf)

    def symmetries(self) -> list[tuple[int, ...]]:
        """The permutations of the variables that keep f; beyond five variables, none are sought."""
        n = variable_count(self.bottom)
        if n > _MOST_PERMUTED:
            return [tuple(range(n))]
        h = np.sqrt([len(subset) for subset in subsets(n)])
        h += np.random.default_rng(0).uniform(0, _PROBE_NOISE, len(h))
        return [
            order
            for order in permutations(range(n))
            if np.isclose(self(relabelled(h, order)), self(h), rtol=_SYMMETRY_ROUNDING, atol=0)
        ]


def linear_ratio(top: Array, bottom: Array) -> Ratio:
    """top·h / bottom·h."""
    absent = np.zeros((0, len(bottom)))
    return Ratio(top, absent, bottom, absent)


def ingleton_ratio(measure: Measure, transform: Transform) -> Ratio:
    """The score Ing(g)/g(abcd), or minus the index -Ing(g)/‖g‖, for the transformed vector g."""
    matrix = transform_matrix(transform)
    if measure == "score":
        return linear_ratio(INGLETON, matrix[-1])
    size = len(INGLETON)
    return Ratio(INGLETON, np.zeros((0, size)), np.zeros(size), matrix)


def distance_ratio(target: Array) -> Ratio:
    """The normalised distance: the tangent of the angle between h and the target."""
    unit = target / np.abs(target).max()
    unit = unit / np.linalg.norm(unit)
    size = len(unit)
    return Ratio(np.zeros(size), np.eye(size) - np.outer(unit, unit), unit, np.zeros((0, size)))
