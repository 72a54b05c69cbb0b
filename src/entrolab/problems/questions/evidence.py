"""Proofs and polymatroids, in the user's names, as an answer holds and shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

from entrolab.data.questions.permutations import cycles
from entrolab.data.questions.proofs import Proof, preamble, proof_latex, proof_lines
from entrolab.data.questions.tables import PolymatroidRecord, polymatroid_rows
from entrolab.data.run_folder import WITNESS
from entrolab.data.text import aligned, as_csv
from entrolab.information.forms import listed, summed, written
from entrolab.information.vectors import Array
from entrolab.problems.results import UNSAVED, Result, frame

if TYPE_CHECKING:
    from pandas import DataFrame

    from entrolab.data.questions.expressions import Question
    from entrolab.prover.polymatroids import Polymatroid
    from entrolab.prover.prover import Prover
    from entrolab.prover.steps import Step

_MOST_LINES_SHOWN = 60  # proof.txt has them all


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProvedResult(Result):
    """An answer that rests on proofs and polymatroids.

    Attributes:
        symmetry: The permutations that the user gave.
        claims: What each proof shows to be non-negative.
        symmetries: Generators of the permutations that the proofs use.
        assumptions: Those of them that are no symmetries of the question, but are assumed.
        network: The Bayesian network that the proofs use: "variable: parents", parents first.
        polymatroids: With the arrays of ``tables``.
    """

    given: list[str]
    variables: list[str]
    symmetry: list[str] = field(default_factory=list)
    claims: list[str] | None = None
    proofs: list[Proof] | None = None
    symmetries: list[str] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    network: list[str] = field(default_factory=list)
    polymatroids: list[PolymatroidRecord] = field(default_factory=list)
    tables: list[Array] = field(default_factory=list, metadata=UNSAVED)

    def question_lines(self, whole: bool = False) -> dict[str, str]:
        raise NotImplementedError

    def _preamble(self) -> list[str]:
        return preamble(self.symmetries, bool(self.assumptions), self.network)

    def proof_text(self) -> list[str]:
        """The lines of proof.txt."""
        return [*self._preamble(), *proof_lines(self.claims or (), self.proofs or ())]

    def latex(self) -> str:
        """The proofs, for amsmath."""
        return proof_latex(self.claims or (), self.proofs or (), self._preamble())

    def explanation(self) -> list[str]:
        """What is printed below the summary."""
        lines = self.proof_text() if self.proofs else []
        if len(lines) > _MOST_LINES_SHOWN:
            return [
                *lines[:_MOST_LINES_SHOWN],
                f"… and {len(lines) - _MOST_LINES_SHOWN} more lines",
            ]
        return lines

    def files(self) -> dict[str, Any]:
        files: dict[str, Any] = {"question.txt": aligned(self.question_lines(whole=True)) + "\n"}
        arrays = super().files()[WITNESS] | {
            f"polymatroid{k}": t for k, t in enumerate(self.tables)
        }
        if arrays:
            files[WITNESS] = arrays
        if self.proofs:
            files |= {"proof.txt": "\n".join([*self.proof_text(), ""]), "proof.tex": self.latex()}
        if rows := polymatroid_rows(self.polymatroids, self.tables, self.variables):
            files["polymatroid.csv"] = as_csv(rows)
        return files

    def to_frame(self) -> "DataFrame":
        """The proofs' terms with their exact weights."""
        pairs = zip(self.claims or (), self.proofs or (), strict=True)
        terms = [term | {"claim": claim} for claim, proof in pairs for term in proof]
        return frame(
            {name: [t[name] for t in terms] for name in ("claim", "weight", "text", "kind")}
        )

    def __str__(self) -> str:
        evidence = self.explanation()
        return "\n".join([super().__str__(), "", *evidence]) if evidence else super().__str__()

    def _repr_html_(self) -> str:
        shown = escape("\n".join(self.explanation()))
        return f"{super()._repr_html_()}<pre>{shown}</pre>"


def evidence(
    question: "Question",
    prover: "Prover",
    proofs: Sequence[tuple[str, Sequence["Step"]]] = (),
    polymatroids: Sequence["Polymatroid"] = (),
) -> dict[str, Any]:
    """Fields of a ``ProvedResult``. Each proof comes after the text of its claim."""
    names = question.variables
    kinds = {step.kind for _, steps in proofs for step in steps}
    symmetries = [cycles(generator, names + question.unknowns) for generator in prover.generators]
    nodes = prover.network if "independence" in kinds else ()
    return {
        "claims": [claim for claim, _ in proofs] or None,
        "proofs": [plain_proof(steps, names) for _, steps in proofs] or None,
        "symmetries": symmetries if "symmetry" in kinds or prover.assumes else [],
        "assumptions": symmetries if prover.assumes else [],
        "network": [f"{names[v]}: {listed(parents, names)}".strip() for v, parents, _ in nodes],
        "polymatroids": [
            PolymatroidRecord(
                primes=found.primes,
                denominator=str(found.denominator),
                unknowns={name: written(value, ()) for name, value in found.unknowns.items()},
            )
            for found in polymatroids
        ],
        "tables": [found.table for found in polymatroids],
    }


def plain_proof(steps: Sequence["Step"], names: Sequence[str]) -> Proof:
    """The proof as result.json holds it, with each step's text in the user's ``names``."""
    return [
        {"weight": str(s.weight), "kind": s.kind, "about": s.about, "text": _step_text(s, names)}
        for s in steps
    ]


def _step_text(step: "Step", names: Sequence[str]) -> str:
    if step.kind != "non-Shannon":
        return written(step.form, names)
    from entrolab.prover.steps import non_shannon_terms

    row, *image = step.about
    terms = non_shannon_terms(row, image)
    return summed([(c, written(quantity.form(), names)) for c, quantity in terms])
