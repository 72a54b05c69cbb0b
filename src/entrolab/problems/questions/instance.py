"""Questions about entropies, in the user's own words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from entrolab.data.options import REPEATED, Count, RunOptions, Source
from entrolab.information.forms import written
from entrolab.problems.entropic.instance import (
    LEARNING_RATE,
    USUAL_ALPHABET,
    Alphabet,
    DistributionInstance,
    LearningRate,
    search_fields,
)
from entrolab.problems.questions.result import CheckResult, plain_proof
from entrolab.search.sizing import Model

if TYPE_CHECKING:
    from entrolab.data.questions.expressions import Question

Texts = Sequence[str] | str

# The usual alphabet, by the number of variables, where it is not USUAL_ALPHABET.
_ALPHABETS_TO_OPTIMIZE = {6: 3, 7: 3, 8: 2}
_ALPHABETS_TO_CHECK = {1: 20, 2: 12, 3: 6} | _ALPHABETS_TO_OPTIMIZE


@dataclass(frozen=True, kw_only=True, eq=False)
class QuestionInstance(DistributionInstance):
    given: list[str]
    variables: list[str]


@dataclass(frozen=True, kw_only=True, eq=False)
class OptimizeInstance(QuestionInstance):
    command = "optimize"

    expression: str
    maximize: bool

    @cached_property
    def question(self) -> "Question":
        from entrolab.data.questions.expressions import read_question

        return read_question(self.expression, self.given, self.variables, statement=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckInstance(QuestionInstance):
    command = "check"

    inequality: str

    @cached_property
    def question(self) -> "Question":
        from entrolab.data.questions.expressions import read_question

        return read_question(self.inequality, self.given, self.variables, statement=True)

    @property
    def asked(self) -> dict[str, Any]:
        """The fields that its result repeats."""
        return {name: getattr(self, name) for name in ("inequality", "given", "units", "variables")}

    def answer_at_once(self) -> CheckResult | None:
        return self._proof_or_easy_counterexample

    @cached_property
    def _proof_or_easy_counterexample(self) -> CheckResult | None:
        from entrolab.problems.questions.counterexamples import Refuter
        from entrolab.prover.deciding import directions, proof

        question, proofs = self.question, []
        claims = directions(question)
        for claim in claims:
            if (steps := proof(claim, question)) is not None:
                proofs.append(plain_proof(steps, self.variables))
                continue
            weights = Refuter(question, claim, self.units).guessed(tuple(self.alphabet), self.seed)
            if weights is not None:
                return CheckResult.refuted(question, weights, **self.asked)
        if len(proofs) < len(claims):
            return None
        texts = [written(claim, self.variables) for claim in claims]
        sides = re.split(" (<=|>=) ", question.wording)
        if len(sides) == 3 and len(claims) == 1:  # in the user's own words
            left, sign, right = sides
            large, small = (left, right) if sign == ">=" else (right, left)
            texts = [large if small == "0" else f"{large} - ({small})"]
        return CheckResult(verdict="proved", claims=texts, proofs=proofs, **self.asked)


def pose_optimize(
    expression: str,
    *,
    maximize: bool = False,
    given: Annotated[Texts, REPEATED] = (),
    variables: Texts | None = None,
    alphabet: Alphabet = None,
    model: Model = "mirror",
    init: Source = None,
    population: Count | None = None,
    learning_rate: LearningRate = LEARNING_RATE,
    polish: bool = True,
    **run: Unpack[RunOptions],
) -> OptimizeInstance:
    """Minimise or maximise an expression in entropies, beside its Shannon bound.

    Args:
        expression: Such as "I(X;Y|Z) - I(X;Y)", or a ratio of two such.
        maximize: Maximise instead.
        given: Constraints, such as "H(X) <= 1", "X -> Y -> Z", "X _|_ Y | Z" or "Z = f(X,Y)",
            with lines or semicolons between them.
        variables: The variables' names and order, if they cannot be told.
        alphabet: Symbols per variable: one number, or one each. Without it, 4 up to five variables.
        model: Mirror descent on the distribution itself, or a network with Adam.
        init: A run folder, a witness file or an array to start from.
        population: Restarts run together. Without it, sized to the alphabet and the memory.
        learning_rate: Adam's, for the networks.
        polish: Finish the best restarts in float64.
    """
    given, names = _read(expression, given, variables, statement=False)
    usual = _ALPHABETS_TO_OPTIMIZE.get(len(names), USUAL_ALPHABET)
    search = search_fields(len(names), alphabet, usual, model, init, population, learning_rate)
    return OptimizeInstance(
        expression=expression,
        maximize=maximize,
        given=given,
        variables=names,
        polish=polish,
        **search,
    )


def pose_check(
    inequality: str,
    *,
    given: Annotated[Texts, REPEATED] = (),
    variables: Texts | None = None,
    alphabet: Alphabet = None,
    model: Model = "mirror",
    init: Source = None,
    population: Count | None = None,
    learning_rate: LearningRate = LEARNING_RATE,
    polish: bool = True,
    **run: Unpack[RunOptions],
) -> CheckInstance:
    """Prove a statement about entropies, or refute it with a distribution.

    Args:
        inequality: Such as "I(X;Z) <= I(X;Y)"; or an equality, a Markov chain or an independence.
        given: Constraints, such as "H(X) <= 1", "X -> Y -> Z", "X _|_ Y | Z" or "Z = f(X,Y)",
            with lines or semicolons between them.
        variables: The variables' names and order, if they cannot be told.
        alphabet: The most symbols to try: one number, or one each. Without it, 2 to 20.
        model: Mirror descent on the distribution itself, or a network with Adam.
        init: A run folder, a witness file or an array to start from.
        population: Restarts run together. Without it, sized to the alphabet and the memory.
        learning_rate: Adam's, for the networks.
        polish: Finish the best restarts in float64.
    """
    given, names = _read(inequality, given, variables, statement=True)
    usual = _ALPHABETS_TO_CHECK.get(len(names), USUAL_ALPHABET)
    search = search_fields(len(names), alphabet, usual, model, init, population, learning_rate)
    return CheckInstance(
        inequality=inequality, given=given, variables=names, polish=polish, **search
    )


def _read(
    text: str, given: Texts, variables: Texts | None, statement: bool
) -> tuple[list[str], list[str]]:
    """The constraints and the variables of a question, if it has one reading and is consistent."""
    from entrolab.data.questions.expressions import read_question
    from entrolab.prover.deciding import require_consistent

    given = [given] if isinstance(given, str) else list(given)
    names = variables if isinstance(variables, str) else " ".join(variables or ())
    question = read_question(text, given, names.replace(",", " ").split(), statement, asking=True)
    require_consistent(question)
    return given, question.variables
