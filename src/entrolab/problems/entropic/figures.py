"""Runs of ``ingleton`` and ``target``."""

from collections import defaultdict
from collections.abc import Iterator
from zlib import crc32

from matplotlib.figure import Figure

from entrolab.problems.figures import Picture, Run, Table, add_legend, new_figure

PUBLISHED = {
    "score, transform none": "-0.0893733002",
    "score, transform paper": "-0.0925000777",
    "score, transform symmetric": "-0.0925000777",
    "index, transform none": "0.0281316527",
    "index, transform paper": "0.0288304141",
    "distance to vamos-ray": "0.01895",
}

_LEAST_DISTANCE = 1e-16  # float rounding; a logarithmic axis cannot show 0
_LOGARITHMIC_RATIO = 10  # distances that span more than this get such an axis
_LEAST_SPAN = 1e-3  # of the axis, relative to its top, so that rounding error is not magnified
_LONG_TARGET = 32  # characters; from here on, a name is its first half and a checksum


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    """A table of all values beside the published ones, and the progress on each quantity."""
    groups = defaultdict(list)
    for run in runs:
        groups[_quantity(run)].append(run)
    command = runs[0].result["command"]
    rows = [
        [run.name, quantity, f"{run.result['value']:.12g}", PUBLISHED.get(quantity, "")]
        for quantity, group in groups.items()
        for run in group
    ]
    header = ["run", "quantity", "value", "published"]
    yield Table(command, "Obtained and published values", header, rows)
    for position, (quantity, group) in enumerate(groups.items(), 1):
        figure = _progress(quantity, group, is_distance=command == "target")
        yield Picture(f"{command}-{position}", f"Best {quantity} so far", figure)


def _progress(quantity: str, runs: list[Run], is_distance: bool) -> Figure:
    figure = new_figure(height=3.4)
    axes = figure.subplots()
    for run in runs:
        if not run.metrics:
            continue
        best = run.metrics["best"]
        axes.plot(
            run.metrics["seconds"],
            best.clip(_LEAST_DISTANCE) if is_distance else best,
            drawstyle="steps-post",
            marker=".",
            markevery=[0, -1],
            label=run.name,
        )
    if quantity in PUBLISHED:
        axes.axhline(float(PUBLISHED[quantity]), color="0.4", linestyle=":", label="published")
    low, high = axes.get_ylim()
    if is_distance and low < high / _LOGARITHMIC_RATIO:
        axes.set_yscale("log")
    else:
        margin = max(0.0, _LEAST_SPAN * abs(high) - (high - low))
        axes.set_ylim(low - margin, high + margin)
        axes.ticklabel_format(axis="y", useOffset=False)
    axes.set(xlabel="seconds", ylabel=quantity, xlim=(0, None))
    add_legend(axes)
    return figure


def published(run: Run) -> float | None:
    """The literature's record for the run's quantity, if it has one."""
    quantity = _quantity(run)
    return float(PUBLISHED[quantity]) if quantity in PUBLISHED else None


def _quantity(run: Run) -> str:
    if run.result["command"] == "ingleton":
        return f"{run.result['objective']}, transform {run.result['transform']}"
    spec = run.config["spec"]
    if not isinstance(spec, str):
        spec = ",".join(spec)
        if len(spec) >= _LONG_TARGET:
            spec = f"{spec[: _LONG_TARGET // 2]}… ({crc32(spec.encode()):08x})"
    return f"distance to {spec}"
