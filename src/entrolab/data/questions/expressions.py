"""What a question about entropies means: linear forms, and the words in which it is read back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any, NamedTuple, TypeVar

import lark
import numpy as np
from lark import Token

from entrolab.data.questions import variables as naming
from entrolab.data.questions.statements import (
    Statement,
    located,
    read_statements,
    require_one_reading,
)
from entrolab.errors import InputError
from entrolab.information.forms import Form, Relation
from entrolab.information.vectors import MAX_VARIABLES, subsets

MOST_CONSTRAINTS, MOST_WORDS = 500, 300
_MOST_LETTERS = 100  # in a word
_MOST_DIGITS = 100  # in a coefficient, which products would otherwise let grow without end
_LARGEST_COEFFICIENT = 10**_MOST_DIGITS

Item = TypeVar("Item")
Group = frozenset[int]
Terms = dict[Group, Fraction | int]
"""The coefficient of each joint entropy. That of the empty group is the constant."""
_CONSTANT: Group = frozenset()


class Quotient(NamedTuple):
    """An objective. One that is no ratio has the constant 1 at the bottom."""

    top: Form
    bottom: Form


class _Ratio(NamedTuple):
    top: Terms
    bottom: Terms


_Value = Terms | _Ratio


@dataclass(frozen=True)
class Question:
    """``claims`` is empty for an expression, and ``objective`` is None for a statement."""

    variables: list[str]
    objective: Quotient | None
    claims: list[Relation]
    constraints: list[Relation]
    wording: str  # of the claim or the objective, as it was understood
    given: list[str]  # likewise, of each constraint

    def lines(self, verb: str) -> dict[str, str]:
        """Labelled lines for the top of an answer; ``verb`` labels the question itself."""
        lines = {verb: self.wording}
        for number, text in enumerate(self.given, 1):
            lines["given" if len(self.given) == 1 else f"given {number}"] = text
        return lines | {"variables": ", ".join(self.variables)}


def read_question(
    text: str,
    given: Sequence[str],
    variables: Sequence[str] | None,
    statement: bool,
    asking: bool = False,
) -> Question:
    """What the texts mean, as linear forms in the joint entropies.

    Args:
        text: The claims if ``statement``, and otherwise the objective.
        given: The constraints. Each text may hold several.
        variables: The names, in order. If there are none, they are found and sorted.
        asking: Whether the user is asking now, so that a text with two readings is refused.
    """
    asked, *rest = read_statements([text, *given[: MOST_CONSTRAINTS + 1]], objective=not statement)
    constraints = [part for parts in rest for part in parts]
    if len(constraints) > MOST_CONSTRAINTS:
        raise InputError(f"there are more than {MOST_CONSTRAINTS} constraints")
    statements = [*asked, *constraints]
    if asking:
        for part in statements:
            require_one_reading(part)
        naming.require_unmerged({str(word) for _, row in _name_lists(statements) for word in row})
    declared = [naming.plain(name) for name in variables or ()]
    meanings = _meanings(statements, declared, counted=not statement)
    used = {name for names in meanings.values() for name in names}
    order = declared or sorted(used, key=naming.natural_order)
    if not 0 < len(order) <= MAX_VARIABLES or len(set(order)) < len(order):
        raise InputError(
            f"a question needs 1 to {MAX_VARIABLES} different variables, "
            f"not {len(order)}: {', '.join(order):.200}"
        )
    groups = {word: frozenset(map(order.index, names)) for word, names in meanings.items()}
    meaning, words = _Meaning(len(order), groups), _Wording(meanings)
    relations = meaning.relations(constraints)
    return Question(
        variables=order,
        objective=None if statement else meaning.objective(asked[0]),
        claims=meaning.relations(asked) if statement else [],
        constraints=relations,
        wording="; ".join(map(words.of, asked)),
        given=[words.of(part) for part in constraints],
    )


@contextmanager
def _at(text: str, position: int | None) -> Iterator[None]:
    """An ``InputError`` inside points to that place in the text."""
    try:
        yield
    except InputError as error:
        raise type(error)(located(text, position or 0, str(error))) from None


def _name_lists(statements: list[Statement]) -> list[tuple[str, list[Token]]]:
    """Each list of variables, such as X,Y, after the text of its statement."""
    return [
        (text, [word for word in node.children if isinstance(word, Token)])
        for text, tree in statements
        for node in tree.find_data("names")
    ]


def _meanings(
    statements: list[Statement], declared: list[str], counted: bool
) -> dict[str, list[str]]:
    """The variables that each word stands for."""
    lists = _name_lists(statements)
    words = {naming.plain(token) for _, row in lists for token in row}
    if len(words) > MOST_WORDS or max(map(len, words), default=0) > _MOST_LETTERS:
        raise InputError(
            f"a question may have {MOST_WORDS} different words of {_MOST_LETTERS} letters"
        )
    alone = {naming.plain(row[0]) for _, row in lists if len(row) == 1}
    meanings: dict[str, list[str]] = {}
    seen = set()
    for text, row in lists:
        names = [naming.plain(token) for token in row]
        for token, word in zip(row, names, strict=True):
            beside = frozenset(names) - {word}
            if (token, beside) in seen:
                continue
            seen.add((token, beside))
            with _at(text, token.start_pos):
                if declared:
                    meanings[str(token)] = naming.spelt_from(word, declared)
                else:
                    meanings[str(token)] = naming.meaning(word, words, beside, counted)
        if not declared:
            _require_commas(text, row, alone)
    if not declared:
        naming.require_distinct({name for names in meanings.values() for name in names})
    return meanings


def _require_commas(text: str, row: list[Token], alone: set[str]) -> None:
    """A space may stand for a comma only between words that are plainly two variables."""
    for left, right in pairwise(row):
        if "," not in text[left.end_pos : right.start_pos]:
            with _at(text, right.start_pos):
                naming.require_apart(naming.plain(left), naming.plain(right), alone)


class _Meaning(lark.visitors.Transformer_NonRecursive[Token, Any]):
    """Expressions become ``Terms`` or a ``_Ratio`` of them, and statements lists of relations.

    From ``names`` on, each method is the grammar's rule of that name, and gets its parts' results.
    """

    def __init__(self, n: int, groups: dict[str, Group]) -> None:
        super().__init__()
        self.groups = groups
        self.order = [*map(frozenset, subsets(n)), _CONSTANT]

    def relations(self, statements: list[Statement]) -> list[Relation]:
        return [relation for statement in statements for relation in self._of(statement)]

    def objective(self, expression: Statement) -> Quotient:
        value = self._of(expression)
        ratio = value if isinstance(value, _Ratio) else _Ratio(value, {_CONSTANT: 1})
        return Quotient(self._form(ratio.top), self._form(ratio.bottom))

    def _of(self, statement: Statement) -> Any:
        try:
            return self.transform(statement.tree)
        except lark.exceptions.VisitError as wrapped:
            with _at(statement.text, wrapped.obj.meta.start_pos):  # type: ignore[union-attr]
                raise wrapped.orig_exc from None

    def _form(self, terms: Terms) -> Form:
        return np.array([Fraction(terms.get(group, 0)) for group in self.order])

    def _zero(self, groups: list[Group], given: Group | None) -> Relation:
        return Relation(self._form(_information(groups, given)), True)

    def names(self, words: list[Token]) -> Group:
        return _CONSTANT.union(*(self.groups[word] for word in words))

    def number(self, parts: list[Token]) -> Terms:
        return {_CONSTANT: Fraction(parts[0])}

    def entropy(self, parts: list[Group | None]) -> Terms:
        return _information(*_conditioned(parts))

    def information(self, parts: list[Group | None]) -> Terms:
        groups, given = _conditioned(parts)
        if not 2 <= len(groups) <= MAX_VARIABLES:
            raise InputError(
                f"I(…) needs 2 to {MAX_VARIABLES} parts with ';' between, as in I(X;Y)"
            )
        return _information(groups, given)

    def negate(self, parts: list[_Value]) -> _Value:
        return _scaled(parts[0], -1)

    def add(self, parts: list[_Value]) -> Terms:
        total = dict(_linear(parts[0]))
        for group, coefficient in _linear(parts[1]).items():
            total[group] = total.get(group, 0) + coefficient
        return total

    def subtract(self, parts: list[_Value]) -> Terms:
        return self.add([parts[0], _scaled(parts[1], -1)])

    def multiply(self, parts: list[_Value]) -> _Value:
        for factor, other in (parts, parts[::-1]):
            if not isinstance(factor, _Ratio) and _is_constant(factor):
                return _scaled(other, factor.get(_CONSTANT, 0))
        raise InputError("a product of entropies is not linear")

    def divide(self, parts: list[_Value]) -> _Value:
        bottom = _linear(parts[1])
        if not any(bottom.values()):
            raise InputError("division by zero")
        if _is_constant(bottom):
            return _scaled(parts[0], 1 / Fraction(bottom[_CONSTANT]))
        return _Ratio(_linear(parts[0]), bottom)

    def relation(self, parts: list[_Value | Token]) -> list[Relation]:
        sides = [part for part in parts if not isinstance(part, Token)]
        signs = [part for part in parts if isinstance(part, Token)]
        relations = []
        for (left, right), sign in zip(pairwise(sides), signs, strict=True):
            if sign in ("<", ">"):
                raise InputError(f"strict inequalities are not supported; write {sign}=")
            terms = self.subtract([right, left] if sign in ("<=", "≤") else [left, right])
            relations.append(Relation(self._form(terms), sign in ("=", "==")))
        return relations

    def chain(self, groups: list[Group]) -> list[Relation]:
        if len(groups) < 3:
            raise InputError("a Markov chain needs three parts; for a function, write Y = f(X)")
        return [
            self._zero([_CONSTANT.union(*groups[:i]), groups[i + 1]], groups[i])
            for i in range(1, len(groups) - 1)
        ]

    def independence(self, parts: list[Group | None]) -> list[Relation]:
        groups, given = _conditioned(parts)
        return [
            self._zero([_CONSTANT.union(*groups[:i]), groups[i]], given)
            for i in range(1, len(groups))
        ]

    def dependence(self, parts: list[Group]) -> list[Relation]:
        value, arguments = parts
        return [self._zero([value], arguments)]


def _conditioned(parts: list[Item | None]) -> tuple[list[Item], Item | None]:
    """A rule's parts before its "|", and the one after it, which is None if there is no "|"."""
    return [part for part in parts[:-1] if part is not None], parts[-1]


