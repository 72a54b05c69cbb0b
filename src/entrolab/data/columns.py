"""Tables of samples: one row each, in columns of numbers or of categories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from entrolab.data.tables.cells import Column, Table, twins
from entrolab.data.tables.dialects import Intake
from entrolab.data.tables.margins import NO, Choices, header_choices, index_choices
from entrolab.data.tables.readers import Reader
from entrolab.errors import InputError
from entrolab.information.vectors import Array

MOST_CATEGORIES = 200
_FEW_ROWS = 8  # among which even categories may all differ
_AMOUNT = re.compile(r"[-+(<>~$€£ ]*\d[\d., ]*\D{0,6}")  # a number with a unit is no category


def measurements(table: Table, column: int, blanks: bool = False) -> Array | None:
    """None if the column is mostly text: categories, among which "NA" may be a real one."""
    numbers = np.isfinite(table.values[:, column])
    if not numbers.all() and table.is_text(columns=column).sum() > numbers.sum():
        labels = table.labels(columns=column)
        if not (blanks or all(labels)):
            row = np.argmax(labels == "")
            raise InputError(f"{table.place(row)}: {table.title(column)} is missing")
        distinct = set(labels)
        mostly_distinct = len(labels) > _FEW_ROWS and 2 * len(distinct) > len(labels)
        if not (table.from_file and mostly_distinct and all(map(_AMOUNT.fullmatch, distinct))):
            return None
    return table.numbers([column])[:, 0]


def require_even(table: Table) -> None:
    """A row with a cell too many may have every later cell in the wrong column."""
    if table.from_file and table.width > 1 and not (table.header and table.header[-1]):
        extra = table.labels(columns=-1) != ""
        if 2 * extra.sum() < len(table) or (table.header and not extra.all()):
            raise InputError(f"{table.place(int(extra.argmax()))}: more cells than other rows have")


def column_names(table: Table) -> list[str]:
    """Without a header, the columns are named 1, 2, ..."""
    header = table.header or [""] * table.width
    return [name or str(table.position(j)) for j, name in enumerate(header)]


@dataclass
class _ColumnReader(Reader[tuple[Array, list[str]]]):
    wanted: Sequence[Column]
    names: Sequence[str] | None
    layouts = ("samples",)

    def headers(self, sheet: Table) -> Choices:
        return header_choices(sheet, [name for name in self.wanted if isinstance(name, str)])

    def row_names(self, table: Table, layout: str) -> Choices:
        asked = table.header and table.header[0] in self.wanted and not table.header_is_short
        return NO if asked else index_choices(table)

    def problem(self, table: Table, layout: str) -> tuple[Array, list[str]]:
        require_even(table)
        if self.names and len(self.names) != table.width:
            raise InputError(f"names: {len(self.names)} are given for {table.width} columns")
        table = replace(table, header=list(self.names)) if self.names else table
        table = table.without_totals()
        found = [table.find(column) for column in self.wanted]
        table.leave_out([j for j in range(table.width) if j not in found])
        names = column_names(table)
        return np.column_stack([self._coded(table, j) for j in found]), [names[j] for j in found]

    def _coded(self, table: Table, column: int) -> Array:
        values, cells = measurements(table, column), table.cells.iloc[:, column]
        if cells.dtype.kind in "iu":
            return np.asarray(cells - cells.min(), float)  # or 2⁶² + 1 would round
        if values is not None:
            return values
        categories, codes = np.unique(table.labels(columns=column), return_inverse=True)
        if len(categories) > MOST_CATEGORIES:
            raise InputError(
                f"{table.source}: {table.title(column)} is text with {len(categories):,} different "
                f"values; at most {MOST_CATEGORIES} categories are supported"
            )
        notes = [
            f"{table.title(column)} holds {len(categories)} categories",
            *twins(list(categories)),
        ]
        self.intake.remarks.append("; ".join(notes))
        return codes.astype(float)


def read_columns(
    source: object,
    wanted: Sequence[Column],
    names: Sequence[str] | None,
    intake: Intake | None = None,
) -> tuple[Array, list[str]]:
    """The ``wanted`` columns as numbers, with their names. Categories are numbered in order."""
    return _ColumnReader(intake or Intake(), wanted, names).read(source)
