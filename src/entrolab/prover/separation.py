"""Compiled scans of pairs of sets, for rows that a solution breaks and for sets worth adding."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from entrolab.hardware.compiled import compiled
from entrolab.information.vectors import Array
from entrolab.prover.reduction import Kind, Reduction
from entrolab.prover.structure import Node

_SUBMODULAR, _INDEPENDENT, _MONOTONE = map(np.uint64, Kind)
_MIX = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing
_0, _1, _8, _32, _BYTE = map(np.uint64, (0, 1, 8, 32, 255))
_ABSENT = -1.0  # no entropy is negative


class Structure(NamedTuple):
    """A reduction and a network, as tables."""

    fired: Array  # (words, bytes, 256): the rules that a byte of a set does not stop, 64 a word
    determined: Array  # (words, bytes, 256): what a byte of such a word of rules adds to the set
    packings: Array  # as in Group
    families: Array  # (n, 2): each node and its parents, children first; none if it says nothing

    @classmethod
    def of(cls, reduction: Reduction, nodes: Sequence[Node]) -> Self:
        words, byte = -(-len(reduction.rules) // 64), np.arange(256, dtype=np.uint64)
        fired = np.zeros((words, -(-reduction.n // 8), 256), np.uint64)
        determined = np.zeros((words, 8, 256), np.uint64)
        for rule, (given, values) in enumerate(reduction.rules.items()):
            word, bit = divmod(rule, 64)
            for place, table in enumerate(fired[word]):
                needed = np.uint64(given >> 8 * place & 255)
                table[byte & needed == needed] |= np.uint64(1 << bit)
            determined[word, bit // 8, byte >> np.uint64(bit % 8) & _1 == 1] |= np.uint64(values)
        families = np.array([(1 << v, parents) for v, parents, _ in nodes[::-1]], np.uint64)
        return cls(fired, determined, reduction.group.packings, families.reshape(-1, 2))


@compiled()
def hash_table(sets: Array, columns: Array, size: int) -> Array:
    """(size, 2), a power of two: a set, and one more than the number of its column."""
    table, last = np.zeros((size, 2), np.uint64), np.uint64(size - 1)
    for k in range(len(sets)):
        slot = sets[k] * _MIX >> _32 & last
        while table[slot, 1]:
            slot = slot + _1 & last
        table[slot, 0], table[slot, 1] = sets[k], columns[k] + 1
    return table


@compiled(forceinline=True, _nrt=False)
def _entropy(variables: np.uint64, table: Array, h: Array, packings: Array) -> float:
    for c in range(len(packings)):
        twins, count = variables & packings[c, -1], 0
        while twins:
            twins, count = twins & twins - _1, count + 1
        variables = variables & ~packings[c, -1] | packings[c, count]
    last = np.uint64(len(table) - 1)
    slot = variables * _MIX >> _32 & last
    while table[slot, 1] and table[slot, 0] != variables:
        slot = slot + _1 & last
    return h[table[slot, 1] - _1] if table[slot, 1] else _ABSENT


@compiled(forceinline=True, _nrt=False)
def _closure(variables: np.uint64, fired: Array, determined: Array) -> np.uint64:
    before = ~variables
    while variables != before:
        before = variables
        for word in range(len(fired)):
            rules, rest = ~_0, variables
            for place in range(fired.shape[1]):
                rules, rest = rules & fired[word, place, rest & _BYTE], rest >> _8
            place = 0
            while rules:
                variables |= determined[word, place, rules & _BYTE]
                rules, place = rules >> _8, place + 1
    return variables


@compiled(_nrt=False)
def _separated(a: np.uint64, b: np.uint64, families: Array) -> bool:
    """Whether a ∩ b cuts a from b in the moral graph of their ancestors."""
    ancestors, given = a | b, a & b
    for k in range(len(families)):
        if ancestors & families[k, 0]:
            ancestors |= families[k, 1]
    reached, before = a & ~given, _0
    while reached != before and not reached & b:
        before = reached
        for k in range(len(families)):
            family = families[k, 0] | families[k, 1]
            if ancestors & families[k, 0] and reached & family:
                reached |= family & ~given
    return not reached & b


@compiled()
def separated(rows: Array, families: Array) -> Array:
    """For each row, whether it holds with equality by d-separation."""
    found = np.zeros(len(rows), np.bool_)
    for k in range(len(rows)):
        found[k] = rows[k, 2] == _SUBMODULAR and _separated(rows[k, 0], rows[k, 1], families)
    return found


@compiled()
def scan(
    sets: Array,
    partners: Array,
    h_partners: Array,
    table: Array,
    h: Array,
    structure: Structure,
    places: int,
    salt: np.uint64,
) -> tuple[Array, Array, Array, Array, Array]:
    """Pairs each of ``sets`` with each partner. ``h`` has the entropy of each column.

    Returns:
        For each set its most violated row and by how much. Then a sample, in ``places``, of the
        unions and intersections that have no column, with the row that limits each most from
        above, and that limit.
    """
    fired, determined, packings, families = structure
    broken, excess = np.zeros((len(sets), 3), np.uint64), np.zeros(len(sets))
    outside, limiting = np.zeros(places, np.uint64), np.zeros((places, 3), np.uint64)
    upper, priority = np.full(places, np.inf), np.zeros(places, np.uint64)
    for k in range(len(sets)):
        a = sets[k]
        h_a = _entropy(a, table, h, packings)
        for p in range(len(partners)):
            b, h_b, kind = partners[p], h_partners[p], _SUBMODULAR
            meet = a & b
            if meet == a:
                continue
            if meet == b:
                violation, kind = h_b - h_a, _MONOTONE
            else:
                join = _closure(a | b, fired, determined)
                h_meet = _entropy(meet, table, h, packings)
                h_join = _entropy(join, table, h, packings)
                if h_meet < 0 and h_join < 0:
                    continue
                if h_meet < 0 or h_join < 0:
                    x, limit = meet if h_meet < 0 else join, h_a + h_b - max(h_meet, h_join)
                    mixed = (x ^ salt) * _MIX
                    mixed = (mixed ^ mixed >> _32) * _MIX
                    slot = mixed >> _32 & np.uint64(places - 1)
                    if mixed > priority[slot] or (mixed == priority[slot] and limit < upper[slot]):
                        priority[slot], outside[slot], upper[slot] = mixed, x, limit
                        limiting[slot, 0], limiting[slot, 1] = a, b
                    continue
                violation = h_meet + h_join - h_a - h_b
                if len(families) and -violation > excess[k] and _separated(a, b, families):
                    violation, kind = -violation, _INDEPENDENT
            if violation > excess[k]:
                excess[k], broken[k, 0], broken[k, 1], broken[k, 2] = violation, a, b, kind
    return broken, excess, outside, limiting, upper


@compiled()
def tighten(
    outside: Array,
    limiting: Array,
    upper: Array,
    partners: Array,
    h_partners: Array,
    table: Array,
    h: Array,
    structure: Structure,
) -> tuple[Array, Array]:
    """The row that limits each set of ``outside`` most from below, and that limit.

    ``limiting`` and ``upper`` are improved in place.
    """
    fired, determined, packings, families = structure
    supporting, lower = np.zeros((len(outside), 3), np.uint64), np.full(len(outside), -np.inf)
    largest = h.max()
    for k in range(len(outside)):
        x = outside[k]
        for p in range(len(partners)):
            b, h_b = partners[p], h_partners[p]
            meet, limit, kind = x & b, h_b, _MONOTONE
            if meet == x:
                if h_b < upper[k]:
                    upper[k], limiting[k, 0], limiting[k, 1], limiting[k, 2] = h_b, b, x, kind
                continue
            if meet != b:
                h_meet = _entropy(meet, table, h, packings)
                if h_meet < 0 or (largest + h_meet - h_b <= lower[k] and not len(families)):
                    continue
                h_join = _entropy(_closure(x | b, fired, determined), table, h, packings)
                if h_join < 0:
                    continue
                limit, kind = h_join + h_meet - h_b, _SUBMODULAR
                if len(families) and limit < upper[k] and _separated(x, b, families):
                    upper[k], limiting[k, 0], limiting[k, 1] = limit, x, b
                    limiting[k, 2] = _INDEPENDENT
            if limit > lower[k]:
                lower[k], supporting[k, 0], supporting[k, 1], supporting[k, 2] = limit, x, b, kind
    return supporting, lower
