"""Graphs in tables: edge lists, adjacency matrices, an edge_index, or Hi-C contacts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from entrolab.data.graphs import contact_maps, edge_lists
from entrolab.data.graphs.listings import (
    Listing,
    from_edge_index,
    from_matrix,
    is_index,
    require_listed,
)
from entrolab.data.tables.cells import Column, Mask, Table, are_default_labels, key, positions
from entrolab.data.tables.dialects import AUTO, Dialect, refuse_options
from entrolab.data.tables.margins import (
    EITHER,
    NO,
    TOP,
    YES,
    Choices,
    has_blank_corner,
    header_choices,
    index_choices,
    row_name_choices,
)
from entrolab.data.tables.readers import Reader
from entrolab.data.tables.sheets import parse_sheet
from entrolab.errors import InputError
from entrolab.information.vectors import Array

OPENING = 9999  # the characters at the start of a file that tell its format
_SMALL = 3  # a square table with no more rows than this is as likely to be an edge list
_SPAN = 3  # the columns before a row of a contact map: chromosome, start and end


@dataclass
class GraphReader(Reader[Listing]):
    """Its ``weight`` and ``ends`` are the user's names for columns, as in ``read_graph``."""

    weight: str | None = None
    ends: Sequence[Column] | None = None
    binned: bool = False  # whether it is a contact map, in which NaN marks a masked bin
    layouts = ("edges", "matrix", "edge-index", "contacts")
    what = "the graph"

    def read_text(self, text: str, source: str, encoding: str | None = None) -> Listing:
        text, weighted = _without_attributes(text, self.weight or "weight")
        reader = replace(self, weight=None) if weighted else self  # their column has no name
        return Reader.read_text(reader, text, source, encoding)

    def sheet(self, text: str, source: str, known: Dialect = AUTO) -> Table:
        return parse_sheet(text, source, self.given | known, keep_gaps=self.binned)

    def candidates(self, sheet: Table) -> Iterator[Table]:
        if self.given.header is None:
            sheet = _past_counts(sheet)
        return super().candidates(sheet)

    def headers(self, sheet: Table) -> Choices:
        spare = sheet.width - len(sheet)  # -1 for a square under a header
        if spare == -1 and sheet.width == _SMALL and _is_adjacency(sheet.values[1:]):
            return YES if sheet.is_text(0).any() else EITHER
        could_be_matrix = (
            abs(spare) <= _SPAN
            and sheet.width > _SMALL
            and not sheet.is_text(slice(1, None), slice(2, None)).any()
        )
        if could_be_matrix:
            return self._matrix_headers(sheet, spare)
        return edge_lists.edge_header_choices(sheet)

    def _matrix_headers(self, sheet: Table, spare: int) -> Choices:
        """For a table of numbers that is square, or has ``spare`` more columns than rows."""
        if sheet.is_text(0, slice(1, None)).all() or has_blank_corner(sheet.with_header()):
            return YES if spare <= 0 or edge_lists.edge_header_choices(sheet) != NO else NO
        first_bin_masked = spare == 0 and self.binned and not sheet.labels(0)[0]
        if spare > 0 or first_bin_masked:
            return NO
        if spare == -1 and len(set(sheet.labels(0))) == sheet.width:
            return EITHER
        if sheet.is_text(columns=1).any():  # a second column of ids
            return edge_lists.edge_header_choices(sheet)
        return header_choices(sheet)

    def likely_layouts(self, table: Table) -> Sequence[str]:
        if self.ends:
            return ["edges"]
        if contact_maps.dump_width(table) or contact_maps.named_columns(table):
            return ["contacts"]
        spare = table.width - len(table)
        if abs(spare) <= _SPAN and _header_names_rows(table):
            return ["matrix"]
        if len(table) == 2 and spare > 0 and not table.header and (table.values % 1 == 0).all():
            return _layouts_of_two_rows(table)
        if 0 <= spare <= _SPAN and not table.is_text(columns=slice(spare, None)).any():
            return _layouts_of_square(table, spare)
        return ["edges"]

    def row_names(self, table: Table, layout: str) -> Choices:
        if layout == "edges":
            return edge_lists.edge_index_choices(table)
        if layout != "matrix":
            return index_choices(table)
        spare = table.width - len(table)
        if spare == _SPAN:
            return NO
        if table.is_text(columns=0).any():
            return YES
        return YES if spare > 0 and row_name_choices(table) != NO else NO

    def problem(self, table: Table, layout: str) -> Listing:
        if layout == "edges":
            ends = edge_lists.end_columns(table, self.ends, self.given.layout == "edges")
            listing = edge_lists.from_edges(table, ends, self.weight, self.binned)
            return _completed(listing, table.declared_size)
        refuse_options(f"the layout {layout}", ends=self.ends)
        if layout == "contacts":
            return contact_maps.from_dump(table, self.weight, self.binned)
        refuse_weight(self.weight, f"the layout {layout}")
        if layout == "edge-index":
            return from_edge_index(table.numbers(), None, None, table.source)
        return self._matrix(table)

    def _matrix(self, table: Table) -> Listing:
        if table.names:
            table = table.without_totals(across=True)
        n, spare = len(table), table.width - len(table)
        spans = table.part(columns=slice(_SPAN)) if spare == _SPAN else None
        if spare == 1 and table.names and table.is_text(columns=0).all():  # HOMER names rows twice
            table.leave_out([0])
        elif spare and not spans:
            raise InputError(f"{table.source}: a matrix must be square, not {n} by {table.width}")
        table = table.part(columns=slice(spare, None))
        nodes, order = _matrix_nodes(table)
        table = table.part(columns=order)
        weights = table.numbers(empty=self._empty(table))
        listing = from_matrix(weights, table.source, first=1 if spans else 0)
        if table.lines is not None:
            listing = replace(listing, lines=table.lines[listing.arcs[0]], nodes=None)
        if spans:
            return contact_maps.with_spans(listing, spans)
        if not nodes:
            return listing
        names = [table.label(node) for node in nodes]
        if len(set(names)) < n:
            raise InputError(f"{table.source}: two rows of the matrix have the same name")
        return replace(listing, names=names, nodes=None if table.from_file else nodes)

    def _empty(self, table: Table) -> Mask | bool:
        """Blanks are zeros if they fill a triangle or mirror each other; a short row is not."""
        missing = np.isnan(table.values) & ~table.is_text()
        if not missing.any():
            return False
        if self.binned:
            table.left_out.append(f"{missing.sum():,} masked entries")
            return missing
        if not table.from_file:
            return False
        blank = missing & (table.labels() == "")
        above, below = np.triu(blank, 1).sum(), np.tril(blank, -1).sum()
        triangle = sorted([above, below]) == [0, len(table) * (len(table) - 1) // 2]
        return blank if triangle or np.array_equal(blank, blank.T) else False


def _without_attributes(text: str, weight: str) -> tuple[str, bool]:
    """networkx's line 1 2 {'weight': 3} as 1 2 3; and whether any line had that attribute."""
    attributes = r"\{('.*)?\}\r?$"
    if not re.search(rf"[\s,]{attributes}", text[:OPENING], re.M):
        return text, False
    weighted = rf"\{{.*'{re.escape(weight)}': (?:np\.\w+\()?([^,)}}]+).*\}}\r?$"
    text, count = re.subn(weighted, r"\1", text, flags=re.M)
    return re.sub(rf"(?<=[\s,]){attributes}", "", text, flags=re.M), count > 0


def _past_counts(sheet: Table) -> Table:
    """Without a file's first line, if that gives the number of nodes."""
    if sheet.lines is None:
        return sheet
    declared = edge_lists.declared_nodes(sheet)
    if not declared:
        return sheet
    rest = sheet.part(slice(1, None))
    if len(sheet) <= TOP.stop:  # the counts may have had a column to themselves
        rest = rest.part(columns=np.any(rest.labels() != "", axis=0))
    note = f"line {sheet.lines[0]} (counts)"
    return replace(rest, declared_size=declared, left_out=[*sheet.left_out, note])


def _completed(listing: Listing, declared: int | None) -> Listing:
    """With the nodes that are declared and have no edge."""
    if not declared:
        return listing
    names = set(listing.names)
    if not all(map(is_index, names)) or max(map(int, names)) > declared:
        return listing
    require_listed(declared, listing.arcs.shape[1], listing.source)
    first = 0 if "0" in names else 1
    unlisted = sorted({*map(str, range(first, first + declared))} - names)
    return replace(listing, names=listing.names + unlisted, ids="from 1")


def _margins(table: Table) -> tuple[list[str], list[str]]:
    """The row names, or else the first column, and the headings that are not blank; as keys."""
    side = [key(name) for name in table.row_labels() or table.labels(TOP, 0)]
    top = [key(title) for title in table.header or () if title]
    return side, top


def _header_names_rows(table: Table) -> bool:
    """Whether most rows and most columns share their names, and those are words."""
    side, top = _margins(table)
    shared = {name for name in top if not name.isdecimal()}.intersection(side)
    return 2 * len(shared) > max(len(table), len(top))


def _layouts_of_two_rows(table: Table) -> list[str]:
    """Three or more columns of whole numbers are two edges, or the tails above the heads."""
    if table.from_file:
        return ["edges"] if table.width == 3 else ["edges", "edge-index"]
    return ["edges", "edge-index"] if table.width == 3 else ["edge-index"]


def _layouts_of_square(table: Table, spare: int) -> list[str]:
    """After its first ``spare`` columns, the table is a square of numbers."""
    n = len(table)
    square = np.nan_to_num(table.values[:, spare:])
    symmetric, hollow = np.array_equal(square, square.T), not np.diag(square).any()
    side, top = _margins(table)
    same_names = sorted(side) == sorted(top[-n:]) and top[-n:] != list(map(str, range(n)))
    if (same_names and spare < 2) or (symmetric and hollow and (n > 2 or not spare)):
        return ["matrix"]
    if edge_lists.named_ends(table.header or ()) and not symmetric:
        return ["edges"] if n <= _SMALL else ["matrix", "edges"]
    if n > _SMALL:
        return ["matrix"]
    is_bare_array = not (table.from_file or table.header or spare)
    return ["matrix", "edges"] if symmetric or hollow or is_bare_array else ["edges"]


def _is_adjacency(square: Array) -> bool:
    return np.array_equal(square, square.T) and not np.diag(square).any()


def _matrix_nodes(table: Table) -> tuple[list[object], list[int]]:
    """The nodes, if the matrix names them, and the columns in the order of the rows."""
    n = len(table)
    side, top = table.row_labels(), table.header or []
    nodes = list(table.names or ())
    order = list(range(n))
    default = list(map(str, order))

    if not table.from_file and sorted(side or top) == sorted(default):
        side, top = side or default, top or default  # the other axis may be a frame's default
        return nodes or list(order), [top.index(name) for name in side]
    if not side:
        if top and not table.from_file:
            return list(table.cells.columns), order
        return list(top), order
    matched = positions(side, top)
    if None in matched:
        matched = positions([key(name) for name in side], [key(name) for name in top])
    columns = [j for j in matched if j is not None]
    if len(set(columns)) == n:
        return nodes, columns
    as_in_r = [re.sub(r"^X(?=\W|\d|_)|\W", "", label) for label in [*side, *top]]
    if are_default_labels(top) or as_in_r[:n] == as_in_r[n:]:
        return nodes, order
    if are_default_labels(side):
        return list(top), order
    raise InputError(f"{table.source}: the names of the rows and the columns differ")


def refuse_weight(weight: str | None, source: str) -> None:
    """Raise if a weight is named: those of ``source`` have no name, and are used or ignored."""
    refuse_options(source, weight=None if weight is None or key(weight) == "none" else weight)
