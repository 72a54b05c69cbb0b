"""Writes out what stands for many variables or statements: X^n, X_1..X_n, sums and loops."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from entrolab.data.questions.indices import Scope, Unbound, evaluated, scopes
from entrolab.errors import Ambiguous, InputError

MOST_CHARACTERS = 4_000_000  # of all the statements, written out

_LETTERS = r"[^\W\d_][\u0300-\u036f]*"
_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_INDEXED = re.compile(
    rf"(?<![^\W\d])(?<!_)(?P<stem>(?:{_LETTERS})+'*)"
    rf"(?:_(?!\|)(?P<low>{_BRACED}|\d+(?!_)|[^\W_](?![a-z\d_]))|(?P<digits>\d+)(?=\^))?"
    rf"(?:\^(?P<high>{_BRACED}|\d+|[^\W_]))?"
)
_NUMBERED = rf"((?:{_LETTERS})+'*_?)(\d+)"
_ELLIPSIS = re.compile(
    rf"(?<![^\W\d]){_NUMBERED}\s*(?P<sign>,|->|→|-|_\|_|⊥|\+|)\s*\.\.\.?\s*(?P=sign)\s*{_NUMBERED}"
)
_LOOP = r"(?:,?\s+for\b|,?\s*∀)(?=\s*(?:all\s+)?\w+(?:\s*,\s*\w+)*\s*(?:\sin\b|∈|=))"
_SUM = re.compile(rf"(?:(?<![^\W\d])sum|[∑Σ])_(?P<low>{_BRACED})(?:\^(?P<high>{_BRACED}|\w))?")
_PARAMETER = re.compile(r"\s*(?P<let>let\s+)?(?P<name>[^\W\d_]+)\s*=\s*(?P<value>\d{1,9})\s*")
_MEASURE = r"[HI]\s*\([^()]*\)"
_EMPTY = "∅"  # a list of no variables, such as Y^0


def parameters(statements: list[str], others: list[str]) -> dict[str, tuple[int, int]]:
    """For each statement such as "n = 4" that fixes a size: its position and the value, by name.

    Any other statement of that form is a constraint on an unknown.
    """
    whole = "\n".join([*statements, *others])
    places = rf"[_^](?:{_BRACED}|\w)|\.\.[\s,]*\(?\w+\b|{_LOOP}.*"
    indices = set(re.findall(r"[^\W\d_]+", " ".join(re.findall(places, whole))))
    found: dict[str, tuple[int, int]] = {}
    for position, statement in enumerate(statements):
        if not (match := _PARAMETER.fullmatch(statement)):
            continue
        name = match["name"]
        multiplies = re.search(rf"(?<![^\W\d]){name}(\s*\*?\s*[HI]\s*\(|\s*\*\s*[^\W\d])", whole)
        if match["let"] or name in indices or name == "n" or multiplies:
            if name in found:
                raise InputError(f"{name} is given a value twice")
            found[name] = position, int(match["value"])
    return found


@dataclass
class Expander:
    """Of the statements of one question.

    Attributes:
        joint: What stands between a name and its index: nothing if the user writes X1.
    """

    joint: str
    characters: int = 0

    @classmethod
    def for_texts(cls, texts: list[str]) -> "Expander":
        whole = " ".join(texts)
        stems = set(re.findall(rf"({_LETTERS})[_^]", whole))
        return cls("" if any(re.search(rf"{stem}\d", whole) for stem in stems) else "_")

    def statements(self, text: str, scope: Scope) -> list[str]:
        """One plain statement for each turn of the text's own loop."""
        body, loops = _split_loop(text.replace("…", "..."))
        if loops is None:
            return [self._counted(self._finished(body, scope))]
        found = [self._counted(self._finished(body, inner)) for inner in scopes(loops, scope)]
        return [statement for statement in found if statement]

    def _counted(self, text: str) -> str:
        self.characters += len(text)
        if self.characters > MOST_CHARACTERS:
            raise InputError(f"written out, the question has over {MOST_CHARACTERS:,} characters")
        return text

    def _finished(self, text: str, scope: Scope) -> str:
        return _without_empty_lists(self._expanded(text, scope))

    def _expanded(self, text: str, scope: Scope) -> str:
        if total := _SUM.search(text):
            return self._with_sum(text, total, scope)
        for start, end in _brackets(text):
            body, loops = _split_loop(text[start + 1 : end])
            if loops is not None:
                items = [self._counted(self._expanded(body, s)) for s in scopes(loops, scope)]
                head = text[:start]
                if total := re.search(r"(?<![^\W\d])sum\s*$", head):
                    head, inside = head[: total.start()], f"({' + '.join(items) or 0})"
                else:
                    inside = ",".join(item.strip() for item in items) or _EMPTY
                    is_argument = re.search(r"(?:[HI]|=\s*[fgh]\w*|indep\w*)\s*$", head)
                    inside = f"({inside})" if is_argument else inside
                return self._expanded(head + inside + text[end + 1 :], scope)
        text = _INDEXED.sub(lambda match: self._variables(match, scope), text)
        text = _ELLIPSIS.sub(_filled, text)
        text = re.sub(rf"(?<![\w.])\d+\^(?:{_BRACED}|\w+)", lambda m: _power(m[0], scope), text)
        return _with_values(text, scope)

    def _with_sum(self, text: str, total: re.Match[str], scope: Scope) -> str:
        """A sum takes in the product that follows it."""
        rest = text[total.end() :]
        ends = outside_brackets(r"(?<=\S)\s*[-+−<>=≤≥]", rest)
        end = min(next((m.start() for m in ends), len(rest)), _unmatched(rest))
        loops = total["low"][1:-1] + (f"..({total['high']})" if total["high"] else "")
        terms = [self._counted(self._expanded(rest[:end], s)) for s in scopes(loops, scope)]
        inside = " + ".join(term.strip() for term in terms) or "0"
        return self._expanded(f"{text[: total.start()]}({inside}){rest[end:]}", scope)

    def _variables(self, match: re.Match[str], scope: Scope) -> str:
        stem, low, high = match["stem"], match["low"] or match["digits"], match["high"]
        if stem == "log" or not (low or high):
            return match[0]
        if high:
            if high.startswith("{("):
                raise Ambiguous(f"{match[0]} could be one variable or several; use a subscript")
            indices = evaluated(f"({low or 1})..({high})", scope)
        elif re.search(r":|\.\.", low):
            indices = evaluated(low[1:-1], scope)
        else:
            indices = [_subscript(low, scope)]
            if indices == [None] or low.isdecimal():
                return match[0]
        # In X^nY^n the next name follows at once, and in nR_i the first letter is a factor.
        comma = "," if high and re.match(_LETTERS, match.string[match.end() :]) else ""
        return (",".join(stem + self.joint + _digits(index) for index in indices) or _EMPTY) + comma


