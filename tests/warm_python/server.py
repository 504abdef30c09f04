"""Fork for each client, and run its script: server.py ADDRESS CLIENT_PROGRAM. It ends when its input does."""

import atexit
import gc
import importlib
import io
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from pathlib import Path

import matplotlib.figure
import numba
import numpy as np
import pandas as pd
import snakemake.cli
import torch

# Never hopcast itself: each checkout has its own.
LIBRARIES = [
    "captum.attr",
    "highspy",
    "jinja2",
    "networkx",
    "nbformat",
    "platformdirs",
    "pydantic.main",
    "safetensors.numpy",
    "scipy.stats",
    "smart_open",
    "snakemake.report.html_reporter",
    "snakemake.workflow",
    "torch_geometric.nn",
    "yte",
]


def load_libraries():
    with warnings.catch_warnings(action="ignore"):
        for name in LIBRARIES:
            importlib.import_module(name)
    # These load much of themselves only when they are first used.
    snakemake.cli.get_argument_parser()
    numba.njit(lambda: 0)()
    pd.DataFrame({"number": [0]}).to_parquet()
    torch.optim.Adam([torch.zeros(1)]).step()
    figure = matplotlib.figure.Figure()
    figure.subplots().set_yscale("log")
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(io.BytesIO(), format="pdf")
    figure.savefig(io.BytesIO(), format="png")


def take_over(client):
    """Take the client's streams, arguments, folder and environment."""
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    with client.makefile("rb") as request:
        sys.argv, folder, environment = marshal.load(request)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry]
    # Otherwise all forks would draw the same numbers, and hide a job that forgets its seed.
    np.random.seed()  # noqa: NPY002
    torch.default_generator.seed()


def end_with(client):
    """Kill this process and its children when the client is gone, as after a test's timeout."""
    client.recv(1)
    os.killpg(os.getpid(), signal.SIGKILL)


def run_script():
    """Run sys.argv as the interpreter would, and return the exit status."""
    try:
        if sys.argv[:2] == ["-P", "-m"]:
            del sys.argv[:2]
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve(client):
    """Run one client's script in this fork."""
    os.setsid()
    atexit._clear()  # the libraries' clean-up is the server's, and takes longer than a small job
    take_over(client)
    threading.Thread(target=end_with, args=[client], daemon=True).start()
    status = run_script()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    client.sendall(bytes([status % 256]))


def main(address, client_program):
    gc.disable()
    load_libraries()
    gc.freeze()  # a collection in a fork would copy every page of the libraries
    gc.set_threshold(100_000)  # as a job sets it, but from its first import on
    gc.enable()
    sys.executable = client_program  # Snakemake starts its jobs with this
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        print("ready", flush=True)
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            client, _ = listener.accept()
            if os.fork() == 0:
                try:
                    serve(client)
                finally:
                    os._exit(0)
            client.close()
    with suppress(ChildProcessError):
        while True:
            os.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
