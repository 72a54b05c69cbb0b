"""The types of channel. Each knows its law, and what follows from it. Information is in nats."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from math import inf, prod
from typing import ClassVar, Literal, Self

import numpy as np

from entrolab.errors import InputError
from entrolab.information.channels import Limits, Simulator, Slot
from entrolab.information.vectors import Array, Subset

Family = Literal["density", "points"]

OUTPUT_STEP = 1 / 8
"""Of the grid on which an output with Gaussian noise is integrated."""
OUTPUT_REACH = 68
"""Steps to each side of an input: 8.5 deviations."""


@dataclass(frozen=True)
class Channel(Limits, ABC):
    """A multiple access channel, with its users' limits."""

    kind: ClassVar[str]

    def __str__(self) -> str:
        cost = "power" if self.exponent == 2 else "mean"
        parts = [self.title()]
        for name, limits in (("peak", self.peaks), (cost, self.limits)):
            if np.isfinite(limits).any():
                parts.append(f"{name} {', '.join(f'{limit:.6g}' for limit in limits)}")
        return "; ".join(parts)

    def title(self) -> str:
        return f"{self.kind}; {'real' if self.signed else 'non-negative'} inputs"


@dataclass(frozen=True)
class SampledChannel(Channel):
    """A channel whose outputs can be drawn."""

    @abstractmethod
    def simulate(self, x: Array, rng: np.random.Generator) -> Array:
        """From inputs, (samples, users), to outputs, (samples, dimensions)."""

    def usual_family(self) -> Family | None:
        """The kind of input law that suits it, if that is known without trying."""
        return None


@dataclass(frozen=True)
class KnownChannel(Channel):
    """A channel whose law is known, so that rates need no samples."""

    guarantee: ClassVar[Literal["exact", "quadrature"]]
    error: ClassVar[float]  # the allowance for a computed rate
    least_gain: ClassVar[float]  # that keeps a search going

    @abstractmethod
    def search_grid(self, user: int) -> Array:
        """The inputs among which a user's law is sought."""

    def step_cost(self, sizes: Sequence[int]) -> int:
        """About how many numbers one slot's rates take, on grids of these sizes."""
        outputs = 30
        return prod(sizes) * outputs // min(sizes) * self.users


@dataclass(frozen=True)
class SimulatedChannel(SampledChannel):
    """The user's own function."""

    kind = "simulator"

    simulator: Simulator = field(repr=False)

    def simulate(self, x: Array, rng: np.random.Generator) -> Array:
        return self.simulator(x, rng)


