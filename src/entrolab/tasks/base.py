"""What every problem shares as a LightningModule."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, wraps
from pathlib import Path
from traceback import walk_stack
from typing import IO, Any, ClassVar, Concatenate, Generic, ParamSpec, Self, TypeVar

import torch
from lightning import LightningModule
from lightning.fabric.utilities.exceptions import MisconfigurationException

from entrolab.data.options import Options, RunOptions
from entrolab.data.run_folder import FORMAT
from entrolab.errors import InputError
from entrolab.hardware.tensors import own_arithmetic, to_arrays, to_tensors
from entrolab.problems.instance import Instance, Posed, posed
from entrolab.problems.results import Result
from entrolab.search.rounds import Metrics, Ranks, State, through_torch

Answer = TypeVar("Answer", bound=Result, covariant=True)
Inputs = ParamSpec("Inputs")
Module = TypeVar("Module")
Checkpoint = dict[str, Any]

_FOR_THE_TRAINER = RunOptions.__annotations__.keys() - {"seed", "units"}


class Task(LightningModule, ABC, Generic[Answer]):
    """A problem that is solved in rounds, and that stops its Trainer when it is done.

    ``hparams`` holds the options and none of the data, so a logger is told no more than that.
    A checkpoint holds both.

    Attributes:
        instance: The inputs as they were read.
        rounds: How many have been done, over all resumes.
        open_ended: Set it to go on past the task's own stopping rule, until the Trainer's limits.
    """

    uses_gpu: ClassVar[bool] = True
    draws: ClassVar[bool] = False  # whether its pictures are written even without W&B

    instance: Instance

    def __init__(self) -> None:
        super().__init__()
        self.rounds = 0
        self.open_ended = False
        self.ranks = Ranks()

    def adopt(self, instance: Instance) -> None:
        """Make this the instance that is solved and saved."""
        self.instance = instance
        # From any later frame, Lightning would collect the callers' arguments, data and all.
        *_, (outermost, _) = walk_stack(None)
        self.save_hyperparameters(instance.options(), frame=outermost)

    @abstractmethod
    def settled(self) -> bool:
        """The task's own stopping rule."""

    def optimal(self) -> bool:
        """Whether no more rounds could improve the answer."""
        return False

    @abstractmethod
    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        """As for a ``Search``. A command that is left to choose takes a GPU only if so."""

    @abstractmethod
    def answer(self, final: bool) -> Answer:
        """The result, in any units."""

    @abstractmethod
    def search_state(self) -> State:
        """What a checkpoint needs beside the modules, whole on rank 0. Called on all ranks."""

    @abstractmethod
    def load_search_state(self, state: State) -> None: ...

    def result(self, final: bool = True) -> Answer:
        """The answer so far. One that is not ``final`` may trade precision for speed.

        Its status is "interrupted" until the task's own stopping rule is met.
        """
        with own_arithmetic():
            answer = self.answer(final).in_units(self.instance.units)
        if not (self.optimal() or self.settled()):
            answer = replace(answer, status="interrupted")
        return replace(answer, rounds=self.rounds, read=self.instance.intake.lines())

    def done(self) -> bool:
        return self.optimal() or (not self.open_ended and self.settled())

    def end_round(self, metrics: Metrics, sync_dist: bool = False) -> None:
        """Count the round, log its metrics in full precision, and stop if it was the last."""
        self.rounds += 1
        for name, value in metrics.items():
            number = torch.tensor(
                value, dtype=torch.float64, device=self.device if sync_dist else None
            )
            self.log(name, number, prog_bar=name == "best", batch_size=1, sync_dist=sync_dist)
        if self.done():
            self.trainer.should_stop = True

    def setup(self, stage: str) -> None:
        trainer, device = self.trainer, self.trainer.strategy.root_device
        if getattr(trainer.strategy.launcher, "_start_method", None):
            raise MisconfigurationException(
                "a spawned or forked strategy would leave the search behind in its processes; "
                "use strategy='ddp', or the command's own devices option"
            )
        if device.type not in ("cpu", "cuda"):
            raise MisconfigurationException(
                f"entrolab needs float64, on a CPU or CUDA, not {device.type}; "
                "give the Trainer accelerator='cpu'"
            )
        accelerator = device if self.uses_gpu and device.type == "cuda" else None
        exchange = getattr(trainer.strategy, "exchange", through_torch)  # a command's is quicker
        self.ranks = Ranks(
            trainer.global_rank, trainer.world_size, torch.get_num_threads(), accelerator, exchange
        )

    def on_train_start(self) -> None:
        if self.done():
            self.trainer.should_stop = True

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        search = {"rounds": self.rounds, "state": to_tensors(self.search_state())}
        checkpoint["entrolab"] = {"format": FORMAT, "command": self.instance.command, **search}
        checkpoint["hyper_parameters"] = {**self.hparams, **to_tensors(self.instance.saved())}

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._require_same_problem(checkpoint)
        self.migrate(checkpoint)
        self.rounds = checkpoint["entrolab"]["rounds"]
        self.load_search_state(to_arrays(checkpoint["entrolab"]["state"]))

    def migrate(self, checkpoint: Checkpoint) -> None:
        """Bring a checkpoint of an earlier version up to date, in place."""

    def _require_same_problem(self, checkpoint: Checkpoint) -> None:
        command = checkpoint["entrolab"]["command"]
        if command != self.instance.command:
            raise InputError(f"the checkpoint is of {command}, not of {self.instance.command}")
        for name in self.instance.differences(to_arrays(checkpoint["hyper_parameters"])):
            if name not in ("population", "init"):  # the checkpoint's own state overrules these
                raise InputError(f"the checkpoint is of another problem: its {name} differs")

    @classmethod
    def load_from_checkpoint(
        cls, checkpoint_path: str | Path | IO[bytes], *args: Any, **kwargs: Any
    ) -> Self:
        """As in Lightning. The inputs come from the checkpoint, and no file is read again.

        None can be changed. A ``simulator`` must be given again, since no file holds code.
        """
        for name in sorted(kwargs.keys() - {"map_location", "strict", "weights_only", "simulator"}):
            raise InputError(f"{name}: a checkpoint's state is of its own inputs; make a new task")
        return super().load_from_checkpoint(checkpoint_path, *args, restoring=True, **kwargs)


