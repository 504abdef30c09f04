"""The completion times and slowdowns of a run's transfers, in memory that does not grow with their number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network.model import Network
from hopcast.simulate.engine.layout import Records
from hopcast.tables.histogram import PS_PER_S, LatencyHistograms
from hopcast.tables.transfer_statistics import (
    ALL_SIZES,
    COMPLETION,
    MEASURES,
    SIZE_CLASSES,
    SUMMARIES,
    SizeRange,
    TransferStatistic,
)

# A histogram takes times, so a slowdown of 1 is kept as this time.
SLOWDOWN_UNIT_S = 1e-6
NO_BAND = -1


def unit_s(measure: str) -> float:
    return 1.0 if measure == COMPLETION else SLOWDOWN_UNIT_S


@dataclass(frozen=True)
class Bands:
    """A band is the transfers of one flow in one range of sizes. It has a histogram for each measure."""

    ranges: list[SizeRange]
    """All sizes, the size classes, and the ranges that the SLOs name."""
    numbers: Ints
    """[ranges, flows], with `NO_BAND` where a flow has no such transfers or no use for that range."""
    flows: Ints
    """Of each band."""
    shares: Floats
    """Of its flow's transfers."""
    is_listed: Flags
    """By flow."""

    @classmethod
    def of(cls, network: Network) -> "Bands":
        found: list[tuple[SizeRange, int, float]] = []
        for index, flow in network.transfer_flows.items():
            assert flow.transfers
            limited = filter(None, (TransferStatistic.named(name) for name, _ in flow.slo))
            for sizes in dict.fromkeys([ALL_SIZES, *SIZE_CLASSES, *(each.sizes for each in limited)]):
                if (share := flow.transfers.distribution.share_between(*sizes)) > 0:
                    found.append((sizes, index, share))
        ranges = list(dict.fromkeys(sizes for sizes, _, _ in found))
        numbers = np.full((len(ranges), len(network.flows)), NO_BAND)
        for number, (sizes, index, _) in enumerate(found):
            numbers[ranges.index(sizes), index] = number
        _, flows, shares = zip(*found, strict=True)
        is_listed = np.array([bool(flow.transfers and flow.transfers.listed) for flow in network.flows])
        return cls(ranges, numbers, np.array(flows), np.array(shares), is_listed)

    @property
    def row_count(self) -> int:
        """The histograms have the bands' completion times, and then their slowdowns."""
        return len(MEASURES) * len(self.flows)

    def by_flow(self, of_rows: Floats, measure: str, sizes: SizeRange, missing: float = np.nan) -> Floats:
        """Return each flow's entry of an array over the histograms."""
        if sizes not in self.ranges:
            return np.full(self.numbers.shape[1], missing)
        bands = self.numbers[self.ranges.index(sizes)]
        return np.where(bands == NO_BAND, missing, of_rows[MEASURES.index(measure) * len(self.flows) + bands])

    def record(self, histograms: LatencyHistograms, ended: Records) -> None:
        over_bytes, up_to_bytes = np.transpose(self.ranges)[:, :, None]
        size_bytes = ended["size_bits"] / 8
        numbers = self.numbers[:, ended["flow"]]
        ranges, transfers = np.nonzero(
            (numbers != NO_BAND) & (over_bytes < size_bytes) & (size_bytes <= up_to_bytes)
        )
        bands = numbers[ranges, transfers].astype(np.int32)
        completion_ps = np.maximum(ended["completion_ps"], 1)[transfers]
        slowdown_ps = (
            completion_ps / np.maximum(ended["idle_ps"][transfers], 1) * (SLOWDOWN_UNIT_S * PS_PER_S)
        )
        histograms.record(bands, completion_ps)
        histograms.record(
            bands + np.int32(len(self.flows)), np.rint(slowdown_ps.clip(max=2**62)).astype(np.int64)
        )


class Completions:
    """Of the transfers that start while a run counts."""

    def __init__(self, bands: Bands, warm_up_ps: int) -> None:
        self.bands = bands
        self.finished = LatencyHistograms(bands.row_count)
        self.unfinished = LatencyHistograms(bands.row_count)
        """With the least that each would have taken."""
        self.longest_s = 0.0
        self.bits = 0.0
        """Without the lists, which begin after the warm-up."""
        self.outlasting_bits = 0.0
        """The part of those `bits` that comes later after its transfer's start than the warm-up is long."""
        self._warm_up_ps = warm_up_ps

    def add(self, ended: Records, is_finished: bool) -> None:
        if not len(ended):
            return
        self.bands.record(self.finished if is_finished else self.unfinished, ended)
        ended = ended[~self.bands.is_listed[ended["flow"]]]
        completion_ps = np.maximum(ended["completion_ps"], 1)
        self.longest_s = max(self.longest_s, completion_ps.max(initial=0) / PS_PER_S)
        self.bits += float(ended["size_bits"].sum(dtype=np.float64))
        self.outlasting_bits += float(ended["size_bits"] @ (1 - self._warm_up_ps / completion_ps).clip(min=0))

    def statistics(self, sizes: SizeRange = ALL_SIZES) -> pd.DataFrame:
        """Return a row for each flow, which is null without transfers. An unfinished one takes for ever."""
        finished = self.finished.counts
        unfinished = self.unfinished.counts
        summaries = {"mean": np.where(unfinished > 0, np.inf, self.finished.statistics_by_name()["mean_s"])}
        for summary in (*SUMMARIES[1:], "max"):
            levels = (
                TransferStatistic(COMPLETION, summary).level
                * (finished + unfinished)
                / np.maximum(finished, 1e-9)
            )
            values = self.finished.quantiles_s(levels.clip(max=1)[:, None])[:, 0]
            summaries[summary] = np.where(levels > 1, np.inf, values)
        counts = {"transfers": finished + unfinished, "transfers_unfinished": unfinished}
        columns = {
            name: self.bands.by_flow(own.astype(np.float64), COMPLETION, sizes)
            for name, own in counts.items()
        }
        for measure in MEASURES:
            for summary, values in summaries.items():
                name = TransferStatistic(measure, summary).name
                columns[name] = self.bands.by_flow(values / unit_s(measure), measure, sizes)
        return pd.DataFrame(columns)
