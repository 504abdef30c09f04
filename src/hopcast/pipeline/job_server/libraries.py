"""The large libraries that the workflow's jobs use. Like `forks.py`, this imports nothing of hopcast."""

import importlib
import io
import warnings

LIBRARIES = [
    "captum.attr",
    "highspy",
    "jinja2",
    "networkx",
    "pydantic.main",
    "safetensors.numpy",
    "scipy.stats",
    "snakemake.iocontainers",
    "snakemake.logging",
    "torch_geometric.nn",
]


def load_libraries() -> None:
    import matplotlib.figure
    import numba
    import pandas as pd
    import torch

    with warnings.catch_warnings(action="ignore"):
        for name in LIBRARIES:
            importlib.import_module(name)
    # These load much of themselves only when they are first used.
    numba.njit(lambda number: number)(0)
    pd.DataFrame({"number": [0]}).to_parquet()
    torch.optim.Adam([torch.zeros(1)]).step()
    figure = matplotlib.figure.Figure()
    figure.subplots().set_yscale("log")
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(io.BytesIO(), format="pdf")
    figure.savefig(io.BytesIO(), format="png")
