"""Graphs from files of each format, and from Python objects."""

import io
import json
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np

from entrolab.data.graphs.listings import (
    Listing,
    from_edge_index,
    from_matrix,
    parsed,
    require_listed,
)
from entrolab.data.graphs.tables import OPENING, GraphReader, refuse_weight
from entrolab.data.run_folder import ARRAY_SUFFIXES, read_arrays
from entrolab.data.tables.cells import key
from entrolab.data.tables.dialects import Dialect, Reading, refuse_options
from entrolab.data.text import read_saved_text
from entrolab.errors import InputError
from entrolab.information.vectors import Array

if TYPE_CHECKING:
    import networkx as nx
    from scipy.sparse import sparray

FORMATS = ("adjlist", "gexf", "gml", "graphml", "json", "metis", "mtx", "pajek")

_SUFFIXES = {f".{name}": name for name in FORMATS} | {".graph": "metis"}
_OPENINGS = {
    "mtx": r"\s*%%MatrixMarket",
    "gexf": r"\s*(<[?!].*?>\s*)*<gexf",
    "graphml": r"\s*<(\?xml|graphml)",
    "gml": r"([^\n]*\n){0,9}?\s*graph\s*\[",
    "json": r'\s*\{\s*"',
    "pajek": r"(\s*[%#][^\n]*\n)*\s*\*(vertices|network)\b",
    "dimacs": r"(c[^\n]*\n|\n)*p (edge|sp|col) \d",
}


def read_listing(source: object, reader: GraphReader) -> Listing:
    """From a file or a Python object. ``reader`` has the user's options, and reads any table."""
    if isinstance(source, str | Path):
        return replace(_from_file(Path(source), reader), nodes=None)
    return _from_object(source, reader.what, reader)


