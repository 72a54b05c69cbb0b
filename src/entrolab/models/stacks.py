"""Many small independent networks evaluated as one."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Members = slice | Tensor
EVERYONE = slice(None)


class Perceptrons(nn.Module):
    """(members, batch, sizes[0]) to (members, batch, sizes[-1]); ``gain`` scales the last layer."""

    def __init__(
        self,
        members: int,
        sizes: list[int],
        rng: np.random.Generator,
        activation: Callable[[Tensor], Tensor] = functional.relu,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        self.activation, self.weights, self.biases = (
            activation,
            nn.ParameterList(),
            nn.ParameterList(),
        )
        for depth, (inputs, outputs) in enumerate(pairwise(sizes), 2):
            scale = gain if depth == len(sizes) else 2**0.5
            weight = (
                rng.standard_normal((members, inputs, outputs), np.float32) * scale / inputs**0.5
            )
            bias = rng.standard_normal((members, 1, outputs), np.float32) * 0.3 * scale
            self.weights.append(torch.from_numpy(weight))
            self.biases.append(torch.from_numpy(bias))

    def forward(self, x: Tensor, members: Members = EVERYONE) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = torch.baddbmm(bias[members], self.activation(x) if depth else x, weight[members])
        return x


class Mixtures(nn.Module):
    """Conditional densities of a residual: normal components that together start near N(0, 1)."""

    start: Tensor

    def __init__(
        self, members: int, features: int, rng: np.random.Generator, components: int = 4
    ) -> None:
        super().__init__()
        sizes = [features, 48, 48, 3 * components]
        self.network = Perceptrons(members, sizes, rng, functional.silu, gain=0.0)
        # Components must differ from the start, or they would learn the same.
        means = np.linspace(-1, 1, components) * min(1, 0.04 * components**1.5)
        start = np.array([0 * means, means, 0 * means + np.log(1 - means.var()) / 2])
        self.register_buffer("start", torch.tensor(start, dtype=torch.float32)[:, :, None, None])

    def forward(self, features: Tensor, members: Members = EVERYONE) -> "Mixture":
        outputs = self.network(features, members).permute(2, 0, 1).unflatten(0, (3, -1))
        return Mixture(*(outputs.contiguous() + self.start))


class Mixture:
    """Parameters are (components, members, batch); a residual may have more leading axes."""

    def __init__(self, logits: Tensor, means: Tensor, log_scales: Tensor) -> None:
        self.log_weights, self.means = logits.log_softmax(0), means
        self.log_scales = log_scales.clamp(-8, 8)

    def _standardised(self, residual: Tensor) -> Tensor:
        return ((residual.unsqueeze(-3) - self.means) * (-self.log_scales).exp()).clamp(-1e6, 1e6)

    def log_density(self, residual: Tensor) -> Tensor:
        heights = self.log_weights - self.log_scales - 0.5 * np.log(2 * np.pi)
        return (heights - 0.5 * self._standardised(residual) ** 2).logsumexp(-3)

    def log_mass(self, low: Tensor, high: Tensor) -> Tensor:
        # In float32 the gradient of log_ndtr is NaN far out.
        below, above = (self._standardised(end).double().clamp(-1e3, 1e3) for end in (low, high))
        flip = below + above > 0  # the lower tail keeps its digits
        near, far = (
            torch.special.log_ndtr(a.where(flip, b)) for a, b in ((-below, above), (-above, below))
        )
        return (
            (self.log_weights + near + torch.log(-torch.expm1((far - near).clamp_max(-1e-6))))
            .logsumexp(-3)
            .to(low)
        )
