"""The arithmetic of indices: whole numbers, tuples of them, and the ranges of a loop."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import combinations, islice, permutations, product
from math import comb
from typing import Any

from entrolab.errors import InputError

MOST_VALUES = 20_000  # of one range
_LARGEST, _MOST_POWER = 10**30, 100


class Indices(tuple[int, ...]):
    """A set of indices, such as a range. Any other tuple is one index with several parts."""


Value = int | Fraction | tuple[int, ...]
Scope = Mapping[str, Value]

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: Fraction,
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
    if steps := re.search(r"(\d+)\s*,\s*(\d+)\s*,\s*\.\.", text):
        if int(steps[2]) != int(steps[1]) + 1:
            raise InputError(f"a range goes up in steps of 1, and {text.strip()!r:.60} does not")
        text = text.replace(steps[0], f"{steps[1]}..")
    for pattern, python in [
        (r"(?<![\w)\]])\[([^\[\],:.]+)\]", r"(1..\1)"),  # [n]
        (r"(?<![\w)\]])\[([^\[\],:]+)[:,]([^\[\],:]+)\]", r"(\1..\2)"),
        (r"(\w+)\s*(!?=)\s*(\w+)\s*\(?mod\s+(\w+)\)?\s*(?=,?\)$)", r"(\1 - \3) mod \4 \2 0"),
        ("∖", "@"),
        (r"\s*,?\s*(\.{2,3}|:)\s*,?", " | "),
        (r"\^", "**"),
        (r"\bmod\b", "%"),
        (r"(?<![<>=!])=(?!=)", "=="),
        (r"(?<![\w])(\d+)(?=[A-Za-z(])", r"\1*"),
    ]:
        text = re.sub(pattern, python, text)
    if re.search(r"[-+]\s*\w+\s*%", text):
        raise InputError("in an index, bracket what mod acts on: (i + 1) mod n, or (i mod n) + 1")
    return ast.parse(text.strip(), mode="eval").body


def _value(node: ast.expr, scope: Scope) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, scope)

    match node:
        case ast.Constant(value=int() as number):
            return number
        case ast.Name(id=name):
            if name not in scope:
                raise InputError(f'{name} has no value; give it one, as in --given "{name} = 4"')
            return scope[name]
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            return tuple(map(of, parts))
        case ast.Set(elts=[only]):  # LaTeX's braces only group
            return of(only)
        case ast.Set(elts=parts):
            values = list(map(of, parts))
            return Indices(sorted(set(values))) if set(map(type, values)) == {int} else values
        case ast.Subscript(value=whole, slice=position):
            return dict(enumerate(of(whole), 1))[of(position)]
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return Indices(_listed(range(of(left), of(right) + 1)))
        case ast.BinOp(left=left, op=sign, right=right):
            return _combined(of(left), sign, of(right))
        case ast.UnaryOp(op=unary, operand=operand):
            return _OPERATORS[type(unary)](of(operand))
        case ast.BoolOp(op=joiner, values=parts):
            return (all if isinstance(joiner, ast.And) else any)(map(of, parts))
        case ast.Compare(left=left, ops=signs, comparators=rest):
            pairs = zip(signs, [left, *rest], rest, strict=False)
            return all(_OPERATORS[type(sign)](of(a), of(b)) for sign, a, b in pairs)
        case ast.Call(func=ast.Name(id="subsets"), args=[items, size]):
            return _listed(map(Indices, combinations(of(items), of(size))))
        case ast.Call(func=ast.Name(id="permutations"), args=[items, size]):
            return _listed(permutations(of(items), of(size)))
        case ast.Call(func=ast.Name(id="binom"), args=[n, k]) if of(n) <= _MOST_POWER:
            return comb(of(n), of(k))
    raise SyntaxError


def _combined(left: Any, sign: ast.operator, right: Any) -> Any:
    power = isinstance(sign, ast.Pow)
    if isinstance(sign, ast.MatMult) and isinstance(left, int):  # n ∖ i
        left = Indices(_listed(range(1, left + 1)))
    if isinstance(left, Indices) and isinstance(sign, ast.Sub | ast.MatMult):
        return Indices(i for i in left if i not in (right if isinstance(right, tuple) else [right]))
    if power and not (isinstance(right, int) and abs(right) <= _MOST_POWER):
        raise ArithmeticError
    if power and isinstance(left, tuple):
        return _listed(product(left, repeat=right))
    if not (isinstance(left, int | Fraction) and isinstance(right, int | Fraction)):
        raise TypeError
    value = Fraction(Fraction(left) ** right if power else _OPERATORS[type(sign)](left, right))
    if max(abs(value.numerator), value.denominator) > _LARGEST:
        raise ArithmeticError
    return value.numerator if value.denominator == 1 else value


def _listed(values: Iterable[Any]) -> list[Any]:
    found = list(islice(values, MOST_VALUES + 1))
    if len(found) > MOST_VALUES:
        raise InputError(f"a range may have {MOST_VALUES:,} values")
    return found


def scopes(loops: str, scope: Scope, spend: Callable[[int], None]) -> Iterator[Scope]:
    """One scope for each turn of loops such as "i in 1..n, j in 1..n if i != j".

    ``spend`` is told the length of each range that is run through.
    """
    loops = re.sub(
        r"^\s*(\w+)\s*<=\s*(\w)\s*<\s*(\w)\s*<=(.*)", r"\2, \3 in \1..\4 if \2 < \3", loops
    )
    loops = re.sub(r"^\s*(\w+)\s*<=\s*(\w)\s*<=(.*)", r"\2 in \1..\3", loops)
    ranges, _, condition = re.sub(r"\s(where|with)\s", " if ", loops).partition(" if ")
    head = r"(?:all\s+)?((?:\w+\s*,\s*)*?[^\W\d]\w*)\s*(?:\sin\b|∈|=)"
    first = re.match(rf"\s*{head}", ranges)
    if not first:
        raise InputError(f"cannot read the loop {loops.strip()!r:.80}; write: for i in 1..n")
    # After the first loop, a name before a comma belongs to a range: i = 1,...,n, j = 1,...,n.
    rest = re.split(r"(?:,|\sfor\b)\s*([^\W\d]\w*)\s*(?:\sin\b|∈|=)", ranges[first.end() :])
    levels = [(name.strip(), rest[0]) for name in first[1].split(",")]
    levels += zip(rest[1::2], rest[2::2], strict=True)
    for inner in _turns(levels, scope, spend):
        met = evaluated(f"({condition},)", inner) if condition else ()  # a comma is an "and"
        if not all(isinstance(part, bool) for part in met):
            raise InputError(f"{condition.strip()!r:.60} is not a condition, such as i != j")
        if all(met):
            yield inner


def _turns(
    levels: list[tuple[str, str]], scope: Scope, spend: Callable[[int], None]
) -> Iterator[Scope]:
    if not levels:
        yield scope
        return
    (name, text), *deeper = levels
    values = evaluated(text.rstrip(", ").removesuffix("."), scope)
    values = values if isinstance(values, tuple | list) else [values]
    spend(len(values))
    if not values and re.search(r"(\.\.|:)[\s,({]*[01][\s)}]*$", text):
        raise InputError(f"a range runs upwards, so {text.strip()!r:.60} is empty; turn it round")
    if type(values) is tuple and re.search(r"\.\.|:", text) and Indices in map(type, values):
        raise InputError(f"{text.strip()!r:.60} has a range inside a list; write one range")
    for value in values:
        yield from _turns(deeper, {**scope, name: value}, spend)
