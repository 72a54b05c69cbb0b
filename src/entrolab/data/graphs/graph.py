"""Graphs as entrolab holds them, from files and from Python objects."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from entrolab.data.graphs.contact_maps import Binning, as_bins
from entrolab.data.graphs.files import read_listing
from entrolab.data.graphs.listings import MOST_NODES, Listing
from entrolab.data.graphs.tables import GraphReader, refuse_weight
from entrolab.data.run_folder import (
    ARRAY_SUFFIXES,
    as_bytes,
    from_bytes,
    read_array,
    saved_copy,
)
from entrolab.data.tables.cells import Column, Indices, Item, is_absent, key, positions
from entrolab.data.tables.dialects import Intake, refuse_options
from entrolab.data.tables.keyed import read_by_node
from entrolab.errors import InputError
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

Repeats = Literal["same", "sum", "mean", "max"]

_UNSAVED = ("edges", "weights", "nodes", "own_order")
_WEIGHT_LIMIT = 1e100  # so that sums and products of weights stay finite
_SAME_WEIGHT = 1e-9  # the share by which two listings of one edge may differ
_LONGEST_NUMBER = 98  # characters; longer ids are sorted as text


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
    own_order: bool = False  # whether the nodes are in the order of the caller's object

    @property
    def degrees(self) -> Array:
        """The weight of the edges at each node, in either direction."""
        return np.bincount(self.edges.ravel(), np.tile(self.weights, 2), len(self.names))

    def arrays(self) -> dict[str, Array]:
        """The graph as a run saves it, and as ``from_arrays`` takes it."""
        about = {k: v for k, v in vars(self).items() if k not in _UNSAVED}
        return {"edges": self.edges, "weights": self.weights, "about": as_bytes(about)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(edges=arrays["edges"], weights=arrays["weights"], **from_bytes(arrays["about"]))


def read_graph(
    source: object,
    intake: Intake | None = None,
    *,
    weight: str | None = None,
    ends: Sequence[Column] | None = None,
    repeats: Repeats = "same",
    labels: object = None,
    binning: Binning | None = None,
    directed: bool = False,
) -> Graph:
    """A graph from a file, a Python graph, a matrix, a list of edges or a run's own copy.

    Args:
        weight: The column or attribute of the weights, or "none" to ignore them.
        ends: The two columns of ids in an edge list.
        repeats: How to merge the weights of an edge that is listed twice; "same" needs them equal.
        labels: Known classes, as a file, a node attribute, a mapping or an array.
        binning: Makes the nodes the bins of a contact map.
        directed: Keep the arcs' directions. An undirected edge then gives both arcs.

    Returns:
        Bins are in their order, and so are the nodes of a Python graph or matrix. Other nodes are
        sorted by id, so that the order of an edge list's rows is lost.
    """
    intake = intake or Intake()
    known: dict[str, str] = {}
    if arrays := saved_copy(source, "about"):
        own = "a run's own copy of its graph"
        merging = None if repeats == "same" else repeats
        refuse_options(own, ends=ends, repeats=merging, **intake.given.options())
        refuse_weight(weight, own)
        if directed:
            raise InputError(f"{source} has no directions; give the graph's own file")
        listing, known = _saved(arrays, str(source))
    else:
        listing = read_listing(source, GraphReader(intake, weight, ends, binning is not None))
    if weight is not None and key(weight) == "none":
        listing = _unweighted(listing)
    is_networkx = hasattr(source, "is_multigraph")
    ordered = listing.nodes is not None and (listing.in_order or is_networkx)
    if labels is not None:
        known = _read_labels(labels, listing, ordered, intake)
    if binning:
        listing = as_bins(listing, binning, intake)
    elif not (ordered or arrays):
        listing = _sorted(listing)
    graph = replace(simplified(listing, repeats, directed), own_order=ordered)
    if not binning:
        graph = replace(graph, chromosome=None, bounds=None)
    return replace(graph, labels=[known.get(name, "") for name in graph.names] if known else None)


def _saved(arrays: Mapping[str, Array], source: str) -> tuple[Listing, dict[str, str]]:
    """A run's own copy of its graph, and the labels by node."""
    if "edges" not in arrays:
        raise InputError(f"{source} is the input of another command")
    graph = Graph.from_arrays(arrays)
    located = graph.bounds != list(range(len(graph.names) + 1))
    listing = Listing(
        source,
        graph.names,
        graph.edges,
        graph.weights,
        [note for note in graph.notes if not note.endswith(("nodes kept", "--resolution"))],
        in_order=bool(graph.bounds),
        chromosome=graph.chromosome,
        bounds=graph.bounds if located else None,
    )
    return listing, dict(zip(graph.names, graph.labels or (), strict=False))


