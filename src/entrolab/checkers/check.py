"""Checks a proof, a polymatroid, or a counterexample and its constraints, in exact arithmetic."""

from collections import Counter
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
from flint import ctx, fmpz, nmod_mat

from entrolab.checkers import balls
from entrolab.checkers.polymatroids import POLYMATROID_FIELDS, checked_polymatroids
from entrolab.checkers.premises import Premises
from entrolab.checkers.questions import (
    ASKED,
    PROOF_FIELDS,
    check_proofs,
    checked_unknowns,
    enclosure,
    require_constraints,
    stated,
)
from entrolab.checkers.verdict import Claims, Refuted, Verdict, require_rows
from entrolab.data.questions.expressions import Question, read_question
from entrolab.data.questions.tables import atom_rows, code_rows
from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.information.forms import ONE, Form, Key, Log, members, substituted
from entrolab.information.vectors import Array

_ASKED = ("inequality", "verdict", "shannon", *ASKED)
_MOST_TOTAL = 2**54  # of the weights, so that their sum cannot overflow and factoring stays quick

Entropy = Callable[[int], Form]
"""Of a set of variables, as a constant."""


@ctx.workprec(4 * balls.PRECISION)  # a violation may be tiny, and its sign must be certain
def check(folder: Path, claims: Claims) -> Verdict:
    """A proof must add up to the claim; a counterexample must meet the constraints and break it.

    An open question claims nothing, unless it has a polymatroid.
    """
    question = read_question(
        claims["inequality"], claims["given"], claims["variables"], True, claims["units"]
    )
    forms = question.directions()
    findings, premises = stated(folder, claims, question, "claim"), Premises(question, claims)
    if not isinstance(claims.get("shannon"), bool | None):
        raise Refuted("shannon is not true, false or null")
    if claims["verdict"] == "refuted":
        if claims.get("shannon") or premises.assumed:
            raise Refuted(
                "a counterexample comes with a claim that it contradicts, or an assumption"
            )
        return _check_refuted(folder, claims, question, forms, findings)
    if claims["verdict"] not in ("proved", "open"):
        raise Refuted(f"{claims['verdict']!r} is not a verdict")

    proved = claims["verdict"] == "proved"
    account = check_proofs(folder, claims, premises, forms if proved else [])
    findings |= {"proved": account} if proved else {"verdict": "open"}
    kinds = {term["kind"] for proof in claims.get("proofs") or () for term in proof}
    if claims.get("shannon") and (not proved or "non-Shannon" in kinds):
        raise Refuted("no proof shows that Shannon's inequalities imply the claim")
    values = checked_polymatroids(folder, claims, premises)
    broken = any(enclosure(value(f), question.units) < 0 for value in values for f in forms)
    if broken != (claims.get("shannon") is False):
        raise Refuted("shannon is false just if a polymatroid breaks the claim")
    if broken:
        findings["Shannon"] = "a polymatroid meets the constraints and breaks the claim"
    checked = [*_ASKED, *PROOF_FIELDS, *POLYMATROID_FIELDS]
    return Verdict(True, findings, claimed=proved or broken, checked=checked)


def _check_refuted(
    folder: Path, claims: Claims, question: Question, forms: list[Form], findings: dict[str, str]
) -> Verdict:
    units, copies = question.units, claims.get("copies", 1)
    if not (isinstance(copies, int) and copies >= 1):
        raise Refuted("copies is not a positive integer")
    entropy = cache((_code if claims.get("prime") else _atoms)(folder, claims, question))
    unknowns = checked_unknowns(claims.get("unknowns"), question)

    def value(form: Form) -> Form:
        return substituted(form, lambda variables: entropy(variables) * copies, unknowns)

    require_constraints(question, value)
    worst = min((enclosure(value(form), units) for form in forms), key=float)
    if not worst < 0:
        raise Refuted("the distribution obeys the claim")
    size = copies * float(max(form.largest() for form in forms))
    scale = balls.LONG_SUM * max(size, float(-worst))
    balls.require("the violation", claims["violation"], -worst, scale=scale)
    findings["refuted"] = f"the claim fails by {balls.shown(-worst)} {units}"
    if question.constraints:
        findings["constraints"] = "all hold exactly"
    checked = [*_ASKED, "violation", "alphabet", "copies", "prime", "unknowns"]
    return Verdict(True, findings, checked=[*checked, WITNESS, "counterexample.csv"])


def _logarithm(number: int, units: str) -> Form:
    def key(prime: int) -> Key:
        return ONE if (prime, units) == (2, "bits") else Log(prime)

    return Form.of((key(int(prime)), power) for prime, power in fmpz(number).factor())


def _atoms(folder: Path, claims: Claims, question: Question) -> Entropy:
    outcomes, weights = _checked_atoms(folder, claims, len(question.variables))
    require_rows(folder / "counterexample.csv", atom_rows(outcomes, weights, question.variables))
    total = int(weights.sum())

    def entropy(variables: int) -> Form:
        """total·H = total·log(total) − Σ weight·log(weight)."""
        marginal: Counter[tuple[int, ...]] = Counter()
        seen = outcomes[:, list(members(variables))].tolist()
        for values, weight in zip(seen, weights.tolist(), strict=True):
            marginal[tuple(values)] += weight
        h = _logarithm(total, question.units)
        for weight, times in Counter(marginal.values()).items():
            h -= _logarithm(weight, question.units) * Fraction(times * weight, total)
        return h

    return entropy


def _checked_atoms(folder: Path, claims: Claims, n: int) -> tuple[Array, Array]:
    """The outcomes, one a row, and their weights; from a table or from a list."""
    arrays = read_arrays(folder / WITNESS)
    if "outcomes" in arrays and "pmf" not in arrays:
        outcomes, weights = arrays["outcomes"], balls.witness_array(folder, "counts", 1)
        if outcomes.dtype.kind != "i" or outcomes.shape != (len(weights), n) or not weights.all():
            raise Refuted("outcomes are not integers, with a row for each positive count")
        alphabet = (outcomes.max(0) + 1).tolist()
    else:
        table, pmf = (balls.witness_array(folder, name, n) for name in ("weights", "pmf"))
        if table.shape != pmf.shape or np.abs(table / table.sum() - pmf).max() > balls.PMF_ROUNDING:
            raise Refuted("weights and pmf differ")
        outcomes, weights, alphabet = np.argwhere(table), table[table > 0], list(table.shape)
    if weights.dtype.kind == "f" or weights.sum(dtype=float) > _MOST_TOTAL:
        raise Refuted("weights are not integers of a modest sum")
    if alphabet != claims["alphabet"]:
        raise Refuted(f"weights have the alphabet {alphabet}, not {claims['alphabet']}")
    return outcomes, weights


def _code(folder: Path, claims: Claims, question: Question) -> Entropy:
    """Linear functions of a uniform vector are uniform on a space whose dimension is their rank."""
    prime, generator = claims["prime"], balls.witness_array(folder, "generator", 2)
    owners = read_arrays(folder / WITNESS)["owners"]
    if (
        not fmpz(prime).is_prime()
        or generator.dtype.kind == "f"
        or owners.shape != generator.shape[:1]
    ):
        raise Refuted("the code is not a matrix modulo a prime, with an owner for each row")
    rows = code_rows(generator, owners, prime, question.variables)
    require_rows(folder / "counterexample.csv", rows)

    def entropy(variables: int) -> Form:
        own = generator[np.isin(owners, list(members(variables)))]
        return _logarithm(prime, question.units) * nmod_mat(own.tolist(), prime).rank()

    return entropy
