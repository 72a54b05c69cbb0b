"""A simplex method for many small packing programs that share their columns.

    maximise Σ λ  subject to  Σ λⱼ·aⱼ + Σ μₖ·freeₖ ≤ y,  λ, μ ≥ 0

The columns aⱼ are every point under every permutation of its coordinates in ``images``. There are
about ten rows and up to a million columns, so nearly all the work is finding a column to enter.
One SIMD pass over all of them leaves a shortlist, and the simplex runs on that until it is spent.
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from numba import njit

from entrolab.hardware.compiled import compiled
from entrolab.hardware.lanes import WIDTH, aligned_zeros, fill, if_less, load, store
from entrolab.hardware.parallel import in_threads
from entrolab.information.vectors import Array

_SEGMENTS = 4  # a pass keeps the best point of each segment, lane and image
_PASSES_KEPT = 3  # in the shortlist, where a new pass overwrites the oldest
_FIRST_SAMPLE = 64  # early passes need only a sample: at first, one block in this many
_SAMPLE_GROWTH = 4
_TOLERANCE = 1e-6  # on a column's price, which float32 resolves because nothing in it cancels
_LEAST_PROFIT = 1e-10  # of a free column or a slack; less is rounding
_LEAST_PIVOT = 1e-9  # a smaller one would blow up the inverse
_MOST_PIVOTS = 2000  # against cycling; every basis is feasible, so stopping only lowers a height
_PROGRAMS_PER_JOB = 128  # of a thread


class Solutions(NamedTuple):
    """One row per program."""

    heights: Array  # the optimum, Σ λ
    duals: Array  # u ≥ 0 with u·y = height and u·aⱼ ≥ 1: the facet above y
    basis: Array  # point × len(images) + image; for free column k, -1 - k; slacks are lower still
    amounts: Array  # of each basic column


def solve_packing(
    points: Array, images: Array, free: Array, ys: Array, threads: int = 1
) -> Solutions:
    """Solve the program for each row of ``ys``. Column (j, g) is ``points[j, images[g]]``.

    Args:
        points: Of shape (points, rows), not negative. The number of rows must be even.
        images: Permutations of the coordinates, of shape (images, rows).
        free: Columns that earn nothing, of shape (any, rows).
        ys: Right-hand sides, of shape (programs, rows), not negative.
        threads: How many share the programs.
    """
    rows = ys.shape[1]
    # Row (block, coordinate) of the table holds that coordinate of WIDTH points, one in each lane.
    blocks = ceil(len(points) / WIDTH)
    table = aligned_zeros((blocks * rows, WIDTH), np.float32)
    padded = np.resize(points, (blocks, WIDTH, rows))  # padding repeats the first points
    table.reshape(blocks, rows, WIDTH)[:] = padded.transpose(0, 2, 1)
    extras = np.concatenate([free.reshape(-1, rows), np.eye(rows)])  # then the slacks
    points, ys = np.ascontiguousarray(points, float), np.ascontiguousarray(ys, float)
    found = Solutions(np.empty(len(ys)), np.empty_like(ys), np.empty(ys.shape, int), ys.copy())

    def run(part: slice) -> None:
        _solve_all(points, table, images, extras, *(array[part] for array in found))

    jobs = [slice(i, i + _PROGRAMS_PER_JOB) for i in range(0, len(ys), _PROGRAMS_PER_JOB)]
    in_threads(run, jobs, threads)
    return found


@njit(inline="always")
def _cheapest(table: Array, first: int, last: int, dual: Array, found: Array) -> None:
    """Set the rows of ``found`` to each lane's least price over those blocks, and its block."""
    rows = len(dual)
    least, where = fill(table, np.inf), fill(table, first)
    for block in range(first, last):
        even, odd = fill(table, 0.0), fill(table, 0.0)  # two chains hide the latency of one
        for row in range(0, rows, 2):
            even += load(table, block * rows + row) * dual[row]
            odd += load(table, block * rows + row + 1) * dual[row + 1]
        price = even + odd
        where = if_less(price, least, block, where)
        least = if_less(price, least, price, least)
    store(found, 0, least)
    store(found, 1, where)


