"""Tables of observations: one row per point, with numeric features or sets of features."""

import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any, Self

import numpy as np

from entrolab.data.columns import column_names, measurements, require_even
from entrolab.data.run_folder import as_bytes, from_bytes, saved_copy
from entrolab.data.tables.cells import Column, Table, is_absent, key
from entrolab.data.tables.dialects import Intake, refuse_options
from entrolab.data.tables.margins import (
    EITHER,
    INDEX_HEADINGS,
    NO,
    YES,
    Choices,
    has_many_words,
    header_choices,
    index_choices,
    is_numbering,
)
from entrolab.data.tables.readers import Reader
from entrolab.errors import InputError
from entrolab.information.vectors import Array

MOST_POINTS, MOST_VALUES = 200_000, 200_000_000
_LARGEST_FEATURE = 1e100  # so that sums of products stay finite
_LEAST_ROW_NUMBERS = 10  # a shorter count 1, 2, … under a heading may be a feature
_FEW_ROWS = 8  # in so few, the values of a real feature may all differ
_ID_HEADING = re.compile(r"(.*[ _.])?[iI][dD]|.*[a-z]I[dD]")
_BETWEEN_VALUES = re.compile("[;|]")  # in a cell that holds several


@dataclass(frozen=True)
class Observations:
    """A text column gives one feature, 0 or 1, for each value in it, named ``column=value``."""

    names: list[str]
    features: list[str]
    values: Array  # shape (points, features)
    labels: list[str]  # "" where there is none
    columns: list[str]  # those that gave the features
    id_column: str | None = None  # "" for row names under no heading
    label_column: str | None = None
    notes: list[str] = field(default_factory=list)

    def arrays(self) -> dict[str, Array]:
        """The table as a run saves it, and as ``from_arrays`` takes it."""
        about = {name: value for name, value in vars(self).items() if name != "values"}
        return {"values": self.values, "table": as_bytes(about)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(values=arrays["values"], **from_bytes(arrays["table"]))

    def part(self, rows: slice) -> Self:
        """These points, with all the features."""
        names, labels = self.names[rows], self.labels[rows]
        return replace(self, names=names, values=self.values[rows], labels=labels)


def read_observations(
    source: object,
    id: Column | None,
    labels: object,
    like: Observations | None = None,
    numbered: bool = False,
    intake: Intake | None = None,
) -> Observations:
    """Points with distinct ids, from a table, sets of features, or a run's own copy.

    Args:
        id: The column of ids. Points without any are numbered from 1, or on from ``like``.
        labels: A column, or one label per row.
        like: Earlier points. The new ones get their features, and may not have their ids.
        numbered: With ``like``, the rows get new ids, whatever theirs are.
    """
    label_column = labels if isinstance(labels, Column) else None
    table = _read_points(source, id, label_column, like, intake or Intake())
    n = len(table.values)
    earlier = like.names if like else []
    if (total := n + len(earlier)) > MOST_POINTS:
        raise InputError(f"{total:,} points are more than the limit of {MOST_POINTS:,}")
    if labels is not None and label_column is None:
        table = replace(table, labels=_labels_by_row(labels, source, n))
    names = table.names
    if like and numbered:
        names = []
    elif table.id_column == "" and not set(names).isdisjoint(earlier):
        names = []  # a data frame's row numbers start again
    names = names or _new_ids(n, earlier)
    _require_distinct(names, earlier)
    table = replace(table, names=names, labels=table.labels or [""] * n)
    return _aligned(table, like) if like else table


def _read_points(
    source: Any, id: Column | None, label: Column | None, like: Observations | None, intake: Intake
) -> Observations:
    """Its names and its labels are empty lists if the source has none."""
    options = {"id": id, "labels": label, **intake.given.options()}
    if arrays := saved_copy(source, "about") or saved_copy(source, "table"):
        refuse_options("a run's own copy of its table", **options)
        if "values" not in arrays:
            raise InputError(f"{source} is the input of another command")
        table = Observations.from_arrays(arrays)
        if like and table.features != like.features:
            raise InputError(f"{source} does not have the features of this machine")
        return table
    rows = list(source.values()) if isinstance(source, Mapping) else source
    if isinstance(rows, list | tuple) and rows and all(isinstance(row, Set) for row in rows):
        refuse_options("sets", **options)
        names = list(map(str, source)) if isinstance(source, Mapping) else []
        found = _memberships([set(map(str, row)) for row in rows], prefix="")
        return Observations(names, list(found), _stacked(found, len(rows)), labels=[], columns=[])
    if like and _is_plain(source, like) and all(option is None for option in options.values()):
        # A single new row would otherwise spend most of its time in being read.
        values = source.astype(float)
        return Observations([], like.features, values, labels=[], columns=like.columns)
    return _ObservationReader(intake, id, label, like).read(source)


def _is_plain(source: object, like: Observations) -> bool:
    """Whether it is an array of usable numbers, with a column for each feature."""
    if not (isinstance(source, np.ndarray) and source.dtype.kind in "biuf" and source.size):
        return False
    fits = like.columns == like.features and source.shape[1:] == (len(like.columns),)
    return fits and bool((np.abs(source) < _LARGEST_FEATURE).all())


def _labels_by_row(labels: Any, source: Any, n: int) -> list[str]:
    """A series is matched to a frame by their indexes, if they hold the same ids."""
    if np.shape(labels) != (n,):
        raise InputError(f"labels must name a column, or give one label for each of {n} rows")
    indexed = hasattr(labels, "loc") and hasattr(source, "loc") and source.index.is_unique
    if indexed and labels.index.is_unique and labels.index.isin(source.index).all():
        labels = labels.loc[source.index]
    return ["" if is_absent(label) else str(label) for label in labels]


def _new_ids(n: int, earlier: list[str]) -> list[str]:
    taken = set(earlier)
    numbers = map(str, count(len(earlier) + 1))
    return list(islice((number for number in numbers if number not in taken), n))


def _require_distinct(names: list[str], earlier: list[str]) -> None:
    ids = names + earlier
    if len(set(ids)) < len(ids):
        twice = _commonest(ids)
        cause = "is already known" if twice in earlier else "is used twice"
        raise InputError(f"the id {twice!r} {cause}")


def _commonest(names: list[str]) -> str:
    return Counter(names).most_common(1)[0][0]


@dataclass
class _ObservationReader(Reader[Observations]):
    id: Column | None
    label: Column | None
    like: Observations | None
    layouts = ("samples",)

    def headers(self, sheet: Table) -> Choices:
        asked = (self.id, self.label, *(self.like.columns if self.like else ()))
        return header_choices(sheet, [name for name in asked if isinstance(name, str)])

    def row_names(self, table: Table, layout: str) -> Choices:
        by_place = isinstance(self.id, int) or isinstance(self.label, int)
        asked = {key(name) for name in (self.id, self.label) if name is not None}
        first_is_asked = key(column_names(table)[0]) in asked and not table.header_is_short
        if first_is_asked or (by_place and not table.from_file):
            return NO
        if (index := index_choices(table)) != NO or self.id is not None:
            return index
        if not self.like:
            return _id_choices(table)
        if table.header:
            return YES if _is_named(table.header[0], self.like.id_column) else NO
        needed = len(self.like.columns) + len(asked)  # only the labels can have been asked for
        return YES if table.width > needed and self.like.id_column is not None else NO

    def problem(self, table: Table, layout: str) -> Observations:
        require_even(table)
        if self.id is None and not _is_named(column_names(table)[0], self.label):
            table = table.past_row_numbers(INDEX_HEADINGS | {"id"})
        table = table.without_totals()
        header = column_names(table)
        id_at, label_at = self._id_and_label(table)
        used = [j for j in range(table.width) if j not in (id_at, label_at)]
        if self.like:
            columns = self.like.columns
            used = _matched_columns(table, used, columns)
        else:
            columns = [header[j] for j in used]
        if len(set(columns)) < len(columns):
            raise InputError(f"{table.source} has two columns {_commonest(columns)!r}")
        found = self._features(table, dict(zip(columns, used, strict=True)))
        names, id_column = _ids(table, id_at)
        return Observations(
            names,
            features=list(found),
            values=_stacked(found, len(table)),
            labels=[] if label_at is None else list(table.labels(columns=label_at)),
            columns=columns,
            id_column=id_column,
            label_column=None if label_at is None else header[label_at],
        )

    def _id_and_label(self, table: Table) -> tuple[int | None, int | None]:
        """The places of these two columns: as the user names them, or as in the earlier table."""
        id, label = self.id, self.label
        if like := self.like:
            keys = {key(name) for name in table.header or column_names(table)}
            if id is None and like.id_column and key(like.id_column) in keys:
                id = like.id_column
            if label is None and like.label_column and key(like.label_column) in keys:
                label = like.label_column
        id_at = None if id is None else table.find(id)
        label_at = None if label is None else table.find(label)
        return id_at, label_at

    def _features(self, table: Table, columns: dict[str, int]) -> dict[str, Array]:
        """Each feature's values. A column holds numbers or text as it did in the earlier table."""
        found: dict[str, Array] = {}
        numeric = set(self.like.features) if self.like else set()
        for name, j in columns.items():
            if not self.like or name in numeric:
                values = measurements(table, j, blanks=True)
                if values is not None:
                    found[name] = values
                    continue
                if name in numeric:
                    raise InputError(f"{table.source}: column {name!r} must hold numbers")
            cells = table.labels(columns=j)
            rows = [{*map(str.strip, _BETWEEN_VALUES.split(cell))} - {""} for cell in cells]
            shared = len(set().union(*rows)) < sum(map(len, rows))
            if not (self.like or shared or len(rows) <= _FEW_ROWS):
                raise InputError(
                    f"{table.source}: no two rows share a value of {name!r}, so it is no feature; "
                    "name it with --id, or remove it"
                )
            found |= _memberships(rows, f"{name}=")
        return found


def _is_named(heading: str, name: Column | None) -> bool:
    return name is not None and key(heading) == key(name)


def _id_choices(table: Table) -> Choices:
    """Whether the first column holds distinct words or row numbers, and so is no feature."""
    parts = [part for label in table.labels(columns=0) for part in _BETWEEN_VALUES.split(label)]
    if len(set(parts)) < len(parts):
        return NO
    if has_many_words(table.is_text(columns=0)):
        return YES
    if table.header and _ID_HEADING.fullmatch(table.header[0]):
        return YES
    numbers = np.sort(table.values[:, 0])
    if not (is_numbering(numbers, 0) or is_numbering(numbers, 1)):
        return NO
    return YES if table.header and len(table) >= _LEAST_ROW_NUMBERS else EITHER


def _matched_columns(table: Table, spare: list[int], earlier: list[str]) -> list[int]:
    """The place of each earlier column: by name if both tables have names, or else in order."""
    header = column_names(table)
    if table.header and not all(name.isdecimal() for name in earlier):
        exact = {name: j for j, name in enumerate(header)}
        used = [exact.get(name) or table.find(name) for name in earlier]
        table.leave_out(sorted(set(spare) - set(used)))
        return used
    if sorted(header[j] for j in spare) == sorted(earlier):
        return [header.index(name) for name in earlier]
    if len(spare) != len(earlier):
        raise InputError(f"{table.source} has {len(spare)} features, not {len(earlier)}")
    return spare


def _ids(table: Table, column: int | None) -> tuple[list[str], str | None]:
    """From that column, or else the row names; and their heading, or None if there are none."""
    if column is not None:
        names, heading = list(table.labels(columns=column)), column_names(table)[column]
    elif table.names:
        names, heading = table.row_labels(), table.corner
        if not heading and len(set(names)) < len(names) and all(map(str.isdecimal, names)):
            names = []  # the row numbers of frames that were joined
    else:
        return [], None
    if "" in names:
        raise InputError(f"{table.place(names.index(''))}: the id is missing")
    return names, heading


def _memberships(rows: list[set[str]], prefix: str) -> dict[str, Array]:
    """A column of 0s and 1s for each value that some row holds."""
    features = sorted(set().union(*rows))
    _require_small(len(features) * len(rows))
    columns = {feature: np.zeros(len(rows)) for feature in features}
    for i, row in enumerate(rows):
        for feature in row:
            columns[feature][i] = 1
    return {prefix + feature: column for feature, column in columns.items()}


def _stacked(found: dict[str, Array], n: int) -> Array:
    if not found:
        raise InputError("the table has no features")
    _require_small(len(found) * n)
    values = np.column_stack(list(found.values()))
    if np.abs(values).max() > _LARGEST_FEATURE:
        raise InputError("features must be below 1e100 in size")
    return values


def _require_small(cells: int) -> None:
    if cells > MOST_VALUES:
        raise InputError(f"rows times features is {cells:,}; the limit is {MOST_VALUES:,}")


def _aligned(table: Observations, like: Observations) -> Observations:
    """With the features of ``like``: those that the table lacks are 0, and its others go."""
    if table.features == like.features:
        return table
    own = dict(zip(table.features, table.values.T, strict=True))
    absent = np.zeros(len(table.values))
    values = np.column_stack([own.pop(feature, absent) for feature in like.features])
    notes = [f"{len(own)} unknown features ignored, such as {min(own)!r}"] if own else []
    return replace(table, features=like.features, values=values, notes=table.notes + notes)
