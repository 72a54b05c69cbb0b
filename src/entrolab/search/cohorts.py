"""A cohort is one rank's share of the restarts that begin and end together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import log

import numpy as np
import torch
from torch import Tensor

from entrolab.hardware.tensors import to_arrays
from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array
from entrolab.models.entropy import RatioLoss, entropy_vectors
from entrolab.models.generators import CNN, MLP
from entrolab.search.descent import Restarts, advance
from entrolab.search.kernel import LEAST_SHARE, Rule
from entrolab.search.sizing import Shape, runs_singly

NETWORK_LIFE = 2000
"""Steps of Adam. Its rate falls to 0 over the second half."""

# Small atoms have small, shrinking gradients; a short memory lets Adam keep up with them.
_BETAS = (0.9, 0.9)
_EPSILON = 1e-12
_LEAST_SLOPE = 1e-18


class Cohort(ABC):
    @abstractmethod
    def advance(self, age: int, steps: int) -> Array:
        """Take ``steps`` more steps after the first ``age``; return each restart's value."""

    @abstractmethod
    def logits(self, row: int) -> Array:
        """One restart's base-2 logits, flat."""

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Arrays with one row per restart."""


class KernelCohort(Cohort):
    """Mirror descent on the CPU."""

    def __init__(self, restarts: Restarts, shape: Shape, ratio: Ratio, threads: int) -> None:
        self.restarts, self.shape, self.ratio, self.threads = restarts, shape, ratio, threads

    def advance(self, age: int, steps: int) -> Array:
        single = runs_singly(self.shape)
        values, _ = advance(
            self.restarts, self.shape, self.ratio, steps, Rule(), self.threads, single
        )
        return values

    def logits(self, row: int) -> Array:
        return self.restarts.logits[row]

    def state(self) -> dict[str, Array]:
        return vars(self.restarts)


class DeviceCohort(Cohort):
    """The same descent in torch, for a GPU. The host waits once a round, not once a step."""

    def __init__(self, restarts: Restarts, shape: Shape, ratio: Ratio, device: torch.device):
        self.tensors = {k: torch.tensor(a, device=device) for k, a in vars(restarts).items()}
        self.shape, self.loss = shape, RatioLoss(ratio).to(device)

    @torch.enable_grad()
    def advance(self, age: int, steps: int) -> Array:
        rule, previous = Rule(), None
        logits, velocity, share = (self.tensors[k] for k in ("logits", "velocity", "share"))
        for step in range(steps + 1):
            logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=rule.floor)
            pmfs = (logits * log(2)).softmax(1).requires_grad_()
            h = entropy_vectors(pmfs.view(-1, *self.shape))
            values = self.loss(h)
            if previous is not None:
                share.mul_(torch.where(previous < values, rule.backoff, rule.growth))
                share.clamp_(LEAST_SHARE, 1)
            previous = values.detach()
            if step == steps:
                break
            slope, gradient = torch.autograd.grad(values.sum(), [h, pmfs])
            gradient = gradient - (gradient * pmfs.detach()).sum(1, keepdim=True)
            rate = rule.rate * share / slope.norm(dim=1).clamp_min(_LEAST_SLOPE)
            velocity.mul_(rule.momentum).sub_(gradient * rate[:, None])
            logits.add_(velocity)
        return to_arrays(previous)

    def logits(self, row: int) -> Array:
        return to_arrays(self.tensors["logits"][row])

    def state(self) -> dict[str, Array]:
        return to_arrays(self.tensors)


class NetworkCohort(Cohort):
    """Algorithm 1 of Zhang et al. (2024): each restart is a network trained by Adam."""

    def __init__(
        self,
        model: str,
        streams: Sequence[np.random.Generator],
        shape: Shape,
        ratio: Ratio,
        learning_rate: float,
        device: torch.device,
    ) -> None:
        self.network = (CNN if model == "cnn" else MLP)(shape, streams).to(device)
        self.shape, self.loss, self.rate = shape, RatioLoss(ratio).to(device), learning_rate
        self.adam = torch.optim.Adam(self.network.parameters(), betas=_BETAS, eps=_EPSILON)
        self.offset = torch.zeros_like(self.network())
        self.tensors: dict[str, Tensor] = {"offset": self.offset}
        for name, parameter in self.network.named_parameters():
            moments = {key: torch.zeros_like(parameter) for key in ("exp_avg", "exp_avg_sq")}
            self.adam.state[parameter] = {"step": torch.zeros(()), **moments}
            self.tensors |= {name: parameter.data} | {f"{name}.{k}": m for k, m in moments.items()}

    @torch.no_grad()
    def start_at(self, logits: Array) -> None:
        """Add a constant to the outputs, so that they begin at these base-2 logits."""
        self.offset.copy_(torch.tensor(logits * log(2)).to(self.offset) - self.network())

    def load(self, state: dict[str, Array], age: int) -> None:
        for name, tensor in self.tensors.items():
            tensor.copy_(torch.from_numpy(state[name]))
        for moments in self.adam.state.values():
            moments["step"].fill_(age)

    @torch.enable_grad()
    def advance(self, age: int, steps: int) -> Array:
        for step in range(age, age + steps):
            self.adam.param_groups[0]["lr"] = self.rate * min(1, 2 - 2 * step / NETWORK_LIFE) ** 2
            self.adam.zero_grad()
            self._values().sum().backward()
            self.adam.step()
        with torch.no_grad():
            return to_arrays(self._values())

    def _outputs(self) -> Tensor:
        outputs = self.network() + self.offset
        return (outputs - outputs.detach().amax(1, keepdim=True)).clamp_min(Rule().floor * log(2))

    def _values(self) -> Tensor:
        return self.loss(entropy_vectors(self._outputs().softmax(1).view(-1, *self.shape)))

    @torch.no_grad()
    def logits(self, row: int) -> Array:
        return to_arrays(self._outputs()[row]) / log(2)

    def state(self) -> dict[str, Array]:
        return to_arrays(self.tensors)
