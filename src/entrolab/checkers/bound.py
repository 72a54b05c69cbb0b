"""Checks the proofs of a bound and of a tradeoff's edges, and the polymatroids that attain them."""

from itertools import pairwise
from pathlib import Path

from flint import ctx

from entrolab.checkers import balls
from entrolab.checkers.polymatroids import POLYMATROID_FIELDS, Valuation, checked_polymatroids
from entrolab.checkers.premises import Premises
from entrolab.checkers.questions import (
    ASKED,
    PROOF_FIELDS,
    check_proofs,
    enclosure,
    excess,
    form_of,
    is_not_negative,
    stated,
)
from entrolab.checkers.verdict import Claims, Refuted, Verdict, require_rows
from entrolab.data.questions.expressions import Question, read_question
from entrolab.information.forms import Form


@ctx.workprec(4 * balls.PRECISION)
def check(folder: Path, claims: Claims) -> Verdict:
    """Proofs come in the order of the bound and the edges, and polymatroids in that of the bound
    and the corners, for those that are tight."""
    units, rates = claims["units"], claims["tradeoff"] or []
    question = read_question(
        claims["expression"], claims["given"], claims["variables"], False, units, rates
    )
    assert question.objective
    bottom = question.objective.bottom
    findings = stated(folder, claims, question, "maximise" if claims["maximize"] else "minimise")
    premises = Premises(question, claims)
    values = checked_polymatroids(folder, claims, premises)
    tight = [claims["tight"], *(corner["tight"] for corner in claims["corners"] or ())]
    if {type(flag) for flag in tight} != {bool}:
        raise Refuted("tight is not true or false")
    if len(values) != sum(tight) or claims["ratio"] != (not bottom.is_constant()):
        raise Refuted("what is called tight, or a ratio, is not")

    forms = []
    if claims["exact"] is not None:
        exact = form_of(claims["exact"], question)
        found = enclosure(exact, units)
        balls.require("the bound", claims["value"], found, scale=max(1.0, abs(float(found))))
        forms.append(excess(question, exact, claims["maximize"]))
        findings["bound"] = f"at {'most' if claims['maximize'] else 'least'} {claims['exact']}"
    elif claims["value"] is not None or claims["tight"]:
        raise Refuted("there is a value, and no exact bound")
    if claims["tight"]:
        value = values.pop(0)
        if value(forms[0]) or not enclosure(value(bottom), units) > 0:
            raise Refuted("the polymatroid does not attain the bound")
        findings["tight"] = "a polymatroid meets the constraints and attains the bound"
    if rates or claims["edges"] or claims["corners"]:
        forms += _checked_region(claims, question, values)
        points = [corner["point"] for corner in claims["corners"]]
        require_rows(folder / "tradeoff.csv", [rates, *points])
        findings["tradeoff"] = f"{len(points)} corners, of which {len(values)} are attained"
    account = check_proofs(folder, claims, premises, forms)
    if forms:
        findings["proved"] = account
    checked = ["expression", "maximize", "value", "exact", "tight", "ratio", "tradeoff", "edges"]
    checked += ["corners", "tradeoff.csv", *ASKED, *PROOF_FIELDS, *POLYMATROID_FIELDS]
    return Verdict(True, findings, claimed=bool(forms), checked=checked)


def _checked_region(claims: Claims, question: Question, values: list[Valuation]) -> list[Form]:
    """Each corner must be on its two edges and inside the rest. Returns what the edges claim."""
    units, edges, corners = question.units, claims["edges"], claims["corners"]
    if len(corners) != max(0, len(edges) - 1):
        raise Refuted("there is not one corner between each two edges")

    def slack(edge: Claims, point: list[Form]) -> Form:
        a, b = edge["weights"]
        return point[0] * a + point[1] * b - form_of(edge["least"], question)

    for edge in edges:
        (shown,) = read_question(
            edge["text"], claims["given"], question.variables, True, units
        ).claims
        if shown.form != slack(edge, question.rates) or shown.equal:
            raise Refuted(f"{edge['text']!r:.80} is not the edge that is proved")
    witnesses = iter(values)
    for corner, (first, second) in zip(corners, pairwise(edges), strict=True):
        point = [form_of(text, question) for text in corner["point"]]
        (a, b), (c, d) = first["weights"], second["weights"]
        on_both = a * d != b * c and not slack(first, point) and not slack(second, point)
        if not (on_both and all(is_not_negative(slack(edge, point), units) for edge in edges)):
            raise Refuted(f"({', '.join(corner['point'])}) is no corner of the edges")
        if corner["tight"] and list(map(next(witnesses), question.rates)) != point:
            raise Refuted(f"no polymatroid attains ({', '.join(corner['point'])})")
    return [slack(edge, question.rates) for edge in edges]
