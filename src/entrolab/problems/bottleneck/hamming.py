"""The information bottleneck of a Hamming channel with uniform input, in closed form.

After Benger, Asoodeh and Chen, "The Cardinality Bound on the Information Bottleneck
Representations is Tight". The solver never uses this; it is what the solver is tested against.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import exp, log, log1p
from typing import Literal

import numpy as np

from entrolab.errors import InputError
from entrolab.information.vectors import Array

MOST_SYMBOLS = 10_000


@dataclass(frozen=True)
class _Settings:
    alpha_slack: float = 1e-12  # an α this near 1/n or 1/(n − 1), relatively, is taken to be it
    rounding: float = 1e-15  # a probability of no error up to this is 0
    least_crossover: float = 1e-300  # roots are sought in ln β, from here
    least_under_log: float = 1e-320  # so that 0·ln 0 is 0
    # A root is bracketed on a grid of n·β that is geometric towards both 0 and 1.
    grid_below_half: int = 300
    grid_above_half: int = 60
    grid_clearance: float = 1e-4  # from 1, which is a spurious root
    root_tolerance: float = 1e-15  # in ln β
    root_iterations: int = 500


_SETTINGS = _Settings()


@dataclass(frozen=True)
class Hamming:
    """Each of the n − 1 wrong outputs has probability ``alpha``.

    >>> channel = Hamming(3, 0.45, "nats")
    >>> round(channel.critical_rate, 9), round(channel.ib(0.3), 9), channel.encoder(0.3).shape
    (0.577609743, 0.044139637, (3, 4))
    """

    n: int
    alpha: float
    units: Literal["bits", "nats"] = "bits"

    def __post_init__(self) -> None:
        if self.n % 1 or not 2 <= self.n <= MOST_SYMBOLS:
            raise InputError(f"hamming: N must be a whole number from 2 to {MOST_SYMBOLS:,}")
        if self.units not in ("bits", "nats"):
            raise InputError(f"units must be bits or nats, not {self.units!r}")
        object.__setattr__(self, "n", int(self.n))
        if not 0 <= self.alpha <= (1 + _SETTINGS.alpha_slack) / (self.n - 1):
            raise InputError(f"hamming: ALPHA must be from 0 to 1/(N − 1) = {1 / (self.n - 1):.6g}")

    def joint(self) -> Array:
        """p(x, y), of shape (n, n)."""
        return self._matrix(self.alpha) / self.n

    @property
    def entropy(self) -> float:
        """H(X), the largest rate."""
        return self._information(0.0)

    def crossover(self, rate: float) -> float:
        """Benger et al.'s β: the crossover probability of the Hamming encoder with this rate."""
        if rate < 0:
            raise InputError("a rate cannot be negative")
        if rate == 0:
            return 1 / self.n
        if rate >= self._information(_SETTINGS.least_crossover):
            return 0.0
        return _root(lambda b: self._information(b) - rate, _SETTINGS.least_crossover, 1 / self.n)

    def phi(self, rate: float) -> float:
        """The relevance of that encoder (Eq. 6)."""
        return self._information(self._through(self.crossover(rate)))

    def ib(self, rate: float) -> float:
        """IB(R), the concave envelope of φ (Theorems 2 and 4)."""
        corner = self.critical_rate
        return self.phi(corner) * rate / corner if 0 <= rate < corner else self.phi(rate)

    @cached_property
    def critical_crossover(self) -> float:
        """β_c, at which the tangent to φ passes through the origin."""

        def overshoot(b: float) -> float:
            return self._slope(b) * self._information(b) - self._information(self._through(b))

        return self._first_root(overshoot)

    @property
    def critical_rate(self) -> float:
        """R_c, where the linear segment from the origin ends; 0 if there is none."""
        return self._information(self.critical_crossover)

    @cached_property
    def inflection_rate(self) -> float:
        """R_s, below which φ is convex and above which it is concave (Lemma 2)."""

        def spread(q: float) -> float:
            return q * (1 - (self.n - 1) * q) * self._log_odds(q)

        def bend(b: float) -> float:
            return (1 - self.n * self.alpha) * spread(b) / spread(self._through(b)) - 1

        return self._information(self._first_root(bend))

    @property
    def largest_shortfall(self) -> float:
        """The most that φ is below IB, as a share of IB: the limit as the rate falls to 0."""
        corner = self.critical_rate
        initial_slope = (1 - self.n * self.alpha) ** 2
        return 1 - initial_slope * corner / self.phi(corner) if corner else 0.0

    def encoder(self, rate: float) -> Array:
        """An optimal p(t|x); but for the extreme α, one with the fewest symbols (Theorem 5)."""
        if rate == 0 or self._is_useless():
            return np.ones((self.n, 1))
        if not 0 < rate < self.critical_rate:
            return self._matrix(self.crossover(rate))
        share = rate / self.critical_rate
        return np.c_[share * self._matrix(self.critical_crossover), np.full(self.n, 1 - share)]

    def _first_root(self, function: Callable[[float], float]) -> float:
        """Where a function that is negative for small β turns positive, before 1/n."""
        if self.n == 2 or self.alpha == 0 or self._is_useless():
            return 1 / self.n
        least = _SETTINGS.least_crossover
        if self.alpha * (self.n - 1) >= 1 - _SETTINGS.rounding or function(least) >= 0:
            return 0.0
        below = np.geomspace(least, 0.5, _SETTINGS.grid_below_half)
        above = 1 - np.geomspace(0.5, _SETTINGS.grid_clearance, _SETTINGS.grid_above_half)
        for b in np.r_[below, above] / self.n:
            if function(b) > 0:
                return _root(function, least, b)
        return 1 / self.n

    def _is_useless(self) -> bool:
        return abs(1 - self.n * self.alpha) < _SETTINGS.alpha_slack

    def _matrix(self, q: float) -> Array:
        return np.where(np.eye(self.n, dtype=bool), max(0.0, 1 - (self.n - 1) * q), q)

    def _through(self, b: float) -> float:
        """The crossover from T to Y, if that from T to X is ``b``."""
        return self.alpha + (1 - self.n * self.alpha) * b

    def _information(self, q: float) -> float:
        """ln n − hₙ(q), the information through crossover q, written to stay accurate near 1/n."""
        excess = 1 - self.n * q
        correct = 1 - (self.n - 1) * q
        nq = max(self.n * q, _SETTINGS.least_under_log)
        log_nq = log1p(-excess) if excess < 0.5 else log(nq)
        nats = (self.n - 1) * q * log_nq
        if correct > _SETTINGS.rounding:
            nats += correct * log1p((self.n - 1) * excess)
        return max(0.0, nats) / (log(2) if self.units == "bits" else 1)

    def _log_odds(self, q: float) -> float:
        """The log-odds of the correct output against one wrong one."""
        return log(1 - (self.n - 1) * q) - log(q)

    def _slope(self, b: float) -> float:
        """φ′ at the rate of crossover ``b``."""
        return (1 - self.n * self.alpha) * self._log_odds(self._through(b)) / self._log_odds(b)


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    from scipy.optimize import brentq

    if function(low) * function(exp(log(high))) > 0:  # the root is within rounding of ``high``
        return high
    log_root = brentq(
        lambda x: function(exp(x)),
        log(low),
        log(high),
        xtol=_SETTINGS.root_tolerance,
        maxiter=_SETTINGS.root_iterations,
    )
    return exp(log_root)
