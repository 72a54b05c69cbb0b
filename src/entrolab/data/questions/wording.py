"""The words in which a question is read back."""

from enum import IntEnum
from typing import NamedTuple

import lark
from lark import Token

from entrolab.data.questions.statements import Statement, conditioned
from entrolab.data.questions.variables import EMPTY, plain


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


class Wording(lark.visitors.Transformer_NonRecursive[Token, _Phrase]):
    """A statement in the plainest notation, which has only one reading."""

    def __init__(self, meanings: dict[str, list[str]]) -> None:
        super().__init__()
        self.meanings = meanings

    def of(self, statement: Statement) -> str:
        return self.transform(statement.tree).text

    def names(self, words: list[Token]) -> str:
        return ",".join(name for word in words for name in self.meanings.get(word, ())) or EMPTY

    def number(self, parts: list[Token]) -> _Phrase:
        return _Phrase(str(parts[0]), _Binding.ATOM)

    def unknown(self, parts: list[Token]) -> _Phrase:
        return _Phrase(plain(parts[0]), _Binding.ATOM)

    def logarithm(self, parts: list[_Phrase | Token]) -> _Phrase:
        inside = parts[0].text if isinstance(parts[0], _Phrase) else parts[0]
        return _Phrase(f"log {inside}" if inside.isdecimal() else f"log({inside})", _Binding.ATOM)

    def entropy(self, parts: list[str | None]) -> _Phrase:
        return _measure("H", *conditioned(parts))

    def information(self, parts: list[str | None]) -> _Phrase:
        return _measure("I", *conditioned(parts))

    def negate(self, parts: list[_Phrase]) -> _Phrase:
        return _Phrase(f"-{parts[0].at(_Binding.ATOM)}", _Binding.PRODUCT)

    def add(self, parts: list[_Phrase]) -> _Phrase:
        return _joined(" + ", parts, _Binding.SUM)

    def subtract(self, parts: list[_Phrase]) -> _Phrase:
        return _joined(" - ", parts, _Binding.SUM)

    def multiply(self, parts: list[_Phrase]) -> _Phrase:
        return _joined("*", parts, _Binding.PRODUCT)

    def divide(self, parts: list[_Phrase]) -> _Phrase:
        if parts[0].text.startswith("log "):
            return _Phrase(f"({parts[0].text})/{parts[1].at(_Binding.ATOM)}", _Binding.PRODUCT)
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
        groups, given = conditioned(parts)
        independent = " _|_ ".join(map(_bracketed, groups))
        return _Phrase(f"{independent} | {given}" if given else independent, _Binding.SUM)

    def dependence(self, parts: list[str]) -> _Phrase:
        return _Phrase(f"{_bracketed(parts[0])} = f({parts[1]})", _Binding.SUM)

    def equality(self, groups: list[str]) -> _Phrase:
        return _Phrase(" = ".join(map(_bracketed, groups)), _Binding.SUM)


def _measure(letter: str, groups: list[str], given: str | None) -> _Phrase:
    condition = f"|{given}" if given not in (None, EMPTY) else ""
    return _Phrase(f"{letter}({';'.join(groups)}{condition})", _Binding.ATOM)


def _joined(operator: str, parts: list[_Phrase], binding: _Binding) -> _Phrase:
    """Operators group to the left, so the right part must bind more tightly."""
    left, right = parts
    return _Phrase(left.at(binding) + operator + right.at(_Binding(binding + 1)), binding)


def _bracketed(group: str) -> str:
    return f"({group})" if "," in group else group
