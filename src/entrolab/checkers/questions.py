"""Proofs and constraints, checked against the question as it is parsed from its text."""

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

from flint import arb

from entrolab.checkers.balls import ball
from entrolab.checkers.premises import Premises, mutual
from entrolab.checkers.verdict import Claims, Refuted, require_text
from entrolab.data.questions.expressions import Question, read_question
from entrolab.data.questions.proofs import (
    Proof,
    Term,
    assumption_line,
    preamble,
    proof_latex,
    proof_lines,
)
from entrolab.data.text import aligned
from entrolab.errors import InputError
from entrolab.information.forms import ONE, Form, Log, set_of
from entrolab.information.outer import BUILT_IN, COLUMNS

PROOF_FIELDS = (
    "claims",
    "proofs",
    "symmetries",
    "assumptions",
    "network",
    "proof.txt",
    "proof.tex",
)
ASKED = ("given", "variables", "units", "question.txt")
_MISS_DIGITS = 5


def enclosure(constant: Form, units: str) -> arb:
    """Exactly 0 if the constant is, since its logarithms are gathered prime by prime."""
    unit, total = arb(2).log() if units == "bits" else 1, arb(0)
    for key, c in constant.items():
        if not isinstance(key, Log):
            raise Refuted("a constant has an entropy or an unknown in it")
        total += ball(c) * (1 if key == ONE else arb(key.prime).log() / unit)
    return total


def is_not_negative(constant: Form, units: str) -> bool:
    return not constant or bool(enclosure(constant, units) > 0)


def missed(number: int, by: arb) -> Refuted:
    """The refutation by a constraint, counted from 1."""
    return Refuted(f"constraint {number} is missed by {by.str(_MISS_DIGITS)}")


def form_of(text: str, question: Question) -> Form:
    """What the text of an expression means."""
    try:
        shown = read_question(text, [], question.variables, False, question.units).objective
    except InputError:
        shown = None
    if shown is None or not shown.bottom.is_constant():
        raise Refuted(f"{text!r:.80} is not a linear expression in the question's variables")
    return shown.top


def excess(question: Question, bound: Form, maximize: bool) -> Form:
    """What must not be negative, for the constant to bound the objective."""
    assert question.objective
    top, bottom = question.objective
    if not bottom.is_constant():
        if bound.keys() - {ONE}:
            raise Refuted("the bound on a ratio is not rational")
        bound = bottom * bound.get(ONE, 0)
    return bound - top if maximize else top - bound


def require_wording(text: str, form: Form, question: Question) -> None:
    """What a reader is shown must be the form that has been checked."""
    if form_of(text, question) != form:
        raise Refuted(f"{text!r:.80} is not the quantity that it stands for in the proof")


def checked_unknowns(texts: Mapping[str, str] | None, question: Question) -> dict[str, Form]:
    values = {name: form_of(text, question) for name, text in (texts or {}).items()}
    if values.keys() != set(question.unknowns):
        raise Refuted("the witness does not give each unknown one value")
    if not all(is_not_negative(value, question.units) for value in values.values()):
        raise Refuted("an unknown is negative")
    return values


def require_constraints(question: Question, value: Callable[[Form], Form]) -> None:
    """Exactly, on a witness that gives each form a constant ``value``."""
    for form, equal, statement in question.constraints:
        slack = value(form)
        if slack and (equal or not is_not_negative(slack, question.units)):
            raise missed(statement + 1, enclosure(slack, question.units))


def check_proofs(folder: Path, claims: Claims, premises: Premises, forms: Sequence[Form]) -> str:
    """One for each form, and the files that show them. Returns a finding."""
    texts, proofs = claims.get("claims") or [], claims.get("proofs") or []
    if not len(proofs) == len(texts) == len(forms):
        raise Refuted(f"the answer needs {len(forms)} proofs")
    for text, proof, form in zip(texts, proofs, forms, strict=True):
        check_proof(proof, form, premises)
        require_wording(text, form, premises.question)
    above = preamble(
        claims.get("symmetries", []), bool(premises.assumed), claims.get("network", [])
    )
    require_text(folder / "proof.txt", "\n".join([*above, *proof_lines(texts, proofs)]))
    require_text(folder / "proof.tex", proof_latex(texts, proofs, above))
    return f"{sum(map(len, proofs))} terms add up to the claim, in exact rationals"


