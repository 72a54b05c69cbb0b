"""Which indices the dots of X_1,...,X_n stand for."""

import re
from collections.abc import Callable
from typing import Any

from entrolab.data.questions.indices import Scope, evaluated
from entrolab.errors import Ambiguous

_SHIFT = 1000  # times its position, added to each name to see whether two indices move together

Index = tuple[Any, ...]


class Dots:
    """Between subscripts as they were typed, whose ``value`` in a scope is a tuple.

    The way that they run matters at the ends of a loop: X_{i-1},...,X_1 is nothing at i = 1.
    """

    def __init__(
        self, value: Callable[[str, Scope], Index], scope: Scope, parameters: Scope
    ) -> None:
        self.value, self.scope, self.parameters = value, scope, parameters
        numbers = enumerate((name for name, v in scope.items() if isinstance(v, int)), 1)
        self.shifted = {**scope, **{name: scope[name] + _SHIFT**k for k, name in numbers}}

    def fixed_gap(self, first: str, second: str) -> int | None:
        """How far the second is above the first, if that is so whatever the names stand for."""
        gaps = set()
        for scope in (self.scope, self.shifted):
            a, b = self.value(first, scope), self.value(second, scope)
            gaps.add(b[-1] - a[-1] if a[:-1] == b[:-1] else None)
        return gaps.pop() if len(gaps) == 1 else None

    def indices(self, first: str, last: str, step: int | None) -> list[Index]:
        """``step`` is 1 or −1 if a term beside the dots has shown the way."""
        (*fixed, start), (*others, end) = (self.value(text, self.scope) for text in (first, last))
        two_digits = (first + last).isdecimal() and min(start, end) > 10 and (end - start) % 10 == 0
        if fixed != others or two_digits or re.search("mod|%", first + last):
            raise Ambiguous("it is not plain what the dots pass")
        step = step or self._step(first, last, end - start)
        low, high = (start, end)[::step]
        return [(*fixed, k) for k in evaluated("a..b", {"a": low, "b": high})[::step]]

    def _step(self, first: str, last: str, gap: int) -> int:
        by_values = 1 if gap >= 0 else -1
        if gap == 0 or self.fixed_gap(first, last) is not None:
            return by_values
        are_sizes = all(
            t in self.parameters or (t.isdecimal() and int(t) > 1) for t in (first, last)
        )
        rise = 0 if are_sizes else self._height(last) - self._height(first)
        if (rise == 0 and gap == -1) or (rise * gap < 0 and abs(gap) > 1):
            raise Ambiguous("the dots could run up, run down or stand for nothing")
        return by_values if rise == 0 else 1 if rise > 0 else -1

    def _height(self, text: str) -> int:
        """How much it looks like the top of a run: 1 least, then i + 1, i, i − 1, and n most."""
        last = text.rpartition(",")[2].strip()
        if last in ("0", "1"):
            return -2
        if last in self.parameters:
            return 2
        return ("-" in last) - ("+" in last)
