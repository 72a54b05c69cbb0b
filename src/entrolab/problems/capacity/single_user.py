"""The capacity of a one-sender channel of known density, from both sides, in nats.

For any output law q and λ ≥ 0, capacity ≤ max over x of D(W_x ‖ q) - λ·(cost(x) - limit). With
Gaussian or Poisson noise, and q the output of some input law, that function is ψ(x) - G(x) with ψ
known and G convex. Chords of G, extended, then bound it between the points of a grid.
"""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import lu_factor, lu_solve
from scipy.sparse.linalg import splu
from scipy.special import entr, log_ndtr

from entrolab.information.channels import Converse, Law
from entrolab.information.vectors import Array
from entrolab.problems.capacity.channels import (
    OUTPUT_REACH,
    OUTPUT_STEP,
    NoisyChannel,
    OpticalChannel,
    TableChannel,
)

Transition: TypeAlias = Array | sparse.csr_array
"""p(z | x) with inputs in rows: dense, or banded."""

MOST_SOLVED_INPUTS = 1500
"""Of a table: the interior-point method is cubic in them."""

_NOISE_ENTROPY = 0.5 * np.log(2 * np.pi * np.e)


@dataclass(frozen=True)
class _InteriorPoint:
    steps: int = 200
    gap: float = 1e-10  # it stops at this duality gap,
    error: float = 1e-8  # if the optimality conditions hold this well
    shrink: tuple[float, float] = (0.1, 0.8)  # of the barrier in a step: least when the error is
    least_barrier: float = 1e-11
    to_boundary: float = 0.95  # the share of the way that a step may go


@dataclass(frozen=True)
class _Grids:
    """Lengths are in noise deviations."""

    wide: float = 200  # from this span on, grids are coarser
    steps: tuple[float, float] = (0.5, 1.0)  # of the first inputs, on a narrow and a wide span
    divisions: tuple[int, int] = (64, 16)  # of a deviation, in looking for missing inputs
    certifying_divisions: int = 256
    refinements: int = 12
    missing: float = 3e-6  # nats by which a new input's dual must exceed the others'
    tail_overlap: float = 10.0  # of the grid and the exponential tail
    chunk: int = 2048  # inputs whose transitions are held at once


_NEWTON, _GRIDS = _InteriorPoint(), _Grids()


def best_input(transition: Transition, costs: Array, limits: Array) -> tuple[Array, Array]:
    """Maximise I(X;Z) subject to costs @ p ≤ limits, by a primal-dual interior-point method.

    Returns p and the limits' multipliers. Unlike Blahut-Arimoto, this gets tiny masses right too,
    and the upper bound depends on those.
    """
    count, slacks = transition.shape[0], len(limits)
    rows = np.block([[np.ones(count), np.zeros(slacks)], [costs / limits[:, None], np.eye(slacks)]])
    noise = _row_entropies(transition)
    start = 1 / (1 + rows[1:, :count].sum(0)) ** 3
    x = np.r_[start / start.sum(), np.ones(slacks)]
    duals, prices = 1 / x / len(x), np.zeros(len(rows))
    for _ in range(_NEWTON.steps):
        output = x[:count] @ transition + 1e-300
        gradient = np.r_[-noise - transition @ np.log(output), np.zeros(slacks)]
        mismatch, gap = gradient + duals - prices @ rows, x @ duals
        error = max(np.abs(mismatch / (1 + duals)).max(), np.abs(rows @ x - 1).max())
        if gap < _NEWTON.gap and error < _NEWTON.error:
            break
        barrier = max(gap * np.clip(error, *_NEWTON.shrink), _NEWTON.least_barrier) / len(x)
        sides = np.c_[mismatch - duals + barrier / x, rows.T]
        solved = sides * (x / duals)[:, None]
        solved[:count] = _solve_newton(transition, output, duals[:count] / x[:count], sides[:count])
        change = np.linalg.solve(rows @ solved[:, 1:], rows @ (solved[:, 0] + x) - 1)
        step = solved[:, 0] - solved[:, 1:] @ change
        dual_step = (barrier - duals * step) / x - duals
        closing = max((-step / x).max(), (-dual_step / duals).max())
        length = _NEWTON.to_boundary / max(_NEWTON.to_boundary, closing)
        x, duals, prices = x + length * step, duals + length * dual_step, prices + length * change
    return x[:count] / x[:count].sum(), prices[1:].clip(0) / limits


def _row_entropies(transition: Transition) -> Array:
    if isinstance(transition, sparse.csr_array):
        return np.add.reduceat(entr(transition.data), transition.indptr[:-1])
    return entr(transition).sum(1)


def _solve_newton(transition: Transition, output: Array, diagonal: Array, sides: Array) -> Array:
    hessian = (transition * (1 / output)) @ transition.T
    if sparse.issparse(hessian):
        system = sparse.csc_array(hessian + sparse.diags_array(diagonal))
        return splu(system, "NATURAL", diag_pivot_thresh=0).solve(sides)
    return lu_solve(lu_factor(hessian + np.diag(diagonal)), sides)


