"""The task of ``observe``."""

from entrolab.problems.learn.instance import ObserveInstance, pose_observe
from entrolab.problems.learn.observing import Observing
from entrolab.problems.learn.result import ObserveResult
from entrolab.tasks.base import takes
from entrolab.tasks.searching import SearchTask


class ObserveTask(SearchTask[ObserveResult]):
    """Adds rows to a learning machine."""

    uses_gpu = False
    draws = True

    @takes(pose_observe)
    def __init__(self, instance: ObserveInstance) -> None:
        super().__init__(instance, Observing(instance))