@njit(inline="always")
def _shortlist(
    points: Array,
    table: Array,
    blocks: int,
    images: Array,
    dual: Array,
    found: Array,
    short: Array,
    names: Array,
    slot: int,
) -> int:
    """Price the first ``blocks`` blocks; write the best into the shortlist from ``slot`` on.

    The shortlist is a ring: ``short`` is laid out like ``table``, and ``names`` has the number of
    each of its columns. Returns the next slot.
    """
    rows = len(dual)
    permuted = np.empty_like(dual)
    parts = min(_SEGMENTS, blocks)
    for segment in range(parts):
        first, last = blocks * segment // parts, blocks * (segment + 1) // parts
        for image in range(len(images)):
            for row in range(rows):
                permuted[images[image, row]] = dual[row]
            _cheapest(table, first, last, permuted, found)
            at = slot % len(names)
            for lane in range(WIDTH):
                point = (int(found[1, lane]) * WIDTH + lane) % len(points)
                names[at, lane] = point * len(images) + image
                for row in range(rows):
                    short[at * rows + row, lane] = points[point, images[image, row]]
            slot += 1
    return slot


@njit(inline="always")
def _pivot(inverse: Array, amounts: Array, column: Array, direction: Array) -> int:
    """Bring ``column`` into the basis; return the row that it takes, or -1 if none limits it."""
    rows = len(amounts)
    leaving, step = -1, np.inf
    for i in range(rows):
        total = 0.0
        for j in range(rows):
            total += inverse[i, j] * column[j]
        direction[i] = total
        if total > _LEAST_PIVOT and amounts[i] < step * total:
            leaving, step = i, amounts[i] / total
    if leaving >= 0:
        scale = 1 / direction[leaving]
        for j in range(rows):
            inverse[leaving, j] *= scale
        for i in range(rows):
            if i != leaving:
                amounts[i] = max(0.0, amounts[i] - step * direction[i])
                for j in range(rows):
                    inverse[i, j] -= direction[i] * inverse[leaving, j]
        amounts[leaving] = step
    return leaving


@compiled(error_model="numpy")
def _solve_all(
    points: Array,
    table: Array,
    images: Array,
    extras: Array,
    heights: Array,
    duals: Array,
    bases: Array,
    all_amounts: Array,
) -> None:
    """The revised simplex method from the slack basis; ``all_amounts`` comes in as the ys."""
    rows = extras.shape[1]
    blocks = len(table) // rows
    names = np.empty((_PASSES_KEPT * _SEGMENTS * len(images), WIDTH), np.int64)
    short = np.empty((len(names) * rows, WIDTH), np.float32)
    found = np.empty((2, WIDTH), np.float32)
    single = np.empty(rows, np.float32)  # the dual in single precision
    column, direction = np.empty(rows), np.empty(rows)
    for program in range(len(heights)):
        dual, basis, amounts = duals[program], bases[program], all_amounts[program]
        inverse = np.eye(rows)
        slot = 0
        reach = min(blocks, max(_SEGMENTS, blocks // _FIRST_SAMPLE))  # blocks in the next pass
        just_passed = False  # whether every block was priced since the last pivot
        dual[:] = 0.0
        for row in range(rows):
            basis[row] = rows - len(extras) - 1 - row
        for _ in range(_MOST_PIVOTS):
            # The column to enter: a free one or a slack, or else one from the shortlist.
            entering, profit = 0, 0.0
            for k in range(len(extras)):
                gain = 0.0
                for row in range(rows):
                    gain -= extras[k, row] * dual[row]
                if gain > max(profit, _LEAST_PROFIT):
                    entering, profit = -1 - k, gain
            if profit > 0:
                for row in range(rows):
                    column[row] = extras[-1 - entering, row]
            else:
                for row in range(rows):
                    single[row] = dual[row]
                _cheapest(short, 0, min(slot, len(names)), single, found)
                lane = found[0].argmin()
                if found[0, lane] < 1 - _TOLERANCE:
                    entering = names[int(found[1, lane]), lane]
                    point, image = divmod(entering, len(images))
                    profit = 1.0
                    for row in range(rows):
                        column[row] = points[point, images[image, row]]
                        profit -= column[row] * dual[row]
                elif just_passed or blocks == 0:
                    break
                else:
                    slot = _shortlist(
                        points, table, reach, images, single, found, short, names, slot
                    )
                    just_passed = reach == blocks
                    reach = min(blocks, reach * _SAMPLE_GROWTH)
                    continue
            just_passed = False
            leaving = _pivot(inverse, amounts, column, direction)
            if leaving < 0:
                break
            basis[leaving] = entering
            for row in range(rows):
                dual[row] += profit * inverse[leaving, row]
        heights[program] = 0.0
        for row in range(rows):
            if basis[row] >= 0:
                heights[program] += amounts[row]
