"""Lists of non-Shannon inequalities."""

import numpy as np

from entrolab.data.tables.cells import Table, key
from entrolab.data.tables.dialects import Intake
from entrolab.data.tables.margins import NO, Choices, row_name_choices
from entrolab.data.tables.readers import Reader
from entrolab.data.text import MOST_BYTES
from entrolab.errors import InputError
from entrolab.information.outer import COLUMNS
from entrolab.information.vectors import Array

MOST_ROWS = 20_000
_LARGEST_COEFFICIENT = 1e100  # so that products stay finite


class _InequalityReader(Reader[Array]):
    most_bytes = MOST_BYTES
    what = "the inequalities"

    def row_names(self, table: Table, layout: str) -> Choices:
        return row_name_choices(table) if table.width > len(COLUMNS) else NO

    def read_object(self, data: object, source: str) -> Array:
        one_row = isinstance(data, list | tuple | np.ndarray) and all(map(np.isscalar, data))
        return super().read_object([data] if one_row else data, source)

    def problem(self, table: Table, layout: str) -> Array:
        if len(table) > MOST_ROWS:
            raise InputError(f"{table.source} has more than {MOST_ROWS:,} inequalities")
        if table.width != len(COLUMNS):
            raise InputError(f"{table.source} has {table.width} columns, not {len(COLUMNS)}")
        # R writes ab|c as ab.c.
        names = [key(name).replace(" ", "").replace(".", "|") for name in table.header or ()]
        named = bool(set(names) & set(COLUMNS))
        if named and sorted(names) != sorted(COLUMNS):
            raise InputError(
                f"{table.source}: the header must name each of {', '.join(COLUMNS)} once"
            )
        rows = table.numbers([names.index(name) for name in COLUMNS] if named else slice(None))
        out_of_range = (rows < 0) | (rows > _LARGEST_COEFFICIENT)
        for faults, cause in (
            (out_of_range.any(axis=1), "a coefficient is negative or above 1e100"),
            (rows[:, 0] == 0, "the coefficient of Ing is 0, so this is Shannon's"),
        ):
            if faults.any():
                raise InputError(f"{table.place(faults.argmax())}: {cause}")
        return np.ascontiguousarray(rows)


def read_inequalities(source: object, intake: Intake | None = None) -> Array:
    """Shape (inequalities, 11), in the order of ``COLUMNS``. A header may give any other order."""
    return _InequalityReader(intake or Intake()).read(source)
