"""Linear forms in the entropies of n variables, in exact rationals.

A form has one coefficient for each entry of an entropy vector, and then a constant term.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cache
from math import log
from typing import Any, NamedTuple

import numpy as np

from entrolab.information.vectors import Array, marginals, subsets

Form = Any


class Relation(NamedTuple):
    """form ≥ 0, or form = 0."""

    form: Form
    equal: bool


@cache
def _positions(n: int) -> dict[frozenset[int], int]:
    return {frozenset(subset): i for i, subset in enumerate(subsets(n))}


def joint(n: int, variables: Collection[int]) -> Form:
    form = np.full(2**n, Fraction(0))
    if variables:
        form[_positions(n)[frozenset(variables)]] = Fraction(1)
    return form


def in_bits(forms: Sequence[Form], n: int, units: str) -> Array:
    """Rows of floats for entropies in bits. Constants are in ``units``."""
    rows = np.array(forms, float).reshape(-1, 2**n)
    rows[:, -1] /= 1 if units == "bits" else log(2)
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
    """The exact sign of each form on a rational distribution.

    The logarithms of the primes, and 1, are linearly independent over the rationals.
    """
    from flint import arb, ctx, fmpq

    exponents, total, found = prime_exponents(weights), int(weights.sum()), []
    for form in forms:
        used = np.flatnonzero(form[:-1])
        terms = Counter({p: sum(form[i] * row[i] for i in used) for p, row in exponents.items()})
        terms[2 if units == "bits" else 0] += form[-1] * total
        with ctx.workprec(600):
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
    for unit in {abs(c) for c in terms.values()} if len(terms) <= 4 else ():
        for scale in (unit, -unit):
            plus = [s for s, c in terms.items() if c == scale]
            minus = {s for s, c in terms.items() if c == -scale}
            if len(plus) + len(minus) < len(terms) or not 1 <= len(plus) <= 2:
                continue
            given = plus[0] & plus[1] if len(plus) == 2 else min(minus, key=len, default=plus[0])
            condition = f"|{listed(given)}" * bool(given)
            if len(plus) == 2 and minus == {plus[0] | plus[1], given} - {frozenset()}:
                parts = [
                    (scale, f"I({listed(plus[0] - given)};{listed(plus[1] - given)}{condition})")
                ]
            elif len(plus) == len(minus) == 1 and given < plus[0]:
                parts = [(scale, f"H({listed(plus[0] - given)}{condition})")]
    return summed([*parts, (form[-1], "")])


def summed(terms: Sequence[tuple[Fraction, str]]) -> str:
    """
    >>> summed([(Fraction(-1), "H(X)"), (Fraction(3, 2), "H(Y)"), (Fraction(1), "")])
    '-H(X) + 3/2 H(Y) + 1'
    """
    parts = [
        f"{'-' if c < 0 else '+'} {'' if abs(c) == 1 and name else abs(c)} {name}"
        for c, name in terms
        if c
    ]
    text = " ".join(" ".join(parts).split()).removeprefix("+ ")
    return "-" + text[2:] if text.startswith("- ") else text or "0"