def _information(groups: list[Group], given: Group | None) -> Terms:
    """McGill's: H(X) for one group, I(X;Y) for two, and I(X;Y) − I(X;Y|Z) for three."""
    terms: Terms = {}
    for size in range(len(groups) + 1):
        for chosen in combinations(groups, size):
            union = (given or _CONSTANT).union(*chosen)
            terms[union] = terms.get(union, 0) - (-1) ** size
    terms.pop(_CONSTANT, None)  # the entropy of nothing is 0
    return terms


def _is_constant(terms: Terms) -> bool:
    return not any(coefficient for group, coefficient in terms.items() if group)


def _linear(value: _Value) -> Terms:
    if isinstance(value, _Ratio):
        raise InputError("a ratio must be the whole objective, as in (…)/(…)")
    return value


def _scaled(value: _Value, factor: Fraction | int) -> _Value:
    if isinstance(value, _Ratio):
        return _Ratio(_scaled_terms(value.top, factor), value.bottom)
    return _scaled_terms(value, factor)


def _scaled_terms(terms: Terms, factor: Fraction | int) -> Terms:
    if factor.denominator == 1:
        factor = factor.numerator  # integers add far faster
    scaled = {group: factor * coefficient for group, coefficient in terms.items()}
    if any(max(abs(c.numerator), c.denominator) > _LARGEST_COEFFICIENT for c in scaled.values()):
        raise InputError(f"a coefficient has more than {_MOST_DIGITS} digits")
    return scaled


