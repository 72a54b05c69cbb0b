"""Runs of ``mi``."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from entrolab.problems.figures import Run, Table, new_figure, plain
from entrolab.problems.mi.result import MiResult


def sections(runs: list[Run]) -> Iterator[Table]:
    """One table of the estimates and their intervals."""
    rows = [
        [
            run.name,
            run.result["quantity"],
            *(f"{run.result[k]:.4f}" for k in ("value", "low", "high")),
            run.result["units"],
        ]
        for run in runs
    ]
    header = ["run", "quantity", "estimate", "95% low", "95% high", "units"]
    yield Table("mi", "Estimates of mutual information", header, rows)


def plot(result: MiResult) -> Figure:
    """The estimate as a point with an error bar."""
    figure = new_figure(height=1.6)
    axes = figure.subplots()
    errors = [[result.value - result.low], [result.high - result.value]]
    axes.errorbar([result.value], [0], xerr=errors, fmt="o", capsize=4)
    axes.set_yticks([0], [plain(result.quantity)])
    axes.set(xlabel=f"{result.units}, with a 95% interval for sampling error", xlim=(0, None))
    return figure
