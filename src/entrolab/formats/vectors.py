"""Entropy vectors and distributions from what users type, save or pass."""

import os
import re
from fractions import Fraction
from itertools import dropwhile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.grid import Row, split_rows, table_text
from entrolab.formats.run_folder import WITNESS, read_array, read_arrays
from entrolab.information.vectors import MAX_VARIABLES, Array, from_binary_order, subsets

Order = Literal["size", "binary"]
Vector = tuple[Fraction, ...]

MOST_VECTOR_BYTES = 2**20
_SIZES = {2**n - 1: n for n in range(2, MAX_VARIABLES + 1)}


def read_vector(spec: Any, order: Order) -> Vector:
    """A vector in size order, from a file, typed text or an array. Labels overrule ``order``."""
    if not isinstance(spec, str | Path):
        return _from_array(spec, "the vector", order)
    if not os.path.isfile(spec):  # noqa: PTH113 (Path.is_file raises on a long typed vector)
        if isinstance(spec, str) and re.match(r"[\s\[(]*[-+−.\d][^\s,;]*\s*[\s,;]", spec):
            return _from_text(" ".join(spec.split()), "the vector", order)
        raise FileNotFoundError(spec)
    path = Path(spec)
    if path.suffix.lower() == ".npy":
        return _from_array(read_array(path), str(path), order)
    return _from_text(table_text(path, MOST_VECTOR_BYTES), str(path), order)


def _from_array(values: Any, source: str, order: Order) -> Vector:
    array = np.squeeze(np.asarray(values, dtype=object))
    if array.ndim != 1 or len(array) > 2**MAX_VARIABLES:
        raise _wrong_length(source, f"shape {array.shape}")
    axes = [axis for axis in getattr(values, "axes", []) if len(axis) == len(array)]  # pandas
    labels = [str(label) for axis in axes if axis.dtype.kind not in "iu" for label in axis]
    return _arrange(Row(source, [str(entry) for entry in array]).numbers(), labels, source, order)


def _from_text(text: str, source: str, order: Order) -> Vector:
    if re.fullmatch(r"\s*[\[(][^\[(]*[\])]\s*", text):  # a list as JSON, Python or NumPy prints it
        text = " ".join(text.strip()[1:-1].split())
    rows = split_rows(text, source)
    if len(rows) > 1 and _subsets_named(rows[-2].cells):
        return _arrange(rows[-1].numbers(), rows[-2].cells, source, order)
    body = list(dropwhile(Row.is_text, rows))
    if not body:
        raise InputError(f"{source} holds no numbers")
    if len(body) == 1:
        header = rows[-2].cells if len(rows) > 1 else []
        labelled = len(header) > 2 and len(header) >= len(body[0].cells)  # or else it is a title
        return _arrange(body[0].numbers(), header if labelled else [], source, order)
    if all(len(row.cells) == 1 for row in body):
        return _arrange([row.numbers()[0] for row in body], [], source, order)
    for label, value in ((slice(-1), slice(-1, None)), (slice(1, None), slice(1))):
        if _subsets_named(labels := [",".join(row.cells[label]) for row in body]):
            values = [Row(row.place, row.cells[value]).numbers()[0] for row in body]
            return _arrange(values, labels, source, order)
    wide = next(row for row in body if len(row.cells) > 1)
    raise InputError(
        f"{wide.place}: expected one row of numbers, one column, or one row of 'subset, value' "
        "for every subset, named as in ab, H(X,Y) or h12 (one column needs decimal points, not "
        "commas)"
    )


def _arrange(values: list[Fraction], labels: list[str], source: str, order: Order) -> Vector:
    if labels and len(labels) != len(values):
        raise InputError(f"{source}: {len(labels)} labels but {len(values)} numbers")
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
        if value < 0 or (value and not 1e-300 < value < 1e300):
            cause = "is negative, and no entropy is" if value < 0 else "is outside 1e-300 to 1e300"
            raise InputError(f"{source}: entry {position} {cause}")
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


def _subsets_named(labels: list[str]) -> list[tuple[int, ...]] | None:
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


def read_weights(source: Any, names: dict[str, int]) -> Array:
    """Non-negative weights from an array, an .npy or .npz file, a run folder or a result.

    ``names`` are those that the array may be stored under, each with its number of axes.
    """
    place, array = "init", next((getattr(source, n) for n in names if hasattr(source, n)), source)
    if isinstance(source, str | Path):
        path = Path(source) / WITNESS if Path(source).is_dir() else Path(source)
        arrays, place = read_arrays(path), str(path)
        found = [a for name, a in arrays.items() if name in names or len(arrays) == 1]
        if not found:
            raise InputError(f"{path} has no array named {' or '.join(names)}")
        array = found[0]
    try:
        array = np.asarray(array)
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
