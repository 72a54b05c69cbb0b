"""Joint distributions: counts, probabilities, a prior and a channel, or samples."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.columns import Column, Samples, read_samples
from entrolab.formats.grid import TOTALS, key, parse_grid, read_grid
from entrolab.formats.run_folder import as_bytes, from_bytes, read_array, read_arrays
from entrolab.formats.text import number
from entrolab.information.encoders import Source
from entrolab.information.vectors import Array

MOST_CELLS = 50_000_000
_COUNTS = {"count", "counts", "n", "freq", "frequency", "weight", "p", "prob", "probability"}


@dataclass(frozen=True)
class Joint:
    """p(x, y) with X in rows, and the user's own encoder if there is one."""

    joint: Array
    names: list[str]  # of the rows
    notes: list[str] = field(default_factory=list)
    hamming: list[float] | None = None
    encoder: Array | None = None

    def arrays(self) -> dict[str, Any]:
        about = as_bytes({"names": self.names, "notes": self.notes, "hamming": self.hamming})
        own = {} if self.encoder is None else {"encoder": self.encoder}
        return {"joint": self.joint, "about": about, **own}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        return cls(arrays["joint"], encoder=arrays.get("encoder"), **from_bytes(arrays["about"]))

    def support(self) -> Array:
        return self.joint[self.joint.any(axis=1)][:, self.joint.any(axis=0)]

    def own_point(self) -> tuple[float, float] | None:
        return None if self.encoder is None else Source(self.joint).plane(self.encoder)


def read_joint(
    source: Any,
    prior: Any,
    columns: tuple[Column | None, ...],
    samples: bool | None,
    row_names: bool | None = None,
) -> Joint:
    """``columns`` are those of x, y and the counts, in a table of samples."""
    saved = isinstance(source, str | Path) and Path(source).suffix == ".npz"
    if saved and "about" in (arrays := read_arrays(Path(source))) and "joint" in arrays:
        return Joint.from_arrays(arrays)
    if (columns[0] is None) != (columns[1] is None):
        raise InputError("x and y go together: they name the two columns of paired samples")
    pair = isinstance(source, tuple) and len(source) == 2 and np.size(source[0]) > 8
    if pair and samples is not False:
        source, samples = {"x": source[0], "y": source[1]}, True
    table = read_samples(source, [column for column in columns if column is not None], None)
    if columns != (None,) * 3 or samples or (samples is None and _are_samples(table)):
        weights, names, notes = _counted(table, columns)
    else:
        weights, names, notes = _matrix(table, row_names)
    if not weights.any():
        raise InputError(f"{table.source} holds only zeros")
    by_rows, by_columns = (np.allclose(weights.sum(axis), 1, atol=1e-3) for axis in (1, 0))
    if prior is not None and by_columns and not by_rows:
        raise InputError(
            f"{table.source}: its columns sum to 1; transpose it, so that X is in rows"
        )
    weights = weights / weights.max()
    if prior is not None:
        shares = _by_name(prior, names, "the prior")
        if shares.shape[1] != 1 or not shares.any():
            raise InputError("the prior must be one number for each row, not all 0")
        if (empty := (shares[:, 0] > 0) & ~weights.any(axis=1)).any():
            raise InputError(f"row {names[empty.argmax()]!r} of the channel is all zeros")
        weights = shares / shares.max() * weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
        notes = ["a channel with a prior"]
    joint = weights / weights.sum()
    joint[joint < 1e-200] = 0
    return Joint(joint, names, notes)


def with_encoder(table: Joint, source: Any) -> Joint:
    """An encoder is a matrix p(t|x) with X in rows, or one cluster for each x."""
    encoder = _by_name(source, table.names, "the encoder", clusters=True)
    sums = encoder.sum(axis=1)
    if (wrong := np.abs(sums - 1) > 0.01).any():
        row = table.names[wrong.argmax()]
        raise InputError(f"the encoder's row {row!r} sums to {sums[wrong.argmax()]:.4g}, not 1")
    return replace(table, encoder=encoder / sums[:, None])


