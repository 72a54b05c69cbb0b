"""A learning machine, with its knowledge tree."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from entrolab.data.run_folder import WITNESS
from entrolab.data.text import as_csv
from entrolab.errors import InputError
from entrolab.problems.decode.result import TreeResult
from entrolab.problems.results import UNSAVED

if TYPE_CHECKING:
    from entrolab.problems.learn.abstractions import Abstraction
    from entrolab.problems.learn.machine import Machine


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MachineResult(TreeResult):
    """``value`` is the decoding information."""

    similarity: str
    neighbours: int
    features: list[str]
    notes: list[str]
    machine: "Machine" = field(metadata=UNSAVED)

    @classmethod
    def about(cls, machine: "Machine") -> dict[str, Any]:
        """The fields of this class, except ``notes``."""
        measures = cls.measures(machine.graph, machine.tree)
        return measures | {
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
        knowledge = self.machine.shared
        merged = knowledge.merged()
        return {int(n): int(merged[knowledge.parent[n]]) if n else None for n in np.unique(merged)}

    def flow(self, node: Any) -> list[set[str]]:
        """A point's abstractions, from its own module's up to the root's (Eq. 63)."""
        if str(node) not in self.nodes:
            raise InputError(f"no row has the id {node!r}; the first has {self.nodes[0]!r}")
        point, tree = self.nodes.index(str(node)), self.knowledge_tree()
        own = {self.features[f] for f in np.flatnonzero(self.machine.table.values[point])}
        rows = self.machine.shared.rows[point, ::-1]
        return [own] * self.machine.sets + [set(tree[row].features) for row in rows if row >= 0]

    def files(self) -> dict[str, Any]:
        tree, knowledge = self.knowledge_tree(), self.machine.shared
        names: dict[int | None, str] = {i: module_name(node) for i, node in enumerate(tree)}
        names[None] = ""
        modules = [
            [names[i], names[node.parent], str(node.size), label, "; ".join(node.features)]
            for i, (node, label) in enumerate(zip(tree, self.machine.majorities, strict=True))
        ]
        abstractions = []
        for node, above in self.abstraction_tree().items():
            known = set() if above is None else set(tree[above].features)
            added = [feature for feature in tree[node].features if feature not in known]
            abstractions.append([names[node], names[above], "; ".join(added)])
        merged = np.where(knowledge.rows < 0, 0, knowledge.merged()[knowledge.rows])
        flows = [
            [name, " > ".join(names[row] for row in sorted(set(rows), reverse=True))]
            for name, rows in zip(self.nodes, merged.tolist(), strict=True)
        ]
        return super().files() | {
            WITNESS: self.machine.arrays(),
            "knowledge.csv": as_csv(
                [["module", "parent", "points", "label", "features"], *modules]
            ),
            "abstractions.csv": as_csv([["module", "parent", "added"], *abstractions]),
            "flows.csv": as_csv([["node", "flow"], *flows]),
        }

    def summary(self) -> dict[str, str]:
        shown = (
            self.features
            if len(self.features) < 13
            else [*self.features[:6], "…", self.features[-1]]
        )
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
        first, tree = len(self.nodes) - self.observed, self.knowledge_tree()
        homes = self.machine.shared.rows[first:].max(axis=1)
        modules = (module_name(tree[home]) for home in homes)
        rows = zip(self.nodes[first:], modules, self.predicted, strict=True)
        return super().files() | {"observed.csv": as_csv([["node", "module", "predicted"], *rows])}

    def summary(self) -> dict[str, str]:
        right = "" if self.accuracy is None else f"; {self.accuracy:.1%} of labels predicted"
        return {"observed": f"{self.observed:,} new points{right}"} | super().summary()


def module_name(node: "Abstraction") -> str:
    return f"L{node.level}_{node.module}" if node.level else "root"
