"""Tells which candidates break a claim and meet its constraints: in floats, and then exactly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from entrolab.data.questions.expressions import Question
from entrolab.information.forms import ONE, Form, in_bits, sign, substituted
from entrolab.information.vectors import Array
from entrolab.problems.questions.laws import Atoms, Example, LinearCode


@dataclass(frozen=True)
class _Settings:
    claim_rounding: float = 1e-14  # a float value this near 0 has no certain sign
    constraint_rounding: float = 1e-12  # a smaller miss may be none, and goes to the exact test
    delicate_digits: int = 9  # a coefficient with more may hide a violation from floats
    # Exact tests are slow, so few candidates of a batch get one.
    clear_tries: int = 5  # of those that floats show to be violations
    delicate_tries: int = 20  # if there are none, and the claim is delicate
    most_copies: int = 10**9


_SETTINGS = _Settings()


class Scores(NamedTuple):
    """Of a batch of candidates."""

    slacks: Array  # of the claim, which is broken where this is negative
    misses: Array  # the sum over the constraints
    limits: Array  # (candidates, unknowns): the row that sets each unknown, or −1 if it is 0


class Sieve:
    """Each unknown in turn is put at the limit that is worst for the claim.

    Attributes:
        sets: Those whose entropies matter. A candidate is a row of these, in bits.
    """

    def __init__(self, question: Question, claim: Form) -> None:
        self.question, self.claim = question, claim
        sides = (side for constraint in question.constraints for side in constraint.sides())
        self.forms = [form / form.size() for form in (claim, *sides)]
        self.sets = sorted({variables for form in self.forms for variables in form.entropies()})
        rows = in_bits(self.forms, self.sets, question.units)
        self.slopes, self.constants = rows[:, :-1], rows[:, -1]
        rates = [[float(form.get(name, 0)) for name in question.unknowns] for form in self.forms]
        self.rates = np.array(rates).reshape(len(rows), -1)

    def scores(self, h: Array) -> Scores:
        values = h @ self.slopes.T + self.constants
        limits = np.full((len(h), self.rates.shape[1]), -1)
        for u, rate in enumerate(self.rates.T):
            if rate[0] >= 0:  # a constraint that has a later unknown is left to that one
                rows = np.flatnonzero((rate > 0) & ~(self.rates[:, u + 1 :] > 0).any(1))
                rows = rows[rows > 0]
            else:
                rows = np.flatnonzero(rate < 0)[1:]
            if len(rows):
                ends = -values[:, rows] / rate[rows]
                chosen = ends.argmax(1) if rate[0] >= 0 else ends.argmin(1)
                value = ends[np.arange(len(h)), chosen].clip(0)
                limits[:, u] = np.where(value > 0, rows[chosen], -1)
                values += value[:, None] * rate
            elif rate[0] < 0:  # nothing limits it, so it goes past the claim's own limit
                limits[:, u] = 0
                values += (1 + (-values[:, :1] / rate[0]).clip(0)) * rate
        return Scores(values[:, 0], (-values[:, 1:]).clip(0).sum(1), limits)

    def copies(self, h: Array) -> Array:
        """The fewest independent copies of each candidate that could break the claim."""
        slopes, plain = h @ self.slopes.T, ~self.rates.any(1)
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = np.where(
                np.abs(slopes) > _SETTINGS.constraint_rounding, -self.constants / slopes, 0
            )
        ends = ends.round(_SETTINGS.delicate_digits)
        for_claim = np.where(slopes[:, 0] < 0, np.floor(ends[:, 0]) + 1, 1)
        for_others = np.where((slopes > 0) & plain, np.ceil(ends), 1)[:, 1:].max(1, initial=1)
        return np.maximum(for_claim, for_others).clip(1, _SETTINGS.most_copies).astype(int)

    def promising(self, h: Array) -> Array:
        """The positions of the candidates that are worth an exact test, largest violation first."""
        slacks, misses, _ = self.scores(h)
        feasible = misses < _SETTINGS.constraint_rounding * len(self.forms) * h.max(initial=1)
        hopeful = np.flatnonzero(feasible & (slacks < _SETTINGS.claim_rounding))
        hopeful = hopeful[slacks[hopeful].argsort(kind="stable")]
        clear = hopeful[slacks[hopeful] < -_SETTINGS.claim_rounding]
        large = 10**_SETTINGS.delicate_digits
        delicate = any(abs(c) < 1 / large or c.denominator > large for c in self.claim.values())
        if not len(clear) and delicate:
            return hopeful[: _SETTINGS.delicate_tries]
        return clear[: _SETTINGS.clear_tries]

    def confirmed(self, law: Atoms | LinearCode, h: Array, copies: int = 1) -> Example | None:
        """The counterexample, if it is one in exact arithmetic. ``h`` is that of one copy."""
        units = self.question.units
        entropy = cache(lambda variables: law.entropy(variables, units) * copies)
        unknowns = self._unknowns(entropy, self.scores(copies * h[None]).limits[0].tolist())
        slack, *others = (substituted(form, entropy, unknowns) for form in self.forms)
        if sign(slack, units) < 0 and all(
            sign(v, units) >= 0 for v in [*others, *unknowns.values()]
        ):
            return Example(law, copies, unknowns)
        return None

    def _unknowns(self, entropy: Callable[[int], Form], limits: Sequence[int]) -> dict[str, Form]:
        unknowns = dict.fromkeys(self.question.unknowns, Form())
        for name, row in zip(self.question.unknowns, limits, strict=True):
            if row >= 0:
                value = -substituted(self.forms[row], entropy, unknowns) / self.forms[row][name]
                if row == 0:
                    value = (value if sign(value, self.question.units) > 0 else Form()) + Form(
                        {ONE: 1}
                    )
                unknowns[name] = value
        return unknowns
