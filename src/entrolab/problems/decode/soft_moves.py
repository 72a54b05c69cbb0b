"""Mirror descent on the soft entropy, which moves all items of a tree at once."""

import numpy as np
import torch
from torch import Tensor, nn

from entrolab.information.structure import Labels
from entrolab.models.soft_tree import saved_nats
from entrolab.problems.decode.candidates import memberships, nearby_modules
from entrolab.problems.decode.moves import renumbered
from entrolab.problems.decode.trees import ItemGraph, compact, representatives

_CANDIDATES, _RATE = 5, 1.5


class SparseAssignment(nn.Module):
    """Each item's distribution over a few places in a tree: its own, nearby ones and a new one."""

    def __init__(
        self, graph: ItemGraph, paths: Labels, rng: np.random.Generator, device: torch.device
    ) -> None:
        super().__init__()
        items, n, bottom = graph.items, len(paths), renumbered(paths[:, -1].copy())
        nearby = nearby_modules(items, bottom, _CANDIDATES, rng)
        apart = np.column_stack([paths[:, :-1], n + np.arange(n, dtype=np.int32)])
        places = paths[representatives(bottom)][np.where(nearby < 0, nearby[:, :1], nearby)]
        self.places = np.concatenate([places, apart[:, None]], axis=1)
        may_part = (np.bincount(bottom)[bottom] > 1) & (items.own > 0)
        allowed = np.column_stack([nearby >= 0, may_part & (paths.shape[1] > 1 or not graph.fixed)])
        start = 0.5 * rng.standard_normal(allowed.shape) + (np.arange(_CANDIDATES + 1) == 0)

        def tensor(array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.as_tensor(np.ascontiguousarray(array), dtype=dtype, device=device)

        self.logits = tensor(np.where(allowed, start, -np.inf).T)
        self.volumes, self.log_total = tensor(items.volumes), tensor(np.array([graph.log_total]))
        self.levels = []
        above = np.zeros((n, _CANDIDATES + 1), np.int32)
        for level in range(paths.shape[1]):
            options = renumbered(self.places[:, :, level].ravel()).reshape(n, -1)
            pair, item, module, *csr = memberships(items, options)
            starts, columns = (tensor(part, torch.int32) for part in csr[:2])
            shape = len(item), len(item)
            links = torch.sparse_csr_tensor(
                starts, columns, tensor(csr[2]), shape, check_invariants=False
            )
            parents = above.ravel()[representatives(options.ravel())]
            numbers = (tensor(part, torch.int64) for part in (pair.T.ravel(), module, parents))
            self.levels.append(
                (*numbers, links, tensor(items.volumes[item]), tensor(items.own[item]))
            )
            above = options

    def forward(self, shares: Tensor) -> Tensor:
        """vol(G)·(H¹ − H) in nats."""
        levels = []
        for pair, module, parents, links, volumes, own in self.levels:
            member = shares.new_zeros(len(module)).index_add(0, pair, shares.ravel())
            # The form is symmetric, so one product gives both its value and its gradient.
            fixed = member.detach()
            inside = (2 * member - fixed) * torch.addmv(own * fixed, links, fixed)
            zeros = shares.new_zeros(len(parents))
            sums = (zeros.index_add(0, module, part) for part in (inside, volumes * member))
            levels.append((next(sums), next(sums), parents))
        return saved_nats(levels, self.log_total)[0]

    def descend(self, steps: int) -> Labels:
        """Mirror descent, then each item's likeliest place."""
        rates = _RATE / self.volumes
        with torch.enable_grad():
            for _ in range(steps):
                shares = self.logits.softmax(0).requires_grad_()
                self.logits.addcmul_(torch.autograd.grad(self(shares), shares)[0], rates)
        chosen = self.logits.T.contiguous().argmax(1).cpu().numpy()
        return compact(self.places[np.arange(len(chosen)), chosen])
