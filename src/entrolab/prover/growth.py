"""Grows a small programme: solve, add the rows that are broken and the sets that cannot fit.

A solution gives entropies to a few sets. For another set X they give an upper limit,
h(A) + h(B) − h(A ∩ B) where X = A ∪ B, and a lower one, h(X ∪ B) + h(X ∩ B) − h(B). If the two
cross, adding X and those two rows cuts the solution off.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrolab.information.vectors import Array
from entrolab.prover import separation
from entrolab.prover.programme import Programme
from entrolab.prover.reduction import Kind
from entrolab.prover.structure import Node, has_independences


@dataclass(frozen=True)
class _Settings:
    """Chosen on the problems of benchmarks/prover.py."""

    digits: int = 6  # of a solution that count
    pairs: int = 400_000  # that one step scans for broken rows and upper limits,
    least_partners: int = 2000  # but so many for each set
    probes: int = 300_000  # pairs that it scans for lower limits,
    least_probed: int = 40  # but for so many sets
    places: int = 4096  # in the sample of sets that have no column
    shuffles: int = 4  # partners with their twins exchanged, for each that is packed
    broken_share: float = 0.1  # of the sets; with more broken rows, no set is added
    least_new: int = 4  # sets in a step,
    new_share: float = 1 / 40  # and this share of those that there are
    rows_a_set: int = 3  # beyond which slack rows are dropped
    chain_rule_sets: int = 1500  # to start with, at most
    # The sets of a short proof tend to have low entropy, to be symmetric, and to come from sets
    # that the proof already uses. Each step draws its weights for these and for chance, around:
    preferences: tuple[float, ...] = (1.0, 0.025, 0.15, 0.01)
    # Later attempts draw those, since no one choice suits all questions.
    later_preferences: tuple[float, ...] = (0.2, 0.013, 0.05, 0.45)
    spread: float = 2.5
    # In the time of one pair:
    step_cost: int = 100_000
    pivot_cost: int = 2  # for each row


_SETTINGS = _Settings()
_TOLERANCE = 10.0**-_SETTINGS.digits


class Growth:
    """Starts a programme with the single variables, and the chain rule for each set that it names.

    Attributes:
        work: What the steps have cost, in pairs of sets. No rule here reads a clock.
    """

    def __init__(self, programme: Programme, network: Sequence[Node], attempt: int) -> None:
        self.programme, self.reduction = programme, programme.reduction
        self.has_network = has_independences(network)
        self.structure = separation.Structure.of(
            self.reduction, network if self.has_network else ()
        )
        self.preferences = np.array(_SETTINGS.preferences)
        if attempt > 1:
            powers = np.random.default_rng(attempt).uniform(-1, 1, len(self.preferences))
            self.preferences = _SETTINGS.later_preferences * _SETTINGS.spread**powers
        self.work = 0
        self.images = self.table = np.zeros(0, np.uint64)
        self.owners: Array = np.zeros(0, int)
        chain = []
        for variables in programme.sets.tolist():
            first = 0
            for node in network:
                if variables >> node.variable & 1:
                    chain.append((first, 1 << node.variable, Kind.SUBMODULAR))
                    first |= 1 << node.variable
        rows = list(dict.fromkeys(chain))[: _SETTINGS.chain_rule_sets]
        programme.add(np.array(rows, np.uint64).reshape(-1, 3))
        programme.add_sets(self.reduction.columns(self.reduction.singles))

    def step(self, rng: np.random.Generator) -> None:
        """After a solve."""
        programme = self.programme
        sets = np.r_[programme.sets, np.uint64(self.reduction.empty)]
        h = np.r_[programme.values, 0]
        partners, owners = self._partners(sets, rng)
        most = max(_SETTINGS.pairs // len(sets), _SETTINGS.least_partners)
        some = rng.choice(len(partners), min(most, len(partners)), replace=False)
        salt = rng.integers(2**63, dtype=np.uint64)
        known = self.table, h, self.structure
        rows, excess, outside, limiting, upper = separation.scan(
            sets, partners[some], h[owners[some]], *known, _SETTINGS.places, salt
        )
        rows = rows[excess > _TOLERANCE]
        self.work += len(sets) * len(some) + len(partners) + _SETTINGS.step_cost
        self.work += _SETTINGS.pivot_cost * programme.pivots() * len(programme.rows)

        if len(rows) <= _SETTINGS.broken_share * len(sets):
            count = max(_SETTINGS.least_probed, _SETTINGS.probes // len(partners))
            probed = self._preferred(outside, limiting, upper, rng)[:count]
            candidates, limiting, upper = outside[probed], limiting[probed], upper[probed]
            supporting, lower = separation.tighten(
                candidates, limiting, upper, partners, h[owners], *known
            )
            self.work += len(probed) * len(partners)
            new = _chosen(lower - upper, len(sets), stuck=not len(rows))
            rows = np.concatenate([rows, limiting[new], supporting[new]])
        if len(programme.rows) > _SETTINGS.rows_a_set * len(sets):
            programme.drop_slack_rows(keep_last=len(sets))
        programme.add(rows)

    def _partners(self, sets: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The images of the sets, and the position of each one's set."""
        group = self.reduction.group
        if not len(self.owners) or self.owners[-1] != len(sets) - 1:
            images = np.sort(group.images(sets), axis=1)
            distinct = np.c_[np.ones(len(sets), bool), images[:, 1:] != images[:, :-1]]
            self.images, self.owners = images[distinct], np.nonzero(distinct)[0]
            size = 4 << len(self.images).bit_length()
            self.table = separation.hash_table(self.images, self.owners, size)
        copies = _SETTINGS.shuffles if group.twins else 0
        shuffled = (group.shuffled(self.images, rng) for _ in range(copies))
        return np.concatenate([self.images, *shuffled]), np.tile(self.owners, 1 + copies)

    def _preferred(
        self, outside: Array, limiting: Array, upper: Array, rng: np.random.Generator
    ) -> Array:
        """The positions of one set of each orbit, the most promising first."""
        programme, group = self.programme, self.reduction.group
        found = rng.permutation(np.flatnonzero(upper < np.inf))
        found = found[np.argsort(upper[found].round(_SETTINGS.digits), kind="stable")]
        images = group.images(group.packed(outside[found]))
        firsts = np.sort(np.unique(images.min(1), return_index=True)[1])
        found, images = found[firsts], images[firsts]
        in_proof = self.reduction.columns_of_rows(programme.support())
        merits = [
            np.linspace(0, -1, len(found)),
            np.log2((images == images[:, :1]).sum(1)) * np.log2(len(group.elements)),
            np.isin(self.reduction.columns(limiting[found, :2]), in_proof).sum(1),
            rng.random(len(found)),
        ]
        weights = rng.exponential(self.preferences)
        return found[np.argsort(-(weights @ merits), kind="stable")]


def _chosen(gaps: Array, sets: int, stuck: bool) -> Array:
    """Those whose limits cross most. If nothing cuts, those that have room: a set whose limits
    meet only takes the entropy that it must, and changes nothing."""
    gaps = gaps.round(_SETTINGS.digits - 1)
    order = np.lexsort([gaps == 0, -gaps.clip(0)])
    order = order[: int(_SETTINGS.least_new + _SETTINGS.new_share * sets)]
    return order if stuck and not (gaps > 0).any() else order[gaps[order] > 0]
