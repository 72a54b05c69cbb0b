"""Searches for distributions that lie above given facets of an inner bound."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from entrolab.information.objectives import linear_ratio
from entrolab.information.pyramid import WEIGHTS
from entrolab.information.vectors import Array
from entrolab.information.volume import SWAPS, Space
from entrolab.problems.inner_bound.points import LEAST_VIOLATION, Points
from entrolab.search import starts
from entrolab.search.backends import Backend
from entrolab.search.descent import to_logits
from entrolab.search.symbols import merge_symbols


@dataclass(frozen=True)
class _Settings:
    smallest_alphabet: int = 4
    # A start gets a geometric number of symbols beyond its parent's; these are the odds of none.
    near_no_spare: float = 0.7
    hop_no_spare: float = 0.45
    near_steps: int = 70  # it begins close to a minimum
    far_steps: int = 160
    near_floor: float = -15.0  # log₂ of a cell's share of the largest, so that empty ones can grow
    near_noise: tuple[float, float] = (0.05, 0.3)  # the range of the spread of its logits
    fresh_per_symmetric: int = 4  # one fresh start in this many is symmetric
    merge_tolerance: float = 2e-4  # for symbols that say the same; see ``merge_symbols``
    least_depth: float = 1e-6  # the simplex would not tell a shallower point from the facet


_SETTINGS = _Settings()


class Start(IntEnum):
    NEAR = 0  # at a point of the facet: nearly always a gain, in the same basin
    HOP = 1  # at such a point, changed enough to leave its basin
    FRESH = 2  # at random


class _Group(NamedTuple):
    """Descents that ran together, on one size of alphabet."""

    size: int
    jobs: Array  # rows of the duals
    logits: Array


class Pricing:
    """One descent per facet u, on (u·x - x1)/H. Making the object runs them.

    Args:
        duals: The facets, of shape (jobs, ``within.rows``).
        parents: The point that each job starts from; there may be none if all are fresh.
        kinds: The ``Start`` of each job.
        within: The coordinates.
        rng: For the starts and their alphabets.
        backend: Where the descents run.
    """

    def __init__(
        self,
        duals: Array,
        parents: Points,
        kinds: Array,
        within: Space,
        rng: np.random.Generator,
        backend: Backend,
    ) -> None:
        self.duals = duals
        self.backend = backend
        self.within = within
        self.alphabet = parents.alphabet
        self.depths = np.zeros(len(duals))
        """How far above its facet each descent ended, as a share of its x1."""
        self._groups: list[_Group] = []

        sizes = _alphabet_sizes(parents, kinds, rng)
        schedule = (
            ([Start.NEAR], _SETTINGS.near_steps),
            ([Start.HOP, Start.FRESH], _SETTINGS.far_steps),
        )
        for size in np.unique(sizes).tolist():
            for together, steps in schedule:
                jobs, logits = [], []
                for kind in together:
                    rows = np.flatnonzero((sizes == size) & (kinds == kind))
                    if len(rows):
                        jobs.append(rows)
                        logits.append(_logits(kind, parents, rows, size, rng))
                if jobs:
                    self._descend(size, np.concatenate(jobs), np.concatenate(logits), steps)

    def _descend(self, size: int, jobs: Array, logits: Array, steps: int) -> None:
        forms = self.within.coordinates
        duals = self.duals[jobs]
        total = np.r_[WEIGHTS[0], self.within.weights] @ forms
        ratio = linear_ratio(duals @ forms[1:] - forms[0], total)
        cohort = self.backend.short_descent(logits, (size,) * 4, ratio, steps)
        self.depths[jobs] = self.depth(cohort.vectors(), duals)
        self._groups.append(_Group(size, jobs, cohort.logits(slice(None))))

    def depth(self, vectors: Array, duals: Array) -> Array:
        """1 − u·(x2, ...)/x1 for each vector and its facet u; 0 if it is not above."""
        x = vectors @ self.within.coordinates.T
        below = (x[:, 1:] * duals).sum(1) / x[:, 0].clip(LEAST_VIOLATION)
        return np.where(x[:, 0] > LEAST_VIOLATION, 1 - below, 0.0).clip(0)

    def points(self, wanted: Array) -> tuple[Array, Points]:
        """Those of the ``wanted`` jobs that still lie above their facets once rounded.

        Args:
            wanted: A mask over the jobs.

        Returns:
            The numbers of those jobs, and their points.
        """
        done = [np.empty(0, int)]
        parts = []
        for size, jobs, logits in self._groups:
            chosen = wanted[jobs] & (self.depths[jobs] > 0)
            pmfs = np.exp2(logits[chosen]).reshape(-1, *(size,) * 4)
            if len(pmfs):
                pmfs = pmfs / pmfs.sum((1, 2, 3, 4), keepdims=True)
                pmfs = merge_symbols(pmfs, _SETTINGS.merge_tolerance)
                done.append(jobs[chosen])
                parts.append(Points.rounded(pmfs, self.alphabet))
        jobs = np.concatenate(done)
        points = Points.joined(parts, self.alphabet)
        above = np.flatnonzero(self.depth(points.vectors, self.duals[jobs]) > _SETTINGS.least_depth)
        return jobs[above], points[above]


def _alphabet_sizes(parents: Points, kinds: Array, rng: np.random.Generator) -> Array:
    """A random size for a fresh start; for the others, the parent's and a few symbols to spare."""
    smallest = _SETTINGS.smallest_alphabet
    sizes = rng.integers(smallest, max(parents.alphabet, smallest) + 1, len(kinds))
    if len(parents):
        no_spare = np.where(kinds == Start.NEAR, _SETTINGS.near_no_spare, _SETTINGS.hop_no_spare)
        spare = rng.geometric(no_spare) - 1
        sizes = np.where(kinds == Start.FRESH, sizes, parents.sizes + spare)
    return sizes.clip(smallest, parents.alphabet)


def _logits(
    kind: Start, parents: Points, jobs: Array, size: int, rng: np.random.Generator
) -> Array:
    count, shape, draws = len(jobs), (size,) * 4, starts.Draws(rng)
    if kind == Start.FRESH:
        symmetric = starts.symmetric(draws, count // _SETTINGS.fresh_per_symmetric, shape, SWAPS)
        return np.concatenate([symmetric, starts.fresh(draws, count - len(symmetric), shape)])
    weights = parents[jobs].weights(size).astype(np.float32)
    if kind == Start.HOP:
        return starts.hop(draws, count, weights)
    logits = to_logits(weights.reshape(count, -1), _SETTINGS.near_floor)
    return logits + starts.noise(draws, count, size**4, *_SETTINGS.near_noise)
