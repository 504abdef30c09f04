"""HdrHistogram's percentile listing (.hgrm)."""

import pandas as pd

from hopcast.files import StrPath


def read_hgrm(path: StrPath, unit_s: float) -> pd.DataFrame:
    """`quantile` and `latency_s`. The file does not state its unit."""
    listing = pd.read_csv(path, sep=r"\s+", comment="#")
    return pd.DataFrame({"quantile": listing["Percentile"], "latency_s": listing["Value"] * unit_s})
