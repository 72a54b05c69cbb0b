"""Small rational distributions that break a claim and meet its constraints exactly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from entrolab.data.questions.expressions import Question
from entrolab.information.forms import Form, in_bits, signs
from entrolab.information.vectors import Array, entropy_vector, subsets
from entrolab.problems.questions.constrained import Problem
from entrolab.search.symbols import trim

_DRAWS = {2: 400, 3: 400, 4: 2500, 5: 1500, 6: 1000, 8: 2500, 16: 600}  # by the number of atoms


@dataclass(frozen=True)
class _Settings:
    claim_rounding: float = 1e-14  # a float value this near 0 has no certain sign
    constraint_rounding: float = 1e-12  # a smaller miss may be none, and goes to the exact test
    delicate_digits: int = 9  # a coefficient with more may hide a violation from floats
    # Exact tests are slow, so few draws of a batch get one.
    clear_tries: int = 5  # of those that floats show to be violations
    delicate_tries: int = 20  # if there are none, and the claim is delicate
    most_symbols: int = 4  # of a drawn variable
    most_for_all_draws: int = 6  # variables; beyond, a draw costs more and fewer are made
    constant_share: float = 0.1  # of the drawn variables
    # On 2ᵏ atoms, each draw takes one of these spans, and each variable a number within it.
    bit_atoms: tuple[int, ...] = (4, 8, 16)
    spans: tuple[float, ...] = (0.6, 1, 4)
    parity_below: float = 0.6  # the number makes it a parity of some bits,
    function_below: float = 1.3  # or any function of some bits, or else leaves it arbitrary


_SETTINGS = _Settings()


class _Draws(NamedTuple):
    """Distributions on equally likely atoms."""

    atoms: Array  # (draws, variables, atoms): each variable's value
    entropies: Array  # (draws, 2ⁿ − 1), in bits


def constrained_problem(question: Question, top: Form, bottom: Form, units: str) -> Problem:
    """Minimise top/bottom under the question's constraints, in floats and in bits.

    Each constraint is scaled to a largest coefficient of 1. The forms' constants are in ``units``.
    """
    n, constraints = len(question.variables), question.constraints
    forms = [c.form / (max(map(abs, c.form[:-1])) or 1) for c in constraints]
    equal = np.array([c.equal for c in constraints], bool)
    top_row, bottom_row = in_bits([top, bottom], n, units)
    return Problem(top_row, bottom_row, in_bits(forms, n, units), equal)


@dataclass(frozen=True)
class Refuter:
    """Looks for a distribution on which ``claim`` is negative."""

    question: Question
    claim: Form
    units: str

    @cached_property
    def problem(self) -> Problem:
        """A claim with no constants is divided by the joint entropy, to keep away from 0."""
        bottom = 0 * self.claim
        if any(form[-1] for form in self._forms):
            bottom[-1] += 1  # the constant
        else:
            bottom[-2] += 1  # the entropy of all the variables
        top = self.claim / max(map(abs, self.claim))
        return constrained_problem(self.question, top, bottom, self.units)

    @property
    def _forms(self) -> list[Form]:
        return [self.claim, *(c.form for c in self.question.constraints)]

    def first(self, candidates: Iterable[Array]) -> Array | None:
        """The first integer weights that are a counterexample in exact arithmetic."""
        for weights in candidates:
            if weights.any() and self._plausible(entropy_vector(weights / weights.sum())):
                simplest = trim(weights // np.gcd.reduce(weights, axis=None))
                if self._refutes(simplest):
                    return simplest
        return None

    def _refutes(self, weights: Array) -> bool:
        of_claim, *of_constraints = signs(self._forms, weights, self.units)
        pairs = zip(of_constraints, self.question.constraints, strict=True)
        return of_claim < 0 and all(sign == 0 if c.equal else sign >= 0 for sign, c in pairs)

    def _slack(self, h: Array) -> Array:
        top = self.problem.top
        return h @ top[:-1] + top[-1]

    def _plausible(self, h: Array) -> Array:
        """Whether floats leave it possible that each entropy vector is a counterexample's."""
        feasible = (self.problem.misses(h) < _SETTINGS.constraint_rounding).all(axis=-1)
        return (self._slack(h) < _SETTINGS.claim_rounding) & feasible

    def guessed(self, shape: tuple[int, ...], seed: int) -> Array | None:
        """A counterexample within ``shape`` among random laws on a few equally likely atoms."""
        return self.first(self._guesses(shape, seed))

    def _guesses(self, shape: tuple[int, ...], seed: int) -> Iterator[Array]:
        for size in range(2, min(_SETTINGS.most_symbols, max(shape)) + 1):
            for count in _DRAWS:
                draws = _draws(len(shape), size, count, seed)
                for draw in self._promising(draws, shape):
                    weights = np.zeros(shape, np.int64)
                    np.add.at(weights, tuple(draws.atoms[draw]), 1)
                    yield weights

    def _promising(self, draws: _Draws, shape: tuple[int, ...]) -> Array:
        """The positions of the draws that are worth an exact test, largest violation first."""
        slacks = self._slack(draws.entropies)
        fits = (draws.atoms.max(axis=2) < shape).all(1)
        hopeful = np.flatnonzero(self._plausible(draws.entropies) & fits)
        hopeful = hopeful[slacks[hopeful].argsort(kind="stable")]
        clear = hopeful[slacks[hopeful] < -_SETTINGS.claim_rounding]
        if not len(clear) and self._is_delicate:
            return hopeful[: _SETTINGS.delicate_tries]
        return clear[: _SETTINGS.clear_tries]

    @cached_property
    def _is_delicate(self) -> bool:
        """Whether floats could miss a violation."""
        large = 10**_SETTINGS.delicate_digits
        return any(0 < abs(c) < 1 / large or c.denominator > large for c in self.claim)