def _from_file(path: Path, reader: GraphReader) -> Listing:
    source = str(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in ARRAY_SUFFIXES:
        return _from_object(_graph_array(path), source, reader)
    if suffix in (".cool", ".mcool", ".hic"):
        raise InputError(f"{source}: dump one chromosome as text first, as cooler dump --join does")
    if suffix == ".xlsx":
        return reader.read(path)
    text, encoding = read_saved_text(path, reader.most_bytes)
    layout = reader.given.layout or _format(text, suffix)
    if layout == "dimacs":
        raise InputError(f"{source}: DIMACS files are not read; save it as an edge list")
    if layout not in FORMATS:
        return reader.read_text(text, source, encoding)
    allowed = ("layout", "separator") if layout == "adjlist" else ("layout",)
    reader.given.refuse(f"the layout {layout}", but=allowed)
    refuse_options(f"the layout {layout}", ends=reader.ends)
    used = Dialect(reader.given.separator, layout=layout)
    reader.intake.readings.append(Reading(source, used, encoding=encoding))
    return _from_format(text.replace("\r\n", "\n"), source, layout, reader)


def _format(text: str, suffix: str) -> str | None:
    """By how the text opens, or else by the file's name. None for a table."""
    for name, opening in _OPENINGS.items():
        if re.match(opening, text[:OPENING], re.I | re.S):
            return name
    return _SUFFIXES.get(suffix)


def _from_format(text: str, source: str, layout: str, reader: GraphReader) -> Listing:
    if layout in ("metis", "mtx"):
        refuse_weight(reader.weight, f"the layout {layout}")
        read = _from_metis if layout == "metis" else _from_mtx
        return parsed(lambda: read(text, source), source)
    graph = parsed(lambda: _parse_with_networkx(text, layout, reader.given.separator), source)
    names = {node: str(node) for node in graph}
    if layout in ("gml", "gexf"):  # their ids are internal, if each node has a label of its own
        labels = {node: str(label) for node, label in graph.nodes(data="label", default="")}
        if len(set(labels.values()) - {""}) == len(labels):
            names = labels
    return _from_networkx(graph, source, reader.weight, names)


def _graph_array(path: Path) -> "Array | sparray":
    """The only array of a file, or else its only square one."""
    arrays = read_arrays(path)
    if {"format", "shape"} <= arrays.keys():
        from scipy.sparse import load_npz

        entries = arrays["data"].size if "data" in arrays else 0
        require_listed(int(np.max(arrays["shape"])), entries, str(path))
        return parsed(lambda: load_npz(path), str(path))
    square = [a for a in arrays.values() if a.ndim == 2 and a.shape[0] == a.shape[1] > 1]
    if any(array.dtype.names for array in arrays.values()) and not square:
        raise InputError(f"{path} holds a structure; save its matrix as a variable of its own")
    if len(arrays) != 1 and len(square) != 1:
        raise InputError(f"{path} must hold one adjacency matrix; it has {', '.join(arrays):.200}")
    return square[0] if square else arrays.popitem()[1]


def _parse_with_networkx(text: str, layout: str, separator: str | None) -> "nx.Graph":
    """Always as a multigraph, so that no repeated edge is dropped unseen."""
    if layout == "adjlist":
        return _parse_adjlist(text, separator)
    if layout == "json":
        return _from_node_link(json.loads(text))
    parse = {
        "pajek": _parse_pajek,
        "gml": _parse_gml,
        "gexf": _parse_gexf,
        "graphml": _parse_graphml,
    }
    return parse[layout](text)


def _parse_adjlist(text: str, separator: str | None) -> "nx.Graph":
    import networkx as nx

    if re.search(r" \{.*\}$", text, re.M):  # one neighbour a line
        lines = (line for line in text.split("\n") if line.strip() and line[0] != "#")
        return nx.parse_multiline_adjlist(lines, create_using=nx.MultiDiGraph)
    past_comments = text.rpartition("#")[2]
    mark = separator or next((mark for mark in "\t;," if mark in past_comments), " ")
    lines = (re.sub(r"(^|\s)#.*", "", line).strip(" \t,;") for line in text.split("\n"))
    rows = ([cell.strip() for cell in line.split(mark) if cell.strip()] for line in lines)
    # No name holds these two marks, so networkx takes the cells just as they are.
    joined = ("\n".join(row) for row in rows if row)
    return nx.parse_adjlist(joined, comments="\0", delimiter="\n", create_using=nx.MultiDiGraph)


def _parse_pajek(text: str) -> "nx.Graph":
    import networkx as nx

    if re.search(r"^\s*\*(edges|arcs)list", text, re.I | re.M):
        raise ValueError("*Edgeslist and *Arcslist are not read; save it with *Edges")
    count = int(re.findall(r"\*vertices\s+(\d+)", text, re.I)[0])
    require_listed(count, text.count("\n"), "the file")
    lines = (line.strip() for line in text.split("\n"))
    text = "\n".join(line for line in lines if line and line[0] not in "%#")
    # networkx needs a line for each vertex, and nothing after their number.
    unlisted = "".join(f"{i} {i}\n" for i in range(1, count + 1))
    text = re.sub(r"(?i)(\*vertices\s+\d+).*\n(?=\*)", lambda m: f"{m[1]}\n{unlisted}", text)
    text = re.sub(r"(?i)(\*vertices\s+\d+).*", r"\1", text)
    return _with_nodes(nx.parse_pajek(text), count)


def _parse_gml(text: str) -> "nx.Graph":
    import networkx as nx

    text = re.sub(r"^\s*multigraph\s+\d\s*$", "", text, flags=re.M)
    # networkx would read 1e-05 as 1.
    text = re.sub(
        r'("[^"]*")|(?<=\s)([+-]?\d+)(?=[eE][+-]?\d)', lambda m: m[1] or f"{m[2]}.0", text
    )
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return nx.parse_gml(text, label="id")


def _parse_gexf(text: str) -> "nx.Graph":
    import networkx as nx

    return nx.read_gexf(io.BytesIO(ElementTree.tostring(_xml_of_one_graph(text))))


def _parse_graphml(text: str) -> "nx.Graph":
    import networkx as nx

    root = _xml_of_one_graph(text)
    (top,) = root.findall("{*}graph")
    for parent in root.findall(".//{*}graph/..")[1:]:  # networkx skips nested graphs
        for nested in parent.findall("{*}graph"):
            top.extend(part for part in nested if part.tag.endswith(("node", "edge")))
            parent.remove(nested)
        parent.attrib.pop("yfiles.foldertype", None)
    return nx.parse_graphml(ElementTree.tostring(root, "unicode"), force_multigraph=True)


def _xml_of_one_graph(text: str) -> ElementTree.Element:
    root = ElementTree.fromstring(text.lstrip())
    if len(root.findall("{*}graph")) != 1:
        raise ValueError("it must hold one graph")
    return root


def _with_nodes(graph: "nx.Graph", count: int) -> "nx.Graph":
    if len(graph) != count:
        cause = "two have the same name" if len(graph) < count else "its edges name others"
        raise ValueError(f"it declares {count} nodes, but {cause}")
    return graph


def _from_object(graph: Any, source: str, reader: GraphReader) -> Listing:
    import networkx as nx

    if isinstance(graph, Mapping):
        graph = parsed(lambda: _from_mapping(graph), source)
    if getattr(graph, "is_sparse", False) is True:  # a tensor
        from scipy.sparse import coo_array

        entries = graph.detach().cpu().coalesce()
        graph = coo_array(
            (entries.values().double().numpy(), entries.indices().numpy()), graph.shape
        )
    is_sparse = hasattr(graph, "tocoo")
    is_geometric = hasattr(graph, "edge_index") and not hasattr(graph, "iloc")
    if isinstance(graph, nx.Graph) or is_sparse or is_geometric:
        agreed = ("layout",) if is_sparse and reader.given.layout == "matrix" else ()
        reader.given.refuse(f"{source}, which is no table", but=agreed)
        refuse_options(f"{source}, which is no table", ends=reader.ends)
        if isinstance(graph, nx.Graph):
            return _from_networkx(graph, source, reader.weight, {node: str(node) for node in graph})
        refuse_weight(reader.weight, source)
        return _from_geometric(graph, source) if is_geometric else from_matrix(graph, source)
    if hasattr(graph, "shape") or isinstance(graph, Mapping):
        return reader.read_object(graph, source)
    return _from_rows(parsed(lambda: list(graph), source), source, reader)


def _from_geometric(data: Any, source: str) -> Listing:
    """PyTorch Geometric's Data, or anything else with an edge_index."""
    weights = getattr(data, "edge_weight", None)
    if weights is not None:
        weights = np.array(weights.tolist(), float)
    index = np.array(data.edge_index.tolist())
    return from_edge_index(index, weights, getattr(data, "num_nodes", None), source)


def _from_rows(rows: list[Any], source: str, reader: GraphReader) -> Listing:
    """Tuples of up to three items are edges, even if they would make a square matrix."""
    if not (rows and all(isinstance(row, tuple) for row in rows) and len(rows[0]) <= 3):
        return reader.read_object(rows, source)
    if rows[0] and isinstance(rows[0][-1], dict):  # as from edges(data=True)
        if not all(len(row) == 3 and isinstance(row[2], dict) for row in rows):
            raise InputError(f"{source}: give every edge as (node, node, attributes), or none")
        wanted = reader.weight or "weight"
        if key(wanted) not in ("none", "weight") and all(wanted not in row[2] for row in rows):
            raise InputError(f"{source}: no edge has the attribute {wanted!r}")
        rows = [(u, v, attributes.get(wanted, 1)) for u, v, attributes in rows]
        reader = replace(reader, weight=None)  # their column has no name
    given = replace(reader.given, layout=reader.given.layout or "edges")
    return replace(reader, intake=replace(reader.intake, given=given)).read_object(rows, source)


def _from_mapping(data: Mapping[Any, Any]) -> object:
    """Node-link data or neighbours by node as a graph, weights by pair as rows; columns stay."""
    import networkx as nx

    if _is_node_link(data):
        return _from_node_link(data)
    if all(isinstance(pair, tuple) and isinstance(w, Real) for pair, w in data.items()):
        return [(*pair, weight) for pair, weight in data.items()]
    if data.keys().isdisjoint(node for row in data.values() for node in row):
        return data
    graph = nx.DiGraph()
    graph.add_nodes_from(data)
    for node, neighbours in data.items():
        for other in neighbours:
            attributes = neighbours[other] if isinstance(neighbours, Mapping) else {}
            if not isinstance(attributes, Mapping):
                attributes = {"weight": attributes}
            graph.add_edge(node, other, **attributes)
    return graph


def _is_node_link(data: object) -> bool:
    return isinstance(data, Mapping) and "nodes" in data and ("edges" in data or "links" in data)


def _from_node_link(data: Any) -> "nx.Graph":
    import networkx as nx

    if not _is_node_link(data):
        raise ValueError("it is not node-link JSON, with nodes and edges or links")
    edges = "edges" if "edges" in data else "links"
    graph = nx.node_link_graph({**data, "multigraph": True}, edges=edges)
    return _with_nodes(graph, len(data["nodes"]))


def _from_networkx(
    graph: "nx.Graph", source: str, weight: str | None, names: dict[Hashable, str]
) -> Listing:
    if len(set(names.values())) < len(names):
        raise InputError(f"{source} has different nodes that are written the same way")
    edges = list(graph.edges(data=True))
    weights, note = _edge_weights(graph, [data for _, _, data in edges], source, weight)
    attributes: dict[str, dict[str, str]] = {}
    for node, values in graph.nodes(data=True):
        for name, value in values.items():
            attributes.setdefault(str(name), {})[names[node]] = str(value)
    position = {node: i for i, node in enumerate(graph)}
    arcs = np.array([(position[u], position[v]) for u, v, _ in edges], np.int32).reshape(-1, 2).T
    return Listing(
        source,
        list(names.values()),
        arcs,
        weights,
        [note],
        directed=graph.is_directed(),
        attributes=attributes,
        nodes=list(graph),
        in_order=not all(name.isdecimal() for name in names.values()),
    )


def _edge_weights(
    graph: "nx.Graph", edges: list[dict[str, object]], source: str, weight: str | None
) -> tuple[Array | None, str]:
    """The weights, from each edge's attributes, and a note of where they were found."""
    present = {name for edge in edges for name in edge}
    wanted = [weight] if weight else ["weight", "Weight", "value"]
    used = next((name for name in wanted if name in present), None)
    if not used:
        if weight and key(weight) != "none":
            raise InputError(f"{source}: no edge has the attribute {weight!r}")
        return None, "no weights"
    default = graph.graph.get("edge_default", {}).get(used, 1)
    weights = parsed(lambda: np.array([edge.get(used, default) for edge in edges], float), source)
    note = f"weights from {used!r}"
    if bare := sum(used not in edge for edge in edges):
        note += f", and {default} for {bare:,} edges without"
    return weights, note


def _from_mtx(text: str, source: str) -> Listing:
    from scipy.io import mminfo, mmread

    rows, columns, entries = mminfo(io.StringIO(text))[:3]
    if entries > len(text):
        raise InputError(f"{source} declares {entries:,} entries, and lists fewer")
    require_listed(max(rows, columns), entries, source)
    matrix = mmread(io.StringIO(text), spmatrix=False)
    listing = from_matrix(matrix, source, first=1)
    if hasattr(matrix, "coords") and matrix.nnz > matrix.tocsr().nnz:  # it repeats an entry
        arcs, weights = np.array(matrix.coords), matrix.data.astype(float)
        listing = replace(listing, arcs=arcs, weights=weights, symmetric=False)
        if "general" not in text.partition("\n")[0].lower():  # SciPy has mirrored each entry
            listing = listing.with_arcs(arcs[0] < arcs[1])
    return listing


def _from_metis(text: str, source: str) -> Listing:
    """A line with the numbers of nodes and edges and a format, and then each node's neighbours."""
    numbered = [(i, line) for i, line in enumerate(text.split("\n"), 1) if line[:1] != "%"]
    start = next((k for k, (_, line) in enumerate(numbered) if line.strip()), 0)
    (_, top), *rows = numbered[start:]
    n, m, code, weights_per_set, *_ = [*map(int, top.split()), 0, 0]
    # The code's digits, 0 or 1, count a node's sizes, its sets of weights, and an edge's weights.
    sizes, weight_sets, edge_weights = code // 100, code // 10 % 10, code % 10
    skipped = sizes + weight_sets * (weights_per_set or 1)
    stride = 1 + edge_weights
    if len(rows) < n or any(line.strip() for _, line in rows[n:]):
        raise InputError(f"{source}: its first line declares {n} nodes, each with one line")
    cells = [line.split()[skipped:] for _, line in rows[:n]]
    tails = np.repeat(np.arange(n), [len(row) // stride for row in cells])
    entries = np.array([cell for row in cells for cell in row], float).reshape(-1, stride)
    heads = entries[:, 0] - 1
    lines = np.array([i for i, _ in rows])[tails]
    if (wrong := np.flatnonzero(~np.isin(heads, np.arange(n)))).size:
        raise InputError(f"{source}, line {lines[wrong[0]]}: neighbours are numbered 1 to {n}")
    listed_twice = len(tails) + (tails == heads).sum() == 2 * m  # but for the loops
    if not (listed_twice or len(tails) == m):
        raise InputError(f"{source} declares {m} edges, but lists {len(tails)} neighbours")
    weights = entries[:, 1] if edge_weights else None
    notes = ["no weights" if weights is None else "weights from the file"]
    names = list(map(str, range(1, n + 1)))
    arcs = np.array([tails, heads], np.int32)
    return Listing(source, names, arcs, weights, notes, lines, symmetric=True)
