"""A `python`, a `snakemake` and a `hopcast` that start with their imports done.

These are job servers like that of a local run, but they last for all tests. One has only the large libraries:
its scripts read hopcast's sources afresh. From it, a server can be forked that also has one copy of hopcast.

Forks share the server's namespaces, hash seed and Snakemake plugins. A signal reaches them only if it is sent
to the client's process group. A test that depends on any of these needs the ordinary programs.
"""

import os
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from hopcast.pipeline.job_server import launch

HERE = Path(__file__).parent
SHARED_FOLDER_VARIABLE = "WARM_PYTHON_FOLDER"

_running = ExitStack()


def _start_server(command, python_path):
    """Start a server, and return the folder of the programs that use it."""
    server = _running.enter_context(launch.job_server(command, {"PYTHONPATH": str(python_path)}))
    assert server, "the server did not start"
    for name in ("snakemake", "hopcast"):
        launch.write_program(server.folder / name, [server.python, Path(sys.executable).with_name(name)])
    return server.folder


@cache
def with_libraries():
    """Return the folder to put first on PATH. The first call starts the server."""
    if shared := os.environ.get(SHARED_FOLDER_VARIABLE):
        return Path(shared)
    return _start_server(
        [sys.executable, HERE / "libraries_server.py"], python_path=Path(launch.__file__).parent
    )


@cache
def with_hopcast(source):
    """Like `with_libraries`, but scripts get the hopcast in `source`, as it was at the first call."""
    return _start_server([with_libraries() / "python", HERE / "hopcast_server.py"], python_path=source)


def share():
    """Have the test processes that start from now on use this one's server of the libraries."""
    os.environ[SHARED_FOLDER_VARIABLE] = str(with_libraries())


def stop():
    """End the servers and wait for them, so that the scripts' CPU time counts as the test run's."""
    _running.close()
    with_libraries.cache_clear()
    with_hopcast.cache_clear()
