"""Graphs from files of each format, and from Python objects."""

import io
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.graph_tables import from_edges, from_grid
from entrolab.formats.grid import key, parse_grid, table_text
from entrolab.formats.listings import MOST_NODES, Listing, from_matrix, parsed
from entrolab.formats.run_folder import read_arrays

Layout = Literal["auto", "edges", "matrix", "gml", "graphml", "metis", "mtx"]

_SUFFIXES = {".gml": "gml", ".graphml": "graphml", ".graph": "metis", ".metis": "metis"}
_OPENINGS = {
    "mtx": r"\s*%%MatrixMarket",
    "graphml": r"\s*<(\?xml|graphml)",
    "gml": r"(.*\n){0,9}?\s*graph\s*\[",
}


def read_listing(source: Any, layout: Layout, weight: str | None, header: bool | None) -> Listing:
    if isinstance(source, str | Path):
        listing = _from_file(Path(source), layout, weight, header)
    else:
        listing = _from_object(source, layout, weight, header)
    if key(weight) == "none" and weight is not None:
        kept = slice(None) if listing.weights is None else listing.weights != 0
        notes = [note for note in listing.notes if "weight" not in note] + ["weights ignored"]
        return replace(listing, arcs=listing.arcs[:, kept], weights=None, notes=notes)
    return listing


def _from_file(path: Path, layout: str, weight: str | None, header: bool | None) -> Listing:
    source, suffix = str(path), path.suffix.lower()
    if suffix in (".npy", ".npz"):
        arrays = read_arrays(path)
        if "format" not in arrays:
            return from_matrix(next(iter(arrays.values()), None), source)
        from scipy.sparse import load_npz

        return from_matrix(parsed(lambda: load_npz(path), source), source)
    text = table_text(path)
    if layout == "auto":
        opened = (name for name, start in _OPENINGS.items() if re.match(start, text[:9999], re.I))
        layout = next(opened, _SUFFIXES.get(suffix, "auto"))
    if layout in ("gml", "graphml"):
        return _from_markup(text, source, layout, weight)
    if layout == "metis":
        return parsed(lambda: _from_metis(text, source), source)
    if layout == "mtx":
        from scipy.io import mminfo, mmread

        if max(parsed(lambda: mminfo(io.StringIO(text))[:3], source)) > 10 * MOST_NODES:
            raise InputError(f"{source} declares a matrix that is too large")
        matrix = parsed(lambda: mmread(io.StringIO(text), spmatrix=False), source)
        listing = from_matrix(matrix, source, first=1)
        if hasattr(matrix, "coords") and matrix.nnz > matrix.tocsr().nnz:  # it repeats an entry
            arcs, weights = np.array(matrix.coords), matrix.data.astype(float)
            half = (arcs[0] < arcs[1]) | ("general" in text.partition("\n")[0].lower())
            return replace(listing, arcs=arcs[:, half], weights=weights[half], symmetric=False)
        return listing
    if re.match(r"(\s*[%c] .*\n)*\s*(\*(vertices|network)|p (edge|sp|col) )", text[:9999], re.I):
        raise InputError(f"{source}: Pajek and DIMACS files are not read; save it as an edge list")
    if "{" in text:  # as networkx writes them: 1 2 {'weight': 3}
        wanted = re.escape(weight or "weight")
        text = re.sub(rf"\{{.*'{wanted}': (?:np\.\w+\()?([^,)}}]+).*\}}$", r"\1", text, flags=re.M)
        text = re.sub(r"(?<=[\s,])\{('.*)?\}$", "", text, flags=re.M)
    return from_grid(parse_grid(text, source), layout, weight, header)


def _from_object(graph: Any, layout: Layout, weight: str | None, header: bool | None) -> Listing:
    import pandas as pd

    source = "the graph"
    if hasattr(graph, "is_multigraph"):
        return _from_networkx(graph, source, weight, {node: str(node) for node in graph})
    if hasattr(graph, "detach"):
        graph = graph.detach().cpu().to_dense().numpy()
    if hasattr(graph, "tocoo"):
        return from_matrix(graph, source)
    if isinstance(graph, pd.DataFrame) and set(graph.index) == set(graph.columns):
        matrix = from_matrix(graph[graph.index].to_numpy(), source)
        return replace(matrix, names=list(map(str, graph.index)), nodes=list(graph.index))
    if not hasattr(graph, "shape") and not isinstance(graph, dict):  # as from edges(data=True)
        wanted, rows = weight or "weight", parsed(lambda: list(graph), source)
        annotated = rows and isinstance(rows[0], tuple) and isinstance(rows[0][-1], dict)
        graph = [(u, v, data.get(wanted, 1)) for u, v, data in rows] if annotated else rows
    frame = parsed(lambda: pd.DataFrame(graph), source)
    square = frame.shape[0] == frame.shape[1] and not isinstance(graph, pd.DataFrame)
    tuples = isinstance(graph, list) and all(isinstance(row, tuple) for row in graph[:9])
    if layout == "matrix" or (layout == "auto" and square and not tuples):
        return from_matrix(frame.to_numpy(), source)
    for end in frame.columns[:2]:  # an array with weights holds its ids as floats
        if frame[end].dtype.kind == "f" and (frame[end] % 1 == 0).all():
            frame[end] = frame[end].astype(np.int64)
    named = not isinstance(frame.columns, pd.RangeIndex)
    text = frame.to_csv(sep=";", index=False, header=named, quoting=1)
    listing = from_edges(parse_grid(text, source), weight, named)
    objects = {str(node): node for end in frame for node in frame[end].unique().tolist()[::-1]}
    objects |= {str(node): node for end in frame.columns[:2] for node in frame[end].tolist()}
    return replace(listing, nodes=[objects.get(name, name) for name in listing.names])


