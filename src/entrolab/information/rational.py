"""Exact entropies of distributions with integer weights."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from entrolab.information.forms import prime_exponents
from entrolab.information.vectors import Array

LARGEST_WEIGHT = 32
_SUPPORT_THRESHOLDS = (0.5, 1e-2, 1e-6)  # of the largest mass; each guesses a uniform law's support
_NEAR_INTEGER = 0.1  # how far every scaled mass may be from its weight


def roundings(pmf: Array) -> Iterator[Array]:
    """Small integer weights that ``pmf`` may be an approximation of, simplest first."""
    relative = pmf / pmf.max()
    for threshold in _SUPPORT_THRESHOLDS:
        yield (relative > threshold).astype(np.int64)
    for largest in range(2, LARGEST_WEIGHT + 1):
        weights = np.rint(relative * largest)
        if np.abs(weights - relative * largest).max() < _NEAR_INTEGER:
            yield weights.astype(np.int64)


def lies_on_ray(weights: Array, target: Sequence[Fraction]) -> bool:
    """Whether the entropy vector of ``weights`` is exactly a positive multiple of ``target``.

    Every entropy is a rational combination of logarithms of primes. These are linearly independent
    over the rationals, so each prime's coefficients must be proportional to the target.

    >>> lies_on_ray(np.ones((3, 3), int), [Fraction(1), Fraction(1), Fraction(2)])
    True
    """
    coefficients = prime_exponents(weights)
    pivot = target.index(max(target))
    return int(np.count_nonzero(weights)) > 1 and all(
        entry * target[pivot] == row[pivot] * wanted
        for row in coefficients.values()
        for entry, wanted in zip(row, target, strict=True)
    )