def _unweighted(listing: Listing) -> Listing:
    if listing.weights is not None:
        listing = listing.with_arcs(np.nan_to_num(listing.weights) != 0)
    notes = [note for note in listing.notes if "weight" not in note]
    return replace(listing, weights=None, notes=[*notes, "weights ignored"])


def _sorted(listing: Listing) -> Listing:
    """With its nodes in the order of their ids: as numbers, if all are whole numbers."""
    names = listing.names
    if all(name.removeprefix("-").isdecimal() and len(name) <= _LONGEST_NUMBER for name in names):
        order = sorted(range(len(names)), key=lambda i: (int(names[i]), names[i]))
    else:
        order = sorted(range(len(names)), key=names.__getitem__)
    return replace(
        listing,
        names=[names[i] for i in order],
        nodes=[listing.nodes[i] for i in order] if listing.nodes else listing.nodes,
        arcs=np.argsort(order).astype(np.int32)[listing.arcs],
    )


def simplified(listing: Listing, repeats: Repeats, directed: bool = False) -> Graph:
    """Without loops and edges of weight 0, and with repeated edges merged."""
    n = len(listing.names)
    if n > MOST_NODES:
        raise InputError(f"{listing.source} has {n:,} nodes; at most {MOST_NODES:,} are supported")
    weights = _checked_weights(listing)
    rows, pairs = _numbered_pairs(listing, directed)
    if repeats == "same":
        order = pairs.argsort(kind="stable")
    else:  # so that a sum's rounding does not depend on the order of the rows
        order = np.lexsort((weights[rows], pairs))
    rows, pairs = rows[order], pairs[order]
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    merged = _merged(listing, rows, weights[rows], firsts, repeats)
    if not merged.any():
        raise InputError(f"{listing.source} has no edges between different nodes")
    edges = np.array(np.divmod(pairs[firsts][merged > 0], n), np.int32)

    how = {"same": "counted once", "sum": "added"}.get(repeats, f"merged by their {repeats}")
    counts = {
        "loops dropped": np.count_nonzero(listing.arcs[0] == listing.arcs[1]),
        f"repeated or reversed rows {how}": 0 if listing.symmetric else len(pairs) - len(firsts),
        "edges of weight 0 dropped": np.count_nonzero(merged == 0),
        "isolated nodes kept": np.count_nonzero(np.bincount(edges.ravel(), minlength=n) == 0),
    }
    return Graph(
        listing.names,
        edges,
        weights=merged[merged > 0],
        notes=listing.notes + [f"{count:,} {what}" for what, count in counts.items() if count],
        chromosome=listing.chromosome,
        bounds=listing.bounds,
        nodes=listing.nodes,
    )


def _checked_weights(listing: Listing) -> Array:
    weights = np.ones(listing.arcs.shape[1]) if listing.weights is None else listing.weights
    usable = (weights >= 0) & (weights < _WEIGHT_LIMIT)
    if not usable.all():
        arc = int(usable.argmin())
        cause = "is negative" if weights[arc] < 0 else "is not a number below 1e100"
        raise InputError(f"{listing.place(arc)}: the weight {weights[arc]:g} {cause}")
    return weights


def _numbered_pairs(listing: Listing, directed: bool) -> tuple[Indices, Labels]:
    """For each arc (u, v) of the graph that is no loop, its row in the listing, and u·n + v."""
    tails, heads = listing.arcs
    rows = np.flatnonzero(tails != heads)
    tails, heads = tails[rows], heads[rows]
    if not directed:
        tails, heads = np.minimum(tails, heads), np.maximum(tails, heads)
    elif not listing.directed:
        rows = np.tile(rows, 2)
        tails, heads = np.r_[tails, heads], np.r_[heads, tails]
    return rows, tails.astype(np.int64) * len(listing.names) + heads


