"""The task of ``code``."""

from entrolab.problems.code.instance import CodeInstance, pose_code
from entrolab.problems.code.result import CodeResult
from entrolab.problems.code.search import CodeSearch
from entrolab.tasks.base import takes
from entrolab.tasks.searching import SearchTask


class CodeTask(SearchTask[CodeResult]):
    """Searches for a code."""

    @takes(pose_code)
    def __init__(self, instance: CodeInstance) -> None:
        super().__init__(instance, CodeSearch(instance))
