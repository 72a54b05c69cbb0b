"""Whether torchrun or srun has already started one process per device. Imports no torch."""

import os


def launched_ranks() -> tuple[int, int] | None:
    """(this process's rank, how many there are) under such a launcher; otherwise None."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    if int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        return int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
    return None


def is_lead_process() -> bool:
    """Only the lead process writes files and prints."""
    return (launched_ranks() or (0, 1))[0] == 0
