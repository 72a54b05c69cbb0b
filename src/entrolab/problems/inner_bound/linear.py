"""The 35 extreme rays of the cone where all six Ingleton inequalities hold, as distributions."""

from functools import cache
from itertools import permutations, product

import numpy as np

from entrolab.information.vectors import Array, entropy_vector

_FIELD = 3
_DIGITS = 3

ALPHABET = _FIELD**2
"""The symbols that a variable may need, since it has up to two forms."""

# Each variable is a list of linear forms in three independent uniform digits of GF(3).
_X, _Y, _Z, _NONE = [(1, 0, 0)], [(0, 1, 0)], [(0, 0, 1)], [(0, 0, 0)]
_CODES = (
    *([_X] * copies + [_NONE] * (4 - copies) for copies in range(1, 5)),
    [_X, _Y, [(1, 1, 0)], _NONE],
    [_X, _Y, [(1, 1, 0)], _X],
    [_X, _Y, [(1, 1, 0)], [(1, 2, 0)]],
    [_X, _Y, [(1, 1, 0)], _X + _Y],
    [_X, _Y, _Z, [(1, 1, 1)]],
    [_X, _Y, _Z, [(1, 1, 0), (0, 1, 1)]],
)


@cache
def linear_rays() -> tuple[Array, Array]:
    """Integer weights, (35, 9, 9, 9, 9), and their entropy vectors in bits, (35, 15)."""
    rays = {}
    for code in _CODES:
        weights = _word_counts(code)
        for order in permutations(range(4)):
            relabelled = weights.transpose(order)
            vector = entropy_vector(relabelled / _FIELD**_DIGITS)
            ranks = tuple(np.rint(vector / np.log2(_FIELD)))
            rays[ranks] = relabelled, vector
    tables, vectors = zip(*rays.values(), strict=True)
    return np.array(tables), np.array(vectors)


def _word_counts(code: list[list[tuple[int, int, int]]]) -> Array:
    """How many words of digits give each outcome of the four variables."""
    counts = np.zeros((ALPHABET,) * 4, np.int64)
    for digits in product(range(_FIELD), repeat=_DIGITS):
        values = [np.dot(forms, digits) % _FIELD for forms in code]
        symbols = tuple(value @ _FIELD ** np.arange(len(value)) for value in values)
        counts[symbols] += 1
    return counts
