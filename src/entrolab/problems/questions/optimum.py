"""The objective of ``optimize``: the best value of an expression in entropies."""

from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil, log, prod
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.information.forms import ONE, Form, Relation, approximate, pivot, written
from entrolab.information.objectives import SMALLEST_DENOMINATOR, Ratio
from entrolab.information.vectors import Array, entropy_vector
from entrolab.problems.questions.constrained import FEASIBLE, constrained_problem, polished
from entrolab.problems.questions.evidence import plain_proof
from entrolab.problems.questions.instance import OptimizeInstance
from entrolab.problems.questions.penalties import Penalties
from entrolab.problems.questions.result import OptimizeResult
from entrolab.prover.exact import Bound
from entrolab.prover.prover import Prover
from entrolab.prover.steps import Step
from entrolab.search.objective import Finding, Objective, Standing
from entrolab.search.polish import Candidate, tidied
from entrolab.search.sizing import Shape
from entrolab.search.symbols import embed


@dataclass(frozen=True)
class _Settings:
    small: float = 0.05  # a denominator, in bits, that may be running off to 0
    floor_weight: float = 10  # of the constraint that holds it away
    above_least: float = 1.0001  # times the least denominator allowed, where one is pinned
    promise: float = 1e-7  # by which a penalised value must beat the best, to be made feasible
    small_generations: int = 8  # in which every finalist with a small denominator is worked on
    networks: int = 3  # that are tried
    effort: int = 3_000_000  # cells times subsets, over all of one polish's evaluations,
    evaluations: tuple[int, int] = (30, 200)  # within these limits
    blur: float = 0.01  # of a last start, in case the distribution has collapsed
    good_enough: float = 1e-4  # the loss of value in becoming feasible
    optimality: float = 1e-10  # the relative gap to the bound that counts as none
    cap_digits: int = 13  # to which the logarithm of an alphabet's size is rounded up
    huge: float = 1e100  # for an infinite value, which JSON lacks


_SETTINGS = _Settings()


