"""Gives sets of variables that must have the same entropy one column of a linear programme."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from entrolab.data.questions.permutations import Permutation
from entrolab.information.forms import Form, Key, Log, Quantity, members
from entrolab.information.vectors import Array
from entrolab.prover.groups import Group, image_of


class Kind(IntEnum):
    """What a row (A, B, kind) says. Rows are kept in arrays of shape (rows, 3)."""

    SUBMODULAR = 0  # h(A) + h(B) ≥ h(A ∪ B) + h(A ∩ B)
    INDEPENDENT = 1  # the same with equality, by d-separation
    MONOTONE = 2  # h(A ∪ B) ≥ h(B)


SIGNS = np.array([[1, 1, -1, -1], [1, 1, -1, -1], [0, -1, 1, 0]])
"""For each kind, the coefficients of A, B, A ∪ B and A ∩ B."""

NO_ROWS = np.zeros((0, 3), np.uint64)


def quantity_of(a: int, b: int, kind: int) -> Quantity:
    """What a row says is not negative, or is 0."""
    if kind == Kind.MONOTONE:
        return Quantity(a & ~b, a & ~b, b)
    return Quantity(a & ~b, b & ~a, a & b)


def rows_of(a: Array, b: Array, kind: Kind) -> Array:
    return np.column_stack([a, b, np.full(len(a), kind, np.uint64)])


class Reduction:
    """A set's column is the least image of its closure: itself with all that is a function of it.

    Attributes:
        rules: For sets of variables, what is a function of them; with every image of each rule.
        empty: The column of the empty set, whose entropy is 0.
        alike: For each unknown, the first of its orbit.
    """

    def __init__(
        self,
        n: int,
        unknowns: Sequence[str] = (),
        rules: dict[int, int] | None = None,
        generators: Sequence[Permutation] = (),
    ) -> None:
        self.n, self.everything = n, (1 << n) - 1
        self.group = Group(n, generators)
        self.rules = _with_images(rules or {}, generators)
        self.singles = np.uint64(1) << np.arange(n, dtype=np.uint64)
        self.empty = int(self.closures(np.zeros(1, np.uint64))[0])
        first = list(range(len(unknowns)))
        for _ in unknowns:
            for generator in generators:
                first = [min(own, first[generator[n + u] - n]) for u, own in enumerate(first)]
        self.alike = {name: unknowns[u] for name, u in zip(unknowns, first, strict=True)}

    def closures(self, sets: Array) -> Array:
        sets = sets.copy()
        growing = np.arange(len(sets) if self.rules else 0)
        while len(growing):
            part = sets[growing]
            for given, determined in self.rules.items():
                part[part & np.uint64(given) == given] |= np.uint64(determined)
            grown = part != sets[growing]
            sets[growing] = part
            growing = growing[grown]
        return sets

    def columns(self, sets: Array) -> Array:
        """Of sets in an array of any shape."""
        if self.group.trivial and not self.rules:
            return sets
        distinct, at = np.unique(sets, return_inverse=True)
        closed, again = np.unique(self.closures(distinct), return_inverse=True)
        return self.group.canonical(closed)[again][at].reshape(sets.shape)

    def columns_of_rows(self, rows: Array) -> Array:
        """(rows, 4), in the order of ``SIGNS``. A set that a row does not use is the empty one."""
        a, b, kinds = rows.T
        return self.columns(np.column_stack([a, b, a | b, a & b]) * (SIGNS[kinds] != 0))

    def form_of(self, columns: Array, kind: int) -> Form:
        """Of one row, from its four columns."""
        terms = zip(columns.tolist(), SIGNS[kind].tolist(), strict=True)
        return Form.of(term for term in terms if term[0] != self.empty)

    def distinct(self, rows: Array) -> tuple[Array, Array]:
        """One of each lot of rows that are alike, if it says anything; and their columns."""
        columns = self.columns_of_rows(rows)
        a, b, join, meet = columns.T
        pair = rows[:, 2] != Kind.MONOTONE
        sides = np.where(pair, np.sort([a, b], axis=0), [a, b])
        keys = np.vstack([sides, join, meet, rows[:, 2]])
        order = np.lexsort(keys)
        first = np.ones(len(rows), bool)
        first[order[1:]] = (keys[:, order[1:]] != keys[:, order[:-1]]).any(0)
        empty = np.where(pair, ((a == join) & (b == meet)) | ((a == meet) & (b == join)), b == join)
        return rows[first & ~empty], columns[first & ~empty]

    def reduced(self, forms: Sequence[Form]) -> list[Form]:
        """In columns, and in the first unknown of each orbit."""
        sets = list({variables for form in forms for variables in form.entropies()})
        columns = self.columns(np.array(sets, np.uint64)).tolist()
        keys: dict[Key, Key] = dict(self.alike.items())
        keys |= {s: 0 if c == self.empty else c for s, c in zip(sets, columns, strict=True)}
        return [
            Form.of(
                (key if isinstance(key, Log) else keys.get(key, key), c) for key, c in f.items()
            )
            for f in forms
        ]

    def rows_among(self, columns: Array, most: int) -> Array:
        """Every row on two of these whose union and intersection are among them too.

        None if that takes more than ``most`` pairs.
        """
        images = np.unique(self.group.images(columns))
        if len(columns) * len(images) > most:
            return NO_ROWS
        a, b = (part.ravel() for part in np.meshgrid(columns, images))
        meets = np.isin(self.group.packed(a & b), images)
        a, b = a[meets], b[meets]
        joins = np.isin(self.group.packed(self.closures(a | b)), images)
        nested = a & b == b
        pairs = rows_of(a[joins], b[joins], Kind.SUBMODULAR)
        return np.concatenate([pairs, rows_of(a[nested], b[nested], Kind.MONOTONE)])

    def all_columns(self, most: int) -> Array | None:
        """Found by walking up from the empty set; None if there are more than ``most``."""
        found = newest = np.array([self.empty], np.uint64)
        while len(newest):
            newest = np.setdiff1d(self.columns(newest[:, None] | self.singles), found)
            found = np.union1d(found, newest)
            if len(found) > most:
                return None
        return found

    def elemental_rows(self, columns: Array) -> Array:
        """Shannon's inequalities over ``all_columns``; some may be alike or say nothing."""
        above = self.closures((columns[:, None] | self.singles).ravel()).reshape(-1, self.n)
        outside = above != columns[:, None]
        # Of the variables that give one closure, the first will do; of twins, the first two.
        outside &= ~np.triu(above[:, :, None] == above[:, None, :], 1).any(1)
        for twins in self.group.twins:
            outside[:, twins] &= outside[:, twins].cumsum(1) <= 2
        at, i, j = np.nonzero(np.triu(outside[:, :, None] & outside[:, None, :], 1))
        pairs = columns[at] | self.singles[i], columns[at] | self.singles[j]
        # Monotonicity next to the whole set implies it everywhere.
        at, i = np.nonzero(outside & (above == self.everything))
        tops = rows_of(self.singles[i], columns[at], Kind.MONOTONE)
        return np.concatenate([tops, rows_of(*pairs, Kind.SUBMODULAR)])


def _with_images(rules: dict[int, int], generators: Sequence[Permutation]) -> dict[int, int]:
    pending = [(given, v) for given, determined in rules.items() for v in members(determined)]
    found: dict[int, int] = {}
    while pending:
        given, v = pending.pop()
        if not found.get(given, 0) >> v & 1:
            found[given] = found.get(given, 0) | 1 << v
            pending += [(image_of(given, generator), generator[v]) for generator in generators]
    return dict(sorted(found.items()))
