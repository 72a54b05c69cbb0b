"""The task of ``check``."""

from entrolab.problems.questions.instance import CheckInstance, pose_check
from entrolab.problems.questions.refutation import Refutation
from entrolab.problems.questions.result import CheckResult
from entrolab.tasks.base import takes
from entrolab.tasks.distribution import DistributionTask


class CheckTask(DistributionTask[CheckResult]):
    """Searches for a counterexample. A claim that can be proved needs no round."""

    @takes(pose_check)
    def __init__(self, instance: CheckInstance) -> None:
        super().__init__(instance, Refutation(instance))
