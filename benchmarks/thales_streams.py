"""Thales's 241 TSN streams, from the ECRTS 2025 industrial challenge, in `tsn-2025/` of the mirror."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr

STREAMS = "tsn-2025/TSN_Streams.txt"
# By the challenge's traffic class, of which 7 is the highest: the deadline in periods.
DEADLINES = {7: 0.5, 6: 1, 5: 1, 4: 2, 3: 2, 2: 2}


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
