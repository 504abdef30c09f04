"""Asking the processor to fetch a record that compiled code will soon need."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def _prefetch(typing_context: Any, record: Any) -> Any:
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for_reading, into_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        address = builder.bitcast(arguments[0], cgutils.voidptr_t)
        builder.call(function, [address, for_reading, into_all_caches, as_data])
        return context.get_dummy_value()

    return types.none(record), call


prefetch: Any = intrinsic(_prefetch)