@cache
def _draws(n: int, size: int, count: int, seed: int) -> _Draws:
    """Of n variables with ``size`` symbols, on ``count`` atoms.

    On 4, 8 or 16 atoms, most variables are parities of some of the atom's bits, or other
    functions of them; these meet many constraints.
    """
    rng = np.random.default_rng([seed, size, count])
    draws = _DRAWS[count] // (1 + max(0, n - _SETTINGS.most_for_all_draws))
    atoms = rng.integers(size, size=(draws, n, count))
    if count in _SETTINGS.bit_atoms:
        masked = np.arange(count) & rng.integers(count, size=(2, draws, n, 1))
        parities = np.bitwise_count(masked) % 2
        linear = parities[0] + 2 * parities[1] if size == 4 else parities[0]
        function = np.take_along_axis(atoms, masked[0], 2)
        kind = rng.random((draws, n, 1)) * rng.choice(_SETTINGS.spans, (draws, 1, 1))
        kinds = [kind < _SETTINGS.parity_below, kind < _SETTINGS.function_below]
        atoms = np.select(kinds, [linear, function], atoms)
    atoms *= rng.random((draws, n, 1)) > _SETTINGS.constant_share
    return _Draws(atoms, _entropies(atoms))


def _entropies(atoms: Array) -> Array:
    """H(S) is the mean over the atoms of −log₂ of the share that agrees with that atom on S."""
    _, n, count = atoms.shape
    alike = (atoms[..., None] == atoms[..., None, :]) @ (1 << np.arange(count))  # sets, as bits
    classes: dict[tuple[int, ...], Array] = {(v,): alike[:, v] for v in range(n)}
    for subset in subsets(n)[n:]:
        classes[subset] = classes[subset[:-1]] & alike[:, subset[-1]]
    surprise = np.log2(count / np.arange(count + 1).clip(1))
    return np.column_stack([surprise[np.bitwise_count(c)].mean(1) for c in classes.values()])
