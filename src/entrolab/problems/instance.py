"""What is to be solved: a command's inputs after they have been read and checked."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from entrolab.data.options import Units
from entrolab.data.tables.dialects import Intake
from entrolab.information.vectors import Array
from entrolab.problems.results import UNSAVED, Result

Arrays = dict[str, Array]
"""The content of one .npz file."""

PRIVATE = {"private": True}
"""Field metadata: the user's own data. Like an array, it is saved and is given to no logger."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Instance:
    """One instance of a problem, with every size chosen. Making it needs no torch.

    Its fields are named as the command's options, and hold plain values, arrays or dicts of arrays.
    So a checkpoint can hold them, and config.yaml can give them to the command again.

    Attributes:
        seed: The source of all randomness.
        units: Of the result, and of any constant in the problem.
        intake: The account of how the inputs were read.
    """

    command: ClassVar[str]

    seed: int = 0
    units: Units = "bits"
    intake: Intake = field(default_factory=Intake, metadata=UNSAVED)

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        """The inverse of ``saved``. Nothing is read or checked again."""
        return cls(**saved)

    def saved(self) -> dict[str, Any]:
        """The fields that a checkpoint holds."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.metadata != UNSAVED}

    def arrays(self) -> dict[str, Arrays]:
        """The fields that hold arrays, each as a dict of them."""
        groups = {k: v if isinstance(v, dict) else {k: v} for k, v in self.saved().items()}
        return {k: group for k, group in groups.items() if np.ndarray in map(type, group.values())}

    def files(self) -> dict[str, Arrays]:
        """The run's own copy of its input, by file name."""
        return {f"{name}.npz": arrays for name, arrays in self.arrays().items()}

    def options(self) -> dict[str, Any]:
        """The saved fields without the user's data: what a logger may be told."""
        hidden = {*self.arrays(), *(f.name for f in fields(self) if f.metadata == PRIVATE)}
        return {name: value for name, value in self.saved().items() if name not in hidden}

    def config(self) -> dict[str, Any]:
        """The instance's part of config.yaml, in which arrays are the files beside it."""
        return {"command": self.command} | self.saved() | {k: f"{k}.npz" for k in self.arrays()}

    def differences(self, saved: dict[str, Any]) -> list[str]:
        """The fields that another instance has saved with other values."""
        return [k for k, value in self.saved().items() if not _same(value, saved.get(k, value))]

    def named_again(self) -> list[str]:
        """What ``resume`` must be given beside the folder."""
        return []

    def digest(self) -> str:
        """The same in any process that has read the same inputs."""
        groups = self.arrays()
        plain = {name: value for name, value in self.saved().items() if name not in groups}
        whole = hashlib.sha256(repr((self.command, plain)).encode())
        for arrays in groups.values():
            for array in arrays.values():
                whole.update(np.ascontiguousarray(array).tobytes())
        return whole.hexdigest()

    def answer_at_once(self) -> Result | None:
        """The answer, if it needs no search."""
        return None


Posed = TypeVar("Posed", bound=Instance)


def posed(pose: Callable[..., Posed], options: dict[str, Any]) -> Posed:
    """The instance for a command's checked ``options``, with their seed and units."""
    return replace(pose(**options), seed=options["seed"], units=options["units"])


def _same(ours: object, theirs: object) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(_same(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, np.ndarray) or isinstance(theirs, np.ndarray):
        return np.array_equal(np.asarray(ours), np.asarray(theirs))
    return ours == theirs
