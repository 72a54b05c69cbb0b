"""From text to cells. The separator, comments, titles and decimal mark are decided here, once."""

import csv
import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from entrolab.data.tables.cells import MISSING, Indices, Mask, Table, Words, factorised, listed
from entrolab.data.tables.dialects import NAMES, Dialect
from entrolab.data.text import number
from entrolab.errors import Ambiguous, InputError
from entrolab.information.vectors import Array


@dataclass(frozen=True)
class _SampleSizes:
    """How much of a text each decision about its dialect looks at."""

    lines: int = 1000  # that are no comments
    characters: int = 200_000  # in those lines
    least_lines: int = 20  # however long they are
    lines_with_comments: int = 100_000
    rows_for_numbers: int = 50  # which columns hold numbers
    last_spaced_rows: int = 20  # whether there are only numbers between spaces
    first_spaced_rows: int = 9  # whether spaces split the top rows too
    rows_below_title: int = 5  # whether a header follows
    comments: int = 20  # whether the lines that start with # or % are all of one kind
    characters_for_repeats: int = 2**24  # whether the words of such a line occur again
    marked_words: int = 2000  # which mark sets off decimals


MOST_WORKBOOK_BYTES = 2**29  # unpacked
_SAMPLE = _SampleSizes()
_NUMERIC_PERCENT = 80  # a column holds numbers if more of its filled cells do
_LARGEST_EXACT = 1e300  # a larger fraction might not fit a float
_MARKED = re.compile(r" *[#%]")
_QUOTED_CELL = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_DECORATION = re.compile(r'\A"?sep=(.)"?[,;\t]*\r?$|^(```.*|[|: ]*---[-|: ]*\r?)$', re.M)
# A remark after a row's last number, in a row with spaces or with other separators.
_REMARK = re.compile(
    r'^([^\n,;\t#"]* [-+\d./e]+) +# [^\n,;\t"]*$|([,;\t] *[-+\d./e]+) +# [^\n\t"]*$', re.M
)
_THOUSANDS = "[,'’ \u00a0\u202f]"
# A matrix as MATLAB or NumPy has it: in brackets, or with semicolons only at the ends of rows.
_AS_IN_CODE = re.compile(r"\s*\[[-+\d\s.,;e\[\]]*|(?=.*; *\r?\n)([-+\d .,e]*;? *(\r?\n|\Z))++")
_GROUPED = re.compile(rf"[+-]?[1-9]\d{{0,2}}({_THOUSANDS}\d{{3}})+(\.\d*)?%?")
_DECIMALS_OR_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}%?"
_SWAP_MARKS = str.maketrans(",.", ".,")


