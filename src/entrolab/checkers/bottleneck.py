"""Checks every encoder of a bottleneck curve, and proves its upper bound again."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from entrolab.checkers.verdict import NATS_PER_UNIT, Arrays, Claims, Refuted, Verdict, require_rows
from entrolab.data.run_folder import WITNESS, from_bytes, read_arrays
from entrolab.data.text import read_own_csv
from entrolab.information.vectors import TINY, Array


@dataclass(frozen=True)
class _Settings:
    close: float = 1e-10  # nats, between a claim and what the witness gives
    rounding: float = 1e-12  # of a sum, or of a comparison with a bound
    unlimited_rate: float = 1e9  # finite, since it is multiplied by a slope of 0
    most_cells: int = 50_000_000  # a covering gives up after so many
    numbers_at_once: int = 200_000  # bounds the memory of a batch of cells,
    fewest_cells_at_once: int = 16  # but smaller batches would be all overhead
    least_exponent: int = -200  # raising a term only raises the sum, and spares an underflow


_SETTINGS = _Settings()


class _Curve(NamedTuple):
    """The columns of curve.csv, in nats."""

    rates: Array
    relevances: Array
    uppers: Array
    symbols: list[int]

    def best_within(self, rate: float) -> float:
        allowed = self.rates <= rate + _SETTINGS.rounding
        return float(self.relevances[allowed].max(initial=-np.inf))


def check(folder: Path, claims: Claims) -> Verdict:
    """Each encoder must give its point (I(X;T), I(T;Y)), and each upper value must be proved.

    Returns:
        A verdict whose interval holds the largest relevance of a point within the run's rate.
    """
    table, witness = read_arrays(folder / "table.npz"), read_arrays(folder / WITNESS)
    joint, unit = table["joint"], NATS_PER_UNIT[claims["units"]]
    if not (joint >= 0).all() or abs(joint.sum() - 1) > _SETTINGS.rounding:
        raise Refuted("the table is not a distribution")
    curve = _read_curve(folder / "curve.csv", unit)
    _check_encoders(claims, joint, witness["encoders"], curve)
    _require("I(X;Y)", claims["information"] * unit, _information(joint))
    limit = _SETTINGS.unlimited_rate if claims["rate"] is None else claims["rate"] * unit
    _require("the value", claims["value"] * unit, curve.best_within(limit))
    best = int(np.abs(curve.relevances - claims["value"] * unit).argmin())
    _check_encoder_file(folder, table, witness["encoders"][best, :, : curve.symbols[best]])
    if claims["own"] is not None:
        rate, relevance = _plane(joint, table["encoder"])
        found = [rate, relevance, curve.best_within(rate)]
        _require("your encoder", np.array(claims["own"]) * unit, found)

    findings = {"encoders": f"all {len(curve.rates)} give their rates and relevances"}
    findings |= _check_upper_bound(claims, joint, witness, curve, limit)
    checked = ["value", "high", "rate", "units", "information", "cap", "deterministic", "own"]
    checked += ["certified_gap", "table.npz", WITNESS, "curve.csv", "encoder.csv"]
    low, high = claims["value"] - _SETTINGS.close, claims["value"] + _SETTINGS.close
    return Verdict(True, findings, low, high, checked=checked)


def _read_curve(path: Path, unit: float) -> _Curve:
    header, *cells = read_own_csv(path) or [[]]
    if header != ["rate", "relevance", "upper", "symbols"]:
        raise Refuted("curve.csv does not have its columns")
    rows = [dict(zip(header, row, strict=True)) for row in cells]

    def in_nats(name: str) -> Array:
        return unit * np.array([row[name] for row in rows], float)

    symbols = [int(row["symbols"]) for row in rows]
    return _Curve(in_nats("rate"), in_nats("relevance"), in_nats("upper"), symbols)


def _check_encoders(claims: Claims, joint: Array, encoders: Array, curve: _Curve) -> None:
    """``encoders`` holds p(t|x) as (points, x, t)."""
    if len(encoders) != len(curve.rates):
        raise Refuted("curve.csv and the witness have different numbers of points")
    for row, encoder in enumerate(encoders):
        used = int(encoder.any(axis=0).sum())
        if not used <= curve.symbols[row] <= (claims["cap"] or len(joint) + 1):
            raise Refuted(f"encoder {row + 1} has {used} symbols")
        if claims["deterministic"] and not np.isin(encoder, (0, 1)).all():
            raise Refuted(f"encoder {row + 1} is not deterministic")
        point = curve.rates[row], curve.relevances[row]
        _require(f"point {row + 1}", point, _plane(joint, encoder))


def _check_encoder_file(folder: Path, table: Arrays, encoder: Array) -> None:
    named = zip(from_bytes(table["about"])["names"], encoder.tolist(), strict=True)
    header = ["x", *(f"t{t + 1}" for t in range(encoder.shape[1]))]
    require_rows(folder / "encoder.csv", [header, *([x, *map(repr, row)] for x, row in named)])


def _check_upper_bound(
    claims: Claims, joint: Array, witness: Arrays, curve: _Curve, limit: float
) -> dict[str, str]:
    """The findings on the upper values at the points' rates and at ``limit``, and on the gap."""
    unit = NATS_PER_UNIT[claims["units"]]
    slopes, intercepts = _lines(joint, witness, claims["cap"])
    proved = (intercepts + slopes * np.r_[curve.rates, limit][:, None]).min(axis=1)
    if not (np.r_[curve.uppers, claims["high"] * unit] >= proved - _SETTINGS.rounding).all():
        raise Refuted("an upper value is below what the certificates prove")
    widest = (curve.uppers - curve.relevances).max() / unit
    findings = {"upper bound": f"proved, at most {widest:.1e} above the points"}
    if claims["certified_gap"] is not None:
        reached = (curve.relevances - slopes[:, None] * curve.rates).max(axis=1)
        gap = (intercepts - reached)[2:][witness["covered"]].max()  # the multipliers' lines
        _require("the certified gap", claims["certified_gap"] * unit, gap)
        findings["at the solved multipliers"] = f"within {gap / unit:.1e} {claims['units']}"
    return findings


