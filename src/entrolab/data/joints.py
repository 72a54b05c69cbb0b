"""Joint distributions: counts, probabilities, a prior and a channel, or samples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from entrolab.data.columns import require_even
from entrolab.data.run_folder import as_bytes, from_bytes, saved_copy
from entrolab.data.tables.cells import (
    TOTALS,
    Column,
    Indices,
    Mask,
    Selection,
    Table,
    has_fractions,
    key,
    twins,
    whole,
)
from entrolab.data.tables.dialects import Intake, refuse_options
from entrolab.data.tables.keyed import read_by_row
from entrolab.data.tables.margins import (
    EITHER,
    INDEX_HEADINGS,
    NO,
    ROWS_PER_SLIP,
    TOP,
    YES,
    Choices,
    header_choices,
    index_choices,
    is_numbering,
    may_be_levels,
    row_name_choices,
)
from entrolab.data.tables.readers import Reader
from entrolab.errors import Ambiguous, InputError
from entrolab.information.vectors import Array

MOST_CELLS = 50_000_000
_COUNTS = {"count", "counts", "n", "freq", "frequency", "weight", "p", "prob", "probability"}
_COUNTS |= {"size", "proportion", "0"}  # as pandas names them
_NEAR_ONE = 0.01  # how far from 1 rounded probabilities may sum
_NEAR_ONE_IN_CHANNEL = 1e-3  # likewise, in telling whether a channel is transposed
_NEAR_TOTAL = 0.02  # the share by which a total, counted twice, may miss the sum of all rows
_NEGLIGIBLE = 1e-200  # a smaller probability becomes 0
_LEAST_DIVISOR = 1e-300  # so that a row of zeros stays one


@dataclass(frozen=True)
class _SignsOfSamples:
    """When numbers look like a list of samples, and not only like a matrix."""

    many_rows: int = 20  # from here on, a narrow table is more likely samples than counts
    rows_for_repeats: int = 4  # in fewer, pairs repeat by chance
    distinct_share: float = 0.75  # of the rows; with no more different pairs, they repeat
    crossings_per_row: float = 1.5  # a list of pairs with counts has most of the possible ones
    longest_matrix_row: int = 8  # two longer sequences are the xs and the ys
    rows_for_measurements: int = 50  # so many values with no repeat are no categories


_SIGNS = _SignsOfSamples()


@dataclass(frozen=True)
class Joint:
    """p(x, y) with X in rows, and the user's own encoder if there is one."""

    joint: Array
    names: list[str]  # of the rows
    notes: list[str] = field(default_factory=list)
    hamming: list[float] | None = None  # N and alpha, if it is the Hamming channel
    encoder: Array | None = None  # p(t|x), with X in rows

    def arrays(self) -> dict[str, Array]:
        """The table as a run saves it, and as ``from_arrays`` takes it."""
        about = as_bytes({"names": self.names, "notes": self.notes, "hamming": self.hamming})
        own = {} if self.encoder is None else {"encoder": self.encoder}
        return {"joint": self.joint, "about": about, **own}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(arrays["joint"], encoder=arrays.get("encoder"), **from_bytes(arrays["about"]))

    def support(self) -> Array:
        """p(x, y) without the values of X and of Y that never occur."""
        return self.joint[self.joint.any(axis=1)][:, self.joint.any(axis=0)]


class _SampleColumns(NamedTuple):
    x: int
    y: int
    counts: int | None


