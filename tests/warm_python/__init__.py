"""A `python`, a `snakemake` and a `hopcast` that start with the large libraries already imported.

A small job of the workflow spends nearly all its time importing torch, pandas and numba. So a server imports
those once, and forks for each script. Each script still has a process of its own, and reads hopcast's sources
afresh.

Forks share the server's namespaces, hash seed and Snakemake plugins, and a signal does not reach them
directly. A test that depends on any of these needs the ordinary programs.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
# Snakemake sets these for a job with one thread. The libraries read them when they are imported.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

_running = ExitStack()


def _write_program(path, command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


@cache
def programs_folder():
    """Return the folder to put first on PATH. The first call starts the server."""
    folder = Path(_running.enter_context(tempfile.TemporaryDirectory()))
    address = folder / "socket"
    python = folder / "python"
    _write_program(python, [sys.executable, "-I", "-S", HERE / "client.py", address])
    for name in ("snakemake", "hopcast"):
        _write_program(folder / name, [python, Path(sys.executable).with_name(name)])

    environment = os.environ | ONE_THREAD
    environment.pop("PYTHONPATH", None)
    server = subprocess.Popen(
        [sys.executable, "-P", HERE / "server.py", address, python],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=folder,
        env=environment,
    )
    _running.enter_context(server)
    assert server.stdout.readline() == b"ready\n", "the server did not start"
    return folder


def stop():
    """End the server and wait for it, so that the scripts' CPU time counts as the test run's."""
    _running.close()
    programs_folder.cache_clear()
