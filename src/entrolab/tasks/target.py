"""The task of ``target``."""

from entrolab.problems.entropic.instance import TargetInstance, pose_target
from entrolab.problems.entropic.objectives import TargetDistance
from entrolab.problems.entropic.result import TargetResult
from entrolab.tasks.base import takes
from entrolab.tasks.distribution import DistributionTask


class TargetTask(DistributionTask[TargetResult]):
    """Finds the entropic vector nearest to a target."""

    @takes(pose_target)
    def __init__(self, instance: TargetInstance) -> None:
        super().__init__(instance, TargetDistance(instance.spec))
