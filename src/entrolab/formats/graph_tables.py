"""Edge lists and adjacency matrices in tables."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.grid import Grid, key
from entrolab.formats.listings import MOST_NODES, Listing, from_matrix

_TAILS, _HEADS = {"source", "src", "from", "head"}, {"target", "dst", "dest", "to", "tail"}
_END = re.compile(r"#?(from|to|source|target|node|vertex|id|gene|protein|bin)[ _.]?(node)?\w{0,3}")
_WEIGHTS = "weight", "weights", "w", "value", "count", "counts", "score"
_NOT_WEIGHT = re.compile(r".*(time|date|year|type|label|\bid\b|_id).*")


def from_grid(grid: Grid, layout: str, weight: str | None, header: bool | None) -> Listing:
    matrix = None if layout == "edges" else _as_matrix(grid, certain=layout == "matrix")
    listing = matrix or from_edges(grid, weight, header)
    skipped = [f"title {' '.join(title.cells)[:30]!r} skipped" for title in grid.titles[:3]]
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
        names = side if names == [f"V{name}" for name in side] else names  # as R writes them
        if header and sorted(side) != sorted(names):
            if body.width > 3 or certain:
                raise InputError(f"{grid.source}: the names of the rows and the columns differ")
            return None
        order = [1 + names.index(name) for name in side] if header else slice(1, None)
        names, body, certain = side, body.part(slice(None), order), certain or bool(header)
    elif body.width == len(body) + 3 > 6 and body.is_text()[:, 0].all():  # chromosome, start, end
        spans = body.part(slice(None), slice(1, 3)).numbers().astype(int)
        bins = from_matrix(body.part(slice(None), slice(3, None)).numbers(), grid.source, 1)
        bounds = [*spans[:, 0].tolist(), int(spans[-1, 1])]
        return replace(bins, bounds=bounds, chromosome=_one_chromosome(body, [0]))
    listed = {*map(key, header[1:])} & (_TAILS | _HEADS) or body.is_text()[:, :2].all()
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
    listing = from_matrix(values, grid.source)
    if len(set(names)) < len(names):
        raise InputError(f"{grid.source}: two rows of the matrix have the same name")
    return replace(listing, names=names or listing.names, lines=body.lines[listing.arcs[0]])


def from_edges(grid: Grid, weight: str | None, header: bool | None) -> Listing:
    titles, grid = _edge_header(grid, header)
    keys = [key(title).lstrip("#") for title in titles]
    others = [i for i in range(grid.width) if keys[i : i + 1] != [""]]  # not a data frame's index
    chromosome, half = None, grid.width // 2
    if grid.width in (5, 7) and all(
        word.startswith("chr") for word in grid.row(0)[: half + 1 : half]
    ):
        chromosome, others = _one_chromosome(grid, [0, half]), [1, half + 1, 2 * half]
    ends = others[:2] if chromosome else _end_columns(grid, keys, others)
    notes, declared, grid = (
        _without_counts(grid) if header is None and not titles else ([], 0, grid)
    )
    if (hashed := np.array([word[:1] == "#" for word in grid.words])).any():
        comments = hashed[grid.cells[:, 0]]  # unless the ids are hashtags
        if comments.mean() < 0.5 and not hashed[grid.cells[:, 1:]].any():
            notes, grid = [*notes, f"{comments.sum():,} comments skipped"], grid.part(~comments)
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
    listing = Listing(grid.source, names, arcs, weights, notes, grid.lines, in_order=False)
    return replace(listing, chromosome=chromosome, counted=bool(declared))


def _end_columns(grid: Grid, keys: list[str], columns: list[int]) -> list[int]:
    if len(columns) < 2:
        raise InputError(f"{grid.source}: an edge list needs two ids on a row")
    ends = [next((i for i, k in enumerate(keys) if k in words), -1) for words in (_TAILS, _HEADS)]
    if min(ends) >= 0:
        return ends
    for a, b in pairwise(columns if keys else []):  # such as node1 and node2
        if keys[a][:-1] == keys[b][:-1] and keys[a][-1] + keys[b][-1] in ("01", "12", "ab", "uv"):
            return [a, b]
    if keys and len(columns) > 2 and keys[columns[0]] in (*_WEIGHTS[:2], "edge", "edge_id"):
        return columns[1:3]
    top = grid.part(slice(9999), columns[:3])
    first, second, *rest = (set(column.tolist()) for column in top.cells.T)
    if rest and first & rest[0] and not first & second and top.is_text()[:, 1:].all():
        return [columns[0], columns[2]]  # the kind of link is between them, as in SIF
    return columns[:2]


def _one_chromosome(grid: Grid, columns: list[int]) -> str:
    names = grid.words[np.unique(grid.cells[:, columns])]
    if len(names) > 1:
        raise InputError(
            f"{grid.source} has {names[0]} and {names[1]}; give one chromosome at a time"
        )
    return re.sub(r"\s", "_", names[0])


def _edge_header(grid: Grid, header: bool | None) -> tuple[list[str], Grid]:
    if header is not None:
        if header and len(grid) < 2:
            raise InputError(f"{grid.source} has no rows below its header")
        titles = [word or str(i + 1) for i, word in enumerate(grid.row(0))]
        titles = grid.row(0) if grid.cells[0, -1] else titles
        return (titles, grid.part(slice(1, None))) if header else ([], grid)
    top = grid.part(slice(200))
    textual = top.is_text()[len(top) // 2 :, :2].mean() > 0.5
    titles, body = grid.below_header(_TAILS | _HEADS | {"weight"}, least=2)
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
    plausible = n == nodes or max(largest, nodes) <= n <= min(MOST_NODES, 100 * nodes)
    if not (plausible and (sized or len(counts) == 1)):
        return [], 0, grid
    if len(counts) < np.count_nonzero(rest.cells[0]) or counts[-1] > max(largest, n):
        return [f"line {grid.lines[0]} read as counts"], n if largest <= n else 0, rest
    if n == nodes:
        raise InputError(
            f"{grid.place(0)} could be counts or an edge; choose --header (skip it) or --no-header"
        )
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
