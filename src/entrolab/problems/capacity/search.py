"""Capacity regions where the channel's law is known: no sampling, and many starts."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from entrolab.information.channels import Converse, Law, Slot
from entrolab.information.vectors import Array, Subset
from entrolab.problems.capacity import region
from entrolab.problems.capacity.ascent import Ascent, ascend
from entrolab.problems.capacity.channels import KnownChannel, NoisyChannel, TableChannel
from entrolab.problems.capacity.converses import converses
from entrolab.problems.capacity.rates import rate_function, slot_rates
from entrolab.problems.capacity.result import CapacityResult, capacity_result
from entrolab.problems.capacity.single_user import MOST_SOLVED_INPUTS, solve_single_user
from entrolab.search.rounds import Metrics, Search, State


@dataclass(frozen=True)
class _Settings:
    steps: int = 150  # of a round
    patience: int = 3  # rounds
    work: int = 600_000  # numbers per step of the whole population, which sets
    starts: tuple[int, int] = (2, 12)  # the starts of each sum, within these limits
    most_spread: float = 6  # of random logits
    silent_share: float = 0.15  # of the slots start with a user nearly silent,
    silence: float = 8.0  # its other inputs being this much less likely, in nats
    dust: float = 1e-11  # probabilities that are dropped from a law
    merged_dust: float = 1e-8
    merge_radii: tuple[float, ...] = (0.3, 0.7, 1.1)  # noise deviations
    simplicity: float = 2e-7  # nats that a law on fewer points may lose and still be preferred


_SETTINGS = _Settings()


class CapacitySearch(Search[CapacityResult]):
    """For each weighted sum, several starts of mirror ascent on probabilities over a grid.

    The best start of each sum goes on from round to round, and the others are drawn again. With one
    user the problem is concave, and the interior-point method of the upper bound solves it.
    """

    def __init__(self, channel: KnownChannel, resolution: int, seed: int) -> None:
        super().__init__(seed)
        self.channel = channel
        self.directions = region.directions(channel.users, resolution)
        self.weights = region.subset_weights(self.directions)
        self.sum_rate = 2**channel.users - 2  # its row among the directions
        # One slot per cost limit, and one more, are enough for any point (Carathéodory).
        self.slots = 1 + int(np.isfinite(channel.limits).sum())
        self.is_large_table = (
            isinstance(channel, TableChannel)
            and prod(channel.table.shape[:-1]) > MOST_SOLVED_INPUTS
        )
        self.is_concave = channel.users == 1 and not self.is_large_table
        self.leaders: list[Array] = []  # as in ``Ascent.logs``, one row per direction
        self.values = np.zeros(len(self.weights))
        self.fruitless = 0

    @cached_property
    def bounds(self) -> dict[Subset, Converse]:
        return converses(self.channel)

    @cached_property
    def grids(self) -> list[Array]:
        return [self.channel.search_grid(user) for user in range(self.channel.users)]

    def optimal(self) -> bool:
        return self.rounds > 0 and self.is_concave

    def settled(self) -> bool:
        return self.fruitless >= _SETTINGS.patience

    def advance(self) -> Metrics:
        if self.is_concave:
            return {"best": self.result(final=True).value}
        cost = self.channel.step_cost(list(map(len, self.grids))) * self.slots * len(self.weights)
        starts = int(np.clip(_SETTINGS.work / cost, *_SETTINGS.starts))
        done = self.ranks.joined(self._ascended(starts))
        values = np.concatenate([part.values for part in done]).reshape(-1, starts)
        best = starts * np.arange(len(values)) + values.argmax(1)
        logs = zip(*(part.logs for part in done), strict=True)
        self.leaders = [np.concatenate(parts)[best] for parts in logs]
        gained = np.any(values.max(1) > self.values + self.channel.least_gain)
        self.fruitless = 0 if gained else self.fruitless + 1
        self.values = values.max(1)
        return {"best": float(self.values[self.sum_rate] / np.log(2))}

    def _ascended(self, starts: int) -> list[Ascent]:
        """This rank's restarts after a round, if it has any."""
        rows = list(self.ranks.my_rows(starts * len(self.weights)))
        if not rows:
            return []
        weights = np.repeat(self.weights, starts, axis=0)[rows]
        rates = rate_function(self.channel, [Law(grid, grid) for grid in self.grids])
        logits = [part[rows] for part in self._first_logits(starts)]
        return [ascend(self.channel, rates, self.grids, weights, logits, _SETTINGS.steps)]

    def _first_logits(self, starts: int) -> list[Array]:
        """As in ``Ascent.logs``. Each sum's first start is its leader, or else uniform."""
        rng, shape = self.stream(self.rounds), (starts * len(self.weights), self.slots)
        spreads = rng.uniform(0, _SETTINGS.most_spread, (*shape, 1))
        logits = [rng.standard_normal((*shape, len(grid))) * spreads for grid in self.grids]
        for part, grid in zip(logits, self.grids, strict=True):
            silent = rng.random((*shape, 1)) < _SETTINGS.silent_share
            part[silent & (grid != 0)] -= _SETTINGS.silence
            part[::starts] = 0
        logits.append(np.zeros(shape))
        for part, leader in zip(logits, self.leaders, strict=False):
            part[::starts] = leader
        return logits

    def result(self, final: bool) -> CapacityResult:
        channel, slots = self.channel, self._candidates()
        rates = np.array([slot_rates(channel, slot) for slot in slots])
        shares = region.best_shares(channel, slots, rates, self.weights)
        if isinstance(channel, NoisyChannel):  # a grid spreads an atom over its neighbours
            used = [slots[i] for i in np.flatnonzero(shares.any(0)) if i]
            radii = _SETTINGS.merge_radii
            merged = [[_merged(channel, law, r) for law in slot] for slot in used for r in radii]
            rates = np.array([*rates, *(slot_rates(channel, slot) for slot in merged)])
            bonus = np.r_[np.zeros(len(slots)), np.full(len(merged), _SETTINGS.simplicity)]
            slots += merged
            shares = region.best_shares(channel, slots, rates + bonus[:, None], self.weights)
        kept = np.union1d([0], np.flatnonzero(shares.any(0)))
        return capacity_result(
            channel,
            self.directions,
            [slots[i] for i in kept],
            shares[:, kept],
            rates[kept],
            lows=(rates[kept] - channel.error).clip(0),
            converses=self.bounds,
            estimator="exact",
            guarantee=channel.guarantee,
        )

    def _candidates(self) -> list[Slot]:
        """Silence, the leaders' slots, and each user's best law with the others silent."""
        channel, silent = self.channel, [Law.silent()] * self.channel.users
        slots: list[Slot] = []
        if self.leaders:
            laws = [np.exp(logs).reshape(-1, logs.shape[-1]) for logs in self.leaders[:-1]]
            slots += [list(map(Law, self.grids, row)) for row in zip(*laws, strict=True)]
        if self.is_large_table and slots:  # only then does the converse depend on the search
            self.bounds = converses(channel, slots[self.sum_rate * self.slots])
        for (user, *others), bound in self.bounds.items():
            if others:
                continue
            if isinstance(channel, NoisyChannel) and len(bound.law.points) == 1:  # a closed form
                bound = solve_single_user(channel.pooled([user]))
            slots.append([*silent[:user], bound.law, *silent[user + 1 :]])
        return [silent, *([_without_dust(law, _SETTINGS.dust) for law in slot] for slot in slots)]

    def state(self) -> State:
        return {"leaders": self.leaders, "values": self.values, "fruitless": self.fruitless}

    def load(self, state: State) -> None:
        self.leaders, self.values = state["leaders"], state["values"]
        self.fruitless = state["fruitless"]


def _without_dust(law: Law, least: float) -> Law:
    kept = law.probabilities > least
    return Law(law.points[kept], law.probabilities[kept] / law.probabilities[kept].sum())


def _merged(channel: NoisyChannel, law: Law, radius: float) -> Law:
    """Each cluster as one atom at its centre of mass, which breaks no limit."""
    place, cluster = channel.in_noise_units(law.points), np.full(len(law.points), -1)
    for atom in np.argsort(-law.probabilities):
        if cluster[atom] < 0:
            cluster[(cluster < 0) & (np.abs(place - place[atom]) <= radius)] = atom
    cluster = np.unique(cluster, return_inverse=True)[1]
    masses = np.bincount(cluster, law.probabilities)
    points = np.bincount(cluster, law.probabilities * law.points) / masses
    points = points.clip(law.points.min(), law.points.max())
    return _without_dust(Law(points, masses), _SETTINGS.merged_dust)
