"""Packets, reduced to a histogram and a sample of gaps for each flow; and gamma fits of the gaps."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from hopcast.base.arrays import Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.base.seeds import stream
from hopcast.formats.gamma_fits import GAMMA
from hopcast.tables.histogram import LatencyHistograms

SAMPLED_GAPS = 10_000
GAPS_PER_RATE = 10_000


class GapSample:
    """A uniform sample of one flow's inter-send times: those that drew the lowest random keys."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.count = 0
        self.gaps_s: Floats = np.empty(0)
        self._keys: Floats = np.empty(0)
        self._last_ns: Ints = np.empty(0, np.int64)
        self._rng = rng

    def add(self, sent_ns: Ints) -> None:
        """The flow's next send times, in ascending order."""
        gaps_ns = np.diff(sent_ns, prepend=self._last_ns)
        if (gaps_ns < 0).any():
            raise ValueError("gaps need the send times in ascending order")
        gaps_ns = gaps_ns[gaps_ns > 0]
        self._last_ns = sent_ns[-1:].copy()
        self.count += len(gaps_ns)
        keys = self._rng.random(len(gaps_ns))
        lucky = keys < (self._keys[-1] if len(self._keys) == SAMPLED_GAPS else 1)
        if lucky.any():
            keys = np.append(self._keys, keys[lucky])
            gaps_s = np.append(self.gaps_s, gaps_ns[lucky] / 1e9)
            kept = np.argsort(keys, kind="stable")[:SAMPLED_GAPS]
            self._keys = keys[kept]
            self.gaps_s = gaps_s[kept]


class Reduction:
    def __init__(self, network: str, flows: int) -> None:
        self.histograms = LatencyHistograms(flows)
        self._network = network
        self._samples: dict[int, GapSample] = {}

    def add(self, flows: NDArray[np.integer], sent_ns: Ints, latency_ns: Ints) -> None:
        """Packets in the order of sending. A lost one has a negative latency."""
        arrived = latency_ns > 0
        self.histograms.record(flows[arrived].astype(np.int32), latency_ns[arrived] * 1000)
        by_flow = np.split(sent_ns[np.argsort(flows, kind="stable")], np.cumsum(np.bincount(flows))[:-1])
        for flow, times_ns in enumerate(by_flow):
            if len(times_ns):
                if flow not in self._samples:
                    self._samples[flow] = GapSample(stream(0, "gaps", self._network, flow))
                self._samples[flow].add(times_ns)

    def rows(self) -> pd.DataFrame:
        """Of the histograms table, for the flows that sent a packet."""
        seen = sorted(self._samples)
        frame = self.histograms.to_frame().iloc[seen].reset_index(drop=True)
        gaps = pd.Series([self._samples[flow].gaps_s for flow in seen], dtype=object)
        return frame.assign(gap_count=[self._samples[flow].count for flow in seen], sampled_gaps_s=gaps)


def fit_gamma(samples: Mapping[float, Sequence[tuple[int, Floats]]]) -> pd.DataFrame:
    """Maximum likelihood with location 0, on a uniform sample of all the gaps of each rate's flows.

    `samples` has, for each flow of a rate, its number of gaps and a sample of them in random order.
    """
    rows = []
    for rate_bps, flows in sorted(samples.items()):
        counts = np.array([count for count, _ in flows])
        if counts.sum() < 2:
            raise HopcastError(f"the flows of {rate_bps:g} bit/s sent too few packets for a gamma fit")
        if counts.sum() > GAPS_PER_RATE:
            counts = stream(0, "gamma", round(rate_bps)).multinomial(GAPS_PER_RATE, counts / counts.sum())
        gaps_s = np.concatenate([sample[:count] for (_, sample), count in zip(flows, counts, strict=True)])
        if gaps_s.std() < 1e-6 * gaps_s.mean():
            raise HopcastError(f"the flows of {rate_bps:g} bit/s send at constant gaps, which no gamma fits")
        shape, _, scale_s = stats.gamma.fit(gaps_s, floc=0)
        rows.append((rate_bps, shape, scale_s))
    return GAMMA.conform(pd.DataFrame(rows, columns=GAMMA.columns))
