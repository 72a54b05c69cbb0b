"""A capacity region, with the inputs that achieve each of its points."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from entrolab.data.run_folder import WITNESS
from entrolab.data.text import as_csv
from entrolab.information.channels import Converse, Slot
from entrolab.information.vectors import Array, Subset, membership, subsets
from entrolab.problems.capacity import region
from entrolab.problems.capacity.channels import Channel, PoissonChannel, TableChannel
from entrolab.problems.results import IN_WITNESS, INFORMATION, UNSAVED, Result, frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


Guarantee = Literal["exact", "quadrature", "95% confidence", "none"]

_STORED = IN_WITNESS | INFORMATION
_DISTINCT_DIGITS = 10  # of two points of a region
_LOW = {"exact": "exact", "quadrature": "by quadrature", "95% confidence": "with 95% confidence"}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CapacityResult(Result):
    """``value``, ``low`` and ``high`` are the sum rate's. Lists of rates have one entry per subset
    of the users, as ``subsets`` names them."""

    command = "capacity"

    value: float = field(metadata=INFORMATION)
    low: float | None = field(metadata=INFORMATION)
    high: float | None = field(metadata=INFORMATION)
    estimator: str
    guarantee: Guarantee
    """What stands behind each ``low``. With "none" there are only estimates."""
    samples: int
    channel: Channel = field(metadata=UNSAVED)
    subsets: list[str]
    rates: Array = field(metadata=INFORMATION)
    """The largest sum of the subset's rates."""
    lows: Array | None = field(metadata=INFORMATION)
    highs: Array = field(metadata=INFORMATION)
    """Infinite where no converse is known."""
    quadrature: Array | None = field(metadata=INFORMATION)
    """The same inputs' rates by quadrature, beside a sampled estimate."""

    region: Array = field(metadata=_STORED)
    """(points, users). The region is all that lies below their convex hull."""
    region_low: Array | None = field(metadata=_STORED)
    shares: Array = field(metadata=IN_WITNESS)
    """(points, slots): the share of time that each point gives to each slot."""
    slots: list[Slot] = field(metadata=UNSAVED)
    """Each user's input law in each slot. In slot 0 all are silent."""
    slot_rates: Array = field(metadata=_STORED)
    slot_lows: Array | None = field(metadata=_STORED)
    converses: dict[Subset, Converse] = field(metadata=UNSAVED)
    weights: dict[str, Array] | None = field(metadata=UNSAVED)
    """Of the estimator's networks, if a checker will need them."""

    def record(self) -> dict[str, Any]:
        channel = self.channel
        described = {
            "kind": channel.kind,
            "peaks": _finite(channel.peaks),
            "limits": _finite(channel.limits),
            "exponent": channel.exponent,
            "signed": channel.signed,
            "dark_current": channel.dark_current if isinstance(channel, PoissonChannel) else 0.0,
        }
        return super().record() | {"highs": _finite(self.highs), "channel": described}

    def to_frame(self) -> "DataFrame":
        """The points of the region, as in region.csv."""
        return frame(self._columns())

    def plot(self) -> "Figure":
        """The region of several users, or the input law of one."""
        from entrolab.problems.capacity.figures import plot

        return plot(self)

    def _columns(self) -> dict[str, Array]:
        users = range(1, self.channel.users + 1)
        columns = {f"r{user}": self.region[:, user - 1] for user in users}
        if self.region_low is not None:
            columns |= {f"r{user}_low": self.region_low[:, user - 1] for user in users}
        columns |= {
            f"slot{slot}": self.shares[:, slot] for slot in np.flatnonzero(self.shares.any(0))
        }
        return columns

    def files(self) -> dict[str, Any]:
        files = super().files()
        size = max(len(law.points) for slot in self.slots for law in slot)

        def padded(name: str) -> Array:
            rows = [[getattr(law, name) for law in slot] for slot in self.slots]
            return np.array([[np.pad(row, (0, size - len(row))) for row in slot] for slot in rows])

        widths = np.array([[law.width for law in slot] for slot in self.slots])
        laws = {
            "points": padded("points"),
            "probabilities": padded("probabilities"),
            "widths": widths,
        }
        files[WITNESS] |= laws
        if isinstance(self.channel, TableChannel):
            files[WITNESS]["table"] = self.channel.table

        columns = self._columns()
        rows = (map(repr, row) for row in np.transpose(list(columns.values())).tolist())
        files["region.csv"] = as_csv([columns, *rows])
        if self.converses:
            files["converses.npz"] = {
                f"{subset_name(subset)}/{name}": value
                for subset, bound in self.converses.items()
                for name, value in (vars(bound) | vars(bound.law)).items()
                if name not in ("law", "value", "width")
            }
        if self.weights:
            files["estimator.npz"] = self.weights
        return files

    def summary(self) -> dict[str, str]:
        lines = {"channel": str(self.channel)}
        for i, name in enumerate(self.subsets):
            parts = [f"{self.rates[i]:.6f} {self.units}"]
            if self.lows is None:
                parts.append("an estimate, not a bound")
            else:
                parts.append(f"at least {np.floor(self.lows[i] * 1e6) / 1e6:.6f}")
            if self.quadrature is not None:
                parts.append(f"by quadrature {self.quadrature[i]:.6f}")
            if np.isfinite(self.highs[i]):
                parts.append(f"at most {np.ceil(self.highs[i] * 1e6) / 1e6:.6f}")
            lines[name] = "; ".join(parts)
        if self.lows is not None:
            by = f" ({self.estimator})" if self.samples else ""
            lines["lower limits"] = _LOW[self.guarantee] + by
        lines["region"] = f"{len(self.region)} points from {np.sum(self.shares.any(0))} time slots"
        return lines


