"""Rates and converses of the channels whose law is known, in nats."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.signal import fftconvolve
from scipy.special import entr, gammaln, xlogy
from scipy.stats import norm

from entrolab.checkers.verdict import Arrays, Claims, Refuted
from entrolab.information.vectors import TINY, Array, Subset

_NOISE_ENTROPY = float(norm.entropy())
_ROUNDING = 1e-12


@dataclass(frozen=True)
class _Grids:
    """Lengths are in standard deviations of the noise."""

    output_step: float = 0.1  # of the output's density
    output_margin: int = 20  # around the inputs, so that the FFT does not wrap the noise round
    highest_frequency: float = 1.5  # beyond, the noise's spectrum is under 1e-19
    poisson_deviations: int = 10  # counts are listed to this far above the largest mean,
    poisson_extra_counts: int = 30  # and this many more, for the long tail of a small mean
    input_density: int = 1024  # points to a unit of length, on which the dual is maximised
    tail_margin: int = 20  # past the start of an exponential tail, where it has become pure
    noise_reach: int = 9  # of the noise's density, in an expectation
    atom_reach: int = 14  # of one atom in q; cutting it off only lowers q and raises the bound
    atoms_at_once: int = 32  # this and the next bound the memory
    means_at_once: int = 512


_GRID = _Grids()


class _Input(NamedTuple):
    """Atoms, or with a ``width``, uniform bins centred on them."""

    points: Array
    masses: Array
    width: float


class _Certificate(NamedTuple):
    """An output law q, given by the inputs that produce it, and multipliers λ of the costs."""

    points: Array
    masses: Array
    multipliers: Array
    tail_mass: float  # of an exponential input of rate λ, beside the atoms' mass of 1
    tail_start: float


def peaks_and_limits(channel: Claims) -> Array:
    """Two rows with one entry per user; result.json writes "no limit" as null."""
    return np.array([[np.inf if a is None else a for a in channel[k]] for k in ("peaks", "limits")])


def rates(channel: Claims, witness: Arrays, slot: int, subsets: list[Subset]) -> list[float]:
    """I(X_S; Z | the other inputs) for each subset S, with the inputs of one slot."""
    kept = witness["probabilities"][slot] > 0
    points = [row[k] for row, k in zip(witness["points"][slot], kept, strict=True)]
    masses = [row[k] for row, k in zip(witness["probabilities"][slot], kept, strict=True)]
    widths = witness["widths"][slot]
    if channel["kind"] in ("gaussian", "optical"):
        senders = ([_Input(points[u], masses[u], widths[u]) for u in s] for s in subsets)
        return [_noisy_sum_entropy(inputs) - _NOISE_ENTROPY for inputs in senders]
    if widths.any():
        raise Refuted("this channel's inputs must be atoms")
    joint = reduce(np.multiply.outer, masses)[..., None] * _transitions(channel, witness, points)
    return [
        entr(joint.sum(s)).sum() + sum(entr(masses[u]).sum() for u in s) - entr(joint).sum()
        for s in subsets
    ]


def _transitions(channel: Claims, witness: Arrays, points: list[Array]) -> Array:
    """p(z | x1, ..., xK) on each user's ``points``, the output last."""
    if channel["kind"] == "poisson":
        means = reduce(np.add.outer, points) + channel["dark_current"]
        return _poisson(means[..., None], means.max())
    table = _stochastic(witness["table"])
    for x, size in zip(points, table.shape, strict=False):
        if np.any((x % 1 != 0) | (x >= size)):
            raise Refuted("an input is not a symbol of the table")
    return table[np.ix_(*(x.astype(int) for x in points))]


def _stochastic(table: Array) -> Array:
    if not (table.min() >= 0 and np.abs(table.sum(-1) - 1).max() < _ROUNDING):
        raise Refuted("the table's rows are not distributions")
    return table


def _poisson(means: Array, largest: float) -> Array:
    """The probabilities of all the counts that matter at means up to ``largest``."""
    end = largest + _GRID.poisson_deviations * largest**0.5 + _GRID.poisson_extra_counts
    counts = np.arange(int(end))
    return np.exp(xlogy(counts, means) - means - gammaln(counts + 1))


