"""A channel, its users' limits, and how its rates are to be measured."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Annotated, Any, Literal, Unpack

import numpy as np
from pydantic import Field

from entrolab.data.channels import UserSimulator, is_simulator, read_table
from entrolab.data.options import Source, TableRunOptions
from entrolab.data.tables.dialects import Intake
from entrolab.errors import InputError
from entrolab.information.channels import MAX_USERS
from entrolab.information.vectors import Array
from entrolab.problems.capacity.channels import (
    BUILT_IN,
    Channel,
    Family,
    GaussianChannel,
    KnownChannel,
    NoisyChannel,
    PoissonChannel,
    SampledChannel,
    SimulatedChannel,
    TableChannel,
)
from entrolab.problems.instance import Instance
from entrolab.problems.results import UNSAVED
from entrolab.search.rounds import stream

Limit = Annotated[float, Field(ge=1e-9, le=1e12)]
PerUser = Sequence[Limit] | Limit | None
Decibels = Annotated[float, Field(ge=-60, le=80)]
Estimator = Literal["auto", "exact", "barber-agakov", "narr", "mine", "nwj", "smile", "infonce"]

# Steps in the users' weights, by the number of users. There are about steps^(users - 1) sums.
_MOST_RESOLUTION = {1: 32, 2: 32, 3: 8, 4: 3}
_EXACT_RESOLUTION = {1: 1, 2: 8, 3: 2, 4: 1}
_SAMPLED_RESOLUTION = {1: 1, 2: 2, 3: 1, 4: 1}
_FAMILY_STREAM = (0, 2)


@dataclass(frozen=True, kw_only=True, eq=False)
class CapacityInstance(Instance):
    """A channel whose rates are computed from its law."""

    command = "capacity"

    channel: str | Array  # a built-in's name, a simulator's label, or a table
    power: list[float] | None
    peak: list[float] | None
    mean: list[float] | None
    dark_current: float
    nonnegative: bool
    estimator: Estimator
    resolution: int
    simulator: UserSimulator | None = field(default=None, metadata=UNSAVED)

    def named_again(self) -> list[str]:
        source = self.simulator.source if self.simulator else None
        return [source] if isinstance(source, str) else []

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "CapacityInstance":
        """``saved`` must be given the ``simulator``, if there is one: no file holds code."""
        fields = dict(saved)
        source = fields.pop("simulator", None)
        if isinstance(fields["channel"], str) and fields["channel"] not in BUILT_IN:
            if source is None:
                raise InputError(
                    "Python is run only when you name it: entrolab resume RUN FILE.py:NAME, "
                    "or simulator=... from Python"
                )
            users = len(fields["power"] or fields["peak"] or fields["mean"])
            fields["simulator"] = UserSimulator(source, users)
        exact = fields["estimator"] == "exact"
        return (CapacityInstance if exact else SampledCapacityInstance)(**fields)

    @cached_property
    def model(self) -> Channel:
        """The channel, as the type that it is."""
        return _channel(**{name: getattr(self, name) for name in _CHANNEL_FIELDS})


@dataclass(frozen=True, kw_only=True, eq=False)
class SampledCapacityInstance(CapacityInstance):
    """A channel whose rates are estimated from samples."""

    family: Family
    fixed_inputs: bool


_CHANNEL_FIELDS = ("channel", "power", "peak", "mean", "dark_current", "nonnegative", "simulator")


def pose_capacity(
    channel: Source,
    *,
    snr_db: Sequence[Decibels] | Decibels | None = None,
    power: PerUser = None,
    peak: PerUser = None,
    mean: PerUser = None,
    dark_current: Annotated[float, Field(ge=0, le=1e4)] = 0.0,
    nonnegative: bool = False,
    estimator: Estimator = "auto",
    family: Literal["auto", "density", "points"] = "auto",
    fixed_inputs: bool = False,
    resolution: Annotated[int, Field(ge=0, le=32)] | None = None,
    **run: Unpack[TableRunOptions],
) -> CapacityInstance:
    """Find the capacity region of a channel with one to four senders.

    Args:
        channel: gaussian, optical, poisson, a file of p(z|x1..xK), or a simulator as FILE.py:NAME.
        snr_db: Each user's power limit in dB; the noise has variance 1.
        power: Each user's limit on the mean of x².
        peak: Each user's limit on |x|.
        mean: Each user's limit on the mean of x, which is then non-negative.
        dark_current: Of the Poisson channel.
        nonnegative: Keep a simulator's inputs non-negative.
        estimator: How rates are measured. auto is barber-agakov for simulators and for power
            limits alone, and otherwise exact.
        family: The kind of input law for a sampled estimator. auto tries the channel to choose.
        fixed_inputs: Measure the inputs of most entropy, such as the normal law for a power limit,
            without improving them.
        resolution: Steps in the users' weights; with 0, a sampled estimator trains for the sum
            rate alone. Without it, 8 for two users and exact rates, and otherwise less.
    """
    if sum(limit is not None for limit in (snr_db, power, mean)) > 1:
        raise InputError("give only one of --snr-db, --power and --mean")
    if snr_db is not None:
        power = (10 ** (np.atleast_1d(snr_db) / 10)).tolist()
    given = {"power": power, "peak": peak, "mean": mean}
    limits = {name: None if a is None else np.atleast_1d(a).tolist() for name, a in given.items()}
    intake = Intake.of(run, channel)
    fields = _read_channel(channel, limits, intake)
    fields |= limits | {"dark_current": dark_current, "nonnegative": nonnegative}
    model = _channel(**fields)
    if dark_current and not isinstance(model, PoissonChannel):
        raise InputError("only the Poisson channel has a dark current")
    if (resolution or 0) > _MOST_RESOLUTION[model.users]:
        raise InputError("resolution: at most 32 for two users, 8 for three and 3 for four")
    if fixed_inputs and isinstance(model, TableChannel):
        raise InputError("--fixed-inputs does not apply to a table")
    if family == "density" and isinstance(model, PoissonChannel):
        raise InputError("the Poisson channel takes --family points")
    sampled = is_sampled(channel, peak, estimator, fixed_inputs)
    if isinstance(model, NoisyChannel):
        model.require_modest_span(sampled)
    if resolution is None:
        resolution = (_SAMPLED_RESOLUTION if sampled else _EXACT_RESOLUTION)[model.users]
    fields |= {"resolution": resolution, "intake": intake}

    if not sampled:
        if fixed_inputs or not isinstance(model, KnownChannel):
            raise InputError(
                "exact rates need a built-in channel or a table, and inputs that are not fixed"
            )
        if family != "auto":
            intake.remarks.append("--family has no effect on exact rates")
        return CapacityInstance(estimator="exact", **fields)
    if not isinstance(model, SampledChannel):
        raise InputError("a table is evaluated exactly; use --estimator exact")
    if family == "auto":
        from entrolab.problems.capacity.inputs import suited_family

        family = model.usual_family() or suited_family(model, stream(run["seed"], *_FAMILY_STREAM))
    return SampledCapacityInstance(
        estimator="barber-agakov" if estimator == "auto" else estimator,
        family=family,
        fixed_inputs=fixed_inputs,
        **fields,
    )


def is_sampled(channel: Source, peak: PerUser, estimator: Estimator, fixed_inputs: bool) -> bool:
    """Whether these arguments of ``capacity`` have the rates estimated from samples."""
    if estimator != "auto":
        return estimator != "exact"
    gaussian = isinstance(channel, str) and channel.lower() == GaussianChannel.kind
    return fixed_inputs or is_simulator(channel) or (gaussian and peak is None)


def _read_channel(
    source: Source, limits: dict[str, list[float] | None], intake: Intake
) -> dict[str, Any]:
    """An instance's ``channel``, and its ``simulator`` if it has one."""
    counts = {len(numbers) for numbers in limits.values() if numbers is not None}
    built_in = isinstance(source, str) and source.lower() in BUILT_IN
    if not (built_in or is_simulator(source)):
        if isinstance(source, str) and not (Path(source).suffix or Path(source).exists()):
            raise InputError(f"{source!r} is not {', '.join(BUILT_IN)}, a file or FILE.py:NAME")
        table = read_table(source, intake, valued=any(limits.values()))
        _users(counts | {table.ndim - 1})
        return {"channel": table}
    users = _users(counts)
    intake.given.refuse("a channel that is no table")
    if built_in:
        return {"channel": source.lower()}
    if callable(source):
        return {"channel": "a Python function", "simulator": UserSimulator(source, users)}
    place = str(Path(source).absolute())
    return {"channel": place, "simulator": UserSimulator(place, users)}


