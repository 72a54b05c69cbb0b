"""The task of ``check``."""

from typing import Any

from entrolab.problems.questions.instance import CheckInstance, pose_check
from entrolab.problems.questions.refutation import Refutation
from entrolab.problems.questions.result import CheckResult
from entrolab.tasks.base import instance_of, takes
from entrolab.tasks.distribution import DistributionTask
from entrolab.tasks.proving import ProofTask
from entrolab.tasks.searching import SearchTask


class CheckTask(SearchTask[CheckResult]):
    """Goes on with a claim that the first few seconds have left open.

    Up to eight variables the prover has had its say by then, and the task descends towards a
    counterexample. With more, it goes on looking for a proof. Each has its own subclass.
    """

    def __new__(cls, *args: Any, **kwargs: Any) -> "CheckTask":
        if cls is not CheckTask:
            return super().__new__(cls)
        descends = instance_of(pose_check, args, kwargs).descends()
        return super().__new__(RefutingTask if descends else ProvingTask)

    @takes(pose_check)
    def __init__(self, instance: CheckInstance) -> None:
        self.build(instance)

    def build(self, instance: CheckInstance) -> None:
        raise NotImplementedError


class RefutingTask(CheckTask, DistributionTask[CheckResult]):
    def build(self, instance: CheckInstance) -> None:
        DistributionTask.__init__(self, instance, Refutation(instance))


class ProvingTask(CheckTask, ProofTask[CheckResult]):
    def build(self, instance: CheckInstance) -> None:
        ProofTask.__init__(self, instance, instance.deciding)
