"""Checks a proof, or a counterexample and its constraints, in exact arithmetic."""

from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import arb, ctx, fmpz

from entrolab.checkers import balls
from entrolab.checkers.balls import ball
from entrolab.checkers.questions import check_proof, missed, require_wording
from entrolab.checkers.verdict import Claims, Refuted, Verdict, require_rows, require_text
from entrolab.data.questions.expressions import Question, read_question
from entrolab.data.questions.proofs import proof_lines
from entrolab.data.run_folder import WITNESS
from entrolab.information.forms import Form
from entrolab.information.vectors import Array

_ASKED = ("inequality", "given", "variables", "verdict")
_MOST_TOTAL = 2**54  # of the weights, so that their sum cannot overflow and factoring stays quick


@ctx.workprec(4 * balls.PRECISION)  # a violation may be tiny, and its sign must be certain
def check(folder: Path, claims: Claims) -> Verdict:
    """A proof must add up to the claim; a counterexample must meet the constraints and break it.

    An open question claims nothing.
    """
    question = read_question(
        claims["inequality"], claims["given"], claims["variables"], statement=True
    )
    forms = []  # all that the claim says are non-negative
    for claim in question.claims:
        forms.append(claim.form)
        if claim.equal:
            forms.append(-claim.form)
    if claims["verdict"] == "open":
        return Verdict(True, question.lines("claim") | {"verdict": "open"}, claimed=False)
    if claims["verdict"] == "proved":
        return _check_proved(folder, claims, question, forms)
    if claims["verdict"] == "refuted":
        return _check_refuted(folder, claims, question, forms)
    raise Refuted(f"{claims['verdict']!r} is not a verdict")


def _check_proved(folder: Path, claims: Claims, question: Question, forms: list[Form]) -> Verdict:
    if not len(claims["proofs"] or ()) == len(claims["claims"] or ()) == len(forms):
        raise Refuted(f"the claim needs {len(forms)} proofs")
    for text, proof, form in zip(claims["claims"], claims["proofs"], forms, strict=True):
        check_proof(proof, form, question.constraints, question.variables)
        require_wording(text, form, question.variables)
    require_text(folder / "proof.txt", "\n".join(proof_lines(claims["claims"], claims["proofs"])))
    terms = sum(map(len, claims["proofs"]))
    findings = question.lines("claim")
    findings["proved"] = f"{terms} terms add up to the claim, in exact rationals"
    return Verdict(True, findings, checked=[*_ASKED, "claims", "proofs", "proof.txt"])


def _check_refuted(folder: Path, claims: Claims, question: Question, forms: list[Form]) -> Verdict:
    weights = _checked_weights(folder, claims, len(question.variables))
    total, marginals = balls.marginal_weights(weights)
    atoms = [[*map(str, at), f"{weights[tuple(at)]}/{total}"] for at in np.argwhere(weights)]
    require_rows(folder / "counterexample.csv", [[*question.variables, "probability"], *atoms])
    for number, (form, equal) in enumerate(question.constraints, 1):
        value = _exact(form, total, marginals, claims["units"])
        if not (value.is_zero() or (value > 0 and not equal)):
            raise missed(number, value)
    worst = min((_exact(f, total, marginals, claims["units"]) for f in forms), key=float)
    if not worst < 0:
        raise Refuted("the distribution obeys the claim")
    size = float(max(abs(c) for form in forms for c in form))
    balls.require("the violation", claims["violation"], -worst, scale=balls.LONG_SUM * size)
    findings = question.lines("claim")
    findings["refuted"] = f"the claim fails by {balls.shown(-worst)} {claims['units']}"
    if question.constraints:
        findings["constraints"] = "all hold exactly"
    checked = [*_ASKED, "units", "violation", "alphabet", WITNESS, "counterexample.csv"]
    return Verdict(True, findings, checked=checked)


def _checked_weights(folder: Path, claims: Claims, n: int) -> Array:
    weights, pmf = (balls.witness_array(folder, name, n) for name in ("weights", "pmf"))
    too_large = weights.sum(dtype=float) > _MOST_TOTAL
    if weights.dtype.kind == "f" or too_large or weights.shape != pmf.shape:
        raise Refuted("weights are not integers in the shape of pmf")
    if np.abs(weights / weights.sum() - pmf).max() > balls.PMF_ROUNDING:
        raise Refuted("weights and pmf differ")
    if list(weights.shape) != claims["alphabet"]:
        raise Refuted(f"weights have the alphabet {list(weights.shape)}, not {claims['alphabet']}")
    return weights


def _exact(form: Form, total: int, marginals: balls.Marginals, units: str) -> arb:
    """A ball that is exactly 0 if the form is: the logarithms are gathered prime by prime."""
    logs: dict[int, Fraction] = defaultdict(Fraction)  # the coefficient of each prime's logarithm
    for coefficient, counts in zip(form[:-1], marginals.values(), strict=True):
        if not coefficient:
            continue
        # total·H = total·log(total) − Σ weight·log(weight)
        for weight, times in [*counts.items(), (total, -1)]:
            for prime, power in fmpz(weight).factor():
                logs[int(prime)] -= coefficient * times * weight * power / total
    if units == "nats":
        return sum((ball(c) * arb(p).log() for p, c in logs.items()), ball(form[-1]))
    rational = ball(form[-1] + logs.pop(2, 0))
    return sum((ball(c) * arb(p).log() / arb(2).log() for p, c in logs.items()), rational)
