"""The few places that each item may go to, so that soft assignments take linear memory."""

from typing import NamedTuple

import numpy as np

from entrolab.hardware.compiled import compiled
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.problems.decode.moves import Items

_JITTER = 0.3  # a tie is raised at random by up to this share, so that repeats differ
_VOLUME_POWER = 0.25  # a tie is divided by this power of the module's volume, to favour small ones


class Memberships(NamedTuple):
    """The distinct (item, module) pairs, and a CSR matrix of the edges within one module."""

    pair: Labels  # of each option, of shape (items, options)
    item: Labels  # of each pair
    module: Labels
    starts: Labels
    columns: Labels
    weights: Array


@compiled()
def nearby_modules(items: Items, modules: Labels, most: int, rng: np.random.Generator) -> Labels:
    """Each item's own module, then those it is most tied to, give or take chance.

    Returns:
        Modules, of shape (items, ``most``), with −1 where an item touches too few.
    """
    n = len(modules)
    chosen = np.full((n, most), -1, np.int32)
    link = np.zeros(n)  # the weight from the present item to each module
    volume = np.zeros(n)
    ties = np.zeros(most)
    for i in range(n):
        volume[modules[i]] += items.volumes[i]
    for i in range(n):
        edges = range(items.starts[i], items.starts[i + 1])
        for edge in edges:
            link[modules[items.neighbours[edge]]] += items.weights[edge]
        chosen[i, 0] = modules[i]
        link[modules[i]] = 0.0
        ties[:] = 0.0
        for edge in edges:
            module = modules[items.neighbours[edge]]
            if link[module] > 0:
                tie = link[module] * (1 + _JITTER * rng.random()) / volume[module] ** _VOLUME_POWER
                link[module] = 0.0
                at = most  # insert it, keeping the ties in falling order
                while at > 1 and ties[at - 1] < tie:
                    at -= 1
                    if at + 1 < most:
                        ties[at + 1], chosen[i, at + 1] = ties[at], chosen[i, at]
                if at < most:
                    ties[at], chosen[i, at] = tie, module
    return chosen


@compiled()
def memberships(items: Items, options: Labels) -> Memberships:
    """The sparse structure of one level, if item i may be in any module of ``options[i]``."""
    n, most = options.shape
    pair = np.empty((n, most), np.int32)
    item, module = np.empty(n * most, np.int32), np.empty(n * most, np.int32)
    first = np.zeros(n + 1, np.int32)  # item i has the pairs from first[i] up to first[i + 1]
    latest = np.full(options.max() + 1, -1, np.int32)  # each module's last pair so far
    count = 0
    for i in range(n):
        for k in range(most):
            option = options[i, k]
            if latest[option] < first[i]:
                latest[option] = count
                item[count], module[count] = i, option
                count += 1
            pair[i, k] = latest[option]
        first[i + 1] = count

    # One pass counts each row's entries and a second fills them in. The counts are kept two places
    # on, so that starts[row + 1] can serve as the row's cursor and end as the next row's start.
    starts = np.zeros(count + 2, np.int32)
    columns, weights = np.empty(0, np.int32), np.empty(0, np.float32)
    for filling in (False, True):
        latest[:] = -1
        for i in range(n):
            for mine in range(first[i], first[i + 1]):
                latest[module[mine]] = mine
            for edge in range(items.starts[i], items.starts[i + 1]):
                j = items.neighbours[edge]
                for theirs in range(first[j], first[j + 1]):
                    mine = latest[module[theirs]]
                    if mine < first[i]:  # i cannot be in that module
                        continue
                    if filling:
                        columns[starts[mine + 1]] = theirs
                        weights[starts[mine + 1]] = items.weights[edge]
                        starts[mine + 1] += 1
                    else:
                        starts[mine + 2] += 1
        if not filling:
            for row in range(count):
                starts[row + 2] += starts[row + 1]
            columns, weights = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    return Memberships(pair, item[:count], module[:count], starts[:-1], columns, weights)
