"""Mirror descent on a ratio of entropies, fused into one CPU loop that stays in cache.

Every array has one row per cell (or subset) and one lane per restart; see ``lanes``. The table
``work`` holds all marginals one after another, the joint distribution last. A step sums them
down a tree, replaces each by its logarithm, and adds the logarithms back up the same tree, which
is the gradient.
"""

from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from entrolab.hardware.compiled import compiled
from entrolab.hardware.lanes import exp2, fill, if_less, load, log2, sqrt, store
from entrolab.information.objectives import SMALLEST_DENOMINATOR
from entrolab.information.vectors import Array, marginal_tree, subsets

_CHUNK = 512  # float32 sums are taken in two levels, or large tables would lose digits
_TINY = 1e-36  # under a square root, so that a norm of 0 has a gradient
LEAST_SHARE = 1e-6
"""Of the rule's rate, to which a restart may back off."""


class Rule(NamedTuple):
    """The update of the base-2 logits, for a gradient whose coefficients have unit length."""

    rate: float = 3.0
    momentum: float = 0.5
    growth: float = 1.05  # of a restart's rate after a step that helped, up to ``rate``
    backoff: float = 0.7  # of its rate after a step that did not
    floor: float = -40.0  # the least logit, the largest being 0: dead cells can still revive


Forms = tuple[Array, Array, Array, Array, Array, Array]
"""The fields of a ``Ratio``, in order. Only ``top`` has lanes."""


class Layout(NamedTuple):
    offsets: Array  # where each subset's marginal starts in ``work``, then the total
    sums: Array  # rows of (child offset, parent offset, outer size, axis size, inner size)


@cache
def layout(shape: tuple[int, ...]) -> Layout:
    order = subsets(len(shape))
    offsets = np.cumsum([0, *(prod(shape[i] for i in subset) for subset in order)])
    sums = [
        (
            offsets[child],
            offsets[parent],
            prod(shape[i] for i in order[child] if i < axis),
            shape[axis],
            prod(shape[i] for i in order[child] if i > axis),
        )
        for child, parent, axis in marginal_tree(shape)
    ]
    return Layout(offsets, np.array(sums, dtype=np.int64).reshape(-1, 5))


@njit(inline="always")
def _entropies(logits: Array, peak: Any, floor: float, plan: Layout, work: Array, h: Array) -> Any:
    """Fill ``h``, leave the logarithm of each unnormalised marginal in ``work``; return log Z."""
    offsets, last = plan.offsets, len(h) - 1
    joint, joint_sum = offsets[last], fill(work, 0.0)
    for start in range(0, len(logits), _CHUNK):
        part = fill(work, 0.0)
        for cell in range(start, min(start + _CHUNK, len(logits))):
            logit = load(logits, cell) - peak
            logit = if_less(floor, logit, logit, floor)
            weight = exp2(logit)
            store(logits, cell, logit)
            store(work, joint + cell, weight)
            part += weight * logit
        joint_sum += part
    store(h, last, joint_sum)

    for edge in range(len(plan.sums)):
        child, parent = plan.sums[edge, 0], plan.sums[edge, 1]
        outer, size, inner = plan.sums[edge, 2], plan.sums[edge, 3], plan.sums[edge, 4]
        for i in range(outer):
            for j in range(inner):
                source = parent + i * size * inner + j
                total = load(work, source)
                for symbol in range(1, size):
                    total += load(work, source + symbol * inner)
                store(work, child + i * inner + j, total)

    mass = fill(work, 0.0)
    for cell in range(offsets[1]):
        mass += load(work, cell)
    for subset in range(last):
        total = fill(work, 0.0)
        for start in range(offsets[subset], offsets[subset + 1], _CHUNK):
            part = fill(work, 0.0)
            for cell in range(start, min(start + _CHUNK, offsets[subset + 1])):
                weight = load(work, cell)
                logarithm = log2(weight)
                store(work, cell, logarithm)
                part += weight * logarithm
            total += part
        store(h, subset, total)
    log_mass, inverse = log2(mass), 1.0 / mass
    for subset in range(last + 1):
        store(h, subset, log_mass - load(h, subset) * inverse)
    return log_mass


