"""The server's program: python -m hopcast.pipeline.job_server.server ADDRESS."""

import gc
import importlib
import os
import pkgutil
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType

import hopcast
from hopcast.base.garbage import collect_garbage_rarely
from hopcast.config.section import Settings
from hopcast.pipeline.job_server.forks import listen, serve_forks
from hopcast.pipeline.job_server.libraries import load_libraries


def _subclasses(base: type[Settings]) -> Iterator[type[Settings]]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


def load_hopcast() -> list[ModuleType]:
    """Import and return the package's modules, and build the validators that wait for their first use."""
    names = [module.name for module in pkgutil.walk_packages(hopcast.__path__, "hopcast.")]
    modules = [importlib.import_module(name) for name in names]
    for settings in _subclasses(Settings):
        settings.model_rebuild()
    return modules


def main(address: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
    collect_garbage_rarely()
    gc.disable()
    listener = listen(address)
    with suppress(Exception):  # a job that needs what failed imports it again, and reports it
        load_libraries()
        load_hopcast()
    serve_forks(listener)
    os._exit(0)  # taking the libraries down would only cost time


if __name__ == "__main__":
    main(sys.argv[1])
