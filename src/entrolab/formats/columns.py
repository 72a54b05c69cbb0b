"""Named columns of a table of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.grid import Grid, key, read_grid, word_values
from entrolab.formats.run_folder import read_array
from entrolab.information.vectors import Array

Column = str | int

MOST_CATEGORIES = 200
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}


@dataclass(frozen=True)
class Samples:
    """A table from a file or from Python. With no header, its columns are named 1, 2, ..."""

    source: str
    header: list[str]
    named: bool
    grid: Grid | None
    frame: Any = None

    def __len__(self) -> int:
        return len(self.grid or self.frame)

    def place(self, row: int) -> str:
        return self.grid.place(row) if self.grid else f"{self.source}, row {row + 1}"

    def find(self, column: Column) -> int:
        """From Python, an integer is a position from 0."""
        matches = [i for i, name in enumerate(self.header) if name == column or i == column]
        matches = matches or [i for i, name in enumerate(self.header) if key(name) == key(column)]
        if len(matches) != 1:
            cause = "more than one column" if matches else "no column"
            listed = ", ".join(self.header)[:200]
            raise InputError(f"{self.source} has {cause} {column!r}; its columns are {listed}")
        return matches[0]

    def text(self, column: int) -> Any:
        if self.grid:
            return self.grid.words[self.grid.cells[:, column]]
        cells = self.frame.iloc[:, column]
        return cells.astype(object).fillna("").astype(str).str.strip().to_numpy(object)

    def numbers(self, column: int, blanks: bool = False) -> Array | None:
        """None if the column is mostly text: categories, among which "NA" may be a real one."""
        typed = not self.grid and self.frame.dtypes.iloc[column].kind in "biuf"
        if self.grid:
            values = self.grid.values[self.grid.cells[:, column]]
        elif typed:
            values = self.frame.iloc[:, column].to_numpy(float, na_value=np.nan)
        else:
            values = word_values(self.text(column), ";", self.source)
        if np.isfinite(values).all():
            return values
        text, bad = self.text(column), ~np.isfinite(values)
        words = sum(key(word) not in _MISSING for word in text[bad])
        categories = not typed and words > (~bad).sum()
        if categories and (blanks or not (bad := text == "").any()):
            return None
        shown = text[bad.argmax()]
        cause = "missing" if key(shown) in _MISSING else f"{shown[:40]!r}, not a finite number"
        raise InputError(f"{self.place(bad.argmax())}: {self.header[column]!r} is {cause}")


def read_samples(source: Any, wanted: Sequence[Column], names: Sequence[str] | None) -> Samples:
    """``wanted`` helps to find the header; ``names`` replace it."""
    import pandas as pd

    place, grid, frame = "the table", None, None
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".npy", ".npz"):
        source, place = read_array(Path(source)), str(source)
    if isinstance(source, str | Path):
        asked = [column for column in wanted if isinstance(column, str)]
        header, grid = read_grid(Path(source)).below_header(asked)
        wordy = not np.isfinite(grid.values[grid.cells[:9]]).any() and grid.cells[0].all()
        if not header and len(grid) > 1 and wordy and not (grid.cells[1:] == grid.cells[0]).any():
            header, grid = grid.row(0), grid.part(slice(1, None))
        place, width = str(source), grid.width
        if header and not header[-1] and not (extra := grid.cells[:, -1] > 0).all():
            raise InputError(f"{grid.place(extra.argmax())}: more cells than the header has")
    else:
        try:
            frame = pd.DataFrame(source.toarray() if hasattr(source, "toarray") else source)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
        header = [] if isinstance(frame.columns, pd.RangeIndex) else list(map(str, frame.columns))
        if frame.empty:
            raise InputError(f"{place} has no rows")
        width = frame.shape[1]
    header = list(names or header)[:width]
    numbers = [str(number + 1) for number in range(len(header), width)]
    return Samples(place, header + numbers, bool(header), grid, frame)


def read_columns(
    source: Any, wanted: Sequence[Column], names: Sequence[str] | None
) -> tuple[Array, list[str]]:
    """The ``wanted`` columns as numbers, with their names. Categories are numbered in order."""
    samples, columns = read_samples(source, wanted, names), []
    positions = [samples.find(column) for column in wanted]
    for position in positions:
        values = samples.numbers(position)
        if not samples.grid and (cells := samples.frame.iloc[:, position]).dtype.kind in "iu":
            values = cells - cells.min()  # or 2⁶² + 1 would round
        elif values is None:
            categories, values = np.unique(samples.text(position), return_inverse=True)
            if len(categories) > MOST_CATEGORIES:
                raise InputError(
                    f"{samples.source}: column {samples.header[position]!r} is text with "
                    f"{len(categories)} different values; "
                    f"at most {MOST_CATEGORIES} categories are supported"
                )
        columns.append(np.asarray(values, float))
    return np.column_stack(columns), [samples.header[position] for position in positions]
