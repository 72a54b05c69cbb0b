"""What a proof may use beside the constraints themselves: functions, symmetries and a network."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from entrolab.checkers.verdict import Claims, Refuted
from entrolab.data.questions.expressions import Question
from entrolab.data.questions.permutations import Permutation, read_permutation
from entrolab.information.forms import Form, Key, Log, as_quantity, members, set_of


def mutual(left: int, right: int, given: int) -> Form:
    """I(left; right | given), which is H(left | given) if the two are one."""
    return Form.of([(left | given, 1), (right | given, 1), (left | right | given, -1), (given, -1)])


class Premises:
    """Making it checks that the constraints have the symmetries and the network that are claimed.

    Attributes:
        zeros: The (left, right, given) of each information that a constraint says is 0.
        assumed: Permutations that the user has said keep every entropy, if the run relies on that.
    """

    def __init__(self, question: Question, claims: Claims) -> None:
        self.question, self.n = question, len(question.variables)
        self.zeros, self.limits = _sorted_constraints(question)
        self.generators = self._read(claims.get("symmetries", []))
        self.assumed = self._read(claims.get("assumptions", []))
        if self.assumed and self.assumed != self.generators:
            raise Refuted("the assumptions are not the symmetries that are used")
        if not set(self.assumed) <= set(self._read(claims.get("symmetry", []))):
            raise Refuted("a symmetry is assumed that was not given")

        self.rules = {(given, left) for left, right, given in self.zeros if left == right}
        pending = list(self.rules) if self.assumed else []
        for rule in pending:
            images = {(_image(rule[0], g), _image(rule[1], g)) for g in self.assumed} - self.rules
            self.rules |= images
            pending += images
        self.closures: dict[int, int] = {}
        if not self.assumed:
            self._check_symmetries()
        self.parents = self._checked_network(claims.get("network", []))

    def _read(self, texts: Sequence[str]) -> list[Permutation]:
        return [read_permutation(t, self.question.variables, self.question.unknowns) for t in texts]

    def closure(self, variables: int) -> int:
        """With all that is a function of them."""
        if variables not in self.closures:
            closed, before = variables, -1
            while closed != before:
                before = closed
                for given, values in self.rules:
                    if given & closed == given:
                        closed |= values
            self.closures[variables] = closed
        return self.closures[variables]

    def _moved(self, form: Form, permutation: Sequence[int]) -> Form:
        """The form's image, in closed sets."""
        unknowns = self.question.unknowns

        def moved(key: Key) -> Key:
            if isinstance(key, Log):
                return key
            if isinstance(key, str):
                return unknowns[permutation[self.n + unknowns.index(key)] - self.n]
            closed = self.closure(_image(key, permutation))
            return 0 if closed == self.closure(0) else closed

        return Form.of((moved(key), c) for key, c in form.items())

    @cached_property
    def _identity(self) -> range:
        return range(self.n + len(self.question.unknowns))

    def _check_symmetries(self) -> None:
        """Then the image of a solution is a solution, and so is the average of its images."""

        def images(permutation: Sequence[int]) -> set[frozenset[Any]]:
            forms = (self._moved(form, permutation) for form in self.limits)
            return {frozenset((form / form.size()).items()) for form in forms if form}

        known = images(self._identity) if self.generators else set()
        for number, g in enumerate(self.generators, 1):
            lost = any(_image(values, g) & ~self.closure(_image(x, g)) for x, values in self.rules)
            if lost or not images(g) <= known:
                raise Refuted(f"the constraints do not have symmetry {number}")

    def require_symmetric(self, claim: Form) -> None:
        """Averaging must leave the claim's value as it is, unless the symmetry is assumed."""
        for number, g in enumerate([] if self.assumed else self.generators, 1):
            if self._moved(claim, g) != self._moved(claim, self._identity):
                raise Refuted(f"the claim does not have symmetry {number}")

    @cached_property
    def _group(self) -> Any:
        from sympy.combinatorics import Permutation as Element
        from sympy.combinatorics import PermutationGroup

        return PermutationGroup([Element(g[: self.n]) for g in [self._identity, *self.generators]])

    def maps_onto(self, source: int, target: int, permutation: Sequence[int]) -> bool:
        """Whether the permutation is of the group, and takes one closure to the other."""
        from sympy.combinatorics import Permutation as Element

        if sorted(permutation) != list(range(self.n)):
            return False
        image = _image(self.closure(source), permutation)
        return self.closure(image) == self.closure(target) and Element(permutation) in self._group

    def orbit(self, unknown: str) -> set[str]:
        points = [self.n + self.question.unknowns.index(unknown)]
        for point in points:
            points += {g[point] for g in self.generators} - set(points)
        return {self.question.unknowns[point - self.n] for point in points}

    def _checked_network(self, nodes: Sequence[str]) -> dict[int, int]:
        """Given its parents, a node must be independent of the earlier ones by a constraint."""
        parents, earlier = {}, 0
        for text in nodes:
            name, _, listed = text.partition(":")
            v = self.question.variables.index(name)
            given = set_of(map(self.question.variables.index, listed.replace(",", " ").split()))
            if v in parents or given & ~earlier or not self._screens(v, given, earlier & ~given):
                raise Refuted(f"no constraint makes {name} a node of the network, with its parents")
            parents[v], earlier = given, earlier | 1 << v
        if nodes and len(parents) < self.n:
            raise Refuted("the network leaves a variable out")
        return parents

    def _screens(self, v: int, given: int, others: int) -> bool:
        """I(A;B|C) = 0 gives I(v; others | given) = 0 by decomposition and weak union."""
        if not others or self.closure(given) >> v & 1:
            return True
        return any(
            a >> v & 1 and not others & ~b and not c & ~given and not given & ~(a | b | c)
            for left, right, c in self.zeros
            for a, b in ((left, right), (right, left))
        )

    def separates(self, left: int, right: int, given: int) -> bool:
        """By d-separation, which holds in every polymatroid of the network (Verma and Pearl)."""
        import networkx as nx

        graph = nx.DiGraph((p, v) for v, parents in self.parents.items() for p in members(parents))
        graph.add_nodes_from(self.parents)
        disjoint = not (left & right or (left | right) & given)
        parts = (set(members(part)) for part in (left, right, given))
        return bool(self.parents) and disjoint and nx.is_d_separator(graph, *parts)


def _image(variables: int, permutation: Sequence[int]) -> int:
    return set_of(permutation[v] for v in members(variables))


def _sorted_constraints(question: Question) -> tuple[list[tuple[int, int, int]], list[Form]]:
    """The informations that are 0; and forms that are not negative just if all constraints hold.

    The informations of one statement are taken together, since all are 0 if their sum is.
    """
    zeros: list[tuple[int, int, int]] = []
    limits, sums = [], defaultdict[int, Form](Form)
    for form, equal, statement in question.constraints:
        scale, parts = as_quantity(form) or (0, (0, 0, 0))
        if scale and (equal or scale < 0) and mutual(*parts) * scale == form:
            zeros.append(parts)
            sums[statement] -= mutual(*parts)
        else:
            limits += [form, -form] if equal else [form]
    return zeros, [*limits, *sums.values()]
