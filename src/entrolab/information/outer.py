"""Non-Shannon inequalities of four variables, and the outer bound that they leave.

A row (a1, ..., a11) says a1·Ing + a2·x2 + ... + a11·x11 ≥ 0, and so do its relabellings.
"""

import numpy as np

from entrolab.information.vectors import Array
from entrolab.information.volume import space

COLUMNS = ("ing", "ab|c", "ac|b", "bc|a", "ab|d", "ad|b", "bd|a", "cd|a", "cd|b", "cd", "ab|cd")

_PRODUCTS_AT_ONCE = 2**20  # of points and inequalities, to bound the memory
_ROUNDING = 1e-9  # by which a point may seem to break an inequality


def _rows(*heads: tuple[int, ...]) -> Array:
    return np.array([head + (0,) * (len(COLUMNS) - len(head)) for head in heads], dtype=float)


ZHANG_YEUNG = _rows((1, 1, 1, 1))
DOUGHERTY_FREILING_ZEGER = _rows(
    (2, 2, 2, 1, 1, 1, 0),
    (2, 3, 3, 1),
    (2, 2, 4, 1, 0, 1, 1),
    (2, 1, 3, 3),
    (2, 1, 4, 2, 1, 1, 0),
    (2, 1, 2, 2, 0, 1, 1),
)
MATUS = _rows(*((s, s * (s + 1) // 2, s * (s + 1) // 2, 1) for s in range(2, 33)))
"""The infinite family up to s = 32; its first member is Zhang and Yeung's."""
BUILT_IN = np.concatenate([ZHANG_YEUNG, DOUGHERTY_FREILING_ZEGER, MATUS])


def allowed_heights(inequalities: Array, ys: Array) -> Array:
    """The largest x1 that the inequalities allow above each base point (x2, ..., x11)."""
    slopes = (inequalities[:, 1:] / inequalities[:, :1])[:, space().images].reshape(-1, ys.shape[1])
    parts = np.array_split(ys, 1 + len(ys) * len(slopes) // _PRODUCTS_AT_ONCE)
    return np.concatenate([(part @ slopes.T).min(1) for part in parts])


def refuted(inequalities: Array, points: Array) -> list[int]:
    """The rows that one of the almost-entropic ``points``, each at x1 = 1, breaks."""
    return [
        row
        for row in range(len(inequalities))
        if allowed_heights(inequalities[[row]], points).min(initial=np.inf) < 1 - _ROUNDING
    ]
