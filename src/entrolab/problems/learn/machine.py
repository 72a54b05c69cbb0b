"""A structural information learning machine: points, their graph, its tree, and new points."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from entrolab.data.graphs.graph import Graph
from entrolab.data.observations import Observations
from entrolab.data.run_folder import as_bytes, from_bytes
from entrolab.errors import InputError
from entrolab.information.structure import Labels, presented
from entrolab.information.vectors import Array
from entrolab.problems.decode.trees import (
    ItemGraph,
    compact,
    local_moves,
    representatives,
    without_isolated,
)
from entrolab.problems.learn.abstractions import SharedFeatures
from entrolab.problems.learn.neighbours import Metric, are_sets


@dataclass(frozen=True)
class Machine:
    """It never changes; ``observed`` gives a new one."""

    table: Observations
    metric: Metric
    edges: Labels
    paths: Labels  # with every level filled; a module is named by one of its points
    sets: bool
    height: int | str
    neighbours: int
    price: float  # the bits that a link must save to be worth making

    def arrays(self) -> dict[str, Any]:
        about = {name: getattr(self, name) for name in ("sets", "height", "neighbours", "price")}
        scales = {"centre": self.metric.centre, "spread": self.metric.spread}
        own = {"paths": self.paths, "machine": as_bytes(about | {"similarity": self.metric.name})}
        return self.table.arrays() | self.graph.arrays() | scales | own

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        about = from_bytes(arrays["machine"])
        metric = Metric(about.pop("similarity"), arrays["centre"], arrays["spread"])
        table = Observations.from_arrays(arrays)
        return cls(table, metric, arrays["edges"], arrays["paths"], **about)

    @cached_property
    def graph(self) -> Graph:
        labels = self.table.labels if any(self.table.labels) else None
        return Graph(self.table.names, self.edges, np.ones(self.edges.shape[1]), labels=labels)

    @cached_property
    def tree(self) -> Labels:
        """The tree as it is shown."""
        return presented(self.paths, self.height, self.graph.degrees)

    @cached_property
    def shared(self) -> SharedFeatures:
        return SharedFeatures(self.table.values, self.tree, self.sets, self.metric)

    @cached_property
    def majorities(self) -> list[str]:
        """The commonest label in each node of the knowledge tree, or else in its parent."""
        votes: list[Counter[str]] = [Counter() for _ in self.shared.parent]
        for label, rows in zip(self.table.labels, self.shared.rows.tolist(), strict=True):
            for row in (row for row in rows if label and row >= 0):
                votes[row][label] += 1
        found = [max(sorted(vote), key=vote.__getitem__, default="") for vote in votes]
        for row, above in enumerate(self.shared.parent):
            found[row] = found[row] or found[above]
        return found

    def information(self) -> float:
        """The decoding information in bits."""
        linked, edges = without_isolated(self.edges)
        item_graph = ItemGraph.of(edges, self.graph.weights, len(linked))
        return item_graph.information(compact(self.paths[linked]))

    def require_fitting(self, values: Array) -> None:
        if self.sets and not are_sets(values):
            raise InputError("this machine learnt sets, so every feature must be 0 or 1")

    def match(self, values: Array) -> Any:
        """The node of the knowledge tree whose abstraction fits each point."""
        return self.shared.match(values if self.sets else self.metric.standardised(values))

    def place(self, values: Array) -> Any:
        """The node of the knowledge tree that each point would join. Nothing is learnt."""
        degrees = self.graph.degrees
        guesses = self.shared.member[self.match(values)]
        homes = [
            self._link(near, guess, self.paths, degrees)[1]
            for near, guess in zip(self._nearest(values, learning=False), guesses, strict=True)
        ]
        return self.shared.rows[homes].max(axis=1)

    def batch_size(self) -> int:
        """How many points may be observed before the abstractions are derived anew."""
        return max(1, len(self.paths) // 50)

    def observed(self, new: Observations, rng: np.random.Generator) -> Self:
        """Link each point in turn, then rework the branches that they landed in (§10.1)."""
        n, used, count = len(self.paths), self.edges.shape[1], len(new.names)
        nearest = self._nearest(new.values, learning=True)
        guesses = self.shared.member[self.match(new.values)]
        paths = np.pad(self.paths, ((0, count), (0, 0)), constant_values=-1)
        edges = np.pad(self.edges, ((0, 0), (0, nearest.size)))
        degrees = np.pad(self.graph.degrees, (0, count))
        for point, (near, guess) in enumerate(zip(nearest, guesses, strict=True), n):
            links, home = self._link(near, guess, paths[:point], degrees[:point])
            edges[0, used : used + len(links)], edges[1, used : used + len(links)] = links, point
            used, degrees[point], paths[point] = used + len(links), len(links), paths[home]
            degrees[links] += 1
        branches = np.isin(paths[:, 0], np.r_[paths[n:, 0], paths[guesses, 0]])
        _rework(branches & (degrees > 0), edges[:, :used], degrees, paths, rng)
        old = self.table
        table = replace(
            old,
            names=old.names + new.names,
            values=np.concatenate([old.values, new.values]),
            labels=old.labels + new.labels,
        )
        return replace(self, table=table, edges=edges[:, :used], paths=paths)

    def _nearest(self, values: Array, learning: bool) -> Any:
        n, some = len(self.paths), self.metric.embedded(values)
        points = self.metric.embedded(self.table.values)
        points = np.concatenate([points, some[:-1]]) if learning and len(some) > 1 else points
        seen = n + learning * np.arange(len(some))
        return self.metric.nearest(some, points, min(n, 2 * self.neighbours), seen, past=True)

    def _link(self, near: Any, guess: int, paths: Labels, degrees: Array) -> tuple[Any, int]:
        """The nearest points to link to (Eq. 67, to first order), and a point of its new module.

        A link saves log(vol(G)/vol(α)) bits, where α is the least module that holds both ends.
        """
        homes = np.r_[guess, near]
        saved = np.zeros((len(homes), len(near)))
        for modules in paths.T:
            volumes = np.bincount(modules, degrees)[modules[near]] + self.neighbours
            together = modules[homes, None] == modules[near]
            saved = np.where(together, np.log2(degrees.sum() / volumes), saved)
        gains = (saved - self.price).cumsum(axis=1)
        home, last = np.unravel_index(gains.argmax(), gains.shape)
        return near[: last + 1], homes[home]


def named_by_members(paths: Labels, points: Any) -> Labels:
    return np.column_stack([points[representatives(column)][column] for column in paths.T])


def _rework(
    inside: Any, edges: Labels, degrees: Array, paths: Labels, rng: np.random.Generator
) -> None:
    points, within = np.flatnonzero(inside), np.flatnonzero(inside[edges[0]])
    local = np.searchsorted(points, edges[:, within[inside[edges[1, within]]]])
    part = ItemGraph.of(local, np.ones(local.shape[1]), len(points), degrees[points])
    part = replace(part, log_total=np.log(degrees.sum()))
    found = part.cycle(compact(paths[points]), local_moves(rng), rng)
    paths[points] = named_by_members(found, points)
