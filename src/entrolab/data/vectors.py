"""Entropy vectors and distributions from what users type, save or pass."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Literal, cast

import numpy as np

from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.data.tables.cells import Table, are_default_labels
from entrolab.data.tables.dialects import AUTO, Dialect, Intake
from entrolab.data.tables.margins import NO, YES, Choices, index_choices
from entrolab.data.tables.readers import Reader
from entrolab.data.tables.sheets import plain_number
from entrolab.data.text import number
from entrolab.errors import Ambiguous, InputError
from entrolab.information.vectors import MAX_VARIABLES, Array, Subset, from_binary_order, subsets

Order = Literal["size", "binary"]
Vector = tuple[Fraction, ...]

MOST_VECTOR_BYTES = 2**20
_SMALLEST, _LARGEST = 1e-300, 1e300  # of the entries other than 0, so that floats hold them
_SIZES = {2**n - 1: n for n in range(2, MAX_VARIABLES + 1)}  # variables, by the number of entries
_LENGTHS = {*_SIZES, *(size + 1 for size in _SIZES)}  # the empty set may be listed


@dataclass
class _VectorReader(Reader[Vector]):
    """One row or one column. Its length leaves no doubt about a header or row names."""

    order: Order = "size"
    layouts = ("vector",)
    most_bytes = MOST_VECTOR_BYTES
    what = "the vector"

    def sheet(self, text: str, source: str, known: Dialect = AUTO) -> Table:
        if re.fullmatch(r"\s*[\[(][^\[(]*[\])]\s*", text):  # as JSON, Python or NumPy prints it
            text = " ".join(text.strip()[1:-1].split())
        text = re.sub(r"\([^()\n]*\)", lambda names: re.sub("[, ]", "", names[0]), text)  # H(X, Y)
        if not (self.given.separator or self.given.decimal) and _has_decimal_commas(text, source):
            known = Dialect(separator=";", decimal=",")
        return super().sheet(text, source, known)

    def headers(self, sheet: Table) -> Choices:
        if len(sheet) < 2:
            return NO
        if sheet.width > 2:
            return YES
        if sheet.width == 1:
            named_zero = (sheet.values[:2] == 0).all()  # as pandas names a column
            return YES if sheet.is_text(0).any() or named_zero else NO
        if np.isnan(sheet.values[0]).all() or len(sheet) not in _LENGTHS:
            return YES
        above_index = not all(sheet.labels(0)) and sheet.labels(1)[0] in ("0", "1")
        return YES if above_index and len(sheet) - 1 in _LENGTHS else NO

    def row_names(self, table: Table, layout: str) -> Choices:
        if len(table) == 1:
            return YES if table.is_text(0, slice(1)).any() or index_choices(table) != NO else NO
        return YES if table.width == 2 and not table.is_text(columns=1).all() else NO

    def candidates(self, sheet: Table) -> Iterator[Table]:
        if sheet.width == 2 and sheet.is_text(columns=1).all():  # the labels follow the numbers
            sheet = sheet.part(columns=[1, 0])
        return super().candidates(sheet)

    def problem(self, table: Table, layout: str) -> Vector:
        if min(len(table), table.width) > 1:
            raise InputError(f"{table.source}: expected one row or one column of numbers")
        table.numbers()  # names a faulty cell
        labels = (table.header or []) if len(table) == 1 else table.row_labels()
        words = table.labels().ravel()
        labels = _unless_default(labels)
        if labels and self.order == "binary":
            self.intake.remarks.append("the labels give the order, so --order has no effect")
        exact = [number(plain_number(word, table.dialect.decimal or ".")) for word in words]
        if None in exact:
            word = words[exact.index(None)]
            raise InputError(f"{table.source}: {word!r:.40} has too many digits to be read exactly")
        return _arrange(cast(list[Fraction], exact), labels, table.source, self.order)

    def read_object(self, data: object, source: str) -> Vector:
        self.given.refuse(f"{source}, which is not text", but=("layout",))
        if isinstance(data, Mapping):
            labels, array = list(map(str, data)), np.array(list(data.values()), object)
        else:
            array = np.squeeze(np.asarray(data, dtype=object))
            axes = [axis for axis in getattr(data, "axes", []) if len(axis) == array.size]  # pandas
            labels = [str(label) for axis in axes for label in axis]
        if array.ndim != 1 or len(array) > 2**MAX_VARIABLES:
            raise _wrong_length(source, f"shape {array.shape}")
        values = []
        for position, entry in enumerate(array, 1):
            if (value := number(str(entry))) is None:  # a float means the decimal that it prints as
                raise InputError(
                    f"{source}: entry {position} is {entry!r:.40}, not a finite number"
                )
            values.append(value)
        return _arrange(values, _unless_default(labels), source, self.order)


def _has_decimal_commas(text: str, source: str) -> bool:
    """Whether it is one column of numbers such as 1,5. Only a line without a comma shows that."""
    first, *rest = text.split() or [""]
    numerals = all(re.fullmatch(r"\d+(,\d+)?", word) for word in rest)
    one_a_line = text.count("\n") >= len(rest)
    if not (numerals and one_a_line and any("," in word for word in rest)):
        return False
    if not all("," in word for word in (first, *rest)):
        return True
    if re.fullmatch(r"\d+,\d+", first):
        raise Ambiguous(
            f"{source}: its commas could be decimal marks or separators; "
            "choose --decimal comma or --separator comma"
        )
    return False


def _unless_default(labels: list[str]) -> list[str]:
    return [] if are_default_labels(labels, prefixes="VX") else labels


def read_vector(spec: object, order: Order, intake: Intake | None = None) -> Vector:
    """Exact entropies in size order, from a file, typed text or an array.

    Args:
        order: That of the entries. Labels overrule it.

    Raises:
        FileNotFoundError: If ``spec`` is text that is neither a file nor numbers.
    """
    reader = _VectorReader(intake or Intake(), order)
    if not isinstance(spec, str | Path) or os.path.isfile(spec):  # noqa: PTH113 (any text may come)
        return reader.read(spec)
    if isinstance(spec, str) and re.match(r"[\s\[(]*[-+−.\d][^\s,;]*\s*[\s,;]", spec):
        return reader.read_text(" ".join(spec.split()), reader.what)
    raise FileNotFoundError(spec)


def _arrange(values: list[Fraction], labels: list[str], source: str, order: Order) -> Vector:
    """The entries in size order and without the empty set's, if they could be entropies."""
    named = _subsets_named(labels)
    if len(values) - 1 in _SIZES and values[0] == 0:
        values = values[1:]
    if len(values) not in _SIZES:
        raise _wrong_length(source, f"{len(values)} entries")
    if labels and not named:
        raise InputError(
            f"{source}: the labels do not name each subset once, as ab, H(X,Y) or h12 would; "
            "correct them, or remove them and give --order"
        )
    for position, value in enumerate(values, 1):
        if value < 0:
            raise InputError(f"{source}: entry {position} is negative, and no entropy is")
        if value and not _SMALLEST < value < _LARGEST:
            raise InputError(f"{source}: entry {position} is outside 1e-300 to 1e300")
    if not any(values):
        raise InputError(f"{source} is all zeros, which points in no direction")
    if named:
        return tuple(values[named.index(subset)] for subset in subsets(_SIZES[len(values)]))
    return tuple(from_binary_order(np.array(values)) if order == "binary" else values)


