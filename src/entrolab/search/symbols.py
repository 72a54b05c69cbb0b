"""Changes to a distribution's alphabets."""

import numpy as np

from entrolab.information.vectors import Array


def trim(pmf: Array) -> Array:
    """Drop the symbols that never occur."""
    for axis in range(pmf.ndim):
        used = pmf.any(tuple(i for i in range(pmf.ndim) if i != axis))
        pmf = pmf if used.all() else pmf.compress(used, axis)
    return pmf


def embed(pmf: Array, shape: tuple[int, ...]) -> Array:
    """Add symbols that never occur to the last axes, until they have this shape."""
    spare = np.subtract(shape, pmf.shape[-len(shape) :])
    return np.pad(pmf, [(0, 0)] * (pmf.ndim - len(shape)) + [(0, count) for count in spare])


def used_sizes(pmfs: Array) -> Array:
    """For each distribution of a batch and each variable, the last symbol that occurs, plus one."""
    axes = range(1, pmfs.ndim)
    used = [np.asarray(pmfs.any(tuple(i for i in axes if i != axis))) for axis in axes]
    return np.stack([mask.shape[1] - mask[:, ::-1].argmax(1) for mask in used], 1)


def merge_symbols(pmfs: Array, tolerance: float) -> Array:
    """Merge the symbols of a variable that say the same about the others; likeliest symbols first.

    Descent leaves many such copies. Merging them removes only a variable's private randomness, and
    frees symbols for a later search. Two symbols merge if the squared Hellinger distance between
    their conditional laws, times half the harmonic mean of their masses, is under ``tolerance``.
    """
    everyone = np.arange(len(pmfs))
    for axis in range(1, pmfs.ndim):
        moved = np.moveaxis(pmfs, axis, 1)
        size = moved.shape[1]
        rows, active = moved.reshape(len(moved), size, -1).copy(), everyone
        while len(active):
            mass = rows[active].sum(2, keepdims=True)
            roots, other = np.sqrt(rows[active] / np.maximum(mass, 1e-30)), mass.transpose(0, 2, 1)
            costs = (1 - roots @ roots.transpose(0, 2, 1)) * mass * other / (mass + other + 1e-30)
            costs[(mass == 0) | (other == 0) | np.tri(size, dtype=bool)] = np.inf
            costs = costs.reshape(len(active), -1)
            merging = costs.min(1) < tolerance
            active, (kept, dropped) = active[merging], divmod(costs.argmin(1)[merging], size)
            rows[active, kept] += rows[active, dropped]
            rows[active, dropped] = 0
        order = np.argsort(-rows.sum(2), axis=1, kind="stable")
        pmfs = np.moveaxis(rows[everyone[:, None], order].reshape(moved.shape), 1, axis)
    return pmfs
