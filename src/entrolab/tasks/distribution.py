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
from entrolab.tasks.base import Answer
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
        # Every rank sees every value, so these need no synchronising.
        self.restart_steps = SumMetric(sync_on_compute=False).set_dtype(torch.float64)
        self.hit_rate = MeanMetric(sync_on_compute=False).set_dtype(torch.float64)
        self.restart_steps.persistent(True)
        self.hit_rate.persistent(True)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if device := self.ranks.accelerator:
            asked = self.instance
            free = min(self.ranks.gather(free_gpu_memory(device)))
            shape, gpus = tuple(asked.alphabet), self.ranks.count
            self.search.population = fit_to_gpus(shape, asked.model, asked.population, gpus, free)
        self._set_population(min(self.ranks.gather(self.search.population)))

    def load_search_state(self, state: State) -> None:
        super().load_search_state(state)
        self._set_population(self.search.population)

    def _set_population(self, population: int) -> None:
        self.search.population = population
        self.adopt(replace(self.instance, population=population))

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