def _users(counts: set[int]) -> int:
    """The one number of users that the limits and the table agree on."""
    if not counts:
        raise InputError("give a limit for each user with --snr-db, --power, --peak or --mean")
    if len(counts) > 1 or not 1 <= max(counts) <= MAX_USERS:
        found = " and ".join(map(str, sorted(counts)))
        raise InputError(
            f"every limit needs one number for each of 1 to {MAX_USERS} users; found {found}"
        )
    return max(counts)


def _channel(
    channel: str | Array,
    power: list[float] | None,
    peak: list[float] | None,
    mean: list[float] | None,
    dark_current: float,
    nonnegative: bool,
    simulator: UserSimulator | None = None,
) -> Channel:
    users = len(power or peak or mean or ()) if isinstance(channel, str) else channel.ndim - 1
    may_be_negative = isinstance(channel, str) and (simulator or channel == GaussianChannel.kind)
    signed = bool(may_be_negative) and not (nonnegative or mean)
    exponent = 2 if power or signed else 1
    limits = peak or [inf] * users, power or mean or [inf] * users, exponent, signed
    if simulator:
        return SimulatedChannel(*limits, simulator)
    if not isinstance(channel, str):
        return TableChannel(*limits, channel)
    if channel == PoissonChannel.kind:
        return PoissonChannel(*limits, dark_current)
    return BUILT_IN[channel](*limits)
