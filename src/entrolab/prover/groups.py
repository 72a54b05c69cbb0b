"""A group of permutations of the variables, acting on their sets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from entrolab.data.questions.permutations import Permutation
from entrolab.information.forms import members, set_of
from entrolab.information.vectors import Array

MOST_ELEMENTS = 5040
_IMAGES_AT_ONCE = 2**18
_HALF = 32  # bits of a set, which a float holds exactly


class TooLarge(Exception):
    """Beyond exchanges of twins, the group has more than ``MOST_ELEMENTS`` elements."""


class Group:
    """Twins are variables that the group exchanges while it fixes all the others.

    Their permutations are too many to list, and need not be: a set is first packed, so that it has
    the first members of each class of twins.

    Attributes:
        twins: The classes of two or more.
        elements: (order, n). Those of the group that keep the order within each class.
    """

    def __init__(self, n: int, generators: Sequence[Permutation] = ()) -> None:
        self.n = n
        generators = [generator[:n] for generator in generators]
        self.twins = _twins(n, generators)
        steps = {self._in_order(generator) for generator in generators}
        elements = [tuple(range(n))]
        seen = set(elements)
        for element in elements:
            fresh = {tuple(step[v] for v in element) for step in steps} - seen
            seen |= fresh
            elements += sorted(fresh)
            if len(elements) > MOST_ELEMENTS:
                raise TooLarge
        self.elements = np.array(elements).reshape(len(elements), n)
        self.trivial = len(elements) == 1 and not self.twins

    def _in_order(self, permutation: Permutation) -> Permutation:
        images = list(permutation)
        for twins in self.twins:
            for v, image in zip(twins, sorted(permutation[v] for v in twins), strict=True):
                images[v] = image
        return tuple(images)

    @cached_property
    def packings(self) -> Array:
        """(classes, n + 1): the first k members of each class, and all of them from its size on."""
        rows = [[set_of(twins[:k]) for k in range(self.n + 1)] for twins in self.twins]
        return np.array(rows, np.uint64).reshape(-1, self.n + 1)

    def packed(self, sets: Array) -> Array:
        for firsts in self.packings:
            sets = sets & ~firsts[-1] | firsts[np.bitwise_count(sets & firsts[-1])]
        return sets

    def images(self, sets: Array) -> Array:
        """(sets, order), under each of ``elements``."""
        bits = bits_of(sets, self.n).astype(float)
        images = np.zeros((len(sets), len(self.elements)), np.uint64)
        for shift, weights in self._halves:
            images |= (bits @ weights).astype(np.uint64) << np.uint64(shift)
        return images

    @cached_property
    def _halves(self) -> list[tuple[int, Array]]:
        places = self.elements.T
        return [
            (shift, np.where(places // _HALF == shift // _HALF, 2.0 ** (places % _HALF), 0))
            for shift in range(0, self.n, _HALF)
        ]

    def canonical(self, sets: Array) -> Array:
        """The least image of each set."""
        sets = self.packed(sets)
        if len(self.elements) == 1:
            return sets
        parts = np.array_split(sets, 1 + len(sets) * len(self.elements) // _IMAGES_AT_ONCE)
        return np.concatenate([self.images(part).min(1) for part in parts])

    def shuffled(self, sets: Array, rng: np.random.Generator) -> Array:
        """Each set with its twins exchanged at random."""
        bits = bits_of(sets, self.n)
        for twins in self.twins:
            bits[:, twins] = rng.permuted(bits[:, twins], axis=1)
        return (bits << np.arange(self.n, dtype=np.uint64)).sum(1, np.uint64)

    def onto(self, source: int, target: int) -> Permutation:
        """A member of the group that takes one set to another of its orbit."""
        sets = np.array([source, target], np.uint64)
        (images,) = self.images(sets[:1])
        element = self.elements[np.argmax(self.packed(images) == self.packed(sets[1:]))].tolist()
        exchange: dict[int, int] = {}
        moved = set_of(element[v] for v in members(source))
        for twins in map(set_of, self.twins):
            pairs = zip(
                members(moved & ~target & twins), members(target & ~moved & twins), strict=True
            )
            for a, b in pairs:
                exchange |= {a: b, b: a}
        return tuple(exchange.get(image, image) for image in element)


def bits_of(sets: Array, n: int) -> Array:
    """(sets, n) of 0 and 1."""
    return sets[:, None] >> np.arange(n, dtype=np.uint64) & np.uint64(1)


def image_of(variables: int, permutation: Sequence[int]) -> int:
    return set_of(permutation[v] for v in members(variables))


def _twins(n: int, generators: Sequence[Permutation]) -> list[list[int]]:
    """The images of an exchange of two variables are exchanges too."""
    moved = ([v for v in range(n) if generator[v] != v] for generator in generators)
    pairs = [points for points in moved if len(points) == 2]
    first = list(range(n))  # of each variable's class
    for a, b in pairs:
        low, high = sorted((first[a], first[b]))
        if low != high:
            first = [low if own == high else own for own in first]
            pairs += [[generator[a], generator[b]] for generator in generators]
    classes = ([v for v in range(n) if first[v] == own] for own in range(n))
    return [twins for twins in classes if len(twins) > 1]
