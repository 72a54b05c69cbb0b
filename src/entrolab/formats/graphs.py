"""Graphs as entrolab holds them, from files and from Python objects."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.graph_files import Layout, read_listing
from entrolab.formats.grid import read_grid
from entrolab.formats.listings import MOST_NODES, Listing
from entrolab.formats.run_folder import as_bytes, from_bytes, read_arrays
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

Repeats = Literal["same", "sum", "mean", "max"]

_LABEL_HEADERS = "id", "node", "name", "label", "class", "target", "group", "community"


@dataclass(frozen=True)
class Graph:
    """Each edge (u, v) once, with u < v unless it is directed, in sorted order."""

    names: list[str]
    edges: Labels  # shape (2, m)
    weights: Array
    notes: list[str] = field(default_factory=list)  # what the reader did
    labels: list[str] | None = None  # known classes; "" where there is none
    chromosome: str | None = None
    bounds: list[int] | None = None  # bin i covers [bounds[i], bounds[i + 1])
    nodes: list[Any] | None = None  # the caller's own objects, which are not saved

    @property
    def degrees(self) -> Array:
        return np.bincount(self.edges.ravel(), np.tile(self.weights, 2), len(self.names))

    def arrays(self) -> dict[str, Any]:
        about = {k: v for k, v in vars(self).items() if k not in ("edges", "weights", "nodes")}
        return {"edges": self.edges, "weights": self.weights, "about": as_bytes(about)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(edges=arrays["edges"], weights=arrays["weights"], **from_bytes(arrays["about"]))


def read_graph(
    source: Any,
    layout: Layout = "auto",
    weight: str | None = None,
    repeats: Repeats = "same",
    header: bool | None = None,
    labels: Any = None,
    ordered: bool = False,
    directed: bool = False,
) -> Graph:
    """Nodes are sorted by id, so that the order of rows is lost; if ``ordered``, they are bins."""
    saved = isinstance(source, str | Path) and Path(source).suffix == ".npz"
    if saved and "about" in (arrays := read_arrays(Path(source))):
        graph, known = Graph.from_arrays(arrays), {}
        if directed:
            edges, weights = np.c_[graph.edges, graph.edges[::-1]], np.tile(graph.weights, 2)
            graph = replace(graph, edges=edges, weights=weights)
    else:
        listing = read_listing(source, layout, weight, header)
        known = listing.attributes
        graph = simplified(_as_bins(listing) if ordered else _sorted(listing), repeats, directed)
    return graph if labels is None else replace(graph, labels=_read_labels(labels, graph, known))


def _sorted(listing: Listing) -> Listing:
    names = listing.names
    keys: list[Any] = names
    if all(name.removeprefix("-").isdecimal() and len(name) < 99 for name in names):
        keys = [(int(name), name) for name in names]
    order = sorted(range(len(names)), key=keys.__getitem__)
    return replace(
        listing,
        names=[names[i] for i in order],
        nodes=listing.nodes and [listing.nodes[i] for i in order],
        arcs=np.argsort(order).astype(np.int32)[listing.arcs],
    )


def _as_bins(listing: Listing) -> Listing:
    """An edge list's ids are bin numbers or coordinates; bins that it skips are put back."""
    if listing.in_order:
        return listing
    if wrong := [name for name in listing.names if not (name.isdecimal() and len(name) < 19)]:
        raise InputError(
            f"{listing.source}: contiguous needs bin numbers or positions as ids, not {wrong[0]!r}"
        )
    positions = np.array(listing.names, np.int64)
    first = int(positions.min())
    step = int(np.gcd.reduce(positions - first)) or 1
    first, step = (first, step) if step >= 100 else (min(first, int(listing.counted)), 1)
    if (count := (int(positions.max()) - first) // step + 1) > MOST_NODES // 10:
        raise InputError(f"{listing.source}: the ids span {count:,} bins; bin the contacts first")
    bounds = range(first, first + step * (count + 1), step)
    return replace(
        listing,
        names=list(map(str, bounds[:-1])),
        nodes=listing.nodes and list(bounds[:-1]),
        arcs=((positions - first) // step).astype(np.int32)[listing.arcs],
        bounds=list(bounds) if step > 1 else None,
        notes=[*listing.notes, f"bins counted from {first}" if step == 1 else f"bins of {step:,}"],
    )


def simplified(listing: Listing, repeats: Repeats, directed: bool = False) -> Graph:
    n, (tails, heads), notes = len(listing.names), listing.arcs, list(listing.notes)
    weights = np.ones(len(tails)) if listing.weights is None else listing.weights
    if n > MOST_NODES:
        raise InputError(f"{listing.source} has {n:,} nodes; at most {MOST_NODES:,} are supported")
    if (wrong := np.flatnonzero(~((weights >= 0) & (weights < 1e100)))).size:
        cause = "is negative" if weights[wrong[0]] < 0 else "is not a number below 1e100"
        raise InputError(f"{listing.place(wrong[0])}: the weight {weights[wrong[0]]:g} {cause}")
    if loops := int((tails == heads).sum()):
        notes.append(f"{loops:,} loops dropped")
    rows = np.flatnonzero(tails != heads)
    tails, heads = tails[rows], heads[rows]
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    elif not listing.directed:
        rows, tails, heads = np.tile(rows, 2), np.r_[tails, heads], np.r_[heads, tails]
    pairs = tails.astype(np.int64) * n + heads
    order = (
        np.lexsort((weights[rows], pairs)) if repeats != "same" else pairs.argsort(kind="stable")
    )
    rows, pairs = rows[order], pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    merged = _merged(listing, rows, weights[rows], firsts, repeats)
    if repeated := len(pairs) - len(firsts):
        how = {"same": "counted once", "sum": "added"}.get(repeats, f"merged by their {repeats}")
        notes += [f"{repeated:,} repeated or reversed rows {how}"] * (not listing.symmetric)
    if zeros := int((merged == 0).sum()):
        notes.append(f"{zeros:,} edges of weight 0 dropped")
    if not merged.any():
        raise InputError(f"{listing.source} has no edges between different nodes")
    edges = np.array(np.divmod(pairs[firsts][merged > 0], n), np.int32)
    if isolated := int((np.bincount(edges.ravel(), minlength=n) == 0).sum()):
        notes.append(f"{isolated:,} isolated nodes kept")
    weights = merged[merged > 0]
    return Graph(
        listing.names,
        edges,
        weights,
        notes,
        None,
        listing.chromosome,
        listing.bounds,
        listing.nodes,
    )


def _merged(listing: Listing, rows: Any, weights: Array, firsts: Any, repeats: Repeats) -> Array:
    if not len(firsts):
        return weights
    if repeats in ("sum", "mean"):
        counts = np.diff(firsts, append=len(weights)) if repeats == "mean" else 1
        return np.add.reduceat(weights, firsts) / counts
    high, low = np.maximum.reduceat(weights, firsts), np.minimum.reduceat(weights, firsts)
    if repeats == "same" and (clash := np.flatnonzero(high - low > 1e-9 * high)).size:
        row = rows[firsts[clash[0]] : firsts[clash[0]] + 2].max()
        a, b = (listing.names[end] for end in listing.arcs[:, row])
        raise InputError(
            f"{listing.place(row)}: the edge between {a!r} and {b!r} has the weights "
            f"{low[clash[0]]:g} and {high[clash[0]]:g}; choose --repeats sum, mean or max"
        )
    return high


def _read_labels(labels: Any, graph: Graph, attributes: dict[str, dict[str, str]]) -> list[str]:
    if isinstance(labels, str) and labels in attributes:
        known = attributes[labels]
    elif isinstance(labels, str | Path):
        if attributes and not Path(labels).exists():
            raise InputError(f"{labels} is no file, nor a node attribute: {', '.join(attributes)}")
        _, grid = read_grid(Path(labels)).below_header(_LABEL_HEADERS)
        if grid.width != 2:
            raise InputError(f"{labels} must have two columns, node and label, not {grid.width}")
        known = dict(grid.words[grid.cells])
        if len(known) < len(np.unique(grid.cells, axis=0)):
            raise InputError(f"{labels} gives a node two different labels")
    elif hasattr(labels, "items"):
        known = {str(node): str(label) for node, label in labels.items()}
    elif np.shape(labels) == (len(graph.names),) and graph.names[-1] == str(len(labels) - 1):
        known = {str(node): str(label) for node, label in enumerate(labels)}
    else:
        raise InputError("labels must be a file, a node attribute or a mapping from nodes")
    found = [known.get(name, "") for name in graph.names]
    if not any(found):
        raise InputError(f"labels: none is for a node of the graph, such as {graph.names[0]!r}")
    return found
