"""Runs a task under a Lightning Trainer, from the start or from its checkpoint."""

import os
import secrets
import shlex
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console

from entrolab.data import run_folder
from entrolab.errors import InputError, Interrupted
from entrolab.hardware.tensors import own_arithmetic
from entrolab.problems.instance import Instance
from entrolab.problems.results import Result
from entrolab.registry import problem_of
from entrolab.runtime.checkpoints import last_good_checkpoint
from entrolab.runtime.cluster import Place, in_callers_group, is_lead_process, launched_place
from entrolab.runtime.groups import local_places, process_group
from entrolab.runtime.isolation import isolated
from entrolab.runtime.plan import Plan
from entrolab.runtime.stops import Overdue, Stop
from entrolab.runtime.supervisor import Supervisor
from entrolab.runtime.tracking import swept_run_id
from entrolab.runtime.trainers import TRAINER_LIMITS, Hardware, assemble, choose_hardware
from entrolab.runtime.workers import Team, workers
from entrolab.search.rounds import Ranks
from entrolab.tasks.base import Task

_RUN_ID_BYTES = 6


def solve(instance: Instance, options: Mapping[str, Any]) -> Result | None:
    """Start a run with a command's ``RunOptions``. Returns the result, on the lead process."""
    settings = {field.name: options[field.name] for field in fields(Plan) if field.name in options}
    settings["read"] = instance.intake.lines()
    settings["dialect"] = instance.intake.record() or settings.get("dialect")
    plan = Plan(run_id=swept_run_id() or secrets.token_hex(_RUN_ID_BYTES), **settings)
    folder = None if options["out"] is None else Path(options["out"])
    with own_arithmetic():
        task = problem_of(instance.command, "the instance").task()(instance)
        hardware = choose_hardware(task, plan)  # refuses bad arguments before the folder exists
        with _owning(folder):
            if folder and is_lead_process():
                run_folder.require_unused(folder)
            return _Session(task, plan, hardware, folder, options["progress"], None).run()


def continue_run(
    folder: Path,
    time: float | None,
    rounds: int | None,
    changes: dict[str, Any],
    progress: bool,
    unsaved: dict[str, Any],
) -> Result | None:
    """``changes`` are to the plan. ``unsaved`` are arguments that no checkpoint holds, as code."""
    with _owning(folder), own_arithmetic():
        path, saved = last_good_checkpoint(folder)
        run_folder.require_known_format(saved.get("entrolab"), path)
        build = problem_of(saved["entrolab"]["command"], path).task()
        inputs = {"units": saved["plan"]["units"]} | saved["hyper_parameters"] | unsaved
        task = build(restoring=True, **inputs)
        task.migrate(saved)
        trainer = saved["plan"]["trainer"] | changes.get("trainer", {})
        plan = Plan(**saved["plan"] | changes | {"trainer": trainer})
        plan = _not_behind(plan, folder, saved["entrolab"]["rounds"])
        del saved
        _require_same_inputs(plan, task.instance, folder)
        if time or rounds:
            plan = _with_end(plan, time, rounds)
        return _Session(task, plan, choose_hardware(task, plan), folder, progress, path).run()


def _with_end(plan: Plan, time: float | None, rounds: int | None) -> Plan:
    """``time`` counts from now. The new end also replaces the Trainer's own limits."""
    unlimited = {name: value for name, value in plan.trainer.items() if name not in TRAINER_LIMITS}
    end = plan.seconds + time if time else None
    return replace(plan, time=end, rounds=rounds, trainer=unlimited)


def _not_behind(plan: Plan, folder: Path, done: int) -> Plan:
    """An earlier checkpoint must catch up with the saved answer before it may replace it."""
    try:
        answer = run_folder.read_result(folder)
    except InputError:
        return plan
    if not isinstance(ahead := answer.get("rounds"), int) or ahead <= done:
        return plan
    if answer.get("status") == "finished":
        plan = _with_end(plan, None, ahead)
    return replace(plan, answered=ahead)