@njit(inline="always")
def _add_norm(matrix: Array, hinges: Array, h: Array, gradient: Array) -> Any:
    """Return ‖matrix h‖ and set ``gradient`` to its gradient."""
    square = fill(h, _TINY)
    for j in range(len(h)):
        store(gradient, j, fill(h, 0.0))
    for i in range(len(matrix)):
        entry = fill(h, 0.0)
        for j in range(len(h)):
            entry += load(h, j) * matrix[i, j]
        if i < len(hinges):
            entry = entry + hinges[i, 0]
            entry = if_less(entry, hinges[i, 1], hinges[i, 1], entry)
        square += entry * entry
        for j in range(len(h)):
            store(gradient, j, load(gradient, j) + entry * matrix[i, j])
    norm = sqrt(square)
    inverse = 1.0 / norm
    for j in range(len(h)):
        store(gradient, j, load(gradient, j) * inverse)
    return norm


@njit(inline="always")
def _ratio(ratio: Forms, h: Array, slope: Array, scratch: Array) -> Any:
    """Return f(h) and set ``slope`` to the direction of its gradient in h."""
    top, top_norm, bottom, bottom_norm, constants, hinges = ratio
    numerator = _add_norm(top_norm, hinges, h, slope) + constants[0]
    denominator = _add_norm(bottom_norm, hinges[:0], h, scratch) + constants[1]
    for j in range(len(h)):
        numerator += load(top, j) * load(h, j)
        denominator += load(h, j) * bottom[j]
    value = numerator / if_less(SMALLEST_DENOMINATOR, denominator, denominator, 1.0)
    square = fill(h, _TINY)
    for j in range(len(h)):
        entry = load(slope, j) + load(top, j) - value * (load(scratch, j) + bottom[j])
        store(slope, j, entry)
        square += entry * entry
    inverse = 1.0 / sqrt(square)
    for j in range(len(h)):
        store(slope, j, load(slope, j) * inverse)
    return if_less(SMALLEST_DENOMINATOR, denominator, value, np.inf)


@njit(inline="always")
def _spread_back(slope: Array, plan: Layout, work: Array) -> None:
    """Leave Σ slope[S]·log p_S, over the proper subsets S, in the joint's rows of ``work``."""
    for subset in range(len(slope)):
        coefficient = load(slope, subset)
        if subset == len(slope) - 1:
            coefficient = fill(work, 0.0)
        for cell in range(plan.offsets[subset], plan.offsets[subset + 1]):
            store(work, cell, load(work, cell) * coefficient)
    for edge in range(len(plan.sums) - 1, -1, -1):
        child, parent = plan.sums[edge, 0], plan.sums[edge, 1]
        outer, size, inner = plan.sums[edge, 2], plan.sums[edge, 3], plan.sums[edge, 4]
        for i in range(outer):
            for j in range(inner):
                term = load(work, child + i * inner + j)
                for symbol in range(size):
                    cell = parent + (i * size + symbol) * inner + j
                    store(work, cell, load(work, cell) + term)


@compiled()
def descend(
    logits: Array,
    velocity: Array,
    status: Array,
    ratio: Forms,
    plan: Layout,
    rule: Rule,
    steps: int,
    work: Array,
    h: Array,
) -> None:
    """Take ``steps`` steps in place, and leave the final entropy vectors in ``h``.

    The two rows of ``status`` are each restart's value and its rate as a share of the rule's.
    Calling twice with half the steps gives the same bits as calling once.
    """
    slope, scratch = np.empty_like(h), np.empty_like(h)
    joint = plan.offsets[len(h) - 1]
    previous, share = load(status, 0), load(status, 1)
    peak = fill(work, -np.inf)
    for cell in range(len(logits)):
        logit = load(logits, cell)
        peak = if_less(peak, logit, logit, peak)

    for step in range(steps + 1):
        log_mass = _entropies(logits, peak, rule.floor, plan, work, h)
        value = _ratio(ratio, h, slope, scratch)
        if step > 0:
            share = share * if_less(previous, value, rule.backoff, rule.growth)
            share = if_less(share, 1.0, if_less(share, LEAST_SHARE, LEAST_SHARE, share), 1.0)
        previous = value
        if step == steps:
            break
        _spread_back(slope, plan, work)
        centre = fill(work, 0.0)
        for subset in range(len(h)):
            centre += load(slope, subset) * log_mass
        own, rate, peak = load(slope, len(h) - 1), share * rule.rate, fill(work, -np.inf)
        for cell in range(len(logits)):
            logit = load(logits, cell)
            push = load(work, joint + cell) + own * logit - centre
            push = load(velocity, cell) * rule.momentum + push * rate
            store(velocity, cell, push)
            logit += push
            store(logits, cell, logit)
            peak = if_less(peak, logit, logit, peak)
    store(status, 0, previous)
    store(status, 1, share)
