"""The nodes and arcs of a graph, just as its file or object lists them."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.grid import Grid, key, parse_grid, table_text
from entrolab.formats.run_folder import read_arrays
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

Layout = Literal["auto", "edges", "matrix", "gml", "graphml", "metis", "mtx"]

_MOST_DECLARED = 50_000_000
_SUFFIXES = {".gml": "gml", ".graphml": "graphml", ".graph": "metis", ".metis": "metis"}
_OPENINGS = {
    "mtx": r"\s*%%MatrixMarket",
    "graphml": r"\s*<(\?xml|graphml)",
    "gml": r"(.*\n){0,9}?\s*graph\s*\[",
}
_TAILS, _HEADS = {"source", "src", "from", "head"}, {"target", "dst", "dest", "to", "tail"}
_END = re.compile(r"#?(from|to|source|target|node|vertex|id|gene|protein|bin)[ _.]?(node)?\w{0,3}")
_WEIGHTS = "weight", "weights", "w", "value", "count", "counts", "score"
_NOT_WEIGHT = re.compile(r".*(time|date|year|type|label|\bid\b|_id).*")


@dataclass(frozen=True)
class Listing:
    source: str
    names: list[str]
    arcs: Labels  # shape (2, rows)
    weights: Array | None
    notes: list[str]
    lines: Any = None  # of each arc
    directed: bool = True  # whether an arc could be meant one way
    symmetric: bool = False  # whether the format lists each edge twice
    in_order: bool = True  # whether the order of ``names`` is meant
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)
    nodes: list[Any] | None = None
    bounds: list[int] | None = None

    def place(self, arc: int) -> str:
        if self.lines is not None:
            return f"{self.source}, line {self.lines[arc]}"
        return f"{self.source}, at {' and '.join(self.names[end] for end in self.arcs[:, arc])}"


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
            return _from_matrix(next(iter(arrays.values()), None), source)
        from scipy.sparse import load_npz

        return _from_matrix(_parsed(lambda: load_npz(path), source), source)
    text = table_text(path)
    if layout == "auto":
        opened = (name for name, start in _OPENINGS.items() if re.match(start, text[:9999], re.I))
        layout = next(opened, _SUFFIXES.get(suffix, "auto"))
    if layout in ("gml", "graphml"):
        return _from_markup(text, source, layout, weight)
    if layout == "metis":
        return _parsed(lambda: _from_metis(text, source), source)
    if layout == "mtx":
        from scipy.io import mminfo, mmread

        if max(_parsed(lambda: mminfo(io.StringIO(text))[:3], source)) > 10 * _MOST_DECLARED:
            raise InputError(f"{source} declares a matrix that is too large")
        matrix = _parsed(lambda: mmread(io.StringIO(text), spmatrix=False), source)
        return _from_matrix(matrix, source, first=1)
    if "{" in text:  # as networkx writes them: 1 2 {'weight': 3}
        wanted = re.escape(weight or "weight")
        text = re.sub(rf"\{{.*'{wanted}': (?:np\.\w+\()?([^,)}}]+).*\}}$", r"\1", text, flags=re.M)
        text = re.sub(r"(?<=[\s,])\{('.*)?\}$", "", text, flags=re.M)
    return _from_grid(parse_grid(text, source), layout, weight, header)


def _parsed(read: Callable[[], Any], source: str) -> Any:
    import networkx as nx

    try:
        return read()
    except InputError:
        raise
    except (
        nx.NetworkXException,
        ValueError,
        LookupError,
        SyntaxError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"{source}: {str(error)[:200]}") from None


def _from_object(graph: Any, layout: Layout, weight: str | None, header: bool | None) -> Listing:
    import pandas as pd

    source = "the graph"
    if hasattr(graph, "is_multigraph"):
        return _from_networkx(graph, source, weight, {node: str(node) for node in graph})
    if hasattr(graph, "detach"):
        graph = graph.detach().cpu().to_dense().numpy()
    if hasattr(graph, "tocoo"):
        return _from_matrix(graph, source)
    if isinstance(graph, pd.DataFrame) and set(graph.index) == set(graph.columns):
        matrix = _from_matrix(graph[graph.index].to_numpy(), source)
        return replace(matrix, names=list(map(str, graph.index)), nodes=list(graph.index))
    frame = _parsed(lambda: pd.DataFrame(graph), source)
    square = frame.shape[0] == frame.shape[1] and not isinstance(graph, pd.DataFrame)
    tuples = isinstance(graph, list) and all(isinstance(row, tuple) for row in graph[:9])
    if layout == "matrix" or (layout == "auto" and square and not tuples):
        return _from_matrix(frame.to_numpy(), source)
    for end in frame.columns[:2]:  # an array with weights holds its ids as floats
        if frame[end].dtype.kind == "f" and (frame[end] % 1 == 0).all():
            frame[end] = frame[end].astype(np.int64)
    named = not isinstance(frame.columns, pd.RangeIndex)
    text = frame.to_csv(sep=";", index=False, header=named, quoting=1)
    listing = _from_edges(parse_grid(text, source), weight, named)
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
        weights = _parsed(lambda: np.array([e[2].get(used, 1) for e in data], float), source)
        bare = sum(used not in edge[2] for edge in data)
        notes = [f"weights from {used!r}" + f", and 1 for {bare:,} edges without" * (bare > 0)]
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
        graph = _parsed(lambda: nx.parse_graphml(text, force_multigraph=True), source)
        names = {node: str(node) for node in graph}
    else:
        text = re.sub(r"^\s*multigraph\s+\d\s*$", "", text, flags=re.M)
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
        graph = _parsed(lambda: nx.parse_gml(text, label="id"), source)
        names = {node: str(label) for node, label in graph.nodes(data="label", default="")}
        if len(set(names.values()) - {""}) < len(names):
            names = {node: str(node) for node in graph}
    return replace(_from_networkx(graph, source, weight, names), nodes=None)


def _from_matrix(matrix: Any, source: str, first: int = 0) -> Listing:
    from scipy.sparse import csr_array, triu

    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] > _MOST_DECLARED:
        raise InputError(f"{source}: an adjacency matrix must be square, not of shape {shape}")
    if matrix.dtype.kind == "c":
        raise InputError(f"{source}: weights must be real")
    rows = _parsed(lambda: csr_array(matrix.astype(float)), source)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    directed = bool((rows != rows.T).nnz)
    entries = rows.tocoo() if directed else triu(rows)
    nodes = list(range(first, first + shape[0]))
    arcs, weighted = np.array(entries.coords, np.int32), bool((entries.data != 1).any())
    notes = ["weights from the matrix" if weighted else "no weights"]
    names = list(map(str, nodes))
    return Listing(source, names, arcs, entries.data, notes, None, directed, True, nodes=nodes)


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


def _from_grid(grid: Grid, layout: str, weight: str | None, header: bool | None) -> Listing:
    matrix = None if layout == "edges" else _as_matrix(grid, certain=layout == "matrix")
    listing = matrix or _from_edges(grid, weight, header)
    skipped = [f"title {title[:30]!r} skipped" for title in grid.titles[:3]]
    return replace(listing, notes=skipped + listing.notes, nodes=None)


def _as_matrix(grid: Grid, certain: bool) -> Listing | None:
    """A square table, with or without names along its top and its side; None for an edge list."""
    if len(grid) > grid.width + 3 and not certain:
        return None
    header, body = grid.below_header()
    if not header and len(grid) == grid.width + 1 > 4:
        header, body = grid.row(0), grid.part(slice(1, None))
    names = header[-len(body) :]
    if body.width == len(body) + 1 and (header or body.is_text()[:, 0].all()):
        side = list(body.words[body.cells[:, 0]])
        if header and sorted(side) != sorted(names):
            if body.width > 3 or certain:
                raise InputError(f"{grid.source}: the names of the rows and the columns differ")
            return None
        order = [1 + names.index(name) for name in side] if header else slice(1, None)
        names, body, certain = side, body.part(slice(None), order), certain or bool(header)
    elif body.width == len(body) + 3 > 6 and body.is_text()[:, 0].all():  # chromosome, start, end
        spans = body.part(slice(None), slice(1, 3)).numbers().astype(int)
        bins = _from_matrix(body.part(slice(None), slice(3, None)).numbers(), grid.source, 1)
        return replace(bins, bounds=[*spans[:, 0].tolist(), int(spans[-1, 1])])
    listed = {*map(key, header)} & (_TAILS | _HEADS) or body.is_text()[:, :2].all()
    if body.width != len(body) or listed:
        if certain or (body.width > 8 and not listed and not header):
            raise InputError(
                f"{grid.source}: a matrix must be square, not {len(body)} by {body.width}"
            )
        return None
    if len(body) <= 3 and not certain:
        values = body.values[body.cells]
        if (values == values.T).all() or not np.diag(values).any():
            raise InputError(
                f"{grid.source} could be a matrix or an edge list; choose --layout matrix or edges"
            )
        return None
    blank = body.cells == 0
    values = replace(body, values=np.r_[0, body.values[1:]]).numbers()
    if (blank & ~blank.T).any() and np.triu(blank, 1).any() == np.tril(blank, -1).any():
        body.numbers()  # blanks are zeros only in a triangle, or on both sides
    if blank[:, -1].sum() == 1 and len(body) > 2 and not blank[-1, -1]:
        body.numbers()  # a short row
    listing = _from_matrix(values, grid.source)
    if len(set(names)) < len(names):
        raise InputError(f"{grid.source}: two rows of the matrix have the same name")
    return replace(listing, names=names or listing.names, lines=body.lines[listing.arcs[0]])


def _from_edges(grid: Grid, weight: str | None, header: bool | None) -> Listing:
    titles, grid = _edge_header(grid, header)
    keys = [key(title).lstrip("#") for title in titles]
    ends = [next((i for i, k in enumerate(keys) if k in words), -1) for words in (_TAILS, _HEADS)]
    others = [i for i in range(grid.width) if keys[i : i + 1] != [""]]  # not a data frame's index
    ends = ends if min(ends) >= 0 else others[:2]
    if len(ends) < 2:
        raise InputError(f"{grid.source}: an edge list needs two ids on a row")
    notes, declared, grid = _without_counts(grid)
    hashed = np.array([word[:1] == "#" for word in grid.words])
    if hashed.any() and np.isfinite(grid.values[grid.cells[:, ends]]).mean() > 0.5:
        grid = grid.part(~hashed[grid.cells[:, 0]])  # among numeric ids, these are comments
    ids = grid.cells[:, ends]
    whole = ids.all(axis=1)  # a row with one id is a node with no edge
    if not whole.all() and (wrong := ~whole & (np.count_nonzero(grid.cells, axis=1) > 1)).any():
        raise InputError(f"{grid.place(wrong.argmax())}: an id is missing")
    used = np.bincount(ids.ravel(), minlength=len(grid.words)) > 0
    used[0] = False
    names = list(grid.words[used])
    _refuse_stray_text(grid, ids, used)
    if declared and all(name.isdecimal() for name in names):
        first = int("0" not in names)
        names += sorted({*map(str, range(first, first + declared))} - {*names})
    if not whole.all():
        notes.append(f"{(~whole).sum():,} rows with one id read as nodes")
        grid, ids = grid.part(whole), ids[whole]
    spare = [i for i in others if i not in ends and grid.cells[:, i].any()]
    column = _weight_column(grid, keys, spare, weight)
    weights = None if column is None else grid.part(slice(None), [column]).numbers("the weight")
    name = "" if column is None else repr(titles[column]) if titles else column + 1
    notes.append("no weights" if column is None else f"weights from column {name}")
    arcs = (np.cumsum(used, dtype=np.int32) - 1)[ids.T]
    weights = weights if weights is None else weights[:, 0]
    return Listing(grid.source, names, arcs, weights, notes, grid.lines, in_order=False)


def _edge_header(grid: Grid, header: bool | None) -> tuple[list[str], Grid]:
    if header is not None:
        return (grid.row(0), grid.part(slice(1, None))) if header else ([], grid)
    top = grid.part(slice(200))
    textual = top.is_text()[len(top) // 2 :, :2].mean() > 0.5
    titles, body = grid.below_header(_TAILS | {"weight"})
    if len(body) and titles and not textual and np.isin(grid.cells[0, :2], body.cells).any():
        return [], grid  # a few named nodes among numbered ones
    if titles or not textual or len(grid) < 2 or np.isin(grid.cells[0, :2], grid.cells[1:]).any():
        return titles, body
    if all(_END.fullmatch(key(word)) for word in grid.row(0)[:2]) and not any(
        _END.fullmatch(key(word)) for word in grid.row(-1)[:2]
    ):
        return grid.row(0), grid.part(slice(1, None))
    if grid.width > 2 and np.isfinite(grid.values[grid.cells[0, 2:]]).any():
        return [], grid
    raise InputError(
        f"{grid.place(0)}: {' '.join(grid.row(0))[:60]!r} could be a header or an edge; "
        "choose --header or --no-header"
    )


def _without_counts(grid: Grid) -> tuple[list[str], int, Grid]:
    """A first row may give the number of nodes, or of nodes and rows, or a matrix's sizes."""
    counts, rest = grid.values[grid.cells[0][grid.cells[0] > 0]], grid.part(slice(1, None))
    if len(rest) < 2 or not len(counts) or not (counts % 1 == 0).all():
        return [], 0, grid
    n = int(counts[0])
    nodes = int(np.count_nonzero(np.bincount(rest.cells[:, :2].ravel())[1:]))
    largest = float(np.nanmax(rest.values[rest.cells[:, :2]], initial=0))
    sized = len(rest) in (counts[-1], 2 * counts[-1]) and (counts[:-1] == n).all()
    plausible = n == nodes or max(largest, nodes) <= n <= min(_MOST_DECLARED, 100 * nodes)
    # Unless it has fewer cells than an edge, or a count beyond every id, it may be an edge.
    distinct = len(counts) < np.count_nonzero(rest.cells[0]) or counts[-1] > largest or n > largest
    if plausible and distinct and (sized or len(counts) == 1):
        return [f"line {grid.lines[0]} read as counts"], n if largest <= n else 0, rest
    return [], 0, grid


