"""A learning machine, with its knowledge tree."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from entrolab.data.run_folder import WITNESS
from entrolab.data.text import as_csv
from entrolab.errors import InputError
from entrolab.problems.decode.result import TreeFields, TreeResult
from entrolab.problems.results import UNSAVED

if TYPE_CHECKING:
    from entrolab.problems.learn.abstractions import Abstraction
    from entrolab.problems.learn.machine import Machine

_MOST_FEATURES_SHOWN = 12
_FEATURES_BEFORE_ELLIPSIS = 6  # if there are more


class MachineFields(TreeFields):
    """The fields of a ``MachineResult`` that follow from the machine."""

    value: float
    similarity: str
    neighbours: int
    features: list[str]
    machine: "Machine"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MachineResult(TreeResult):
    """``value`` is the decoding information."""

    similarity: str
    neighbours: int
    features: list[str]
    notes: list[str]
    machine: "Machine" = field(metadata=UNSAVED)

    @classmethod
    def about(cls, machine: "Machine") -> MachineFields:
        """Measure the machine's tree, in bits."""
        measures = cls.measures(machine.graph, machine.tree)
        return {
            **measures,
            "value": measures["decoding_information"],
            "similarity": machine.metric.name,
            "neighbours": machine.neighbours,
            "features": machine.table.features,
            "machine": machine,
        }

    def knowledge_tree(self) -> list["Abstraction"]:
        """The root, then every module, each with the features that its points share."""
        return self.machine.shared.tree(self.features)

    def abstraction_tree(self) -> dict[int, int | None]:
        """The parent of each node that adds features, as positions in the knowledge tree."""
        shared = self.machine.shared
        merged = shared.merged()
        parents: dict[int, int | None] = {0: None}
        for node in np.unique(merged)[1:]:
            parents[int(node)] = int(merged[shared.parent[node]])
        return parents

    def flow(self, node: Hashable) -> list[set[str]]:
        """A point's abstractions, from its own module's up to the root's (Eq. 63)."""
        if str(node) not in self.nodes:
            raise InputError(f"no row has the id {node!r}; the first has {self.nodes[0]!r}")
        point = self.nodes.index(str(node))
        tree = self.knowledge_tree()
        rows = self.machine.shared.rows[point, ::-1]
        flow = [set(tree[row].features) for row in rows if row >= 0]
        if self.machine.sets:  # a set is its own first abstraction
            own = {self.features[f] for f in np.flatnonzero(self.machine.table.values[point])}
            flow.insert(0, own)
        return flow

    def files(self) -> dict[str, Any]:
        tree = self.knowledge_tree()
        return super().files() | {
            WITNESS: self.machine.arrays(),
            "knowledge.csv": self._knowledge_csv(tree),
            "abstractions.csv": self._abstractions_csv(tree),
            "flows.csv": self._flows_csv(tree),
        }

    def _knowledge_csv(self, tree: list["Abstraction"]) -> str:
        rows = [["module", "parent", "points", "label", "features"]]
        for node, label in zip(tree, self.machine.majorities, strict=True):
            parent = "" if node.parent is None else module_name(tree[node.parent])
            rows.append(
                [module_name(node), parent, str(node.size), label, "; ".join(node.features)]
            )
        return as_csv(rows)

    def _abstractions_csv(self, tree: list["Abstraction"]) -> str:
        rows = [["module", "parent", "added"]]
        for node, above in self.abstraction_tree().items():
            parent = "" if above is None else module_name(tree[above])
            known = set() if above is None else set(tree[above].features)
            added = [feature for feature in tree[node].features if feature not in known]
            rows.append([module_name(tree[node]), parent, "; ".join(added)])
        return as_csv(rows)

    def _flows_csv(self, tree: list["Abstraction"]) -> str:
        shared = self.machine.shared
        names = [module_name(node) for node in tree]
        merged = np.where(shared.rows < 0, 0, shared.merged()[shared.rows])
        flows = [
            [node, " > ".join(names[row] for row in sorted(set(rows), reverse=True))]
            for node, rows in zip(self.graph.names, merged.tolist(), strict=True)
        ]
        return as_csv([["node", "flow"], *flows])

    def summary(self) -> dict[str, str]:
        shown = self.features
        if len(shown) > _MOST_FEATURES_SHOWN:
            shown = [*shown[:_FEATURES_BEFORE_ELLIPSIS], "…", shown[-1]]
        kind = "sets" if self.machine.sets else "numbers"
        lines = {
            "points": "; ".join([f"{len(self.nodes):,}", *self.notes]),
            "features": f"{len(self.features):,}, as {kind}: {', '.join(shown)}",
            "data space": f"{self.similarity} similarity, {self.neighbours} neighbours per point, "
            f"{len(self.graph.weights):,} edges",
        }
        return lines | super().summary()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LearnResult(MachineResult):
    """``scores`` has (neighbours, decoding information, that of a rewiring) in bits."""

    command = "learn"

    scores: list[list[float]]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ObserveResult(MachineResult):
    """The new points are the last ``observed`` ones. ``predicted`` came before each was learnt."""

    command = "observe"

    observed: int
    accuracy: float | None
    predicted: list[str] = field(metadata=UNSAVED)

    def files(self) -> dict[str, Any]:
        first = len(self.nodes) - self.observed
        tree = self.knowledge_tree()
        homes = self.machine.shared.rows[first:].max(axis=1)
        modules = (module_name(tree[home]) for home in homes)
        rows = zip(self.graph.names[first:], modules, self.predicted, strict=True)
        return super().files() | {"observed.csv": as_csv([["node", "module", "predicted"], *rows])}

    def summary(self) -> dict[str, str]:
        right = "" if self.accuracy is None else f"; {self.accuracy:.1%} of labels predicted"
        return {"observed": f"{self.observed:,} new points{right}"} | super().summary()


def module_name(node: "Abstraction") -> str:
    return f"L{node.level}_{node.module}" if node.level else "root"
