"""Where a run's metrics go: metrics.csv, which survives a kill, and Weights & Biases."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from entrolab.formats.run_folder import METRICS, write


class MetricsFile:
    def __init__(self, folder: Path, rounds_done: int) -> None:
        """Forget the rows after ``rounds_done``: those rounds were lost and will run again."""
        self.path = folder / METRICS
        lines = self.path.read_text().splitlines(keepends=True) if self.path.exists() else []
        rows = [
            line
            for line in lines[1:]
            if line[-1] == "\n" and int(line.split(",")[0]) <= rounds_done
        ]
        self.has_header = bool(rows)
        write(folder, {METRICS: "".join(lines[:1] + rows) if rows else ""})

    def append(self, row: dict[str, float]) -> None:
        with self.path.open("a") as file:
            header = "" if self.has_header else ",".join(row) + "\n"
            file.write(header + ",".join(map(str, row.values())) + "\n")
        self.has_header = True


class WandbRun:
    """One W&B run across resumes. Its first failure is reported and ends it; the search goes on."""

    def __init__(self, mode: str, run_id: str, folder: Path, command: str) -> None:
        self.run: Any = None
        self.active = mode != "disabled"
        self._guarded(lambda: self._start(mode, run_id, folder, command))

    def _start(self, mode: str, run_id: str, folder: Path, command: str) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", "true")
        import wandb

        if mode == "auto":
            mode = os.environ.get("WANDB_MODE") or "auto"
        if mode in ("auto", "online"):
            logged_in = wandb.login(prompt=False, verify=False)
            if mode == "online" and not logged_in:
                print("entrolab: not logged in to W&B, so logging offline", file=sys.stderr)
            mode = "online" if logged_in else "offline"
        self.run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "entrolab"),
            name=os.environ.get("WANDB_NAME", folder.resolve().name),
            id=run_id,
            job_type=command,
            dir=folder,
            mode=mode,  # type: ignore[arg-type]
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=wandb.Settings(console="off", save_code=False, x_save_requirements=False),
        )
        # W&B's own step restarts at an offline resume.
        self.run.define_metric("*", step_metric="step")

    def configure(self, config: dict[str, Any]) -> None:
        self._guarded(lambda: self.run.config.update(config, allow_val_change=True))

    def append(self, row: dict[str, float]) -> None:
        self._guarded(lambda: self.run.log(row))

    def summarise(self, record: dict[str, Any]) -> None:
        scalars = {k: v for k, v in record.items() if isinstance(v, int | float | str)}
        self._guarded(lambda: self.run.summary.update(scalars))

    def close(self) -> None:
        self.active = self.run is not None
        self._guarded(lambda: self.run.finish())

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            if self.active:
                action()
        except Exception as error:
            self.active = False
            print(f"entrolab: W&B failed, so continuing without it: {error}", file=sys.stderr)
