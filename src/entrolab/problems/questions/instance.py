"""Questions about entropies, in the user's own words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from entrolab.data.options import MAY_BE_FILE, REPEATED, Count, RunOptions, Source
from entrolab.data.tables.dialects import Intake
from entrolab.errors import InputError
from entrolab.information.vectors import MAX_VARIABLES
from entrolab.problems.entropic.instance import (
    LEARNING_RATE,
    USUAL_ALPHABET,
    Alphabet,
    DistributionInstance,
    LearningRate,
    search_fields,
)
from entrolab.problems.instance import Instance
from entrolab.problems.questions.result import BoundResult, CheckResult, OptimizeResult
from entrolab.problems.results import UNSAVED
from entrolab.search.sizing import Model

if TYPE_CHECKING:
    from entrolab.data.questions.expressions import Question
    from entrolab.data.questions.permutations import Permutation
    from entrolab.problems.questions.bounding import Bounding
    from entrolab.problems.questions.deciding import Deciding

Texts = Sequence[str] | str
Given = Annotated[Sequence[str | Path] | str | Path, REPEATED, MAY_BE_FILE]

# The usual alphabet, by the number of variables, where it is not USUAL_ALPHABET.
_ALPHABETS_TO_OPTIMIZE = {6: 3, 7: 3, 8: 2}
_ALPHABETS_TO_CHECK = {1: 20, 2: 12, 3: 6} | _ALPHABETS_TO_OPTIMIZE


@dataclass(frozen=True, kw_only=True, eq=False)
class QuestionInstance(Instance):
    """Any file has been read into these texts."""

    given: list[str]
    variables: list[str]

    @property
    def question(self) -> "Question":
        raise NotImplementedError

    def fits_a_table(self) -> bool:
        """Whether a descent over distributions could answer it."""
        return len(self.variables) <= MAX_VARIABLES and not self.question.unknowns

    def _read(self, text: str, statement: bool, rates: Sequence[str] = ()) -> "Question":
        from entrolab.data.questions.expressions import read_question

        return read_question(text, self.given, self.variables, statement, self.units, rates)


@dataclass(frozen=True, kw_only=True, eq=False)
class OptimizeInstance(QuestionInstance, DistributionInstance):
    command = "optimize"

    expression: str
    maximize: bool

    @cached_property
    def question(self) -> "Question":
        return self._read(self.expression, statement=False)

    def answer_at_once(self) -> OptimizeResult | None:
        """The bound alone, where there can be no search."""
        if self.fits_a_table():
            return None
        names = "expression", "maximize", "given", "variables", "units"
        asked = {name: getattr(self, name) for name in names}
        found = BoundInstance(tradeoff=None, seed=self.seed, **asked).bounding.result(final=True)
        return OptimizeResult.without_distribution(
            bound=found.value,
            alphabet_bound=None,
            exact_bounds=[found.exact, None],
            caps=[],
            proofs=[found.proofs[0] if found.proofs else None, None],
            symmetries=found.symmetries,
            network=found.network,
            **asked,
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class ProvingInstance(QuestionInstance):
    symmetry: list[str] = field(default_factory=list)

    def permutations(self) -> list["Permutation"]:
        from entrolab.data.questions.permutations import read_permutation

        question = self.question
        return [
            read_permutation(text, question.variables, question.unknowns) for text in self.symmetry
        ]

    def _fields(self, *names: str) -> dict[str, Any]:
        return {k: getattr(self, k) for k in (*names, "given", "units", "variables", "symmetry")}


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckInstance(ProvingInstance, DistributionInstance):
    command = "check"

    inequality: str
    beyond_alphabet: bool = False

    @cached_property
    def question(self) -> "Question":
        return self._read(self.inequality, statement=True)

    @property
    def asked(self) -> dict[str, Any]:
        """The fields that its result repeats."""
        return self._fields("inequality")

    @cached_property
    def deciding(self) -> "Deciding":
        from entrolab.problems.questions.deciding import Deciding

        return Deciding(self)

    def descends(self) -> bool:
        """Whether a long search is a descent over tables, and not the prover's."""
        return self.fits_a_table() and not self.deciding.prover.assumes

    def answer_at_once(self) -> CheckResult | None:
        deciding = self.deciding
        deciding.open()
        over = deciding.is_decided() or (deciding.optimal() and not self.descends())
        return deciding.result(final=True) if over else None


@dataclass(frozen=True, kw_only=True, eq=False)
class BoundInstance(ProvingInstance):
    command = "bound"

    expression: str
    maximize: bool
    tradeoff: list[str] | None
    open_ended: bool = field(default=False, metadata=UNSAVED)  # a time or rounds were asked for

    @cached_property
    def question(self) -> "Question":
        return self._read(self.expression, False, self.tradeoff or ())

    @property
    def asked(self) -> dict[str, Any]:
        """The fields that its result repeats."""
        return self._fields("expression", "maximize", "tradeoff")

    @cached_property
    def bounding(self) -> "Bounding":
        from entrolab.problems.questions.bounding import Bounding

        return Bounding(self)

    def answer_at_once(self) -> BoundResult | None:
        bounding = self.bounding
        bounding.open()
        over = bounding.optimal() or (bounding.settled() and not self.open_ended)
        return bounding.result(final=True) if over else None


