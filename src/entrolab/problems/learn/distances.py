"""Distances from inner products, compiled."""

import numpy as np

from entrolab.hardware.compiled import compiled
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array


@compiled(error_model="numpy")
def distance(product: Array | float, squares: Array | float, sets: bool) -> Array | float:
    """Jaccard's for sets, or else Euclid's squared. ``squares`` adds the two squared lengths."""
    if sets:
        return 1 - product / np.maximum(squares - product, 1.0)
    return squares - 2 * product


@compiled()
def least(
    products: Array, mine: Array, theirs: Array, sets: bool, count: int, own: Labels, past: bool
) -> Labels:
    """Each row's ``count`` nearest columns, nearest first; the earlier wins a tie.

    Args:
        products: Inner products, of shape (rows, columns).
        mine: The squared length of each row's point.
        theirs: That of each column's.
        sets: Whether the distance is Jaccard's.
        count: How many to find.
        own: The column of each row's own point, which is passed over.
        past: Whether the columns after that one are passed over too.
    """
    found = np.zeros((len(mine), count), np.int32)
    lengths = np.empty(count)
    for row in range(len(mine)):
        lengths[:] = longest = np.inf
        for column in range(own[row] if past else len(theirs)):
            length = distance(products[row, column], mine[row] + theirs[column], sets)
            if length < longest and column != own[row]:
                at = count - 1
                while at and lengths[at - 1] > length:
                    lengths[at], found[row, at] = lengths[at - 1], found[row, at - 1]
                    at -= 1
                lengths[at], found[row, at] = length, column
                longest = lengths[-1]
    return found
