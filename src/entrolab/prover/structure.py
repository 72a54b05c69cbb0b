"""What constraints say outright: which variables are functions of which, and a Bayesian network."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from operator import or_
from typing import NamedTuple

from entrolab.information.forms import Quantity, Relation, as_quantity, members

_FEW_SOURCES = 3  # beside the first


class Node(NamedTuple):
    """Given its parents, the variable is independent of all the earlier nodes."""

    variable: int
    parents: int
    determined: bool  # it is a function of its parents


def vanishing(constraint: Relation) -> Quantity | None:
    """The entropy or mutual information that the constraint says is 0, if it says only that."""
    found = as_quantity(constraint.form)
    return found[1] if found and (constraint.equal or found[0] < 0) else None


def dependences(constraints: Sequence[Relation]) -> dict[int, int]:
    """For sets of variables, the variables that are said to be functions of them."""
    rules: dict[int, int] = {}
    for left, right, given in filter(None, map(vanishing, constraints)):
        if left == right:
            rules[given] = rules.get(given, 0) | left
    return rules


def network(n: int, constraints: Sequence[Relation]) -> list[Node]:
    """A network, parents first, in which each node's independence follows from one constraint.

    The last node is chosen first. One that no constraint describes has all the earlier ones as
    parents, so there always is a network, and it may leave constraints out. Of a few greedy
    choices, that with the fewest parents of random nodes is taken.
    """
    quantities = list(filter(None, map(vanishing, constraints)))
    found = (_peeled(n, quantities, *signs) for signs in product((1, -1), repeat=2))
    return min(
        found, key=lambda nodes: sum(o.parents.bit_count() for o in nodes if not o.determined)
    )


def _peeled(n: int, quantities: list[Quantity], few_parents: int, functions: int) -> list[Node]:
    """The signs say whether ``functions``, and of them those with ``few_parents``, go first."""
    nodes, remaining = [], (1 << n) - 1
    while remaining:
        options = [node for q in quantities for node in _last_nodes(q, remaining)]
        # Taking a variable that is a condition would lose that independence.
        open_ = (
            q
            for q in quantities
            if q.left != q.right and q.left & remaining and q.right & remaining
        )
        conditions = reduce(or_, (q.given for q in open_ if not q.given & ~remaining), 0)
        last = (remaining & ~conditions or remaining).bit_length() - 1
        node = min(
            options,
            key=lambda o: (
                conditions >> o.variable & 1,
                -functions * o.determined,
                (few_parents if o.determined else 1) * o.parents.bit_count(),
                -o.variable,
            ),
            default=Node(last, remaining & ~(1 << last), False),
        )
        nodes.append(node)
        remaining &= ~(1 << node.variable)
    return nodes[::-1]


def has_independences(nodes: Sequence[Node]) -> bool:
    """Enough to be worth tests of d-separation, which a few sources and their functions are not."""
    random = [n for k, n in enumerate(nodes) if not n.determined and n.parents.bit_count() < k]
    return len(random) > _FEW_SOURCES or any(node.parents for node in random)


def _last_nodes(zero: Quantity, remaining: int) -> Iterator[Node]:
    left, right, given = zero
    if given & ~remaining:
        return
    if left == right:
        yield from (Node(v, given, True) for v in members(left & remaining))
    elif not remaining & ~(left | right | given):
        for side, other in ((left, right), (right, left)):
            for v in members(side & remaining if other & remaining else 0):
                yield Node(v, given | side & remaining & ~(1 << v), False)
