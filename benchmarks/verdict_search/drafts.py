"""A drawn network with its what-if. Its quantities are still numbers, so that they are easy to change."""

from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class ShaperDraft:
    burst_packets: float
    rate_factor: float | None
    """Its rate over the flow's. None leaves the rate out of the file."""


@dataclass
class FlowDraft:
    name: str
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

    @property
    def model(self) -> str | None:
        return self.traffic.get("model")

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
    scale: float | None = None
    failure: FailureDraft | None = None
    name: str = "draft"
    seed: int = 0
    """It picks the defaults, and each flow's statistic. A mutant keeps it."""
    hash_seed: int = 0
    """It picks the paths of the hashed flows in the truth."""

    @property
    def gap_s(self) -> float:
        """The mean time between any two packets. It is the unit in which long times are drawn."""
        return 1 / sum(1 / flow.gap_s for flow in self.flows)

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(node for link in self.links for node in link.nodes))

    @property
    def has_what_if(self) -> bool:
        return self.scale is not None or self.failure is not None


def seconds(time_s: float) -> str:
    return f"{time_s * 1e6:.7g} us"


def bits_per_second(rate_bps: float) -> str:
    return f"{rate_bps / 1e6:.7g} Mbit/s"
