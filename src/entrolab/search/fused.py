"""Mirror descent in one Triton kernel, which keeps a restart in registers for all its steps.

It takes the steps of ``kernel.descend``. A restart is one program, so its path depends on no other.
Each alphabet is padded to a power of two with symbols of no mass. A subset of the variables is a
number whose highest bit is the first variable. The empty set's entry of the entropy vector is 1,
and so carries the constants of the forms.
"""

from math import prod
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl
from torch import Tensor

from entrolab.hardware.tensors import send
from entrolab.information import objectives
from entrolab.information.objectives import Ratio
from entrolab.information.vectors import Array, subsets
from entrolab.search import kernel
from entrolab.search.sizing import Shape, padded

_LOAD_PER_WARP = 8192  # cells times subsets; with more, the marginals spill out of the registers
_TINY = tl.constexpr(1e-36)
_LEAST_SHARE = tl.constexpr(kernel.LEAST_SHARE)
_SMALLEST_DENOMINATOR = tl.constexpr(objectives.SMALLEST_DENOMINATOR)


@triton.jit
def _marginals(table: tl.tensor, axis: tl.constexpr, axes: tl.constexpr) -> tl.tuple:
    """By subset, with summed axes kept."""
    if axis == axes:
        return (table,)
    else:
        summed = tl.sum(table, axis, keep_dims=True)
        return _marginals(summed, axis + 1, axes) + _marginals(table, axis + 1, axes)


@triton.jit
def _weighted_sum(
    tables: tl.tuple, weights: tl.tensor, first: tl.constexpr, count: tl.constexpr
) -> tl.tensor:
    """Of ``count`` tables from ``first`` on. Small ones are added before they are broadcast."""
    if count == 1:
        own = tl.arange(0, weights.shape[0]) == first
        return tables[first] * tl.sum(tl.where(own, weights, 0.0))
    else:
        half: tl.constexpr = count // 2
        lower = _weighted_sum(tables, weights, first, half)
        return lower + _weighted_sum(tables, weights, first + half, half)


@triton.jit
def _entropies(
    logits: tl.tensor, weights: tl.tensor, shape: tl.constexpr, size: tl.constexpr
) -> tuple[tl.tensor, tl.tuple]:
    """The entropy vector, and the logarithm of each unnormalised marginal."""
    tables = _marginals(tl.reshape(weights, shape), 0, len(shape))
    subset, sums = tl.arange(0, size), tl.zeros((size,), tl.float32)
    logs = [tl.log2(tl.maximum(table, _TINY)) for table in tables[:-1]]
    logs += (tl.reshape(logits, shape),)
    for i in tl.static_range(1, size):
        sums = tl.where(subset == i, tl.sum(tables[i] * logs[i]), sums)
    h = tl.sum(logs[0]) - sums / tl.sum(tables[0])
    return tl.where(subset == 0, 1.0, h), logs


