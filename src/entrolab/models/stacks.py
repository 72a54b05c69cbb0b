"""Many small independent networks evaluated as one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

Members = slice | Tensor
EVERYONE = slice(None)


@dataclass(frozen=True)
class _Settings:
    bias_spread: float = 0.3  # so that the units do not all bend at 0
    hidden: tuple[int, ...] = (48, 48)  # the layers of a mixture's network
    # The components' means start within ±min(1, spread·components^growth).
    spread: float = 0.04
    growth: float = 1.5
    most_log_scale: int = 8  # so that a component can neither collapse nor vanish
    most_deviations: float = 1e6  # of a residual, so that its square stays finite
    most_tail_deviations: float = 1e3  # of an interval's end, for log_ndtr
    least_log_gap: float = 1e-6  # between an interval's two tails, so that its mass is not 0


_SETTINGS = _Settings()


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
        self.activation = activation
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        layers = list(pairwise(sizes))
        for depth, (inputs, outputs) in enumerate(layers, 1):
            scale = gain if depth == len(layers) else 2**0.5  # He's, for the hidden layers
            weight = rng.standard_normal((members, inputs, outputs), np.float32)
            weight = weight * scale / inputs**0.5
            bias = rng.standard_normal((members, 1, outputs), np.float32)
            bias = bias * _SETTINGS.bias_spread * scale
            self.weights.append(torch.from_numpy(weight))
            self.biases.append(torch.from_numpy(bias))

    def forward(self, x: Tensor, members: Members = EVERYONE) -> Tensor:
        """``x`` has a row for each of the chosen ``members``."""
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
        sizes = [features, *_SETTINGS.hidden, 3 * components]
        self.network = Perceptrons(members, sizes, rng, functional.silu, gain=0.0)
        # Components must differ from the start, or they would learn the same.
        reach = min(1, _SETTINGS.spread * components**_SETTINGS.growth)
        means = np.linspace(-1, 1, components) * reach
        log_scales = np.full(components, np.log(1 - means.var()) / 2)  # for a variance of 1 in all
        start = np.array([0 * means, means, log_scales])  # the logits are equal
        self.register_buffer("start", torch.tensor(start, dtype=torch.float32)[:, :, None, None])

    def forward(self, features: Tensor, members: Members = EVERYONE) -> "Mixture":
        """One mixture for each row of ``features``, (members, batch, features)."""
        outputs = self.network(features, members).permute(2, 0, 1).unflatten(0, (3, -1))
        return Mixture(*(outputs.contiguous() + self.start))


class Mixture:
    """Parameters are (components, members, batch); a residual may have more leading axes."""

    def __init__(self, logits: Tensor, means: Tensor, log_scales: Tensor) -> None:
        self.log_weights, self.means = logits.log_softmax(0), means
        self.log_scales = log_scales.clamp(-_SETTINGS.most_log_scale, _SETTINGS.most_log_scale)

    def _standardised(self, residual: Tensor) -> Tensor:
        deviations = (residual.unsqueeze(-3) - self.means) * (-self.log_scales).exp()
        return deviations.clamp(-_SETTINGS.most_deviations, _SETTINGS.most_deviations)

    def log_density(self, residual: Tensor) -> Tensor:
        """ln q(residual), in the residual's shape (..., members, batch)."""
        heights = self.log_weights - self.log_scales - 0.5 * np.log(2 * np.pi)
        return (heights - 0.5 * self._standardised(residual) ** 2).logsumexp(-3)

    def log_mass(self, low: Tensor, high: Tensor) -> Tensor:
        """ln Q(low < residual < high), in the shape and type of ``low``."""
        # In float32 the gradient of log_ndtr is NaN far out.
        most = _SETTINGS.most_tail_deviations
        below, above = (self._standardised(end).double().clamp(-most, most) for end in (low, high))
        flip = below + above > 0  # the lower tail keeps its digits
        near = torch.special.log_ndtr(torch.where(flip, -below, above))
        far = torch.special.log_ndtr(torch.where(flip, -above, below))
        weighted = self.log_weights + near
        share = -torch.expm1((far - near).clamp_max(-_SETTINGS.least_log_gap))  # 1 − Φ(far)/Φ(near)
        return (weighted + torch.log(share)).logsumexp(-3).to(low)
