"""What a search over distributions minimises: a ratio of two forms in the entropy vector."""

from dataclasses import dataclass, field
from itertools import permutations
from typing import Any, Literal

import numpy as np

from entrolab.information.pyramid import INGLETON, Transform, transform_matrix
from entrolab.information.vectors import Array, relabelled, subsets, variable_count

Measure = Literal["score", "index"]

SMALLEST_DENOMINATOR = 1e-3
"""Below this the ratio is mostly rounding error: the distribution is close to a point mass."""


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

    def __call__(self, h: Any) -> Any:
        """f over the last axis of ``h``; +inf where the denominator is too small to trust."""
        entries, (shifts, floors) = h @ self.top_norm.T, self.hinges.T
        entries[..., : len(shifts)] = np.maximum(entries[..., : len(shifts)] + shifts, floors)
        top = (h * self.top).sum(-1) + np.linalg.norm(entries, axis=-1) + self.constants[0]
        bottom = h @ self.bottom + np.linalg.norm(h @ self.bottom_norm.T, axis=-1)
        bottom = bottom + self.constants[1]
        return np.where(bottom > SMALLEST_DENOMINATOR, top / np.maximum(bottom, 1e-300), np.inf)

    def symmetries(self) -> list[tuple[int, ...]]:
        """The permutations of the variables that keep f; beyond five variables, none are sought."""
        n = variable_count(self.bottom)
        if n > 5:
            return [tuple(range(n))]
        h = np.sqrt([len(subset) for subset in subsets(n)])
        h += np.random.default_rng(0).uniform(0, 0.01, len(h))
        orders = permutations(range(n))
        return [o for o in orders if np.isclose(self(relabelled(h, o)), self(h), 1e-12, 0)]


def linear_ratio(top: Array, bottom: Array) -> Ratio:
    absent = np.zeros((0, len(bottom)))
    return Ratio(top, absent, bottom, absent)


def ingleton_ratio(measure: Measure, transform: Transform) -> Ratio:
    """The score Ing(g)/g(abcd), or minus the index -Ing(g)/‖g‖, for the transformed vector g."""
    matrix = transform_matrix(transform)
    if measure == "score":
        return linear_ratio(INGLETON, matrix[-1])
    return Ratio(INGLETON, np.zeros((0, 15)), np.zeros(15), matrix)


def distance_ratio(target: Array) -> Ratio:
    """The normalised distance: the tangent of the angle between h and the target."""
    unit = target / np.abs(target).max()
    unit = unit / np.linalg.norm(unit)
    size = len(unit)
    return Ratio(np.zeros(size), np.eye(size) - np.outer(unit, unit), unit, np.zeros((0, size)))
