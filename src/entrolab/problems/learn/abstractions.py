"""The features that each module's points share: the knowledge tree (§7.3–7.6, §10.2)."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from scipy.sparse import csr_array

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.problems.learn.neighbours import Metric

_LEAST_EFFECT = 0.5  # in standard deviations
_SIGNIFICANCE = 0.05  # two-sided, over all features together
_LAST_RESORT = -1e300  # a score below every real one, but above those that are ruled out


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

    Attributes:
        offsets: The first row of each level, the root's included, and then the number of rows.
        rows: Each point's row at each level, of shape (points, levels + 1); −1 below its last.
        parent: Of each row; the root is its own.
        member: One point of each row.
        sizes: How many points each row has.
        profiles: Of shape (rows, features), and 0 where a feature is not shared. Elsewhere it is 1
            for sets, and the standardised mean for numbers.
    """

    def __init__(self, values: Array, paths: Labels, sets: bool, metric: Metric) -> None:
        """``paths`` are numbered from 0 in each column, and −1 below a point's last module."""
        n = len(values)
        self.sets = sets
        self.offsets = np.cumulative_sum([1, *(paths.max(axis=0) + 1)], include_initial=True)
        count = self.offsets[-1]
        below_root = np.where(paths < 0, -1, paths + self.offsets[1:-1])
        self.rows = np.column_stack([np.zeros(n, int), below_root])
        point, level = np.nonzero(self.rows >= 0)
        row = self.rows[point, level]
        self.parent = np.zeros(count, int)
        self.parent[row] = self.rows[point, np.maximum(level - 1, 0)]
        self.member = np.zeros(count, int)
        self.member[row] = point
        self.sizes = np.bincount(row)
        sums = csr_array((np.ones(len(row)), (row, point)), shape=(count, n)) @ values
        means = sums / self.sizes[:, None]
        if sets:
            self.profiles = (means == 1).astype(float)
        else:
            self.profiles = self._markers(metric.standardised(means))

    def _markers(self, means: Array) -> Array:
        standard_errors = np.sqrt(1 / self.sizes - 1 / self.sizes[0])  # without replacement
        critical = -NormalDist().inv_cdf(_SIGNIFICANCE / 2 / means.shape[1])
        threshold = np.maximum(_LEAST_EFFECT, standard_errors * critical)
        agreed = np.ones(means.shape, bool)  # whether every module below is on the same side
        for row in range(len(means) - 1, 0, -1):
            above = self.parent[row]
            if above != 0:
                agreed[above] &= agreed[row] & (means[row] * means[above] > 0)
        marked = agreed & (np.abs(means) > threshold[:, None])
        marked[0] = False
        for row in range(1, len(means)):
            marked[row] |= marked[self.parent[row]]
        return means * marked

    def match(self, values: Array) -> Labels:
        """The row whose abstraction fits each point best; numbers must be standardised.

        That is the largest set that the point contains, or the markers that make it likeliest.
        """
        products = values @ self.profiles.T
        squares = (self.profiles**2).sum(axis=1)  # for sets, their sizes
        if self.sets:
            scores = np.where(products == squares, squares, -1)
            scores[:, 0] = np.maximum(scores[:, 0], 0)
        else:
            scores = products - squares / 2  # the log-likelihood ratio against the root
            scores[:, 0] = _LAST_RESORT
        scores[:, 1:][:, squares[1:] == 0] = -np.inf  # modules that share nothing
        return scores.argmax(axis=1)

    def tree(self, features: list[str]) -> list[Abstraction]:
        """One node for each row, with the names of its features, strongest first."""
        nodes = [Abstraction(0, 0, None, int(self.sizes[0]), self._named(0, features))]
        for row in range(1, len(self.profiles)):
            level = int(np.searchsorted(self.offsets, row, side="right")) - 1
            module = int(row - self.offsets[level]) + 1
            parent, size = int(self.parent[row]), int(self.sizes[row])
            nodes.append(Abstraction(level, module, parent, size, self._named(row, features)))
        return nodes

    def _named(self, row: int, features: list[str]) -> tuple[str, ...]:
        profile = self.profiles[row]
        strongest = np.argsort(-np.abs(profile), kind="stable")[: np.count_nonzero(profile)]
        if self.sets:
            return tuple(features[f] for f in strongest)
        return tuple(features[f] + (" high" if profile[f] > 0 else " low") for f in strongest)

    def merged(self) -> Labels:
        """Each row's node in the tree of abstractions: its highest ancestor with its features."""
        counts = np.count_nonzero(self.profiles, axis=1)
        node = np.arange(len(self.parent))
        for row, above in enumerate(self.parent):
            if counts[row] == counts[above]:
                node[row] = node[above]
        return node
