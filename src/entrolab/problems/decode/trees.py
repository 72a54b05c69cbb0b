"""A multilevel search for encoding trees, around any way of improving one level.

Here every vertex has a module at every level, and each column of ``paths`` is numbered from 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from entrolab.information.structure import Labels, filled, trimmed
from entrolab.information.vectors import Array
from entrolab.problems.decode.moves import Items, contract, move, refine, renumbered, savings

Step = Callable[["ItemGraph", Labels, int], Labels]
"""Improves the paths of a graph's items, given how many steps of this cycle came before."""

_COLD = np.zeros(0)


@dataclass(frozen=True)
class _Settings:
    warm_steps: int = 5  # the first steps of a cycle, on the finest graphs, are annealed
    cooling: tuple[float, ...] = (1, 0.7, 0.4)  # each noisy sweep's share of the temperature
    most_groups: float = 0.95  # as a share of the items; with more, whole modules are contracted
    quick_cycles: int = 3
    one_cycle_from: int = 4000  # vertices; a large graph averages its own luck out


_SETTINGS = _Settings()


@dataclass(frozen=True)
class ItemGraph:
    """What is being arranged in a tree. If ``fixed``, the number of top modules may not change."""

    items: Items
    log_total: float  # ln vol(G)
    fixed: bool = False

    @classmethod
    def of(cls, edges: Labels, weights: Array, n: int, degrees: Array | None = None) -> Self:
        """A graph whose items are its ``n`` vertices, with the weights scaled to a mean of 1.

        Args:
            edges: Each once, of shape (2, m).
            weights: Of shape (m,).
            n: The number of vertices.
            degrees: If this is a part of a larger graph, the vertices' degrees in that.
        """
        unit = weights.mean() if len(weights) else 1.0
        both = np.tile(weights / unit, 2), (edges.ravel(), edges[::-1].ravel())
        matrix = coo_array(both, shape=(n, n)).tocsr()
        volumes = matrix.sum(axis=1) if degrees is None else degrees / unit
        starts = matrix.indptr.astype(np.int32, copy=False)
        neighbours = matrix.indices.astype(np.int32, copy=False)
        items = Items(starts, neighbours, matrix.data, volumes, np.zeros(n))
        return cls(items, float(np.log(volumes.sum())))

    @cached_property
    def flat_entropy(self) -> float:
        """H¹, the entropy of the items' volumes, in bits."""
        shares = self.items.volumes / self.items.volumes.sum()
        return float(-shares @ np.log2(shares))

    def information(self, paths: Labels) -> float:
        """The decoding information H¹ − H in bits."""
        saved = savings(self.items, paths, self.log_total).sum()
        return float(saved / self.items.volumes.sum() / np.log(2))

    def singletons(self, levels: int) -> Labels:
        """The paths that leave each item alone at every level."""
        return np.repeat(np.arange(len(self.items.own), dtype=np.int32)[:, None], levels, axis=1)

    def better_parts(self, first: Labels, second: Labels) -> Labels:
        """Wherever two trees split the same vertices into top modules, the better of the two."""
        n = len(first)
        overlaps = coo_array((np.ones(n), (first[:, 0], second[:, 0] + n)), shape=(2 * n, 2 * n))
        part = connected_components(overlaps, directed=False)[1][first[:, 0]]
        saved_first = savings(self.items, first, self.log_total)
        saved_second = savings(self.items, second, self.log_total)
        gain = np.bincount(part, saved_second - saved_first)
        take = gain >= 0
        if self.fixed:
            added_modules = np.bincount(part, _top_shares(second) - _top_shares(first)).round()
            take &= added_modules == 0
            if added_modules.sum() == 0 and gain.sum() > gain[take].sum():
                return second
        return compact(np.where(take[part, None], second + n, first))

    def blended(
        self, paths: Labels, others: list[Labels], step: Step, rng: np.random.Generator
    ) -> Labels:
        """Rework ``paths`` in pieces on which all the trees agree, which makes a small graph."""
        pieces = paths[:, -1].astype(np.int64)
        for other in others:
            pieces = np.unique(pieces * len(paths) + other[:, -1], return_inverse=True)[1]
        groups = pieces.astype(np.int32)
        coarse = ItemGraph(contract(self.items, groups), self.log_total, self.fixed)
        found = coarse.cycle(compact(paths[representatives(groups)]), step, rng)
        return self.better_parts(paths, found[groups])

    def cycle(self, paths: Labels, step: Step, rng: np.random.Generator) -> Labels:
        """Improve the places of vertices, then of ever larger groups, then of whole subtrees.

        Returns:
            New paths in the shape of ``paths``, (items, levels). They are settled from the last
            level up.
        """
        found = np.empty_like(paths)
        item_of: Labels = np.arange(len(paths))  # where each of the first items is in ``graph``
        graph = self
        steps = 0
        while paths.shape[1]:
            paths = step(graph, paths, steps)
            steps += 1
            n = len(paths)
            modules = renumbered(paths[:, -1].copy())
            if modules.max() + 1 == n:  # each item is a bottom module, and from here on a subtree
                found[:, paths.shape[1] - 1] = modules[item_of]
                paths = paths[:, :-1].copy()
                items = graph.items._replace(own=np.zeros(n))
            else:
                groups = renumbered(refine(graph.items, modules, self.log_total, rng))
                if groups.max() + 1 > _SETTINGS.most_groups * n:
                    groups = modules
                items = contract(graph.items, groups)
                item_of = groups[item_of]
                paths = compact(paths[representatives(groups)])
            graph = ItemGraph(items, self.log_total, self.fixed)
        return found