def table_converse(table: Array, costs: Array, limits: Array, guess: Array) -> Converse:
    """For a finite channel, inputs in rows. A table too large to solve uses the law ``guess``."""
    small = len(table) <= MOST_SOLVED_INPUTS
    law, prices = best_input(table, costs, limits) if small else (guess, np.zeros(len(limits)))
    law = law + 1e-300
    divergences = -_row_entropies(table) - table @ np.log(law @ table + 1e-300)
    value = (divergences - prices @ (costs - limits[:, None])).max() + TableChannel.error
    return Converse(float(value), Law(np.arange(len(table), dtype=float), law), prices)


def _transition(channel: NoisyChannel, inputs: Array, low: float, high: float) -> sparse.csr_array:
    outputs, logs, count = channel.log_transition(inputs, low, high)
    starts = np.arange(len(inputs) + 1) * outputs.shape[1]
    return sparse.csr_array((np.exp(logs).ravel(), outputs.ravel(), starts), (len(inputs), count))


def solve_single_user(channel: NoisyChannel) -> Converse:
    """Solve on a grid, add the inputs that the dual says are missing, and repeat.

    The certificate's ``law`` is also the best input. Its ``value`` is inf where inputs beyond the
    search's span cannot be ruled out.
    """
    low, high = channel.converse_span(0)
    limits = np.array([limit for limit in channel.limits if np.isfinite(limit)])
    span = np.ptp(channel.in_noise_units(np.array([low, high])))
    if span < _GRIDS.wide:
        step, fine_step = _GRIDS.steps[0], min(1, span) / _GRIDS.divisions[0]
    else:
        step, fine_step = _GRIDS.steps[1], 1 / _GRIDS.divisions[1]
    inputs, fine = channel.grid(0, step, top=high), channel.grid(0, fine_step, top=high)
    for _ in range(_GRIDS.refinements):
        costs = np.tile(channel.costs(inputs), (len(limits), 1))
        law, prices = best_input(_transition(channel, inputs, low, high), costs, limits)
        found = Converse(np.inf, Law(inputs, law), prices)
        reached = _dual(channel, found, inputs, high).max()
        dual = np.r_[-np.inf, _dual(channel, found, fine, high), -np.inf]
        above = dual[1:-1] > reached + _GRIDS.missing
        peaks = above & (dual[1:-1] >= np.maximum(dual[:-2], dual[2:]))
        if not peaks.any():
            break
        inputs = np.union1d(inputs, fine[peaks])

    if high == channel.peaks[0]:
        return replace(found, value=_dual_maximum(channel, found, high))
    if not isinstance(channel, OpticalChannel):
        return found
    # Under an exponential tail the dual is at most a constant: make that ``reached``.
    rate, start = float(prices[0]), high - _GRIDS.tail_overlap
    mass = np.exp(rate * (limits[0] - start) - rate**2 / 2 - _NOISE_ENTROPY - reached) / rate
    found = replace(found, tail_mass=float(mass), tail_start=start)
    far = high + rate + _GRIDS.tail_overlap
    value = max(reached + np.log1p(mass), _dual_maximum(channel, found, far))
    return replace(found, value=float(value + channel.error))


def _dual(channel: NoisyChannel, found: Converse, inputs: Array, high: float) -> Array:
    """D(W_x ‖ q) - λ·(cost(x) - limit) at each of ``inputs``."""
    low, price = channel.exact_span(0)[0], found.multipliers.sum()
    output = found.law.probabilities @ _transition(channel, found.law.points, low, high)
    if found.tail_mass:
        beyond = low + (np.arange(len(output)) - OUTPUT_REACH) * OUTPUT_STEP - found.tail_start
        tail = np.exp(price**2 / 2 - price * beyond + log_ndtr(beyond - price))
        output = (output + found.tail_mass * price * tail * OUTPUT_STEP) / (1 + found.tail_mass)
    logs, divergences = np.log(output + 1e-300), []
    for part in np.array_split(inputs, 1 + len(inputs) // _GRIDS.chunk):
        rows = _transition(channel, part, low, high)
        divergences.append(-_row_entropies(rows) - rows @ logs)
    excess = channel.costs(inputs) - channel.limits[0] if price else 0
    return np.concatenate(divergences) - price * excess


def _dual_maximum(channel: NoisyChannel, found: Converse, high: float) -> float:
    """A bound on the dual over the whole interval, not only at the grid's points."""
    reach = np.ptp(channel.in_noise_units(np.array([0, high])))
    x = channel.grid(0, min(1, reach) / _GRIDS.certifying_divisions, top=high)
    dual = _dual(channel, found, x, high)
    # G's slopes are taken from ψ's and the dual's separately, since ψ is large and they are small.
    known = channel.convex_slopes(x)
    bends = np.diff(known - np.diff(dual) / np.diff(x)).clip(0)
    # On a cell, ψ minus the previous chord of G is convex, so it is largest at an end.
    ends = dual[2:] + bends * np.diff(x)[1:]
    first = dual[0] + bends[0] * (x[1] - x[0])
    return float(np.max([dual.max(), ends.max(), first]) + channel.error)
