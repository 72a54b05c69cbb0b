"""A run's record in Weights & Biases."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from entrolab.data.run_folder import CHECKPOINT, METRICS
from entrolab.runtime.loggers import RoundLogger
from entrolab.runtime.plan import Plan
from entrolab.search.rounds import Metrics

if TYPE_CHECKING:
    from entrolab.reporting.page import Presentation


class WandbRunLogger(RoundLogger):
    """One W&B run across resumes. Its first failure is reported and ends it; the search goes on."""

    def __init__(self, plan: Plan, folder: Path, command: str) -> None:
        super().__init__()
        self.plan, self.folder, self.command = plan, folder, command
        self.run: Any = None
        self.active = False

    @property
    def experiment(self) -> Any:
        """The ``wandb.Run``, on rank 0 while the Trainer fits."""
        return self.run

    def open(self, rounds_done: int) -> None:
        self.active = True
        self._guarded(lambda: self._start(self.plan, self.folder, self.command))

    def _start(self, plan: Plan, folder: Path, command: str) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", "true")
        mode = plan.wandb
        if mode == "auto":
            mode = os.environ.get("WANDB_MODE") or "auto"
        if mode == "disabled":
            self.active = False
            return
        import wandb

        if mode in ("auto", "online"):
            logged_in = wandb.login(prompt=False, verify=False)
            if mode == "online" and not logged_in:
                print("entrolab: not logged in to W&B, so logging offline", file=sys.stderr)
            mode = "online" if logged_in else "offline"
        self.run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "entrolab"),
            name=os.environ.get("WANDB_NAME", folder.resolve().name),
            id=plan.run_id,
            group=plan.group,
            tags=list(plan.tags) or None,
            job_type=command,
            dir=folder.resolve(),
            mode=mode,  # type: ignore[arg-type]
            resume="allow" if mode == "online" else None,
            reinit="create_new",
            settings=wandb.Settings(console="off", save_code=False, x_save_requirements=False),
        )
        # W&B's own step restarts at an offline resume.
        self.run.define_metric("*", step_metric="step")

    def log_hyperparams(self, params: dict[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        self._guarded(lambda: self.run.config.update(params, allow_val_change=True))

    def write_row(self, row: Metrics) -> None:
        self._guarded(lambda: self.run.log(row))

    def summarise(self, record: dict[str, Any]) -> None:
        scalars = {k: v for k, v in record.items() if isinstance(v, int | float | str)}
        self._guarded(lambda: self.run.summary.update(scalars))

    def present(
        self, shown: "Presentation", folder: Path, upload: Sequence[str], inputs: list[str]
    ) -> None:
        self._guarded(lambda: self._present(shown, folder, upload, inputs))

    def _present(
        self, shown: "Presentation", folder: Path, upload: Sequence[str], inputs: list[str]
    ) -> None:
        import wandb
        from PIL import Image

        if shown.published is not None:
            difference = self.run.summary["value"] - shown.published
            self.run.summary.update({"published": shown.published, "above_published": difference})
        final: dict[str, Any] = {
            f"figures/{name.removesuffix('.png')}": wandb.Image(Image.open(io.BytesIO(png)))
            for name, png in shown.pictures.items()
            if name not in shown.private or {"inputs", "witness"} <= {*upload}
        }
        final |= {f"tables/{t.name}": wandb.Table(t.header, t.rows) for t in shown.tables}  # type: ignore[arg-type]
        self.run.log(final)
        others = {*inputs, *shown.pictures, METRICS}
        groups = {
            "inputs": inputs,
            "witness": [p.name for p in folder.glob("[!.]*.*") if p.name not in others],
            "checkpoint": [CHECKPOINT],
        }
        for kind in dict.fromkeys(upload):
            artifact = wandb.Artifact(f"{kind}-{self.run.id}", kind)
            for name in groups[kind]:
                artifact.add_file(str(folder / name), name)
            if groups[kind]:
                self.run.log_artifact(artifact)

    def close(self, failed: bool) -> None:
        self.active = self.run is not None
        self._guarded(lambda: self.run.finish(int(failed)))

    def _guarded(self, action: Callable[[], object]) -> None:
        try:
            if self.active:
                action()
        except Exception as error:
            self.active = False
            print(f"entrolab: W&B failed, so continuing without it: {error}", file=sys.stderr)