def _wrong_length(source: str, found: str) -> InputError:
    sizes = ", ".join(map(str, _SIZES))
    return InputError(
        f"{source} has {found}; an entropy vector of 2 to {MAX_VARIABLES} variables has {sizes} "
        "entries, or one more if it starts with 0 for the empty set"
    )


def _subsets_named(labels: list[str]) -> list[Subset] | None:
    """The subsets that labels such as h12, H(A,B) or X1X2 name, if they name each exactly once."""
    if len(labels) - 1 in _SIZES:
        labels = labels[1:]
    if len(labels) not in _SIZES:
        return None
    labels = [label.lower() for label in labels]
    if all(label.startswith("h") for label in labels):
        labels = [label[1:] for label in labels]
    names = [re.findall(r"[a-z]_?\d|[a-z]|\d", label) for label in labels]
    variables = sorted(name[0] for name in names if len(name) == 1)
    if not all(set(name) <= set(variables) for name in names):
        return None
    named = [tuple(sorted(map(variables.index, name))) for name in names]
    return named if sorted(named) == sorted(subsets(_SIZES[len(labels)])) else None


def read_weights(source: object, names: dict[str, int]) -> Array:
    """Non-negative weights from an array, an .npy or .npz file, a run folder or a result.

    ``names`` are those that the array may be stored under, each with its number of axes.
    """
    if isinstance(source, str | Path):
        path = Path(source) / WITNESS if Path(source).is_dir() else Path(source)
        arrays, place = read_arrays(path), str(path)
        found = [a for name, a in arrays.items() if name in names or len(arrays) == 1]
        if not found:
            raise InputError(f"{path} has no array named {' or '.join(names)}")
        weights: object = found[0]
    else:
        place = "init"
        weights = next((getattr(source, name) for name in names if hasattr(source, name)), source)
    try:
        array = np.asarray(weights)
    except ValueError:
        raise InputError(f"{place} has rows of unequal lengths") from None
    if array.dtype.kind not in "biuf" or array.ndim not in names.values():
        axes = " or ".join(map(str, names.values()))
        raise InputError(
            f"{place} must be numbers on {axes} axes, not {array.dtype} on {array.ndim}"
        )
    if not (array.size and array.min() >= 0 and 0 < array.max() < np.inf):
        raise InputError(f"{place} must be finite, non-negative and not all zero")
    return array
