"""The task of ``decode``."""

from entrolab.problems.decode.instance import DecodeInstance, pose_decode
from entrolab.problems.decode.result import DecodeResult
from entrolab.problems.decode.search import DecodeSearch
from entrolab.tasks.base import takes
from entrolab.tasks.searching import SearchTask


class DecodeTask(SearchTask[DecodeResult]):
    """Finds an encoding tree of low structural entropy."""

    draws = True

    @takes(pose_decode)
    def __init__(self, instance: DecodeInstance) -> None:
        super().__init__(instance, DecodeSearch(instance))