def _top_shares(paths: Labels) -> Array:
    """One over the size of each item's top module, so that a sum counts modules."""
    return 1 / np.bincount(paths[:, 0])[paths[:, 0]]


def local_moves(rng: np.random.Generator, temperature: float = 0.0) -> Step:
    """The discrete step. On the finest few levels it first anneals from ``temperature``."""
    heat = temperature * np.array(_SETTINGS.cooling) if temperature else _COLD

    def step(graph: ItemGraph, paths: Labels, steps: int) -> Labels:
        paths = paths.copy()
        sweeps = heat if steps < _SETTINGS.warm_steps else _COLD
        move(graph.items, paths, graph.log_total, sweeps, graph.fixed, rng)
        return paths

    return step


def quick_information(edges: Labels, weights: Array, rng: np.random.Generator) -> float:
    """The decoding information of a graph at height 2 in bits, from a short search."""
    if not len(weights):
        return 0.0
    linked, edges = without_isolated(edges)
    graph = ItemGraph.of(edges, weights, len(linked))
    paths = graph.singletons(1)
    cycles = _SETTINGS.quick_cycles if len(linked) < _SETTINGS.one_cycle_from else 1
    for _ in range(cycles):
        paths = graph.cycle(paths, local_moves(rng), rng)
    return graph.information(paths)


def without_isolated(edges: Labels) -> tuple[Labels, Labels]:
    """The vertices that have an edge, and the edges as positions among those."""
    used = np.bincount(edges.ravel()) > 0
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[edges]


def shaken(paths: Labels, share: float, rng: np.random.Generator) -> Labels:
    """Within about ``share`` of the top modules, dissolve everything from a random level down."""
    n, levels = paths.shape
    hit = rng.random(size=(n,))[paths[:, 0]] < share
    paths = paths.copy()
    paths[hit, rng.integers(levels) :] = n + np.flatnonzero(hit)[:, None]
    return compact(paths)


def restacked(paths: Labels, levels: int, rng: np.random.Generator) -> Labels:
    """The same tree on ``levels`` levels, the spare ones spread at random for moves to use."""
    n = len(paths)
    short = trimmed(paths)
    depth = (short >= 0).sum(axis=1)
    begin = np.zeros(n, int)  # the level at which each item's next module begins
    stacked = np.full((n, levels + 1), -1, np.int32)
    for level in range(depth.max()):
        inside = np.flatnonzero(depth > level)
        module = renumbered(short[inside, level])
        needed = np.zeros(module.max() + 1, int)  # levels, for each module and all below it
        np.maximum.at(needed, module, depth[inside] - level)
        spare = levels - begin[inside] - needed[module]
        # Each module takes a share of the spare levels; less, if many below it will want some.
        taken = rng.random(len(needed)) ** (1 + needed / 2)
        stacked[inside, begin[inside]] = short[inside, level]
        begin[inside] += 1 + (taken[module] * (spare + 1)).astype(int)
    for level in range(1, levels):
        extended = (stacked[:, level] < 0) & (level < begin)
        stacked[extended, level] = stacked[extended, level - 1]
    return compact(filled(stacked[:, :levels]))


def compact(paths: Labels) -> Labels:
    """The same tree, with each column numbered from 0 in order of appearance."""
    return np.column_stack([renumbered(column.astype(np.int32)) for column in paths.T])


def representatives(groups: Labels) -> Labels:
    """One member of each group; groups are numbered from 0 with no gaps."""
    members = np.empty(groups.max() + 1, int)
    members[groups] = np.arange(len(groups))
    return members
