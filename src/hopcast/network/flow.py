"""A flow: its path, its traffic and its SLO."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import pairwise

from hopcast.base.units import PS_PER_S
from hopcast.network.framing import (
    FRAMES,
)
from hopcast.network.traffic import Cbr, Clocked, Poisson, Tcp, Traffic, Transfers

# A link's source, target and number.
LinkKey = tuple[str, str, int]


@dataclass(frozen=True)
class Shaper:
    """A token bucket at the source."""

    rate_bps: float
    burst_bits: float
    counts_wait: bool = False
    """Whether a packet's wait in it is part of the latency.

    That is so where the flow states its traffic. Otherwise the shaper describes what the source sends, and
    latency counts from its exit.
    """


@lru_cache(maxsize=1024)
def _mean_padding_bits(sizes: tuple[tuple[int, float], ...]) -> Mapping[str, float]:
    return {
        name: sum(share * (frames.least - bits) for bits, share in sizes if bits < frames.least)
        for name, frames in FRAMES.items()
    }


@dataclass(frozen=True)
class Flow:
    name: str
    path: tuple[str, ...]
    rate_bps: float
    """Counts the packet's own bits, without framing."""
    packet_size_bits: float
    """The mean, if sizes are mixed."""
    traffic: Traffic = Poisson()  # noqa: RUF009 (frozen)
    size_mix: tuple[tuple[int, float], ...] = ()
    """Sizes in bits, with their shares of the packets."""
    traffic_class: int = 0
    shaper: Shaper | None = None
    slo: tuple[tuple[str, float], ...] = ()
    """Statistics, each with its limit: the least for `goodput_bps`, and the most for all others."""
    stated_burst_bits: float | None = None
    """A burst that its data set states, but that nothing enforces."""
    core: int = 0
    """At a node with several cores, it takes the one of this number, modulo their count."""
    is_routed: bool = field(default=False, compare=False)
    """Whether only its ends are given, so that `path` is one of those with the least sum of metrics."""
    has_choice: bool = field(default=False, compare=False)
    """Whether it has several equal paths, of which `path` is only one. `equal_paths.py` deals with that."""
    is_split: bool = False
    """Whether it divides among its equal paths. If not, a hash picks one."""
    parallel_links: tuple[LinkKey, ...] = ()
    """The links of its path whose number is not 1."""
    whole: "Flow | None" = None
    """The split flow of which it is the part on one path."""
    clock: str | None = None
    """Flows that name the same clock run free together, and their offsets count on it."""
    multicast: str | None = None
    """The name of the stream of which it is the way to one receiver. `multicast.py` deals with that."""

    @property
    def link_keys(self) -> list[LinkKey]:
        if not self.parallel_links:
            return [(source, target, 1) for source, target in pairwise(self.path)]
        numbers = {(source, target): number for source, target, number in self.parallel_links}
        return [(*hop, numbers.get(hop, 1)) for hop in pairwise(self.path)]

    def scaled(self, factor: float) -> "Flow":
        """Return the flow with this many times its rate.

        A shaper grows with its flow, or the added traffic would never reach the network.
        """
        return replace(
            self,
            rate_bps=self.rate_bps * factor,
            traffic=self.traffic.scaled(factor),
            shaper=self.shaper and replace(self.shaper, rate_bps=self.shaper.rate_bps * factor),
            whole=self.whole and self.whole.scaled(factor),
        )

    @property
    def assumed_burst_bits(self) -> float:
        bucket = self.bucket
        return bucket.burst_bits if bucket else self.stated_burst_bits or self.largest_bits

    @cached_property
    def bucket(self) -> Shaper | None:
        """A token bucket that it never exceeds: its shaper, or the one that its traffic implies."""
        if self.shaper:
            return self.shaper
        implied = self.traffic.bucket(self.packets_per_s, self.largest_bits)
        return Shaper(implied.rate_bps, implied.burst_bits) if implied else None

    @property
    def is_periodic(self) -> bool:
        """Whether it was given a period, and so sends at most one packet in each."""
        return isinstance(self.traffic, Cbr) and self.traffic.is_periodic

    @cached_property
    def largest_bits(self) -> int:
        return max(self.sizes)[0]

    @cached_property
    def is_tcp(self) -> bool:
        """Whether it is one TCP connection that always has data."""
        return isinstance(self.traffic, Tcp)

    @cached_property
    def transfers(self) -> Transfers | None:
        return self.traffic if isinstance(self.traffic, Transfers) else None

    @property
    def senders(self) -> tuple[str, ...]:
        return (self.transfers.senders if self.transfers else ()) or self.path[:1]

    @property
    def receivers(self) -> tuple[str, ...]:
        return (self.transfers.receivers if self.transfers else ()) or self.path[-1:]

    @property
    def has_pattern(self) -> bool:
        """Whether it repeats one pattern of bursts."""
        return self.traffic.has_pattern

    @property
    def offset_s(self) -> float | None:
        """When its first packet leaves: on its named clock, or else on the one that all offsets share."""
        if not isinstance(self.traffic, Clocked):
            return None
        if self.clock and self.traffic.offset_s is None:
            return 0.0
        return self.traffic.offset_s

    @property
    def cycle_s(self) -> float:
        """After how long its periodic traffic repeats."""
        return self.traffic.burstiness(self.packets_per_s).cycle_s or 1 / self.packets_per_s

    @property
    def cycle_ps(self) -> int:
        """The same, as the simulator keeps it."""
        return max(round(self.cycle_s * PS_PER_S), 1)

    @property
    def has_random_sizes(self) -> bool:
        return len(self.sizes) > 1 and not self.traffic.has_own_sizes

    @cached_property
    def sizes(self) -> tuple[tuple[int, float], ...]:
        return self.size_mix or ((round(self.packet_size_bits), 1.0),)

    @cached_property
    def shaped_packets_per_s(self) -> float:
        """The mean rate at which packets enter the network."""
        return min(
            self.packets_per_s, self.shaper.rate_bps / self.packet_size_bits if self.shaper else math.inf
        )

    @cached_property
    def mean_padding_bits(self) -> Mapping[str, float]:
        """By framing."""
        return _mean_padding_bits(self.sizes)

    @property
    def is_backlogged(self) -> bool:
        """Whether in the long run a packet always waits at its shaper.

        That is so if the shaper is no faster than the flow. But a flow that repeats itself exactly gets no
        further ahead of an equally fast shaper than in its first cycle.
        """
        if self.shaper is None:
            return False
        if (self.has_pattern or self.offset_s is not None) and not self.has_random_sizes:
            return self.outruns_shaper
        return self.shaper.rate_bps <= self.packets_per_s * self.packet_size_bits * (1 + 1e-9)

    @property
    def outruns_shaper(self) -> bool:
        return self.shaped_packets_per_s < self.packets_per_s * (1 - 1e-9)

    @property
    def can_wait_at_shaper(self) -> bool:
        """Whether its packets can have a wait in its shaper that counts in their latency."""
        if self.shaper is None or not self.shaper.counts_wait:
            return False
        return self.outruns_shaper or not self._offers_even_rate

    @property
    def has_endless_wait(self) -> bool:
        """Whether that wait grows without limit, so that the flow has no latency in the long run."""
        return self.can_wait_at_shaper and self.is_backlogged

    @property
    def is_constant(self) -> bool:
        """Whether it enters the network at an even bit rate."""
        return self.is_backlogged or self._offers_even_rate

    @property
    def _offers_even_rate(self) -> bool:
        return self.traffic.has_equal_gaps and len(self.sizes) == 1

    @property
    def is_scheduled(self) -> bool:
        """Whether it sends at times that are fixed against those of other such flows."""
        return isinstance(self.traffic, Clocked) and not self.runs_free

    @property
    def runs_free(self) -> bool:
        """Whether a clock, its own or its shaper's, sends its packets at any phase against all others."""
        if not isinstance(self.traffic, Clocked):
            return self.is_backlogged
        return not self.traffic.keeps_phase and (self.is_backlogged or self.offset_s is None)

    @property
    def hops(self) -> int:
        return len(self.path) - 1

    @cached_property
    def packets_per_s(self) -> float:
        return self.traffic.own_packets_per_s() or self.rate_bps / self.packet_size_bits