@dataclass
class _JointReader(Reader[Joint]):
    """Its answer holds weights that are not yet normalised."""

    x: Column | None
    y: Column | None
    count: Column | None
    is_channel: bool
    layouts = ("matrix", "samples")

    @property
    def columns(self) -> list[Column]:
        return [column for column in (self.x, self.y, self.count) if column is not None]

    def headers(self, sheet: Table) -> Choices:
        choices = header_choices(sheet, [name for name in self.columns if isinstance(name, str)])
        unnamed_counts = sheet.width in (3, 4) and sheet.labels(0)[-1] == "0"  # from groupby
        return EITHER if choices == NO and unnamed_counts and sheet.is_text(0)[-2] else choices

    def likely_layouts(self, table: Table) -> Sequence[str]:
        if self.columns:
            return ["samples"]
        if self.row_names(table, "samples") != NO and table.width > 2:
            return self._layouts(table.with_names())
        return self._layouts(table)

    def _layouts(self, table: Table) -> Sequence[str]:
        if table.width < 2:
            return ["matrix"]
        slips = max(1, len(table.values[TOP]) / ROWS_PER_SLIP)
        first_is_text, second_is_text = table.is_text(TOP).sum(axis=0)[:2] > slips
        distinct_x, distinct_y = (len(set(table.labels(columns=j))) for j in (0, 1))
        x_repeats = distinct_x < len(table)
        keys = [key(name) for name in table.header or ()]
        headed_as_samples = keys[:2] == ["x", "y"] or (len(keys) == 3 and keys[2] in _COUNTS)
        if second_is_text or (x_repeats and (first_is_text or headed_as_samples)):
            return ["samples"]
        if first_is_text:  # so it names the rows
            return self._layouts(table.with_names()) if table.width > 2 else ["matrix"]
        if self.is_channel or _is_normalised(np.nan_to_num(table.values)):
            return ["matrix"]
        if _could_be_samples(table, distinct_x, distinct_y):
            return ["matrix", "samples"]
        return ["matrix"]

    def row_names(self, table: Table, layout: str) -> Choices:
        if layout == "matrix":
            return row_name_choices(table)
        counted = not table.header and table.width > 2 and is_numbering(table.values[:, 0])
        if counted and table.from_file and not self.columns:
            return YES if len(table) > 2 else EITHER  # no value of X would repeat
        return index_choices(table)

    def problem(self, table: Table, layout: str) -> Joint:
        if layout == "samples":
            return self._counted(table)
        refuse_options("a matrix", x=self.x, count=self.count)
        _require_small(len(table) * table.width)
        table = table.past_row_numbers(INDEX_HEADINGS).without_totals(across=True)
        if table.width < 2:
            raise InputError(f"{table.source} has one column of numbers, so Y would be constant")
        weights = _weights(table, slice(None))
        if self.given.row_names is None and _has_two_indexes(table):
            raise Ambiguous(
                f"{table.source}: {table.title(0)} could be names beside the row numbers; if so, "
                "save the table without the row numbers, and if it is data add --row-names"
            )
        names = table.row_labels() or [str(i + 1) for i in range(len(table))]
        return Joint(weights, names, [_kind(weights)])

    def _counted(self, table: Table) -> Joint:
        require_even(table)
        table = table.without_totals()
        x, y, count = self._sample_columns(table)
        table.leave_out([j for j in range(table.width) if j not in (x, y, count)])
        x_names, xs = _categories(table, x)
        y_names, ys = _categories(table, y)
        all_differ = max(len(x_names), len(y_names)) == len(table)
        if all_differ and count is None and len(table) >= _SIGNS.rows_for_measurements:
            raise Ambiguous(f"{table.source}: no value of a column repeats; bin measurements first")
        cells = len(x_names) * len(y_names)
        _require_small(cells)
        weights = None if count is None else _weights(table, [count])[:, 0]
        counts = np.bincount(xs * len(y_names) + ys, weights, cells).astype(float)
        counts = counts.reshape(len(x_names), -1)
        kind = "paired samples" if count is None else "pairs with their counts"
        notes = [f"{len(table):,} {kind}; X is {table.title(x)} and Y {table.title(y)}"]
        notes += twins(x_names) + twins(y_names)
        rows, columns = ~_are_totals(counts, x_names), ~_are_totals(counts.T, y_names)
        if not (rows.all() and columns.all()):
            table.left_out.append("the rows of totals")
        return Joint(counts[rows][:, columns], list(compress(x_names, rows)), notes)

    def _sample_columns(self, table: Table) -> _SampleColumns:
        """Those that the user has named, or else the table's two or three in their order."""
        count = None if self.count in (None, "none") else table.find(self.count)
        if self.x is not None and self.y is not None:
            x, y = table.find(self.x), table.find(self.y)
            if self.count is None:
                _refuse_unnamed_counts(table, x, y)
            return _SampleColumns(x, y, count)
        rest = [j for j in range(table.width) if j != count]
        if len(rest) == 2:
            return _SampleColumns(rest[0], rest[1], count)
        if len(rest) != 3 or self.count is not None:
            raise Ambiguous(f"{table.source}: name the columns of the samples with --x and --y")
        if not _could_count(table, *rest):
            raise Ambiguous(
                f"{table.source} has three columns; name those of the samples with --x and "
                "--y, and any column of counts with --count"
            )
        return _SampleColumns(*rest)


