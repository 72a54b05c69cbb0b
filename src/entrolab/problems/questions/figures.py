"""Runs of ``optimize``, ``check``, ``bound`` and ``code``."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from entrolab.data.questions.expressions import read_question
from entrolab.information.forms import approximate
from entrolab.information.vectors import Array
from entrolab.problems.figures import Picture, Run, Table, entropy_bars, new_figure, plain
from entrolab.problems.questions.result import BoundResult, CheckResult

_COLUMNS = {
    "optimize": ["expression", "given", "maximize", "alphabet", "value", "bound", "alphabet_bound"],
    "check": ["inequality", "given", "verdict", "shannon", "alphabet", "violation", "nearest"],
    "bound": ["expression", "given", "maximize", "exact", "tight", "assumptions"],
    "code": ["verdict", "value"],
}
_MOST_CHARACTERS = 300  # of a cell
_MOST_BARS = 40
_MOST_FOR_ENTROPY_BARS = 8  # variables
_LABEL_SIZE = np.array([0.3, 0.06])  # as shares of the corners' span
_MARGIN = 0.2  # around the corners, as a share of their span


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    """One table of the questions and answers of runs of one command, and their tradeoffs."""
    command = runs[0].result["command"]
    rows = [[run.name, *(_shown(run.result.get(key)) for key in _COLUMNS[command])] for run in runs]
    header = ["run", *(key.replace("_", " ") for key in _COLUMNS[command])]
    yield Table(command, "Questions and answers", header, rows)
    regions: dict[tuple[str, ...], dict[str, Any]] = {}
    for run in runs:
        if run.result.get("corners"):
            regions.setdefault(tuple(run.result["tradeoff"]), {})[run.name] = run.result
    for number, results in enumerate(regions.values(), 1):
        name = "tradeoff" if number == 1 else f"tradeoff-{number}"
        yield Picture(name, "No code lies outside the shaded region", tradeoff(results))


def tradeoff(results: Mapping[str, Mapping[str, Any]]) -> Figure:
    """The region of each named result. A corner is filled if a polymatroid attains it."""
    figure = new_figure(6.0, 4.6)
    axes = figure.subplots()
    points = {name: _corner_values(result) for name, result in results.items()}
    every = np.concatenate(list(points.values()))
    span = np.where(np.ptp(every, axis=0) > 0, np.ptp(every, axis=0), np.abs(every).max() or 1)
    span = np.maximum(span, np.abs(every).max(0) * _MARGIN)
    for name, result in results.items():
        corners, weights = points[name], np.array([edge["weights"] for edge in result["edges"]])
        inwards = np.where(weights.sum(0) < 0, -1, 1)
        # The first and the last edge run off the picture.
        ends = np.abs(weights[[0, -1], ::-1]) * inwards * [[-1, 1], [1, -1]]
        far = 10 * span.max() * ends / np.abs(ends).max(1, keepdims=True)
        line = np.vstack([corners[0] + far[0], corners, corners[-1] + far[1]])
        (drawn,) = axes.plot(*line.T, label=plain(name))
        colour, beyond = drawn.get_color(), 20 * span.max() * inwards
        axes.fill(*np.vstack([line, line[[-1, 0]] + beyond]).T, color=colour, alpha=0.12, lw=0)
        for point, corner in zip(corners, result["corners"], strict=True):
            axes.plot(
                *point, "o", color=colour, mfc=colour if corner["tight"] else "white", label="_"
            )
        if len(results) == 1:
            _label_corners(axes, corners, result, span, rises=inwards[0] != inwards[1])
    low, high = every.min(0) - _MARGIN * span, every.max(0) + 1.5 * _MARGIN * span
    low = np.where(every.min(0) >= 0, low.clip(0) * (inwards > 0), low)  # a gain's axis starts at 0
    high = np.maximum(high, every.max(0) + _MARGIN * (every.max(0) - low))
    x, y = (plain(f"{rate} ({result['units']})") for rate in result["tradeoff"])
    axes.set(xlabel=x, ylabel=y, xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_title("Outer bound; a polymatroid attains each filled corner", fontsize=10)
    if len(results) > 1:
        axes.legend(
            [line for line in axes.lines if line.get_label() != "_"], list(map(plain, results))
        )
    for marker in axes.lines:
        marker.set_clip_on(marker.get_label() != "_")
    return figure


def _label_corners(
    axes: Axes, points: Array, result: Mapping[str, Any], span: Array, rises: bool
) -> None:
    """The simplest first, and none that would cover another."""
    texts = [f"({', '.join(corner['point'])})" for corner in result["corners"]]
    labelled: list[Array] = []
    for text, point in sorted(zip(texts, points, strict=True), key=lambda pair: len(pair[0])):
        if not any((np.abs(point - other) < _LABEL_SIZE * span).all() for other in labelled):
            offset = (7, -10) if rises and point[1] else (7, 4)
            axes.annotate(text, point, offset, textcoords="offset points", fontsize=9)
            labelled.append(point)


def _corner_values(result: Mapping[str, Any]) -> Array:
    def value(text: str) -> float:
        constant = read_question(text, [], None, False, result["units"]).objective
        assert constant
        return approximate(constant.top, result["units"])

    return np.array([list(map(value, corner["point"])) for corner in result["corners"]])


def plot(result: CheckResult | BoundResult) -> Figure:
    """A tradeoff, a counterexample's entropy vector, or a bar for each term of the proofs."""
    if isinstance(result, BoundResult) and result.corners:
        return tradeoff({"bound": result.record()})
    pmf = result.pmf if isinstance(result, CheckResult) else None
    if pmf is not None and pmf.ndim <= _MOST_FOR_ENTROPY_BARS:
        return entropy_bars(pmf, result.variables, result.units)
    terms = [term for proof in result.proofs or () for term in proof][:_MOST_BARS][::-1]
    figure = new_figure(height=1.2 + 0.3 * len(terms))
    axes = figure.subplots()
    weights = [float(Fraction(term["weight"])) for term in terms]
    axes.barh(range(len(terms)), weights, tick_label=[f"{t['text']:.60}" for t in terms])
    title = result.verdict if isinstance(result, CheckResult) else f"bound: {result.exact}"
    axes.set(xlabel="weight in the proof", title=title)
    return figure


def _shown(value: object) -> str:
    if value is None:
        return ""
    text = "; ".join(map(str, value)) if isinstance(value, list) else str(value)
    if len(text) > _MOST_CHARACTERS:
        return f"{text[:_MOST_CHARACTERS]}…"
    return f"{value:.12g}" if isinstance(value, float) else text
