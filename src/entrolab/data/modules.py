"""The DataModules of the tasks that learn from samples.

They take their random numbers from the task, by its seed, round and rank. So each rank has its own
batches, and a resumed run has those of an uninterrupted one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, Unpack, cast

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, IterableDataset

from entrolab.data.options import Source, TableOptions
from entrolab.data.samples import Columns, Folds, SampleTable, read_samples
from entrolab.data.tables.dialects import Intake
from entrolab.errors import InputError
from entrolab.information.vectors import Array

if TYPE_CHECKING:
    from entrolab.models.estimators import Samples

_SCORED_AT_ONCE = 2048  # rows


class Batches(LightningDataModule, ABC):
    """A round is ``batches`` batches of ``batch_size`` samples on each rank."""

    def __init__(self, batch_size: int | None, batches: int) -> None:
        super().__init__()
        if batches < 1 or (batch_size is not None and batch_size < 2):
            raise InputError("a round needs at least one batch, of at least two samples")
        self.batches = batches

    @abstractmethod
    def train_dataloader(self) -> DataLoader[object]: ...

    @abstractmethod
    def val_dataloader(self) -> DataLoader[object]: ...


class Rows:
    """A batch of a table: positions in each fold's order of the rows."""

    def __init__(self, positions: Array | slice) -> None:
        self.positions = positions


class _RowLearner(Protocol):
    def batch_stream(self) -> np.random.Generator: ...


class TableData(Batches):
    """A table's samples, in folds, for ``MiTask``.

    Args:
        table: With ``x``, ``y``, ``given``, ``names`` and the table options, as for ``mi``.
        batch_size: Rows, which are drawn with replacement.
        batches: In a round.
    """

    def __init__(
        self,
        table: Source,
        *,
        x: Columns = (),
        y: Columns = (),
        given: Columns = (),
        names: Sequence[str] | None = None,
        batch_size: int = 256,
        batches: int = 40,
        **options: Unpack[TableOptions],
    ) -> None:
        super().__init__(batch_size, batches)
        for name in sorted(options.keys() - TableOptions.__annotations__.keys()):
            raise InputError(f"TableData has no option {name!r}")
        self.intake = Intake.of(options, table)
        if not isinstance(table, SampleTable):
            table = read_samples(table, x, y, given, names, self.intake)
        self.samples: SampleTable = table
        self.folds, self.batch_size = Folds(len(table.table)), batch_size

    def train_dataloader(self) -> DataLoader[object]:
        def drawn() -> Iterator[Rows]:
            assert self.trainer
            rng = cast(_RowLearner, self.trainer.lightning_module).batch_stream()
            rows = self.folds.training
            for _ in range(self.batches):
                yield Rows(rng.integers(rows.start, rows.stop, self.batch_size))

        return _loader(self.batches, drawn)

    def val_dataloader(self) -> DataLoader[object]:
        batches = in_order(self.folds.validation)
        return _loader(len(batches), batches.__iter__)


def in_order(positions: range) -> list[Rows]:
    """Batches that cover these positions."""
    starts = positions[::_SCORED_AT_ONCE]
    return [Rows(slice(i, min(i + _SCORED_AT_ONCE, positions.stop))) for i in starts]


class Uses:
    """A batch of a channel: some ``rows`` of a round's ``samples``, which are prepared together."""

    def __init__(self, samples: "Samples", rows: slice) -> None:
        self.samples, self.rows = samples, rows


class _Sender(Protocol):
    usual_batch_size: int

    def training_samples(self, count: int) -> "Samples": ...

    def validation_samples(self, count: int) -> "Samples": ...


class ChannelData(Batches):
    """Fresh uses of a ``CapacityTask``'s channel, under its input laws of the moment.

    Args:
        batch_size: Uses of each time slot. Without it, what suits the estimator.
        batches: In a round; the input laws move between rounds.
    """

    def __init__(self, batch_size: int | None = None, batches: int = 8) -> None:
        super().__init__(batch_size, batches)
        self.batch_size = batch_size

    def train_dataloader(self) -> DataLoader[object]:
        def drawn() -> Iterator[Uses]:
            sender, size = self._sender()
            samples = sender.training_samples(self.batches * size)
            for start in range(0, self.batches * size, size):
                yield Uses(samples, slice(start, start + size))

        return _loader(self.batches, drawn)

    def val_dataloader(self) -> DataLoader[object]:
        def drawn() -> Iterator[Uses]:
            sender, size = self._sender()
            yield Uses(sender.validation_samples(2 * size), slice(None))

        return _loader(1, drawn)

    def _sender(self) -> tuple[_Sender, int]:
        assert self.trainer
        sender = cast(_Sender, self.trainer.lightning_module)
        return sender, self.batch_size or sender.usual_batch_size


class _Drawn(IterableDataset[object]):
    def __init__(self, count: int, draw: Callable[[], Iterator[object]]) -> None:
        self.count, self.draw = count, draw

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[object]:
        return self.draw()


def _loader(count: int, draw: Callable[[], Iterator[object]]) -> DataLoader[object]:
    # With no generator of its own, a loader draws from torch's global one.
    return DataLoader(_Drawn(count, draw), batch_size=None, generator=torch.Generator())
