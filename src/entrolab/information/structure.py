"""Encoding trees and structural entropy (Li, "Structural Information Learning Machinery", §4–6).

A tree is given by ``paths``: row v holds the modules of vertex v, coarsest first, and −1 below the
level at which v sits. Within a column, equal numbers mean the same module.
"""

from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrolab.information.vectors import Array

Labels = NDArray[np.signedinteger[Any]]
Method = Literal["hybrid", "soft", "discrete"]
ModuleFunction = Literal["cut", "volume", "flow"]

MOST_EXACT_NODES = 20  # exact conductance tries all 2ⁿ⁻¹ cuts
MOST_SPECTRAL_NODES = 3000  # its bound needs the eigenvalues of a dense matrix
_EIGENVALUE_ROUNDING = 1e-12


class Conductance(NamedTuple):
    value: float
    exact: bool  # otherwise it is a lower bound


def tree_entropy(
    arcs: Labels, weights: Array, paths: Labels, function: ModuleFunction = "cut"
) -> float:
    """−Σ g(α)/vol(G)·log₂(vol(α)/vol(parent α)) in bits, over all α but the root (Eq. 23).

    ``arcs`` has shape (2, m). For ``"flow"`` they are directed, g(α) is the weight that enters α,
    and volumes add in-degrees. Otherwise they are edges, each listed once.

    >>> square = np.array([[0, 1, 2, 3], [1, 2, 3, 0]])
    >>> tree_entropy(square, np.ones(4), np.array([[0], [0], [1], [1]]))
    1.5
    """
    n = len(paths)
    tails, heads = arcs
    ends = [heads] if function == "flow" else [heads, tails]

    def at_vertices(of_arcs: Array) -> Array:
        return sum((np.bincount(end, of_arcs, n) for end in ends), np.zeros(n))

    degrees = at_vertices(weights)
    seen = degrees > 0
    above, entropy = np.full(n, degrees.sum()), 0.0
    for modules in [*filled(paths).T, np.arange(n)]:
        volume = np.bincount(modules, degrees)[modules]
        if function == "volume":
            entering = degrees
        else:
            entering = at_vertices(weights * (modules[tails] != modules[heads]))
        entropy += entering[seen] @ np.log2(above[seen] / volume[seen])
        above = volume
    return float(entropy / degrees.sum())


def filled(paths: Labels) -> Labels:
    """The same tree with every vertex at the last level, under modules that hold only it."""
    own = paths.max(axis=0, initial=-1) + 1 + np.arange(len(paths), dtype=np.int32)[:, None]
    return np.where(paths < 0, own, paths)


def trimmed(paths: Labels) -> Labels:
    """The same tree without the modules that change nothing: only children, and single vertices.

    Top modules are kept. The numbers are unique across columns, and have gaps.
    """
    n, levels = paths.shape
    short = np.full((n, levels), -1, np.int32)
    depth = np.zeros(n, int)
    above = np.full(n, n + 1)  # the size of each vertex's module one level up
    offset = 0
    for level, modules in enumerate(filled(paths).T):
        size = np.bincount(modules)[modules]
        real = np.flatnonzero((size < above) & ((size > 1) | (level == 0)))
        short[real, depth[real]] = offset + modules[real]
        depth[real] += 1
        above = size
        offset = offset + modules.max() + 1
    return short


def numbered(paths: Labels, weights: Array | None) -> Labels:
    """Modules numbered from 0 in each column: by parent, then heaviest first, then by position."""
    new, above = np.full_like(paths, -1), np.zeros(len(paths), np.int32)
    for level in range(paths.shape[1]):
        inside = np.flatnonzero(paths[:, level] >= 0)
        _, first, module = np.unique(paths[inside, level], return_index=True, return_inverse=True)
        weight = np.zeros(len(first)) if weights is None else np.bincount(module, weights[inside])
        new[inside, level] = np.lexsort((first, -weight, above[inside[first]])).argsort()[module]
        above = new[:, level]
    return new


def presented(paths: Labels, height: int | str, weights: Array | None) -> Labels:
    """Trimmed and numbered, with the columns that ``height`` calls for, or those in use."""
    short = trimmed(paths)
    used = int((short >= 0).any(axis=0).sum())
    spare = height - 1 - used if isinstance(height, int) else 0
    return numbered(np.pad(short[:, :used], ((0, 0), (0, spare)), constant_values=-1), weights)


def spans(modules: Labels) -> list[tuple[int, int]]:
    """Where each stretch of one module starts and ends."""
    cuts = [0, *(np.flatnonzero(np.diff(modules)) + 1).tolist(), len(modules)]
    return [(a, b) for a, b in pairwise(cuts) if modules[a] >= 0]


def leaf_order(paths: Labels) -> Labels:
    """The vertices in an order that keeps every module together."""
    return np.lexsort(paths.T[::-1])


def conductance(edges: Labels, weights: Array, n: int) -> Conductance | None:
    """Φ(G) = min over S of cut(S)/min(vol S, vol Sᶜ), for ``edges`` of shape (2, m) on n vertices.

    Above ``MOST_EXACT_NODES`` linked vertices it is Cheeger's lower bound λ₂/2, and above
    ``MOST_SPECTRAL_NODES`` vertices it is None.
    """
    if n > MOST_SPECTRAL_NODES:
        return None
    adjacency = np.zeros((n, n))
    adjacency[edges[0], edges[1]] = adjacency[edges[1], edges[0]] = weights
    linked = adjacency.any(axis=0)
    adjacency = adjacency[linked][:, linked]
    n = len(adjacency)
    degrees = adjacency.sum(axis=0)
    if n > MOST_EXACT_NODES:
        gap = 1 - np.linalg.eigvalsh(adjacency / np.sqrt(np.outer(degrees, degrees)))[-2]
        return Conductance(max(0.0, float(gap) / 2 - _EIGENVALUE_ROUNDING), exact=False)
    sides = (np.arange(1, 2 ** (n - 1))[:, None] >> np.arange(n)) & 1
    cuts = ((sides @ adjacency) * (1 - sides)).sum(axis=1)
    smaller = np.minimum(sides @ degrees, (1 - sides) @ degrees)
    return Conductance(float((cuts / smaller).min()), exact=True)
