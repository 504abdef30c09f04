"""One network through the engine, window by window."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.base.errors import HopcastError
from hopcast.network.model import Network
from hopcast.network.traffic import OnOff
from hopcast.simulate.engine.events import Events
from hopcast.simulate.engine.feed_forward import FeedForward, port_order
from hopcast.simulate.engine.layout import UNLIMITED, Layout, Records
from hopcast.simulate.traffic.clocks import Clocks
from hopcast.simulate.traffic.generators import Sources
from hopcast.tables.histogram import PS_PER_S, LatencyHistograms

MAX_DURATION_S = 1e6
MAX_PACKET_HOPS = 1e11
MAX_PERIODS = 1e9
MAX_IN_FLIGHT = 1_500_000
WINDOW_PACKETS = 8192
# The fast way keeps a copy of a packet for each hop, and a few more. Beyond this, the event loop takes over.
_MAX_FEED_FORWARD_COPIES = 4_000_000


class PacketSource(Protocol):
    sent: Ints

    def until(self, end_ps: int, most: int) -> Records: ...


# It is told how many more packet-hops are done.
Progress = Callable[[float], object]


@dataclass(frozen=True)
class WarmUp:
    """The start of a run that is to show the long run. It is not counted."""

    duration_s: float
    held_s: Mapping[int, float] = field(default_factory=dict)
    """By link: for how long its port sends nothing, so that a backlog builds up at once."""


@dataclass(frozen=True)
class Outcome:
    """Each count is per flow, and is kept by itself: none is worked out from the others.

    After a warm-up, the packets that were then in flight are delivered or dropped too, but not `sent`.
    """

    histograms: LatencyHistograms
    sent: Ints
    dropped: Ints
    in_flight: Ints
    carrier: Events | FeedForward
    """What carried the packets. It has the counts per hop, over the warm-up too."""


@dataclass(frozen=True)
class Prepared:
    """What all runs of one network share. For a large one, it takes longer to work out than a short run."""

    layout: Layout
    order: Ints | None
    clocks: Clocks

    @classmethod
    def of(cls, network: Network) -> "Prepared":
        layout = Layout.of(network)
        return cls(layout, port_order(layout), Clocks.of(network))


def packet_hops(network: Network, duration_s: float) -> float:
    """The expected amount of work."""
    return duration_s * sum(flow.shaped_packets_per_s * flow.hops for flow in network.flows)


def check_limits(network: Network, duration_s: float) -> None:
    if duration_s > MAX_DURATION_S:
        raise HopcastError(f"the duration is limited to {MAX_DURATION_S:,.0f} s")
    if (work := packet_hops(network, duration_s)) > MAX_PACKET_HOPS:
        raise HopcastError(
            f"{network.name}: {duration_s:g} s are {work:.1e} packet-hops, and the limit is "
            f"{MAX_PACKET_HOPS:.0e}. Simulate at most {duration_s * MAX_PACKET_HOPS / work:.2g} s."
        )
    for flow, route in zip(network.flows, network.routes, strict=True):
        if max(flow.sizes)[0] / min(network.links[link].rate_bps for link in route) > MAX_DURATION_S / 2:
            raise HopcastError(f"{network.name}: one packet of flow {flow.name} would take days to send")
        # The source steps through every period up to its next packet, which may lie beyond the run.
        span_s = duration_s + 1 / flow.packets_per_s
        if (
            isinstance(flow.traffic, OnOff)
            and span_s / (flow.traffic.on_s + flow.traffic.off_s) > MAX_PERIODS
        ):
            raise HopcastError(
                f"{network.name}: flow {flow.name} has over {MAX_PERIODS:.0e} on-off periods, the limit"
            )


def run(
    network: Network,
    duration_s: float,
    seed: int,
    sources: PacketSource | None = None,
    event_loop: bool = False,
    warm_up: WarmUp | None = None,
    progress: Progress | None = None,
    prepared: Prepared | None = None,
) -> Outcome:
    """Start from an empty network. `sources` replaces the traffic; `event_loop` forgoes the fast way."""
    start = warm_up or WarmUp(0.0)
    check_limits(network, start.duration_s + duration_s)
    prepared = prepared or Prepared.of(network)
    layout = prepared.layout
    lags = prepared.clocks.lags(duration_s)
    given = sources
    sources = sources or Sources(network, layout.first_hops, seed, lags, mid_gap=warm_up is not None)
    order = None if event_loop else prepared.order
    warm_ps = round(start.duration_s * PS_PER_S)
    end_ps = warm_ps + round(duration_s * PS_PER_S)
    free_ps = np.array([round(start.held_s.get(link, 0) * PS_PER_S) for link in range(len(network.links))])
    # The event loop counts a packet as it enters its last link. After a warm-up, both ends cut there.
    last_ps = UNLIMITED if warm_up else end_ps
    carrier = Events(layout, last_ps, free_ps) if order is None else FeedForward(layout, order, free_ps)
    histograms = LatencyHistograms(len(network.flows))
    sent_before = np.zeros_like(sources.sent)
    dropped_before = np.zeros_like(carrier.dropped)

    # Enough packets to a window that the work per flow, per port and per packet left over is a small part.
    least_packets = max(WINDOW_PACKETS, 8 * len(network.flows))
    ps_per_packet = PS_PER_S / sum(flow.shaped_packets_per_s for flow in network.flows)
    hops_per_packet = packet_hops(network, ps_per_packet / PS_PER_S)
    copies = 4 + hops_per_packet
    now_ps = 0
    while now_ps < end_ps:
        window = max(least_packets, min(carrier.in_flight, MAX_IN_FLIGHT // 8))
        step_ps = min(int(window * ps_per_packet) + 1, carrier.longest_window_ps)
        now_ps = min(warm_ps if now_ps < warm_ps else end_ps, now_ps + step_ps)
        packets = sources.until(now_ps, MAX_IN_FLIGHT)
        if (live := len(packets) + carrier.in_flight) > MAX_IN_FLIGHT:
            raise HopcastError(
                f"{network.name}: over {MAX_IN_FLIGHT:,} packets are in flight at once, which is the limit. "
                "They are those on the wire (packet rate times delay) and those in the buffers."
            )
        if isinstance(carrier, FeedForward) and live * copies > _MAX_FEED_FORWARD_COPIES and not given:
            return run(
                network,
                duration_s,
                seed,
                event_loop=True,
                warm_up=warm_up,
                progress=progress,
                prepared=prepared,
            )
        arrived = carrier.advance(packets, sources.sent, now_ps)
        if now_ps > warm_ps:
            histograms.record(*arrived)
        else:
            sent_before = sources.sent.copy()
            dropped_before = carrier.dropped.copy()
        if progress:
            progress(len(packets) * hops_per_packet)

    flow_of = layout.hops["flow"].astype(np.int64)
    flows = len(network.flows)
    dropped = np.bincount(flow_of, carrier.dropped - dropped_before, flows).astype(np.int64)
    in_flight = np.bincount(flow_of[carrier.in_flight_hops()], minlength=flows)
    return Outcome(histograms, sources.sent - sent_before, dropped, in_flight, carrier)
