"""Named columns of a table of samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.run_folder import read_array
from entrolab.formats.tables import read_text, split_rows
from entrolab.information.vectors import Array

Column = str | int

MOST_CATEGORIES = 200
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}


def read_columns(
    source: Any, wanted: Sequence[Column], names: Sequence[str] | None
) -> tuple[Array, list[str]]:
    """The ``wanted`` columns as numbers, with their names. Categories are numbered alphabetically.

    A table with no header has the names 1, 2, ...; from Python, an integer is a position from 0.
    """
    import pandas as pd

    place, places = "the table", None
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".npy", ".npz"):
        source, place = read_array(Path(source)), str(source)
    if isinstance(source, str | Path):
        place, rows = str(source), split_rows(read_text(Path(source)), str(source))
        asked = {_key(column) for column in wanted if isinstance(column, str)}
        tops = [
            row for row in rows[:50] if row.is_text() or len(row.cells) < len(rows[-1].cells) / 2
        ]
        headers = [
            i
            for i, row in enumerate(rows[:50])
            if row in tops and asked & set(map(_key, row.cells))
        ]
        first = next((i for i, row in enumerate(rows) if row not in tops), 1)
        at = headers[-1] if headers else first - 1
        header = rows[at].cells if 0 <= at < len(rows) else []
        rows = rows[at + 1 :]
        width = max((len(row.cells) for row in rows), default=0)
        frame, places = (
            pd.DataFrame([row.cells + [""] * (width - len(row.cells)) for row in rows]),
            [row.place for row in rows],
        )
        if wide := [row for row in rows if 1 < len(header) < len(row.cells)]:
            raise InputError(
                f"{wide[0].place}: {len(wide[0].cells)} cells, but the header has {len(header)}"
            )
    else:
        try:
            frame = pd.DataFrame(source)
        except ValueError as error:
            raise InputError(f"{place}: {error}") from None
        header = [] if isinstance(frame.columns, pd.RangeIndex) else list(map(str, frame.columns))
    header = list(names or header) or [str(number + 1) for number in range(frame.shape[1])]
    if frame.empty:
        raise InputError(f"{place} has no rows")

    columns, found = [], []
    for column in wanted:
        matches = [i for i, name in enumerate(header) if name == column or i == column]
        matches = matches or [i for i, name in enumerate(header) if _key(name) == _key(column)]
        if len(matches) != 1 or matches[0] >= frame.shape[1]:
            cause = "more than one column" if len(matches) > 1 else "no column"
            raise InputError(
                f"{place} has {cause} {column!r}; its columns are {', '.join(header)[:200]}"
            )
        found.append(header[matches[0]])
        columns.append(_numbers(frame.iloc[:, matches[0]], found[-1], places or [], place))
    return np.column_stack(columns), found


def _key(name: Column) -> str:
    return str(name).strip().casefold()


def _numbers(cells: Any, name: str, places: list[str], source: str) -> Array:
    import pandas as pd

    if cells.dtype.kind in "biuf":
        cells = cells - cells.min() if cells.dtype.kind in "iu" else cells  # or 2⁶² + 1 would round
        text, values = None, cells.to_numpy(float, na_value=np.nan)
    else:
        text = cells.astype(object).fillna("").astype(str).str.strip()
        plain = text.str.replace("−", "-").str.replace(",", ".")
        values = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = ~np.isfinite(values)
    if text is not None and bad.mean() > 0.5:  # categories, among which "NA" may be a real one
        categories, codes = np.unique(text.to_numpy(str), return_inverse=True)
        if len(categories) > MOST_CATEGORIES:
            raise InputError(
                f"{source}: column {name!r} is text with {len(categories)} different values; "
                f"at most {MOST_CATEGORIES} categories are supported"
            )
        values, bad = codes.astype(float), (text == "").to_numpy()
    if bad.any():
        row = int(bad.argmax())
        shown = str(cells.iloc[row])
        cause = (
            "is missing" if _key(shown) in _MISSING else f"is {shown[:40]!r}, not a finite number"
        )
        raise InputError(
            f"{places[row] if places else f'{source}, row {row + 1}'}: {name!r} {cause}"
        )
    return values
