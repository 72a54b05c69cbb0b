"""The best value of an expression in entropies."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, log
from typing import Any

import numpy as np

from entrolab.errors import InputError, NoAnswer
from entrolab.formats.expressions import read_question
from entrolab.information.forms import Relation, joint
from entrolab.information.vectors import Array, entropy_vector
from entrolab.results.questions import OptimizeResult, plain_proof
from entrolab.solvers.constrained import FEASIBLE, polished
from entrolab.solvers.counterexamples import constrained_problem
from entrolab.solvers.polish import Candidate
from entrolab.solvers.proofs import lower_bound
from entrolab.solvers.symbols import embed, trim
from entrolab.tasks.constrained import ConstrainedSearch
from entrolab.tasks.distribution import Finding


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

    def judge(self, pmf: Array, finalist: bool, breeds: bool) -> Finding:
        """Only a feasible distribution may be the best, but any may be a parent."""
        finding = super().judge(pmf, finalist, breeds)
        if not self.question.constraints:
            return finding
        pmf, found = finding.found.pmf, Candidate(np.inf, finding.found.pmf)
        if finalist and finding.found.value < self.best.value - 1e-7:
            effort = int(np.clip(3e6 // (pmf.size * 2**pmf.ndim), 30, 200))
            for network in self.networks(pmf)[:3]:
                trial = polished(pmf, self.problem, network, effort)
                h = entropy_vector(trial := trim(trial) / trial.sum())
                if (
                    self.problem.misses(h).max() <= FEASIBLE / 2
                    and self.problem.value(h) < found.value
                ):
                    found = Candidate(self.problem.value(h), trial)
                if found.value < finding.found.value + 1e-4:
                    break
        return Finding(found.value, found, finding.parent)

    def result(self, final: bool = True) -> OptimizeResult:
        if not np.isfinite(self.best.value):
            raise NoAnswer("no distribution found so far meets the constraints")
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
        )