class Optimum(Objective[OptimizeResult]):
    """The search minimises (±expression - offset) / scale, so that its rules depend on neither."""

    def __init__(self, instance: OptimizeInstance) -> None:
        self.instance, question = instance, instance.question
        assert question.objective
        if not instance.fits_a_table():
            raise InputError("a task searches tables of at most eight variables, with no unknown")
        top, bottom = question.objective
        self.is_ratio = not bottom.is_constant()
        self.sign = -1 if instance.maximize else 1
        self.unit = log(2) if instance.units == "nats" and not self.is_ratio else 1.0

        key = pivot(bottom)
        self.offset = self.sign * Fraction(top.get(key, 0)) / bottom[key]
        top = top * self.sign - bottom * self.offset
        self.spread, size = Fraction(top.largest()), bottom.largest()
        top, bottom, self.scale = top / self.spread, bottom / size, self.spread / size
        self.problem = constrained_problem(question, top, bottom)
        if not self.is_ratio:
            self.problem.bottom[-1] = 1  # so that the value is in bits
        self.penalties = Penalties(question, self.problem)

        self.caps = [_log_above(size, instance.units) for size in instance.alphabet]
        caps = [Relation(Form.of([(1 << v, -1), (ONE, c)]), False) for v, c in enumerate(self.caps)]
        prover = Prover(question, None)
        capped = Prover(replace(question, constraints=[*question.constraints, *caps]), None)
        self.bound, self.alphabet_bound = (p.whole_bound(top, bottom) for p in (prover, capped))
        floor = Form({ONE: Fraction(str(SMALLEST_DENOMINATOR))})
        if self.is_ratio and prover.whole_proof(floor - bottom) is not None:
            raise InputError(f"the denominator is never above {SMALLEST_DENOMINATOR}")
        if not self.alphabet_bound and capped.whole_proof(-Form({ONE: 1})) is not None:
            cause = f"no distribution on the alphabet {instance.alphabet} meets the constraints"
            if self.bound:
                cause += f"; at any alphabet, the bound is {written(self._exact(self.bound), ())}"
            raise InputError(cause)

    def ratio(self, generation: int) -> Ratio:
        """A ratio may run off to a denominator of 0, so every other cohort is held away from it."""
        problem = self.problem
        if self.is_ratio and generation % 2:
            problem = problem.with_floor(_SETTINGS.small, _SETTINGS.floor_weight / _SETTINGS.small)
        return self.penalties.ratio(problem, generation)

    def reported(self, minimised: float) -> float:
        return self.sign * (float(self.offset) / self.unit + float(self.scale) * minimised)

    def optimal(self, standing: Standing) -> bool:
        if not self.alphabet_bound:
            return False
        least = approximate(self.alphabet_bound.value, self.instance.units)
        slack = _SETTINGS.optimality * max(1.0, abs(least))
        return bool(standing.best.value * self.unit <= least + slack)

    def judged(self, finding: Finding, finalist: bool, shape: Shape, standing: Standing) -> Finding:
        """Only a feasible distribution may be the best, but any may be a parent."""
        near, found = finding.found, self.feasible(finding.found.pmf)
        free = not self.instance.question.constraints
        small = self._denominator(entropy_vector(near.pmf)) < 2 * _SETTINGS.small
        if free and not small:
            return Finding(finding.unpolished, found, finding.parent)
        promising = near.value < standing.best.value - _SETTINGS.promise
        early = free and standing.generation < _SETTINGS.small_generations
        if finalist and (promising or early):
            found = self._made_feasible(near, found, shape, small)
        return Finding(found.value, found, finding.parent)

    def _made_feasible(
        self, near: Candidate, found: Candidate, shape: Shape, small: bool
    ) -> Candidate:
        """The best of ``found`` and the feasible optima that ``near`` leads to."""
        pmf, implied, cells = near.pmf, self.penalties.network, prod(shape)
        effort = int(np.clip(_SETTINGS.effort // (cells * 2**pmf.ndim), *_SETTINGS.evaluations))
        blurred = (1 - _SETTINGS.blur) * embed(pmf, shape) + _SETTINGS.blur / cells
        starts = [(pmf, network) for network in self.penalties.networks(pmf)[: _SETTINGS.networks]]
        for start, network in [*starts, (blurred, implied)]:
            trial = self.feasible(polished(start, self.problem, network, effort))
            found = trial if trial.value < found.value else found
            if found.value < near.value + _SETTINGS.good_enough:
                break
        if small:  # try the least denominator allowed
            least = _SETTINGS.above_least * SMALLEST_DENOMINATOR
            pinned = self.problem.with_floor(least, _SETTINGS.floor_weight, equal=True)
            pinned = replace(pinned, bottom=np.eye(len(pinned.top))[-1])
            trial = self.feasible(polished(blurred, pinned, implied, effort))
            found = trial if trial.value < found.value else found
        return found

    def feasible(self, weights: Array) -> Candidate:
        """The distribution at its true value, which is inf if it breaks a constraint."""
        pmf = tidied(weights)
        h = entropy_vector(pmf)
        met = self.problem.misses(h).max(initial=0) <= FEASIBLE / 2
        return Candidate(self.problem.value(h) if met else np.inf, pmf)

    def _denominator(self, h: Array) -> float:
        return float(self.problem.bottom @ np.r_[h, 1])

    def _exact(self, bound: Bound) -> Form:
        """A bound, with the scale and offset put back."""
        return (Form({ONE: 1}) * self.offset + bound.value * self.scale) * self.sign

    def _proof(self, bound: Bound) -> list[Step]:
        return [step._replace(weight=self.spread * step.weight) for step in bound.proof]

    def result(self, standing: Standing) -> OptimizeResult:
        asked, bounds = self.instance, [self.bound, self.alphabet_bound]
        exact = [self._exact(bound) if bound else None for bound in bounds]
        general, here = (None if e is None else approximate(e, asked.units) for e in exact)
        proved: dict[str, Any] = {
            "alphabet": list(standing.shape),
            "bound": general,
            "alphabet_bound": here,
            "exact_bounds": [None if e is None else written(e, ()) for e in exact],
            "caps": list(map(str, self.caps)),
            "proofs": [plain_proof(self._proof(b), asked.variables) if b else None for b in bounds],
        }
        proved |= {
            k: getattr(asked, k) for k in ("units", "expression", "maximize", "given", "variables")
        }
        if not np.isfinite(standing.best.value):
            return OptimizeResult.without_distribution(**proved)
        h = entropy_vector(standing.best.pmf)
        return OptimizeResult(
            value=self.unit * self.reported(self.problem.value(h)),
            unpolished_value=self.unit * self.reported(min(standing.unpolished, _SETTINGS.huge)),
            pmf=embed(standing.best.pmf, standing.shape),
            entropy_vector=h * (log(2) if asked.units == "nats" else 1),
            optimal=self.optimal(standing),
            denominator=self._denominator(h) if self.is_ratio else None,
            **proved,
        )


def _log_above(size: int, units: str) -> Fraction:
    """The entropy of ``size`` equally likely symbols, or a rational just above it."""
    if units == "bits" and size.bit_count() == 1:
        return Fraction(size.bit_length() - 1)
    places = 10**_SETTINGS.cap_digits
    return Fraction(ceil(log(size, 2 if units == "bits" else np.e) * places) + 1, places)