def _data_columns(table: Samples) -> list[int]:
    """All but a data frame's row numbers."""
    numbered = table.header[0] == "" and len(table.header) > 2 and table.text(0)[0].isdecimal()
    return list(range(numbered, len(table.header)))


def _are_samples(table: Samples) -> bool:
    positions = _data_columns(table)
    if len(positions) not in (2, 3) or key(table.text(0)[-1]) in TOTALS:
        return False
    keys = [key(table.header[i]) for i in positions]
    columns = [table.numbers(i, blanks=True) for i in positions[:2]]
    repeats = len(set(table.text(positions[0]))) < len(table)
    if columns[1] is None or (columns[0] is None and repeats):
        return True
    if repeats and (keys[:2] == ["x", "y"] or (len(keys) == 3 and keys[2] in _COUNTS)):
        return True
    whole = len(keys) == 2 and columns[0] is not None and not (np.array(columns) % 1).any()
    if whole and len(table) >= 8 and len(np.unique(np.array(columns).T, axis=0)) <= len(table) / 2:
        raise InputError(
            f"{table.source} could be counts or paired samples; choose --samples or --no-samples"
        )
    return False


def _counted(
    table: Samples, columns: tuple[Column | None, ...]
) -> tuple[Array, list[str], list[str]]:
    x, y, count = columns
    if x is None or y is None:
        rest = [i for i in _data_columns(table) if count is None or i != table.find(count)]
        if len(rest) not in (2, 2 + (count is None)):
            raise InputError(f"{table.source}: name the columns of the samples with --x and --y")
        x, y, count = *rest[:2], rest[2] if len(rest) == 3 else count
    sides = []
    for column in map(table.find, (x, y)):
        if (blank := (text := table.text(column)) == "").any():
            raise InputError(f"{table.place(blank.argmax())}: {table.header[column]!r} is missing")
        names = sorted(set(text), key=lambda name: (len(name) * name.isdecimal(), name))
        position = {name: i for i, name in enumerate(names)}
        sides.append((names, np.array([position[name] for name in text])))
    (names, rows), (outputs, cells) = sides
    _require_small(len(names) * len(outputs))
    if len(table) >= 50 and max(len(names), len(outputs)) == len(table) and count is None:
        raise InputError(f"{table.source}: no value of a column repeats; bin measurements first")
    weights = None if count is None else _weights(table, [table.find(count)])[:, 0]
    counts = np.bincount(rows * len(outputs) + cells, weights, len(names) * len(outputs))
    kind = "paired samples" if count is None else "pairs with their counts"
    return 1.0 * counts.reshape(len(names), -1), names, [f"{len(table):,} {kind}"]


def _names_rows(table: Samples) -> bool:
    """Whether the first column holds names. Numbers that rise could be names or counts."""
    if key(table.text(0)[-1]) in TOTALS or (first := table.numbers(0)) is None:
        return True
    if not (table.grid and table.named and len(table.header) > 1):
        return False
    if not table.header[0] or (
        number(table.header[0]) is None and number(table.header[1]) is not None
    ):
        return True
    if len(table.header) < 3 or len(first) < 3 or (first % 1).any() or (np.diff(first) <= 0).any():
        return False
    if len(first) > 5 and first[0] in (0, 1) and np.ptp(first) == len(first) - 1:
        return True
    raise InputError(
        f"{table.source}: column {table.header[0]!r} could be names or counts; "
        "choose --row-names or --no-row-names"
    )


