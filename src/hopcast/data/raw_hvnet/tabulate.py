"""From the reduced files to labels and gamma fits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from hopcast.data.reduction import fit_gamma
from hopcast.data.sim2hw import read_network, write_measured_networks
from hopcast.errors import some
from hopcast.files import StrPath
from hopcast.histogram import LatencyHistograms
from hopcast.histogram_table import HISTOGRAMS
from hopcast.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.network.model import Network


def _reduced(paths: Sequence[StrPath]) -> Iterator[tuple[str, pd.DataFrame]]:
    for path in paths:
        rows = HISTOGRAMS.read(path)
        yield Path(path).stem, rows.assign(flow=[f"f{number}" for number in rows["flow_number"]])


def raw_labels(paths: Sequence[StrPath]) -> LatencyTables:
    """Loss stays null: the files list only the packets that arrived."""
    parts, source = [], ""
    for network, rows in _reduced(paths):
        source = rows.attrs["source"]
        if len(rows):
            histograms = LatencyHistograms.from_frame(rows)
            statistics = FLOW_STATISTICS.conform(
                histograms.statistics().assign(network=network, flow=rows["flow"])
            )
            parts.append(LatencyTables(statistics, histograms.distribution().assign(network=network), source))
    return LatencyTables.concat(parts, source)


def import_raw_hvnet(downloads: StrPath, paths: Sequence[StrPath], folder: StrPath) -> None:
    """Write the tables of the networks that were measured, with gamma fits of our own."""
    networks: list[Network] = []
    left_out, samples = {}, defaultdict(list)
    for name, rows in _reduced(paths):
        network = read_network(downloads, name)
        rates = {flow.name: flow.rate_bps for flow in network.flows}
        if rows.empty:
            left_out[name] = "every repeat of its measurement failed"
        elif differing := sorted(set(rates) ^ set(rows["flow"])):
            left_out[name] = f"its measurement and its description disagree on flow {some(differing)}"
        else:
            networks.append(network)
            for flow, count, gaps_s in zip(
                rows["flow"], rows["gap_count"], rows["sampled_gaps_s"], strict=True
            ):
                samples[rates[flow]].append((count, gaps_s))
    write_measured_networks(networks, left_out, fit_gamma(samples), "fitted to HVNet's packets", folder)
