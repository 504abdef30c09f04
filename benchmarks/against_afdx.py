"""Multicast in `hopcast bound` against a total flow analysis of six AFDX networks.

    python benchmarks/against_afdx.py SAMPLES [--tries 20]

SAMPLES is the folder `samples` of github.com/lialittis/BE_AFDX at commit f41e69e. It has networks in WOPANet
XML, and for some a file NAME_res.xml with the loads and bounds that its own script found.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from worst_case_search.adversary import hunt

from hopcast.bounds.guarantees import guarantees
from hopcast.formats.readers import read_cases
from hopcast.network.model import Network

# The search aims at so many receivers of a network. Its runs time all the others too.
VICTIMS = 5
# The script takes every flow to have this period when it sums the loads.
THEIR_PERIOD_S = 1e-3


def their_loads_bps(network_file: Path, results: ElementTree.ElementTree) -> dict[tuple[str, str], float]:
    ends = {
        link.attrib["name"]: (link.attrib["from"], link.attrib["to"])
        for link in ElementTree.parse(network_file).iter("link")
    }
    loads_bps = {}
    for edge in results.iter("edge"):
        source, target = ends[edge.attrib["name"]]
        for usage in edge:
            way = (source, target) if usage.attrib["type"] == "direct" else (target, source)
            loads_bps[way] = 1e3 * float(usage.attrib["value"])
    return loads_bps


def equal_loads(network: Network, theirs_bps: dict[tuple[str, str], float]) -> int:
    """Return on how many links both agree, if each flow sends its largest frame with their period."""
    flows = [
        replace(
            flow, rate_bps=flow.largest_bits / THEIR_PERIOD_S, packet_size_bits=flow.largest_bits, size_mix=()
        )
        for flow in network.flows
    ]
    ours_bps = replace(network, flows=tuple(flows)).link_loads_bps()
    return int(np.isclose(ours_bps, [theirs_bps[link.source, link.target] for link in network.links]).sum())


def compared(results_file: Path, tries: int) -> dict[str, float]:
    network_file = results_file.with_name(results_file.name.replace("_res", ""))
    (case,) = read_cases(network_file)
    network = case.network
    results = ElementTree.parse(results_file)
    by_receiver_s = {
        (flow.attrib["name"], target.attrib["name"]): float(target.attrib["value"]) / 1e6
        for flow in results.iter("flow")
        for target in flow
    }
    theirs_s = np.array([by_receiver_s[flow.multicast or flow.name, flow.path[-1]] for flow in network.flows])
    ours_s = guarantees([network]).flows["bound_s"].to_numpy()
    rng = Random(0)
    victims = rng.sample(range(len(ours_s)), min(VICTIMS, len(ours_s)))
    longest_s = np.max([hunt(network, victim, tries, rng).longest_s for victim in victims], axis=0)
    return {
        "receivers": len(ours_s),
        "links": len(network.links),
        "equal loads": equal_loads(network, their_loads_bps(network_file, results)),
        "ours / theirs, median": np.median(ours_s / theirs_s),
        "largest": np.max(ours_s / theirs_s),
        "ours / longest, median": np.median((ours_s / longest_s)[victims]),
        "violations": int((longest_s > ours_s + 1e-9).sum()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("--tries", type=int, default=20, help="of the search, for each receiver")
    options = parser.parse_args()
    files = sorted(options.samples.glob("*_res.xml"))
    rows = {path.stem.removesuffix("_res"): compared(path, options.tries) for path in files}
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(2).to_string())
    raise SystemExit(bool(table["violations"].any()))


if __name__ == "__main__":
    main()
