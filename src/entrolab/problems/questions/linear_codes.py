"""Counterexamples among linear codes, by annealing several at once.

Each variable has a few rows, which are combinations of its parents' rows and, unless it is their
function, of symbols of its own. So every code has the structure of the constraints' network.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import log2
from operator import or_

import numpy as np

from entrolab.hardware.compiled import compiled
from entrolab.information.forms import ONE, Log
from entrolab.information.vectors import Array
from entrolab.problems.questions.laws import Example, LinearCode
from entrolab.problems.questions.sieve import Sieve
from entrolab.prover.groups import bits_of
from entrolab.prover.structure import Node


@dataclass(frozen=True)
class _Settings:
    primes: tuple[int, ...] = (2, 3, 11)  # and any under a logarithm in the question,
    largest_prime: int = 2**15  # so that products fit
    widths: tuple[int, ...] = (1, 2, 3)  # rows a variable,
    widest: int = 16  # but a source has one for each child, up to so many
    chains: int = 32
    work: int = 12_000_000  # for each prime and width: rows times the rows of all sets, by step,
    steps: tuple[int, int] = (10, 400)  # within these limits
    penalties: tuple[float, ...] = (0.5, 1.5, 4)  # on missed constraints, against the claim's slack
    temperature: float = 0.3  # bits
    densities: tuple[float, ...] = (0, 0.2, 0.5, 0.5, 1, 1)  # of a variable's coefficients
    own_shares: tuple[float, ...] = (0, 0, 0.5, 1, 1)  # of its rows that get a symbol of their own
    # How often a step redraws one row, one variable, a run of them, one family, or every family.
    reaches: tuple[float, ...] = (0.3, 0.3, 0.1, 0.15, 0.15)
    focus: float = 0.2  # of the steps, which use only parents that the claim names


_SETTINGS = _Settings()


def among_linear_codes(sieve: Sieve, network: Sequence[Node], seed: int) -> Example | None:
    named = {key.prime for form in sieve.forms for key in form if isinstance(key, Log)}
    primes = [*sorted(p for p in named if 1 < p < _SETTINGS.largest_prime), *_SETTINGS.primes]
    if any(c.equal and ONE in c.form for c in sieve.question.constraints):
        primes = [p for p in primes if p in (2, *named)]  # no other gives a whole number of bits
    for width, prime in product(_SETTINGS.widths, dict.fromkeys(primes)):
        rng = np.random.default_rng([seed, width, prime])
        if example := _Annealer(sieve, network, prime, width, rng).run():
            return example
    return None


class _Annealer:
    """Rows are in the network's order. A code is a (rows, rows) array: below the diagonal, each
    row's coefficients on its parents' rows; on it, 1 if the row has a symbol of its own."""

    def __init__(
        self,
        sieve: Sieve,
        network: Sequence[Node],
        prime: int,
        width: int,
        rng: np.random.Generator,
    ) -> None:
        self.sieve, self.prime, self.width, self.rng = sieve, prime, width, rng
        variables, parents, determined = zip(*network, strict=True)
        self.n = n = len(network)
        has_parent = bits_of(np.array(parents, np.uint64), n)[:, variables].astype(bool)
        is_source = ~has_parent.any(1) & ~np.array(determined)
        widths = np.where(is_source, has_parent.sum(0).clip(width, _SETTINGS.widest), width)
        self.nodes = np.repeat(np.arange(n), widths)  # of each row
        self.places = np.concatenate([np.arange(count) for count in widths])  # within its node
        self.owners = np.array(variables)[self.nodes]
        self.mixes = has_parent[np.ix_(self.nodes, self.nodes)]
        self.is_random = ~np.array(determined)[self.nodes]

        sets = [reduce(or_, sieve.claim.entropies(), 0), *sieve.sets]
        rows_in = bits_of(np.array(sets, np.uint64), n)[:, self.owners].astype(bool)
        self.is_asked, self.rows_in = rows_in[0], np.ascontiguousarray(rows_in[1:])
        stems = [re.sub(r"[\d_]+$", "", sieve.question.variables[v]) for v in variables]
        self.families = np.unique(stems, return_inverse=True)[1][self.nodes]
        self.seniority = np.array([stems[:k].count(stem) for k, stem in enumerate(stems)])[
            self.nodes
        ]

    def run(self) -> Example | None:
        chains, size, rng = _SETTINGS.chains, len(self.nodes), self.rng
        codes, costs = np.zeros((chains, size, size), np.int32), np.full(chains, np.inf)
        penalties = np.resize(_SETTINGS.penalties, chains)
        steps = _SETTINGS.work // (size * (size + int(self.rows_in.sum())))
        for _ in range(np.clip(steps, *_SETTINGS.steps)):
            trials = self._redrawn(codes)
            matrices, ranks = _ranks(trials, self.rows_in, self.prime)
            h = log2(self.prime) * ranks
            for copies in (np.ones(chains, int), self.sieve.copies(h)):
                for k in self.sieve.promising(copies[:, None] * h):
                    if example := self.sieve.confirmed(
                        self._code(matrices[k]), h[k], int(copies[k])
                    ):
                        return example
            slacks, misses, _ = self.sieve.scores(h)
            new = slacks + penalties * misses
            taken = new <= costs + rng.exponential(_SETTINGS.temperature, chains)
            codes[taken], costs[taken] = trials[taken], new[taken]
        return None

    def _redrawn(self, codes: Array) -> Array:
        """The rows of one family are all redrawn in one way."""
        rng, (chains, size, _) = self.rng, codes.shape

        def by_family(choices: Sequence[float] | Array) -> Array:
            return rng.choice(choices, (chains, self.families.max() + 1))[:, self.families]

        a, b = rng.integers(size, size=(2, chains, 1))
        reaches = [
            np.arange(size) == a,
            self.nodes == self.nodes[a],
            (self.nodes >= self.nodes[np.minimum(a, b)])
            & (self.nodes <= self.nodes[np.maximum(a, b)]),
            self.families == self.families[a],
            np.ones((chains, size), bool),
        ]
        reach = rng.choice(len(reaches), chains, p=_SETTINGS.reaches)
        redrawn = np.array(reaches)[reach, np.arange(chains)]
        used = self.places < by_family([1, *range(1, self.width + 1), _SETTINGS.widest])
        # As in an MDS code, the later ones of a family may only mix the earlier ones.
        count = self.seniority.max() + 1
        is_early = self.seniority < by_family(np.r_[1:count, np.full(count, count)])
        own = (
            self.is_random
            & is_early
            & (rng.random((chains, size)) < by_family(_SETTINGS.own_shares))
        )
        inputs = self.mixes & (self.is_asked | (rng.random((chains, 1, 1)) > _SETTINGS.focus))

        chain, row = np.nonzero(redrawn)
        mixed = rng.random((len(row), size)) < by_family(_SETTINGS.densities)[chain, row, None]
        drawn = rng.integers(1, self.prime, mixed.shape) * (mixed & inputs[chain, row])
        drawn[np.arange(len(row)), row] = own[chain, row]
        trials = codes.copy()
        trials[chain, row] = drawn * used[chain, row, None]
        return trials

    def _code(self, matrix: Array) -> LinearCode:
        rows = matrix.any(1)
        used = matrix[np.ix_(rows, matrix.any(0))].astype(np.int64)
        return LinearCode(used, self.owners[rows], self.prime, self.n)


@compiled()
def _ranks(codes: Array, rows_in: Array, prime: int) -> tuple[Array, Array]:
    """Each code's rows in terms of the symbols, and the rank of the rows of each set."""
    chains, size, _ = codes.shape
    matrices, ranks = np.zeros((chains, size, size), np.int32), np.zeros((chains, len(rows_in)))
    basis, pivots = np.zeros((size + 1, size), np.int32), np.zeros(size, np.int64)
    for c in range(chains):
        matrix, symbols = matrices[c], 0
        for row in range(size):
            for parent in range(row):
                for k in range(symbols if codes[c, row, parent] else 0):
                    matrix[row, k] = (
                        matrix[row, k] + codes[c, row, parent] * matrix[parent, k]
                    ) % prime
            if codes[c, row, row]:
                matrix[row, symbols], symbols = 1, symbols + 1
        for s in range(len(rows_in)):
            rank = 0
            for row in range(size):
                if not rows_in[s, row] or rank == symbols:
                    continue
                for k in range(symbols):
                    basis[rank, k] = matrix[row, k]
                for b in range(rank):
                    lead, entry = basis[b, pivots[b]], basis[rank, pivots[b]]
                    for k in range(symbols if entry else 0):
                        basis[rank, k] = (
                            basis[rank, k] * lead + basis[b, k] * (prime - entry)
                        ) % prime
                for k in range(symbols):
                    if basis[rank, k]:
                        pivots[rank], rank = k, rank + 1
                        break
            ranks[c, s] = rank
    return matrices, ranks