def pose_optimize(
    expression: Source,
    *,
    maximize: bool = False,
    given: Given = (),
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
        expression: Such as "I(X;Y|Z) - I(X;Y)", or a ratio of two such; or a YAML file.
        maximize: Maximise instead.
        given: Constraints, such as "H(X) <= 1", "X -> Y -> Z", "X _|_ Y | Z" or "Z = f(X,Y)",
            with lines or semicolons between them; or a problem file, for its constraints.
        variables: The variables' names and order, if they cannot be told.
        alphabet: Symbols per variable: one number, or one each. Without it, 4 up to five variables.
        model: Mirror descent on the distribution itself, or a network with Adam.
        init: A run folder, a witness file or an array to start from.
        population: Restarts run together. Without it, sized to the alphabet and the memory.
        learning_rate: Adam's, for the networks.
        polish: Finish the best restarts in float64.
    """
    from entrolab.data.questions.asking import ask
    from entrolab.prover.minimum import require_consistent
    from entrolab.prover.prover import Prover

    asked = ask(expression, given, variables, (), run["units"], "optimize")
    names = asked.question.variables
    if asked.symmetry:
        raise InputError("optimize cannot assume a symmetry; use bound")
    if len(names) <= MAX_VARIABLES:
        require_consistent(Prover(asked.question, None))
    usual = _ALPHABETS_TO_OPTIMIZE.get(len(names), USUAL_ALPHABET)
    search = search_fields(len(names), alphabet, usual, model, init, population, learning_rate)
    return OptimizeInstance(
        expression=asked.text,
        maximize=maximize or asked.maximize,
        given=asked.given,
        variables=names,
        polish=polish,
        **search,
    )


def pose_check(
    inequality: Source,
    *,
    given: Given = (),
    variables: Texts | None = None,
    symmetry: Annotated[Texts, REPEATED] = (),
    alphabet: Alphabet = None,
    beyond_alphabet: bool | None = None,
    model: Model = "mirror",
    init: Source = None,
    population: Count | None = None,
    learning_rate: LearningRate = LEARNING_RATE,
    polish: bool = True,
    **run: Unpack[RunOptions],
) -> CheckInstance:
    """Prove a statement about entropies, or refute it with a distribution.

    Args:
        inequality: Such as "I(X;Z) <= I(X;Y)"; or an equality, a Markov chain or an independence;
            or a YAML or .pd file.
        given: Constraints, such as "H(X) <= 1", "X -> Y -> Z", "X _|_ Y | Z" or "Z = f(X,Y)",
            with lines or semicolons between them; or a problem file, for its constraints.
        variables: The variables' names and order, if they cannot be told.
        symmetry: Permutations that are assumed to keep every entropy, such as "(X1 X2)(Y1 Y2)".
            Those that the question has are found without this.
        alphabet: The most symbols to try: one number, or one each. Without it, 2 to 20.
        beyond_alphabet: Also try linear codes and independent copies of a law, of any alphabet.
            Without it, they are tried unless an alphabet is given.
        model: Mirror descent on the distribution itself, or a network with Adam.
        init: A run folder, a witness file or an array to start from.
        population: Restarts run together. Without it, sized to the alphabet and the memory.
        learning_rate: Adam's, for the networks.
        polish: Finish the best restarts in float64.
    """
    from entrolab.data.questions.asking import ask

    asked = ask(inequality, given, variables, symmetry, run["units"], "check")
    n, intake = len(asked.question.variables), Intake(remarks=asked.remarks)
    usual = _ALPHABETS_TO_CHECK.get(n, USUAL_ALPHABET)
    return CheckInstance(
        inequality=asked.text,
        given=asked.given,
        variables=asked.question.variables,
        symmetry=asked.symmetry,
        beyond_alphabet=alphabet is None if beyond_alphabet is None else beyond_alphabet,
        polish=polish,
        **search_fields(n, alphabet, usual, model, init, population, learning_rate, intake),
    )


def pose_bound(
    expression: Source = None,
    *,
    maximize: bool = False,
    given: Given = (),
    tradeoff: Sequence[str] | None = None,
    variables: Texts | None = None,
    symmetry: Annotated[Texts, REPEATED] = (),
    **run: Unpack[RunOptions],
) -> BoundInstance:
    """Prove the best bound on an expression, or the edges of a region of two rates.

    Args:
        expression: Such as "4alpha + 6beta" or "H(K)/H(M)"; or a YAML or .pd file. With a tradeoff
            it may be left out, and is then their sum, or the one that is a cost.
        maximize: Bound it from above instead.
        given: Constraints, such as "H(X) <= R", "X -> Y -> Z", "X _|_ Y | Z" or "Z = f(X,Y)",
            with lines or semicolons between them; or a problem file, for its constraints.
        tradeoff: Two unknowns or expressions, for the corners of the region that they lie in.
        variables: The variables' names and order, if they cannot be told.
        symmetry: Permutations that are assumed to keep every entropy, such as "(X1 X2)(Y1 Y2)".
            Those that the question has are found without this.
    """
    from entrolab.data.questions.asking import ask

    asked = ask(expression, given, variables, symmetry, run["units"], "bound", tradeoff)
    return BoundInstance(
        expression=asked.text,
        maximize=maximize or asked.maximize,
        given=asked.given,
        variables=asked.question.variables,
        symmetry=asked.symmetry,
        tradeoff=asked.tradeoff,
        open_ended=bool(run.get("time") or run.get("rounds")),
        intake=Intake(remarks=asked.remarks),
    )
