"""Assembles the Trainer of a run from its plan."""

from typing import Any, NamedTuple

import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException

from entrolab.errors import InputError
from entrolab.problems.results import Result
from entrolab.runtime.checkpoints import AtomicCheckpointIO
from entrolab.runtime.cluster import Place, in_callers_group, launched_place
from entrolab.runtime.groups import Joined, StartedDDP
from entrolab.runtime.isolation import isolated
from entrolab.runtime.plan import Plan
from entrolab.runtime.supervisor import Supervisor
from entrolab.runtime.workers import Team
from entrolab.tasks.base import Task
from entrolab.tasks.searching import SearchTask

TRAINER_LIMITS = ("max_steps", "max_time", "max_epochs")

_QUIET = {"enable_progress_bar": False, "enable_model_summary": False, "num_sanity_val_steps": 0}
_NOT_FOR_SEARCHES = {
    "accumulate_grad_batches": 1,
    "gradient_clip_val": 0,
    "limit_train_batches": 1.0,
    "val_check_interval": 1.0,
}


class Hardware(NamedTuple):
    accelerator: str
    devices: list[int]  # on this machine


def choose_hardware(task: Task[Result], plan: Plan) -> Hardware:
    """What the plan's options come to. Raises if a Trainer could not use them."""
    given, launched = plan.trainer, launched_place()
    for name, value in given.items():
        if cause := _objection(name, value, task):
            raise InputError(f"trainer.{name}: {cause}")
    if not launched and given.get("num_nodes", 1) != 1:
        raise InputError("trainer: several nodes need a launcher such as torchrun or srun")
    accelerator = given.get("accelerator", "auto")
    if accelerator == "auto":  # Lightning's own choice may be MPS, which has no float64
        gains = task.gains_from_gpu(plan.time, plan.rounds)
        needed = 1 if launched else plan.devices  # a launcher may show each task only its own
        gains = gains and torch.cuda.is_available() and torch.cuda.device_count() >= needed
        accelerator = "cuda" if gains else "cpu"
    devices: int | str | list[int] = "auto" if launched else plan.devices
    if accelerator in ("cuda", "gpu") and devices == 1 and in_callers_group():
        devices = [torch.cuda.current_device()]
    arguments = {"devices": devices} | given | {"accelerator": accelerator, "num_nodes": 1}
    arguments |= {"strategy": _strategy(given), "logger": False}
    arguments["callbacks"] = _listed(given.get("callbacks"))  # a Trainer adds to the list it gets
    with isolated():
        trainer = _trainer(arguments, Place())
    return Hardware(trainer.strategy.root_device.type, trainer.device_ids)


def assemble(
    plan: Plan, hardware: Hardware, place: Place, team: Team, supervisor: Supervisor
) -> Trainer:
    """The Trainer of the process at ``place``, with the user's callbacks and loggers first."""
    given = plan.trainer
    device = hardware.devices[place.local_rank % len(hardware.devices)]
    arguments: dict[str, Any] = {"max_epochs": -1, "default_root_dir": supervisor.folder, **_QUIET}
    arguments |= given
    arguments |= {
        "strategy": _strategy(given, team if team.pipes else None) if place.ranks > 1 else "auto",
        "accelerator": hardware.accelerator,
        "devices": 1 if hardware.accelerator == "cpu" else [device],
        "num_nodes": place.ranks,
        "enable_checkpointing": True,  # the supervisor does it
        "callbacks": [*_listed(given.get("callbacks")), supervisor],
        "logger": [*_listed(given.get("logger")), *supervisor.loggers] or False,
    }
    trainer = _trainer(arguments, place)
    # Lightning's SIGTERM handler broadcasts from inside the handler, which can hang the ranks.
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    # So does its loop, at every step, which also makes the host wait for a GPU.
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]
    return trainer


def _strategy(given: dict[str, Any], team: Team | None = None) -> object:
    if given.get("strategy", "auto") in ("auto", "ddp"):
        return StartedDDP(team)
    return given["strategy"]


def _trainer(arguments: dict[str, Any], place: Place) -> Trainer:
    plugins = [*_listed(arguments.get("plugins")), AtomicCheckpointIO(), Joined(place)]
    arguments = arguments | {"plugins": plugins}
    try:
        return Trainer(**arguments)
    except (TypeError, ValueError, AttributeError, MisconfigurationException) as error:
        raise InputError(f"trainer: {error}") from None


def _listed(value: object) -> list[object]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None or isinstance(value, bool) else [value]


def _objection(name: str, value: object, task: Task[Result]) -> str | None:
    """To an argument that the Trainer accepts and that would fail, or hang, once it runs."""
    searches = isinstance(task, SearchTask)
    if name in (*TRAINER_LIMITS, "limit_train_batches") and value == 0:
        return "a search needs at least one round"
    if name in ("min_steps", "min_epochs") and value:
        return "it would overrule signals and time limits; use --rounds"
    if name in ("barebones", "overfit_batches") and value:
        return "a run needs its own batches, metrics and checkpoints"
    if searches and name in _NOT_FOR_SEARCHES and value not in (None, _NOT_FOR_SEARCHES[name]):
        return "a search has its own inner steps, and no batches or validation"
    if name == "precision" and not searches and value in ("16-true", "bf16-true"):
        return "these densities need weights of 32 bits; use -mixed"
    if name == "accelerator" and value in ("mps", "tpu", "xla"):
        return "entrolab needs float64, on a CPU or CUDA"
    if name == "max_time" and isinstance(value, int | float):
        return "write it as DD:HH:MM:SS, or use --time"
    if name in ("logger", "callbacks") and any(isinstance(v, str | dict) for v in _listed(value)):
        return "objects can be passed only from Python"
    return None
