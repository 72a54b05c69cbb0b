"""A code, as one function table for each message."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from entrolab.data.run_folder import WITNESS
from entrolab.data.text import as_csv
from entrolab.information.vectors import Array
from entrolab.problems.results import INFORMATION, UNSAVED, Result, frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


_COLUMNS = "message", "inputs", "value"
_LONGEST_TABLE_SHOWN = 100  # characters


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CodeResult(Result):
    """``value`` is what the receivers cannot decode plus what leaks; 0 for a code that works."""

    command = "code"

    value: float = field(metadata=INFORMATION)
    verdict: Literal["found", "open"]
    problem: dict[str, Any]
    tables: dict[str, Array] = field(metadata=UNSAVED)
    """One axis for each of a message's inputs."""

    def to_frame(self) -> "DataFrame":
        """Every entry of every table, as in code.csv."""
        return frame(dict(zip(_COLUMNS, zip(*self._entries(), strict=True), strict=True)))

    def plot(self) -> "Figure":
        """Each message's value on each combination of its inputs."""
        from entrolab.problems.figures import new_figure, plain

        figure = new_figure(height=0.8 + 0.9 * len(self.tables))
        rows = figure.subplots(len(self.tables), squeeze=False)[:, 0]
        for axes, (name, table) in zip(rows, self.tables.items(), strict=True):
            axes.plot(table.ravel(), "o", markersize=4)
            axes.set_ylabel(plain(self._signature(name)), rotation=0, ha="right")
            axes.locator_params(integer=True, min_n_ticks=1)
        rows[-1].set_xlabel("combination of the inputs, the last changing fastest")
        return figure

    def files(self) -> dict[str, Any]:
        arrays = {f"message{i}": table for i, table in enumerate(self.tables.values())}
        rows = (map(str, entry) for entry in self._entries())
        return {WITNESS: arrays, "code.csv": as_csv([_COLUMNS, *rows])}

    def _entries(self) -> list[tuple[str, str, int]]:
        entries = []
        for name, table in self.tables.items():
            inputs = self._inputs(name)
            for at, value in np.ndenumerate(table):
                given = " ".join(f"{n}={v}" for n, v in zip(inputs, at, strict=True))
                entries.append((name, given, int(value)))
        return entries

    def _inputs(self, name: str) -> list[str]:
        return self.problem["messages"][name]["from"]

    def _signature(self, name: str) -> str:
        return f"{name}({','.join(self._inputs(name))})"

    def summary(self) -> dict[str, str]:
        lines = {"problem": ", ".join(f"{part}: {len(of)}" for part, of in self.problem.items())}
        if self.verdict == "open":
            shortfall = f"{self.value:.6g} {self.units}"
            return lines | {"verdict": f"open: the best code found falls {shortfall} short"}
        lines["verdict"] = "found: every receiver's demand is met on every source word"
        for name, table in self.tables.items():
            lines[self._signature(name)] = str(table.tolist())[:_LONGEST_TABLE_SHOWN]
        return lines
