"""Checks the value of an expression, its constraints, and the proofs of its bounds."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import arb, ctx

from entrolab.checkers import balls
from entrolab.checkers.balls import ball
from entrolab.checkers.questions import check_proof, evaluated, missed
from entrolab.checkers.verdict import Claims, Refuted, Verdict
from entrolab.data.questions.expressions import Question, read_question
from entrolab.information.forms import Form, Relation

_DENOMINATOR_SLACK = 1000  # times the tolerance; the denominator is only reported
_OPTIMAL = 2e-10  # twice what the search stops at, to leave room for rounding


@ctx.workprec(balls.PRECISION)
def check(folder: Path, claims: Claims) -> Verdict:
    """Encloses top/bottom at the witness, which must meet the constraints to the tolerance.

    The proofs of the bounds are checked in exact rationals.
    """
    question = read_question(
        claims["expression"], claims["given"], claims["variables"], statement=False
    )
    assert question.objective
    top, bottom = question.objective
    h = balls.checked_entropies(folder, claims, len(question.variables))
    findings = question.lines("maximise" if claims["maximize"] else "minimise")
    for number, (form, equal) in enumerate(question.constraints, 1):
        slack = evaluated(form, h) / ball(max(map(abs, form[:-1])) or 1)
        miss = abs(slack) if equal else -slack
        if not miss < balls.TOLERANCE:
            raise missed(number, slack)
        findings["constraints"] = f"all hold to {balls.TOLERANCE:g}"
    findings |= _check_bounds(claims, question, top, bottom)

    denominator = evaluated(bottom, h)
    if not denominator > 0:
        raise Refuted("the denominator is not positive")
    value = evaluated(top, h) / denominator
    if claims["denominator"] is not None:
        bit = 1 if claims["units"] == "bits" else arb(2).log()
        in_bits = denominator / ball(max(map(abs, bottom))) / bit
        balls.require("the denominator", claims["denominator"], in_bits, scale=_DENOMINATOR_SLACK)
    if claims["optimal"] and not _meets(value, claims["exact_bounds"][1], top, bottom):
        raise Refuted("the value does not meet the bound")
    # The value's rounding error grows with the coefficients, and as the denominator shrinks.
    coefficients = float(sum(map(abs, top)) + abs(claims["value"]) * sum(map(abs, bottom)))
    size = coefficients / float(denominator)
    scale = max(min(1, size), size / balls.LONG_SUM) or 1
    checked = ["expression", "maximize", "given", "variables", "optimal", "denominator"]
    checked += ["bound", "alphabet_bound", "exact_bounds", "caps", "proofs"]
    return balls.enclosed("value", claims["value"], value, findings, checked, scale)


def _check_bounds(claims: Claims, question: Question, top: Form, bottom: Form) -> dict[str, str]:
    """The findings on the bound at any alphabet, and on the bound at this one."""
    assumed = {"bound": [], "alphabet_bound": _checked_caps(claims, len(question.variables))}
    sign = -1 if claims["maximize"] else 1
    findings = {}
    for (name, caps), exact, proof in zip(
        assumed.items(), claims["exact_bounds"], claims["proofs"], strict=True
    ):
        if claims[name] != (None if exact is None else float(Fraction(exact))):
            raise Refuted(f"{name} and exact_bounds differ")
        if exact is not None:
            excess = sign * (top - Fraction(exact) * bottom)
            check_proof(proof, excess, [*question.constraints, *caps], question.variables)
            findings[name.replace("_", " ")] = f"{claims[name]:.12g}, proved in exact rationals"
        elif proof is not None:
            raise Refuted(f"there is a proof, and no {name}")
    return findings


def _checked_caps(claims: Claims, n: int) -> list[Relation]:
    """H(variable) ≤ cap for each variable, where no cap is below the log of the alphabet's size."""
    in_bits = claims["units"] == "bits"
    unit = arb(2).log() if in_bits else 1
    caps, relations = map(Fraction, claims["caps"]), []
    for variable, (size, cap) in enumerate(zip(claims["alphabet"], caps, strict=True)):
        # Balls cannot show an equality, such as log₂ 4 = 2.
        enough_bits = in_bits and cap.denominator == 1 and (size - 1).bit_length() <= cap
        if not (enough_bits or ball(cap) * unit > arb(size).log()):
            raise Refuted(f"an entropy can be above {cap} on {size} symbols")
        form = np.zeros(2**n, object)
        form[variable], form[-1] = -1, cap
        relations.append(Relation(form, equal=False))
    return relations


def _meets(value: arb, bound: str | None, top: Form, bottom: Form) -> bool:
    """To ten digits of how much the objective varies, whatever is added to it."""
    if bound is None:
        return False
    pivot = int(np.abs(bottom).argmax())
    offset = top[pivot] / bottom[pivot]
    spread = max(map(abs, top - offset * bottom)) / abs(bottom[pivot])
    reach = max(spread, abs(Fraction(bound) - offset)) or Fraction(1)
    return bool(abs(value - ball(Fraction(bound))) < _OPTIMAL * ball(reach))
