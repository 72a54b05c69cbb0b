"""The task of ``learn``."""

from entrolab.problems.learn.instance import LearnInstance, pose_learn
from entrolab.problems.learn.result import LearnResult
from entrolab.problems.learn.search import LearnSearch
from entrolab.tasks.base import takes
from entrolab.tasks.searching import SearchTask


class LearnTask(SearchTask[LearnResult]):
    """Links the rows of a table, and decodes their graph."""

    draws = True

    @takes(pose_learn)
    def __init__(self, instance: LearnInstance) -> None:
        super().__init__(instance, LearnSearch(instance))
