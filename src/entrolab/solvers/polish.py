"""Takes one promising distribution to its local optimum, in float64."""

from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array, entropy_vector, marginals
from entrolab.solvers.descent import Restarts, advance, to_logits, to_pmf
from entrolab.solvers.kernel import Rule

SOLVED = 1e-13
"""A distance this small is rounding error."""

_RULE = Rule(rate=2.0, momentum=0.8, growth=1.1, floor=-70.0)
_BURST = 120
_MOST_CELL_STEPS = 10**8
_MOST_JACOBIAN_ENTRIES = 2 * 10**7


@dataclass(frozen=True)
class Candidate:
    value: float
    pmf: Array

    @classmethod
    def of(cls, pmf: Array, ratio: Ratio) -> Self:
        pmf = trim(pmf)
        return cls(float(ratio(entropy_vector(pmf))), pmf)


def trim(pmf: Array) -> Array:
    """Drop the symbols that never occur."""
    for axis in range(pmf.ndim):
        used = pmf.any(tuple(i for i in range(pmf.ndim) if i != axis))
        pmf = pmf if used.all() else pmf.compress(used, axis)
    return pmf


def embed(pmf: Array, shape: tuple[int, ...]) -> Array:
    """Add symbols that never occur."""
    return np.pad(pmf, [(0, size - used) for size, used in zip(shape, pmf.shape, strict=True)])


def descend_precisely(start: Candidate, ratio: Ratio, rival: float) -> Candidate:
    """Bursts of mirror descent, until they stop helping or plainly cannot reach ``rival``."""
    best, shape = start, start.pmf.shape
    for _ in range(min(40, _MOST_CELL_STEPS // (_BURST * start.pmf.size))):
        restarts = Restarts.at_rest(to_logits(best.pmf, _RULE.floor).reshape(1, -1))
        (value,), _ = advance(restarts, shape, ratio, _BURST, _RULE, single=True)
        gain = best.value - value
        if not gain > 0:
            break
        best = Candidate(float(value), to_pmf(restarts.logits[0], _RULE.floor).reshape(shape))
        if gain < 1e-14 or value - 30 * gain > rival:
            break
    return best if best is start else Candidate.of(best.pmf, ratio)


def fit_ray(start: Candidate, ratio: Ratio, iterations: int = 150) -> Candidate:
    """Levenberg-Marquardt on a ``distance_ratio``, with steps measured in the Fisher metric.

    Where the target can be met, this converges quadratically and descent only linearly. The normal
    equations have one row per subset, however many cells there are.
    """
    shape, size = start.pmf.shape, len(ratio.bottom)
    if size * prod(shape) > _MOST_JACOBIAN_ENTRIES or not np.isfinite(start.value):
        return start
    pmf, damping = np.maximum(start.pmf, 1e-30), 1e-2
    h, history = entropy_vector(pmf), [start.value]
    for _ in range(min(iterations, 100 * _MOST_JACOBIAN_ENTRIES // (size**2 * pmf.size) + 10)):
        if history[-1] < SOLVED / 10 or (len(history) > 10 and history[-1] > 0.98 * history[-10]):
            break
        length = ratio.bottom @ h
        residual = ratio.top_norm @ h / length
        surprisals = np.empty((size, *shape))
        for row, table, entropy in zip(surprisals, marginals(pmf, len(shape)), h, strict=True):
            row[...] = -np.log2(table) - entropy
        chain = (ratio.top_norm - np.outer(residual, ratio.bottom)) / length
        surprisals = surprisals.reshape(size, -1)
        scales, axes = np.linalg.eigh(chain @ ((surprisals * pmf.ravel()) @ surprisals.T) @ chain.T)
        for _ in range(12):
            solution = axes @ (residual @ axes / (scales.clip(0) + damping * history[-1]))
            logits = np.log(pmf) - (solution @ chain @ surprisals).reshape(shape)
            trial = np.exp(np.maximum(logits - logits.max(), -70))
            trial /= trial.sum()
            trial_h = entropy_vector(trial)
            if (value := float(ratio(trial_h))) < history[-1]:
                pmf, h, damping = trial, trial_h, damping / 3
                history.append(value)
                break
            damping *= 4
        else:
            break
    return Candidate.of(np.where(pmf > 1e-22, pmf, 0), ratio) if len(history) > 1 else start
