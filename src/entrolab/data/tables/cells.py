"""A table's cells, from a file or from Python, before they mean anything."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from entrolab.data.tables.dialects import AUTO, NAMES, Dialect
from entrolab.data.text import inert
from entrolab.errors import Ambiguous, InputError
from entrolab.information.vectors import Array

if TYPE_CHECKING:
    import pandas as pd

Column = str | int
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Words = NDArray[np.object_]  # of str
Selection = slice | list[int] | Indices | Mask
"""Several rows or columns, by their places from 0."""
Item = TypeVar("Item")

MISSING = re.compile(r"|[+-]?(nan|inf|infinity)|na|#?n/a|null|none|<na>|#\S+[!?]", re.I)
TOTALS = {"total", "totals", "sum", "all", "grand total", "gesamt", "summe"}
_MAY_BE_TOTAL = re.compile(r"|n|.*(total|sum|overall|margin|gesamt).*|all\b.*")
_LEAST_GRAND_TOTAL = 20  # below it, a last row and column may add up by chance
_ROUNDING = 0.01  # how far a total may be from the sum of rounded entries, as a share of it
_FLOAT_ERROR = 1e-9  # and from the sum of exact ones
_ROUNDED_DECIMALS = 6  # the most to which entries are taken to have been rounded
_FULL_DECIMALS = 9  # those that longer entries are taken to have
_SAME_DECIMAL = 1e-12  # a float that rounding moves by less was written with those decimals
_MOST_FOOTNOTES = 8  # rows that may follow a row of totals
_LARGEST_FLOAT = 1e308  # float() may raise on a larger integer
_MOST_LISTED = 8  # items in a message


@dataclass(frozen=True)
class Table:
    """Rows by columns. A "sheet" is one whose header and row names are still among its cells."""

    source: str  # what messages call it
    cells: "pd.DataFrame"  # the words as typed, or the caller's own objects
    values: Array  # the number in each cell, or NaN
    lines: Indices | None = None  # each row's line in its file, from 1; None for a Python object
    header: list[str] | None = None
    names: Sequence[object] | None = None  # of the rows, as typed
    corner: str = ""  # the heading of the names
    dialect: Dialect = AUTO
    encoding: str | None = None
    quoted_top: bool = False  # as R writes: the first row is quoted, and numbers are not
    quoted_side: bool = False  # the first cell is quoted
    doubtful: str | None = None  # a pattern of the numbers whose mark may also group thousands
    declared_size: int | None = None  # what a first line of counts said, before it was left out
    left_out: list[str] = field(default_factory=list)  # notes, which its parts share and add to

    @classmethod
    def of(cls, data: object, source: str) -> Self:
        """From an array, a frame, a dict of columns or a list of rows. Text stays text."""
        frame = _as_frame(data, source)
        values = np.empty(frame.shape, order="F")
        real = np.array([dtype.kind in "biuf" for dtype in frame.dtypes])
        values[:, real] = frame.iloc[:, real].to_numpy(float, na_value=np.nan)
        for j in np.flatnonzero(~real):
            values[:, j] = [_as_float(cell) for cell in frame.iloc[:, j]]
        titles = _own_labels(frame.columns)
        header = list(map(str, titles)) if titles else None
        return cls(source, frame, values, header=header, names=_own_labels(frame.index))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @property
    def from_file(self) -> bool:
        return self.lines is not None

    def place(self, row: int | np.integer) -> str:
        """A row in a message, after the table's name."""
        return f"{self.source}, {self._row_title(row)}"

    def _row_title(self, row: int | np.integer) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def title(self, column: int) -> str:
        """A column in a message."""
        if self.header and self.header[column]:
            return f"column {self.header[column]!r:.40}"
        return f"column {self.position(column)}"

    def titles(self) -> list[str]:
        """The header, or else the columns' numbers."""
        return self.header or [str(self.position(j)) for j in range(self.width)]

    def position(self, column: int) -> int:
        """From 1, as the user would count in the file."""
        return int(self.cells.columns[column]) + 1 if self.from_file else column + 1

    def label(self, cell: object) -> str:
        """A cell or a row name as text, which is empty if it is absent."""
        if self.from_file:
            return tidy(str(cell))
        return "" if is_absent(cell) else str(cell)

    def labels(
        self, rows: int | Selection = slice(None), columns: int | Selection = slice(None)
    ) -> Words:
        """The cells as text, in an array. An int selects one row or column, and drops its axis."""
        codes, distinct = factorised(np.asarray(self.cells.iloc[rows, columns], object))
        return np.array([self.label(cell) for cell in distinct], object)[codes]

    def is_text(
        self, rows: int | Selection = slice(None), columns: int | Selection = slice(None)
    ) -> Mask:
        """Which cells hold something that neither is a number nor stands for a missing one."""
        text = np.isnan(self.values[rows, columns])
        if text.any():
            words = self.labels(rows, columns)[text]
            text[text] = [not MISSING.fullmatch(word) for word in words]
        return text

    def numbers(self, columns: Selection = slice(None), empty: Mask | bool = False) -> Array:
        """Finite numbers, rows by ``columns``, or an error that names the cell.

        Args:
            empty: The cells of the result that are 0, whatever the table holds.
        """
        chosen = np.arange(self.width)[columns]
        values = np.where(empty, 0, self.values[:, chosen])
        if not np.isfinite(values).all():
            row, at = np.argwhere(~np.isfinite(values))[0]
            raise self._not_a_number(row, chosen[at])
        if self.doubtful:
            for word in set(self.labels(columns=chosen).ravel()):
                if re.fullmatch(self.doubtful, word):
                    raise Ambiguous(
                        f"{self.source}: the mark in {word!r} may set off decimals or thousands; "
                        "name the decimal mark with --decimal point or --decimal comma"
                    )
        return values

    def _not_a_number(self, row: int, column: int) -> InputError:
        word = self.labels([row], column)[0]
        cause = f"{word!r:.40}, not a finite number" if word else "missing"
        if self.dialect.decimal and re.fullmatch(r"[-+\d]*[.,][\d.,]+", word):
            cause += f" with a decimal {NAMES[self.dialect.decimal]}"
        elif word and self.position(column) == 1 and self.dialect.layout == "matrix":
            cause += "; if this column names the rows, add --row-names"
        elif word and row == 0 and self.dialect.header is False and self.from_file:
            cause += "; if this row is a header, add --header"
        return InputError(f"{self.place(row)}: {self.title(column)} is {cause}")

    def find(self, column: Column) -> int:
        """The place, from 0, of the one column that the user means.

        Args:
            column: Its name; its place from 1, as text; or its place from 0, as an int.
        """
        matches = self._at_place(column) if isinstance(column, int) else self._named(column)
        if len(matches) != 1:
            cause = "more than one column" if matches else "no column"
            known = f"its columns are {', '.join(self.titles()):.200}"
            if self.from_file and not self.header:
                known += ", unless its first row is a header: then add --header"
            raise InputError(f"{self.source} has {cause} {column!r}; {known}")
        return matches[0]

    def _at_place(self, place: int) -> list[int]:
        header = self.header or []
        if str(place) in header and header.index(str(place)) != place:
            raise Ambiguous(
                f"{self.source}: {place} could be a column's name or its place; "
                f"give the name as text, '{place}'"
            )
        return [place] if 0 <= place < self.width else []

    def _named(self, name: str) -> list[int]:
        titles = self.titles()
        if exact := [j for j, title in enumerate(titles) if title == name]:
            return exact
        if loose := [j for j, title in enumerate(titles) if key(title) == key(name)]:
            return loose
        if any(title.isdecimal() for title in titles):  # so a number is a name, and no place
            return []
        return [j for j in range(self.width) if str(self.position(j)) == name]

    def part(self, rows: Selection = slice(None), columns: Selection = slice(None)) -> Self:
        """These rows and columns, in this order, with their lines, names and headings."""
        return replace(
            self,
            cells=self.cells.iloc[rows, columns],
            values=self.values[rows][:, columns],
            lines=None if self.lines is None else self.lines[rows],
            header=None if self.header is None else _chosen(self.header, columns),
            names=None if self.names is None else _chosen(self.names, rows),
        )

    def with_header(self) -> Self:
        """The rest of the table, with its first row as the header."""
        return replace(self.part(slice(1, None)), header=list(self.labels(0)))

    def with_names(self) -> Self:
        """The rest of the table, with its first column as the row names."""
        header, corner = self.header, ""
        if header and self.header_is_short:
            header = header[:-1]
        elif header:
            corner, *header = header
        rest = self.part(columns=slice(1, None))
        return replace(rest, header=header, corner=corner, names=self.cells.iloc[:, 0].tolist())

    @property
    def header_is_short(self) -> bool:
        """Whether only the last heading is blank, as when R writes none above the row names."""
        return bool(self.header and not self.header[-1] and all(self.header[:-1]))

    def past_row_numbers(self, headings: Collection[str] = ()) -> Self:
        """The table under its real row names, if reset_index has put row numbers before them.

        Args:
            headings: Those that mark a column of names even if it holds numbers.
        """
        numbered = self.names and all(label.isdecimal() for label in self.row_labels())
        if not (numbered and self.header and self.width > 1):
            return self
        labels = self.labels(columns=0)
        named = key(self.header[0]) in headings or self.is_text(columns=0).all()
        if not named or len(set(labels)) < len(labels):
            return self
        self.left_out.append("a column of row numbers")
        return self.with_names().past_row_numbers(headings)

    def row_labels(self) -> list[str]:
        """The row names as text; an empty list if there are none."""
        return [self.label(name) for name in self.names or ()]

    def leave_out(self, columns: Sequence[int]) -> None:
        """Note for the user that these columns are not used. They stay in the table."""
        if len(columns):
            self.left_out.append(listed([self.title(j) for j in columns]))

    def without_totals(self, across: bool = False) -> Self:
        """The table without a first or last row of totals; with ``across``, nor such a column."""
        rows, columns = np.ones(len(self), bool), np.ones(self.width, bool)
        side = self.row_labels() or self.labels(columns=0).tolist()
        if (i := _total(self.values, side, self.place)) is not None:
            rows[i] = False
        if across and self.header:
            j = _total(self.values.T, self.header, lambda j: f"{self.source}, {self.title(j)}")
            if j is not None:
                columns[j] = False
        if across and _ends_in_totals(self.values):
            rows[-1] = columns[-1] = False
        self.left_out.extend(
            [f"the totals in {self._row_title(i)}" for i in np.flatnonzero(~rows)]
            + [f"the totals in {self.title(j)}" for j in np.flatnonzero(~columns).tolist()]
        )
        return self if rows.all() and columns.all() else self.part(rows, columns)


