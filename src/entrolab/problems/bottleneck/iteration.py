"""The Blahut-Arimoto iteration of the information bottleneck, for a batch of problems at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from entrolab.information.vectors import TINY, Array
from entrolab.problems.bottleneck.encoders import LOG_FLOOR, Source

MOST_BETA = 1e9
"""The multiplier that stands for infinity."""


@dataclass(frozen=True)
class _Settings:
    least_probability: float = 1e-50  # keeps logarithms finite, in padding too
    stride: float = 4.0  # the most that an extrapolation changes a log-probability
    reach_factor: int = 3  # the reach grows by this after a good leap, and shrinks after a bad one
    rounding: float = 1e-15  # a leap may lose this much and still be good
    newton_steps: int = 3  # on the multiplier, before each step at a given rate
    newton_stride: float = 0.5  # the most that one of them changes ln β
    least_beta: float = 1e-3


_SETTINGS = _Settings()


class Progress(NamedTuple):
    """Where each problem of a batch has got to."""

    symbols: Array  # p(t, y), of shape (batch, T, Y), padded with rows of next to no weight
    betas: Array
    reach: Array  # the new limits of extrapolation
    gains: Array  # of the objective over the last half of the cycles, in nats


class Iteration:
    """A state is ln p(t, y), of shape (batch, T, Y). Nothing here waits for the device."""

    def __init__(self, source: Source, device: torch.device) -> None:
        self.joint, self.prior, self.channel = (
            torch.as_tensor(np.ascontiguousarray(part), device=device)
            for part in (source.joint, source.prior, source.channel.T)
        )

    def run(
        self, starts: list[Array], betas: Array, rates: Array | None, reach: Array, cycles: int
    ) -> Progress:
        """Raise I(T;Y) − I(X;T)/β by accelerated steps (SQUAREM), none of which lowers it.

        Args:
            starts: p(t, y) of each problem; they may differ in their numbers of symbols.
            betas: The multipliers, of shape (batch,).
            rates: In nats. If given, each multiplier is adjusted at every step to hold its rate.
            reach: The longest extrapolation that each problem may try at first.
            cycles: Each is two steps, a leap along them, and a third step.
        """
        shape = len(starts), max(map(len, starts)), self.joint.shape[1]
        padded = np.full(shape, _SETTINGS.least_probability)
        for row, start in zip(padded, starts, strict=True):
            row[: len(start)] += start
        state, beta, limit = (self.joint.new_tensor(a) for a in (np.log(padded), betas, reach))
        rate = None if rates is None else self.joint.new_tensor(rates)
        values = []
        for _ in range(cycles):
            once, beta, _ = self._step(state, beta, rate)
            twice, beta, value = self._step(once, beta, rate)
            leap, length = _extrapolated(state, once, twice, limit)
            landed, adjusted, reached = self._step(leap, beta, rate)
            good = reached >= value - _SETTINGS.rounding
            state = torch.where(good[:, None, None], landed, twice)
            beta = torch.where(good, adjusted, beta)
            longer = limit.maximum(_SETTINGS.reach_factor * length)
            shorter = (length / _SETTINGS.reach_factor).clamp(min=1)
            limit = torch.where(good, longer, shorter)
            values.append(reached.maximum(value))
        gains = values[-1] - values[cycles // 2 - 1]
        return Progress(*(part.cpu().numpy() for part in (state.exp(), beta, limit, gains)))

    def _step(
        self, state: Tensor, beta: Tensor, rate: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The next state and multiplier, and the present state's objective, less H(Y)."""
        weights = state.logsumexp(2, keepdim=True)
        decoders = state - weights
        if rate is not None:
            fits = decoders @ self.channel
            for _ in range(_SETTINGS.newton_steps):
                beta = self._towards(rate, beta, weights, fits)
        logits = torch.addcmul(weights, beta[:, None, None], decoders) @ self.channel
        encoder, log_sums = _softmax(logits)
        value = (log_sums @ self.prior + (0 if rate is None else rate)) / beta
        return (encoder @ self.joint).log(), beta, value

    def _towards(self, rate: Tensor, beta: Tensor, weights: Tensor, fits: Tensor) -> Tensor:
        """A Newton step to the multiplier at which the encoder has this rate."""
        encoder, log_sums = _softmax(torch.addcmul(weights, beta[:, None, None], fits))
        mean = (encoder * fits).sum(1)
        variance = (encoder * (fits - mean[:, None]).square()).sum(1) @ self.prior
        shortfall = rate - (beta * (mean @ self.prior) - log_sums @ self.prior)
        change = shortfall / (beta.square() * variance + TINY)  # d rate / d ln β is β²·variance
        change = change.clamp(-_SETTINGS.newton_stride, _SETTINGS.newton_stride)
        return (beta * change.exp()).clamp(_SETTINGS.least_beta, MOST_BETA)

    def peaks(self, decoders: Array, beta: float, dual: Array, steps: int) -> tuple[Array, Array]:
        """Climb ln D(r) = ln Σ exp(dual_x + β·Σ p(y|x) ln r_y) from each decoder.

        Returns:
            Where each ends, of shape (decoders, Y), and its height before the last step. A decoder
            above 0 is a symbol that is missing.
        """
        points, offsets = self.joint.new_tensor(decoders), self.joint.new_tensor(dual)
        for _ in range(steps):
            logs = points.clamp(min=_SETTINGS.least_probability).log()
            shares, heights = _softmax(torch.addmm(offsets, logs, self.channel, alpha=beta))
            points = shares @ self.channel.T
        return points.cpu().numpy(), heights.cpu().numpy()


def _extrapolated(
    state: Tensor, once: Tensor, twice: Tensor, limit: Tensor
) -> tuple[Tensor, Tensor]:
    """SQUAREM's leap to state + 2a·r + a²·v, and its length a = ‖r‖/‖v‖, from 1 to ``limit``.

    r and v are the first and second differences of the three states; the norms weigh by p(t, y).
    """
    first = once - state
    second = twice - 2 * once + state
    weights = twice.exp()
    first_size, second_size = ((weights * d.square()).sum((1, 2)) for d in (first, second))
    length = (first_size / (second_size + TINY)).sqrt().clamp(min=1).minimum(limit)
    a = length[:, None, None]
    beyond = state + a * (2 * first + a * second) - twice
    leap = twice + beyond.clamp(-_SETTINGS.stride, _SETTINGS.stride)
    leap -= leap.logsumexp((1, 2), keepdim=True)
    return leap, length


def _softmax(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Along axis 1, in place, with the logarithms of the sums."""
    top = logits.amax(1, keepdim=True)
    odds = logits.sub_(top).clamp_(min=LOG_FLOOR).exp_()
    sums = odds.sum(1, keepdim=True)
    return odds.mul_(sums.reciprocal()), (top + sums.log()).squeeze(1)
