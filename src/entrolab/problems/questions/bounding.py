"""The search of ``bound``: for the best bound on one expression, and for a tradeoff's edges."""

import re
from dataclasses import dataclass
from itertools import pairwise
from math import lcm, nan
from typing import TYPE_CHECKING

from entrolab.information.forms import Form, Relation, approximate, summed, written
from entrolab.problems.questions.deciding import difference
from entrolab.problems.questions.evidence import evidence
from entrolab.problems.questions.result import BoundResult, Corner, EdgeRecord
from entrolab.prover.minimum import Minimum, require_consistent
from entrolab.prover.polymatroids import Polymatroid
from entrolab.prover.prover import UNIT, Prover, excess
from entrolab.prover.steps import Step
from entrolab.prover.tradeoff import Edge, Point, Tradeoff, corner
from entrolab.search.rounds import Metrics, Search, State

if TYPE_CHECKING:
    from entrolab.problems.questions.instance import BoundInstance


@dataclass(frozen=True)
class _Settings:
    """In the prover's turns."""

    opening: int = 20  # of growth, that are taken before a task is started
    patience: int = 7


_SETTINGS = _Settings()


class Bounding(Search[BoundResult]):
    """A round is a turn at the first bound that has not stalled, or else at the least tried.

    Attributes:
        sense: 1 to minimise and −1 to maximise. ``senses`` has the same for each of the two rates.
    """

    def __init__(self, instance: "BoundInstance") -> None:
        super().__init__(instance.seed)
        self.instance, self.question = instance, instance.question
        assert self.question.objective
        top, bottom = self.question.objective
        rates = self.question.rates
        self.prover = Prover(self.question, [top, bottom, *rates], instance.permutations())
        self.sense = -1 if instance.maximize else 1
        self.objective = Minimum(self.prover, top * self.sense, bottom)
        self.senses = [-1 if instance.maximize or self.question.is_gain(r) else 1 for r in rates]
        self.tradeoff = None
        if rates:
            costs = rates[0] * self.senses[0], rates[1] * self.senses[1]
            self.tradeoff = Tradeoff(self.prover, costs)
        self.attained: dict[str, Polymatroid | None] = {}
        self.opened = False

    def _wanted(self) -> list[Minimum]:
        minima = [self.objective, *(self.tradeoff.wanted() if self.tradeoff else ())]
        return [minimum for minimum in minima if not minimum.closed]

    def _lively(self) -> list[Minimum]:
        return [minimum for minimum in self._wanted() if not minimum.stalled(_SETTINGS.patience)]

    def open(self) -> None:
        """The first few seconds, which settle most questions. Every process does the same."""
        if self.opened:
            return
        self.opened, turns = True, 0
        require_consistent(self.prover)
        while turns < _SETTINGS.opening and (lively := self._lively()):
            lively[0].advance(self.stream(0, turns))
            turns += not lively[0].closed

    def advance(self) -> Metrics:
        if wanted := self._wanted():
            probes = [self.objective, *(self.tradeoff.probes() if self.tradeoff else ())]
            worth_more = [minimum for minimum in probes if not minimum.closed] or wanted
            minimum = next(iter(self._lively()), None) or min(worth_more, key=lambda m: m.turns)
            minimum.advance(self.stream(1, self.rounds, self.ranks.rank), self.ranks.gather)
        value = self.objective.value
        return {
            "best": nan if value is None else self.sense * approximate(value, self.question.units),
            "rows": float(len(self.objective.rows)),
            "edges": float(len(self.tradeoff.edges()) if self.tradeoff else 0),
        }

    def optimal(self) -> bool:
        return self.opened and not self._wanted()

    def settled(self) -> bool:
        return self.opened and not self._lively()

    def state(self) -> State:
        minima = self.tradeoff.minima if self.tradeoff else {}
        return {
            "opened": self.opened,
            "whole": self.prover.more_columns_than,
            "objective": self.objective.state(),
            "sums": [{"weights": list(w), **minimum.state()} for w, minimum in minima.items()],
        }

    def load(self, state: State) -> None:
        self.opened = state["opened"]
        self.prover.whole_rows(state["whole"])
        self.objective.load(state["objective"])
        if self.tradeoff:
            self.tradeoff.minima.clear()
            for saved in state["sums"]:
                self.tradeoff.minimum(tuple(saved["weights"])).load(saved)

    def result(self, final: bool) -> BoundResult:
        self.open()
        question, objective = self.question, self.objective
        proofs: list[tuple[str, list[Step]]] = []
        polymatroids = [found] if (found := objective.polymatroid()) else []
        exact = value = None
        if objective.value is not None and (proof := objective.proof()) is not None:
            exact = written(objective.value * self.sense, ())
            value = self.sense * approximate(objective.value, question.units) + 0.0
            sides = question.wording, exact
            claim = difference(*sides[:: self.sense])
            if objective.bottom != UNIT:
                gap = excess(objective.top, objective.bottom, objective.value)
                claim = written(gap, question.variables)
            proofs.append((claim, proof))
        tight = bool(proofs and polymatroids)
        edges, corners = self._region(proofs, polymatroids) if self.tradeoff else (None, None)
        return BoundResult(
            value=value,
            exact=exact,
            tight=tight,
            ratio=objective.bottom != UNIT,
            whole=objective.unbounded or (objective.closed and exact is not None),
            edges=edges,
            corners=corners,
            **evidence(question, self.prover, proofs, polymatroids),
            **self.instance.asked,
        )

    def _region(
        self, proofs: list[tuple[str, list[Step]]], polymatroids: list[Polymatroid]
    ) -> tuple[list[EdgeRecord], list[Corner]]:
        """Adds the edges' proofs and the corners' polymatroids to the lists."""
        assert self.tradeoff
        edges, records, corners = [], [], []
        for edge in self.tradeoff.edges():
            minimum = self.tradeoff.minima[edge.weights]
            if (proof := minimum.proof()) is not None:
                edges.append(edge)
                times = lcm(*(c.denominator for c in edge.value.values()))  # for whole numbers
                (a, b), gap = edge.weights, (minimum.top - edge.value) * times
                records.append(self._record(Edge((a * times, b * times), edge.value * times)))
                steps = [step._replace(weight=step.weight * times) for step in proof]
                proofs.append((written(gap, self.question.variables), steps))
        for point in (corner(*pair) for pair in pairwise(edges)):
            found = self._attaining(point)
            polymatroids += [found] if found else []
            values = [written(v * sense, ()) for v, sense in zip(point, self.senses, strict=True)]
            corners.append(Corner(point=values, tight=found is not None))
        return records, corners

    def _record(self, edge: Edge) -> EdgeRecord:
        assert self.instance.tradeoff
        weights = [w * sense for w, sense in zip(edge.weights, self.senses, strict=True)]
        flip = -1 if max(weights) <= 0 else 1
        plain = r"[^\W\d]\w*|[HI]\([^()]*\)"
        names = (
            name if re.fullmatch(plain, name) else f"({name})" for name in self.instance.tradeoff
        )
        left = summed([(flip * w, name) for w, name in zip(weights, names, strict=True)])
        text = f"{left} {'>=' if flip > 0 else '<='} {written(edge.value * flip, ())}"
        return EdgeRecord(weights=weights, least=written(edge.value, ()), text=text)

    def _attaining(self, point: Point) -> Polymatroid | None:
        assert self.tradeoff
        if self.prover.known_rows is None:
            return None
        pinned = [Relation(r - v, True) for r, v in zip(self.tradeoff.rates, point, strict=True)]
        key = repr(point)  # the answer is made again at every checkpoint
        if key not in self.attained:
            self.attained[key] = next(self.prover.polymatroids(Form(), pinned), None)
        return self.attained[key]
