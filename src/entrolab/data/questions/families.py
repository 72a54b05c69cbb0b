"""Writes out what stands for many variables or statements: X^n, X_1..X_n, sums and loops."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

from entrolab.data.questions.indices import Indices, Scope, evaluated, scopes
from entrolab.data.questions.parameters import with_values
from entrolab.data.questions.variables import EMPTY
from entrolab.errors import Ambiguous, InputError

MOST_CHARACTERS = 4_000_000  # of all the statements, written out
_TURN_COST = 20  # characters that a turn of a loop counts for

_LETTERS = r"[^\W\d_][\u0300-\u036f]*"
_BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_STEM = rf"(?:(?<![^\W\d])(?<!_)|(?<=_[a-z])(?=[A-Z]))(?P<stem>(?:{_LETTERS})+(?:\d+(?=[_^]))?'*)"
_SUBSCRIPT = rf"{_BRACED}|[a-z\d]+(?:_[a-z\d]+)*|[^\W\d_](?![a-z\d_])"
_SUPERSCRIPT = rf"{_BRACED}|\d+|[^\W_]"
_INDEXED = re.compile(rf"{_STEM}(?:_(?P<low>{_SUBSCRIPT}))?(?:\^(?P<high>{_SUPERSCRIPT}))?")
_ELLIPSIS = re.compile(
    rf"{_STEM}(?P<first>_(?:{_SUBSCRIPT})|\d+)\s*(?P<sign>,|->|→|-|_\|_|⊥|\+|)\s*\.\.\.?\s*"
    rf"(?P=sign)\s*(?P=stem)(?P<last>_(?:{_SUBSCRIPT})|\d+)"
)
_LOOP = r"(?:,?\s+for\b|,?\s*∀)(?=\s*(?:all\s+)?\w+(?:\s*,\s*\w+)*\s*(?:\sin\b|∈|=))"
_BETWEEN = r"(?:,|\sfor\b(?:\s+all\b)?)\s*(\d+)\s*(?:<=|≤)\s*([a-z])\s*(?:<=|≤)([^<>=≤≥]+)$"
_SUM = re.compile(rf"(?:(?<![^\W\d])sum|[∑Σ])_(?P<low>{_BRACED})(?:\^(?P<high>{_SUPERSCRIPT}))?")
_EXTREME = r"\s*(?P<which>min|max)\s*[({](?P<parts>.*)[)}]\s*"
_USUAL_INDICES = "ijklmnt"
_FAR = 1000  # added to a loop's index, and its square to a parameter, to see which way dots run


class Expander:
    """Of the statements of one question, whose ``texts`` show how it writes its names.

    Attributes:
        made: The index from which each name has been made.
        labels: The (stem, letter) of each name like X_a, whose subscript has no value.
    """

    def __init__(self, texts: list[str], parameters: Scope) -> None:
        self.whole, self.parameters = " ".join(texts), parameters
        self.characters = 0
        self.made: dict[str, dict[str, object]] = {}
        self.labels: set[tuple[str, str]] = set()
        second = rf"((?:{_LETTERS})+)_\{{?2\}}?\^(\{{?\w)"
        for stem, end in re.findall(second, self.whole):
            if re.search(rf"{stem}_\{{?1\}}?\^{re.escape(end)}", self.whole):
                raise Ambiguous(
                    f"{stem}_1^n and {stem}_2^n could be two sequences or two ranges of one; write "
                    f"{stem}1^n and {stem}2^n for sequences, or {stem}_{{2:n}} for a range"
                )

    def statements(self, text: str) -> tuple[str, list[str]]:
        """The text without its own loop, and one plain statement for each turn of that."""
        text = re.sub(
            rf"(\^(?:{_SUPERSCRIPT}))(_(?:{_SUBSCRIPT}))", r"\2\1", text.replace("…", "...")
        )
        body, loops = _split_loop(re.sub(_BETWEEN, r" for \2 in \1..\3", text))
        if re.search(r"indep\w*\s*\([^|]*(\^[^|]*,|,[^|]*\^)", re.sub(_BRACED, "", body)):
            raise Ambiguous(
                f"in {body.strip()!r:.60} a sequence could count as one variable or as many; "
                "write X^n _|_ Y^n, or indep(X_1..X_n, Y_1..Y_n)"
            )
        turns = [self.parameters] if loops is None else self._turns(loops, self.parameters)
        parts = _without_extremes(body)
        return body, [
            self._counted(self._expanded(part, scope)) for scope in turns for part in parts
        ]

    def _turns(self, loops: str, scope: Scope) -> Iterator[Scope]:
        return scopes(loops, scope, lambda turns: self._spend(_TURN_COST * turns))

    def require_no_stray_index(self) -> None:
        """Beside X_1, …, X_n, a variable X_i is a slip."""
        for stem, letter in sorted(self.labels):
            if stem in self.made and letter in _USUAL_INDICES:
                raise Ambiguous(
                    f"{stem}_{letter} stands outside any loop or sum over {letter}; add "
                    f"'for {letter} in 1..n', or put all the terms of the sum in brackets"
                )

    def _counted(self, text: str) -> str:
        self._spend(len(text))
        return text

    def _spend(self, characters: int) -> None:
        self.characters += characters
        if self.characters > MOST_CHARACTERS:
            raise InputError(f"written out, the question has over {MOST_CHARACTERS:,} characters")

    def _expanded(self, text: str, scope: Scope) -> str:
        """Loops and sums from the outside in, since an inner one may use an outer one's index."""
        total = _SUM.search(text)
        for start, end in _brackets(text[: total.start()] if total else text, text):
            body, loops = _split_loop(text[start + 1 : end])
            if loops is not None:
                items = [self._counted(self._expanded(body, s)) for s in self._turns(loops, scope)]
                return self._expanded(_with_items(text[:start], items) + text[end + 1 :], scope)
        if total:
            return self._with_sum(text, total, scope)
        text = _ELLIPSIS.sub(lambda match: self._filled(match, scope), text)
        text = _INDEXED.sub(lambda match: self._variables(match, scope), text)
        return with_values(text, scope, self.whole)

    def _with_sum(self, text: str, total: re.Match[str], scope: Scope) -> str:
        """A sum takes in the product that follows it."""
        rest = text[total.end() :]
        ends = outside_brackets(r"(?<=\S)(?<!\d[eE])\s*[-+−<>=≤≥]", rest)
        end = min(next((m.start() for m in ends), len(rest)), _unmatched(rest))
        loops = total["low"][1:-1] + (f"..({total['high']})" if total["high"] else "")
        terms = [self._counted(self._expanded(rest[:end], s)) for s in self._turns(loops, scope)]
        return self._expanded(
            _with_items(f"{text[: total.start()]} sum", terms) + rest[end:], scope
        )

    def _variables(self, match: re.Match[str], scope: Scope) -> str:
        stem, low, high = match["stem"], match["low"], match["high"]
        if (
            stem == "log"
            or not (low or high)
            or (not high and re.fullmatch(r"[\d_]+", low.strip("{}")))
        ):
            return match[0]
        if high and high.startswith("{("):
            raise Ambiguous(f"{match[0]} could be one variable or several; use a subscript")
        index = self._subscript(stem, low, scope) if not high else evaluated(low or "1", scope)
        if index is None:
            self.labels.add((stem, low.strip("{}")))
            return match[0]
        if high:  # of several indices, the last one runs
            *fixed, first = index if isinstance(index, tuple) else [index]
            last = evaluated(high, scope)
            run = evaluated(
                "a..b", {"a": first, "b": last[-1] if isinstance(last, tuple) else last}
            )
            index = (*fixed, run) if fixed else run
        names = [self._name(stem, each) for each in _each(index, runs=bool(high) or _runs(low))]
        # In X^nY^n and X_iY_i the next name follows at once.
        comma = "," if re.match(_LETTERS, match.string[match.end() :]) else ""
        return (",".join(names) or EMPTY) + comma

    def _subscript(self, stem: str, text: str, scope: Scope) -> Any:
        """Its value, or None if it is only a label, as in X_a or R_{sum}."""
        inside = text.removeprefix("{").removesuffix("}").strip()
        if inside.isdecimal():
            return int(inside)
        if re.fullmatch(r"\w+_\w+", inside):
            parts = tuple(self._subscript(stem, part, scope) for part in inside.split("_"))
            return None if None in parts else parts
        if inside.isalnum() and inside not in scope:
            if not all(letter in scope or letter.isdecimal() for letter in inside):
                return None
            if re.fullmatch(r"[2-9]\D", inside) and f"{stem}_{{1{inside[1]}}}" not in self.whole:
                raise Ambiguous(
                    f"{stem}_{text} could have two indices or their product; "
                    f"write {stem}_{{{','.join(inside)}}} or {stem}_{{{'*'.join(inside)}}}"
                )
            return tuple(scope[letter] if letter in scope else int(letter) for letter in inside)
        try:
            return evaluated(inside, scope)
        except InputError:
            if re.fullmatch(r"\w+", inside):
                return None
            raise

    def _name(self, stem: str, index: Any) -> str:
        """With no _ before the index if the user writes X1."""
        bare = not stem[-1].isdecimal() and re.search(
            rf"(?<![^\W\d]){stem}\d+(?![\d_^])", self.whole
        )
        name = stem + ("" if bare else "_") + _digits(index)
        first = self.made.setdefault(stem, {}).setdefault(name, index)
        if isinstance(first, tuple) != isinstance(index, tuple) and len(_digits(index)) > 1:
            raise Ambiguous(
                f"{name} would have both the index {first} and {index}; rename one family"
            )
        return name

    def _filled(self, match: re.Match[str], scope: Scope) -> str:
        """X_1,...,X_4 as X_1,X_2,X_3,X_4; and X_{i-1},...,X_1 downwards, or as nothing at i = 1."""
        stem, sign = match["stem"], match["sign"]
        texts = [match[end].removeprefix("_") for end in ("first", "last")]
        far = {
            k: v + _FAR ** (1 + (k in self.parameters))
            for k, v in scope.items()
            if isinstance(v, int)
        }
        ends = [self._subscript(stem, t, s) for s in (scope, {**scope, **far}) for t in texts]
        if None in ends:
            evaluated(texts[ends.index(None)], scope)  # which says what has no value
        first, last, far_first, far_last = (e if isinstance(e, tuple) else (e,) for e in ends)
        step = 1 if far_first[-1] <= far_last[-1] else -1
        before = re.search(rf"{re.escape(stem)}_?\{{?(\d+)\W*$", match.string[: match.start()])
        skips = before and sign and sign in before[0] and texts[0].strip("{}").isdecimal()
        if before and skips and int(before[1]) != first[-1] - step:
            raise Ambiguous(
                f"the dots in {match[0]!r:.60} could go in steps of 1 or more; use a loop"
            )
        if first[:-1] != last[:-1] or re.search("mod|%", match[0]):
            raise Ambiguous(f"in {match[0]!r:.60} it is not plain what the dots pass; use a loop")
        low, high = (first[-1], last[-1])[::step]
        run = evaluated("a..b", {"a": low, "b": high})[::step]
        names = [self._name(stem, (*first[:-1], k) if first[:-1] else k) for k in run]
        return ("," if sign in ("", ",") else f" {sign} ").join(names) or (
            "0" if sign == "+" else EMPTY
        )


