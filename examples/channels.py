"""Channels for ``entrolab capacity examples/channels.py:NAME``.

A simulator takes one array of inputs per user and returns one output, or one row of outputs, per
sample. It needs no derivative and no density. Draw noise from ``rng``, so that runs repeat.
"""

import numpy as np


def faded(x, y, rng):
    """Two users, Rayleigh fading that the receiver knows, and a clipping 3-bit converter."""
    gains = rng.rayleigh(0.5**0.5, (len(x), 2))
    received = gains[:, 0] * x + gains[:, 1] * y + rng.standard_normal(len(x))
    level = np.floor(received / 2).clip(-4, 3)
    return np.column_stack([level, gains])


def saturating(x, rng):
    """An amplifier that compresses large inputs."""
    return 150 * np.tanh(x / 150) + rng.standard_normal(len(x))


def one_bit(x, rng):
    """Only the sign survives. At power P the capacity is 1 - H(Q(√P)) bits."""
    return x + rng.standard_normal(len(x)) > 0
