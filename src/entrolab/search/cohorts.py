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
from entrolab.search.kernel import Rule
from entrolab.search.sizing import Shape, runs_singly

NETWORK_LIFE = 2000
"""Steps of Adam. Its rate falls to 0 over the second half."""

# Small atoms have small, shrinking gradients; a short memory lets Adam keep up with them.
_BETAS = (0.9, 0.9)
_EPSILON = 1e-12


class Cohort(ABC):
    @abstractmethod
    def advance(self, age: int, steps: int) -> Array:
        """Take ``steps`` more steps after the first ``age``; return each restart's value."""

    @abstractmethod
    def logits(self, rows: int | slice) -> Array:
        """The base-2 logits of these restarts, each flat."""

    @abstractmethod
    def state(self) -> dict[str, Array]:
        """Arrays with one row per restart."""


class MirrorCohort(Cohort):
    @abstractmethod
    def vectors(self) -> Array:
        """Each restart's entropy vector, after ``advance``."""


class KernelCohort(MirrorCohort):
    """Mirror descent on the CPU."""

    def __init__(self, restarts: Restarts, shape: Shape, ratio: Ratio, threads: int) -> None:
        self.restarts, self.shape, self.ratio, self.threads = restarts, shape, ratio, threads

    def advance(self, age: int, steps: int) -> Array:
        single = runs_singly(self.shape)
        values, self.h = advance(
            self.restarts, self.shape, self.ratio, steps, Rule(), self.threads, single
        )
        return values

    def vectors(self) -> Array:
        return self.h

    def logits(self, rows: int | slice) -> Array:
        return self.restarts.logits[rows]

    def state(self) -> dict[str, Array]:
        return vars(self.restarts)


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
    def logits(self, rows: int | slice) -> Array:
        return to_arrays(self._outputs()[rows]) / log(2)

    def state(self) -> dict[str, Array]:
        return to_arrays(self.tensors)
