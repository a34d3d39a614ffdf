"""Many float32 values as one value inside a kernel.

A loop that the compiler vectorises passes through memory at each stage. With these, a whole step
stays in registers. They are LLVM's generic vectors, so they map to AVX, AVX-512 or NEON alike.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, codegen, config

_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
# More lanes share the cost of the loops and the coefficients, but only AVX-512 has the registers for 32.
LANES = 32 if "+avx512f" in _FEATURES else 16
CACHE_LINE = 64  # bytes
WINDOWS = 5  # the taps of a move
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FAST = ("nnan", "ninf", "nsz", "arcp", "contract")

intrinsic: Any = extending.intrinsic  # Its own annotation keeps the typer, which callers do not pass.
Lanes = Any  # for annotations: the values exist only in compiled code


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_TYPE = _LanesType()
extending.register_model(_LanesType)(
    lambda manager, type_: extending.models.PrimitiveModel(manager, type_, _VECTOR)
)


def _shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _vector(context: Any, builder: ir.IRBuilder, value: ir.Value, type_: types.Type) -> ir.Value:
    """Lanes as they are, or a number in every lane."""
    if type_ == _TYPE:
        return value
    number = context.cast(builder, value, type_, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
    """Of `array[index]`, whose last axis must be contiguous. numba's own indexing compiles more slowly."""
    array, index = arguments[:2]
    model, last = context.data_model_manager[signature.args[0]], signature.args[0].ndim - 1
    start = builder.gep(model.get(builder, array, "data"), [builder.extract_value(index, last)])
    address, strides = builder.bitcast(start, cgutils.voidptr_t), model.get(builder, array, "strides")
    for axis in range(last):
        offset = builder.mul(builder.extract_value(index, axis), builder.extract_value(strides, axis))
        address = builder.gep(address, [offset])
    return builder.bitcast(
        address, ir.VectorType(context.get_value_type(model.fe_type.dtype), LANES).as_pointer()
    )


@intrinsic
def load(typer: Any, array: types.Array, index: types.BaseTuple) -> tuple:
    """The values from `array[index]` on along the last axis, with no check of bounds."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
        values = builder.load(_address(context, builder, signature, arguments), align=4)
        return values if array.dtype == types.float32 else builder.fptrunc(values, _VECTOR)

    return _TYPE(array, types.UniTuple(types.intp, array.ndim)), build


@intrinsic
def load_windows(typer: Any, array: types.Array, index: types.BaseTuple) -> tuple:
    """WINDOWS loads that each start one value later."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
        start = builder.bitcast(_address(context, builder, signature, arguments), ir.FloatType().as_pointer())

        def loaded(offset: int, count: int = LANES) -> ir.Value:
            pointer = ir.VectorType(ir.FloatType(), count).as_pointer()
            return builder.load(
                builder.bitcast(builder.gep(start, [ir.IntType(32)(offset)]), pointer), align=4
            )

        if LANES == 32:  # With AVX-512 nearly every load straddles two cache lines, so shuffles are quicker.
            rest = loaded(LANES, WINDOWS - 1)
            pair = loaded(0), _shuffle(builder, rest, rest, [n % (WINDOWS - 1) for n in range(LANES)])
            windows = [_shuffle(builder, *pair, [*range(n, n + LANES)]) for n in range(WINDOWS)]
        else:
            windows = [loaded(n) for n in range(WINDOWS)]
        return context.make_tuple(builder, signature.return_type, windows)

    return types.UniTuple(_TYPE, WINDOWS)(array, types.UniTuple(types.intp, array.ndim)), build


@intrinsic
def store(typer: Any, array: types.Array, index: types.BaseTuple, value: types.Type) -> tuple:
    """The inverse of `load`."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        vector = _vector(context, builder, arguments[2], value)
        builder.store(vector, _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.UniTuple(types.intp, array.ndim), value), build


@intrinsic
def stream(typer: Any, array: types.Array, index: types.BaseTuple, value: types.Type) -> tuple:
    """Like `store`, but past the caches, so that nothing is read first. It must start on a cache line."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        written = builder.store(
            arguments[2], _address(context, builder, signature, arguments), align=CACHE_LINE
        )
        written.set_metadata("nontemporal", builder.module.add_metadata([ir.IntType(32)(1)]))

    return types.void(array, types.UniTuple(types.intp, array.ndim), value), build


@intrinsic
def added_up(typer: Any, values: types.Type) -> tuple:
    """The sum of the lanes."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
        lanes = (builder.extract_element(arguments[0], ir.IntType(32)(n)) for n in range(LANES))
        return reduce(builder.fadd, lanes)

    return types.float32(values), build


@intrinsic
def all_below(typer: Any, values: types.Type, limit: types.Type) -> tuple:
    """Whether every lane is below a number."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
        others = builder.fcmp_ordered(">=", arguments[0], _vector(context, builder, arguments[1], limit))
        return builder.icmp_unsigned("==", builder.bitcast(others, ir.IntType(LANES)), ir.IntType(LANES)(0))

    return types.boolean(values, limit), build


@intrinsic
def transpose(typer: Any, tile: types.Array) -> tuple:
    """Transpose a contiguous square of LANES × LANES in place."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> None:
        data = context.make_array(tile)(context, builder, arguments[0]).data
        start = builder.bitcast(data, _VECTOR.as_pointer())
        addresses = [builder.gep(start, [ir.IntType(32)(row)]) for row in range(LANES)]
        rows = [builder.load(address, align=4) for address in addresses]
        for size in (2**n for n in range(LANES.bit_length() - 1)):  # Swap the two blocks off the diagonal.
            upper = [lane + (LANES - size) * bool(lane & size) for lane in range(LANES)]
            for row in (row for row in range(LANES) if not row & size):
                pair = rows[row], rows[row + size]
                rows[row] = _shuffle(builder, *pair, upper)
                rows[row + size] = _shuffle(builder, *pair, [lane + size for lane in upper])
        for row, address in zip(rows, addresses, strict=True):
            builder.store(row, address, align=4)

    return types.void(tile), build


def _lanewise(operation: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Any:
    """A function of two operands, each lanes or a number."""

    @intrinsic
    def function(typer: Any, a: types.Type, b: types.Type) -> tuple:
        def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
            return operation(
                builder,
                _vector(context, builder, arguments[0], a),
                _vector(context, builder, arguments[1], b),
            )

        return _TYPE(a, b), build

    return function


def _call(name: str) -> Any:
    def operation(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        type_ = ir.FunctionType(_VECTOR, [_VECTOR] * 2)
        function = cgutils.get_or_insert_function(builder.module, type_, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [a, b], fastmath=_FAST)

    return _lanewise(operation)


larger, smaller = _call("maxnum"), _call("minnum")
shifted = _lanewise(
    lambda builder, before, now: _shuffle(builder, before, now, [*range(LANES - 1, 2 * LANES - 1)])
)
zero_unless_above = _lanewise(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b, flags=_FAST), a, _VECTOR(None))
)


def _define(symbol: Callable, instruction: str) -> None:
    """An arithmetic operator on lanes, or on lanes and a number."""

    def build(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list) -> ir.Value:
        a, b = map(partial(_vector, context, builder), arguments, signature.args)
        return getattr(builder, instruction)(a, b, flags=_FAST)

    extending.type_callable(symbol)(lambda _: lambda a, b: _TYPE if _TYPE in (a, b) else None)
    for operands in (_TYPE, types.Any), (types.Number, _TYPE):
        extending.lower_builtin(symbol, *operands)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
