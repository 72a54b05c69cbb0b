"""Permutations of names, written as cycles: "(X1 X2 X3)(Y1 Y2 Y3)"."""

import re
from collections.abc import Sequence

from entrolab.data.questions.variables import plain
from entrolab.errors import InputError

Permutation = tuple[int, ...]
"""The position of each name's image."""


def cycles(permutation: Sequence[int], names: Sequence[str]) -> str:
    """
    >>> cycles([1, 2, 0, 3], "abcd")
    '(a b c)'
    """
    text, seen = "", set()
    for start in range(len(permutation)):
        cycle, point = [], start
        while point not in seen:
            seen.add(point)
            cycle.append(names[point])
            point = permutation[point]
        if len(cycle) > 1:
            text += f"({' '.join(cycle)})"
    return text


def read_permutation(text: str, variables: Sequence[str], unknowns: Sequence[str]) -> Permutation:
    """The inverse of ``cycles``, on the variables and then the unknowns."""
    names = [*variables, *unknowns]
    if not re.fullmatch(r"(\s*\([^()]+\))*\s*", text):
        raise InputError(f"write the symmetry {text!r:.60} as cycles, such as (X1 X2)(Y1 Y2)")
    position = {name: number for number, name in enumerate(names)}
    images: dict[int, int] = {}
    for cycle in re.findall(r"\(([^()]+)\)", text):
        words = plain(cycle).replace(",", " ").split()
        for word, image in zip(words, words[1:] + words[:1], strict=True):
            if word not in position or image not in position:
                stranger = image if word in position else word
                raise InputError(
                    f"the symmetry {text!r:.60} names {stranger}, which is no variable"
                )
            if position[word] in images:
                raise InputError(f"the symmetry {text!r:.60} names {word} twice")
            if (word in unknowns) != (image in unknowns):
                raise InputError(f"the symmetry {text!r:.60} exchanges a variable and an unknown")
            images[position[word]] = position[image]
    return tuple(images.get(point, point) for point in range(len(names)))


def generating(permutations: Sequence[Permutation]) -> list[Permutation]:
    """Without those that the ones before them generate, as far as that is quick to see."""
    kept: list[Permutation] = []
    group: set[Permutation] = set()
    for permutation in permutations:
        if permutation in group or permutation == tuple(range(len(permutation))):
            continue
        kept.append(permutation)
        pending = [*group, permutation]
        while pending and len(group) <= len(permutations):
            element = pending.pop()
            fresh = {tuple(step[v] for v in element) for step in kept} - group
            group |= fresh
            pending += sorted(fresh)
    return kept
