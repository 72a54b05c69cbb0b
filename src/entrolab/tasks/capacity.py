"""The tasks of ``capacity``."""

from math import log
from typing import Any

import numpy as np
import torch
from torch import Tensor

from entrolab.data.modules import ChannelData, Uses
from entrolab.data.options import Source
from entrolab.errors import InputError
from entrolab.hardware.tensors import send, to_arrays
from entrolab.information.channels import Slot
from entrolab.information.vectors import Array
from entrolab.models.estimators import ESTIMATORS, Divergences, Estimator, Samples, sample
from entrolab.models.transformers import ATOMS, InputTransformers
from entrolab.problems.capacity.channels import AdditiveChannel, KnownChannel, SampledChannel
from entrolab.problems.capacity.instance import (
    CapacityInstance,
    SampledCapacityInstance,
    is_sampled,
    pose_capacity,
)
from entrolab.problems.capacity.result import CapacityResult
from entrolab.problems.capacity.sampled import SampledSlots
from entrolab.problems.capacity.search import CapacitySearch
from entrolab.search.rounds import Metrics, State
from entrolab.tasks.base import Task, takes
from entrolab.tasks.searching import SearchTask
from entrolab.tasks.trained import TrainedTask

_ROUNDS = 60
_WARM_UP = 5  # rounds in which only the estimator learns
_CALIBRATION_SAMPLES = 2**15
_PROBES = 64  # of a simulator, by which a resumed run knows it again
_LEAST_AGREEMENT = 0.9  # of those; rounding may flip a quantised output
_GPU_SCORES = 2**15  # in a batch; with fewer, drawing the samples on the host is most of the work
_SETUP, _TRAINING, _VALIDATION = 0, 1, 4  # random streams; the measurement has 2 and 3


class CapacityTask(Task[CapacityResult]):
    """Finds a capacity region. The arguments are those of ``entrolab.capacity``.

    As ``pathlib.Path`` does, it makes the subclass that suits them: ``ExactCapacityTask`` or
    ``SampledCapacityTask``.
    """

    def __new__(cls, channel: Source = None, **options: Any) -> "CapacityTask":
        if cls is not CapacityTask:
            return super().__new__(cls)
        if isinstance(channel, CapacityInstance):
            sampled = isinstance(channel, SampledCapacityInstance)
        else:
            estimator, fixed = options.get("estimator", "auto"), options.get("fixed_inputs", False)
            sampled = is_sampled(channel, options.get("peak"), estimator, fixed)
        return super().__new__(SampledCapacityTask if sampled else ExactCapacityTask)

    def __init__(self, channel: Source = None, **options: Any) -> None:
        """The subclasses read the arguments; ``load_from_checkpoint`` reads this signature."""
        super().__init__()


class ExactCapacityTask(SearchTask[CapacityResult], CapacityTask):
    """Searches for input laws, with rates from the channel's law."""

    uses_gpu = False

    @takes(pose_capacity)
    def __init__(self, instance: CapacityInstance) -> None:
        channel = instance.model
        if instance.estimator != "exact" or not isinstance(channel, KnownChannel):
            raise InputError("these rates are sampled; use CapacityTask")
        super().__init__(instance, CapacitySearch(channel, instance.resolution, instance.seed))


