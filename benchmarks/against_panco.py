"""`hopcast bound` against panco on Thales's 241 TSN streams, and its time for ten times as many.

The streams are those of the ECRTS 2025 industrial challenge, in `tsn-2025/` of the mirror.
panco_bounds_us.csv has the best bounds that Anne Bouillard's panco (commit b37082c) gave for them: total flow
analysis under non-preemptive strict priority with line shaping, with 20 B on each frame and no other delay.
"""

import re
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from public_data import mirrored

from hopcast.bounds.bounds_table import GUARANTEED
from hopcast.bounds.guarantees import guarantees
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr

PANCO = Path(__file__).with_name("panco_bounds_us.csv")
# By the challenge's traffic class, of which 7 is the highest: the deadline in periods.
DEADLINES = {7: 0.5, 6: 1, 5: 1, 4: 2, 3: 2, 2: 2}
COPIES = 10
EVERY_FAR_STREAM = 10


def network_of(name: str, flows: list[Flow]) -> Network:
    hops = dict.fromkeys(hop for flow in flows for hop in pairwise(flow.path))
    links = tuple(Link(*hop, 1e9, framing="ethernet", scheduler="sp", queues=(Queue(),) * 8) for hop in hops)
    nodes = dict.fromkeys(node for hop in hops for node in hop)
    return Network(name, tuple(map(Node, nodes)), links, tuple(flows))


def read_streams(path: Path) -> Network:
    streams: dict[str, dict[str, str]] = {}
    for name, key, value in re.findall(r"(?m)^(\w+)\.(\w+) = (.+?)\s*$", path.read_text(encoding="utf-8")):
        streams.setdefault(name, {})[key] = value
    flows = []
    for name, keys in streams.items():
        period_s = int(keys["period"]) / 1e9
        sizes_bits = sorted({8 * int(keys["minFrameSize"]), 8 * int(keys["maxFrameSize"])})
        group = int(keys["trafficClass"].removeprefix("TC"))
        mean_bits = float(np.mean(sizes_bits))
        flows.append(
            Flow(
                name,
                tuple(keys["path"].split()),
                mean_bits / period_s,
                mean_bits,
                Cbr(is_periodic=True),
                tuple((bits, 1 / len(sizes_bits)) for bits in sizes_bits),
                traffic_class=7 - group,
                slo=(("max_s", DEADLINES[group] * period_s),) if group in DEADLINES else (),
            )
        )
    return network_of("thales", flows)


def ring_of_copies(network: Network) -> Network:
    """Every tenth stream ends in the next copy, so that all copies feed each other in one cycle."""
    graph = nx.Graph()
    for copy in range(COPIES):
        graph.add_edges_from((f"{copy}.{link.source}", f"{copy}.{link.target}") for link in network.links)
        graph.add_edge(f"{copy}.SW4", f"{(copy + 1) % COPIES}.SW5")
    flows = []
    for copy in range(COPIES):
        for number, flow in enumerate(network.flows):
            path = [f"{copy}.{node}" for node in flow.path]
            if number % EVERY_FAR_STREAM == 0:
                path = nx.shortest_path(graph, path[0], f"{(copy + 1) % COPIES}.{flow.path[-1]}")
            flows.append(replace(flow, name=f"{copy}.{flow.name}", path=tuple(path)))
    return network_of("ring", flows)


def timed(network: Network) -> tuple[pd.DataFrame, str]:
    start = time.process_time()
    table = guarantees([network]).flows.set_index("flow")
    cpu_s = time.process_time() - start
    proved = f"{(table['verdict'] == GUARANTEED).sum():,} of {table['verdict'].count():,} deadlines proved"
    bounded = f"{np.isfinite(table['bound_s']).sum():,} bounded"
    return table, f"{len(table):,} streams: {bounded}, {proved}, {cpu_s:.2f} CPU s"


def main() -> None:
    network = read_streams(mirrored("tsn-2025/TSN_Streams.txt"))
    table, summary = timed(network)
    panco_s = pd.read_csv(PANCO, index_col="stream")["bound_us"] / 1e6
    ratios = table["bound_s"] / panco_s
    print(summary)
    print(f"panco proves {(panco_s <= table['deadline_s'].reindex(panco_s.index)).sum()}")
    print(
        f"median bound: {1e6 * table['bound_s'].median():.0f} µs, and panco's {1e6 * panco_s.median():.0f} µs"
    )
    print(f"bound over panco's: median {ratios.median():.3f}, highest {ratios.max():.3f}")
    print(timed(ring_of_copies(network))[1])


if __name__ == "__main__":
    main()
