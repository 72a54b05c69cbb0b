"""Linear forms in the entropies of n variables, in exact rationals.

A form has one coefficient for each entry of an entropy vector, and then a constant term.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from functools import cache
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrolab.information.vectors import Array, marginals, subsets

Form = NDArray[np.object_]
"""2ⁿ fractions."""

_SIGN_PRECISION = 600  # bits; a value too small for them counts as 0


class Relation(NamedTuple):
    """form ≥ 0, or form = 0."""

    form: Form
    equal: bool


@cache
def _positions(n: int) -> dict[frozenset[int], int]:
    return {frozenset(subset): i for i, subset in enumerate(subsets(n))}


def joint(n: int, variables: Collection[int]) -> Form:
    """H(variables), which is the zero form if there are none."""
    form = np.full(2**n, Fraction(0))
    if variables:
        form[_positions(n)[frozenset(variables)]] = Fraction(1)
    return form


def in_bits(forms: Sequence[Form], n: int, units: str) -> Array:
    """(forms, 2ⁿ) floats for entropies in bits, from forms whose constants are in ``units``."""
    rows = np.array(forms, float).reshape(-1, 2**n)
    if units != "bits":
        rows[:, -1] /= log(2)
    return rows


def prime_exponents(weights: Array) -> dict[int, list[int]]:
    """For integer weights of total N, N·H(S) = Σ_p exponents[p][S]·log p."""
    from flint import fmpz

    total, tables = int(weights.sum()), marginals(weights, weights.ndim)
    exponents: dict[int, list[int]] = defaultdict(lambda: [0] * len(tables))
    for position, table in enumerate(tables):
        for weight, count in [(total, -1), *Counter(table[table > 0].tolist()).items()]:
            for prime, power in fmpz(weight).factor():
                exponents[int(prime)][position] -= count * weight * power
    return exponents


def signs(forms: Sequence[Form], weights: Array, units: str) -> list[int]:
    """The exact sign (−1, 0 or 1) of each form on the distribution with these integer weights.

    The logarithms of the primes, and 1, are linearly independent over the rationals.
    """
    from flint import arb, ctx, fmpq

    exponents, total = prime_exponents(weights), int(weights.sum())
    found = []
    for form in forms:
        used = np.flatnonzero(form[:-1])
        terms = Counter({p: sum(form[i] * row[i] for i in used) for p, row in exponents.items()})
        # The constant is a multiple of ln 2 or, under the key 0, of 1.
        terms[2 if units == "bits" else 0] += form[-1] * total
        with ctx.workprec(_SIGN_PRECISION):
            parts = (
                fmpq(c.numerator, c.denominator) * (arb(p).log() if p else 1)
                for p, c in terms.items()
            )
            value = sum(parts, arb(0))
            found.append(int(value > 0) - int(value < 0))
    return found


def written(form: Form, names: Sequence[str]) -> str:
    """As a sum of joint entropies, or as one entropy or mutual information if it is one."""
    every = [frozenset(subset) for subset in subsets(len(names))]
    terms = {every[i]: form[i] for i in np.flatnonzero(form[:-1])}

    def listed(subset: Collection[int]) -> str:
        return ",".join(names[i] for i in sorted(subset))

    parts = [(c, f"H({listed(subset)})") for subset, c in terms.items()]
    if single := _one_quantity(terms, listed):
        parts = [single]
    return summed([*parts, (form[-1], "")])


def _one_quantity(
    terms: dict[frozenset[int], Fraction], listed: Callable[[frozenset[int]], str]
) -> tuple[Fraction, str] | None:
    """The terms as a multiple of I(A;B|C) or of H(A|C), if they are one."""
    sizes = {abs(c) for c in terms.values()}
    if len(sizes) != 1:
        return None
    size = sizes.pop()
    for scale in (size, -size):
        plus = [subset for subset, c in terms.items() if c == scale]
        minus = [subset for subset, c in terms.items() if c == -scale]
        if len(plus) == 2:
            left, right = plus
            given = left & right
            if set(minus) == {left | right, given} - {frozenset()}:
                condition = f"|{listed(given)}" if given else ""
                return scale, f"I({listed(left - given)};{listed(right - given)}{condition})"
        elif len(plus) == len(minus) == 1 and minus[0] < plus[0]:
            return scale, f"H({listed(plus[0] - minus[0])}|{listed(minus[0])})"
    return None


def summed(terms: Sequence[tuple[Fraction, str]]) -> str:
    """The text of a sum of (coefficient, name) terms. A constant has an empty name.

    >>> summed([(Fraction(-1), "H(X)"), (Fraction(3, 2), "H(Y)"), (Fraction(1), "")])
    '-H(X) + 3/2 H(Y) + 1'
    """
    words = []
    for coefficient, name in terms:
        if not coefficient:
            continue
        words.append("-" if coefficient < 0 else "+")
        if abs(coefficient) != 1 or not name:
            words.append(str(abs(coefficient)))
        words += name.split()
    if not words:
        return "0"
    text = " ".join(words[1:])
    return f"-{text}" if words[0] == "-" else text
