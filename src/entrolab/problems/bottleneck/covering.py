"""Upper bounds of the information bottleneck curve, in nats.

For any numbers v_x and β > 0, with D(r) = Σ_x exp(v_x + β·Σ_y p(y|x) ln r_y),

    IB(R) ≤ R/β + H(Y) + (ln max_r D(r) − H(X) − E v_X)/β.
"""

from dataclasses import dataclass
from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from entrolab.hardware.compiled import compiled
from entrolab.information.vectors import TINY, Array
from entrolab.problems.bottleneck.encoders import LOG_FLOOR, Source

SLACKS = {1: 1e-8, 2: 1e-8, 3: 1e-6, 4: 8e-6, 5: 1e-4}
"""The gap to aim for, by min(|X|, |Y|)."""
MOST_PAIRS = 2000**2
"""The largest |X|² for the bounds that compare every two rows of the channel."""

_DEEPEST = 200  # cells on the stack of the branch and bound
_NEGLIGIBLE = 20  # a term of D this many nats below the largest is not exponentiated,
_NEGLIGIBLE_SHARE = 2.1e-9  # but replaced by this, which is just above exp(−20)


@dataclass(frozen=True)
class _Settings:
    work: float = 4e8  # of one branch and bound: cells times the cost of one
    fewest_cells: float = 2e4  # however large the table is
    loosening: int = 10  # the factor on the slack each time that the cells run out
    overlap_betas: tuple[float, float, int] = (1.5, 1e5, 24)  # from, to, and how many
    balancing_steps: int = 30  # the bound holds after any number; more only tighten it


_SETTINGS = _Settings()


class OverlapBound(NamedTuple):
    beta: float
    dual: Array  # v
    log_peak: float  # at least ln max D


def intercept(source: Source, beta: float, dual: Array, log_peak: float) -> float:
    """The bound at R = 0, H(Y) + (``log_peak`` − H(X) − E v)/β, where v is ``dual``."""
    entropy_and_dual = source.prior @ (dual - np.log(source.prior))
    return float(source.output_entropy + (log_peak - entropy_and_dual) / beta)


def covered_peak(source: Source, beta: float, dual: Array, known: float) -> tuple[float, Array]:
    """Bound ln max D by branch and bound, on the smaller of two simplices that hold the maximum.

    Args:
        source: Its min(|X|, |Y|) must be a key of ``SLACKS``.
        beta: The multiplier.
        dual: v, of shape (X,).
        known: A height of ln D that is already known; the bound is at least this.

    Returns:
        The bound, and the best decoder r that was seen, of shape (Y,).
    """
    inputs, outputs = source.joint.shape
    corners = source.channel if inputs <= outputs else np.eye(outputs)
    slack = SLACKS[len(corners)]
    best = source.joint.sum(axis=0)
    cell_cost = inputs + 4 * outputs + inputs * outputs / 8
    budget = int(max(_SETTINGS.fewest_cells, _SETTINGS.work / cell_cost))
    channel = np.ascontiguousarray(source.channel.T)
    while True:
        known, done = _branch(channel, dual, beta, corners, known, beta * slack, budget, best)
        if done:
            return known + beta * slack, best
        slack *= _SETTINGS.loosening


