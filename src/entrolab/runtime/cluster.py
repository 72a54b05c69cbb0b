"""Whether torchrun or srun has already started one process per device. Imports no torch."""

import os
import sys
from typing import Literal, NamedTuple


class Place(NamedTuple):
    """One process among those of a run."""

    launcher: Literal["entrolab", "torchrun", "srun"] = "entrolab"
    rank: int = 0
    ranks: int = 1
    local_rank: int = 0  # among those on its machine
    meeting_file: str = ""  # where the processes that entrolab starts find each other

    @property
    def is_worker(self) -> bool:
        return self.launcher == "entrolab" and self.rank > 0


def launched_place() -> Place | None:
    """None also in a program whose ranks are joined already: each then makes its own calls."""
    env = os.environ
    if in_callers_group():
        return None
    if "TORCHELASTIC_RUN_ID" in env:
        return Place("torchrun", int(env["RANK"]), int(env["WORLD_SIZE"]), int(env["LOCAL_RANK"]))
    if (tasks := int(env.get("SLURM_STEP_NUM_TASKS", 1))) > 1:
        return Place("srun", int(env["SLURM_PROCID"]), tasks, int(env["SLURM_LOCALID"]))
    return None


def in_callers_group() -> bool:
    """Whether there is a process group. Outside a run's Trainer it can only be the caller's."""
    distributed = sys.modules.get("torch.distributed")
    return bool(distributed and distributed.is_available() and distributed.is_initialized())


def is_lead_process() -> bool:
    """Only the lead process writes files and prints."""
    place = launched_place()
    return place is None or place.rank == 0
