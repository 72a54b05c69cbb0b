"""An inner bound of the four-variable entropy region, and answers drawn from one."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from entrolab.data.text import aligned
from entrolab.information.vectors import Array
from entrolab.information.volume import Allowed
from entrolab.problems.results import IN_WITNESS, INFORMATION, UNSAVED, Result, frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


TRANSFORM_LABELS = {
    "all": "with the whole transform",
    "no-moves": "without the x10, x11 moves",
    "none": "with no transform",
}


@dataclass(frozen=True)
class Volume:
    """A share of the pyramid in percent, with a 99% confidence interval."""

    value: float
    low: float
    high: float
    samples: int

    def __str__(self) -> str:
        return f"{self.value:.3f}% (99% interval {self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class InnerBoundResult(Result):
    """``value``, ``low`` and ``high`` are those of ``volumes[transform]``."""

    command = "inner-bound"

    low: float
    high: float
    method: str
    transform: Allowed
    volumes: dict[Allowed, Volume]
    outer: Volume
    refuted_inequalities: list[int]
    """Rows of the user's list, from 1, that a point breaks. The outer bound leaves them out."""
    pmfs: Array = field(metadata=IN_WITNESS)
    """Integer weights, (points, k, k, k, k), the points that add most volume first."""
    inequalities: Array = field(metadata=IN_WITNESS)
    entropy_vectors: Array = field(metadata=INFORMATION | UNSAVED)

    def record(self) -> dict[str, Any]:
        volumes = {name: asdict(volume) for name, volume in self.volumes.items()}
        extra = {"volumes": volumes, "outer": asdict(self.outer), "points": len(self.pmfs)}
        return super().record() | extra

    def to_frame(self) -> "DataFrame":
        """Each volume in percent, with its 99% interval."""
        volumes = dict([*self.volumes.items(), ("outer", self.outer)])
        parts = {k: [getattr(v, k) for v in volumes.values()] for k in ("value", "low", "high")}
        return frame({"bound": list(volumes), **parts})

    def plot(self) -> "Figure":
        """The symmetric cross-section of the bound."""
        from entrolab.problems.inner_bound.figures import plot

        return plot(self)

    def summary(self) -> dict[str, str]:
        lines = {f"volume {TRANSFORM_LABELS[name]}": str(v) for name, v in self.volumes.items()}
        lines[f"outer bound, {len(self.inequalities)} inequalities"] = str(self.outer)
        if self.refuted_inequalities:
            rows = ", ".join(map(str, self.refuted_inequalities))
            lines["false, so left out"] = f"your inequalities in rows {rows}"
        lines["witness"] = f"{len(self.pmfs):,} distributions on {self.pmfs.shape[1]} symbols"
        return lines


@dataclass(frozen=True, eq=False)
class Membership:
    """Whether a vector lies in an inner bound. If it does, it is ``weights @ vectors``."""

    inside: bool
    reason: str
    weights: Array
    vectors: Array = field(repr=False)
    """The entropy vector of each of ``pmfs``, transformed if it is one of the bound's points."""
    pmfs: Array = field(repr=False)
    points: Array = field(repr=False)
    """Each term's row in the witness, or -1 for a linear code."""
    read: list[str] = field(default_factory=list, repr=False)

    def __bool__(self) -> bool:
        return self.inside

    def __str__(self) -> str:
        terms = {
            f"{position:>2}  {weight:.9f} ×": f"point {point}" if point >= 0 else "a linear code"
            for position, (weight, point) in enumerate(zip(self.weights, self.points, strict=True))
        }
        verdict = f"{'inside' if self.inside else 'not inside'}: {self.reason}"
        lines = [*self.read, verdict]
        if terms:
            lines.append(aligned(terms))
        return "\n".join(lines)