@compiled(fastmath={"reassoc", "contract", "nsz"})
def _branch(
    channel: Array,
    dual: Array,
    beta: float,
    corners: Array,
    known: float,
    slack: float,
    budget: int,
    best: Array,
) -> tuple[float, bool]:
    """Halve cells, depth first, until none can hold a ln D above ``known`` + ``slack``.

    On a simplex of decoders with corners w, ln D(c) + β·max KL(w‖c) is a bound for any c.

    Returns:
        The highest ln D seen, whose decoder is written to ``best``, and whether ``budget`` cells
        were enough.
    """
    count, outputs = corners.shape
    # A stack of cells: each one's corners w, their square roots, and their Σ w·ln w.
    cells = np.empty((_DEEPEST, count, outputs))
    roots = np.empty((_DEEPEST, count, outputs))
    plogps = np.empty((_DEEPEST, count))
    for k in range(count):
        plogps[0, k] = 0.0
        for y in range(outputs):
            cells[0, k, y], roots[0, k, y] = corners[k, y], sqrt(corners[k, y])
            plogps[0, k] += corners[k, y] * log(max(corners[k, y], TINY))
    logs = np.empty(outputs)  # ln c
    terms = np.empty(len(dual))  # the logarithm of each term of D(c)
    top = 0
    for _ in range(budget):
        # The longest edge (a, b), in Hellinger distance.
        a, b, longest = 0, 0, -1.0
        for i in range(count):
            for j in range(i):
                length = 0.0
                for y in range(outputs):
                    length += (roots[top, i, y] - roots[top, j, y]) ** 2
                if length > longest:
                    a, b, longest = i, j, length

        # c lies halfway between the middle of that edge and the mean of the corners.
        for x in range(len(dual)):
            terms[x] = dual[x]
        for y in range(outputs):
            centre = 0.25 * (cells[top, a, y] + cells[top, b, y])
            for k in range(count):
                centre += 0.5 / count * cells[top, k, y]
            logs[y] = log(max(centre, TINY))
            for x in range(len(dual)):
                terms[x] += beta * logs[y] * channel[y, x]
        radius = -np.inf  # max KL(w‖c)
        for k in range(count):
            divergence = plogps[top, k]
            for y in range(outputs):
                divergence -= cells[top, k, y] * logs[y]
            radius = max(radius, divergence)
        most = terms[0]
        for term in terms:
            most = max(most, term)
        total = 0.0
        for term in terms:
            total += exp(term - most) if term > most - _NEGLIGIBLE else _NEGLIGIBLE_SHARE
        height = most + log(total)
        if height > known:
            known = height
            for y in range(outputs):
                best[y] = exp(logs[y])

        if height + beta * radius <= known + slack:  # nothing higher is in this cell
            top -= 1
            if top < 0:
                return known, True
        elif top + 1 == _DEEPEST:
            break
        else:  # cut the cell in two at the middle of the edge
            plogp = 0.0
            for k in range(count):
                plogps[top + 1, k] = plogps[top, k]
                for y in range(outputs):
                    cells[top + 1, k, y], roots[top + 1, k, y] = cells[top, k, y], roots[top, k, y]
            for y in range(outputs):
                middle = 0.5 * (cells[top, a, y] + cells[top, b, y])
                cells[top, a, y] = cells[top + 1, b, y] = middle
                roots[top, a, y] = roots[top + 1, b, y] = sqrt(middle)
                plogp += middle * log(max(middle, TINY))
            plogps[top, a] = plogps[top + 1, b] = plogp
            top += 1
    return known, False


def overlap_bounds(source: Source) -> list[OverlapBound]:
    """Bounds over a range of β that hold for a table of any size, and are tight as β grows.

    If row x* is nearest to r, every row x has KL(p(·|x)‖r) ≥ their Bhattacharyya distance.
    """
    roots = np.sqrt(source.channel)
    log_overlap = np.log((roots @ roots.T).clip(TINY, 1))
    entropies = -(source.channel * np.log(source.channel.clip(TINY))).sum(axis=1)
    bounds = []
    for beta in np.geomspace(*_SETTINGS.overlap_betas):
        kernel = np.exp((beta * log_overlap).clip(LOG_FLOOR))
        weights = source.prior
        for _ in range(_SETTINGS.balancing_steps):  # towards weights that make every row's sum 1
            weights = weights / (kernel @ weights)
        dual = np.log(weights) + beta * entropies
        bounds.append(OverlapBound(beta, dual, log((kernel @ weights).max())))
    return bounds


def contraction(source: Source) -> float:
    """Dobrushin's coefficient, max ½‖p(·|x) − p(·|x')‖₁, which no slope of the curve exceeds."""
    return max(float(np.abs(source.channel - row).sum(axis=1).max()) for row in source.channel) / 2
