"""`assign`, the one matrix operation of the kernels: a sum of products of small complex matrices.

The size is known when a kernel is compiled, so each row is summed in vector registers. Vectors
run along a row, not across sequences, so one frame is as efficient as a batch of any shape.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_DOUBLE, _INDEX, _LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_MOST_COLUMNS = 12  # summed at once; their real and imaginary sums fill 12 of 16 AVX registers


@dataclass(frozen=True)
class _Factor:
    value: ir.Value  # a number, or a pointer to an array's first double
    axes: int = 0
    length: ir.Value | None = None
    dual: bool = False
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
    size. A field of shape (2, d, d) is a dual number, a value and its derivative: if `out` is one,
    the product rule fills in the derivative.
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
        matrix = _read_factor(context, builder, kind[0], builder.extract_value(value, 0))
        return replace(matrix, adjoint=True)
    if isinstance(kind, types.Number):
        return _Factor(context.cast(builder, value, kind, types.float64))
    array = context.make_array(kind)(context, builder, value)
    pointer = builder.bitcast(array.data, _DOUBLE.as_pointer())
    if isinstance(kind, types.NestedArray) and kind.ndim == 3:
        return _Factor(pointer, axes=2, dual=kind.shape[0] == 2)
    return _Factor(pointer, kind.ndim, builder.extract_value(array.shape, 0))


class _Emitter:
    """Writes the loops of one `assign`. A row is real and imaginary parts in turn."""

    def __init__(self, builder: ir.IRBuilder, size: int) -> None:
        self.builder, self.size = builder, size

    def assign(self, out: _Factor, terms: list[tuple[_Factor, ...]]) -> None:
        if out.dual:
            self._sum(self._derivative(out), list(self._product_rule(terms)))
        self._sum(out, terms)

    def _product_rule(self, terms: list[tuple[_Factor, ...]]) -> Iterator[tuple[_Factor, ...]]:
        for left, right in terms:
            if left.dual:
                yield self._derivative(left), right
            if right.dual:
                yield left, self._derivative(right)

    def _derivative(self, matrix: _Factor) -> _Factor:
        return replace(matrix, value=self._at(matrix.value, _INDEX(self.size), _INDEX(0)))

    def _sum(self, out: _Factor, terms: list[tuple[_Factor, ...]]) -> None:
        tiles = -(-self.size // _MOST_COLUMNS)
        width = -(-self.size // (2 * tiles)) * 2
        for first in range(0, self.size, width):
            self.column = _INDEX(first)
            self.vector = ir.VectorType(_DOUBLE, 2 * min(width, self.size - first))
            with cgutils.for_range(self.builder, _INDEX(self.size)) as rows:
                # Σ Re(a_ik) b_k and Σ Im(a_ik) b_k, so that the loop needs no shuffles.
                self.real, self.imaginary = self._zeroed(), self._zeroed()
                for left, right in terms:
                    self._add_term(left, right, rows.index)
                total = self.builder.load(self.real)
                if any(left.axes == 2 for left, _ in terms):
                    total = self._plus_i_times(total, self.builder.load(self.imaginary))
                self.builder.store(total, self._row(out, rows.index), align=8)

    def _add_term(self, left: _Factor, right: _Factor, row: ir.Value) -> None:
        build = self.builder
        if left.axes == 0:
            self._add(self.real, left.value, right, row)
        elif left.axes == 1 and right.axes == 2:
            self._add(self.real, build.load(build.gep(left.value, [row])), right, row)
        elif left.axes == 1:
            with cgutils.for_range(build, left.length) as stack:
                stacked_row = build.add(build.mul(stack.index, _INDEX(self.size)), row)
                weight = build.load(build.gep(left.value, [stack.index]))
                self._add(self.real, weight, right, stacked_row)
        else:
            with cgutils.for_range(build, _INDEX(self.size)) as inner:
                k = inner.index
                entry = self._at(left.value, *((k, row) if left.adjoint else (row, k)))
                imaginary = build.load(build.gep(entry, [_INDEX(1)]))
                self._add(self.real, build.load(entry), right, k)
                self._add(
                    self.imaginary, build.fneg(imaginary) if left.adjoint else imaginary, right, k
                )

    def _add(self, total: ir.Value, weight: ir.Value, matrix: _Factor, row: ir.Value) -> None:
        build = self.builder
        first = build.insert_element(self.vector(ir.Undefined), weight, _LANE(0))
        weights = self._shuffle(first, [0] * self.vector.count)
        entries = build.load(self._row(matrix, row), align=8)
        build.store(self._multiply_add(weights, entries, build.load(total)), total)

    def _plus_i_times(self, a: ir.Value, b: ir.Value) -> ir.Value:
        swapped = self._shuffle(b, [lane ^ 1 for lane in range(self.vector.count)])
        return self._multiply_add(self.vector([-1.0, 1.0] * (self.vector.count // 2)), swapped, a)

    def _multiply_add(self, a: ir.Value, b: ir.Value, c: ir.Value) -> ir.Value:
        fused = ("contract", "nsz")
        return self.builder.fadd(self.builder.fmul(a, b, flags=fused), c, flags=fused)

    def _shuffle(self, vector: ir.Value, lanes: list[int]) -> ir.Value:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_LANE, len(lanes))(lanes))

    def _zeroed(self) -> ir.Value:
        return cgutils.alloca_once_value(self.builder, self.vector(None))

    def _row(self, matrix: _Factor, row: ir.Value) -> ir.Value:
        start = self._at(matrix.value, row, self.column)
        return self.builder.bitcast(start, self.vector.as_pointer())

    def _at(self, pointer: ir.Value, row: ir.Value, column: ir.Value) -> ir.Value:
        entry = self.builder.add(self.builder.mul(row, _INDEX(self.size)), column)
        return self.builder.gep(pointer, [self.builder.mul(entry, _INDEX(2))])
