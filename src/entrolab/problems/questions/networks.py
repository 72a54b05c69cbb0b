"""Distributions as Bayesian networks, in which independences and functions hold by construction."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from entrolab.information.vectors import TINY, Array, Subset, subsets, variable_count

_MOST_TOTAL = 2**53  # of integer weights, so that floats hold them exactly
_TYPICAL_SYMBOLS = 3  # a table is taken to grow by this factor with each parent
_FUNCTION_COST = 0.01  # against 1 for a random table: a function has nothing to optimise
_DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 32, 50, 100, 256, 1000, 4096, 30_000)


class Node(NamedTuple):
    variable: int
    parents: Subset
    determined: bool  # it is a function of its parents


class _Choice(NamedTuple):
    cost: float
    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class Network:
    """Its tables p(variable | parents) have an axis for every variable, of length 1 if unused."""

    nodes: tuple[Node, ...]

    @classmethod
    def implied_by(cls, h: Array, tolerance: float) -> Self:
        """The smallest network that loses nothing of a distribution with entropies h.

        The best order of the variables is found by dynamic programming over their subsets.

        Args:
            tolerance: A conditional entropy or information of so many bits counts as 0.
        """
        n = variable_count(h)
        entropy = {(): 0.0, **dict(zip(subsets(n), h.tolist(), strict=True))}

        def conditional(v: int, given: Subset) -> float:
            return entropy[tuple(sorted((*given, v)))] - entropy[given]

        def simplest_node(v: int, before: Subset) -> Node:
            enough = conditional(v, before) + tolerance
            choices = (s for size in range(len(before) + 1) for s in combinations(before, size))
            parents = next(s for s in choices if conditional(v, s) <= enough)
            return Node(v, parents, determined=conditional(v, parents) <= tolerance)

        best: dict[Subset, _Choice] = {(): _Choice(0.0, ())}
        for subset in subsets(n):
            options = []
            for last in subset:
                before = tuple(v for v in subset if v != last)
                node = simplest_node(last, before)
                cost = _TYPICAL_SYMBOLS ** len(node.parents)
                if node.determined:
                    cost *= _FUNCTION_COST
                options.append(_Choice(best[before].cost + cost, (*best[before].nodes, node)))
            best[subset] = min(options)
        return cls(best[tuple(range(n))].nodes)

    def tables(self, pmf: Array) -> list[Array]:
        """The conditional laws of ``pmf``, with the likeliest value where there is to be one."""
        tables = []
        for v, parents, determined in self.nodes:
            table = pmf.sum(tuple({*range(pmf.ndim)} - {v, *parents}), keepdims=True) + TINY
            if determined:
                likeliest = np.indices(table.shape)[v] == table.argmax(v, keepdims=True)
                table = likeliest.astype(float)
            tables.append(table / table.sum(v, keepdims=True))
        return tables

    def roundings(self, pmf: Array) -> Iterator[Array]:
        """Integer weights near ``pmf`` with exactly this network's structure, smallest first."""
        tables = self.tables(pmf)
        for denominator in _DENOMINATORS:
            weights, total = np.ones((1,) * pmf.ndim, np.int64), 1
            for node, table in zip(self.nodes, tables, strict=True):
                steps = np.rint(table.cumsum(node.variable) * denominator).astype(np.int64)
                counts = np.diff(steps, axis=node.variable, prepend=0)
                common = int(np.gcd.reduce(counts, axis=None))
                total = total * denominator // common
                if total > _MOST_TOTAL:
                    return
                weights = weights * (counts // common)
            yield weights // np.gcd.reduce(weights, axis=None)