def _could_be_samples(table: Table, distinct_x: int, distinct_y: int) -> bool:
    """Whether a table of numbers could be measurements, paired samples, or pairs with counts."""
    rows, values = len(table), np.nan_to_num(table.values)
    unnamed = all(label.isdecimal() for label in table.row_labels())
    narrow = unnamed and table.header and table.width <= 3
    if rows >= _SIGNS.many_rows and (has_fractions(values) or narrow):
        return True
    pairs = np.unique(values[:, :2], axis=0)
    if table.width == 2:
        return rows >= _SIGNS.rows_for_repeats and len(pairs) <= _SIGNS.distinct_share * rows
    each_pair_once = len(pairs) == rows > max(table.width, distinct_x, distinct_y)
    if not (unnamed and table.width == 3 and each_pair_once):
        return False
    is_sorted = np.array_equal(pairs, values[:, :2])
    return is_sorted or distinct_x * distinct_y <= _SIGNS.crossings_per_row * rows


def _kind(weights: Array) -> str:
    """What a matrix was taken for, as a note."""
    if abs(weights.sum() - 1) < _NEAR_ONE:
        return "probabilities"
    if np.allclose(weights.sum(axis=1), 1, atol=_NEAR_ONE) and len(weights) > 1:
        return "a channel, whose inputs are taken to be equally likely"
    kind = "weights" if has_fractions(weights) else "counts"
    return f"{kind} that sum to {weights.sum():,.6g}"


def _refuse_unnamed_counts(table: Table, x: int, y: int) -> None:
    for j in range(table.width):
        if j not in (x, y) and _could_count(table, x, y, j):
            raise Ambiguous(
                f"{table.source}: {table.title(j)} may say how often each row occurred; "
                "name it with --count, or add --count none"
            )


def _could_count(table: Table, x: int, y: int, column: int) -> bool:
    """By its name; or because it holds numbers, and no pair beside it is listed twice."""
    if not (table.values[:, column] >= 0).any() or table.is_text(TOP, column).all():
        return False
    if table.header and key(table.header[column]) in _COUNTS:
        return True
    pairs = {tuple(row) for row in table.labels(columns=[x, y])}
    return len(pairs) == len(table) > len({first for first, _ in pairs})


def _are_totals(counts: Array, names: list[str]) -> Mask:
    """Which rows are totals, which a long table may list as one more value."""
    if len(names) <= 2:
        return np.zeros(len(names), bool)
    named = np.array([key(name) in TOTALS for name in names])
    return named & np.isclose(2 * counts, counts.sum(axis=0), rtol=_NEAR_TOTAL).all(axis=1)


def _has_two_indexes(table: Table) -> bool:
    """Row numbers with no heading, and then perhaps the real names."""
    labels, first = table.row_labels(), table.values[:, 0]
    numbered = labels and all(map(str.isdecimal, labels)) and is_numbering(np.array(labels, float))
    if not (numbered and table.header and table.width > 2) or table.corner:
        return False
    telling = len(table) > 2 or set(first) == {0, 1}
    named = not re.fullmatch(r"[VX]?[\d.]+", table.header[0])
    return named and telling and may_be_levels(first, table.values[:, 1:].T)


def read_joint(
    source: object,
    prior: object = None,
    x: Column | None = None,
    y: Column | None = None,
    count: Column | None = None,
    intake: Intake | None = None,
) -> Joint:
    """A joint distribution that sums to 1.

    Args:
        source: A matrix with X in rows, a table of samples, (xs, ys), or a run's own copy.
        prior: A weight for each row, which makes ``source`` a channel.
        x: In a table of samples, the column of X.
        y: That of Y.
        count: That of how often each row occurred, or "none".
    """
    intake = intake or Intake()
    if (x is None) != (y is None):
        raise InputError("x and y go together: they name the two columns of paired samples")
    if arrays := saved_copy(source, "about"):
        refuse_options("a run's own copy of its table", x=x, count=count, **intake.given.options())
        if "joint" not in arrays:
            raise InputError(f"{source} is the input of another command")
        table = Joint.from_arrays(arrays)
        if prior is None:
            return table
    else:
        if isinstance(source, tuple) and len(source) == 2 and _are_columns(source, intake):
            source = {"x": source[0], "y": source[1]}
            x, y = "x", "y"
        table = _JointReader(intake, x, y, count, is_channel=prior is not None).read(source)
    if not table.joint.any():
        raise InputError("the table holds only zeros")
    weights = table.joint / table.joint.max()
    if prior is not None:
        weights = _with_prior(table, read_by_row(prior, table.names, "the prior", intake))
        table = replace(table, notes=["a channel with a prior"], hamming=None)
    joint = np.ascontiguousarray(weights)
    joint = joint / joint.sum()
    return replace(table, joint=np.where(joint < _NEGLIGIBLE, 0, joint))


