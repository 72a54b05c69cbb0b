"""Runs of ``capacity``."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull
from scipy.special import entr

from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.information.channels import Limits
from entrolab.information.vectors import Array, membership
from entrolab.problems.capacity.channels import GaussianChannel, OpticalChannel
from entrolab.problems.capacity.inputs import widest_law
from entrolab.problems.capacity.result import CapacityResult
from entrolab.problems.figures import Picture, Run, Table, add_legend, new_figure

_MOST_PICTURES = 6
_LEAST_SHARE = 0.01  # of the time, for a slot to be drawn
_LEAST_MASS = 1e-5  # for an atom to be drawn


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    def shown(run: Run, key: str, i: int) -> str:
        value = run.result[key][i] if run.result[key] else None
        return "" if value is None else f"{value:.6f}"

    keys = ("rates", "lows", "quadrature", "highs")
    rows = [
        [
            run.name,
            name,
            *(shown(run, key, i) for key in keys),
            run.result["units"],
            run.result["guarantee"],
        ]
        for run in runs
        for i, name in enumerate(run.result["subsets"])
    ]
    header = ["run", "rate", "value", "at least", "by quadrature", "at most", "units", "guarantee"]
    yield Table("rates", "Largest rates", header, rows)

    same_channel = defaultdict(list)
    for run in runs:
        own = run.name if run.result["channel"]["kind"] == "table" else run.config["channel"]
        same_channel[str((own, run.result["channel"]))].append(run)
    powered = [
        run
        for run in runs
        if run.config["power"]
        and len(run.config["power"]) == len(runs[0].result["channel"]["peaks"])
    ]
    if len({str(run.config["power"]) for run in powered}) > 1:
        yield _against_snr(powered)
    for number, group in enumerate(list(same_channel.values())[-_MOST_PICTURES:], 1):
        if len(group[0].result["subsets"]) > 1:
            yield _region(group, number)
        yield _laws(group, number)


def plot(result: CapacityResult) -> Figure:
    with Run.of(result) as run:
        return (_region if result.channel.users > 1 else _laws)([run], 1).figure


def published(run: Run) -> float | None:
    """The sum capacity of the Gaussian channel under power limits."""
    config = run.config
    if config["channel"] != "gaussian" or not config["power"] or config["peak"] or config["mean"]:
        return None
    return float(
        np.log1p(sum(config["power"])) / 2 / {"bits": np.log(2), "nats": 1}[config["units"]]
    )


def _in_units_of(first: Run, run: Run, values: ArrayLike) -> Array:
    factor = {"bits": 1.0, "nats": np.log(2)}
    return np.array(values, float) * factor[first.result["units"]] / factor[run.result["units"]]


def _label(run: Run) -> str:
    return run.name + _caveat(run)


def _caveat(run: Run) -> str:
    return " (estimate)" if run.result["guarantee"] == "none" else ""


def _region(runs: list[Run], number: int) -> Picture:
    first = runs[0]
    users = len(first.result["channel"]["peaks"])
    pairs, inside = list(combinations(range(users), 2)), membership(users).tolist()
    columns = min(3, len(pairs))
    figure = new_figure(6.5 if users == 2 else 10, 4.4 if users == 2 else 3.4 * len(pairs) / 3)
    for axes, pair in zip(
        figure.subplots(len(pairs) // columns, columns, squeeze=False).flat, pairs, strict=True
    ):
        for run in runs:
            points = _in_units_of(first, run, read_arrays(run.folder / WITNESS)["region"][:, pair])
            _boundary(axes, points, marker=".", label=_label(run))
        rows = [
            inside.index([float(user in subset) for user in range(users)])
            for subset in (pair[:1], pair[1:], pair)
        ]
        known = {
            "outer bound": (first.result["highs"], "--"),
            "entropy-power inner bound": (_entropy_power(first), ":"),
        }
        for label, (bounds, style) in known.items():
            one, other, both = (np.inf if bounds[row] is None else bounds[row] for row in rows)
            if np.isfinite(both):
                one, other = min(one, both), min(other, both)
                corners = np.array([[one, min(other, both - one)], [min(one, both - other), other]])
                _boundary(axes, corners, color="0.3", linestyle=style, linewidth=1, label=label)
        units = first.result["units"]
        axes.set(
            xlabel=f"R{pair[0] + 1} ({units})",
            ylabel=f"R{pair[1] + 1} ({units})",
            xlim=(0, None),
            ylim=(0, None),
        )
    add_legend(figure.axes[0])
    return Picture(f"region-{number}", f"Achievable rates: {_described(first)}", figure)


def _boundary(axes: Axes, points: Array, **style: Any) -> None:
    ends = np.diag(points.max(0) + 1e-9)
    every = np.concatenate([np.zeros((1, 2)), ends, points])
    corners = every[ConvexHull(every / ends.max(0), qhull_options="QJ").vertices]
    corners = np.concatenate([ends, corners[(corners > 0).all(1)]])
    axes.plot(*corners[np.argsort(np.arctan2(corners[:, 1], corners[:, 0]))].T, **style)


def _entropy_power(run: Run) -> Array:
    """With the inputs of most entropy, a sum's entropy power is at least the sum of its parts'."""
    fields = run.result["channel"]
    if fields["kind"] not in (GaussianChannel.kind, OpticalChannel.kind):
        return np.full(len(run.result["subsets"]), np.inf)
    peaks, limits = ([np.inf if a is None else a for a in fields[k]] for k in ("peaks", "limits"))
    channel = Limits(peaks, limits, fields["exponent"], fields["signed"])
    laws = [widest_law(channel, user, "density") for user in range(channel.users)]
    powers = [np.exp(2 * entr(law.probabilities).sum()) * law.width**2 for law in laws]
    nats = np.log1p(membership(channel.users) @ powers / (2 * np.pi * np.e)) / 2
    return nats / (np.log(2) if run.result["units"] == "bits" else 1)


def _described(run: Run) -> str:
    channel = run.result["channel"]
    named = {"power" if channel["exponent"] == 2 else "mean": "limits", "peak": "peaks"}
    limits = (
        f"{name} {', '.join(f'{limit:.4g}' for limit in channel[field])}"
        for name, field in named.items()
        if None not in channel[field]
    )
    return "; ".join([channel["kind"], *limits])


def _laws(runs: list[Run], number: int) -> Picture:
    """Distribution functions, which show atoms and densities alike, and the first run's masses."""
    users = len(runs[0].result["channel"]["peaks"])
    figure = new_figure(max(6.5, 3.3 * users), 4.6)
    masses, totals = figure.subplots(2, users, squeeze=False, sharex="col")
    for run in runs:
        witness = read_arrays(run.folder / WITNESS)
        shares = witness["shares"][witness["region"].sum(1).argmax()]
        slots = np.flatnonzero(shares > _LEAST_SHARE)
        for slot in slots:
            for user in range(users):
                x, p = (witness[name][slot, user] for name in ("points", "probabilities"))
                order, width = np.flatnonzero(p > _LEAST_MASS), witness["widths"][slot, user]
                order = order[np.argsort(x[order])]
                x, p = x[order], p[order]
                label = _label(run)
                if shares[slot] < 1 - _LEAST_SHARE:
                    label += f", {shares[slot]:.0%} of the time"
                (line,) = totals[user].plot(
                    np.r_[x[0], x], np.r_[0, p.cumsum()], drawstyle="steps-post", label=label
                )
                if run is runs[0] and width:
                    masses[user].plot(x, p / width, color=line.get_color())
                elif run is runs[0]:
                    masses[user].vlines(x, 0, p, color=line.get_color(), linewidth=2)
                masses[user].set(
                    title=f"user {user + 1}",
                    ylim=(0, None) if slot == slots[-1] else None,
                )
                totals[user].set(xlabel="input")
    masses[0].set(ylabel="probability or density")
    totals[0].set(ylabel="distribution function")
    add_legend(totals[0])
    return Picture(
        f"inputs-{number}", f"Input laws at the largest sum rate: {_described(runs[0])}", figure
    )


def _against_snr(runs: list[Run]) -> Picture:
    first = runs[0]
    names = first.result["subsets"]
    shown = sorted({*range(len(first.config["power"])), len(names) - 1})
    figure = new_figure(max(6.5, 3.4 * len(shown)), 3.8)
    curves = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.config["power"]):
        curves[run.result["estimator"] + _caveat(run)].append(run)
    for axes, i in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        users = membership(len(first.config["power"]))[i]
        for label, group in curves.items():
            snrs = [10 * np.log10(users @ run.config["power"]) for run in group]
            axes.plot(
                snrs,
                [_in_units_of(first, run, run.result["rates"][i]) for run in group],
                marker="o",
                markersize=4,
                label=label,
            )
        highs = [_in_units_of(first, run, run.result["highs"][i]) for run in group]
        if np.isfinite(highs).all():
            axes.plot(snrs, highs, color="0.2", linestyle="--", linewidth=1, label="outer bound")
        axes.set(
            xlabel="total SNR (dB)" if users.sum() > 1 else "SNR (dB)",
            ylabel=f"{names[i].upper()} ({first.result['units']})",
        )
    add_legend(figure.axes[0])
    return Picture("rate-against-snr", "Rate against SNR, for each estimator", figure)
