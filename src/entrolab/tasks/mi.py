"""The task of ``mi``."""

from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np
import torch
from torch import Tensor

from entrolab.data.modules import Rows, TableData, in_order
from entrolab.data.options import Source
from entrolab.data.samples import FOLDS, SampleTable
from entrolab.errors import InputError
from entrolab.hardware.parallel import in_threads
from entrolab.hardware.tensors import send, to_arrays
from entrolab.information.vectors import Array
from entrolab.models.bounds import BarberAgakov
from entrolab.models.stacks import Mixtures
from entrolab.problems.mi.instance import MiInstance, pose_mi
from entrolab.problems.mi.result import MiResult
from entrolab.problems.mi.terms import ChainRule
from entrolab.search.rounds import Metrics, State
from entrolab.tasks.base import instance_of
from entrolab.tasks.trained import TrainedTask


@dataclass(frozen=True)
class _Settings:
    components: int = 8  # of a mixture,
    few_terms: int = 4  # for up to this many terms,
    fewer_components: int = 4  # and otherwise
    patience: int = 3  # rounds in which the validation rows gain
    least_gain: float = 2e-3  # less than this, in nats
    most_rounds: int = 60
    gpu_members: int = 40  # with fewer, a CPU does a step in about the time of its launches


_SETTINGS = _Settings()
_NORMAL_95 = 1.96
_SHUFFLE, _WEIGHTS, _BATCHES = range(3)  # random streams


