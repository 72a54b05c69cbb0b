"""A run's record in Weights & Biases: what is sent to the ``recorder``, and what is not."""

import os
import pickle
import subprocess
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lightning_utilities import apply_to_collection

from entrolab.data.run_folder import CHECKPOINT, METRICS
from entrolab.runtime.loggers import RoundLogger, last_logged_round
from entrolab.runtime.plan import Plan
from entrolab.search.rounds import Metrics

if TYPE_CHECKING:
    from entrolab.reporting.page import Presentation

_DEFAULTS = {
    "WANDB_PROJECT": "entrolab",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_INIT_TIMEOUT": "20",  # seconds
    "WANDB_FINISH_TIMEOUT": "60",
}
_OF_A_SWEEP = ("WANDB_RUN_ID", "WANDB_SWEEP_ID", "WANDB_SWEEP_PARAM_PATH")
_POLL_SECONDS = 0.02


def swept_run_id() -> str | None:
    """A sweep's agent chooses the id, unless the caller's own run has taken it."""
    own_run = getattr(sys.modules.get("wandb"), "run", None)
    swept = os.environ.get("WANDB_SWEEP_ID") and own_run is None
    return os.environ.get("WANDB_RUN_ID") if swept else None


def tracking_mode(plan: Plan) -> str:
    return (os.environ.get("WANDB_MODE") or "auto") if plan.wandb == "auto" else plan.wandb


class WandbRunLogger(RoundLogger):
    """One W&B run across resumes. Its first failure is reported, and the search goes on.

    Args:
        hurry: Whether to stop waiting for the recorder, which then finishes by itself.
    """

    def __init__(
        self, plan: Plan, folder: Path | None, command: str, hurry: Callable[[], bool]
    ) -> None:
        super().__init__()
        self.plan, self.folder, self.command, self.hurry = plan, folder, command, hurry
        # After a kill, rounds since the checkpoint are done again, and W&B has them already.
        self.logged = last_logged_round(folder) if folder else 0
        self.scalars: dict[str, Any] = {}
        self.recorder: subprocess.Popen[bytes] | None = None

    def open(self, rounds_done: int) -> None:
        script = str(Path(__file__).with_name("recorder.py"))
        self.recorder = subprocess.Popen(
            [sys.executable, "-P", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=self._environment(),
            start_new_session=True,
        )
        self.relay = threading.Thread(target=_relay, args=(self.recorder,), daemon=True)
        self.relay.start()
        plan, folder = self.plan, self.folder.resolve() if self.folder else None
        self._send(
            "start",
            mode=tracking_mode(plan),
            folder=folder and str(folder),
            name=os.environ.get("WANDB_NAME", folder.name if folder else self.command),
            id=plan.run_id,
            group=plan.group,
            tags=list(plan.tags) or None,
            job_type=self.command,
        )

    def _environment(self) -> dict[str, str]:
        dropped: tuple[str, ...] = ("SLURM_", "WANDB_SERVICE", "WANDB_MODE")
        if swept_run_id() != self.plan.run_id:
            dropped += _OF_A_SWEEP
        kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        return _DEFAULTS | kept | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}

    def _send(self, method: str, **arguments: Any) -> None:
        if self.recorder and self.recorder.stdin:
            with suppress(OSError):  # its end is reported by the relay
                self.recorder.stdin.write(pickle.dumps((method, arguments)))
                self.recorder.stdin.flush()

    def log_hyperparams(self, params: dict[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        options = dict(vars(params) if isinstance(params, Namespace) else params)
        self._send("configure", options=apply_to_collection(options, str, _without_folders))

    def write_row(self, row: Metrics) -> None:
        if row["step"] > self.logged:
            self._send("log", row=row)

    def summarise(self, record: dict[str, Any]) -> None:
        self.scalars = {k: v for k, v in record.items() if isinstance(v, int | float | str)}
        self._send("summarise", scalars=self.scalars)

    def present(
        self, shown: "Presentation", folder: Path, upload: Sequence[str], inputs: list[str]
    ) -> None:
        """The figures and tables of a finished run, and the files that were asked for."""
        if shown.published is not None:
            above = self.scalars["value"] - shown.published
            self._send(
                "summarise", scalars={"published": shown.published, "above_published": above}
            )
        pictures = {
            name.removesuffix(".png"): png
            for name, png in shown.pictures.items()
            if name not in shown.private or {"inputs", "witness"} <= {*upload}
        }
        tables = {table.name: (table.header, table.rows) for table in shown.tables}
        self._send("show", pictures=pictures, tables=tables)
        others = {*inputs, *shown.pictures, METRICS}
        groups = {
            "inputs": inputs,
            "witness": [p.name for p in folder.glob("[!.]*.*") if p.name not in others],
            "checkpoint": [CHECKPOINT],
        }
        for kind in dict.fromkeys(upload):
            if files := {name: str(folder.resolve() / name) for name in groups[kind]}:
                self._send("upload", kind=kind, files=files)

    def close(self, exit_code: int) -> None:
        assert self.recorder and self.recorder.stdin
        self._send("finish", exit_code=exit_code)
        with suppress(OSError):
            self.recorder.stdin.close()
        while self.relay.is_alive() and not self.hurry():
            self.relay.join(_POLL_SECONDS)
        if self.relay.is_alive():
            print("entrolab: W&B is slow, and finishes in the background", file=sys.stderr)


def _relay(recorder: "subprocess.Popen[bytes]") -> None:
    assert recorder.stdout
    with recorder.stdout:
        for line in recorder.stdout:
            print(f"entrolab: {line.decode().strip()}", file=sys.stderr)
    if recorder.wait():
        print("entrolab: W&B has ended early, so its record may be incomplete", file=sys.stderr)


def _without_folders(text: str) -> str:
    return Path(text).name if Path(text).is_absolute() else text
