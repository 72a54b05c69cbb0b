"""The task of ``optimize``."""

from math import isfinite

from entrolab.hardware.tensors import to_arrays
from entrolab.problems.questions.instance import OptimizeInstance, pose_optimize
from entrolab.problems.questions.optimum import Optimum
from entrolab.problems.questions.result import OptimizeResult
from entrolab.search.rounds import State
from entrolab.tasks.base import Checkpoint, takes
from entrolab.tasks.distribution import DistributionTask


class OptimizeTask(DistributionTask[OptimizeResult]):
    """Finds the best value of an expression in entropies."""

    @takes(pose_optimize)
    def __init__(self, instance: OptimizeInstance) -> None:
        self.optimum = Optimum(instance)
        super().__init__(instance, self.optimum)

    def search_state(self) -> State:
        return super().search_state() | {"normalised": True}

    def migrate(self, checkpoint: Checkpoint) -> None:
        """Version 0.2.0 kept values on the expression's own scale."""
        state, optimum = checkpoint["entrolab"]["state"], self.optimum
        if "normalised" in state:
            return

        def normalised(value: float) -> float:
            return (value - float(optimum.offset) / optimum.unit) / float(optimum.scale)

        state |= {"unpolished": normalised(state["unpolished"]), "normalised": True}
        for parent in state["parents"]:
            parent["value"] = normalised(parent["value"])
        if isfinite(state["best"]["value"]):
            state["best"] = vars(optimum.feasible(to_arrays(state["best"]["pmf"])))
