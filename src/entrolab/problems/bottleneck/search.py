"""Traces the information bottleneck curve, and bounds it from above."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import NamedTuple

import numpy as np

from entrolab.data.joints import Joint
from entrolab.errors import NoAnswer
from entrolab.hardware.parallel import in_threads
from entrolab.problems.bottleneck import covering
from entrolab.problems.bottleneck.clusters import MOST_ENUMERATED, unbeaten_clusterings
from entrolab.problems.bottleneck.curves import Certificate, Curve, own_point
from entrolab.problems.bottleneck.encoder_search import EncoderSearch, Trial
from entrolab.problems.bottleneck.encoders import Source, merged
from entrolab.problems.bottleneck.frontier import Chord, Frontier, Point
from entrolab.problems.bottleneck.instance import BottleneckInstance, most_curve_points
from entrolab.problems.bottleneck.iteration import MOST_BETA
from entrolab.problems.bottleneck.result import BottleneckResult
from entrolab.search.rounds import Metrics, Search, State


@dataclass(frozen=True)
class _Effort:
    """What depends on whether the table is small."""

    clusterings: int  # random starts for the curve's end, under a cap
    segment: float  # the least length of a linear segment, as a share of the curve's
    rates: int  # on the grid that fills a curve without time sharing
    sizes: int  # of clusterings that are tried between a chord's ends
    asked_precision: float  # at the rate that the user asked about


@dataclass(frozen=True)
class _Settings:
    """Information is in nats."""

    small_cells: int = 3000  # of a table that is solved to rounding error, from many starts
    small_tensors: int = 10_000  # cells, below which torch's threads do not help
    gpu_cells: int = 250_000  # from which an operation takes a CPU longer than its launch
    rounding: float = 1e-13
    precision_share: float = 3e-3  # of the tolerance, to which other tables are solved
    same_row_digits: int = 13
    slopes_per_point: int = 3  # beyond these, new slopes only find old points
    least_flatness: float = 1e-11
    bend: float = 1e3  # times the flatness: what a curved chord as long as a segment would show
    least_tolerance: float = 1e-9  # to which spare time halves it
    restarted_chords: int = 8  # in a round of spare time
    jobs: tuple[int, int] = (2, 64)  # of a rank in a round
    fixed_cost: float = 0.25  # of a job, in symbols for each row, beside those that it starts with
    least_beta: float = 1 + 1e-9  # at 1, the bound is the data processing inequality
    stalled: float = 0.25  # of a chord's gap; a start that gains less has not moved
    least_share: float = 0.01  # of either end in a start
    # Near a phase transition the last digits come slowly; only a bound or a rate needs them.
    cycles: int = 200
    exact_cycles: int = 1500
    fresh_starts: int = 3  # where the curve is not concave
    asked_fresh_starts: int = 24
    rows_per_symbol: int = 4  # from which on a fresh start takes rows, not a random encoder
    concentration: float = 0.3  # of a random encoder's rows
    blur: float = 0.1  # of a row towards p(y)
    interim_points: int = 24  # of a result that is not final


@dataclass(frozen=True)
class _Certifying:
    margin: float = 1.2  # times the covering's own slack, that a peak may have
    least_slack: float = 1e-6
    attempts: int = 6  # at adding a missing symbol
    negligible: float = 6  # a symbol whose height is this many times less is not missing
    precision: float = 1e-15


_SETTINGS, _CERTIFYING = _Settings(), _Certifying()
_SMALL = _Effort(clusterings=16, segment=2e-3, rates=65, sizes=6, asked_precision=1e-13)
_LARGE = _Effort(clusterings=2, segment=1e-2, rates=25, sizes=3, asked_precision=1e-11)


class Job(NamedTuple):
    """Look between a chord's ends: at its slope, or else at a rate."""

    chord: Chord
    rate: float | None = None


