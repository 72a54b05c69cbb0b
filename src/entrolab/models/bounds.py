"""Estimators of mutual information as torchmetrics, in nats.

Each turns a critic's outputs into one score per sample, along the last axis, whose mean is the
estimate. ``scores`` is differentiable, so it serves as a training objective too.

>>> import torch
>>> bound = NWJ()
>>> bound.update(joint=torch.ones(1000), product=torch.ones(1000))
>>> float(bound.compute())
0.0
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log
from typing import Any, ClassVar

import torch
from torch import Tensor
from torchmetrics import Metric


@dataclass(frozen=True)
class _Limits:
    """A confidence limit needs bounded scores, and is the looser the wider their range is."""

    prior_share: float = 1e-4  # of p in q, which bounds Barber and Agakov's score below
    most_log_ratio: int = 18  # and this above, in nats
    soft_below: int = -10  # in training, a log-ratio below this counts only by its logarithm
    nwj_clip: int = 8
    infonce_clip: int = 15
    smile_clip: int = 5
    most_exponent: int = 30  # so that NARR's exponential cannot overflow
    empty_bin: float = 1e-6  # the least ratio to the uniform law, which NARR divides by
    flat_histogram: float = 1e-9  # keeps its upper bound from 0/0 when both χ² are 0


_LIMITS = _Limits()


class Scores(Metric):
    """The mean of scores. If they are independent and lie in a range, also a lower limit for it."""

    full_state_update = False
    higher_is_better = True
    score_range: ClassVar[float | None] = None
    """None for an estimator that guarantees nothing."""

    count: Tensor
    total: Tensor
    squares: Tensor

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name in ("count", "total", "squares"):
            self.add_state(name, torch.zeros((), dtype=torch.float64), dist_reduce_fx="sum")

    @staticmethod
    def scores(*args: Any, **kwargs: Any) -> Tensor:
        raise NotImplementedError

    def update(self, *args: Any, **kwargs: Any) -> None:
        """Takes the arguments of ``scores``."""
        Scores.add(self, self.scores(*args, **kwargs))

    def add(self, scores: Tensor) -> None:
        """Count scores of shape (..., samples). Leading axes are estimates of their own."""
        scores = scores.detach().double()
        self.count = self.count + scores.shape[-1]
        self.total = self.total + scores.sum(-1)
        self.squares = self.squares + scores.square().sum(-1)

    def mean(self) -> Tensor:
        """Of the scores that this process has seen; ``compute`` is of all processes'."""
        return self.total / self.count

    def compute(self) -> Tensor:
        return self.mean()

    def standard_error(self) -> Tensor:
        variance = (self.squares / self.count - self.mean() ** 2).clamp_min(0)
        return (variance / (self.count - 1)).sqrt()

    def lower_limit(self, failure: float = 0.05, terms: Tensor | int = 1) -> Tensor:
        """Maurer and Pontil's empirical Bernstein limit for the true mean, in nats.

        With L = ln(2/failure), it is mean − √(2L)·standard error − 7·range·L/(3(count − 1)). The
        samples must be fresh: never used to train or to choose.

        Args:
            failure: The probability that the true mean is below the limit.
            terms: How many of this estimator's scores were summed into each score.
        """
        if self.score_range is None:
            raise TypeError(f"{type(self).__name__} is an estimate, not a bound, and has no limit")
        surprise = log(2 / failure)
        rare = 7 * self.score_range * terms * surprise / (3 * (self.count - 1))
        return self.mean() - (2 * surprise) ** 0.5 * self.standard_error() - rare


