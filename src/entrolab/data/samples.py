"""Samples of X, Y and what is given, and their division into folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from entrolab.data.columns import read_columns
from entrolab.data.options import Source
from entrolab.data.tables.cells import Column
from entrolab.data.tables.dialects import Intake
from entrolab.errors import InputError
from entrolab.information.vectors import Array

Columns = Sequence[Column] | Column

LEAST_ROWS = 50
MOST_COLUMNS = 100
FOLDS = 5
_ROWS_PER_VALIDATION_ROW = 10


@dataclass(frozen=True)
class _Repeats:
    """What tells an atom of the distribution, a rounded value and a copied row apart."""

    atom_rows: int = 10  # an atom is shared by this many rows,
    atom_share: float = 0.05  # and by this share of all
    unrounded: float = 0.95  # a column has about as many values as there are distinct rows
    most_atoms: int = 10  # rows that occur often, such as 0, 0 on dry days,
    most_atom_share: float = 0.02  # or this share of the distinct rows
    least_distinct: int = 20  # fewer rows are symbols
    most_distinct: float = 0.9  # as a share of the rows; fewer copies do little harm


_REPEATS = _Repeats()


class SampleTable(NamedTuple):
    table: Array  # (rows, columns); categories are numbered
    names: list[str]  # of its columns
    x: list[str]
    y: list[str]
    given: list[str]


@dataclass(frozen=True)
class Folds:
    """Each fold has its own order of the rows: those that it tests, validates on, and trains on."""

    rows: int

    @cached_property
    def orders(self) -> Array:
        """(folds, rows)."""
        rows = np.arange(self.rows)
        own = [rows % FOLDS == fold for fold in range(FOLDS)]
        return np.array([np.r_[rows[tested], rows[~tested]] for tested in own])

    @property
    def sizes(self) -> list[int]:
        """How many rows each fold tests."""
        return [len(range(fold, self.rows, FOLDS)) for fold in range(FOLDS)]

    @property
    def test(self) -> range:
        """Positions in a fold's order. The last is one too many for a smaller fold."""
        return range(max(self.sizes))

    @property
    def validation(self) -> range:
        return range(self.test.stop, self.test.stop + self.rows // _ROWS_PER_VALIDATION_ROW)

    @property
    def training(self) -> range:
        return range(self.validation.stop, self.rows)


def read_samples(
    source: Source,
    x: Columns,
    y: Columns,
    given: Columns,
    names: Sequence[str] | None,
    intake: Intake,
) -> SampleTable:
    """The named columns of a table whose rows can be taken for independent samples."""
    groups = [[part] if isinstance(part, Column) else list(part) for part in (x, y, given)]
    wanted = [column for group in groups for column in group]
    if not (groups[0] and groups[1] and len(wanted) <= MOST_COLUMNS):
        raise InputError(
            f"x and y need a column each, and at most {MOST_COLUMNS} are supported in all"
        )
    data, found = read_columns(source, wanted, names, intake)
    if repeated := [name for name in found if found.count(name) > 1]:
        raise InputError(f"column {repeated[0]!r} is named more than once")
    if len(data) < LEAST_ROWS:
        raise InputError(f"the table has {len(data)} rows; an estimate needs at least {LEAST_ROWS}")
    _refuse_copied_rows(data)
    data = np.column_stack([_atoms_apart(column) for column in data.T])
    remaining = iter(found)
    return SampleTable(data, found, *([next(remaining) for _ in group] for group in groups))


def _atoms_apart(column: Array) -> Array:
    """A value that many rows share, amid measurements, moves below them all.

    That changes no information, and a density model cannot tell it from its neighbours where it is.
    """
    values, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
    atoms = counts >= max(_REPEATS.atom_rows, _REPEATS.atom_share * len(column))
    measured = np.mean(counts == 1) > 0.5 and len(values) > LEAST_ROWS
    if not (measured and atoms[np.argmin(atoms) :].any()):
        return column
    values[atoms] = values[0] - np.ptp(values) * np.arange(atoms.sum(), 0, -1)
    return values[inverse]


def _refuse_copied_rows(data: Array) -> None:
    """A model would have seen the rows that it scores, and find dependence where there is none."""
    counts = np.unique(data, axis=0, return_counts=True)[1]
    distinct = len(counts)
    measured = [column for column in data.T if np.any(column % 1)]
    # Rounding repeats values in each column separately; copying repeats whole rows and no more.
    unrounded = sum(len(np.unique(column)) > _REPEATS.unrounded * distinct for column in measured)
    atoms = max(_REPEATS.most_atoms, _REPEATS.most_atom_share * distinct)
    widespread = np.count_nonzero(counts > 1) > atoms
    harmful = _REPEATS.least_distinct <= distinct < _REPEATS.most_distinct * len(data)
    if unrounded > 1 and widespread and harmful:
        raise InputError(
            f"{len(data) - distinct:,} of the {len(data):,} rows are copies of others, so they "
            "are not independent samples; give the rows as they were before they were copied, "
            "or, if the values are symbols, write them as integers"
        )
