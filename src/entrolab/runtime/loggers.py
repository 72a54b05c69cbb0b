"""Lightning loggers with one row a round: their base, and metrics.csv."""

import csv
import re
from abc import abstractmethod
from argparse import Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger

from entrolab.data.run_folder import METRICS, write
from entrolab.data.text import as_csv
from entrolab.search.rounds import Metrics

_ROW = re.compile(r"\d+(,-?([\d.]+(e[-+]\d+)?|inf|nan))*\n")


class RoundLogger(Logger):
    """Collects what is logged during a round, and writes it as one row at the end.

    Lightning calls its loggers only after a round's callbacks, when the checkpoint would be written
    already. So the supervisor ends the row, and no kill can leave a saved round without one.
    """

    def __init__(self) -> None:
        super().__init__()
        self.pending: Metrics = {}

    @property
    def name(self) -> str:
        return "entrolab"

    @property
    def version(self) -> int:
        return 0

    def open(self, rounds_done: int) -> None:
        """Called on rank 0, once the run can be resumed."""

    def close(self, exit_code: int) -> None:
        """Called on rank 0 after the answer is saved, or has been lost. The code is W&B's."""

    def log_hyperparams(self, params: dict[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        pass

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.pending |= {name: float(value) for name, value in metrics.items() if name != "epoch"}

    def end_round(self, rounds: int, seconds: float) -> None:
        clock = {"step": rounds, "seconds": round(seconds, 3)}
        self.write_row(clock | {"best": self.pending["best"]} | self.pending | clock)
        self.pending = {}

    @abstractmethod
    def write_row(self, row: Metrics) -> None: ...


class MetricsLogger(RoundLogger):
    """metrics.csv, which survives a kill and has each round once over all resumes."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.columns: list[str] = []

    @property
    def save_dir(self) -> str:
        return str(self.folder)

    def open(self, rounds_done: int) -> None:
        """Forget the rows after ``rounds_done``: those rounds were lost and will run again."""
        header, rows = _read(self.folder)
        rows = [row for row in rows if int(row[0]) <= rounds_done]
        self._rewrite(header if rows else [], rows)

    def write_row(self, row: Metrics) -> None:
        if new := [name for name in row if name not in self.columns]:
            rows = (old + ["nan"] * len(new) for old in _read(self.folder)[1])
            self._rewrite(self.columns + new, rows)
        with (self.folder / METRICS).open("a", newline="") as file:
            file.write(",".join(str(row.get(name, "nan")) for name in self.columns) + "\n")

    def _rewrite(self, columns: list[str], rows: Iterable[list[str]]) -> None:
        self.columns = columns
        lines = "".join(",".join(row) + "\n" for row in rows)
        write(self.folder, {METRICS: as_csv([columns]) + lines if columns else ""})


def last_logged_round(folder: Path) -> int:
    return max((int(row[0]) for row in _read(folder)[1]), default=0)


def _read(folder: Path) -> tuple[list[str], list[list[str]]]:
    """The header and the whole rows; a kill or a bad disk may have spoilt some."""
    path = folder / METRICS
    text = path.read_text("utf-8", "replace") if path.exists() else ""
    first, *lines = text.splitlines(keepends=True) or [""]
    header = next(csv.reader([first]))
    rows = (line.rstrip().split(",") for line in lines if _ROW.fullmatch(line))
    return header, [row for row in rows if len(row) == len(header)]
