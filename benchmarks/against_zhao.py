"""`hopcast bound` against the bounds that Zhao, Pop and Craciunas published for 13 networks with gates.

    python benchmarks/against_zhao.py CHECKOUT [--tries 200]

Their paper is "Worst-Case Latency Analysis for IEEE 802.1Qbv Time Sensitive Networks Using Network Calculus"
(IEEE Access, 2018). CHECKOUT holds github.com/davidalain/DNC-EthernetTSN_ieee_trans_on_comm_code at commit
08e2a98, which has those networks and bounds as Nascimento, Bondorf and Campelo adapted them. As there, links
have 1 Gbit/s, frames have no overhead, switches take no time, and a flow may send at any phase.
"""

import argparse
import math
import re
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

import pandas as pd
from worst_case_search.adversary import hunt

from hopcast.bounds.guarantees import guarantees
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr

CASES = "dataset/*1000BASE-TX/*/*/in"
RESULTS = "src/org/networkcalculus/dnc/ethernet/tsn/results/AnalysesResultPaperAccess2018.java"
# The paper has bounds for this flow alone.
FLOW = "tt11"
HIGHEST_PRIORITY = 7
# The two ends of a link, each with the number of its port, as in `ES1.0,SW1.0`.
HOP = re.compile(r"(\w+)\.\d+,(\w+)\.\d+")


class Window(NamedTuple):
    opens_us: int
    closes_us: int
    period_us: int
    priority: int

    def is_open(self, time_us: int) -> bool:
        return (time_us - self.opens_us) % self.period_us < self.closes_us - self.opens_us


def gate_list(windows: list[Window]) -> tuple[GateEntry, ...]:
    """Return one list for windows that may overlap, and that each have a period of their own."""
    cycle_us = math.lcm(*(window.period_us for window in windows))
    edges_us = {
        edge_us
        for window in windows
        for first_us in (window.opens_us, window.closes_us)
        for edge_us in range(first_us % window.period_us, cycle_us, window.period_us)
    }
    entries = []
    for start_us, end_us in pairwise(sorted(edges_us | {0, cycle_us})):
        queues = {HIGHEST_PRIORITY - window.priority for window in windows if window.is_open(start_us)}
        entries.append(GateEntry((end_us - start_us) / 1e6, tuple(sorted(queues))))
    return tuple(entries)


def read_links(path: Path) -> list[Link]:
    """In the file, each link's line is followed by a line for each of its windows."""
    windows: dict[tuple[str, str], list[Window]] = {}
    for line in data_lines(path):
        if hop := HOP.fullmatch(line):
            of_link = windows[hop[1], hop[2]] = []
        else:
            of_link.append(Window(*map(int, line.split())))
    return [
        Link(*ends, 1e9, framing="none", scheduler="sp", queues=(Queue(),) * 8, gates=gate_list(own))
        for ends, own in windows.items()
    ]


def data_lines(path: Path) -> list[str]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8").splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def read_case(folder: Path) -> Network:
    paths = {}
    for line in data_lines(folder / "vls.txt"):
        hops = HOP.findall(line)
        paths[line.split()[0]] = (hops[0][0], *(target for _, target in hops))
    flows = []
    for line in data_lines(folder / "msg.txt"):
        name, size_bytes, _, path, _, priority, period_us, _ = line.split(", ")
        bits = 8 * int(size_bytes)
        rate_bps = 1e6 * bits / int(period_us)
        group = HIGHEST_PRIORITY - int(priority)
        flows.append(Flow(name, paths[path], rate_bps, bits, Cbr(is_periodic=True), traffic_class=group))
    links = read_links(folder / "historySCHED1.txt")
    nodes = dict.fromkeys(end for link in links for end in (link.source, link.target))
    return Network(folder.parent.name, tuple(map(Node, nodes)), tuple(links), tuple(flows))


def published_bounds_us(checkout: Path) -> dict[str, float]:
    text = (checkout / RESULTS).read_text(encoding="utf-8")
    found = re.findall(rf'"(\d-\d)", "{FLOW}", Key\.TFA_DELAY_BOUND, ([\d.]+)', text)
    return {case: float(bound_us) for case, bound_us in found}


def bounds_and_latencies_us(network: Network, tries: int) -> pd.DataFrame:
    """Return by flow its `bound`, and its `longest` latency in a search for the worst case of `FLOW`."""
    bounds_s = guarantees([network]).flows.set_index("flow")["bound_s"]
    seen = hunt(network, bounds_s.index.get_loc(FLOW), tries, Random(0))
    return 1e6 * pd.DataFrame({"bound": bounds_s, "longest": seen.longest_s})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--tries", type=int, default=200, help="of the search, for each network")
    options = parser.parse_args()
    published_us = pd.Series(published_bounds_us(options.checkout))
    networks = map(read_case, sorted(options.checkout.glob(CASES)))
    flows = pd.concat({each.name: bounds_and_latencies_us(each, options.tries) for each in networks})

    table = flows.xs(FLOW, level="flow").assign(published=published_us)
    table["bound / longest"] = table["bound"] / table["longest"]
    table["bound / published"] = table["bound"] / table["published"]
    print(f"flow {FLOW}, in µs:", table.round(2).to_string(), sep="\n")
    print("medians:", table.filter(like="/").median().round(2).to_string(), sep="\n")
    unsound = flows[~(flows["longest"] <= flows["bound"] + 1e-3)]
    print(f"flows with no bound, or a latency above it: {len(unsound)} of {len(flows)}")
    raise SystemExit(not unsound.empty)


if __name__ == "__main__":
    main()
