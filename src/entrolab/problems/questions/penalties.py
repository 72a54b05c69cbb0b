"""What ``optimize`` and ``check`` share: constraints as penalties, and as networks."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import block_diag, csc_array, eye_array, hstack, vstack

from entrolab.data.questions.expressions import Question
from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array, elemental_inequalities, entropy_vector, subsets
from entrolab.problems.questions.constrained import Problem
from entrolab.problems.questions.networks import Network
from entrolab.prover.prover import Prover

TIGHT = 1e-6
"""Bits. A quantity this small at the loosest point is forced to be 0."""

_WEIGHTS = (3.0, 1.0, 10.0, 2.0, 30.0)  # five, so that each meets every alphabet
_NEARLY = (1e-5, 3e-3, 3e-2)  # bits, below which a distribution's dependence is tried as none


class Penalties:
    """Restarts descend a penalty. Their winners are then put into a network, and made feasible.

    Attributes:
        loosest: An entropy vector that meets the constraints with all the slack that there is.
        network: The independences and functions that the constraints imply.
    """

    def __init__(self, question: Question, problem: Problem) -> None:
        n = len(question.variables)
        self.loosest = np.sqrt([len(subset) for subset in subsets(n)])
        if question.constraints:
            self.loosest = _loosest_point(n, problem.rows, problem.equal)
        self.network = Network.implied_by(self.loosest, TIGHT)
        # A Shannon quantity that must be 0 is never below it, so it is its own penalty.
        self.vanishing = np.zeros(2**n - 1)
        shannon = Prover(replace(question, constraints=[]), None)
        for (form, equal, _), row in zip(question.constraints, problem.rows, strict=True):
            if form.constant():
                continue
            for sign in (-1, 1) if equal else (-1,):
                if shannon.whole_proof(form * sign) is not None:
                    self.vanishing += sign * row[:-1]

    def ratio(self, problem: Problem, generation: int) -> Ratio:
        """The problem's objective plus a penalty, whose weight changes with the generation."""
        return problem.penalised(_WEIGHTS[generation % len(_WEIGHTS)], self.vanishing)

    def networks(self, pmf: Array) -> list[Network]:
        """The one that the constraints imply, and those that ``pmf`` nearly has."""
        h = entropy_vector(pmf)
        nearly = (Network.implied_by(h, tolerance) for tolerance in _NEARLY)
        return list(dict.fromkeys([self.network, *nearly]))


def _loosest_point(n: int, rows: Array, equal: Array) -> Array:
    """A vector of the Shannon cone on which only what the constraints force to 0 is 0.

    Constants are ignored by letting their unit grow.

    Args:
        rows: (constraints, 2ⁿ) floats, each a form that is non-negative.
        equal: Which of them are 0.
    """
    quantities = np.array([row for _, row in elemental_inequalities(n)])
    elemental = block_diag([quantities, [[1.0]]], "csc")  # the unit of the constants comes last
    count = elemental.shape[0]
    limits = np.vstack([-rows, rows[equal]])
    # Each elemental quantity is at least a slack of its own, up to 1; their sum is maximised.
    matrix = vstack(
        [
            hstack([-elemental, eye_array(count)]),
            hstack([csc_array(limits), csc_array((len(limits), count))]),
        ]
    )
    bounds = [(0, None)] * 2**n + [(0, 1)] * count
    cost = np.r_[np.zeros(2**n), -np.ones(count)]
    return linprog(cost, matrix, np.zeros(matrix.shape[0]), bounds=bounds).x[: 2**n - 1]
