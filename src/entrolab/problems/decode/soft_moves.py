"""Mirror descent on the soft entropy, which moves all items of a tree at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.models.soft_tree import saved_nats
from entrolab.problems.decode.candidates import memberships, nearby_modules
from entrolab.problems.decode.moves import Items, renumbered
from entrolab.problems.decode.trees import ItemGraph, compact, representatives


@dataclass(frozen=True)
class _Settings:
    candidates: int = 5  # bottom modules that an item may join, its own included
    rate: float = 1.5  # divided by the item's volume, with which its gradient grows
    start_noise: float = 0.5  # the spread of the first logits
    head_start: float = 1.0  # of the logit of the item's present place


_SETTINGS = _Settings()


class _Level(NamedTuple):
    """One level of the tree, in terms of the (item, module) pairs that can occur in it."""

    pair: Tensor  # of each place of each item, in the order of the flattened logits
    module: Tensor  # of each pair
    parents: Tensor  # of each module
    links: Tensor  # sparse: the edges between pairs of the same module
    volumes: Tensor  # of each pair's item
    own: Tensor


class SparseAssignment(nn.Module):
    """Each item's distribution over a few places in a tree: its own, nearby ones and a new one.

    Attributes:
        places: The path of each, of shape (items, places, levels).
        logits: Of shape (places, items); −∞ where a place is not allowed.
    """

    def __init__(
        self, graph: ItemGraph, paths: Labels, rng: np.random.Generator, device: torch.device
    ) -> None:
        super().__init__()
        self.device = device
        self.places, allowed = _places(graph, paths, rng)
        start = _SETTINGS.start_noise * rng.standard_normal(allowed.shape)
        start[:, 0] += _SETTINGS.head_start
        self.logits = self._tensor(np.where(allowed, start, -np.inf).T)
        self.volumes = self._tensor(graph.items.volumes)
        self.log_total = self._tensor(np.array([graph.log_total]))
        self.levels: list[_Level] = []
        above = np.zeros(allowed.shape, np.int32)
        for level in range(paths.shape[1]):
            options = renumbered(self.places[:, :, level].ravel()).reshape(allowed.shape)
            self.levels.append(self._level(graph.items, options, above))
            above = options

    def _tensor(self, array: Array, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(array), dtype=dtype, device=self.device)

    def _level(self, items: Items, options: Labels, above: Labels) -> _Level:
        """``options`` has each place's module on this level, and ``above`` its parent."""
        pairs = memberships(items, options)
        links = torch.sparse_csr_tensor(
            self._tensor(pairs.starts, torch.int32),
            self._tensor(pairs.columns, torch.int32),
            self._tensor(pairs.weights),
            (len(pairs.item), len(pairs.item)),
            check_invariants=False,
        )
        return _Level(
            pair=self._tensor(pairs.pair.T.ravel(), torch.int64),
            module=self._tensor(pairs.module, torch.int64),
            parents=self._tensor(above.ravel()[representatives(options.ravel())], torch.int64),
            links=links,
            volumes=self._tensor(items.volumes[pairs.item]),
            own=self._tensor(items.own[pairs.item]),
        )

    def forward(self, shares: Tensor) -> Tensor:
        """vol(G)·(H¹ − H) in nats, for probabilities in the shape of ``logits``."""
        levels = []
        for level in self.levels:
            member = shares.new_zeros(len(level.module)).index_add(0, level.pair, shares.ravel())
            # The form is symmetric, so one product gives both its value and its gradient.
            fixed = member.detach()
            inside = (2 * member - fixed) * torch.addmv(level.own * fixed, level.links, fixed)
            volume = level.volumes * member
            zeros = shares.new_zeros(len(level.parents))
            inside, volume = (zeros.index_add(0, level.module, part) for part in (inside, volume))
            levels.append((inside, volume, level.parents))
        return saved_nats(levels, self.log_total)[0]

    def descend(self, steps: int) -> Labels:
        """Take steps of mirror descent, and return the paths of each item's likeliest place."""
        rates = _SETTINGS.rate / self.volumes
        with torch.enable_grad():
            for _ in range(steps):
                shares = self.logits.softmax(0).requires_grad_()
                self.logits.addcmul_(torch.autograd.grad(self(shares), shares)[0], rates)
        chosen = self.logits.T.contiguous().argmax(1).cpu().numpy()
        return compact(self.places[np.arange(len(chosen)), chosen])


def _places(graph: ItemGraph, paths: Labels, rng: np.random.Generator) -> tuple[Labels, Array]:
    """The paths that each item may take, its present one first, and which of them are allowed."""
    n, levels = paths.shape
    bottom = renumbered(paths[:, -1].copy())
    nearby = nearby_modules(graph.items, bottom, _SETTINGS.candidates, rng)
    joining = paths[representatives(bottom)][np.where(nearby < 0, nearby[:, :1], nearby)]
    # A new bottom module under the same parent helps only an item with edges inside itself.
    apart = np.column_stack([paths[:, :-1], n + np.arange(n, dtype=np.int32)])
    may_part = (np.bincount(bottom)[bottom] > 1) & (graph.items.own > 0)
    if graph.fixed and levels == 1:  # it would be one more top module
        may_part[:] = False
    places = np.concatenate([joining, apart[:, None]], axis=1)
    return places, np.column_stack([nearby >= 0, may_part])
