"""The points found so far in the information plane, and where to look next. All in nats."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.problems.bottleneck.encoders import Source

_SAME_RELEVANCE = 1e-14  # a smaller difference is rounding
_SAME_RATE = 1e-13
_LONG_CHORD = 3  # a chord this many times longer than a neighbour may be a straight piece


class Point(NamedTuple):
    """An encoder in little space: ``labels`` if it is deterministic, else symbols at ``beta``."""

    rate: float
    relevance: float
    symbols: Array  # p(t, y)
    beta: float
    labels: Labels | None = None

    def encoder(self, source: Source) -> Array:
        """p(t|x), of shape (X, T)."""
        if self.labels is None:
            return source.encoder(self.symbols, self.beta)
        return (self.labels[:, None] == np.arange(len(self.symbols))).astype(float)


class Chord(NamedTuple):
    left: Point
    right: Point

    @property
    def length(self) -> float:
        return self.right.rate - self.left.rate

    @property
    def slope(self) -> float:
        return (self.right.relevance - self.left.relevance) / self.length


@dataclass
class Frontier:
    """``slopes`` have been solved: the curve is taken to lie under their tangents."""

    points: list[Point] = field(default_factory=list)
    slopes: list[float] = field(default_factory=lambda: [0.0, 1.0])

    def add(self, points: list[Point], concave: bool) -> None:
        """Keep the points that none beats; if ``concave``, that no mixture of two beats."""
        kept: list[Point] = []
        for point in sorted([*self.points, *points], key=lambda p: (p.rate, len(p.symbols))):
            if kept and point.relevance <= kept[-1].relevance + _SAME_RELEVANCE:
                continue
            if len(kept) > 1 and point.rate <= kept[-1].rate + _SAME_RATE:  # the origin stays
                kept.pop()
            if not kept or point.rate > kept[-1].rate:
                kept.append(point)
        self.points = _hull(kept) if concave else kept

    def chords(self) -> list[Chord]:
        """The pieces of the points' concave envelope, by rising rate."""
        return [Chord(*pair) for pair in pairwise(_hull(self.points))]

    def gaps(self, chords: list[Chord]) -> Array:
        """How far the curve could be above each chord, by the nearest tangents on its two sides."""
        slopes = np.unique(self.slopes)
        rates, relevances = np.array([(p.rate, p.relevance) for p in self.points]).T
        intercepts = (relevances - slopes[:, None] * rates).max(axis=1)
        gaps = np.zeros(len(chords))
        for i, chord in enumerate(chords):
            steep = int(np.searchsorted(slopes, chord.slope).clip(1, len(slopes) - 1))
            pair = [steep - 1, steep]
            crossing = np.diff(intercepts[pair])[0] / -np.diff(slopes[pair])[0]
            rate = np.clip(crossing, chord.left.rate, chord.right.rate)
            ceiling = (intercepts[pair] + slopes[pair] * rate).min()
            gaps[i] = ceiling - chord.left.relevance - chord.slope * (rate - chord.left.rate)
        return gaps

    def around(self, rate: float) -> Chord | None:
        """The two neighbouring points that ``rate`` lies between, if there are any."""
        for left, right in pairwise(self.points):
            if left.rate <= rate < right.rate:
                return Chord(left, right)
        return None

    def to_solve(self, tolerance: float, flat: float, shortest: float) -> list[Chord]:
        """Chords, worst first: those not within ``tolerance``, and those that may be straight.

        A straight piece shows as the first chord, or as one much longer than a neighbour. It is
        solved again until its gap is ``flat``, which pins its ends, or it is short.
        """
        chords = self.chords()
        gaps = self.gaps(chords)
        lengths = np.array([0, *(c.length for c in chords), np.inf])
        shorter_neighbour = np.minimum(lengths[:-2], lengths[2:])
        long = lengths[1:-1] > np.maximum(shortest, _LONG_CHORD * shorter_neighbour)
        wanted = (gaps > tolerance) | (long & (gaps > flat))
        return [chords[i] for i in np.argsort(-gaps, kind="stable") if wanted[i]]

    def straight(self, flat: float, shortest: float) -> list[Chord]:
        """The linear segments: chords at whose own slope nothing better was found.

        Args:
            flat: The largest gap that counts as none. Chords in line to within it are joined.
            shortest: Segments that span no more rate than this are left out.
        """
        chords = self.chords()
        found: list[Chord] = []
        for chord, gap in zip(chords, self.gaps(chords), strict=True):
            if gap <= flat:
                if found and _continues(found[-1], chord, flat):
                    found[-1] = Chord(found[-1].left, chord.right)
                else:
                    found.append(chord)
        return [chord for chord in found if chord.length > shortest]


def _continues(first: Chord, second: Chord, flat: float) -> bool:
    """Whether the chords meet, at a point at most ``flat`` above the line through their ends."""
    if first.right is not second.left:
        return False
    joined = Chord(first.left, second.right)
    return (joined.slope - second.slope) * second.length <= flat


def _hull(points: list[Point]) -> list[Point]:
    """The corners of the concave envelope of points that are sorted by rate."""
    hull: list[Point] = []
    for point in points:
        while len(hull) > 1 and not _is_above(hull[-1], Chord(hull[-2], point)):
            hull.pop()
        hull.append(point)
    return hull


def _is_above(point: Point, chord: Chord) -> bool:
    on_chord = chord.left.relevance + chord.slope * (point.rate - chord.left.rate)
    return point.relevance > on_chord + _SAME_RELEVANCE
