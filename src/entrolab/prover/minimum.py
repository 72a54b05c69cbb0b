"""The search for the best lower bound on one objective, in turns of a fixed amount of work."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from entrolab.errors import InputError
from entrolab.information.forms import Form, Log, Relation, sign
from entrolab.information.vectors import Array
from entrolab.prover.polymatroids import Polymatroid, vertices
from entrolab.prover.programme import Outcome, Programme
from entrolab.prover.prover import UNIT, Prover, excess, own_subsets
from entrolab.prover.reduction import NO_ROWS
from entrolab.prover.steps import Step


@dataclass(frozen=True)
class _Settings:
    turn: int = 12_000_000  # pairs of sets: about a third of a second
    first_turn: int = 1_500_000  # that looks only for a contradiction
    ceiling: float = 1e2  # of an entropy in a grown programme, over the largest constant
    ceiling_rise: float = 1e2
    highest_ceiling: float = 1e6
    rounding: float = 1e-7  # relative; a smaller gain is none
    afresh: int = 3  # every so many attempts start from nothing, and the others from the best proof
    attempt: int = 2  # turns, times Luby's sequence
    # The whole programme takes about as long as a turn for so many columns, and grows as their
    # square. It is solved when the turns have taken as long.
    columns_a_turn: int = 500
    least_whole: int = 1100  # ten variables
    most_whole: int = 8000
    most_exact_rows: int = 3000  # beyond these, first only those that the floats' proof uses


_SETTINGS = _Settings()

# The attributes of a Minimum that a checkpoint holds, beside its value.
_ARRAYS = ("rows", "best_rows", "support")
_PLAIN = ("level", "point", "ray", "ceiling", "closed", "unbounded")
_PLAIN_COUNTS = ("turns", "gained", "attempts", "turns_left")


class Finding(NamedTuple):
    """What a turn of growth has come to."""

    level: float  # of top/bottom at its solution
    is_bound: bool  # and not held up by the ceiling
    rows: Array
    support: Array  # the rows of its proof
    point: list[float]  # the watched forms at its solution


class Minimum:
    """Of top/bottom under Shannon's inequalities.

    Each attempt grows a programme for some turns, and the next starts small again: a short proof
    is likelier to be found by many small programmes than by one large one.

    Args:
        enough: Whether top ≥ 0 is all that is asked. The only ``value`` is then 0.
        watched: Forms whose values at the best solution are wanted, in ``point``.

    Attributes:
        value: The best exact bound so far, which ``best_rows`` prove.
        closed: Whether the whole programme has been solved, so that there is no more to find.
        unbounded: Whether that programme was. ``ray`` then says which way the watched forms run.
        level: The best value of a programme so far, in floats. It need not be a bound.
        gained: The number of turns that it took to get there.
    """

    def __init__(
        self,
        prover: Prover,
        top: Form,
        bottom: Form = UNIT,
        enough: bool = False,
        watched: tuple[Form, ...] = (),
    ) -> None:
        self.prover, self.top, self.bottom = prover, top, bottom
        self.enough, self.watched = enough, watched
        self.rows = self.best_rows = self.support = NO_ROWS
        self.value: Form | None = None
        self.level = -np.inf
        self.point: list[float] = []
        self.ray: list[float] = []
        self.ceiling = _SETTINGS.ceiling
        self._proof: list[Step] | None = None
        self._vertex: Polymatroid | None = None
        self.closed = self.unbounded = False
        self.turns = self.gained = self.attempts = self.turns_left = 0

    def done(self) -> bool:
        return self.closed or (self.enough and self.value is not None)

    def stalled(self, patience: int) -> bool:
        """Whether it has gone without a gain for so many turns, and for as long as that took."""
        return self.turns - self.gained >= max(patience, self.gained)

    def advance(
        self, rng: np.random.Generator, gather: Callable[[Finding], list[Finding]] = lambda f: [f]
    ) -> None:
        """One turn. ``gather`` gives every process's finding, and all go on from their pool."""
        if self._can_afford_whole():
            self._solve_whole()
        else:
            self._grow(rng, gather)
        self.turns += 1

    def _can_afford_whole(self) -> bool:
        """Asked at the start, and after 2, 4, 8, … turns."""
        if self.turns == 0:
            return self.prover.whole_rows() is not None
        if self.turns == 1 or self.turns.bit_count() > 1:
            return False
        columns = _SETTINGS.columns_a_turn * np.sqrt(self.turns)
        most = int(np.clip(columns, _SETTINGS.least_whole, _SETTINGS.most_whole))
        return self.prover.whole_rows(most) is not None

    def _grow(self, rng: np.random.Generator, gather: Callable[[Finding], list[Finding]]) -> None:
        if not self.turns_left:
            self.attempts += 1
            self.turns_left = _SETTINGS.attempt * _luby(self.attempts)
            self.rows = self.support if self.attempts % _SETTINGS.afresh else NO_ROWS
        findings = gather(self.grown(rng, _SETTINGS.turn))
        best = max(findings, key=self._merit)
        self.rows = np.concatenate([best.rows, *(f.support for f in findings if f is not best)])
        self.turns_left -= 1
        if best.level == np.inf:
            self.prover.require_no_contradiction(best.rows)
        else:
            self._consider(best)
        # The ceiling may be what stands in the way, or else the programme is still too small.
        is_stuck = not self.turns_left and not best.is_bound and self.value is None
        if (is_stuck or best.level == np.inf) and self.ceiling < _SETTINGS.highest_ceiling:
            self.ceiling *= _SETTINGS.ceiling_rise

    def _merit(self, finding: Finding) -> tuple[bool, float]:
        """A level that the ceiling holds up says nothing beside a bound."""
        return self.enough or finding.is_bound or finding.level == np.inf, finding.level

    def grown(self, rng: np.random.Generator, work: int) -> Finding:
        """From ``rows``. Its level is +inf if the programme has become infeasible."""
        from entrolab.prover.growth import Growth  # numba takes a while to import

        goal = self.prover.goal(self.top, self.bottom)
        has_scale = goal.unit or self.bottom != UNIT
        programme = Programme(self.prover.reduction, goal, self.ceiling if has_scale else 1)
        growth = Growth(programme, self.prover.network, self.attempts)
        programme.add(self.rows)
        if growth.has_network:  # which often ties the objective's own variables to each other
            subsets = np.array(own_subsets(self.top), np.uint64)
            programme.add_sets(self.prover.reduction.columns(subsets))
        while (outcome := programme.solve()) is Outcome.OPTIMAL:
            if growth.work >= work or (self.enough and programme.least > -_SETTINGS.rounding):
                return self._finding(programme)
            growth.step(rng)
        if outcome is Outcome.INFEASIBLE:
            return Finding(np.inf, False, programme.rows, NO_ROWS, [])
        return Finding(-np.inf, False, NO_ROWS, NO_ROWS, [])

    def _finding(self, programme: Programme) -> Finding:
        forms = self.prover.reduction.reduced([self.top, self.bottom, *self.watched])
        top, bottom, *point = programme.evaluated(forms)
        if abs(programme.least) < _SETTINGS.rounding or (self.enough and programme.least > 0):
            top = 0.0
        is_bound = not programme.leans_on_ceiling()
        return Finding(top / bottom, is_bound, programme.rows, programme.support(), point)

    def _consider(self, finding: Finding) -> None:
        """Floats only say whether to try: a bound counts once it is exact."""
        if not (self.enough or finding.is_bound):
            if self.value is None:
                self.support, self.point = finding.support, finding.point
            return
        margin = _SETTINGS.rounding * abs(finding.level)
        if not (self.closed or finding.level >= self.level - margin):
            return
        if finding.level > self.level + margin:
            self.level, self.gained = finding.level, self.turns + 1
        elif self.value is not None and not self.closed:
            finding = finding._replace(is_bound=False)  # only another proof to go on from
        self.support, self.point = finding.support, finding.point
        if finding.level >= 0 if self.enough else finding.is_bound:
            large = len(finding.rows) > _SETTINGS.most_exact_rows
            if not (large and self._improve(finding.support)):
                self._improve(finding.rows)

    def _improve(self, rows: Array) -> bool:
        """Whether these rows prove anything."""
        if self.enough:
            self._proof = self.prover.proof(self.top, rows)
            value = None if self._proof is None else Form()
        else:
            value = self.prover.best_value(self.top, self.bottom, rows)
        if value is None:
            return False
        if self.value is None or sign(value - self.value, self.prover.units) > 0:
            self.value, self.best_rows = value, rows
            self._proof = self._proof if self.enough else None
        return True

    def _solve_whole(self) -> None:
        prover, self.closed = self.prover, True
        goal = prover.goal(self.top, self.bottom)
        programme, outcome = prover.solved_whole(goal)
        self.unbounded = outcome is Outcome.UNBOUNDED
        if outcome is Outcome.OPTIMAL:
            self._consider(self._finding(programme))
            if self.bottom == UNIT and not (self.enough and self.value is not None):
                self._vertex = next(filter(self._settles, vertices(programme)), None)
        elif outcome is Outcome.INFEASIBLE:
            prover.require_no_contradiction(programme.rows)
            if prover.whole_proof(-self.bottom) is not None:
                raise InputError("under the constraints, the denominator is never positive")
        elif self.unbounded and self.watched:
            cone = [Relation(form - form.constant(), equal) for form, equal, _ in goal.constraints]
            programme, outcome = prover.solved_whole(replace(goal, constraints=cone), ceiling=1)
            watched = prover.reduction.reduced([form - form.constant() for form in self.watched])
            self.point = []
            self.ray = programme.evaluated(watched) if outcome is Outcome.OPTIMAL else []

    def proof(self) -> list[Step] | None:
        """That top − value·bottom is not negative."""
        if self._proof is None and self.value is not None:
            self._proof = self.prover.proof(self._gap(), self.best_rows)
        return self._proof

    def polymatroid(self) -> Polymatroid | None:
        """One that attains ``value``; or, if 0 is ``enough``, one on which top is negative."""
        if not self.closed or (self.value is None) != self.enough:
            return None
        if self._vertex is None:
            found = (p for goal in self._witness_goals() for p in self.prover.polymatroids(*goal))
            self._vertex = next(filter(self._settles, found), None)
        return self._vertex

    def _witness_goals(self) -> list[tuple[Form, list[Relation]]]:
        """What to minimise, under which further constraints."""
        if self.unbounded:
            return [(Form(), [Relation(-self.top / self.top.size() - UNIT, False)])]
        if self.bottom == UNIT:
            return [(self.top, [])]
        attained, above_one = Relation(self._gap(), True), self.bottom / self.bottom.size() - UNIT
        return [
            (-self.bottom, [attained, Relation(-above_one, False)]),
            (Form(), [attained, Relation(above_one, False)]),
        ]

    def _gap(self) -> Form:
        return excess(self.top, self.bottom, self.value or Form())

    def _settles(self, found: Polymatroid) -> bool:
        signs = [sign(found.value(form), self.prover.units) for form in (self._gap(), self.bottom)]
        return signs == [-1 if self.enough else 0, 1]

    def state(self) -> dict[str, Any]:
        """Plain values, and arrays of the signed integers that a checkpoint can hold."""
        value = None if self.value is None else [[k.prime, str(c)] for k, c in self.value.items()]  # type: ignore[union-attr]
        arrays = {name: getattr(self, name).view(np.int64) for name in _ARRAYS}
        plain = {name: getattr(self, name) for name in _PLAIN + _PLAIN_COUNTS}
        return {"value": value, **arrays, **plain}

    def load(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _PLAIN + _PLAIN_COUNTS})
        vars(self).update({name: np.asarray(state[name]).view(np.uint64) for name in _ARRAYS})
        self._proof = self._vertex = self.value = None
        if state["value"] is not None:
            self.value = Form.of((Log(prime), Fraction(c)) for prime, c in state["value"])


def require_consistent(prover: Prover) -> None:
    """Raise if the constraints contradict each other. A large question is only glanced at."""
    if prover.question.holds_at_zero():
        return
    total = Form({prover.reduction.everything: 1} | dict.fromkeys(prover.reduction.alike, 1))
    if (columns := prover.reduction.all_columns(_SETTINGS.least_whole)) is None:
        finding = Minimum(prover, total).grown(np.random.default_rng(0), _SETTINGS.first_turn)
        if finding.level == np.inf:
            prover.require_no_contradiction(finding.rows)
        return
    programme = Programme(prover.reduction, prover.goal(total))
    programme.add(prover.reduction.elemental_rows(columns))
    if programme.solve() is not Outcome.OPTIMAL:
        prover.require_no_contradiction(programme.rows)


def _luby(k: int) -> int:
    """
    >>> [_luby(k) for k in range(1, 8)]
    [1, 1, 2, 1, 1, 2, 4]
    """
    half = 1 << (k.bit_length() - 1)
    return half if k == 2 * half - 1 else _luby(k - half + 1)
