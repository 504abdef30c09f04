"""The statistics of latencies that come with a count, as if each were listed that many times."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hopcast.base.arrays import Floats, Ints
from hopcast.tables.statistics import LATENCIES, QUANTILES

MAX_BINS = 5_000_000


class BinnedLatencies:
    """The counts of each of `flows` flows, numbered from 0, by latency."""

    def __init__(self, flows: int) -> None:
        self._flows = flows
        self._bins = pd.DataFrame({"flow": np.zeros(0, np.int32), "latency_s": 0.0, "count": 0})

    def record(self, flows: NDArray[np.int32], latencies_s: Floats, counts: Ints) -> None:
        new = pd.DataFrame({"flow": flows, "latency_s": latencies_s, "count": counts})
        self._bins = pd.concat([self._bins, new]).groupby(["flow", "latency_s"], as_index=False).sum()
        if len(self._bins) > MAX_BINS:
            raise ValueError(f"it has counts for over {MAX_BINS:,} different latencies, which is the limit")

    def statistics(self) -> pd.DataFrame:
        """A row per flow: the latencies, `variance_s2` and `packets`. Null where no packet arrived."""
        rows = {
            flow: _statistics(bins["latency_s"].to_numpy(), bins["count"].to_numpy())
            for flow, bins in self._bins.groupby("flow")
        }
        table = pd.DataFrame(rows.values(), list(rows), [*LATENCIES, "variance_s2", "packets"], dtype=float)
        return table.reindex(range(self._flows)).fillna({"packets": 0})


def _statistics(latencies_s: Floats, counts: Ints) -> dict[str, float]:
    """The latencies rise. Quantiles are interpolated between ranks, as numpy.quantile does."""
    up_to = counts.cumsum()
    ranks = np.array(list(QUANTILES.values())) * (up_to[-1] - 1)
    below_s = latencies_s[np.searchsorted(up_to, np.floor(ranks), side="right")]
    above_s = latencies_s[np.searchsorted(up_to, np.ceil(ranks), side="right")]
    quantiles_s = below_s + (ranks % 1) * (above_s - below_s)
    mean_s = np.average(latencies_s, weights=counts)
    return dict(zip(QUANTILES, quantiles_s, strict=True)) | {
        "mean_s": mean_s,
        "min_s": latencies_s[0],
        "max_s": latencies_s[-1],
        "variance_s2": np.average((latencies_s - mean_s) ** 2, weights=counts),
        "packets": up_to[-1],
    }
