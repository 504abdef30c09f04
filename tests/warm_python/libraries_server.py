"""A server that has the large libraries and Snakemake: libraries_server.py ADDRESS.

Never hopcast itself: each checkout has its own. So it takes two of the job server's files from PYTHONPATH.
"""

import gc
import importlib
import os
import sys
import warnings
from pathlib import Path

from forks import listen, serve_forks
from libraries import load_libraries

FOR_SNAKEMAKE = [
    "nbformat",
    "platformdirs",
    "smart_open",
    "snakemake.report.html_reporter",
    "snakemake.workflow",
    "yte",
]


def load_snakemake():
    import snakemake.cli

    with warnings.catch_warnings(action="ignore"):
        for name in FOR_SNAKEMAKE:
            importlib.import_module(name)
    snakemake.cli.get_argument_parser()


if __name__ == "__main__":
    gc.disable()
    gc.set_threshold(100_000)  # about as a job sets it, but from its first import on
    sys.path.remove(str(Path(__file__).parent.resolve()))
    sys.path.remove(os.environ["PYTHONPATH"])
    load_libraries()
    load_snakemake()
    sys.executable = str(Path(sys.argv[1]).with_name("python"))  # Snakemake starts its jobs with this
    serve_forks(listen(sys.argv[1]))
