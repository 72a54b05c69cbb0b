"""Checks the volume of an inner bound.

Each point is rounded into the true region, and each height comes from a solution that is checked
here to be feasible. The search's simplex only proposes those solutions: an error in it could lower
the estimate but not raise it.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from flint import arb, ctx
from scipy.stats import qmc, t

from entrolab.checkers import balls
from entrolab.checkers.verdict import Claims, Refuted, Verdict
from entrolab.data.run_folder import WITNESS
from entrolab.information.vectors import Array
from entrolab.problems.inner_bound.packing import solve_packing


@dataclass(frozen=True)
class _Settings:
    main_samples: int = 2**15  # for the volume that is the run's value
    other_samples: int = 2**13  # for the volumes under the other transforms
    outer_samples: int = 2**17  # these need no simplex, and are cheap
    replicates: int = 16  # independent Sobol sets, whose spread gives the standard error
    sobol_bits: int = 52  # as many as a float holds
    quantile: float = 0.995  # for a two-sided 99% interval
    standard_errors: int = 8  # an honest claim fails less than once in 10,000 checks
    most_sample_ratio: int = 8  # an interrupted run's value rests on an eighth of these samples
    convergence: float = 0.75  # a Sobol mean's error is taken to fall as this power of the samples
    outer_rounding: float = 1e-9  # by which a point may seem to break an outer inequality
    quotient_rounding: float = 1e-15  # covers one division of integers in floats
    sum_rounding: float = 1e-13  # covers the sums of a proposal's loads
    cells_at_once: int = 2**22  # this and the next bound the memory
    samples_at_once: int = 256


_SETTINGS = _Settings()
_SCALE = 2**24  # of the fixed-point values of w·ln w
_MOST_TOTAL = 2**31  # of a point's weights, so that those values fit in 64 bits

# x2..x15 as I(left; right | given), each with its coefficient in H(abcd).
_COORDINATES = {
    **dict.fromkeys(["a,b,c", "a,c,b", "b,c,a", "a,b,d", "a,d,b", "b,d,a"], 1),
    **{"c,d,a": 2, "c,d,b": 2, "c,d,": 1, "a,b,cd": 3},
    **dict.fromkeys(["a,a,bcd", "b,b,acd", "c,c,abd", "d,d,abc"], 1),
}
_POOLS = {8: [0, 3], 9: [6, 7]}  # x10 may use the room left in x2 and x5; x11 that in x8 and x9
_TIGHT_ROWS = 10  # x2..x11, which are left when a transform sets x12..x15 to 0
_ROWS = {"all": _TIGHT_ROWS, "no-moves": _TIGHT_ROWS, "none": len(_COORDINATES)}  # by transform


class _Estimate(NamedTuple):
    """A 99% interval for a volume, in per cent, and its wording."""

    low: float
    high: float
    finding: str


def check(folder: Path, claims: Claims) -> Verdict:
    """Estimates the volume under each transform, and the outer bound's, again on fresh samples.

    Above a random base point y, the bound reaches a height m(y). With t = Σ wᵢyᵢ, it fills the
    share E[1 − (t/(t + 4m))^rows] of the pyramid.

    Returns:
        A verdict with a 99% interval, in per cent, for the volume under the run's own transform.
    """
    pmfs = balls.witness_array(folder, "pmfs", axes=5)  # the points, then a, b, c and d
    if len(pmfs) != claims["points"]:
        raise Refuted(f"the witness has {len(pmfs)} points, not {claims['points']}")
    points = _rounded_points(pmfs)
    findings = {
        "points": f"{len(points):,} violate Ingleton's inequality, rounded against the claim"
    }
    main = claims["transform"]
    if any(claims[key] != claims["volumes"][main][key] for key in ("value", "low", "high")):
        raise Refuted(f"value, low and high are not those of volumes[{main!r}]")
    if len(claims["volumes"]) != len(_ROWS):
        raise Refuted("volumes must be those of the three transforms")
    estimates = {}
    for name, rows in _ROWS.items():
        heights = partial(_feasible_heights, points[:, :rows], _POOLS if name == "all" else {})
        samples = _SETTINGS.main_samples if name == main else _SETTINGS.other_samples
        label = f"volume, transform {name}"
        estimates[name] = _compare(label, claims["volumes"][name], heights, rows, samples)
        findings[label] = estimates[name].finding
    findings |= _check_outer(folder, claims["outer"], points[:, :_TIGHT_ROWS])
    checked = ["value", "low", "high", "transform", "volumes", "outer", "points", WITNESS]
    return Verdict(True, findings, estimates[main].low, estimates[main].high, checked=checked)


def _check_outer(folder: Path, claim: Claims, points: Array) -> dict[str, str]:
    """The finding on the volume that the witness's inequalities leave. They are not proved."""
    rows = points.shape[1]
    inequalities = balls.witness_array(folder, "inequalities", axes=2)
    slopes = (inequalities[:, 1:] / inequalities[:, :1])[:, _images(rows)].reshape(-1, rows)

    def ceilings(ys: Array) -> Array:
        parts = np.array_split(ys, 1 + len(ys) // _SETTINGS.samples_at_once)
        return np.concatenate([(part @ slopes.T).min(1) for part in parts])

    if ceilings(points).min() < 1 - _SETTINGS.outer_rounding:
        raise Refuted("a point breaks one of the outer bound's inequalities")
    label = "outer bound, if the listed inequalities hold"
    estimate = _compare(label, claim, ceilings, rows, _SETTINGS.outer_samples, from_above=True)
    return {label: estimate.finding}


def _volumes(heights: Callable[[Array], Array], rows: int, samples: int) -> Array:
    """One estimate in per cent for each replicate, on samples that nobody has seen."""
    replicates = _SETTINGS.replicates
    weights = np.array(list(_COORDINATES.values())[:rows])
    engines = (qmc.Sobol(rows, bits=_SETTINGS.sobol_bits) for _ in range(replicates))
    uniform = np.concatenate([engine.random(samples // replicates) for engine in engines])
    ys = -np.log1p(-uniform) / weights
    base = ys @ weights
    return 100 * (1 - (base / (base + 4 * heights(ys))) ** rows).reshape(replicates, -1).mean(1)


def _compare(
    label: str,
    claim: Claims,
    heights: Callable[[Array], Array],
    rows: int,
    samples: int,
    from_above: bool = False,
) -> _Estimate:
    """Estimate the volume, and hold the claim against it; an outer bound is ``from_above``."""
    volumes = _volumes(heights, rows, samples)
    mean, error = volumes.mean(), volumes.std(ddof=1) / len(volumes) ** 0.5
    half = t.ppf(_SETTINGS.quantile, len(volumes) - 1) * error
    found = f"{mean:.3f}% (99% interval {mean - half:.3f} to {mean + half:.3f})"
    if not claim["low"] <= claim["value"] <= claim["high"]:
        raise Refuted(f"{label}: the claimed interval does not contain the claimed value")
    # The claim has its own error, but the end of its interval that is the bound gets no allowance.
    sample_ratio = np.clip(samples / claim["samples"], 1, _SETTINGS.most_sample_ratio)
    both = np.hypot(1, sample_ratio**_SETTINGS.convergence)
    for key, excess, errors in (
        ("low", claim["low"] - mean, both if from_above else 1),
        ("high", mean - claim["high"], 1 if from_above else both),
        ("value", abs(claim["value"] - mean), both),
    ):
        if not excess <= _SETTINGS.standard_errors * errors * error:
            raise Refuted(f"{label}: {key} is {claim[key]:.3f}%, but the witness gives {found}")
    finding = f"{found}; claimed {claim['value']:.3f}%"
    return _Estimate(float(mean - half), float(mean + half), finding)


def _rounded_points(pmfs: Array) -> Array:
    """(x2, ..., x15)/x1 for each distribution, never less than the true value."""
    if pmfs.dtype.kind == "f" or pmfs.max() > _MOST_TOTAL:
        raise Refuted("pmfs are not integer weights of at most 2³¹")
    names = balls.subset_names(4)
    unit: dict[str, Array] = dict(zip(names, np.eye(len(names), dtype=np.int64), strict=True))
    forms = np.array(
        [-balls.ingleton(unit), *(balls.mutual(unit, *c.split(",")) for c in _COORDINATES)]
    )
    table, points = _FixedPointTable(), []
    size = 1 + _SETTINGS.cells_at_once // pmfs[0].size
    for first in range(0, len(pmfs), size):
        h, atoms = _fixed_point_entropies(pmfs[first : first + size], table)
        # Each table entry is within 1 of the truth, and no entropy sums more than atoms + 1.
        error = np.outer(atoms + 1, np.abs(forms).sum(1))
        x = h @ forms.T
        least, most = x[:, 0] - error[:, 0], x[:, 1:] + error[:, 1:]
        violates = least > 0
        points.append(most[violates] / least[violates, None] * (1 + _SETTINGS.quotient_rounding))
    if not sum(map(len, points)):
        raise Refuted("no point violates Ingleton's inequality")
    return np.concatenate(points)


def _fixed_point_entropies(batch: Array, table: "_FixedPointTable") -> tuple[Array, Array]:
    """For each table of weights, its total × its entropy vector × _SCALE; and its atoms' count."""
    cells = np.nonzero(batch)
    which, *symbols = cells
    atoms = batch[cells].astype(np.int64)
    totals = np.bincount(which, atoms, len(batch)).astype(np.int64)
    if not 0 < totals.min() <= totals.max() <= _MOST_TOTAL:
        raise Refuted("a point's weights sum to 0 or to more than 2³¹")
    names = balls.subset_names(4)
    h = np.empty((len(batch), len(names)), np.int64)
    for column, name in enumerate(names):
        axes = ["abcd".index(letter) for letter in name]
        shape = (len(batch), *(batch.shape[1 + axis] for axis in axes))
        key = np.ravel_multi_index([which, *(symbols[axis] for axis in axes)], shape)
        marginal = np.bincount(key, atoms)  # exact: the sums are far below 2⁵³
        occupied = np.flatnonzero(marginal)
        h[:, column] = table[totals]
        np.subtract.at(h[:, column], occupied // np.prod(shape[1:]), table[marginal[occupied]])
    return h, np.bincount(which)


class _FixedPointTable:
    """w·ln w × _SCALE to the nearest integer or the next, from ball arithmetic."""

    def __init__(self) -> None:
        self.known: dict[int, int] = {}

    @ctx.workprec(balls.PRECISION)
    def __getitem__(self, weights: Array) -> Array:
        distinct, inverse = np.unique(weights.astype(np.int64), return_inverse=True)
        for w in set(distinct.tolist()).difference(self.known):
            ball = arb(w).log() * (w * _SCALE)
            self.known[w] = int((ball.mid() + 0.5).floor().unique_fmpz())
            assert ball.rad() < 0.5
        return np.array([self.known[w] for w in distinct.tolist()], np.int64)[inverse]


def _images(rows: int) -> Array:
    """Where a↔b, c↔d and both send each coordinate."""

    def key(text: str) -> tuple[frozenset[str], frozenset[str]]:
        left, right, given = text.split(",")
        return frozenset(left + right), frozenset(given)

    names = list(_COORDINATES)[:rows]
    position = {key(name): i for i, name in enumerate(names)}
    swaps = [str.maketrans("abcd", image) for image in ("abcd", "bacd", "abdc", "badc")]
    return np.array([[position[key(name.translate(swap))] for name in names] for swap in swaps])


def _feasible_heights(points: Array, pools: dict[int, list[int]], ys: Array) -> Array:
    """For each base point y, a height Σλ with Σλⱼ·pointⱼ ≤ y; images and ``pools`` may be used."""
    rows = points.shape[1]
    images, unit = _images(rows), np.eye(rows)
    free = np.array([unit[to] - unit[source] for source, both in pools.items() for to in both])
    proposal = solve_packing(points, images, free, ys, os.cpu_count() or 1)

    amounts = np.where(proposal.basis >= 0, proposal.amounts, 0).clip(0)
    point, image = divmod(proposal.basis.clip(0), len(images))
    loads = (amounts[..., None] * points[point[..., None], images[image]]).sum(1)
    room = ys.copy()
    for source, both in pools.items():
        loads[:, source] += loads[:, both].sum(1)
        room[:, source] += ys[:, both].sum(1)
    # Shrink each proposal until it fits, and a little more for the rounding of these sums.
    return amounts.sum(1) / np.maximum((loads / room).max(1), 1) * (1 - _SETTINGS.sum_rounding)
