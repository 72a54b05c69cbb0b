"""Answers to questions about entropies."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict

import numpy as np

from entrolab.data.questions.proofs import Proof, assumption_line
from entrolab.data.questions.tables import atom_rows, code_rows
from entrolab.data.text import as_csv
from entrolab.information.forms import approximate, written
from entrolab.information.objectives import SMALLEST_DENOMINATOR
from entrolab.information.vectors import Array
from entrolab.problems.entropic.result import DistributionResult
from entrolab.problems.questions.evidence import ProvedResult
from entrolab.problems.results import IN_WITNESS, Result, atoms_frame, frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from entrolab.data.questions.expressions import Question
    from entrolab.problems.questions.laws import Example

_MOST_ATOMS_SHOWN = 32  # counterexample.csv has them all
_SMALL_DENOMINATOR = 0.01  # bits; near enough to the floor for a caution


def _understood(
    text: str,
    result: "ProvedResult | OptimizeResult",
    statement: bool,
    rates: list[str] | None = None,
) -> "Question":
    from entrolab.data.questions.expressions import read_question

    return read_question(text, result.given, result.variables, statement, result.units, rates or ())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CheckResult(ProvedResult):
    """A counterexample is ``copies`` independent copies of one law.

    That law is ``pmf``, with its integer ``weights``. One that is too large for a table is its
    ``outcomes`` with their ``counts``; or a linear code, in which row i of ``generator`` times a
    uniform vector modulo ``prime`` is part of variable ``owners[i]``.

    Attributes:
        shannon: Whether Shannon's inequalities imply the claim; None if that is not known.
        unknowns: Their values in the counterexample.
        nearest: The least slack that an open descent found. The claim is scaled to a largest
            coefficient of 1 and, if it has no constants, divided by the joint entropy.
    """

    command = "check"

    value: None = None  # type: ignore[assignment]
    verdict: Literal["proved", "refuted", "open"]
    shannon: bool | None = None
    inequality: str
    violation: float | None = None
    nearest: float | None = None
    constraint_miss: float | None = None
    alphabet: list[int] | None = None
    copies: int | None = None
    prime: int | None = None
    unknowns: dict[str, str] | None = None
    weights: Array | None = field(default=None, metadata=IN_WITNESS)
    pmf: Array | None = field(default=None, metadata=IN_WITNESS)
    outcomes: Array | None = field(default=None, metadata=IN_WITNESS)
    counts: Array | None = field(default=None, metadata=IN_WITNESS)
    generator: Array | None = field(default=None, metadata=IN_WITNESS)
    owners: Array | None = field(default=None, metadata=IN_WITNESS)

    @classmethod
    def refuted(cls, question: "Question", example: "Example", **asked: Any) -> Self:
        """``asked`` has the fields of the question."""
        from entrolab.problems.questions.laws import Atoms

        units = question.units
        worst = min(
            approximate(example.value(form, units), units) for form in question.directions()
        )
        law, copies = example.law, example.copies
        if whole := law.repeated(copies):
            law, copies = whole, 1
        fields: dict[str, Any]
        if not isinstance(law, Atoms):
            fields = {"generator": law.matrix, "owners": law.owners, "prime": law.prime}
        elif (weights := law.table()) is None:
            fields = {"outcomes": law.outcomes, "counts": law.weights, "alphabet": law.alphabet()}
        else:
            fields = {
                "weights": weights,
                "pmf": weights / weights.sum(),
                "alphabet": law.alphabet(),
            }
        return cls(
            verdict="refuted",
            shannon=False,
            violation=-worst,
            copies=copies,
            unknowns={name: written(value, ()) for name, value in example.unknowns.items()} or None,
            **fields,
            **asked,
        )

    def explanation(self) -> list[str]:
        """The proof, or the counterexample as a table."""
        if self.verdict != "refuted":
            return super().explanation()
        rows = self._counterexample()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        justified = str.rjust if self.generator is None else str.ljust
        header, *atoms = ("  ".join(map(justified, row, widths)).rstrip() for row in rows)
        if len(atoms) > _MOST_ATOMS_SHOWN:
            return [header, *atoms[:_MOST_ATOMS_SHOWN], "…"]
        return [header, *atoms]

    def _counterexample(self) -> list[list[str]]:
        if self.weights is not None:
            return atom_rows(
                np.argwhere(self.weights), self.weights[self.weights > 0], self.variables
            )
        if self.outcomes is not None and self.counts is not None:
            return atom_rows(self.outcomes, self.counts, self.variables)
        assert self.generator is not None and self.owners is not None and self.prime
        return code_rows(self.generator, self.owners, self.prime, self.variables)

    def files(self) -> dict[str, Any]:
        if self.verdict == "refuted":
            return super().files() | {"counterexample.csv": as_csv(self._counterexample())}
        return super().files()

    def question_lines(self, whole: bool = False) -> dict[str, str]:
        return _understood(self.inequality, self, statement=True).lines("claim", whole)

    def summary(self) -> dict[str, str]:
        lines = (
            self.question_lines()
            | assumption_line(self.assumptions)
            | {"verdict": str(self.verdict)}
        )
        if self.verdict == "refuted":
            lines["verdict"] += f": this distribution fails it by {self.violation:.6g} {self.units}"
            if self.given:
                lines["verdict"] += ", and meets the constraints exactly"
            if self.copies != 1:
                lines["copies"] = f"each variable is {self.copies} independent copies of the below"
            if self.unknowns:
                lines["where"] = ", ".join(f"{name} = {v}" for name, v in self.unknowns.items())
            return lines
        if self.verdict == "open":
            lines["verdict"] += ": no proof, and no counterexample"
            if self.alphabet:
                lines["verdict"] += f" up to --alphabet {' × '.join(map(str, self.alphabet))}"
            if self.nearest is not None:
                nearest = f"a relative slack of {self.nearest:.3g}"
                if self.given:
                    nearest += f", but missing a constraint by {self.constraint_miss:.3g} bits"
                lines["nearest"] = nearest
        if self.shannon is False:
            lines["Shannon"] = "Shannon's inequalities do not imply it: a polymatroid breaks it"
        elif self.shannon is None:
            lines["Shannon"] = "it is not known whether Shannon's inequalities imply it"
        return lines

    def to_frame(self) -> "DataFrame":
        """The counterexample's outcomes, or the proof's terms with their exact weights."""
        if self.pmf is not None:
            return atoms_frame(self.pmf, self.variables)
        if self.verdict == "refuted":
            return frame(
                {name: cells for name, *cells in zip(*self._counterexample(), strict=True)}
            )
        return super().to_frame()

    def plot(self) -> "Figure":
        """The counterexample's entropy vector, or the weights of the proof's terms."""
        from entrolab.problems.questions.figures import plot

        return plot(self)


class EdgeRecord(TypedDict):
    """weights·rates ≥ least."""

    weights: list[int]
    least: str
    text: str


class Corner(TypedDict):
    point: list[str]  # exact
    tight: bool  # a polymatroid attains it


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BoundResult(ProvedResult):
    """The proofs are of the bound, if there is one, and then of each edge. The polymatroids are of
    the bound, if it is tight, and then of each tight corner.

    Attributes:
        value: The best bound that has been proved; None if none has.
        exact: The same as "p/q", with multiples of logarithms if the question has any.
        tight: Whether a polymatroid attains it, so that Shannon's inequalities give no better.
        ratio: Whether the expression is one. The bound then holds where its bottom is positive.
        whole: Whether the whole programme was solved, if only in floats.
        corners: Where each edge meets the next.
    """

    command = "bound"

    value: float | None  # type: ignore[assignment]
    exact: str | None
    tight: bool
    ratio: bool
    whole: bool
    expression: str
    maximize: bool
    tradeoff: list[str] | None
    edges: list[EdgeRecord] | None
    corners: list[Corner] | None

    def question_lines(self, whole: bool = False) -> dict[str, str]:
        question = _understood(self.expression, self, False, self.tradeoff)
        return question.lines("maximise" if self.maximize else "minimise", whole)

    def summary(self) -> dict[str, str]:
        lines = self.question_lines() | assumption_line(self.assumptions)
        if self.value is None:
            reason = "the whole programme gives none" if self.whole else "--time may find one"
            lines["bound"] = f"none is proved; {reason}"
        else:
            decimal = "" if f"{self.value:g}" == self.exact else f" = {self.value:.12g}"
            lines["bound"] = f"at {'most' if self.maximize else 'least'} {self.exact}{decimal}"
            lines["tight"] = (
                "yes: a polymatroid attains it, so Shannon's inequalities give no better"
            )
            if not self.tight:
                more = (
                    "the whole programme gives no better in floats"
                    if self.whole
                    else "--time may improve it"
                )
                lines["tight"] = f"not known; {more}"
        if self.tradeoff:
            sums = np.sum([[0, 0], *(edge["weights"] for edge in self.edges or ())], axis=0)
            sides = (
                f"{'most' if s < 0 else 'least'} {r}"
                for s, r in zip(sums, self.tradeoff, strict=True)
                if s
            )
            lines["boundary"] = " and ".join(sides) or "none"
            lines["edges"] = (
                "\n".join(edge["text"] for edge in self.edges or ()) or "none is proved"
            )
            points = (
                f"({', '.join(c['point'])}){'  tight' if c['tight'] else ''}"
                for c in self.corners or ()
            )
            lines[f"corners ({', '.join(self.tradeoff)})"] = "\n".join(points) or "none"
        return lines

    def _corner_rows(self) -> list[list[str]]:
        return [self.tradeoff or [], *(corner["point"] for corner in self.corners or ())]

    def files(self) -> dict[str, Any]:
        table = {"tradeoff.csv": as_csv(self._corner_rows())} if self.tradeoff else {}
        return super().files() | table

    def to_frame(self) -> "DataFrame":
        """A tradeoff's corners, or else the proof's terms with their exact weights."""
        if self.tradeoff:
            return frame({name: cells for name, *cells in zip(*self._corner_rows(), strict=True)})
        return super().to_frame()

    def plot(self) -> "Figure":
        """A tradeoff's region, or else the weights of the proof's terms."""
        from entrolab.problems.questions.figures import plot

        return plot(self)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OptimizeResult(DistributionResult):
    """``bound`` holds at every alphabet and ``alphabet_bound`` at this one; None means no bound.

    If no distribution was found, ``value`` and ``pmf`` are None, and the bounds still stand.
    """

    command = "optimize"

    expression: str
    maximize: bool
    given: list[str]
    variables: list[str]
    bound: float | None
    alphabet_bound: float | None
    optimal: bool
    denominator: float | None  # of a ratio, in bits, scaled to a largest coefficient of 1
    exact_bounds: list[str | None]
    caps: list[str]  # rationals at or just above the log of each alphabet size
    proofs: list[Proof | None]
    symmetries: list[str] = field(default_factory=list)  # as for bound, beyond eight variables
    network: list[str] = field(default_factory=list)
    alphabet: list[int] | None = None

    @classmethod
    def without_distribution(cls, **fields: Any) -> Self:
        for name in ("value", "unpolished_value", "pmf", "entropy_vector", "denominator"):
            fields[name] = None
        return cls(optimal=False, **fields)

    def record(self) -> dict[str, Any]:
        return Result.record(self)

    def files(self) -> dict[str, Any]:
        return {} if self.value is None else super().files()

    def variable_names(self) -> list[str]:
        return self.variables

    def summary(self) -> dict[str, str]:
        question = _understood(self.expression, self, statement=False)
        lines = question.lines("maximise" if self.maximize else "minimise")
        found = "none" if self.value is None else f"{self.value:.12g}"
        if self.optimal:
            found += ", which meets the bound"
        lines["maximum found" if self.maximize else "minimum found"] = found
        general, here = self._bound_text(self.bound), self._bound_text(self.alphabet_bound)
        lines["Shannon bound"] = f"{general} at any alphabet"
        if self.alphabet and here != general:
            lines["Shannon bound"] += f"; {here} at this one"
        if self.value is not None:
            lines["witness"] = f"{self._witness_line()}, in {self.units}"
        elif self.alphabet:
            lines["witness"] = "no distribution found so far meets the constraints; try more --time"
        else:
            lines["witness"] = "none is sought beyond eight variables or with unknowns; see bound"
        small = self.denominator is not None and self.denominator < _SMALL_DENOMINATOR
        if small and not self.optimal:
            lines["caution"] = (
                f"the denominator is near its floor of {SMALLEST_DENOMINATOR}; "
                "the ratio may go on improving below"
            )
        return lines

    def _bound_text(self, bound: float | None) -> str:
        if bound is None:
            return "none"
        return f"at most {bound:.12g}" if self.maximize else f"at least {bound:.12g}"