class MiTask(TrainedTask[MiResult, Mixtures, TableData]):
    """Estimates mutual information from conditional densities.

    Each density is fitted once per fold, stopped early on that fold's validation rows, and scores
    only its test rows. The arguments are those of ``entrolab.mi``. Without a table, the task waits
    for the ``TableData`` that is given to ``fit``.
    """

    learning_rate = 4e-3
    halving_rounds = 10

    instance: MiInstance

    def __init__(self, table: Source = None, **options: Any) -> None:
        super().__init__()
        self.run_options = {k: value for k, value in options.items() if k in ("seed", "units")}
        if table is not None:
            self._build(instance_of(pose_mi, [table], options))
        elif options.keys() - self.run_options.keys():
            raise InputError("without a table, MiTask takes only seed and units")

    def _build(self, instance: MiInstance) -> None:
        self.adopt(instance)
        self.run_options = {"seed": instance.seed, "units": instance.units}
        self.data = TableData(SampleTable(*(getattr(instance, k) for k in SampleTable._fields)))
        self.chain = chain = ChainRule(instance, self.stream(_SHUFFLE))
        few = len(chain.terms) <= _SETTINGS.few_terms
        components = _SETTINGS.components if few else _SETTINGS.fewer_components
        features = len(instance.names) + 1
        self.train_network(Mixtures(chain.members, features, self.stream(_WEIGHTS), components))
        self.best_fit = np.full(chain.members, -np.inf)  # each member's mean validation score
        self.scores = np.zeros((chain.members, len(chain.folds.test)))  # of its best, on test rows
        self.validated: list[Tensor] = []  # the present weights' scores on validation rows
        self.prepared: list[Tensor] = []
        self.rounds = self.fruitless = 0

    def use_data(self, data: object) -> None:
        """Its samples replace the task's own, until it has learnt from those."""
        if not isinstance(data, TableData):
            raise InputError("MiTask learns from a TableData, of entrolab.data.modules")
        instance = replace(MiInstance.of(data.samples, data.intake), **self.run_options)
        if not hasattr(self, "instance") or self.instance.differences(instance.saved()):
            if self.rounds:
                raise InputError(
                    "this MiTask has learnt from other samples, and holds out its own folds to "
                    "validate on; make a new one for these"
                )
            self._build(instance)
        self.data = data

    def setup(self, stage: str) -> None:
        if not (hasattr(self, "instance") or self.trainer.datamodule):  # type: ignore[attr-defined]
            raise InputError("MiTask needs a table, or a TableData given to the Trainer")
        super().setup(stage)
        self.prepared = []  # they are made for one device and precision

    def batch_stream(self) -> np.random.Generator:
        return self.stream(_BATCHES, self.rounds, self.ranks.rank)

    def _log_ratios(self, model: Mixtures, batch: object) -> Tensor:
        """ln q(value | context) - ln p(value), of shape (members, rows)."""
        if not isinstance(batch, Rows):
            raise InputError("MiTask learns from a TableData, not from a loader of other batches")
        if not self.prepared:
            members = in_threads(self.chain.prepare, range(self.chain.members), self.ranks.threads)
            arrays = [np.array(part, np.float32) for part in zip(*members, strict=True)]
            self.has_ties = bool((arrays[2] > arrays[1]).any())
            self.prepared = [torch.from_numpy(array).to(model.start) for array in arrays]
        if isinstance(batch.positions, slice):
            features, low, high, reference = (part[:, batch.positions] for part in self.prepared)
        else:
            rows = send(batch.positions, self.device)
            features, low, high, reference = (part.index_select(1, rows) for part in self.prepared)
        mixture = model(features)
        if not self.has_ties:
            return mixture.log_density(low) - reference
        tied = high > low
        log_masses = mixture.log_mass(low, high.where(tied, low + 1))
        return log_masses.where(tied, mixture.log_density(low)) - reference

    def objective(self, batch: object) -> Tensor:
        self.validated = []
        return BarberAgakov.objective(self._log_ratios(self.model, batch), 0.0).mean(1).sum()

    @torch.no_grad()
    def _score(self, batch: object) -> Tensor:
        return BarberAgakov.scores(self._log_ratios(self.averaged, batch), 0.0)

    def on_validation_epoch_start(self) -> None:
        self.validated = []

    def validation_step(self, batch: object, batch_idx: int) -> None:
        scores = self._score(batch)
        self.validated.append(scores)
        self.log("val_loss", -scores.mean() / log(2), batch_size=scores.shape[1], sync_dist=True)

    def before_learning(self) -> None:
        self._keep_improvements()

    def close_round(self) -> Metrics:
        gained = self._keep_improvements() > _SETTINGS.least_gain
        self.fruitless = 0 if gained else self.fruitless + 1
        return {"best": self.answer(final=False).value}

    def _keep_improvements(self) -> float:
        """Members that validate better than before score their fold again. Returns the gain."""
        folds = self.chain.folds
        if sum(scores.shape[1] for scores in self.validated) != len(folds.validation):
            # The Trainer's flags may skip validation, and the answer must not depend on them.
            self.validated = list(map(self._score, in_order(folds.validation)))
        tested = map(self._score, in_order(folds.test))
        mine = to_arrays([torch.cat(self.validated, 1), torch.cat(list(tested), 1)])
        validation, test = self.ranks.gather(mine)[0]
        fit: Array = validation.mean(1)
        gains = (fit - self.best_fit).clip(0)
        self.scores[gains > 0] = test[gains > 0]
        self.best_fit = np.maximum(fit, self.best_fit)
        return float(gains.sum() / FOLDS / len(self.chain.terms) ** 0.5)

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return self.chain.members >= _SETTINGS.gpu_members

    def settled(self) -> bool:
        return self.fruitless >= _SETTINGS.patience or self.rounds >= _SETTINGS.most_rounds

    def answer(self, final: bool) -> MiResult:
        metric, asked = BarberAgakov(sync_on_compute=False), self.instance
        for scores in self.chain.summed(self.scores):
            metric.add(torch.from_numpy(scores / np.log(2)))
        value, half = float(metric.mean()), _NORMAL_95 * float(metric.standard_error())
        given = f" | {','.join(asked.given)}" if asked.given else ""
        return MiResult(
            value=max(0.0, value),
            low=max(0.0, value - half),
            high=max(0.0, value) + half,
            quantity=f"I({','.join(asked.x)}; {','.join(asked.y)}{given})",
            rows=len(asked.table),
        )

    def search_state(self) -> State:
        return {"best_fit": self.best_fit, "scores": self.scores, "fruitless": self.fruitless}

    def load_search_state(self, state: State) -> None:
        self.best_fit, self.scores = state["best_fit"], state["scores"]
        self.fruitless = state["fruitless"]
