"""What ``decode`` and ``learn`` share: rounds that improve one encoding tree."""

from dataclasses import dataclass, replace
from functools import reduce
from math import ceil, log2

import numpy as np

from entrolab.hardware.parallel import in_threads
from entrolab.information.structure import Labels, Method
from entrolab.problems.decode.instance import FREE_LEVELS, Height
from entrolab.problems.decode.module_count import with_count
from entrolab.problems.decode.soft_moves import SparseAssignment
from entrolab.problems.decode.trees import ItemGraph, Step, local_moves, restacked, shaken
from entrolab.search.rounds import Answer, Search, State


@dataclass(frozen=True)
class _Proposals:
    """Each rank makes two a round: an even one that reworks the best tree, and a bolder odd one."""

    per_rank: int = 2
    small_arcs: int = 20_000  # below which a tree from nothing is cheap,
    afresh_every: int = 3  # and so is grown in one of this many rounds
    level_growth: float = 1.4  # greedy moves would waste many levels at once
    least_shaken: float = 0.03  # the share of the tree that an odd proposal breaks up,
    shaken_range: float = 12  # log-uniformly up to this many times more
    temperatures: tuple[float, float] = (3, 9)  # from which local moves anneal
    blending_temperature: float = 4.0
    soft_steps: int = 15  # of a descent by gradient
    hybrid_steps: int = 8
    hybrid_every: int = 4  # rounds
    most_cpu_entries: int = 20_000  # arcs times levels, for a hybrid descent to be quick
    most_gpu_entries: int = 20_000_000
    least_gpu_nodes: int = 50_000


@dataclass(frozen=True)
class _Stopping:
    """Small graphs get many idle rounds, since theirs cost next to nothing."""

    idle_edges: int = 70_000  # edges times rounds without a gain,
    idle_rounds: tuple[int, int] = (2, 25)  # within these limits
    gain_per_edge: float = 1.2e-8  # as a share of the entropy, that counts as none,
    most_gain: float = 4e-4  # up to this
    soft_rounds: int = 5
    soft_gain: float = 5e-4


_PROPOSALS, _STOPPING = _Proposals(), _Stopping()


