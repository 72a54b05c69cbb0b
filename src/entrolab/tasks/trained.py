"""The base of the tasks whose networks learn from samples."""

from abc import abstractmethod
from math import log
from typing import Any, ClassVar, Generic, TypeVar

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from torch.utils.data import DataLoader

from entrolab.data.modules import Batches
from entrolab.errors import NoAnswer
from entrolab.hardware.tensors import own_arithmetic
from entrolab.models.averages import MovingAverage
from entrolab.search.rounds import Metrics, stream
from entrolab.tasks.base import Answer, Checkpoint, Task

Network = TypeVar("Network", bound=nn.Module)
Data = TypeVar("Data", bound=Batches)

_BETAS = (0.9, 0.99)
_AVERAGING = 0.05  # of the way to the present weights, at each step


class TrainedTask(Task[Answer], Generic[Answer, Network, Data]):
    """An ordinary module: a step is a batch, and an epoch is a round.

    Each rank draws its own batches, and DDP averages their gradients. It logs ``train_loss`` and
    ``val_loss``, in bits.

    Attributes:
        model: What Adam trains.
        averaged: Its moving average, which is free of Adam's jitter. Validation and answers use it.
        data: The DataModule: the one given to the Trainer, or else the task's own.
        learning_rate: Adam's at first. After n rounds it is divided by 1 + n / ``halving_rounds``.
    """

    halving_rounds: ClassVar[int]

    model: Network
    data: Data
    learning_rate: float

    def __init__(self) -> None:
        super().__init__()
        self.losses: list[Tensor] = []  # of this round's batches
        self.prepared_to_learn = False

    def train_network(self, model: Network) -> None:
        self.model = model
        self.average = MovingAverage(model, _AVERAGING)
        self.prepared_to_learn = False

    @property
    def averaged(self) -> Network:
        return self.average.module  # type: ignore[return-value]

    @abstractmethod
    def use_data(self, data: object) -> None:
        """Take the DataModule that the Trainer was given, or refuse it."""

    @abstractmethod
    def before_learning(self) -> None:
        """Work that comes before the first round."""

    @abstractmethod
    def objective(self, batch: object) -> Tensor:
        """What training raises, in nats."""

    @abstractmethod
    def close_round(self) -> Metrics:
        """Work that follows a round's batches. Returns its metrics, ``best`` among them."""

    def stream(self, *key: int) -> Generator:
        return stream(self.instance.seed, *key)

    def decay(self, rounds: int) -> float:
        return 1 / (1 + rounds / self.halving_rounds)

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.trainer.precision in ("16-true", "bf16-true"):
            raise MisconfigurationException("these densities need weights of 32 bits; use -mixed")
        if given := self.trainer.datamodule:  # type: ignore[attr-defined]
            self.use_data(given)
        self.data.trainer = self.trainer

    def teardown(self, stage: str) -> None:
        self.data.trainer = None

    def train_dataloader(self) -> DataLoader[object]:
        return self.data.train_dataloader()

    def val_dataloader(self) -> DataLoader[object]:
        return self.data.val_dataloader()

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        # Under mixed precision Lightning cannot clip for the fused Adam, which unscales by itself.
        fused = not (self.trainer.gradient_clip_val and "mixed" in self.trainer.precision)
        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        adam = torch.optim.Adam(learned, self.learning_rate, _BETAS, fused=fused)
        adam.param_groups[0]["initial_lr"] = self.learning_rate
        # A task that was loaded, or fitted before, goes on where it was.
        schedule = LambdaLR(adam, lambda rounds: self.decay(rounds), last_epoch=self.rounds - 1)
        return {"optimizer": adam, "lr_scheduler": schedule}

    def on_train_start(self) -> None:
        super().on_train_start()
        self.on_validation_start()

    def on_validation_start(self) -> None:
        if self.rounds == 0 and not self.prepared_to_learn:
            self.prepared_to_learn = True
            with own_arithmetic():
                self.before_learning()

    def training_step(self, batch: object, batch_idx: int) -> Tensor:
        loss = -self.objective(batch)
        self.losses.append(loss.detach())  # logging each would cost a tenth of a step
        return loss

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        self.average.update(self.model)

    def on_train_epoch_end(self) -> None:
        if not self.losses:  # on resuming, Lightning may end an epoch again
            return
        loss, self.losses = float(torch.stack(self.losses).mean()) / log(2), []
        with own_arithmetic():
            metrics = self.close_round()
        self.end_round(metrics | {"train_loss": loss}, sync_dist=True)

    def result(self, final: bool = True) -> Answer:
        if not self.rounds:
            raise NoAnswer("no round has finished")
        return super().result(final)

    def migrate(self, checkpoint: Checkpoint) -> None:
        """Version 0.2.0 made a step of each round, counted by an optimiser of no parameters."""
        if checkpoint["state_dict"].pop("placeholder", None) is None:
            return
        rounds, adam = checkpoint["entrolab"]["rounds"], checkpoint["optimizer_states"][1]
        rates = {"initial_lr": self.learning_rate, "lr": self.learning_rate * self.decay(rounds)}
        adam["param_groups"][0] |= rates
        checkpoint["optimizer_states"] = [adam]
        checkpoint["lr_schedulers"] = [{"last_epoch": rounds, "lr_lambdas": [None]}]
        epochs = dict.fromkeys(("ready", "started", "processed", "completed"), rounds)
        checkpoint["loops"] = {"fit_loop": {"epoch_progress": {"total": epochs, "current": epochs}}}
        if limits := checkpoint.get("plan", {}).get("trainer"):
            limits.pop("max_epochs", None)
            if "max_steps" in limits:
                limits["max_epochs"] = limits.pop("max_steps")
