"""The best value of an expression in entropies."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil, log
from typing import Any

import numpy as np

from entrolab.errors import InputError, NoAnswer
from entrolab.formats.expressions import read_question
from entrolab.information.forms import Relation, joint
from entrolab.information.objectives import SMALLEST_DENOMINATOR
from entrolab.information.vectors import Array, entropy_vector
from entrolab.results.questions import OptimizeResult, plain_proof
from entrolab.solvers.distributions.polish import Candidate
from entrolab.solvers.distributions.symbols import embed
from entrolab.solvers.questions.constrained import FEASIBLE, polished
from entrolab.solvers.questions.counterexamples import constrained_problem
from entrolab.solvers.questions.proofs import lower_bound
from entrolab.tasks.constrained import ConstrainedSearch
from entrolab.tasks.distribution import Finding

_SMALL = 0.05  # a denominator, in bits


class OptimizeTask(ConstrainedSearch):
    """``search`` takes the arguments of ``DistributionSearch``."""

    command = "optimize"

    def __init__(
        self,
        expression: str,
        alphabet: Sequence[int],
        maximize: bool = False,
        given: Sequence[str] = (),
        variables: Sequence[str] | None = None,
        units: str = "bits",
        **search: Any,
    ) -> None:
        question = read_question(expression, given, variables, statement=False)
        assert question.objective
        (top, bottom), n = question.objective, len(question.variables)
        self.is_ratio = bool(bottom[:-1].any())
        top = -top if maximize else top
        size = max(map(abs, bottom))
        problem = constrained_problem(question, top / size, bottom / size, units)
        if not self.is_ratio:
            problem.bottom[-1] = 1  # so that the value is in bits
        own = {"expression": expression, "maximize": maximize, "given": list(given), "units": units}
        super().__init__(question, problem, alphabet, **own, variables=question.variables, **search)
        self.sign = -1.0 if maximize else 1.0
        self.unit = log(2) if units == "nats" and not self.is_ratio else 1.0

        self.caps = [
            Fraction(k.bit_length() - 1)
            if units == "bits" and k.bit_count() == 1
            else Fraction(ceil(log(k, 2 if units == "bits" else np.e) * 1e13) + 1, 10**13)
            for k in self.shape
        ]
        capped = [
            Relation(np.r_[-joint(n, [v])[:-1], cap], False) for v, cap in enumerate(self.caps)
        ]
        limits = question.constraints, [*question.constraints, *capped]
        self.bounds = [lower_bound(top, bottom, constraints) for constraints in limits]
        if not self.is_ratio and not self.bounds[1]:
            raise InputError(
                f"no distribution on the alphabet {list(self.shape)} meets the constraints"
            )

    def optimal(self) -> bool:
        bound = self.bounds[1]
        return bool(
            bound
            and self.best.value * self.unit <= bound[0] + 1e-10 * max(1.0, abs(float(bound[0])))
        )

    def search_round(self) -> dict[str, float]:
        """A ratio may run off to a denominator of 0, so every other cohort is held away from it."""
        self.descended = self.problem
        if self.is_ratio and self.generation % 2:
            self.descended = self.problem.with_floor(_SMALL, 10 / _SMALL)
        return super().search_round()

    def judge(self, pmf: Array, finalist: bool, breeds: bool) -> Finding:
        """Only a feasible distribution may be the best, but any may be a parent."""
        finding = super().judge(pmf, finalist, breeds)
        near, found = finding.found, self._feasible(finding.found.pmf)
        free = not self.question.constraints
        small = self.problem.bottom @ np.r_[entropy_vector(near.pmf), 1] < 2 * _SMALL
        if free and not small:
            return Finding(finding.unpolished, found, finding.parent)
        if finalist and (near.value < self.best.value - 1e-7 or (free and self.generation < 8)):
            effort = int(np.clip(3e6 // (pmf.size * 2**pmf.ndim), 30, 200))
            blurred = 0.99 * embed(near.pmf, pmf.shape) + 0.01 / pmf.size  # it may have collapsed
            starts = [(near.pmf, network) for network in self.networks(near.pmf)[:3]]
            for start, network in [*starts, (blurred, self.network)]:
                trial = self._feasible(polished(start, self.problem, network, effort))
                found = trial if trial.value < found.value else found
                if found.value < near.value + 1e-4:
                    break
            if small:  # try the least denominator allowed
                pinned = self.problem.with_floor(1.0001 * SMALLEST_DENOMINATOR, 10, equal=True)
                pinned = replace(pinned, bottom=np.eye(len(pinned.top))[-1])
                trial = self._feasible(polished(blurred, pinned, self.network, effort))
                found = trial if trial.value < found.value else found
        return Finding(found.value, found, finding.parent)

    def _feasible(self, pmf: Array) -> Candidate:
        h = entropy_vector(pmf := Candidate.of(pmf, self.ratio).pmf)
        met = self.problem.misses(h).max(initial=0) <= FEASIBLE / 2
        return Candidate(self.problem.value(h) if met else np.inf, pmf)

    def result(self, final: bool = True) -> OptimizeResult:
        if not np.isfinite(self.best.value):
            raise NoAnswer(
                "no distribution found so far meets the constraints"
                + " with a denominator above 0.001" * self.is_ratio
            )
        h, units = entropy_vector(self.best.pmf), self.arguments["units"]
        signed = [bound and str(int(self.sign) * bound[0]) for bound in self.bounds]
        return OptimizeResult(
            value=self.sign * self.unit * self.problem.value(h),
            unpolished_value=self.sign * self.unit * min(self.unpolished, 1e300),
            units=units,
            pmf=embed(self.best.pmf, self.shape),
            entropy_vector=h * (log(2) if units == "nats" else 1),
            **{
                name: self.arguments[name]
                for name in ("expression", "maximize", "given", "variables")
            },
            bound=None if signed[0] is None else float(Fraction(signed[0])),
            alphabet_bound=None if signed[1] is None else float(Fraction(signed[1])),
            exact_bounds=signed,
            caps=list(map(str, self.caps)),
            proofs=[
                bound and plain_proof(bound[1], self.question.variables) for bound in self.bounds
            ],
            optimal=self.optimal(),
            denominator=float(self.problem.bottom @ np.r_[h, 1]) if self.is_ratio else None,
        )