def _merged(
    listing: Listing, rows: Indices, weights: Array, firsts: Indices, repeats: Repeats
) -> Array:
    """One weight for each edge. ``rows`` and ``weights`` run edge by edge, each from its first."""
    if not len(firsts):
        return weights
    if repeats in ("sum", "mean"):
        counts = np.diff(firsts, append=len(weights)) if repeats == "mean" else 1
        return np.add.reduceat(weights, firsts) / counts
    high, low = np.maximum.reduceat(weights, firsts), np.minimum.reduceat(weights, firsts)
    clashes = high - low > _SAME_WEIGHT * high
    if repeats == "same" and clashes.any():
        edge = clashes.argmax()
        second_row = rows[firsts[edge] : firsts[edge] + 2].max()
        a, b = (listing.names[end] for end in listing.arcs[:, second_row])
        raise InputError(
            f"{listing.place(second_row)}: the edge between {a!r} and {b!r} has the weights "
            f"{low[edge]:g} and {high[edge]:g}; choose --repeats sum, mean or max"
        )
    return high


def by_position(
    entries: Sequence[Item], names: list[str], ordered: bool, what: str
) -> dict[str, Item]:
    """An array's entries by node: in the nodes' order if ``ordered``, or else for ids 0, 1, …"""
    if ordered and len(entries) == len(names):
        return dict(zip(names, entries, strict=True))
    numbered = {str(i): entry for i, entry in enumerate(entries)}
    if ordered or not numbered.keys() >= set(names):
        raise InputError(
            f"{what}: an array needs one entry for each node of a Python graph or matrix, or for "
            "each of the ids 0, 1, 2, …; otherwise give a mapping from nodes"
        )
    return {name: numbered[name] for name in names}


def _read_labels(labels: object, listing: Listing, ordered: bool, intake: Intake) -> dict[str, str]:
    """The class of each node that has one."""
    if isinstance(labels, str) and labels in listing.attributes:
        return listing.attributes[labels]
    pairs = list(_nodes_with_labels(labels, listing, ordered, intake))
    if any(isinstance(label, list | Set | np.ndarray) for _, label in pairs):
        raise InputError("labels must give one label for each node, not groups of nodes")
    given = [(node, str(label)) for node, label in pairs if not is_absent(label)]
    names = listing.names
    known: dict[str, str] = {}
    for at, (_, label) in zip(positions([node for node, _ in given], names), given, strict=True):
        if at is not None and known.setdefault(names[at], label) != label:
            raise InputError(f"labels: the node {names[at]!r} has two")
    if not any(known.values()):
        raise InputError(f"labels: none is for a node of the graph, such as {names[0]!r}")
    if len(known) < len(names):
        intake.remarks.append(f"{len(names) - len(known):,} nodes have no label")
    return known


def _nodes_with_labels(
    labels: Any, listing: Listing, ordered: bool, intake: Intake
) -> Iterable[tuple[object, object]]:
    if isinstance(labels, str | Path) and Path(labels).suffix.lower() in ARRAY_SUFFIXES:
        labels = read_array(Path(labels)).squeeze()
    if isinstance(labels, str | Path):
        if listing.attributes and not Path(labels).exists():
            attributes = ", ".join(listing.attributes)
            raise InputError(f"{labels} is no file, nor a node attribute: {attributes}")
        table = read_by_node(Path(labels), listing.names, intake)
        if table.width != 1 or not table.names:
            raise InputError(f"{labels} must have two columns, node and label")
        return zip(table.names, table.labels(columns=0), strict=True)
    is_frame = hasattr(labels, "columns")
    if is_frame and labels.shape[1] in (1, 2):
        return labels.itertuples(index=labels.shape[1] == 1)
    if hasattr(labels, "items") and not is_frame:
        return labels.items()
    if isinstance(labels, list) and all(isinstance(p, tuple) and len(p) == 2 for p in labels):
        return labels
    if isinstance(labels, list | tuple | range) or getattr(labels, "ndim", 0) == 1:
        entries = labels.tolist() if hasattr(labels, "tolist") else labels
        return by_position(entries, listing.names, ordered, "labels").items()
    raise InputError("labels must be a file, a node attribute, a mapping or an array")
