"""A drawn network with its what-if. Its quantities are still numbers, so that they are easy to change."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Any, Literal

CLASSES = 3
LARGEST_PACKET_BYTES = 9000


@dataclass
class LinkDraft:
    nodes: tuple[str, str]
    rate_bps: float
    delay_s: float = 0.0
    most_load: float = 0.9
    """A link that is offered more than this is made faster."""
    scheduling: dict[str, Any] = field(default_factory=dict)
    """The scheduler and its keys, as the file has them, but for the idle slopes."""
    slope_shares: dict[int, float] = field(default_factory=dict)
    """By class, its idle slope over the link's rate."""
    back_rate_share: float | None = None
    """If it is given, the two directions are one-way links, and the way back has this share of the rate."""
    keys: dict[str, Any] = field(default_factory=dict)
    """Further keys, as the file has them."""
    tier: str | None = None
    """A key of the fabric, such as `host_links`, if it stands for all those. `nodes` is then one of them."""
    is_gated: bool = False
    port_keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the node that sends, the keys of that direction alone. `gating.py` sets them."""


@dataclass(frozen=True)
class ShaperDraft:
    burst_packets: float
    rate_factor: float | None
    """Its rate over the flow's. None leaves the rate out of the file."""


@dataclass
class TransfersDraft:
    """Their flow's rate is that of their payload, and its one size is that of their segments."""

    sizes: dict[int, float]
    """By size in bytes, in rising order, its share of the transfers."""
    form: Literal["mix", "cdf", "cdf in kB"] = "mix"
    """In a CDF, each share is spread between its size and the one before."""
    at_once: int | None = None
    """If it is given, they start once each period, and this many together."""
    listed: int | None = None
    """If it is given, a file lists this many."""
    full_load_bps: float | None = None
    """If it is given, the file has a `load`: the flow's rate over this."""
    ends: dict[str, Any] = field(default_factory=dict)
    """`senders` and `receivers`, or `matrix`, as the file has them. They take the place of the path."""

    @property
    def mean_bits(self) -> float:
        sizes = list(self.sizes)
        if self.form != "mix":
            sizes = [(before + size) / 2 for before, size in pairwise([0, *sizes])]
        return 8 * fmean(sizes, list(self.sizes.values()))


@dataclass
class FlowDraft:
    name: str
    """That of the one row that is asked about: `f1: rack0 to rack1` of a matrix, or `f1>b` of a tree."""
    path: list[str]
    rate_bps: float
    sizes: dict[int, float]
    """By size in bytes, its share of the packets."""
    is_routed: bool = False
    """Whether the file gives only the ends of the path."""
    traffic: dict[str, Any] = field(default_factory=dict)
    """The file's `traffic`, with times in seconds. Three models differ from the file's.

    `period` stands for that key, `trace` has its `bursts` (packets in each) and `is_capture` in place of
    a file, and `tcp` says whether it `is_greedy`, and so has no rate.
    """
    timing: dict[str, Any] = field(default_factory=dict)
    """The keys `offset` and `clock`, as the file has them."""
    shaper: ShaperDraft | None = None
    keys: dict[str, Any] = field(default_factory=dict)
    """Further keys, as the file has them."""
    transfers: TransfersDraft | None = None
    other_paths: list[list[str]] = field(default_factory=list)
    """To the further receivers of a multicast stream."""

    @property
    def entry_name(self) -> str:
        return self.name.partition(":")[0].partition(">")[0]

    def add_receivers(self, paths: list[list[str]]) -> None:
        self.other_paths = paths
        self.name = f"{self.entry_name}>{self.path[-1]}"

    @property
    def model(self) -> str | None:
        return self.traffic.get("model")

    @property
    def uses_tcp(self) -> bool:
        return self.model in ("tcp", "transfers")

    @property
    def period_s(self) -> float | None:
        if self.transfers and self.transfers.at_once:
            return self.transfers.at_once * self.transfers.mean_bits / self.rate_bps
        return self.gap_s if self.model == "period" else None

    @property
    def mean_bits(self) -> float:
        return 8 * sum(size * share for size, share in self.sizes.items()) / sum(self.sizes.values())

    @property
    def gap_s(self) -> float:
        return self.mean_bits / self.rate_bps


@dataclass(frozen=True)
class FailureDraft:
    kind: Literal["link", "node", "group"]
    name: str


@dataclass
class Draft:
    family: str
    links: list[LinkDraft]
    flows: list[FlowDraft]
    node_keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    fabric: dict[str, Any] = field(default_factory=dict)
    """As the file has it, but for the keys of its links. Those are in the `links` that have a `tier`."""
    groups: dict[str, Any] = field(default_factory=dict)
    scale: float | None = None
    failure: FailureDraft | None = None
    name: str = "draft"
    seed: int = 0
    """It picks the defaults, and each flow's statistic. A mutant keeps it."""
    hash_seed: int = 0
    """It picks the paths of the hashed flows in the truth, and the corners of the clock error."""
    gate_seed: int = 0
    has_fitted_gates: bool = False
    """Whether each frame of class 0 gets a window of its own."""
    clock_error_s: float = 0.0

    @property
    def gap_s(self) -> float:
        """The mean time between any two packets. It is the unit in which long times are drawn."""
        return 1 / sum(1 / flow.gap_s for flow in self.flows)

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(node for link in self.links for node in link.nodes))

    @property
    def has_transfers(self) -> bool:
        return any(flow.transfers for flow in self.flows)

    @property
    def has_what_if(self) -> bool:
        return self.scale is not None or self.failure is not None


def seconds(time_s: float) -> str:
    return f"{time_s * 1e6:.7g} us"


def exactly(time_s: float) -> str:
    """To the picosecond."""
    return f"{time_s * 1e9:.3f} ns"


def bits_per_second(rate_bps: float) -> str:
    return f"{rate_bps / 1e6:.7g} Mbit/s"