class BottleneckSearch(Search[BottleneckResult]):
    """Each round solves the chords that may be furthest below the curve, at their own slopes.

    Attributes:
        cap: The most symbols of T, if that is a restriction.
        concave: Whether time sharing is allowed, so that the curve is its concave envelope.
        covers: Whether the table has few enough rows or columns for a bound by covering.
        room: The most points of the curve.
    """

    def __init__(self, instance: BottleneckInstance) -> None:
        super().__init__(instance.seed)
        self.instance, self.table = instance, Joint.from_arrays(instance.table)
        self.source = Source(self.table.support())
        inputs, outputs = self.source.joint.shape
        self.cap = instance.symbols if instance.symbols and instance.symbols <= inputs else None
        self.hard, self.tolerance = instance.deterministic, instance.tolerance
        self.concave = not (self.cap or self.hard)
        symbols = self.cap or inputs
        self.small = inputs * max(outputs, symbols / 4) <= _SETTINGS.small_cells
        self.small_tensors = inputs * max(symbols, outputs) < _SETTINGS.small_tensors
        self.effort = _SMALL if self.small else _LARGE
        self.covers = min(inputs, outputs) in covering.SLACKS
        coarse = _SETTINGS.precision_share * self.tolerance
        self.precision = _SETTINGS.rounding if self.small else coarse
        self.room = most_curve_points(len(self.table.joint), self.cap or inputs + 1)
        nats = log(2) if instance.units == "bits" else 1
        self.rate = None if instance.rate is None else instance.rate * nats
        self.frontier = Frontier()
        self.rates_done: list[float] = []
        self.certificates: list[Certificate] = []

    @cached_property
    def solver(self) -> EncoderSearch:
        return EncoderSearch(self.source, self.cap, self.ranks.device)

    @cached_property
    def asked(self) -> list[float]:
        """The user's rate, and that of the user's own encoder."""
        own = own_point(self.table)
        return [rate for rate in (self.rate, own[0] if own else None) if rate]

    def advance(self) -> Metrics:
        if not self.frontier.points:
            self.frontier.add(self._ends(), self.concave)
        else:
            self._solve(self._pending() or self._further())
        rates, relevances = np.array([(p.rate, p.relevance) for p in self.frontier.points]).T
        whole = float(-self.source.prior @ np.log(self.source.prior))
        area = np.trapezoid(relevances, rates) + relevances[-1] * (whole - rates[-1])
        return {
            "best": float(area) / (whole or 1) / log(2),  # the mean relevance over all rates
            "gap": self._gap() / log(2),
            "points": float(len(rates)),
        }

    def settled(self) -> bool:
        return bool(self.frontier.points) and not self._pending()

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        inputs, outputs = self.source.joint.shape
        cells = inputs * max(self.cap or inputs, outputs)
        return not self.hard and cells >= _SETTINGS.gpu_cells

    def optimal(self) -> bool:
        return len(self.frontier.points) == 1

    def _gap(self) -> float:
        """The most by which the curve may be above a chord."""
        return float(self.frontier.gaps(self.frontier.chords()).max(initial=0))

    def _ends(self) -> list[Point]:
        """The constant encoder, and one that keeps all that the symbols can."""
        source, solver, ranks = self.source, self.solver, self.ranks
        rows = source.channel.round(_SETTINGS.same_row_digits)
        distinct = np.unique(rows, axis=0, return_inverse=True)[1]
        ends = [solver.hard_point(0 * distinct)]
        if self.hard and len(distinct) <= MOST_ENUMERATED:
            ends += map(solver.hard_point, unbeaten_clusterings(source.joint, self.cap))
        if not self.cap or distinct.max() < self.cap:
            return [*ends, solver.hard_point(distinct)]
        mine = ranks.my_rows(max(ranks.count, self.effort.clusterings))
        trials = [self._fresh(MOST_BETA, None, self.stream(0, i)) for i in mine]
        solver.converge(trials)
        return ends + ranks.joined(in_threads(solver.cluster, trials, ranks.threads))

    def _pending(self) -> list[Job]:
        """Slopes first; then rates, where time sharing is not allowed or one was asked for."""
        frontier, room = self.frontier, max(0, self.room - len(self.frontier.points))
        may_grow = room and len(frontier.slopes) < _SETTINGS.slopes_per_point * self.room
        if may_grow and (chords := frontier.to_solve(self.tolerance, *self._flatness())):
            return [Job(chord) for chord in chords[:room]]
        wanted = [] if self.concave else self._unfilled()[:room]
        rates = [rate for rate in wanted if rate not in self.rates_done]
        return self._at(rates or [rate for rate in self.asked if rate not in self.rates_done])

    def _at(self, rates: list[float]) -> list[Job]:
        return [Job(chord, rate) for rate in rates if (chord := self.frontier.around(rate))]

    def _flatness(self) -> tuple[float, float]:
        """How straight a linear segment must be, and how long."""
        flat, end = max(_SETTINGS.least_flatness, self.precision), self.frontier.points[-1]
        share = max(self.effort.segment, (_SETTINGS.bend * flat / (end.relevance or 1)) ** 0.5)
        return flat, end.rate * min(share, 0.5)

    def _unfilled(self) -> list[float]:
        """The rates of a grid that lie under a chord longer than one and a half of its steps."""
        grid = np.linspace(0, self.frontier.points[-1].rate, self.effort.rates)
        chords = [c for c in self.frontier.chords() if c.length > 1.5 * grid[1]]
        return [float(r) for r in grid if any(c.left.rate < r < c.right.rate for c in chords)]

    def _further(self) -> list[Job]:
        """With time to spare: a finer curve while there is room, and new starts anywhere."""
        self.tolerance = max(self.tolerance / 2, _SETTINGS.least_tolerance)
        chords = self.frontier.chords()
        drawn = self.stream(self.rounds).permutation(len(chords))[: _SETTINGS.restarted_chords]
        return self._at(self.asked) + [Job(chords[i]) for i in drawn]

    def _solve(self, jobs: list[Job]) -> None:
        """Do as many of the jobs as fit in a round, and add what all ranks find."""
        ranks, inputs = self.ranks, len(self.source.prior)
        each = self.solver.batch_cells * 2 // (inputs * (self.cap or inputs))
        jobs = jobs[: int(np.clip(each, *_SETTINGS.jobs)) * ranks.count]
        symbols = [len(job.chord.left.symbols) + len(job.chord.right.symbols) for job in jobs]
        mine = sorted(ranks.my_jobs([count + _SETTINGS.fixed_cost * inputs for count in symbols]))
        groups = [self._starts(jobs[i], self.stream(self.rounds, i)) for i in mine]
        if self.hard:
            points = in_threads(self.solver.cluster, _flat(groups), ranks.threads)
            # Soft encoders are needed only for the upper bound.
            groups = [group[-1:] for group in groups if self.covers and group[0].rate is None]
        self.solver.solve(_flat(groups))
        if self.concave:
            self._retry_stalled([jobs[i].chord for i in mine], groups)
        groups = [[trial for trial in group if len(trial.symbols)] for group in groups]
        best = [max(group, key=self._merit) for group in groups if group]
        bounded = [trial for trial in best if self.covers and trial.beta > _SETTINGS.least_beta]
        certificates = in_threads(self._certified, bounded, ranks.threads)
        if not self.hard:  # the other starts would crowd a concave curve with near copies
            points = list(map(self.solver.point, best if self.concave else _flat(groups)))
        parts = ranks.gather((points, certificates))
        self.frontier.add([point for found, _ in parts for point in found], self.concave)
        self.certificates += [certificate for _, found in parts for certificate in found]
        self.frontier.slopes += [job.chord.slope for job in jobs if job.rate is None]
        self.rates_done += [job.rate for job in jobs if job.rate is not None]

    def _retry_stalled(self, chords: list[Chord], groups: list[list[Trial]]) -> None:
        """On a nearly straight chord, a start from both ends moves too slowly to show the truth."""
        again = []
        for chord, gap, group in zip(chords, self.frontier.gaps(chords), groups, strict=True):
            trial, *others = group
            if others or not len(trial.symbols):
                continue
            above = self._merit(trial) - chord.left.relevance + chord.left.rate / trial.beta
            if above < gap * _SETTINGS.stalled or gap <= self.tolerance or chord.left.rate == 0:
                again.append(replace(trial, symbols=chord.right.symbols))
                group.append(again[-1])
        self.solver.solve(again)

    def _starts(self, job: Job, rng: np.random.Generator) -> list[Trial]:
        """The symbols of both ends together; and, where those are too many, other choices."""
        chord, rate = job
        beta = float(np.clip(1 / chord.slope, 1, MOST_BETA))
        share = 0.5 if rate is None else (rate - chord.left.rate) / chord.length
        share = np.clip(share, _SETTINGS.least_share, 1 - _SETTINGS.least_share)
        left, right = chord.left.symbols, chord.right.symbols
        both = np.vstack([(1 - share) * left, share * right])
        if self.concave:
            starts = [both, right] if self.small or rate else [both]
        elif self.hard:
            sizes = np.linspace(len(left), len(right), self.effort.sizes).round().astype(int)
            starts = [left, *(merged(right, 0, size) for size in sorted({*sizes}))]
        elif self.small:
            starts = [right, left, merged(both, 0, self.cap or 0)]
        else:
            starts = [right]
        cycles = _SETTINGS.exact_cycles if self.covers or rate else _SETTINGS.cycles
        precision = self._precision(job)
        trials = [Trial(start, beta, precision, rng, rate, cycles) for start in starts]
        if self.small and not self.concave:
            many = _SETTINGS.asked_fresh_starts if rate in self.asked else _SETTINGS.fresh_starts
            trials += [self._fresh(beta, rate, rng) for _ in range(many)]
        return trials

    def _precision(self, job: Job) -> float:
        """Digits are spent on a bound and on the user's rate, and spared on a chord far off."""
        if self.covers:
            return _SETTINGS.rounding if job.rate in self.asked or not self.cap else self.precision
        if job.rate in self.asked:
            return self.effort.asked_precision
        if self.frontier.gaps([job.chord])[0] > self.tolerance:
            return _SETTINGS.precision_share * self.tolerance
        return self.precision

    def _fresh(self, beta: float, rate: float | None, rng: np.random.Generator) -> Trial:
        """Symbols from a random encoder, or from random rows if there are many."""
        source, inputs, blur = self.source, len(self.source.prior), _SETTINGS.blur
        count = self.cap or int(rng.integers(1, inputs + 1))
        if inputs < _SETTINGS.rows_per_symbol * count:
            symbols = (
                rng.dirichlet(np.full(count, _SETTINGS.concentration), inputs).T @ source.joint
            )
        else:
            rows = source.channel[rng.choice(inputs, count, replace=False, p=source.prior)]
            symbols = ((1 - blur) * rows + blur * source.joint.sum(axis=0)) / count
        return Trial(symbols + 1e-30, beta, self.precision, rng, rate)

    def _merit(self, trial: Trial) -> float:
        """The height of the trial's tangent at its rate, or else at 0."""
        bound = covering.intercept(self.source, trial.beta, self.solver.dual(trial), 0.0)
        return bound + (trial.rate or 0) / trial.beta

    def _certified(self, trial: Trial) -> Certificate:
        """Branch and bound may find a missing symbol; then solve again with it."""
        slack = _CERTIFYING.margin * covering.SLACKS[min(self.source.joint.shape)]
        enough = max(slack, _CERTIFYING.least_slack) * trial.beta
        attempts = _CERTIFYING.attempts if self.concave else 0
        for attempt in range(attempts + 1):
            dual, known = self.solver.dual(trial), self.solver.missing(trial)[1]
            peak, best = covering.covered_peak(self.source, trial.beta, dual, known)
            if peak <= enough or attempt == attempts:
                break
            found, height = self.solver.missing(trial, best)
            if height <= enough / _CERTIFYING.negligible:  # the solution is right; cells ran out
                break
            self.solver.grow(trial, found if len(found) else best[None])
            trial.precision = _CERTIFYING.precision
            self.solver.solve([trial])
        return Certificate(trial.beta, dual, peak, "covering")

    def state(self) -> State:
        return {
            "points": list(map(list, self.frontier.points)),
            "slopes": self.frontier.slopes,
            "rates": self.rates_done,
            "certificates": list(map(list, self.certificates)),
            "tolerance": self.tolerance,
        }

    def load(self, state: State) -> None:
        self.frontier = Frontier([Point(*point) for point in state["points"]], state["slopes"])
        self.certificates = [Certificate(*certificate) for certificate in state["certificates"]]
        self.rates_done, self.tolerance = state["rates"], state["tolerance"]

    def result(self, final: bool) -> BottleneckResult:
        if not self.frontier.points:
            raise NoAnswer("no round has finished")
        straight = [] if self.hard else self.frontier.straight(*self._flatness())
        curve = Curve(self.source, self.frontier, self.cap, self.hard, straight)
        solved = all(job.rate in self.rates_done for job in self._at(self.asked))
        converged = solved and self._gap() <= self.instance.tolerance
        room = self.room if final else min(self.room, _SETTINGS.interim_points)
        return curve.result(self.table, self.rate, self.certificates, room, self._gap(), converged)


def _flat(groups: list[list[Trial]]) -> list[Trial]:
    return [trial for group in groups for trial in group]
