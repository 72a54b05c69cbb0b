"""Target vectors by name."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from entrolab.errors import InputError
from entrolab.information.pyramid import RAYS
from entrolab.information.vectors import MAX_VARIABLES, Array, Subset, entropy_vector, subsets

NAMES = "vamos-ray, four-atom, four-atom-index, four-atom-Q, fano, non-fano, vamos, uniform-K-N"

# Point i of the Fano plane is the binary number i + 1; three points that add to 0 form a line.
_FANO_LINES = {s for s in subsets(7) if len(s) == 3 and (s[0] + 1) ^ (s[1] + 1) == s[2] + 1}
_VAMOS_PLANES = {(0, 1, 2, 3), (0, 1, 4, 5), (0, 1, 6, 7), (2, 3, 4, 5), (2, 3, 6, 7)}
_BEST_Q = {"": 0.3504567, "-index": 0.3448210}  # for the untransformed score, and for the index
_FIELD_SIZES = 2, 3, 4, 5, 7


@dataclass(frozen=True)
class Target:
    vector: tuple[Fraction, ...]  # one entry for each subset, by size
    alphabet: int | None = None  # a matroid's default; the search's own default otherwise
    name: str | None = None


def four_atom(q: float) -> Array:
    """c and d are bits that agree with probability 2q; a is their minimum and b their maximum."""
    pmf = np.zeros((2, 2, 2, 2))
    pmf[0, 0, 0, 0] = pmf[1, 1, 1, 1] = q
    pmf[0, 1, 0, 1] = pmf[0, 1, 1, 0] = 0.5 - q
    return pmf


def named_target(name: str) -> Target | None:
    """The target of that name, or None if ``name`` is not one."""
    name = name.strip().lower().replace("_", "-").replace("á", "a")
    target = _look_up(name)
    return None if target is None else replace(target, name=name)


def _look_up(name: str) -> Target | None:
    if name == "vamos-ray":
        return Target(tuple(Fraction(int(entry), 2) for entry in RAYS[:, 0]))
    if match := re.fullmatch(r"four-atom(|-index|-\d*\.\d+)", name):
        suffix = match[1]
        q = _BEST_Q[suffix] if suffix in _BEST_Q else float(suffix.removeprefix("-"))
        if not 0 < q < 0.5:
            raise InputError(f"target {name}: Q must lie between 0 and 0.5")
        return Target(tuple(Fraction(str(h)) for h in entropy_vector(four_atom(q))))
    if name == "fano":
        return _paving(n=7, rank=3, dependent=_FANO_LINES, alphabet=2)
    if name == "non-fano":
        return _paving(n=7, rank=3, dependent=_FANO_LINES - {(2, 4, 5)}, alphabet=3)
    if name == "vamos":
        return _paving(n=8, rank=4, dependent=_VAMOS_PLANES, alphabet=2)
    if match := re.fullmatch(r"uniform-(\d+)-(\d+)", name):
        rank, n = int(match[1]), int(match[2])
        if not (1 <= rank <= n and 2 <= n <= MAX_VARIABLES):
            raise InputError(f"target {name}: needs 1 ≤ K ≤ N and 2 ≤ N ≤ {MAX_VARIABLES}")
        return _paving(n, rank, dependent=(), alphabet=_field_size(rank, n))
    return None


def _field_size(rank: int, n: int) -> int:
    """Of a code whose entropies are the ranks of that uniform matroid."""
    if rank == 1 or rank >= n - 1:  # repetition and parity codes
        return 2
    if (rank, n) == (3, 6):  # the hexacode
        return 4
    return next(q for q in _FIELD_SIZES if q >= n - 1)  # a Reed-Solomon code


def _paving(n: int, rank: int, dependent: Collection[Subset], alphabet: int) -> Target:
    """The ranks of a uniform matroid, but one less on the ``dependent`` sets of ``rank`` points."""
    ranks = (rank - 1 if subset in dependent else min(len(subset), rank) for subset in subsets(n))
    return Target(tuple(map(Fraction, ranks)), alphabet)
