"""Writes a vector as a mixture of an inner bound's distributions, where it is one."""

from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from entrolab.information.pyramid import INGLETON, RAYS
from entrolab.information.vectors import Array, broken_inequalities, relabelled
from entrolab.information.volume import SWAPS, Space
from entrolab.problems.inner_bound.linear import ALPHABET, linear_rays
from entrolab.problems.inner_bound.packing import solve_packing
from entrolab.problems.inner_bound.result import Membership
from entrolab.search.symbols import embed

# As shares of the vector's largest entry:
_ROUNDING = 1e-9  # the most that the mixture may miss by
_NEGLIGIBLE = _ROUNDING / 100  # a violation or a weight

_ROUNDING_PER_SLACK = 1000  # the slack given to the simplex must not show in the mixture
_LEAST_AVAILABLE = 1e-300  # so that moving nothing out of nothing gives 0


class _Term(NamedTuple):
    weight: float
    vector: Array
    pmf: Array
    point: int  # its row in the witness, or −1 for a linear code


class _Mixture(NamedTuple):
    """A solved packing program."""

    height: float
    basis: Array
    amounts: Array


class _Column(NamedTuple):
    """One of the bound's points, as a mixture uses it."""

    row: int
    image: int  # which of ``SWAPS`` relabels it
    coordinates: Array  # from x2 on, at x1 = 1, after its share of the moves
    amount: float


def membership(vector: Array, pmfs: Array, vectors: Array, within: Space) -> Membership:
    """Mix the bound's points, in any of the six pyramids, and linear codes to make ``vector``.

    Args:
        vector: Of four variables, of shape (15,).
        pmfs: The bound's points as weights, of shape (points, k, k, k, k).
        vectors: Their entropy vectors, of shape (points, 15).
        within: The coordinates and the moves that the bound uses.

    Returns:
        The mixture, or the reason why there is none.
    """
    scale = vector.max()
    vector = vector / scale
    broken = broken_inequalities(vector)
    if broken:
        return _outside(f"it breaks the Shannon inequality {next(iter(broken))} ≥ 0")

    shape = (max(ALPHABET, pmfs.shape[1]),) * 4
    terms: list[_Term] = []
    # At most one of the six Ingleton inequalities fails; relabel so that it is the pyramid's.
    order = min(permutations(range(4)), key=lambda order: INGLETON @ relabelled(vector, order))
    x = within.coordinates @ relabelled(vector, order)
    if x[0] > _NEGLIGIBLE:
        points = within.points(vectors)
        mixture = _highest_above(x[1:], points, within)
        if mixture.height < x[0] - _NEGLIGIBLE:
            share = f"{100 * mixture.height / x[0]:.4f}%"
            return _outside(f"the bound reaches {share} of its Ingleton violation")
        back = np.argsort(order).tolist()
        for row, image, column, amount in _used_columns(mixture, points, within):
            violation = -INGLETON @ vectors[row]
            weight = amount * x[0] / mixture.height / violation
            part = RAYS[:, : within.rows + 1] @ np.r_[1, column] * violation
            table = embed(pmfs[row].transpose(SWAPS[image]).transpose(back), shape)
            terms.append(_Term(weight, relabelled(part, back), table, row))

    terms += _linear_terms(vector - sum(term.weight * term.vector for term in terms), shape)
    return Membership(
        inside=True,
        reason="it is this sum of almost-entropic vectors",
        weights=np.array([term.weight for term in terms]) * scale,
        vectors=np.array([term.vector for term in terms]),
        pmfs=np.array([term.pmf for term in terms]),
        points=np.array([term.point for term in terms]),
    )


def _outside(reason: str) -> Membership:
    return Membership(False, reason, np.empty(0), np.empty(0), np.empty(0), np.empty(0))


def _highest_above(base_point: Array, points: Array, within: Space) -> _Mixture:
    # Unequal slack of rounding size keeps the simplex off degenerate vertices.
    slack = np.linspace(1, 2, within.rows) * _ROUNDING / _ROUNDING_PER_SLACK
    y = base_point.clip(0) + slack
    solved = solve_packing(points, within.images, within.moves, y[None])
    return _Mixture(solved.heights[0], solved.basis[0], solved.amounts[0])


def _used_columns(mixture: _Mixture, points: Array, within: Space) -> list[_Column]:
    chosen = (mixture.basis >= 0) & (mixture.amounts > 0)
    amounts = mixture.amounts[chosen]
    rows, images = divmod(mixture.basis[chosen], len(SWAPS))
    columns = np.take_along_axis(points[rows], within.images[images], axis=1)
    moved = _moved(columns, amounts, mixture, within)
    return [_Column(*column) for column in zip(rows, images, moved, amounts, strict=True)]


def _moved(columns: Array, weights: Array, mixture: _Mixture, within: Space) -> Array:
    """Share the solution's moves among its columns, in proportion to what each has to move."""
    totals = weights @ columns
    moved = columns.copy()
    moves = range(len(within.moves))
    amounts = np.array([mixture.amounts[mixture.basis == -1 - k].sum() for k in moves])
    sources = within.moves.argmin(1)  # the coordinate that each move takes from
    for move, source, amount in zip(within.moves, sources, amounts, strict=True):
        available = max(totals[source], amounts[sources == source].sum(), _LEAST_AVAILABLE)
        moved += np.outer(columns[:, source] * amount / available, move)
    return moved


def _linear_terms(rest: Array, shape: tuple[int, ...]) -> list[_Term]:
    """A vector that obeys all six Ingleton inequalities, as a mixture of linear codes."""
    codes, code_vectors = linear_rays()
    weights, error = nnls(code_vectors.T, rest)
    if error > _ROUNDING:
        raise ArithmeticError(f"the mixture misses the vector by {error:.1e}")
    return [
        _Term(weight, vector, embed(code, shape), -1)
        for weight, vector, code in zip(weights, code_vectors, codes, strict=True)
        if weight > _NEGLIGIBLE
    ]
