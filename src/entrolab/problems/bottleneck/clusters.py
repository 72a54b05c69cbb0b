"""The deterministic bottleneck: each x belongs to one cluster, so the rate is H(T)."""

from math import log

import numpy as np
from scipy.special import entr

from entrolab.hardware.compiled import compiled
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

MOST_ENUMERATED = 10
"""The most inputs whose clusterings are all tried; ten have 115,975."""

_LEAST_GAIN = 1e-14  # in relevance; less is rounding
_EMPTY = 1e-200  # a probability up to this counts as 0
_PENALTY = 1e3  # for each nat of H(T) above the limit
_STAYING_BONUS = 1e-13  # so that rounding alone moves nothing
_FEWEST_SWEEPS = 4
_MOST_SWEEPS = 60
_SWEEP_WORK = 10**9  # |X|·|Y|·|T| summed over the sweeps beyond the fewest


def unbeaten_clusterings(joint: Array, cap: int | None) -> Labels:
    """Of all clusterings into at most ``cap`` clusters, those that no other beats.

    Returns:
        Each x's cluster, of shape (clusterings, X), by rising rate and relevance.
    """
    n = len(joint)
    labels = _all_clusterings(n, cap or n)
    # A cluster is a subset of X, written as a bit mask, so its terms can be looked up.
    subset_sums = ((np.arange(2**n)[:, None] >> np.arange(n)) & 1) @ joint
    clusters = np.column_stack([(labels == t) @ (1 << np.arange(n)) for t in range(n)])
    rates = entr(subset_sums.sum(axis=1))[clusters].sum(axis=1)
    joint_entropies = entr(subset_sums).sum(axis=1)[clusters].sum(axis=1)
    order = rates.argsort(kind="stable")
    gains = (rates - joint_entropies)[order]  # I(T;Y) − H(Y)
    best_before = np.maximum.accumulate(np.r_[-np.inf, gains[:-1]])
    return labels[order[gains > best_before + _LEAST_GAIN]]


def _all_clusterings(n: int, most: int) -> Labels:
    labels = np.zeros((1, 1), int)
    for _ in range(n - 1):  # each x joins a cluster or opens the next
        rows, last = np.nonzero(np.arange(most) <= labels.max(axis=1, keepdims=True) + 1)
        labels = np.column_stack([labels[rows], last])
    return labels


@compiled(inline="always")
def _plogp(p: float) -> float:
    return p * log(p) if p > _EMPTY else 0.0


@compiled()
def reassigned(
    joint: Array, labels: Labels, most: int, slope: float, limit: float, order: Labels
) -> Labels:
    """Move one x at a time to its best cluster, while I(T;Y) − slope·H(T) grows.

    Args:
        joint: p(x, y).
        labels: The cluster that each x starts in, below ``most``.
        most: How many clusters there may be.
        slope: 1/β.
        limit: H(T) above this, in nats, is heavily penalised.
        order: In which each sweep visits the x.

    Returns:
        The new labels.
    """
    inputs, outputs = joint.shape
    labels = labels.copy()
    sizes = np.zeros(most, np.int64)
    sums = np.zeros((most, outputs))  # p(t, y)
    weights = np.zeros(most)  # p(t)
    prior = np.zeros(inputs)
    for x in range(inputs):
        sizes[labels[x]] += 1
        for y in range(outputs):
            sums[labels[x], y] += joint[x, y]
            weights[labels[x]] += joint[x, y]
            prior[x] += joint[x, y]
    terms = np.zeros((most, outputs))  # p(t, y)·ln p(t, y)
    entropy = 0.0  # H(T)
    for t in range(most):
        entropy -= _plogp(weights[t])
        for y in range(outputs):
            terms[t, y] = _plogp(sums[t, y])

    for _ in range(min(_MOST_SWEEPS, _FEWEST_SWEEPS + _SWEEP_WORK // (inputs * outputs * most))):
        moved = False
        for x in order:
            # Take x out.
            home = labels[x]
            entropy += _plogp(weights[home]) - _plogp(weights[home] - prior[x])
            weights[home] -= prior[x]
            sizes[home] -= 1
            for y in range(outputs):
                sums[home, y] -= joint[x, y]
                terms[home, y] = _plogp(sums[home, y])

            # Try each cluster. The empty ones are all alike, so one stands for them.
            best, highest = home, -np.inf
            tried_empty = sizes[home] == 0
            for t in range(most):
                if sizes[t] == 0 and t != home:
                    if tried_empty:
                        continue
                    tried_empty = True
                added = _plogp(weights[t]) - _plogp(weights[t] + prior[x])
                value = (1 - slope) * added - _PENALTY * max(0.0, entropy + added - limit)
                for y in range(outputs):
                    if joint[x, y] > 0:
                        value += _plogp(sums[t, y] + joint[x, y]) - terms[t, y]
                if t == home:
                    value += _STAYING_BONUS
                if value > highest:
                    best, highest = t, value

            # Put x into the best.
            entropy += _plogp(weights[best]) - _plogp(weights[best] + prior[x])
            labels[x] = best
            if best != home:
                moved = True
            weights[best] += prior[x]
            sizes[best] += 1
            for y in range(outputs):
                sums[best, y] += joint[x, y]
                terms[best, y] = _plogp(sums[best, y])
        if not moved:
            break
    return labels
