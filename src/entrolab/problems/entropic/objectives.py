"""The objectives of ``ingleton`` and ``target``."""

from collections.abc import Sequence

import numpy as np

from entrolab.data.targets import named_target
from entrolab.data.text import written
from entrolab.data.vectors import read_vector
from entrolab.errors import NoAnswer
from entrolab.information.objectives import Measure, Ratio, distance_ratio, ingleton_ratio
from entrolab.information.pyramid import Transform, transform_matrix
from entrolab.information.rational import lies_on_ray, roundings
from entrolab.information.vectors import Array, broken_inequalities, entropy_vector
from entrolab.problems.entropic.result import IngletonResult, TargetResult
from entrolab.search.objective import Objective, Standing
from entrolab.search.polish import SOLVED, Candidate, descend_precisely, fit_ray
from entrolab.search.symbols import embed

_LEAST_VIOLATION = 1e-9  # less may be rounding error
_WORTH_ROUNDING = 1e-2  # the distance within which a rational distribution may hit the target


class IngletonViolation(Objective[IngletonResult]):
    """The score, or minus the index."""

    smallest_alphabet = 4

    def __init__(self, measure: Measure, transform: Transform) -> None:
        self.measure, self.transform = measure, transform
        self.minimised = ingleton_ratio(measure, transform)

    def ratio(self, generation: int) -> Ratio:
        return self.minimised

    def reported(self, minimised: float) -> float:
        return minimised if self.measure == "score" else -minimised

    def result(self, standing: Standing) -> IngletonResult:
        pmf = _witness(standing, below=-_LEAST_VIOLATION)
        h = entropy_vector(standing.best.pmf)
        return IngletonResult(
            value=self.reported(standing.best.value),
            unpolished_value=self.reported(standing.unpolished),
            pmf=pmf,
            entropy_vector=h,
            objective=self.measure,
            transform=self.transform,
            transformed_vector=transform_matrix(self.transform) @ h,
        )


class TargetDistance(Objective[TargetResult]):
    """The tangent of the angle to a target, given by its name or in size order."""

    finalist_cost = 25

    def __init__(self, spec: str | Sequence[str]) -> None:
        named = named_target(spec) if isinstance(spec, str) else None
        self.exact = named.vector if named else read_vector(spec, "size")
        self.target = np.array(self.exact, dtype=float)
        self.distance = distance_ratio(self.target)

    def ratio(self, generation: int) -> Ratio:
        return self.distance

    def optimal(self, standing: Standing) -> bool:
        return standing.best.value < SOLVED

    def polished(self, candidate: Candidate, ratio: Ratio, rival: float) -> Candidate:
        """Least squares and then descent, unless rounding hits the target on the way."""
        if candidate.value >= SOLVED:
            candidate = fit_ray(candidate, ratio)
        weights = self._exact_weights(candidate)
        if weights is None and candidate.value >= SOLVED:
            candidate = descend_precisely(candidate, ratio, rival)
            weights = self._exact_weights(candidate)
        return candidate if weights is None else Candidate(0.0, Candidate.of(weights, ratio).pmf)

    def _exact_weights(self, candidate: Candidate) -> Array | None:
        """Integer weights near the candidate whose entropy vector is a multiple of the target."""
        if not candidate.value < _WORTH_ROUNDING:
            return None
        for weights in roundings(candidate.pmf):
            close = self.distance(entropy_vector(weights / weights.sum())) < SOLVED
            if close and lies_on_ray(weights, self.exact):
                return weights
        return None

    def result(self, standing: Standing) -> TargetResult:
        pmf, best = _witness(standing), standing.best
        h = entropy_vector(best.pmf)
        weights = self._exact_weights(best) if best.value == 0 else None
        largest = self.target.max()
        direction = self.target / largest
        return TargetResult(
            value=best.value,
            unpolished_value=standing.unpolished,
            pmf=pmf,
            entropy_vector=h,
            target=self.target,
            target_exact=tuple(map(written, self.exact)),
            scale=float(h @ direction / (direction @ direction) / largest),
            entropic=weights is not None,
            weights=None if weights is None else embed(weights, standing.shape),
            broken_inequalities=broken_inequalities(self.target),
        )


def _witness(standing: Standing, below: float = np.inf) -> Array:
    if not standing.best.value < below:
        raise NoAnswer("the search has found no usable distribution yet")
    return embed(standing.best.pmf, standing.shape)
