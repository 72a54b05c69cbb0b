"""Upper bounds on each subset's sum rate, from letting its users cooperate."""

from dataclasses import replace
from functools import reduce

import numpy as np

from entrolab.information.channels import Converse, Law, Slot
from entrolab.information.vectors import Subset, subsets
from entrolab.problems.capacity.channels import Channel, GaussianChannel, NoisyChannel, TableChannel
from entrolab.problems.capacity.single_user import solve_single_user, table_converse


def converses(channel: Channel, guess: Slot | None = None) -> dict[Subset, Converse]:
    """Those that are known. ``guess`` is a good slot, used if a table is very large."""
    match channel:
        case TableChannel():
            return {tuple(range(channel.users)): _of_table(channel, guess)}
        case NoisyChannel():
            return _of_sums(channel)
    return {}


def _of_sums(channel: NoisyChannel) -> dict[Subset, Converse]:
    found, solved = {}, {}
    for subset in subsets(channel.users):
        pooled = channel.pooled(subset)
        key = pooled.peaks[0], pooled.limits[0]
        if key not in solved:
            solved[key] = _of_one_sender(pooled)
        found[subset] = solved[key]
        if (closed := channel.power_bound(subset)) < found[subset].value:
            found[subset] = replace(found[subset], value=closed, closed_form=True)
    return found


def _of_one_sender(channel: NoisyChannel) -> Converse:
    if isinstance(channel, GaussianChannel) and not channel.has_peaks:  # its closed form is exact
        return Converse(np.inf, Law.silent(), np.empty(0))
    return solve_single_user(channel)


def _of_table(channel: TableChannel, guess: Slot | None) -> Converse:
    sizes = channel.table.shape[:-1]
    symbols, limits = np.indices(sizes).reshape(len(sizes), -1), np.array(channel.limits)
    allowed = np.all(channel.peaks >= symbols.T, axis=1)
    laws = [
        np.bincount(a.points.astype(int), a.probabilities, n)
        for a, n in zip(guess or (), sizes, strict=False)
    ]
    joint = reduce(np.multiply.outer, laws).ravel() if laws else allowed / allowed.sum()
    limited = np.isfinite(limits)
    costs = channel.costs(symbols[limited][:, allowed].astype(float))
    found = table_converse(
        channel.table.reshape(len(allowed), -1)[allowed], costs, limits[limited], joint[allowed]
    )
    return replace(found, law=replace(found.law, points=np.flatnonzero(allowed).astype(float)))
