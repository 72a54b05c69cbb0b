"""From a statement's syntax tree to linear forms."""

from fractions import Fraction
from functools import reduce
from itertools import combinations, pairwise
from operator import or_
from typing import Any, NamedTuple

import lark
from lark import Token

from entrolab.data.questions.statements import Statement, at, conditioned
from entrolab.data.questions.variables import EMPTY, plain
from entrolab.errors import InputError
from entrolab.information.forms import ONE, Form, Rational, Relation, logarithm

_MOST_PARTS = 8  # of I(…;…;…), which has a term for each subset of them
_MOST_DIGITS = 100  # in a coefficient, which products would otherwise let grow without end
_LARGEST_COEFFICIENT = 10**_MOST_DIGITS
_MOST_UNDER_LOG = 10**30  # it is factored


class Quotient(NamedTuple):
    """An objective. One that is no ratio has the constant 1 at the bottom."""

    top: Form
    bottom: Form


_Value = Form | Quotient


class Meaning(lark.visitors.Transformer_NonRecursive[Token, Any]):
    """Expressions become a form or a quotient of two, and statements lists of relations.

    From ``names`` on, each method is the grammar's rule of that name, and gets its parts' results.
    """

    def __init__(self, sets: dict[str, int], units: str) -> None:
        super().__init__()
        self.sets, self.units = sets, units

    def relations(self, statements: list[Statement]) -> list[Relation]:
        numbered = enumerate(map(self._of, statements))
        return [r._replace(statement=number) for number, relations in numbered for r in relations]

    def objective(self, expression: Statement) -> Quotient:
        value = self._of(expression)
        return value if isinstance(value, Quotient) else Quotient(value, Form({ONE: 1}))

    def _of(self, statement: Statement) -> Any:
        try:
            return self.transform(statement.tree)
        except lark.exceptions.VisitError as wrapped:
            with at(statement.text, getattr(wrapped.obj.meta, "start_pos", 0)):  # type: ignore[union-attr]
                raise wrapped.orig_exc from None

    def names(self, words: list[Token]) -> int:
        return reduce(or_, (self.sets[word] for word in words if word != EMPTY), 0)

    def number(self, parts: list[Token]) -> Form:
        return Form({ONE: 1}) * Fraction(parts[0])

    def unknown(self, parts: list[Token]) -> Form:
        return Form({plain(parts[0]): 1})

    def logarithm(self, parts: list[_Value | Token]) -> Form:
        value = _number(self.number(parts) if isinstance(parts[0], Token) else parts[0])  # type: ignore[arg-type]
        if value is None or value <= 0:
            raise InputError("log needs a positive number, such as an alphabet's size")
        if max(value.numerator, value.denominator) > _MOST_UNDER_LOG:
            raise InputError("the number under log has more than 30 digits")
        return logarithm(value.numerator, self.units) - logarithm(value.denominator, self.units)

    def entropy(self, parts: list[int | None]) -> Form:
        return _information(*conditioned(parts))

    def information(self, parts: list[int | None]) -> Form:
        groups, given = conditioned(parts)
        if not 2 <= len(groups) <= _MOST_PARTS:
            raise InputError(f"I(…) needs 2 to {_MOST_PARTS} parts with ';' between, as in I(X;Y)")
        return _information(groups, given)

    def negate(self, parts: list[_Value]) -> _Value:
        return _scaled(parts[0], -1)

    def add(self, parts: list[_Value]) -> Form:
        return _linear(parts[0]) + _linear(parts[1])

    def subtract(self, parts: list[_Value]) -> Form:
        return _linear(parts[0]) - _linear(parts[1])

    def multiply(self, parts: list[_Value]) -> _Value:
        for factor, other in (parts, parts[::-1]):
            if (number := _number(factor)) is not None:
                return _scaled(other, number)
        if names := [name for part in parts if isinstance(part, Form) for name in part.unknowns()]:
            raise InputError(
                f"this product is not linear, since {names[0]}, outside H( ) and I( ), is an "
                f'unknown; for a number, add --given "{names[0]} = 4"'
            )
        raise InputError("a product of entropies or logarithms is not linear")

    def divide(self, parts: list[_Value]) -> _Value:
        bottom = _linear(parts[1])
        if not bottom:
            raise InputError("division by zero")
        if number := _number(bottom):
            return _scaled(parts[0], 1 / Fraction(number))
        if bottom.is_constant():
            raise InputError("a logarithm cannot be a divisor; multiply the other terms by it")
        return Quotient(_linear(parts[0]), bottom)

    def relation(self, parts: list[_Value | Token]) -> list[Relation]:
        sides = [part for part in parts if not isinstance(part, Token)]
        signs = [part for part in parts if isinstance(part, Token)]
        relations = []
        for (left, right), sign in zip(pairwise(sides), signs, strict=True):
            if sign in ("<", ">"):
                raise InputError(f"strict inequalities are not supported; write {sign}=")
            form = self.subtract([right, left] if sign in ("<=", "≤") else [left, right])
            relations.append(Relation(form, sign in ("=", "==")))
        return relations

    def chain(self, groups: list[int]) -> list[Relation]:
        if len(groups) < 3:
            raise InputError("a Markov chain needs three parts; for a function, write Y = f(X)")
        return [
            _zero([reduce(or_, groups[:i]), groups[i + 1]], groups[i])
            for i in range(1, len(groups) - 1)
        ]

    def independence(self, parts: list[int | None]) -> list[Relation]:
        groups, given = conditioned(parts)
        return [_zero([reduce(or_, groups[:i]), groups[i]], given) for i in range(1, len(groups))]

    def dependence(self, parts: list[int]) -> list[Relation]:
        value, arguments = parts
        return [_zero([value], arguments)]

    def equality(self, groups: list[int]) -> list[Relation]:
        """Entropies see only that each is a function of the other."""
        return [_zero([a], b) for pair in pairwise(groups) for a, b in (pair, pair[::-1])]


def _zero(groups: list[int], given: int | None) -> Relation:
    return Relation(_information(groups, given), True)


def _information(groups: list[int], given: int | None) -> Form:
    """McGill's: H(X) for one group, I(X;Y) for two, and I(X;Y) − I(X;Y|Z) for three."""
    return Form.of(
        (reduce(or_, chosen, given or 0), -((-1) ** size))
        for size in range(len(groups) + 1)
        for chosen in combinations(groups, size)
    )


def _number(value: _Value) -> Rational | None:
    """The rational that it is, if it is one."""
    return value.get(ONE, 0) if isinstance(value, Form) and value.keys() <= {ONE} else None


def _linear(value: _Value) -> Form:
    if isinstance(value, Quotient):
        names = list(value.bottom.unknowns())
        hint = f'; if {names[0]} is a number, add --given "{names[0]} = 4"' if names else ""
        raise InputError(f"a ratio must be the whole objective, as in (…)/(…){hint}")
    return value


def _scaled(value: _Value, factor: Rational) -> _Value:
    if isinstance(value, Quotient):
        return Quotient(_linear(_scaled(value.top, factor)), value.bottom)
    scaled = value * factor
    if any(max(abs(c.numerator), c.denominator) > _LARGEST_COEFFICIENT for c in scaled.values()):
        raise InputError(f"a coefficient has more than {_MOST_DIGITS} digits")
    return scaled
