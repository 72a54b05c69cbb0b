"""Mends a rounded code by annealing its tables, one entry at a time.

The cost counts pairs of source words that look alike to a receiver. With c the number of words
per value, a demand to decode costs Σ c(view)² − Σ c(view, wanted)², and one to hide k values costs
Σ c(view, secret)² − Σ c(view)²/k. Each is 0 exactly when the demand is met.
"""

from math import exp, prod
from typing import NamedTuple, Self

import numpy as np

from entrolab.data.codes import CodingProblem
from entrolab.hardware.compiled import compiled
from entrolab.information.vectors import Array

_SOLVED = 1e-6  # a cost up to this is 0 but for rounding
_LEAST_GAIN = 1e-9
_COOLING = 0.6  # the share of the heat that is gone by the end
_SCANS_PER_WORD = 100  # words that can be scanned for the price of working one out


class Wiring(NamedTuple):
    """A key is a number made of some variables' values: first each message's inputs, then views."""

    digits: Array  # (words, sources)
    starts: Array  # of each key's run in ``variables`` and ``strides``
    variables: Array  # the sources are numbered first, then the messages
    strides: Array
    offsets: Array  # of each key's entries, in the tables or in the counts
    sizes: Array  # of the messages
    signs: Array  # the coefficient of each view's Σ c² in the cost

    @classmethod
    def of(cls, problem: CodingProblem) -> Self:
        """Tables are laid out as in ``SoftCode``: in ``problem.order()``, source inputs first."""
        sizes, order = problem.sizes(), problem.order()
        keys = [problem.inputs(name) for name in order]
        signs: list[float] = []
        for receiver in problem.receivers:
            if receiver.decodes:
                keys += [receiver.sees, list(dict.fromkeys(receiver.sees + receiver.decodes))]
                signs += [1, -1]
            if receiver.hidden:
                secrets = prod(sizes[name] for name in set(receiver.hidden))
                keys += [receiver.sees, list(dict.fromkeys(receiver.sees + receiver.hidden))]
                signs += [-1 / secrets, 1]
        names = [*problem.sources, *order]
        shapes = [[sizes[name] for name in key] for key in keys]
        words = np.indices(tuple(problem.sources.values())).reshape(len(problem.sources), -1)
        return cls(
            digits=words.T.copy(),
            starts=np.cumsum([0, *map(len, keys)]),
            variables=np.array([names.index(name) for key in keys for name in key]),
            strides=np.array([prod(shape[i + 1 :]) for shape in shapes for i in range(len(shape))]),
            offsets=np.cumsum([0, *map(prod, shapes)]),
            sizes=np.array([sizes[name] for name in order]),
            signs=np.array(signs, float),
        )


@compiled()
def annealed(
    wiring: Wiring, tables: Array, heat: float, work: int, rng: np.random.Generator
) -> Array:
    """Change one entry at a time by Metropolis's rule, until the cost is 0 or the work is spent.

    Args:
        wiring: The problem.
        tables: Every message's value on each of its inputs, flat, at ``wiring.offsets``.
        heat: The first temperature, in units of the cost.
        work: About how many source words may be worked out again.
        rng: For the changes, and for accepting them.

    Returns:
        The best tables seen, laid out like ``tables``.
    """
    digits, starts, variables, strides, offsets, sizes, signs = wiring
    words, sources = digits.shape
    messages = len(sizes)
    tables, best = tables.copy(), tables.copy()
    counts = np.zeros(offsets[-1], np.int64)  # c, for each value of each view
    values = np.zeros(sources + messages, np.int64)  # of the variables, on one word
    keys = np.full((len(starts) - 1, words), -1, np.int64)

    def reworked(word: int) -> float:
        """Bring one word's keys and counts up to date, and return the change in the cost."""
        change = 0.0
        for i in range(sources):
            values[i] = digits[word, i]
        for k in range(len(keys)):
            old = keys[k, word]
            key = offsets[k]
            for i in range(starts[k], starts[k + 1]):
                key += values[variables[i]] * strides[i]
            keys[k, word] = key
            if k < messages:
                values[sources + k] = tables[key]
            elif key != old:
                if old >= 0:
                    counts[old] -= 1
                    change -= signs[k - messages] * (2 * counts[old] + 1)
                change += signs[k - messages] * (2 * counts[key] + 1)
                counts[key] += 1
        return change

    cost = 0.0
    for word in range(words):
        cost += reworked(word)
    least = cost
    spent = 0.0
    while spent < work and least > _SOLVED:
        # Give another value to an entry that some word uses.
        message = int(rng.random() * messages)
        entry = keys[message, int(rng.random() * words)]
        before = cost
        old = tables[entry]
        tables[entry] = (old + 1 + int(rng.random() * (sizes[message] - 1))) % sizes[message]
        for undoing in (False, True):
            for word in range(words):
                if keys[message, word] == entry:
                    cost += reworked(word)
                    spent += 1
            spent += words / _SCANS_PER_WORD
            if undoing:
                break
            temperature = heat * (1 - _COOLING * min(1, spent / work))
            if rng.random() < exp(min(0, before - cost) / temperature):
                break
            tables[entry] = old
        if cost < least - _LEAST_GAIN:
            least = cost
            for i in range(len(tables)):
                best[i] = tables[i]
    return best