@dataclass(frozen=True)
class TableChannel(KnownChannel):
    """A finite channel. A user's symbols have the values 0, 1, 2, …."""

    kind = "table"
    guarantee = "exact"
    error = 1e-12
    least_gain = 1e-9

    table: Array  # p(z | x1, ..., xK), the output last

    def title(self) -> str:
        *inputs, outputs = self.table.shape
        return f"a table of {' × '.join(map(str, inputs))} inputs and {outputs} outputs"

    def search_grid(self, user: int) -> Array:
        return np.arange(self.table.shape[user], dtype=float)

    def step_cost(self, sizes: Sequence[int]) -> int:
        return max(super().step_cost(sizes), self.table.size // 8)

    def output_laws(self, supports: Slot) -> Array:
        """p(z | x1, ..., xK) on the points of ``supports``."""
        return self.table[np.ix_(*(law.points.astype(int) for law in supports))]


@dataclass(frozen=True)
class NoisyChannel(KnownChannel, SampledChannel):
    """A built-in channel: the output is a noisy function of the inputs' sum."""

    guarantee = "quadrature"
    error = 1e-7  # about a hundred times the change seen on halving the step
    least_gain = 3e-5
    most_deviations: ClassVar[int] = 5000  # of the noise, that the inputs' sum may cover

    @abstractmethod
    def log_transition(self, inputs: Array, low: float, high: float) -> tuple[Array, Array, int]:
        """ln p(z | x) on a grid of outputs that covers all inputs from ``low`` to ``high``.

        Returns:
            The likely outputs of each input, as positions in the grid, of shape (inputs, band);
            their log-probabilities; and the size of the grid.
        """

    @abstractmethod
    def convex_slopes(self, x: Array) -> Array:
        """The slopes of the chords of ψ, where D(W_x ‖ q) is ψ(x) less a convex function."""

    def in_noise_units(self, x: Array) -> Array:
        """On the scale on which the noise has deviation 1."""
        return x

    def from_noise_units(self, x: Array) -> Array:
        return x

    def power_bound(self, users: Subset) -> float:
        """An upper bound in closed form on these users' sum rate, or inf."""
        return inf

    def converse_span(self, user: int) -> tuple[float, float]:
        """The inputs that an upper bound must consider one by one."""
        return self.exact_span(user)

    def grid(self, user: int, step: float, most: float = inf, top: float | None = None) -> Array:
        """At most ``most`` inputs, ``step`` noise deviations apart, the ends included."""
        low, high = self.exact_span(user)
        high = top or high
        first, last = self.in_noise_units(np.array([low, high]))
        count = int(min(most, 2 * np.ceil((last - first) / step / 2) + 1))
        points = self.from_noise_units(np.linspace(first, last, count))
        points[[0, -1]] = low, high
        return np.unique(points.clip(low, high))

    def pooled(self, users: Sequence[int]) -> Self:
        """One sender who can do whatever these users' sum can, with the others silent."""
        roots = sum(self.limits[user] ** (1 / self.exponent) for user in users)
        peak = sum(self.peaks[user] for user in users)
        return replace(self, peaks=[peak], limits=[roots**self.exponent])

    def require_modest_span(self, sampled: bool) -> None:
        """Refuse limits whose grids would be too large."""
        ends = np.sum([self.converse_span(user) for user in range(self.users)], axis=0)
        span, most = np.ptp(self.in_noise_units(ends)), self._most_deviations(sampled)
        if span > most:
            raise InputError(
                f"these limits let the inputs cover {span:,.0f} noise deviations; "
                f"at most {most:,} are supported"
            )

    def _most_deviations(self, sampled: bool) -> int:
        return self.most_deviations


@dataclass(frozen=True)
class AdditiveChannel(NoisyChannel):
    """Z = Σx + N(0, 1)."""

    grid_cells: ClassVar[int] = 200
    grid_steps: ClassVar[tuple[float, float]] = (0.1, 1.0)  # the finest and the coarsest

    def simulate(self, x: Array, rng: np.random.Generator) -> Array:
        total = x.sum(1, keepdims=True)
        return total + rng.standard_normal(total.shape)

    def search_grid(self, user: int) -> Array:
        step = np.clip(np.ptp(self.exact_span(user)) / self.grid_cells, *self.grid_steps)
        return self.grid(user, step)

    def step_cost(self, sizes: Sequence[int]) -> int:
        return sum(sizes) * 2**self.users

    def log_transition(self, inputs: Array, low: float, high: float) -> tuple[Array, Array, int]:
        band = 2 * OUTPUT_REACH + 1
        outputs = np.rint((inputs - low) / OUTPUT_STEP).astype(int)[:, None] + np.arange(band)
        noise = low + (outputs - OUTPUT_REACH) * OUTPUT_STEP - inputs[:, None]
        logs = np.log(OUTPUT_STEP / (2 * np.pi) ** 0.5) - noise**2 / 2
        return outputs, logs, round((high - low) / OUTPUT_STEP) + band

    def convex_slopes(self, x: Array) -> Array:
        """ψ = x²/2."""
        return (x[1:] + x[:-1]) / 2


@dataclass(frozen=True)
class GaussianChannel(AdditiveChannel):
    """Inputs of either sign."""

    kind = "gaussian"
    most_sampled_deviations: ClassVar[int] = 200_000  # under power alone, no grid is solved

    def __post_init__(self) -> None:
        if not self.signed:
            raise InputError("the Gaussian channel with non-negative inputs is called optical")

    def usual_family(self) -> Family | None:
        return None if self.has_peaks else "density"

    def power_bound(self, users: Subset) -> float:
        """Independent inputs add their variances, and then q = N(0, 1 + ΣP) gives ½ ln(1 + ΣP)."""
        power = sum(min(self.limits[user], self.peaks[user] ** 2) for user in users)
        return float(np.log1p(power) / 2)

    def _most_deviations(self, sampled: bool) -> int:
        if sampled and not self.has_peaks:
            return self.most_sampled_deviations
        return self.most_deviations


@dataclass(frozen=True)
class OpticalChannel(AdditiveChannel):
    """Intensities, which are not negative."""

    kind = "optical"

    def __post_init__(self) -> None:
        _refuse_power(self)


@dataclass(frozen=True)
class PoissonChannel(NoisyChannel):
    """Z is a Poisson count with the mean Σx + ``dark_current``."""

    kind = "poisson"
    most_deviations = 250
    grid_step: ClassVar[float] = 0.1
    grid_points: ClassVar[dict[int, int]] = {
        2: 31,
        3: 13,
        4: 7,
    }  # by users: the table is their product
    tail: ClassVar[tuple[int, int]] = (9, 20)  # deviations, and then counts, that an output reaches

    dark_current: float = 0.0

    def __post_init__(self) -> None:
        _refuse_power(self)

    def __str__(self) -> str:
        dark = f"; dark current {self.dark_current:g}" if self.dark_current else ""
        return super().__str__() + dark

    def simulate(self, x: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(x.sum(1, keepdims=True) + self.dark_current).astype(float)

    def usual_family(self) -> Family:
        return "points"

    def in_noise_units(self, x: Array) -> Array:
        return 2 * np.sqrt(x + self.dark_current)

    def from_noise_units(self, x: Array) -> Array:
        return (x / 2) ** 2 - self.dark_current

    def converse_span(self, user: int) -> tuple[float, float]:
        """Up to the peak, since there is no argument for this channel's tail."""
        low, high = self.exact_span(user)
        return low, self.peaks[user] if self.has_peaks else high

    def search_grid(self, user: int) -> Array:
        return self.grid(user, self.grid_step, self.grid_points[self.users])

    def output_laws(self, supports: Slot) -> Array:
        """p(z | x1, ..., xK) on the points of ``supports``, without the counts of no weight."""
        from scipy.stats import poisson

        means = reduce(np.add.outer, (law.points for law in supports)) + self.dark_current
        deviations, spare = self.tail
        counts = np.arange(int(means.max() + deviations * means.max() ** 0.5 + spare))
        return poisson.pmf(counts, means[..., None])

    def log_transition(self, inputs: Array, low: float, high: float) -> tuple[Array, Array, int]:
        from scipy.special import gammaln, xlogy

        means, largest = inputs[:, None] + self.dark_current, high + self.dark_current
        deviations, spare = self.tail
        reach = int(deviations * largest**0.5) + spare
        outputs = (means.astype(int) - reach).clip(0) + np.arange(2 * reach + 1)
        count = int(largest) + 2 * reach + 1
        logs = xlogy(outputs, means) - means - gammaln(np.arange(count) + 1)[outputs]
        return outputs, logs, count

    def convex_slopes(self, x: Array) -> Array:
        """ψ = λ ln λ, for the mean λ."""
        from scipy.special import xlogy

        mean = x + self.dark_current
        return np.diff(xlogy(mean, mean)) / np.diff(x)


BUILT_IN: dict[str, type[NoisyChannel]] = {
    channel.kind: channel for channel in (GaussianChannel, OpticalChannel, PoissonChannel)
}


def _refuse_power(channel: Channel) -> None:
    if channel.exponent == 2:
        raise InputError(f"the {channel.kind} channel takes --peak and --mean, in linear units")
