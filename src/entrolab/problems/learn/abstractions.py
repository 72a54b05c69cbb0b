"""The features that each module's points share: the knowledge tree (§7.3–7.6, §10.2)."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

_LEAST_EFFECT = 0.5  # in standard deviations


@dataclass(frozen=True)
class Abstraction:
    """A node of the knowledge tree. The root has level 0, and modules are numbered from 1."""

    level: int
    module: int
    parent: int | None  # a position in the knowledge tree
    size: int
    features: tuple[str, ...]  # they include the parent's


class SharedFeatures:
    """Row 0 is the root; then come the modules of each level.

    For sets, a module has the features of all its points (Eq. 58). For standardised numbers, it has
    its markers: the features whose mean in it is high or low by half a standard deviation, beyond
    chance at 5% over all features, and on the same side in every module below it.
    """

    def __init__(self, values: Array, paths: Labels, sets: bool, metric: Any = None) -> None:
        """``paths`` are numbered from 0 in each column, and −1 below a point's last module."""
        n, self.sets = len(values), sets
        self.offsets = np.cumulative_sum([1, *(paths.max(axis=0) + 1)], include_initial=True)
        self.rows = np.column_stack(
            [np.zeros(n, int), np.where(paths < 0, -1, paths + self.offsets[1:-1])]
        )
        point, level = np.nonzero(self.rows >= 0)
        row, count = self.rows[point, level], self.offsets[-1]
        self.parent, self.member = np.zeros(count, int), np.zeros(count, int)
        self.parent[row], self.member[row] = self.rows[point, level - (level > 0)], point
        self.sizes = np.bincount(row)
        sums = csr_array((np.ones(len(row)), (row, point)), shape=(count, n)) @ values
        means = sums / self.sizes[:, None]
        self.profiles = 1.0 * (means == 1) if sets else self._markers(metric.standardised(means))

    def _markers(self, means: Array) -> Array:
        chance = np.sqrt(1 / self.sizes - 1 / self.sizes[0])
        bar = np.maximum(_LEAST_EFFECT, chance * -NormalDist().inv_cdf(0.025 / means.shape[1]))
        agreed = np.ones(means.shape, bool)
        for row in range(len(means) - 1, 0, -1):
            if above := self.parent[row]:
                agreed[above] &= agreed[row] & (means[row] * means[above] > 0)
        marked = agreed & (np.abs(means) > bar[:, None])
        marked[0] = False
        for row in range(1, len(means)):
            marked[row] |= marked[self.parent[row]]
        return means * marked

    def match(self, values: Array) -> Any:
        """The row whose abstraction fits each point best; numbers must be standardised.

        That is the largest set that the point contains, or the markers that make it likeliest.
        """
        found, sizes = values @ self.profiles.T, (self.profiles**2).sum(axis=1)
        scores = np.where(found == sizes, sizes, -1) if self.sets else found - sizes / 2
        scores[:, 0] = np.maximum(scores[:, 0], 0) if self.sets else -1e300
        scores[:, 1:][:, sizes[1:] == 0] = -np.inf
        return scores.argmax(axis=1)

    def tree(self, features: list[str]) -> list[Abstraction]:
        nodes = []
        for row, profile in enumerate(self.profiles):
            strongest = np.argsort(-np.abs(profile), kind="stable")[: np.count_nonzero(profile)]
            sides = ("", "") if self.sets else (" low", " high")
            named = tuple(features[f] + sides[int(profile[f] > 0)] for f in strongest)
            level = int(np.searchsorted(self.offsets, row, side="right")) - 1
            place = (
                int(row - self.offsets[level]) + (row > 0),
                int(self.parent[row]) if row else None,
            )
            nodes.append(Abstraction(level, *place, int(self.sizes[row]), named))
        return nodes

    def merged(self) -> Any:
        """Each row's node in the tree of abstractions: its highest ancestor with its features."""
        counts, node = np.count_nonzero(self.profiles, axis=1), np.arange(len(self.parent))
        for row, above in enumerate(self.parent):
            node[row] = node[above] if counts[row] == counts[above] else row
        return node
