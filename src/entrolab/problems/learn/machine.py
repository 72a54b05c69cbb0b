"""A structural information learning machine: points, their graph, its tree, and new points."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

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

_BATCHES_PER_SIZE = 50  # abstractions are derived anew each time that the machine grows by 2%
_MOST_LINKS = 2  # of a new point, as a multiple of the neighbours that the first points were given


class _Attachment(NamedTuple):
    links: Labels  # the points that a new one links to
    home: int  # a point of the module that it joins


@dataclass(frozen=True)
class Machine:
    """It never changes; ``observed`` gives a new one."""

    table: Observations
    metric: Metric
    edges: Labels  # of shape (2, m), unweighted
    paths: Labels  # with every level filled; a module is named by one of its points
    sets: bool  # whether every feature is 0 or 1
    height: int | str
    neighbours: int  # for each point, when the graph was chosen
    price: float  # the bits that a link must save to be worth making

    def arrays(self) -> dict[str, Array]:
        """The machine as it is saved, for ``from_arrays``."""
        about = {name: getattr(self, name) for name in ("sets", "height", "neighbours", "price")}
        scales = {"centre": self.metric.centre, "spread": self.metric.spread}
        own = {"paths": self.paths, "machine": as_bytes(about | {"similarity": self.metric.name})}
        return self.table.arrays() | self.graph.arrays() | scales | own

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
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
            for row in rows:
                if label and row >= 0:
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
        """Refuse points of another kind than those that were learnt."""
        if self.sets and not are_sets(values):
            raise InputError("this machine learnt sets, so every feature must be 0 or 1")

    def match(self, values: Array) -> Labels:
        """For each row of ``values``, the node of the knowledge tree whose abstraction fits it."""
        return self.shared.match(values if self.sets else self.metric.standardised(values))

    def place(self, values: Array) -> Labels:
        """The node of the knowledge tree that each row would join. Nothing is learnt."""
        degrees = self.graph.degrees
        guesses = self.shared.member[self.match(values)]
        homes = [
            self._attach(near, guess, self.paths, degrees).home
            for near, guess in zip(self._nearest(values, learning=False), guesses, strict=True)
        ]
        return self.shared.rows[homes].max(axis=1)

    def batch_size(self) -> int:
        """How many points may be observed before the abstractions are derived anew."""
        return max(1, len(self.paths) // _BATCHES_PER_SIZE)

    def observed(self, new: Observations, rng: np.random.Generator) -> Self:
        """The machine with ``new`` points added (§10.1).

        Each is linked in turn; then the top modules that they landed in, or that their features
        pointed to, are decoded again.
        """
        n, count = len(self.paths), len(new.names)
        nearest = self._nearest(new.values, learning=True)
        guesses = self.shared.member[self.match(new.values)]
        paths = np.pad(self.paths, ((0, count), (0, 0)), constant_values=-1)
        degrees = np.pad(self.graph.degrees, (0, count))
        edges = np.pad(self.edges, ((0, 0), (0, nearest.size)))
        used = self.edges.shape[1]
        for point, (near, guess) in enumerate(zip(nearest, guesses, strict=True), n):
            links, home = self._attach(near, guess, paths[:point], degrees[:point])
            edges[0, used : used + len(links)] = links
            edges[1, used : used + len(links)] = point
            used += len(links)
            degrees[links] += 1
            degrees[point] = len(links)
            paths[point] = paths[home]
        edges = edges[:, :used]
        touched = np.isin(paths[:, 0], np.r_[paths[n:, 0], paths[guesses, 0]])
        _rework(touched & (degrees > 0), edges, degrees, paths, rng)
        old = self.table
        table = replace(
            old,
            names=old.names + new.names,
            values=np.concatenate([old.values, new.values]),
            labels=old.labels + new.labels,
        )
        return replace(self, table=table, edges=edges, paths=paths)

    def _nearest(self, values: Array, learning: bool) -> Labels:
        """The points that each row may link to; if ``learning``, the rows before it count too."""
        n = len(self.paths)
        new = self.metric.embedded(values)
        points = self.metric.embedded(self.table.values)
        visible = np.full(len(new), n)
        if learning and len(new) > 1:
            points = np.concatenate([points, new[:-1]])
            visible += np.arange(len(new))
        count = min(n, _MOST_LINKS * self.neighbours)
        return self.metric.nearest(new, points, count, visible, past=True)

    def _attach(self, near: Labels, guess: int, paths: Labels, degrees: Array) -> _Attachment:
        """How many of ``near`` to link to, and whose module to join (Eq. 67, to first order).

        A link saves log(vol(G)/vol(α)) bits, where α is the least module that holds both ends.
        The modules on offer are those of ``guess`` and of ``near``.
        """
        homes = np.r_[guess, near]
        saved = np.zeros((len(homes), len(near)))
        for modules in paths.T:
            volumes = np.bincount(modules, degrees)[modules[near]] + self.neighbours
            together = modules[homes, None] == modules[near]
            saved = np.where(together, np.log2(degrees.sum() / volumes), saved)
        gains = (saved - self.price).cumsum(axis=1)
        home, last = np.unravel_index(gains.argmax(), gains.shape)
        return _Attachment(near[: last + 1], homes[home])


def named_by_members(paths: Labels, points: Labels) -> Labels:
    """Each module renamed for one of its points, where row i of ``paths`` is ``points[i]``.

    Such names cannot clash with those in the rest of a larger tree.
    """
    return np.column_stack([points[representatives(column)][column] for column in paths.T])


def _rework(
    inside: Array, edges: Labels, degrees: Array, paths: Labels, rng: np.random.Generator
) -> None:
    """Improve ``paths`` in place, on the points where the mask ``inside`` is true."""
    points = np.flatnonzero(inside)
    starting_inside = np.flatnonzero(inside[edges[0]])
    within = starting_inside[inside[edges[1, starting_inside]]]
    local = np.searchsorted(points, edges[:, within])
    part = ItemGraph.of(local, np.ones(local.shape[1]), len(points), degrees[points])
    part = replace(part, log_total=np.log(degrees.sum()))
    found = part.cycle(compact(paths[points]), local_moves(rng), rng)
    paths[points] = named_by_members(found, points)
