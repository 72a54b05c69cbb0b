"""What a run has been asked to do, apart from its problem. It is saved in every checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from entrolab.data.options import Units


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
    group: str | None = None
    tags: Sequence[str] = ()
    upload: Sequence[str] = ()
    sources: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each input file
    read: list[str] = field(default_factory=list)  # how each table was read
    dialect: dict[str, Any] | None = None  # of the main one
    answered: int = 0  # the rounds behind the saved answer, if a checkpoint was lost

    def is_spent(self, rounds: int, seconds: float) -> bool:
        if rounds < self.answered:
            return False
        if self.time is not None:
            return rounds > 0 and seconds >= self.time
        return self.rounds is not None and rounds >= self.rounds
