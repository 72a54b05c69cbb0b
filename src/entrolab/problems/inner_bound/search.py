"""An inner bound of the almost-entropic region of four variables, grown by column generation."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self, get_args

import numpy as np

from entrolab.hardware.parallel import in_threads
from entrolab.information import outer
from entrolab.information.vectors import Array
from entrolab.information.volume import Allowed, space
from entrolab.problems.inner_bound.estimate import estimate, inner_volume
from entrolab.problems.inner_bound.facets import upper_facets
from entrolab.problems.inner_bound.instance import CHUNK, InnerBoundInstance
from entrolab.problems.inner_bound.packing import solve_packing
from entrolab.problems.inner_bound.points import Points
from entrolab.problems.inner_bound.pricing import Pricing, Start
from entrolab.problems.inner_bound.result import InnerBoundResult
from entrolab.search.backends import backend_for
from entrolab.search.rounds import Metrics, Search, State
from entrolab.search.sizing import SECONDS_WORTH_A_GPU


@dataclass(frozen=True)
class _Settings:
    new_share: float = 0.25  # of the sampled facets, those with the largest gain get a new point
    start_odds: tuple[float, ...] = (0.6, 0.35, 0.05)  # of each ``Start``
    first_points: int = CHUNK // 4  # for each chunk
    sub_hull: int = 4  # cddlib takes seconds on six points with their images, and minutes on twelve
    rise: float = 1.01  # of a height; what it would add to the volume is the sample's stake
    memory: int = 100  # rounds over which a point's worth is averaged
    trial_uses: int = 2  # for whose length a new point is given the benefit of the doubt
    least_worth: float = 0.1  # of a point that is kept
    recentre_after: int = 12  # uses
    chunk_seconds: float = 0.07  # on two cores
    window: int = 10  # rounds, which must add
    least_growth: float = 0.1  # this many percentage points


class _Samples(NamedTuple):
    """Base points for measuring a volume."""

    optimised: int  # the one of the run's own transform
    other: int
    outer: int


_SETTINGS = _Settings()
_FINAL_SAMPLES = _Samples(2**15, 2**13, 2**17)
_INTERIM_SAMPLES = _Samples(2**12, 2**10, 2**14)
_SAMPLES, _CHOICES, _ESTIMATE = range(3)  # random streams


class _Usage(NamedTuple):
    """What each point has done for the volume."""

    worth: Array  # its share of the volume, against the average point's
    gradient: Array  # of the volume in its position, summed over the ``uses``
    age: Array  # in rounds
    uses: Array  # since it last moved

    @classmethod
    def of_new(cls, count: int, rows: int) -> Self:
        return cls(np.ones(count), np.zeros((count, rows)), np.zeros(count), np.zeros(count))


_SAVED_USAGE = ("worth", "pull", "age", "uses")  # the names of its fields in a checkpoint


class _Chunk(NamedTuple):
    """What one chunk found. ``used``, ``worth`` and ``gradient`` have a row per basic column."""

    filled: Array
    used: Array
    worth: Array
    gradient: Array
    new: Points
    replaces: Array  # for each new point, the old one that it improves on, or -1


class InnerBoundSearch(Search[InnerBoundResult]):
    """Each round samples base points and solves for the height above each.

    That measures the volume and shows which points carry it. Descents then look for distributions
    above facets: the sampled duals, or with ``facets`` those that cddlib lists.
    """

    def __init__(self, instance: InnerBoundInstance) -> None:
        super().__init__(instance.seed)
        self.instance, self.space = instance, space(instance.transform)
        self.chunks = -(-instance.samples // CHUNK)
        self.history: list[float] = []  # the latest volumes
        self.points = Points.joined([], instance.alphabet)
        if instance.init is not None:
            given = Points.rounded(instance.init, instance.alphabet)
            distinct = np.sort(np.unique(given.vectors, axis=0, return_index=True)[1])
            self.points = given[distinct[given.violates()[distinct]]]
        self.usage = _Usage.of_new(len(self.points), self.space.rows)

    def settled(self) -> bool:
        window = _SETTINGS.window
        if len(self.history) < 2 * window:
            return False
        growth = np.mean(self.history[window:]) - np.mean(self.history[:window])
        return bool(growth < _SETTINGS.least_growth)

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        """Only the pricing moves there, which is about half of the work."""
        chunks = self.chunks * (rounds or 2 * _SETTINGS.window)
        return (time or chunks * _SETTINGS.chunk_seconds) / 2 >= SECONDS_WORTH_A_GPU

    def advance(self) -> Metrics:
        columns = self.space.points(self.points.vectors)
        listing = self.instance.method == "facets"
        parents, duals = self._listed_facets(columns) if listing else self._mean_facets()
        shares = [np.array_split(array, self.chunks) for array in (parents, duals)]

        def work(chunk: int) -> _Chunk:
            return self._work(chunk, columns, shares[0][chunk], shares[1][chunk])

        ranks = self.ranks
        done = ranks.joined(in_threads(work, ranks.my_rows(self.chunks), ranks.threads))
        volume = 100 * float(np.mean([chunk.filled for chunk in done]))
        self.history = [*self.history, volume][-2 * _SETTINGS.window :]
        if not listing:
            self.usage.gradient[parents] = self.usage.uses[parents] = 0
        self._record_uses(done)
        added = self._take_in(done)
        return {"best": self.history[-1], "points": len(self.points), "added": added}

    def _mean_facets(self) -> tuple[Array, Array]:
        """The points whose mean facet is known well enough to move them to its top, as in Lloyd's
        algorithm, and those facets. The volume is convex in each point, so no move can lose any."""
        uses, gradient = self.usage.uses, self.usage.gradient
        ready = np.argsort(-uses, kind="stable")[: self.chunks * CHUNK // 2]
        ready = ready[uses[ready] >= _SETTINGS.recentre_after]
        through = (gradient[ready] * self.space.points(self.points.vectors[ready])).sum(1)
        return ready, gradient[ready] / through[:, None]

    def _listed_facets(self, columns: Array) -> tuple[Array, Array]:
        """Zhang et al.'s Algorithm 2, on a few points at a time once cddlib has too many."""
        if not len(columns):
            return np.empty(0, int), np.empty((0, self.space.rows))
        rng, worth = self.stream(_CHOICES, self.rounds), self.usage.worth
        count = min(len(worth), _SETTINGS.sub_hull)
        few = rng.choice(len(worth), count, replace=False, p=worth / worth.sum())
        facets = rng.permutation(upper_facets(columns[few], self.space))[: self.chunks * CHUNK]
        # A facet and its images are equivalent: turn each to pass through an unrelabelled point.
        turned = facets[:, self.space.images]
        prices = (turned @ columns[few].T).reshape(len(facets), -1)
        image, point = divmod(prices.argmin(1), len(few))
        return few[point], turned[np.arange(len(facets)), image]

    def _work(self, chunk: int, columns: Array, parents: Array, duals: Array) -> _Chunk:
        """Measure one chunk of base points, and price its facets and those of ``duals``."""
        rng, within = self.stream(_SAMPLES, self.rounds, chunk), self.space
        ys = within.base_points(rng, CHUNK)
        solved = solve_packing(columns, within.images, within.moves, ys)
        filled = within.filled(ys, solved.heights)
        stakes = within.filled(ys, solved.heights * _SETTINGS.rise) - filled

        sample, slot = np.nonzero((solved.basis >= 0) & (solved.amounts > 0))
        used, image = divmod(solved.basis[sample, slot], len(within.images))
        worth = stakes[sample] * solved.amounts[sample, slot] / solved.heights[sample]
        # Each relabelling is its own inverse, so this is the facet as the stored point sees it.
        facets = solved.duals[sample[:, None], within.images[image]]

        if not len(columns):
            new = self._first_points(rng)
            replaces = np.full(len(new), -1)
        elif self.instance.method == "facets":
            kinds = rng.choice(len(Start), len(duals), p=_SETTINGS.start_odds)
            pricing = self._priced(duals, self.points[parents], kinds, rng)
            new = pricing.points(np.ones(len(duals), bool))[1]
            replaces = np.full(len(new), -1)
        else:
            # One point of each sampled facet, drawn in proportion to its amount, is the start.
            order = np.lexsort((rng.exponential(size=len(worth)) / worth, sample))
            drawn = order[np.flatnonzero(np.diff(sample[order], prepend=-1))]
            drawn_kinds = rng.choice(len(Start), len(drawn), p=_SETTINGS.start_odds)
            kinds = np.r_[[Start.NEAR] * len(parents), drawn_kinds]
            starts = self.points[np.r_[parents, used[drawn]]]
            pricing = self._priced(np.r_[duals, facets[drawn]], starts, kinds, rng)
            gains = pricing.depths[len(parents) :] * stakes[sample[drawn]]
            wanted = gains > np.quantile(gains, 1 - _SETTINGS.new_share)
            jobs, new = pricing.points(np.r_[np.ones(len(parents), bool), wanted])
            replaces = np.r_[parents, np.full(len(drawn), -1)][jobs]
        return _Chunk(filled, used, worth, facets * worth[:, None], new, replaces)

    def _priced(
        self, duals: Array, parents: Points, kinds: Array, rng: np.random.Generator
    ) -> Pricing:
        return Pricing(duals, parents, kinds, self.space, rng, backend_for(self.ranks))

    def _first_points(self, rng: np.random.Generator) -> Points:
        """With no points yet the only facet is Ingleton's, so these minimise the score."""
        count = _SETTINGS.first_points
        duals, kinds = np.zeros((count, self.space.rows)), np.full(count, Start.FRESH)
        found = self._priced(duals, self.points, kinds, rng).points(np.ones(count, bool))[1]
        ranked = np.argsort(self.space.points(found.vectors) @ self.space.weights)
        return found[ranked[:1] if self.instance.method == "facets" else ranked]

    def _record_uses(self, done: list[_Chunk]) -> None:
        (worth, gradient, age, uses), count = self.usage, len(self.points)
        used = np.concatenate([chunk.used for chunk in done])
        earned = np.bincount(used, np.concatenate([chunk.worth for chunk in done]), count)
        np.add.at(gradient, used, np.concatenate([chunk.gradient for chunk in done]))
        uses += np.bincount(used, minlength=count)
        age += 1
        if len(used):
            on_trial = _SETTINGS.trial_uses * count / len(used)
            worth += (earned / earned.mean() - worth) / np.minimum(
                age + 1 + on_trial, _SETTINGS.memory
            )

    def _take_in(self, done: list[_Chunk]) -> int:
        """Add the new points, and keep the worthiest. Returns how many replaced none."""
        replaces = np.concatenate([chunk.replaces for chunk in done])
        moved = replaces >= 0
        old, new = self.usage, _Usage.of_new(len(replaces), self.space.rows)
        new.worth[moved], new.age[moved] = old.worth[replaces[moved]], old.age[replaces[moved]]
        old.worth[replaces[moved]] = 0
        both = _Usage(*map(np.concatenate, zip(old, new, strict=True)))
        kept = np.argsort(-both.worth, kind="stable")[: self.instance.points]
        kept = kept[both.worth[kept] > _SETTINGS.least_worth]
        everything = [self.points, *(chunk.new for chunk in done)]
        self.points = Points.joined(everything, self.points.alphabet)[kept]
        self.usage = _Usage(*(array[kept] for array in both))
        return int(np.sum(~moved))

    def result(self, final: bool) -> InnerBoundResult:
        rng, vectors = self.stream(_ESTIMATE, self.rounds), self.points.vectors
        samples, transform = _FINAL_SAMPLES if final else _INTERIM_SAMPLES, self.instance.transform
        volumes = {}
        for name in get_args(Allowed):
            count = samples.optimised if name == transform else samples.other
            volumes[name] = inner_volume(vectors, space(name), count, rng, self.ranks.threads)
        given = self.instance.inequalities
        given = outer.BUILT_IN[:0] if given is None else given
        refuted = outer.refuted(given, space().points(vectors))
        rows = np.concatenate([outer.BUILT_IN, np.delete(given, refuted, axis=0)])
        volume = volumes[transform]
        return InnerBoundResult(
            value=volume.value,
            low=volume.low,
            high=volume.high,
            method=self.instance.method,
            transform=transform,
            volumes=volumes,
            outer=estimate(partial(outer.allowed_heights, rows), space(), samples.outer, rng),
            refuted_inequalities=[row + 1 for row in refuted],
            pmfs=self.points.weights(int(self.points.sizes.max(initial=2))),
            inequalities=rows,
            entropy_vectors=vectors,
        )

    def state(self) -> State:
        usage = dict(zip(_SAVED_USAGE, self.usage, strict=True))
        return {"points": self.points.state(), "books": usage, "history": self.history}

    def load(self, state: State) -> None:
        self.points, self.history = Points.from_state(state["points"]), state["history"]
        self.usage = _Usage(*(state["books"][name] for name in _SAVED_USAGE))
