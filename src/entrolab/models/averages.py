"""A moving average of a module's weights."""

from copy import deepcopy

import torch
from torch import Tensor, nn


class MovingAverage(nn.Module):
    """As torch's ``AveragedModel``, which reads its count from the device at every update."""

    n_averaged: Tensor

    def __init__(self, model: nn.Module, rate: float) -> None:
        super().__init__()
        self.module, self.rate = deepcopy(model).requires_grad_(False), rate
        self.register_buffer("n_averaged", torch.tensor(0))

    @torch.no_grad()
    def update(self, model: nn.Module) -> None:
        """Move ``rate`` of the way to the model's parameters, and the first time all the way."""
        rate = torch.where(self.n_averaged > 0, self.rate, 1.0).to(next(model.parameters()).dtype)
        for average, parameter in zip(self.module.parameters(), model.parameters(), strict=True):
            average.lerp_(parameter, rate)
        self.n_averaged.add_(1)