def _runs(subscript: str) -> bool:
    return bool(re.search(r":|\.\.", subscript))


def _each(index: Any, runs: bool) -> list[Any]:
    """A set of indices stands for each of them. As one of several indices it is only a label,
    unless it is written out as a range."""
    if isinstance(index, Indices):
        return list(index)
    if isinstance(index, tuple) and runs:
        return list(product(*(part if isinstance(part, Indices) else [part] for part in index)))
    return [index]


def _digits(index: Any) -> str:
    """S_{1,2} is S_12, and S_{1,12} is S_1_12."""
    if not isinstance(index, tuple):
        if not isinstance(index, int) or index < 0:
            raise InputError(f"an index comes to {index}; it must be a whole number, not negative")
        return str(index)
    parts = list(map(_digits, index))
    long = any(
        "_" in p or (len(p) > 1 and isinstance(i, int)) for i, p in zip(index, parts, strict=True)
    )
    return ("_" if long else "").join(parts)


def _with_items(head: str, items: list[str]) -> str:
    """The text before a loop in brackets, and the loop's items as a sum or a list."""
    items = [item.strip() for item in items]
    if total := re.search(r"(?<![^\W\d])sum\s*$", head):
        return f"{head[: total.start()]}({' + '.join(items) or 0})"
    inside = ",".join(items) or EMPTY
    is_argument = re.search(r"(?:[HI]|=\s*[fgh]\w*|indep\w*)\s*$", head)
    return f"{head}({inside})" if is_argument else head + inside


