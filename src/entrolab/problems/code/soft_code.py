"""A code as the conditional law of each message given each source word."""

from dataclasses import dataclass
from math import log, prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from entrolab.data.codes import CodingProblem


@dataclass(frozen=True)
class _Settings:
    momentum: float = 0.7
    logit_floor: int = -6  # below the likeliest value's, so that any value can come back
    least_probability: float = 1e-30  # keeps logarithms finite


_SETTINGS = _Settings()


class _View(NamedTuple):
    """Some variables: the sources among them taken together, and the messages."""

    value: Tensor  # those sources' joint value, on each word
    size: int  # how many such values there are
    messages: list[str]


class _Demand(NamedTuple):
    seen: _View
    with_sources: _View  # also those to decode or to hide
    secret_entropy: float | None  # in nats, if they are to be hidden


class SoftCode:
    """A table has shape (values of its source inputs, of its message inputs, its own, restarts).

    Messages count as independent given the source word, which is exact once they are functions.
    """

    def __init__(self, problem: CodingProblem, device: torch.device) -> None:
        self.sizes = problem.sizes()
        self.device = device
        words = np.indices(tuple(problem.sources.values())).reshape(len(problem.sources), -1)
        self.words = words.shape[1]
        self.digits = dict(zip(problem.sources, words, strict=True))
        self.inputs = {name: self._view(problem.messages[name].inputs) for name in problem.order()}
        self.demands: list[_Demand] = []
        for receiver in problem.receivers:
            seen = self._view(receiver.sees)
            if receiver.decodes:
                both = self._view(receiver.sees + receiver.decodes)
                self.demands.append(_Demand(seen, both, None))
            if receiver.hidden:
                both = self._view(receiver.sees + receiver.hidden)
                entropy = sum(log(self.sizes[name]) for name in dict.fromkeys(receiver.hidden))
                self.demands.append(_Demand(seen, both, entropy))

    def _view(self, names: list[str]) -> _View:
        sources = [name for name in dict.fromkeys(names) if name in self.digits]
        value = np.zeros(self.words, np.int64)
        for name in sources:
            value = value * self.sizes[name] + self.digits[name]
        return _View(
            value=torch.as_tensor(value, device=self.device),
            size=prod(self.sizes[name] for name in sources),
            messages=[name for name in names if name not in sources],
        )

    def shapes(self) -> dict[str, tuple[int, int, int]]:
        """Each message's table without its axis of restarts; inputs come before their users."""
        return {
            name: (view.size, prod(self.sizes[m] for m in view.messages), self.sizes[name])
            for name, view in self.inputs.items()
        }

    def shortfall(self, tables: dict[str, Tensor]) -> Tensor:
        """For each restart, Σ H(decodes | sees) + Σ I(hidden; sees), in bits."""
        any_table = next(iter(tables.values()))
        restarts = any_table.shape[-1]
        certain = any_table.new_ones(self.words, 1, restarts)
        laws: dict[str, Tensor] = {}  # of each message, of shape (words, values, restarts)

        def joint_law(names: list[str]) -> Tensor:
            law = laws[names[0]] if names else certain
            for name in names[1:]:
                law = (law[:, :, None] * laws[name][:, None]).flatten(1, 2)
            return law

        for name, view in self.inputs.items():
            given = joint_law(view.messages)[:, :, None]
            laws[name] = (given * tables[name].index_select(0, view.value)).sum(1)
        total = any_table.new_zeros(restarts)
        for demand in self.demands:
            law = joint_law(demand.seen.messages) / self.words
            equivocation = _entropy(law, demand.with_sources) - _entropy(law, demand.seen)
            if demand.secret_entropy is None:
                total = total + equivocation
            else:
                total = total + (demand.secret_entropy - equivocation)
        return total / log(2)

    def descend(self, logits: dict[str, Tensor], steps: int, rate: float) -> dict[str, Tensor]:
        """Mirror descent on the shortfall, with momentum.

        Args:
            logits: Of each message's table. They are changed in place.
            steps: How many to take.
            rate: The step size. A table's is this times its number of inputs' values, since each
                of those has only a share of the gradient.

        Returns:
            The nearest functions, as one-hot tables.
        """
        velocities = [torch.zeros_like(z) for z in logits.values()]
        with torch.enable_grad():
            for _ in range(steps):
                tables = {name: z.softmax(2).requires_grad_() for name, z in logits.items()}
                loss = self.shortfall(tables).sum()
                if not loss.requires_grad:  # no receiver sees a message
                    break
                slopes = torch.autograd.grad(loss, list(tables.values()), materialize_grads=True)
                for z, velocity, slope in zip(logits.values(), velocities, slopes, strict=True):
                    step = rate * z.shape[0] * z.shape[1]
                    velocity.mul_(_SETTINGS.momentum).sub_(slope, alpha=step)
                    z.add_(velocity).sub_(z.amax(2, keepdim=True)).clamp_(min=_SETTINGS.logit_floor)
        return {
            name: torch.zeros_like(z).scatter_(2, z.argmax(2, keepdim=True), 1)
            for name, z in logits.items()
        }


def _entropy(law: Tensor, view: _View) -> Tensor:
    """H(the view's sources, messages) in nats, from p(word, messages), for each restart."""
    joint = law.new_zeros(view.size, *law.shape[1:]).index_add(0, view.value, law)
    return -(joint * (joint + _SETTINGS.least_probability).log()).sum((0, 1))
