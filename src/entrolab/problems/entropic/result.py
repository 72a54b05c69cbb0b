"""Answers that consist of one distribution."""

from dataclasses import dataclass, field
from textwrap import shorten
from typing import TYPE_CHECKING, Any

import numpy as np

from entrolab.information.objectives import Measure
from entrolab.information.pyramid import Transform
from entrolab.information.vectors import (
    LETTERS,
    Array,
    broken_inequalities,
    from_binary_order,
    label,
    subsets,
)
from entrolab.problems.results import IN_WITNESS, INFORMATION, Result, atoms_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_TARGET_WIDTH = 200  # characters of the target that are printed
_SMALL_DISTANCE = 1e-4  # up to here it is printed with an exponent, not as a row of zeros
_EVIDENT_DISTANCE = 1e-6  # below this the target is probably entropic


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DistributionResult(Result):
    """``value`` is a function of the entropies of the witness ``pmf``."""

    pmf: Array = field(metadata=IN_WITNESS)
    """One axis per variable."""
    entropy_vector: Array = field(metadata=INFORMATION)
    """The entropies of ``pmf``, by subset size."""
    unpolished_value: float
    """The best value that the model reached before the float64 polish."""

    def record(self) -> dict[str, Any]:
        return {**super().record(), "alphabet": list(self.pmf.shape)}

    def variable_names(self) -> list[str]:
        return list(LETTERS[: self.pmf.ndim])

    def to_frame(self) -> "DataFrame":
        """The witness: one row for each outcome, with its probability."""
        return atoms_frame(self.pmf, self.variable_names())

    def plot(self) -> "Figure":
        """The witness's entropy vector."""
        from entrolab.problems.figures import entropy_bars

        return entropy_bars(self.pmf, self.variable_names(), self.units)

    def _witness_line(self) -> str:
        alphabet = " × ".join(map(str, self.pmf.shape))
        return f"{np.count_nonzero(self.pmf)} atoms on the alphabet {alphabet}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class IngletonResult(DistributionResult):
    """``value`` is the score Ing/g(abcd) or the index −Ing/‖g‖ of the ``transformed_vector`` g."""

    command = "ingleton"

    objective: Measure
    transform: Transform
    transformed_vector: Array = field(metadata=INFORMATION)

    def summary(self) -> dict[str, str]:
        transform = "untransformed" if self.transform == "none" else f"{self.transform} transform"
        return {
            f"Ingleton {self.objective}": f"{self.value:.12f} ({transform})",
            "witness": self._witness_line(),
        }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TargetResult(DistributionResult):
    """``value`` is the tangent of the angle between the witness's entropy vector and the target."""

    command = "target"

    target: Array
    """By subset size, whatever order it was given in."""
    target_exact: tuple[str, ...]
    scale: float = field(metadata=INFORMATION)
    """The c with ``entropy_vector`` ≈ c·target."""
    entropic: bool
    """Whether ``weights`` prove that c·target is entropic. False means not proved."""
    weights: Array | None = field(metadata=IN_WITNESS)
    broken_inequalities: dict[str, float]
    """The elemental Shannon quantities that are negative on the target, worst first."""

    def plot(self) -> "Figure":
        """The witness's entropy vector against the scaled target."""
        from entrolab.problems.figures import entropy_bars

        return entropy_bars(self.pmf, self.variable_names(), self.units, self.scale * self.target)

    def summary(self) -> dict[str, str]:
        entries = zip(subsets(self.pmf.ndim), self.target_exact, strict=True)
        target = " ".join(f"{label(s)}={h}" for s, h in entries)
        distance = f"{self.value:.12f}" if self.value > _SMALL_DISTANCE else f"{self.value:.3g}"
        lines = {
            "target": shorten(target, _TARGET_WIDTH, placeholder=" …"),
            "normalised distance": distance,
            "scale": f"c = {self.scale:.12g}, with h ≈ c·target in {self.units}",
            "witness": self._witness_line(),
        }
        if self.entropic:
            lines["conclusion"] = "c·target is entropic: a rational distribution gives it exactly"
        elif self.broken_inequalities:
            (name, value), *others = self.broken_inequalities.items()
            more = f" and {len(others)} more" if others else ""
            lines["conclusion"] = (
                f"not entropic: the target breaks the Shannon inequality {name} ≥ 0 "
                f"(it has {value:.6g}){more}"
            )
            if not broken_inequalities(from_binary_order(self.target)):
                lines["hint"] = "read in binary order it breaks none; did you mean --order binary?"
        elif self.value < _EVIDENT_DISTANCE:
            lines["conclusion"] = "evidence, not proof, that c·target is entropic"
        else:
            lines["conclusion"] = "none: more time or a larger alphabet might come nearer"
        return lines