def workbook_text(path: Path) -> str:
    """The one sheet that is in use, with tabs between its cells."""
    import pandas as pd

    try:
        with zipfile.ZipFile(path) as archive:
            small = sum(part.file_size for part in archive.infolist()) <= MOST_WORKBOOK_BYTES
        options = {"sheet_name": None, "header": None, "dtype": str, "na_filter": False}
        sheets = pd.read_excel(path, engine="openpyxl", **options) if small else {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except (ValueError, KeyError, SyntaxError, zipfile.BadZipFile):
        raise InputError(f"{path} is damaged, or is not an Excel workbook") from None
    if not small:
        raise InputError(f"{path} is too large for a workbook; save it as CSV")
    used = [name for name, sheet in sheets.items() if sheet.size]
    if len(used) > 1:
        raise InputError(f"{path} has several sheets ({', '.join(used)}); save one on its own")
    return "".join(sheets[name].to_csv(sep="\t", header=False, index=False) for name in used)


def parse_sheet(text: str, source: str, given: Dialect, keep_gaps: bool = False) -> Table:
    """Every row of the table, its header among them.

    Args:
        source: What messages call the text.
        given: The choices that have been made. The result's dialect has those that were used.
        keep_gaps: Keep a row and a column of a square table that are both empty.
    """
    import pandas as pd

    text, declared_separator = _undecorated(text)
    text, remarks = _without_remarks(text, given)
    skipped = given.skip or 0
    text = "\n" * skipped + "".join(text.split("\n", skipped)[skipped:])  # lines keep their numbers
    try:
        sample = _Sample(text, source, given, given.separator or declared_separator)
        top, left_out = sample.titles()
        body, comments = sample.without_comments(text.split("\n", top)[top])
        cells = sample.all_cells(top, body)
    except InputError:
        raise
    except (csv.Error, ValueError) as error:
        cause = str(error).rpartition("error: ")[2].strip()
        raise InputError(f"{source}: {cause[0].lower()}{cause[1:]}") from None

    # Each distinct word is looked at only once.
    codes, words = factorised(cells.T)
    stripped = np.array([word.strip() for word in words], object)
    filled = (stripped != "")[codes.T]
    if not filled.any():
        raise InputError(f"{source} is empty")
    rows, columns = _kept(filled, top, keep_gaps)
    codes = codes.T[rows][:, columns]
    lines = np.flatnonzero(rows) + 1

    if skipped:
        left_out.insert(0, f"the first {skipped} lines" if skipped > 1 else "the first line")
    if comments + remarks:
        left_out.append(f"{comments + remarks:,} comments below the first row")
    left_out += _gaps(lines, columns, comments)
    decimal, doubtful = given.decimal, None
    if decimal is None:
        decimal, doubtful = _decimal_mark(stripped, sample.separator)
    used = replace(
        given,
        separator=sample.separator,
        decimal=decimal,
        comments=comments + remarks > 0,
        skip=top,
    )
    return Table(
        source,
        pd.DataFrame(words[codes], columns=np.flatnonzero(columns), dtype=object, copy=False),
        _values(stripped, decimal)[codes],
        lines,
        dialect=used,
        quoted_top=_has_quoted_top(body),
        quoted_side=body.lstrip().startswith('"'),
        doubtful=doubtful,
        left_out=left_out,
    )


def _undecorated(text: str) -> tuple[str, str | None]:
    """Without the brackets of code or the rules of Markdown; and the mark in Excel's sep= line."""
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if len(text) < _SAMPLE.characters and _AS_IN_CODE.fullmatch(text):
        text = re.sub(r"\s*[;\]][\s;,\]]*", "\n", text.replace("[", " "))
    first_line = _DECORATION.match(text)
    start = text[: _SAMPLE.characters]
    if first_line or "---" in start or "```" in start:
        text = _DECORATION.sub("", text)
    return text, first_line[1] if first_line else None


def _without_remarks(text: str, given: Dialect) -> tuple[str, int]:
    """Without the comments that follow a row on its own line; and how many there were."""
    if given.comments is False or " # " not in text:
        return text, 0
    return _REMARK.subn(lambda row: row[1] or row[2], text)


def _kept(filled: Mask, top: int, keep_gaps: bool) -> tuple[Mask, Mask]:
    """Which lines and columns belong to the table, which starts after ``top`` lines."""
    rows, columns = np.any(filled, axis=1), np.any(filled, axis=0)
    used = np.flatnonzero(columns)
    if keep_gaps and np.array_equal(np.flatnonzero(rows) - top, used):
        rows[top : top + len(columns)] = True
        columns = np.arange(len(columns)) < len(rows) - top
    elif rows.sum() == 1:  # a gap in a single row is a missing value, not a spacer
        columns[used[0] : used[-1]] = True
    return rows, columns


def _gaps(lines: Indices, columns: Mask, comments: int) -> list[str]:
    """Notes of the empty rows and columns that were left out."""
    notes = []
    empty_rows = int(lines[-1] - lines[0]) + 1 - len(lines) - comments
    if empty_rows > 0:
        notes.append(f"{empty_rows:,} empty rows")
    last = np.flatnonzero(columns)[-1]
    if empty_columns := np.count_nonzero(~columns[:last]):
        notes.append(f"{empty_columns:,} empty columns")
    return notes


class _Row(NamedTuple):
    line: int  # from 0
    cells: list[str]
    marked: bool  # whether it starts with # or %

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class _Sample:
    """The first lines of a text, and what a row of its table looks like."""

    def __init__(self, text: str, source: str, given: Dialect, separator: str | None) -> None:
        self.text, self.source, self.given = text, source, given
        self.lines = self._first_lines()
        self.separator = separator or self._separator()
        self.rows = self._split(self.lines, self.separator)
        if not self.rows:
            raise InputError(f"{source} is empty")
        body = _lower_half(self.rows)
        self.full_width = max(len(row.cells) for row in body)  # with the empty columns
        padded = [row.cells + [""] * (self.full_width - len(row.cells)) for row in body]
        cells = np.array(padded, object)
        self.width = int((cells != "").any(axis=0).sum())
        self.numeric = _numeric_columns(cells[: _SAMPLE.rows_for_numbers])
        self.words = set(cells.flat)

    def _first_lines(self) -> list[str]:
        lines = []
        count = size = 0  # of those that are no comments
        for match in islice(re.finditer(r".*\n?", self.text), _SAMPLE.lines_with_comments):
            lines.append(match[0])
            if not self._is_marked(match[0]):
                count += 1
                size += len(match[0])
            if count > _SAMPLE.lines or (size > _SAMPLE.characters and count > _SAMPLE.least_lines):
                break
        return lines

    def _is_marked(self, line: str) -> bool:
        return self.given.comments is not False and bool(_MARKED.match(line))

    def _split(self, lines: list[str], separator: str) -> list[_Row]:
        """The rows that hold something. A quotation mark in a comment opens no cell."""
        if separator == " ":
            lines = [" ".join(line.split()) for line in lines]
        plain = ("" if self._is_marked(line) else line for line in lines)
        reader = csv.reader(plain, delimiter=separator, skipinitialspace=True)
        rows, line = [], 0
        for cells in reader:
            marked = self._is_marked(lines[line])
            if marked:
                cells = self._cells(lines[line], separator)
            rows.append(_Row(line, [cell.strip() for cell in cells], marked))
            line = reader.line_num
        return [row for row in rows if row.filled]

    def _cells(self, line: str, separator: str) -> list[str]:
        line = " ".join(line.split()) if separator == " " else line.strip("\r\n")
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]

    def _separator(self) -> str:
        """Of the marks that split most rows, the one that splits the most of them alike."""
        present = "".join(self.lines)
        marks = [mark for mark in "\t;,|" if mark in present]
        if self.given.decimal == "," and "," in marks and '"' not in present:
            marks.remove(",")
        unquoted = [_QUOTED_CELL.sub("q", line) for line in self.lines]
        rows = {mark: self._split(unquoted, mark) for mark in [*marks, " "]}

        spaced = _lower_half(rows[" "])[-_SAMPLE.last_spaced_rows :]
        if all(len(row.cells) > 1 and all(map(_is_number, row.cells)) for row in spaced):
            has_spaces = any(" " in self.lines[row.line].strip() for row in spaced)
            return "\t" if "\t" in marks and not has_spaces else " "

        agreement = {mark: _agreement(rows[mark]) for mark in marks if _are_split(rows[mark])}
        best = [mark for mark in agreement if agreement[mark] == max(agreement.values())]
        if "," in best:
            for mark in agreement:
                if mark != "," and _have_decimal_commas(rows[mark]):
                    return mark
        if best == [","] and _have_decimal_commas(rows[" "]):
            top = rows[" "][: _SAMPLE.first_spaced_rows]
            if all(len(row.cells) > 1 for row in top):
                best.append(" ")
        if len(best) > 1 and best[0] != "\t":
            choices = " or ".join(f"--separator {NAMES[mark]}" for mark in best)
            raise Ambiguous(f"{self.source}: its rows can be split in two ways; choose {choices}")
        return best[0] if best else " "

    def _is_heading(self, cells: list[str]) -> bool:
        """Whether it has text above a column of numbers."""
        above = (cell for j, cell in enumerate(cells) if j in self.numeric)
        return any(not (_is_number(cell) or MISSING.fullmatch(cell)) for cell in above)

    def _is_comment(self, line: int | None, cells: list[str], below: list[_Row]) -> bool:
        """A line that starts with # or % is one, unless it has the shape of a row or a header."""
        filled = [cell for cell in cells if cell]
        bare = cells[0].lstrip("#% ")
        if self.given.comments or len(filled) != self.width or not bare:
            return True
        if 0 in self.numeric and _is_number(bare):
            return True
        data_follow = below and not below[0].marked and not self._is_heading(below[0].cells)
        if data_follow and self._is_heading(cells):
            return False
        if self._is_heading(["", *cells[1:]]):
            return True
        recurs = any(
            self.text.count(cell, 0, _SAMPLE.characters_for_repeats) > 1 for cell in filled
        )
        if (self.numeric - {0} or recurs) and bare not in self.words:
            return False
        place = self.source if line is None else f"{self.source}, line {line + 1}"
        raise Ambiguous(
            f"{place}: {' '.join(filled)!r:.60} could be a comment or a row; "
            "choose --comments or --no-comments"
        )

    def _is_title(self, row: _Row, below: list[_Row]) -> bool:
        """Whether a line at the top is prose, and neither a header nor data."""
        filled = row.filled
        blank_corner = not row.cells[0] and len(row.cells) == self.width
        if _is_number(filled[0]) or blank_corner:
            return False
        if len(filled) > self.full_width:
            prose = 2 * sum(map(_is_number, filled)) < len(filled)
            ids = self.words.union(*(other.cells for other in below)).intersection(filled)
            return prose and 2 * len(ids) < len(filled)
        if len(filled) == 1 < self.width or 2 * len(filled) < self.width:
            return True
        if len(filled) == self.width and not self._is_heading(row.cells):
            return False
        apart = len(filled) < self.width or self.separator == " " or below[0].line > row.line + 1
        return apart and any(
            len(other.filled) >= self.width - 1 and self._is_heading(other.cells) for other in below
        )

    def titles(self) -> tuple[int, list[str]]:
        """The number of lines above the table, and a note of them."""
        top = self.given.skip or 0
        notes = []
        for i, row in enumerate(self.rows[:-1]):
            below = self.rows[i + 1 : i + 1 + _SAMPLE.rows_below_title]
            if row.marked:
                is_above = self._is_comment(row.line, row.cells, below)
            else:
                is_above = self.given.skip is None and self._is_title(row, below)
            if not is_above:
                break
            top = row.line + 1
            notes.append(f"line {top} ({' '.join(row.filled)!r:.32})")
        return top, [listed(notes)] if notes else []

    def without_comments(self, text: str) -> tuple[str, int]:
        """The table's text with its comments blanked, and their number.

        Below the first row, either all lines that start with # or % are comments or none is.
        """
        if self.given.comments is False or not ("#" in text or "%" in text):
            return text, 0
        first = len(text) - len(text.lstrip())
        pattern = re.compile(r"(?<=\n) *[#%].*")
        comment = row = None
        for match in islice(pattern.finditer(text, first + 1), _SAMPLE.comments):
            if self._is_comment(None, self._cells(match[0], self.separator), []):
                comment = match[0]
            else:
                row = match[0]
        if comment is None:
            return text, 0
        if row is not None:
            raise Ambiguous(
                f"{self.source}: {comment!r:.40} looks like a comment and "
                f"{row!r:.40} like a row; put labels in quotes, or choose --comments"
            )
        rest, count = pattern.subn("", text[first:])
        return text[:first] + rest, count

    def all_cells(self, top: int, body: str) -> Words:
        """The cells of the whole text, with an empty row for each of the ``top`` lines."""
        import pandas as pd

        frame = pd.read_csv(
            io.BytesIO(("\n" * top + body).encode()),
            sep=r"\s+" if self.separator == " " else self.separator,
            names=range(max(len(row.cells) for row in self.rows if row.line >= top)),
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            engine="c",
        )
        return frame.to_numpy()


