"""Where restarts begin: at random, on a symmetric support, or near an earlier optimum."""

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from entrolab.information.vectors import Array
from entrolab.solvers.descent import to_logits

Shape = tuple[int, ...]

_MOST_SYMMETRIC_CELLS = 2 * 10**6


def noise(rng: np.random.Generator, count: int, cells: int, low: float, high: float) -> Array:
    """Normal logits; each row has its own spread, log-uniform between ``low`` and ``high``."""
    logits = rng.standard_normal((count, cells), np.float32)
    logits *= np.exp(rng.uniform(np.log(low), np.log(high), (count, 1))).astype(np.float32)
    return logits


def fresh(rng: np.random.Generator, count: int, shape: Shape) -> Array:
    """The spread decides which basins are reached, and larger tables need more of it."""
    cells = prod(shape)
    usual = max(1.0, np.log2(cells) * 0.36)
    return noise(rng, count, cells, usual / 2, usual * 2)


def symmetric(rng: np.random.Generator, count: int, shape: Shape, images: Sequence[Shape]) -> Array:
    """Logits that are constant on the orbits of a random group; descent keeps them so.

    A generator shifts each variable's symbols in cycles of a common length, and may permute the
    variables by one of ``images``. Codes and group-based distributions have such symmetries.
    """
    logits = fresh(rng, count, shape)
    cells = prod(shape)
    if cells > _MOST_SYMMETRIC_CELLS:
        return logits
    images = [image for image in images if tuple(shape[i] for i in image) == shape]
    cycle = rng.integers(2, max(shape) + 1)
    targets = []
    for generator in range(rng.choice([1, 1, 2])):
        moved = np.arange(cells).reshape(shape)
        for axis, size in enumerate(shape):
            symbols, whole = np.arange(size), size // cycle * cycle
            blocks = symbols[:whole].reshape(-1, cycle)
            if generator and rng.random() < 0.5:  # an affine map, so that groups need not commute
                units = [u for u in range(1, cycle) if np.gcd(u, cycle) == 1]
                blocks = blocks[:, np.arange(cycle) * rng.choice(units) % cycle]
            symbols[:whole] = np.roll(blocks, rng.integers(cycle), axis=1).ravel()
            moved = moved.take(symbols, axis)
        if rng.random() < 0.5:
            moved = moved.transpose(images[rng.integers(len(images))])
        targets.append(moved.ravel())
    edges = np.tile(np.arange(cells), len(targets)), np.concatenate(targets)
    _, orbits = connected_components(coo_array((np.ones(len(edges[0])), edges), (cells, cells)))
    return logits[:, orbits]


def hop(rng: np.random.Generator, count: int, shape: Shape, parent: Array) -> Array:
    """Basin hopping: ``parent`` with its empty cells revived, and noise.

    Spare symbols start either as copies of the parent's, which lets a symbol split, or empty.
    """
    depth = rng.uniform(5, 14)
    logits = to_logits(parent, -depth).astype(np.float32)
    for axis, size in enumerate(shape):
        used = logits.shape[axis]
        empty = np.full_like(logits.take([0], axis), -depth)
        spare = np.where(rng.random(size - used) < 0.5, rng.integers(used, size=size - used), used)
        logits = np.concatenate([logits, empty], axis).take(np.r_[:used, spare], axis)
    return logits.ravel() + noise(rng, count, logits.size, 0.2, depth / 2.5)
