"""Mutual information in a user's data."""

from collections.abc import Sequence
from typing import Unpack

from entrolab.commands.base import RunOptions, Source, command
from entrolab.errors import InputError
from entrolab.formats.columns import Column, read_columns
from entrolab.results.mi import MiResult
from entrolab.solvers.sizing import require_memory

Columns = Sequence[Column] | Column

LEAST_ROWS, MOST_COLUMNS = 50, 100


@command
def mi(
    table: Source,
    *,
    x: Columns,
    y: Columns,
    given: Columns = (),
    names: Sequence[str] | None = None,
    **run: Unpack[RunOptions],
) -> MiResult:
    """Estimate the mutual information between columns of a table.

    Args:
        table: A text or .npy file with one row per independent sample.
        x: The columns of X.
        y: The columns of Y.
        given: Columns to condition on.
        names: Names for the table's columns, if it has none; otherwise they are 1, 2, ...
    """
    groups = [[part] if isinstance(part, Column) else list(part) for part in (x, y, given)]
    wanted = [column for group in groups for column in group]
    if not (groups[0] and groups[1] and len(wanted) <= MOST_COLUMNS):
        raise InputError(
            f"x and y need a column each, and at most {MOST_COLUMNS} are supported in all"
        )
    data, found = read_columns(table, wanted, names)
    if repeated := [name for name in found if found.count(name) > 1]:
        raise InputError(f"column {repeated[0]!r} is named more than once")
    if len(data) < LEAST_ROWS:
        raise InputError(f"the table has {len(data)} rows; an estimate needs at least {LEAST_ROWS}")
    models = 10 * min(map(len, groups[:2]))
    require_memory(
        8 * models * len(data) * (len(found) + 8), "this table", "use fewer rows or columns"
    )

    from entrolab.runtime.session import solve
    from entrolab.tasks.mi import MiTask

    remaining = iter(found)
    parts = [[next(remaining) for _ in group] for group in groups]
    return solve(MiTask(data, found, parts[0], parts[1], parts[2], run["seed"]), run)
