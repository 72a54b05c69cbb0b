"""Joins the processes of a run. Lightning then finds the group made, and starts no process."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from lightning.pytorch.plugins.environments import ClusterEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed

from entrolab.runtime.cluster import Place
from entrolab.runtime.roll_call import meetings
from entrolab.runtime.workers import Team
from entrolab.search.rounds import through_torch

_JOINING = timedelta(minutes=30)  # ranks may read their input at different speeds
_RUNS = count()  # of this process: torchrun's store outlives a run, and so do its keys


@contextmanager
def local_places(ranks: int) -> Iterator[list[Place]]:
    """For processes on this machine. They meet in a file, so no port need be free."""
    if ranks == 1:
        yield [Place()]
        return
    with TemporaryDirectory(prefix="entrolab-") as folder:
        file = str(Path(folder) / "store")
        yield [Place("entrolab", rank, ranks, rank, file) for rank in range(ranks)]


@contextmanager
def process_group(place: Place) -> Iterator[None]:
    """The default process group, if the run has several processes.

    It is gloo's on GPUs too. Ranks exchange little, and with NCCL they could not share a card, and
    one that failed would hang as it left the group.
    """
    if place.ranks == 1:
        yield
        return
    store: distributed.Store
    if place.launcher == "entrolab":
        store = distributed.FileStore(place.meeting_file)
    elif place.launcher == "srun":
        (meeting,) = meetings
        if meeting.reserved:
            meeting.reserved.close()
        store = distributed.TCPStore(
            meeting.host, meeting.port, place.ranks, place.rank == 0, _JOINING
        )
    else:
        store = distributed.PrefixStore(f"entrolab/{next(_RUNS)}", _torchruns_store())
    distributed.init_process_group("gloo", store=store, rank=place.rank, world_size=place.ranks)
    try:
        yield
    finally:
        distributed.destroy_process_group()


@cache
def _torchruns_store() -> distributed.Store:
    return next(distributed.rendezvous("env://"))[0]


class StartedDDP(DDPStrategy):
    """DDP for processes that are running already, with a ``team`` if entrolab has started them."""

    def __init__(self, team: Team | None) -> None:
        # Ranks compute equal buffers.
        super().__init__(broadcast_buffers=False, gradient_as_bucket_view=True)
        self.team, self.exchange = team, team.gather if team else through_torch

    def _configure_launcher(self) -> None:
        """None: Lightning refuses its own in a notebook."""

    def reduce(self, tensor: Any, group: Any = None, reduce_op: Any = "mean") -> Any:
        """For the metrics of each round."""
        if not (self.team and isinstance(tensor, torch.Tensor) and reduce_op in ("mean", "sum")):
            return super().reduce(tensor, group, reduce_op)
        parts = self.team.gather(tensor.tolist())
        return tensor.new_tensor(np.mean(parts, 0) if reduce_op == "mean" else np.sum(parts, 0))

    def configure_ddp(self) -> None:
        super().configure_ddp()
        if self.team and self.root_device.type == "cpu":
            self.model.register_comm_hook(self.team, _averaged)  # type: ignore[union-attr,operator]


def _averaged(team: Team, bucket: distributed.GradBucket) -> torch.futures.Future[torch.Tensor]:
    gradients = bucket.buffer()
    parts = team.gather(gradients.numpy())
    np.divide(sum(parts[1:], parts[0]), len(parts), out=gradients.numpy())
    done = torch.futures.Future[torch.Tensor]()
    done.set_result(gradients)
    return done


class Joined(ClusterEnvironment):
    """Tells Lightning which process this is. Each has one device, as if alone on a node."""

    creates_processes_externally = True
    main_address = "127.0.0.1"  # never used, since the group exists
    main_port = 0

    def __init__(self, place: Place) -> None:
        self.place = place

    @staticmethod
    def detect() -> bool:
        return False

    def world_size(self) -> int:
        return self.place.ranks

    def global_rank(self) -> int:
        return self.place.rank

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return self.place.rank

    def set_world_size(self, size: int) -> None:
        pass

    def set_global_rank(self, rank: int) -> None:
        pass
