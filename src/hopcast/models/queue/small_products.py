"""Products of small matrices inside compiled loops.

`np.dot` cannot add to its result, and at these sizes its speed depends much on the build of BLAS.
Here a tile of the result stays in SIMD registers while its terms are added.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from numpy.typing import NDArray

Singles = NDArray[np.float32]
# A tile takes twelve registers of AVX-512, or else of AVX2.
TILE_ROWS = 6
TILE_COLUMNS = 32 if "+avx512f" in codegen.get_host_cpu_features() else 16


def _tile_adder(rows: int, columns: int) -> Callable[..., Any]:
    """Return a function that does `add_product` for one tile, given its first row and its first column.

    numba has no type for a SIMD register, so the function is written in LLVM's instructions.
    """
    vector = ir.VectorType(ir.FloatType(), columns)
    lane = ir.IntType(32)

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        left, right, result = (
            (kind, context.make_array(kind)(context, builder, array))
            for kind, array in zip(signature.args[:3], arguments[:3], strict=True)
        )
        first_row, first_column = arguments[3:]
        tile_rows = [builder.add(first_row, first_row.type(row)) for row in range(rows)]

        def address(matrix: Any, *place: Any) -> Any:
            kind, array = matrix
            return cgutils.get_item_pointer(context, builder, kind, array, place)

        def vector_at(matrix: Any, row: Any) -> Any:
            return builder.bitcast(address(matrix, row, first_column), vector.as_pointer())

        def in_every_lane(number: Any) -> Any:
            in_first = builder.insert_element(vector(None), number, lane(0))
            return builder.shuffle_vector(in_first, in_first, ir.VectorType(lane, columns)(None))

        sums = [
            cgutils.alloca_once_value(builder, builder.load(vector_at(result, row), align=4))
            for row in tile_rows
        ]
        terms = builder.extract_value(right[1].shape, 0)
        with cgutils.for_range(builder, terms) as loop:
            right_row = builder.load(vector_at(right, loop.index), align=4)
            for row, total in zip(tile_rows, sums, strict=True):
                factor = in_every_lane(builder.load(address(left, row, loop.index)))
                term = builder.fmul(factor, right_row, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for row, total in zip(tile_rows, sums, strict=True):
            builder.store(builder.load(total), vector_at(result, row), align=4)

    def typed(context: Any, left: Any, right: Any, result: Any, row: Any, column: Any) -> Any:
        are_singles = all(matrix.dtype == types.float32 for matrix in (left, right, result))
        if are_singles and right.layout == result.layout == "C":
            return types.void(left, right, result, types.intp, types.intp), write
        return None  # numba then reports that no signature fits

    return intrinsic(typed)


def _strip_adder(columns: int) -> Callable[[Singles, Singles, Singles, Any], Any]:
    """Return a function that does `add_product` in strips of this width, from a column on.

    That function returns the first column that no whole strip covers.
    """
    add_tile = _tile_adder(TILE_ROWS, columns)
    add_row = _tile_adder(1, columns)

    @njit()
    def add_strips(left: Singles, right: Singles, result: Singles, column: int) -> int:
        tiled_rows = len(result) - len(result) % TILE_ROWS
        while column + columns <= result.shape[1]:
            for row in range(0, tiled_rows, TILE_ROWS):
                add_tile(left, right, result, row, column)
            for row in range(tiled_rows, len(result)):
                add_row(left, right, result, row, column)
            column += columns
        return column

    return add_strips


_add_wide_strips = _strip_adder(TILE_COLUMNS)
_add_narrow_strips = _strip_adder(8)
_add_columns = _strip_adder(1)


@njit()
def add_product(left: Singles, right: Singles, result: Singles) -> None:
    """`result += left @ right`. The rows of `right` and `result` must be contiguous. No shape is checked."""
    column = np.intp(0)  # numba would compile once more for a plain 0
    column = _add_wide_strips(left, right, result, column)
    column = _add_narrow_strips(left, right, result, column)
    _add_columns(left, right, result, column)