def _require(name: str, claimed: ArrayLike, found: ArrayLike) -> None:
    if not np.abs(np.subtract(claimed, found)).max() <= _SETTINGS.close:
        raise Refuted(f"{name} is claimed as {claimed!s} nats; the witness gives {found!s}")


def _plogp(p: Array) -> Array:
    return p * np.log(np.where(p > 0, p, 1))


def _information(joint: Array) -> float:
    return float(_plogp(joint).sum() - _plogp(joint.sum(0)).sum() - _plogp(joint.sum(1)).sum())


def _plane(joint: Array, encoder: Array) -> tuple[float, float]:
    """The rate I(X;T) and the relevance I(T;Y)."""
    if not (encoder >= 0).all() or np.abs(encoder.sum(axis=1) - 1).max() > _SETTINGS.rounding:
        raise Refuted("an encoder's rows are not distributions")
    return _information(joint.sum(axis=1)[:, None] * encoder), _information(encoder.T @ joint)


def _lines(joint: Array, witness: Arrays, cap: int | None) -> tuple[Array, Array]:
    """Slopes and intercepts of lines that are proved to lie above the curve.

    The first is Dobrushin's contraction, and the second is flat. Then each multiplier β has one:
    if ln Σₓ exp(dualₓ + β·Σ_y p(y|x) ln r_y) ≤ peak for every decoder r, then
    IB(R) ≤ R/β + H(Y) + (peak − H(X) − E dual)/β.
    """
    joint = joint[joint.any(axis=1)][:, joint.any(axis=0)]
    prior = joint.sum(axis=1)
    channel = joint / prior[:, None]
    slope, rounding = float(witness["contraction"]), _SETTINGS.rounding
    distances = ((1 - np.minimum(channel, row).sum(1)).max() for row in channel)
    if slope < 1 and any(distance > slope + rounding for distance in distances):
        raise Refuted("two rows of the channel are further apart than the contraction claimed")
    lines = [(slope, 0.0), (0.0, min(_information(joint), np.log(cap) if cap else np.inf))]
    overlap = None  # Bhattacharyya's coefficients, which bound the sum where there is no covering
    if not witness["covered"].all():
        overlap = (np.sqrt(channel) @ np.sqrt(channel).T).clip(0, 1)
    certificates = (witness[name] for name in ("betas", "duals", "log_peaks", "covered"))
    for beta, dual, peak, covered in zip(*certificates, strict=True):
        allowed = peak + rounding * beta + rounding
        if covered:
            holds = _covers(channel, beta, dual, allowed)
        else:
            weights = np.exp(dual + beta * _plogp(channel).sum(axis=1))
            holds = np.log((overlap**beta @ weights).max()) <= allowed
        if not (beta > 0 and holds):
            raise Refuted(f"the certificate at multiplier {beta:.6g} does not hold")
        height = (peak + _plogp(prior).sum() - prior @ dual) / beta
        lines.append((1 / beta, height - _plogp(joint.sum(axis=0)).sum()))
    slopes, intercepts = np.array(lines).T
    return slopes, intercepts


def _covers(channel: Array, beta: float, dual: Array, peak: float) -> bool:
    """Whether ln Σ exp(dual + β·channel·ln r) ≤ ``peak`` at every peak r, by halving simplices.

    A peak is a mixture of the rows. If it lies in a simplex with corners w, its height is at most
    that of any point c plus β·max KL(w‖c).
    """
    corners = channel if len(channel) <= channel.shape[1] else np.eye(channel.shape[1])
    pairs = np.array([*combinations(range(len(corners)), 2)] or [(0, 0)])
    per_cell = max(len(channel), corners.size)
    batch = max(_SETTINGS.fewest_cells_at_once, _SETTINGS.numbers_at_once // per_cell)
    pending, visited = [corners[:, :, None]], 0  # corner, y, cell
    while pending and visited < _SETTINGS.most_cells:
        cells = pending.pop()
        count = cells.shape[2]
        if count > batch:
            pending += np.array_split(cells, 2, axis=2)
            continue
        visited += count
        # Corners a and b end each cell's longest edge, by Hellinger's distance.
        index, roots = np.arange(count), np.sqrt(cells)
        a, b = pairs[np.argmax([((roots[i] - roots[j]) ** 2).sum(0) for i, j in pairs], 0)].T
        middle = (cells[a, :, index] + cells[b, :, index]) / 2
        logs = np.log(((middle.T + cells.mean(axis=0)) / 2).clip(TINY))  # of c
        terms = (beta * channel) @ logs + (dual - peak)[:, None]
        terms.clip(_SETTINGS.least_exponent, 1, out=terms)  # a term above 0 fails in any case
        heights = np.log(np.exp(terms, out=terms).sum(axis=0))
        if not heights.max() <= 0:
            return False
        radii = (_plogp(cells) - cells * logs).sum(axis=1).max(axis=0)
        split = np.flatnonzero(~(heights + beta * radii <= 0))
        if split.size:
            halves = np.tile(cells[:, :, split], 2)
            moved = np.r_[a[split], b[split]]  # each half has the middle in place of one end
            halves[moved, :, np.arange(len(moved))] = np.tile(middle[split], (2, 1))
            pending.append(halves)
    return not pending
