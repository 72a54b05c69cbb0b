"""From the rates of time slots to a capacity region.

A slot has one rate I(X_S; Z | the other inputs) for each subset S of the users, in size order.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import numpy as np

from entrolab.information.channels import Limits, Slot
from entrolab.information.vectors import Array, membership

_TOLERANCES = (1e-10, 1e-9, 1e-7)  # of the linear programme: nearly equal slots defeat the tightest
_LEAST_SHARE = 1e-12
_MARGIN = 1e-15  # so that rounding breaks no limit


def directions(users: int, resolution: int) -> Array:
    """Weights of the users' rates, the largest being 1. Each subset's own sum comes first."""
    resolution = max(1, resolution)
    grid = [w for w in product(range(resolution + 1), repeat=users) if max(w) == resolution]
    weights = np.array(grid, float) / resolution
    return np.concatenate([membership(users), weights[np.any(weights % 1 > 0, axis=1)]])


def subset_weights(weights: Array) -> Array:
    """The coefficients of a slot's rates in its best weighted sum, by successive decoding."""
    inside = membership(weights.shape[-1]).astype(bool)
    least = np.where(inside, weights[..., None, :], np.inf).min(-1)
    return (least - np.where(inside, 0, weights[..., None, :]).max(-1)).clip(0)


def orders(weights: Array) -> Iterator[tuple[int, ...]]:
    """Each order of the users by falling weight; equal weights give several."""
    for order in permutations(range(len(weights))):
        if np.all(np.diff(weights[list(order)]) <= 0):
            yield order


def monotone(rates: Array) -> Array:
    """Raise each subset's rate, on the last axis, to the largest of its own subsets'.

    With independent inputs the true rates are in this order, so lower bounds stay lower bounds.
    """
    inside = membership(rates.shape[-1].bit_length())
    contains = np.all(inside[:, None] >= inside, axis=2)
    return np.where(contains, rates[..., None, :], -np.inf).max(-1)


def corner(rates: Array, order: tuple[int, ...]) -> Array:
    """Give each user in turn all that is left. The point obeys every bound, even noisy ones."""
    inside, point = membership(len(order)), np.zeros(len(order))
    for user in order:
        point[user] = max(0.0, (rates - inside @ point)[inside[:, user] > 0].min())
    return point


def best_shares(channel: Limits, slots: Sequence[Slot], rates: Array, weights: Array) -> Array:
    """(weights, slots): the best time sharing for each row of subset weights. Slot 0 is silence."""
    costs = np.array([channel.slot_costs(slot) for slot in slots])
    return np.array(
        [_time_sharing(rates @ row, costs, np.array(channel.limits)) for row in weights]
    )


def _time_sharing(values: Array, costs: Array, limits: Array) -> Array:
    """The shares of time that maximise the mean of ``values`` within the average cost limits.

    Slot 0 must cost nothing: it absorbs the solver's tolerance, so that the limits hold exactly.
    """
    from scipy.optimize import linprog

    limited = np.isfinite(limits)
    loads = costs[:, limited].T / limits[limited, None]
    ones = np.ones((1, len(values)))
    for tolerance in _TOLERANCES:
        options = {f"{side}_feasibility_tolerance": tolerance for side in ("primal", "dual")}
        shares = linprog(-values, loads, np.ones(len(loads)), ones, [1], options=options).x
        if shares is not None:
            break
    shares = np.where(shares > _LEAST_SHARE, shares, 0)
    shares /= shares.sum()
    if (load := (loads @ shares).max(initial=0)) > 1:
        shares *= (1 - _MARGIN) / load
        shares[0] += 1 - shares.sum()
    return shares
