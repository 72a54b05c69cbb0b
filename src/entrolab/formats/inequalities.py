"""Lists of non-Shannon inequalities."""

from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.grid import Row, split_rows, table_text
from entrolab.formats.run_folder import read_array
from entrolab.formats.text import MOST_BYTES
from entrolab.information.outer import COLUMNS
from entrolab.information.vectors import Array

MOST_ROWS = 20_000


def read_inequalities(source: Any) -> Array:
    """Rows of 11 coefficients from a table or an array. A header may give them in any order."""
    place = "inequalities"
    if isinstance(source, str | Path) and Path(source).suffix.lower() not in (".npz", ".npy"):
        rows, place = split_rows(table_text(Path(source), MOST_BYTES), str(source)), str(source)
    else:
        if isinstance(source, str | Path):
            source, place = read_array(Path(source)), str(source)
        table = [list(source.columns)] if hasattr(source, "iloc") else []
        table = [header for header in table if isinstance(header[0], str)]
        table += np.atleast_2d(np.asarray(source, dtype=object)).tolist()
        rows = [Row(f"{place}, row {i}", list(map(str, row))) for i, row in enumerate(table, 1)]
    body = list(dropwhile(Row.is_text, rows))
    if not 0 < len(body) <= MOST_ROWS:
        raise InputError(f"{place} has {len(body)} inequalities; from 1 to {MOST_ROWS} are read")
    header = rows[-len(body) - 1].cells if len(rows) > len(body) else []
    names = [name.lower().replace(" ", "") for name in header]
    if set(names) & set(COLUMNS) and sorted(names) != sorted(COLUMNS):
        raise InputError(f"{place}: the header must name each of {', '.join(COLUMNS)} once")
    order = [names.index(name) for name in COLUMNS] if set(names) & set(COLUMNS) else slice(None)

    coefficients = np.empty((len(body), len(COLUMNS)))
    for row, parsed in zip(body, coefficients, strict=True):
        if len(row.cells) != len(COLUMNS):
            raise InputError(f"{row.place}: {len(row.cells)} coefficients, not {len(COLUMNS)}")
        numbers = row.numbers()
        if not all(0 <= number < 1e100 for number in numbers):
            raise InputError(f"{row.place}: a coefficient is negative or above 1e100")
        parsed[:] = np.array(numbers, dtype=float)[order]
        if parsed[0] == 0:
            raise InputError(f"{row.place}: the coefficient of Ing is 0, so this is Shannon's")
    return coefficients