class TreeSearch(Search[Answer]):
    """Each round, every rank reworks the best tree, and the best parts of the results are kept.

    Attributes:
        item_graph: The graph, which a subclass gives before the first ``improve``.
        count: The number of top modules, if it is fixed.
        paths: The best tree.
        history: The decoding information after each round, in bits.
    """

    item_graph: ItemGraph

    def __init__(self, seed: int, height: Height, method: Method, count: int | None = None) -> None:
        super().__init__(seed)
        self.height, self.method, self.count = height, method, count
        self.small_tensors = method != "soft"
        self.paths: Labels | None = None
        self.history: list[float] = []

    @property
    def levels(self) -> int:
        """Of modules, between the root and the leaves."""
        n = len(self.item_graph.items.own)
        most = ceil(FREE_LEVELS * log2(n)) + 1 if self.height == "auto" else self.height - 1
        return min(most, n)

    def is_gpu_work(self, nodes: int) -> bool:
        """The other methods spend their time on moves, which only a CPU makes."""
        return self.method == "soft" and nodes >= _PROPOSALS.least_gpu_nodes

    def improve(self) -> float:
        """Do one round, and return the decoding information."""
        ranks = self.ranks
        mine = ranks.my_rows(_PROPOSALS.per_rank * ranks.count)
        trees = in_threads(self._propose, mine, ranks.threads if self.small_tensors else 1)
        known = [] if self.paths is None else [self.paths]
        best = reduce(self.item_graph.better_parts, [*known, *trees])
        if self.method != "soft":
            rng = self.stream(len(self.history), ranks.rank, 0, 0)
            best = self.item_graph.blended(
                best, trees, local_moves(rng, _PROPOSALS.blending_temperature), rng
            )
        self.paths = reduce(self.item_graph.better_parts, ranks.gather(best))
        self.history.append(self.item_graph.information(self.paths))
        return self.history[-1]

    def settled(self) -> bool:
        if not self.history:
            return False
        patience, share = _STOPPING.soft_rounds, _STOPPING.soft_gain
        if self.method != "soft":
            edges = len(self.item_graph.items.weights) / 2 * max(1, self.levels / 2)
            patience = int(np.clip(_STOPPING.idle_edges / edges, *_STOPPING.idle_rounds))
            share = min(edges * _STOPPING.gain_per_edge, _STOPPING.most_gain)
        if len(self.history) <= patience:
            return False
        entropy = self.item_graph.flat_entropy - self.history[-1]
        return self.history[-1] - self.history[-1 - patience] <= entropy * share

    def state(self) -> State:
        return {"paths": self.paths, "history": self.history}

    def load(self, state: State) -> None:
        self.paths, self.history = state["paths"], state["history"]

    def _propose(self, slot: int) -> Labels:
        turn, bold = len(self.history), slot % 2 == 1
        rng, soft = self.stream(turn, slot), self.method == "soft"
        plain = self._gradient(rng, _PROPOSALS.soft_steps) if soft else local_moves(rng)
        paths = self._start(slot, plain, rng)
        if self.count:
            paths = with_count(self.item_graph, paths, self.count, plain, rng)
        step = plain if soft else local_moves(rng, rng.uniform(*_PROPOSALS.temperatures))
        if self.method == "hybrid" and not bold and turn % _PROPOSALS.hybrid_every == 0:
            step = self._with_gradient(step, rng)
        return self.item_graph.cycle(paths, step, rng)

    def _start(self, slot: int, step: Step, rng: np.random.Generator) -> Labels:
        """A tree from nothing, or the best one with its levels dealt again."""
        turn, bold = len(self.history), slot % 2 == 1
        free = replace(self.item_graph, fixed=False)
        small = len(free.items.weights) < _PROPOSALS.small_arcs
        if self.paths is None or (small and bold and turn % _PROPOSALS.afresh_every == 0):
            # Even ranks begin with the top level alone; their bold proposal does in odd rounds.
            even_rank = slot // _PROPOSALS.per_rank % 2 == 0
            top_first = even_rank and (not bold or turn % 2 == 1)
            return self._grown(free, step, 1 if top_first else 2, rng)
        paths = restacked(self.paths, self.levels, rng) if self.levels > 1 else self.paths
        if not bold:
            return paths
        share = _PROPOSALS.least_shaken * _PROPOSALS.shaken_range ** rng.random()
        paths = shaken(paths, share, rng)
        return free.cycle(paths, step, rng) if self.count else paths

    def _grown(self, graph: ItemGraph, step: Step, levels: int, rng: np.random.Generator) -> Labels:
        """A tree from nothing, which begins with ``levels`` and gains more slowly."""
        levels = min(self.levels, levels)
        paths = graph.cycle(graph.singletons(levels), step, rng)
        while levels < self.levels:
            levels = min(self.levels, ceil(_PROPOSALS.level_growth * levels))
            paths = graph.cycle(restacked(paths, levels, rng), step, rng)
        return paths

    def _gradient(self, rng: np.random.Generator, length: int) -> Step:
        def step(graph: ItemGraph, paths: Labels, steps: int) -> Labels:
            moved = SparseAssignment(graph, paths, rng, self.ranks.device).descend(length)
            # Rounding a large item's assignment can undo more than the descent gained.
            return graph.better_parts(paths, moved) if steps or graph.fixed else moved

        return step

    def _with_gradient(self, discrete: Step, rng: np.random.Generator) -> Step:
        """All groups move at once by gradient, on the first level small enough to be quick."""
        gradient, pending = self._gradient(rng, _PROPOSALS.hybrid_steps), True
        most = (
            _PROPOSALS.most_gpu_entries if self.ranks.accelerator else _PROPOSALS.most_cpu_entries
        )

        def step(graph: ItemGraph, paths: Labels, steps: int) -> Labels:
            nonlocal pending
            if pending and len(graph.items.weights) * paths.shape[1] <= most:
                paths, pending = gradient(graph, paths, 0), False
            return discrete(graph, paths, steps)

        return step
