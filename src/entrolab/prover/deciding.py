"""What can be decided about a claim without a search."""

from entrolab.data.questions.expressions import Question
from entrolab.errors import InputError
from entrolab.information.forms import Form, joint
from entrolab.prover.proofs import MOST_FOR_NON_SHANNON, Step, prove


def directions(question: Question) -> list[Form]:
    """The forms that the claim says are non-negative; an equality says so of two."""
    forms = []
    for claim in question.claims:
        forms.append(claim.form)
        if claim.equal:
            forms.append(-claim.form)
    return forms


def proof(claim: Form, question: Question) -> list[Step] | None:
    """That claim ≥ 0: by Shannon's inequalities if they will do, or else with others, or None."""
    steps = prove(claim, question.constraints)
    if steps is None and 4 <= len(question.variables) <= MOST_FOR_NON_SHANNON:
        return prove(claim, question.constraints, non_shannon=True)
    return steps


def unproved(question: Question) -> list[Form]:
    """The directions of the claim that are left for a search to refute."""
    return [claim for claim in directions(question) if proof(claim, question) is None]


def require_consistent(question: Question) -> None:
    """Constraints that contradict each other would prove anything."""
    absurd = joint(len(question.variables), ())
    absurd[-1] -= 1
    if any(c.form[-1] for c in question.constraints) and prove(absurd, question.constraints):
        raise InputError("the constraints contradict each other, or Shannon's inequalities")
