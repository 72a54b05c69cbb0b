"""Builds the data space of a table, then decodes it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from entrolab.data.observations import Observations
from entrolab.errors import NoAnswer
from entrolab.hardware.parallel import in_threads
from entrolab.information.structure import Labels, Method
from entrolab.problems.decode.spaces import information_and_chance, summed
from entrolab.problems.decode.trees import ItemGraph, without_isolated
from entrolab.problems.learn.machine import Machine, named_by_members
from entrolab.problems.learn.neighbours import Metric, are_sets
from entrolab.problems.learn.result import LearnResult
from entrolab.tasks.trees import TreeSearch

_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 32, 40, 50, 64)
_AT_ONCE = 4


class LearnTask(TreeSearch):
    """The first round chooses the graph; every round improves its tree."""

    command = "learn"

    def __init__(
        self,
        table: Mapping[str, Any],
        similarity: str,
        space: str = "neighbours",
        rule: str = "corrected",
        neighbours: int | None = None,
        height: int | str = 2,
        method: Method = "hybrid",
        seed: int = 0,
    ) -> None:
        """``table`` is ``read_observations(...).arrays()``."""
        options = {"similarity": similarity, "space": space, "rule": rule, "neighbours": neighbours}
        super().__init__(seed, height, method, None, table=table, **options)
        self.table, self.space, self.corrected = (
            Observations.from_arrays(table),
            space,
            rule != "raw",
        )
        values = self.table.values
        # Ties and random choices must not depend on the order of the rows.
        self.order = np.lexsort(
            (self.table.names, (values * np.log(np.arange(values.shape[1]) + 2.5)).sum(1))
        )
        self.metric = Metric.fitted(similarity, values[self.order])
        most = max(1, (len(values) - 1) // 2)
        self.ladder = [k for k in _LADDER if k <= most]
        if neighbours:  # the second tells how chance changes with the number of links
            self.ladder = sorted({neighbours, min(len(values) - 1, 2 * neighbours)})
        self.scores: list[list[float]] = []

    @cached_property
    def _ranked(self) -> Labels:
        points, most = self.metric.embedded(self.table.values[self.order]), self.ladder[-1]
        if self.space == "heaviest":
            return self.metric.closest_pairs(points, len(points) * most // 2)
        shares = np.array_split(np.arange(len(points)), -(-len(points) // 1000))
        mine = [shares[i] for i in self.my_rows(len(shares))]
        found = in_threads(
            lambda rows: self.metric.nearest(points[rows], points, most, rows), mine, self.threads
        )
        return np.concatenate([share for part in self.gather(found) for share in part])

    def _edges(self, k: int) -> Labels:
        n, ranked = len(self.order), self._ranked
        if self.space == "heaviest":
            arcs = ranked[:, : n * k // 2]
        else:
            arcs = np.array([np.arange(n * k) // k, ranked[:, :k].ravel()])
        return summed(arcs, np.ones(arcs.shape[1]), n)[0]

    def _score(self, k: int) -> list[float]:
        edges = self._edges(k)
        rng = self.stream(0, 0, k)
        return [k, *information_and_chance(edges, np.ones(edges.shape[1]), len(self.order), rng)]

    def _choice(self) -> int:
        """A position in ``scores``."""
        merits = [raw - self.corrected * chance for _, raw, chance in self.scores]
        return 0 if self.arguments["neighbours"] else int(np.argmax(merits))

    def _adopt(self, edges: Labels) -> None:
        self.edges = edges
        self.linked, local = without_isolated(edges)
        self.item_graph = ItemGraph.of(local, np.ones(edges.shape[1]), len(self.linked))

    def search_round(self) -> dict[str, float]:
        if not self.scores:
            self._ranked  # noqa: B018 (all ranks must gather it together)
            while len(self.scores) < len(self.ladder):
                batch = self.ladder[len(self.scores) :][:_AT_ONCE]
                mine = [batch[i] for i in self.my_rows(len(batch))]
                parts = self.gather(in_threads(self._score, mine, self.threads))
                self.scores += [score for part in parts for score in part]
                if self._choice() < len(self.scores) - 2:
                    break
            self._adopt(self._edges(self.ladder[self._choice()]))
        return {"best": self.improve()}

    def search_state(self) -> dict[str, Any]:
        return super().search_state() | {
            "scores": self.scores,
            "edges": self.edges if self.scores else None,
        }

    def load_search_state(self, state: dict[str, Any]) -> None:
        super().load_search_state(state)
        self.scores = state["scores"]
        if self.scores:
            self._adopt(state["edges"])

    def result(self, final: bool = True) -> LearnResult:
        if self.paths is None:
            raise NoAnswer("no round has finished")
        n, at, points = len(self.order), self._choice(), self.order[self.linked]
        paths = np.repeat(np.arange(n, dtype=np.int32)[:, None], self.paths.shape[1], axis=1)
        paths[points] = named_by_members(self.paths, points)
        edges = summed(self.order[self.edges], np.ones(self.edges.shape[1]), n)[0]
        # More links lower what a rewired graph would score, which makes each link cheaper.
        sizes, _, chance = np.array(self.scores).T
        slope = np.gradient(chance, np.log(sizes))[at] if len(sizes) > 1 else 0.0
        price = float(self.history[-1] + self.corrected * slope)
        sets = are_sets(self.table.values)
        machine = Machine(
            self.table, self.metric, edges, paths, sets, self.height, self.ladder[at], price
        )
        return LearnResult(scores=self.scores, notes=self.table.notes, **LearnResult.about(machine))
