"""Runs of ``decode``, ``learn`` and ``observe``."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from entrolab.data.graphs.graph import Graph
from entrolab.data.graphs.trees import TREE
from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.data.text import read_own_csv
from entrolab.information.structure import Labels, leaf_order, spans
from entrolab.problems.decode.result import TreeResult
from entrolab.problems.figures import Picture, Run, Table, add_legend, new_figure, plain

_MOST_NAMED = 120  # nodes; more names would not be legible
_LONGEST_NAME = 24
_MOST_PIXELS = 500  # on a side of the matrix
_OUTLINE_COLOURS = "C3", "C0"  # of the levels that are outlined in it


def sections(runs: list[Run]) -> Iterator[Picture | Table]:
    """A table of the runs; then each one's tree, its graph, and how that graph was chosen."""
    command = runs[0].result["command"]
    header = ["run", "entropy", "decoding information", "units", "modules", "NMI", "ARI"]
    yield Table(command, "Encoding trees", header, list(map(_row, runs)))
    for position, run in enumerate(runs, 1):
        graph_file = "graph.npz" if command == "decode" else WITNESS
        graph = Graph.from_arrays(read_arrays(run.folder / graph_file))
        paths = _read_paths(run)
        order = np.arange(len(paths)) if run.result.get("contiguous") else leaf_order(paths)
        names, paths = [graph.names[i] for i in order], paths[order]
        tag = f"{command}-{position}"
        yield Picture(f"{tag}-tree", f"The tree of {run.name}", _tree(names, paths), True)
        matrix = _matrix(graph, order.argsort().astype(np.int32), paths)
        yield Picture(
            f"{tag}-matrix", f"The graph of {run.name}, in the tree's order", matrix, True
        )
        if len(run.result.get("scores") or []) > 1:
            yield Picture(f"{tag}-space", f"The choice of graph in {run.name}", _choice(run))


def plot(result: TreeResult) -> Figure:
    contiguous = getattr(result, "contiguous", False)
    order = np.arange(len(result.paths)) if contiguous else leaf_order(result.paths)
    return _tree([result.graph.names[i] for i in order], result.paths[order])


def _read_paths(run: Run) -> Labels:
    """The file numbers modules from 1, and has blanks below a node's last."""
    cells = np.array([row[1:] for row in read_own_csv(run.folder / TREE)[1:]])
    return np.where(cells == "", "0", cells).astype(np.int32) - 1


def _row(run: Run) -> list[str]:
    result = run.result
    figures = (f"{result[name]:.6f}" for name in ("entropy", "decoding_information"))
    agreement = ("" if result[name] is None else f"{result[name]:.3f}" for name in ("nmi", "ari"))
    modules = ", ".join(map(str, result["modules"]))
    return [run.name, *figures, result["units"], modules, *agreement]


def _tree(names: list[str], paths: Labels) -> Figure:
    return _dendrogram(names, paths) if len(names) <= _MOST_NAMED else _bars(paths)


def _colour(top_module: int) -> str:
    return f"C{top_module % 10}"


def _dendrogram(names: list[str], paths: Labels) -> Figure:
    """Every branch, down to the named nodes."""
    n, levels = paths.shape
    figure = new_figure(max(7.0, 0.11 * n), 3.2 + 0.12 * levels)
    axes = figure.subplots()
    lines, colours = [], []
    above = np.tile([(n - 1) / 2, 0.0], (n, 1))  # where each node's latest ancestor is drawn
    leaves = [(i, i + 1) for i in range(n)]
    for level, stretches in enumerate([*map(spans, paths.T), leaves], 1):
        for a, b in stretches:
            middle = (a + b - 1) / 2
            lines.append([above[a].copy(), (middle, above[a, 1]), (middle, level)])
            colours.append(_colour(paths[int(middle), 0]))
            above[a:b] = middle, level
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1.2))
    labels = [plain(name[:_LONGEST_NAME]) for name in names]
    axes.set_xticks(range(n), labels, rotation=90, fontsize=7)
    axes.set(xlim=(-1, n), ylim=(levels + 1, -0.2), yticks=range(levels + 1), ylabel="level")
    return figure


def _bars(paths: Labels) -> Figure:
    """Each module as a bar under its parent. Below the top, every other one is paler."""
    n, levels = paths.shape
    figure = new_figure(9.0, 3.2 + 0.12 * levels)
    axes = figure.subplots()
    for level, column in enumerate(paths.T, 1):
        top, bottom = level - 0.45, level + 0.45
        bars, shades = [], []
        for a, b in spans(column):
            bars.append([(a, top), (b, top), (b, bottom), (a, bottom)])
            opacity = 0.55 if level > 1 and column[a] % 2 else 1.0
            shades.append((_colour(paths[a, 0]), opacity))
        axes.add_collection(PolyCollection(bars, facecolors=shades, lw=0, rasterized=True))
    axes.set(xlim=(0, n), ylim=(levels + 0.5, 0.5), yticks=range(1, levels + 1))
    axes.set(xlabel="nodes, in the tree's order; each bar is a module", ylabel="level")
    return figure


def _matrix(graph: Graph, position: Labels, paths: Labels) -> Figure:
    """The adjacency matrix with node v at ``position[v]``, and the top levels outlined."""
    n, levels = paths.shape
    per_pixel = ceil(n / _MOST_PIXELS)
    side = ceil(n / per_pixel)
    u, v = position[graph.edges] // per_pixel
    image = np.bincount(u * side + v, graph.weights, side * side).reshape(side, side)
    image = np.ma.masked_equal(image + image.T, 0)
    figure = new_figure(7.0, 6.0)
    axes = figure.subplots()
    scale = LogNorm(image.min() / 3, image.max())
    end = side * per_pixel
    shown = axes.imshow(image, "Greys", norm=scale, extent=(0, end, end, 0), interpolation="none")
    if image.min() < image.max():
        label = "weight" if per_pixel == 1 else "weight in a pixel"
        figure.colorbar(shown, label=label, shrink=0.7)
    for level in reversed(range(min(levels, len(_OUTLINE_COLOURS)))):
        # Modules under about two pixels wide would be hidden by their outlines.
        stretches = [(a, b) for a, b in spans(paths[:, level]) if b - a > 2 * per_pixel - 2]
        boxes = [[(a, a), (a, b), (b, b), (b, a), (a, a)] for a, b in stretches]
        colour = _OUTLINE_COLOURS[level]
        axes.add_collection(LineCollection(boxes, colors=colour, linewidths=0.8))
        axes.plot([], [], color=colour, label=f"level {level + 1}")
    axes.set(xlim=(0, n), ylim=(n, 0), xlabel="node", ylabel="node")
    add_legend(axes)
    return figure


def _choice(run: Run) -> Figure:
    size, raw, chance = np.array(run.result["scores"]).T
    figure = new_figure(height=3.4)
    axes = figure.subplots()
    for label, values in {"raw": raw, "rewired": chance, "difference": raw - chance}.items():
        axes.plot(size, values, marker=".", label=label)
    axes.axvline(run.result["neighbours"], color="0.4", linestyle=":", label="chosen")
    axes.set(xlabel="neighbours per point", ylabel="decoding information (bits)")
    add_legend(axes)
    return figure
