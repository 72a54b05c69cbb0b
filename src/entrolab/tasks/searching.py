"""The base of the tasks that search in rounds."""

import warnings
from collections.abc import Callable, Iterator
from itertools import repeat

import torch
from lightning.fabric.utilities.exceptions import MisconfigurationException
from torch import nn
from torch.utils.data import DataLoader, IterableDataset

from entrolab.hardware.tensors import own_arithmetic
from entrolab.problems.instance import Instance
from entrolab.search.rounds import Metrics, Search, State
from entrolab.tasks.base import Answer, Checkpoint, Task


class SearchTask(Task[Answer]):
    """One ``training_step`` is one round of a ``Search``, and all the rounds are one epoch.

    A population is no module parameter: stock DDP sees only a placeholder, and so can neither copy
    nor average restarts.
    """

    def __init__(self, instance: Instance, search: Search[Answer]) -> None:
        super().__init__()
        self.adopt(instance)
        self.search = search
        self.automatic_optimization = False
        self.placeholder = nn.Parameter(torch.zeros(()))

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if self.trainer.datamodule:  # type: ignore[attr-defined]
            raise MisconfigurationException(f"{type(self).__name__} has no use for a DataModule")
        self.search.ranks = self.ranks

    def search_round(self) -> Metrics:
        return self.search.advance()

    def on_train_batch_start(self, batch: object, batch_idx: int) -> int | None:
        """A Trainer with a minimum stops only after an epoch, and this one has no end."""
        if not isinstance(batch, _Round):
            raise MisconfigurationException(f"{type(self).__name__} has no use for a DataLoader")
        trainer = self.trainer
        return (
            -1 if trainer.should_stop and trainer.global_step >= (trainer.min_steps or 0) else None
        )

    def training_step(self, batch: object, batch_idx: int) -> None:
        torch.set_num_threads(1 if self.search.small_tensors else self.ranks.threads)
        try:
            with own_arithmetic(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
                metrics = self.search_round()
        finally:
            torch.set_num_threads(self.ranks.threads)
        self.search.rounds += 1
        self.optimizers().step()  # type: ignore[union-attr]  # so that a step is a round
        self.end_round(metrics)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return _Placeholder([self.placeholder], {"lr": 0.0})

    def train_dataloader(self) -> DataLoader[object]:
        # With no generator of its own, a loader draws from torch's global one.
        return DataLoader(_Rounds(), batch_size=None, generator=torch.Generator())

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        """The one epoch goes on, though the Trainer that stopped has counted it as done."""
        super().on_load_checkpoint(checkpoint)
        epochs = checkpoint.get("loops", {}).get("fit_loop", {}).get("epoch_progress", {})
        for counts in epochs.values():
            counts |= {"ready": 1, "started": 1, "processed": 0, "completed": 0}

    def settled(self) -> bool:
        return self.search.settled()

    def optimal(self) -> bool:
        return self.search.optimal()

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        return self.search.gains_from_gpu(time, rounds)

    def answer(self, final: bool) -> Answer:
        return self.search.result(final)

    def search_state(self) -> State:
        return self.search.state()

    def load_search_state(self, state: State) -> None:
        self.search.rounds = self.rounds
        self.search.load(state)


class _Round:
    """Stands in for a batch."""


class _Rounds(IterableDataset[object]):
    def __iter__(self) -> Iterator[_Round]:
        return repeat(_Round())


class _Placeholder(torch.optim.Optimizer):
    def step(self, closure: Callable[[], float]) -> float:  # type: ignore[override]
        return closure()