class _Binding(IntEnum):
    """How tightly a phrase holds together."""

    SUM = 0
    PRODUCT = 1
    ATOM = 2


class _Phrase(NamedTuple):
    text: str
    binding: _Binding

    def at(self, binding: _Binding) -> str:
        """In brackets, unless it binds at least so tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


class _Wording(lark.visitors.Transformer_NonRecursive[Token, _Phrase]):
    """A statement in the plainest notation, which has only one reading."""

    def __init__(self, meanings: dict[str, list[str]]) -> None:
        super().__init__()
        self.meanings = meanings

    def of(self, statement: Statement) -> str:
        return self.transform(statement.tree).text

    def names(self, words: list[Token]) -> str:
        return ",".join(name for word in words for name in self.meanings[word])

    def number(self, parts: list[Token]) -> _Phrase:
        return _Phrase(str(parts[0]), _Binding.ATOM)

    def entropy(self, parts: list[str | None]) -> _Phrase:
        return _measure("H", *_conditioned(parts))

    def information(self, parts: list[str | None]) -> _Phrase:
        return _measure("I", *_conditioned(parts))

    def negate(self, parts: list[_Phrase]) -> _Phrase:
        return _Phrase(f"-{parts[0].at(_Binding.ATOM)}", _Binding.PRODUCT)

    def add(self, parts: list[_Phrase]) -> _Phrase:
        return _joined(" + ", parts, _Binding.SUM)

    def subtract(self, parts: list[_Phrase]) -> _Phrase:
        return _joined(" - ", parts, _Binding.SUM)

    def multiply(self, parts: list[_Phrase]) -> _Phrase:
        return _joined("*", parts, _Binding.PRODUCT)

    def divide(self, parts: list[_Phrase]) -> _Phrase:
        return _joined("/", parts, _Binding.PRODUCT)

    def relation(self, parts: list[_Phrase | str]) -> _Phrase:
        signs = {"≤": "<=", "≥": ">=", "==": "="}
        words = (
            part.text if isinstance(part, _Phrase) else signs.get(part, part) for part in parts
        )
        return _Phrase(" ".join(words), _Binding.SUM)

    def chain(self, groups: list[str]) -> _Phrase:
        return _Phrase(" -> ".join(map(_bracketed, groups)), _Binding.SUM)

    def independence(self, parts: list[str | None]) -> _Phrase:
        groups, given = _conditioned(parts)
        independent = " _|_ ".join(map(_bracketed, groups))
        return _Phrase(f"{independent} | {given}" if given else independent, _Binding.SUM)

    def dependence(self, parts: list[str]) -> _Phrase:
        return _Phrase(f"{parts[0]} = f({parts[1]})", _Binding.SUM)


def _measure(letter: str, groups: list[str], given: str | None) -> _Phrase:
    condition = f"|{given}" if given else ""
    return _Phrase(f"{letter}({';'.join(groups)}{condition})", _Binding.ATOM)


def _joined(operator: str, parts: list[_Phrase], binding: _Binding) -> _Phrase:
    """Operators group to the left, so the right part must bind more tightly."""
    left, right = parts
    return _Phrase(left.at(binding) + operator + right.at(_Binding(binding + 1)), binding)


def _bracketed(group: str) -> str:
    return f"({group})" if "," in group else group
