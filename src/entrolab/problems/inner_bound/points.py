"""The distributions of an inner bound, held exactly and compactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from entrolab.information.pyramid import INGLETON
from entrolab.information.vectors import Array, entropy_vectors_of_weights
from entrolab.search.symbols import embed, used_sizes

LEAST_VIOLATION = 1e-4
"""Bits. A point with less is too near the base to matter, and too sensitive to rounding."""

_LARGEST_ROOT = 255  # one byte
_BATCH = 1024  # points that are dense at once
_SUBSETS = 15  # of four variables


@dataclass(frozen=True)
class Points:
    """Weights are squares of bytes, which spaces them evenly in the Fisher metric."""

    alphabet: int
    roots: sparse.csr_array  # one row per point and alphabet⁴ columns
    sizes: Array  # the largest alphabet that each point uses
    vectors: Array  # the entropy vector of each, in bits

    @classmethod
    def rounded(cls, pmfs: Array, alphabet: int) -> Self:
        """Round a batch of weights that fit the alphabet. Rounding twice changes nothing."""
        parts = [cls._rounded(pmfs[i : i + _BATCH], alphabet) for i in range(0, len(pmfs), _BATCH)]
        return cls.joined(parts, alphabet)

    @classmethod
    def _rounded(cls, pmfs: Array, alphabet: int) -> Self:
        roots = np.rint(np.sqrt(pmfs / pmfs.max((1, 2, 3, 4), keepdims=True)) * _LARGEST_ROOT)
        vectors = entropy_vectors_of_weights(roots**2)
        rows = embed(roots.astype(np.uint8), (alphabet,) * 4).reshape(len(roots), -1)
        return cls(alphabet, sparse.csr_array(rows), used_sizes(roots).max(1), vectors)

    @classmethod
    def joined(cls, parts: Sequence[Self], alphabet: int) -> Self:
        """The points of all the parts in order; there may be no parts."""
        nothing = sparse.csr_array((0, alphabet**4), dtype=np.uint8)
        return cls(
            alphabet,
            sparse.vstack([nothing, *(part.roots for part in parts)], format="csr"),
            np.concatenate([np.empty(0, int), *(part.sizes for part in parts)]),
            np.concatenate([np.empty((0, _SUBSETS)), *(part.vectors for part in parts)]),
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.alphabet, self.roots[rows], self.sizes[rows], self.vectors[rows])

    def violates(self) -> Array:
        """Whether each point violates Ingleton's inequality by enough to be kept."""
        return self.vectors @ INGLETON < -LEAST_VIOLATION

    def weights(self, size: int) -> Array:
        """Integer weights, (points, size, size, size, size)."""
        dense = np.empty((len(self), size, size, size, size), np.uint16)
        for rows in self._batches():
            roots = self.roots[rows].toarray().reshape(-1, *(self.alphabet,) * 4)
            np.square(roots[:, :size, :size, :size, :size], out=dense[rows], dtype=np.uint16)
        return dense

    def _batches(self) -> Iterator[slice]:
        return (slice(i, min(i + _BATCH, len(self))) for i in range(0, len(self), _BATCH))

    def state(self) -> dict[str, Any]:
        """Plain arrays for a checkpoint, for ``from_state``."""
        parts = {name: getattr(self.roots, name) for name in ("data", "indices", "indptr")}
        return {**vars(self), "roots": parts}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        shape = len(state["sizes"]), state["alphabet"] ** 4
        parts = tuple(state["roots"][name] for name in ("data", "indices", "indptr"))
        return cls(**state | {"roots": sparse.csr_array(parts, shape)})
