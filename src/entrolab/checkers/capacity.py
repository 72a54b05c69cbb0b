"""Checks a capacity region: the inputs' limits, the slots' rates, the points and the converses."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from entrolab.checkers import channels
from entrolab.checkers.simulated import Measured, measured_rates
from entrolab.checkers.verdict import NATS_PER_UNIT, Arrays, Claims, Refuted, Verdict
from entrolab.data.channels import SimulatorSource
from entrolab.data.run_folder import WITNESS, read_arrays
from entrolab.data.text import read_own_csv
from entrolab.errors import InputError
from entrolab.information.vectors import Array, Subset


@dataclass(frozen=True)
class _Tolerances:
    rounding: float = 1e-9  # of sums and averages
    peak: float = 1e-12  # the edge of a bin is only one rounding from its centre
    quadrature: float = 1e-7  # the search integrates on another grid
    standard_errors: int = 6  # so that an honest sampled claim next to never fails
    lower_limit: float = 0.005  # on top of those, in the run's units


class _Sampling(NamedTuple):
    deviation: float  # of one score, generously, in nats per user
    fewest: int  # the samples behind an interrupted run


_TOLERANCE = _Tolerances()
_SAMPLING = {
    "barber-agakov": _Sampling(1.5, 2**14),
    "infonce": _Sampling(1.5, 2**10),
    "nwj": _Sampling(10, 2**15),
}


def check(folder: Path, claims: Claims, simulator: SimulatorSource | None = None) -> Verdict:
    """The inputs must keep their limits and give the claimed rates, and the converses must hold.

    A slot is one choice of independent inputs, and a point of the region shares time among slots.
    In a slot, the sum rate of a subset S of the users is at most I(X_S; Z | the other inputs).

    Args:
        simulator: The channel, if the run measured one. Its rates are sampled again.

    Returns:
        A verdict with each subset's largest sum rate, and any bound that is proved for it.
    """
    channel, witness = claims["channel"], read_arrays(folder / WITNESS)
    unit = NATS_PER_UNIT[claims["units"]]
    users = len(channel["peaks"])
    subsets = [s for size in range(users) for s in combinations(range(users), size + 1)]
    members = np.array([[user in s for user in range(users)] for s in subsets], float)
    if claims["subsets"] != ["+".join(f"r{user + 1}" for user in s) for s in subsets]:
        raise Refuted("subsets does not name the subsets of the users in their order")
    _check_guarantee(claims)
    _check_limits(channel, witness)
    _check_points(folder, claims, witness, members)
    copy = folder / "channel.npz"
    if copy.exists() and not np.array_equal(read_arrays(copy).get("channel", ()), witness["table"]):
        raise Refuted("channel.npz is not the table of the witness")

    shares, guaranteed = witness["shares"], claims["guarantee"] != "none"
    used = np.flatnonzero(shares.any(0))
    found, errors = np.zeros((2, shares.shape[1], len(subsets)))
    findings = {"inputs": "independent; peaks hold in every slot, and cost limits on average"}
    if channel["kind"] != "simulator":
        found[used] = [channels.rates(channel, witness, int(slot), subsets) for slot in used]
        findings["rates"] = "recomputed from the channel's law"
    elif not guaranteed:
        return Verdict(True, findings | {"rates": "estimates only"}, claimed=False)
    elif simulator is None:
        raise InputError(
            f"{folder} measured a simulator, and Python is run only when you name it: "
            f"entrolab verify {folder} FILE.py:NAME"
        )
    else:
        measured = measured_rates(folder, claims["estimator"], witness, used, subsets, simulator)
        found[used], errors[used] = _tightened(measured, subsets)
        findings["rates"] = "measured again on fresh samples"
    found, errors = found / unit, errors / unit

    checked = ["channel", "channel.npz", "subsets", "guarantee", "units", "quadrature"]
    checked += ["high", "highs", "converses.npz"]
    if guaranteed:
        _check_slot_rates(claims, witness, found, errors, members)
        checked += ["value", "low", "rates", "lows", WITNESS, "region.csv", "estimator.npz"]
    reached = shares @ found
    if claims["quadrature"] and not _among(claims["quadrature"], reached, _TOLERANCE.quadrature):
        raise Refuted("the rates by quadrature are not what the inputs give")
    for name, subset, rate, high in zip(
        claims["subsets"], subsets, reached.max(0), claims["highs"], strict=True
    ):
        findings[name] = f"{rate:.9f} {claims['units']}"
        if high is not None:
            certificates = read_arrays(folder / "converses.npz")
            bound = channels.converse(channel, witness, certificates, name, subset) / unit
            if not bound <= high + _TOLERANCE.rounding:
                raise Refuted(
                    f"{name} is claimed to be at most {high!r}, but its certificate gives {bound!r}"
                )
            if channel["kind"] != "simulator" and not rate <= bound + _TOLERANCE.quadrature:
                raise Refuted(f"{name} is {rate!r}, which is above its own bound of {bound!r}")
            findings[name] += f"; no inputs give more than {bound:.9f}"
    return Verdict(True, findings, claimed=guaranteed, checked=checked)


def _tightened(measured: Measured, subsets: list[Subset]) -> Measured:
    # No rate is below 0, but a noisy estimate that is far below it shows nothing above it.
    means = measured.means.clip(0)
    errors = (measured.errors + measured.means.clip(max=0) / _TOLERANCE.standard_errors).clip(0)
    # Independent inputs give a subset at least the rate of any subset of it.
    contains = [[set(part) <= set(whole) for part in subsets] for whole in subsets]
    return Measured(*(np.where(contains, a[:, None], 0).max(-1) for a in (means, errors)))


def _check_slot_rates(
    claims: Claims, witness: Arrays, found: Array, errors: Array, members: Array
) -> None:
    """``found`` and its standard ``errors`` are (slots, subsets), in the run's units."""
    used = np.flatnonzero(witness["shares"].any(0))

    def require(name: str, tolerance: Array | float, sign: int = 1) -> None:
        excess = (sign * (witness[name] - found) - tolerance)[used]
        if not excess.max() <= 0:
            row, subset = np.argwhere(~(excess <= 0))[0]
            slot = used[row]
            raise Refuted(
                f"slot {slot} claims {witness[name][slot, subset]:.9f} "
                f"for {claims['subsets'][subset]}, but gives {found[slot, subset]:.9f}"
            )

    if claims["guarantee"] in ("exact", "quadrature"):
        require("slot_rates", _TOLERANCE.quadrature)
        require("slot_rates", _TOLERANCE.quadrature, sign=-1)
        require("slot_lows", _TOLERANCE.rounding)
    else:
        sampling, unit = _SAMPLING[claims["estimator"]], NATS_PER_UNIT[claims["units"]]
        samples = max(claims["samples"], sampling.fewest)
        claim_errors = sampling.deviation * (members.sum(1) / samples) ** 0.5 / unit
        require("slot_rates", _TOLERANCE.standard_errors * np.hypot(errors, claim_errors))
        require("slot_lows", _TOLERANCE.standard_errors * errors + _TOLERANCE.lower_limit)


