"""One direction of a cable, with the queues of its port."""

from dataclasses import dataclass, field
from functools import cached_property

from hopcast.base.units import PS_PER_S
from hopcast.network.flow import Flow, LinkKey
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS, Frames, Framing, tagged_frames
from hopcast.network.gates import USUAL_QUEUES, GateEntry, open_share
from hopcast.network.mechanics import IDEAL, Forwarding, Processing
from hopcast.network.schedulers import CREDIT_BASED, GATED, SCHEDULERS
from hopcast.network.schedulers.drr import DEFAULT_QUANTUM_BITS
from hopcast.network.schedulers.scheduler import Scheduler
from hopcast.network.window_shares import FrameTimes, WindowShares


@dataclass(frozen=True)
class Queue:
    """One queue of a port.

    Its buffer counts the packet being sent until the gap after it ends, and is unlimited unless given.
    """

    weight: float = 1.0
    buffer_packets: int | None = None
    buffer_bits: float | None = None

    @property
    def unlimited(self) -> bool:
        return self.buffer_packets is None and self.buffer_bits is None


@dataclass(frozen=True)
class Marking:
    """ECN: a TCP segment is marked by what it finds in its queue, with the packet that is being sent.

    Above `low` the chance rises from 0 to `probability` at `high`, as in RED. Above that it is 1.
    """

    low: float
    high: float
    probability: float = 1.0
    counts_packets: bool = False
    """Whether the two count packets, and not bits."""

    def high_bits(self, packet_bits: float) -> float:
        return self.high * packet_bits if self.counts_packets else self.high