def densely(data: Any) -> Any:
    """A tensor or a sparse matrix as an array, and anything else as it is."""
    if hasattr(data, "detach"):
        return data.detach().cpu().to_dense().double().numpy()
    return data.toarray() if hasattr(data, "toarray") else data


def _as_frame(data: Any, source: str) -> "pd.DataFrame":
    import pandas as pd

    data = densely(data)
    if isinstance(data, dict):
        data = {name: densely(column) for name, column in data.items()}
    if isinstance(data, pd.Series) and data.index.nlevels > 1:  # as from value_counts
        data = data.rename("count").reset_index(allow_duplicates=True)
    if isinstance(data, np.ndarray):
        data = np.asarray(data, data.dtype.newbyteorder("="))
    if isinstance(data, list | tuple) and all(isinstance(row, list | tuple) for row in data):
        width = max(map(len, data), default=0)
        data = [[*row, *[None] * (width - len(row))] for row in data]
    try:
        frame = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise InputError(f"{source} is not a table: {error}") from None
    if frame.empty:
        raise InputError(f"{source} is empty")
    return frame


def _own_labels(axis: "pd.Index") -> list[object] | None:
    """None for the default 0, 1, 2, …"""
    import pandas as pd

    return None if axis.equals(pd.RangeIndex(len(axis))) else axis.tolist()


