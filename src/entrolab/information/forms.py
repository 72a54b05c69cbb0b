"""Sparse linear forms in joint entropies, unknowns and constants, with exact coefficients."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from math import log
from typing import NamedTuple

import numpy as np

from entrolab.information.vectors import Array, marginals, subsets

MOST_VARIABLES = 64
"""A set of variables is an integer of this many bits."""

_SIGN_PRECISION = 600  # bits; a value too small for them counts as 0


class Log(NamedTuple):
    """The constant log(prime), in the question's units. Log(1) stands for the number 1."""

    prime: int


ONE = Log(1)

Key = int | str | Log
"""The entropy of a set of variables, an unknown by its name, or a constant."""
Rational = Fraction | int


class Form(dict[Key, Rational]):
    """The coefficient of each key. None is 0, and the empty set, of entropy 0, is no key."""

    @classmethod
    def of(cls, terms: Iterable[tuple[Key, Rational]]) -> "Form":
        """The sum of terms, in which a key may come more than once."""
        total: dict[Key, Rational] = {}
        for key, coefficient in terms:
            total[key] = total.get(key, 0) + coefficient
        return cls({key: c for key, c in total.items() if c and key != 0})

    def __add__(self, other: "Form") -> "Form":
        return Form.of([*self.items(), *other.items()])

    def __sub__(self, other: "Form") -> "Form":
        return self + -other

    def __neg__(self) -> "Form":
        return self * -1

    def __mul__(self, factor: Rational) -> "Form":
        if factor.denominator == 1:
            factor = factor.numerator  # integers add far faster
        return Form({key: factor * c for key, c in self.items()} if factor else {})

    def __truediv__(self, divisor: Rational) -> "Form":
        return self * (1 / Fraction(divisor))

    def entropies(self) -> dict[int, Rational]:
        return {key: c for key, c in self.items() if isinstance(key, int)}

    def unknowns(self) -> dict[str, Rational]:
        return {key: c for key, c in self.items() if isinstance(key, str)}

    def constant(self) -> "Form":
        return Form({key: c for key, c in self.items() if isinstance(key, Log)})

    def is_constant(self) -> bool:
        return all(isinstance(key, Log) for key in self)

    def largest(self) -> Rational:
        """Of all its coefficients, in absolute value; or 1 if it has none."""
        return max((max(c, -c) for c in self.values()), default=1)

    def size(self) -> Rational:
        """The largest coefficient of anything but a constant; or else of a constant; or else 1."""
        varying = (max(c, -c) for key, c in self.items() if not isinstance(key, Log))
        return max(varying, default=0) or self.largest()


class Relation(NamedTuple):
    """form ≥ 0, or form = 0. A chain is several relations of one ``statement``."""

    form: Form
    equal: bool
    statement: int = -1

    def sides(self) -> list[Form]:
        """The forms that it says are not negative."""
        return [self.form, -self.form] if self.equal else [self.form]


class Quantity(NamedTuple):
    """I(left; right | given). It is H(left | given) if ``right`` is ``left``."""

    left: int
    right: int
    given: int

    def form(self) -> Form:
        left, right, given = self
        signed = (left | given, 1), (right | given, 1), (left | right | given, -1), (given, -1)
        return Form.of(signed)


def members(variables: int) -> Iterator[int]:
    """
    >>> list(members(0b1101))
    [0, 2, 3]
    """
    while variables:
        yield (variables & -variables).bit_length() - 1
        variables &= variables - 1


def set_of(variables: Iterable[int]) -> int:
    return sum(1 << variable for variable in set(variables))


def pivot(form: Form) -> Key:
    """The key of the largest coefficient; of several, the first in an entropy vector."""
    order: list[Key] = [*sorted(form.entropies(), key=by_size), *form.unknowns(), *form.constant()]
    return max(order, key=lambda key: max(form[key], -form[key]))


def by_size(variables: int) -> tuple[int, ...]:
    """A key that sorts sets as in an entropy vector."""
    return variables.bit_count(), *members(variables)


def logarithm(number: int, units: str) -> Form:
    """Of a positive integer. The logarithms of primes and 1 are independent over the rationals."""
    from flint import fmpz

    return Form.of((log_key(int(prime), units), power) for prime, power in fmpz(number).factor())


def log_key(prime: int, units: str) -> Log:
    return ONE if prime == 2 and units == "bits" else Log(prime)


def approximate(constant: Mapping[Key, Rational], units: str) -> float:
    """The value of a form's constant part."""
    unit = log(2) if units == "bits" else 1
    logs = ((key, c) for key, c in constant.items() if isinstance(key, Log))
    return sum(float(c) * (1 if key == ONE else log(key.prime) / unit) for key, c in logs)


