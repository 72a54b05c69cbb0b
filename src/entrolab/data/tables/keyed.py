"""Further tables, whose rows belong to things that the main input has named: nodes, or values of X.

The names settle what the header is, so these take no options.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.data.tables.cells import Table, are_default_labels, key, positions
from entrolab.data.tables.dialects import AUTO, Dialect, Intake
from entrolab.data.tables.margins import (
    ID_HEADINGS,
    INDEX_HEADINGS,
    NO,
    YES,
    Choices,
    index_choices,
)
from entrolab.data.tables.readers import Reader
from entrolab.errors import InputError

_OWN_FILE = re.compile(r"(node,level1|x,t1)[,\n]")
_OWN_DIALECT = Dialect(separator=",", decimal=".", comments=False, skip=0)
_TYPED = re.compile(r"[\d\s.,;/%eE+-]*[\d%]|\w+(, ?\w+)+")  # numbers or words, and so no path


@dataclass
class _KeyedReader(Reader[Table]):
    names: list[str]

    def read(self, source: object) -> Table:
        try:
            return replace(super().read(source), dialect=AUTO)
        except InputError as error:
            cause, _, advice = str(error).rpartition("; ")
            if " --" not in advice:  # an option would apply to the main table
                raise
            advice = "save it with commas, decimal points, one header and no comments"
            raise InputError(f"{cause}; {advice}") from None

    def sheet(self, text: str, source: str, known: Dialect = AUTO) -> Table:
        return super().sheet(text, source, _OWN_DIALECT if _OWN_FILE.match(text) else known)

    def problem(self, table: Table, layout: str) -> Table:
        return table


class _NodeReader(_KeyedReader):
    """Each row starts with a node; not every node need have a row."""

    def headers(self, sheet: Table) -> Choices:
        first, *rest = positions(sheet.cells.iloc[:, 0].tolist(), self.names)
        return (len(sheet) > 1 and (first is None or first in rest),)

    def row_names(self, table: Table, layout: str) -> Choices:
        return YES

    def problem(self, table: Table, layout: str) -> Table:
        if not table.header or table.width < 2:
            return table
        if key(table.corner) in INDEX_HEADINGS and key(table.header[0]) in ID_HEADINGS | {"0"}:
            return table.with_names()  # the nodes come after a frame's row numbers
        return table


def read_by_node(path: Path, names: list[str], intake: Intake) -> Table:
    """A table whose row names are its nodes, in the file's order. ``names`` are the graph's."""
    return _NodeReader(intake.for_another(), names).read(path)


class _RowReader(_KeyedReader):
    """One row for each name; or one row in all, with an entry for each."""

    def are_names(self, cells: Iterable[object]) -> bool:
        """Whether they are the names, each once, in any order."""
        found = positions(list(cells), self.names)
        return None not in found and len(found) == len(set(found)) == len(self.names)

    def headers(self, sheet: Table) -> Choices:
        count = len(self.names)
        if len(sheet) == count + 1:
            return YES
        if not (len(sheet) == 2 and sheet.width == count > 1):
            return NO
        # One row of entries under a header, unless two names make these two rows of data.
        could_be_header = count > 2 or np.isnan(sheet.values[0]).all()
        return YES if could_be_header and not self.are_names(sheet.cells.iloc[:, 0]) else NO

    def row_names(self, table: Table, layout: str) -> Choices:
        if len(table) == 1 or not (table.from_file or table.header):
            return NO
        named = self.are_names(table.cells.iloc[:, 0]) or table.is_text(columns=0).any()
        return YES if named or index_choices(table) != NO else NO

    def problem(self, table: Table, layout: str) -> Table:
        count = len(self.names)
        if len(table) == 1 and count > 1:
            table = _as_column(table)
        if self.are_names(table.cells.iloc[:, 0]):
            table = table.past_row_numbers()
        if len(table) != count:
            raise InputError(f"{table.source} has {len(table)} rows, and the table has {count}")
        if table.names and self.are_names(table.names):
            return table.part(np.argsort(np.array(positions(table.names, self.names))))
        numbers = [label.lstrip("V") for label in table.row_labels()]
        unnamed = self.names == [str(i + 1) for i in range(count)]
        if unnamed and sorted(numbers) == sorted(map(str, range(count))):
            return table.part(np.argsort(np.array(numbers, int)))
        if not are_default_labels(numbers):
            listed = ", ".join(self.names)
            raise InputError(f"{table.source} must have one entry for each of {listed:.100}")
        return table


def _as_column(row: Table) -> Table:
    return replace(
        row,
        cells=row.cells.T.set_axis([0], axis=1),
        values=row.values.T,
        lines=None if row.lines is None else np.repeat(row.lines, row.width),
        names=row.header,
        header=None,
    )


def read_by_row(source: Any, names: list[str], what: str, intake: Intake) -> Table:
    """A table with one row for each of ``names``, in their order; by name if its rows are named.

    Args:
        source: A file, a Python object, or the entries themselves as typed.
        what: What messages call it, if it is no file.
    """
    import pandas as pd

    reader = _RowReader(intake.for_another(), names)
    typed = isinstance(source, str) and _TYPED.fullmatch(source)
    if typed and not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises on a long name)
        return reader.read_text(source, what)
    if isinstance(source, str | Path):
        return reader.read(source)
    if isinstance(source, Mapping):
        source = pd.Series(source)
    table = Table.of(source, what)
    if hasattr(source, "loc") and reader.are_names(source.index):
        table = replace(table, names=source.index.tolist())
    return reader.settled(table)
