"""One question's constraints, reduced; and what can be proved from them with given rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from operator import or_

import numpy as np

from entrolab.data.questions.expressions import Question
from entrolab.data.questions.permutations import Permutation
from entrolab.errors import InputError
from entrolab.information.forms import ONE, Form, Relation, members
from entrolab.information.vectors import Array
from entrolab.prover import structure
from entrolab.prover.exact import Bound, Cone
from entrolab.prover.groups import MOST_ELEMENTS, TooLarge
from entrolab.prover.polymatroids import Polymatroid, vertices
from entrolab.prover.programme import Goal, Outcome, Programme
from entrolab.prover.reduction import Kind, Reduction, rows_of
from entrolab.prover.steps import Step, lifted, non_shannon_steps, rows_of_steps
from entrolab.prover.symmetries import Facts

UNIT = Form({ONE: 1})
_PREMISES = {"function": "functions", "independence": "independences", "symmetry": "symmetries"}


@dataclass(frozen=True)
class _Settings:
    most_unreduced: int = 6  # variables; so few are quick, and a proof without symmetry is plainer
    most_for_non_shannon: int = 6  # variables; each inequality has an image for every ordered four
    most_pairs: int = 300_000  # of sets, that are tried to shorten a proof
    small: int = 300  # columns of a whole programme that is solved at once


_SETTINGS = _Settings()


class Prover:
    """Reduces by functions, and by the symmetries that keep each of the ``fixed`` forms.

    Args:
        fixed: None for no reduction at all, which is for questions of a few variables.
        assumed: Permutations that the user says keep every entropy. If they are symmetries of the
            question anyway, nothing is assumed.

    Attributes:
        generators: Of the symmetries in use.
        assumes: Whether they are an assumption.
    """

    def __init__(
        self, question: Question, fixed: Sequence[Form] | None, assumed: Sequence[Permutation] = ()
    ) -> None:
        self.n, self.units = len(question.variables), question.units
        self.constraints, unknowns = question.constraints, question.unknowns
        self.question = question
        self.generators: list[Permutation] = []
        self.assumes = False
        self.reduction = Reduction(self.n, unknowns)
        self.known_rows: Array | None = None
        self.more_columns_than = 0
        if fixed is None or (self.n <= _SETTINGS.most_unreduced and not assumed):
            self.known_rows = _unreduced_rows(self.n)
            return
        rules = structure.dependences(self.constraints)
        self.reduction = Reduction(self.n, unknowns, rules)
        facts = Facts.of(self.n, unknowns, self.constraints, fixed, self.reduction.reduced)
        self.assumes = not all(map(facts.allow, assumed))
        for generators in [assumed] if self.assumes else [facts.symmetries(), assumed]:
            try:
                reduction = Reduction(self.n, unknowns, rules, generators)
            except TooLarge:
                continue
            # Turning a Markov chain round saves little, and doubles the length of a proof.
            is_mirror = len(reduction.group.elements) == 2 and not reduction.group.twins
            if self.assumes or not (is_mirror and structure.has_independences(self.network)):
                self.reduction, self.generators = reduction, list(generators)
            break
        if self.assumes and not self.generators:
            raise InputError(
                f"the symmetries may generate {MOST_ELEMENTS:,} permutations, beside any that "
                "exchange just two variables; give fewer"
            )

    @cached_property
    def network(self) -> list[structure.Node]:
        return structure.network(self.n, self.constraints)

    @cached_property
    def _distinct(self) -> dict[int, Relation]:
        """By position, the reduced constraints that say something new."""
        forms = self.reduction.reduced([constraint.form for constraint in self.constraints])
        first: dict[object, tuple[int, Relation]] = {}
        for position, (form, (_, equal, _)) in enumerate(zip(forms, self.constraints, strict=True)):
            if form:
                first.setdefault(
                    (frozenset(form.items()), equal), (position, Relation(form, equal))
                )
        return dict(first.values())

    def goal(self, top: Form, bottom: Form = UNIT, also: Sequence[Relation] = ()) -> Goal:
        top, bottom, *forms = self.reduction.reduced([top, bottom, *(c.form for c in also)])
        more = (Relation(form, c.equal) for form, c in zip(forms, also, strict=True))
        return Goal(top, bottom, [*self._distinct.values(), *more], self.units)

    def whole_rows(self, most: int = _SETTINGS.small) -> Array | None:
        """All of Shannon's inequalities, if they have at most so many columns."""
        if self.known_rows is None and most > self.more_columns_than:
            self.more_columns_than = most
            if (columns := self.reduction.all_columns(most)) is not None:
                self.known_rows = self.reduction.distinct(self.reduction.elemental_rows(columns))[0]
        return self.known_rows

    def solved_whole(self, goal: Goal, ceiling: float = np.inf) -> tuple[Programme, Outcome]:
        assert self.known_rows is not None
        programme = Programme(self.reduction, goal, ceiling)
        programme.add(self.known_rows)
        return programme, programme.solve()

    def polymatroids(self, top: Form, also: Sequence[Relation]) -> Iterator[Polymatroid]:
        """Of about the least ``top`` under the constraints and ``also``, from all the rows."""
        programme, outcome = self.solved_whole(self.goal(top, UNIT, also))
        return vertices(programme) if outcome is Outcome.OPTIMAL else iter(())

    def _cone(self, rows: Array, forms: Sequence[Form], more: Sequence[Step] = ()) -> Cone:
        given = list(more)
        for position, (_, equal, _) in self._distinct.items():
            form = self.constraints[position].form
            given += [Step(w, "constraint", position, form) for w in ((1, -1) if equal else (1,))]
        if rows is not self.known_rows:  # a programme holds each of its sets at 0 or above
            named = {
                s for form in [*forms, *(step.form for step in given)] for s in form.entropies()
            }
            sets = np.r_[
                np.array(sorted(named), np.uint64), self.reduction.columns_of_rows(rows).ravel()
            ]
            rows = np.r_[rows, rows_of(sets, 0 * sets, Kind.MONOTONE)]
        return Cone(self.reduction, rows, given, forms, self.units)

    def proof(self, claim: Form, rows: Array, non_shannon: bool = False) -> list[Step] | None:
        """Steps that add up to ``claim``. None says only that none were found."""
        if non_shannon and not 4 <= self.n <= _SETTINGS.most_for_non_shannon:
            return None
        more = non_shannon_steps(self.n) if non_shannon else ()
        steps = self._cone(rows, [claim], more).proof(claim)
        if steps is None:
            return None
        if self.n > _SETTINGS.most_unreduced:
            steps = self._shortened(claim, steps)
        return lifted(steps, claim, self.reduction)

    def _shortened(self, claim: Form, steps: list[Step]) -> list[Step]:
        """One row on the proof's own sets can often do the work of several."""
        subsets = own_subsets(claim)
        while True:
            own = rows_of_steps(steps)
            named = [variables for step in steps for variables in step.form.entropies()]
            columns = np.unique(self.reduction.columns(np.array(subsets + named, np.uint64)))
            rows = self.reduction.rows_among(columns, _SETTINGS.most_pairs)
            if (own[:, 2] == Kind.INDEPENDENT).any():
                from entrolab.prover.separation import Structure, separated

                families = Structure.of(self.reduction, self.network).families
                rows[separated(rows, families), 2] = Kind.INDEPENDENT
            rows = np.r_[own, rows]
            other = self._cone(rows, [claim]).proof(claim)
            if other is None or len(rows_of_steps(other)) >= len(own):
                return steps
            steps = other

    def best_value(self, top: Form, bottom: Form, rows: Array) -> Form | None:
        """The largest b for which these rows prove top − b·bottom ≥ 0."""
        return self._cone(rows, [top, bottom]).bound(top, bottom)

    def whole_proof(self, claim: Form) -> list[Step] | None:
        """Once all rows are known."""
        assert self.known_rows is not None
        return self.proof(claim, self.known_rows)

    def whole_bound(self, top: Form, bottom: Form) -> Bound | None:
        """``best_value`` with its proof, once all rows are known."""
        assert self.known_rows is not None
        value = self.best_value(top, bottom, self.known_rows)
        proof = None if value is None else self.whole_proof(excess(top, bottom, value))
        return None if value is None or proof is None else Bound(value, proof)

    def require_no_contradiction(self, rows: Array) -> None:
        """Constraints that contradict each other would prove anything."""
        if (steps := self.proof(-UNIT, rows)) is not None:
            used = (self.constraints[s.about].statement for s in steps if s.kind == "constraint")
            listed = "; ".join(self.question.given[statement] for statement in dict.fromkeys(used))
            implied = {_PREMISES[step.kind] for step in steps if step.kind in _PREMISES}
            also = f", with the given {' and '.join(sorted(implied))}" if implied else ""
            raise InputError(
                f"these constraints contradict each other, or Shannon's inequalities: "
                f"{listed:.400}{also}"
            )


def own_subsets(form: Form) -> list[int]:
    """Every set of the form's variables, if they are few; and at least the empty one."""
    variables, subsets = reduce(or_, form.entropies(), 0), [0]
    for v in members(variables if variables.bit_count() <= _SETTINGS.most_unreduced else 0):
        subsets += [subset | 1 << v for subset in subsets]
    return subsets


def excess(top: Form, bottom: Form, value: Form) -> Form:
    """top − value·bottom. Only a rational can multiply a bottom that is not 1."""
    return top - (value if bottom == UNIT else bottom * value.get(ONE, 0))


@cache
def _unreduced_rows(n: int) -> Array:
    return Reduction(n).elemental_rows(np.arange(2**n, dtype=np.uint64))
