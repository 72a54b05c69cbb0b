"""Joint distributions: counts, probabilities, a prior and a channel, or samples."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from entrolab.errors import InputError
from entrolab.formats.columns import Column, Samples, read_samples
from entrolab.formats.graphs import as_bytes, from_bytes
from entrolab.formats.grid import TOTALS, key, parse_grid, read_grid
from entrolab.formats.run_folder import read_array, read_arrays
from entrolab.information.encoders import Source
from entrolab.information.vectors import Array

MOST_CELLS = 50_000_000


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
    source: Any, prior: Any, columns: tuple[Column | None, ...], samples: bool | None
) -> Joint:
    """``columns`` are those of x, y and the counts, in a table of samples."""
    saved = isinstance(source, str | Path) and Path(source).suffix == ".npz"
    if saved and "about" in (arrays := read_arrays(Path(source))) and "joint" in arrays:
        return Joint.from_arrays(arrays)
    if (columns[0] is None) != (columns[1] is None):
        raise InputError("x and y go together: they name the two columns of paired samples")
    table = read_samples(source, [column for column in columns if column is not None], None)
    if columns[0] is not None or samples or (samples is None and _are_samples(table)):
        weights, names, notes = _counted(table, columns)
    else:
        weights, names, notes = _matrix(table)
    if not weights.any():
        raise InputError(f"{table.source} holds only zeros")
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


def _are_samples(table: Samples) -> bool:
    if len(table.header) not in (2, 3):
        return False
    columns = [table.numbers(i, blanks=True) for i in range(2)]
    distinct = len(set(table.text(0)))
    if columns[1] is None or (columns[0] is None and distinct < len(table)):
        return True
    if list(map(key, table.header[:2])) == ["x", "y"]:
        return True
    whole = len(table.header) == 2 and columns[0] is not None and not (np.array(columns) % 1).any()
    if whole and len(table) >= 30 and len(np.unique(np.array(columns).T, axis=0)) < len(table) / 2:
        raise InputError(
            f"{table.source} could be counts or paired samples; choose --samples or --no-samples"
        )
    return False


def _counted(
    table: Samples, columns: tuple[Column | None, ...]
) -> tuple[Array, list[str], list[str]]:
    x, y, count = columns
    if x is None or y is None:
        if len(table.header) not in (2, 3):
            raise InputError(f"{table.source}: name the columns of the samples with --x and --y")
        x, y, count = 0, 1, 2 if len(table.header) == 3 else None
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


def _matrix(table: Samples) -> tuple[Array, list[str], list[str]]:
    _require_small(len(table) * len(table.header))
    names, positions = [str(i + 1) for i in range(len(table))], list(range(len(table.header)))
    first, notes = table.numbers(0), []
    numbered = table.named and first is not None and len(positions) > 2 and first[0] in (0, 1)
    numbered = numbered and np.array_equal(first, first[0] + np.arange(len(table)))  # type: ignore[index,arg-type]
    if first is None or (table.grid and (numbered or not table.header[0])):
        names, positions = list(table.text(0)), positions[1:]
        notes += ["the first column names the rows"] * (first is not None)
    elif not table.grid and table.frame.index.dtype.kind not in "iu":
        names = list(map(str, table.frame.index))
    if not positions:
        raise InputError(f"{table.source} holds no numbers")
    if key(table.header[-1]) in TOTALS and len(positions) > 2:
        positions, notes = positions[:-1], [*notes, "a column of totals dropped"]
    weights = _weights(table, positions)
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
        typed = bool(re.fullmatch(r"[\d\s.,;/eE+-]*\d", str(source)))
        grid = parse_grid(str(source), what) if typed else read_grid(Path(source))
        if len(grid) > len(names) and grid.row(0)[0] not in names:
            grid = grid.part(slice(1, None))
        cells = grid.words[grid.cells]
        numbers = grid.values[grid.cells]
    else:
        frame = pd.DataFrame(pd.Series(source) if isinstance(source, Mapping) else source)
        frame = frame.reset_index() if frame.index.dtype.kind not in "iu" else frame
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
