"""Encoders p(t|x) of a joint distribution p(x, y), in nats."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np

from entrolab.information.structure import Labels
from entrolab.information.vectors import TINY, Array

LOG_FLOOR = -100.0
"""Of a log-probability; much smaller numbers are slow to multiply."""

_LEAST_WEIGHT = 1e-30  # a lighter symbol has died out, or is the padding of a batch
_EXCESS_PER_MERGE = 3  # a pass merges a third of the symbols that are too many, then prices anew


class PlanePoint(NamedTuple):
    rate: float  # I(X;T)
    relevance: float  # I(T;Y)


def mutual_information(joint: Array) -> float:
    """H(rows) + H(columns) − H(both) of a matrix of probabilities, in nats."""
    rows, columns = joint.sum(axis=1), joint.sum(axis=0)
    both, of_rows, of_columns = (
        float(np.vdot(p, np.log(p.clip(TINY)))) for p in (joint, rows, columns)
    )
    return max(0.0, both - of_rows - of_columns)


@dataclass(frozen=True)
class Source:
    """A joint distribution p(x, y) with no empty row or column. Encoders have shape (X, T)."""

    joint: Array

    @cached_property
    def prior(self) -> Array:
        return self.joint.sum(axis=1)

    @cached_property
    def channel(self) -> Array:
        return self.joint / self.prior[:, None]

    @cached_property
    def output_entropy(self) -> float:
        output = self.joint.sum(axis=0)
        return float(-output @ np.log(output))

    def plane(self, encoder: Array) -> PlanePoint:
        """Where the encoder lies in the information plane."""
        rate = mutual_information(self.prior[:, None] * encoder)
        return PlanePoint(rate, mutual_information(encoder.T @ self.joint))

    def logits(self, symbols: Array, beta: float) -> Array:
        """ln q(t) + β·Σ p(y|x) ln r_t(y), of shape (X, T), for symbols given as p(t, y)."""
        weights = symbols.sum(axis=1)
        return np.log(weights) + beta * (self.channel @ np.log(symbols.T.clip(TINY) / weights))

    def encoder(self, symbols: Array, beta: float) -> Array:
        """The best p(t|x) for these symbols: the softmax of ``logits`` over t."""
        logits = self.logits(symbols, beta)
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(LOG_FLOOR))
        return odds / odds.sum(axis=1, keepdims=True)

    def clustered(self, labels: Labels) -> Array:
        """p(t, y) when x always gives t = labels[x]."""
        symbols = np.zeros((labels.max() + 1, self.joint.shape[1]))
        np.add.at(symbols, labels, self.joint)
        return symbols

    def thinned(self, encoder: Array) -> tuple[Labels, Array]:
        """Columns and factors that leave |X| + 1 symbols, the same rate and no less relevance.

        This is Carathéodory's argument: rescaling the columns is linear in both quantities.
        """
        inputs, count = encoder.shape
        factors = np.ones(count)
        if count <= inputs + 1:
            return np.arange(count), factors
        weights = self.prior @ encoder
        outputs = encoder.T @ self.joint
        # What each column adds to the rate, and to the relevance less H(Y).
        rates = self.prior @ (encoder * np.log(encoder.clip(TINY) / weights))
        relevances = (outputs * np.log(outputs.clip(TINY) / weights[:, None])).sum(axis=1)
        # The directions in which the factors change neither a row's sum nor the rate.
        constraints = np.vstack([encoder, rates]) / weights
        free = np.linalg.qr(constraints.T, mode="complete")[0][:, inputs + 1 :].T / weights
        while len(free):
            direction = free[0] if free[0] @ relevances >= 0 else -free[0]
            with np.errstate(divide="ignore", invalid="ignore"):
                room = np.where(direction < 0, factors / -direction, np.inf)
            gone = room.argmin()
            factors = (factors + room[gone] * direction).clip(0)
            factors[gone] = 0
            free = _eliminated(np.vstack([direction, free[1:]]), int(gone), weights)
        return np.flatnonzero(factors), factors[factors > 0]

    def time_shared(self, first: Array, second: Array, share: float) -> Array:
        """An encoder at least as good as using ``second`` for that share of the time."""
        both = np.c_[(1 - share) * first, share * second]
        both = both[:, self.prior @ both > TINY]
        columns, factors = self.thinned(both)
        both = both[:, columns] * factors
        return both / both.sum(axis=1, keepdims=True)


def _eliminated(directions: Array, column: int, weights: Array) -> Array:
    """One direction fewer, combined so that none changes ``column``."""
    # The largest pivot, or errors would grow.
    pivot = np.abs(directions[:, column] / np.abs(directions * weights).max(axis=1)).argmax()
    multiples = directions[:, column] / directions[pivot, column]
    rest = np.delete(directions - np.outer(multiples, directions[pivot]), pivot, 0)
    rest[:, column] = 0
    return rest


def merged(symbols: Array, slack: float, most: int) -> Array:
    """Merge symbols where that loses about ``slack`` nats or less, and until ``most`` are left.

    Symbols are the rows of p(t, y). To second order, merging s and t loses a relevance of
    4·(1 − Σ √(p(y|s)·p(y|t))) / (1/p(s) + 1/p(t)).
    """
    symbols = symbols[symbols.sum(axis=1) > _LEAST_WEIGHT]
    while len(symbols) > 1:
        weights = symbols.sum(axis=1)
        roots = np.sqrt(symbols / weights[:, None])
        losses = 4 * (1 - roots @ roots.T) / np.add.outer(1 / weights, 1 / weights)
        np.fill_diagonal(losses, np.inf)
        partner, loss = losses.argmin(axis=1), losses.min(axis=1)
        forced = ceil((len(symbols) - most) / _EXCESS_PER_MERGE)
        cheapest = loss.argsort(kind="stable")[: max(forced, np.count_nonzero(loss <= slack))]
        target = np.arange(len(symbols))
        receives = np.zeros(len(symbols), bool)
        for t in cheapest.tolist():
            # No chains: a symbol either moves or receives.
            if not receives[t] and target[partner[t]] == partner[t]:
                target[t] = partner[t]
                receives[partner[t]] = True
        if not receives.any():
            break
        sums = np.zeros_like(symbols)
        np.add.at(sums, target, symbols)
        symbols = sums[target == np.arange(len(symbols))]
    return symbols