@dataclass(frozen=True)
class Link:
    """One direction of a cable, with the output port that feeds it."""

    source: str
    target: str
    rate_bps: float
    delay_s: float = 0.0
    framing: Framing = "udp-ethernet"
    usable_rate_bps: float | None = None
    """The part of the line rate that the operator plans with, where the data states one."""
    scheduler: str = "fifo"
    queues: tuple[Queue, ...] = (Queue(),)
    """Under `sp` the first has the highest priority."""
    class_queues: tuple[int, ...] = ()
    """The queue of each traffic class. Unless given, class k has queue k."""
    quantum_bits: float = DEFAULT_QUANTUM_BITS
    """What `drr` shares out among the queues in one round, or `fq-codel` gives each flow."""
    loss: float = 0.0
    """The chance that a packet is lost on the way, after it has been sent."""
    idle_slopes_bps: tuple[float, ...] = ()
    """Under `sp`, for each queue the rate that its credit-based shaper reserves, or 0 if it has none."""
    states_buffer: bool = field(default=False, compare=False)
    """Whether its input gave a buffer, even an unlimited one."""
    lacks_delay: bool = field(default=False, compare=False)
    """Whether its input gave no delay, so that `delay_s` is 0 or an estimate."""
    forwarding: Forwarding = IDEAL
    processing: Processing | None = None
    metric: float = 1.0
    """Routed flows take the paths with the least sum."""
    number: int = 1
    """It tells parallel links apart. Both directions of a cable have the same."""
    groups: tuple[str, ...] = ()
    """The names of the groups of links with which it may fail, such as those in one duct."""
    scheduler_settings: tuple[tuple[str, float], ...] = ()
    """The values of its scheduler's own `keys`, each under its `field`."""
    vlan_tags: int = 0
    """How many IEEE 802.1Q tags each frame has."""
    ecn: Marking | None = None
    gates: tuple[GateEntry, ...] = ()
    """Under `sp`, its gate list. Without one, every gate is always open."""
    max_gate_entries: int | None = None
    """How long a gate list its device can hold."""
    max_queues: int = USUAL_QUEUES
    """How many queues its device has for a schedule to use."""
    frame_sizes: tuple[tuple[int, float, float], ...] = field(default=(), compare=False)
    """Behind gates, each queue in use with the bits of its least and largest frame. `Network` sets them."""

    @property
    def scheduling(self) -> Scheduler:
        """Its scheduler, which answers how the port behaves."""
        if self.gates:
            return GATED
        return CREDIT_BASED if any(self.idle_slopes_bps) else SCHEDULERS[self.scheduler]

    @property
    def weights(self) -> list[float]:
        return [queue.weight for queue in self.queues]

    @property
    def lacks_buffer(self) -> bool:
        return not self.states_buffer and all(queue.unlimited for queue in self.queues)

    @property
    def is_ideal(self) -> bool:
        return self.forwarding == IDEAL and not self.processing

    @property
    def busy_s_per_bit(self) -> float:
        """How much longer a packet keeps it busy for each further bit."""
        return 0.0 if self.processing else 1 / self.rate_bps

    def passing_s(self, frame_bits: float) -> float:
        """From the start of a frame's sending until the next node has it."""
        sending_s = 0.0 if self.forwarding.cut_through else frame_bits / self.rate_bps
        return sending_s + self.delay_s + frame_bits * self.forwarding.delay_s_per_bit

    def queue_of(self, traffic_class: int) -> int | None:
        if not SCHEDULERS[self.scheduler].has_classes:
            return 0
        queues = self.class_queues or range(len(self.queues))
        return queues[traffic_class] if traffic_class < len(queues) else None

    def sending_ps(self, bits: float) -> int:
        """As the simulator rounds it."""
        return int(bits * (PS_PER_S / self.rate_bps) + 0.5)

    @cached_property
    def window_shares(self) -> WindowShares:
        """Of a link with gates."""
        frames: list[FrameTimes | None] = [None] * len(self.queues)
        for queue, least_bits, largest_bits in self.frame_sizes:
            frames[queue] = FrameTimes(max(self.sending_ps(least_bits), 1), self.sending_ps(largest_bits))
        slope_shares = [self.real_idle_slope_bps(queue) / self.rate_bps for queue in range(len(frames))]
        return WindowShares(self.gates, self.sending_ps(self.gap_bits), frames, slope_shares)

    def real_idle_slope_bps(self, queue: int) -> float:
        """Return the rate at which a queue's credit rises while its gate is open, or 0 without a shaper."""
        reserved_bps = self.idle_slopes_bps[queue] if self.idle_slopes_bps else 0.0
        if not reserved_bps:
            return 0.0
        share = open_share(self.gates, queue)
        return min(reserved_bps / share, self.rate_bps) if share else self.rate_bps

    def most_share(self, queue: int) -> float:
        """The share of the link that a queue may use when all others are empty."""
        return self.scheduling.most_share(self, queue)

    def utilisation_by(self, flow: Flow) -> float:
        """Transfers keep to no one path, so they count as 0 here. `Network.transfer_loads` has theirs."""
        if flow.transfers:
            return 0.0
        return flow.shaped_packets_per_s * (self.mean_frame_bits(flow) + self.gap_bits) / self.rate_bps

    def frame_bits(self, packet_bits: float) -> float:
        """What is sent for a packet of this size: with padding and framing, but without the gap after it."""
        if self.processing:
            return 1.0
        return max(packet_bits, self.least_bits) + self.overhead_bits

    def mean_frame_bits(self, flow: Flow) -> float:
        if flow.is_tcp or flow.transfers or self.processing:
            return self.largest_frame_bits(flow)
        return flow.packet_size_bits + flow.mean_padding_bits[self.framing] + self.overhead_bits

    def largest_frame_bits(self, flow: Flow) -> float:
        header_bits = self.frames.segment_header if flow.is_tcp or flow.transfers else 0
        return self.frame_bits(flow.largest_bits + header_bits)

    @property
    def acknowledgement_frame_bits(self) -> float:
        return self.frame_bits(ACKNOWLEDGEMENT_BITS + self.frames.acknowledgement_header)

    @cached_property
    def frames(self) -> Frames:
        return tagged_frames(self.framing, self.vlan_tags)

    @cached_property
    def name(self) -> str:
        return f"{self.source}->{self.target}{self._suffix}"

    @property
    def cable_name(self) -> str:
        return f"{self.source}-{self.target}{self._suffix}"

    @property
    def _suffix(self) -> str:
        return f"#{self.number}" if self.number > 1 else ""

    @property
    def key(self) -> LinkKey:
        return self.source, self.target, self.number

    @cached_property
    def overhead_bits(self) -> int:
        return self.frames.overhead + self.forwarding.extra_bits

    @cached_property
    def least_bits(self) -> int:
        return self.frames.least

    @cached_property
    def gap_bits(self) -> int:
        return self.frames.gap
