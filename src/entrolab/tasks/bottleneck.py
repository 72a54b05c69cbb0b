"""The task of ``bottleneck``."""

from entrolab.problems.bottleneck.instance import BottleneckInstance, pose_bottleneck
from entrolab.problems.bottleneck.result import BottleneckResult
from entrolab.problems.bottleneck.search import BottleneckSearch
from entrolab.tasks.base import takes
from entrolab.tasks.searching import SearchTask


class BottleneckTask(SearchTask[BottleneckResult]):
    """Traces an information bottleneck curve."""

    @takes(pose_bottleneck)
    def __init__(self, instance: BottleneckInstance) -> None:
        super().__init__(instance, BottleneckSearch(instance))
