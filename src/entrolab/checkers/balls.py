"""Entropies in ball arithmetic. A witness's floats are read as the exact rationals they are."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from math import inf, nextafter
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from flint import arb, fmpq

from entrolab.checkers.verdict import Claims, Refuted, Verdict
from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.information.vectors import Array

PRECISION = 200  # bits
TOLERANCE = 1e-12  # of a claim: twelve decimals are printed
LONG_SUM = 100  # times the tolerance, for a figure that is a float sum over up to 10⁸ cells
PMF_ROUNDING = 1e-15  # between integer weights over their total, and the floats of a pmf
_TOTAL_ROUNDING = 1e-9  # of a pmf's sum, by which it is then divided exactly
_WIDEST_NUMBER = 8  # bytes; a longer float would not convert exactly
_DIGITS_REFUTED, _DIGITS_FOUND = 17, 24  # all that a float has, and more than it has

Entropies = dict[str, arb]
"""By subset, such as "ac", in size order."""
Marginals = dict[str, Counter[int]]
"""By subset, how often each marginal weight occurs."""
Number = TypeVar("Number", arb, Fraction, Array)


class Elemental(NamedTuple):
    """An elemental Shannon quantity, as I(left; right | given)."""

    name: str
    left: str
    right: str
    given: str


def ball(number: Fraction | int) -> arb:
    """Encloses the rational, at the working precision."""
    return arb(fmpq(number.numerator, number.denominator))


def shown(value: arb) -> str:
    """The midpoint and the radius, for a finding."""
    return value.str(_DIGITS_FOUND, more=True)


def subset_names(n: int) -> list[str]:
    """
    >>> subset_names(3)
    ['a', 'b', 'c', 'ab', 'ac', 'bc', 'abc']
    """
    return ["".join(s) for size in range(n) for s in combinations("abcdefgh"[:n], size + 1)]


def witness_array(folder: Path, name: str, axes: int) -> Array:
    """An array of the witness, which must be finite, non-negative and not all 0."""
    array = read_arrays(folder / WITNESS).get(name)
    if array is None or array.ndim != axes or not _is_numeric(array):
        raise Refuted(f"{WITNESS} has no array {name!r} of numbers on {axes} axes")
    if not (np.isfinite(array).all() and array.any() and array.min() >= 0):
        raise Refuted(f"{name} is not finite, non-negative and non-zero")
    return array


def _is_numeric(array: Array) -> bool:
    return array.dtype.kind in "iuf" and array.itemsize <= _WIDEST_NUMBER


def marginal_weights(weights: Array) -> tuple[int, Marginals]:
    """The total and the marginals as exact integers, after scaling floats by a power of two."""
    cells = np.nonzero(weights)
    ratios = [weight.as_integer_ratio() for weight in weights[cells].tolist()]
    common = max(denominator for _, denominator in ratios)  # all are powers of two
    atoms = np.array([top * (common // bottom) for top, bottom in ratios], dtype=object)
    marginals = {}
    for name in subset_names(weights.ndim):
        axes = ["abcdefgh".index(letter) for letter in name]
        key = np.ravel_multi_index([cells[i] for i in axes], [weights.shape[i] for i in axes])
        order = np.argsort(key, kind="stable")
        firsts = np.flatnonzero(np.diff(key[order], prepend=-1))
        marginals[name] = Counter(np.add.reduceat(atoms[order], firsts))
    return atoms.sum(), marginals


def checked_entropies(folder: Path, claims: Claims, n: int) -> Entropies:
    """The entropies of the witness ``pmf`` in the claimed units, compared with those claimed."""
    pmf = witness_array(folder, "pmf", n)
    if abs(pmf.sum() - 1) > _TOTAL_ROUNDING:
        raise Refuted(f"pmf sums to {pmf.sum():.12g}, not 1")
    if list(pmf.shape) != claims["alphabet"]:
        raise Refuted(f"pmf has the alphabet {list(pmf.shape)}, not {claims['alphabet']}")
    total, marginals = marginal_weights(pmf)
    unit = {"bits": arb(2).log(), "nats": arb(1)}[claims["units"]]
    h = {
        name: sum(times * w * (arb(total) / w).log() for w, times in counts.items()) / total / unit
        for name, counts in marginals.items()
    }
    require_all("entropy_vector", claims, h.values())
    return h


def require(name: str, claimed: float, found: arb, scale: float = 1.0) -> None:
    """All of the ball must be within ``scale`` times the tolerance of the claim."""
    if not abs(found - arb(float(claimed))) < TOLERANCE * scale:
        digits = found.str(_DIGITS_REFUTED)
        raise Refuted(f"{name} is claimed to be {claimed!r}, but the witness gives {digits}")


def require_all(name: str, claims: Claims, entropies: Iterable[arb]) -> None:
    """``claims[name]`` must list these entropies."""
    for position, (claimed, found) in enumerate(zip(claims[name], entropies, strict=True)):
        require(f"{name}[{position}]", claimed, found, scale=LONG_SUM)


def norm(vector: Sequence[arb]) -> arb:
    """The Euclidean norm."""
    return sum((entry * entry for entry in vector), arb(0)).nonnegative_part().sqrt()


def enclosed(
    label: str,
    claimed: float,
    found: arb,
    findings: dict[str, str],
    checked: Sequence[str],
    scale: float = 1.0,
) -> Verdict:
    """Requires the claimed value, and gives a verdict whose interval encloses ``found``.

    ``checked`` is all but the value and what ``checked_entropies`` covers.
    """
    require(f"the {label}", claimed, found, scale)
    low, high = nextafter(float(found.lower()), -inf), nextafter(float(found.upper()), inf)
    lines = findings | {"claimed": f"{claimed:.12g}", label: shown(found)}
    checked = ["value", "units", "alphabet", "entropy_vector", WITNESS, *checked]
    return Verdict(True, lines, low, high, checked=checked)


def mutual(h: dict[str, Number], left: str, right: str, given: str = "") -> Number:
    """I(left; right | given)."""

    def joint(names: str) -> Number:
        return h["".join(sorted(set(names)))]

    unconditioned = joint(left + given) + joint(right + given) - joint(left + right + given)
    return unconditioned - (joint(given) if given else 0)


def elementals(n: int) -> Iterator[Elemental]:
    """H(one | the rest), and I(one; another | any of the rest)."""
    letters = "abcdefgh"[:n]
    for left in letters:
        rest = letters.replace(left, "")
        yield Elemental(f"H({left}|{rest})", left, left, rest)
    for left, right in combinations(letters, 2):
        for given in ["", *subset_names(n)]:
            if left not in given and right not in given:
                condition = f"|{given}" if given else ""
                yield Elemental(f"I({left};{right}{condition})", left, right, given)


def ingleton(h: dict[str, Number]) -> Number:
    """I(a;b|c) + I(a;b|d) + I(c;d) − I(a;b), which is negative on a violation."""
    pairs = h["ab"] + h["ac"] + h["ad"] + h["bc"] + h["bd"]
    return pairs - h["a"] - h["b"] - h["cd"] - h["abc"] - h["abd"]
