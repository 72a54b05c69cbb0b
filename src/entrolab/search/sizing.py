"""How many restarts run at once, and whether they fit in memory. Imports no numerical back end."""

from dataclasses import dataclass
from math import prod
from typing import Literal, NamedTuple

from entrolab.errors import InputError
from entrolab.hardware.memory import free_memory

Model = Literal["mirror", "cnn", "mlp"]
Shape = tuple[int, ...]

COHORT_CELLS = 640_000
"""Restarts times table cells that two CPU cores take through a whole descent in about 50 ms."""

CELL_STEPS_A_SECOND = 2e9
"""On two CPU cores."""

SECONDS_WORTH_A_GPU = 10
"""Of work on a CPU. Starting CUDA and compiling the kernel take several."""

GPU_SPEED = 20
"""How many times as much a GPU is given to do in a round."""

_MOST_BLOCK_CELLS = 2_000_000
_RUNGS = (2, 3, 4, 6, 8, 12, 20)


@dataclass(frozen=True)
class _Populations:
    block: int = 32  # restarts that the CPU kernel runs side by side
    most_on_cpu: int = 1024
    most_networks: int = 32
    gpu_networks: int = 8  # times as many on a GPU
    gpu_restarts: int = 128  # likewise, so that judging the winners takes the lesser part
    most_on_gpu: int = 131_072
    memory_share: float = 0.5  # on GPUs, whose needs are counted and not measured


@dataclass(frozen=True)
class _Chip:
    """Beyond these, the kernel as compiled for an H100 spills much and is slow to compile."""

    variables: int = 6
    cells: int = 4096
    load: int = 65_536  # cells times subsets


class _Bytes(NamedTuple):
    """For each cell of the tables, from measured peaks."""

    shared: int  # float64 copies of the best
    restart: int


_POPULATIONS, _CHIP = _Populations(), _Chip()
_IN_BLOCKS, _SINGLY = _Bytes(600, 24), _Bytes(80, 40)
_NETWORK_BYTES = {"cnn": 160, "mlp": 1700}
_GPU_BYTES = 64  # the state, a step's temporaries, and a CUDA graph's copy of those


def table_cells(shape: Shape) -> int:
    """The cells of the joint distribution and all its marginals."""
    return prod(size + 1 for size in shape) - 1


def runs_singly(shape: Shape) -> bool:
    """Whether a block of restarts side by side would take too much memory."""
    return prod(shape) > _MOST_BLOCK_CELLS


def ladder(shape: Shape, smallest: int) -> list[Shape]:
    """Smaller alphabets, which are quick to search and seed the larger ones, then ``shape``."""
    caps = [cap for cap in _RUNGS if smallest <= cap < max(shape)]
    return [*(tuple(min(cap, size) for size in shape) for cap in caps), shape]


def fits_on_chip(shape: Shape) -> bool:
    """Whether the fused kernel can keep a restart in the registers of one multiprocessor."""
    cells, n = prod(padded(shape)), len(shape)
    return n <= _CHIP.variables and cells <= _CHIP.cells and cells * 2**n <= _CHIP.load


def usual_population(shape: Shape, model: Model = "mirror", gpus: int = 0) -> int:
    """The restarts of a cohort, over all ranks, if memory allows."""
    limits, cells = _POPULATIONS, table_cells(shape)
    if model != "mirror":
        on_cpu = max(1, min(limits.most_networks, COHORT_CELLS // cells))
        return on_cpu * limits.gpu_networks * gpus if gpus else on_cpu
    if runs_singly(shape):
        return max(2, 2 * gpus)
    if gpus:
        cells = table_cells(padded(shape)) if fits_on_chip(shape) else cells
        return gpus * max(2, min(limits.most_on_gpu, limits.gpu_restarts * COHORT_CELLS // cells))
    blocks = max(1, COHORT_CELLS // cells // limits.block)
    return min(limits.most_on_cpu, blocks * limits.block)


def fit_to_memory(shape: Shape, model: Model, population: int | None) -> int:
    """The population for CPUs: ``population``, or the usual one, reduced to fit in free memory."""
    cells, sizes = table_cells(shape), _SINGLY if runs_singly(shape) else _IN_BLOCKS
    shared, each = cells * sizes.shared, cells * _NETWORK_BYTES.get(model, sizes.restart)
    most = (free_memory() - shared) // each
    advice = f"use --population {most} or less" if most >= 1 else "use a smaller alphabet"
    alphabet = f"the alphabet {' × '.join(map(str, shape))}"
    require_memory(shared + each * (population or 1), alphabet, advice)
    return population or max(1, min(most, usual_population(shape, model)))


def fit_to_gpus(shape: Shape, model: Model, population: int | None, gpus: int, free: int) -> int:
    """The same for GPUs that each have ``free`` bytes. The host must hold a checkpoint of it."""
    cells = table_cells(shape)
    most = gpus * (free // (cells * _NETWORK_BYTES.get(model, _GPU_BYTES)))
    if (population or 1) > most:
        advice = f"use --population {most} or less" if most else "use a smaller alphabet"
        raise InputError(
            f"the GPU's {free / 2**30:.1f} GiB of free memory are too few; {advice}, "
            "or --trainer.accelerator cpu"
        )
    on_host = free_memory() // (cells * _NETWORK_BYTES.get(model, _IN_BLOCKS.restart))
    fitting = int(_POPULATIONS.memory_share * min(most, on_host))
    return population or max(1, min(fitting, usual_population(shape, model, gpus)))


def require_memory(needed: int, what: str, advice: str) -> None:
    """Refuse ``what`` if the bytes ``needed`` are not free."""
    if needed > (free := free_memory()):
        amount = f"about {needed / 2**30:,.1f} GiB" if needed < 2**70 else "over a billion GiB"
        raise InputError(
            f"{what} would need {amount}, and {free / 2**30:.1f} GiB are free; {advice}"
        )


def padded(sizes: Shape) -> Shape:
    """Each rounded up to a power of two; 0 stays."""
    return tuple(1 << (size - 1).bit_length() if size else 0 for size in sizes)
