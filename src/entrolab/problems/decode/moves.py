"""The local operations of the encoding-tree method, compiled.

Up to a constant, vol(G)·H is Σ x(α)·ln vol(α), where x(α) is twice the weight of the edges whose
ends first meet in α. A move changes two numbers per level, so it costs O(degree·height).
"""

from math import log
from typing import NamedTuple

import numpy as np

from entrolab.hardware.compiled import compiled
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array

_compiled = compiled(error_model="numpy")

_MOST_COLD_SWEEPS = 100
_LEAST_VOLUME = 1e-16  # left in a module, as a share of the item taken out; 0 has no logarithm
_STAYING_BONUS = 1e-11  # for each unit of an item's volume, so that rounding alone moves nothing
_NOISE_REACH = 8  # temperatures; a place worse by more wins at odds under e⁻⁸, so it draws no noise


class Items(NamedTuple):
    """A graph in CSR form whose nodes are vertices, groups of vertices or subtrees."""

    starts: Labels
    neighbours: Labels
    weights: Array
    volumes: Array
    own: Array  # twice the weight inside an item that counts for the module it is put in


class _Tree(NamedTuple):
    """A tree that is cheap to change. Module m of level l is number l·n + m; the root is last."""

    bottom: Labels  # each item's module on the last level
    parent: Labels
    members: Labels  # how many items each module holds
    volume: Array
    log_volume: Array
    meeting: Array  # x(α)
    unused: Labels  # for each level, a stack of its empty modules
    spare: Labels  # the height of each stack


