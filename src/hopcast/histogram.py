"""Streaming latency statistics per flow, in memory that does not grow with the number of packets.

Count, minimum, maximum, mean and variance are exact. Quantiles come from a histogram with 256 bins
to each power of two, and are the middle of a bin: at most 0.196% from the true order statistic.
An octave's bins are allocated when a flow first needs them.
"""

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray

from hopcast.statistics import QUANTILES

PS_PER_S = 1e12
_BIN_BITS = 8
_BINS = 1 << _BIN_BITS
_OCTAVES = 64
_MOMENTS = np.dtype(
    [
        ("count", "i8"),
        ("min_ps", "i8"),
        ("at_min", "i8"),  # packets that met no queue: a plateau, which is kept exact
        ("max_ps", "i8"),
        ("origin_ps", "i8"),  # the sums are of differences from this, or the variance would cancel
        ("sum", "f8"),
        ("squares", "f8"),
    ]
)
# Ten points to each further nine, from the minimum to p99.9999.
HDR_QUANTILES = 1 - np.logspace(0, -6, 61)

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@njit(cache=True)
def _record(
    flows: NDArray[np.int32],
    latencies_ps: Ints,
    moments: NDArray[np.void],
    page_of: NDArray[np.int32],
    pages: Ints,
    pages_used: int,
) -> tuple[int, int]:
    """Record until the pages run out. Returns the packets recorded and the pages now in use."""
    for i in range(len(flows)):
        flow, latency = np.uint32(flows[i]), latencies_ps[i]
        # A float's exponent is the octave, and its first mantissa bits are the bin.
        code = np.float64(max(latency, 1)).view(np.uint64) >> np.uint64(52 - _BIN_BITS)
        octave = (code >> np.uint64(_BIN_BITS)) - np.uint64(1023)
        row = moments[flow]
        if page_of[flow, octave] < 0:
            if pages_used == len(pages):
                return i, pages_used
            page_of[flow, octave] = pages_used
            pages_used += 1
            if row["count"] == 0:
                row["origin_ps"] = row["min_ps"] = latency
        pages[np.uint32(page_of[flow, octave]), code & np.uint64(_BINS - 1)] += 1
        if latency < row["min_ps"]:
            row["min_ps"], row["at_min"] = latency, 0
        row["at_min"] += latency == row["min_ps"]
        row["max_ps"] = max(row["max_ps"], latency)
        row["count"] += 1
        offset = np.float64(latency - row["origin_ps"])
        row["sum"] += offset
        row["squares"] += offset * offset
    return len(flows), pages_used


class LatencyHistograms:
    """One histogram for each of `flows` flows, numbered from 0."""

    def __init__(self, flows: int) -> None:
        self._moments = np.zeros(flows, _MOMENTS)
        self._page_of = np.full((flows, _OCTAVES), -1, np.int32)
        self._pages = np.zeros((flows + 1, _BINS), np.int64)
        self._pages_used = 0

    @property
    def counts(self) -> Ints:
        return self._moments["count"].copy()

    def record(self, flows: NDArray[np.int32], latencies_ps: Ints) -> None:
        while len(flows):
            done, self._pages_used = _record(
                flows, latencies_ps, self._moments, self._page_of, self._pages, self._pages_used
            )
            flows, latencies_ps = flows[done:], latencies_ps[done:]
            if len(flows):
                self._pages.resize((len(self._pages) * 5 // 4 + 16, _BINS), refcheck=False)

    def statistics(self) -> pd.DataFrame:
        """A row per flow: the latencies, `variance_s2` and `packets`. Null where no packet arrived."""
        moments = self._moments
        count = np.where(moments["count"] > 0, moments["count"], np.nan)
        shift_ps = moments["sum"] / count
        levels = np.array([0, *QUANTILES.values(), 1])
        quantiles_ps = np.full((len(moments), len(levels)), np.nan)
        for flow in np.flatnonzero(moments["count"]):
            quantiles_ps[flow] = self._quantiles_ps(np.array([flow]), levels)
        frame = pd.DataFrame(quantiles_ps / PS_PER_S, columns=["min_s", *QUANTILES, "max_s"])
        frame.insert(0, "mean_s", (moments["origin_ps"] + shift_ps) / PS_PER_S)
        frame["variance_s2"] = np.maximum(moments["squares"] / count - shift_ps**2, 0) / PS_PER_S**2
        frame["packets"] = moments["count"]
        return frame

    def distribution(self, flows: Ints | None = None) -> pd.DataFrame:
        """`quantile` and `latency_s` of the packets of `flows` (all by default), as far as they reach."""
        flows = np.arange(len(self._moments)) if flows is None else flows
        flows = flows[self._moments["count"][flows] > 0]
        levels = HDR_QUANTILES[self._moments["count"][flows].sum() * (1 - HDR_QUANTILES) >= 1]
        latency_s = self._quantiles_ps(flows, levels) / PS_PER_S if len(flows) else levels
        return pd.DataFrame({"quantile": levels, "latency_s": latency_s})

    def _quantiles_ps(self, flows: Ints, levels: Floats) -> Floats:
        """Quantiles of several flows together, interpolated between ranks as numpy.quantile does."""
        page_of, moments = self._page_of[flows], self._moments[flows]
        octaves = np.flatnonzero((page_of >= 0).any(axis=0))
        counts = [self._pages[column[column >= 0]].sum(axis=0) for column in page_of.T[octaves]]
        cumulative = np.cumsum(np.concatenate(counts))
        low, high, last = moments["min_ps"].min(), moments["max_ps"].max(), cumulative[-1] - 1
        position = levels * last
        ranks = np.stack([np.floor(position), np.ceil(position)])
        page, bins = np.divmod(np.searchsorted(cumulative, ranks, side="right"), _BINS)
        values = np.clip(2.0 ** octaves[page] * (1 + (bins + 0.5) / _BINS), low, high)
        values[ranks < moments["at_min"][moments["min_ps"] == low].sum()] = low
        values[ranks == last] = high
        result: Floats = values[0] + (position - ranks[0]) * (values[1] - values[0])
        return result
