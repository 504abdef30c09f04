"""Streaming latency statistics per flow, in memory that does not grow with the number of packets.

Count, minimum, maximum, mean and variance are exact. Quantiles come from a histogram with 256 bins
to each power of two, and are the middle of a bin: at most 0.196% from the true order statistic.
An octave's bins are allocated when a flow first needs them.
"""

import math

import numpy as np
import pandas as pd
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from hopcast.base.arrays import Floats, Ints
from hopcast.base.compile_cache import cached
from hopcast.base.units import PS_PER_S as PS_PER_S
from hopcast.tables.statistics import QUANTILES

_BIN_BITS = 8
_BINS = 1 << _BIN_BITS
_OCTAVES = 64
BINS_PER_FLOW = _OCTAVES * _BINS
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


@cached
@njit(nogil=True)
def _record(
    flows: NDArray[np.int32],
    latencies_ps: Ints,
    moments: NDArray[np.void],
    page_of: NDArray[np.int32],
    pages: Ints,
    pages_used: int,
) -> tuple[int, int]:
    """Record until the pages run out. Returns the packets recorded and the pages now in use.

    While packets of one flow follow each other, its moments stay in the processor's registers.
    """
    done = np.uint64(0)
    end = np.uint64(len(flows))
    while done < end:
        if pages_used + _OCTAVES > len(pages):
            break
        flow = flows[done]
        row = moments[np.uint32(flow)]
        own_pages = page_of[np.uint32(flow)]
        if row["count"] == 0:
            row["origin_ps"] = row["min_ps"] = latencies_ps[done]
        first = done
        origin_ps = row["origin_ps"]
        min_ps = row["min_ps"]
        at_min = row["at_min"]
        max_ps = row["max_ps"]
        total = row["sum"]
        squares = row["squares"]
        while True:
            latency = latencies_ps[done]
            # A float's exponent is the octave, and its first mantissa bits are the bin.
            code = np.float64(max(latency, 1)).view(np.uint64) >> np.uint64(52 - _BIN_BITS)
            octave = (code >> np.uint64(_BIN_BITS)) - np.uint64(1023)
            if own_pages[octave] < 0:
                own_pages[octave] = pages_used
                pages_used += 1
            pages[np.uint32(own_pages[octave]), code & np.uint64(_BINS - 1)] += 1
            if latency < min_ps:
                min_ps = latency
                at_min = 0
            at_min += latency == min_ps
            max_ps = max(max_ps, latency)
            offset = np.float64(latency - origin_ps)
            total += offset
            squares += offset * offset
            done += np.uint64(1)
            if done == end or flows[done] != flow:
                break
        row["count"] += np.int64(done - first)
        row["min_ps"] = min_ps
        row["at_min"] = at_min
        row["max_ps"] = max_ps
        row["sum"] = total
        row["squares"] = squares
    return int(done), pages_used


def _quantiles_ps(
    moments: NDArray[np.void], page_of: NDArray[np.int32], pages: Ints, levels: Floats
) -> Floats:
    """[flows, levels], as `levels` is. They are interpolated between ranks as numpy.quantile does."""
    positions = levels * (moments["count"][:, None] - 1)
    ranks = np.hstack([np.floor(positions), np.ceil(positions)])
    latencies_ps = np.full(ranks.shape, np.nan)
    _fill_ranked(moments, page_of, pages, ranks.astype(np.int64), latencies_ps)
    below, above = np.split(latencies_ps, 2, axis=1)
    return below + (positions - np.floor(positions)) * (above - below)


@cached
@njit()
def _fill_ranked(
    moments: NDArray[np.void], page_of: NDArray[np.int32], pages: Ints, ranks: Ints, out_ps: Floats
) -> None:
    for flow in range(len(moments)):
        for column in range(ranks.shape[1] if moments[flow]["count"] else 0):
            out_ps[flow, column] = _ranked_ps(ranks[flow, column], moments[flow], page_of[flow], pages)