def _noisy_sum_entropy(inputs: list[_Input]) -> float:
    """h(Σx + N), from the product of the characteristic functions."""
    step = _GRID.output_step
    span = sum(np.ptp(law.points) + law.width for law in inputs) + _GRID.output_margin
    size = 2 * int(span / step / 2)
    cycles = np.fft.rfftfreq(size, step)
    cycles = cycles[cycles < _GRID.highest_frequency]
    spectrum = np.exp(-2 * (np.pi * cycles) ** 2) + 0j
    for x, masses, width in inputs:
        parts = np.array_split(np.arange(len(x)), 1 + len(x) // _GRID.atoms_at_once)
        of_atoms = sum(masses[i] @ np.exp(-2j * np.pi * np.outer(x[i], cycles)) for i in parts)
        spectrum *= of_atoms * np.sinc(cycles * width)
    return float(entr(np.fft.irfft(spectrum, size).clip(0) / step).sum() * step)


def converse(channel: Claims, witness: Arrays, stored: Arrays, name: str, subset: Subset) -> float:
    """The bound that the stored certificate proves for the subset's sum rate; inf if none.

    For any output law q and multipliers λ ≥ 0, the rate is at most the maximum over x of the dual
    KL(W_x ‖ q) − λ·(cost(x) − limit).

    Args:
        stored: The arrays of converses.npz.
        name: The subset's name there, such as ``"r1+r2"``.
    """
    certificate = _Certificate(
        stored[f"{name}/points"],
        stored[f"{name}/probabilities"],
        stored[f"{name}/multipliers"],
        float(stored[f"{name}/tail_mass"]),
        float(stored[f"{name}/tail_start"]),
    )
    peaks, limits = peaks_and_limits(channel)[:, list(subset)]
    if stored[f"{name}/closed_form"] and (channel["kind"], channel["exponent"]) == ("gaussian", 2):
        return float(np.log1p(np.minimum(limits, peaks**2).sum()) / 2)
    is_law = certificate.masses.min() >= 0 and certificate.masses.sum() < 1 + _ROUNDING
    if not (is_law and certificate.multipliers.min(initial=0) >= 0 and certificate.tail_mass >= 0):
        raise Refuted(f"the certificate of {name} has no valid law or a negative multiplier")
    if channel["kind"] == "table":
        table = _stochastic(witness["table"])
        return _table_converse(table, certificate, peaks, limits, channel["exponent"])
    return _pooled_converse(channel, certificate, peaks, limits)


def _table_converse(
    table: Array, certificate: _Certificate, peaks: Array, limits: Array, exponent: int
) -> float:
    rows = table.reshape(-1, table.shape[-1])
    symbols = np.indices(table.shape[:-1]).reshape(len(peaks), -1).T
    q = certificate.masses @ rows[certificate.points.astype(int)]
    duals = -entr(rows).sum(1) - xlogy(rows, q).sum(1)
    duals -= (symbols**exponent - limits)[:, np.isfinite(limits)] @ certificate.multipliers
    return float(duals[np.all(symbols <= peaks, axis=1)].max())


def _pooled_converse(
    channel: Claims, certificate: _Certificate, peaks: Array, limits: Array
) -> float:
    """Together the users are one sender of their sum, and E(Σx)² ≤ (Σ√power)²."""
    exponent, price = channel["exponent"], float(certificate.multipliers.sum())
    limit = (limits ** (1 / exponent)).sum() ** exponent if price else 0.0
    top, past_top = peaks.sum(), -np.inf
    if top == np.inf:
        tail, start = certificate.tail_mass, certificate.tail_start
        if channel["kind"] != "optical" or not tail * price > 0:
            return np.inf
        # q is at least its exponential part, against which the dual is constant from here on.
        top = start + price + _GRID.tail_margin
        level = np.log1p(tail) - np.log(tail * price) - _NOISE_ENTROPY - price**2 / 2
        past_top = level + price * (limit - start) + _ROUNDING
    if channel["kind"] == "poisson":
        dark = channel["dark_current"]
        ends = np.sqrt([dark, top + dark])  # the noise is even on the scale of square roots
        count = int(np.ptp(ends) * _GRID.input_density) + _GRID.input_density + 1
        means = np.unique(np.linspace(ends[0], ends[1], count) ** 2)
        grid, convex = means - dark, xlogy(means, means)
        duals = _poisson_divergences(means, certificate, dark, top + dark)
    else:
        count = int(max(top, 2) * _GRID.input_density) + 1
        grid, step = np.linspace(-top * channel["signed"], top, count, retstep=True)
        convex = grid**2 / 2
        duals = _gaussian_divergences(grid, step, certificate, price)
    duals -= price * (grid**exponent - limit)
    return float(np.max(np.r_[duals, _cell_bounds(grid, duals, convex), past_top]))


def _cell_bounds(grid: Array, duals: Array, convex: Array) -> Array:
    """With the duals themselves, these bound the dual between the points of the grid.

    ``convex`` − ``duals`` is convex, so on each cell it lies above its neighbour's chord, extended.
    """
    widths = np.diff(grid)
    bends = np.diff(np.diff(convex) / widths - np.diff(duals) / widths).clip(0)
    return np.r_[duals[2:] + bends * widths[1:], duals[0] + bends[0] * widths[0]]


def _poisson_divergences(
    means: Array, certificate: _Certificate, dark: float, largest: float
) -> Array:
    """KL(Poisson(mean) ‖ q) for each mean."""
    q = certificate.masses @ _poisson(certificate.points[:, None] + dark, largest)
    log_q = np.log(q + TINY)
    parts = np.array_split(means, 1 + len(means) // _GRID.means_at_once)
    tables = (_poisson(part[:, None], largest) for part in parts)
    return np.concatenate([-entr(rows).sum(1) - rows @ log_q for rows in tables])


def _gaussian_divergences(
    grid: Array, step: float, certificate: _Certificate, rate: float
) -> Array:
    """KL(N(x, 1) ‖ q) for each x of an even grid; ``rate`` is that of the exponential tail."""
    reach = int(_GRID.noise_reach / step)
    z = grid[0] + step * np.arange(-reach, len(grid) + reach)
    density = np.full(len(z), TINY)
    for point, mass in zip(certificate.points, certificate.masses, strict=True):
        near = slice(*np.searchsorted(z, [point - _GRID.atom_reach, point + _GRID.atom_reach]))
        density[near] += mass * np.exp(-((z[near] - point) ** 2) / 2) / (2 * np.pi) ** 0.5
    tail, past = certificate.tail_mass, z - certificate.tail_start
    if tail:
        density += tail * rate * np.exp(rate**2 / 2 - rate * past + norm.logcdf(past - rate))
    kernel = norm.pdf(step * np.arange(-reach, reach + 1)) * step
    return -_NOISE_ENTROPY - fftconvolve(np.log(density / (1 + tail)), kernel, "valid")