def _numeric_columns(cells: Words) -> set[int]:
    numbers = np.vectorize(_is_number)(cells).sum(axis=0)
    filled = (cells != "").sum(axis=0)
    return set(np.flatnonzero(100 * numbers > _NUMERIC_PERCENT * filled).tolist())


def _are_split(rows: list[_Row]) -> bool:
    """Whether at least half of the table's rows have several cells."""
    body = _lower_half(rows)
    return 2 * sum(len(row.cells) > 1 for row in body) >= max(1, len(body))


def _agreement(rows: list[_Row]) -> int:
    """The most rows that are split into the same number of cells."""
    return max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values())


def _have_decimal_commas(rows: list[_Row]) -> bool:
    """Whether another mark has split them, and left commas only inside numbers."""
    body = _lower_half(rows)
    cells = [cell for row in body for cell in row.cells]
    return len(cells) > len(body) and all(_is_number(cell) for cell in cells if "," in cell)


def _has_quoted_top(text: str) -> bool:
    """Whether every cell of the first row is quoted, and not every cell of the last."""
    first = text[: _SAMPLE.characters].lstrip().partition("\n")[0]
    last = text[-_SAMPLE.characters :].rstrip().rpartition("\n")[2]
    first, last = (_QUOTED_CELL.sub("", line).strip(",;| \t\r") for line in (first, last))
    return not first and bool(last)


