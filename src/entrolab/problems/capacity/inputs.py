"""Input laws of known density for sampled channels, and how they are improved."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from entrolab.information.channels import Law, Limits, tilted
from entrolab.information.vectors import Array
from entrolab.problems.capacity.channels import Family, SampledChannel


@dataclass(frozen=True)
class _Supports:
    bins: int = 512  # of a density
    points: int = 25
    point_tails: float = 2 / 3  # so few points cannot be spent on the far tails
    crowding: float = 1.7  # under a mean limit most of the mass is near 0, so points crowd there,
    crowded_span: float = 4  # if the span is this many times the mean
    quiet: float = 1e-4  # the share of its limit that a user spends while another has its turn


@dataclass(frozen=True)
class _Trial:
    """Sending inputs twice, to see how finely the channel tells them apart."""

    samples: int = 4096
    jitter: float = 1e-9  # breaks ties between equal outputs
    fine: float = 0.03  # an error in the input's quantile for which the points would be too few


@dataclass(frozen=True)
class _Step:
    momentum: float
    prior_samples: int  # shrinks the advantage of an input that was seldom drawn


_SUPPORTS, _TRIAL = _Supports(), _Trial()
_DENSITY_STEP = _Step(momentum=0.6, prior_samples=30)
# Mass points separate slowly, and their few probabilities can bear more noise than a density.
_POINTS_STEP = _Step(momentum=0.88, prior_samples=5)
_GROUPS = 24  # of a density's bins, whose scores are pooled
_DEEPEST_LOGIT = 40  # below the largest, so that a dead input can revive


def turns(limits: Limits) -> list[Limits]:
    """Limits for slots in which one user spends nearly all of its budget and the others wait."""
    if limits.users == 1 or not limits.has_cost_limits:
        return []
    shares = _SUPPORTS.quiet + np.eye(limits.users) * limits.users * (1 - _SUPPORTS.quiet)
    return [replace(limits, limits=(row * limits.limits).tolist()) for row in shares]


def widest_law(limits: Limits, user: int, family: Family) -> Law:
    """The law of most entropy within the limits, which assumes nothing about the channel."""
    if family == "points":
        low, high = limits.span(user, tails=_SUPPORTS.point_tails)
        places = np.linspace(0, 1, _SUPPORTS.points)
        if limits.exponent == 1 and high > _SUPPORTS.crowded_span * limits.limits[user]:
            places = places**_SUPPORTS.crowding
        points = low + (high - low) * places
        law = Law(points, np.gradient(points))
    else:
        edges, width = np.linspace(*limits.span(user), _SUPPORTS.bins + 1, retstep=True)
        law = Law(edges[:-1] + width / 2, np.ones(_SUPPORTS.bins), float(width))
    return _within_limit(limits, user, law, np.log(law.probabilities))


def _within_limit(limits: Limits, user: int, law: Law, logits: Array) -> Law:
    costs = limits.costs(law.points, law.width)
    logs, _ = tilted(logits[None], costs, np.ones(1), limits.limits[user], np.zeros(()))
    return replace(law, probabilities=np.exp(logs[0]))


def suited_family(channel: SampledChannel, rng: np.random.Generator) -> Family:
    """Mass points, which are optimal for most limited or coarse channels, unless some user's input
    can be told apart so finely that there would be too few of them."""
    ranks = (np.arange(_TRIAL.samples) + 0.5) / _TRIAL.samples
    for user in range(channel.users):
        x = np.zeros((_TRIAL.samples, channel.users))
        x[:, user] = widest_law(channel, user, "density").quantiles(ranks)[0]
        first, second = channel.simulate(x, rng), channel.simulate(x, rng)
        scale = first.std(0) + 1e-300
        first = first + _TRIAL.jitter * scale * rng.standard_normal(first.shape)
        nearest = KDTree(first / scale).query(second / scale)[1]
        if np.median(np.abs(ranks[nearest] - ranks)) < _TRIAL.fine:
            return "density"
    return "points"


def improved_law(
    limits: Limits, user: int, law: Law, totals: Array, counts: Array, velocity: Array, rate: float
) -> Law:
    """A Blahut-Arimoto step with momentum, from the sum and number of scores seen at each point.

    It needs no derivative of the channel. ``velocity`` is updated in place.
    """
    # The cost's part of the score is large and the limit cancels it: keep it out of the smoothing.
    costs = limits.costs(law.points, law.width)
    costs = costs - counts @ costs / counts.sum()
    price = 0.0
    if limits.has_cost_limits:
        price = max(0.0, totals @ costs / (counts @ costs**2 + 1e-300))
    totals = totals - price * costs * counts
    step = _DENSITY_STEP if law.width else _POINTS_STEP
    if law.width:
        # Neighbouring bins are pooled, in overlapping groups that widen towards the tails.
        place = np.cumsum(law.probabilities**0.5) - law.probabilities**0.5 / 2
        place = place / place[-1] * (_GROUPS - 1)
        groups = (1 - np.abs(place - np.arange(_GROUPS)[:, None])).clip(0)
        advantage = (groups @ totals / (groups @ counts + step.prior_samples)) @ groups
    else:
        advantage = totals / (counts + step.prior_samples)
    before = np.log(law.probabilities)
    logits = before + step.momentum * velocity + rate * (advantage + price * costs)
    moved = _within_limit(limits, user, law, np.maximum(logits, logits.max() - _DEEPEST_LOGIT))
    velocity[:] = (np.log(moved.probabilities) - before).clip(-1, 1)
    return moved
