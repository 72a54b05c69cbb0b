"""The best encoding tree whose modules are intervals, by dynamic programming.

Interval [a, b) under a parent of log volume λ saves in(a, b)·(λ − ln vol(a, b)) plus what its own
subtree saves. Since λ belongs to the parent, the direct programme takes time n⁴. Here each saving
is first bounded from above on a grid of λ, in which it is convex, in time n³; only the intervals
that an optimum of those bounds uses are then solved exactly, until it uses no others.
"""

from itertools import pairwise
from math import log

import numpy as np
from scipy.sparse import csc_array

from entrolab.hardware.compiled import compiled
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

_compiled = compiled(error_model="numpy")
_SPACING = 0.25  # of the grid of λ
_LEAST_VOLUME = 1e-300  # a difference of prefix sums can round to 0
_PRUNING_MARGIN = 1e-9  # so that rounding never rules out the best start

Cuts = list[int]


def best_intervals(
    edges: Labels, weights: Array, n: int, levels: int | None, count: int | None
) -> Labels:
    """The tree of least structural entropy among those whose modules are intervals of vertices.

    Args:
        edges: Of shape (2, m), each (u, v) with u < v. Every vertex has one.
        weights: Of shape (m,).
        n: The number of vertices.
        levels: Of modules; None for any number.
        count: The number of top modules, if it is fixed.

    Returns:
        The paths, of shape (n, levels), with each column numbered from 0.
    """
    upper = csc_array((weights / weights.mean(), tuple(edges)), shape=(n, n))
    # Prefix sums of the weight from each vertex to later ones, and to earlier ones.
    ahead, behind = (np.cumulative_sum(upper.sum(axis), include_initial=True) for axis in (1, 0))
    volume = ahead + behind
    if levels == 1 and count is None:
        starts, rows = upper.indptr.astype(np.int64), upper.indices.astype(np.int64)
        previous = _flat(starts, rows, upper.data, ahead, volume)
        return _paths([_traced(previous, n)], n)
    inside = np.zeros((n + 1, n + 1))  # inside[b, a] is in(a, b); so for every table
    inside[1:, :-1] = 2 * upper.T.toarray()[:, ::-1].cumsum(axis=1)[:, ::-1].cumsum(axis=0)
    solver = _FreeHeight(inside, volume) if levels is None else _FixedHeight(inside, volume, levels)
    layers = [solver.top(count)]
    while len(layers[-1]) <= n and len(layers) != levels:
        split = (solver.split(len(layers), a, b) for a, b in pairwise(layers[-1]))
        layers.append(sorted({cut for cuts in split for cut in cuts}))
    return _paths(layers, n)


def _paths(layers: list[Cuts], n: int) -> Labels:
    columns = [np.searchsorted(cuts, np.arange(n), side="right") - 1 for cuts in layers]
    return np.column_stack(columns).astype(np.int32)


def _traced(previous: Labels, n: int) -> Cuts:
    cuts = [n]
    while cuts[-1] > 0:
        cuts.append(int(previous[cuts[-1]]))
    return cuts[::-1]


class _FixedHeight:
    """``worth[d][b, a]`` is what [a, b) saves as a module of level d under a parent with λ = 0.

    Above the last level it starts as an upper bound, which ``split`` makes exact where needed.
    """

    def __init__(self, inside: Array, volume: Array, levels: int) -> None:
        self.inside, self.volume = inside, volume
        self.n = len(volume) - 1
        self.worth = [_as_leaves(inside, volume)]
        for _ in range(levels - 1):
            self.worth.insert(0, _upper_bounds(inside, volume, self.worth[0]))
        self.solved: dict[tuple[int, int, int], Cuts] = {}

    def top(self, count: int | None) -> Cuts:
        return self.split(0, 0, self.n, count)

    def split(self, level: int, a: int, b: int, count: int | None = None) -> Cuts:
        """The best way to cut [a, b) into modules of ``level``."""
        scale = log(self.volume[b] - self.volume[a])
        while (level, a, b) not in self.solved:
            saved, cuts = _partition(self.inside, self.worth[level], a, b, scale, count)
            unsolved = [
                part
                for part in pairwise(cuts)
                if level + 1 < len(self.worth) and (level + 1, *part) not in self.solved
            ]
            for part in unsolved:
                self.split(level + 1, *part)
            if not unsolved:
                self.solved[level, a, b] = cuts
                if level:
                    self.worth[level - 1][b, a] = saved - self.inside[b, a] * scale
        return self.solved[level, a, b]


class _FreeHeight:
    """With no limit on the height, some optimum is binary."""

    def __init__(self, inside: Array, volume: Array) -> None:
        self.inside, self.volume = inside, volume
        self.n = len(volume) - 1
        self.worth, self.middle = _binary(inside, volume)

    def top(self, count: int | None) -> Cuts:
        scale = log(self.volume[-1])
        return _partition(self.inside, self.worth, 0, self.n, scale, count or 2)[1]

    def split(self, level: int, a: int, b: int) -> Cuts:
        return [a, b] if b - a == 1 else [a, int(self.middle[b, a]), b]