def _without_extremes(text: str) -> list[str]:
    """R <= min(a, b) is R <= a and R <= b."""
    sign, other = r"(?P<sign>[<>]=|[≤≥])", r"(?P<other>[^<>=≤≥]+)"
    for pattern, lower in ((other + sign + _EXTREME, "<≤"), (_EXTREME + sign + other, ">≥")):
        match = re.fullmatch(pattern, text, re.S)
        if match and (match["sign"][0] in lower) == (match["which"] == "min"):
            parts = match["parts"]
            if _unmatched(parts) == len(parts):
                commas = [
                    -1,
                    *(comma.start() for comma in outside_brackets(",", parts)),
                    len(parts),
                ]
                relation = "<=" if match["which"] == "min" else ">="
                return [
                    f"{match['other']} {relation} {parts[a + 1 : b]}" for a, b in pairwise(commas)
                ]
    return [text]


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


def _brackets(head: str, text: str) -> Iterator[tuple[int, int]]:
    """Where each round bracket that opens in the text's ``head`` closes, outermost first."""
    if re.search(r"\sfor\b|∀", text):
        for opening in re.finditer(r"\(", head):
            yield opening.start(), opening.end() + _unmatched(text[opening.end() :])


def _unmatched(text: str) -> int:
    """The position of the first closing bracket that nothing has opened, or the text's length."""
    depth = 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if depth < 0:
            return bracket.start()
    return len(text)
