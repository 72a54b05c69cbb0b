"""The nodes and arcs of a graph, just as its file or object lists them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self, TypeVar

import numpy as np

from entrolab.data.tables.cells import Indices, Mask
from entrolab.errors import InputError
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

if TYPE_CHECKING:
    from scipy.sparse import sparray

Parsed = TypeVar("Parsed")
Ids = Literal["unknown", "from 1", "starts", "midpoints"]
"""What a format is known to mean by the ids of a contact map's bins."""

MOST_NODES = 50_000_000
_UNLISTED_NODES, _NODES_PER_ENTRY = 1_000_000, 100  # that a file may declare and never mention
_MOST_DIGITS = 18  # so that an id fits 64 bits


@dataclass(frozen=True)
class Listing:
    """Its arcs may repeat, be loops or have faulty weights. A ``Graph`` has none of these."""

    source: str  # what messages call it
    names: list[str]
    arcs: Labels  # shape (2, rows): the places in ``names`` of the tails and of the heads
    weights: Array | None
    notes: list[str]
    lines: Indices | None = None  # of each arc, in its file
    directed: bool = True  # whether an arc could be meant one way
    symmetric: bool = False  # whether the format lists each edge twice
    in_order: bool = True  # whether the order of ``names`` is meant
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)  # by name, then by node
    nodes: list[object] | None = None  # the caller's own objects
    # What a contact map says about its bins:
    chromosome: str | None = None
    bounds: list[int] | None = None
    ids: Ids = "unknown"
    end: int | None = None  # of the last bin

    def place(self, arc: int) -> str:
        """An arc in a message, after the name of the source."""
        if self.lines is not None:
            return f"{self.source}, line {self.lines[arc]}"
        return f"{self.source}, at {' and '.join(self.names[end] for end in self.arcs[:, arc])}"

    def with_arcs(self, kept: Mask) -> Self:
        """With all its nodes, and only these arcs."""
        return replace(
            self,
            arcs=self.arcs[:, kept],
            weights=None if self.weights is None else self.weights[kept],
            lines=None if self.lines is None else self.lines[kept],
        )


def is_index(name: str) -> bool:
    """Whether it is a whole number from 0 that an int64 holds."""
    return name.isdecimal() and len(name) <= _MOST_DIGITS


def parsed(read: Callable[[], Parsed], source: str) -> Parsed:
    """The result of ``read``: a library's parser, which may raise anything at a faulty file."""
    try:
        return read()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{source}: {str(error) or 'it ends too early':.200}") from None


def require_listed(nodes: int, entries: int, source: str) -> None:
    """Raise if there are far more nodes than entries: a few bytes may not claim gigabytes."""
    most = min(MOST_NODES, _UNLISTED_NODES + _NODES_PER_ENTRY * entries)
    if nodes > most:
        raise InputError(
            f"{source} spans {nodes:,} nodes with {entries:,} entries; the limit is {most:,}"
        )


def from_matrix(matrix: "Array | sparray", source: str, first: int = 0) -> Listing:
    """An adjacency matrix's entries, with nodes numbered from ``first``.

    Of a symmetric matrix, only the upper triangle is listed.
    """
    from scipy.sparse import csr_array, triu

    shape = np.shape(matrix)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{source}: an adjacency matrix must be square, not of shape {shape}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{source}: weights must be real numbers")
    require_listed(shape[0], matrix.size, source)
    rows = parsed(lambda: csr_array(matrix.astype(float)), source)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    known = rows.copy()
    known.data = np.nan_to_num(known.data, nan=-1)  # NaN would differ from itself
    directed = bool((known != known.T).nnz)
    entries = rows.tocoo() if directed else triu(rows)
    nodes = range(first, first + shape[0])
    return Listing(
        source,
        names=list(map(str, nodes)),
        arcs=np.array(entries.coords, np.int32),
        weights=entries.data,
        notes=["weights from the matrix" if (entries.data != 1).any() else "no weights"],
        directed=directed,
        symmetric=True,
        nodes=list(nodes),
    )


def from_edge_index(index: Array, weights: Array | None, count: int | None, source: str) -> Listing:
    """PyTorch Geometric's two rows of node numbers.

    Every number up to the largest is a node, and so is every number below ``count``.
    """
    if len(index) != 2 or (index % 1).any() or index.min(initial=0) < 0:
        raise InputError(f"{source}: an edge_index is two rows of whole numbers from 0")
    count = max(count or 0, int(index.max(initial=-1)) + 1)
    require_listed(count, index.shape[1], source)
    notes = ["no weights" if weights is None else "weights from edge_weight"]
    names = list(map(str, range(count)))
    return Listing(source, names, index.astype(np.int32), weights, notes, nodes=list(range(count)))