def _partition(
    inside: Array, worth: Array, a: int, b: int, scale: float, count: int | None
) -> tuple[float, Cuts]:
    """The most that [a, b) saves under λ = ``scale``, in ``count`` parts or any, and its cuts."""
    # rows[k][j] is the most that [a, j) saves in k parts. With no count, one row serves every k.
    rows = [np.full(b + 1, -np.inf)]
    rows[0][a] = 0
    if count:
        for _ in range(count):
            rows.append(np.full(b + 1, -np.inf))
            _extend(inside, worth, a, b, scale, rows[-2], rows[-1])
    else:
        _extend(inside, worth, a, b, scale, rows[0], rows[0])
    saved = rows[-1][b]
    cuts = [b]
    while cuts[-1] > a:
        end = cuts[-1]
        before = rows[count - len(cuts)] if count else rows[0]
        by_start = before[a:end] + inside[end, a:end] * scale + worth[end, a:end]
        cuts.append(a + int(by_start.argmax()))
    return saved, cuts[::-1]


@compiled(fastmath={"nnan", "nsz", "contract"})
def _extend(
    inside: Array, worth: Array, a: int, b: int, scale: float, before: Array, after: Array
) -> None:
    """after[j] becomes the best of before[i] and one more interval [i, j). They may coincide."""
    for end in range(a + 1, b + 1):
        start, weight, own = before[a:end], inside[end, a:end], worth[end, a:end]
        one = two = three = four = -np.inf  # a single running maximum would wait on itself
        whole = len(start) // 4 * 4
        for i in range(0, whole, 4):
            one = max(one, start[i] + weight[i] * scale + own[i])
            two = max(two, start[i + 1] + weight[i + 1] * scale + own[i + 1])
            three = max(three, start[i + 2] + weight[i + 2] * scale + own[i + 2])
            four = max(four, start[i + 3] + weight[i + 3] * scale + own[i + 3])
        for i in range(whole, len(start)):
            one = max(one, start[i] + weight[i] * scale + own[i])
        after[end] = max(one, two, three, four)


@_compiled
def _as_leaves(inside: Array, volume: Array) -> Array:
    """The worth of each interval as a module of the last level: −in(a, b)·ln vol(a, b)."""
    worth = np.zeros_like(inside)
    for b in range(len(volume)):
        for a in range(b):
            worth[b, a] = -inside[b, a] * log(max(volume[b] - volume[a], _LEAST_VOLUME))
    return worth


@_compiled
def _upper_bounds(inside: Array, volume: Array, below: Array) -> Array:
    """Bounds of each interval's worth, from chords in λ, if its parts are worth ``below``."""
    n = len(volume) - 1
    worth = np.zeros_like(inside)
    low, high = np.zeros(n + 1), np.zeros(n + 1)  # the best savings at two neighbouring λ
    for a in range(n):
        scales = np.log(np.maximum(volume[a + 1 :] - volume[a], _LEAST_VOLUME))
        grid, end = scales[-1], n  # the ends whose λ is at most ``grid`` are still to do
        low[a] = high[a] = 0.0
        _extend(inside, below, a, end, grid, high, high)
        while end > a:
            _extend(inside, below, a, end, grid - _SPACING, low, low)
            while end > a and scales[end - a - 1] >= grid - _SPACING:
                scale = scales[end - a - 1]
                saved = high[end] + (low[end] - high[end]) * (grid - scale) / _SPACING
                worth[end, a] = saved - inside[end, a] * scale
                end -= 1
            low, high = high, low
            grid -= _SPACING
    return worth


@_compiled
def _binary(inside: Array, volume: Array) -> tuple[Array, Labels]:
    """The worth of each interval as the best binary tree, and where that tree first cuts it."""
    n = len(volume) - 1
    worth = np.zeros_like(inside)
    middle = np.zeros(inside.shape, np.int32)
    # Column a of ``worth`` and of ``inside``, copied so that the inner loop reads rows only.
    left, left_inside = np.zeros(n + 1), np.zeros(n + 1)
    for a in range(n - 1, -1, -1):
        left[a + 1] = left_inside[a + 1] = 0.0
        for b in range(a + 2, n + 1):
            scale = log(max(volume[b] - volume[a], _LEAST_VOLUME))
            most = -np.inf
            for k in range(a + 1, b):
                saved = (left_inside[k] + inside[b, k]) * scale + left[k] + worth[b, k]
                if saved > most:
                    most, middle[b, a] = saved, k
            worth[b, a] = left[b] = most - inside[b, a] * scale
            left_inside[b] = inside[b, a]
    return worth, middle


@_compiled
def _flat(starts: Labels, rows: Labels, weights: Array, ahead: Array, volume: Array) -> Labels:
    """Height 2 in linear memory: where the last interval of the best cut of [0, b) starts."""
    n = len(volume) - 1
    best = np.zeros(n + 1)
    inside = np.zeros(n + 1)  # in(a, b) for the present b
    previous = np.zeros(n + 1, np.int32)
    log_total = log(volume[n])
    first = 0  # the earliest start that can still win
    for b in range(1, n + 1):
        edge = starts[b] - 1
        added = 0.0  # twice the weight from vertex b − 1 back to [a, b)
        best[b] = -np.inf
        for a in range(b - 1, first - 1, -1):
            while edge >= starts[b - 1] and rows[edge] >= a:
                added += 2 * weights[edge]
                edge -= 1
            inside[a] += added
            depth = log_total - log(max(volume[b] - volume[a], _LEAST_VOLUME))
            saved = best[a] + inside[a] * depth
            if saved > best[b]:
                best[b], previous[b] = saved, a
        # A start is out for good if it would lose even with all its later edges inside.
        while first < b - 1:
            depth = log_total - log(max(volume[b] - volume[first], _LEAST_VOLUME))
            if best[first] + 2 * (ahead[b] - ahead[first]) * depth >= best[b] - _PRUNING_MARGIN:
                break
            first += 1
    return previous
