"""The boundary of a region of two rates, from the best bounds on their weighted sums.

Both rates are taken as costs here: one that is to be large comes negated. Solutions in floats
propose the weights. The corners come from the proved bounds alone.
"""

from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from entrolab.information.forms import Form, approximate, sign
from entrolab.prover.minimum import Minimum
from entrolab.prover.prover import Prover

Weights = tuple[int, int]
Point = tuple[Form, Form]

_MOST_SUMS = 500
_DENOMINATOR = 10_000  # of a slope
_ROUNDING = 1e-7


class Edge(NamedTuple):
    """weights·rates ≥ value."""

    weights: Weights
    value: Form


class Tradeoff:
    """Asking which searches are ``wanted`` also makes them.

    Attributes:
        minima: The search for each weighted sum that has been proposed.
    """

    def __init__(self, prover: Prover, rates: Point) -> None:
        self.prover, self.rates = prover, rates
        self.minima: dict[Weights, Minimum] = {}

    def minimum(self, weights: Weights) -> Minimum:
        """A new one starts from the proofs of the edges so far."""
        if weights not in self.minima:
            top = self.rates[0] * weights[0] + self.rates[1] * weights[1]
            new = Minimum(self.prover, top, watched=self.rates)
            proofs = (self.minima[edge.weights].support for edge in self.edges())
            new.support = self.prover.reduction.distinct(np.concatenate([new.support, *proofs]))[0]
            self.minima[weights] = new
        return self.minima[weights]

    def wanted(self) -> list[Minimum]:
        """Those of the axes, of each side of the hull of the solutions so far, and of each way in
        which the region runs off; and once all these have begun, the ``probes``."""
        weights = [
            (1, 0),
            (0, 1),
            *(_normal(a, b) for a, b in pairwise(_lower_hull(self._points()))),
        ]
        rays = (minimum.ray for minimum in self.minima.values() if minimum.ray)
        weights += [_normal([0, abs(y)], [abs(x), 0]) for x, y in rays if x * y < 0]
        begun = all(w in self.minima for w in weights)
        return self._searches(weights) + (self.probes() if begun else [])

    def probes(self) -> list[Minimum]:
        """For each corner of the proved edges, a direction in which it alone is lowest.

        A grown programme may keep a corner that more rows would cut off. A whole one does not.
        """
        points, weights = [m.point for m in self.minima.values() if m.closed and m.point], []
        margin = _ROUNDING * np.abs(points).max(initial=0)
        for first, second in pairwise(self.edges()):
            at = [approximate(value, self.prover.units) for value in corner(first, second)]
            if not any(np.allclose(at, point, 0, margin) for point in points):
                weights.append(_simplest_between(first.weights, second.weights))
        return self._searches(weights)

    def _searches(self, weights: list[Weights]) -> list[Minimum]:
        return [
            self.minimum(w)
            for w in dict.fromkeys(weights)
            if w in self.minima or len(self.minima) < _MOST_SUMS
        ]

    def _points(self) -> list[list[float]]:
        """Those that no later proof has cut off."""
        limits = [(np.array(w), approximate(v, self.prover.units)) for w, v in self._proved()]
        points = [minimum.point for minimum in self.minima.values() if minimum.point]
        return [
            p for p in points if all(w @ p >= v - _ROUNDING * (w @ np.abs(p)) for w, v in limits)
        ]

    def _proved(self) -> list[Edge]:
        return [Edge(w, m.value) for w, m in self.minima.items() if m.value is not None]

    def edges(self) -> list[Edge]:
        """The proved bounds that the others do not imply, from the steepest on."""
        edges: list[Edge] = []
        for edge in sorted(self._proved(), key=lambda e: Fraction(e.weights[1], sum(e.weights))):
            while len(edges) > 1 and not self._is_inside(corner(*edges[-2:]), edge):
                edges.pop()
            edges.append(edge)
        return edges

    def _is_inside(self, point: Point, edge: Edge) -> bool:
        """Strictly. If the start of an edge is not inside the next one, none of that edge is."""
        slack = point[0] * edge.weights[0] + point[1] * edge.weights[1] - edge.value
        return sign(slack, self.prover.units) > 0


def corner(first: Edge, second: Edge) -> Point:
    ((a, b), u), ((c, d), v) = first, second
    return (u * d - v * b) / (a * d - b * c), (v * a - u * c) / (a * d - b * c)


def _simplest_between(steep: Weights, flat: Weights) -> Weights:
    """Down the Stern–Brocot tree.

    >>> _simplest_between((503, 235), (452, 325)), _simplest_between((1, 0), (4, 1))
    ((2, 1), (5, 1))
    """
    left, right = (1, 0), (0, 1)
    while True:
        a, b = left[0] + right[0], left[1] + right[1]
        if b * steep[0] <= a * steep[1]:
            left = a, b
        elif b * flat[0] >= a * flat[1]:
            right = a, b
        else:
            return a, b


def _lower_hull(points: list[list[float]]) -> list[list[float]]:
    """The corners of all that is above and to the right of some mixture of the points."""
    margin = _ROUNDING * np.abs(points).max(initial=0)
    hull: list[list[float]] = []
    for x, y in sorted(points):
        if hull and y >= hull[-1][1] - margin:
            continue
        while hull and x <= hull[-1][0] + margin:
            hull.pop()
        while len(hull) > 1:
            (a, b), (c, d) = hull[-2:]
            if d < b + (y - b) * (c - a) / (x - a) - margin:
                break
            hull.pop()
        hull.append([x, y])
    return hull


def _normal(a: list[float], b: list[float]) -> Weights:
    run, fall = b[0] - a[0], a[1] - b[1]
    small, large = (
        Fraction(min(run, fall) / max(run, fall)).limit_denominator(_DENOMINATOR).as_integer_ratio()
    )
    return (small, large) if fall < run else (large, small)
