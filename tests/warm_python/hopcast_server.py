"""A server that also has the hopcast on PYTHONPATH: hopcast_server.py ADDRESS CLIENT_PROGRAM."""

import gc
import importlib
import pkgutil
import sys
from pathlib import Path

from forking import serve_forks

import hopcast
from hopcast.config.section import Settings
from hopcast.pipeline.fingerprint import modules_behind
from hopcast.simulate.precompile import precompile


def subclasses(base):
    for subclass in base.__subclasses__():
        yield subclass
        yield from subclasses(subclass)


def load_hopcast():
    for module in pkgutil.walk_packages(hopcast.__path__, "hopcast."):
        modules_behind(Path(importlib.import_module(module.name).__file__))  # parsed once for the code hashes
    # Validators are built, and kernels are loaded, only when they are first used.
    for settings in subclasses(Settings):
        settings.model_rebuild()
    precompile()


if __name__ == "__main__":
    gc.disable()
    load_hopcast()
    serve_forks(*sys.argv[1:])
