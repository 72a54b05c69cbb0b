"""What happens between rounds: logging, checkpoints, and the decision to stop."""

import sys
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from time import monotonic
from typing import Any, Self

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from entrolab.data import run_folder
from entrolab.errors import NoAnswer
from entrolab.problems.results import Result
from entrolab.runtime.loggers import MetricsLogger, RoundLogger
from entrolab.runtime.plan import Plan
from entrolab.runtime.progress import ProgressLogger
from entrolab.runtime.recorder import KILLED
from entrolab.runtime.stops import PATIENCE, Stop
from entrolab.runtime.tracking import WandbRunLogger, tracking_mode
from entrolab.tasks.base import Task

_FIRST_INTERVAL = 5.0  # seconds
_LONG_ROUND = PATIENCE / 2
_SAVING_SHARE = 0.1  # of the time, that saving after long rounds may take


class Supervisor(Checkpoint):
    """Runs on every rank. Rank 0 keeps the clock and writes; any rank may receive the signal.

    Lightning calls a ``Checkpoint`` after the module and all other callbacks have had their turn.
    Use it as a context manager, which closes its ``loggers``.
    """

    def __init__(
        self, task: Task[Result], plan: Plan, folder: Path | None, progress: bool, stop: Stop
    ) -> None:
        self.task, self.plan, self.folder, self.stop = task, plan, folder, stop
        self.signal = 0  # as agreed by all ranks
        self.answer: Result | None = None  # the last that was saved
        self.started: float | None = None
        self.saved_at = self.round_began = plan.seconds
        self.saving_took = 0.0
        self.rounds_seen = 0
        self.opened: list[RoundLogger] = []
        self.loggers: list[RoundLogger] = [MetricsLogger(folder)] if folder else []
        self.wandb, command = None, task.instance.command
        if (folder or plan.wandb == "online") and tracking_mode(plan) != "disabled":
            self.wandb = WandbRunLogger(plan, folder, command, stop.has_run_out)
            self.loggers.append(self.wandb)
        if progress:
            self.loggers.append(ProgressLogger(command, plan))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.stop.call_off()
        exit_code = 0
        if error or not (self.answer and self.answer.status == "finished"):
            exit_code = KILLED if self.signal or self.stop.number else 1
        with ExitStack() as closing:
            for logger in self.opened:
                closing.callback(logger.close, exit_code)

    def seconds(self) -> float:
        return self.plan.seconds + (monotonic() - self.started if self.started else 0.0)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.rounds_seen = self.task.rounds
        if self.folder and self.task.rounds == 0:
            self._checkpoint(trainer)  # first of all, so that any folder in use can be resumed
        if not trainer.is_global_zero:
            return
        if folder := self.folder:
            files = self.task.instance.files() | {run_folder.CONFIG: self._config()}
            run_folder.write(folder, {k: v for k, v in files.items() if not (folder / k).exists()})
        for logger in self.loggers:
            self.opened.append(logger)
            logger.open(self.task.rounds)
            logger.log_hyperparams({"command": self.task.instance.command, **self._run_options()})

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.started = monotonic()
        if self.plan.is_spent(self.task.rounds, self.plan.seconds):
            trainer.should_stop = True

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._between_rounds(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._between_rounds(trainer)

    def _between_rounds(self, trainer: Trainer) -> None:
        """A search ends a round with each batch, and a trained task with each epoch."""
        if self.task.rounds == self.rounds_seen:
            return
        self.rounds_seen = self.task.rounds
        signals, clocks, due = zip(
            *self.task.ranks.gather((self.stop.number, self.seconds(), self._is_due())), strict=True
        )
        self.signal, seconds = max(signals), clocks[0]
        logged = {name: float(value) for name, value in trainer.callback_metrics.items()}
        for logger in self.opened:
            logger.log_metrics(logged)
            logger.end_round(self.task.rounds, seconds)
        if self.signal or self.plan.is_spent(self.task.rounds, seconds):
            trainer.should_stop = True
        elif due[0]:
            self.save(trainer, finished=False)
            self.saved_at, self.saving_took = seconds, self.seconds() - seconds
        self.round_began = self.seconds()

    def _is_due(self) -> bool:
        """Early saves come sooner, so that a kill never costs most of a run. A long round is saved
        at once, since a signal may not wait for the next."""
        now = self.seconds()
        interval = min(self.plan.checkpoint_every, max(_FIRST_INTERVAL, self.saved_at))
        if now - self.round_began > _LONG_ROUND:
            interval = min(interval, self.saving_took / _SAVING_SHARE)
        return now - self.saved_at >= interval

    def save(self, trainer: Trainer, finished: bool) -> None:
        """Write the checkpoint, then the answer so far. Called on all ranks; rank 0 keeps it."""
        if self.folder:
            self._checkpoint(trainer)
        if not trainer.is_global_zero:
            return
        try:
            answer = self.task.result(final=finished)
        except NoAnswer as error:
            if not finished:
                return
            more = f"entrolab resume {self.folder} --time 60" if self.folder else "more time"
            raise NoAnswer(f"{error}; try {more}") from None
        result = replace(
            answer,
            status="finished" if finished else "interrupted",
            solve_seconds=self.seconds(),
            read=self.plan.read,
            out=self.folder,
        )
        if self.folder and self.task.rounds >= self.plan.answered:
            files = {run_folder.RESULT: result.record(), run_folder.CONFIG: self._config()}
            files = result.files() | files
            with self.stop.shielded():
                run_folder.write(self.folder, files)
        self.answer = result
        if self.wandb:
            self.wandb.summarise(result.record())
        if self.folder and finished:
            self._present(self.folder)

    def _present(self, folder: Path) -> None:
        """The run's own figures and tables, and any files that were asked for."""
        wandb = self.wandb
        if not (wandb or self.task.draws):
            return
        from entrolab.reporting.page import Presentation

        try:
            shown = Presentation.of(folder)
            run_folder.write(folder, shown.pictures if self.task.draws else {})
            if wandb:
                wandb.present(shown, folder, self.plan.upload, list(self.task.instance.files()))
        except Exception as error:  # the answer is saved, and matters more
            print(f"entrolab: could not draw the run's figures: {error!r}", file=sys.stderr)

    def on_save_checkpoint(
        self, trainer: Trainer, _: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        plan = replace(self.plan, seconds=self.seconds(), trainer=self._plain_trainer())
        checkpoint["plan"] = asdict(plan)

    def _checkpoint(self, trainer: Trainer) -> None:
        assert self.folder
        with self.stop.shielded():
            trainer.save_checkpoint(self.folder / run_folder.CHECKPOINT, weights_only=False)

    def _config(self) -> dict[str, Any]:
        """The options that repeat what has been done: the rounds, not the time they took."""
        config = self.task.instance.config()
        if self.plan.dialect:
            config["dialect"] = self.plan.dialect
        config |= self._run_options()
        if self.task.rounds:
            config |= {"rounds": self.task.rounds, "time": None}
        return config

    def _run_options(self) -> dict[str, Any]:
        names = "rounds", "time", "wandb", "group", "checkpoint_every"
        return {name: getattr(self.plan, name) for name in names} | {
            "devices": self.task.ranks.count,
            "tags": list(self.plan.tags),
            "trainer": self._plain_trainer(),
        }

    def _plain_trainer(self) -> dict[str, Any]:
        """Objects such as callbacks can be passed from Python, but cannot be saved."""

        def is_plain(value: object) -> bool:
            if isinstance(value, list | dict):
                return all(map(is_plain, value.values() if isinstance(value, dict) else value))
            return isinstance(value, int | float | str | None)

        return {key: value for key, value in self.plan.trainer.items() if is_plain(value)}
