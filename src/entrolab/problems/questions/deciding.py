"""Decides a claim with the prover, and with the counterexamples that need no descent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from entrolab.information.forms import written
from entrolab.problems.questions.counterexamples import on_few_atoms
from entrolab.problems.questions.evidence import evidence
from entrolab.problems.questions.laws import Example
from entrolab.problems.questions.result import CheckResult
from entrolab.problems.questions.sieve import Sieve
from entrolab.prover.minimum import Minimum, require_consistent
from entrolab.prover.prover import Prover
from entrolab.prover.steps import Step
from entrolab.search.rounds import Metrics, Search, State

if TYPE_CHECKING:
    from entrolab.problems.questions.instance import CheckInstance


@dataclass(frozen=True)
class _Settings:
    few: int = 5  # variables; with no constant or function, the descent finds what a code would
    # In the prover's turns:
    before_atoms: int = 2
    before_codes: int = 3  # by when a question of ten variables has been solved whole
    opening: int = 16  # that are taken before a task is started
    patience: int = 64


_SETTINGS = _Settings()


class Deciding(Search[CheckResult]):
    """A round is a turn at the first part of the claim that is not settled.

    Attributes:
        minima: For each form that the claim says is non-negative.
        beyond: By its position, the proof of a form that needs non-Shannon inequalities.
    """

    def __init__(self, instance: "CheckInstance") -> None:
        super().__init__(instance.seed)
        self.instance, self.question = instance, instance.question
        claims = self.question.directions()
        self.prover = Prover(self.question, claims, instance.permutations())
        self.minima = [Minimum(self.prover, claim, enough=True) for claim in claims]
        self.beyond: dict[int, list[Step]] = {}
        self.example: Example | None = None
        self.opened = False

    def open(self) -> None:
        """The first few seconds, which settle most claims. Every process does the same."""
        if self.opened:
            return
        self.opened = True
        require_consistent(self.prover)
        for position, minimum in enumerate(self.minima):
            self.example = next(filter(None, self._attempts(position, minimum)), None)
            if self.example:
                return

    def _attempts(self, position: int, minimum: Minimum) -> Iterator[Example | None]:
        """The quickest ways first, until the part is proved."""
        instance, prover = self.instance, self.prover
        self._turns(minimum, _SETTINGS.before_atoms)
        if minimum.value is not None:
            return
        # A distribution would have to have an assumed symmetry too, and few do.
        sieve = None if prover.assumes else Sieve(self.question, minimum.top)
        if sieve:
            yield on_few_atoms(sieve, prover.network, instance.alphabet, self.seed)
        if self._proved_beyond_shannon(position):
            return
        self._turns(minimum, _SETTINGS.before_codes)
        if sieve and instance.beyond_alphabet and minimum.value is None:
            if sieve.constants.any():
                yield on_few_atoms(sieve, prover.network, None, self.seed)
            has_size = sieve.constants.any() or any(node.determined for node in prover.network)
            if has_size or self.question.unknowns or prover.n > _SETTINGS.few:
                from entrolab.problems.questions.linear_codes import among_linear_codes  # numba

                yield among_linear_codes(sieve, prover.network, self.seed)
        self._turns(minimum, _SETTINGS.opening)

    def _turns(self, minimum: Minimum, until: int) -> None:
        while minimum.turns < until and not minimum.done():
            minimum.advance(self.stream(0, minimum.turns))

    def _proved_beyond_shannon(self, position: int) -> bool:
        rows, claim = self.prover.known_rows, self.minima[position].top
        if rows is not None and (steps := self.prover.proof(claim, rows, non_shannon=True)):
            self.beyond[position] = steps
        return position in self.beyond

    def unproved(self) -> list[Minimum]:
        return [m for k, m in enumerate(self.minima) if m.value is None and k not in self.beyond]

    def is_decided(self) -> bool:
        return self.example is not None or not self.unproved()

    def advance(self) -> Metrics:
        if not self.optimal():
            minimum = min((m for m in self.unproved() if not m.closed), key=lambda m: m.turns)
            minimum.advance(self.stream(1, self.rounds, self.ranks.rank), self.ranks.gather)
        levels = [min(0.0, minimum.level) for minimum in self.unproved()]
        rows = sum(len(minimum.rows) for minimum in self.minima)
        return {"best": min(levels, default=0.0), "rows": float(rows)}

    def optimal(self) -> bool:
        """Once a polymatroid breaks one part, no proof of the others can settle the claim."""
        return self.opened and (self.is_decided() or any(m.closed for m in self.unproved()))

    def settled(self) -> bool:
        return self.opened and any(m.stalled(_SETTINGS.patience) for m in self.unproved())

    def state(self) -> State:
        """A decided claim is decided again by the opening, which is deterministic."""
        by_opening = self.example is not None or bool(self.beyond)
        minima = [minimum.state() for minimum in self.minima]
        whole = self.prover.more_columns_than
        return {"minima": minima if self.opened and not by_opening else None, "whole": whole}

    def load(self, state: State) -> None:
        if state["minima"] is not None:
            self.opened = True
            self.prover.whole_rows(state["whole"])
            for minimum, saved in zip(self.minima, state["minima"], strict=True):
                minimum.load(saved)

    def result(self, final: bool) -> CheckResult:
        self.open()
        question, asked = self.question, self.instance.asked
        if self.example:
            return CheckResult.refuted(question, self.example, **asked)
        open_parts = (minimum for minimum in self.minima if minimum.value is None)
        polymatroid = next(filter(None, (minimum.polymatroid() for minimum in open_parts)), None)
        proofs = [self.beyond.get(k) or minimum.proof() for k, minimum in enumerate(self.minima)]
        complete = [proof for proof in proofs if proof is not None]
        shown = list(zip(self._texts(), complete, strict=True)) if None not in proofs else []
        found = evidence(question, self.prover, shown, [polymatroid] if polymatroid else [])
        result = CheckResult(verdict="proved" if shown else "open", **found, **asked)
        if polymatroid:
            return replace(result, shannon=False)
        return replace(result, shannon=True) if shown and not self.beyond else result

    def _texts(self) -> list[str]:
        """Of the parts; in the user's own words if there is only one."""
        sides = re.split(" (<=|>=) ", self.question.wording)
        if len(sides) == 3 and len(self.minima) == 1:
            left, sign, right = sides
            return [difference(*((left, right) if sign == ">=" else (right, left)))]
        return [written(minimum.top, self.question.variables) for minimum in self.minima]


def difference(large: str, small: str) -> str:
    """
    >>> difference("H(X)", "H(Y) - 1"), difference("H(X)", "3"), difference("0", "H(X)")
    ('H(X) - (H(Y) - 1)', 'H(X) - 3', '-H(X)')
    """
    if small == "0":
        return large
    small = f"({small})" if re.search(r" [-+] |^-", small) else small
    return f"-{small}" if large == "0" else f"{large} - {small}"
