"""Proofs as result.json holds them, and as proof.txt and proof.tex show them."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, TypedDict

from entrolab.data.questions.latex import to_latex
from entrolab.information.forms import summed
from entrolab.information.outer import DOUGHERTY_FREILING_ZEGER, ZHANG_YEUNG

KINDS = (
    "Shannon",
    "independence",
    "non-Shannon",
    "constraint",
    "function",
    "symmetry",
    "unknown",
    "constant",
)
"""Of terms, in the order in which a proof lists them. docs/proofs.md says what each is about."""

_REASONS = {
    "constraint": "given",
    "constant": "",
    "independence": "0 by d-separation",
    "function": "0 by the functions",
    "symmetry": "0 by symmetry",
    "unknown": "not negative",
}
_LATEX_COLUMNS = 48  # characters of plain notation on a line
_WIDEST_ALIGNED = 48  # characters; a longer term does not push the others' reasons to the right


class Term(TypedDict):
    """A multiple of something that is known not to be negative, or to be 0."""

    weight: str  # an exact fraction
    kind: str
    about: Any
    text: str


Proof = list[Term]


def proof_lines(claims: Sequence[str], proofs: Sequence[Proof]) -> list[str]:
    """Each claim as a sum, with a line for each term and the reason why it is not negative."""
    return [line for pair in zip(claims, proofs, strict=True) for line in _shown(*pair)]


def assumption_line(assumed: Sequence[str]) -> dict[str, str]:
    """For the top of an answer."""
    text = f"that these keep every entropy and unknown: {'; '.join(assumed)}"
    return {"assumption": text} if assumed else {}


def preamble(symmetries: Sequence[str], assumed: bool, network: Sequence[str]) -> list[str]:
    """What the proofs below rest on, beside the constraints."""
    lines = []
    if symmetries:
        reason = (
            "These permutations keep the question as it is. Averaging over them, we may take it "
            "that they keep every entropy and unknown:"
        )
        assumption = "ASSUMPTION: these permutations keep every entropy and unknown:"
        lines += [assumption if assumed else reason, *(f"  {text}" for text in symmetries), ""]
    if network:
        heading = "The constraints make a Bayesian network. In order, with each variable's parents:"
        lines += [heading, *(f"  {node}" for node in network), ""]
    return lines


def proof_latex(claims: Sequence[str], proofs: Sequence[Proof], above: Sequence[str]) -> str:
    """For amsmath. ``above`` is a ``preamble``."""
    lines = [r"% Needs \usepackage{amsmath}; \allowdisplaybreaks lets a long proof run over pages."]
    for line in above:
        if line.startswith(" "):
            parts = _wrapped(line.strip(), r"(?<=[ ,)])")
            listed = (re.sub(r"(?<=\S) (?=\S)", r"\\;", to_latex(part)) for part in parts)
            lines += [rf"\par\quad ${part}$" for part in listed]
        else:
            lines.append(line)
    for claim, proof in zip(claims, proofs, strict=True):
        rows = [f"& {to_latex(part)}" for part in _wrapped(f"{claim} = {'' if proof else 0}")]
        for term in proof:
            first, *more = map(to_latex, _wrapped(_signed(term)))
            rows += [rf"& \quad {first}", *(rf"& \qquad\quad {part}" for part in more)]
            reason = _reason(term).replace("–", "--").replace("úš", r"\'u\v{s}")
            rows[-1] += rf" && \text{{{reason}}}"
        lines += [r"\begin{align*}", " \\\\\n".join(rows), r"\end{align*}"]
    return "\n".join([*lines, ""])


def _wrapped(text: str, breaks: str = r"(?= [-+] )|(?<=[,;|])") -> Iterator[str]:
    line = ""
    for piece in re.split(breaks, text):
        if line and len(line + piece) > _LATEX_COLUMNS:
            yield line
            line = ""
        line += piece
    yield line


def _shown(claim: str, proof: Proof) -> list[str]:
    if not proof:
        return [f"{claim} = 0"]
    parts = [(_signed(term), _reason(term)) for term in proof]
    width = min(_WIDEST_ALIGNED, max(len(part) for part, _ in parts))
    return [f"{claim} =", *(f"  {part:<{width}}   {reason}".rstrip() for part, reason in parts)]


def _signed(term: Term) -> str:
    text = term["text"]
    if text == "1":
        text = ""
    elif text.startswith("-") or " " in text:
        text = f"[{text}]"
    part = summed([(Fraction(term["weight"]), text)])
    return f"- {part[1:]}" if part[0] == "-" else f"+ {part}"


def _reason(term: Term) -> str:
    kind = term["kind"]
    if kind != "non-Shannon":
        return _REASONS.get(kind, kind)
    row = term["about"][0]  # of the built-in inequalities
    if row < len(ZHANG_YEUNG):
        return "Zhang–Yeung"
    if row < len(ZHANG_YEUNG) + len(DOUGHERTY_FREILING_ZEGER):
        return "Dougherty–Freiling–Zeger"
    return "Matúš"
