"""Puts the sections of a report together as files."""

import textwrap
from base64 import b64encode
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import chain
from math import floor, log10
from pathlib import Path
from typing import Self

import jinja2
import matplotlib

from entrolab.data.run_folder import RESULT, read_arrays
from entrolab.problems.figures import Parsed, Picture, Run, Table, add_legend, new_figure
from entrolab.registry import Problem, problem_of

_LINE_STYLES = ("-", "--", ":")  # the next is taken when the colours run out
_COLOURS = 10  # in matplotlib's cycle
_EARLIEST_SECONDS = 1e-3  # a logarithmic axis cannot show 0

_LABEL_WIDTH = 38  # characters, that fit beside an axis


def report_files(runs: list[Run], verdicts: list[str]) -> dict[str, str | bytes]:
    """By file name: the page, each table as CSV and LaTeX, and each picture as PNG and PDF.

    Args:
        verdicts: What the page says of each run's verification.
    """
    groups = defaultdict(list)
    for run in runs:
        groups[run.result["command"]].append(run)
    sections: dict[str, list[Picture | Table]] = {"Runs": [_comparison(runs, groups, verdicts)]}
    sections |= {
        command: _own_sections(group) + _convergence(group) for command, group in groups.items()
    }
    contents: dict[str, str | bytes] = {}
    images = {}
    for part in chain.from_iterable(sections.values()):
        if isinstance(part, Table):
            contents |= {f"{part.name}.csv": part.as_csv(), f"{part.name}.tex": part.as_latex()}
        else:
            png = part.encoded("png")
            contents |= {f"{part.name}.png": png, f"{part.name}.pdf": part.encoded("pdf")}
            images[part.name] = b64encode(png).decode()
    source = files(__package__).joinpath("page.html").read_text()
    page = jinja2.Template(source, autoescape=True).render(sections=sections, images=images)
    return {"report.html": page, **contents}


@dataclass(frozen=True)
class Presentation:
    """What there is to show of one run."""

    pictures: dict[str, bytes]  # by file name
    private: set[str]  # the pictures from which the input could be read back
    tables: list[Table]
    published: float | None

    @classmethod
    def of(cls, folder: Path) -> Self:
        run = Run.read(folder, folder.resolve().name)
        parts = _own_sections([run])
        prefix = f"{run.result['command']}-1-"  # a report numbers its runs; here there is one
        named = {f"{p.name.removeprefix(prefix)}.png": p for p in parts if isinstance(p, Picture)}
        return cls(
            {name: picture.encoded("png") for name, picture in named.items()},
            {name for name, picture in named.items() if picture.private},
            [part for part in parts if isinstance(part, Table)],
            _published(run),
        )


def _problem(run: Run) -> Problem:
    return problem_of(run.result["command"], run.folder / RESULT)


def _style() -> AbstractContextManager[None]:
    return matplotlib.rc_context({"axes.spines.top": False, "axes.spines.right": False})


def _own_sections(runs: list[Run]) -> list[Picture | Table]:
    with _style():
        return list(_problem(runs[0]).figures()(runs))


def _published(run: Run) -> float | None:
    """The record in the literature, or the closed form, for the run's value."""
    published = _problem(run).published
    return published()(run) if published else None


def _convergence(runs: list[Run]) -> list[Picture]:
    """For the commands that draw none of their own."""
    problem = _problem(runs[0])
    moving = [run for run in runs if len(run.metrics.get("step", ())) > 1]
    if not moving or problem.draws_progress:
        return []
    with _style():
        figure = new_figure(height=3.6)
        axes = figure.subplots()
    for position, run in enumerate(moving):
        style = _LINE_STYLES[position // _COLOURS % len(_LINE_STYLES)]
        axes.plot(
            run.metrics["seconds"].clip(_EARLIEST_SECONDS),
            run.metrics["best"],
            style,
            marker=".",
            markevery=[-1],
            label=run.name,
        )
    axes.set(
        xscale="log",
        xlabel="seconds",
        ylabel=textwrap.fill(_progress_label(problem, moving), _LABEL_WIDTH),
    )
    add_legend(axes)
    return [Picture(f"{problem.command}-convergence", "Progress of the searches", figure)]


def _progress_label(problem: Problem, runs: list[Run]) -> str:
    label = problem.best
    if all(problem.unit_of(run.result) == run.result["units"] for run in runs):
        label += " in bits"
    rises = {problem.rises_in(run.config) for run in runs}
    if rises == {True}:
        label += "; higher is better"
    elif rises == {False}:
        label += "; lower is better"
    return label


def _value(result: Parsed) -> str:
    """A sampled figure is rounded to the second digit of its distance from its lower limit."""
    value, low, high = result["value"], result.get("low"), result.get("high")
    if value is None:
        return result.get("verdict", "none")
    if low is not None and result.get("guarantee") not in ("exact", "quadrature"):
        margin = value - low
        if margin == 0 and high:  # both were cut off at 0
            margin = high - value
        if margin > 0:
            return f"{value:.{max(0, 1 - floor(log10(margin)))}f}"
    return f"{value:.3g}" if result.get("guarantee") == "none" else f"{value:.12g}"


def _input_digest(run: Run) -> str:
    """Of the numbers in the run's own copies of its input. Names and notes are left out."""
    digest = sha256()
    for name in sorted(name for name in run.config.values() if str(name).endswith(".npz")):
        path = run.folder / Path(name).name
        if not path.is_file():
            continue
        for key, array in sorted(read_arrays(path).items()):
            if key not in ("about", "table") or array.ndim > 1:
                digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()


def _comparison(runs: list[Run], groups: dict[str, list[Run]], verdicts: list[str]) -> Table:
    digests = {run.name: _input_digest(run) for run in runs}
    rows = []
    for run, verdict in zip(runs, verdicts, strict=True):
        result, published = run.result, _published(run)
        cells = {
            "run": run.name,
            "command": result["command"],
            "value": _value(result),
            "published": "" if published is None else f"{published:.12g}",
            "seconds": f"{result['solve_seconds']:.1f}",
            "status": result["status"],
            "verified": verdict,
            "options that differ": ", ".join(_differences(run, groups[result["command"]], digests)),
            "units": "" if result["value"] is None else _problem(run).unit_of(result),
        }
        rows.append(cells)
    return Table("runs", "Comparison", list(rows[0]), [list(cells.values()) for cells in rows])


def _differences(run: Run, peers: list[Run], digests: dict[str, str]) -> list[str]:
    """What sets a run apart from the others of its command: its input, and then its options."""
    notes = []
    inputs = list(dict.fromkeys(digests[peer.name] for peer in peers))
    if len(inputs) > 1:
        notes.append(f"input {inputs.index(digests[run.name]) + 1} of {len(inputs)}")
    for key, value in run.config.items():
        if value is not None and any(peer.config.get(key) != value for peer in peers):
            notes.append(f"{key}={value!s:.40}")
    return notes
