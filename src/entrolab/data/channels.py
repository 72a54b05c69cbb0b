"""Channels that users bring: a table, or a simulator written in Python."""

import inspect
import re
import runpy
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from entrolab.data.options import Source
from entrolab.data.tables.cells import Table, densely
from entrolab.data.tables.dialects import Intake
from entrolab.data.tables.margins import INDEX_HEADINGS
from entrolab.data.tables.readers import Reader
from entrolab.data.text import MOST_BYTES, number, read_text
from entrolab.errors import Ambiguous, InputError
from entrolab.information.channels import MAX_USERS, Simulator
from entrolab.information.vectors import Array

SimulatorSource = str | Callable[..., Any]
"""``FILE.py:NAME``, or the function itself."""

MOST_ENTRIES = 2**22
MOST_OUTPUTS = 16
_ROUNDED_SUM = 0.002  # by which a row of probabilities written to three places may miss 1

Outcome = TypeVar("Outcome")


@dataclass
class _ChannelReader(Reader[Array]):
    valued: bool  # whether a limit depends on the inputs' values
    most_bytes, what = MOST_BYTES, "the channel"

    def problem(self, table: Table, layout: str) -> Array:
        table = table.past_row_numbers(INDEX_HEADINGS).without_totals(across=True)
        labels = [number(label) for label in table.row_labels()]
        if self.valued and labels and None not in labels and labels != list(range(len(table))):
            if labels != list(range(1, len(table) + 1)):
                raise Ambiguous(
                    f"{table.source}: a limit gives the rows the values 0, 1, 2, …, and they are "
                    "named by other numbers; sort and renumber them, or remove their names"
                )
            self.intake.remarks.append(
                "the limits give the rows the values 0, 1, 2, …, not 1, 2, 3, …"
            )
        return _stochastic(table.numbers(), table.source)

    def read_object(self, data: Any, source: str) -> Array:
        if hasattr(data, "columns") or isinstance(data, Mapping):
            return super().read_object(data, source)
        self.given.refuse("an array")
        try:
            array = np.asarray(densely(data))
            array = array.astype(float, casting="unsafe" if array.dtype == object else "same_kind")
        except (ValueError, TypeError):
            raise InputError(f"{source} must be real numbers in rows of equal length") from None
        return _stochastic(array, source)


def read_table(source: Source, intake: Intake | None = None, valued: bool = False) -> Array:
    """p(z | x1, ..., xK) with the output last. A text file is one user's: a row per input."""
    return _ChannelReader(intake or Intake(), valued).read(source)


def _stochastic(table: Array, source: str) -> Array:
    if not (2 <= table.ndim <= MAX_USERS + 1 and 0 < table.size <= MOST_ENTRIES):
        raise InputError(
            f"{source} has the shape {table.shape}; it needs an axis for each of 1 to {MAX_USERS} "
            f"users, then one for the output, and at most {MOST_ENTRIES:,} entries"
        )
    table = np.ascontiguousarray(table)
    sums = table.sum(-1)
    if (
        table.ndim == 2
        and np.allclose(table.sum(0), 1, atol=_ROUNDED_SUM)
        and np.ptp(sums) > 2 * _ROUNDED_SUM
    ):
        raise InputError(
            f"{source}: its columns sum to 1; transpose it, so that each input has a row"
        )
    for faults, cause in (
        (~(table >= 0).all(-1), "has a negative or missing entry"),
        (np.abs(sums - 1) > _ROUNDED_SUM, "does not sum to 1; the output is the last axis"),
    ):
        if faults.any():
            inputs = ", ".join(map(str, np.argwhere(faults)[0]))
            raise InputError(f"{source}: the row of input {inputs} {cause}")
    return table / sums[..., None]


def is_simulator(source: object) -> bool:
    return callable(source) or (
        isinstance(source, str | Path) and bool(re.search(r"\.py(:|$)", str(source)))
    )


def _fingerprint(source: SimulatorSource) -> str:
    """Changes when the file does. A function passed from Python cannot be fingerprinted."""
    if callable(source):
        return ""
    path, name = _parts(source)
    text = read_text(path).replace("\r\n", "\n")
    return sha256(f"{name}:{text}".encode()).hexdigest()


def _parts(source: str) -> tuple[Path, str]:
    file, _, name = source.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise InputError(f"{source}: name the function too, as in FILE.py:NAME")
    return Path(file), name


def _defined(source: str) -> Callable[..., Any]:
    """Run the file of FILE.py:NAME, and return the function."""
    path, name = _parts(source)
    read_text(path)  # for its message, if the file cannot be read
    function = _guarded(source, lambda: runpy.run_path(str(path))).get(name)
    if not callable(function):
        raise InputError(f"{path} defines no function named {name}")
    return function


def load_simulator(source: SimulatorSource, users: int) -> Simulator:
    """The user's function of one array per user, and perhaps ``rng``, with its output checked."""
    if callable(source):
        function, place = source, getattr(source, "__name__", "the simulator")
    else:
        function, place = _defined(source), source
    signature = inspect.signature(function)
    wants_rng = "rng" in signature.parameters
    try:
        signature.bind(*range(users), **({"rng": None} if wants_rng else {}))
    except TypeError:
        raise InputError(
            f"{place}{signature} must take one array for each of the "
            f"{users} users that the limits name"
        ) from None
    wants_tensors = any("Tensor" in str(p.annotation) for p in signature.parameters.values())

    def simulate(x: Array, rng: np.random.Generator) -> Array:
        columns: Any = np.ascontiguousarray(x.T)
        if wants_tensors:
            import torch

            columns = torch.from_numpy(columns)
        z = _guarded(place, lambda: function(*columns, **({"rng": rng} if wants_rng else {})))
        z = np.asarray(z.detach().cpu() if hasattr(z, "detach") else z)
        z = np.stack([z.real, z.imag], -1) if z.dtype.kind == "c" else z
        if (
            z.dtype.kind not in "biuf"
            or z.shape[:1] != (len(x),)
            or not 0 < z.size <= len(x) * MOST_OUTPUTS
        ):
            raise InputError(
                f"{place} must return numbers: 1 to {MOST_OUTPUTS} for each of its "
                f"{len(x)} inputs, not {z.dtype} of shape {z.shape}"
            )
        if not np.isfinite(z).all():
            raise InputError(
                f"{place} returned NaN or infinity "
                f"for the input {x[np.argwhere(~np.isfinite(z))[0, 0]]}"
            )
        return z.reshape(len(x), -1).astype(float)

    return simulate


class UserSimulator:
    """A loaded simulator that another process can load again from its ``source``."""

    def __init__(self, source: SimulatorSource, users: int) -> None:
        self.source, self.users = source, users
        self.simulate = load_simulator(source, users)
        self.fingerprint = _fingerprint(source)

    def __call__(self, x: Array, rng: np.random.Generator) -> Array:
        return self.simulate(x, rng)

    def __reduce__(self) -> tuple[type[Self], tuple[SimulatorSource, int]]:
        return type(self), (self.source, self.users)


def _guarded(place: str, action: Callable[[], Outcome]) -> Outcome:
    """An error in the user's code is bad input, reported with its line."""
    try:
        return action()
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in place]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise InputError(f"{place}{line}: {type(error).__name__}: {error}") from error
