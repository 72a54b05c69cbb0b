"""The search for a distribution, composed of an objective, a parametrisation and a back end."""

from collections import deque
from dataclasses import dataclass
from math import prod

import numpy as np

from entrolab.hardware.parallel import in_threads
from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array
from entrolab.search import sizing
from entrolab.search.backends import backend_for
from entrolab.search.cohorts import Cohort
from entrolab.search.descent import to_pmf
from entrolab.search.objective import Finding, Objective, Standing
from entrolab.search.parametrisations import Generation, Parametrisation
from entrolab.search.polish import Candidate
from entrolab.search.rounds import Answer, Metrics, Search, State
from entrolab.search.sizing import Shape
from entrolab.search.symbols import merge_symbols


@dataclass(frozen=True)
class Settings:
    patience: int = 12  # usual cohorts at the full alphabet without a gain
    judged: int = 16  # of a cohort's winners, at most
    finalists: int = 3  # of those, the ones that are polished
    parents: int = 64
    most_parent_cells: int = 200_000  # larger ones would fill the checkpoint
    lower_rung_every: int = 4  # generations, once the ladder of alphabets has been climbed
    round_cost: int = 10**9  # cell-steps: about a second, so that a signal is answered promptly
    least_steps: int = 8  # of a round
    tie: float = 1e-4  # float32 restarts within this have found the same optimum
    merging: float = 1e-5  # the tolerance at which a parent's symbols are merged
    least_gain: float = 1e-11  # that renews the patience, and beside it
    least_polished_gain: float = 1e-8  # this share of the value,
    least_unpolished_gain: float = 1e-3  # or this one if nothing is polished


SETTINGS = Settings()


