"""Turns what a search found into a curve with its encoders and its upper bound."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Literal, NamedTuple

import numpy as np

from entrolab.data.joints import Joint
from entrolab.information.vectors import Array
from entrolab.problems.bottleneck import covering
from entrolab.problems.bottleneck.encoders import PlanePoint, Source, mutual_information
from entrolab.problems.bottleneck.frontier import Chord, Frontier, Point
from entrolab.problems.bottleneck.result import BottleneckResult

_BIT = log(2)


@dataclass(frozen=True)
class _Settings:
    rounding: float = 1e-11  # added to every upper bound
    rate_slack: float = 1e-13  # by which an encoder may exceed a rate, through rounding
    least_sharing_gain: float = 1e-11  # time sharing costs symbols, so it must gain this much
    most_pair_work: int = 10**9  # |X|²·|Y|, for the bounds that compare every two rows
    endless_rate: float = 1e9  # stands for no limit; infinity times a slope of 0 would be NaN


_SETTINGS = _Settings()


class Certificate(NamedTuple):
    """The terms β, v and ln max D of the bound in ``covering``, and how the last was found."""

    beta: float
    dual: Array
    log_peak: float
    kind: Literal["covering", "overlap"]


class _Row(NamedTuple):
    rate: float
    relevance: float
    symbols: int
    encoder: Callable[[], Array]  # all at once might not fit in memory twice


class _UpperBound(NamedTuple):
    """The least of some lines: the contraction's, a level one, and one for each certificate."""

    contraction: float
    certificates: list[Certificate]
    slopes: Array
    intercepts: Array

    def at(self, rates: Array) -> Array:
        return (self.intercepts + self.slopes * rates[..., None]).min(axis=-1) + _SETTINGS.rounding

    def gaps(self, rates: Array, relevances: Array) -> Array:
        """How far each certificate's line is above the nearest of these points."""
        reached = (relevances - self.slopes[:, None] * rates).max(axis=1)
        return (self.intercepts - reached)[2:]


def own_point(table: Joint) -> PlanePoint | None:
    """The rate and relevance of the user's encoder in nats, if there is one."""
    return None if table.encoder is None else Source(table.joint).plane(table.encoder)


