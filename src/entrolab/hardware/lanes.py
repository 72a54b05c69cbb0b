"""A SIMD value for numba kernels: one number per restart, all advanced by one instruction.

numba leaves short loops and calls to ``exp`` and ``log`` scalar, which makes the descent about ten
times slower. ``load`` turns one row of an array into an LLVM vector instead. A row of a
``(rows, WIDTH)`` array has ``WIDTH`` lanes and a row of a one-dimensional array has one, so the
same kernel source serves a block of float32 restarts and a single float64 one.

Numba's cache does not notice edits to this file: delete ``__pycache__`` after changing it.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.datamodel.manager import DataModelManager
from numba.core.typing.context import Context
from numba.core.typing.templates import Signature
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

WIDTH = 16  # float32 numbers, which fill a cache line
_CACHE_LINE = 64  # bytes
_INT32 = ir.IntType(32)
_FUSED = ("contract",)  # lets LLVM join a multiplication and an addition

_Values = Sequence[ir.Value]
_Definition = tuple[Signature, Callable[..., ir.Value | None]]
"""What an intrinsic returns for its arguments' types: its signature, and what emits its code."""

intrinsic: Any = extending.intrinsic  # its stubs keep the first parameter, which callers omit


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line: rows that straddle two take twice as long to load."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Lanes(types.Type):
    """The numba type of a row."""

    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(name=f"Lanes({dtype}, {width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.width))


def _row_type(array: types.Array) -> Lanes:
    return Lanes(array.dtype, WIDTH if array.ndim == 2 else 1)


def _row_pointer(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
) -> ir.Value:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    rows = builder.bitcast(data, context.get_value_type(_row_type(array)).as_pointer())
    stride = ir.Constant(args[1].type, _row_type(array).width)
    return builder.bitcast(builder.gep(data, [builder.mul(args[1], stride)]), rows.type)


def _vectors(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
) -> list[ir.Value]:
    """The arguments as vectors of the result's type, plain numbers repeated in every lane."""
    lanes = signature.return_type
    lane_zero = ir.Constant(ir.VectorType(_INT32, lanes.width), None)  # zeros, as a shuffle mask
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    vectors = []
    for kind, value in zip(signature.args, args, strict=True):
        if not isinstance(kind, Lanes):
            number = context.cast(builder, value, kind, lanes.dtype)
            single = builder.insert_element(blank, number, _INT32(0))
            value = builder.shuffle_vector(single, blank, lane_zero)
        vectors.append(value)
    return vectors


def _call(builder: ir.IRBuilder, name: str, x: ir.Value) -> ir.Value:
    """One of LLVM's own functions, such as llvm.sqrt.v16f32, on a vector."""
    element = "f32" if isinstance(x.type.element, ir.FloatType) else "f64"
    kind = ir.FunctionType(x.type, [x.type])
    name = f"llvm.{name}.v{x.type.count}{element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])


def _lanewise(operation: Callable[..., ir.Value], *kinds: types.Type) -> _Definition:
    """For an operation on vectors, of whose arguments at least one is ``Lanes``."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
    ) -> ir.Value:
        return operation(builder, *_vectors(context, builder, signature, args))

    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))
    return lanes(*kinds), emit


def _define_operator(function: Callable[..., object], instruction: str) -> None:
    @type_callable(function)
    def infer(context: Context) -> Callable[[types.Type, types.Type], Lanes | None]:
        return lambda a, b: next((kind for kind in (a, b) if isinstance(kind, Lanes)), None)

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
    ) -> ir.Value:
        a, b = _vectors(context, builder, signature, args)
        return getattr(builder, instruction)(a, b, flags=_FUSED)

    for kinds in [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]:
        lower_builtin(function, *kinds)(emit)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)


@intrinsic
def load(typing: Context, array: types.Array, row: types.Integer) -> _Definition:
    """``array[row]`` as lanes, with no check of the bounds."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
    ) -> ir.Value:
        return builder.load(_row_pointer(context, builder, signature, args), align=4)

    return _row_type(array)(array, types.intp), emit