def subset_name(subset: Subset) -> str:
    return "+".join(f"r{user + 1}" for user in subset)


def capacity_result(
    channel: Channel,
    directions: Array,
    slots: list[Slot],
    shares: Array,
    rates: Array,
    *,
    lows: Array | None,
    converses: dict[Subset, Converse],
    estimator: str,
    guarantee: Guarantee,
    quadrature: Array | None = None,
    weights: dict[str, Array] | None = None,
    samples: int = 0,
) -> CapacityResult:
    """From each direction's ``shares`` of the slots, and the slots' rates in nats."""
    every, inside = subsets(channel.users), membership(channel.users)
    corners = [
        (row, order) for row, weight in enumerate(directions) for order in region.orders(weight)
    ]
    rows = np.array([row for row, _ in corners])

    def points_and_sums(of: Array) -> tuple[Array, Array]:
        points = np.array([region.corner(shares[row] @ of, order) for row, order in corners])
        points /= log(2)
        return points, np.array([(points[rows == i] @ inside[i]).max() for i in range(len(every))])

    points, sums = points_and_sums(rates)
    low_points, low_sums = (None, None) if lows is None else points_and_sums(lows)
    kept = np.sort(np.unique(points.round(_DISTINCT_DIGITS), axis=0, return_index=True)[1])
    kept = kept[np.lexsort((-points[kept, -1], points[kept, 0]))]
    converses = {subset: bound for subset, bound in converses.items() if np.isfinite(bound.value)}
    highs = np.array([converses[s].value if s in converses else np.inf for s in every]) / log(2)
    return CapacityResult(
        value=float(sums[-1]),
        low=None if low_sums is None else float(low_sums[-1]),
        high=float(highs[-1]) if np.isfinite(highs[-1]) else None,
        estimator=estimator,
        guarantee=guarantee,
        samples=samples,
        channel=channel,
        subsets=list(map(subset_name, every)),
        rates=sums,
        lows=low_sums,
        highs=highs,
        quadrature=None if quadrature is None else points_and_sums(quadrature)[1],
        region=points[kept],
        region_low=None if low_points is None else low_points[kept],
        shares=shares[rows[kept]],
        slots=slots,
        slot_rates=rates / log(2),
        slot_lows=None if lows is None else lows / log(2),
        converses=converses,
        weights=weights,
    )


def _finite(values: Iterable[float]) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]
