"""Writes out what stands for many terms or statements: loops, sums, min and max."""

import re
from collections.abc import Iterator
from itertools import pairwise

from entrolab.data.questions.families import BRACED, SUPERSCRIPT, Families
from entrolab.data.questions.indices import Scope, scopes
from entrolab.data.questions.parameters import with_values
from entrolab.data.questions.variables import EMPTY
from entrolab.errors import Ambiguous, InputError

MOST_CHARACTERS = 4_000_000  # of all the statements, written out
_TURN_COST = 20  # characters that a turn of a loop counts for

_LOOP = r"(?:,?\s+for\b|,?\s*∀)(?=\s*(?:all\s+)?\w+(?:\s*,\s*\w+)*\s*(?:\sin\b|∈|=))"
_BETWEEN = (  # …, 1 <= i <= n
    r"(?:,|\sfor\b(?:\s+all\b)?)\s*(\d+)\s*(?:<=|≤)"
    r"\s*([a-z](?:\s*,\s*[a-z])?)\s*(?:<=|≤)([^<>=≤≥]+)$"
)
_SUM = re.compile(rf"(?:(?<![^\W\d])sum|[∑Σ])_(?P<low>{BRACED})(?:\^(?P<high>{SUPERSCRIPT}))?")
_EXTREME = r"\s*(?P<which>min|max)\s*[({](?P<parts>.*)[)}]\s*"


class Expander:
    """Of the statements of one question."""

    def __init__(self, texts: list[str], parameters: Scope) -> None:
        self.whole, self.parameters = " ".join(texts), parameters
        self.families = Families(self.whole, parameters)
        self.characters = 0

    def statements(self, text: str) -> tuple[str, list[str]]:
        """The text without its own loop, and one plain statement for each turn of that."""
        text = text.replace("…", "...")
        text = re.sub(r"\[([^\[\]]*[HI]\s*\([^\[\]]*)\]", r"(\1)", text)  # brackets that group
        text = re.sub(r"=\s*const(ant)?\s*$", f"= {EMPTY}", text)
        text = text.replace("ⁿ", "^n") if "n" in self.parameters else text
        body, loops = _split_loop(re.sub(_BETWEEN, r" for \2 in \1..\3", text))
        if re.search(r"indep\w*\s*\([^|]*(\^[^|]*,|,[^|]*\^)", re.sub(BRACED, "", body)):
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
        for inner in scopes(loops, scope, lambda turns: self._spend(_TURN_COST * turns)):
            self.families.looped |= inner.keys() - self.parameters.keys()
            yield inner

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
        return with_values(self.families.written_out(text, scope), scope, self.whole)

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
    values = r"=\s*\w+\s*,(?:\s*\w+\s*,)?\s*\.\.|=\s*\d+(?:\s*,\s*\d+)+\s*$|\sin\s|∈"
    indexed = rf",\s*(?=[a-z]\s*(?:{values}))"  # …, i = 1,...,n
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
