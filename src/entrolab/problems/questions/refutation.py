"""The objective of ``check``: a counterexample to a claim that could not be proved."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from entrolab.data.questions.expressions import Question
from entrolab.information.forms import ONE, Form, vector_sets
from entrolab.information.objectives import Ratio
from entrolab.information.rational import roundings
from entrolab.information.vectors import Array, entropy_vector
from entrolab.problems.questions.constrained import Problem, constrained_problem, polished
from entrolab.problems.questions.instance import CheckInstance
from entrolab.problems.questions.laws import Atoms, Example
from entrolab.problems.questions.penalties import TIGHT, Penalties
from entrolab.problems.questions.result import CheckResult
from entrolab.problems.questions.sieve import Sieve
from entrolab.search.objective import Finding, Objective, Standing
from entrolab.search.sizing import Shape
from entrolab.search.symbols import trim


@dataclass(frozen=True)
class _Settings:
    most_generations: int = 40  # for each claim: near misses can go on improving for ever
    least_violation: float = 1e-9  # less may be rounding error
    small_totals: tuple[int, ...] = (*range(2, 33), 50, 100)  # of weights that are easy to read
    large_totals: tuple[int, ...] = tuple(4**k for k in range(4, 26))
    polishing_generations: int = 12  # in which a near miss is moved inside the constraints,
    room: float = 1e-3  # by this many bits, so that it can be rounded,
    networks: int = 2  # in this many networks,
    evaluations: int = 40  # with this effort


_SETTINGS = _Settings()


class _Refuter:
    """Of one form that the claim says is non-negative."""

    def __init__(self, question: Question, claim: Form) -> None:
        self.sieve, n = Sieve(question, claim), len(question.variables)
        self.entries = [vector_sets(n).index(variables) for variables in self.sieve.sets]
        # A claim with no constants is divided by the joint entropy, to keep away from 0.
        bottom = Form({ONE if self.sieve.constants.any() else 2**n - 1: 1})
        top = claim / claim.largest()
        self.problem = constrained_problem(question, top, bottom)

    def confirmed(self, weights: Array) -> Example | None:
        h = entropy_vector(weights / weights.sum())[self.entries]
        hopeful = len(self.sieve.promising(h[None]))
        return self.sieve.confirmed(Atoms.of_table(weights), h) if hopeful else None

    def first(self, candidates: Iterable[Array]) -> Array | None:
        """The first integer weights that are a counterexample in exact arithmetic."""
        for weights in candidates:
            if weights.any() and self.confirmed(weights):
                return trim(weights // np.gcd.reduce(weights, axis=None))
        return None


class Refutation(Objective[CheckResult]):
    """The cohorts take turns at the claims; an equality has two.

    Attributes:
        known: The answer, if it needs no search.
    """

    def __init__(self, instance: CheckInstance) -> None:
        self.instance, self.known = instance, instance.answer_at_once()
        claims = [minimum.top for minimum in instance.deciding.unproved()]
        self.refuters = [_Refuter(instance.question, claim) for claim in claims]

    @cached_property
    def penalties(self) -> Penalties:
        return Penalties(self.instance.question, self.refuters[0].problem)

    def _refuter(self, generation: int) -> _Refuter:
        return self.refuters[generation % len(self.refuters)]

    def ratio(self, generation: int) -> Ratio:
        return self.penalties.ratio(self._refuter(generation).problem, generation)

    def optimal(self, standing: Standing) -> bool:
        return self.known is not None or standing.exact is not None

    def exhausted(self, standing: Standing) -> bool:
        return standing.generation >= _SETTINGS.most_generations * len(self.refuters)

    def judged(self, finding: Finding, finalist: bool, shape: Shape, standing: Standing) -> Finding:
        """A finalist that breaks the claim is rounded, until it does so exactly."""
        refuter, pmf = self._refuter(standing.generation), finding.found.pmf
        if finalist and refuter.problem.value(entropy_vector(pmf)) < -_SETTINGS.least_violation:
            return finding._replace(exact=refuter.first(self._rounded(pmf, standing.generation)))
        return finding

    def _rounded(self, pmf: Array, generation: int) -> Iterator[Array]:
        """Integer weights near ``pmf``, the simplest first."""
        small = (np.rint(pmf * total).astype(np.int64) for total in _SETTINGS.small_totals)
        yield from sorted(chain(small, roundings(pmf)), key=np.sum)
        if not self.instance.question.constraints:
            yield from (np.rint(pmf * total).astype(np.int64) for total in _SETTINGS.large_totals)
            return
        networks = self.penalties.networks(pmf)
        for network in networks:
            yield from network.roundings(pmf)
        early = generation < _SETTINGS.polishing_generations
        if early and self.ratio(generation)(entropy_vector(pmf)) < 0:
            inside = self._with_room(self._refuter(generation).problem)
            for network in networks[: _SETTINGS.networks]:
                yield from network.roundings(polished(pmf, inside, network, _SETTINGS.evaluations))

    def _with_room(self, problem: Problem) -> Problem:
        """With each inequality that need not be tight made a little stricter."""
        rows = problem.rows.copy()
        slack = np.abs(rows @ np.r_[self.penalties.loosest, 1]) > TIGHT
        rows[slack & ~problem.equal, -1] -= _SETTINGS.room
        return Problem(problem.top, problem.bottom, rows, problem.equal)

    def result(self, standing: Standing) -> CheckResult:
        instance = self.instance
        if self.known:
            return self.known
        if standing.exact is not None:
            example = Example(Atoms.of_table(standing.exact), 1, {})
            return CheckResult.refuted(instance.question, example, **instance.asked)
        h = entropy_vector(standing.best.pmf)
        slack = min(refuter.problem.value(h) for refuter in self.refuters)
        return replace(
            instance.deciding.result(final=True),
            nearest=slack if np.isfinite(slack) else None,
            constraint_miss=float(self.refuters[0].problem.misses(h).max(initial=0)),
            alphabet=instance.alphabet,
        )
