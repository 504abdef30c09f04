"""A network as commands for `ip` and `tc`, and what the kernel cannot express.

Each node is a namespace, and each link a veth pair with a token bucket at its sending end. One more namespace
sends all traffic, over an unshaped veth to each flow's first node. A flow has an address of its own, which is
routed along its path.
"""

import math
from ipaddress import IPv4Address
from itertools import pairwise
from typing import Any

from hopcast.base.errors import HopcastError
from hopcast.network import features
from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.features import Coverage, parts_in_use
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.network.traffic import TRAFFIC_MODELS
from hopcast.simulate.overload import Overload

MAX_NODES = 200
MAX_LINKS = 1000
MAX_FLOWS = 2000
MAX_HOPS = 200
MIN_PACKET_BYTES = 4
MAX_PACKET_BYTES = 65_000
MIN_RATE_BPS = 1e4
MAX_RATE_BPS = 1e10
# A veth and a forwarding take about this long by themselves.
NEGLIGIBLE_DELAY_S = 1e-6
# A bucket holds one packet and this much time more. With less, late timers would cost the link its rate.
BURST_S = 200e-6
UNLIMITED_PACKETS = 100_000
# What a queueing discipline counts of a packet besides its payload: Ethernet, IPv4 and UDP headers.
KERNEL_HEADER_BYTES = 42
SENDER = 0
# Every interface has this hardware address, and knows its peer beforehand, so no ARP is needed.
_MAC = "02:00:00:00:00:01"
GATEWAY = "169.254.0.1"
_FIRST_ADDRESS = IPv4Address("10.1.0.1")
SENDER_ADDRESS = "10.0.0.1"

# The simulator's own sources make the packets, so any traffic will do that does not react to the network.
COVERAGE = Coverage(
    features.DELAYS  # up to NEGLIGIBLE_DELAY_S
    | features.FRAMINGS
    | features.QUEUES
    | features.ONE_PLACEMENT
    | features.SHAPERS
    | features.schedulers("fifo")
    | features.traffic_kinds(*(kind for kind, model in TRAFFIC_MODELS.items() if model.next_packet))
    | {"flow.traffic.*", "flow.size_mix"}
)
_WHY_NOT = {
    "flow.clock": "give its flows an offset instead",
    "flow.traffic": "it sends only packets whose times are known beforehand",
    features.TRANSFERS: "it sends only packets whose times are known beforehand",
    "link.idle_slopes_bps": "only fifo is built",
    "link.scheduler": "only fifo is built",
    "link.loss": "a veth loses nothing",
}


