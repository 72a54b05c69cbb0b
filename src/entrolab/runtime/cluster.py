"""Whether torchrun or srun has already started one process per device. Imports no torch."""

import os
from typing import NamedTuple


class Launch(NamedTuple):
    rank: int
    ranks: int
    nodes: int


def launched_ranks() -> Launch | None:
    env = os.environ
    if "TORCHELASTIC_RUN_ID" in env:
        ranks = int(env["WORLD_SIZE"])
        return Launch(int(env["RANK"]), ranks, ranks // int(env["LOCAL_WORLD_SIZE"]))
    if int(env.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        nodes = int(env.get("SLURM_STEP_NUM_NODES", 1))
        return Launch(int(env["SLURM_PROCID"]), int(env["SLURM_NTASKS"]), nodes)
    return None


def is_lead_process() -> bool:
    """Only the lead process writes files and prints."""
    launch = launched_ranks()
    return launch is None or launch.rank == 0