def _subscript(text: str, scope: Scope) -> Any:
    """Its value, or None if it is only a label, as in X_a or R_{sum}."""
    inside = text.strip("{}").strip()
    if inside.isdecimal():
        return inside
    try:
        return evaluated(inside, scope)
    except Unbound:
        if not inside.isalnum():
            raise
    except InputError:
        if not re.fullmatch(r"\w+", inside):
            raise
    if all(letter in scope or letter.isdecimal() for letter in inside):  # S_{ij}
        return tuple(scope.get(letter, letter) for letter in inside)
    return None


def _digits(index: Any) -> str:
    """S_{1,2} is S_12, and S_{1,12} is S_1_12."""
    if not isinstance(index, tuple):
        if isinstance(index, int) and index < 0:
            raise InputError(f"an index comes to {index}; it may not be negative")
        return str(index)
    parts = list(map(_digits, index))
    long = any((not isinstance(i, tuple) and len(str(i)) > 1) or "_" in _digits(i) for i in index)
    return ("_" if long else "").join(parts)


def _filled(match: re.Match[str]) -> str:
    """X1,...,X4 as X1,X2,X3,X4."""
    stem, first, sign, other, last = match.groups()
    if stem != other:
        raise InputError(f"the dots in {match[0]!r:.60} need one name on both sides")
    before = re.search(rf"{re.escape(stem)}(\d+)\W*$", match.string[: match.start()])
    if before and sign and sign in before[0] and int(before[1]) not in (int(first) - 1, int(last)):
        raise Ambiguous(f"the dots in {match[0]!r:.60} could go in steps of 1 or more; use a loop")
    names = [f"{stem}{index}" for index in evaluated(f"{first}..{last}", {})]
    return ("," if sign in ("", ",") else f" {sign} ").join(names) or _EMPTY


