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
from math import exp, log
from typing import Any, ClassVar

import torch
from torch import Tensor
from torchmetrics import Metric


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
        Scores.add(self, self.scores(*args, **kwargs))

    def add(self, scores: Tensor) -> None:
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
        return (
            (self.squares / self.count - self.mean() ** 2).clamp_min(0) / (self.count - 1)
        ).sqrt()

    def lower_limit(self, failure: float = 0.05, terms: Tensor | int = 1) -> Tensor:
        """Maurer and Pontil's empirical Bernstein limit, for scores that each sum ``terms`` of this
        estimator's. The samples must be fresh: never used to train or to choose."""
        if self.score_range is None:
            raise TypeError(f"{type(self).__name__} is an estimate, not a bound, and has no limit")
        surprise = log(2 / failure)
        rare = 7 * self.score_range * terms * surprise / (3 * (self.count - 1))
        return self.mean() - (2 * surprise) ** 0.5 * self.standard_error() - rare


class BarberAgakov(Scores):
    """E[ln q(x|z) - ln p(x)], with a little of p mixed into q and a cap, to bound the scores."""

    score_range = 18 - log(1e-4)

    @staticmethod
    def scores(log_q: Tensor, log_p: Tensor | float) -> Tensor:
        ratio = (log_q - log_p).nan_to_num(-torch.inf) + log(1 - 1e-4)
        return torch.logaddexp(ratio, ratio.new_tensor(log(1e-4))).clamp_max(18)

    @staticmethod
    def objective(log_q: Tensor, log_p: Tensor | float) -> Tensor:
        """For training: the log-ratio, softened so that a far outlier pulls but cannot dominate."""
        ratio = log_q - log_p
        return ratio.clamp_min(-10) - (-9 - ratio).clamp_min(1).log()


class NWJ(Scores):
    """E[T] - E'[exp(T - 1)], where ' is the product of the marginals; |T| is clipped to 8."""

    score_range = 16 + exp(7)

    @staticmethod
    def scores(joint: Tensor, product: Tensor) -> Tensor:
        return joint.clamp(-8, 8) - (product.clamp(-8, 8) - 1).exp()


class InfoNCE(Scores):
    """``negatives`` has one more, leading, axis. The estimate is at most ln(1 + its length)."""

    score_range = 40

    @staticmethod
    def scores(joint: Tensor, negatives: Tensor) -> Tensor:
        rivals = torch.cat([joint[None], negatives]).clamp(-15, 15)
        return rivals.log_softmax(0)[0] + log(len(rivals))


class MINE(Scores):
    """Donsker and Varadhan's E[T] - ln E'[exp T] on each batch, which is biased upwards."""

    @staticmethod
    def scores(joint: Tensor, product: Tensor) -> Tensor:
        return joint - product.logsumexp(-1, keepdim=True) + log(product.shape[-1])


class SMILE(Scores):
    """MINE with the exponentials clipped to exp(±5)."""

    @staticmethod
    def scores(joint: Tensor, product: Tensor) -> Tensor:
        return MINE.scores(joint, product.clamp(-5, 5))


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
        return data - uniform.clamp_max(30).exp() / alpha - log(alpha) + 1

    @staticmethod
    def upper(histogram: Tensor) -> Tensor:
        ratios = histogram * histogram.shape[-1]
        forward, backward = ratios.square().mean(-1) - 1, (1 / ratios.clamp_min(1e-6)).mean(-1) - 1
        return forward.log1p() - 1.5 * forward**2 / ((1 + backward) * (1 + forward) ** 2 - 1 + 1e-9)
