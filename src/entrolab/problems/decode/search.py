"""Finds an encoding tree of low structural entropy."""

from dataclasses import replace

import numpy as np

from entrolab.data.graphs.graph import Graph
from entrolab.errors import NoAnswer
from entrolab.information.structure import Labels, presented, trimmed
from entrolab.problems.decode.instance import DecodeInstance
from entrolab.problems.decode.intervals import best_intervals
from entrolab.problems.decode.result import DecodeResult
from entrolab.problems.decode.reworking import TreeSearch
from entrolab.problems.decode.trees import ItemGraph, without_isolated
from entrolab.search.rounds import Metrics


class DecodeSearch(TreeSearch[DecodeResult]):
    """Works on the nodes that have an edge. Intervals are solved exactly, in one round."""

    def __init__(self, instance: DecodeInstance) -> None:
        super().__init__(instance.seed, instance.height, instance.method, instance.modules)
        self.instance, self.graph = instance, Graph.from_arrays(instance.graph)
        self.linked, self.edges = without_isolated(self.graph.edges)
        item_graph = ItemGraph.of(self.edges, self.graph.weights, len(self.linked))
        self.item_graph = replace(item_graph, fixed=self.count is not None)

    def advance(self) -> Metrics:
        if self.instance.contiguous:
            levels = None if self.height == "auto" else self.levels
            n = len(self.linked)
            self.paths = best_intervals(self.edges, self.graph.weights, n, levels, self.count)
            information = self.item_graph.information(self.paths)
        else:
            information = self.improve()
        assert self.paths is not None
        tops = float(self.paths[:, 0].max() + 1)
        return {"best": self.item_graph.flat_entropy - information, "modules": tops}

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return not self.instance.contiguous and self.is_gpu_work(len(self.linked))

    def optimal(self) -> bool:
        return self.instance.contiguous and self.paths is not None

    def result(self, final: bool) -> DecodeResult:
        if self.paths is None:
            raise NoAnswer("no round has finished")
        found, contiguous = trimmed(self.paths), self.instance.contiguous
        paths = self._around_empty_bins(found) if contiguous else self._around_isolated(found)
        paths[self.linked] = found
        paths = presented(paths, self.height, None if contiguous else self.graph.degrees)
        fields = DecodeResult.measures(self.graph, paths)
        result = DecodeResult(
            value=fields["entropy"], contiguous=contiguous, notes=self.graph.notes, **fields
        )
        return replace(result, nodes=list(self.instance.nodes)) if self.instance.nodes else result

    def _around_isolated(self, found: Labels) -> Labels:
        """An isolated node changes no entropy. It is alone, unless the modules are counted."""
        n, tops = len(self.graph.names), found[:, 0]
        paths = np.full((n, found.shape[1]), -1, np.int32)
        smallest = tops[np.bincount(tops)[tops].argmin()]
        paths[:, 0] = smallest if self.count else found.max() + 1 + np.arange(n)
        return paths

    def _around_empty_bins(self, found: Labels) -> Labels:
        """An empty bin belongs to what spans it. A gap between top modules is one of its own,
        unless they are counted."""
        bins = np.arange(len(self.graph.names))
        following = np.searchsorted(self.linked, bins)
        before = (np.searchsorted(self.linked, bins, side="right") - 1).clip(0)
        after = following.clip(max=len(found) - 1)
        between = (self.linked[before] <= bins) & (bins <= self.linked[after])
        spanned = (found[before] == found[after]) & between[:, None]
        paths = np.where(spanned, found[before], -1)
        if self.count:
            paths[:, 0] = found[before, 0]
        else:
            paths[:, 0] = np.where(spanned[:, 0], paths[:, 0], found.max() + 1 + following)
        return paths
