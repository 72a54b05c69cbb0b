"""Whether a table's first row and first column are labels or data, as far as the cells tell."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from entrolab.data.tables.cells import TOTALS, Mask, Table, Words, has_fractions, key
from entrolab.errors import InputError
from entrolab.information.vectors import Array

Choices = Sequence[bool]
"""The answers that the cells allow, the likelier first."""

YES, NO, EITHER = (True,), (False,), (False, True)
TOP = slice(1000)  # the rows that are looked at
INDEX_HEADINGS = {"", "index", "unnamed: 0", "rownames", "rowname", "row.names", "...1"}
ID_HEADINGS = {"id", "name", "x", "key", "label", "code", "sample", "node", "row_0"}
LEAST_RISING = 6  # so many numbers rise by chance once in 720 times
ROWS_PER_SLIP = 5  # a column of numbers may have one word in so many rows


def header_choices(sheet: Table, known: Collection[str] = ()) -> Choices:
    """Whether the first row is a header. ``known`` are words that one would hold."""
    words, text, values = sheet.labels(TOP), sheet.is_text(TOP), sheet.values[TOP]
    if {*map(key, words[0, text[0]])} & {*map(key, known)}:
        return YES
    if len(sheet) == 1:
        return NO
    numeric = numeric_columns(sheet)
    body = sheet.part(TOP).with_header()
    if has_blank_corner(body):
        return YES
    if (text[0] & numeric)[1:].any():
        return _words_above_numbers(words[0, numeric & text[0]], values[0, numeric], len(sheet))
    if text[0, 0] and numeric[0]:  # a corner, or one odd name among names that are numbers
        if words[0, 0][0] in "-0123456789" and np.isfinite(values[0]).any():
            return NO  # more likely a slip, and the error will name it
        return EITHER if has_fractions(values[0]) else YES
    if body.header_is_short and is_numbering(values[0, :-1]):
        return YES
    without_numbers = ~np.isfinite(values[1:]).any(axis=0)
    number_above_words = np.isfinite(values[0, without_numbers]).any()
    if (sheet.quoted_top and numeric.any()) or number_above_words:
        return YES if sheet.quoted_top or is_numbering(values[0]) else EITHER

    if list(words[0]) == list(map(str, range(sheet.width))) and min(sheet.values.shape) > 1:
        return EITHER if len(sheet) > 2 else NO  # as pandas names columns
    first, below = values[0, numeric], values[1:, numeric]
    if numeric.all():
        return EITHER if stands_out(first, below) else NO
    numerals = all(word.isdecimal() for word in words[0, numeric])
    return _beside_labels(words[:, ~numeric], first, below, numerals)


def _words_above_numbers(odd: Words, first: Array, rows: int) -> Choices:
    """``odd`` are the words in the row ``first``: 3+ in the header 1, 2, 3+, or slips in data."""
    beside = first[np.isfinite(first)]
    worded = sum(any(map(str.isalpha, word)) for word in odd)
    if worded >= len(beside):
        return YES
    are_levels = rows > 2 and not has_fractions(beside) and rises(beside)
    return YES if are_levels and "-" not in odd else NO


def _beside_labels(labels: Words, first: Array, below: Array, numerals: bool) -> Choices:
    """Whether the first row is a header, in a table that has columns of text.

    Args:
        labels: Those columns, with their first row.
        first: The first row of the other columns, which hold numbers.
        below: Their other rows.
        numerals: Whether ``first`` is written in digits alone.
    """
    lone = np.array([_occur_once(column) for column in labels.T]).T
    counted = numerals and is_numbering(first)
    if not len(first) or (counted and first[0] == 0):
        if not lone[0].any():
            return NO
        if lone[0].all() and not lone[1:].all(axis=1).any():
            return YES  # the only row whose words never recur
    if not len(first):
        return EITHER
    if not lone[0].all():
        return NO
    # Names beside numbers, as in a cross-table whose columns are 0 and 1, or years.
    ordinary = sum(map(is_numbering, below)) > len(below) / 2 or _are_alike(labels[:, 0])
    shortest_count = 2 if first[0] == 0 else 3  # 0, 1 is a header, and 1, 2 may be data
    if counted and len(first) >= shortest_count and not ordinary:
        return YES
    rising = len(first) > 1 and rises(first) and numerals and not ordinary
    coded = numerals and is_numbering(np.sort(first), 0)
    return EITHER if rising or coded or stands_out(first, below) else NO


def row_name_choices(table: Table) -> Choices:
    """Whether the first column of a matrix names its rows."""
    first, rest = table.values[TOP, 0], table.values[TOP, 1:].T
    if (index := index_choices(table)) != NO:
        return index
    labels = table.labels(TOP, 0)
    text = table.is_text(TOP, 0)
    if has_many_words(text) or (text.any() and 2 * np.isnan(first).sum() >= len(first)):
        return YES
    if key(labels[-1]) in TOTALS:
        return YES
    if table.width < 3 or len(table) < 2:
        return NO
    if table.header and table.from_file:
        heading, *others = table.header
        if not _is_numeral(heading) and all(map(_is_numeral, others)):
            return YES
        if may_be_levels(first, rest) or (_are_distinct(labels) and key(heading) in ID_HEADINGS):
            return EITHER
    counts = is_numbering(first, 0) and table.from_file
    return EITHER if counts or stands_out(first, rest) else NO


def index_choices(table: Table) -> Choices:
    """Whether the first column is the index that pandas or R writes."""
    if not table.header:
        return NO
    labels, rest = table.labels(TOP, 0), table.values[TOP, 1:]
    if table.header_is_short and table.from_file:
        if not (_are_distinct(labels) and all(table.labels(TOP, -1))):
            return NO
        beside_numbers = table.is_text(TOP, 0).all() and not table.is_text(TOP)[:, 1:].any()
        certain = table.quoted_side or beside_numbers or is_numbering(table.values[TOP, 0])
        return YES if certain else EITHER
    heading = key(table.header[0])
    if heading == "" and all(labels) and rest.size:
        return YES
    return YES if heading in INDEX_HEADINGS and _are_distinct(labels) else NO


def require_one_header(sheet: Table) -> None:
    """Raise at a second row of text in a file: units, say, which would pass for another fault."""
    assert sheet.lines is not None
    if len(sheet) > 3 and np.isnan(sheet.values[:2]).all():
        numeric = np.isfinite(sheet.values[2:]).all(axis=0)
        if numeric.any() and sheet.is_text(1)[numeric].all():
            raise InputError(
                f"{sheet.place(1)} is a second row of text above the numbers; remove it, or pass "
                f"over the first with --skip {sheet.lines[0]}"
            )


def numeric_columns(sheet: Table) -> Mask:
    """Those that hold numbers below the first row, but for the odd slip."""
    below = slice(1, TOP.stop)
    numbers = np.isfinite(sheet.values[below]).sum(axis=0)
    return numbers > ROWS_PER_SLIP * sheet.is_text(below).sum(axis=0)


def has_many_words(is_text: Mask) -> bool:
    """Whether a column has more text than slips would explain."""
    return bool(is_text.sum() > 1 + len(is_text) / ROWS_PER_SLIP)


def has_blank_corner(table: Table) -> bool:
    """Whether only the first heading is blank, and the column under it holds names."""
    if not table.header or table.header[0] or not all(table.header[1:]):
        return False
    labels = table.labels(TOP)
    blank_diagonal = table.width == len(table) + 1 > 2 and not any(np.diagonal(labels, 1))
    side = table.values[TOP, 0]  # the weights of a first node, if the corner is on the diagonal
    weights = (
        blank_diagonal and np.isfinite(side).all() and (has_fractions(side) or not rises(side))
    )
    return all(labels[:, 0]) and not weights


def rises(values: Array) -> bool:
    """Whether each is larger than the one before."""
    return bool((np.diff(values) > 0).all())


def is_numbering(values: Array, start: int | None = None) -> bool:
    """Whether they count upwards in ones, from ``start`` if that is given."""
    counts = len(values) > 0 and values[0] % 1 == 0 and bool((np.diff(values) == 1).all())
    return counts and start in (None, values[0])


def may_be_levels(column: Array, others: Array) -> bool:
    """Whether a first column under a header could name the rows, as doses or years do."""
    return rises(column) or is_numbering(np.sort(column), 0) or stands_out(column, others)


def stands_out(line: Array, others: Array) -> bool:
    """Whether a row of numbers looks like labels in a way that the other rows do not.

    Args:
        line: Shape (n,).
        others: Shape (rows, n).
    """
    if len(line) < 2 or len(others) < 2 or not np.isfinite(line).all():
        return False
    if len(np.unique(line)) < len(line):
        return False
    others = np.nan_to_num(others)
    is_whole, are_whole = not has_fractions(line), ~(others % 1).any(axis=1)
    if (are_whole != is_whole).all() and (line.max() > 1 or not is_whole):
        return True
    if is_whole and len(line) > 2 and rises(-line):  # as years may run backwards
        line, others = line[::-1], others[:, ::-1]
    if not rises(line):
        return False
    steps = np.diff(others)
    rising = (steps > 0).all(axis=1)
    if len(line) >= LEAST_RISING and rising.mean() < 0.5:
        return True
    if line[0] > 2 * np.abs(others).max():
        return True
    if len(line) == 2:
        return is_numbering(line, 1) and not (steps == 1).all()
    evenly_spaced = np.ptp(steps, axis=1) == 0
    return np.ptp(np.diff(line)) == 0 and not (rising & evenly_spaced).all()


def _occur_once(words: Words) -> list[bool]:
    counts = Counter(words)
    return [counts[word] == 1 for word in words]


def _are_distinct(words: Words) -> bool:
    return len(set(words)) == len(words)


def _is_numeral(word: str) -> bool:
    return word.replace(".", "").replace(",", "").lstrip("-").isdecimal()


def _are_alike(labels: Words) -> bool:
    """Whether the first is one of a series with the second, as r0 and r1 are, or a and b."""
    first, second = labels[:2]
    if len(first) == len(second) == 1:
        return ord(second) == ord(first) + 1
    return first[-1:].isdigit() and first.rstrip("0123456789") == second.rstrip("0123456789")