def _among(claimed: list[float], rows: Array, tolerance: float) -> bool:
    """Whether each figure stands in its column of ``rows``."""
    return len(claimed) == rows.shape[1] and (np.abs(rows - claimed).min(0) <= tolerance).all()


def _check_guarantee(claims: Claims) -> None:
    kind, estimator = claims["channel"]["kind"], claims["estimator"]
    due = "95% confidence" if estimator in _SAMPLING else "none"
    if estimator == "exact" and kind != "simulator":
        due = "exact" if kind == "table" else "quadrature"
    if claims["guarantee"] != due or (due == "none") != (claims["lows"] is None):
        raise Refuted(f"on this channel, the guarantee of {estimator} is {due!r}")
    if kind == "simulator" and any(high is not None for high in claims["highs"]):
        raise Refuted("no converse is known for a simulator")
    for low, high in zip(claims["lows"] or (), claims["highs"], strict=False):
        if high is not None and not low <= high:
            raise Refuted(f"the lower limit {low!r} is above the upper bound {high!r}")


def _check_limits(channel: Claims, witness: Arrays) -> None:
    points, probabilities = witness["points"], witness["probabilities"]  # (slots, users, atoms)
    half_widths = np.abs(witness["widths"][..., None]) / 2
    shares = witness["shares"]
    for name, laws in (("probabilities", probabilities), ("shares", shares)):
        if not (laws.min() >= 0 and np.abs(laws.sum(-1) - 1).max() < _TOLERANCE.rounding):
            raise Refuted(f"{name} are not non-negative with sum 1")
    if channel["exponent"] not in (1, 2) or (channel["exponent"] == 1 and channel["signed"]):
        raise Refuted("a limit is on the power, or on the mean of inputs that are not negative")
    dark = channel["dark_current"]
    if not (dark == 0 or (channel["kind"] == "poisson" and dark > 0)):
        raise Refuted("only the Poisson channel has a dark current, and it is positive")
    peaks, limits = channels.peaks_and_limits(channel)
    if not np.all(np.abs(points) + half_widths <= peaks[:, None] * (1 + _TOLERANCE.peak)):
        raise Refuted("an input exceeds its peak")
    lowest = points - half_widths
    if not channel["signed"] and not np.all(lowest[probabilities > 0] >= -_TOLERANCE.peak):
        raise Refuted("an input is negative")
    costs = points if channel["exponent"] == 1 else points**2 + half_widths**2 / 3
    if not np.all(shares @ (probabilities * costs).sum(-1) <= limits * (1 + _TOLERANCE.rounding)):
        raise Refuted("a point exceeds a user's limit on average")


