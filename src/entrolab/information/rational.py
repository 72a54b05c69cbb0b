"""Exact entropies of distributions with integer weights."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpz

from entrolab.information.vectors import Array, marginals

LARGEST_WEIGHT = 32


def roundings(pmf: Array) -> Iterator[Array]:
    """Small integer weights that ``pmf`` may be an approximation of, simplest first."""
    relative = pmf / pmf.max()
    for threshold in (0.5, 1e-2, 1e-6):
        yield (relative > threshold).astype(np.int64)
    for largest in range(2, LARGEST_WEIGHT + 1):
        weights = np.rint(relative * largest)
        if np.abs(weights - relative * largest).max() < 0.1:
            yield weights.astype(np.int64)


def lies_on_ray(weights: Array, target: Sequence[Fraction]) -> bool:
    """Whether the entropy vector of ``weights`` is exactly a positive multiple of ``target``.

    Every entropy is a rational combination of logarithms of primes. These are linearly independent
    over the rationals, so each prime's coefficients must be proportional to the target.

    >>> lies_on_ray(np.ones((3, 3), int), [Fraction(1), Fraction(1), Fraction(2)])
    True
    """
    total = int(weights.sum())
    coefficients: dict[int, list[int]] = defaultdict(lambda: [0] * len(target))
    for position, table in enumerate(marginals(weights, weights.ndim)):
        for weight, count in [(total, -1), *Counter(table[table > 0].tolist()).items()]:
            for prime, power in fmpz(weight).factor():
                coefficients[int(prime)][position] -= count * weight * power
    pivot = target.index(max(target))
    return int(np.count_nonzero(weights)) > 1 and all(
        entry * target[pivot] == row[pivot] * wanted
        for row in coefficients.values()
        for entry, wanted in zip(row, target, strict=True)
    )
