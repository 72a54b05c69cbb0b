"""Entropy vectors: one entry per non-empty subset, by size and then alphabetically, in bits."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Subset = tuple[int, ...]

LETTERS = "abcdefgh"
MAX_VARIABLES = len(LETTERS)
TINY = 1e-300
"""Stands in for 0 under a logarithm or a division."""

_CELLS_AT_ONCE = 2**17  # of a batch of tables, to bound the memory
_ROUNDING = 1e-12  # of an elemental quantity, relative to the largest entropy


class Summation(NamedTuple):
    """Summing the parent's marginal over the axis gives the subset's. Subsets go by position."""

    subset: int
    parent: int
    axis: int


@cache
def subsets(n: int) -> tuple[Subset, ...]:
    """The non-empty subsets of n variables, in the order of an entropy vector.

    >>> subsets(2)
    ((0,), (1,), (0, 1))
    """
    return tuple(s for size in range(1, n + 1) for s in combinations(range(n), size))


def variable_count(vector: Array) -> int:
    """The n of a vector with 2ⁿ − 1 entries."""
    return len(vector).bit_length()


def label(subset: Subset) -> str:
    """
    >>> label((0, 2))
    'ac'
    """
    return "".join(LETTERS[i] for i in subset)


def from_binary_order(vector: Array) -> Array:
    """Reorder (a, b, ab, c, ac, ...) to (a, b, c, ab, ac, ...)."""
    return vector[[sum(1 << i for i in s) - 1 for s in subsets(variable_count(vector))]]


def relabelled(vector: Array, order: Sequence[int]) -> Array:
    """Given the entropies of ``pmf`` on the last axis, those of ``pmf.transpose(order)``."""
    every = subsets(len(order))
    return vector[..., [every.index(tuple(sorted(order[i] for i in s))) for s in every]]


@cache
def marginal_tree(shape: tuple[int, ...]) -> tuple[Summation, ...]:
    """How to get the marginal of each proper subset, parents first.

    The axis is the smallest that will do, so all marginals together cost about as much as
    ``len(shape)`` passes over the table.
    """
    order = subsets(len(shape))
    position = {subset: i for i, subset in enumerate(order)}
    steps = []
    for subset in reversed(order[:-1]):
        axis = min((i for i in range(len(shape)) if i not in subset), key=shape.__getitem__)
        parent = tuple(sorted((*subset, axis)))
        steps.append(Summation(position[subset], position[parent], axis))
    return tuple(steps)


def marginals(pmf: Any, n: int) -> list[Any]:
    """Every marginal of the last ``n`` axes, by subset, with summed axes kept. NumPy or torch."""
    tables = [pmf] * (2**n - 1)
    for subset, parent, axis in marginal_tree(tuple(pmf.shape[-n:])):
        tables[subset] = tables[parent].sum(axis=axis - n, keepdims=True)
    return tables


def entropy_vector(pmf: Array, n: int | None = None) -> Array:
    """The entropies of a distribution with one axis per variable.

    With ``n``, only the last ``n`` axes are variables and the others are a batch.

    >>> entropy_vector(np.eye(2) / 2)
    array([1., 1., 1.])
    """
    n = n or pmf.ndim
    axes = tuple(range(-n, 0))
    terms = (p * np.log2(np.maximum(p, TINY)) for p in marginals(pmf, n))
    return 0.0 - np.stack([term.sum(axes) for term in terms], -1)  # a plain minus would give -0.0


def entropy_vectors_of_weights(weights: Array) -> Array:
    """One vector for each table of a batch, normalised by its sum, in bounded memory."""
    n, vectors = weights.ndim - 1, []
    for part in np.array_split(weights, 1 + min(len(weights), weights.size // _CELLS_AT_ONCE)):
        totals = part.sum(tuple(range(-n, 0)), float, keepdims=True)
        vectors.append(entropy_vector(part / totals, n))
    return np.concatenate(vectors)


def entropy(n: int, of: str, given: str = "") -> Array:
    """The coefficients of H(of | given), with variables named a, b, c, ..."""
    row = np.zeros(2**n - 1)
    for names, sign in ((of + given, 1), (given, -1)):
        if names:
            row[_positions(n)["".join(sorted(set(names)))]] += sign
    return row


def information(n: int, left: str, right: str, given: str = "") -> Array:
    """The coefficients of I(left; right | given)."""
    return entropy(n, left, given) - entropy(n, left, right + given)


@cache
def _positions(n: int) -> dict[str, int]:
    return {label(subset): i for i, subset in enumerate(subsets(n))}


def elemental_inequalities(n: int) -> Iterator[tuple[str, Array]]:
    """Each elemental Shannon quantity by name; all are non-negative on entropy vectors."""
    names = LETTERS[:n]
    for name in names:
        rest = names.replace(name, "")
        yield f"H({name}|{rest})", entropy(n, name, rest)
    for left, right in combinations(names, 2):
        rest = names.replace(left, "").replace(right, "")
        for size in range(n - 1):
            for given in map("".join, combinations(rest, size)):
                condition = f"|{given}" if given else ""
                yield f"I({left};{right}{condition})", information(n, left, right, given)


def broken_inequalities(vector: Array) -> dict[str, float]:
    """The elemental quantities that are negative beyond float rounding, worst first."""
    slack = _ROUNDING * np.abs(vector).max()
    rows = elemental_inequalities(variable_count(vector))
    values = sorted((float(row @ vector), name) for name, row in rows)
    return {name: value for value, name in values if value < -slack}


def membership(users: int) -> Array:
    """(subsets, users), 1 where the user belongs to the subset."""
    return np.array([[user in subset for user in range(users)] for subset in subsets(users)], float)
