"""Brings a tree to a given number of top modules."""

from dataclasses import replace

import numpy as np

from entrolab.information.structure import Labels
from entrolab.problems.decode.moves import contract, renumbered
from entrolab.problems.decode.trees import ItemGraph, Step, compact, representatives


def with_count(
    graph: ItemGraph, paths: Labels, count: int, step: Step, rng: np.random.Generator
) -> Labels:
    """Too few modules are first made too many, by searching as if the graph were smaller."""
    finer, shrink = replace(graph, fixed=False), 0.25
    while paths[:, 0].max() + 1 < count:
        finer, shrink = replace(finer, log_total=finer.log_total - shrink), 1.5 * shrink
        paths = graph.singletons(paths.shape[1])
        if shrink < 30:
            paths = finer.cycle(paths, step, rng)
    while (excess := paths[:, 0].max() + 1 - count) > 0:
        merged = _merge_cheapest(graph, paths, max(1, min(excess // 3, (count + excess) // 6)))
        paths = compact(np.column_stack([merged[paths[:, 0]], paths[:, 1:]]))
    return paths


def _merge_cheapest(graph: ItemGraph, paths: Labels, merges: int) -> Labels:
    """A new number for each top module. Pairs are those linked, and those of similar volume."""
    items, tops = graph.items, paths[:, 0].copy()
    if paths.shape[1] > 1:  # edges within a child keep their cost
        children = renumbered(paths[:, 1].copy())
        items, tops = contract(items, children), tops[representatives(children)]
        items.own[:] = 0
    starts, neighbours, weights, volumes, inside = contract(items, tops)
    order = volumes.argsort(kind="stable")
    a = np.concatenate([np.repeat(np.arange(len(volumes)), np.diff(starts)), order[:-1]])
    b = np.concatenate([neighbours, order[1:]])
    link = np.concatenate([weights, np.zeros(len(order) - 1)])
    saved = inside * (graph.log_total - np.log(volumes))
    joined = (inside[a] + inside[b] + 2 * link) * (
        graph.log_total - np.log(volumes[a] + volumes[b])
    )
    merged, used = np.arange(len(volumes), dtype=np.int32), set[int]()
    for pair in (saved[a] + saved[b] - joined).argsort(kind="stable")[: 8 * merges]:
        if len(used) < 2 * merges and used.isdisjoint((a[pair], b[pair])):
            merged[b[pair]] = a[pair]
            used |= {a[pair], b[pair]}
    return merged