def _obstacle(network: Network, links: list[Link]) -> str | None:
    for what, count, most in (
        ("nodes", len({node for flow in network.flows for node in flow.path}), MAX_NODES),
        ("links", len(links), MAX_LINKS),
        ("flows", len(network.flows), MAX_FLOWS),
    ):
        if count > most:
            return f"{count:,} {what}: the limit is {most:,}"
    if obstacle := next(beyond_single_paths(network), None):
        return obstacle
    if gap := next(COVERAGE.gaps(parts_in_use(network)), None):
        return f"{gap.phrase}: {_WHY_NOT.get(gap.key, 'the testbed has nothing like it')}"
    for flow in network.flows:
        if flow.has_endless_wait:
            return f"the shaper of flow {flow.name}: the wait there has no limit, so give it a higher rate"
    for link in links:
        if link.delay_s > NEGLIGIBLE_DELAY_S:
            return f"the delay of link {link.name}: a veth has none, and only up to 1 µs is ignored"
        if not MIN_RATE_BPS <= link.rate_bps <= MAX_RATE_BPS:
            return f"the rate of link {link.name}: it must be from 10 kbit/s to 10 Gbit/s"
    for node in network.nodes:
        if node.delay_s > NEGLIGIBLE_DELAY_S:
            return f"the delay of node {node.name}: a node takes what the kernel takes"
    for flow in network.flows:
        if len(set(flow.path)) < len(flow.path) or flow.hops > MAX_HOPS:
            return f"the path of flow {flow.name}: it visits a node twice, or has over {MAX_HOPS} hops"
        if any(bits % 8 or not MIN_PACKET_BYTES <= bits // 8 <= MAX_PACKET_BYTES for bits, _ in flow.sizes):
            return f"the packets of flow {flow.name}: they must be whole bytes, from 4 to 65,000"
    return next(iter(Overload.of(network).queues.values()), None)


def _shaper(network: Network, link: Link, flows: list[Flow], device: str) -> list[str]:
    framing_bytes = (link.overhead_bits + link.gap_bits) // 8
    largest_bytes = max(link.least_bits, *(max(flow.sizes)[0] for flow in flows)) // 8
    burst_bytes = math.ceil(largest_bytes + framing_bytes + BURST_S * link.rate_bps / 8) + 1
    mean_bytes = (
        sum(f.shaped_packets_per_s * f.packet_size_bits for f in flows)
        / sum(f.shaped_packets_per_s for f in flows)
        / 8
    )
    # The file's buffer counts the packet being sent, which here has left already.
    queue = link.queues[0]
    if queue.buffer_bits:
        room = round((queue.buffer_bits / 8 / mean_bytes - 1) * (mean_bytes + framing_bytes))
        fifo = f"bfifo limit {min(room, 2**31)}"
        fits = room >= largest_bytes + framing_bytes
    else:
        room = (queue.buffer_packets or UNLIMITED_PACKETS) - 1
        fifo = f"pfifo limit {room}"
        fits = room >= 1
    if not fits:
        raise HopcastError(
            f"{network.name}: cannot measure the buffer of link {link.name}: it needs two packets"
        )
    sizes = f"stab overhead {framing_bytes - KERNEL_HEADER_BYTES}"
    bucket = f"tbf rate {round(link.rate_bps)}bit burst {burst_bytes} limit 1"
    if any(min(flow.sizes)[0] < link.least_bits for flow in flows):
        bucket += f" mpu {link.least_bits // 8 + framing_bytes}"
    return [
        f"qdisc add dev {device} root handle 1: {sizes} {bucket}",
        f"qdisc add dev {device} parent 1:1 {fifo}",
    ]


def plan(network: Network) -> dict[str, Any]:
    """What `testbed.py` builds. In a command, {n} stands for the n-th namespace."""
    used: dict[int, list[Flow]] = {}
    for flow, route in zip(network.flows, network.routes, strict=True):
        for index in route:
            used.setdefault(index, []).append(flow)
    if obstacle := _obstacle(network, [network.links[index] for index in used]):
        raise HopcastError(f"{network.name}: cannot measure {obstacle}")
    # Only numbers reach a command, never a name from the file.
    numbers = {
        name: i for i, name in enumerate(dict.fromkeys(n for f in network.flows for n in f.path), SENDER + 1)
    }
    spaces: list[dict[str, list[str]]] = [
        {"veths": [], "ip": ["link set lo up"], "tc": []} for _ in range(len(numbers) + 1)
    ]
    spaces[SENDER]["ip"].append(f"address add {SENDER_ADDRESS}/32 dev lo")
    addresses = [str(_FIRST_ADDRESS + index) for index in range(len(network.flows))]
    joined = set()
    for flow, address in zip(network.flows, addresses, strict=True):
        way = [SENDER, *(numbers[name] for name in flow.path)]
        for here, there in pairwise(way):
            if (here, there) not in joined:
                joined.add((here, there))
                both = f"address {_MAC} mtu 65535"
                spaces[here]["veths"].append(
                    f"link add to{there} {both} type veth peer name from{here} {both} netns {{{there}}}"
                )
                spaces[here]["ip"] += [
                    f"link set to{there} up",
                    f"neighbour add {GATEWAY} lladdr {_MAC} dev to{there}",
                ]
                spaces[there]["ip"].append(f"link set from{here} up")
            spaces[here]["ip"].append(f"route add {address}/32 via {GATEWAY} dev to{there} onlink")
        spaces[way[-1]]["ip"].append(f"address add {address}/32 dev lo")
    for index, flows in used.items():
        link = network.links[index]
        spaces[numbers[link.source]]["tc"] += _shaper(network, link, flows, f"to{numbers[link.target]}")
    return {
        "spaces": spaces,
        "addresses": addresses,
        "sinks": sorted({numbers[flow.path[-1]] for flow in network.flows}),
    }
