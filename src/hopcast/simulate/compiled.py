"""How the engine's functions are compiled.

numba trusts its cache as long as a function's own file is unchanged, although the function has others
compiled into it. So a kernel's cache is named after all of the engine's sources.
"""

import hashlib
import platform
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
_SOURCES = (
    "compiled.py",
    "engine/**/*.py",
    "traffic/*.py",
    "../network/framing.py",
    "../network/scheduling.py",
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
    options: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": allocates}
    return cast(Function, njit(error_model="numpy", **options)(function))


def allocating_kernel(function: Function) -> Function:
    return kernel(function, allocates=True)


def inlined(function: Function) -> Function:
    """A function that is compiled into the kernels that call it."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, njit(error_model="numpy", forceinline=True, **options)(function))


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

    call.__qualname__ = f"{first.__module__}_{first.__name__}_{own_codes}_of_{len(functions)}"
    return inlined(call)