def _lower_half(rows: list[_Row]) -> list[_Row]:
    """Rows that are neither titles nor comments, as a rule."""
    plain = [row for row in rows if not row.marked]
    marked = len(rows) - len(plain)
    if len(plain) <= 1 and marked >= len(plain) + 2:  # then the rows themselves start with # or %
        plain = rows
    return plain[len(plain) // 2 :] or rows


def plain_number(word: str, decimal: str) -> str:
    """With a decimal point, and no grouping of thousands.

    >>> plain_number("1.200,5", ","), plain_number("1,200.5", "."), plain_number("1,5", ".")
    ('1200.5', '1200.5', '1,5')
    """
    if decimal == ",":
        word = word.translate(_SWAP_MARKS)
    return re.sub(_THOUSANDS, "", word) if _GROUPED.fullmatch(word) else word


def _is_number(word: str, marks: str = ".,") -> bool:
    return word[-1:] != "," and any(number(plain_number(word, m)) is not None for m in marks)


def _decimal_mark(words: Words, separator: str) -> tuple[str, str | None]:
    """The mark under which more words are numbers, and a pattern of those that stay in doubt."""
    marked = islice((word for word in words if "," in word or "." in word), _SAMPLE.marked_words)
    fitting = {word: "".join(m for m in ".," if _is_number(word, m)) for word in marked}
    votes = Counter(fitting.values())
    only_point, only_comma, both = votes["."], votes[","], votes[".,"]
    if only_comma or only_point:
        decimal = "," if only_comma > only_point else "."
        certain = not (only_comma and only_point)
    else:
        used = {word.strip("+-%0123456789") for word, marks in fitting.items() if marks}
        decimal = "," if used == {","} and separator == ";" else "."
        certain = used <= {decimal} and (decimal == "," or separator not in ";\t")
    if both and not certain:
        return decimal, _DECIMALS_OR_THOUSANDS
    return decimal, None


def _values(words: Words, decimal: str) -> Array:
    """The finite number that each word stands for, or NaN."""
    import pandas as pd

    plain = words if decimal == "." else np.array([w.translate(_SWAP_MARKS) for w in words], object)
    values = pd.to_numeric(plain, errors="coerce").astype(float)
    numeric = np.isfinite(values)
    values[numeric] = plain[numeric].astype(float)  # pandas may be off in the last digit
    values[~numeric] = np.nan
    for at in np.flatnonzero(~numeric):
        exact = number(plain_number(words[at], decimal))
        if exact is not None and abs(exact) < _LARGEST_EXACT:
            values[at] = exact
    return values