@dataclass(frozen=True)
class Curve:
    source: Source
    frontier: Frontier
    cap: int | None  # the most symbols of T
    hard: bool  # whether encoders must be deterministic
    straight: list[Chord]  # the linear segments

    def result(
        self,
        table: Joint,
        rate: float | None,
        certificates: list[Certificate],
        room: int,
        gap: float,
        converged: bool,
    ) -> BottleneckResult:
        """The curve in bits, with an encoder for each point and an upper bound.

        Args:
            table: As the user gave it, empty rows included.
            rate: The one that was asked for, in nats.
            certificates: The bounds that the search proved.
            room: The most points of the frontier to keep, and the most middles of segments.
            gap: How far the curve may be above its chords, in nats.
            converged: Whether that is within the tolerance.
        """
        segments = [chord for chord in self.straight if self._can_share(chord)]
        asked = None if rate is None else self._at(rate)
        rows = self._spread_rows(room) + [self._shared(chord, 0.5) for chord in segments[:room]]
        own = own_point(table)
        own_and_curve = None
        if own:
            against = self._at(own.rate)
            rows.append(against)
            own_and_curve = np.array([*own, against.relevance]) / _BIT
        if asked:
            rows.append(asked)
        last_at_each_rate = {row.rate: row for row in rows}
        rows = sorted(last_at_each_rate.values(), key=lambda row: row.rate)
        rates, relevances = np.array([(row.rate, row.relevance) for row in rows]).T

        information = mutual_information(self.source.joint)
        upper = self._upper_bound(certificates, information)
        certificates = upper.certificates
        covered = np.array([c.kind == "covering" for c in certificates], bool)
        certified_gap = None
        if covered.any() and self.cap is None and not self.hard:
            certified_gap = upper.gaps(rates, relevances)[covered].max() / _BIT

        ends = np.array([(chord.left.rate, chord.right.rate) for chord in segments])
        return BottleneckResult(
            value=(asked or rows[-1]).relevance / _BIT,
            high=float(upper.at(np.array(_SETTINGS.endless_rate if rate is None else rate)) / _BIT),
            rate=None if rate is None else rate / _BIT,
            information=information / _BIT,
            chord_gap=gap / _BIT,
            certified_gap=certified_gap,
            converged=bool(converged),
            cap=self.cap,
            deterministic=self.hard,
            segments=ends.reshape(-1, 2) / _BIT,
            own=own_and_curve,
            rates=rates / _BIT,
            relevances=relevances / _BIT,
            uppers=upper.at(rates) / _BIT,
            symbols=np.array([row.symbols for row in rows]),
            encoders=_padded_encoders(rows, table),
            contraction=upper.contraction,
            betas=np.array([c.beta for c in certificates]),
            duals=np.array([c.dual for c in certificates]).reshape(-1, len(self.source.prior)),
            log_peaks=np.array([c.log_peak for c in certificates]),
            covered=covered,
            table=table,
            notes=table.notes,
        )

    def _upper_bound(self, certificates: list[Certificate], information: float) -> _UpperBound:
        source = self.source
        inputs, outputs = source.joint.shape
        contraction = 1.0
        if inputs**2 <= covering.MOST_PAIRS and inputs**2 * outputs <= _SETTINGS.most_pair_work:
            contraction = covering.contraction(source)
            if not certificates or self.cap:
                general = covering.overlap_bounds(source)
                certificates = certificates + [Certificate(*bound, "overlap") for bound in general]
        ceiling = min(information, log(self.cap)) if self.cap else information
        lines = [(contraction, 0.0), (0.0, ceiling)]
        for c in certificates:
            lines.append((1 / c.beta, covering.intercept(source, c.beta, c.dual, c.log_peak)))
        slopes, intercepts = np.array(lines).T
        return _UpperBound(contraction, certificates, slopes, intercepts)

    def _spread_rows(self, room: int) -> list[_Row]:
        """At most ``room`` of the frontier's points, evenly spaced in its list."""
        points = self.frontier.points
        chosen = np.unique(np.linspace(0, len(points) - 1, min(room, len(points))).round())
        return [self._row(points[int(i)]) for i in chosen]

    def _row(self, point: Point) -> _Row:
        symbols = len(point.symbols)
        return _Row(point.rate, point.relevance, symbols, lambda: point.encoder(self.source))

    def _at(self, rate: float) -> _Row:
        """The best encoder within this rate: one that was found, or time sharing between two."""
        below = [p for p in self.frontier.points if p.rate <= rate + _SETTINGS.rate_slack][-1]
        chord = self.frontier.around(rate)
        if chord and self._can_share(chord):
            shared = self._shared(chord, (rate - chord.left.rate) / chord.length)
            if shared.relevance > below.relevance + _SETTINGS.least_sharing_gain:
                return shared
        return self._row(below)

    def _can_share(self, chord: Chord) -> bool:
        """Whether time sharing between the chord's ends gives an encoder that is allowed."""
        if self.hard:
            return False
        needed = min(len(chord.left.symbols) + len(chord.right.symbols), len(self.source.prior) + 1)
        return not self.cap or needed <= self.cap

    def _shared(self, chord: Chord, share: float) -> _Row:
        ends = chord.left.encoder(self.source), chord.right.encoder(self.source)
        encoder = self.source.time_shared(*ends, share)
        return _Row(*self.source.plane(encoder), encoder.shape[1], lambda: encoder)


def _padded_encoders(rows: list[_Row], table: Joint) -> Array:
    """Of shape (rows, X, T). An x that never occurs is sent to the first symbol."""
    encoders = np.zeros((len(rows), len(table.joint), max(row.symbols for row in rows)))
    occurs = table.joint.any(axis=1)
    encoders[:, ~occurs, 0] = 1
    for encoder, row in zip(encoders, rows, strict=True):
        encoder[occurs, : row.symbols] = row.encoder()
    return encoders
