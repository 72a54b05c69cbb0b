"""The task of ``bound``."""

from entrolab.problems.questions.instance import BoundInstance, pose_bound
from entrolab.problems.questions.result import BoundResult
from entrolab.tasks.base import takes
from entrolab.tasks.searching import SearchTask


class BoundTask(SearchTask[BoundResult]):
    """Grows proofs. Each process explores from the same rows, and all pool what they find."""

    uses_gpu = False

    @takes(pose_bound)
    def __init__(self, instance: BoundInstance) -> None:
        super().__init__(instance, instance.bounding)
