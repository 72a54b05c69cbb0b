"""The time slots of a sampled channel: their input laws, and the region that they reach."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from entrolab.hardware.tensors import to_arrays
from entrolab.information.channels import Converse, Law, Limits, Slot
from entrolab.information.vectors import Array, Subset
from entrolab.models.estimators import Estimator
from entrolab.problems.capacity import inputs, region
from entrolab.problems.capacity.channels import KnownChannel, SampledChannel
from entrolab.problems.capacity.converses import converses
from entrolab.problems.capacity.instance import SampledCapacityInstance
from entrolab.problems.capacity.rates import slot_rates
from entrolab.problems.capacity.result import CapacityResult, capacity_result
from entrolab.search.rounds import Ranks

_LEAST_SPREAD = 0.3  # scores are divided by their spread, since weak channels need longer steps
_FAILURE = 0.05  # shared among all the lower limits of a run
_FEWER_SAMPLES = 16  # times fewer, to choose the slots and for an answer that is not final
_LEAST_RATE = 1e-6  # a poor estimate still beats silence
_CHOICE, _FINAL = 2, 3  # random streams


class SampledSlots:
    """One slot for each weighted sum of the rates, and one for each user's turn.

    Args:
        aimed: Whether inputs are trained at all. If not, one slot serves every sum.
        moved: Whether ``improve`` trains them; networks may do it instead.

    Attributes:
        weights: (slots, subsets): the sum that each slot aims at.
        sum_rate: The slot that aims at the sum of all the rates.
    """

    def __init__(
        self, channel: SampledChannel, instance: SampledCapacityInstance, aimed: bool, moved: bool
    ) -> None:
        self.channel, self.estimator, users = channel, instance.estimator, channel.users
        self.directions = region.directions(users, instance.resolution)
        if not instance.resolution:
            aims = np.ones((1, users))
        else:
            aims = self.directions if aimed else self.directions[-1:]
        turns = inputs.turns(channel) if moved and instance.resolution else []
        self.limits: list[Limits] = [*[channel] * len(aims), *turns]
        self.weights = region.subset_weights(np.r_[aims, np.eye(users)[: len(turns)]])
        self.sum_rate = int(self.weights[:, -1].argmax())
        self.laws: list[Slot] = [
            [inputs.widest_law(limits, user, instance.family) for user in range(users)]
            for limits in self.limits
        ]
        self.velocity = np.zeros((len(self.laws), users, len(self.laws[0][0].points)))

    @cached_property
    def bounds(self) -> dict[Subset, Converse]:
        return converses(self.channel)

    def improve(self, index: Array, scores: Array, rate: float, ranks: Ranks) -> None:
        """Move each law towards the inputs that scored well, on all ranks together.

        Args:
            index: (slots, samples, users): each input's atom or bin.
            scores: (slots, subsets, samples), in nats.
        """
        slots, users, size = self.velocity.shape
        sums = np.einsum("ms,msb->mb", self.weights, scores)
        sums = (sums - sums.mean(1, keepdims=True)) / sums.std(1, keepdims=True).clip(_LEAST_SPREAD)
        cells = (index + size * np.arange(slots * users).reshape(slots, 1, users)).ravel()
        tallies = [np.bincount(cells, w, self.velocity.size) for w in (sums.repeat(users), None)]
        totals, counts = np.sum(ranks.gather(tallies), axis=0).reshape(2, slots, users, size)

        def improved(slot: int, user: int) -> Law:
            seen = totals[slot, user], counts[slot, user], self.velocity[slot, user]
            return inputs.improved_law(self.limits[slot], user, self.laws[slot][user], *seen, rate)

        self.laws = [[improved(slot, user) for user in range(users)] for slot in range(slots)]

    def probabilities(self) -> Array:
        """(slots, users, points)."""
        return np.array([[law.probabilities for law in slot] for slot in self.laws])

    def load(self, probabilities: Array, velocity: Array) -> None:
        self.velocity = velocity
        self.laws = [
            [replace(law, probabilities=p) for law, p in zip(slot, saved, strict=True)]
            for slot, saved in zip(self.laws, probabilities, strict=True)
        ]

    def measured(
        self,
        model: Estimator,
        trained: Sequence[Slot],
        stream: Callable[[int], np.random.Generator],
        final: bool,
    ) -> CapacityResult:
        """Choose the time sharing of the ``trained`` slots, and measure it on other samples."""
        channel = self.channel
        slots = [[Law.silent()] * channel.users, *trained]
        count = model.final_samples if final else model.final_samples // _FEWER_SAMPLES
        shares = self._time_sharing(model, slots, count // _FEWER_SAMPLES, stream(_CHOICE))
        used = np.flatnonzero(shares[:, 1:].any(0))
        metrics = model.measure(trained, used.tolist(), channel.simulate, count, stream(_FINAL))
        guaranteed, known = model.bound.score_range is not None, isinstance(channel, KnownChannel)
        rates, lows, exact = np.zeros((3, len(slots), self.weights.shape[1]))
        for slot, metric in zip(used + 1, metrics, strict=True):
            rates[slot] = metric.mean()
            if guaranteed:
                failure = _FAILURE / (len(used) * rates.shape[1])
                lows[slot] = metric.lower_limit(failure, model.terms())
            if isinstance(channel, KnownChannel):
                exact[slot] = slot_rates(channel, slots[slot])
        return capacity_result(
            channel,
            self.directions,
            slots,
            shares,
            region.monotone(rates),
            lows=region.monotone(lows).clip(0) if guaranteed else None,
            quadrature=exact if known else None,
            converses=self.bounds,
            estimator=self.estimator,
            guarantee="95% confidence" if guaranteed else "none",
            weights=None if known else to_arrays(dict(model.state_dict())),
            samples=count,
        )

    def _time_sharing(
        self, model: Estimator, slots: list[Slot], count: int, rng: np.random.Generator
    ) -> Array:
        """(directions, slots), by a quick measurement. Slot 0 is silence."""
        every = range(len(slots) - 1)
        metrics = model.measure(slots[1:], every, self.channel.simulate, count, rng)
        rates = np.zeros((len(slots), self.weights.shape[1]))
        rates[1:] = region.monotone(np.array([m.mean() for m in metrics])).clip(_LEAST_RATE)
        return region.best_shares(
            self.channel, slots, rates, region.subset_weights(self.directions)
        )
