"""Tables of observations: one row per point, with numeric features or sets of features."""

import re
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.columns import Column, Samples, read_samples
from entrolab.formats.grid import TOTALS, key
from entrolab.formats.run_folder import as_bytes, from_bytes, read_arrays
from entrolab.information.vectors import Array

MOST_POINTS, MOST_VALUES = 200_000, 200_000_000


@dataclass(frozen=True)
class Observations:
    """A text column gives one feature, 0 or 1, for each value in it, named ``column=value``."""

    names: list[str]
    features: list[str]
    values: Array
    labels: list[str]  # "" where there is none
    columns: list[str]  # those that gave the features
    id_column: str | None = None
    label_column: str | None = None
    notes: list[str] = field(default_factory=list)

    def arrays(self) -> dict[str, Any]:
        about = {name: value for name, value in vars(self).items() if name != "values"}
        return {"values": self.values, "table": as_bytes(about)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(values=arrays["values"], **from_bytes(arrays["table"]))

    def part(self, rows: slice) -> Self:
        names, labels = self.names[rows], self.labels[rows]
        return replace(self, names=names, values=self.values[rows], labels=labels)


def read_observations(
    source: Any,
    id: Column | None,
    labels: Any,
    like: Observations | None = None,
    numbered: bool = False,
) -> Observations:
    """``labels`` is a column or one label per row. With ``like``, the features are its.

    If ``numbered``, the rows get new ids, whatever theirs are.
    """
    saved = isinstance(source, str | Path) and Path(source).suffix == ".npz"
    if saved and "table" in (arrays := read_arrays(Path(source))):
        return Observations.from_arrays(arrays)
    sets = list(source.values()) if isinstance(source, Mapping) else source
    label = labels if isinstance(labels, Column) else None
    if isinstance(sets, list | tuple) and sets and all(isinstance(row, Set) for row in sets):
        names = list(map(str, source)) if isinstance(source, Mapping) else None
        found = _memberships([set(map(str, row)) for row in sets], "")
        table = Observations(names or [], list(found), _stacked(found, len(sets)), [], [])
    elif like and like.columns == like.features and _is_plain(source, len(like.features)):
        table = Observations([], like.features, source.astype(float), [], like.columns)
    else:
        asked = [c for c in (id, label, *(like.columns[:9] if like else ())) if c is not None]
        table = _from_samples(read_samples(source, asked, None), id, label, like)
    n, first = len(table.values), len(like.names) if like else 0
    if n + first > MOST_POINTS:
        raise InputError(f"{n + first:,} points are more than the limit of {MOST_POINTS:,}")
    if labels is not None and label is None:
        if np.shape(labels) != (n,):
            raise InputError(f"labels must name a column, or give one label for each of {n} rows")
        table = replace(table, labels=["" if x is None or x != x else str(x) for x in labels])
    if like and (numbered or table.id_column == ""):  # a data frame's row numbers start again
        table = replace(
            table, names=[] if numbered or {*table.names} & {*like.names} else table.names
        )
    names = table.names or [str(first + row + 1) for row in range(n)]
    if len({*names, *(like.names if like else ())}) < n + first:
        twice = Counter([*names, *(like.names if like else ())]).most_common(1)[0][0]
        known = like and twice in like.names
        raise InputError(f"the id {twice!r} " + ("is already known" if known else "is used twice"))
    table = replace(table, names=names, labels=table.labels or [""] * n)
    return _aligned(table, like) if like else table


def _is_plain(source: Any, width: int) -> bool:
    """A single new row would otherwise spend most of its time in being read."""
    numeric = isinstance(source, np.ndarray) and source.dtype.kind in "biuf" and source.size > 0
    return numeric and source.shape[1:] == (width,) and bool((np.abs(source) < 1e100).all())


def _from_samples(
    samples: Samples, id: Column | None, label: Column | None, like: Observations | None
) -> Observations:
    header, keys = samples.header, list(map(key, samples.header))
    if like:  # the same columns have the same roles
        id = like.id_column if id is None and key(like.id_column) in keys else id
        label = like.label_column if label is None and key(like.label_column) in keys else label
    ids, labels = (None if column is None else samples.find(column) for column in (id, label))
    notes = []
    if ids is None and labels != 0 and not like and _looks_like_ids(samples):
        ids, notes = 0, [f"ids from column {header[0]!r}"]
    positions = [i for i in range(len(header)) if i not in (ids, labels)]
    if like and samples.named and like.columns != list(map(str, range(1, len(positions) + 1))):
        exact = {name: i for i, name in enumerate(header)}
        positions = [exact.get(name) or samples.find(name) for name in like.columns]
    elif like and len(positions) != len(like.columns):
        raise InputError(f"{samples.source} has {len(positions)} features, not {len(like.columns)}")
    columns = like.columns if like else [header[i] for i in positions]
    if len(set(columns)) < len(columns):
        raise InputError(
            f"{samples.source} has two columns {Counter(columns).most_common()[0][0]!r}"
        )

    found: dict[str, Any] = {}
    numeric = set(like.features) if like else None
    for name, position in zip(columns, positions, strict=True):
        textual = numeric is not None and name not in numeric
        values = None if textual else samples.numbers(position, blanks=True)
        if values is not None:
            found[name] = values
        elif numeric and name in numeric:
            raise InputError(f"{samples.source}: column {name!r} must hold numbers")
        else:
            found |= _categories(samples, position, name, strict=not like)
    names = [] if ids is None else list(samples.text(ids))
    if samples.grid is None and ids is None and samples.frame.index.dtype.kind not in "iu":
        names = list(map(str, samples.frame.index))
    if names and key(names[-1]) in TOTALS - {"all"}:
        raise InputError(f"{samples.place(len(names) - 1)}: remove this row of totals")
    if "" in names:
        raise InputError(f"{samples.place(names.index(''))}: the id is missing")
    known = [] if labels is None else list(samples.text(labels))
    id_name, label_name = (None if column is None else header[column] for column in (ids, labels))
    values = _stacked(found, len(samples))
    return Observations(names, list(found), values, known, columns, id_name, label_name, notes)


def _looks_like_ids(samples: Samples) -> bool:
    """A first column of distinct words, or of row numbers, is no feature."""
    text = samples.text(0)
    if len(set(text)) < len(text) or len(samples.header) < 2 or ";" in "".join(text):
        return False
    values = samples.numbers(0)
    if values is None or re.fullmatch(r"|index|(.*[ _.])?id|unnamed: 0", key(samples.header[0])):
        return True
    return samples.named and values.min() in (0, 1) and np.ptp(values) == len(values) - 1 > 8


def _categories(samples: Samples, position: int, name: str, strict: bool) -> dict[str, Any]:
    rows = [{*map(str.strip, re.split("[;|]", cell))} - {""} for cell in samples.text(position)]
    if strict and len(rows) > 8 and max(Counter(x for row in rows for x in row).values()) == 1:
        raise InputError(
            f"{samples.source}: no two rows share a value of {name!r}, so it is no feature; "
            "name it with --id, or remove it"
        )
    return _memberships(rows, f"{name}=")


def _memberships(rows: list[set[str]], prefix: str) -> dict[str, Any]:
    features = sorted(set().union(*rows))
    _require_small(len(features) * len(rows))
    columns = {feature: np.zeros(len(rows)) for feature in features}
    for i, row in enumerate(rows):
        for feature in row:
            columns[feature][i] = 1
    return {prefix + feature: column for feature, column in columns.items()}


def _stacked(found: dict[str, Any], n: int) -> Array:
    if not found:
        raise InputError("the table has no features")
    _require_small(len(found) * n)
    values = np.column_stack(list(found.values()))
    if np.abs(values).max() > 1e100:
        raise InputError("features must be below 1e100 in size")
    return values


def _require_small(cells: int) -> None:
    if cells > MOST_VALUES:
        raise InputError(f"rows times features is {cells:,}; the limit is {MOST_VALUES:,}")


def _aligned(table: Observations, like: Observations) -> Observations:
    if table.features == like.features:
        return table
    own = dict(zip(table.features, table.values.T, strict=True))
    absent = np.zeros(len(table.values))
    values = np.column_stack([own.pop(feature, absent) for feature in like.features])
    notes = [f"{len(own)} unknown features ignored, such as {min(own)!r}"] if own else []
    return replace(table, features=like.features, values=values, notes=table.notes + notes)
