"""Takes one promising distribution to its local optimum, in float64."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array, entropy_vector, marginals
from entrolab.search.descent import Restarts, advance, to_logits, to_pmf
from entrolab.search.kernel import Rule
from entrolab.search.symbols import merge_symbols, trim

SOLVED = 1e-13
"""A distance this small is rounding error."""


@dataclass(frozen=True)
class _Descent:
    rule: Rule = Rule(rate=2.0, momentum=0.8, growth=1.1, floor=-70.0)  # noqa: RUF009 (immutable)
    burst: int = 120  # steps
    most_bursts: int = 40
    most_cell_steps: int = 10**8
    slowing: int = 3  # divides the rate after a burst that did not help,
    least_rate: float = 0.1  # down to this,
    slow_momentum: float = 0.9  # with more momentum
    rounding: float = 1e-14  # a change this small is none
    horizon: int = 30  # bursts, over which the present gain must reach the rival
    dust: float = 1e-17  # probabilities that are dropped at the end


@dataclass(frozen=True)
class _Fit:
    most_entries: int = 2 * 10**7  # of the Jacobian
    steps: int = 150
    large_entries: int = 2 * 10**6  # from which on there are only
    large_steps: int = 50
    blur: float = 0.01  # at most: an empty cell has no gradient in these coordinates
    first_damping: float = 1e-2
    most_damping: float = 1e8
    easing: int = 3  # divides the damping after a step that helped
    stiffening: int = 4  # multiplies it after one that did not
    window: int = 10  # steps, within which the distance must fall to
    progress: float = 0.98  # this share
    aim: float = SOLVED / 10
    least_mass: float = 1e-30  # while fitting
    dust: float = 1e-22  # afterwards


_DESCENT, _FIT = _Descent(), _Fit()


def tidied(weights: Array) -> Array:
    """As a distribution without unused symbols. Its sums round as they will after a resume."""
    return np.ascontiguousarray(trim(weights) / weights.sum())


@dataclass(frozen=True)
class Candidate:
    """A distribution, with one axis a variable, and the value that a search minimises."""

    value: float
    pmf: Array

    @classmethod
    def of(cls, pmf: Array, ratio: Ratio) -> Self:
        pmf = tidied(pmf)
        return cls(float(ratio(entropy_vector(pmf))), pmf)


def descend_precisely(start: Candidate, ratio: Ratio, rival: float) -> Candidate:
    """Bursts of mirror descent, until they stop helping or plainly cannot reach ``rival``."""
    if not np.isfinite(start.value):
        return start
    best, shape, rule, restarts = start, start.pmf.shape, _DESCENT.rule, None
    affordable = _DESCENT.most_cell_steps // (_DESCENT.burst * start.pmf.size)
    for _ in range(min(_DESCENT.most_bursts, affordable)):
        restarts = restarts or Restarts.at_rest(to_logits(best.pmf.reshape(1, -1), rule.floor))
        (value,), _ = advance(restarts, shape, ratio, _DESCENT.burst, rule, single=True)
        gain = best.value - value
        if gain > 0:
            best = Candidate(float(value), to_pmf(restarts.logits[0], rule.floor).reshape(shape))
        elif rule.rate > _DESCENT.least_rate:
            rule = rule._replace(rate=rule.rate / _DESCENT.slowing, momentum=_DESCENT.slow_momentum)
            restarts = None
        else:
            break
        hopeless = gain > 0 and value - _DESCENT.horizon * gain > rival
        if abs(gain) < _DESCENT.rounding or hopeless:
            break
    if best is start:
        return start
    best = Candidate.of(best.pmf, ratio)
    swept = np.where(best.pmf < _DESCENT.dust, 0, best.pmf)
    merged = Candidate.of(merge_symbols(swept[None], _DESCENT.rounding)[0], ratio)
    return merged if merged.value < best.value + _DESCENT.rounding else best


def fit_ray(start: Candidate, ratio: Ratio) -> Candidate:
    """Levenberg-Marquardt on a ``distance_ratio``, in the square roots of the probabilities.

    Where the target can be met, this converges quadratically and descent only linearly. The normal
    equations have one row per subset, however many cells there are.
    """
    entries = len(ratio.bottom) * start.pmf.size
    if entries > _FIT.most_entries or not np.isfinite(start.value):
        return start
    blur = min(start.value, _FIT.blur)
    point = _Point((1 - blur) * start.pmf + blur / start.pmf.size, ratio)
    damping, history = _FIT.first_damping, [point.distance]
    for _ in range(_FIT.steps if entries < _FIT.large_entries else _FIT.large_steps):
        earlier = history[-_FIT.window] if len(history) > _FIT.window else np.inf
        if point.distance < _FIT.aim or point.distance > _FIT.progress * earlier:
            break
        point, damping = _damped_step(point, ratio, damping)
        history.append(point.distance)
        if damping > _FIT.most_damping:
            break
    fitted = Candidate.of(np.where(point.pmf > _FIT.dust, point.pmf, 0), ratio)
    return fitted if fitted.value < start.value else start


class _Point:
    def __init__(self, weights: Array, ratio: Ratio) -> None:
        self.pmf = np.maximum(weights / weights.sum(), _FIT.least_mass)
        self.h = entropy_vector(self.pmf)
        self.length = ratio.bottom @ self.h
        self.residual = ratio.top_norm @ self.h / self.length
        self.distance = float(np.linalg.norm(self.residual))


def _damped_step(point: _Point, ratio: Ratio, damping: float) -> tuple[_Point, float]:
    root = np.sqrt(point.pmf)
    slopes = np.empty((len(point.h), *root.shape))  # of each entropy, in the square roots
    for row, table, entropy in zip(slopes, marginals(point.pmf, root.ndim), point.h, strict=True):
        np.multiply(-2 * (np.log2(table) + entropy), root, out=row)
    slopes = slopes.reshape(len(slopes), -1)
    chain = (ratio.top_norm - np.outer(point.residual, ratio.bottom)) / point.length
    scales, axes = np.linalg.eigh(chain @ (slopes @ slopes.T) @ chain.T)

    def removing(error: Array) -> Array:
        solution = axes @ (error @ axes / (scales.clip(0) + damping * point.distance))
        return -(solution @ chain @ slopes)

    def moved(step: Array) -> _Point:
        return _Point((root + step.reshape(root.shape)) ** 2, ratio)

    while damping <= _FIT.most_damping:
        step = removing(point.residual)
        trial, predicted = moved(step), point.residual + chain @ (slopes @ step)
        for _ in range(2):  # the valleys are curved: cancel the error of the linear prediction
            step = step + removing(trial.residual - predicted)
            if not (corrected := moved(step)).distance < trial.distance:
                break
            trial = corrected
        if trial.distance < point.distance:
            return trial, damping / _FIT.easing
        damping *= _FIT.stiffening
    return point, damping
