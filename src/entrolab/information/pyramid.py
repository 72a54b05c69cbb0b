"""The Ingleton-violating pyramid of four variables, in the coordinates of Matúš and Csirmaz.

The pyramid is x ≥ 0 for x = COORDINATES @ h. Positions count from 0, so x1 is ``x[0]``.
"""

from functools import partial
from typing import Literal

import numpy as np

from entrolab.information.vectors import Array, entropy, information

Transform = Literal["symmetric", "paper", "none"]

_I = partial(information, 4)
INGLETON = _I("a", "b", "c") + _I("a", "b", "d") + _I("c", "d") - _I("a", "b")
_CONDITIONALS = "a,b,c a,c,b b,c,a a,b,d a,d,b b,d,a c,d,a c,d,b c,d, a,b,cd"
COORDINATES = np.array(
    [
        -INGLETON,
        *(_I(*names.split(",")) for names in _CONDITIONALS.split()),
        *(entropy(4, name, "abcd".replace(name, "")) for name in "abcd"),
    ]
)
RAYS = np.linalg.inv(COORDINATES).round() + 0.0
"""Column i is the entropy vector with x[i] = 1 and no other coordinate."""
WEIGHTS = RAYS[-1]
"""H(abcd) = WEIGHTS @ x."""

MOVES = {9: (1, 4), 10: (7, 8)}
"""Any part of x10 may move into x2 or x5, and any part of x11 into x8 or x9."""
_KEPT = 9  # a transform keeps x1..x9, moves x10 and x11 into them, and sets x12..x15 to 0


def transform_matrix(transform: Transform) -> Array:
    """The linear map on entropy vectors. It keeps points of the pyramid almost entropic."""
    if transform == "none":
        return np.eye(len(COORDINATES))
    shares = (0.5, 0.5) if transform == "symmetric" else (1.0, 0.0)
    moved = np.zeros_like(COORDINATES)
    moved[:_KEPT, :_KEPT] = np.eye(_KEPT)
    for source, destinations in MOVES.items():
        moved[destinations, source] = shares
    return np.asarray(RAYS @ moved @ COORDINATES)