class BarberAgakov(Scores):
    """E[ln q(x|z) - ln p(x)], with a little of p mixed into q and a cap, to bound the scores."""

    score_range = _LIMITS.most_log_ratio - log(_LIMITS.prior_share)

    @staticmethod
    def scores(log_q: Tensor, log_p: Tensor | float) -> Tensor:
        share = _LIMITS.prior_share
        ratio = (log_q - log_p).nan_to_num(-torch.inf) + log(1 - share)
        mixed = torch.logaddexp(ratio, ratio.new_full((), log(share)))
        return mixed.clamp_max(_LIMITS.most_log_ratio)

    @staticmethod
    def objective(log_q: Tensor, log_p: Tensor | float) -> Tensor:
        """For training: the log-ratio, softened so that a far outlier pulls but cannot dominate."""
        ratio, knee = log_q - log_p, _LIMITS.soft_below
        return ratio.clamp_min(knee) - (knee + 1 - ratio).clamp_min(1).log()


class NWJ(Scores):
    """E[T] - E'[exp(T - 1)], where ' is the product of the marginals; |T| is clipped."""

    score_range = 2 * _LIMITS.nwj_clip + exp(_LIMITS.nwj_clip - 1)

    @staticmethod
    def scores(joint: Tensor, product: Tensor) -> Tensor:
        clip = _LIMITS.nwj_clip
        return joint.clamp(-clip, clip) - (product.clamp(-clip, clip) - 1).exp()


class InfoNCE(Scores):
    """E[T - ln(mean of exp T over the sample and its negatives)]; |T| is clipped.

    ``negatives`` has one more, leading, axis. The estimate is at most ln(1 + its length).
    """

    score_range = 40  # twice the clip, and 10 for the logarithm of the number of rivals

    @staticmethod
    def scores(joint: Tensor, negatives: Tensor) -> Tensor:
        rivals = torch.cat([joint[None], negatives]).clamp(
            -_LIMITS.infonce_clip, _LIMITS.infonce_clip
        )
        return rivals.log_softmax(0)[0] + log(len(rivals))


class MINE(Scores):
    """Donsker and Varadhan's E[T] - ln E'[exp T] on each batch, which is biased upwards."""

    @staticmethod
    def scores(joint: Tensor, product: Tensor) -> Tensor:
        return joint - product.logsumexp(-1, keepdim=True) + log(product.shape[-1])


class SMILE(Scores):
    """MINE with the exponentials clipped."""

    @staticmethod
    def scores(joint: Tensor, product: Tensor) -> Tensor:
        return MINE.scores(joint, product.clamp(-_LIMITS.smile_clip, _LIMITS.smile_clip))


class NARR(Scores):
    """Divergences from uniform laws: lower bounds on those added, upper on those subtracted.

    ``added`` holds a critic's outputs on the data and on the uniform law, for each such term.
    ``subtracted`` holds a flat histogram for each. A histogram only estimates χ², so the whole is
    an estimate.
    """

    @staticmethod
    def scores(added: Sequence[tuple[Tensor, Tensor]], subtracted: Sequence[Tensor]) -> Tensor:
        lower = torch.stack([NARR.lower(*pair) for pair in added]).sum(0)
        return lower - sum(NARR.upper(histogram)[..., None] for histogram in subtracted)

    @staticmethod
    def lower(data: Tensor, uniform: Tensor, alpha: float = 2.0) -> Tensor:
        """Scores for KL(P‖U) ≥ E_P[T] - E_U[exp T]/α - ln α + 1."""
        return data - uniform.clamp_max(_LIMITS.most_exponent).exp() / alpha - log(alpha) + 1

    @staticmethod
    def upper(histogram: Tensor) -> Tensor:
        """KL(P‖U) ≤ ln(1 + c) - 1.5c²/((1 + c′)(1 + c)² - 1), for c = χ²(P‖U) and c′ = χ²(U‖P)."""
        ratios = histogram * histogram.shape[-1]
        forward = ratios.square().mean(-1) - 1
        backward = (1 / ratios.clamp_min(_LIMITS.empty_bin)).mean(-1) - 1
        return forward.log1p() - 1.5 * forward**2 / (
            (1 + backward) * (1 + forward) ** 2 - 1 + _LIMITS.flat_histogram
        )
