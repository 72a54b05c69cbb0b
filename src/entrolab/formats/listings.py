"""The nodes and arcs of a graph, just as its file or object lists them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from entrolab.errors import InputError
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

MOST_NODES = 50_000_000


@dataclass(frozen=True)
class Listing:
    source: str
    names: list[str]
    arcs: Labels  # shape (2, rows)
    weights: Array | None
    notes: list[str]
    lines: Any = None  # of each arc
    directed: bool = True  # whether an arc could be meant one way
    symmetric: bool = False  # whether the format lists each edge twice
    in_order: bool = True  # whether the order of ``names`` is meant
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)
    nodes: list[Any] | None = None
    bounds: list[int] | None = None
    chromosome: str | None = None
    counted: bool = False  # whether the file says how many nodes there are

    def place(self, arc: int) -> str:
        if self.lines is not None:
            return f"{self.source}, line {self.lines[arc]}"
        return f"{self.source}, at {' and '.join(self.names[end] for end in self.arcs[:, arc])}"


def parsed(read: Callable[[], Any], source: str) -> Any:
    import networkx as nx

    try:
        return read()
    except InputError:
        raise
    except (
        nx.NetworkXException,
        ValueError,
        LookupError,
        SyntaxError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"{source}: {str(error)[:200]}") from None


def from_matrix(matrix: Any, source: str, first: int = 0) -> Listing:
    from scipy.sparse import csr_array, triu

    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] > MOST_NODES:
        raise InputError(f"{source}: an adjacency matrix must be square, not of shape {shape}")
    if matrix.dtype.kind == "c":
        raise InputError(f"{source}: weights must be real")
    rows = parsed(lambda: csr_array(matrix.astype(float)), source)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    directed = bool((rows != rows.T).nnz)
    entries = rows.tocoo() if directed else triu(rows)
    nodes = list(range(first, first + shape[0]))
    arcs, weighted = np.array(entries.coords, np.int32), bool((entries.data != 1).any())
    notes = ["weights from the matrix" if weighted else "no weights"]
    names = list(map(str, nodes))
    return Listing(source, names, arcs, entries.data, notes, None, directed, True, nodes=nodes)
