"""Counterexamples among linear codes, by annealing.

Each variable has a few rows, which are combinations of its parents' rows and, unless it is their
function, of symbols of its own. So every code has the structure of the constraints' network.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import log2
from operator import or_

import numpy as np
from flint import nmod_mat

from entrolab.information.forms import ONE, Log, members
from entrolab.information.vectors import Array
from entrolab.problems.questions.laws import Example, LinearCode
from entrolab.problems.questions.sieve import Sieve
from entrolab.prover.structure import Node


@dataclass(frozen=True)
class _Settings:
    primes: tuple[int, ...] = (2, 3, 11)  # and any under a logarithm in the question
    widths: tuple[int, ...] = (1, 2, 3)  # rows a variable,
    widest: int = 16  # but a source has one for each child, up to so many
    work: int = 60_000  # ranks looked up, for each prime and width,
    step_work: int = 30  # beside so many for each step,
    most_steps_a_variable: int = 80  # but a small question needs no more than these
    penalty: float = 3.0  # on missed constraints, against the claim's slack
    temperature: float = 0.4  # bits
    densities: tuple[float, ...] = (0, 0.2, 0.5, 0.5, 1)  # of a variable's coefficients
    own_shares: tuple[float, ...] = (0, 0, 0.5, 1, 1)  # of its rows that get a symbol of their own
    # How often a step redraws one variable, a run of them, one family, or every family.
    reaches: tuple[float, ...] = (0.5, 0.1, 0.2, 0.2)
    focus: float = 0.2  # of the steps, which use only parents that the claim names


_SETTINGS = _Settings()


def among_linear_codes(sieve: Sieve, network: Sequence[Node], seed: int) -> Example | None:
    named = {key.prime for form in sieve.forms for key in form if isinstance(key, Log)}
    primes = sorted(p for p in named if 1 < p < 2**15) + list(_SETTINGS.primes)
    if any(c.equal and ONE in c.form for c in sieve.question.constraints):
        primes = [p for p in primes if p in (2, *named)]  # no other gives a whole number of bits
    for width, prime in product(_SETTINGS.widths, dict.fromkeys(primes)):
        rng = np.random.default_rng([seed, width, prime])
        if example := _Annealer(sieve, network, prime, width, rng).run():
            return example
    return None


class _Annealer:
    """Attributes:
    mixing: (rows, rows): each row's coefficients on its parents' rows.
    own: (rows,): whether a row also has the symbol of its own number.
    """

    def __init__(
        self,
        sieve: Sieve,
        network: Sequence[Node],
        prime: int,
        width: int,
        rng: np.random.Generator,
    ) -> None:
        self.sieve, self.network, self.prime, self.rng = sieve, network, prime, rng
        self.width, self.asked = width, reduce(or_, sieve.claim.entropies(), 0)
        widths = np.full(len(network), width)
        families = defaultdict(list)  # by the name without its index
        for node in network:
            families[re.sub(r"[\d_]+$", "", sieve.question.variables[node.variable])].append(node)
            if not (node.parents or node.determined):
                children = sum(child.parents >> node.variable & 1 for child in network)
                widths[node.variable] = max(width, min(children, _SETTINGS.widest))
        self.families = list(families.values())
        self.owners = np.repeat(np.arange(len(network)), widths)
        self.rows = [np.flatnonzero(self.owners == v) for v in range(len(network))]
        self.members = [list(members(variables)) for variables in sieve.sets]
        self.ranks: dict[frozenset[bytes], int] = {}

    def run(self) -> Example | None:
        size, n = len(self.owners), len(self.network)
        mixing, own, cost = np.zeros((size, size), np.int64), np.zeros(size, bool), np.inf
        steps = _SETTINGS.work // (_SETTINGS.step_work + len(self.members))
        for _ in range(min(steps, _SETTINGS.most_steps_a_variable * n)):
            trial = self._redrawn(mixing.copy(), own.copy())
            matrix = self._matrix(*trial)
            h = self._entropies(matrix)[None]
            copies = self.sieve.copies(h)
            for count in {1, int(copies[0])}:
                hopeful = len(self.sieve.promising(count * h))
                if hopeful and (example := self.sieve.confirmed(self._code(matrix), h[0], count)):
                    return example
            slacks, misses, _ = self.sieve.scores(h)
            new_cost = slacks[0] + _SETTINGS.penalty * misses[0]
            if new_cost <= cost + self.rng.exponential(_SETTINGS.temperature):
                (mixing, own), cost = trial, new_cost
        return None

    def _redrawn(self, mixing: Array, own: Array) -> tuple[Array, Array]:
        rng, n = self.rng, len(self.network)
        first, last = sorted(rng.integers(n, size=2).tolist())
        choices: list[Sequence[Sequence[Node]]] = [
            [[self.network[int(rng.integers(n))]]],
            [self.network[first : last + 1]],
            [self.families[rng.integers(len(self.families))]],
            self.families,
        ]
        for nodes in choices[rng.choice(len(choices), p=_SETTINGS.reaches)]:
            self._redraw(nodes, mixing, own)
        return mixing, own

    def _redraw(self, nodes: Sequence[Node], mixing: Array, own: Array) -> None:
        """All in one way."""
        rng = self.rng
        density, share = rng.choice(_SETTINGS.densities), rng.choice(_SETTINGS.own_shares)
        used = rng.choice([1, int(rng.integers(1, self.width + 1)), _SETTINGS.widest])
        allowed = self.asked if rng.random() < _SETTINGS.focus else -1
        for v, parents, determined in nodes:
            mixing[self.rows[v]], own[self.rows[v]] = 0, False
            rows = self.rows[v][:used]
            sources = [row for parent in members(parents & allowed) for row in self.rows[parent]]
            shape = len(rows), len(sources)
            drawn = rng.integers(1, self.prime, size=shape) * (rng.random(shape) < density)
            mixing[np.ix_(rows, sources)] = drawn
            own[rows] = not determined and rng.random(len(rows)) < share

    def _matrix(self, mixing: Array, own: Array) -> Array:
        matrix = np.eye(len(own), dtype=np.int64)[:, own]
        for node in self.network:
            rows = self.rows[node.variable]
            matrix[rows] = (matrix[rows] + mixing[rows] @ matrix) % self.prime
        return matrix

    def _entropies(self, matrix: Array) -> Array:
        spans = [{matrix[row].tobytes() for row in rows if matrix[row].any()} for rows in self.rows]
        ranks = []
        for variables in self.members:
            span = frozenset().union(*(spans[v] for v in variables))
            if span not in self.ranks:
                rows = [np.frombuffer(row, np.int64).tolist() for row in span]
                self.ranks[span] = nmod_mat(rows, self.prime).rank()
            ranks.append(self.ranks[span])
        return log2(self.prime) * np.array(ranks, float)

    def _code(self, matrix: Array) -> LinearCode:
        used = matrix.any(1)
        return LinearCode(matrix[used], self.owners[used], self.prime, len(self.network))
