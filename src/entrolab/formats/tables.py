"""Text tables as people save them: any usual separator, comments, blank rows, decimal commas."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import yaml

from entrolab.errors import InputError

MOST_BYTES = 64 * 2**20
_NUMBER = re.compile(
    r"[+-]?(\d{1,400}/0*[1-9]\d{0,400}|(\d{1,400}\.?|\.\d)\d{0,400}(e[+-]?\d{1,3})?)", re.I
)
NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)|na|#?n/a|#\S+[!?]", re.I)


@dataclass(frozen=True)
class Row:
    place: str  # for messages, such as "table.csv, line 3"
    cells: list[str]

    def is_text(self) -> bool:
        """Whether this is a title or a header: neither end is, or stands for, a number."""
        ends = self.cells[0], self.cells[-1]
        return not any(number(cell) is not None or NOT_FINITE.fullmatch(cell) for cell in ends)

    def numbers(self) -> list[Fraction]:
        values = [number(cell) for cell in self.cells]
        if None in values:
            column = values.index(None)
            shown = repr(self.cells[column][:40]) if self.cells[column] else "an empty cell"
            raise InputError(f"{self.place}, entry {column + 1}: {shown} is not a finite number")
        return [value for value in values if value is not None]


def number(text: str) -> Fraction | None:
    """The exact value of a decimal or a fraction. A comma inside a cell is a decimal comma.

    >>> number("1,5"), number("3/2"), number("nan")
    (Fraction(3, 2), Fraction(3, 2), None)
    """
    text = text.replace("−", "-").replace(",", ".")
    return Fraction(text) if _NUMBER.fullmatch(text) else None


def written(value: Fraction) -> str:
    """The shorter of the decimal and the fraction that ``number`` reads back exactly."""
    decimal = repr(float(value))
    return min(str(value), decimal, key=len) if Fraction(decimal) == value else str(value)


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith((*"-+=@",)) and number(cell) is None else cell


def as_csv(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in rows)
    return text.getvalue()


def read_text(path: Path, most_bytes: int = MOST_BYTES) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path} is larger than the limit of {most_bytes // 2**20} MiB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None


class _UniqueKeys(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for name, _ in node.value:
            if str(name.value) in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{name.value} is given twice", name.start_mark
                )
            seen.add(str(name.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, unique: bool = False) -> Any:
    try:
        return yaml.load(read_text(path), _UniqueKeys if unique else yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        raise InputError(f"{place}: {getattr(error, 'problem', 'not YAML')}") from None


def split_rows(text: str, source: str) -> list[Row]:
    """The rows that hold something. The last one chooses the separator, since titles come first."""
    numbered = [(i, line) for i, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;|"')]
    lines = [
        (i, line) for i, line in numbered if not line.lstrip().startswith(("# ", "##", "sep="))
    ]
    ending = re.sub(r'"[^"]*"', "", "".join(line.strip() for _, line in lines[-1:]))
    separator = next((s for s in "\t;,|" if s in ending), " ")
    rows = []
    for i, line in lines:
        place = f"{source}, line {i}" if len(numbered) > 1 else source
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{place}: {error}") from None
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        rows += [Row(place, cells)] if cells else []
    margin = min((next(i for i, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(row.place, row.cells[margin:]) for row in rows]
