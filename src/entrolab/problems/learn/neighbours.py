"""Similarity between points, and the graphs that link similar ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple, Self

import numpy as np

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

Similarity = Literal["auto", "euclidean", "standardised", "correlation", "cosine", "jaccard"]


@dataclass(frozen=True)
class _Settings:
    block_cells: int = 2_000_000  # products that are held at once
    short_profile: int = 20  # features; so few are not taken for a profile, however few the points
    # Columns are taken to be in different units if the widest range is many times a usual one.
    usual_quantile: float = 0.25
    range_ratio: int = 4
    least_length: float = 1e-300  # a row of zeros has no direction


_SETTINGS = _Settings()


class _Block(NamedTuple):
    rows: Labels
    products: Array  # of those rows with every point
    row_squares: Array  # squared lengths
    point_squares: Array


def are_sets(values: Array) -> bool:
    """Whether every entry is 0 or 1."""
    return bool(((values == 0) | (values == 1)).all())


def usual_similarity(values: Array) -> Similarity:
    """What suits a table of shape (points, features).

    Jaccard's for sets; correlation for profiles with more features than points; standardised for
    columns in different units; and otherwise Euclid's.
    """
    if are_sets(values):
        return "jaccard"
    if values.shape[1] > max(len(values), _SETTINGS.short_profile):
        return "correlation"
    ranges = np.ptp(values, axis=0)
    usual = np.quantile(ranges[ranges > 0], _SETTINGS.usual_quantile, method="lower")
    return "standardised" if ranges.max() > _SETTINGS.range_ratio * usual else "euclidean"


@dataclass(frozen=True)
class Metric:
    """A ``Similarity``, with the mean and the standard deviation of each feature."""

    name: str
    centre: Array
    spread: Array  # infinite for a constant feature, which then counts for nothing

    @classmethod
    def fitted(cls, name: str, values: Array) -> Self:
        varies = np.ptp(values, axis=0) > 0
        return cls(name, values.mean(axis=0), np.where(varies, values.std(axis=0), np.inf))

    def standardised(self, values: Array) -> Array:
        return (values - self.centre) / self.spread

    def embedded(self, values: Array) -> Array:
        """Points whose products give the distances."""
        if self.name == "jaccard":
            return values
        if self.name == "standardised":
            return self.standardised(values)
        if self.name == "euclidean":
            return values - self.centre.round()  # whole numbers stay exact
        if self.name == "correlation":
            values = values - values.mean(axis=1, keepdims=True)
        return values / np.linalg.norm(values, axis=1, keepdims=True).clip(_SETTINGS.least_length)

    def nearest(
        self, some: Array, points: Array, count: int, own: Labels, past: bool = False
    ) -> Labels:
        """The nearest of ``points`` to each of ``some``; both must be ``embedded``.

        Args:
            some: Of shape (rows, features).
            points: Of shape (points, features).
            count: How many to find.
            own: Row i of ``some`` is ``points[own[i]]``, which is not its own neighbour.
            past: Whether the points after that one are hidden too.

        Returns:
            Positions in ``points``, nearest first, of shape (rows, count).
        """
        from entrolab.problems.learn.distances import least

        sets = self.name == "jaccard"
        found = np.empty((len(some), count), np.int32)
        for rows, products, mine, theirs in _blocks(some, points):
            found[rows] = least(products, mine, theirs, sets, count, own[rows], past)
        return found

    def closest_pairs(self, points: Array, count: int) -> Labels:
        """The ``count`` closest pairs of embedded points, closest first, of shape (2, count)."""
        from entrolab.problems.learn.distances import distance

        n = len(points)
        kept = np.empty(0, np.int64)  # pair (u, v) is u·n + v
        lengths = np.empty(0)
        for rows, products, mine, theirs in _blocks(points, points):
            distances = distance(products, mine[:, None] + theirs, self.name == "jaccard")
            longest = lengths[-1] if len(lengths) == count else np.inf
            new = np.flatnonzero((distances < longest) & (np.arange(n) > rows[:, None]))
            kept = np.r_[kept, new + rows[:1] * n]
            lengths = np.r_[lengths, distances.ravel()[new]]
            order = lengths.argsort(kind="stable")[:count]
            kept, lengths = kept[order], lengths[order]
        return np.array(np.divmod(kept, n), np.int32)


def _blocks(some: Array, points: Array) -> Iterator[_Block]:
    point_squares = np.einsum("ij,ij->i", points, points)
    count = min(len(some), ceil(len(some) * len(points) / _SETTINGS.block_cells))
    for rows in np.array_split(np.arange(len(some)), count):
        part = some[rows]
        yield _Block(rows, part @ points.T, np.einsum("ij,ij->i", part, part), point_squares)
