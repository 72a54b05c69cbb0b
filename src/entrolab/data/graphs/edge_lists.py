"""Tables with one edge a row: which row is a header, and which columns are ends and weights."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from entrolab.data.graphs.listings import Listing
from entrolab.data.tables.cells import (
    Column,
    Mask,
    Table,
    Words,
    factorised,
    has_fractions,
    key,
    twins,
    whole,
)
from entrolab.data.tables.margins import (
    EITHER,
    INDEX_HEADINGS,
    LEAST_RISING,
    NO,
    TOP,
    YES,
    Choices,
    has_blank_corner,
    index_choices,
    is_numbering,
    numeric_columns,
    rises,
)
from entrolab.errors import Ambiguous, InputError
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

_TAILS, _HEADS = {"source", "src", "from", "head"}, {"target", "dst", "dest", "to", "tail"}
_END = re.compile(r"(from|to|source|target|node|vertex|id|gene|protein|bin)[ _.]?(node)?\w{0,4}")
_WEIGHTS = "weight", "weights", "w", "value", "count", "counts", "score", "n", "freq"
_NOT_WEIGHT = re.compile(
    r".*(time|date|year|type|label|\bid\b|_id|pmid|key|[pq].?val|padj|fdr|dist).*|[pq]"
)
_NOT_END = {"weight", "weights", "edge", "edge_id", "id"}
_MOST_UNNAMED_COLUMNS = 4  # a wider table of numbers is more likely a faulty matrix
_FEW_ROWS = 4  # so few show no pattern in their ids
_MOST_DECLARED_PER_NODE = 100  # a number that is larger than this for each node is no count of them


def named_ends(titles: Sequence[str]) -> list[int] | None:
    """The columns of ids, if they have names such as source and target, or node1 and node2."""
    keys = [key(title) for title in titles]
    tails = [j for j, name in enumerate(keys) if name in _TAILS]
    heads = [j for j, name in enumerate(keys) if name in _HEADS]
    if tails and heads:
        return [tails[0], heads[0]]
    for j, (left, right) in enumerate(pairwise(keys)):
        unnamed = re.fullmatch(r"[vx]?\d", left)  # V1, V2 is what R calls any columns
        if len(left) == len(right) and not unnamed:
            differences = [a + b for a, b in zip(left, right, strict=True) if a != b]
            if differences in (["01"], ["12"], ["ab"], ["uv"]):
                return [j, j + 1]
    return None


def edge_header_choices(sheet: Table) -> Choices:
    """Whether the first row of an edge list is a header."""
    words, text, first = sheet.labels(0), sheet.is_text(TOP), sheet.values[0]
    keys = {key(word) for word in words}
    if keys & _TAILS and keys & _HEADS:
        return YES
    if len(sheet) == 1:
        return NO
    numeric = numeric_columns(sheet)
    worded = text[1:].any(axis=0) & ~numeric
    if has_blank_corner(sheet.part(TOP).with_header()) or (sheet.quoted_top and numeric.any()):
        return YES
    above_numbers = text[0] & numeric
    if above_numbers[2:].any():  # a word above the weights
        return YES
    if above_numbers[0] and sheet.width > 2 and key(words[0]) in INDEX_HEADINGS | _NOT_END:
        return YES
    if is_numbering(first, 0) and sheet.width > 1:  # pandas's header, or the edge from 0 to 1
        if worded.any():
            return YES
        return NO if sheet.dialect.separator == " " or sheet.dialect.skip else EITHER

    # The ids are in two of the first three columns.
    ids = words[:3][text[0, :3]][:2]
    if not len(ids):
        short_header = sheet.width > 2 and not words[-1] and is_numbering(first[:-1], 0)
        return YES if short_header else NO
    if set(ids) & set(sheet.labels(slice(1, None), slice(3)).ravel()):
        return NO  # the words recur as nodes
    if not worded[:3].any():
        return YES if len(ids) == 2 else EITHER
    if np.isfinite(first[2:]).any():  # a weight, or the 0 that pandas calls a column
        return EITHER if words[-1] == "0" else NO
    return YES if _name_ends(words) and not _name_ends(sheet.labels(-1)) else EITHER


def _name_ends(row: Words) -> bool:
    return all(_END.fullmatch(key(word)) for word in row[:2])


def edge_index_choices(table: Table) -> Choices:
    """Whether the first column numbers the edges."""
    if table.width < 3:
        return NO
    if (index := index_choices(table)) != NO or named_ends(table.header or ()):
        return index
    first, second, third = table.values[TOP, :3].T
    counts = is_numbering(first, 0) or is_numbering(first, 1)
    if not (counts or (len(first) >= LEAST_RISING and rises(first))):
        return NO
    if table.header and key(table.header[0]) in _NOT_END:
        return YES
    if not table.from_file:
        return NO
    by_a_frame = table.dialect.separator != " " or table.quoted_side
    is_path = (second == first + 1).all()
    long_count = counts and len(first) > _FEW_ROWS and not is_path
    if (by_a_frame or long_count) and not has_fractions(third):
        return EITHER
    return EITHER if table.is_text(TOP, slice(1, 3)).all() else NO


def from_edges(table: Table, ends: list[int], weight: str | None, masked: bool) -> Listing:
    """A table's rows as arcs. A row with one id is a node with no edge.

    Args:
        ends: The columns of the tails and of the heads.
        weight: The column of the weights as the user named it, or None to look for one.
        masked: Whether a missing weight is NaN, and no error.
    """
    numeric = np.isfinite(table.values[:, ends])
    names, nodes, arcs = _numbered_nodes(table, ends, numeric)
    _refuse_stray_text(table, ends, numeric)
    notes = [] if numeric.all() else twins(["", *names])  # a "." may be meant as a blank
    complete = np.all(arcs >= 0, axis=0)
    if not complete.all():
        lone = np.count_nonzero(table.labels(~complete) != "", axis=1) == 1
        if not lone.all():
            row = np.flatnonzero(~complete)[~lone][0]
            raise InputError(f"{table.place(row)}: an id is missing")
        notes.append(f"{len(lone):,} rows with one id read as nodes")
        table, arcs = table.part(complete), arcs[:, complete]
    if not len(table):
        raise InputError(f"{table.source} has no edges")
    spare = [j for j in range(table.width) if j not in ends]
    column = _weight_column(table, spare, weight)
    table.leave_out([j for j in spare if j != column])
    weights = None if column is None else _weights(table, column, masked)
    notes.append("no weights" if column is None else f"weights from {table.title(column)}")
    return Listing(
        table.source, names, arcs, weights, notes, table.lines, in_order=False, nodes=nodes
    )


def _numbered_nodes(
    table: Table, ends: list[int], numeric: Mask
) -> tuple[list[str], list[object] | None, Labels]:
    """The nodes' names, the caller's own objects if any, and the arcs, with -1 for a blank id."""
    cells = np.concatenate([table.cells.iloc[:, j].to_numpy() for j in ends])
    codes, distinct = factorised(cells.reshape(2, -1))
    labels = [table.label(cell) for cell in distinct]
    if 2 * numeric.sum() > numeric.size:
        labels = [whole(label) if "." in label or "+" in label else label for label in labels]
    # Different cells may have one label. The blank comes first, so that it is numbered -1.
    places, blank_and_names = factorised(np.array(["", *labels], object))
    arcs = places[1:].astype(np.int32)[codes] - 1
    names = list(blank_and_names[1:])
    if table.from_file:
        return names, None, arcs
    nodes = [node for node, label in zip(distinct.tolist(), labels, strict=True) if label]
    if len(names) < len(nodes):
        raise InputError(f"{table.source} has different nodes that are written the same way")
    nodes = [int(node) if isinstance(node, float) and node.is_integer() else node for node in nodes]
    return names, nodes, arcs


def _weights(table: Table, column: int, masked: bool) -> Array:
    if not masked:
        return table.numbers([column])[:, 0]
    gaps = np.isnan(table.values[:, [column]]) & ~table.is_text(columns=[column])
    return np.where(gaps, np.nan, table.numbers([column], empty=gaps))[:, 0]


def end_columns(table: Table, asked: Sequence[Column] | None, certain: bool) -> list[int]:
    """The columns of the tails and of the heads.

    Args:
        asked: Those that the user has named.
        certain: Whether the user has said that this is an edge list.
    """
    if asked:
        ends = [table.find(column) for column in asked]
        if len(ends) != 2 or ends[0] == ends[1]:
            raise InputError("ends: name two different columns")
        return ends
    if table.width < 2:
        raise InputError(f"{table.source}: an edge list needs two ids on a row")
    text = table.is_text(TOP)
    if named := named_ends(table.header or ()):
        # In TF, Target, Source the source is where the edge was found.
        tails, heads = (set(table.labels(TOP, j)) for j in named)
        for j in range(min(named)):
            if not text[:, j].any():
                continue
            if not tails & heads or (tails | heads) & set(table.labels(TOP, j)):
                raise _which_ends(table)
        return named
    if table.width == 2:
        return [0, 1]
    if not certain:
        _refuse_other_layouts(table, text)
    return _unnamed_ends(table, text)


def _first_three_columns(table: Table) -> list[set[str]]:
    return [set(table.labels(TOP, j)) - {""} for j in range(3)]


def _refuse_other_layouts(table: Table, text: Mask) -> None:
    """Raise if a table of three or more columns may be no edge list. ``text`` is of its top."""
    if table.width > _MOST_UNNAMED_COLUMNS and not text[:, 1:].any():
        raise InputError(
            f"{table.source} is {len(table):,} by {table.width:,}, and a matrix must be square; "
            "if its rows are edges, or nodes with their neighbours, add --layout edges or adjlist"
        )
    if table.header:
        return
    if len(table) == 2 and text.all():
        raise Ambiguous(
            f"{table.source} has two rows; if they are the tails and the heads, transpose it, "
            "and if each is an edge add --layout edges"
        )
    first, second, third = _first_three_columns(table)
    lengths = set(np.count_nonzero(table.labels(TOP) != "", axis=1))
    ragged = len(lengths - {1}) > 1
    neighbours = text[:, 2].any() or 2 * len(third & (first | second)) > len(third)
    if ragged and neighbours and len(first) == len(text):
        raise Ambiguous(
            f"{table.source} has rows of different lengths; if each is a node and its "
            "neighbours, choose --layout adjlist, and otherwise --layout edges"
        )


def _unnamed_ends(table: Table, text: Mask) -> list[int]:
    """The first two of three or more columns, unless something speaks against them."""
    first, second, third = _first_three_columns(table)
    third_has_ids = text[:, 2].any() and not first & second and third & (first | second)
    if third_has_ids and not table.header and text[:, :3].all() and not third & second:
        return [0, 2]  # the kind of link is between them, as in SIF
    measured = [has_fractions(table.values[TOP, j]) and not text[:, j].any() for j in (0, 1)]
    first_is_no_end = table.header and key(table.header[0]) in _NOT_END - {"id"}
    if third_has_ids or first_is_no_end or measured[0] != measured[1]:
        raise _which_ends(table)
    return [0, 1]


def _which_ends(table: Table) -> Ambiguous:
    titles = table.titles()
    return Ambiguous(
        f"{table.source}: which two of the columns {', '.join(titles):.100} hold the ids? "
        "Name them with --ends"
    )


def declared_nodes(sheet: Table) -> int | None:
    """The number of nodes, if the first row gives it: alone, with the edges', or as two sizes."""
    counts, rest = sheet.values[0][sheet.labels(0) != ""], sheet.values[1:]
    if len(rest) < 2 or sheet.quoted_top or not (counts % 1 == 0).all() or not counts[0] > 1:
        return None
    declared = int(counts[0])
    counts_rows = len(rest) in (counts[-1], 2 * counts[-1])  # each edge may be listed both ways
    if len(counts) > 1 and not (counts_rows and (counts[:-1] == declared).all()):
        return None
    shorter = len(counts) < np.count_nonzero(sheet.labels(1) != "")
    if shorter and rest.shape == (declared, declared):
        return declared
    listed = len(set(sheet.labels(slice(1, None), slice(2)).ravel()) - {""})
    largest = float(np.nanmax(rest[:, :2], initial=0))
    covers_ids = max(largest, listed) <= declared <= _MOST_DECLARED_PER_NODE * listed
    if not (declared == listed or covers_ids):
        return None
    if shorter or counts[-1] > max(largest, declared):  # so the row is no edge
        return declared
    if declared == listed:
        raise Ambiguous(
            f"{sheet.place(0)} could be counts or an edge; choose --header (skip it) or --no-header"
        )
    return None