def instance_of(
    pose: Callable[..., Posed], args: Sequence[object], kwargs: dict[str, Any]
) -> Posed:
    """What a task's arguments stand for.

    They are those of ``pose``; or the instance itself; or its saved fields and ``restoring=True``.
    """
    kind, options = _options(pose)
    if args and isinstance(args[0], kind):
        return args[0]
    given = options.named(args, kwargs)
    if given.pop("restoring", False):
        try:
            return kind.restored(to_arrays(given))
        except (TypeError, KeyError) as error:
            raise InputError(f"the checkpoint is not one of {kind.command}") from error
    for name in sorted(given.keys() & _FOR_THE_TRAINER):
        raise InputError(f"{name} is an option of the command; a task leaves that to its Trainer")
    return posed(pose, options.checked(given))


@cache
def _options(pose: Callable[..., Posed]) -> tuple[type[Posed], Options]:
    kind = inspect.signature(pose).return_annotation
    return kind, Options(pose, kind.command)


def takes(
    pose: Callable[Inputs, Posed],
) -> Callable[[Callable[[Module, Posed], None]], Callable[Concatenate[Module, Inputs], None]]:
    """Give a task's ``__init__``, which takes an instance, the arguments of its command.

    Of the run options it takes only ``seed`` and ``units``.
    """

    def decorate(
        initialise: Callable[[Module, Posed], None],
    ) -> Callable[Concatenate[Module, Inputs], None]:
        @wraps(initialise)
        def from_inputs(self: Module, /, *args: Inputs.args, **kwargs: Inputs.kwargs) -> None:
            initialise(self, instance_of(pose, args, kwargs))

        own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        parameters = [own, *inspect.signature(pose).parameters.values()]
        from_inputs.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        from_inputs.__doc__ = pose.__doc__
        return from_inputs

    return decorate
