"""Writes out what stands for many variables or statements: X^n, X_1..X_n, sums and loops."""

import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

from entrolab.data.questions.dots import Dots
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
_MEMBER = rf"_(?:{_SUBSCRIPT})|\d+|[a-z]\b"
_SIGN = r",|->|<-|→|-|_\|_|⊥|\+"
_ELLIPSIS = re.compile(  # with the member before and the one after, as in X_1,X_2,...,X_n
    rf"{_STEM}(?:(?P<before>{_MEMBER})\s*(?P<opening>{_SIGN})\s*(?P=stem))?"
    rf"(?P<first>{_MEMBER})\s*(?P<sign>{_SIGN}|)\s*\.\.\.?\s*"
    rf"(?P=sign)\s*(?P=stem)(?P<last>{_MEMBER})"
    rf"(?:\s*(?P<closing>{_SIGN})\s*(?P=stem)(?P<after>{_MEMBER})"
    rf"(?![\w^']|\s*(?:{_SIGN}|)\s*\.\.))?"
)
_LOOP = r"(?:,?\s+for\b|,?\s*∀)(?=\s*(?:all\s+)?\w+(?:\s*,\s*\w+)*\s*(?:\sin\b|∈|=))"
_BETWEEN = (  # …, 1 <= i <= n
    r"(?:,|\sfor\b(?:\s+all\b)?)\s*(\d+)\s*(?:<=|≤)"
    r"\s*([a-z](?:\s*,\s*[a-z])?)\s*(?:<=|≤)([^<>=≤≥]+)$"
)
_SUM = re.compile(rf"(?:(?<![^\W\d])sum|[∑Σ])_(?P<low>{_BRACED})(?:\^(?P<high>{_SUPERSCRIPT}))?")
_EXTREME = r"\s*(?P<which>min|max)\s*[({](?P<parts>.*)[)}]\s*"
_USUAL_INDICES = "ijklmnt"


