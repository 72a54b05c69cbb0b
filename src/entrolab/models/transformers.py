"""Mirkarimi and Farsad's (2021) neural input transformer (NIT)."""

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn
from torch.nn import functional

from entrolab.hardware.tensors import send
from entrolab.information.channels import Law, Limits, Slot
from entrolab.models.stacks import Perceptrons

ATOMS = 512
_LAYERS = [1, 64, 64, 64, 1]
_LAST_GAIN = 0.1
_PACE = 0.03  # of the network's output: it keeps the inputs from outrunning their critics
_MARGIN = 1e-12  # so that rounding breaks no limit


class InputTransformers(nn.Module):
    """One network per slot and user, so that users cannot correlate.

    Its noise is one of ``ATOMS`` equally likely normal quantiles. The input law is then a finite
    list, and the limits are imposed on that law exactly, not on a batch.
    """

    noise: Tensor

    def __init__(self, channel: Limits, slots: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.channel = channel
        self.network = Perceptrons(slots * channel.users, _LAYERS, rng, gain=_LAST_GAIN)
        noise = torch.tensor(ndtri((np.arange(ATOMS) + 0.5) / ATOMS), dtype=torch.float32)
        self.register_buffer("noise", noise.repeat(slots * channel.users, 1)[..., None])

    def forward(self) -> Tensor:
        """(slots, users, ATOMS) inputs, in float64."""
        channel = self.channel
        x = (self.noise + _PACE * self.network(self.noise)).double().view(-1, channel.users, ATOMS)
        if channel.has_peaks:
            squashed = x.tanh() if channel.signed else (2 * x - 1).sigmoid()
            x = send(channel.peaks, x.device, x.dtype)[:, None] * squashed
        elif channel.signed:
            x = x - x.mean(-1, keepdim=True)
        else:
            x = functional.softplus(2 * x)
        if channel.has_cost_limits:
            limits = send(channel.limits, x.device, x.dtype)[:, None] * (1 - _MARGIN)
            room = limits / (x**channel.exponent).mean(-1, keepdim=True)
            most = 1.0 if channel.has_peaks else torch.inf  # growing would break the peak
            x = x * (room ** (1 / channel.exponent)).clamp_max(most)
        return x

    @torch.no_grad()
    def slots(self) -> list[Slot]:
        """The laws that the networks give now."""
        return [[Law(x, np.full(ATOMS, 1 / ATOMS)) for x in slot] for slot in self().cpu().numpy()]
