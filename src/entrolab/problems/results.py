"""The fields that every answer has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from html import escape
from math import log
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from entrolab.data.options import Units
from entrolab.data.run_folder import FORMAT, WITNESS
from entrolab.data.text import aligned
from entrolab.information.vectors import Array

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

IN_WITNESS = {"witness": True}
"""Field metadata: stored in witness.npz, not in result.json."""
INFORMATION = {"information": True}
"""Field metadata: a quantity in the result's units."""
UNSAVED = {"unsaved": True}
"""Field metadata: in neither file."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """The answer of a solving command.

    Attributes:
        value: The command's headline figure.
        status: ``"interrupted"`` if a signal stopped the search.
        units: Of every quantity of information.
        rounds: How many the search has done, over all its resumes.
        solve_seconds: Wall time, imports excluded.
        read: How each table was read, and any option that had no effect.
        out: The run folder, if there is one.
    """

    command: ClassVar[str]

    value: float
    status: Literal["finished", "interrupted"] = "finished"
    units: Units = "bits"
    rounds: int = 0
    solve_seconds: float = 0.0
    read: list[str] = field(default_factory=list)
    out: Path | None = field(default=None, metadata=UNSAVED)

    def summary(self) -> dict[str, str]:
        """Labelled lines for a reader."""
        raise NotImplementedError

    def plot(self) -> "Figure":
        """A matplotlib figure of the answer, which a notebook shows without pyplot."""
        raise NotImplementedError(f"{type(self).__name__} defines no plot")

    def lines(self) -> dict[str, str]:
        """All that is printed: the input, the summary and the search."""
        lines = reading_lines(self.read) | self.summary()
        if self.rounds:
            seconds = f"{self.solve_seconds:.1f} s"
            lines["search"] = f"{self.status} after {self.rounds} rounds in {seconds}"
        if self.out:
            lines["run folder"] = str(self.out)
        return lines

    def __str__(self) -> str:
        return aligned(self.lines())

    def __repr__(self) -> str:
        shown = {name: getattr(self, name, None) for name in ("verdict", "value", "low", "high")}
        parts = [
            f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in shown.items()
            if value is not None
        ]
        return f"{type(self).__name__}({', '.join(parts)}, status={self.status!r})"

    def _repr_html_(self) -> str:
        cell = 'style="text-align: left; white-space: pre-wrap"'
        rows = (
            f"<tr><th {cell}>{escape(label)}</th><td {cell}>{escape(text)}</td></tr>"
            for label, text in self.lines().items()
        )
        return f"<table>{''.join(rows)}</table>"

    def in_units(self, units: Units) -> Self:
        if units == self.units:
            return self
        factor = log(2) if units == "nats" else 1 / log(2)
        converted = {
            k: value * factor
            for k, value in self._marked("information").items()
            if value is not None
        }
        return replace(self, units=units, **converted)

    def record(self) -> dict[str, Any]:
        """The content of result.json."""
        hidden = {*self._marked("witness"), *self._marked("unsaved")}
        shown = {k: _plain(value) for k, value in vars(self).items() if k not in hidden}
        return {"format": FORMAT, "command": self.command, **shown}

    def files(self) -> dict[str, Any]:
        """The other files of the run folder, by name."""
        return {WITNESS: {k: a for k, a in self._marked("witness").items() if a is not None}}

    def _marked(self, mark: str) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if mark in f.metadata}


@dataclass(frozen=True)
class Written:
    """The answer of a command whose work is to write files."""

    files: list[Path]
    notes: dict[str, str]

    def __str__(self) -> str:
        return aligned(self.notes | {"wrote": ", ".join(map(str, self.files))})


def frame(columns: Mapping[str, Any]) -> "DataFrame":
    """pandas takes half a second to import, which most commands are spared."""
    import pandas as pd

    return pd.DataFrame(dict(columns))


def atoms_frame(pmf: Array, variables: Sequence[str]) -> "DataFrame":
    """One row for each outcome of positive probability."""
    table = frame(dict(zip(variables, np.nonzero(pmf), strict=True)))
    table.insert(len(variables), "probability", pmf[np.nonzero(pmf)], allow_duplicates=True)
    return table


def reading_lines(read: list[str]) -> dict[str, str]:
    return {"input": "\n".join(read)} if read else {}


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
