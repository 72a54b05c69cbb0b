"""Solves the bottleneck at given multipliers or rates, from given starts."""

from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.special import logsumexp

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.problems.bottleneck.clusters import reassigned
from entrolab.problems.bottleneck.encoders import Source, merged
from entrolab.problems.bottleneck.frontier import Point
from entrolab.problems.bottleneck.iteration import MOST_BETA, Iteration


@dataclass(frozen=True)
class _Settings:
    # Batches
    cpu_batch_cells: int = 400_000  # trials × symbols × max(|X|, |Y|)
    cuda_batch_cells: int = 50_000_000
    cells_per_padding: int = 50  # one trial's padding may be this many times less than a batch

    # Convergence
    stretch_growth: int = 4  # cycles in the first stretch, and added to each next one
    longest_stretch: int = 40
    assured_cycles: int = 40  # a trial gets these however large it is,
    most_work: float = 2e7  # and more while cycles × |X| × symbols is under this
    merge_margin: int = 10  # a merge may lose this many times less than the trial's precision

    # Looking for missing symbols
    most_probes: int = 400  # rows of the channel to climb from
    blend_below_cells: int = 3000  # a smaller channel is also probed from mixtures of its rows
    blends: int = 32
    blend_concentration: float = 1.5  # the Dirichlet's total; low, so a few rows dominate
    climbing_steps: int = 12
    tall_peak: float = 1.0  # in ln D
    height_margin: int = 10  # a peak counts if it is this many times √precision·β,
    height_beta_cap: int = 3  # with β taken as at most this

    # Adding them
    growth_attempts: int = 5
    duplicate_slack: float = 1e-4  # climbs that end this near each other found the same peak
    new_symbol_share: float = 0.02  # of the mean weight of the old symbols

    # Meeting a rate
    least_log_beta: int = -30
    log_beta_tolerance: float = 1e-14
    log_beta_retreat: float = 1e-13  # from the root, so that the rate is not exceeded
    rate_slack: float = 1e-13  # by which a clustering may exceed it, through rounding


_SETTINGS = _Settings()


@dataclass
class Trial:
    """One start, at multiplier ``beta`` or, if there is one, at ``rate``. It changes as it runs."""

    symbols: Array  # p(t, y); it has no rows if the start was lost to a NaN
    beta: float
    precision: float  # it stops once a stretch of steps gains less, in nats
    rng: np.random.Generator = field(repr=False)
    rate: float | None = None  # in nats
    most_cycles: int = 1500
    reach: float = 2.0  # the longest extrapolation that the next cycle may try


