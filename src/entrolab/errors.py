"""The two ways a command ends early."""

from typing import Any


class InputError(ValueError):
    """The user's input cannot be used. The message names the place and the cause."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the search. ``result`` is the best so far, saved if the run has a folder."""

    def __init__(self, signal: int, result: Any) -> None:
        super().__init__(f"stopped by signal {signal}")
        self.signal, self.result = signal, result
