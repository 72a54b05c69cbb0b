"""Brings a tree to a given number of top modules."""

from dataclasses import dataclass, replace

import numpy as np

from entrolab.information.structure import Labels
from entrolab.problems.decode.moves import contract, renumbered
from entrolab.problems.decode.trees import ItemGraph, Step, compact, representatives


@dataclass(frozen=True)
class _Settings:
    # A smaller ln vol(G) makes large modules save less, so the search finds more of them.
    first_shrink: float = 0.25
    shrink_growth: float = 1.5
    most_shrink: float = 30  # from here on, every item is left alone

    # Merges are priced all at once, so a pass makes only a few.
    excess_per_merge: int = 3
    modules_per_merge: int = 6
    candidates_per_merge: int = 8  # pairs that share a module with a cheaper one are passed over


_SETTINGS = _Settings()


def with_count(
    graph: ItemGraph, paths: Labels, count: int, step: Step, rng: np.random.Generator
) -> Labels:
    """Paths with exactly ``count`` top modules, by merging those that cost the least entropy.

    Too few modules are first made too many, by searching with ``step`` as if the graph were
    smaller.
    """
    finer = replace(graph, fixed=False)
    shrink = _SETTINGS.first_shrink
    while _top_modules(paths) < count:
        finer = replace(finer, log_total=finer.log_total - shrink)
        shrink *= _SETTINGS.shrink_growth
        paths = graph.singletons(paths.shape[1])
        if shrink < _SETTINGS.most_shrink:
            paths = finer.cycle(paths, step, rng)
    while (modules := _top_modules(paths)) > count:
        excess = modules - count
        merges = min(excess // _SETTINGS.excess_per_merge, modules // _SETTINGS.modules_per_merge)
        merged = _merge_cheapest(graph, paths, max(1, merges))
        paths = compact(np.column_stack([merged[paths[:, 0]], paths[:, 1:]]))
    return paths


def _top_modules(paths: Labels) -> int:
    return int(paths[:, 0].max()) + 1


def _merge_cheapest(graph: ItemGraph, paths: Labels, merges: int) -> Labels:
    """A new number for each top module. Pairs are those linked, and those of similar volume."""
    items = graph.items
    tops = paths[:, 0].copy()
    if paths.shape[1] > 1:  # edges within a child keep their cost
        children = renumbered(paths[:, 1].copy())
        items = contract(items, children)
        items.own[:] = 0
        tops = tops[representatives(children)]
    starts, neighbours, weights, volumes, inside = contract(items, tops)

    by_volume = volumes.argsort(kind="stable")
    a = np.concatenate([np.repeat(np.arange(len(volumes)), np.diff(starts)), by_volume[:-1]])
    b = np.concatenate([neighbours, by_volume[1:]])
    link = np.concatenate([weights, np.zeros(len(by_volume) - 1)])
    saved = inside * (graph.log_total - np.log(volumes))
    joined_depth = graph.log_total - np.log(volumes[a] + volumes[b])
    losses = saved[a] + saved[b] - (inside[a] + inside[b] + 2 * link) * joined_depth

    merged = np.arange(len(volumes), dtype=np.int32)
    used: set[int] = set()
    for pair in losses.argsort(kind="stable")[: _SETTINGS.candidates_per_merge * merges]:
        if len(used) < 2 * merges and used.isdisjoint((a[pair], b[pair])):
            merged[b[pair]] = a[pair]
            used |= {a[pair], b[pair]}
    return merged
