"""Proofs and constraints, checked against the question as it is parsed from its text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from flint import arb

from entrolab.checkers import balls
from entrolab.checkers.balls import ball
from entrolab.checkers.verdict import Refuted
from entrolab.data.questions.expressions import read_question
from entrolab.data.questions.proofs import Proof, Term
from entrolab.errors import InputError
from entrolab.information.forms import Form, Relation
from entrolab.information.outer import BUILT_IN, COLUMNS

Parts = list[tuple[str, Fraction | int]]
"""Subsets with their coefficients. "1" is the constant, and a subset may come more than once."""

_MISS_DIGITS = 5


def evaluated(form: Form, h: balls.Entropies) -> arb:
    """form·(h, 1)."""
    values = [*h.values(), arb(1)]
    return sum((ball(c) * value for c, value in zip(form, values, strict=True)), arb(0))


def missed(number: int, by: arb) -> Refuted:
    """The refutation by a constraint, counted from 1."""
    return Refuted(f"constraint {number} is missed by {by.str(_MISS_DIGITS)}")


def require_wording(text: str, form: Iterable[Fraction | int], variables: list[str]) -> None:
    """What a reader is shown must be the form that has been checked."""
    try:
        shown = read_question(text, [], variables, statement=False).objective
    except InputError:
        shown = None
    if shown is None or shown.bottom[:-1].any() or list(shown.top) != list(form):
        raise Refuted(f"{text!r:.80} is not the quantity that it stands for in the proof")


def check_proof(proof: Proof, claim: Form, given: Sequence[Relation], variables: list[str]) -> None:
    """The terms must be non-negative, be what they say, and add up to the claim exactly."""
    names = [*balls.subset_names(len(claim).bit_length() - 1), "1"]
    total: dict[str, Fraction] = defaultdict(Fraction)
    for term in proof:
        weight, kind, about = Fraction(term["weight"]), term["kind"], term["about"]
        if kind == "constraint" and about not in range(len(given)):
            raise Refuted("a proof uses a constraint that is not given")
        if weight < 0 and not (kind == "constraint" and given[about].equal):
            raise Refuted(f"{term['text']} has a negative weight")
        own: dict[str, Fraction] = defaultdict(Fraction)
        for name, coefficient in _parts(term, given, names):
            own[name] += coefficient
            total[name] += weight * coefficient
        require_wording(term["text"], [own[name] for name in names], variables)
    for name, coefficient in zip(names, claim, strict=True):
        total[name] -= coefficient
    total.pop("", None)  # the entropy of no variables is 0
    if any(total.values()):
        raise Refuted("the proof's terms do not add up to the claim")


def _parts(term: Term, given: Sequence[Relation], names: list[str]) -> Parts:
    """The quantity that a term of a proof stands for, before its weight."""
    kind, about = term["kind"], term["about"]
    if kind == "constraint":
        return list(zip(names, given[about].form, strict=True))
    if kind == "elemental":
        found = re.fullmatch(r"[HI]\(([a-h]);?([a-h]?)\|?([a-h]*)\)", about)
        if not found:
            raise Refuted(f"{about!r} is not an elemental quantity")
        left, right, condition = found.groups()
        return _mutual(left, right or left, condition, 1)  # H(a|c) is I(a;a|c)
    if kind == "non-Shannon":
        return _non_shannon(*about)
    if kind == "constant":
        return [("1", 1)]
    raise Refuted(f"a proof has a term of the unknown kind {kind!r}")


def _mutual(left: str, right: str, given: str, times: int) -> Parts:
    """times·I(left; right | given)."""
    signed = (left + given, 1), (right + given, 1), (left + right + given, -1), (given, -1)
    return [("".join(sorted(set(names))), sign * times) for names, sign in signed]


def _non_shannon(row: int, *image: int) -> Parts:
    """A built-in inequality, with the variables of ``image`` in the places of a, b, c and d."""
    letters = str.maketrans("abcd", "".join("abcdefgh"[v] for v in image))
    ingleton, *rest = map(int, BUILT_IN[row])
    terms = [("ab|c", ingleton), ("ab|d", ingleton), ("cd", ingleton), ("ab", -ingleton)]
    parts: Parts = []
    for spec, times in [*terms, *zip(COLUMNS[1:], rest, strict=True)]:
        pair, _, given = spec.translate(letters).partition("|")
        parts += _mutual(pair[0], pair[1], given, times)
    return parts
