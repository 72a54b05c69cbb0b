"""Answers to questions about entropies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from html import escape
from math import log
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from entrolab.data.questions.proofs import Proof, proof_lines
from entrolab.data.text import as_csv
from entrolab.information.forms import in_bits, summed, written
from entrolab.information.objectives import SMALLEST_DENOMINATOR
from entrolab.information.outer import BUILT_IN, COLUMNS
from entrolab.information.vectors import LETTERS, Array, entropy_vector
from entrolab.problems.entropic.result import DistributionResult
from entrolab.problems.results import IN_WITNESS, Result, atoms_frame, frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from entrolab.data.questions.expressions import Question
    from entrolab.prover.proofs import Step

_MOST_ATOMS_SHOWN = 32  # counterexample.csv has them all
_SMALL_DENOMINATOR = 0.01  # bits; near enough to the floor for a caution


def plain_proof(steps: Sequence["Step"], names: Sequence[str]) -> Proof:
    """The proof as result.json holds it, with each step's text in the user's ``names``."""
    return [
        {"weight": str(s.weight), "kind": s.kind, "about": s.about, "text": _step_text(s, names)}
        for s in steps
    ]


def _step_text(step: "Step", names: Sequence[str]) -> str:
    if step.kind != "non-Shannon":
        return written(step.form, names)
    assert isinstance(step.about, list)
    row, *image = step.about
    named = {letter: names[v] for letter, v in zip(LETTERS, image, strict=False)}

    def term(spec: str) -> str:
        pair, bar, given = spec.partition("|")
        return f"I({named[pair[0]]};{named[pair[1]]}{bar}{','.join(named[v] for v in given)})"

    times = dict(zip(COLUMNS, map(Fraction, BUILT_IN[row]), strict=True))
    ingleton = times.pop("ing")
    times["ab"] = -ingleton
    for spec in ("ab|c", "ab|d", "cd"):
        times[spec] += ingleton
    return summed([(c, term(spec)) for spec, c in times.items()])


def _understood(text: str, given: list[str], variables: list[str], statement: bool) -> "Question":
    from entrolab.data.questions.expressions import read_question

    return read_question(text, given, variables, statement)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CheckResult(Result):
    """``nearest`` is the least slack that an open search found.

    The claim is scaled to a largest coefficient of 1 and, if it has no constants, divided by the
    joint entropy.
    """

    command = "check"

    value: None = None  # type: ignore[assignment]
    verdict: Literal["proved", "refuted", "open"]
    inequality: str
    given: list[str]
    variables: list[str]
    claims: list[str] | None = None  # what each proof shows to be non-negative
    proofs: list[Proof] | None = None
    violation: float | None = None
    nearest: float | None = None
    constraint_miss: float | None = None
    alphabet: list[int] | None = None
    weights: Array | None = field(default=None, metadata=IN_WITNESS)
    pmf: Array | None = field(default=None, metadata=IN_WITNESS)

    @classmethod
    def refuted(cls, question: "Question", weights: Array, **asked: Any) -> Self:
        """From a counterexample's integer weights. ``asked`` has the fields of the question."""
        pmf, units = weights / weights.sum(), asked["units"]
        rows = in_bits([claim.form for claim in question.claims], pmf.ndim, units)
        values = rows @ np.r_[entropy_vector(pmf), 1] * (log(2) if units == "nats" else 1)
        worst = max(abs(v) if c.equal else -v for v, c in zip(values, question.claims, strict=True))
        return cls(
            verdict="refuted",
            violation=float(worst),
            alphabet=list(pmf.shape),
            weights=weights,
            pmf=pmf,
            **asked,
        )

    def explanation(self) -> list[str]:
        """The proof, or the counterexample as a table."""
        if self.weights is None:
            return proof_lines(self.claims or (), self.proofs or ())
        rows = self._atoms()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        header, *atoms = ("  ".join(map(str.rjust, row, widths)) for row in rows)
        if len(atoms) > _MOST_ATOMS_SHOWN:
            return [header, *atoms[:_MOST_ATOMS_SHOWN], "…"]
        return [header, *atoms]

    def _atoms(self) -> list[list[str]]:
        assert self.weights is not None
        weights, total = self.weights, self.weights.sum()
        atoms = ([*map(str, a), f"{weights[tuple(a)]}/{total}"] for a in np.argwhere(weights))
        return [[*self.variables, "probability"], *atoms]

    def files(self) -> dict[str, Any]:
        if self.verdict == "refuted":
            return super().files() | {"counterexample.csv": as_csv(self._atoms())}
        return {"proof.txt": "\n".join([*self.explanation(), ""])} if self.proofs else {}

    def summary(self) -> dict[str, str]:
        question = _understood(self.inequality, self.given, self.variables, statement=True)
        lines = question.lines("claim") | {"verdict": str(self.verdict)}
        if self.verdict == "refuted":
            lines["verdict"] += f": this distribution fails it by {self.violation:.6g} {self.units}"
            if self.given:
                lines["verdict"] += ", and meets the constraints exactly"
        elif self.verdict == "open":
            sizes = " × ".join(map(str, self.alphabet or ()))
            lines["verdict"] += f": no proof, and no counterexample up to --alphabet {sizes}"
            if self.nearest is not None:
                nearest = f"a relative slack of {self.nearest:.3g}"
                if self.given:
                    nearest += f", but missing a constraint by {self.constraint_miss:.3g} bits"
                lines["nearest"] = nearest
        return lines

    def to_frame(self) -> "DataFrame":
        """The counterexample's outcomes, or the proof's terms with their exact weights."""
        if self.pmf is not None:
            return atoms_frame(self.pmf, self.variables)
        pairs = zip(self.claims or (), self.proofs or (), strict=True)
        terms = [term | {"claim": claim} for claim, proof in pairs for term in proof]
        return frame(
            {name: [t[name] for t in terms] for name in ("claim", "weight", "text", "kind")}
        )

    def plot(self) -> "Figure":
        """The counterexample's entropy vector, or the weights of the proof's terms."""
        from entrolab.problems.questions.figures import plot

        return plot(self)

    def __str__(self) -> str:
        evidence = self.explanation()
        return "\n".join([super().__str__(), "", *evidence]) if evidence else super().__str__()

    def _repr_html_(self) -> str:
        evidence = escape("\n".join(self.explanation()))
        return f"{super()._repr_html_()}<pre>{evidence}</pre>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OptimizeResult(DistributionResult):
    """``bound`` holds at every alphabet and ``alphabet_bound`` at this one; None means no bound."""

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

    def variable_names(self) -> list[str]:
        return self.variables

    def summary(self) -> dict[str, str]:
        question = _understood(self.expression, self.given, self.variables, statement=False)
        lines = question.lines("maximise" if self.maximize else "minimise")
        found = f"{self.value:.12g}"
        if self.optimal:
            found += ", which meets the bound"
        lines["maximum found" if self.maximize else "minimum found"] = found
        general, here = self._bound_text(self.bound), self._bound_text(self.alphabet_bound)
        lines["Shannon bound"] = f"{general} at any alphabet"
        if here != general:
            lines["Shannon bound"] += f"; {here} at this one"
        lines["witness"] = f"{self._witness_line()}, in {self.units}"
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
