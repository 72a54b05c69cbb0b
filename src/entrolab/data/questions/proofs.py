"""Proofs as result.json holds them, and as proof.txt shows them."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, TypedDict

from entrolab.information.forms import summed
from entrolab.information.outer import DOUGHERTY_FREILING_ZEGER, ZHANG_YEUNG

_WIDEST_ALIGNED = 48  # characters; a longer term does not push the others' reasons to the right


class Term(TypedDict):
    """A multiple of something that is known not to be negative, or to be 0."""

    weight: str  # an exact fraction
    kind: str  # elemental, non-Shannon, constraint or constant
    about: Any  # by its kind: a name in letters, [row, a, b, c, d], or a constraint's position
    text: str


Proof = list[Term]


def proof_lines(claims: Sequence[str], proofs: Sequence[Proof]) -> list[str]:
    """Each claim as a sum, with a line for each term and the reason why it is not negative."""
    return [line for pair in zip(claims, proofs, strict=True) for line in _shown(*pair)]


def _shown(claim: str, proof: Proof) -> list[str]:
    if not proof:
        return [f"{claim} = 0"]
    parts = [(_signed(term), _reason(term)) for term in proof]
    width = min(_WIDEST_ALIGNED, max(len(part) for part, _ in parts))
    return [f"{claim} =", *(f"  {part:<{width}}   {reason}".rstrip() for part, reason in parts)]


def _signed(term: Term) -> str:
    text = term["text"]
    if term["kind"] == "constant":
        text = ""
    elif text.startswith("-") or (term["kind"] != "elemental" and " " in text):
        text = f"[{text}]"
    part = summed([(Fraction(term["weight"]), text)])
    return f"- {part[1:]}" if part[0] == "-" else f"+ {part}"


def _reason(term: Term) -> str:
    kind = term["kind"]
    if kind != "non-Shannon":
        return {"constraint": "given", "constant": ""}.get(kind, kind)
    row = term["about"][0]  # of the built-in inequalities
    if row < len(ZHANG_YEUNG):
        return "Zhang–Yeung"
    if row < len(ZHANG_YEUNG) + len(DOUGHERTY_FREILING_ZEGER):
        return "Dougherty–Freiling–Zeger"
    return "Matúš"
