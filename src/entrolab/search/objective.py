"""What a search over distributions looks for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Generic, NamedTuple

import numpy as np

from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array
from entrolab.search.polish import Candidate, descend_precisely
from entrolab.search.rounds import Answer
from entrolab.search.sizing import Shape


class Finding(NamedTuple):
    """What has become of one restart."""

    unpolished: float
    found: Candidate
    parent: Candidate | None  # the same on fewer symbols, so that its children can use the others
    exact: Array | None = None  # integer weights that settle the question


@dataclass
class Standing:
    """What a search has found so far. Values are those that it minimises."""

    shape: Shape
    best: Candidate = field(init=False)
    unpolished: float = np.inf
    exact: Array | None = None  # of those that settle the question, the weights of least sum
    generation: int = 0  # how many cohorts have ended

    def __post_init__(self) -> None:
        self.best = Candidate(np.inf, np.ones((1,) * len(self.shape)))


class Objective(ABC, Generic[Answer]):
    """Says what restarts descend, what their winners are worth, and what the answer is."""

    smallest_alphabet: ClassVar[int] = 2  # that is worth searching first
    finalist_cost: ClassVar[float] = 5  # of judging one, against another winner

    @abstractmethod
    def ratio(self, generation: int) -> Ratio:
        """What the cohort of this generation descends."""

    @abstractmethod
    def result(self, standing: Standing) -> Answer: ...

    def reported(self, minimised: float) -> float:
        """The value that the user asked about, in bits."""
        return minimised

    def polished(self, candidate: Candidate, ratio: Ratio, rival: float) -> Candidate:
        """The local optimum nearby. It may give up on one that cannot beat ``rival``."""
        return descend_precisely(candidate, ratio, rival)

    def judged(self, finding: Finding, finalist: bool, shape: Shape, standing: Standing) -> Finding:
        """The finding at its true worth, if ``ratio`` only stands in for that.

        Args:
            shape: The alphabet that its restart had. The finding has lost the unused symbols.
        """
        return finding

    def optimal(self, standing: Standing) -> bool:
        """Whether no distribution could be better."""
        return False

    def exhausted(self, standing: Standing) -> bool:
        """Whether to stop although the value still falls."""
        return False
