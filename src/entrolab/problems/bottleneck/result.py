"""An information bottleneck curve."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from entrolab.data.joints import Joint
from entrolab.data.text import as_csv
from entrolab.information.structure import Labels
from entrolab.information.vectors import Array
from entrolab.problems.bottleneck.hamming import Hamming
from entrolab.problems.results import IN_WITNESS, INFORMATION, UNSAVED, Result, frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


CURVE = "curve.csv"

_MOST_SEGMENTS_SHOWN = 5


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BottleneckResult(Result):
    """``encoders[i]`` is p(t|x) with ``rates[i]`` and ``relevances[i]``, under ``uppers[i]``.

    ``value`` is the relevance within ``rate``, or at the curve's end; ``high`` bounds it.
    """

    command = "bottleneck"

    value: float = field(metadata=INFORMATION)
    high: float = field(metadata=INFORMATION)
    rate: float | None = field(metadata=INFORMATION)
    information: float = field(metadata=INFORMATION)  # I(X;Y)
    chord_gap: float = field(metadata=INFORMATION)  # an estimate of the error between points
    certified_gap: float | None = field(metadata=INFORMATION)  # at the solved multipliers
    converged: bool
    cap: int | None
    deterministic: bool
    segments: Array = field(metadata=INFORMATION)  # the rates at the ends of each linear one
    own: Array | None = field(metadata=INFORMATION)  # your encoder's point, and the curve there
    notes: list[str]
    rates: Array = field(metadata=INFORMATION | UNSAVED)
    relevances: Array = field(metadata=INFORMATION | UNSAVED)
    uppers: Array = field(metadata=INFORMATION | UNSAVED)
    symbols: Labels = field(metadata=UNSAVED)  # how many each encoder has
    table: Joint = field(metadata=UNSAVED)
    encoders: Array = field(metadata=IN_WITNESS)
    # The upper bound: the steepest slope, and each line's β, v and ln max D (see ``covering``).
    contraction: float = field(metadata=IN_WITNESS)
    betas: Array = field(metadata=IN_WITNESS)
    duals: Array = field(metadata=IN_WITNESS)
    log_peaks: Array = field(metadata=IN_WITNESS)
    covered: NDArray[np.bool_] = field(metadata=IN_WITNESS)  # by branch and bound, not by overlap

    @property
    def encoder(self) -> Array:
        """The encoder that attains ``value``, without its padding."""
        row = np.abs(self.relevances - self.value).argmin()
        return self.encoders[row, :, : self.symbols[row]]

    def to_frame(self) -> "DataFrame":
        """The curve, as in curve.csv."""
        return frame(self._columns())

    def plot(self) -> "Figure":
        """The curve in the information plane, shaded up to its upper bound."""
        from entrolab.problems.bottleneck.figures import plot

        return plot(self)

    def _columns(self) -> dict[str, Array]:
        points = {"rate": self.rates, "relevance": self.relevances}
        return points | {"upper": self.uppers, "symbols": self.symbols}

    def files(self) -> dict[str, Any]:
        columns = {name: column.tolist() for name, column in self._columns().items()}
        rows = (map(repr, row) for row in zip(*columns.values(), strict=True))
        files = {CURVE: as_csv([columns, *rows])}
        if self.rate is not None:
            header = ["x", *(f"t{t + 1}" for t in range(self.encoder.shape[1]))]
            named = zip(self.table.names, self.encoder.tolist(), strict=True)
            files["encoder.csv"] = as_csv([header, *([x, *map(repr, row)] for x, row in named)])
        return super().files() | files

    def summary(self) -> dict[str, str]:
        shape = " × ".join(f"{n:,}" for n in self.table.joint.shape)
        kind = "deterministic encoders" if self.deterministic else "encoders"
        state = "converged" if self.converged else "not converged"
        traced = "concave envelope" if self.cap or self.deterministic else "curve"
        lines = {
            "table": "; ".join([shape, *self.notes]),
            "I(X;Y)": f"{self.information:.9f} {self.units}",
            "curve": f"{len(self.rates)} {kind} of up to {self.symbols.max()} symbols, "
            f"to relevance {self.relevances[-1]:.6f} at rate {self.rates[-1]:.6f}",
            "between points": f"{state}; chords within about {self.chord_gap:.1e} of the {traced}",
            "upper bound": f"at most {(self.uppers - self.relevances).max():.1e} above the points",
        }
        if self.certified_gap is not None:
            lines["upper bound"] += f", and {self.certified_gap:.1e} at the solved multipliers"
        if len(self.segments):
            shown = [f"{a:.6f} to {b:.6f}" for a, b in self.segments[:_MOST_SEGMENTS_SHOWN]]
            if len(self.segments) > len(shown):
                shown.append("…")
            lines["linear segments"] = ", ".join(shown)
        if self.rate is not None:
            lines[f"IB({self.rate:.6g})"] = (
                f"{self.value:.10f} with {self.encoder.shape[1]} symbols; at most {self.high:.10f}"
            )
        if self.own is not None:
            rate, relevance, best = self.own
            lines["your encoder"] = (
                f"rate {rate:.6f}, relevance {relevance:.6f}; the curve has {best:.6f} there"
            )
        if self.table.hamming:
            n, alpha = self.table.hamming
            lines["closed form"] = self._against(Hamming(int(n), alpha, self.units))
        return lines

    def _against(self, exact: Hamming) -> str:
        line = (
            f"R_s {exact.inflection_rate:.6f}, R_c {exact.critical_rate:.6f}, "
            f"β_c {exact.critical_crossover:.6g}"
        )
        if self.rate is not None:
            ib = exact.ib(self.rate)
            line += f"; IB {ib:.10f}, so {ib - self.value:.1e} is lost"
        return line
