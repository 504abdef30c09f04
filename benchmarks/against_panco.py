"""`hopcast bound` against panco on Thales's 241 TSN streams, and its time for ten times as many.

panco_bounds_us.csv has the best bounds that Anne Bouillard's panco (commit b37082c) gave for them: total flow
analysis under non-preemptive strict priority with line shaping, with 20 B on each frame and no other delay.
"""

import time
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from public_data import mirrored
from thales_streams import STREAMS, network_of, read_streams

from hopcast.bounds.bounds_table import GUARANTEED
from hopcast.bounds.guarantees import guarantees
from hopcast.network.model import Network

PANCO = Path(__file__).with_name("panco_bounds_us.csv")
COPIES = 10
EVERY_FAR_STREAM = 10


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
    network = read_streams(mirrored(STREAMS))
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
