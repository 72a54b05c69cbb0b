"""What a run has been asked to do, apart from its problem. It is saved in every checkpoint."""

from dataclasses import dataclass
from typing import Any

from entrolab.results.base import Units


@dataclass(frozen=True)
class Plan:
    run_id: str  # also its id in W&B
    devices: int
    time: float | None  # the clock reading at which to stop; the clock carries over a resume
    rounds: int | None
    units: Units
    wandb: str
    checkpoint_every: float
    trainer: dict[str, Any]
    seconds: float = 0.0  # already spent

    def is_spent(self, rounds: int, seconds: float) -> bool:
        if self.time is not None:
            return rounds > 0 and seconds >= self.time
        return self.rounds is not None and rounds >= self.rounds