class EncoderSearch:
    """Maximises I(T;Y) − I(X;T)/β over encoders of at most ``cap`` symbols."""

    def __init__(self, source: Source, cap: int | None, device: torch.device) -> None:
        self.source = source
        self.cap = cap
        self.iteration = Iteration(source, device)
        on_gpu = device.type == "cuda"
        self.batch_cells = _SETTINGS.cuda_batch_cells if on_gpu else _SETTINGS.cpu_batch_cells

    def converge(self, trials: list[Trial]) -> None:
        """Iterate the trials in place, in ever longer stretches, until each has settled."""
        cycles = _SETTINGS.stretch_growth
        spent = 0
        while trials:
            unsettled = []
            for batch in self._batches(trials):
                gains = self._advance(batch, cycles)
                for trial, gain in zip(batch, gains, strict=True):
                    if gain > trial.precision and self._may_continue(trial, spent):
                        unsettled.append(trial)
            trials = unsettled
            spent += cycles
            cycles = min(cycles + _SETTINGS.stretch_growth, _SETTINGS.longest_stretch)

    def _advance(self, batch: list[Trial], cycles: int) -> Array:
        """Run one stretch and merge the symbols that have met. Returns each trial's late gain."""
        rates = None if batch[0].rate is None else np.array([t.rate for t in batch])
        betas, reach = np.array([(t.beta, t.reach) for t in batch]).T
        found = self.iteration.run([t.symbols for t in batch], betas, rates, reach, cycles)
        for i, trial in enumerate(batch):
            symbols = found.symbols[i]
            if np.isfinite(symbols).all():
                slack = trial.precision / _SETTINGS.merge_margin
                trial.symbols = merged(symbols, slack, self.cap or len(symbols))
                trial.beta = float(found.betas[i])
                trial.reach = float(found.reach[i])
            else:
                trial.symbols = symbols[:0]
        return found.gains

    def _may_continue(self, trial: Trial, spent: int) -> bool:
        if not len(trial.symbols) or spent >= trial.most_cycles:
            return False
        work = spent * len(self.source.prior) * len(trial.symbols)
        return spent < _SETTINGS.assured_cycles or work < _SETTINGS.most_work

    def _batches(self, trials: list[Trial]) -> list[list[Trial]]:
        """Trials of one kind and of similar sizes, so that little is padding."""
        batches: list[list[Trial]] = []
        for trial in sorted(trials, key=lambda t: (t.rate is None, -len(t.symbols))):
            if batches and self._fits(trial, batches[-1]):
                batches[-1].append(trial)
            else:
                batches.append([trial])
        return batches

    def _fits(self, trial: Trial, batch: list[Trial]) -> bool:
        largest = batch[0]
        side = max(self.source.joint.shape)
        cells = side * len(largest.symbols) * (len(batch) + 1)
        padding = side * (len(largest.symbols) - len(trial.symbols))
        return (
            (largest.rate is None) == (trial.rate is None)
            and cells <= self.batch_cells
            and padding <= self.batch_cells / _SETTINGS.cells_per_padding
        )

    def dual(self, trial: Trial) -> Array:
        """v = ln(p(x)/Z_x) of the upper bound, under which the trial's own symbols have D = 1."""
        log_normalisers = logsumexp(self.source.logits(trial.symbols, trial.beta), 1)
        return np.log(self.source.prior) - log_normalisers

    def missing(self, trial: Trial, extra: Array | None = None) -> tuple[Array, float]:
        """Look for symbols that the trial lacks: it is optimal exactly when no D(r) exceeds 1.

        Args:
            trial: One that has converged.
            extra: One more decoder to climb from, of shape (Y,).

        Returns:
            The decoders with D well above 1, of shape (found, Y), and the highest ln D seen.
        """
        probes = self._probes(trial.rng)
        if extra is not None:
            probes = np.vstack([probes, extra])
        dual = self.dual(trial)
        decoders, heights = self.iteration.peaks(probes, trial.beta, dual, _SETTINGS.climbing_steps)
        if heights.max() > _SETTINGS.tall_peak:
            # One tall peak draws in the probes that would lead to the others, so stop them early.
            early, early_heights = self.iteration.peaks(probes, trial.beta, dual, 1)
            decoders = np.vstack([decoders, early])
            heights = np.r_[heights, early_heights * (early_heights > _SETTINGS.tall_peak)]
        # The loss from a missing symbol is about the square of its height.
        capped_beta = min(trial.beta, _SETTINGS.height_beta_cap)
        least_height = _SETTINGS.height_margin * np.sqrt(trial.precision) * capped_beta
        return decoders[heights > least_height], max(0.0, float(heights.max()))

    def _probes(self, rng: np.random.Generator) -> Array:
        """Decoders to climb from: rows of the channel, mixtures of them, and p(y)."""
        channel = self.source.channel
        probes = [channel[rng.permutation(len(channel))[: _SETTINGS.most_probes]]]
        if channel.size < _SETTINGS.blend_below_cells:
            concentrations = np.full(len(channel), _SETTINGS.blend_concentration / len(channel))
            probes.append(rng.dirichlet(concentrations, _SETTINGS.blends) @ channel)
        return np.vstack([*probes, self.source.joint.sum(axis=0)])

    def grow(self, trial: Trial, decoders: Array) -> None:
        """Give the trial a light symbol for each distinct row of ``decoders``."""
        count = len(decoders)
        new = merged(decoders / count, _SETTINGS.duplicate_slack / count, count)
        new *= _SETTINGS.new_symbol_share / len(trial.symbols) / new.sum(axis=1, keepdims=True)
        trial.symbols = np.vstack([trial.symbols, new]) / (1 + new.sum())

    def solve(self, trials: list[Trial]) -> None:
        """Converge the trials in place, add the symbols that are missing, and converge again."""
        for _ in range(_SETTINGS.growth_attempts):
            self.converge(trials)
            with_room = [t for t in trials if 0 < len(t.symbols) < (self.cap or np.inf)]
            trials = []
            for trial in with_room:
                decoders, _ = self.missing(trial)
                if self.cap:
                    decoders = decoders[: self.cap - len(trial.symbols)]
                if len(decoders):
                    self.grow(trial, decoders)
                    trials.append(trial)
        self.converge(trials)

    def point(self, trial: Trial) -> Point:
        """The trial's encoder with at most |X| + 1 symbols, and at its rate if it has one."""
        source, symbols = self.source, trial.symbols
        beta = trial.beta if trial.rate is None else self._beta_at(trial.rate, trial)
        if len(symbols) > len(source.prior) + 1:
            columns, factors = source.thinned(source.encoder(symbols, beta))
            symbols = symbols[columns] * factors[:, None]
        return Point(*source.plane(source.encoder(symbols, beta)), symbols, float(beta))

    def _beta_at(self, rate: float, trial: Trial) -> float:
        """The multiplier at which the trial's symbols have this rate; its own if none does."""

        def excess(log_beta: float) -> float:
            encoder = self.source.encoder(trial.symbols, np.exp(log_beta))
            return self.source.plane(encoder).rate - rate

        low, high = _SETTINGS.least_log_beta, np.log(MOST_BETA)
        if not excess(high) > 0 > excess(low):
            return trial.beta
        root = brentq(excess, low, high, xtol=_SETTINGS.log_beta_tolerance)
        return np.exp(root - _SETTINGS.log_beta_retreat)

    def hard_point(self, labels: Labels) -> Point:
        """The encoder that puts x in cluster ``labels[x]``."""
        labels = np.unique(labels, return_inverse=True)[1]
        point = Point(0.0, 0.0, self.source.clustered(labels), MOST_BETA, labels)
        if not labels.any():  # one cluster is exactly the origin
            return point
        rate, relevance = self.source.plane(point.encoder(self.source))
        return point._replace(rate=rate, relevance=relevance)

    def cluster(self, trial: Trial) -> Point:
        """The deterministic counterpart of ``solve`` and ``point``: round, then reassign."""
        n = len(self.source.prior)
        labels = self.source.logits(trial.symbols, trial.beta).argmax(axis=1)
        if trial.rate is None:
            slope, limit = 1 / trial.beta, np.inf
        else:
            slope, limit = 0.0, trial.rate + _SETTINGS.rate_slack
        most = min(n, self.cap or n)
        order = trial.rng.permutation(n)
        return self.hard_point(reassigned(self.source.joint, labels, most, slope, limit, order))