def sign(constant: Form, units: str) -> int:
    """Of a constant form, exactly: −1, 0 or 1."""
    from flint import arb, ctx, fmpq

    with ctx.workprec(_SIGN_PRECISION):
        unit, value = arb(2).log() if units == "bits" else 1, arb(0)
        for key, c in constant.items():
            assert isinstance(key, Log)
            size = 1 if key == ONE else arb(key.prime).log() / unit
            value += arb(fmpq(c.numerator, c.denominator)) * size
        return int(value > 0) - int(value < 0)


def substituted(form: Form, entropy: Callable[[int], Form], unknowns: Mapping[str, Form]) -> Form:
    """The constant that it comes to."""
    parts = [entropy(variables) * c for variables, c in form.entropies().items()]
    parts += [unknowns[name] * c for name, c in form.unknowns().items()]
    return Form.of(term for part in [*parts, form.constant()] for term in part.items())


@cache
def vector_sets(n: int) -> list[int]:
    """The sets of an entropy vector's entries."""
    return list(map(set_of, subsets(n)))


def in_bits(forms: Sequence[Form], sets: Sequence[int], units: str) -> Array:
    """A row of floats for each form: its coefficients of ``sets``, then its constant in bits."""
    column = {variables: position for position, variables in enumerate(sets)}
    rows = np.zeros((len(forms), len(sets) + 1))
    for row, form in zip(rows, forms, strict=True):
        for variables, c in form.entropies().items():
            row[column[variables]] = c
        row[-1] = approximate(form, units) / (1 if units == "bits" else log(2))
    return rows


def prime_exponents(weights: Array) -> dict[int, list[int]]:
    """For integer weights of total N, N·H(S) = Σ_p exponents[p][S]·log p."""
    total, tables = int(weights.sum()), marginals(weights, weights.ndim)
    exponents: dict[int, list[int]] = defaultdict(lambda: [0] * len(tables))
    for position, table in enumerate(tables):
        for key, c in exact_entropy(table[table > 0].tolist(), "nats").items():
            assert isinstance(key, Log)
            exponents[key.prime][position] = int(c * total)
    return exponents


def exact_entropy(weights: Collection[int], units: str) -> Form:
    """Of the distribution with these positive integer weights."""
    total = sum(weights)
    counted = [(total, -1), *Counter(weights).items()]
    terms = ((key, -n * w * c) for w, n in counted for key, c in logarithm(w, units).items())
    return Form.of(terms) / total


def as_quantity(form: Form) -> tuple[Rational, Quantity] | None:
    """The form as a multiple of one I(A;B|C) or H(A|C), if it is one."""
    terms = form.entropies()
    if len(terms) < len(form) or len({max(c, -c) for c in terms.values()}) != 1:
        return None
    for scale in (form.size(), -form.size()):
        plus = [variables for variables, c in terms.items() if c == scale]
        minus = [variables for variables, c in terms.items() if c == -scale]
        if len(plus) == 2:
            given = plus[0] & plus[1]
            left, right = sorted((part & ~given for part in plus), key=lambda s: s & -s)
        elif len(plus) == 1:
            given = minus[0] if minus else 0
            left = right = plus[0] & ~given
        else:
            continue
        if (quantity := Quantity(left, right, given)).form() * scale == form:
            return scale, quantity
    return None


def listed(variables: int, names: Sequence[str]) -> str:
    return ",".join(names[v] for v in members(variables))


def written(form: Form, names: Sequence[str]) -> str:
    """As a sum, in which the entropies are one entropy or mutual information if they can be."""
    terms = form.entropies()
    order = sorted(terms, key=by_size)
    parts = [(terms[variables], f"H({listed(variables, names)})") for variables in order]
    if single := as_quantity(Form.of(terms.items())):
        scale, (left, right, given) = single
        inside = listed(left, names) + (f";{listed(right, names)}" if left != right else "")
        condition = f"|{listed(given, names)}" if given else ""
        parts = [(scale, f"{'H' if left == right else 'I'}({inside}{condition})")]
    unknowns = [(c, name) for name, c in form.unknowns().items()]
    primes = sorted(key.prime for key in form if isinstance(key, Log) and key != ONE)
    logs = [(form[Log(prime)], f"log {prime}") for prime in primes]
    return summed([*unknowns, *parts, *logs, (form.get(ONE, 0), "")])


def summed(terms: Sequence[tuple[Rational, str]]) -> str:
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
