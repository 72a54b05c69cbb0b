"""Tables as people save them: any usual separator or .xlsx, titles, comments, decimal commas."""

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.text import NOT_FINITE, number, read_text
from entrolab.information.vectors import Array

MOST_TABLE_BYTES = 2**30
TOTALS = {"total", "totals", "sum", "all", "grand total"}
_COMMENT = re.compile(r'^[ \t]*"?(#[ \t#]|%[ \t%]|[#%]$|sep=|```).*', re.MULTILINE)
_SAMPLE = 60
_MOST_SHEET_BYTES = 2**29  # unpacked
_ROW_NAMES = {"id", "name", "x", "sample", "gene", "country", "word", "node"}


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


@dataclass(frozen=True)
class Grid:
    """The rows that hold something. Each cell is a position in ``words``, where 0 is empty."""

    source: str
    words: Any  # distinct strings
    values: Array  # the number that each word is, or NaN
    cells: Any
    lines: Any
    titles: list[Row]  # the rows above the table

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def row(self, index: int) -> list[str]:
        return list(self.words[self.cells[index]])

    def place(self, row: int) -> str:
        return f"{self.source}, line {self.lines[row]}"

    def part(self, rows: Any, columns: Any = slice(None)) -> Self:
        return replace(self, cells=self.cells[rows][:, columns], lines=self.lines[rows])

    def is_text(self) -> Any:
        """Which cells hold something that neither is, nor stands for, a number."""
        text = np.isnan(self.values)
        text[text] = [bool(word) and not NOT_FINITE.fullmatch(word) for word in self.words[text]]
        return text[self.cells]

    def numbers(self, what: str = "entry") -> Array:
        values = self.values[self.cells]
        if not np.isfinite(values).all():
            row, column = np.argwhere(~np.isfinite(values))[0]
            word = self.row(row)[column]
            cause = f"{word[:40]!r}, not a finite number" if word else "missing"
            which = f"{what} {column + 1}" if self.width > 1 else what
            raise InputError(f"{self.place(row)}: {which} is {cause}")
        return values

    def below_header(self, names: Collection[str] = (), least: int = 1) -> tuple[list[str], Self]:
        """The header, which may be empty, and the rows below it.

        It is the first row with ``least`` of ``names``, or the last top row of text over numbers.
        """
        top, wanted = self.part(slice(4 * _SAMPLE)), {key(name) for name in names}
        text, numbers = top.is_text(), np.isfinite(top.values[top.cells])
        numeric = numbers[len(top) // 2 :].sum(axis=0) > text[len(top) // 2 :].sum(axis=0)
        titled = (text & numeric).any(axis=1) & ~(numbers & numeric).any(axis=1)
        count = int(np.argmin([*titled[:_SAMPLE], False]))
        count = count or int((text & numeric)[0].any() or top._starts_with_numbered_names())
        for row in range(min(len(top), max(3, count))):
            once = (top.cells[row] != top.cells[row + 1 :]).all(axis=0) | (row == 0)
            hits = sum(key(word) in wanted for word in top.words[top.cells[row][once & text[row]]])
            if hits >= (least if row < max(1, count) else max(2, least)):
                count = row + 1
                break
        if count >= len(self):
            raise InputError(f"{self.source} has no rows below its header")
        header, body = self.row(count - 1) if count else [], self.part(slice(count, None))
        if header and not header[-1] and all(header[:-1]) and body.cells[:, -1].all():
            header = ["", *header[:-1]]  # R leaves out the corner above its row names
        return header, body

    def _starts_with_numbered_names(self) -> bool:
        """Such as 0, 1, 2, … from a data frame, or years beside a column of names."""
        if self.width < 3 or len(self) < 2 or not self.cells[1:, 0].all():
            return False
        values, named = self.values[self.cells], self.is_text()[:, 0].all()
        if not self.cells[0, 0] or (self.width > 3 and (values[0] == np.arange(self.width)).all()):
            return True
        rest = np.nan_to_num(values[:, 1:], nan=np.nan, posinf=np.nan, neginf=np.nan)
        steps, whole = np.diff(rest), (rest % 1 == 0).all(axis=1)
        rising = whole & (steps > 0).all(axis=1)
        regular = self.width > 3 and np.ptp(steps[0]) == 0 and len(self) > 4
        unlike = (regular or self.width > 6 or not whole[1:].any()) and rising[1:].mean() < 0.4
        return bool(named and rising[0] and (unlike or key(self.row(0)[0]) in _ROW_NAMES))


def key(name: object) -> str:
    return str(name).strip().casefold()


def read_grid(path: Path) -> Grid:
    return parse_grid(table_text(path), str(path))


def table_text(path: Path, most_bytes: int = MOST_TABLE_BYTES) -> str:
    if path.suffix.lower() != ".xlsx":
        return read_text(path, most_bytes)
    import pandas as pd

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > _MOST_SHEET_BYTES:
                raise InputError(f"{path} is too large for a workbook; save it as CSV")
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except InputError:
        raise
    except (ValueError, KeyError, SyntaxError, zipfile.BadZipFile):
        raise InputError(f"{path} is damaged, or is not an Excel workbook") from None
    used = [name for name, sheet in sheets.items() if sheet.size]
    if len(used) > 1:
        raise InputError(f"{path} has several sheets ({', '.join(used)}); save one on its own")
    return "".join(sheets[name].to_csv(sep="\t", header=False, index=False) for name in used)


def split_rows(text: str, source: str) -> list[Row]:
    """A small table as rows of any lengths, titles included, for exact numbers."""
    if not text.strip():
        return []
    grid = parse_grid(text, source, numeric=False)
    places = [source] if len(grid) + len(grid.titles) == 1 else map(grid.place, range(len(grid)))
    filled = (np.trim_zeros(cells, "b") for cells in grid.cells)
    return grid.titles + [
        Row(at, list(grid.words[c])) for at, c in zip(places, filled, strict=True)
    ]


def parse_grid(text: str, source: str, numeric: bool = True) -> Grid:
    import pandas as pd

    if any(mark in text for mark in ("#", "%", "sep=", "```")):
        text = re.sub(r"(?<=\d)[ \t]+# [^\"\n]*$", "", _COMMENT.sub("", text), flags=re.MULTILINE)
    text = unicodedata.normalize("NFC", text)
    top = text.split("\n", 5 * _SAMPLE)[: 5 * _SAMPLE]
    head = [(i, line) for i, line in enumerate(top) if line.strip(' \t,;|"')][:_SAMPLE]
    tail = [line for line in text.rsplit("\n", _SAMPLE)[-_SAMPLE:] if line.strip(' \t,;|"')]
    if not head:
        raise InputError(f"{source} is empty")
    separator = _separator([line for _, line in head], tail[len(tail) // 2 :] or [head[-1][1]])
    try:
        rows = [_split(line, separator) for _, line in head]
        width = max(map(len, rows[len(rows) // 2 :] + [_split(x, separator) for x in tail[-1:]]))
        skip = next(i for i, row in enumerate([*rows[:-1], []]) if not _is_title(row, width))
        frame = pd.read_csv(
            io.BytesIO(("\n" * head[skip][0] + text.split("\n", head[skip][0])[-1]).encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(max(width, *map(len, rows[skip:]))),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{source}: {cause[0].lower()}{cause[1:]}") from None
    cells, raw = pd.factorize(frame.to_numpy().ravel("F"))
    merged, words = pd.factorize(np.array(["", *(word.strip() for word in raw)], object))
    cells = merged[1:].astype(np.int32)[cells].reshape(frame.shape, order="F")
    lines, columns = np.flatnonzero(cells.any(axis=1)), np.flatnonzero(cells.any(axis=0))
    if not len(lines):
        raise InputError(f"{source} is empty")
    if len(lines) == 1:  # a gap in a single row is a missing value, not a spacer
        columns = np.arange(columns[0], columns[-1] + 1)
    titles = [
        Row(f"{source}, line {i + 1}", [cell.strip() for cell in row if cell.strip()])
        for (i, _), row in zip(head[:skip], rows, strict=False)
    ]
    values = word_values(words, separator, source) if numeric else np.empty(0)
    return Grid(source, words, values, cells[lines][:, columns], lines + 1, titles)


def _separator(head: list[str], tail: list[str]) -> str:
    """Of the marks on most of the last lines, the one that most lines hold equally often."""
    top, bare = ([re.sub(r'"[^"]*"', "", line) for line in lines] for lines in (head, tail))
    usual = [mark for mark in "\t;,|" if 2 * sum(mark in line for line in bare) >= len(bare)]

    def agreement(mark: str) -> int:
        counts = Counter(line.count(mark) for line in top + bare if mark in line)
        return max(counts.values())

    found = max(usual, key=agreement, default=" ")
    if found == "," and usual[0] != "," and not re.search(r"\D,|,\D", bare[-1]):
        found = usual[0]  # they are decimal commas
    cells = bare[-1].split()
    spaced = all(number(cell) is not None and cell[-1] != "," for cell in cells)
    return " " if spaced and len(cells) > 1 and (found == "," or " " in bare[-1].strip()) else found


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _is_title(row: list[str], width: int) -> bool:
    said = [cell.strip() for cell in row if cell.strip()]
    if not said or number(said[0]) is not None:
        return False
    too_wide = len(said) > width + (number(said[-1]) is not None)
    return too_wide or len(said) < width / 2 or len(said) == 1 < width


def word_values(words: Any, separator: str, source: str) -> Array:
    import pandas as pd

    plain = np.array([word.replace("−", "-").replace(",", ".") for word in words], object)
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    numeric = np.isfinite(values)
    values[numeric] = plain[numeric].astype(float)  # pandas may be off in the last digit
    for at in (at for at in np.flatnonzero(~numeric) if "/" in words[at] or words[at][-1:] == "%"):
        if (exact := number(words[at].removesuffix("%").strip())) is not None and abs(
            exact
        ) < 1e300:
            values[at] = exact / (100 if words[at][-1] == "%" else 1)
    commas = [word for word in words[numeric] if "," in word]
    if commas and separator != ";" and all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", w) for w in commas):
        raise InputError(
            f"{source}: the comma in {commas[0]!r} may mark decimals or thousands; "
            "save the numbers with decimal points and no grouping"
        )
    return values
