"""The arithmetic of indices: whole numbers, tuples of them, and the ranges of a loop."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import combinations, islice, permutations, product
from typing import Any

from entrolab.errors import InputError

MOST_VALUES = 100_000  # of one range
_LARGEST = 10**30

Value = int | tuple[int, ...]
Scope = Mapping[str, Value]

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


class Unbound(InputError):
    """An index names something that has no value."""


def evaluated(text: str, scope: Scope) -> Any:
    """A number, a tuple, a list of tuples or a truth value.

    >>> evaluated("i mod n + 1", {"i": 5, "n": 5}), evaluated("subsets(1..3, 2)", {})
    (1, [(1, 2), (1, 3), (2, 3)])
    """
    try:
        return _value(_tree(text), scope)
    except InputError:
        raise
    except (SyntaxError, TypeError, LookupError, ArithmeticError, ValueError, RecursionError):
        raise InputError(f"cannot work out the index or range {text.strip()!r:.80}") from None


@lru_cache(1024)
def _tree(text: str) -> ast.expr:
    """Python's grammar, with | for the dots of a range, which bind less tightly than a sum."""
    for pattern, python in [
        (r"^\s*\[([^\[\],:.]+)\]\s*$", r"1..\1"),  # [n]
        (r"\[([^\[\],:]+):([^\[\],:]+)\]", r"(\1..\2)"),
        (r"\b1\s*,\s*2\s*,?\s*\.\.", "1.."),
        (r"\s*,?\s*(\.{2,3}|:)\s*,?", " | "),
        (r"\^", "**"),
        (r"\bmod\b", "%"),
        (r"(?<![<>=!])=(?!=)", "=="),
        (r"(?<![\w])(\d+)(?=[A-Za-z(])", r"\1*"),
    ]:
        text = re.sub(pattern, python, text)
    return ast.parse(text.strip().replace("{", "(").replace("}", ")"), mode="eval").body


def _value(node: ast.expr, scope: Scope) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, scope)

    match node:
        case ast.Constant(value=int() as number):
            return number
        case ast.Name(id=name):
            if name not in scope:
                raise Unbound(f'{name} has no value; give it one, as in --given "{name} = 4"')
            return scope[name]
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            return tuple(map(of, parts))
        case ast.Subscript(value=whole, slice=position):
            return dict(enumerate(of(whole), 1))[of(position)]
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return tuple(_listed(range(of(left), of(right) + 1)))
        case ast.BinOp(left=left, op=sign, right=right):
            return _combined(of(left), sign, of(right))
        case ast.UnaryOp(op=unary, operand=operand):
            return _OPERATORS[type(unary)](of(operand))
        case ast.BoolOp(op=joiner, values=parts):
            return (all if isinstance(joiner, ast.And) else any)(map(of, parts))
        case ast.Compare(left=left, ops=signs, comparators=rest):
            pairs = zip(signs, [left, *rest], rest, strict=False)
            return all(_OPERATORS[type(sign)](of(a), of(b)) for sign, a, b in pairs)
        case ast.Call(func=ast.Name(id="subsets" | "permutations" as name), args=[items, size]):
            return _listed(
                (combinations if name == "subsets" else permutations)(of(items), of(size))
            )
    raise SyntaxError


def _combined(left: Any, sign: ast.operator, right: Any) -> Any:
    power = isinstance(sign, ast.Pow)
    if power and not 0 <= right <= 100:
        raise ArithmeticError
    if power and isinstance(left, tuple):
        return _listed(product(left, repeat=right))
    if not (isinstance(left, int) and isinstance(right, int)):
        raise TypeError
    value = left**right if power else _OPERATORS[type(sign)](left, right)
    if abs(value) > _LARGEST:
        raise ArithmeticError
    return value


def _listed(values: Iterable[Any]) -> list[Any]:
    found = list(islice(values, MOST_VALUES + 1))
    if len(found) > MOST_VALUES:
        raise InputError(f"a range may have {MOST_VALUES:,} values")
    return found


def scopes(loops: str, scope: Scope) -> Iterator[Scope]:
    """One scope for each turn of loops such as "i in 1..n, j in 1..n if i != j"."""
    ranges, _, condition = re.sub(r"\s(where|with)\s", " if ", loops).partition(" if ")
    head = r"(?:all\s+)?((?:\w+\s*,\s*)*?[^\W\d]\w*)\s*(?:\sin\b|∈|=)"
    first = re.match(rf"\s*{head}", ranges)
    if not first:
        raise InputError(f"cannot read the loop {loops.strip()!r:.80}; write: for i in 1..n")
    # After the first loop, a name before a comma belongs to a range: i = 1,...,n, j = 1,...,n.
    rest = re.split(r"(?:,|\sfor\b)\s*([^\W\d]\w*)\s*(?:\sin\b|∈|=)", ranges[first.end() :])
    levels = [(name.strip(), rest[0]) for name in first[1].split(",")]
    levels += zip(rest[1::2], rest[2::2], strict=True)
    for turn, inner in enumerate(_turns(levels, scope)):
        if turn == MOST_VALUES:
            raise InputError(f"a loop may have {MOST_VALUES:,} turns")
        if not condition or evaluated(condition, inner):
            yield inner


def _turns(levels: list[tuple[str, str]], scope: Scope) -> Iterator[Scope]:
    if not levels:
        yield scope
        return
    (name, text), *deeper = levels
    values = evaluated(text.rstrip(", ").removesuffix("."), scope)
    for value in values if isinstance(values, tuple | list) else [values]:
        yield from _turns(deeper, {**scope, name: value})
