"""Finds an encoding tree of low structural entropy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from entrolab.data.graphs.graph import Graph
from entrolab.errors import NoAnswer
from entrolab.information.structure import Labels, Method, presented, trimmed
from entrolab.problems.decode.intervals import best_intervals
from entrolab.problems.decode.result import DecodeResult
from entrolab.problems.decode.trees import ItemGraph, without_isolated
from entrolab.tasks.trees import TreeSearch


class DecodeTask(TreeSearch):
    command = "decode"

    def __init__(
        self,
        graph: Mapping[str, Any],
        height: int | str = 2,
        method: Method = "hybrid",
        modules: int | None = None,
        contiguous: bool = False,
        seed: int = 0,
    ) -> None:
        """``graph`` is ``read_graph(...).arrays()``."""
        super().__init__(
            seed, height, method, modules, graph=graph, modules=modules, contiguous=contiguous
        )
        self.graph, self.contiguous = Graph.from_arrays(graph), contiguous
        self.linked, self.edges = without_isolated(self.graph.edges)
        item_graph = ItemGraph.of(self.edges, self.graph.weights, len(self.linked))
        self.item_graph = replace(item_graph, fixed=modules is not None)

    def search_round(self) -> dict[str, float]:
        if self.contiguous:
            levels = None if self.height == "auto" else self.levels
            n = len(self.linked)
            self.paths = best_intervals(self.edges, self.graph.weights, n, levels, self.count)
            information = self.item_graph.information(self.paths)
        else:
            information = self.improve()
        assert self.paths is not None
        tops = float(self.paths[:, 0].max() + 1)
        return {"best": self.item_graph.flat_entropy - information, "modules": tops}

    def optimal(self) -> bool:
        return self.contiguous and self.paths is not None

    def result(self, final: bool = True) -> DecodeResult:
        if self.paths is None:
            raise NoAnswer("no round has finished")
        paths = self._with_isolated(trimmed(self.paths))
        paths = presented(paths, self.height, None if self.contiguous else self.graph.degrees)
        fields = DecodeResult.measures(self.graph, paths)
        return DecodeResult(
            value=fields["entropy"], contiguous=self.contiguous, notes=self.graph.notes, **fields
        )

    def _with_isolated(self, found: Labels) -> Labels:
        """An isolated node changes no entropy. It is alone, unless that breaks a constraint."""
        n = len(self.graph.names)
        paths = np.full((n, found.shape[1]), -1, np.int32)
        paths[:, 0] = found.max() + 1 + np.arange(n)
        if self.contiguous:  # an empty bin belongs to what spans it
            before = (np.searchsorted(self.linked, np.arange(n), side="right") - 1).clip(0)
            after = np.searchsorted(self.linked, np.arange(n)).clip(max=len(found) - 1)
            between = (self.linked[before] <= np.arange(n)) & (np.arange(n) <= self.linked[after])
            spanned = (found[before] == found[after]) & between[:, None]
            paths = np.where(spanned, found[before], -1)
            gaps = found.max() + 1 + np.searchsorted(self.linked, np.arange(n))
            paths[:, 0] = (
                found[before, 0] if self.count else np.where(spanned[:, 0], paths[:, 0], gaps)
            )
        elif self.count:
            paths[:, 0] = found[np.bincount(found[:, 0])[found[:, 0]].argmin(), 0]
        paths[self.linked] = found
        return paths
