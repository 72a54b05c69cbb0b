"""A search that advances in rounds, on one process or several. Imports no torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

Answer = TypeVar("Answer", covariant=True)
Part = TypeVar("Part")

Metrics = dict[str, float]
State = dict[str, Any]
"""Plain values and arrays, nested in dicts and lists."""


def stream(seed: int, *key: int) -> np.random.Generator:
    """Independent random numbers for each key, so that no checkpoint needs a generator's state."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def through_torch(part: Part, everywhere: bool) -> list[Part]:
    """Gathers in the default process group: on rank 0, and perhaps on the others."""
    from torch import distributed

    parts = [part] * distributed.get_world_size()
    if everywhere:
        distributed.all_gather_object(parts, part)
        return parts
    leads = distributed.get_rank() == 0
    distributed.gather_object(part, parts if leads else None)
    return parts if leads else []


@dataclass(frozen=True)
class Ranks:
    """The processes that share a search, as one of them sees them."""

    rank: int = 0
    count: int = 1
    threads: int = 1  # that this one may use
    accelerator: "torch.device | None" = None
    exchange: Callable[[Any, bool], list[Any]] = through_torch

    @property
    def device(self) -> "torch.device":
        import torch

        return self.accelerator or torch.device("cpu")

    def my_rows(self, total: int) -> range:
        """This rank's share of ``total`` pieces of work."""
        return range(total * self.rank // self.count, total * (self.rank + 1) // self.count)

    def gather(self, part: Part) -> list[Part]:
        """Every rank's ``part``, in rank order. Parts may differ in size."""
        return self.exchange(part, True) if self.count > 1 else [part]

    def gather_on_lead(self, part: Part) -> list[Part]:
        """As ``gather`` on rank 0, and nothing on the others."""
        return self.exchange(part, False) if self.count > 1 else [part]

    def my_jobs(self, costs: Sequence[float]) -> list[int]:
        """This rank's share of jobs of unequal ``costs``: dearest first, to the least busy."""
        loads, mine = np.zeros(self.count), []
        for job in np.argsort(np.negative(costs), kind="stable").tolist():
            rank = self.count - 1 - int(loads[::-1].argmin())  # rank 0 also logs and saves
            loads[rank] += costs[job]
            if rank == self.rank:
                mine.append(job)
        return mine

    def joined(self, part: list[Part]) -> list[Part]:
        """Every rank's list, one after another."""
        return [item for items in self.gather(part) for item in items]


class Search(ABC, Generic[Answer]):
    """Ranks work on their own rows and share findings, so all hold one state between rounds.

    Attributes:
        rounds: How many have been done. The task counts them.
        ranks: Set by the task before the first round.
        small_tensors: Whether torch's own threads would only wait for each other.
    """

    small_tensors = False

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.rounds = 0
        self.ranks = Ranks()

    @abstractmethod
    def advance(self) -> Metrics:
        """Do one round. Return the same metric names each time, ``best`` among them."""

    @abstractmethod
    def settled(self) -> bool:
        """The search's own stopping rule."""

    def optimal(self) -> bool:
        """Whether no more search could improve the answer."""
        return False

    def gains_from_gpu(self, time: float | None, rounds: int | None) -> bool:
        """Whether the work is large enough, if it ends at this time or round, or else by itself."""
        return False

    @abstractmethod
    def state(self) -> State:
        """All that ``load`` needs, whole on rank 0. Called on all ranks."""

    @abstractmethod
    def load(self, state: State) -> None: ...

    @abstractmethod
    def result(self, final: bool) -> Answer:
        """The answer so far. One that is not ``final`` may trade precision for speed."""

    def stream(self, *key: int) -> np.random.Generator:
        return stream(self.seed, *key)
