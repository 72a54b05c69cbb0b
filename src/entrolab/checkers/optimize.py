"""Checks the value of an expression, its constraints, and the proofs of its bounds."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from flint import arb, ctx

from entrolab.checkers import balls
from entrolab.checkers.balls import ball
from entrolab.checkers.premises import Premises
from entrolab.checkers.questions import check_proof, enclosure, excess, form_of, missed
from entrolab.checkers.verdict import Claims, Refuted, Verdict
from entrolab.data.questions.expressions import Question, read_question
from entrolab.information.forms import ONE, Form, Relation, members, pivot

_DENOMINATOR_SLACK = 1000  # times the tolerance; the denominator is only reported
_OPTIMAL = 2e-10  # twice what the search stops at, to leave room for rounding


@ctx.workprec(balls.PRECISION)
def check(folder: Path, claims: Claims) -> Verdict:
    """Encloses top/bottom at the witness, which must meet the constraints to the tolerance.

    The proofs of the bounds are checked in exact rationals.
    """
    question = read_question(
        claims["expression"], claims["given"], claims["variables"], False, claims["units"]
    )
    assert question.objective
    top, bottom = question.objective
    findings = question.lines("maximise" if claims["maximize"] else "minimise")
    findings |= _check_bounds(claims, question)
    checked = ["expression", "maximize", "given", "variables", "optimal", "denominator"]
    checked += [
        "bound",
        "alphabet_bound",
        "exact_bounds",
        "caps",
        "proofs",
        "symmetries",
        "network",
    ]
    if claims["value"] is None:
        if claims["optimal"] or claims["denominator"] is not None:
            raise Refuted("there is no distribution to be optimal")
        return Verdict(
            True, findings, claimed=any(claims["exact_bounds"]), checked=[*checked, "units"]
        )

    h = balls.checked_entropies(folder, claims, len(question.variables))

    def evaluated(form: Form) -> arb:
        named = (
            (c, "".join("abcdefgh"[v] for v in members(s))) for s, c in form.entropies().items()
        )
        return sum(
            (ball(c) * h[name] for c, name in named), enclosure(form.constant(), question.units)
        )

    if question.unknowns:
        raise Refuted("a distribution gives no value to an unknown")
    for form, equal, statement in question.constraints:
        slack = evaluated(form) / ball(form.size())
        if not (abs(slack) if equal else -slack) < balls.TOLERANCE:
            raise missed(statement + 1, slack)
        findings["constraints"] = f"all hold to {balls.TOLERANCE:g}"

    denominator = evaluated(bottom)
    if not denominator > 0:
        raise Refuted("the denominator is not positive")
    value = evaluated(top) / denominator
    if claims["denominator"] is not None:
        bit = 1 if claims["units"] == "bits" else arb(2).log()
        in_bits = denominator / ball(bottom.largest()) / bit
        balls.require("the denominator", claims["denominator"], in_bits, scale=_DENOMINATOR_SLACK)
    if claims["optimal"] and not _meets(value, claims["exact_bounds"][1], question):
        raise Refuted("the value does not meet the bound")
    # The value's rounding error grows with the coefficients, and as the denominator shrinks.
    coefficients = float(_weight(top) + abs(claims["value"]) * _weight(bottom))
    size = coefficients / float(denominator)
    scale = max(min(1, size), size / balls.LONG_SUM) or 1
    return balls.enclosed("value", claims["value"], value, findings, checked, scale)


def _weight(form: Form) -> Fraction | int:
    return sum(max(c, -c) for c in form.values())


def _check_bounds(claims: Claims, question: Question) -> dict[str, str]:
    """The findings on the bound at any alphabet, and on the bound at this one."""
    assumed = {"bound": [], "alphabet_bound": _checked_caps(claims)}
    findings = {}
    for (name, caps), exact, proof in zip(
        assumed.items(), claims["exact_bounds"], claims["proofs"], strict=True
    ):
        if (claims[name] is None) != (exact is None):
            raise Refuted(f"{name} and exact_bounds differ")
        if exact is not None:
            bound = form_of(exact, question)
            found = enclosure(bound, question.units)
            balls.require(name, claims[name], found, scale=abs(float(found)) / balls.LONG_SUM or 1)
            capped = replace(question, constraints=[*question.constraints, *caps])
            premises = Premises(capped, {k: claims.get(k, []) for k in ("symmetries", "network")})
            check_proof(proof, excess(question, bound, claims["maximize"]), premises)
            findings[name.replace("_", " ")] = f"{claims[name]:.12g}, proved in exact rationals"
        elif proof is not None:
            raise Refuted(f"there is a proof, and no {name}")
    return findings


def _checked_caps(claims: Claims) -> list[Relation]:
    """H(variable) ≤ cap for each variable, where no cap is below the log of the alphabet's size."""
    in_bits = claims["units"] == "bits"
    unit = arb(2).log() if in_bits else 1
    caps, relations = map(Fraction, claims["caps"]), []
    for variable, (size, cap) in enumerate(zip(claims["alphabet"] or (), caps, strict=True)):
        # Balls cannot show an equality, such as log₂ 4 = 2.
        enough_bits = in_bits and cap.denominator == 1 and (size - 1).bit_length() <= cap
        if not (enough_bits or ball(cap) * unit > arb(size).log()):
            raise Refuted(f"an entropy can be above {cap} on {size} symbols")
        relations.append(Relation(Form.of([(1 << variable, -1), (ONE, cap)]), equal=False))
    return relations


def _meets(value: arb, exact: str | None, question: Question) -> bool:
    """To ten digits of how much the objective varies, whatever is added to it."""
    if exact is None:
        return False
    assert question.objective
    top, bottom = question.objective
    bound, key = enclosure(form_of(exact, question), question.units), pivot(bottom)
    offset = Fraction(top.get(key, 0)) / bottom[key]
    spread = (top - bottom * offset).largest() / bottom.largest()
    reach = max(float(spread), abs(float(bound - ball(offset)))) or 1
    return bool(abs(value - bound) < _OPTIMAL * reach)
