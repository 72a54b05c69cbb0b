"""Samples of X, Y and what is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, Unpack

from entrolab.data.options import Source, TableRunOptions
from entrolab.data.samples import Columns, SampleTable, read_samples
from entrolab.data.tables.dialects import Intake
from entrolab.information.vectors import Array
from entrolab.problems.instance import Instance
from entrolab.search.sizing import require_memory

_MODELS_PER_COLUMN = 10  # two densities on each of five folds
_SPARE_COLUMNS = 8  # that each model keeps beside its features


@dataclass(frozen=True, kw_only=True, eq=False)
class MiInstance(Instance):
    """The fields of a ``SampleTable``."""

    command = "mi"

    table: Array
    names: list[str]
    x: list[str]
    y: list[str]
    given: list[str]

    @classmethod
    def of(cls, samples: SampleTable, intake: Intake) -> Self:
        rows, columns = samples.table.shape
        models = _MODELS_PER_COLUMN * min(len(samples.x), len(samples.y))
        needed = samples.table.itemsize * models * rows * (columns + _SPARE_COLUMNS)
        require_memory(needed, "this table", "use fewer rows or columns")
        return cls(**samples._asdict(), intake=intake)


def pose_mi(
    table: Source,
    *,
    x: Columns,
    y: Columns,
    given: Columns = (),
    names: Sequence[str] | None = None,
    **run: Unpack[TableRunOptions],
) -> MiInstance:
    """Estimate the mutual information between columns of a table.

    Args:
        table: A text or .npy file with one row per independent sample.
        x: The columns of X.
        y: The columns of Y.
        given: Columns to condition on.
        names: Names for the table's columns, if it has none; otherwise they are 1, 2, ...
    """
    intake = Intake.of(run, table)
    return MiInstance.of(read_samples(table, x, y, given, names, intake), intake)
