"""Mutual information between columns of a table."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch
from scipy.special import ndtri
from scipy.stats import rankdata
from torch import Tensor

from entrolab.hardware.parallel import in_threads
from entrolab.hardware.tensors import to_arrays
from entrolab.information.regression import fit_regression
from entrolab.information.vectors import Array
from entrolab.models.bounds import BarberAgakov
from entrolab.models.stacks import Mixtures
from entrolab.problems.mi import scales
from entrolab.problems.mi.result import MiResult
from entrolab.tasks.trained import TrainedTask

FOLDS = 5
_STEPS, _BATCH, _PATIENCE, _MOST_ROUNDS = 40, 256, 3, 60
_MOST_REGRESSION_ROWS = 30_000


Term = tuple[int, int, list[int]]
"""A sign, a column, and the columns that predict it."""


class MiTask(TrainedTask):
    """I(X;Y|G) as the sum over X's columns of h(Xⱼ | earlier ones, G) - h(Xⱼ | those and Y).

    Columns are replaced by their normal scores, which undoes any monotone rescaling. Each
    conditional density is fitted once per fold, stopped early on rows held out of its training, and
    scores only the rows of its own fold.
    """

    command = "mi"

    def __init__(
        self,
        table: Any,
        names: Sequence[str],
        x: Sequence[str],
        y: Sequence[str],
        given: Sequence[str] = (),
        seed: int = 0,
    ) -> None:
        table = np.asarray(table)
        super().__init__(
            seed, table=table, names=list(names), x=list(x), y=list(y), given=list(given)
        )
        # Sorting first makes the answer independent of the order of the rows.
        ranks = np.array([rankdata(table, method, axis=0) for method in ("min", "max")])
        shuffled = np.lexsort(ranks[0].T)[self.stream(0).permutation(len(table))]
        ranks = ranks[:, shuffled]
        self.masses = (ranks[1] - ranks[0] + 1) / len(table)
        self.edges = ndtri(
            np.array([ranks[0] - 1, ranks.sum(0) / 2 - 0.5, ranks[1]]) / len(table)
        ).clip(-6, 6)

        # A column with only a few chance ties counts as continuous.
        self.masses[:, np.mean(ranks[1] > ranks[0], axis=0) < 0.05] = 1 / len(table)

        groups = ([names.index(name) for name in part] for part in (x, y, given))
        self.edges[1], self.terms = self._sharpest_view(table[shuffled], *groups)

        components = 8 if len(self.terms) <= 4 else 4
        self.train_model(
            Mixtures(len(self.terms) * FOLDS, len(names) + 1, self.stream(1), components)
        )
        order = np.arange(len(table))
        folds = [np.r_[order[order % FOLDS == f], order[order % FOLDS != f]] for f in range(FOLDS)]
        self.tested = [len(order[f::FOLDS]) for f in range(FOLDS)]
        self.held = max(self.tested) + len(table) // 10  # rows before this in a fold's order
        self.orders = np.array(folds * len(self.terms))
        self.best_fit = np.full(len(self.orders), -np.inf)
        self.scores, self.fruitless = np.zeros((len(self.orders), max(self.tested))), 0
        self.prepared: list[Tensor] = []

    def _sharpest_view(
        self, table: Array, first: list[int], second: list[int], known: list[int]
    ) -> tuple[Array, list[Term]]:
        """The columns on the scale to use, and the terms to estimate."""
        first, second = sorted((first, second), key=self._difficulty)
        # Between two like sides, predict the one that a quick fit predicts better: y from x in
        # y = sin x, say. Likewise choose the columns' scale.
        alike = len(first) == len(second) and self.masses[:, first + second].max() < 0.1
        sides = [(first, second), (second, first)][: 1 + alike]
        maps: list[Any] = [scales.smoothed, partial(scales.smoothed, stride=16), scales.powered]
        if known:  # every term is then a difference of two fits, and needs no normal marginal
            maps.append(scales.as_measured)
        views = [self._mapped(table, to_scale) for to_scale in maps]
        choices = product(views, [self._terms(*pair, known) for pair in sides])
        return max(choices, key=lambda choice: _sharpness(*choice))

    def _difficulty(self, columns: list[int]) -> tuple[int, float, list[int]]:
        """Predict the side with fewer columns; then a few classes, a continuum, or many classes."""
        mass = float(self.masses[:, columns].mean())
        return len(columns), -mass if mass > 0.1 else mass, columns

    def _mapped(self, table: Array, to_scale: Callable[[Array, Array], Array]) -> Array:
        scores = self.edges[1].copy()
        for column in np.flatnonzero(self.masses.max(0) < 1.5 / len(table)):
            if scales.can_be_mapped(table[:, column]):
                scores[:, column] = to_scale(table[:, column], scores[:, column])
        return scores

    def _terms(self, first: list[int], second: list[int], known: list[int]) -> list[Term]:
        varying = [column for column in first if self.masses[0, column] < 1]
        first = varying or first[:1]
        return [
            (sign, column, context)
            for i, column in enumerate(first)
            for sign, context in ((1, known + first[:i] + second), (-1, known + first[:i]))
            if context  # with none, the density is the normal scores' own, and the term is zero
        ]

    def _prepare(self, member: int) -> list[Array]:
        """Features, residuals at each row's two edges, and the reference's log-likelihood."""
        (_, column, context), rows = self.terms[member // FOLDS], self.orders[member]
        (low, middle, high), masses = self.edges[:, rows, column], self.masses[rows, column]
        known, tied = self.edges[1][rows][:, context], masses > 1.5 / len(rows)
        seen = slice(self.tested[member % FOLDS], _MOST_REGRESSION_ROWS + self.held)
        spread = float(np.mean((high - low).clip(max=2) * tied)) * 0.3
        regression = fit_regression(
            middle[seen], known[seen], warps=masses.max() < 0.02, least_error=spread
        )
        mean, features = regression.predict(known)
        padded = np.zeros((len(rows), self.masses.shape[1] + 1), np.float32)
        padded[:, [*context, -1]] = features
        warped, log_slope = regression.warp(middle)
        ends = [np.where(tied, regression.warp(edge)[0], warped) - mean for edge in (low, high)]
        reference = np.where(
            tied, np.log(masses), -(middle**2) / 2 - np.log(2 * np.pi) / 2 - log_slope
        )
        return [padded, *ends, reference]

    def _log_ratios(self, model: Mixtures, rows: Any) -> Tensor:
        features, low, high, reference = (tensor[:, rows] for tensor in self.prepared)
        mixture, tied = model(features), high > low
        if not self.has_ties:
            return mixture.log_density(low) - reference
        return (
            mixture.log_mass(low, high.where(tied, low + 1)).where(tied, mixture.log_density(low))
            - reference
        )

    def settled(self) -> bool:
        return self.fruitless >= _PATIENCE or self.rounds >= _MOST_ROUNDS

    def search_round(self) -> dict[str, float]:
        if not self.prepared:
            parts = zip(
                *in_threads(self._prepare, range(len(self.orders)), self.threads), strict=True
            )
            self.prepared = [
                torch.from_numpy(np.array(part, np.float32)).to(self.device) for part in parts
            ]
            self.has_ties = bool((self.prepared[2] > self.prepared[1]).any())
        if self.rounds == 0:
            self._keep_improvements()
        rng = self.stream(2, self.rounds, self.global_rank)
        for _ in range(_STEPS):
            rows = torch.from_numpy(rng.integers(self.held, len(self.masses), _BATCH))
            objective = BarberAgakov.objective(self._log_ratios(self.model, rows), 0.0)
            self.ascend(objective.mean(1).sum(), 4e-3 / (1 + self.rounds / 10))
        self.fruitless = 0 if self._keep_improvements() > 2e-3 else self.fruitless + 1
        return {"best": self.result().value}

    @torch.no_grad()
    def _keep_improvements(self) -> float:
        """Models that predict their held-out rows better than before score their fold again."""
        chunks = (slice(i, min(i + 2048, self.held)) for i in range(0, self.held, 2048))
        ratios = torch.cat([self._log_ratios(self.averaged, rows) for rows in chunks], 1)
        scores = self.gather(to_arrays(BarberAgakov.scores(ratios, 0.0)))[0]
        fit = scores[:, max(self.tested) :].mean(1)
        gains = (fit - self.best_fit).clip(0)
        self.scores[gains > 0] = scores[gains > 0, : max(self.tested)]
        self.best_fit = np.maximum(fit, self.best_fit)
        return float(gains.sum() / FOLDS / len(self.terms) ** 0.5)

    def result(self, final: bool = True) -> MiResult:
        signs = np.array([sign for sign, _, _ in self.terms])
        by_fold = np.einsum("t,tfr->fr", signs, self.scores.reshape(len(signs), FOLDS, -1))
        metric = BarberAgakov(sync_on_compute=False)
        for scores, count in zip(by_fold, self.tested, strict=True):
            metric.add(torch.from_numpy(scores[:count] / np.log(2)))
        value, half = float(metric.mean()), 1.96 * float(metric.standard_error())
        x, y, given = (",".join(self.arguments[name]) for name in ("x", "y", "given"))
        return MiResult(
            value=max(0.0, value),
            low=max(0.0, value - half),
            high=max(0.0, value) + half,
            quantity=f"I({x}; {y}{' | ' + given if given else ''})",
            rows=len(self.masses),
        )

    def search_state(self) -> dict[str, Any]:
        return {"best_fit": self.best_fit, "scores": self.scores, "fruitless": self.fruitless}

    def load_search_state(self, state: dict[str, Any]) -> None:
        self.best_fit, self.scores, self.fruitless = (
            state["best_fit"],
            state["scores"],
            state["fruitless"],
        )


def _sharpness(scores: Array, terms: list[Term]) -> float:
    """The first column's share of the estimate, roughly: half of the rows predict the others."""
    fitted, held = (
        scores[: 2 * _MOST_REGRESSION_ROWS : 2],
        scores[1 : 2 * _MOST_REGRESSION_ROWS : 2],
    )
    total = 0.0
    for sign, column, context in (term for term in terms if term[1] == terms[0][1]):
        regression = fit_regression(fitted[:, column], fitted[:, context], warps=True)
        warped, log_slope = regression.warp(held[:, column])
        errors = warped - regression.predict(held[:, context])[0]
        total += sign * np.mean(log_slope + held[:, column] ** 2 / 2 - 4 * np.log1p(errors**2 / 7))
    return float(total)
