"""Monte Carlo estimates of a bound's volume."""

from collections.abc import Callable

import numpy as np

from entrolab.information.vectors import Array
from entrolab.information.volume import Space, mean_with_interval
from entrolab.problems.inner_bound.packing import solve_packing
from entrolab.problems.inner_bound.result import Volume

_REPLICATES = 16


def estimate(
    heights: Callable[[Array], Array], within: Space, samples: int, rng: np.random.Generator
) -> Volume:
    """The share of the pyramid that a bound fills, in percent, with a 99% interval.

    Independently scrambled Sobol sets are each unbiased, and their spread gives the interval.

    Args:
        heights: The bound's height above base points of shape (samples, ``within.rows``).
        within: The coordinates.
        samples: How many base points to use, over all the sets.
        rng: For the scrambling.
    """
    each = samples // _REPLICATES
    ys = np.concatenate([within.base_points(rng, each) for _ in range(_REPLICATES)])
    replicates = within.filled(ys, heights(ys)).reshape(_REPLICATES, -1).mean(1)
    return Volume(*mean_with_interval(100 * replicates), len(ys))


def inner_volume(
    vectors: Array, within: Space, samples: int, rng: np.random.Generator, threads: int = 1
) -> Volume:
    """``estimate`` for the bound made by Ingleton-violating entropy vectors, of shape (n, 15)."""
    points = within.points(vectors)

    def heights(ys: Array) -> Array:
        return solve_packing(points, within.images, within.moves, ys, threads).heights

    return estimate(heights, within, samples, rng)
