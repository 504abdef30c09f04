"""From the reduced files to labels and gamma fits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from hopcast.base.errors import some
from hopcast.base.files import StrPath
from hopcast.base.logs import warn
from hopcast.datasets.raw_hvnet.reduce import has_sound_gaps
from hopcast.datasets.sim2hw_files import hvnet_shard, read_network, read_published_gamma
from hopcast.measure.reduction import fit_gamma
from hopcast.network.model import Network
from hopcast.network.shard_data import ShardData
from hopcast.tables.histogram import LatencyHistograms
from hopcast.tables.histogram_table import HISTOGRAMS
from hopcast.tables.latency_tables import FLOW_STATISTICS, LatencyTables


def _reduced(paths: Sequence[StrPath]) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in paths:
        rows = HISTOGRAMS.read(path)
        yield Path(path).stem, rows.assign(flow=[f"f{number}" for number in rows["flow_number"]])


def raw_labels(paths: Sequence[StrPath]) -> LatencyTables:
    """Loss stays null: the files list only the packets that arrived."""
    parts = []
    source = ""
    for network, rows in _reduced(paths):
        source = rows.attrs["source"]
        if len(rows):
            histograms = LatencyHistograms.from_frame(rows)
            statistics = FLOW_STATISTICS.conform(
                histograms.statistics().assign(network=network, flow=rows["flow"])
            )
            parts.append(LatencyTables(statistics, histograms.distribution().assign(network=network), source))
    return LatencyTables.concat(parts, source)


def read_raw_hvnet(downloads: StrPath, paths: Sequence[StrPath]) -> ShardData:
    """The networks that were measured, with gamma fits of our own.

    A rate that has no sound gaps gets the fit that Sim2HW's authors made from the same packets.
    """
    networks: list[Network] = []
    unsound: list[str] = []
    left_out = {}
    samples = defaultdict(list)
    for name, rows in _reduced(paths):
        network = read_network(downloads, name)
        rates = {flow.name: flow.rate_bps for flow in network.flows}
        if rows.empty:
            left_out[name] = "every repeat of its measurement failed"
        elif differing := sorted(set(rates) ^ set(rows["flow"])):
            left_out[name] = f"its measurement and its description disagree on flow {some(differing)}"
        elif not has_sound_gaps(rows):
            networks.append(network)
            unsound.append(name)
        else:
            networks.append(network)
            for flow, count, gaps_s in zip(
                rows["flow"], rows["gap_count"], rows["sampled_gaps_s"], strict=True
            ):
                samples[rates[flow]].append((count, gaps_s))
    fits = fit_gamma(samples)
    fitted = "fitted to HVNet's packets"
    if unsound:
        unfitted = {round(flow.rate_bps) for network in networks for flow in network.flows}
        unfitted -= {round(rate_bps) for rate_bps in samples}
        published = read_published_gamma(downloads)
        fits = pd.concat([fits, published[published["rate_bps"].round().isin(unfitted)]], ignore_index=True)
        fitted += f", by Sim2HW's authors for {len(unfitted)} of {len(fits)} rates"
        warn(
            f"the gaps of {some(unsound)} in {Path(paths[0]).parent} are not used, because hopcast 0.2 took "
            f"them in the wrong order. Their latencies are right. The gamma distributions are {fitted}. "
            "To fit a network's own gaps, move its file away: the next run then downloads about 3 GB for it."
        )
    fits.attrs["source"] = fitted
    return hvnet_shard(networks, left_out, raw_labels(paths), fits)
