"""Builds the data space of a table, then decodes it."""

from typing import NamedTuple

import numpy as np

from entrolab.data.observations import Observations
from entrolab.errors import NoAnswer
from entrolab.hardware.parallel import in_threads
from entrolab.information.structure import Labels
from entrolab.problems.decode.reworking import TreeSearch
from entrolab.problems.decode.spaces import information_and_chance, summed
from entrolab.problems.decode.trees import ItemGraph, without_isolated
from entrolab.problems.learn.instance import LearnInstance
from entrolab.problems.learn.machine import Machine, named_by_members
from entrolab.problems.learn.neighbours import Metric, are_sets
from entrolab.problems.learn.result import LearnResult
from entrolab.search.rounds import Metrics, State

_LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 32, 40, 50, 64)  # links per row
_AT_ONCE = 4  # rungs that are scored together
_PAST_THE_BEST = 2  # worse rungs, after which the climb ends
_ROWS_PER_JOB = 1000
_FINGERPRINT_OFFSET = 2.5  # logarithms of 2.5, 3.5, … weigh the features, so that few rows tie


class _Score(NamedTuple):
    links: int
    information: float
    chance: float  # what a rewired graph scores


class LearnSearch(TreeSearch[LearnResult]):
    """The first round chooses the graph; every round improves its tree."""

    def __init__(self, instance: LearnInstance) -> None:
        super().__init__(instance.seed, instance.height, instance.method)
        self.instance, self.table = instance, Observations.from_arrays(instance.table)
        self.corrected = instance.rule == "corrected"
        values = self.table.values
        # Ties and random choices must not depend on the order of the rows.
        weights = np.log(np.arange(values.shape[1]) + _FINGERPRINT_OFFSET)
        self.order = np.lexsort((self.table.names, (values * weights).sum(1)))
        self.metric = Metric.fitted(instance.similarity, values[self.order])
        most = max(1, (len(values) - 1) // 2)
        self.ladder = [k for k in _LADDER if k <= most]
        if links := instance.neighbours:  # the second tells how chance changes with their number
            self.ladder = sorted({links, min(len(values) - 1, 2 * links)})
        self.scores: list[_Score] = []

    def advance(self) -> Metrics:
        if not self.scores:
            self._choose_graph()
        return {"best": self.improve()}

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return self.is_gpu_work(len(self.order))

    def _choose_graph(self) -> None:
        ranks, ranked = self.ranks, self._ranked()

        def score(links: int) -> _Score:
            edges, rng = self._edges(ranked, links), self.stream(0, 0, links)
            weights = np.ones(edges.shape[1])
            return _Score(links, *information_and_chance(edges, weights, len(self.order), rng))

        while len(self.scores) < len(self.ladder):
            batch = self.ladder[len(self.scores) :][:_AT_ONCE]
            mine = [batch[i] for i in ranks.my_rows(len(batch))]
            self.scores += ranks.joined(in_threads(score, mine, ranks.threads))
            if self._choice() < len(self.scores) - _PAST_THE_BEST:
                break
        self._adopt(self._edges(ranked, self.ladder[self._choice()]))

    def _ranked(self) -> Labels:
        """Each point's nearest neighbours, or else the closest pairs overall; the closest first."""
        points, most = self.metric.embedded(self.table.values[self.order]), self.ladder[-1]
        if self.instance.space == "heaviest":
            return self.metric.closest_pairs(points, len(points) * most // 2)

        def nearest(rows: Labels) -> Labels:
            return self.metric.nearest(points[rows], points, most, rows)

        jobs = np.array_split(np.arange(len(points)), -(-len(points) // _ROWS_PER_JOB))
        mine = [jobs[i] for i in self.ranks.my_rows(len(jobs))]
        return np.concatenate(self.ranks.joined(in_threads(nearest, mine, self.ranks.threads)))

    def _edges(self, ranked: Labels, links: int) -> Labels:
        n = len(self.order)
        if self.instance.space == "heaviest":
            arcs = ranked[:, : n * links // 2]
        else:
            arcs = np.array([np.arange(n * links) // links, ranked[:, :links].ravel()])
        return summed(arcs, np.ones(arcs.shape[1]), n)[0]

    def _choice(self) -> int:
        """A position in ``scores``."""
        if self.instance.neighbours:
            return 0
        merits = [
            s.information - s.chance if self.corrected else s.information for s in self.scores
        ]
        return int(np.argmax(merits))

    def _adopt(self, edges: Labels) -> None:
        self.edges = edges
        self.linked, local = without_isolated(edges)
        self.item_graph = ItemGraph.of(local, np.ones(edges.shape[1]), len(self.linked))

    def state(self) -> State:
        edges = self.edges if self.scores else None
        return super().state() | {"scores": list(map(list, self.scores)), "edges": edges}

    def load(self, state: State) -> None:
        super().load(state)
        self.scores = [_Score(*score) for score in state["scores"]]
        if self.scores:
            self._adopt(state["edges"])

    def result(self, final: bool) -> LearnResult:
        if self.paths is None:
            raise NoAnswer("no round has finished")
        n, at, points = len(self.order), self._choice(), self.order[self.linked]
        paths = np.repeat(np.arange(n, dtype=np.int32)[:, None], self.paths.shape[1], axis=1)
        paths[points] = named_by_members(self.paths, points)
        edges = summed(self.order[self.edges], np.ones(self.edges.shape[1]), n)[0]
        price = float(self.history[-1])
        if self.corrected and len(self.scores) > 1:
            # More links lower what a rewired graph would score, which makes each link cheaper.
            links, _, chance = np.array(self.scores).T
            price += float(np.gradient(chance, np.log(links))[at])
        sets = are_sets(self.table.values)
        machine = Machine(
            self.table, self.metric, edges, paths, sets, self.height, self.ladder[at], price
        )
        scores = [list(score) for score in self.scores]
        return LearnResult(scores=scores, notes=self.table.notes, **LearnResult.about(machine))