class Expander:
    """Of the statements of one question, whose ``texts`` show how it writes its names.

    Attributes:
        made: The index from which each name has been made.
        labels: The (stem, letter) of each name like X_a, whose subscript has no value.
        ranged: The stems of ranges like X_1^n.
        looped: The names that loops have run over.
    """

    def __init__(self, texts: list[str], parameters: Scope) -> None:
        self.whole, self.parameters = " ".join(texts), parameters
        self.characters = 0
        self.made: dict[str, dict[str, object]] = {}
        self.labels: set[tuple[str, str]] = set()
        self.ranged: set[str] = set()
        self.looped: set[str] = set()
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
        text = re.sub(r"\[([^\[\]]*[HI]\s*\([^\[\]]*)\]", r"(\1)", text)  # brackets that group
        text = re.sub(r"=\s*const(ant)?\s*$", f"= {EMPTY}", text)
        text = text.replace("ⁿ", "^n") if "n" in self.parameters else text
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
        for inner in scopes(loops, scope, lambda turns: self._spend(_TURN_COST * turns)):
            self.looped |= inner.keys() - self.parameters.keys()
            yield inner

    def require_plain_families(self) -> None:
        """Beside X_1, …, X_n, a variable X_i is a slip; and Y_1^n beside Y_{1,i} is no range."""
        for stem in sorted(self.ranged):
            if tuple in map(type, self.made.get(stem, {}).values()):
                raise Ambiguous(
                    f"{stem}_1^n is the range {stem}_1, …, {stem}_n, but {stem} also has two "
                    f"indices; write one user's sequence as {stem}_{{1,1:n}}"
                )
        for stem, letter in sorted(self.labels):
            if letter in self.looped or (stem in self.made and letter in _USUAL_INDICES):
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
        if re.fullmatch(r"[A-Z][ijkn]", stem) and stem[1] in scope and not low:
            raise Ambiguous(
                f"{stem} could be one name or {stem[0]}_{stem[1]}; write that, or rename it"
            )
        if stem == "log" or (stem in scope and not low) or not (low or high):
            return match[0]
        if not high and re.fullmatch(r"[\d_]+", low.strip("{}")):
            return match[0]
        index = self._sequence(match, scope) if high else self._subscript(stem, low, scope)
        if index is None:
            self.labels.add((stem, low.strip("{}")))
            return match[0]
        names = [self._name(stem, each) for each in _each(index, runs=bool(high) or _runs(low))]
        # In X^nY^n and X_iY_i the next name follows at once.
        comma = "," if re.match(_LETTERS, match.string[match.end() :]) else ""
        return (",".join(names) or EMPTY) + comma

    def _sequence(self, match: re.Match[str], scope: Scope) -> Any:
        """The indices of X_a^b. Of several, the last one runs."""
        low, high = (
            re.sub(r"^\{(.*)\}$", r"\1", match[part] or "1").strip() for part in ("low", "high")
        )
        if high.startswith(("(", "-")):
            raise Ambiguous(f"{match[0]} could be one variable or several; use a subscript")
        start, end = evaluated(low, scope), evaluated(high, scope)
        if isinstance(end, Indices) and not match["low"]:
            return end
        *fixed, first = start if isinstance(start, tuple) else [start]
        last = end[-1] if fixed and isinstance(end, tuple) else end
        run = evaluated("a..b", {"a": first, "b": last})
        is_a_user = low in scope and low not in ("i", "t") and low not in self.parameters
        if is_a_user or (low.isdecimal() and first > last + 1):
            raise Ambiguous(
                f"{match[0]} could be one user's sequence or a range; write it as "
                f"{match['stem']}_{{{low},1:{high}}} or {match['stem']}_{{{low}:{high}}}"
            )
        if match["low"] and not fixed:
            self.ranged.add(match["stem"])
        return (*fixed, run) if fixed else run

    def _subscript(self, stem: str, text: str, scope: Scope) -> Any:
        """Its value, or None if it is only a label, as in X_a or R_{sum}."""
        inside = text.removeprefix("{").removesuffix("}").strip()
        if inside.isdecimal():
            return int(inside)
        if re.fullmatch(r"\w+_\w+", inside):
            parts = tuple(self._subscript(stem, part, scope) for part in inside.split("_"))
            if len(parts) == 2 and type(parts[0]) is tuple:  # the kth demand, in W_{d_k}
                return evaluated(f"{inside.replace('_', '[')}]", scope)
            return None if None in parts else parts
        if inside.isalnum() and inside not in scope:
            if not all(letter in scope or letter.isdecimal() for letter in inside):
                return None
            is_double = (
                re.fullmatch(r"[2-9]\D", inside) and f"{stem}_{{1{inside[1]}}}" not in self.whole
            )
            if is_double or set(inside) <= self.parameters.keys():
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
        letters = stem.rstrip("'")
        name = letters + ("" if bare else "_") + _digits(index) + stem[len(letters) :]
        first = self.made.setdefault(stem, {}).setdefault(name, index)
        if isinstance(first, tuple) != isinstance(index, tuple) and len(_digits(index)) > 1:
            raise Ambiguous(
                f"{name} would have both the index {first} and {index}; rename one family"
            )
        return name

    def _filled(self, match: re.Match[str], scope: Scope) -> str:
        """X_1,...,X_4 as X_1,X_2,X_3,X_4."""
        stem, sign = match["stem"], match["sign"] or ","
        before, first, last, after = (
            re.sub(r"^_\{(.*)\}$|^_", r"\1", match[part] or "")
            for part in ("before", "first", "last", "after")
        )

        def value(text: str, where: Scope) -> tuple[Any, ...]:
            index = self._subscript(stem, f"{{{text}}}", where)
            index = evaluated(text, where) if index is None else index  # which says what it lacks
            return index if isinstance(index, tuple) else (index,)

        dots, step, head, tail = Dots(value, scope, self.parameters), None, "", ""
        try:
            if before and match["opening"] == sign and (step := dots.fixed_gap(before, first)):
                first = before
            elif before:
                head = f"{stem}{match['before']} {match['opening']} "
            if after and match["closing"] == sign and (gap := dots.fixed_gap(last, after)):
                last, step = after, gap if step in (None, gap) else 2
            elif after:
                tail = f" {match['closing']} {stem}{match['after']}"
            if step not in (None, 1, -1):
                raise Ambiguous("the dots could go in steps of 1 or more")
            if sign == "+" and (head or match.string[: match.start()]).rstrip().endswith("-"):
                raise Ambiguous("the signs could alternate")
            indices = dots.indices(first, last, step)
        except Ambiguous as doubt:
            raise Ambiguous(f"in {match[0]!r:.60} {doubt}; use a loop or a sum") from None
        names = [self._name(stem, index if index[1:] else index[0]) for index in indices]
        run = ("," if sign == "," else f" {sign} ").join(names) or ("0" if sign == "+" else EMPTY)
        return head + run + tail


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
