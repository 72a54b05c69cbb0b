"""Writes out the members of a family of variables: X_i, X^n, X_A and X_1,...,X_n."""

import re
from itertools import product
from typing import Any

from entrolab.data.questions.dots import Dots
from entrolab.data.questions.indices import Indices, Scope, evaluated
from entrolab.data.questions.variables import EMPTY
from entrolab.errors import Ambiguous, InputError

_LETTERS = r"[^\W\d_][\u0300-\u036f]*"
BRACED = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_STEM = rf"(?:(?<![^\W\d])(?<!_)|(?<=_[a-z])(?=[A-Z]))(?P<stem>(?:{_LETTERS})+(?:\d+(?=[_^]))?'*)"
_SUBSCRIPT = rf"{BRACED}|[a-z\d]+(?:_[a-z\d]+)*|[^\W\d_](?![a-z\d_])"
SUPERSCRIPT = rf"{BRACED}|\d+|[^\W_]"
_INDEXED = re.compile(rf"{_STEM}(?:_(?P<low>{_SUBSCRIPT}))?(?:\^(?P<high>{SUPERSCRIPT}))?")
_MEMBER = rf"_(?:{_SUBSCRIPT})|\d+|[a-z]\b"
_SIGN = r",|->|<-|→|-|_\|_|⊥|\+"
_ELLIPSIS = re.compile(  # with the member before and the one after, as in X_1,X_2,...,X_n
    rf"{_STEM}(?:(?P<before>{_MEMBER})\s*(?P<opening>{_SIGN})\s*(?P=stem))?"
    rf"(?P<first>{_MEMBER})\s*(?P<sign>{_SIGN}|)\s*\.\.\.?\s*"
    rf"(?P=sign)\s*(?P=stem)(?P<last>{_MEMBER})"
    rf"(?:\s*(?P<closing>{_SIGN})\s*(?P=stem)(?P<after>{_MEMBER})"
    rf"(?![\w^']|\s*(?:{_SIGN}|)\s*\.\.))?"
)
_USUAL_INDICES = "ijklmnt"


class Families:
    """Of one question, whose ``whole`` text shows how it writes its names.

    Attributes:
        bare: The stems that it writes as in X1, with no _ before the index.
        made: By stem, the index from which each name has been made.
        labels: The (stem, letter) of each name like X_a, whose subscript has no value.
        ranged: The stems of ranges like X_1^n.
        looped: The names that loops have run over.
    """

    def __init__(self, whole: str, parameters: Scope) -> None:
        self.whole, self.parameters = whole, parameters
        self.bare = set(re.findall(rf"((?:{_LETTERS})+)\d+(?![\d_^])", whole))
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

    def written_out(self, text: str, scope: Scope) -> str:
        text = re.sub(rf"(\^(?:{SUPERSCRIPT}))(_(?:{_SUBSCRIPT}))", r"\2\1", text)  # X^n_2
        text = _ELLIPSIS.sub(lambda match: self._filled(match, scope), text)
        return _INDEXED.sub(lambda match: self._variables(match, scope), text)

    def require_one_reading(self) -> None:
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
        letters = stem.rstrip("'")
        name = (
            letters + ("" if letters in self.bare else "_") + _digits(index) + stem[len(letters) :]
        )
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