def _are_columns(pair: tuple[Array, Array], intake: Intake) -> bool:
    """Whether (xs, ys) are the two columns of samples, and not the two rows of a matrix."""
    if intake.given.layout:
        return intake.given.layout == "samples"
    return np.size(pair[0]) > _SIGNS.longest_matrix_row


def _with_prior(channel: Joint, prior: Table) -> Array:
    """p(x) p(y|x), up to a factor."""
    weights, shares = channel.joint, _weights(prior, slice(None))
    by_rows, by_columns = (
        np.allclose(weights.sum(axis), 1, atol=_NEAR_ONE_IN_CHANNEL) for axis in (1, 0)
    )
    if by_columns and not by_rows:
        raise InputError("the channel's columns sum to 1; transpose it, so that X is in rows")
    if shares.shape[1] != 1 or not shares.any():
        raise InputError("the prior must be one number for each row, not all 0")
    if (empty := (shares[:, 0] > 0) & ~weights.any(axis=1)).any():
        raise InputError(f"row {channel.names[empty.argmax()]!r} of the channel is all zeros")
    weights = weights / weights.max()
    sums = weights.sum(axis=1, keepdims=True).clip(_LEAST_DIVISOR)
    return shares / shares.max() * weights / sums


def with_encoder(table: Joint, source: object, intake: Intake | None = None) -> Joint:
    """With the user's encoder, which is a matrix p(t|x) with X in rows, or a cluster for each x."""
    rows = read_by_row(source, table.names, "the encoder", intake or Intake())
    if rows.width == 1:
        clusters, labels = _categories(rows, 0)
        return replace(table, encoder=np.eye(len(clusters))[labels])
    encoder = _weights(rows, slice(None))
    sums = encoder.sum(axis=1)
    if (wrong := np.abs(sums - 1) > _NEAR_ONE).any():
        row = table.names[wrong.argmax()]
        raise InputError(f"the encoder's row {row!r} sums to {sums[wrong.argmax()]:.4g}, not 1")
    return replace(table, encoder=encoder / sums[:, None])


def _is_normalised(values: Array) -> bool:
    """As probabilities or percentages: in all, in each row or in each column."""
    sums = values.sum(), values.sum(axis=0), values.sum(axis=1)
    return has_fractions(values) and any(
        np.allclose(total, unit, rtol=_NEAR_ONE) for total in sums for unit in (1, 100)
    )


def _categories(table: Table, column: int) -> tuple[list[str], Indices]:
    """A column's distinct values in order, and each row's place among them."""
    labels = table.labels(columns=column)
    numeric = np.isfinite(table.values[:, column])
    missing = labels == ""
    if numeric.any() and not table.is_text(columns=column).any():  # only among words is NA a value
        missing |= ~numeric
    if missing.any():
        raise InputError(f"{table.place(int(missing.argmax()))}: {table.title(column)} is missing")
    all_numbers = numeric.all()
    spelt = {label: whole(label) if all_numbers else label for label in set(labels)}
    names = sorted(set(spelt.values()), key=_words_then_numbers)
    position = {name: i for i, name in enumerate(names)}
    return names, np.array([position[spelt[label]] for label in labels])


def _words_then_numbers(name: str) -> tuple[int, str]:
    """A key for sorting, under which 2 comes before 10."""
    return len(name) if name.isdecimal() else 0, name


def _weights(table: Table, columns: Selection) -> Array:
    weights = table.numbers(columns)
    if (weights < 0).any():
        row, column = np.argwhere(weights < 0)[0]
        raise InputError(f"{table.place(row)}: {weights[row, column]:g} is negative")
    return weights


def _require_small(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"the table has {cells:,} cells; the limit is {MOST_CELLS:,}")
