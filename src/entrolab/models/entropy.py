"""Entropy vectors and their ratios as differentiable torch functions."""

import torch
from torch import Tensor, nn

from entrolab.information.objectives import SMALLEST_DENOMINATOR, Ratio
from entrolab.information.vectors import marginals


def entropy_vectors(pmfs: Tensor) -> Tensor:
    """(restarts, k1, ..., kn) distributions to (restarts, 2ⁿ - 1) entropies in bits."""
    tiny = torch.finfo(pmfs.dtype).tiny
    tables = (table.flatten(1) for table in marginals(pmfs, pmfs.ndim - 1))
    return -torch.stack([(p * p.clamp_min(tiny).log2()).sum(1) for p in tables], 1)


class RatioLoss(nn.Module):
    """A ``Ratio`` of each entropy vector; +inf, with no gradient, where that is untrustworthy."""

    top: Tensor
    top_norm: Tensor
    bottom: Tensor
    bottom_norm: Tensor
    constants: Tensor
    hinges: Tensor

    def __init__(self, ratio: Ratio) -> None:
        super().__init__()
        for name, array in vars(ratio).items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32))

    def forward(self, h: Tensor) -> Tensor:
        """(restarts, 2ⁿ - 1) entropies to (restarts,) values."""
        entries = h @ self.top_norm.T
        shifts, floors = self.hinges.T
        bent = (entries[:, : len(shifts)] + shifts).maximum(floors)
        entries = torch.cat([bent, entries[:, len(shifts) :]], 1)
        top = (h * self.top).sum(1) + entries.norm(dim=1) + self.constants[0]
        bottom = h @ self.bottom + (h @ self.bottom_norm.T).norm(dim=1) + self.constants[1]
        value = top / bottom.clamp_min(SMALLEST_DENOMINATOR)
        return value.where(bottom > SMALLEST_DENOMINATOR, torch.inf)
