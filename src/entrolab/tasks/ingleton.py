"""The task of ``ingleton``."""

from entrolab.problems.entropic.instance import IngletonInstance, pose_ingleton
from entrolab.problems.entropic.objectives import IngletonViolation
from entrolab.problems.entropic.result import IngletonResult
from entrolab.tasks.base import takes
from entrolab.tasks.distribution import DistributionTask


class IngletonTask(DistributionTask[IngletonResult]):
    """Finds the largest violation of the Ingleton inequality."""

    @takes(pose_ingleton)
    def __init__(self, instance: IngletonInstance) -> None:
        super().__init__(instance, IngletonViolation(instance.objective, instance.transform))