def stated(folder: Path, claims: Claims, question: Question, verb: str) -> dict[str, str]:
    """The first findings: the question, which question.txt must show, and what is assumed."""
    require_text(folder / "question.txt", aligned(question.lines(verb, whole=True)))
    return question.lines(verb) | assumption_line(claims.get("assumptions", []))


def check_proof(proof: Proof, claim: Form, premises: Premises) -> None:
    """The terms must be non-negative, be what they say, and add up to the claim exactly."""
    total = Form()
    for term in proof:
        weight = Fraction(term["weight"])
        form, is_zero = _quantity(term, premises)
        if weight < 0 and not is_zero:
            raise Refuted(f"{term['text']} has a negative weight")
        require_wording(term["text"], form, premises.question)
        total += form * weight
    if total != claim:
        raise Refuted("the proof's terms do not add up to the claim")
    premises.require_symmetric(claim)


def _quantity(term: Term, premises: Premises) -> tuple[Form, bool]:
    """What a term stands for before its weight, once it is shown not to be negative; and whether
    it is 0."""
    question = premises.question

    def variables(positions: Sequence[int]) -> int:
        if not set(positions) <= set(range(premises.n)):
            raise Refuted(f"{term['text']} has a variable that the question has not")
        return set_of(positions)

    match term["kind"], term["about"]:
        case "Shannon", [left, right, given]:
            return mutual(*map(variables, (left, right, given))), False
        case "elemental", str(name):  # as format 1 first had it
            if found := re.fullmatch(r"[HI]\(([a-h]);?([a-h]?)\|?([a-h]*)\)", name):
                parts = found[1], found[2] or found[1], found[3]
                return mutual(*(variables(list(map("abcdefgh".index, p))) for p in parts)), False
        case "independence", [left, right, given]:
            sets = [variables(part) for part in (left, right, given)]
            if premises.separates(*sets):
                return mutual(*sets), True
        case "non-Shannon", [int(row), *image] if len(image) == 4:
            return _non_shannon(row, [variables([v]) for v in image]), False
        case "constraint", int(position) if 0 <= position < len(question.constraints):
            return question.constraints[position][:2]
        case "function", [first, second]:
            a, b = variables(first), variables(second)
            if premises.closure(a) == premises.closure(b):
                return Form.of([(a, 1), (b, -1)]), True
        case "symmetry", [first, second, permutation]:
            a, b = variables(first), variables(second)
            if premises.maps_onto(a, b, permutation):
                return Form.of([(a, 1), (b, -1)]), True
        case "symmetry", [str(first), str(second)] if second in premises.orbit(first):
            return Form.of([(first, 1), (second, -1)]), True
        case "unknown", str(name) if name in question.unknowns:
            return Form({name: 1}), False
        case "constant", None:
            constant = form_of(term["text"], question)
            if is_not_negative(constant, question.units):
                return constant, False
    raise Refuted(f"the {term['kind']} term {term['text']!r:.80} does not follow from the question")


def _non_shannon(row: int, image: Sequence[int]) -> Form:
    """A built-in inequality, with the sets of ``image`` in the places of a, b, c and d."""
    sets = dict(zip("abcd", image, strict=True))
    ingleton, *rest = map(int, BUILT_IN[row])
    terms = [("ab|c", ingleton), ("ab|d", ingleton), ("cd", ingleton), ("ab", -ingleton)]
    total = Form()
    for spec, times in [*terms, *zip(COLUMNS[1:], rest, strict=True)]:
        given = sets[spec[3]] | sets[spec[-1]] if "|" in spec else 0
        total += mutual(sets[spec[0]], sets[spec[1]], given) * times
    return total
