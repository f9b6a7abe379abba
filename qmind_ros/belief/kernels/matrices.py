"""`assign`, the one matrix operation of the kernels: a sum of products of small complex matrices.

The size is known when a kernel is compiled, so each row is summed in vector registers. Vectors
run along a row, not across sequences, so one frame is as efficient as a batch of any shape.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_DOUBLE, _INDEX, _LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_MOST_VECTORS = 6  # summed at once; their real and imaginary sums fill 12 of 16 AVX registers
_MOST_UNROLLED_ROWS = 3  # with more, the products of one frame would overflow the instruction cache


@dataclass(frozen=True)
class _Factor:
    value: ir.Value  # a number, or a pointer to an array's first double
    axes: int = 0
    length: ir.Value | None = None
    adjoint: bool = False


@intrinsic
def assign(_: Any, out: Any, *terms: Any) -> Any:
    """out = Σ left · right, over `(left, right)` terms. `out` may not be a factor of a product.

        (2.0, b)             2 b
        (a, b)               a b
        (dagger(a), b)       a† b
        (vector, b)          diag(vector) b
        (vector, stack)      Σ_k vector[k] stack[k]

    Matrices are complex128 and contiguous, and at least one is a record's field, which gives the
    size.
    """

    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> Any:
        def factor(kind: Any, value: ir.Value) -> _Factor:
            return _read_factor(context, builder, kind, value)

        pairs = [
            tuple(map(factor, kinds, cgutils.unpack_tuple(builder, pair)))
            for kinds, pair in zip(terms, cgutils.unpack_tuple(builder, values[1]), strict=True)
        ]
        kinds = [out, *(kind for term in terms for kind in term)]
        size = next(kind.shape[-1] for kind in kinds if isinstance(kind, types.NestedArray))
        _Emitter(builder, size).assign(factor(out, values[0]), pairs)
        return context.get_dummy_value()

    return types.none(out, types.StarArgTuple.from_types(terms)), generate


@intrinsic
def dagger(_: Any, matrix: Any) -> Any:
    """Marks a left factor of `assign` as conjugated and transposed, which costs nothing."""
    marked = types.Tuple([matrix])
    return marked(matrix), lambda context, builder, _, values: context.make_tuple(
        builder, marked, values
    )


def _read_factor(context: Any, builder: ir.IRBuilder, kind: Any, value: ir.Value) -> _Factor:
    if isinstance(kind, types.BaseTuple):
        matrix = _read_factor(
            context, builder, cast(Any, kind).types[0], builder.extract_value(value, 0)
        )
        return replace(matrix, adjoint=True)
    if isinstance(kind, types.Number):
        return _Factor(context.cast(builder, value, kind, types.float64))
    array = context.make_array(kind)(context, builder, value)
    pointer = builder.bitcast(array.data, _DOUBLE.as_pointer())
    return _Factor(pointer, kind.ndim, builder.extract_value(array.shape, 0))


@dataclass(frozen=True)
class _Sums:
    """Σ Re(a_ik) b_kj and Σ Im(a_ik) b_kj for one vector's columns j, so loops need no shuffles."""

    column: ir.Value
    real: ir.Value
    imaginary: ir.Value


class _Emitter:
    """Writes the loops of one `assign`. A vector holds two complex numbers, or a last odd one."""

    def __init__(self, builder: ir.IRBuilder, size: int) -> None:
        self.builder, self.size = builder, size

    def assign(self, out: _Factor, terms: list[tuple[_Factor, ...]]) -> None:
        columns = range(0, self.size, 2)
        tiles = -(-len(columns) // _MOST_VECTORS)
        for tile in (columns[first::tiles] for first in range(tiles)):
            self._sum(out, terms, tile)

    def _sum(self, out: _Factor, terms: list[tuple[_Factor, ...]], columns: range) -> None:
        build = self.builder
        with self._loop(_INDEX(self.size), rolled=self.size > _MOST_UNROLLED_ROWS) as row:
            tile = [_Sums(_INDEX(j), self._zeroed(j), self._zeroed(j)) for j in columns]
            for left, right in terms:
                self._add_term(tile, left, right, row)
            for sums in tile:
                total = build.load(sums.real)
                if any(left.axes == 2 for left, _ in terms):
                    total = self._plus_i_times(total, build.load(sums.imaginary))
                build.store(total, self._vector_at(out, row, sums), align=8)

    @contextmanager
    def _loop(self, count: ir.Value, rolled: bool) -> Iterator[ir.Value]:
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index
            last_block = self.builder.block
        if not rolled:
            return
        module = self.builder.module
        hint = module.add_metadata(["llvm.loop.unroll.disable"])
        identity = ir.MDValue(module, [hint], name=str(len(module.metadata)))
        identity.operands = (identity, hint)  # LLVM wants a loop's node to begin with itself
        last_block.terminator.set_metadata("llvm.loop", identity)

    def _add_term(self, tile: list[_Sums], left: _Factor, right: _Factor, row: ir.Value) -> None:
        build = self.builder
        if left.axes == 0:
            self._add(tile, right, row, left.value)
        elif left.axes == 1 and right.axes == 2:
            self._add(tile, right, row, build.load(build.gep(left.value, [row])))
        elif left.axes == 1:
            with self._loop(left.length, rolled=True) as k:
                stacked_row = build.add(build.mul(k, _INDEX(self.size)), row)
                self._add(tile, right, stacked_row, build.load(build.gep(left.value, [k])))
        else:
            with self._loop(_INDEX(self.size), rolled=False) as k:
                entry = self._at(left.value, *((k, row) if left.adjoint else (row, k)))
                real, imaginary = build.load(entry), build.load(build.gep(entry, [_INDEX(1)]))
                self._add(
                    tile, right, k, real, build.fneg(imaginary) if left.adjoint else imaginary
                )

    def _add(self, tile: list[_Sums], matrix: _Factor, row: ir.Value, *weight: ir.Value) -> None:
        """Add a row of `matrix` times a weight, given by its real part and maybe its imaginary."""
        build = self.builder
        for sums in tile:
            entries = build.load(self._vector_at(matrix, row, sums), align=8)
            for part, total in zip(weight, (sums.real, sums.imaginary), strict=False):
                first = build.insert_element(entries.type(ir.Undefined), part, _LANE(0))
                parts = self._shuffle(first, [0] * entries.type.count)
                build.store(self._multiply_add(parts, entries, build.load(total)), total)

    def _plus_i_times(self, a: ir.Value, b: ir.Value) -> ir.Value:
        swapped = self._shuffle(b, [lane ^ 1 for lane in range(b.type.count)])
        return self._multiply_add(b.type([-1.0, 1.0] * (b.type.count // 2)), swapped, a)

    def _multiply_add(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        fused = ("contract", "nsz")
        return self.builder.fadd(self.builder.fmul(a, b, flags=fused), c, flags=fused)

    def _shuffle(self, vector: ir.Value, lanes: list[int]) -> ir.Value:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(lanes))

    def _zeroed(self, column: int) -> ir.Value:
        vector = ir.VectorType(_DOUBLE, 2 * min(2, self.size - column))
        return cgutils.alloca_once_value(self.builder, vector(None))

    def _vector_at(self, matrix: _Factor, row: ir.Value, sums: _Sums) -> ir.Value:
        return self.builder.bitcast(self._at(matrix.value, row, sums.column), sums.real.type)

    def _at(self, pointer: ir.Value, row: ir.Value, column: ir.Value) -> ir.Value:
        entry = self.builder.add(self.builder.mul(row, _INDEX(self.size)), column)
        return self.builder.gep(pointer, [self.builder.mul(entry, _INDEX(2))])
