"""I(X;Y|G) as the sum over X's columns of h(Xⱼ | earlier ones, G) - h(Xⱼ | those and Y)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from entrolab.data.samples import FOLDS, Folds
from entrolab.information.regression import fit_regression
from entrolab.information.vectors import Array
from entrolab.problems.mi import scales
from entrolab.problems.mi.instance import MiInstance

Scale = Callable[[Array, Array], Array]
"""From a column and its normal scores, to the column on another scale."""


@dataclass(frozen=True)
class _Settings:
    """A value's mass is the share of the rows that have it."""

    most_score: float = 6  # for the outer edges of the first and last rows, which are infinite
    chance_ties: float = 0.05  # a column with fewer tied rows counts as continuous
    class_mass: float = 0.1  # from which on a column is a few classes
    warped_mass: float = 0.02  # up to which a column is fine enough to be warped
    coarse_stride: int = 16  # of the smoother of two smoothed scales
    regression_rows: int = 30_000
    widest_cell: float = 2  # in normal scores
    cell_deviation: float = 0.3  # of a point that is uniform on a cell, over the cell's width
    freedom: int = 7  # of the Student's t by which a quick fit is scored


_SETTINGS = _Settings()


class Term(NamedTuple):
    """± E ln p(column | context)."""

    sign: int
    column: int
    context: list[int]


class Prepared(NamedTuple):
    """What one term's network needs on one fold, with the rows in that fold's order."""

    features: Array  # (rows, columns + 1)
    low: Array  # the regression's residual at the lower edge of the row's value
    high: Array  # and at the upper; they are equal unless the value is tied
    reference: Array  # the log-likelihood with no context


class ChainRule:
    """The terms of the estimate, on normal scores, which undo any monotone rescaling.

    Each term has a model on each fold: member ``term * FOLDS + fold``.

    Attributes:
        masses: (rows, columns), in a shuffled order that does not depend on the table's.
        lower, scores, upper: Each value's normal score, between those of its edges.
    """

    def __init__(self, instance: MiInstance, rng: np.random.Generator) -> None:
        table, rows = instance.table, len(instance.table)
        first, last = (rankdata(table, method, axis=0) for method in ("min", "max"))
        shuffled = np.lexsort(first.T)[rng.permutation(rows)]
        first, last = first[shuffled], last[shuffled]
        self.folds = Folds(rows)
        self.masses = (last - first + 1) / rows
        self.masses[:, np.mean(last > first, axis=0) < _SETTINGS.chance_ties] = 1 / rows
        self.tied = self.masses > 1 / rows
        edges = ndtri(np.array([first - 1, (first + last) / 2 - 0.5, last]) / rows)
        self.lower, self.scores, self.upper = edges.clip(
            -_SETTINGS.most_score, _SETTINGS.most_score
        )
        parts = instance.x, instance.y, instance.given
        groups = ([instance.names.index(name) for name in part] for part in parts)
        self.scores, self.terms = self._sharpest_view(table[shuffled], *groups)

    @property
    def members(self) -> int:
        return len(self.terms) * FOLDS

    def _sharpest_view(
        self, table: Array, x: list[int], y: list[int], given: list[int]
    ) -> tuple[Array, list[Term]]:
        """The scale and the terms that a quick fit does best on: y from x in y = sin x, say."""
        easier, harder = sorted((x, y), key=self._difficulty)
        sides = [(easier, harder)]
        if len(x) == len(y) and self.masses[:, x + y].max() < _SETTINGS.class_mass:
            sides.append((harder, easier))
        coarse = partial(scales.smoothed, stride=_SETTINGS.coarse_stride)
        maps: list[Scale] = [scales.smoothed, coarse, scales.powered]
        if given:  # every term is then a difference of two fits, and needs no normal marginal
            maps.append(scales.as_measured)
        views = [self._mapped(table, to_scale) for to_scale in maps]
        choices = product(views, [self._terms(*pair, given) for pair in sides])
        return max(choices, key=lambda choice: _sharpness(*choice))

    def _difficulty(self, columns: list[int]) -> tuple[int, float, list[int]]:
        """Predict the side with fewer columns; then a few classes, a continuum, or many classes."""
        mass = float(self.masses[:, columns].mean())
        return len(columns), -mass if mass > _SETTINGS.class_mass else mass, columns

    def _mapped(self, table: Array, to_scale: Scale) -> Array:
        scores = self.scores.copy()
        for column in np.flatnonzero(~self.tied.any(0)):
            if scales.can_be_mapped(table[:, column]):
                scores[:, column] = to_scale(table[:, column], scores[:, column])
        return scores

    def _terms(self, predicted: list[int], other: list[int], given: list[int]) -> list[Term]:
        varying = [column for column in predicted if self.masses[0, column] < 1] or predicted[:1]
        terms = []
        for i, column in enumerate(varying):
            known = given + varying[:i]
            terms.append(Term(1, column, known + other))
            if known:  # with none, the density is the normal scores' own, and the term is zero
                terms.append(Term(-1, column, known))
        return terms

    def prepare(self, member: int) -> Prepared:
        """Fit the member's regression, on rows that it is not tested on."""
        term, fold = divmod(member, FOLDS)
        (_, column, context), rows = self.terms[term], self.folds.orders[fold]
        arrays = self.lower, self.scores, self.upper, self.masses, self.tied
        low, middle, high, masses, tied = (array[rows, column] for array in arrays)
        known = self.scores[rows][:, context]
        seen = slice(self.folds.sizes[fold], self.folds.training.start + _SETTINGS.regression_rows)
        widths = np.where(tied, (high - low).clip(max=_SETTINGS.widest_cell), 0)
        least_error = float(widths.mean()) * _SETTINGS.cell_deviation
        warps = masses.max() < _SETTINGS.warped_mass
        regression = fit_regression(middle[seen], known[seen], warps, least_error)

        features = np.zeros((len(rows), self.masses.shape[1] + 1), np.float32)
        mean, features[:, [*context, -1]] = regression.predict(known)
        warped, log_slope = regression.warp(middle)
        low, high = (np.where(tied, regression.warp(end)[0], warped) - mean for end in (low, high))
        log_normal = -(middle**2) / 2 - np.log(2 * np.pi) / 2 - log_slope
        return Prepared(features, low, high, np.where(tied, np.log(masses), log_normal))

    def summed(self, scores: Array) -> list[Array]:
        """From each member's scores on its test rows, each fold's scores of the whole quantity."""
        signs = np.array([term.sign for term in self.terms])
        by_fold = np.einsum("t,tfr->fr", signs, scores.reshape(len(signs), FOLDS, -1))
        return [row[:size] for row, size in zip(by_fold, self.folds.sizes, strict=True)]


def _sharpness(scores: Array, terms: list[Term]) -> float:
    """The first column's share of the estimate, roughly: half of the rows predict the others."""
    end, freedom = 2 * _SETTINGS.regression_rows, _SETTINGS.freedom
    fitted, held, total = scores[:end:2], scores[1:end:2], 0.0
    for sign, column, context in terms:
        if column != terms[0].column:
            continue
        regression = fit_regression(fitted[:, column], fitted[:, context], warps=True)
        warped, log_slope = regression.warp(held[:, column])
        errors = warped - regression.predict(held[:, context])[0]
        log_student = -(freedom + 1) / 2 * np.log1p(errors**2 / freedom)
        total += sign * np.mean(log_slope + held[:, column] ** 2 / 2 + log_student)
    return float(total)
