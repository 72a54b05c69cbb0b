"""The ways a command ends early."""

from pathlib import Path
from typing import Any


class InputError(ValueError):
    """The user's input cannot be used. The message names the place and the cause."""


class Ambiguous(InputError):
    """The input has two readings that give different problems. The message names the option."""


class NoAnswer(InputError):
    """The search was given too little to find anything that it could claim."""


class WorkerLost(RuntimeError):
    def __init__(self) -> None:
        super().__init__("a worker process has died; resume goes on from the last checkpoint")


class Interrupted(KeyboardInterrupt):
    """A signal stopped the search. ``result`` is the last answer, if there is one yet."""

    def __init__(self, signal: int, result: Any, out: Path | None, again: str = "") -> None:
        super().__init__(f"stopped by signal {signal}")
        self.signal, self.result, self.out = signal, result, out
        self.again = again  # the command line that goes on

    def advice(self) -> str:
        if not self.again:
            return f"{self}, after the run had finished"
        return f"{self}; continue with: {self.again}"