def _from_networkx(graph: Any, source: str, weight: str | None, names: dict[Any, str]) -> Listing:
    if len(set(names.values())) < len(names):
        raise InputError(f"{source} has different nodes that are written the same way")
    position, data = {node: i for i, node in enumerate(graph)}, list(graph.edges(data=True))
    present = {name for *_, attributes in data for name in attributes}
    wanted = [weight] if weight else ["weight", "Weight", "value"]
    used = next((name for name in wanted if name in present), None)
    if weight and not used and key(weight) != "none":
        raise InputError(f"{source}: no edge has the attribute {weight!r}")
    weights, notes = None, ["no weights"]
    if used:
        usual = graph.graph.get("edge_default", {}).get(used, 1)
        weights = parsed(lambda: np.array([e[2].get(used, usual) for e in data], float), source)
        bare = sum(used not in edge[2] for edge in data)
        notes = [
            f"weights from {used!r}" + f", and {usual} for {bare:,} edges without" * (bare > 0)
        ]
    attributes: dict[str, dict[str, str]] = {}
    for node, values in graph.nodes(data=True):
        for name, value in values.items():
            attributes.setdefault(str(name), {})[names[node]] = str(value)
    arcs = np.array([(position[u], position[v]) for u, v, _ in data], np.int32).reshape(-1, 2).T
    return Listing(
        source,
        list(names.values()),
        arcs,
        weights,
        notes,
        directed=graph.is_directed(),
        in_order=not all(name.isdecimal() for name in names.values()),
        attributes=attributes,
        nodes=list(graph),
    )


def _from_markup(text: str, source: str, layout: str, weight: str | None) -> Listing:
    import networkx as nx

    if layout == "graphml":
        graph = parsed(lambda: nx.parse_graphml(text, force_multigraph=True), source)
        names = {node: str(node) for node in graph}
    else:
        text = re.sub(r"^\s*multigraph\s+\d\s*$", "", text, flags=re.M)
        # networkx would read 1e-05 as 1.
        text = re.sub(
            r'("[^"]*")|(?<=\s)([+-]?\d+)(?=[eE][+-]?\d)', lambda m: m[1] or f"{m[2]}.0", text
        )
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
        graph = parsed(lambda: nx.parse_gml(text, label="id"), source)
        names = {node: str(label) for node, label in graph.nodes(data="label", default="")}
        if len(set(names.values()) - {""}) < len(names):
            names = {node: str(node) for node in graph}
    return replace(_from_networkx(graph, source, weight, names), nodes=None)


def _from_metis(text: str, source: str) -> Listing:
    numbered = [(i, line) for i, line in enumerate(text.split("\n"), 1) if line[:1] != "%"]
    (_, top), *rows = numbered[next((k for k, row in enumerate(numbered) if row[1].strip()), 0) :]
    n, m, code, each, *_ = [*map(int, top.split()), 0, 0]
    skipped, stride = code // 100 + (code // 10 % 10) * (each or 1), 1 + code % 10
    if len(rows) < n or any(line.strip() for _, line in rows[n:]):
        raise InputError(f"{source}: its first line declares {n} nodes, each with one line")
    cells = [line.split()[skipped:] for _, line in rows[:n]]
    tails = np.repeat(np.arange(n), [len(row) // stride for row in cells])
    entries = np.array([cell for row in cells for cell in row], float).reshape(-1, stride)
    lines, heads = np.array([i for i, _ in rows])[tails], entries[:, 0] - 1
    if (wrong := np.flatnonzero(~np.isin(heads, np.arange(n)))).size:
        raise InputError(f"{source}, line {lines[wrong[0]]}: neighbours are numbered 1 to {n}")
    if len(tails) + (tails == heads).sum() != 2 * m != 2 * len(tails):
        raise InputError(f"{source} declares {m} edges, but lists {len(tails)} neighbours")
    weights = entries[:, 1] if stride > 1 else None
    notes = ["no weights" if weights is None else "weights from the file"]
    names, arcs = list(map(str, range(1, n + 1))), np.array([tails, heads], np.int32)
    return Listing(source, names, arcs, weights, notes, lines, symmetric=True)
