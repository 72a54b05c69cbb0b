"""How a restart stands for a distribution, and so how it starts and how it descends."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite
from operator import le
from typing import ClassVar

import numpy as np

from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array
from entrolab.search import sizing, starts
from entrolab.search.backends import Backend
from entrolab.search.cohorts import NETWORK_LIFE, Cohort, NetworkCohort
from entrolab.search.descent import Restarts, to_logits
from entrolab.search.objective import Objective
from entrolab.search.polish import Candidate
from entrolab.search.rounds import stream
from entrolab.search.sizing import Model, Shape
from entrolab.search.symbols import embed

_LEAST_FAMILIES, _USUAL_FAMILIES = 4, 16
_LEAST_FAMILY, _LARGEST_FAMILY = 8, 2048  # a GPU's restarts need more parents and groups than 16


@dataclass(frozen=True)
class Generation:
    """One cohort, as the shared state decides it. It is the same on any number of ranks."""

    seed: int
    number: int
    shape: Shape
    count: int  # of restarts, over all ranks
    ratio: Ratio
    parents: Sequence[Candidate]  # earlier optima

    def stream(self, key: int) -> np.random.Generator:
        return stream(self.seed, self.number, key)

    def families(self) -> list[range]:
        """Runs of restarts that start in the same way. Only winners of these are judged."""
        number = int(np.clip(self.count // _LEAST_FAMILY, _LEAST_FAMILIES, _USUAL_FAMILIES))
        number = min(self.count, max(number, self.count // _LARGEST_FAMILY))
        ends = [self.count * i // number for i in range(number + 1)]
        return list(map(range, ends, ends[1:]))


class Parametrisation(ABC):
    model: Model
    life: ClassVar[int]  # the steps of a restart

    def ladder(self, shape: Shape, smallest: int) -> list[Shape]:
        """The alphabets to search in turn; the last is ``shape``."""
        return [shape]

    @abstractmethod
    def step_cost(self, shape: Shape, count: float) -> float:
        """Of one step of ``count`` restarts, in cells of the CPU kernel."""

    @abstractmethod
    def start(self, generation: Generation, rows: range, backend: Backend) -> Cohort:
        """This rank's ``rows`` of a new cohort."""

    @abstractmethod
    def restore(
        self,
        generation: Generation,
        rows: range,
        backend: Backend,
        state: dict[str, Array],
        age: int,
    ) -> Cohort:
        """The cohort whose ``state`` these rows had after ``age`` steps."""


@dataclass(frozen=True)
class Logits(Parametrisation):
    """One logit for each cell, moved by mirror descent."""

    model = "mirror"
    life = 200
    odds: ClassVar[dict[str, float]] = {"fresh": 0.3, "symmetric": 0.25, "hop": 0.45}
    cost_alone: ClassVar[float] = 8.0  # of a cell in float64, without vector lanes

    objective: Objective[object]

    @cached_property
    def symmetries(self) -> list[Shape]:
        """The permutations of the variables that keep the objective."""
        return self.objective.ratio(0).symmetries()

    def ladder(self, shape: Shape, smallest: int) -> list[Shape]:
        return sizing.ladder(shape, smallest)

    def step_cost(self, shape: Shape, count: float) -> float:
        cells = sizing.table_cells(shape) * count
        return cells * self.cost_alone if sizing.runs_singly(shape) else cells

    def start(self, generation: Generation, rows: range, backend: Backend) -> Cohort:
        restarts = backend.at_rest(self.first_logits(generation, rows, backend))
        return backend.mirror_descent(restarts, generation.shape, generation.ratio)

    def restore(
        self,
        generation: Generation,
        rows: range,
        backend: Backend,
        state: dict[str, Array],
        age: int,
    ) -> Cohort:
        return backend.mirror_descent(Restarts(**state), generation.shape, generation.ratio)

    def first_logits(self, generation: Generation, rows: range, backend: Backend) -> list[Array]:
        """(rows, cells), by family. Each is drawn whole, whichever of its rows this rank has."""
        parts = []
        for number, family in enumerate(generation.families()):
            low, high = max(family.start, rows.start), min(family.stop, rows.stop)
            if low < high:
                drawn = self._family(generation, number, len(family), backend)
                parts.append(drawn[low - family.start : high - family.start])
        return parts

    def _family(self, generation: Generation, number: int, size: int, backend: Backend) -> Array:
        """The first family hops from the best optimum, and others from the better of two."""
        shape, rng = generation.shape, generation.stream(number)
        draws = backend.draws(rng)
        parents = [parent for parent in generation.parents if _can_seed(parent, shape)]
        kind = rng.choice(list(self.odds), p=list(self.odds.values()))
        if parents and (kind == "hop" or number == 0):
            rivals = [parents[i] for i in rng.integers(len(parents), size=2)]
            parent = min(parents if number == 0 else rivals, key=lambda p: p.value)
            return starts.hop(draws, size, embed(parent.pmf[None], shape))
        if kind == "symmetric":
            return starts.symmetric(draws, size, shape, self.symmetries)
        return starts.fresh(draws, size, shape)


@dataclass(frozen=True)
class Networks(Parametrisation):
    """The weights of a network that puts out the logits, moved by Adam.

    Attributes:
        init: A distribution at which the first cohort starts.
    """

    life = NETWORK_LIFE
    cell_cost: ClassVar[float] = 100.0
    fixed_cost: ClassVar[float] = 2e6  # of torch's calls, whatever the size
    least_logit: ClassVar[float] = -12  # of a cell that ``init`` leaves empty

    model: Model
    learning_rate: float
    init: Array | None

    def step_cost(self, shape: Shape, count: float) -> float:
        return self.cell_cost * sizing.table_cells(shape) * count + self.fixed_cost

    def start(self, generation: Generation, rows: range, backend: Backend) -> Cohort:
        cohort = self._untrained(generation, rows, backend)
        if self.init is not None and generation.number == 0:
            cohort.start_at(to_logits(embed(self.init, generation.shape).ravel(), self.least_logit))
        return cohort

    def restore(
        self,
        generation: Generation,
        rows: range,
        backend: Backend,
        state: dict[str, Array],
        age: int,
    ) -> Cohort:
        cohort = self._untrained(generation, rows, backend)
        cohort.load(state, age)
        return cohort

    def _untrained(self, generation: Generation, rows: range, backend: Backend) -> NetworkCohort:
        streams = [generation.stream(row) for row in rows]
        shape, ratio = generation.shape, generation.ratio
        return NetworkCohort(self.model, streams, shape, ratio, self.learning_rate, backend.device)


def _can_seed(parent: Candidate, shape: Shape) -> bool:
    return isfinite(parent.value) and all(map(le, parent.pmf.shape, shape))
