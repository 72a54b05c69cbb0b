"""The limits on a channel's inputs, and input laws. Information here is in nats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from entrolab.information.vectors import Array

MAX_USERS = 4

# By the cost's exponent, in units of the limit's root: the law of most entropy has under 1e-6 of
# its mass beyond this reach.
_REACH = {1: 15, 2: 6}
_SPARE = {1: 20, 2: 4}  # under a low limit, the best input is rare and this large

_TILT_STEPS = 200
_TILT_TOLERANCE = 1e-11  # relative, and all on the side of less cost
_LEAST_VARIANCE = 1e-6  # relative; with less, Newton's step would be huge
_TILT_GROWTH = 4  # the most in one step
_TINY, _HUGE = 1e-300, 1e300


@dataclass(frozen=True)
class Law:
    """One user's input: atoms at ``points``, or with a ``width``, uniform bins centred there."""

    points: Array
    probabilities: Array
    width: float = 0.0

    @classmethod
    def silent(cls) -> Self:
        return cls(np.zeros(1), np.ones(1))

    def quantiles(self, uniform: Array) -> tuple[Array, Array]:
        """The monotone map from uniform noise to this law; also each value's atom or bin."""
        edges = np.cumsum(self.probabilities)
        index = np.searchsorted(edges, uniform * edges[-1], side="right").clip(max=len(edges) - 1)
        within = (edges[index] - uniform * edges[-1]) / self.probabilities[index]
        return self.points[index] + self.width * (0.5 - within.clip(0, 1)), index


Slot = Sequence[Law]
"""What the users send, independently, during one share of the time."""
Simulator = Callable[[Array, np.random.Generator], Array]
"""From inputs, (samples, users), to outputs, (samples, dimensions)."""


@dataclass(frozen=True)
class Limits:
    """What the users may send."""

    peaks: Sequence[float]  # of |x|, in every slot; inf for none
    limits: Sequence[float]  # of the cost, on average over slots; inf for none
    exponent: int  # the cost is x² for a power limit and x for a mean limit
    signed: bool

    @property
    def users(self) -> int:
        return len(self.peaks)

    @property
    def has_peaks(self) -> bool:
        return bool(np.isfinite(self.peaks).all())

    @property
    def has_cost_limits(self) -> bool:
        return bool(np.isfinite(self.limits).all())

    def costs(self, points: Array, width: float = 0.0) -> Array:
        """Of each atom, or the mean over each bin of this ``width``."""
        return points if self.exponent == 1 else points**2 + width**2 / 12

    def slot_costs(self, slot: Slot) -> Array:
        """Each user's mean cost."""
        return np.array([law.probabilities @ self.costs(law.points, law.width) for law in slot])

    def span(self, user: int, tails: float = 1.0, spare: float = 0.0) -> tuple[float, float]:
        """Where to look for a user's input: up to its peak, or ``spare`` beyond a share ``tails``
        of the reach of the law of most entropy."""
        reach = _REACH[self.exponent] * self.limits[user] ** (1 / self.exponent)
        top = min(self.peaks[user], tails * reach + spare)
        return -top if self.signed else 0.0, top

    def exact_span(self, user: int) -> tuple[float, float]:
        """With room for the rare, large inputs that are best under a low limit."""
        return self.span(user, spare=_SPARE[self.exponent])


@dataclass(frozen=True)
class Converse:
    """An upper bound on a sum rate, and its certificate: an output law q and cost multipliers.

    q is the output of ``law`` plus, where there is no peak, of ``tail_mass`` spread as an
    exponential from ``tail_start`` whose rate is the multiplier. With ``closed_form``, q is normal.
    """

    value: float
    law: Law
    multipliers: Array
    tail_mass: float = 0.0
    tail_start: float = 0.0
    closed_form: bool = False


def tilted(
    logits: Array, costs: Array, shares: Array, limit: float, tilt: Array
) -> tuple[Array, Array]:
    """The log-probabilities nearest to ``logits``, (..., slots, points), that meet a cost limit.

    They are logits - θ·costs for the least θ ≥ 0 at which the average over slots, by ``shares``,
    is within ``limit``. Also returns θ, for which ``tilt`` is a first guess.
    """
    limit = min(limit, _HUGE)
    low, high = np.zeros_like(tilt), np.full_like(tilt, inf)
    for _ in range(_TILT_STEPS):
        logs = logits - tilt[..., None, None] * costs
        logs -= logs.max(-1, keepdims=True)
        weights = np.exp(logs)
        total = weights.sum(-1)
        means = (weights * costs).sum(-1) / total
        average = (shares * means).sum(-1) + _TINY
        excess = np.log(average / limit) + _TILT_TOLERANCE
        active = (np.abs(excess) > _TILT_TOLERANCE) & ((excess > 0) | (tilt > 0))
        if not active.any():
            break
        low, high = np.where(excess > 0, tilt, low), np.where(excess > 0, high, tilt)
        variance = (shares * ((weights * costs**2).sum(-1) / total - means**2)).sum(-1)
        variance = np.maximum(variance, _LEAST_VARIANCE * average**2 + _TINY)
        newton = (tilt + excess * average / variance).clip(0)
        newton = np.minimum(newton, _TILT_GROWTH * tilt + _TILT_GROWTH / max(limit, _TINY))
        bracketed = (newton < high) & ((newton > low) | (low == 0))
        bisection = (low + np.minimum(high, _HUGE)) / 2
        tilt = np.where(active, np.where(bracketed, newton, bisection), tilt)
    return logs - np.log(total)[..., None], tilt


def draw(slots: Sequence[Slot], count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Inputs, (slots, count, users), and their atoms or bins. Each user has its own noise; slots
    share it, so that they can be compared closely."""
    noise = rng.random((len(slots[0]), count))
    drawn = [[law.quantiles(u) for law, u in zip(slot, noise, strict=True)] for slot in slots]
    x, index = (np.array([[user[i] for user in slot] for slot in drawn]) for i in (0, 1))
    return x.transpose(0, 2, 1), index.transpose(0, 2, 1)
