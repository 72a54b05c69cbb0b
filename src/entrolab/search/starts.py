"""Where restarts begin: at random, on a symmetric support, or near an earlier optimum."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from entrolab.information.vectors import Array
from entrolab.search.descent import to_logits
from entrolab.search.sizing import Shape
from entrolab.search.symbols import used_sizes


@dataclass(frozen=True)
class _Settings:
    spread_per_bit: float = 0.36  # of fresh logits, for each doubling of the cells
    most_symmetric_cells: int = 2 * 10**6  # finding orbits takes too long beyond
    generators: tuple[int, ...] = (1, 1, 2)  # of a random group, equally likely
    depths: tuple[float, float] = (5, 14)  # bits below the largest, at which empty cells revive
    shaking: tuple[float, float] = (0.02, 0.4)  # a hop's noise, as a share of that depth


_SETTINGS = _Settings()


@dataclass(frozen=True)
class Draws:
    """Where logits are made. Choices come from ``rng``; a GPU draws the noise itself."""

    rng: np.random.Generator

    def normal(self, count: int, cells: int) -> Array:
        return self.rng.standard_normal((count, cells), np.float32)

    def placed(self, array: Array) -> Array:
        """Beside the noise."""
        return array


def noise(draws: Draws, count: int, cells: int, low: float, high: float) -> Array:
    """Normal logits; each row has its own spread, log-uniform between ``low`` and ``high``."""
    logits = draws.normal(count, cells)
    spreads = np.exp(draws.rng.uniform(np.log(low), np.log(high), (count, 1)))
    logits *= draws.placed(spreads.astype(np.float32))
    return logits


def fresh(draws: Draws, count: int, shape: Shape) -> Array:
    """The spread decides which basins are reached, and larger tables need more of it."""
    cells = prod(shape)
    usual = max(1.0, np.log2(cells) * _SETTINGS.spread_per_bit)
    return noise(draws, count, cells, usual / 2, usual * 2)


def symmetric(draws: Draws, count: int, shape: Shape, images: Sequence[Shape]) -> Array:
    """Logits that are constant on the orbits of a random group; descent keeps them so.

    A generator shifts each variable's symbols in cycles of a common length, and may permute the
    variables by one of ``images``. Codes and group-based distributions have such symmetries.
    """
    logits, rng, cells = fresh(draws, count, shape), draws.rng, prod(shape)
    if cells > _SETTINGS.most_symmetric_cells or not count:
        return logits
    images = [image for image in images if tuple(shape[i] for i in image) == shape]
    cycle = rng.integers(2, max(shape) + 1)
    targets = []
    for generator in range(rng.choice(_SETTINGS.generators)):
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
    return logits[:, draws.placed(orbits)]


def hop(draws: Draws, count: int, parents: Array) -> Array:
    """Basin hopping: each of ``parents`` (or the only one) with its empty cells revived, and noise.

    A spare symbol starts either empty or as a copy of one in use, which lets that symbol split.
    """
    rng, batch, used = draws.rng, np.arange(len(parents))[:, None], used_sizes(parents)
    for axis, size in enumerate(parents.shape[1:], 1):
        symbols, in_use = np.arange(size), used[:, [axis - 1]]
        copies = (symbols >= in_use) & (rng.random((len(parents), size)) < 0.5)
        sources = np.where(copies, rng.integers(in_use, size=copies.shape), symbols)
        parents = np.moveaxis(np.moveaxis(parents, axis, 1)[batch, sources], 1, axis)
    logits = draws.placed(to_logits(parents.reshape(len(parents), -1)).astype(np.float32))
    depths = draws.placed(rng.uniform(*_SETTINGS.depths, (count, 1)).astype(np.float32))
    return logits.clip(-depths) + depths * noise(draws, count, logits.shape[1], *_SETTINGS.shaking)