class DistributionSearch(Search[Answer]):
    """Cohorts of restarts, one after another; the best of each is polished and may seed later ones.

    A cohort's starts depend on the seed and on the shared state alone, so the answer does not
    depend on the number of CPU ranks. The back end follows from the ranks' device.

    Args:
        shape: The alphabet's size for each variable.
        population: The restarts of a cohort at that alphabet.
        polish: Whether finalists are taken to their optimum in float64.
        init: Weights of a distribution to judge first.
    """

    def __init__(
        self,
        objective: Objective[Answer],
        parametrisation: Parametrisation,
        shape: Shape,
        population: int,
        polish: bool = True,
        init: Array | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(seed)
        self.objective, self.parametrisation = objective, parametrisation
        self.population, self.polishes, self.init = population, polish, init
        self.rungs = parametrisation.ladder(shape, objective.smallest_alphabet)
        self.standing = Standing(shape)
        self.parents: deque[Candidate] = deque(maxlen=SETTINGS.parents)
        self.count = 0  # the restarts of the present cohort
        self.age = 0  # the steps that it has taken
        self.fruitless = 0.0  # usual cohorts since the last gain
        self.cohort: Cohort | None = None  # this rank's part
        self.saved_cohort: dict[str, Array] | None = None  # all ranks', from a checkpoint

    def settled(self) -> bool:
        return self.fruitless >= SETTINGS.patience or self.objective.exhausted(self.standing)

    def optimal(self) -> bool:
        return self.objective.optimal(self.standing)

    def result(self, final: bool) -> Answer:
        return self.objective.result(self.standing)

    def advance(self) -> Metrics:
        """``restart_steps`` are this round's. ``hit_rate`` is given only as a cohort ends."""
        standing, life = self.standing, self.parametrisation.life
        ratio = self.objective.ratio(standing.generation)
        if self.rounds == 0 and self.init is not None:
            self._admit(self._judge(self.init, ratio, finalist=True, breeds=False))
        generation = self._generation(ratio)
        rows, cost = self.ranks.my_rows(generation.count), self._step_cost(generation)
        if self.cohort is None and rows:
            self.cohort = self._cohort(generation, rows)
        steps = min(life - self.age, _steps_of_a_round(cost))
        mine = self.cohort.advance(self.age, steps) if self.cohort else np.empty(0)
        values = np.nan_to_num(np.concatenate(self.ranks.gather(mine)), nan=np.inf, posinf=np.inf)
        self.age += steps
        self._harvest(generation, values, rows)

        metrics = {
            "best": self.objective.reported(standing.best.value),
            "cohort_median": self.objective.reported(float(np.median(values))),
            "alphabet": float(max(generation.shape)),
            "restart_steps": float(generation.count * steps),
        }
        if self.age == life:
            metrics["hit_rate"] = float(np.mean(values < standing.best.value + SETTINGS.tie))
            if generation.shape == standing.shape:
                self.fruitless += max(1.0, cost / sizing.COHORT_CELLS)
            standing.generation += 1
            self.age, self.cohort = 0, None
        return metrics

    def _generation(self, ratio: Ratio) -> Generation:
        """Climb the ladder of alphabets once, then give a cohort to a lower rung now and then."""
        number, (*lower, shape) = self.standing.generation, self.rungs
        turn, place = divmod(number - len(self.rungs), SETTINGS.lower_rung_every)
        if number < len(self.rungs):
            shape = self.rungs[number]
        elif lower and place == SETTINGS.lower_rung_every - 1:
            shape = lower[turn % len(lower)]
        if not self.age:  # or it may have begun on other devices
            self.count = self._population_at(shape)
        parents = [self.standing.best, *self.parents]
        return Generation(self.seed, number, shape, self.count, ratio, parents)

    def _population_at(self, shape: Shape) -> int:
        if shape == self.standing.shape:
            return self.population
        if not self.ranks.accelerator:
            return sizing.usual_population(shape)
        cells = self.population * sizing.table_cells(self.standing.shape)  # known to fit
        fitting = max(cells // sizing.table_cells(shape), sizing.usual_population(shape))
        return min(fitting, sizing.usual_population(shape, gpus=self.ranks.count))

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return (time or self._cpu_seconds(rounds)) >= sizing.SECONDS_WORTH_A_GPU

    def _cpu_seconds(self, rounds: int | None) -> float:
        """Roughly, on two cores, for so many rounds or by the search's own rule."""
        life = self.parametrisation.life
        cost = self.parametrisation.step_cost(self.standing.shape, self.population)
        cohorts = max(1.0, SETTINGS.patience / max(1.0, cost / sizing.COHORT_CELLS))
        steps = rounds * min(life, _steps_of_a_round(cost)) if rounds else cohorts * life
        return steps * cost / sizing.CELL_STEPS_A_SECOND

    def _step_cost(self, generation: Generation) -> float:
        count = backend_for(self.ranks).serial_restarts(generation.count)
        return self.parametrisation.step_cost(generation.shape, count)

    def _cohort(self, generation: Generation, rows: range) -> Cohort:
        saved, self.saved_cohort = self.saved_cohort, None
        backend = backend_for(self.ranks)
        if saved is None:
            return self.parametrisation.start(generation, rows, backend)
        mine = {name: array[rows.start : rows.stop] for name, array in saved.items()}
        return self.parametrisation.restore(generation, rows, backend, mine, self.age)

    def _harvest(self, generation: Generation, values: Array, rows: range) -> None:
        """Judge each family's winner in float64: float32 ranks restarts but claims nothing."""
        ended = self.age == self.parametrisation.life
        winners = [f.start + int(values[f.start : f.stop].argmin()) for f in generation.families()]
        winners = sorted((w for w in winners if np.isfinite(values[w])), key=values.__getitem__)
        del winners[SETTINGS.judged :]
        breeds = ended and prod(generation.shape) <= SETTINGS.most_parent_cells
        if not breeds:  # only one that may be the best is worth the time
            to_beat = self.standing.best.value + (SETTINGS.tie if ended else 0)
            winners = [w for w in winners[:1] if values[w] < to_beat]
        finalists = winners[: SETTINGS.finalists] if ended else []

        logits = {row: self._logits(row - rows.start) for row in winners if row in rows}
        mine = list(logits)
        if len(winners) > 1:  # all the finalists may have descended on one rank
            logits = dict(self.ranks.joined(list(logits.items())))
            costs = [self.objective.finalist_cost if row in finalists else 1 for row in winners]
            mine = [winners[job] for job in self.ranks.my_jobs(costs)]

        def judged(row: int) -> tuple[int, Finding]:
            pmf = to_pmf(logits[row]).reshape(generation.shape)
            return row, self._judge(pmf, generation.ratio, row in finalists, breeds)

        findings = dict(self.ranks.joined(in_threads(judged, mine, self.ranks.threads)))
        for row in winners:
            self._admit(findings[row])

    def _logits(self, row: int) -> Array:
        assert self.cohort
        return self.cohort.logits(row)

    def _judge(self, pmf: Array, ratio: Ratio, finalist: bool, breeds: bool) -> Finding:
        found = raw = Candidate.of(pmf, ratio)
        if finalist and self.polishes:
            found = self.objective.polished(raw, ratio, self.standing.best.value)
        parent = None
        if breeds:
            merged = Candidate.of(merge_symbols(found.pmf[None], SETTINGS.merging)[0], ratio)
            parent = merged if merged.value < found.value + SETTINGS.tie else found
        finding = Finding(raw.value, found, parent)
        return self.objective.judged(finding, finalist, pmf.shape, self.standing)

    def _admit(self, finding: Finding) -> None:
        standing = self.standing
        standing.unpolished = min(standing.unpolished, finding.unpolished)
        gain = standing.best.value - finding.found.value
        share = SETTINGS.least_polished_gain if self.polishes else SETTINGS.least_unpolished_gain
        if gain > SETTINGS.least_gain + share * abs(finding.found.value):
            self.fruitless = 0.0
        if gain > 0:
            standing.best = finding.found
        if finding.parent:
            self.parents.append(finding.parent)
        known, new = standing.exact, finding.exact
        if new is not None and (known is None or new.sum() < known.sum()):
            standing.exact = new

    def state(self) -> State:
        shares = self.ranks.gather_on_lead(self.cohort.state() if self.cohort else None)
        parts = [share for share in shares if share]
        cohort = self.saved_cohort
        if parts:
            cohort = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return {
            "best": vars(self.standing.best),
            "unpolished": self.standing.unpolished,
            "counterexample": self.standing.exact,
            "generation": self.standing.generation,
            "parents": [vars(parent) for parent in self.parents],
            "cohort": cohort,
            "age": self.age,
            "fruitless": self.fruitless,
            "population": self.population,
        }

    def load(self, state: State) -> None:
        exact = state.get("counterexample")
        self.standing = Standing(
            self.standing.shape, state["unpolished"], exact, state["generation"]
        )
        self.standing.best = Candidate(**state["best"])
        self.parents = deque((Candidate(**parent) for parent in state["parents"]), SETTINGS.parents)
        self.cohort, self.saved_cohort, self.age = None, state["cohort"], state["age"]
        self.fruitless, self.population = state["fruitless"], state["population"]
        self.count = len(next(iter(self.saved_cohort.values()))) if self.saved_cohort else 0


def _steps_of_a_round(step_cost: float) -> int:
    return max(SETTINGS.least_steps, int(SETTINGS.round_cost / step_cost))