def _check_points(folder: Path, claims: Claims, witness: Arrays, members: Array) -> None:
    """Each point must lie under its slots' rates, and each headline figure be a point's."""
    header, *rows = read_own_csv(folder / "region.csv")
    unread = dict(zip(header, np.array(rows, float).T, strict=True))
    shares, users = witness["shares"], members.shape[1]
    for slot in np.flatnonzero(shares.any(0)):
        if not np.array_equal(unread.pop(f"slot{slot}"), shares[:, slot]):
            raise Refuted(f"region.csv does not give the shares of slot {slot}")

    def check_region(suffix: str, slot_rates: str, best: str, headline: str) -> None:
        points = np.transpose([unread.pop(f"r{user + 1}{suffix}") for user in range(users)])
        if not np.array_equal(points, witness[f"region{suffix}"]):
            raise Refuted("region.csv does not give the points of the witness")
        sums = points @ members.T
        allowed = shares @ witness[slot_rates].clip(0) + _TOLERANCE.rounding
        if not (points.min() >= 0 and np.all(sums <= allowed)):
            raise Refuted(f"a point of region.csv lies above what its slots give ({slot_rates})")
        reached = _among(claims[best], sums, _TOLERANCE.rounding)
        if not reached or claims[headline] != claims[best][-1]:
            raise Refuted(f"{headline} or {best} is not reached by any point of region.csv")

    check_region("", "slot_rates", "rates", "value")
    if claims["lows"] is not None:
        check_region("_low", "slot_lows", "lows", "low")
    if unread:
        raise Refuted(f"region.csv has a column {min(unread)!r} that the witness lacks")
    if claims["lows"] is not None and not np.all(np.less_equal(claims["lows"], claims["rates"])):
        raise Refuted("a lower limit is above its estimate")
    if claims["high"] != claims["highs"][-1] or (claims["low"] is None) != (claims["lows"] is None):
        raise Refuted("low or high is not the sum rate's")
