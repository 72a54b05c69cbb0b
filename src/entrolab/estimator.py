"""The learning machine as a scikit-learn estimator."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from entrolab.commands.solving import learn
from entrolab.data.observations import Observations, read_observations
from entrolab.problems.learn.result import LearnResult


class SiLeM(ClassifierMixin, BaseEstimator):
    """Clusters without labels. Labels, if given, only name the modules, for ``predict``.

    The arguments are those of ``entrolab.learn``. Rows may be numbers, a data frame, or sets.

    >>> points = [[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]]
    >>> SiLeM().fit(points, list("aaabbb")).predict([[1, 1], [8, 8]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        height: int | Literal["auto"] = 2,
        similarity: str = "auto",
        space: str = "neighbours",
        rule: str = "corrected",
        neighbours: int | None = None,
        method: str = "hybrid",
        random_state: int | None = 0,
    ) -> None:
        self.height, self.similarity, self.space, self.rule = height, similarity, space, rule
        self.neighbours, self.method, self.random_state = neighbours, method, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        options = self.get_params()
        seed = options.pop("random_state") or 0
        self.machine_ = learn(_unnamed(X), labels=y, seed=seed, **options).machine
        self._classes = _classes(X, y)
        self.n_features_in_ = len(self.machine_.table.columns or self.machine_.table.features)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Observe more points, changing only the branches that they land in."""
        if not hasattr(self, "machine_"):
            return self.fit(X, y)
        machine, new, done = self.machine_, self._read(X, y), 0
        while done < len(new.names):
            batch = new.part(slice(done, done := done + machine.batch_size()))
            rng = np.random.default_rng([self.random_state or 0, len(machine.paths)])
            machine = machine.observed(batch, rng)
        self.machine_ = machine
        self._classes |= _classes(X, y)
        return self

    def predict(self, X: Any, by: Literal["links", "abstractions"] = "links") -> Any:
        """The commonest label of the module that each point would join, or else its top module.

        A point that no abstraction fits belongs to the root, which is module −1.
        """
        values, machine = self._read(X).values, self.machine_
        rows = machine.place(values) if by == "links" else machine.match(values)
        if any(machine.table.labels):
            return np.array([self._classes[machine.majorities[row]] for row in rows])
        return np.where(rows > 0, self.labels_[machine.shared.member[rows]], -1)

    def fit_predict(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).labels_

    @property
    def classes_(self) -> Any:
        return np.unique(list(self._classes.values()))

    @property
    def labels_(self) -> Any:
        """The top module of every point seen so far."""
        return self.machine_.tree[:, 0]

    @property
    def result_(self) -> LearnResult:
        """The tree, its measures and its abstractions, as they stand."""
        return LearnResult(scores=[], notes=[], **LearnResult.about(self.machine_))

    def _read(self, X: Any, y: Any = None) -> Observations:
        check_is_fitted(self, "machine_")
        new = read_observations(_unnamed(X), None, y, like=self.machine_.table, numbered=True)
        self.machine_.require_fitting(new.values)
        return new


def _classes(X: Any, y: Any) -> dict[str, Any]:
    """The caller's labels, by the text that the machine keeps of them."""
    labels = () if y is None else X[y] if isinstance(y, str) else y
    return {str(label): label for label in labels}


def _unnamed(X: Any) -> Any:
    return X.reset_index(drop=True) if hasattr(X, "reset_index") else X
