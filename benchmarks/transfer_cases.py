"""The networks on which the completion times of transfers are compared with ns-3's.

Each transfer is drawn beforehand, with its start, size and path, so that both programs carry the same ones.
"""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from tcp_cases import PAYLOAD_BYTES, SEGMENT_BYTES

from hopcast.base.arrays import Floats, Ints
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Marking, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import CongestionControl, TransferList, Transfers

HOST_BPS = 10e9
SPINE_BPS = 40e9
DELAY_S = 5e-6
HOSTS_PER_LEAF = 8
SPINES = 2
MARK_ABOVE_PACKETS = 65
HEADER_BYTES = SEGMENT_BYTES - PAYLOAD_BYTES
# Payload in bytes, with the share of the transfers that are no larger. Both distributions are made up.
SIZES = {
    "requests": {200: 0, 2e3: 0.5, 10e3: 0.8, 50e3: 0.95, 300e3: 0.99, 2e6: 1},
    "storage": {1e3: 0, 10e3: 0.4, 60e3: 0.7, 300e3: 0.9, 1.5e6: 0.98, 6e6: 1},
}
# The senders of an incast start within this time of each other, and the next incast finds the network idle.
INCAST_SPREAD_S = 50e-6
INCAST_PERIOD_S = 5.0


def bits_with_headers(payload_bytes: Ints) -> Ints:
    return 8 * (payload_bytes + HEADER_BYTES * np.ceil(payload_bytes / PAYLOAD_BYTES).astype(np.int64))


def without_headers(bits: Ints) -> Ints:
    """Return the payload in bytes."""
    return bits // 8 - HEADER_BYTES * np.ceil(bits / (8 * SEGMENT_BYTES)).astype(np.int64)


class Drawn(NamedTuple):
    """An entry for each transfer. Hosts are numbers."""

    starts_s: Floats
    payload_bytes: Ints
    senders: Ints
    receivers: Ints


@dataclass(frozen=True)
class Mixed:
    """Poisson starts between all pairs of hosts."""

    sizes: str
    load: float
    """The payload's share of each host's link."""
    transfers: int

    def __str__(self) -> str:
        return f"{self.sizes} at {self.load:g}"

    def drawn(self, hosts: int, rng: np.random.Generator) -> Drawn:
        cdf = SIZES[self.sizes]
        sizes = np.interp(rng.random(self.transfers), list(cdf.values()), list(cdf)).astype(np.int64)
        gaps_s = rng.exponential(8 * sizes.mean() / (self.load * hosts * HOST_BPS), self.transfers)
        senders = rng.integers(hosts, size=self.transfers)
        receivers = (senders + rng.integers(1, hosts, self.transfers)) % hosts
        return Drawn(np.cumsum(gaps_s), sizes, senders, receivers)


@dataclass(frozen=True)
class Incast:
    """All other hosts answer host 0 at once, again and again."""

    payload_bytes: int
    repeats: int

    def __str__(self) -> str:
        return f"incasts of {self.payload_bytes / 1e3:g} kB"

    def drawn(self, hosts: int, rng: np.random.Generator) -> Drawn:
        senders = np.tile(np.arange(1, hosts), self.repeats)
        asked_s = np.repeat(np.arange(self.repeats) * INCAST_PERIOD_S, hosts - 1)
        starts_s = asked_s + rng.uniform(0, INCAST_SPREAD_S, len(senders))
        return Drawn(starts_s, np.full(len(senders), self.payload_bytes), senders, np.zeros_like(senders))


