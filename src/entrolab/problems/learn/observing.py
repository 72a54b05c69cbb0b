"""Adds points to a learning machine, one batch after another."""

import numpy as np

from entrolab.data.observations import Observations
from entrolab.problems.learn.instance import ObserveInstance
from entrolab.problems.learn.machine import Machine
from entrolab.problems.learn.result import ObserveResult
from entrolab.search.rounds import Metrics, Search, State


class Observing(Search[ObserveResult]):
    """Each point depends on those before it, so all ranks do the same work."""

    def __init__(self, instance: ObserveInstance) -> None:
        super().__init__(instance.seed)
        self.machine = Machine.from_arrays(instance.machine)
        self.new = Observations.from_arrays(instance.table)
        self.predicted: list[str] = []

    def _observe(self, machine: Machine, done: int) -> tuple[Machine, list[str]]:
        """The machine after the next batch, and the labels that it predicted beforehand."""
        batch = self.new.part(slice(done, done + machine.batch_size()))
        predicted = [""] * len(batch.names)
        if any(machine.table.labels):
            predicted = [machine.majorities[home] for home in machine.place(batch.values)]
        return machine.observed(batch, self.stream(done)), predicted

    def advance(self) -> Metrics:
        if not self.optimal():
            self.machine, predicted = self._observe(self.machine, len(self.predicted))
            self.predicted += predicted
        return {"best": self.machine.information(), "observed": float(len(self.predicted))}

    def optimal(self) -> bool:
        return len(self.predicted) == len(self.new.names)

    settled = optimal

    def state(self) -> State:
        return {"machine": self.machine.arrays(), "predicted": self.predicted}

    def load(self, state: State) -> None:
        self.machine, self.predicted = Machine.from_arrays(state["machine"]), state["predicted"]

    def result(self, final: bool) -> ObserveResult:
        """A finished run holds every point, whatever its budget was."""
        machine, predicted = self.machine, list(self.predicted)
        while final and len(predicted) < len(self.new.names):
            machine, more = self._observe(machine, len(predicted))
            predicted += more
        right = [a == b for a, b in zip(predicted, self.new.labels, strict=False) if a and b]
        return ObserveResult(
            observed=len(predicted),
            accuracy=float(np.mean(right)) if right else None,
            predicted=predicted,
            notes=self.new.notes,
            **ObserveResult.about(machine),
        )
