"""The task of ``inner-bound``."""

from entrolab.problems.inner_bound.instance import InnerBoundInstance, pose_inner_bound
from entrolab.problems.inner_bound.result import InnerBoundResult
from entrolab.problems.inner_bound.search import InnerBoundSearch
from entrolab.tasks.base import Checkpoint, takes
from entrolab.tasks.searching import SearchTask


class InnerBoundTask(SearchTask[InnerBoundResult]):
    """Grows an inner bound of the entropy region of four variables."""

    @takes(pose_inner_bound)
    def __init__(self, instance: InnerBoundInstance) -> None:
        super().__init__(instance, InnerBoundSearch(instance))

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        saved = checkpoint["hyper_parameters"]
        if self.rounds and saved["init"] is not None:
            saved["init"] = saved["init"][:0].clone()  # large, and among the points by now