class SampledCapacityTask(TrainedTask[CapacityResult, Estimator, ChannelData], CapacityTask):
    """Trains an estimator for all time slots in one batch.

    After each round, the input laws move towards the inputs that scored well. NARR and MINE train
    networks for the inputs instead. ``val_loss`` is minus the sum rate.
    """

    halving_rounds = 20

    @takes(pose_capacity)
    def __init__(self, instance: CapacityInstance) -> None:
        channel = instance.model
        if not (
            isinstance(instance, SampledCapacityInstance) and isinstance(channel, SampledChannel)
        ):
            raise InputError("these rates are exact; use CapacityTask")
        super().__init__()
        self.adopt(instance)
        self.channel, self.data, kind = channel, ChannelData(), ESTIMATORS[instance.estimator]
        self.fingerprint = instance.simulator.fingerprint if instance.simulator else ""
        self.learning_rate, self.usual_batch_size = kind.learning_rate, kind.batch

        free, divergences = not instance.fixed_inputs, issubclass(kind, Divergences)
        by_network = free and divergences and isinstance(channel, AdditiveChannel)
        self.moves_laws = free and not divergences
        self.slots = SampledSlots(channel, instance, self.moves_laws or by_network, self.moves_laws)
        self.response = self._response() if instance.simulator else None
        rng = self.stream(_SETUP)
        self.network = InputTransformers(channel, len(self.slots.laws), rng) if by_network else None
        outputs = self._sample(2, rng).z.shape[-1]
        self.train_network(kind(self.laws, outputs, rng))
        self.prepared: tuple[Samples, list[Tensor]] | None = None  # the present round's
        self.seen: list[tuple[Uses, Tensor]] = []  # its batches, with their scores

    @property
    def laws(self) -> list[Slot]:
        return self.network.slots() if self.network else self.slots.laws

    def _sample(self, count: int, rng: np.random.Generator, slot: int | None = None) -> Samples:
        which = range(len(self.slots.laws)) if slot is None else [slot]
        return sample(self.laws, which, self.channel.simulate, count, rng)

    def _response(self) -> Array | None:
        """The simulator's outputs for fixed inputs and noise, unless it has noise of its own."""
        laws, simulate = self.slots.laws, self.channel.simulate
        first, again = (
            sample(laws, [0], simulate, _PROBES, self.stream(_SETUP, 2)).z for _ in range(2)
        )
        return first if np.array_equal(first, again) else None

    def training_samples(self, count: int) -> Samples:
        return self._sample(count, self.stream(_TRAINING, self.rounds, self.ranks.rank))

    def validation_samples(self, count: int) -> Samples:
        """With the same noise in every round, so that rounds can be compared closely."""
        return self._sample(count, self.stream(_VALIDATION, self.ranks.rank), self.slots.sum_rate)

    def use_data(self, data: object) -> None:
        if not isinstance(data, ChannelData):
            raise InputError("CapacityTask learns from a ChannelData, of entrolab.data.modules")
        self.data = data

    def before_learning(self) -> None:
        self.model.calibrate(self._sample(_CALIBRATION_SAMPLES, self.stream(_SETUP, 1)))
        for averaged, calibrated in zip(self.averaged.buffers(), self.model.buffers(), strict=True):
            averaged.copy_(calibrated)

    def objective(self, batch: object) -> Tensor:
        samples, rows = _uses(batch).samples, _uses(batch).rows
        if self.network:
            objective, scores = self._through(self.network, samples, rows)
        else:
            if not self.prepared or self.prepared[0] is not samples:
                self.prepared = samples, self.model.prepare(samples)
            objective, scores = self.model(samples, *(part[:, rows] for part in self.prepared[1]))
        self.seen.append((_uses(batch), scores.detach().double()))
        return objective

    def _through(
        self, network: InputTransformers, samples: Samples, rows: slice
    ) -> tuple[Tensor, Tensor]:
        """Critics raise their own objective, and the inputs' networks the weighted sum of rates."""
        noise = (samples.z - samples.x.sum(-1, keepdims=True))[:, rows]
        index = send(samples.index[:, rows].clip(0, ATOMS - 1), self.device)
        drawn = network().transpose(1, 2).gather(1, index)
        x = drawn.detach().requires_grad_()
        z = x.sum(-1, keepdim=True) + send(noise, x.device, x.dtype)
        assert isinstance(self.model, Divergences)
        objective, scores = self.model(samples, *self.model.prepare_uses(samples, x, z))
        aim = (scores.mean(-1) * self.model.tensor(self.slots.weights)).sum()
        (slope,) = torch.autograd.grad(aim, x, retain_graph=True)
        pace = 1 if self.rounds >= _WARM_UP else 0  # DDP expects a gradient for every parameter
        # This adds a gradient, and nothing to the value.
        return objective + pace * ((drawn - drawn.detach()) * slope).sum(), scores

    def validation_step(self, batch: object, batch_idx: int) -> None:
        samples = _uses(batch).samples
        scores = self.averaged(samples, *self.averaged.prepare(samples))[1][0, -1]
        self.log("val_loss", -scores.mean() / log(2), batch_size=len(scores), sync_dist=True)

    def close_round(self) -> Metrics:
        index = np.concatenate([uses.samples.index[:, uses.rows] for uses, _ in self.seen], 1)
        scores = to_arrays(torch.cat([scores for _, scores in self.seen], -1))
        self.prepared, self.seen = None, []
        if self.moves_laws and self.rounds >= _WARM_UP:
            self.slots.improve(index, scores, self.decay(self.rounds), self.ranks)
        sums = self.ranks.gather(scores[self.slots.sum_rate, -1].mean())
        return {"best": float(np.mean(sums) / np.log(2))}

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return self.slots.weights.size * self.usual_batch_size >= _GPU_SCORES

    def settled(self) -> bool:
        return self.rounds >= _ROUNDS

    def answer(self, final: bool) -> CapacityResult:
        return self.slots.measured(
            self.averaged, self.laws, lambda key: self.stream(key, self.rounds), final
        )

    def search_state(self) -> State:
        laws, velocity = self.slots.probabilities(), self.slots.velocity
        simulator = {"fingerprint": self.fingerprint, "response": self.response}
        return {"laws": laws, "velocity": velocity, **simulator}

    def load_search_state(self, state: State) -> None:
        edited = self.fingerprint and state["fingerprint"] not in ("", self.fingerprint)
        if edited or not _alike(self.response, state.get("response")):
            raise InputError("this is not the simulator that the run began with")
        self.slots.load(state["laws"], state["velocity"])


def _alike(ours: Array | None, saved: Array | None) -> bool:
    if ours is None or saved is None:
        return True
    same = ours.shape == saved.shape and np.isclose(ours, saved, 1e-4, 0).mean() >= _LEAST_AGREEMENT
    return bool(same)


def _uses(batch: object) -> Uses:
    if not isinstance(batch, Uses):
        raise InputError(
            "CapacityTask learns from a ChannelData, not from a loader of other batches"
        )
    return batch