def _refuse_stray_text(table: Table, ends: list[int], numeric: Mask) -> None:
    """A total, a footnote or a second header among numeric ids would become nodes."""
    worded = np.flatnonzero(~numeric.any(axis=1))
    only_one = len(worded) == 1 and (~numeric).sum() == 2
    if table.from_file and only_one and len(table) > _FEW_ROWS:
        shown = " ".join(table.labels(worded[0])).strip()
        raise InputError(f"{table.place(worded[0])}: {shown!r:.60} is text, and no other id is")
    if 0 < (~numeric).sum() < numeric.sum() and not table.is_text(columns=ends).any():
        missing = ~numeric & (table.labels(columns=ends) != "")  # and so would NA
        if missing.any():
            raise InputError(f"{table.place(np.argwhere(missing)[0, 0])}: an id is missing")


def _weight_column(table: Table, spare: list[int], weight: str | None) -> int | None:
    """Of the ``spare`` columns: the one asked for, one named for weights, or the only numbers."""
    if weight is not None:
        if key(weight) == "none":
            return None
        if (column := table.find(weight)) not in spare:
            raise InputError(f"{table.source}: {table.title(column)} holds ids, not weights")
        return column
    keys = [key(title) for title in table.header or [""] * table.width]
    if named := [j for name in _WEIGHTS for j in spare if keys[j] == name]:
        return named[0]
    numbers, text = np.isfinite(table.values).sum(axis=0), table.is_text(TOP).sum(axis=0)
    spare = [j for j in spare if keys[j] not in _NOT_END]
    numeric = [j for j in spare if numbers[j] and 2 * text[j] <= min(len(table), TOP.stop)]
    unlikely = any(_NOT_WEIGHT.fullmatch(keys[j]) or (j > 2 and not keys[j]) for j in numeric)
    if len(numeric) > 1 or unlikely:
        shown = ", ".join(keys[j] or str(table.position(j)) for j in numeric)
        raise Ambiguous(
            f"{table.source}: if one of the columns {shown:.100} holds the strength of each edge, "
            "name it with --weight; otherwise add --weight none"
        )
    return numeric[0] if numeric else None
