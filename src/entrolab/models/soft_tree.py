"""Structural entropy as a differentiable function of soft assignments."""

from collections.abc import Iterable, Sequence
from math import log

import torch
from torch import Tensor


def soft_entropy(adjacency: Tensor, assignments: Tensor | Sequence[Tensor]) -> Tensor:
    """The structural entropy of a soft encoding tree in bits, as a loss.

    With P the membership of vertices in a level's modules, a module c has in(c) = Σ A_ij P_ic P_jc
    and vol(c) = Σ d_i P_ic, and H = H¹ − Σ in(c)/vol(G)·log₂(vol(parent c)/vol(c)). On one-hot
    assignments this is the entropy of the tree. It is differentiable in the weights too.

    Args:
        adjacency: Symmetric, of shape (n, n), with a zero diagonal; dense or sparse.
        assignments: Matrices whose rows sum to 1, finest first: vertices to modules (n, k₁), those
            to their parents (k₁, k₂), and so on. The tree's height is their number plus one.

    >>> square = torch.tensor([[0.0, 1, 0, 1], [1, 0, 1, 0]]).repeat(2, 1)
    >>> round(soft_entropy(square, torch.eye(2).repeat_interleave(2, 0)).item(), 6)
    1.5
    """
    matrices = [assignments] if isinstance(assignments, Tensor) else list(assignments)
    dtype = torch.promote_types(matrices[0].dtype, torch.float32)
    adjacency, matrices = adjacency.to(dtype), [matrix.to(dtype) for matrix in matrices]
    degrees = (adjacency @ torch.ones_like(matrices[0][:, :1]))[:, 0]
    members = [matrices[0]]
    for matrix in matrices[1:]:
        members.append(members[-1] @ matrix)
    total = degrees.sum()
    links = [None, *reversed(matrices[1:])]  # of each level to the one above, coarsest first
    levels = (
        ((member * (adjacency @ member)).sum(0), degrees @ member, parents)
        for member, parents in zip(reversed(members), links, strict=True)
    )
    flat = degrees @ (total.log() - _log(degrees))
    return (flat - saved_nats(levels, total.log())) / total / log(2)


def saved_nats(levels: Iterable[tuple[Tensor, Tensor, Tensor | None]], log_total: Tensor) -> Tensor:
    """Σ in(c)·ln(vol(parent c)/vol(c)) over the modules c, which is vol(G)·(H¹ − H) in nats.

    Args:
        levels: Coarsest first, each as (in, vol, parents) with a row for each module. ``parents``
            is a soft assignment to the level above, or each parent's index, or None at the top.
        log_total: ln vol(G).
    """
    saved, above = torch.zeros_like(log_total), log_total
    for inside, volume, parents in levels:
        if parents is not None:
            above = parents @ above if parents.is_floating_point() else above[parents]
        here = _log(volume)
        saved = saved + inside @ (above - here)
        above = here
    return saved


def _log(volume: Tensor) -> Tensor:
    return volume.clamp(min=torch.finfo(volume.dtype).tiny ** 0.5).log()
