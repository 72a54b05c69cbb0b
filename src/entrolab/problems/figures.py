"""What a report is made from, and of."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from entrolab.data import run_folder
from entrolab.data.text import as_csv, read_text, read_yaml
from entrolab.information.vectors import Array, entropy_vector, subsets
from entrolab.problems.results import Result

Parsed = dict[str, Any]
"""A JSON or YAML file as it was read."""

_DPI = 150
_MOST_NAMED_SUBSETS = 31  # those of five variables; more names would overlap
_MOST_NAMED_LINES = 24  # a longer legend would be taller than its figure
_MOST_LINES_INSIDE = 8  # a longer legend goes beside the axes, where it hides nothing
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}


@dataclass(frozen=True)
class Run:
    """A run folder, with its result.json, config.yaml, and metrics.csv by column."""

    name: str
    folder: Path
    result: Parsed
    config: Parsed
    metrics: dict[str, Array]

    @classmethod
    @contextmanager
    def of(cls, result: Result, inputs: Mapping[str, object] | None = None) -> Iterator[Self]:
        """A result as a run in a temporary folder, with no config and no metrics."""
        with TemporaryDirectory() as name:
            run_folder.write(Path(name), result.files() | dict(inputs or {}))
            yield cls(result.command, Path(name), result.record(), {}, {})

    @classmethod
    def read(cls, folder: Path, name: str) -> Self:
        result = run_folder.read_result(folder)
        config = read_yaml(folder / run_folder.CONFIG)
        path = folder / run_folder.METRICS
        lines = read_text(path).split("\n")[:-1] if path.exists() else []  # whole lines only
        metrics = {
            key: np.array(values, float) for key, *values in zip(*csv.reader(lines), strict=True)
        }
        return cls(name, folder, result, config, metrics)


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    caption: str
    figure: Figure
    private: bool = False  # whether it shows the input itself

    def encoded(self, kind: str) -> bytes:
        """The content of a file with this suffix, such as "png" or "pdf"."""
        buffer = io.BytesIO()
        self.figure.savefig(buffer, format=kind, dpi=_DPI)
        return buffer.getvalue()


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]

    def as_csv(self) -> str:
        return as_csv([self.header, *self.rows])

    def as_latex(self) -> str:
        def line(row: list[str]) -> str:
            special = r"[\\~^<>|\[*&%$#_{}]"
            cells = (re.sub(special, lambda m: _LATEX.get(m[0], "\\" + m[0]), cell) for cell in row)
            return " & ".join(cells) + r" \\"

        begin = r"\begin{tabular}{" + "l" * len(self.header) + "}"
        return "\n".join(
            [begin, line(self.header), r"\hline", *map(line, self.rows), "\\end{tabular}\n"]
        )


class _ShownFigure(Figure):
    """Jupyter shows a plain figure only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()


def new_figure(width: float = 7.0, height: float = 4.0) -> Figure:
    """In inches. It is made without pyplot, so it needs no display and no closing."""
    return _ShownFigure((width, height), layout="constrained")


def entropy_bars(
    pmf: Array, variables: Sequence[str], units: str, target: Array | None = None
) -> Figure:
    """The joint entropy of each subset of the variables, and any ``target`` as dashes."""
    h = entropy_vector(pmf) * (np.log(2) if units == "nats" else 1)
    figure = new_figure(height=3.4)
    axes = figure.subplots()
    axes.bar(range(len(h)), h, label="witness")
    if target is not None:
        middles = np.arange(len(h))
        axes.hlines(target, middles - 0.45, middles + 0.45, "k", label="c·target")
        axes.legend()
    axes.set(ylabel=f"joint entropy ({units})", xlabel="subset, by size", xticks=[])
    if len(h) <= _MOST_NAMED_SUBSETS:
        names = [",".join(variables[v] for v in subset) for subset in subsets(pmf.ndim)]
        axes.set_xticks(range(len(h)), names, rotation=90 if pmf.ndim > 3 else 0)
    return figure


def plain(text: str) -> str:
    """Matplotlib would typeset $x$."""
    return text.replace("$", r"\$")


def add_legend(axes: Axes) -> None:
    """Name every line; left to itself, matplotlib would hide one named _x."""
    lines = axes.lines[:_MOST_NAMED_LINES]
    labels = [plain(str(line.get_label())) for line in lines]
    if len(lines) > _MOST_LINES_INSIDE:
        axes.legend(lines, labels, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes.legend(lines, labels, fontsize=8)