@register_jitable
def _ranked_ps(rank: int, row: np.void, page_of: NDArray[np.int32], pages: Ints) -> float:
    """The latency that `rank` packets lie below."""
    if rank < row["at_min"]:
        return float(row["min_ps"])
    left = row["count"] - 1 - rank  # most quantiles are in the tail, so count from the top
    if left == 0:
        return float(row["max_ps"])
    for octave in range(_OCTAVES - 1, -1, -1):
        for offset in range(_BINS - 1 if page_of[octave] >= 0 else -1, -1, -1):
            count = pages[page_of[octave], offset]
            if count > left:
                return min(
                    max(float(1 << octave) * (1 + (offset + 0.5) / _BINS), row["min_ps"]), row["max_ps"]
                )
            left -= count
    return math.nan


def bin_of(latencies_s: Floats) -> Ints:
    """The bin that `_record` gives each latency."""
    code = np.maximum(latencies_s * PS_PER_S, 1).view(np.int64) >> (52 - _BIN_BITS)
    return np.minimum(code - (1023 << _BIN_BITS), BINS_PER_FLOW - 1)


class LatencyHistograms:
    """One histogram for each of `flows` flows, numbered from 0."""

    def __init__(self, flows: int) -> None:
        self._moments = np.zeros(flows, _MOMENTS)
        self._page_of = np.full((flows, _OCTAVES), -1, np.int32)
        self._pages = np.zeros((flows + _OCTAVES, _BINS), np.int64)
        self._pages_used = 0

    @property
    def counts(self) -> Ints:
        return self._moments["count"].copy()

    @property
    def sums_s(self) -> Floats:
        moments = self._moments
        return (moments["sum"] + moments["origin_ps"].astype(np.float64) * moments["count"]) / PS_PER_S

    def squares_s2(self, origins_s: Floats) -> Floats:
        """For each flow, the summed squares of its latencies' distances from its origin."""
        moments = self._moments
        shift_ps = moments["origin_ps"] - origins_s * PS_PER_S
        return (
            moments["squares"] + shift_ps * (2 * moments["sum"] + shift_ps * moments["count"])
        ) / PS_PER_S**2

    def filled_bins(self) -> tuple[Ints, Ints]:
        """The bins that hold a packet, in order, as flow * BINS_PER_FLOW + bin; and their counts."""
        octaves = np.flatnonzero(self._page_of >= 0)
        pages = self._pages[self._page_of.ravel()[octaves]]
        page, offset = np.nonzero(pages)
        return octaves[page] * _BINS + offset, pages[page, offset]

    def quantiles_s(self, levels: Floats) -> Floats:
        """[flows, levels], at each flow's own levels."""
        return _quantiles_ps(self._moments, self._page_of, self._pages, levels) / PS_PER_S

    def to_frame(self) -> pd.DataFrame:
        """Rows of the histograms table."""
        bins = []
        counts = []
        for pages in self._page_of:
            octaves = np.flatnonzero(pages >= 0)
            page, offset = np.nonzero(self._pages[pages[octaves]])
            bins.append(octaves[page] * _BINS + offset)
            counts.append(self._pages[pages[octaves[page]], offset])
        frame = pd.DataFrame(self._moments).assign(flow_number=np.arange(len(bins)))
        return frame.assign(bins=pd.Series(bins, dtype=object), counts=pd.Series(counts, dtype=object))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "LatencyHistograms":
        """Flow k is the frame's row k."""
        histograms = cls(len(frame))
        for name in _MOMENTS.names or ():
            histograms._moments[name] = frame[name]
        pages = [np.zeros((0, _BINS), np.int64)]
        for flow, (bins, counts) in enumerate(zip(frame["bins"], frame["counts"], strict=True)):
            octaves, page = np.unique(bins // _BINS, return_inverse=True)
            histograms._page_of[flow, octaves] = histograms._pages_used + np.arange(len(octaves))
            histograms._pages_used += len(octaves)
            pages.append(np.zeros((len(octaves), _BINS), np.int64))
            pages[-1][page, bins % _BINS] = counts
        histograms._pages = np.concatenate(pages)
        return histograms

    def record(self, flows: NDArray[np.int32], latencies_ps: Ints) -> None:
        while len(flows):
            done, self._pages_used = _record(
                flows, latencies_ps, self._moments, self._page_of, self._pages, self._pages_used
            )
            flows = flows[done:]
            latencies_ps = latencies_ps[done:]
            if len(flows):
                self._pages.resize((len(self._pages) * 5 // 4 + _OCTAVES, _BINS), refcheck=False)

    def add(self, other: "LatencyHistograms") -> None:
        """Count the other's packets too."""
        own = self._moments
        theirs = other._moments
        unseen = own["count"] == 0
        own["origin_ps"][unseen] = theirs["origin_ps"][unseen]
        own["min_ps"][unseen] = theirs["min_ps"][unseen]
        shift_ps = (theirs["origin_ps"] - own["origin_ps"]).astype(np.float64)
        own["squares"] += theirs["squares"] + shift_ps * (2 * theirs["sum"] + shift_ps * theirs["count"])
        own["sum"] += theirs["sum"] + shift_ps * theirs["count"]
        least_ps = np.where(theirs["count"] > 0, np.minimum(own["min_ps"], theirs["min_ps"]), own["min_ps"])
        own["at_min"] = np.where(own["min_ps"] == least_ps, own["at_min"], 0)
        own["at_min"] += np.where(theirs["min_ps"] == least_ps, theirs["at_min"], 0)
        own["min_ps"] = least_ps
        own["max_ps"] = np.maximum(own["max_ps"], theirs["max_ps"])
        own["count"] += theirs["count"]
        used = other._page_of >= 0
        new = used & (self._page_of < 0)
        self._page_of[new] = self._pages_used + np.arange(new.sum())
        self._pages_used += int(new.sum())
        self._pages.resize((max(len(self._pages), self._pages_used), _BINS), refcheck=False)
        self._pages[self._page_of[used]] += other._pages[other._page_of[used]]

    def pooled(self, groups: Ints) -> "LatencyHistograms":
        """A histogram for each group, from those of its flows. A group's flows follow each other."""
        pooled = LatencyHistograms(int(groups[-1]) + 1)
        ranks = np.arange(len(groups)) - np.searchsorted(groups, groups)
        for rank in range(ranks.max() + 1):
            layer = LatencyHistograms(len(pooled._moments))
            layer._pages = self._pages
            layer._moments[groups[ranks == rank]] = self._moments[ranks == rank]
            layer._page_of[groups[ranks == rank]] = self._page_of[ranks == rank]
            pooled.add(layer)
        return pooled

    def statistics(self) -> pd.DataFrame:
        """A row per flow: the latencies, `variance_s2` and `packets`. Null where no packet arrived."""
        return pd.DataFrame(self.statistics_by_name() | {"packets": self.counts})

    def statistics_by_name(self) -> dict[str, Floats]:
        """Return each flow's latencies and `variance_s2`. NaN where no packet arrived."""
        moments = self._moments
        count = np.where(moments["count"] > 0, moments["count"], np.nan)
        shift_ps = moments["sum"] / count
        levels = np.array([0, *QUANTILES.values(), 1])
        quantiles_s = self.quantiles_s(np.tile(levels, (len(moments), 1)))
        return {
            "mean_s": (moments["origin_ps"] + shift_ps) / PS_PER_S,
            **dict(zip(["min_s", *QUANTILES, "max_s"], quantiles_s.T, strict=True)),
            "variance_s2": np.maximum(moments["squares"] / count - shift_ps**2, 0) / PS_PER_S**2,
        }

    def distribution(self, flows: Ints | None = None) -> pd.DataFrame:
        """`quantile` and `latency_s` of the packets of `flows` (all by default), as far as they reach."""
        flows = np.arange(len(self._moments)) if flows is None else flows
        flows = flows[self._moments["count"][flows] > 0]
        moments = self._moments[flows]
        pooled = np.zeros(1, _MOMENTS)
        if len(flows):
            low = moments["min_ps"].min()
            pooled["count"] = moments["count"].sum()
            pooled["min_ps"] = low
            pooled["max_ps"] = moments["max_ps"].max()
            pooled["at_min"] = moments["at_min"][moments["min_ps"] == low].sum()
        pages = np.array([self._pages[column[column >= 0]].sum(axis=0) for column in self._page_of[flows].T])
        levels = HDR_QUANTILES[pooled["count"] * (1 - HDR_QUANTILES) >= 1]
        (latency_ps,) = _quantiles_ps(pooled, np.arange(_OCTAVES, dtype=np.int32)[None], pages, levels[None])
        return pd.DataFrame({"quantile": levels, "latency_s": latency_ps / PS_PER_S})
