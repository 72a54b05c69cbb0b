"""Rates and converses of the channels whose law is known, in nats."""

from functools import reduce
from typing import Any

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import entr, gammaln, xlogy
from scipy.stats import norm

from entrolab.checkers.verdict import Refuted

_NOISE = float(norm.entropy())


def peaks_and_limits(channel: dict[str, Any]) -> Any:
    """Two rows with one entry per user; result.json writes "no limit" as null."""
    return np.array([[np.inf if a is None else a for a in channel[k]] for k in ("peaks", "limits")])


def rates(
    channel: dict[str, Any], witness: dict[str, Any], slot: int, subsets: list[Any]
) -> list[float]:
    kept = witness["probabilities"][slot] > 0
    points, masses = (
        [row[k] for row, k in zip(witness[name][slot], kept, strict=True)]
        for name in ("points", "probabilities")
    )
    widths = witness["widths"][slot]
    if channel["kind"] in ("gaussian", "optical"):
        return [
            _noisy_sum_entropy([(points[u], masses[u], widths[u]) for u in s]) - _NOISE
            for s in subsets
        ]
    if widths.any():
        raise Refuted("this channel's inputs must be atoms")
    if channel["kind"] == "poisson":
        means = reduce(np.add.outer, points) + channel["dark_current"]
        table = _poisson(means[..., None], means.max())
    else:
        table = _stochastic(witness["table"])
        if any(
            np.any((x % 1 != 0) | (x >= size)) for x, size in zip(points, table.shape, strict=False)
        ):
            raise Refuted("an input is not a symbol of the table")
        table = table[np.ix_(*(x.astype(int) for x in points))]
    joint = reduce(np.multiply.outer, masses)[..., None] * table
    return [
        entr(joint.sum(s)).sum() + sum(entr(masses[u]).sum() for u in s) - entr(joint).sum()
        for s in subsets
    ]


def _stochastic(table: Any) -> Any:
    if not (table.min() >= 0 and np.abs(table.sum(-1) - 1).max() < 1e-12):
        raise Refuted("the table's rows are not distributions")
    return table


def _poisson(means: Any, largest: float) -> Any:
    counts = np.arange(int(largest + 10 * largest**0.5 + 30))
    return np.exp(xlogy(counts, means) - means - gammaln(counts + 1))


def _noisy_sum_entropy(laws: list[Any]) -> float:
    step = 0.1
    size = 2 * int((sum(np.ptp(x) + width for x, _, width in laws) + 20) / step / 2)
    cycles = np.fft.rfftfreq(size, step)
    cycles = cycles[cycles < 1.5]  # beyond, the noise's spectrum is under 1e-19
    spectrum = np.exp(-2 * (np.pi * cycles) ** 2) + 0j
    for x, masses, width in laws:
        parts = np.array_split(np.arange(len(x)), 1 + len(x) // 32)
        spectrum *= sum(
            masses[i] @ np.exp(-2j * np.pi * np.outer(x[i], cycles)) for i in parts
        ) * np.sinc(cycles * width)
    return float(entr(np.fft.irfft(spectrum, size).clip(0) / step).sum() * step)


def converse(
    channel: dict[str, Any], witness: dict[str, Any], stored: dict[str, Any], name: str, subset: Any
) -> float:
    """The bound that the stored certificate proves for the subset's sum rate."""
    x, masses, prices = (
        stored[f"{name}/{key}"] for key in ("points", "probabilities", "multipliers")
    )
    peaks, limits = peaks_and_limits(channel)[:, list(subset)]
    exponent, tail = channel["exponent"], float(stored[f"{name}/tail_mass"])
    if stored[f"{name}/closed_form"] and channel["kind"] == "gaussian":
        return float(np.log1p(np.minimum(limits, peaks**2).sum()) / 2)
    if not (
        masses.min() >= 0 and masses.sum() < 1 + 1e-12 and prices.min(initial=0) >= 0 and tail >= 0
    ):
        raise Refuted(f"the certificate of {name} has no valid law or a negative multiplier")
    if channel["kind"] == "table":
        table = _stochastic(witness["table"])
        rows, symbols = (
            table.reshape(-1, table.shape[-1]),
            np.indices(table.shape[:-1]).reshape(len(peaks), -1).T,
        )
        duals = -entr(rows).sum(1) - xlogy(rows, masses @ rows[x.astype(int)]).sum(1)
        duals -= (symbols**exponent - limits)[:, np.isfinite(limits)] @ prices
        return float(duals[np.all(symbols <= peaks, axis=1)].max())

    # Together the users are one sender of their sum, and E(Σx)² ≤ (Σ√power)².
    top, price, beyond = peaks.sum(), float(prices.sum()), -np.inf
    limit = (limits ** (1 / exponent)).sum() ** exponent if price else 0.0
    start = float(stored[f"{name}/tail_start"])
    if top == np.inf:
        if channel["kind"] != "optical" or not tail * price > 0:
            return np.inf
        # q is at least its exponential part, against which the dual is constant from here on.
        top = start + price + 20
        beyond = (
            np.log1p(tail)
            - np.log(tail * price)
            - _NOISE
            - price**2 / 2
            + price * (limit - start)
            + 1e-12
        )
    if channel["kind"] == "poisson":
        dark = channel["dark_current"]
        ends = np.sqrt([dark, top + dark])
        means = np.unique(np.linspace(ends[0], ends[1], int(np.ptp(ends) * 1024) + 1025) ** 2)
        grid, convex = means - dark, xlogy(means, means)
        logs = np.log(masses @ _poisson(x[:, None] + dark, top + dark) + 1e-300)
        tables = (
            _poisson(part[:, None], top + dark)
            for part in np.array_split(means, 1 + len(means) // 512)
        )
        duals = np.concatenate([-entr(rows).sum(1) - rows @ logs for rows in tables])
    else:
        grid, step = np.linspace(
            -top * channel["signed"], top, int(max(top, 2) * 1024) + 1, retstep=True
        )
        duals, convex = (
            _gaussian_divergences(grid, step, x, masses, tail, start, price),
            grid**2 / 2,
        )
    duals -= price * (grid**exponent - limit)
    # convex - duals is convex, so on each cell it lies above its neighbour's chord, extended.
    widths = np.diff(grid)
    bends = np.diff(np.diff(convex) / widths - np.diff(duals) / widths).clip(0)
    between = np.r_[duals[2:] + bends * widths[1:], duals[0] + bends[0] * widths[0]]
    return float(np.max(np.r_[duals, between, beyond]))


def _gaussian_divergences(
    grid: Any, step: float, x: Any, masses: Any, tail: float, start: float, rate: float
) -> Any:
    reach = int(9 / step)
    z = grid[0] + step * np.arange(-reach, len(grid) + reach)
    density = np.full(len(z), 1e-300)
    for point, mass in zip(x, masses, strict=True):
        near = slice(*np.searchsorted(z, [point - 14, point + 14]))
        density[near] += mass * np.exp(-((z[near] - point) ** 2) / 2) / (2 * np.pi) ** 0.5
    if tail:
        density += (
            tail * rate * np.exp(rate**2 / 2 - rate * (z - start) + norm.logcdf(z - start - rate))
        )
    kernel = norm.pdf(step * np.arange(-reach, reach + 1)) * step
    return -_NOISE - fftconvolve(np.log(density / (1 + tail)), kernel, "valid")
