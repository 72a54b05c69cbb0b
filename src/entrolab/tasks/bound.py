"""The task of ``bound``."""

from entrolab.problems.questions.instance import BoundInstance, pose_bound
from entrolab.problems.questions.result import BoundResult
from entrolab.tasks.base import takes
from entrolab.tasks.proving import ProofTask


class BoundTask(ProofTask[BoundResult]):
    """Proves better and better bounds."""

    @takes(pose_bound)
    def __init__(self, instance: BoundInstance) -> None:
        super().__init__(instance, instance.bounding)
