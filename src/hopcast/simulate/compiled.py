"""How the engine's functions are compiled.

numba trusts its cache as long as a function's own file is unchanged, although the function has others
compiled into it. So a kernel's cache is named after all of the engine's sources.
"""

import hashlib
import platform
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, cast

import llvmlite.binding
from numba import njit
from numba.core.typing.typeof import typeof_impl

from hopcast.base.compile_cache import cached
from hopcast.base.inlined import Function, Inlined, inlined

_SOURCES = (
    "compiled.py",
    "references.py",
    "engine/**/*.py",
    "traffic/*.py",
    "../network/framing.py",
    "../network/random_numbers.py",
    "../network/schedulers/*.py",
    "../network/traffic/*.py",
)

# LLVM turns a loop's max() into a branch, which queues make unpredictable. This keeps it a conditional move.
if platform.machine() in ("x86_64", "AMD64"):
    llvmlite.binding.set_option("hopcast", "-x86-cmov-converter=false")


@cache
def sources_hash() -> str:
    files = sorted(path for pattern in _SOURCES for path in Path(__file__).parent.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


def kernel(function: Function, allocates: bool = False) -> Function:
    """A compiled function that Python calls. Other threads run meanwhile.

    Unless it `allocates` arrays, it counts no references to them, which would take most of its time.
    """
    function.__qualname__ += f"_{sources_hash()}"
    options: dict[str, Any] = {"nogil": True, "_nrt": allocates}
    return cast(Function, cached(njit(error_model="numpy", **options)(function)))


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)


@cache
def _compiled(marked: Inlined) -> Any:
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return njit(error_model="numpy", forceinline=True, **options)(marked.function)


def _type_of_inlined(marked: Inlined, context: Any) -> Any:
    """Tell numba that a call of a marked function is a call of its compiled form."""
    return typeof_impl(_compiled(marked), context)


typeof_impl.register(Inlined, _type_of_inlined)


def by_code(functions: Mapping[int, Callable[..., Any]]) -> Callable[..., Any]:
    """One inlined function of (code, *arguments), which calls the function that has this code.

    Codes that share a function share a branch. They are tried in their order.
    """
    first = next(iter(functions.values()))
    own_codes = sum(1 << code for code, function in functions.items() if function is first)
    others = {code: function for code, function in functions.items() if function is not first}
    if others:
        call_other = by_code(others)

        def call(code: int, *arguments: Any) -> Any:
            if (own_codes >> code) & 1:
                return first(*arguments)
            return call_other(code, *arguments)

    else:

        def call(code: int, *arguments: Any) -> Any:
            return first(*arguments)

    source = cast(Inlined, first).function
    call.__qualname__ = f"{source.__module__}_{source.__name__}_{own_codes}_of_{len(functions)}"
    return inlined(call)
