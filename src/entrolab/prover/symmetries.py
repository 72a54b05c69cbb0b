"""Finds the permutations of variables and unknowns that leave a question as it is."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from entrolab.data.questions.permutations import Permutation
from entrolab.information.forms import Form, Key, Log, Relation, members
from entrolab.prover.groups import image_of
from entrolab.prover.structure import dependences, vanishing

Fact = tuple[Hashable, frozenset[tuple[Key, object]]]
"""A label, and terms, which a symmetry must take to the terms of a fact with that label."""


@dataclass(frozen=True)
class Facts:
    """A question, in a shape that does not depend on the order in which it was typed."""

    n: int
    unknowns: Sequence[str]
    facts: frozenset[Fact]

    @classmethod
    def of(
        cls,
        n: int,
        unknowns: Sequence[str],
        constraints: Sequence[Relation],
        fixed: Sequence[Form],
        closed: Callable[[Sequence[Form]], list[Form]],
    ) -> "Facts":
        """Each form of ``fixed`` must stay itself; ``closed`` applies the functions to forms."""
        facts: set[Fact] = {(k, frozenset(form.items())) for k, form in enumerate(closed(fixed))}
        for given, determined in dependences(constraints).items():
            pairs = ({(given, "from"), (1 << v, "to")} for v in members(determined))
            facts |= {("function", frozenset(pair)) for pair in pairs}
        # The parts of indep(X,Y,Z) or of a chain are 0 if their sum is, and only it is symmetric.
        sums: dict[int, Form] = defaultdict(Form)
        others = []
        for constraint in constraints:
            if zero := vanishing(constraint):
                sums[constraint.statement] += zero.form()
            else:
                others += constraint.sides()
        for form in filter(None, closed([*others, *(-total for total in sums.values())])):
            facts.add(("not negative", frozenset((form / form.size()).items())))
        return cls(n, unknowns, frozenset(facts))

    def allow(self, permutation: Permutation) -> bool:
        """Whether it is a symmetry. It has the variables' images, and then the unknowns'."""

        def moved(key: Key) -> Key:
            if isinstance(key, str):
                return self.unknowns[permutation[self.n + self.unknowns.index(key)] - self.n]
            return key if isinstance(key, Log) else image_of(key, permutation)

        images = (
            (label, frozenset((moved(k), c) for k, c in terms)) for label, terms in self.facts
        )
        return all(image in self.facts for image in images)

    def symmetries(self) -> list[Permutation]:
        """Generators of them all: the automorphisms of a coloured graph, which bliss finds."""
        from igraph import Graph

        points: list[Hashable] = [*(("variable", v) for v in range(self.n)), *self.unknowns]
        vertex = {point: number for number, point in enumerate(points)}
        colours: list[Hashable] = [*["variable"] * self.n, *["unknown"] * len(self.unknowns)]
        edges: list[tuple[int, int]] = []

        def added(colour: Hashable, *neighbours: int) -> int:
            edges.extend((len(colours), neighbour) for neighbour in neighbours)
            colours.append(colour)
            return len(colours) - 1

        # In an order that is the same in every process.
        for label, terms in sorted(((a, sorted(b, key=repr)) for a, b in self.facts), key=repr):
            fact = added(("fact", label))
            for key, coefficient in terms:
                if key not in vertex:
                    is_set = isinstance(key, int)
                    vertex[key] = added("set", *members(key)) if is_set else added(key)  # type: ignore[arg-type]
                added(("term", coefficient), fact, vertex[key])
        numbers = {colour: number for number, colour in enumerate(dict.fromkeys(colours))}
        found = Graph(len(colours), edges).automorphism_group(color=[numbers[c] for c in colours])
        generators = (tuple(generator[: len(points)]) for generator in found)
        return [g for g in generators if g != tuple(range(len(points)))]
