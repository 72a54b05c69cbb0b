"""An encoding tree, and the measures of one."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from entrolab.data.graphs.graph import Graph
from entrolab.data.graphs.trees import TREE, bed, newick, tree_table
from entrolab.data.text import aligned
from entrolab.errors import InputError
from entrolab.information.structure import Labels, tree_entropy
from entrolab.problems.results import INFORMATION, UNSAVED, Result, frame, reading_lines

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class TreeFields(TypedDict):
    """The fields of a ``TreeResult`` that follow from the graph and the tree."""

    entropy: float
    one_dimensional: float
    decoding_information: float
    height: int
    modules: list[int]
    nmi: float | None
    ari: float | None
    nodes: Sequence[Hashable]
    paths: Labels
    graph: Graph


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TreeResult(Result):
    """Row i of ``paths`` holds the modules of ``nodes[i]`` from 0, coarsest first, then −1."""

    value: float = field(metadata=INFORMATION)
    entropy: float = field(metadata=INFORMATION)
    one_dimensional: float = field(metadata=INFORMATION)
    decoding_information: float = field(metadata=INFORMATION)
    height: int
    modules: list[int]  # at each level
    nmi: float | None  # of the top modules against the labels
    ari: float | None
    nodes: Sequence[Hashable] = field(metadata=UNSAVED)
    paths: Labels = field(metadata=UNSAVED)
    graph: Graph = field(metadata=UNSAVED)

    @staticmethod
    def measures(graph: Graph, paths: Labels) -> TreeFields:
        """Measure a tree in bits, and against the graph's labels if it has any."""
        flat = tree_entropy(graph.edges, graph.weights, paths[:, :0])
        entropy = tree_entropy(graph.edges, graph.weights, paths)
        nmi = ari = None
        if graph.labels:
            from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

            labels = np.array(graph.labels)
            known = labels != ""
            nmi = normalized_mutual_info_score(labels[known], paths[known, 0])
            ari = adjusted_rand_score(labels[known], paths[known, 0])
        return {
            "entropy": entropy,
            "one_dimensional": flat,
            "decoding_information": flat - entropy,
            "height": paths.shape[1] + 1,
            "modules": (paths.max(axis=0) + 1).tolist(),
            "nmi": nmi,
            "ari": ari,
            "nodes": graph.names,
            "paths": paths,
            "graph": graph,
        }

    def partition(self, level: int = 1) -> list[set[Hashable]]:
        """The modules of a level, as networkx wants them. A node that sits higher is alone."""
        if not 1 <= level <= self.paths.shape[1]:
            raise InputError(f"level: this tree has the levels 1 to {self.paths.shape[1]}")
        column = self.paths[:, level - 1].tolist()
        groups: list[set[Hashable]] = [set() for _ in range(self.modules[level - 1])]
        for node, module in zip(self.nodes, column, strict=True):
            if module < 0:
                groups.append({node})
            else:
                groups[module].add(node)
        return groups

    def to_frame(self) -> "DataFrame":
        """The tree, as in tree.csv, with the caller's own nodes."""
        levels = {f"level{i}": column + 1 for i, column in enumerate(self.paths.T, 1)}
        table = frame(levels).astype("Int64")
        table = table.mask(table == 0)
        table.insert(0, "node", self.nodes)
        return table

    def plot(self) -> "Figure":
        """The encoding tree."""
        from entrolab.problems.decode.figures import plot

        return plot(self)

    def files(self) -> dict[str, Any]:
        names = self.graph.names
        return {TREE: tree_table(names, self.paths), "tree.nwk": newick(names, self.paths)}

    def summary(self) -> dict[str, str]:
        share = self.decoding_information / self.one_dimensional
        lines = {
            "structural entropy": f"{self.entropy:.6f} {self.units}",
            "decoding information": f"{self.decoding_information:.6f} {self.units}, "
            f"{share:.1%} of the one-dimensional entropy {self.one_dimensional:.6f}",
            "modules": ", ".join(f"{n:,}" for n in self.modules) + f" at height {self.height}",
        }
        if self.nmi is not None:
            lines["against the labels"] = f"NMI {self.nmi:.3f}, ARI {self.ari:.3f}"
        return lines


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DecodeResult(TreeResult):
    command = "decode"

    contiguous: bool
    notes: list[str]

    def files(self) -> dict[str, Any]:
        graph, files = self.graph, super().files()
        if graph.chromosome and graph.bounds:
            files["domains.bed"] = bed(graph.chromosome, graph.bounds, self.paths)
        return files

    def summary(self) -> dict[str, str]:
        lines = {"graph": describe(self.graph)} | super().summary()
        if self.contiguous:
            lines["structural entropy"] += ", the least over intervals"
        return lines


@dataclass(frozen=True)
class Measures:
    """Li's (2020) measures of a graph and a tree. Decoding equals compressing information."""

    graph: str
    units: str
    value: float
    one_dimensional: float
    decoding_information: float
    compressing_ratio: float
    read: list[str] = field(repr=False)
    conductance: float | None = None  # a lower bound of it, unless ``conductance_exact``
    conductance_exact: bool = False
    lower_bound: float | None = None  # of the entropy of every tree

    @property
    def compressing_information(self) -> float:
        return self.decoding_information

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        lines = reading_lines(self.read) | {
            "graph": self.graph,
            "structural entropy": f"{self.value:.6f} {self.units}",
            "one-dimensional entropy": f"{self.one_dimensional:.6f}",
            "decoding information": f"{self.decoding_information:.6f}",
            "compressing ratio": f"{self.compressing_ratio:.6f}",
        }
        if self.conductance is not None:
            qualifier = "" if self.conductance_exact else "at least "
            lines["conductance"] = (
                f"{qualifier}{self.conductance:.6f}, "
                f"so no tree has less entropy than {self.lower_bound:.6f}"
            )
        return aligned(lines)


def describe(graph: Graph) -> str:
    """One line with the graph's size and what the reader did to it."""
    return "; ".join([f"{len(graph.names):,} nodes, {len(graph.weights):,} edges", *graph.notes])
