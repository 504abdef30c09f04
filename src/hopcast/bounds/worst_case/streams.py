"""The flows and TCP's acknowledgements as the analysis sees them: their limits, and their packets."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

from hopcast.base.units import PS_PER_S
from hopcast.network.flow import Flow
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS, Frames
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, Place

# The simulators round each step of a packet to a picosecond.
ROUNDING_S = 1e-12


@dataclass(frozen=True)
class Obstacle:
    """Why there is no bound."""

    reason: str
    overloaded: bool = False


@dataclass
class Stream:
    """In any time t it sends a packet for each period in t + `lead_ps`, and one more.

    Without a period it sends `bits_per_ps` for each picosecond of that.
    """

    sizes_bits: tuple[int, ...]
    period_ps: float = 0.0
    bits_per_ps: float = 0.0
    lead_ps: float = math.inf
    obstacle: Obstacle | None = None
    visits: list["Visit"] = field(default_factory=list)
    shared_hops: int = 0
    """So many of its visits are those of an earlier receiver of the same multicast."""

    @property
    def own_visits(self) -> list["Visit"]:
        return self.visits[self.shared_hops :]


@dataclass(eq=False)
class Visit:
    """A stream at one port."""

    stream: Stream
    place: Place
    before: "Visit | None"
    packets_ps: tuple[int, ...]
    """The time that each of its sizes takes there, with the gap."""
    longest_ps: int
    shortest_ps: int
    rate: float
    step_ps: float
    """What each period adds, or 0."""
    stretch: float
    """How many times as long as at the port before a packet can take here."""
    lead_ps: float
    """That of its stream, plus the jitter that it has gathered on the way. The analysis raises it."""
    afters: list["Visit"] = field(default_factory=list)
    """At the next port, or at several if it is multicast."""
    delay_ps: float = 0.0
    """From the arrival of one of its packets to the end of the frame. The analysis raises it."""
    is_timed: bool = False
    """Whether a timetable follows its frames."""

    def onward(self) -> list["Visit"]:
        """Return it and all visits that follow it, each after the one before."""
        visits = [self]
        for visit in visits:
            visits += visit.afters
        return visits

    def most_packets(self, time_ps: float) -> float:
        span_ps = time_ps + self.lead_ps
        if span_ps == math.inf:
            return math.inf
        if self.step_ps:
            return span_ps // self.stream.period_ps + 1
        return span_ps * self.stream.bits_per_ps // self.stream.sizes_bits[0]

    def most_bits(self, time_ps: float) -> float:
        if self.step_ps or self.lead_ps == math.inf:
            return self.most_packets(time_ps) * self.stream.sizes_bits[-1]
        return (time_ps + self.lead_ps) * self.stream.bits_per_ps


def gap_ps(frames: Frames, rate_bps: float) -> int:
    return round(frames.gap * (PS_PER_S / rate_bps))


@lru_cache(maxsize=4096)
def _packets_ps(
    sizes_bits: tuple[int, ...], header_bits: int, frames: Frames, rate_bps: float
) -> tuple[int, ...]:
    """Rounded as the simulator does, so that two equal links take exactly as long."""
    frames_bits = (max(bits + header_bits, frames.least) + frames.overhead for bits in sizes_bits)
    return tuple(
        max(int(bits * (PS_PER_S / rate_bps) + 0.5), 1) + gap_ps(frames, rate_bps) for bits in frames_bits
    )


def _stream(flow: Flow, rounding_ps: float) -> Stream:
    """`rounding_ps` is for the simulator, which rounds a period and parts simultaneous packets."""
    sizes_bits = tuple(sorted({bits for bits, _ in flow.sizes}))
    if flow.is_tcp:
        return Stream(sizes_bits, obstacle=Obstacle(f"flow {flow.name} is TCP, so its bursts have no limit"))
    if not flow.bucket:
        reason = f"flow {flow.name} has no shaper or period, so its bursts have no limit"
        return Stream(sizes_bits, obstacle=Obstacle(reason))
    if flow.is_periodic and flow.bucket.rate_bps >= flow.largest_bits * flow.packets_per_s * (1 - TOLERANCE):
        return Stream(sizes_bits, period_ps=PS_PER_S / flow.packets_per_s, lead_ps=rounding_ps)
    bits_per_ps = flow.bucket.rate_bps / PS_PER_S
    if len(sizes_bits) == 1:
        lead_ps = (flow.bucket.burst_bits - flow.largest_bits) / bits_per_ps
        return Stream(sizes_bits, period_ps=flow.largest_bits / bits_per_ps, lead_ps=lead_ps + rounding_ps)
    return Stream(
        sizes_bits, bits_per_ps=bits_per_ps, lead_ps=flow.bucket.burst_bits / bits_per_ps + rounding_ps
    )


def _add_visit(stream: Stream, place: Place, packets_ps: tuple[int, ...]) -> None:
    before = stream.visits[-1] if stream.visits else None
    step_ps = packets_ps[-1] if stream.period_ps else 0
    if stream.obstacle:
        rate = math.inf
    elif stream.period_ps:
        rate = step_ps / stream.period_ps
    else:
        rate = stream.bits_per_ps * max(
            time / bits for time, bits in zip(packets_ps, stream.sizes_bits, strict=True)
        )
    stretch = (
        max(here / there for here, there in zip(packets_ps, before.packets_ps, strict=True))
        if before
        else 0.0
    )
    visit = Visit(
        stream,
        place,
        before,
        packets_ps,
        packets_ps[-1],
        packets_ps[0],
        rate,
        step_ps,
        stretch,
        stream.lead_ps,
    )
    stream.visits.append(visit)
    if before:
        before.afters.append(visit)


def streams_of(network: Network) -> list[Stream]:
    """One for each flow, and then one for each TCP flow's acknowledgements."""
    streams: list[Stream] = []
    for number, (flow, route) in enumerate(zip(network.flows, network.own_routes, strict=True)):
        streams.append(_stream(flow, 2.0 * network.tie_span_ps))
        if branch := network.branches.get(number):
            streams[-1].visits = streams[branch.trunk].visits[: branch.shared_hops]
            streams[-1].shared_hops = branch.shared_hops
        for index in route:
            link = network.links[index]
            header_bits = link.frames.segment_header if flow.is_tcp else 0
            packets_ps = _packets_ps(streams[-1].sizes_bits, header_bits, link.frames, link.rate_bps)
            _add_visit(streams[-1], (index, link.queue_of(flow.traffic_class) or 0), packets_ps)
    for number, route in network.return_routes.items():
        flow = network.flows[number]
        reason = f"the acknowledgements of the TCP flow {flow.name} have no limit"
        streams.append(Stream((ACKNOWLEDGEMENT_BITS,), obstacle=Obstacle(reason)))
        for index in route:
            link = network.links[index]
            header_bits = link.frames.acknowledgement_header
            packets_ps = _packets_ps((ACKNOWLEDGEMENT_BITS,), header_bits, link.frames, link.rate_bps)
            _add_visit(streams[-1], (index, link.queue_of(flow.traffic_class) or 0), packets_ps)
    return streams
