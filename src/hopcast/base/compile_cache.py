"""numba's cache of compiled code, made safe to lose: a damaged or missing one only costs time."""

# numba's cache classes have no annotations.
# mypy: allow-untyped-calls

import logging
import pickle
import zlib
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from numba.core import event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.core.serialize import dumps

from hopcast.base.progress import show_compiling

Compiled = TypeVar("Compiled")


class _WithChecksum(CompileResultCacheImpl):
    """numba would run machine code in which bytes have changed."""

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        data = dumps(super().reduce(cres))
        return zlib.crc32(data), data

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, data = payload
        if zlib.crc32(data) != checksum:
            raise ValueError("the compiled code is damaged")
        return super().rebuild(target_context, pickle.loads(data))


class _Cache(FunctionCache):
    _impl_class = _WithChecksum

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the compiled function, or None to have it compiled.

        numba's own method first imports its whole compiler and SciPy's BLAS. Finished code needs only the
        runtime that allocates arrays.
        """
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            try:
                self.flush()
            except OSError:
                self.disable()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # such as a full disk
            super().save_overload(sig, data)


class _ShowCompiling(event.Listener):
    def on_start(self, event: Any) -> None:
        show_compiling()

    def on_end(self, event: Any) -> None:
        show_compiling()


event.register("numba:compile", _ShowCompiling())


@cache
def _warn_once() -> None:
    logging.getLogger("hopcast").warning(
        "hopcast: no folder can keep the compiled engine, so each run compiles it anew. "
        "Set NUMBA_CACHE_DIR to a folder that you can write to."
    )


def cached(compiled: Compiled) -> Compiled:
    """Keep a function of `njit` on disk, where that is possible. This replaces `cache=True`."""
    dispatcher: Any = compiled
    if hasattr(dispatcher, "py_func"):  # NUMBA_DISABLE_JIT leaves a plain function
        try:
            dispatcher._cache = _Cache(dispatcher.py_func)
        except RuntimeError:  # numba found no folder
            _warn_once()
    return compiled
