"""A graph, and the kind of encoding tree that is wanted for it."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Unpack

import numpy as np
from pydantic import Field

from entrolab.data.graphs.contact_maps import Binning
from entrolab.data.graphs.graph import Graph, Repeats, read_graph
from entrolab.data.options import Count, Source, TableRunOptions
from entrolab.data.tables.cells import Column
from entrolab.data.tables.dialects import Intake, refuse_options
from entrolab.errors import InputError
from entrolab.information.structure import Method
from entrolab.problems.instance import Arrays, Instance
from entrolab.problems.results import UNSAVED
from entrolab.search.sizing import require_memory

Height = Annotated[int, Field(ge=2, le=64)] | Literal["auto"]

MOST_DENSE_BINS = 10_000
FREE_LEVELS = 1.5
"""Levels per doubling of the nodes, at a free height: room for a binary tree far from balanced."""

# Bytes of memory at the search's peak.
_EACH_EDGE = 120
_EACH_SOFT_EDGE_AND_LEVEL = 150
_EACH_NODE_AND_LEVEL = 200


@dataclass(frozen=True, kw_only=True, eq=False)
class DecodeInstance(Instance):
    command = "decode"

    graph: Arrays  # of a ``Graph``
    height: Height
    method: Method
    modules: int | None
    contiguous: bool
    nodes: Sequence[Hashable] | None = field(default=None, metadata=UNSAVED)
    """The caller's own objects, for the result."""

    def __getstate__(self) -> dict[str, Any]:
        """Other ranks need no nodes, and might not know their classes."""
        return vars(self) | {"nodes": None}


def pose_decode(
    graph: Source,
    *,
    height: Height = 2,
    method: Method = "hybrid",
    modules: Count | None = None,
    labels: Source = None,
    contiguous: bool = False,
    merge: Count | Literal["auto"] | None = None,
    resolution: Count | None = None,
    start: Annotated[int, Field(ge=0, le=10**15)] | None = None,
    first_bin: Annotated[int, Field(ge=0, le=10**15)] | None = None,
    bins: Source = None,
    chromosome: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] | None = None,
    ends: Sequence[Column] | None = None,
    weight: str | None = None,
    repeats: Repeats = "same",
    **run: Unpack[TableRunOptions],
) -> DecodeInstance:
    """Find an encoding tree of a graph with low structural entropy.

    Args:
        graph: An edge list, an adjacency matrix or list, a Hi-C map, or a file of a graph format.
        height: Edges from the root to a leaf, so 2 is a flat partition; auto sets no limit.
        method: soft uses gradients alone, discrete local moves alone, and hybrid both.
        modules: Exactly this many top modules. Without it, as many as is best.
        labels: Known classes to compare with: a file of nodes and labels, or a node attribute.
        contiguous: Modules are intervals of a Hi-C map's bins. The answer is then the optimum.
        merge: With contiguous, join this many bins into one; auto chooses by decoding information.
        resolution: Base pairs per bin, for the BED file, if the ids are not positions.
        start: The position at which the first bin starts.
        first_bin: The number of the first bin, if the ids are bin numbers.
        bins: A BED file of the bins, as HiC-Pro and cooler write one.
        chromosome: The name in the BED file. Without it, the one in the file's name.
        ends: The two columns of an edge list that hold the ids, if they cannot be told.
        weight: The column or edge attribute of the weights, or none to ignore them.
        repeats: What to do if an edge is listed more than once: same requires equal weights.
    """
    intake = Intake.of(run, graph)
    binning = Binning(resolution, start, first_bin, bins)
    if not contiguous:
        placing = vars(binning) | {"start": start or None, "chromosome": chromosome}
        refuse_options("a run without --contiguous", merge=None if merge == 1 else merge, **placing)
    elif method != "hybrid":
        intake.remarks.append("--method has no effect on --contiguous, which is solved exactly")
    read = read_graph(
        graph,
        intake,
        weight=weight,
        ends=ends,
        repeats=repeats,
        labels=labels,
        binning=binning if contiguous else None,
    )
    if contiguous:
        read = replace(read, chromosome=_chromosome(chromosome, read, graph))
        if any("bins merged, under" in note for note in read.notes):
            refuse_options("a run's own copy of bins that are merged already", merge=merge)
        read = _merged(read, merge or 1, run["seed"])
    _require_feasible(read, height, method, modules, contiguous)
    return DecodeInstance(
        graph=read.arrays(),
        height=height,
        method=method,
        modules=modules,
        contiguous=contiguous,
        nodes=read.nodes,
        intake=intake,
    )


def _chromosome(given: str | None, graph: Graph, source: Source) -> str:
    """The name that was given, or else the map's own, or else the one in its file's name."""
    known = {name.lower().removeprefix("chr") for name in (given, graph.chromosome) if name}
    if len(known - {"un"}) > 1:
        raise InputError(f"chromosome: the map is of {graph.chromosome}, not of {given}")
    file_name = Path(source).name if isinstance(source, str | Path) else ""
    named = re.search(r"chr[0-9XYM]+", file_name)
    return given or graph.chromosome or (named[0] if named else "chrUn")


def _require_feasible(
    graph: Graph, height: int | str, method: str, modules: int | None, contiguous: bool
) -> None:
    n = int(np.count_nonzero(graph.degrees))
    if modules and modules > n:
        raise InputError(f"modules: only {n:,} nodes have an edge, so there cannot be {modules:,}")
    levels = height - 1 if isinstance(height, int) else int(FREE_LEVELS * n.bit_length())
    if contiguous and (height != 2 or modules):
        advice = "use --merge, or height 2 without --modules"
        if n > MOST_DENSE_BINS:
            raise InputError(f"{n:,} bins are more than {MOST_DENSE_BINS:,}; {advice}")
        tables = 3 if height == "auto" else 3 + levels
        require_memory(tables * n * n * graph.weights.itemsize, "this map", advice)
    each_edge = _EACH_EDGE + (_EACH_SOFT_EDGE_AND_LEVEL * levels if method == "soft" else 0)
    needed = each_edge * len(graph.weights) + _EACH_NODE_AND_LEVEL * n * levels
    require_memory(needed, "this tree", "lower --height")


def _merged(graph: Graph, merge: int | str, seed: int) -> Graph:
    """The map with every ``merge`` bins joined into one."""
    from entrolab.problems.decode.spaces import bin_scores, summed

    n, notes, bounds = len(graph.names), list(graph.notes), graph.bounds or []
    if isinstance(merge, str):
        scores = bin_scores(graph.edges, graph.weights, n, np.random.default_rng(seed))
        merge = max(scores, key=lambda size: scores[size][0] - scores[size][1])
        tried = ", ".join(f"{size}: {raw - null:.3f}" for size, (raw, null) in scores.items())
        notes.append(f"bits of decoding information above chance, by bins merged: {tried}")
    if merge == 1:
        return replace(graph, notes=notes)
    edges, weights = summed(graph.edges // min(merge, n), graph.weights, n)
    if not len(weights):
        raise InputError(f"merge: with {merge} bins in one, no contacts between bins are left")
    notes.append(f"every {merge} bins merged, under the id of the first")
    labels, nodes = (part[::merge] if part else None for part in (graph.labels, graph.nodes))
    bounds = [*bounds[:-1:merge], bounds[-1]]
    names = graph.names[::merge]
    return Graph(names, edges, weights, notes, labels, graph.chromosome, bounds, nodes)
