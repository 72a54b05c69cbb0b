"""What ``decode`` and ``learn`` share: rounds that improve one encoding tree."""

from dataclasses import replace
from functools import reduce
from math import ceil, log2
from typing import Any

import numpy as np

from entrolab.hardware.parallel import in_threads
from entrolab.information.structure import Labels, Method
from entrolab.problems.decode.module_count import with_count
from entrolab.problems.decode.soft_moves import SparseAssignment
from entrolab.problems.decode.trees import ItemGraph, Step, local_moves, restacked, shaken
from entrolab.tasks.base import Task

_PROPOSALS = 2  # per rank and round


class TreeSearch(Task):
    """Each round, every rank reworks the best tree, and the best parts of the results are kept."""

    draws = True
    item_graph: ItemGraph

    def __init__(
        self, seed: int, height: int | str, method: Method, count: int | None, **arguments: Any
    ) -> None:
        super().__init__(seed, **arguments, height=height, method=method)
        self.height, self.method, self.count = height, method, count
        self.small_tensors = method != "soft"
        self.paths: Labels | None = None
        self.history: list[float] = []  # the decoding information after each round

    @property
    def levels(self) -> int:
        """A free height gets room for a binary tree that is far from balanced."""
        n = len(self.item_graph.items.own)
        most = self.height - 1 if isinstance(self.height, int) else ceil(1.5 * log2(n)) + 1
        return min(most, n)

    def improve(self) -> float:
        """Do one round, and return the decoding information."""
        mine = self.my_rows(_PROPOSALS * self.trainer.world_size)
        threads = self.threads if self.small_tensors else 1
        trees = in_threads(self._propose, mine, threads)
        known = [] if self.paths is None else [self.paths]
        best = reduce(self.item_graph.better_parts, [*known, *trees])
        if self.method != "soft":
            rng = self.stream(len(self.history), self.global_rank, 0, 0)
            best = self.item_graph.blended(best, trees, local_moves(rng, 4.0), rng)
        self.paths = reduce(self.item_graph.better_parts, self.gather(best))
        self.history.append(self.item_graph.information(self.paths))
        return self.history[-1]

    def settled(self) -> bool:
        """Small graphs get many idle rounds, since theirs cost next to nothing."""
        if not self.history:
            return False
        edges = len(self.item_graph.items.weights) / 2 * max(1, self.levels / 2)
        patience = 5 if self.method == "soft" else int(np.clip(70_000 / edges, 2, 25))
        entropy = self.item_graph.flat_entropy - self.history[-1]
        slight = entropy * (5e-4 if self.method == "soft" else min(edges * 1.2e-8, 4e-4))
        return len(self.history) > patience and (
            self.history[-1] - self.history[-1 - patience] <= slight
        )

    def search_state(self) -> dict[str, Any]:
        return {"paths": self.paths, "history": self.history}

    def load_search_state(self, state: dict[str, Any]) -> None:
        self.paths, self.history = state["paths"], state["history"]

    def _propose(self, slot: int) -> Labels:
        rng, turn = self.stream(len(self.history), slot), len(self.history)
        item_graph, free = self.item_graph, replace(self.item_graph, fixed=False)
        plain = self._gradient(rng, 15) if self.method == "soft" else local_moves(rng)
        small = len(item_graph.items.weights) < 20_000
        if self.paths is None or (small and slot % 2 and turn % 3 == 0):
            paths = self._grown(free, plain, top_first=slot % 4 < 2 - (turn % 2 == 0), rng=rng)
        else:
            paths = restacked(self.paths, self.levels, rng) if self.levels > 1 else self.paths
            if slot % 2:
                paths = shaken(paths, 0.03 * 12 ** rng.random(), rng)
                paths = free.cycle(paths, plain, rng) if self.count else paths
        if self.count:
            paths = with_count(item_graph, paths, self.count, plain, rng)
        step = plain if self.method == "soft" else local_moves(rng, rng.uniform(3, 9))
        if self.method == "hybrid" and slot % 2 == 0 and turn % 4 == 0:
            step = self._with_gradient(step, rng)
        return item_graph.cycle(paths, step, rng)

    def _grown(
        self, item_graph: ItemGraph, step: Step, top_first: bool, rng: np.random.Generator
    ) -> Labels:
        """A tree from nothing. Greedy moves would waste many levels at once, so add them slowly."""
        levels = min(self.levels, 1 if top_first else 2)
        paths = item_graph.cycle(item_graph.singletons(levels), step, rng)
        while levels < self.levels:
            levels = min(self.levels, ceil(1.4 * levels))
            paths = item_graph.cycle(restacked(paths, levels, rng), step, rng)
        return paths

    def _gradient(self, rng: np.random.Generator, length: int) -> Step:
        def step(item_graph: ItemGraph, paths: Labels, steps: int) -> Labels:
            moved = SparseAssignment(item_graph, paths, rng, self.device).descend(length)
            # Rounding a large item's assignment can undo more than the descent gained.
            return item_graph.better_parts(paths, moved) if steps or item_graph.fixed else moved

        return step

    def _with_gradient(self, discrete: Step, rng: np.random.Generator) -> Step:
        """All groups move at once by gradient, on the first level small enough to be quick."""
        pending = [self._gradient(rng, 8)]
        most = 20_000_000 if self.device.type == "cuda" else 20_000

        def step(item_graph: ItemGraph, paths: Labels, steps: int) -> Labels:
            if pending and len(item_graph.items.weights) * paths.shape[1] <= most:
                paths = pending.pop()(item_graph, paths, 0)
            return discrete(item_graph, paths, steps)

        return step
