"""The base of the tasks that search for one distribution."""

from dataclasses import replace

import numpy as np
import torch
from torchmetrics import MeanMetric, SumMetric

from entrolab.hardware.tensors import free_gpu_memory
from entrolab.problems.entropic.instance import DistributionInstance
from entrolab.search.distribution import DistributionSearch
from entrolab.search.objective import Objective
from entrolab.search.parametrisations import Logits, Networks, Parametrisation
from entrolab.search.rounds import Metrics, State
from entrolab.search.sizing import fit_to_gpus, fit_to_memory
from entrolab.tasks.base import Answer, Checkpoint
from entrolab.tasks.searching import SearchTask


class DistributionTask(SearchTask[Answer]):
    """Composes the search from a problem's objective and the parametrisation that was asked for."""

    instance: DistributionInstance
    search: DistributionSearch[Answer]

    def __init__(self, instance: DistributionInstance, objective: Objective[Answer]) -> None:
        shape = tuple(instance.alphabet)
        init = None if instance.init is None else np.asarray(instance.init, float)
        parametrisation: Parametrisation = Logits(objective)
        if instance.model != "mirror":
            parametrisation = Networks(instance.model, instance.learning_rate, init)
        population = fit_to_memory(shape, instance.model, instance.population)
        search = DistributionSearch(
            objective, parametrisation, shape, population, instance.polish, init, instance.seed
        )
        super().__init__(instance, search)
        self.asked_population, self.sized_for_gpus = instance.population, False
        # Every rank sees every value, so these need no synchronising.
        self.restart_steps = SumMetric(sync_on_compute=False).set_dtype(torch.float64)
        self.hit_rate = MeanMetric(sync_on_compute=False).set_dtype(torch.float64)
        self.restart_steps.persistent(True)
        self.hit_rate.persistent(True)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self._size_population()

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["hyper_parameters"]["population"] = self.asked_population

    def search_state(self) -> State:
        return super().search_state() | {"sized_for_gpus": self.sized_for_gpus}

    def load_search_state(self, state: State) -> None:
        super().load_search_state(state)
        self.sized_for_gpus = state.get("sized_for_gpus", False)
        self._size_population()

    def _size_population(self) -> None:
        """One that was not asked for follows the GPUs. From CPU to CPU it stays, as do the bits."""
        shape, model = tuple(self.instance.alphabet), self.instance.model
        asked = self.asked_population
        population, device = self.search.population, self.ranks.accelerator
        if device:
            free = min(self.ranks.gather(free_gpu_memory(device)))
            population = fit_to_gpus(shape, model, asked, self.ranks.count, free)
        elif self.sized_for_gpus:
            population = fit_to_memory(shape, model, asked)
        self.sized_for_gpus = device is not None
        self.search.population = min(self.ranks.gather(population))
        self.adopt(replace(self.instance, population=self.search.population))

    def search_round(self) -> Metrics:
        """The search's counts become totals over the whole run."""
        metrics = self.search.advance()
        self.restart_steps.update(metrics.pop("restart_steps"))
        if "hit_rate" in metrics:
            self.hit_rate.update(metrics.pop("hit_rate"))
        hit_rate = float(self.hit_rate.compute()) if self.search.standing.generation else 0.0
        return metrics | {
            "hit_rate": hit_rate,
            "restart_steps": float(self.restart_steps.compute()),
        }