def _chosen(items: Sequence[Item], which: Selection) -> list[Item]:
    return [items[i] for i in np.arange(len(items))[which]] if items else []


def _total(values: Array, labels: list[str], place: Callable[[int], str]) -> int | None:
    """The row of totals. One named "all" may be a word like any other, unless it comes last."""
    if len(labels) < 3:
        return None
    last = len(labels) - 1
    for at in (last, 0):
        if labels.count(labels[at]) == 1 and _MAY_BE_TOTAL.fullmatch(key(labels[at])):
            named = key(labels[at]) in TOTALS
            if _adds_up(values, at, exactly=not named):
                return at
            if named and at == last:
                raise InputError(
                    f"{place(at)} is named as a total but is not the sum; remove it, or rename it "
                    "if it is data"
                )
    for at in range(max(2, last - _MOST_FOOTNOTES), last):
        if key(labels[at]) in TOTALS and _adds_up(values[: at + 1], at, exactly=False):
            raise InputError(f"{place(at)} holds totals; remove it and all that follows it")
    return None


def _ends_in_totals(values: Array) -> bool:
    """Whether the last row and the last column both hold totals, whatever they are called."""
    large = min(values.shape) > 2 and values[-1, -1] >= _LEAST_GRAND_TOTAL
    return large and _adds_up(values, -1, exactly=True) and _adds_up(values.T, -1, exactly=True)