@compiled(error_model="numpy", inline="always")  # as a call, it slows the loop in ``move``
def _tree_of(items: Items, paths: Labels) -> _Tree:
    starts, neighbours, weights, volumes, own = items
    n, levels = paths.shape
    root = n * levels
    bottom = np.empty(n, np.int32)
    parent = np.full(root + 1, root, np.int32)
    members = np.zeros(root + 1, np.int32)
    volume = np.zeros(root + 1)
    meeting = np.zeros(root + 1)
    for i in range(n):
        bottom[i] = (levels - 1) * n + paths[i, levels - 1]
        meeting[bottom[i]] += own[i]
        above = root
        for level in range(levels):
            module = level * n + paths[i, level]
            parent[module] = above
            members[module] += 1
            volume[module] += volumes[i]
            above = module
        for edge in range(starts[i], starts[i + 1]):
            j = neighbours[edge]
            shared = 0
            while shared < levels and paths[i, shared] == paths[j, shared]:
                shared += 1
            if shared:
                meeting[(shared - 1) * n + paths[i, shared - 1]] += weights[edge]
    log_volume = np.zeros(root + 1)
    unused = np.empty((levels, n), np.int32)
    spare = np.zeros(levels, np.int32)
    for module in range(root):
        if members[module]:
            log_volume[module] = log(volume[module])
        else:
            unused[module // n, spare[module // n]] = module
            spare[module // n] += 1
    return _Tree(bottom, parent, members, volume, log_volume, meeting, unused, spare)


@_compiled
def move(
    items: Items,
    paths: Labels,
    log_total: float,
    heat: Array,
    fixed: bool,
    rng: np.random.Generator,
) -> None:
    """Move items, each to its best place at any level, until none gains. ``paths`` is updated.

    Args:
        items: The graph.
        paths: Row i holds item i's modules, coarsest first, numbered below the count of items.
        log_total: ln vol(G).
        heat: The temperatures of the noisy sweeps that come first, in units of vol(G)·H.
        fixed: If true, no top module is opened or emptied.
        rng: For the order of the items, and the noise.
    """
    starts, neighbours, weights, volumes, own = items
    bottom, parent, members, volume, log_volume, meeting, unused, spare = _tree_of(items, paths)
    n, levels = paths.shape
    root = n * levels
    first_bottom = (levels - 1) * n

    # For the item that is being moved, by module:
    link = np.zeros(root + 1)  # the weight of its edges into the module
    log_grown = np.zeros(root + 1)  # the module's ln vol with the item in it
    path_cost = np.zeros(root + 1)  # of adding it to the module and its ancestors
    listed = np.zeros(root + 1, np.bool_)  # whether the module is among the ``count`` in ``near``
    near = np.empty(root + 1, np.int32)
    log_grown[root] = log_total
    listed[root] = True

    order = _shuffled(n, rng)
    waiting = np.ones(n, np.bool_)
    for sweep in range(len(heat) + _MOST_COLD_SWEEPS):
        temperature = heat[sweep] if sweep < len(heat) else 0.0
        moved = False
        for i in order:
            if not waiting[i]:
                continue
            waiting[i] = temperature > 0
            size = volumes[i]
            home = bottom[i]

            # The modules that i touches, its own first, then their ancestors level by level.
            # Each is written, and counted only if it is new, which spares a branch.
            near[0] = home
            listed[home] = True
            count = 1
            for edge in range(starts[i], starts[i + 1]):
                module = bottom[neighbours[edge]]
                link[module] += weights[edge]
                near[count] = module
                count += not listed[module]
                listed[module] = True
            at = 0
            while at < count:
                module = parent[near[at]]
                link[module] += link[near[at]]
                near[count] = module
                count += not listed[module]
                listed[module] = True
                at += 1

            # Take i out. It sat in ``stay``, the deepest of its modules that holds anything else.
            stay = root
            module = top = home
            link_below = -own[i] / 2
            while module != root:
                members[module] -= 1
                if members[module]:
                    volume[module] = max(volume[module] - size, _LEAST_VOLUME * size)
                    meeting[module] -= 2 * (link[module] - link_below)
                    log_volume[module] = log(volume[module])
                    if stay == root:
                        stay = module
                else:
                    volume[module] = meeting[module] = 0.0
                    unused[module // n, spare[module // n]] = module
                    spare[module // n] += 1
                top = module
                link_below = link[module]
                module = parent[module]

            # Price each place, ancestors first. The root stands for a top module of i's own.
            alone = own[i] * log(size) if own[i] else 0.0
            margin = _STAYING_BONUS * size
            best = root
            if fixed:  # i may have a top module of its own only if it had one, and then it must
                least = np.inf if members[top] else -np.inf
            elif stay == root:
                least = alone - margin
            else:
                least = alone
            for at in range(count - 1, -1, -1):
                module = near[at]
                if not members[module]:
                    continue
                above = parent[module]
                grown = log(volume[module] + size)
                log_grown[module] = grown
                path_cost[module] = (
                    path_cost[above]
                    + 2 * link[module] * (grown - log_grown[above])
                    + meeting[module] * (grown - log_volume[module])
                )
                cost = path_cost[module] + (own[i] * grown if module >= first_bottom else alone)
                cost -= margin if module == stay else 0.0
                if temperature > 0 and cost - _NOISE_REACH * temperature < least:
                    cost -= temperature * rng.standard_exponential()
                if cost <= least:
                    best, least = module, cost

            # Put i into ``best``, under a new chain of modules if that is not a bottom module.
            module = best
            first_new_level = 0 if best == root else best // n + 1
            for level in range(first_new_level, levels):
                spare[level] -= 1
                fresh = unused[level, spare[level]]
                parent[fresh] = module
                link[fresh] = 0.0
                module = fresh
            bottom[i] = module
            link_below = -own[i] / 2
            while module != root:
                members[module] += 1
                volume[module] += size
                meeting[module] += 2 * (link[module] - link_below)
                log_volume[module] = log_grown[module] if members[module] > 1 else log(size)
                link_below = link[module]
                module = parent[module]

            for at in range(count):
                link[near[at]] = 0.0
                listed[near[at]] = False
            if best != stay and temperature == 0:
                moved = True
                # Its neighbours in other modules may now want to follow.
                for edge in range(starts[i], starts[i + 1]):
                    waiting[neighbours[edge]] |= bottom[neighbours[edge]] != bottom[i]
        if temperature == 0 and not moved:
            break
    for i in range(n):
        module = bottom[i]
        for level in range(levels - 1, -1, -1):
            paths[i, level] = module - level * n
            module = parent[module]


@_compiled
def refine(items: Items, modules: Labels, log_total: float, rng: np.random.Generator) -> Labels:
    """Small connected groups inside the modules, which can then move as one.

    In random order, each item that is still alone joins the group in its module that saves most.

    Returns:
        Each item's group, named by one of its members.
    """
    starts, neighbours, weights, volumes, own = items
    n = len(volumes)
    group = np.arange(n, dtype=np.int32)
    single = np.ones(n, np.bool_)
    volume, inside = volumes.copy(), own.copy()  # of each group
    link = np.zeros(n)
    for i in _shuffled(n, rng):
        if not single[i]:
            continue
        for edge in range(starts[i], starts[i + 1]):
            if modules[neighbours[edge]] == modules[i]:
                link[group[neighbours[edge]]] += weights[edge]
        best, best_gain, best_inside = i, -np.inf, 0.0
        for edge in range(starts[i], starts[i + 1]):
            other = group[neighbours[edge]]
            if link[other] > 0:
                both = inside[other] + own[i] + 2 * link[other]
                gain = both * (log_total - log(volume[other] + volumes[i]))
                gain -= inside[other] * (log_total - log(volume[other]))
                if gain > best_gain:
                    best, best_gain, best_inside = other, gain, both
                link[other] = 0.0
        if best != i:
            group[i] = best
            single[i] = single[best] = False
            inside[best] = best_inside
            volume[best] += volumes[i]
    return group


@_compiled
def contract(items: Items, groups: Labels) -> Items:
    """One item for each of the ``groups``, which are numbered from 0 with no gaps."""
    starts, neighbours, weights, volumes, own = items
    count = groups.max() + 1
    # The members of each group, as a linked list that ends in −1.
    first = np.full(count, -1, np.int32)
    following = np.empty(len(groups), np.int32)
    for i in range(len(groups) - 1, -1, -1):
        following[i] = first[groups[i]]
        first[groups[i]] = i
    new = Items(
        np.zeros(count + 1, np.int32),
        np.empty_like(neighbours),
        np.empty_like(weights),
        np.zeros(count),
        np.zeros(count),
    )
    slot = np.full(count, -1, np.int32)  # of the latest new edge to each group
    used = 0
    for group in range(count):
        i = first[group]
        while i >= 0:
            new.volumes[group] += volumes[i]
            new.own[group] += own[i]
            for edge in range(starts[i], starts[i + 1]):
                other = groups[neighbours[edge]]
                if other == group:
                    new.own[group] += weights[edge]
                elif slot[other] >= new.starts[group]:
                    new.weights[slot[other]] += weights[edge]
                else:
                    slot[other] = used
                    new.neighbours[used] = other
                    new.weights[used] = weights[edge]
                    used += 1
            i = following[i]
        new.starts[group + 1] = used
    return Items(new.starts, new.neighbours[:used], new.weights[:used], new.volumes, new.own)


@_compiled
def renumbered(labels: Labels) -> Labels:
    """The same classes, numbered from 0 in order of appearance."""
    number = np.full(labels.max() + 1, -1, np.int32)
    new = np.empty(len(labels), np.int32)
    count = 0
    for i in range(len(labels)):
        if number[labels[i]] < 0:
            number[labels[i]] = count
            count += 1
        new[i] = number[labels[i]]
    return new


@_compiled
def savings(items: Items, paths: Labels, log_total: float) -> Array:
    """Each item's share of vol(G)·(H¹ − H), in nats: its edges times ln(vol(G)/vol(α)).

    α is the module in which an edge's ends first meet.
    """
    starts, neighbours, weights, volumes, own = items
    n, levels = paths.shape
    depth = np.zeros((levels, n))  # first vol(α), then ln(vol(G)/vol(α))
    saved = np.zeros(n)
    for i in range(n):
        for level in range(levels):
            depth[level, paths[i, level]] += volumes[i]
    for level in range(levels):
        for module in range(n):
            if depth[level, module] > 0:
                depth[level, module] = log_total - log(depth[level, module])
    for i in range(n):
        saved[i] = own[i] * depth[levels - 1, paths[i, levels - 1]]
        for edge in range(starts[i], starts[i + 1]):
            j = neighbours[edge]
            shared = 0
            while shared < levels and paths[i, shared] == paths[j, shared]:
                shared += 1
            if shared:
                saved[i] += weights[edge] * depth[shared - 1, paths[i, shared - 1]]
    return saved


@_compiled
def _shuffled(n: int, rng: np.random.Generator) -> Labels:
    order = np.arange(n, dtype=np.int32)  # numba takes seconds to compile rng.permutation
    for i in range(1, n):
        j = int(rng.random() * (i + 1))
        order[i], order[j] = order[j], order[i]
    return order