@dataclass(frozen=True)
class TransferCase:
    control: CongestionControl
    hosts: int
    traffic: Mixed | Incast
    buffer_packets: int
    """Of each port, as is the marking."""
    has_ecn: bool = False
    has_spines: bool = False
    """If not, all hosts share one switch."""
    min_rto_s: float = 5e-3

    @property
    def name(self) -> str:
        control = f"{self.control} with ECN" if self.has_ecn and self.control != "dctcp" else self.control
        fabric = f"{'leaf-spine' if self.has_spines else 'star'} of {self.hosts}"
        limits = f"{self.buffer_packets} packets, {1e3 * self.min_rto_s:g} ms"
        return f"{control}, {fabric}, {self.traffic}, {limits}"

    def _leaf(self, host: int) -> str:
        return f"leaf{host // HOSTS_PER_LEAF if self.has_spines else 0}"

    def _path(self, sender: int, receiver: int, spine: int) -> tuple[str, ...]:
        first, last = self._leaf(sender), self._leaf(receiver)
        switches = [first] if first == last else [first, f"spine{spine}", last]
        return (f"h{sender}", *switches, f"h{receiver}")

    def _links(self) -> tuple[Link, ...]:
        cables = [(f"h{host}", self._leaf(host), HOST_BPS) for host in range(self.hosts)]
        if self.has_spines:
            leaves = map(self._leaf, range(0, self.hosts, HOSTS_PER_LEAF))
            cables += [(leaf, f"spine{spine}", SPINE_BPS) for leaf in leaves for spine in range(SPINES)]
        marking = Marking(MARK_ABOVE_PACKETS, MARK_ABOVE_PACKETS, counts_packets=True)
        port = {"queues": (Queue(1, self.buffer_packets),), "ecn": marking if self.has_ecn else None}
        return tuple(
            Link(*ends, rate_bps, DELAY_S, "none", **port)
            for a, b, rate_bps in cables
            for ends in ((a, b), (b, a))
        )

    def network(self) -> Network:
        """It has a flow for each path. Its sizes count the headers, as the links add none."""
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        drawn = self.traffic.drawn(self.hosts, rng)
        spines = rng.integers(SPINES, size=len(drawn.senders))
        bits = bits_with_headers(drawn.payload_bytes)
        on_path = defaultdict(list)
        for number, ends in enumerate(zip(drawn.senders, drawn.receivers, spines, strict=True)):
            on_path[self._path(*ends)].append(number)
        flows = []
        for path, numbers in on_path.items():
            listed = TransferList(drawn.starts_s[numbers], bits[numbers])
            transfers = Transfers(listed=listed, congestion_control=self.control, min_rto_s=self.min_rto_s)
            flows.append(Flow("-".join(path), path, 0, 8 * SEGMENT_BYTES, transfers))
        links = self._links()
        nodes = tuple(map(Node, dict.fromkeys(link.source for link in links)))
        return Network(self.name, nodes, links, tuple(flows))


class Completion(NamedTuple):
    mean_s: float
    p99_s: float

    @classmethod
    def of(cls, times_s: Floats) -> "Completion":
        return cls(float(times_s.mean()), float(np.quantile(times_s, 0.99)))


# A case's name seeds its transfers.
TRANSFER_CASES = [
    TransferCase("dctcp", 8, Mixed("requests", 0.3, 25_000), 500, has_ecn=True),
    TransferCase("dctcp", 8, Mixed("requests", 0.8, 25_000), 500, has_ecn=True),
    TransferCase("dctcp", 8, Mixed("storage", 0.6, 5000), 500, has_ecn=True),
    TransferCase("dctcp", 32, Mixed("requests", 0.5, 20_000), 500, has_ecn=True, has_spines=True),
    TransferCase("dctcp", 32, Mixed("storage", 0.7, 4000), 500, has_ecn=True, has_spines=True),
    TransferCase("dctcp", 17, Incast(64_000, 200), 250, has_ecn=True),
    TransferCase("dctcp", 33, Incast(256_000, 40), 500, has_ecn=True),
    TransferCase("dctcp", 41, Incast(64_000, 150), 250, has_ecn=True),
    TransferCase("cubic", 8, Mixed("requests", 0.3, 25_000), 250),
    TransferCase("cubic", 8, Mixed("storage", 0.6, 5000), 250),
    TransferCase("cubic", 8, Mixed("requests", 0.6, 25_000), 500, has_ecn=True),
    TransferCase("cubic", 32, Mixed("requests", 0.5, 20_000), 250, has_spines=True),
    TransferCase("cubic", 17, Incast(256_000, 100), 250),
    TransferCase("cubic", 33, Incast(64_000, 200), 100, min_rto_s=0.2),
]
