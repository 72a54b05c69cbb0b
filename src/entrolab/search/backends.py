"""Where a cohort's descent runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch

from entrolab.information.objectives import Ratio
from entrolab.search.cohorts import Cohort, DeviceCohort, KernelCohort
from entrolab.search.descent import Restarts
from entrolab.search.rounds import Ranks
from entrolab.search.sizing import Model, Shape, usual_population


@dataclass(frozen=True)
class Backend(ABC):
    ranks: Ranks

    @property
    def device(self) -> torch.device:
        return self.ranks.device

    @abstractmethod
    def mirror_descent(self, restarts: Restarts, shape: Shape, ratio: Ratio) -> Cohort: ...

    def serial_restarts(self, count: int, shape: Shape, model: Model) -> int:
        """How many restarts would take a CPU as long as ``count`` take here."""
        return count


class CpuBackend(Backend):
    def mirror_descent(self, restarts: Restarts, shape: Shape, ratio: Ratio) -> Cohort:
        return KernelCohort(restarts, shape, ratio, self.ranks.threads)


class TorchBackend(Backend):
    def mirror_descent(self, restarts: Restarts, shape: Shape, ratio: Ratio) -> Cohort:
        return DeviceCohort(restarts, shape, ratio, self.device)

    def serial_restarts(self, count: int, shape: Shape, model: Model) -> int:
        return min(count, usual_population(shape, model))


def backend_for(ranks: Ranks) -> Backend:
    return TorchBackend(ranks) if ranks.accelerator else CpuBackend(ranks)
