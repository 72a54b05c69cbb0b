"""The base of the tasks that look for a proof."""

from entrolab.problems.questions.bounding import Bounding
from entrolab.problems.questions.deciding import Deciding
from entrolab.tasks.base import Answer
from entrolab.tasks.searching import SearchTask


class ProofTask(SearchTask[Answer]):
    """Each process explores from the same rows, and all pool what they find.

    The opening, which a command takes before it makes a task, comes before the first round.
    """

    uses_gpu = False
    search: Bounding | Deciding  # type: ignore[assignment]

    def on_train_start(self) -> None:
        self.search.open()
        super().on_train_start()
