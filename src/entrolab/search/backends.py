"""Where a cohort's starts are drawn and its descent runs."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import prod
from threading import Lock

import numpy as np
import torch
from torch import Tensor

from entrolab.hardware.tensors import send
from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array
from entrolab.search import sizing, starts
from entrolab.search.cohorts import KernelCohort, MirrorCohort
from entrolab.search.descent import Restarts
from entrolab.search.device_cohorts import DeviceCohort, FusedCohort, GraphCohort, TorchCohort
from entrolab.search.rounds import Ranks
from entrolab.search.sizing import Shape


@dataclass(frozen=True)
class _SelfCheck:
    restarts: int = 5  # the median decides, since a tie between two steps may part one path
    steps: int = 4  # enough for a graph; rounding errors double with each
    tolerance: float = 5e-3  # bits, of a value, an entropy or the typical logit


_CHECK = _SelfCheck()
_LEAST_DEVICE_WORK = 2_000_000  # cell-steps: what a CPU does in the time of a launch and a wait
_passed: dict[object, bool] = {}  # the self-checks of this process
_checking = Lock()


@dataclass(frozen=True)
class Backend(ABC):
    ranks: Ranks

    @property
    def device(self) -> torch.device:
        return self.ranks.device

    @abstractmethod
    def draws(self, rng: np.random.Generator) -> starts.Draws: ...

    @abstractmethod
    def at_rest(self, parts: list[Array]) -> Restarts:
        """Restarts at these logits, which ``draws`` has made."""

    @abstractmethod
    def mirror_descent(self, restarts: Restarts, shape: Shape, ratio: Ratio) -> MirrorCohort: ...

    def short_descent(self, logits: Array, shape: Shape, ratio: Ratio, steps: int) -> MirrorCohort:
        """A few restarts from the host's logits, after ``steps`` steps. Threads may call it."""
        cohort = KernelCohort(Restarts.at_rest(logits), shape, ratio, threads=1)
        cohort.advance(0, steps)
        return cohort

    def serial_restarts(self, count: int) -> float:
        """How many restarts would take a CPU as long as ``count`` take on all these ranks."""
        return count


class CpuBackend(Backend):
    def draws(self, rng: np.random.Generator) -> starts.Draws:
        return starts.Draws(rng)

    def at_rest(self, parts: list[Array]) -> Restarts:
        return Restarts.at_rest(np.concatenate(parts))

    def mirror_descent(self, restarts: Restarts, shape: Shape, ratio: Ratio) -> MirrorCohort:
        return KernelCohort(restarts, shape, ratio, self.ranks.threads)


class GpuBackend(Backend):
    """Takes the fastest descent that agrees with the CPU's on this card."""

    def draws(self, rng: np.random.Generator) -> starts.Draws:
        return _DeviceDraws(rng, self.device)

    def at_rest(self, parts: list[Array]) -> Restarts:
        logits = torch.cat(parts)  # type: ignore[arg-type]
        return Restarts(logits, torch.zeros_like(logits), logits.new_ones(len(logits)))  # type: ignore[arg-type]

    def mirror_descent(self, restarts: Restarts, shape: Shape, ratio: Ratio) -> MirrorCohort:
        kind: type[DeviceCohort] = TorchCohort
        if self._fuses(shape, ratio):
            kind = FusedCohort
        elif self._agrees(GraphCohort, tuple(min(size, 2) for size in shape), ratio):
            kind = GraphCohort
        return kind(restarts, shape, ratio, self.device)

    def short_descent(self, logits: Array, shape: Shape, ratio: Ratio, steps: int) -> MirrorCohort:
        work = len(logits) * sizing.table_cells(shape) * steps
        if work < _LEAST_DEVICE_WORK or not self._fuses(shape, ratio):
            return super().short_descent(logits, shape, ratio, steps)
        cohort = FusedCohort(Restarts.at_rest(logits), shape, ratio, self.device)
        cohort.advance(0, steps)
        return cohort

    def serial_restarts(self, count: int) -> float:
        return count / (sizing.GPU_SPEED * self.ranks.count)

    def _fuses(self, shape: Shape, ratio: Ratio) -> bool:
        return sizing.fits_on_chip(shape) and self._agrees(FusedCohort, shape, ratio)

    def _agrees(self, kind: type[DeviceCohort], shape: Shape, ratio: Ratio) -> bool:
        """Checked once for each card and each form of the problem."""
        key = kind, self.device, shape, len(ratio.top_norm), len(ratio.bottom_norm)
        with _checking:
            if key not in _passed:
                fault = _fault(kind, shape, ratio, self.device)
                if fault and all(_passed.values()):
                    note = f"{kind.__name__} {fault}; going on with a slower descent"
                    print(f"entrolab: on {self.device}, {note}", file=sys.stderr)
                _passed[key] = fault is None
            return _passed[key]


def _fault(kind: type[DeviceCohort], shape: Shape, ratio: Ratio, on: torch.device) -> str | None:
    """How a few steps differ from those of the CPU's kernel."""
    rng = np.random.default_rng(0)
    restarts = Restarts.at_rest(rng.standard_normal((_CHECK.restarts, prod(shape)), np.float32))
    tops = np.resize(ratio.top, (_CHECK.restarts, len(ratio.bottom)))
    ratio = Ratio(**vars(ratio) | {"top": tops}) if ratio.top.ndim == 2 else ratio
    try:
        tried = kind(restarts, shape, ratio, on)
        values = tried.advance(0, _CHECK.steps)
    except Exception as error:  # such as no Triton, no compiler for it, or too old a card
        return f"cannot run ({type(error).__name__}: {str(error).strip():.200})"
    reference = KernelCohort(restarts, shape, ratio, threads=1)
    expected = reference.advance(0, _CHECK.steps)
    agreeing = np.isclose(values, expected, _CHECK.tolerance, _CHECK.tolerance)
    agreeing &= np.abs(tried.vectors() - reference.vectors()).max(1) < _CHECK.tolerance
    agreeing &= np.abs(tried.logits(slice(None)) - restarts.logits).mean(1) < _CHECK.tolerance
    return None if np.median(agreeing) else "disagrees with the CPU"


@dataclass(frozen=True)
class _DeviceDraws(starts.Draws):
    device: torch.device

    def normal(self, count: int, cells: int) -> Tensor:  # type: ignore[override]
        generator = torch.Generator(self.device).manual_seed(int(self.rng.integers(2**63)))
        return torch.randn(count, cells, generator=generator, device=self.device)

    def placed(self, array: Array) -> Tensor:  # type: ignore[override]
        return send(array, self.device)


def backend_for(ranks: Ranks) -> Backend:
    return GpuBackend(ranks) if ranks.accelerator else CpuBackend(ranks)