def _require_same_inputs(plan: Plan, instance: Instance, folder: Path) -> None:
    """The checkpoint holds the problem, so a file that has gone is no obstacle."""
    for name, digest in run_folder.fingerprints(map(Path, plan.sources)).items():
        if digest != plan.sources.get(name, digest):
            raise InputError(
                f"{name} has changed since this run began; start a new run, "
                "or go on with the old data by adding --no-check-inputs"
            )
    for name, arrays in instance.files().items():
        path = folder / name
        kept = run_folder.read_arrays(path) if path.exists() else arrays
        held = {key: array for key, array in arrays.items() if array.size}  # a task may drop one
        if not all(np.array_equal(kept.get(key, ()), array) for key, array in held.items()):
            raise InputError(f"{path} has changed; delete it, and resume will write it again")


def _owning(folder: Path | None) -> AbstractContextManager[None]:
    return run_folder.locked(folder) if folder and is_lead_process() else nullcontext()


@dataclass
class _Session:
    task: Task[Result]
    plan: Plan
    hardware: Hardware
    folder: Path | None
    progress: bool
    checkpoint: Path | None

    def run(self) -> Result | None:
        """Take this process's place under a launcher, or else start the other ranks."""
        launched = launched_place()
        if len(self.hardware.devices) > 1 and not launched and in_callers_group():
            raise InputError("devices: inside a distributed program, a command runs on one device")
        with local_places(1 if launched else len(self.hardware.devices)) as (lead, *others):
            threads = max(1, torch.get_num_threads() // lead.ranks)
            with workers([partial(self.fit, place, threads) for place in others]) as team:
                try:
                    return self.fit(launched or lead, threads, team)
                except OSError as error:
                    raise self._explained(error) from None

    def _explained(self, error: OSError) -> OSError:
        if error.errno not in run_folder.DISK_FULL or not self.folder:
            return error
        advice = "nothing was saved, so make room and give the command again"
        if (self.folder / run_folder.CHECKPOINT).exists():
            advice = "the last checkpoint is intact, so make room and resume"
        return OSError(error.errno, f"cannot write: {os.strerror(error.errno or 0)}; {advice}")

    def fit(self, place: Place, threads: int, team: Team) -> Result | None:
        self.task.open_ended = bool(self.plan.time or self.plan.rounds)
        with Stop(team.end_workers, partial(self._farewell, place)) as stop:
            supervisor = Supervisor(self.task, self.plan, self.folder, self.progress, stop)
            try:
                with supervisor, isolated(), process_group(place):
                    torch.set_num_threads(threads)
                    self._require_same_job(place)
                    trainer = assemble(self.plan, self.hardware, place, team, supervisor)
                    trainer.fit(self.task, ckpt_path=self.checkpoint, weights_only=True)
                    supervisor.save(trainer, finished=not supervisor.signal)
            except (Overdue, RuntimeError):  # the second, if another rank was overdue first
                if not stop.number:
                    raise
        number = stop.number or supervisor.signal
        if number and not place.is_worker:
            raise self._interruption(number, supervisor.answer)
        return supervisor.answer

    def _require_same_job(self, place: Place) -> None:
        """A launcher's tasks share one search, and would mix up different ones in silence."""
        if place.launcher == "entrolab":
            return
        job = self.task.instance.digest(), self.task.open_ended, self.plan.rounds, self.plan.time
        if len(set(Ranks(place.rank, place.ranks).gather(job))) > 1:
            raise InputError(
                f"the tasks of one {place.launcher} share one run, but have different inputs or "
                "options; start separate runs as separate jobs or steps"
            )

    def _interruption(self, number: int, answer: Result | None) -> Interrupted:
        words = ["entrolab", "resume", str(self.folder), *self.task.instance.named_again()]
        finished = answer is not None and answer.status == "finished"
        return Interrupted(number, answer, self.folder, "" if finished else shlex.join(words))

    def _farewell(self, place: Place, number: int) -> int:
        if place.rank:
            return 0
        Console(stderr=True).show_cursor()  # the progress bar has hidden it
        print(self._interruption(number, None).advice(), flush=True)
        return 128 + number