def _adds_up(values: Array, at: int, exactly: bool) -> bool:
    """Whether the row ``at`` is the sum of the others, wherever it has a number."""
    filled = np.isfinite(values[at])
    rest = np.nan_to_num(np.delete(values[:, filled], at, axis=0))
    error = np.abs(rest.sum(axis=0) - values[at, filled])
    size = np.abs(rest).sum(axis=0)
    allowed = _FLOAT_ERROR * size
    if not exactly and has_fractions(rest):  # each entry may be off by half of its last digit
        allowed += 0.5 * 10.0 ** -_decimals(rest) * len(values)
    share = 0 if exactly else _ROUNDING
    return bool(size.any() and (error <= allowed + share * size).all())


def _decimals(values: Array) -> int:
    """To how many they have been rounded."""
    for decimals in range(1, _ROUNDED_DECIMALS + 1):
        if np.allclose(values, values.round(decimals), rtol=0, atol=_SAME_DECIMAL):
            return decimals
    return _FULL_DECIMALS


def _as_float(cell: Any) -> float:
    """NaN for anything but a number."""
    if not (isinstance(cell, Real | np.bool_) or type(cell).__name__ == "Decimal"):
        return np.nan
    is_nan = cell != cell
    return float(cell) if is_nan or abs(cell) < _LARGEST_FLOAT else np.inf


def has_fractions(values: Array) -> bool:
    """Whether one of the numbers is not whole. NaN is no number."""
    return bool((np.nan_to_num(values) % 1).any())


def is_absent(cell: object) -> bool:
    """Whether it is None, NaN or one of pandas's own missing values."""
    import pandas as pd

    return pd.isna(cell) is True


def factorised(cells: Array) -> tuple[Indices, Array]:
    """Each cell's place among the distinct cells, and those in the order of their first use."""
    import pandas as pd

    try:
        codes, distinct = pd.factorize(cells.ravel(), use_na_sentinel=False)
    except TypeError as error:
        raise InputError(f"a cell must hold a number or a label: {error}") from None
    return codes.reshape(cells.shape), distinct


def tidy(word: str) -> str:
    """Without the spaces around it, and with accents in their composed form."""
    return unicodedata.normalize("NFC", word.strip())


def key(name: object) -> str:
    """A heading, as it is compared."""
    return tidy(str(name)).lstrip("#% ").casefold()


def whole(word: str) -> str:
    """The id 2 again, which pandas and NumPy write as 2.0 or 2.000e+00 once it is among floats."""
    if re.fullmatch(r"-?\d+\.0+|-?\d(\.\d+)?[eE]\+[01]\d", word) and float(word).is_integer():
        return str(int(float(word))) if "+" in word else word.partition(".")[0]
    return word


def positions(found: Sequence[object], names: Sequence[str]) -> list[int | None]:
    """Where each of ``found`` is in ``names``: as entrolab writes it, or else as one types it.

    Returns:
        A place for each, or None where no name fits or several fit loosely.
    """
    index = {name: i for i, name in enumerate(names)}
    words = [str(name) for name in found]
    distinct = set(words)
    may_be_escaped = len(distinct) < len(index) and any(w.startswith("'") for w in distinct)
    if distinct <= index.keys() and not may_be_escaped:
        return [index[word] for word in words]
    index |= {inert(name): i for i, name in enumerate(names)}
    loose: dict[str, int | None] = {}
    for name, i in index.items():
        spelling = whole(tidy(name))
        if loose.setdefault(spelling, i) != i:
            loose[spelling] = None
    return [index.get(word, loose.get(whole(tidy(word)))) for word in words]


def are_default_labels(labels: Sequence[str], prefixes: str = "V") -> bool:
    """Whether they are 0, 1, 2, … or V1, V2, …, which pandas and R give to what has no names."""
    numbers = [label.lstrip(prefixes) for label in labels]
    return any(numbers == [str(first + i) for i in range(len(labels))] for first in (0, 1))


def twins(labels: Iterable[str]) -> list[str]:
    """A note, if two labels differ only as one label that was typed twice would."""
    seen: dict[str, str] = {}
    for label in labels:
        if (twin := seen.setdefault(label.casefold().rstrip("."), label)) != label:
            return [f"{twin!r} and {label!r} are taken to differ"]
    return []


def listed(items: Sequence[str]) -> str:
    """The first few items for a message, and how many more there are."""
    more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + more