def _matrix(table: Samples, row_names: bool | None) -> tuple[Array, list[str], list[str]]:
    _require_small(len(table) * len(table.header))
    names, positions = [str(i + 1) for i in range(len(table))], list(range(len(table.header)))
    notes = []
    if _names_rows(table) if row_names is None else row_names:
        names, positions = list(table.text(0)), positions[1:]
        notes += ["the first column names the rows"] * (number(names[0]) is not None)
    elif not table.grid and type(table.frame.index).__name__ != "RangeIndex":
        names = list(map(str, table.frame.index))
    if not positions:
        raise InputError(f"{table.source} holds no numbers")
    weights = _weights(table, positions)
    if key(table.header[-1]) in TOTALS and np.allclose(
        weights[:, :-1].sum(1), weights[:, -1], 0.01
    ):
        weights, notes = weights[:, :-1], [*notes, "a column of totals dropped"]
    if key(names[-1]) in TOTALS and np.allclose(weights[:-1].sum(axis=0), weights[-1], 0.01):
        weights, names, notes = weights[:-1], names[:-1], [*notes, "a row of totals dropped"]
    if abs(weights.sum() - 1) < 0.01:
        kind = "probabilities"
    elif np.allclose(weights.sum(axis=1), 1, atol=0.01) and len(weights) > 1:
        kind = "a channel, whose inputs are taken to be equally likely"
    else:
        kind = f"{'weights' if (weights % 1).any() else 'counts'} that sum to {weights.sum():,.6g}"
    return weights, names, [kind, *notes]


def _weights(table: Samples, positions: list[int]) -> Array:
    if table.grid:
        weights = table.grid.part(slice(None), positions).numbers()
    elif any(column is None for column in [*map(table.numbers, positions)]):
        raise InputError(f"{table.source} must hold numbers, or be paired samples")
    else:
        weights = np.column_stack([table.numbers(i) for i in positions])  # type: ignore[misc]
    if (weights < 0).any():
        row, column = np.argwhere(weights < 0)[0]
        raise InputError(f"{table.place(row)}: {weights[row, column]:g} is negative")
    return weights


def _by_name(source: Any, names: list[str], what: str, clusters: bool = False) -> Array:
    """One row for each x, by name if they are named and otherwise in order."""
    import pandas as pd

    if isinstance(source, str | Path) and Path(source).suffix in (".npy", ".npz"):
        source = read_array(Path(source))
    if isinstance(source, str | Path):
        typed = bool(re.fullmatch(r"[\d\s.,;/%eE+-]*[\d%]|\w+(, ?\w+)+", str(source)))
        grid = parse_grid(str(source), what) if typed else read_grid(Path(source))
        titled = grid.is_text()[0].any() or not grid.cells[0, 0]
        if len(grid) > len(names) and titled and grid.cells[0, 0] not in grid.cells[1:, 0]:
            grid = grid.part(slice(int(grid.row(0)[0] not in names), None))
        cells = grid.words[grid.cells]
        numbers = grid.values[grid.cells]
    else:
        frame = pd.DataFrame(pd.Series(source) if isinstance(source, Mapping) else source)
        positional = {*frame.index} == {*range(len(frame))} and {*map(str, frame.index)} != {*names}
        if not (positional or {*map(str, frame.index)} == {*names}):
            raise InputError(f"{what} must have one entry for each of {', '.join(names)[:100]}")
        keyed = isinstance(source, Mapping) or hasattr(source, "loc")
        frame = frame.sort_index() if positional or not keyed else frame.reset_index(names="\0")
        cells = frame.astype(str).to_numpy(object)
        numbers = frame.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    if len(cells) == 1 < len(names):
        cells, numbers = cells.T, numbers.T
    if len(cells) != len(names):
        raise InputError(f"{what} has {len(cells)} rows, and the table has {len(names)}")
    if cells.shape[1] > 1 and sorted(cells[:, 0]) == sorted(names):
        position = {name: i for i, name in enumerate(cells[:, 0])}
        order = [position[name] for name in names]
        cells, numbers = cells[order, 1:], numbers[order, 1:]
    if clusters and cells.shape[1] == 1:
        labels = np.unique(cells[:, 0].astype(str), return_inverse=True)[1]
        return 1.0 * (labels[:, None] == np.arange(labels.max() + 1))
    if (wrong := ~((numbers >= 0) & np.isfinite(numbers))).any():
        raise InputError(f"{what}: {cells[wrong][0]!r:.40} is not a probability or a row's name")
    return numbers


def _require_small(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"the table has {cells:,} cells; the limit is {MOST_CELLS:,}")
