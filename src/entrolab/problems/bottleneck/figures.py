"""Runs of ``bottleneck``."""

import csv
from collections.abc import Iterator
from math import log

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from entrolab.data.joints import Joint
from entrolab.data.run_folder import read_arrays
from entrolab.data.text import read_text
from entrolab.problems.bottleneck.hamming import Hamming
from entrolab.problems.bottleneck.result import CURVE, BottleneckResult
from entrolab.problems.figures import Picture, Run, Table, add_legend, new_figure

_MOST_OVERLAID = 10  # matplotlib has ten colours
_LEAST_GAP_SHOWN = 1e-10  # a smaller one is rounding
_NATS_PER_UNIT = {"bits": log(2), "nats": 1}


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    """A table of the runs, their curves, and the published figures for Hamming channels."""
    units = runs[0].result["units"]
    channels = {run.name: channel for run in runs if (channel := _hamming(run))}
    header = [
        "run",
        "units",
        "I(X;Y)",
        "rate",
        "relevance",
        "upper",
        "closed form",
        "linear segments",
    ]
    yield Table("bottleneck", "Curves", header, list(map(_row, runs)))
    for first in range(0, len(runs), _MOST_OVERLAID):
        tag = f"bottleneck-{first // _MOST_OVERLAID + 1}"
        group = runs[first : first + _MOST_OVERLAID]
        caption = "The information plane: shaded up to the upper bound, linear segments thick"
        yield Picture(f"{tag}-plane", caption, _plane(group, units))
    distinct = list(dict.fromkeys(channels.values()))
    if distinct:
        widest = max(distinct, key=_visible_shortfall)
        yield Picture("bottleneck-1-envelope", "φ and its concave envelope", _envelope(widest))
    if len(distinct) > 1:
        solved = [(run, channels[run.name]) for run in runs if run.name in channels]
        caption = "The linear segment of Hamming channels: closed form, with dots from the solver"
        yield Picture("bottleneck-1-segments", caption, _segments(solved))


def plot(result: BottleneckResult) -> Figure:
    with Run.of(result, {"table.npz": result.table.arrays()}) as run:
        return _plane([run], result.units)


def published(run: Run) -> float | None:
    """The closed form of the run's value, if its source is a Hamming channel."""
    exact = _hamming(run)
    if exact is None:
        return None
    rate = run.result["rate"]
    return exact.ib(exact.entropy if rate is None else rate)


def _hamming(run: Run) -> Hamming | None:
    parameters = Joint.from_arrays(read_arrays(run.folder / "table.npz")).hamming
    if not parameters:
        return None
    n, alpha = parameters
    return Hamming(int(n), alpha, run.result["units"])


def _visible_shortfall(channel: Hamming) -> float:
    """How well the channel shows an envelope; a curve that is straight throughout does not."""
    return channel.largest_shortfall if channel.critical_rate < channel.entropy else 0.0


def _row(run: Run) -> list[str]:
    result = run.result
    figures = result["information"], result["rate"], result["value"], result["high"], published(run)
    segments = "; ".join(f"{a:.6f} to {b:.6f}" for a, b in result["segments"])
    return [
        run.name,
        result["units"],
        *("" if x is None else f"{x:.10f}" for x in figures),
        segments,
    ]


def _plane(runs: list[Run], units: str) -> Figure:
    figure = new_figure(height=6.5)
    plane, gaps, sizes = figure.subplots(3, sharex=True, height_ratios=(3, 1, 1))
    for position, run in enumerate(runs):
        result = run.result
        colour = f"C{position}"
        scale = _NATS_PER_UNIT[result["units"]] / _NATS_PER_UNIT[units]
        _, *rows = csv.reader(read_text(run.folder / CURVE).splitlines())
        rate, relevance, upper, symbols = (np.array(rows, float) * (scale, scale, scale, 1)).T
        style = "steps-post" if result["deterministic"] else "default"
        plane.plot(
            rate, relevance, ".-", color=colour, ms=2.5, lw=1, drawstyle=style, label=run.name
        )
        band = rate, relevance, upper
        if result["deterministic"]:
            band = rate.repeat(2)[1:], relevance.repeat(2)[:-1], upper.repeat(2)[1:]
        plane.fill_between(*band, color=colour, alpha=0.12, lw=0)
        ends = scale * np.reshape(result["segments"], (-1, 2))
        lines = np.stack([ends, np.interp(ends, rate, relevance)], axis=-1)
        plane.add_collection(LineCollection(list(lines), colors=colour, linewidths=5, alpha=0.45))
        if result["own"]:
            plane.scatter(*(scale * np.array(result["own"][:2])), marker="x", color=colour)
        if result["rate"] is not None:
            at = min(scale * result["rate"], rate[-1]), scale * result["value"]
            plane.scatter(*at, facecolor="none", edgecolor=colour)
        gap = upper - relevance
        gaps.semilogy(rate, np.where(gap > _LEAST_GAP_SHOWN, gap, np.nan), ".", color=colour, ms=3)
        sizes.plot(rate, symbols, ".", color=colour, ms=2.5)
        sizes.hlines(np.interp(ends.mean(axis=1), rate, symbols), *ends.T, colour, lw=5, alpha=0.45)
    plane.set(ylabel=f"relevance I(T;Y) ({units})", xlim=(0, None), ylim=(0, None))
    gaps.set(ylabel="upper − curve")
    sizes.set(xlabel=f"rate I(X;T) ({units})", ylabel="symbols", ylim=(0, None))
    sizes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    add_legend(plane)
    return figure


def _envelope(channel: Hamming) -> Figure:
    """Figure 1 of Benger et al. (2023)."""
    rates = np.linspace(0, channel.entropy, 300)
    figure = new_figure()
    axes = figure.subplots()
    axes.plot(rates, [channel.phi(r) for r in rates], "C0--", label="φ")
    axes.plot(rates, [channel.ib(r) for r in rates], "C3", label="its envelope, IB")
    for name, rate in (("R_s", channel.inflection_rate), ("R_c", channel.critical_rate)):
        axes.vlines(rate, 0, channel.phi(rate), "0.5", ":")
        axes.annotate(f"${name}$", (rate, 0), (3, 3), textcoords="offset points")
    axes.set(xlabel=f"R ({channel.units})", xlim=(0, None), ylim=(0, None))
    axes.set_title(f"n = {channel.n}, α = {channel.alpha:g}")
    add_legend(axes)
    return figure


def _segments(solved: list[tuple[Run, Hamming]]) -> Figure:
    """Figure 2 of Benger et al. (2023)."""
    figure = new_figure(height=6)
    top, bottom = figure.subplots(2, sharex=True)
    shares = np.linspace(0.002, 0.9995, 240)
    for position, n in enumerate(sorted({channel.n for _, channel in solved})):
        colour = f"C{position}"
        family = [Hamming(n, share / (n - 1)) for share in shares]
        top.plot(
            shares, [h.critical_rate / h.entropy for h in family], color=colour, label=f"n = {n}"
        )
        bottom.plot(shares, [h.largest_shortfall for h in family], color=colour)
        for run, h in solved:
            if h.n == n and run.result["segments"] and not run.result["cap"]:
                _, critical_rate = run.result["segments"][0]
                top.scatter(h.alpha * (n - 1), critical_rate / h.entropy, color=colour)
    top.set(ylabel="$R_c$ / log n")
    bottom.set(xlabel="α·(n − 1), the probability of an error", ylabel="largest (IB − φ) / IB")
    add_legend(top)
    return figure
