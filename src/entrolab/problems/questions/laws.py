"""Distributions whose entropies are known exactly, however many variables they have."""

from dataclasses import dataclass
from itertools import product
from math import log2, prod
from typing import NamedTuple, Self

import numpy as np
from flint import nmod_mat

from entrolab.information.forms import Form, exact_entropy, logarithm, members, substituted
from entrolab.information.vectors import Array

_MOST_ATOMS, _MOST_CELLS = 2**12, 2**22  # of a law that is written out


@dataclass(frozen=True)
class Atoms:
    outcomes: Array  # (atoms, variables), all different
    weights: Array  # (atoms,) positive integers

    @classmethod
    def of(cls, outcomes: Array, weights: Array) -> Self:
        """In its simplest form: each variable's values count from 0, and no outcome repeats."""
        renamed = np.column_stack([np.unique(v, return_inverse=True)[1] for v in outcomes.T])
        distinct, summed = _merged(renamed, weights)
        return cls(distinct, summed // np.gcd.reduce(summed))

    @classmethod
    def of_table(cls, weights: Array) -> Self:
        return cls.of(np.argwhere(weights), weights[weights > 0])

    def entropy(self, variables: int, units: str) -> Form:
        _, marginal = _merged(self.outcomes[:, list(members(variables))], self.weights)
        return exact_entropy(marginal.tolist(), units)

    def alphabet(self) -> list[int]:
        return (self.outcomes.max(0) + 1).tolist()

    def table(self) -> Array | None:
        """The weights with one axis a variable, unless that is too large."""
        if prod(self.alphabet()) > _MOST_CELLS or self.outcomes.shape[1] > 32:  # NumPy's limit
            return None
        table = np.zeros(self.alphabet(), np.int64)
        table[tuple(self.outcomes.T)] = self.weights
        return table

    def repeated(self, copies: int) -> "Atoms | None":
        """So many independent copies as one law, unless it has too many atoms."""
        if copies == 1 or len(self.weights) == 1:
            return self
        if copies * log2(len(self.weights)) > log2(_MOST_ATOMS):
            return None
        chosen = np.array(list(product(range(len(self.weights)), repeat=copies)))
        places = np.array(self.alphabet()) ** np.arange(copies)[:, None]
        return Atoms.of((self.outcomes[chosen] * places).sum(1), self.weights[chosen].prod(1))


def _merged(outcomes: Array, weights: Array) -> tuple[Array, Array]:
    distinct, at = np.unique(outcomes, axis=0, return_inverse=True)
    summed = np.zeros(len(distinct), np.int64)
    np.add.at(summed, at.ravel(), weights)
    return distinct, summed


@dataclass(frozen=True)
class LinearCode:
    """Each variable is the rows that it owns, times a uniform vector modulo a prime."""

    matrix: Array  # (rows, dimension)
    owners: Array  # (rows,)
    prime: int
    n: int

    def entropy(self, variables: int, units: str) -> Form:
        rows = self.matrix[np.isin(self.owners, list(members(variables)))]
        return logarithm(self.prime, units) * nmod_mat(rows.tolist(), self.prime).rank()

    def repeated(self, copies: int) -> Atoms | None:
        dimension = self.matrix.shape[1]
        if self.prime**dimension > _MOST_ATOMS:
            return None
        words = np.array(list(product(range(self.prime), repeat=dimension)), int)
        outcomes = np.zeros((len(words), self.n), np.int64)
        for symbols, v in zip(self.matrix @ words.T % self.prime, self.owners, strict=True):
            outcomes[:, v] = outcomes[:, v] * self.prime + symbols
        return Atoms.of(outcomes, np.ones(len(words), np.int64)).repeated(copies)


class Example(NamedTuple):
    """Independent copies of a law, and values of the unknowns."""

    law: Atoms | LinearCode
    copies: int
    unknowns: dict[str, Form]

    def value(self, form: Form, units: str) -> Form:
        return substituted(form, lambda s: self.law.entropy(s, units) * self.copies, self.unknowns)
