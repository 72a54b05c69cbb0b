"""A slot's rates on a channel of known density, differentiable in the input probabilities."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import e, log, pi

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from entrolab.information.channels import Law, Slot
from entrolab.information.vectors import Array, subsets
from entrolab.problems.capacity.channels import (
    OUTPUT_STEP,
    KnownChannel,
    PoissonChannel,
    TableChannel,
)

Rates = Callable[[Sequence[Tensor]], Tensor]
"""From each user's probabilities, (batch, points), to (batch, subsets) rates in nats."""

_SEARCH_STEP = 2 * OUTPUT_STEP  # a search needs fewer digits than a claim
_NOISE_SPAN = 18  # deviations added to the sum's range, so that its density does not wrap round
_HIGHEST_FREQUENCY = 8.6  # beyond it, the noise's characteristic function is under 1e-16
_LEAST_MASS = 1e-17  # so that an empty cell has a finite gradient


def rate_function(channel: KnownChannel, supports: Slot, step: float = _SEARCH_STEP) -> Rates:
    """For laws on the points and widths of ``supports``; ``step`` is the quadrature's."""
    if isinstance(channel, TableChannel | PoissonChannel):
        return _TableRates(channel.output_laws(supports))
    return _AdditiveRates(supports, step)


def slot_rates(channel: KnownChannel, slot: Slot) -> Array:
    """I(X_S; Z | the other inputs) in nats, for each subset S of the users."""
    used = [law.probabilities > 0 for law in slot]
    laws = [Law(a.points[m], a.probabilities[m], a.width) for a, m in zip(slot, used, strict=True)]
    batch = [torch.tensor(law.probabilities)[None] for law in laws]
    return rate_function(channel, laws, OUTPUT_STEP)(batch)[0].numpy().clip(0)


def _entropy(probabilities: Tensor) -> Tensor:
    return -(probabilities * probabilities.clamp_min(1e-300).log()).sum(-1)


class _AdditiveRates:
    """A receiver subtracts the inputs that it knows, so a rate is h(Σ X_S + N) - h(N). The sum's
    density is the inverse transform of a product of characteristic functions."""

    def __init__(self, supports: Slot, step: float) -> None:
        period = sum(np.ptp(law.points) + law.width for law in supports) + _NOISE_SPAN
        self.size, self.step = next_fast_len(int(period / step), real=True), step
        count = int(_HIGHEST_FREQUENCY * self.size * step / (2 * pi))
        frequencies = 2 * pi / (self.size * step) * np.arange(count)
        self.noise = torch.tensor(np.exp(-(frequencies**2) / 2))
        self.waves = []
        for law in supports:
            of_bin = np.sinc(frequencies * law.width / (2 * pi))
            waves = np.exp(-1j * np.outer(law.points, frequencies)) * of_bin
            self.waves.append(torch.view_as_real(torch.from_numpy(waves)).flatten(1))

    def __call__(self, probabilities: Sequence[Tensor]) -> Tensor:
        own = [
            torch.view_as_complex((p @ waves).unflatten(1, (-1, 2)))
            for p, waves in zip(probabilities, self.waves, strict=True)
        ]
        sums = [reduce(torch.mul, (own[user] for user in s), self.noise) for s in subsets(len(own))]
        masses = torch.fft.irfft(torch.stack(sums, 1), self.size).clamp_min(0) + _LEAST_MASS
        return _entropy(masses) + log(self.step) - log(2 * pi * e) / 2


class _TableRates:
    """A rate is H(Z | the inputs outside S) - H(Z | all inputs)."""

    def __init__(self, table: Array) -> None:
        self.table = torch.tensor(table)
        self.noise = _entropy(self.table)

    def __call__(self, probabilities: Sequence[Tensor]) -> Tensor:
        users = list(range(len(probabilities)))
        batch, output = len(users), len(users) + 1  # einsum's labels for those axes

        def averaged(table: Tensor, axes: list[int], over: Sequence[int]) -> Tensor:
            for user in over:
                rest = [batch, *(axis for axis in axes if axis not in (batch, user))]
                table = torch.einsum(table, axes, probabilities[user], [batch, user], rest)
                axes = rest
            return table

        noise, rates = averaged(self.noise, users, users), []
        mixed: dict[tuple[int, ...], tuple[Tensor, list[int]]] = {
            (): (self.table, [*users, output])
        }
        for subset in subsets(len(users)):
            known = [user for user in users if user not in subset]
            mixed[subset] = averaged(*mixed[subset[:-1]], subset[-1:]), [batch, *known, output]
            rates.append(averaged(_entropy(mixed[subset][0]), [batch, *known], known) - noise)
        return torch.stack(rates, 1)
