"""Tasks whose networks learn from samples, with ordinary data-parallel training."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from entrolab.tasks.base import Task


class TrainedTask(Task):
    """Networks are submodules here, so DDP averages their gradients; ranks draw their own samples.

    Answers come from ``averaged``, a moving average of ``model`` that is free of Adam's jitter.
    """

    def train_model(self, model: nn.Module) -> None:
        self.model: Any = model
        self.average = AveragedModel(model, multi_avg_fn=_move_towards)
        self.average.requires_grad_(False)

    @property
    def averaged(self) -> Any:
        return self.average.module

    def configure_optimizers(self) -> Any:
        learned = [p for p in self.parameters() if p.requires_grad and p is not self.placeholder]
        return [
            super().configure_optimizers(),
            torch.optim.Adam(learned, betas=(0.9, 0.99), fused=True),
        ]

    def ascend(self, objective: Tensor, learning_rate: float) -> None:
        adam = self.trainer.optimizers[1]  # unwrapped, so that Lightning's steps still count rounds
        adam.param_groups[0]["lr"] = learning_rate
        adam.zero_grad()
        self.manual_backward(0 * self.placeholder - objective)  # DDP expects every parameter
        adam.step()
        self.average.update_parameters(self.model)


@torch.no_grad()
def _move_towards(averages: Any, current: Any, count: Any) -> None:
    """torch's own moving average is a closure, which cannot be sent to other ranks."""
    for average, parameter in zip(averages, current, strict=True):
        average.lerp_(parameter, 0.05)