@intrinsic
def store(typing: Context, array: types.Array, row: types.Integer, value: Lanes) -> _Definition:
    """``array[row] = value``, with no check of the bounds."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
    ) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _row_type(array)), emit


@intrinsic
def fill(typing: Context, array: types.Array, number: types.Number) -> _Definition:
    """``number`` in every lane of a row of ``array``'s kind."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: _Values
    ) -> ir.Value:
        return _vectors(context, builder, signature.replace(args=signature.args[1:]), args[1:])[0]

    return _row_type(array)(array, number), emit


@intrinsic
def if_less(
    typing: Context, a: types.Type, b: types.Type, yes: types.Type, no: types.Type
) -> _Definition:
    """``yes`` where ``a < b``; ``no`` elsewhere, NaN included."""

    def emit(
        builder: ir.IRBuilder, a: ir.Value, b: ir.Value, yes: ir.Value, no: ir.Value
    ) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", a, b), yes, no)

    return _lanewise(emit, a, b, yes, no)


@intrinsic
def sqrt(typing: Context, x: Lanes) -> _Definition:
    return _lanewise(lambda builder, x: _call(builder, "sqrt", x), x)


def _fit(
    function: Callable[..., NDArray[np.float64]], low: float, high: float, degree: int
) -> list[float]:
    """The coefficients, lowest first, of the polynomial through Chebyshev's points."""
    series = np.polynomial.Chebyshev.interpolate(function, degree, domain=[low, high])
    return [float(c) for c in series.convert(kind=np.polynomial.Polynomial).coef]


# Both are accurate to float32 rounding.
_EXP2 = _fit(np.exp2, -0.5, 0.5, 5)
_LOG2 = _fit(lambda x: np.log2(1 + x), 0.5**0.5 - 1, 2**0.5 - 1, 8)
_MANTISSA_BITS = 23
_ROOT_HALF_BITS = int(np.float32(0.5**0.5).view(np.int32))


def _constant(kind: ir.VectorType, number: float) -> ir.Value:
    return ir.Constant(kind, [number] * kind.count)


def _horner(builder: ir.IRBuilder, coefficients: list[float], x: ir.Value) -> ir.Value:
    total = _constant(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        product = builder.fmul(total, x, flags=_FUSED)
        total = builder.fadd(product, _constant(x.type, coefficient), flags=_FUSED)
    return total


def _exp2_single(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """A polynomial gives 2^(x − round(x)), and round(x) is added to the exponent's bits."""
    integers = ir.VectorType(_INT32, x.type.count)
    whole = _call(builder, "rint", x)
    mantissa = builder.bitcast(_horner(builder, _EXP2, builder.fsub(x, whole)), integers)
    exponent = builder.shl(builder.fptosi(whole, integers), _constant(integers, _MANTISSA_BITS))
    return builder.bitcast(builder.add(mantissa, exponent), x.type)


def _log2_single(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
    """The bits split x into 2^e·m with m in [√½, √2), and a polynomial gives log2(m)."""
    integers = ir.VectorType(_INT32, x.type.count)
    bits, shift = builder.bitcast(x, integers), _constant(integers, _MANTISSA_BITS)
    exponent = builder.ashr(builder.sub(bits, _constant(integers, _ROOT_HALF_BITS)), shift)
    mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, shift)), x.type)
    fraction = _horner(builder, _LOG2, builder.fsub(mantissa, _constant(x.type, 1.0)))
    return builder.fadd(fraction, builder.sitofp(exponent, x.type))


@intrinsic
def exp2(typing: Context, x: Lanes) -> _Definition:
    """2**x; in float32, for |x| < 126 only."""
    if x.dtype == types.float32:
        return _lanewise(_exp2_single, x)
    return _lanewise(lambda builder, x: _call(builder, "exp2", x), x)


@intrinsic
def log2(typing: Context, x: Lanes) -> _Definition:
    """log2(x); in float32, for normal positive x only."""
    if x.dtype == types.float32:
        return _lanewise(_log2_single, x)
    return _lanewise(lambda builder, x: _call(builder, "log2", x), x)
