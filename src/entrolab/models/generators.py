"""The networks of Zhang et al. (2024), which turn the constant 1 into a distribution's logits.

Each module is a population of independent networks: every parameter has one row per restart.
"""

from collections.abc import Sequence
from math import prod

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

HIDDEN = 64
_LAST_GAINS = (2.0, 5.0)  # a range, since no one spread of the logits suits every problem


class Generator(nn.Module):
    """Layers of the given weight shapes, (outputs, inputs, ...), drawn from one stream each.

    PyTorch's default initialisation gives an almost uniform distribution, from which Ingleton
    objectives slide to zero. The weights here keep the signal's variance from layer to layer, and
    the last layer widens it by a factor that differs between restarts.
    """

    def __init__(self, layers: list[tuple[int, ...]], streams: Sequence[np.random.Generator]):
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for depth, shape in enumerate(layers):
            weight = np.empty((len(streams), *shape), np.float32)
            for row, stream in zip(weight, streams, strict=True):
                gain = stream.uniform(*_LAST_GAINS) if depth == len(layers) - 1 else 1.0
                fan_in = prod(shape[1:]) if depth else 1
                row[:] = stream.standard_normal(shape, np.float32) * gain / fan_in**0.5
            self.weights.append(torch.from_numpy(weight))
            self.biases.append(torch.zeros(len(streams), shape[0], dtype=torch.float32))


class CNN(Generator):
    """Table 1: three 3-d convolutions, each followed by ELU.

    The first variable is the channel axis and the others are space. With fewer than four variables
    space is flatter; with more, the last ones share an axis.
    """

    def __init__(self, shape: tuple[int, ...], streams: Sequence[np.random.Generator]) -> None:
        channels = shape[0]
        space = prod(shape[1:2]), prod(shape[2:3]), prod(shape[3:])  # 1 for a missing variable
        hidden = (channels, channels, 3, 3, 3)
        super().__init__([(channels, 1, *space), hidden, hidden], streams)

    def forward(self) -> Tensor:
        """Logits, (restarts, cells)."""
        first, *later = self.weights
        restarts = len(first)
        # A fully padded convolution of a single 1 is the kernel reversed; this skips the zeros.
        x = first[:, :, 0].flip(2, 3, 4) + self.biases[0][..., None, None, None]
        x = functional.elu(x).flatten(0, 1)[None]
        for weight, bias in zip(later, self.biases[1:], strict=True):
            kernels = weight.flatten(0, 1)
            x = functional.conv3d(x, kernels, bias.flatten(), padding=1, groups=restarts)
            x = functional.elu(x)
        return x.reshape(restarts, -1)


class MLP(Generator):
    """Figure 1: a fully connected network, here with two hidden ELU layers."""

    def __init__(self, shape: tuple[int, ...], streams: Sequence[np.random.Generator]) -> None:
        super().__init__([(HIDDEN, 1), (HIDDEN, HIDDEN), (prod(shape), HIDDEN)], streams)

    def forward(self) -> Tensor:
        """Logits, (restarts, cells)."""
        x = self.weights[0][:, :, 0] + self.biases[0]
        for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
            x = (weight @ functional.elu(x)[..., None])[..., 0] + bias
        return x
