"""Which variables the words of a question name. Where that is in doubt, the user is asked."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from entrolab.errors import Ambiguous, InputError

EMPTY = "∅"
"""A list of no variables, such as Y^0."""

_CAPITAL = r"[A-Z](?:_?\d+)?'*"
_SYMBOL = r"[^\W\d_](?:_?\d+)?'*"
_SAME = str.maketrans("₀₁₂₃₄₅₆₇₈₉′", "0123456789'", "{}")
_ADVICE = "put commas between variables, or list their names with --variables"
_PADDED_DIGITS = 20  # numbers up to this length sort by their size
_MOST_RUN_TOGETHER = 4  # a lower-case word of more letters is not taken for variables
_WIDEST_STEP = 2  # in the alphabet, between variables that are run together


def plain(word: str) -> str:
    """X₁ is X1, and X_{1} is X_1."""
    return re.sub("[{}]", "", unicodedata.normalize("NFKC", word)).replace("′", "'")


def natural_order(name: str) -> list[str]:
    """A key for sorting, under which X2 comes before X10."""
    parts = re.split(r"(\d+)", name)
    return [part.zfill(_PADDED_DIGITS) if part.isdecimal() else part for part in parts]


def spelt_from(word: str, declared: Collection[str]) -> list[str]:
    """The declared names that make up ``word``."""
    ways = [[word]] if word in declared else _spellings(word, declared)
    if len(ways) > 1:
        raise Ambiguous(f"{word} could be {' or '.join(','.join(way) for way in ways)}")
    if not ways:
        raise InputError(f"{word} is not made of the declared variables")
    return ways[0]


def meaning(word: str, words: Collection[str], beside: Collection[str], counted: bool) -> list[str]:
    """The variables of ``word``, given all ``words`` of the question and those of its own list.

    If no part of it occurs elsewhere, splitting changes nothing unless alphabets are ``counted``.

    >>> meaning("XY", {"XY", "X"}, (), False), meaning("SNR", {"SNR", "X"}, (), False)
    (['X', 'Y'], ['SNR'])
    """
    others = set(words) - {word}
    own = _pieces(word)
    theirs = [set(_pieces(other)) for other in others]
    shared = set(own) & set().union(*theirs)
    distinct = 1 < len(own) == len(set(own))
    if distinct and re.fullmatch(f"({_CAPITAL})+", word):
        if not shared:
            return own if counted and _is_run(own) else [word]
        long_names = any(not re.fullmatch(f"({_CAPITAL})+|.", other) for other in others)
        usual = (shared == set(own) or _is_run(own)) and not (long_names or beside)
        repeated = any(set(_pieces(other)) & set(own) for other in beside)
        if (usual or set(own) <= others) and not repeated:
            return own
        doubt = True
    elif distinct and word.islower():
        short = [
            pieces for pieces in theirs if len(pieces) <= _MOST_RUN_TOGETHER and pieces & set(own)
        ]
        nested = any(pieces <= set(own) or pieces >= set(own) for pieces in short)
        doubt = nested or (bool(short) and (len(own) == 2 or _is_run(own) or shared == set(own)))
    else:
        doubt = len(own) > 1 and not word.islower() and bool(set(own) & others)
    if (ways := _spellings(word, others)) or doubt:
        parts = ", ".join(ways[0] if ways else own)
        raise Ambiguous(f"{word} could be one variable or {parts}; {_ADVICE}")
    return [word]


def require_apart(left: str, right: str, alone: Collection[str]) -> None:
    """Raise unless two words with no comma between them are plainly two variables.

    X Y is. "packet loss" may be one, and in "Y given Z" one word is none. ``alone`` are the words
    that stand on their own somewhere in the question.
    """
    if not all(re.fullmatch(f"{_SYMBOL}|({_CAPITAL})+", w) or w in alone for w in (left, right)):
        raise Ambiguous(f"'{left} {right}' need not be two variables; {_ADVICE}")


def require_unmerged(words: Collection[str]) -> None:
    """Raise if ``plain`` merges two words that may differ: X₂ is X2, but X² need not be."""
    seen: dict[str, str] = {}
    for word in sorted(words):
        twin = seen.setdefault(plain(word), word)
        if len({unicodedata.normalize("NFC", w.translate(_SAME)) for w in (twin, word)}) > 1:
            raise Ambiguous(
                f"{word} and {twin} would both be {plain(word)}; rename one, or type both alike"
            )


def require_distinct(names: Collection[str], advice: str) -> None:
    """Raise if two names differ only in case, in underscores or in where a prime stands."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        letters = re.sub(r"[_']|^var(?=eps|phi)", "", name.casefold())
        if (twin := seen.setdefault(letters + "'" * name.count("'"), name)) != name:
            raise Ambiguous(f"{name} and {twin} are nearly one name; if both are meant, {advice}")


def is_one_piece(word: str) -> bool:
    return len(_pieces(word)) == 1


@lru_cache(4096)
def _pieces(word: str) -> list[str]:
    """The variables that it would be, if it were several run together."""
    piece = _SYMBOL if word.islower() else r"[A-ZΑ-Ω][^A-ZΑ-Ω]*+"
    return re.findall(piece, word) if re.fullmatch(f"({piece})+", word) else [word]


def _is_run(pieces: Sequence[str]) -> bool:
    """As people run variables together, and hardly any word goes: XYZ, ABD, X1Y1."""
    indexed = all(len(piece) > 1 for piece in pieces)
    return indexed or all(0 <= ord(b[0]) - ord(a[0]) <= _WIDEST_STEP for a, b in pairwise(pieces))


def _spellings(word: str, names: Collection[str]) -> list[list[str]]:
    """Up to two ways to write ``word`` as ``names`` run together."""
    ways: list[list[list[str]]] = [[[]]]  # for each prefix
    for end in range(1, len(word) + 1):
        fitting = (name for name in names if name and word.endswith(name, 0, end))
        ways.append([[*way, name] for name in fitting for way in ways[end - len(name)]][:2])
    return ways[-1]
