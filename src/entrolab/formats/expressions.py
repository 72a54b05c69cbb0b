"""Information expressions as people type them. The grammar is in expressions.lark."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.resources import files
from itertools import combinations
from typing import Any, NamedTuple

import lark
import numpy as np
from lark import Token, Tree

from entrolab.errors import InputError
from entrolab.information.forms import Form, Relation, joint
from entrolab.information.vectors import MAX_VARIABLES

MOST_CHARACTERS, MOST_CONSTRAINTS = 20_000, 500

_PIECE = r"[A-Z](?:_?\d+)?'*"
_EXPECTED = {"NAME": "a variable", "NUMBER": "a number", "RELATION": "<=, >= or =", "RPAR": "')'"}
_EXPECTED |= {"_H": "H(…)", "_I": "I(…)", "_ARROW": "->", "SEMICOLON": "';'"}


class Quotient(NamedTuple):
    top: Form
    bottom: Form


@dataclass(frozen=True)
class Question:
    """``claims`` is empty for an expression, and ``objective`` is None for a statement."""

    variables: list[str]
    objective: Quotient | None
    claims: list[Relation]
    constraints: list[Relation]


def read_question(
    text: str, given: Sequence[str], variables: Sequence[str] | None, statement: bool
) -> Question:
    """``variables`` declares the names; otherwise they are found, and sorted."""
    if len(given) > MOST_CONSTRAINTS:
        raise InputError(f"there are more than {MOST_CONSTRAINTS} constraints")
    texts, variables = [text, *given], [_plain(name) for name in variables or ()]
    trees = [_parse(t, "statement" if i or statement else "sum") for i, t in enumerate(texts)]
    lists = [
        (t, node.children)
        for t, tree in zip(texts, trees, strict=True)
        for node in tree.find_data("names")
    ]
    meanings = _meanings(lists, variables)
    used = {name for names in meanings.values() for name in names}
    order = list(variables or sorted(used, key=_natural))
    if not 0 < len(order) <= MAX_VARIABLES or len(set(order)) < len(order):
        raise InputError(
            f"a question needs 1 to {MAX_VARIABLES} different variables, "
            f"not {len(order)}: {', '.join(order)[:200]}"
        )
    positions = {word: {order.index(name) for name in names} for word, names in meanings.items()}
    first, *rest = (
        _Meaning(t, len(order), positions).of(tree) for t, tree in zip(texts, trees, strict=True)
    )
    constraints = [relation for relations in rest for relation in relations]
    if statement:
        return Question(order, None, first, constraints)
    whole = first if isinstance(first, Quotient) else Quotient(first, _constant(len(order), 1))
    return Question(order, whole, [], constraints)


@cache
def _parser() -> lark.Lark:
    grammar = files(__package__).joinpath("expressions.lark").read_text("utf-8")
    return lark.Lark(grammar, parser="lalr", start=["statement", "sum"], propagate_positions=True)


def _parse(text: str, start: str) -> Tree[Token]:
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"an expression may have {MOST_CHARACTERS:,} characters, not {len(text):,}"
        )
    try:
        return _parser().parse(text, start)
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        ended = token is not None and token.type == "$END"
        at = len(text.rstrip()) if ended else error.pos_in_stream or 0
        allowed = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
        hints = [hint for name, hint in _EXPECTED.items() if name in allowed]
        found = "it ends too early" if ended else f"unexpected {str(token or text[at])[:20]!r}"
        raise _error(text, at, found + f"; expected {' or '.join(hints)}" * bool(hints)) from None


def _error(text: str, at: int, cause: str) -> InputError:
    start, line = max(0, at - 60), re.sub(r"\s", " ", text)
    return InputError(
        f"column {at + 1}: {cause}\n  {line[start : at + 30]}\n  {' ' * (at - start)}^"
    )


def _natural(name: str) -> list[Any]:
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def _meanings(lists: list[tuple[str, Any]], declared: Sequence[str] | None) -> dict[str, list[str]]:
    """The variables that each word stands for: itself, or names that were run together.

    A word none of whose pieces occurs elsewhere is one variable, since it makes no difference.
    """
    words = {_plain(word) for _, row in lists for word in row}
    pieces = {word: _pieces(word, declared) for word in words}
    spelt_out = any(len(row) > 1 for _, row in lists)
    long_names = any(len(word) > 1 and not re.fullmatch(f"({_PIECE})+", word) for word in words)
    meanings = {}
    for text, row in lists:
        for token in row:
            own = pieces[word := _plain(token)]
            if declared and not own:
                raise _error(text, token.start_pos, f"{word} is not made of the declared variables")
            others = {piece for other in words - {word} for piece in pieces[other]}
            capitals = re.fullmatch(f"({_PIECE})+", word)
            short = not word.islower() or max(map(len, words)) <= 4 or set(own) <= words
            shared = (others if capitals else words if short else set()) & set(own)
            meanings[str(token)] = own if declared or shared else [word]
            if declared or len(own) < 2 or not shared:
                continue
            beside = {p for other in row if other is not token for p in pieces[_plain(other)]}
            unsure = (spelt_out or long_names) and not set(own) <= words
            if not capitals or unsure or beside & set(own) or len(set(own)) < len(own):
                cause = (
                    f"{word} could be one variable or {', '.join(own)}; "
                    "separate them with commas, or list the names with --variables"
                )
                raise _error(text, token.start_pos, cause)
    claimed = {
        name
        for text, row in lists
        if text == lists[0][0]
        for word in row
        for name in meanings[word]
    }
    for name in sorted({name for names in meanings.values() for name in names} - claimed):
        if not declared and (twins := [n for n in claimed if n.casefold() == name.casefold()]):
            raise InputError(
                f"{name} and {twins[0]} differ only in case; if both are meant, use --variables"
            )
    return meanings


def _plain(word: str) -> str:
    """X₁ is X1, and X_{1} is X_1."""
    return re.sub("[{}]", "", unicodedata.normalize("NFKC", word))


def _pieces(word: str, declared: Sequence[str] | None) -> list[str]:
    if not declared:
        piece = r"[^\W\d_](?:_?\d+)?'*" if word.islower() else r"[A-ZΑ-Ω][^A-ZΑ-Ω]*+"
        return re.findall(piece, word) if re.fullmatch(f"({piece})+", word) else [word]
    if word in declared:
        return [word]
    ways: list[list[list[str]]] = [[[]]]  # up to two ways to spell each prefix
    for end in range(1, len(word) + 1):
        fitting = (name for name in declared if name and word.endswith(name, 0, end))
        ways.append([[*way, name] for name in fitting for way in ways[end - len(name)]][:2])
    if len(ways[-1]) > 1:
        raise InputError(f"{word} could be {' or '.join(','.join(way) for way in ways[-1])}")
    return ways[-1][0] if ways[-1] else []


def _constant(n: int, value: Fraction | int) -> Form:
    return np.array([Fraction(0)] * (2**n - 1) + [Fraction(value)])


class _Meaning(lark.visitors.Transformer_NonRecursive[Token, Any]):
    def __init__(self, text: str, n: int, positions: dict[str, set[int]]) -> None:
        super().__init__()
        self.text, self.n, self.positions = text, n, positions

    def of(self, tree: Tree[Token]) -> Any:
        try:
            return self.transform(tree)
        except lark.exceptions.VisitError as wrapped:
            if not isinstance(cause := wrapped.orig_exc, InputError):
                raise
            raise _error(self.text, wrapped.obj.meta.start_pos, str(cause)) from None  # type: ignore[union-attr]

    def names(self, words: list[Token]) -> set[int]:
        return set().union(*(self.positions[word] for word in words))

    def number(self, parts: list[Token]) -> Form:
        return _constant(self.n, Fraction(parts[0]))

    def entropy(self, parts: list[Any]) -> Form:
        given = parts[1] or set()
        return joint(self.n, parts[0] | given) - joint(self.n, given)

    def information(self, parts: list[Any]) -> Form:
        """McGill's multivariate information, in which I(X;Y;Z) = I(X;Y) − I(X;Y|Z)."""
        *groups, given = parts
        if not 2 <= len(groups) <= MAX_VARIABLES:
            raise InputError(
                f"I(…) needs 2 to {MAX_VARIABLES} parts with ';' between, as in I(X;Y)"
            )
        signed = (
            (-1) ** (size + 1) * self.entropy([set().union(*chosen), given])
            for size in range(1, len(groups) + 1)
            for chosen in combinations(groups, size)
        )
        return sum(signed, _constant(self.n, 0))

    def negate(self, parts: list[Any]) -> Any:
        return self.multiply([_constant(self.n, -1), parts[0]])

    def add(self, parts: list[Any]) -> Form:
        return _linear(parts[0]) + _linear(parts[1])

    def subtract(self, parts: list[Any]) -> Form:
        return _linear(parts[0]) - _linear(parts[1])

    def multiply(self, parts: list[Any]) -> Any:
        for factor, other in (parts, parts[::-1]):
            if not isinstance(factor, Quotient) and not factor[:-1].any():
                return _scaled(other, lambda form: form * factor[-1])  # noqa: B023
        raise InputError("a product of entropies is not linear")

    def divide(self, parts: list[Any]) -> Any:
        bottom = _linear(parts[1])
        if not bottom.any():
            raise InputError("division by zero")
        if bottom[:-1].any():
            return Quotient(_linear(parts[0]), bottom)
        return _scaled(parts[0], lambda form: form / bottom[-1])

    def relation(self, parts: list[Any]) -> list[Relation]:
        relations = []
        for left, sign, right in zip(parts[:-2:2], parts[1::2], parts[2::2], strict=True):
            if sign in ("<", ">"):
                raise InputError(f"strict inequalities are not supported; write {sign}=")
            form = self.subtract([right, left] if sign in ("<=", "≤") else [left, right])
            relations.append(Relation(form, sign in ("=", "==")))
        return relations

    def chain(self, groups: list[set[int]]) -> list[Relation]:
        if len(groups) < 3:
            raise InputError("a Markov chain needs three parts; for a function, write Y = f(X)")
        steps = range(1, len(groups) - 1)
        parts = ([set().union(*groups[:i]), groups[i + 1], groups[i]] for i in steps)
        return [Relation(self.information(part), True) for part in parts]

    def independence(self, parts: list[Any]) -> list[Relation]:
        *groups, given = parts
        pairs = ([set().union(*groups[:i]), groups[i], given] for i in range(1, len(groups)))
        return [Relation(self.information(pair), True) for pair in pairs]

    def dependence(self, parts: list[Any]) -> list[Relation]:
        return [Relation(self.entropy(parts), True)]


def _linear(part: Any) -> Form:
    if isinstance(part, Quotient):
        raise InputError("a ratio must be the whole objective, as in (…)/(…)")
    return part


def _scaled(part: Any, change: Callable[[Form], Form]) -> Any:
    form = change(part.top if isinstance(part, Quotient) else part)
    if any(max(abs(c.numerator), c.denominator) > 10**100 for c in form):
        raise InputError("a coefficient has more than 100 digits")
    return Quotient(form, part.bottom) if isinstance(part, Quotient) else form
