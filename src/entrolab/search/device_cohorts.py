"""Mirror descent on a GPU. The host waits once a round, not once a step."""

from abc import abstractmethod
from math import log

import numpy as np
import torch
from torch import Tensor

from entrolab.hardware.graphs import replay
from entrolab.hardware.tensors import send, to_arrays
from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array, marginal_tree, marginals
from entrolab.models.entropy import RatioLoss
from entrolab.search.cohorts import MirrorCohort
from entrolab.search.descent import Restarts
from entrolab.search.kernel import LEAST_SHARE, Rule
from entrolab.search.sizing import Shape

_LEAST_SLOPE = 1e-18


class DeviceCohort(MirrorCohort):
    """``restarts`` may hold arrays, which are copied, or tensors that are on the device already."""

    def __init__(self, restarts: Restarts, shape: Shape, ratio: Ratio, device: torch.device):
        self.shape, self.ratio, self.device = shape, ratio, device
        self.tensors = {
            name: part if isinstance(part, Tensor) else send(part.astype(np.float32), device)
            for name, part in vars(restarts).items()
        }

    @abstractmethod
    def descend(self, steps: int) -> tuple[Tensor, Tensor]:
        """Each restart's value and entropy vector after so many more steps."""

    def advance(self, age: int, steps: int) -> Array:
        values, self.h = self.descend(steps)
        return to_arrays(values).astype(float)

    def vectors(self) -> Array:
        return to_arrays(self.h).astype(float)

    def logits(self, rows: int | slice) -> Array:
        return to_arrays(self.tensors["logits"][rows])

    def state(self) -> dict[str, Array]:
        return to_arrays(self.tensors)


class FusedCohort(DeviceCohort):
    """For tables that fit on the chip."""

    def descend(self, steps: int) -> tuple[Tensor, Tensor]:
        from entrolab.search import fused  # Triton comes only with torch's CUDA builds for Linux

        with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
            return fused.advance(**self.tensors, shape=self.shape, ratio=self.ratio, steps=steps)


class TorchCohort(DeviceCohort):
    """For any table and any device, one operation at a time."""

    def descend(self, steps: int) -> tuple[Tensor, Tensor]:
        self.loss = RatioLoss(self.ratio).to(self.device)
        self.values = torch.full_like(self.tensors["share"], torch.nan)  # before the first step
        self.repeat(steps)
        return self.values, self._measure()[0]

    def repeat(self, steps: int) -> None:
        for _ in range(steps):
            self.step()

    def _measure(self) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Adapt the rates. Returns h, the ratio's slope in h, and each marginal's logarithm."""
        rule, logits, share = Rule(), self.tensors["logits"], self.tensors["share"]
        logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=rule.floor)
        tables = marginals((logits * log(2)).softmax(1).view(-1, *self.shape), len(self.shape))
        logs = [table.log2() for table in tables]
        terms = [(table * each).flatten(1).sum(1) for table, each in zip(tables, logs, strict=True)]
        h = -torch.stack(terms, 1)
        with torch.enable_grad():
            values = self.loss(h.requires_grad_())
            (slope,) = torch.autograd.grad(values.sum(), h)
        factor = torch.where(self.values < values, rule.backoff, rule.growth)
        share.mul_(factor.masked_fill(self.values.isnan(), 1)).clamp_(LEAST_SHARE, 1)
        self.values.copy_(values.detach())
        return h.detach(), slope, logs

    def step(self) -> None:
        """The push on a cell is Σ slope[S]·log p_S, summed up the tree of the marginals."""
        rule, (_, slope, logs) = Rule(), self._measure()
        rates = rule.rate * self.tensors["share"] / slope.norm(dim=1).clamp_min(_LEAST_SLOPE)
        weights = (slope * rates[:, None]).view(*slope.shape, *[1] * len(self.shape))
        pushes = [each.mul_(weight) for each, weight in zip(logs, weights.unbind(1), strict=True)]
        for child, parent, _ in reversed(marginal_tree(self.shape)):
            pushes[parent].add_(pushes[child])
        velocity = self.tensors["velocity"].mul_(rule.momentum).add_(pushes[-1].flatten(1))
        self.tensors["logits"].add_(velocity)


class GraphCohort(TorchCohort):
    """The same operations, launched together."""

    def repeat(self, steps: int) -> None:
        replay(self.step, steps, self.device)