def _power(text: str, scope: Scope) -> str:
    return str(evaluated(text, scope))


def _with_values(text: str, scope: Scope) -> str:
    """Outside H( ) and I( ), a parameter or a loop's index is its number; so is the n of nR."""
    numbers = {name: value for name, value in scope.items() if isinstance(value, int)}
    if not numbers or not re.search(r"[<>≤≥]=?(?<!->)|[HI]\s*\(|[+*]|^[^=>|⊥]*$", text):
        return text

    def value(match: re.Match[str]) -> str:
        if not match["name"]:
            return match[0]
        return f"({numbers[match['name']]}){'*' if match['factor'] else ''}"

    names = "|".join(map(re.escape, numbers))
    free = rf"(?<![^\W\d])(?<!_)(?P<name>{names})(?:(?<=[a-z])(?P<factor>(?=[A-Z]))|(?![\w']))"
    return re.sub(f"{_MEASURE}|{free}", value, text)


def _without_empty_lists(text: str) -> str:
    """H(Y_1|Y^0) is H(Y_1). A statement about no variable is dropped."""
    if _EMPTY not in text:
        return text
    text = re.sub(rf"{_EMPTY}\s*,\s*|\s*,\s*{_EMPTY}", "", text)
    text = re.sub(rf"\s*\|\s*{_EMPTY}", "", text.replace(f"_|_ {_EMPTY}", f"_|_ ({_EMPTY})"))
    text = re.sub(_MEASURE, lambda m: "(0)" if _EMPTY in m[0] else m[0], text)
    if constant := re.fullmatch(rf"\s*\(?([^()]*?)\)?\s*=\s*\w+\s*\(\s*{_EMPTY}\s*\)\s*", text):
        return f"H({constant[1]}) = 0"
    if middle := re.fullmatch(rf"([^>]*)->\W*{_EMPTY}\W*?->([^>]*)", text):
        return "" if _EMPTY in middle[1] + middle[2] else f"{middle[1]} _|_ {middle[2]}"
    if _EMPTY in text and len(re.findall(r"->|_\|_|[⊥=]", text)) > 1 + ("->" in text):
        raise InputError(f"a list of variables is empty in {text.strip()!r:.100}")
    return "" if _EMPTY in text else text


def _split_loop(text: str) -> tuple[str, str | None]:
    """The text before its "for", and the loops after it, if it has any outside brackets."""
    indexed = r",\s*(?=[a-z]\s*(?:=\s*\w+\s*,(?:\s*\w+\s*,)?\s*\.\.|\sin\s|∈))"  # …, i = 1,...,n
    for word in outside_brackets(f"{_LOOP}|{indexed}", text):
        return text[: word.start()], text[word.end() :]
    return text, None


def outside_brackets(pattern: str, text: str) -> Iterator[re.Match[str]]:
    depth = 0
    for match in re.finditer(f"[(){{}}]|{pattern}", text):
        depth += {"(": 1, "{": 1, ")": -1, "}": -1}.get(match[0], 0)
        if depth == 0 and match[0] not in ("(", ")", "{", "}"):
            yield match


def _brackets(text: str) -> Iterator[tuple[int, int]]:
    """Where each pair of round brackets opens and closes, outermost first."""
    if re.search(r"\sfor\b|∀", text):
        for opening in re.finditer(r"\(", text):
            yield opening.start(), opening.end() + _unmatched(text[opening.end() :])


def _unmatched(text: str) -> int:
    """The position of the first closing bracket that nothing has opened, or the text's length."""
    depth = 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if depth < 0:
            return bracket.start()
    return len(text)