@triton.jit
def _form(
    linear: tl.tensor, norm: tl.tensor, h: tl.tensor, rows: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """linear·h + ‖max(matrix h, floors)‖, and its gradient. ``norm`` holds both, floors last."""
    value, gradient = tl.sum(linear * h), linear
    if rows > 0:
        size: tl.constexpr = h.shape[0]
        row = tl.arange(0, rows)
        matrix = tl.load(norm + row[:, None] * size + tl.arange(0, size)[None, :])
        entries = tl.maximum(tl.sum(matrix * h[None, :], 1), tl.load(norm + rows * size + row))
        length = tl.sqrt(tl.sum(entries * entries) + _TINY)
        value += length
        gradient += tl.sum(matrix * entries[:, None], 0) / length
    return value, gradient


@triton.jit(do_not_specialize=["top_stride", "steps"])
def descend(
    all_logits: tl.tensor,
    all_velocities: tl.tensor,
    shares: tl.tensor,
    values: tl.tensor,
    vectors: tl.tensor,
    sizes: tl.tensor,
    tops: tl.tensor,
    top_norm: tl.tensor,
    bottoms: tl.tensor,
    bottom_norm: tl.tensor,
    top_stride: tl.int32,
    steps: tl.int32,
    rule: tl.constexpr,
    shape: tl.constexpr,
    cells: tl.constexpr,
    top_rows: tl.constexpr,
    bottom_rows: tl.constexpr,
) -> None:
    """Take ``steps`` steps in place. ``shape`` and ``cells`` are padded, and ``sizes`` are not."""
    size: tl.constexpr = 1 << len(shape)
    restart, subset = tl.program_id(0).to(tl.int64), tl.arange(0, size)
    rest, cell, stride = tl.arange(0, cells), tl.zeros((cells,), tl.int32), 1
    real = rest >= 0
    for axis in tl.static_range(len(shape) - 1, -1, -1):
        symbol, symbols = rest % shape[axis], tl.load(sizes + axis)
        real &= symbol < symbols
        cell += symbol * stride
        rest, stride = rest // shape[axis], stride * symbols
    place = restart * stride + cell
    logits = tl.load(all_logits + place, real, 0.0)
    velocity = tl.load(all_velocities + place, real, 0.0)
    top, bottom = tl.load(tops + restart * top_stride + subset), tl.load(bottoms + subset)
    share, previous, h = tl.load(shares + restart), 0.0, tl.zeros((size,), tl.float32)

    for step in range(steps + 1):
        peak = tl.max(tl.where(real, logits, -float("inf")))
        logits = tl.where(real & (logits - peak > rule.floor), logits - peak, rule.floor)
        h, logs = _entropies(logits, tl.where(real, tl.exp2(logits), 0.0), shape, size)
        numerator, rise = _form(top, top_norm, h, top_rows)
        denominator, fall = _form(bottom, bottom_norm, h, bottom_rows)
        trusted = denominator > _SMALLEST_DENOMINATOR
        ratio = numerator / tl.where(trusted, denominator, 1.0)
        value = tl.where(trusted, ratio, float("inf"))
        if step > 0:
            share *= tl.where(previous < value, rule.backoff, rule.growth)
            share = tl.minimum(tl.maximum(share, _LEAST_SHARE), 1.0)
        previous = value
        if step < steps:
            slope = tl.where(subset > 0, rise - ratio * fall, 0.0)
            slope *= share * rule.rate / tl.sqrt(tl.sum(slope * slope) + _TINY)
            slope = tl.where(subset > 0, slope, -tl.sum(slope))  # this normalises every marginal
            push = tl.reshape(_weighted_sum(logs, slope, 0, size), (cells,))
            velocity = velocity * rule.momentum + push
            logits += velocity

    tl.store(all_logits + place, logits, real)
    tl.store(all_velocities + place, velocity, real)
    tl.store(shares + restart, share)
    tl.store(values + restart, previous)
    tl.store(vectors + restart * size + subset, h)


class Variant(NamedTuple):
    """What the kernel is compiled for."""

    shape: Shape
    cells: int
    top_rows: int
    bottom_rows: int

    @classmethod
    def of(cls, shape: Shape, ratio: Ratio) -> "Variant":
        rows = padded((len(ratio.top_norm), len(ratio.bottom_norm)))
        return cls(padded(shape), prod(padded(shape)), *rows)

    @property
    def warps(self) -> int:
        return max(1, self.cells * 2 ** max(4, len(self.shape)) // _LOAD_PER_WARP)


def advance(
    logits: Tensor, velocity: Tensor, share: Tensor, shape: Shape, ratio: Ratio, steps: int
) -> tuple[Tensor, Tensor]:
    """Descend in place, without waiting; return each restart's value and entropy vector."""
    variant, device, size = Variant.of(shape, ratio), logits.device, 2 ** len(shape)
    places = [sum(size >> (axis + 1) for axis in subset) for subset in subsets(len(shape))]

    def by_subset(forms: Array, constants: Array | float) -> Array:
        arranged = np.empty((*forms.shape[:-1], size), np.float32)
        arranged[..., places], arranged[..., 0] = forms, constants
        return arranged

    def norm(matrix: Array, hinges: Array, rows: int) -> Array:
        shifts, floors = np.zeros(len(matrix)), np.full(max(rows, 1), -np.inf, np.float32)
        shifts[: len(hinges)], floors[: len(hinges)] = hinges.T
        whole = np.pad(by_subset(matrix, shifts), [(0, rows - len(matrix)), (0, 0)])
        return np.concatenate([whole.ravel(), floors])

    arrays = (
        np.array(shape, np.int32),
        by_subset(ratio.top, ratio.constants[0]),
        norm(ratio.top_norm, ratio.hinges, variant.top_rows),
        by_subset(ratio.bottom, ratio.constants[1]),
        norm(ratio.bottom_norm, ratio.hinges[:0], variant.bottom_rows),
    )
    values, vectors = logits.new_empty(len(logits)), logits.new_empty(len(logits), size)
    descend[(len(logits),)](
        *(logits, velocity, share, values, vectors),
        *(send(array, device) for array in arrays),
        top_stride=size if ratio.top.ndim == 2 else 0,
        steps=steps,
        rule=kernel.Rule(),
        **variant._asdict(),
        num_warps=variant.warps,
        # Fused, a sum of products rounds differently in each thread, and they part over a tie.
        enable_fp_fusion=False,
    )
    return values, vectors[:, send(places, device)]