def _refuse_stray_text(grid: Grid, ids: Any, used: Any) -> None:
    """A total, a footnote or a second header among numeric ids would become nodes."""
    text = used & np.isnan(grid.values)
    if 0 < text.sum() <= 2 and used.sum() > 8:
        rows = np.flatnonzero(text[ids].any(axis=1))
        if len(rows) == 1 and not np.isfinite(grid.values[ids[rows[0]]]).any():
            shown = " ".join(grid.row(rows[0])).strip()[:60]
            raise InputError(f"{grid.place(rows[0])}: {shown!r} is text, and all other ids are not")


def _weight_column(grid: Grid, keys: list[str], spare: list[int], weight: str | None) -> int | None:
    if weight is not None:
        named = [i for i in spare if key(weight) in (*keys[i : i + 1], str(i + 1))]
        if not named and key(weight) != "none":
            raise InputError(f"{grid.source} has no column {weight!r} beside its ids")
        return named[0] if named else None
    if named := [i for name in _WEIGHTS for i in spare if keys[i : i + 1] == [name]]:
        return named[0]
    text = grid.part(slice(1000)).is_text()
    numeric = [i for i in spare if text[:, i].mean() < 0.5]
    if len(numeric) > 1 or (numeric and keys and _NOT_WEIGHT.fullmatch(keys[numeric[0]])):
        shown = ", ".join(keys[i] if keys else str(i + 1) for i in numeric)[:100]
        raise InputError(
            f"{grid.source}: choose the weights with --weight, from {shown}, or --weight none"
        )
    return numeric[0] if numeric else None
