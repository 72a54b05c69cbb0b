"""Mirror ascent on weighted sums of rates, over independent inputs and their time sharing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import log_softmax

from entrolab.information.channels import Limits, tilted
from entrolab.information.vectors import Array
from entrolab.problems.capacity.rates import Rates


@dataclass(frozen=True)
class _Rule:
    floor: float = -60.0  # of a log-probability, so that a dead input can revive
    momentum: float = 0.9
    growth: float = 1.1  # of a restart's rate after a step that helped
    backoff: float = 0.6  # and after one that did not
    rates: tuple[float, float] = (0.05, 1e4)
    rounding: float = 1e-14  # a loss this small is none


_RULE = _Rule()


@dataclass(frozen=True)
class Ascent:
    """Every array has one row per restart, then one per slot."""

    logs: list[Array]  # each user's log-probabilities, then the slots' log-shares
    values: Array  # (restarts,)


def ascend(
    channel: Limits,
    rates: Rates,
    grids: Sequence[Array],
    weights: Array,
    start: list[Array],
    steps: int,
) -> Ascent:
    """``weights`` are each restart's, over the subsets. A step that loses is taken back.

    With a rate of 1 and no momentum, a step is one of Blahut and Arimoto's.

    Returns:
        Where each restart has arrived from the logits ``start``, and its weighted sum in nats.
    """
    count, costs = len(weights), [channel.costs(grid) for grid in grids]
    limited = [user for user, limit in enumerate(channel.limits) if np.isfinite(limit)]
    barred = [
        np.where(grid <= peak, 0, -np.inf) for grid, peak in zip(grids, channel.peaks, strict=True)
    ]

    def assess(logits: list[Array], tilts: Array) -> tuple[Ascent, list[Array], Array]:
        """The nearest laws within the limits, the gradient there, and the limits' tilts."""
        logs = [log_softmax(part, -1).clip(_RULE.floor) for part in logits]
        shares, tilts = np.exp(logs[-1]), tilts.copy()
        for user, bar in enumerate(barred):
            logs[user] = log_softmax(logits[user] + bar, -1)
            if user in limited:
                logs[user], tilts[user] = tilted(
                    logs[user], costs[user], shares, channel.limits[user], tilts[user]
                )
        laws = [torch.from_numpy(np.exp(part)).flatten(0, 1).requires_grad_() for part in logs[:-1]]
        with torch.enable_grad():
            found = rates(laws).unflatten(0, shares.shape)
            sums = (found * torch.from_numpy(weights)[:, None]).sum(-1)
            slopes = [
                g.unflatten(0, shares.shape).numpy() for g in torch.autograd.grad(sums.sum(), laws)
            ]
        slopes.append(sums.detach().numpy())
        logs = [part.clip(_RULE.floor) for part in logs]
        return Ascent(logs, (shares * slopes[-1]).sum(1)), slopes, tilts

    now, slopes, prices = assess(start, np.zeros((channel.users, count)))
    prices[:] = 0
    rate, before = np.ones(count), now.logs
    for _ in range(steps):
        paid = sum(
            prices[user][:, None] * (np.exp(now.logs[user]) @ costs[user]) for user in limited
        )
        logits = [
            part + _RULE.momentum * (part - old) + _per_row(rate, slope) * slope
            for part, old, slope in zip(
                now.logs, before, [*slopes[:-1], slopes[-1] - paid], strict=True
            )
        ]
        trial, trial_slopes, tilts = assess(logits, prices * rate)
        gained = trial.values >= now.values - _RULE.rounding
        before, prices = now.logs, np.where(gained, tilts / rate, prices)
        logs = _chosen(gained, trial.logs, now.logs)
        now = Ascent(logs, np.where(gained, trial.values, now.values))
        slopes = _chosen(gained, trial_slopes, slopes)
        rate = (rate * np.where(gained, _RULE.growth, _RULE.backoff)).clip(*_RULE.rates)
    return now


def _per_row(values: Array, like: Array) -> Array:
    return values.reshape(-1, *(1,) * (like.ndim - 1))


def _chosen(take_new: Array, news: list[Array], olds: list[Array]) -> list[Array]:
    return [np.where(_per_row(take_new, n), n, o) for n, o in zip(news, olds, strict=True)]
