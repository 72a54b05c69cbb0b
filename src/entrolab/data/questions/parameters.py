"""Names that are given a number, as in "n = 4", and so may be indices and factors."""

import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from entrolab.data.questions.indices import Scope, Value, evaluated
from entrolab.data.text import number
from entrolab.errors import Ambiguous, InputError

_DEFINITION = re.compile(r"\s*(?P<let>let\s+)?(?P<name>[^\W\d_]+)\s*=(?P<value>[^=<>]+)")
_POWER = r"(?<![\w.])(\d+|\(-?[\d/]+\))\^(\{[^{}]*\}|\(\d+\)|\d+)"
_LOG_OF_POWER = r"log\s*(\d+|\(\d+\))\^(\{[^{}]*\}|\(\d+\)|\w+)"  # as in log 2^{nR}
_BINOMIAL = r"\bbinom\((?:[^()]|\(\d+\))*\)"


def parameters(statements: list[str], rates: Sequence[str]) -> tuple[dict[str, Value], list[str]]:
    """The values that the statements give, and the other statements.

    "n = 5" overrules "let n = 4", as a file has it. The rates of a tradeoff stay unknown.
    """
    matches = [_DEFINITION.fullmatch(statement) for statement in statements]
    unknown = set(re.findall(r"[^\W\d_]+", " ".join(rates)))
    definitions = {
        k: m for k, m in enumerate(matches) if m and (m["let"] or m["name"] not in unknown)
    }
    scope: dict[str, Value] = {}
    spent: set[int] = set()
    for _ in range(2):  # a value may use a name that is given later
        for position, match in definitions.items():
            name, value = match["name"], _value(match["value"], scope)
            others = (m for m in definitions.values() if m["name"] == name and not m["let"])
            if match["let"] and any(_value(m["value"], scope) is not None for m in others):
                spent.add(position)
            elif value is not None:
                if scope.setdefault(name, value) != value:
                    raise InputError(f"{name} is given two values")
                spent.add(position)
    for position, match in definitions.items():
        if match["let"] and position not in spent:
            raise InputError(f"cannot work out {match[0].strip()!r:.80} as a number, not negative")
    return scope, [text for position, text in enumerate(statements) if position not in spent]


def _value(text: str, scope: Scope) -> int | Fraction | None:
    """None if it is no number, or a negative one, which an unknown could not be."""
    value = number(text.strip().removeprefix("(").removesuffix(")"))
    if value is None:
        with suppress(InputError):
            value = evaluated(text, scope)
    if not isinstance(value, int | Fraction) or value < 0:
        return None
    return value.numerator if value.denominator == 1 else value


def with_values(text: str, scope: Scope, whole: str) -> str:
    """Outside H( ) and I( ), a parameter or a loop's index is its number; so is the n of nR.

    Powers and binomial coefficients are worked out. ``whole`` is all the question's texts.
    """
    numbers = {name: value for name, value in scope.items() if not isinstance(value, tuple)}

    def value(match: re.Match[str]) -> str:
        name, factor = match["name"], match["factor"]
        if not name:
            return match[0]
        if re.search(r"/\s*[\d.]+$", text[: match.start()]):
            raise Ambiguous(f"{name} after a divisor could multiply or divide; use brackets")
        elsewhere = factor in ("H", "I") or re.search(rf"(?<![^\W\d]){factor}", whole)
        if factor and not (name.islower() or elsewhere):
            raise Ambiguous(
                f"{name}{factor} could be one name or a product; rename it, or write a *"
            )
        return f"({numbers[name]}){'*' if factor else ''}"

    if numbers and not re.search(r"=\s*[fgh]\w*\s*\(|->|→|_\|_|⊥|indep", text):
        names = "|".join(map(re.escape, numbers))
        ending = r"(?=(?P<factor>[A-Z][^\W\d_]*))|(?![\w'])"
        free = rf"(?<![^\W\d])(?<!_)(?P<name>{names})(?:{ending})"
        text = re.sub(rf"[HI]\s*\([^()]*\)|\d[eE][-+]?\d|{free}", value, text)
    text = re.sub(_LOG_OF_POWER, lambda m: f"(({m[2].strip('{}')})*log {m[1]})", text)
    return re.sub(f"{_POWER}|{_BINOMIAL}", lambda match: f"({evaluated(match[0], scope)})", text)
