"""A mark on the functions that are compiled into the engine's kernels.

It needs no numba, so a scheduler or a traffic model can keep them beside its declaration.
`simulate/compiled.py` compiles a marked function when a kernel first calls it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


class Inlined:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


def inlined(function: Function) -> Function:
    """Mark a function that only compiled code calls. It must keep to what numba can compile."""
    return cast(Function, Inlined(function))
