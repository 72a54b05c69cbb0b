"""The structural entropy of a graph under a given tree."""

from collections.abc import Sequence
from math import log
from typing import Any, Unpack

import numpy as np

from entrolab.commands.base import command
from entrolab.data.graphs.graph import Repeats, read_graph
from entrolab.data.graphs.trees import read_tree
from entrolab.data.options import Source, TableOptions, Units
from entrolab.data.tables.cells import Column
from entrolab.data.tables.dialects import Intake
from entrolab.errors import InputError
from entrolab.information.structure import ModuleFunction, conductance, tree_entropy
from entrolab.problems.decode.result import Measures, describe


@command
def structural_entropy(
    graph: Source,
    tree: Source = None,
    *,
    function: ModuleFunction = "cut",
    units: Units = "bits",
    bound: bool = False,
    ends: Sequence[Column] | None = None,
    weight: str | None = None,
    repeats: Repeats = "same",
    **table: Unpack[TableOptions],
) -> Measures:
    """Measure a graph under an encoding tree of your own.

    Args:
        graph: A graph, as for decode.
        tree: A table like tree.csv: each node, then its modules. Without it, the flat tree.
        function: What a module costs: its cut, its volume, or the flow along arcs into it.
        units: The unit of information.
        bound: Also bound the entropy of every tree by the conductance, up to 3,000 nodes.
        ends: The two columns of an edge list that hold the ids, if they cannot be told.
        weight: The column or edge attribute of the weights, or none to ignore them.
        repeats: What to do if an edge is listed more than once: same requires equal weights.

    Returns:
        The entropy in ``value``, beside ``one_dimensional``, ``decoding_information`` and
        ``compressing_ratio``.
    """
    intake = Intake.of(table, graph)
    read = read_graph(
        graph, intake, weight=weight, ends=ends, repeats=repeats, directed=function == "flow"
    )
    flat = np.empty((len(read.names), 0), np.int32)
    unit = log(2) if units == "nats" else 1.0
    first, value = (
        unit * tree_entropy(read.edges, read.weights, paths, function)
        for paths in (flat, flat if tree is None else read_tree(tree, read, intake))
    )
    extra: dict[str, Any] = {}
    if bound:
        found = None
        if function == "cut":
            found = conductance(read.edges, read.weights, len(read.names))
        if found is None:
            raise InputError("bound needs the cut function and at most 3,000 nodes")
        lower = max(0.0, found[0] * (first - unit))
        extra = {"conductance": found[0], "conductance_exact": found[1], "lower_bound": lower}
    ratio = 1 - value / first if first else 0.0
    return Measures(
        describe(read), units, value, first, first - value, ratio, intake.lines(), **extra
    )
