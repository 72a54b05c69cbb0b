"""Choosing a graph by its decoding information (Eq. 66), less what chance alone would give.

The raw rule prefers the sparsest graph, because any sparse graph falls into small pieces.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.problems.decode.trees import quick_information


@dataclass(frozen=True)
class _Settings:
    rewired_edges: int = 20_000  # over all rewirings: a large graph averages its own luck out
    most_rewirings: int = 8
    most_contacts: int = 1_000_000  # that are shuffled; a deeper map is counted in larger units
    least_bins: int = 10  # that must be left after merging
    size_ratio: float = 1.3  # between the bin sizes that are tried
    size_steps: int = 60


_SETTINGS = _Settings()


class Score(NamedTuple):
    """Decoding information at height 2, in bits."""

    raw: float
    chance: float  # of random graphs with the same degrees


def summed(arcs: Labels, weights: Array, n: int) -> tuple[Labels, Array]:
    """Edges u < v, of shape (2, m), and the summed weights of their arcs. Loops are dropped."""
    kept = arcs[0] != arcs[1]
    ends = np.minimum(*arcs)[kept], np.maximum(*arcs)[kept]
    matrix = csr_array((weights[kept], ends), shape=(n, n)).tocoo()
    return np.array([matrix.row, matrix.col], np.int32), matrix.data


def rewired(degrees: Array, rng: np.random.Generator) -> Labels:
    """Random arcs of unit weight that give each vertex its degree, rounded."""
    counts = (degrees + rng.random(len(degrees))).astype(int)
    ends = rng.permutation(np.repeat(np.arange(len(degrees), dtype=np.int32), counts))
    return ends[: len(ends) // 2 * 2].reshape(2, -1)


def information_and_chance(
    edges: Labels, weights: Array, n: int, rng: np.random.Generator
) -> Score:
    """The decoding information of an unweighted graph, and the mean over some rewirings of it."""
    degrees = np.bincount(edges.ravel(), minlength=n).astype(float)
    rewirings = int(np.clip(_SETTINGS.rewired_edges // len(weights), 1, _SETTINGS.most_rewirings))
    chance = []
    for _ in range(rewirings):
        arcs = rewired(degrees, rng)
        chance.append(quick_information(*summed(arcs, np.ones(arcs.shape[1]), n), rng))
    return Score(quick_information(edges, weights, rng), float(np.mean(chance)))


def bin_scores(edges: Labels, weights: Array, n: int, rng: np.random.Generator) -> dict[int, Score]:
    """By the number of bins merged: a map's decoding information, and that of shuffled contacts.

    The least weight counts as one contact.
    """
    unit = max(weights.min(), weights.sum() / _SETTINGS.most_contacts)
    shuffled = rewired(np.bincount(edges.ravel(), np.tile(weights, 2), n) / unit, rng)
    ones = np.ones(shuffled.shape[1])
    sizes = {round(_SETTINGS.size_ratio**power) for power in range(_SETTINGS.size_steps)}
    scores: dict[int, Score] = {}
    for size in sorted(sizes):
        if size > 1 and n // size < _SETTINGS.least_bins:
            break
        raw = quick_information(*summed(edges // size, weights, n), rng)
        chance = quick_information(*summed(shuffled // size, ones, n), rng)
        scores[size] = Score(raw, chance)
        if raw < max(score.raw - score.chance for score in scores.values()):
            break  # larger bins hold less information still
    return scores
