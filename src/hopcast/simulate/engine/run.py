"""One network through the engine, window by window."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.base.seeds import stream
from hopcast.network.model import Network
from hopcast.network.schedulers.engine_state import UNLIMITED
from hopcast.network.scheduling import Place
from hopcast.simulate.completions import Completions
from hopcast.simulate.engine.events import Backlog, Events
from hopcast.simulate.engine.feed_forward import FeedForward
from hopcast.simulate.engine.layout import Records
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.tcp.opening import new_tcp_state
from hopcast.simulate.engine.test_packets import Sampler
from hopcast.simulate.engine.transfer_events import TransferEvents
from hopcast.simulate.engine.transfer_run import TransferRun, TransferSink
from hopcast.simulate.engine.work import check_limits, hops_per_s_without_transfers
from hopcast.simulate.traffic.sources import Sources
from hopcast.simulate.traffic.transfer_starts import TransferStarts
from hopcast.tables.histogram import PS_PER_S, LatencyHistograms

MAX_IN_FLIGHT = 1_500_000
# Between two windows a run is in Python, and keeps other threads waiting.
WINDOW_PACKETS = 32_768
# While a run waits for its transfers, a window with fewer arrivals than this makes the next one longer.
_FEW_ARRIVALS = 4096
# The fast way logs a packet at all its watched ports at once. Beyond this, the event loop takes over.
_MAX_FEED_FORWARD_SENDS = 4_000_000
# Bulk TCP starts at random within this share of a warm-up, so that the runs differ in their phases.
TCP_START_SHARE = 0.25
# After its end, a run waits for its transfers at most this long. Its other flows go on meanwhile, for no
# more packet-hops than the run itself has, or than these.
LONGEST_WAIT_S = 1000.0
LEAST_WAITING_WORK = 1e7
# It is told how many more packet-hops are done.
Progress = Callable[[float], object]


@dataclass(frozen=True)
class WarmUp:
    """The start of a run that is to show the long run. It is not counted."""

    duration_s: float
    held_s: Mapping[int, float] = field(default_factory=dict)
    """By link: for how long its port sends nothing, so that a backlog builds up at once."""
    keeps_clock: bool = False
    """Whether the run starts at 0 on the clock of the offsets, and not at a random time."""
    tcp_start_shares: Mapping[int, float] = field(default_factory=dict)
    """By flow, where that is not `TCP_START_SHARE`."""

    def latest_tcp_start_s(self, flow: int) -> float:
        return self.tcp_start_shares.get(flow, TCP_START_SHARE) * self.duration_s


@dataclass(frozen=True)
class Outcome:
    """Each count is per flow, and is kept by itself: none is worked out from the others.

    After a warm-up, the packets that were then in flight are delivered or dropped too, but not `sent`.
    For a flow that has test packets, everything here counts those in place of its own.
    What happens on a link that the receivers of a multicast share counts for each of them.
    """

    histograms: LatencyHistograms
    sent: Ints
    dropped: Ints
    in_flight: Ints
    goodput_bits: Floats
    """The payload that reached a TCP flow's receiver for the first time; NaN for other flows."""
    hop_drops: Ints
    """By hop of the layout, over the warm-up too."""
    hop_waits: Records | None
    """Likewise, if the run `times_hops`."""
    shaper_waits_s: Floats
    """The sum of the counted waits in its shaper. A split flow has them on its first part."""
    completions: Completions | None
    simulated_s: float
    """With the warm-up, and with the time for which transfers went on starting after the end."""
    backlogs: Mapping[Place, Backlog] = field(default_factory=dict)
    """What waits behind gates at the end."""


class _Counts(NamedTuple):
    """By flow."""

    sent: Ints
    dropped: Ints
    goodput_bits: Floats
    shaper_waits_s: Floats


class _Run:
    """The parts of one run, which starts from an empty network."""

    def __init__(
        self,
        network: Network,
        prepared: Prepared,
        seed: int,
        duration_s: float,
        warm_up: WarmUp | None,
        event_loop: bool,
        times_hops: bool,
        sink: TransferSink | None,
    ) -> None:
        start = warm_up or WarmUp(0.0)
        layout = prepared.layout
        self._network = network
        self._layout_hops = len(layout.hops)
        self._copies = layout.copies
        self.now_ps = 0
        self.warm_ps = round(start.duration_s * PS_PER_S)
        self.end_ps = self.warm_ps + round(duration_s * PS_PER_S)
        self.is_long_run = warm_up is not None and not warm_up.keeps_clock
        lags = prepared.clocks.lags(duration_s)
        self.sources = Sources(prepared.of_sources, layout.first_hops, seed, lags, self.is_long_run)
        clock_ps = self.sources.shared_clock_ps
        self._tcp = None
        if layout.has_tcp:
            latest_starts_s = {flow: start.latest_tcp_start_s(flow) for flow in network.return_routes}
            self._tcp = new_tcp_state(network, layout, prepared.transfer_tables, seed, latest_starts_s)
        free_ps = np.zeros(len(network.links), np.int64)
        for link, held_s in start.held_s.items():
            free_ps[link] = round(held_s * PS_PER_S)
        self._left_out_ps = prepared.left_out_ps
        self._sampler = None
        watched = np.empty(0, np.int64)
        if prepared.sampling:
            self._sampler = Sampler(prepared.sampling, layout, free_ps, seed)
            watched = prepared.sampling.ports
        self._times_hops = times_hops
        timed_ps = self.end_ps if times_hops else 0
        self.carrier: Events | FeedForward
        self.transfers: TransferRun | None = None
        if prepared.transfers:
            seeds = _port_seeds(network, seed)
            self.carrier = TransferEvents(
                layout, UNLIMITED, timed_ps, free_ps, seeds, self._tcp, watched, clock_ps
            )
            starts = TransferStarts(
                prepared.transfers.starts, network.name, seed, self.warm_ps, self.is_long_run
            )
            counted_ps = self.warm_ps, self.end_ps
            self.transfers = TransferRun(prepared.transfers, self.carrier, starts, counted_ps, sink)
        elif event_loop or prepared.order is None:
            # The event loop counts a packet as it enters its last link. After a warm-up, both ends cut there.
            last_ps = UNLIMITED if warm_up else self.end_ps
            seeds = _port_seeds(network, seed)
            self.carrier = Events(layout, last_ps, timed_ps, free_ps, seeds, self._tcp, watched, clock_ps)
        else:
            self.carrier = FeedForward(layout, prepared.order, timed_ps, free_ps, watched)

    def step_ps(self, packets_per_s: float) -> int:
        """Return a window's length. It has enough packets that the work for each flow, for each port and for
        each packet left over is a small part.
        """
        least_packets = max(WINDOW_PACKETS, 8 * len(self._network.flows))
        packets = max(least_packets, min(self.carrier.in_flight, MAX_IN_FLIGHT // 8))
        return min(int(packets * (PS_PER_S / packets_per_s)) + 1, self.carrier.longest_window_ps)

    def next_packets(self, step_ps: int) -> Records:
        """Begin a window of this length."""
        self.now_ps += step_ps
        packets = self.sources.until(self.now_ps, MAX_IN_FLIGHT)
        if len(packets) + self.carrier.in_flight > MAX_IN_FLIGHT:
            raise HopcastError(
                f"{self._network.name}: over {MAX_IN_FLIGHT:,} packets are in flight at once, which is "
                "the limit. They are those in the buffers, in one burst, or on a link with TCP, offsets or "
                "split clocks."
            )
        return self.transfers.start_window(packets, self.now_ps) if self.transfers else packets

    def advance(self, packets: Records, histograms: LatencyHistograms | None) -> int:
        """Run the window, and record the latencies of the packets that arrive. Returns how many did."""
        arrived = self.carrier.advance(packets, self.sources.sent, self.now_ps)
        if self.transfers:
            self.transfers.end_window()
        batches: Iterable[tuple[NDArray[np.int32], Ints]] = [arrived]
        if self._sampler:
            batches = self._sampler.advance(arrived, self.carrier.sends(), self.now_ps)
        for flows, latencies_ps in batches:
            if self._left_out_ps is not None:
                latencies_ps += self._left_out_ps[flows]
            if histograms is not None:
                histograms.record(flows, latencies_ps)
        return len(arrived[0])

    def _for_all_receivers(self, by_hop: NDArray[Any]) -> NDArray[Any]:
        """Return a copy in which each receiver of a multicast has the figures of the hops that it shares."""
        completed = by_hop.copy()
        if self._copies:
            completed[: self._layout_hops] = by_hop[self._copies.carrying_hops]
        return completed

    def _hop_drops(self) -> Ints:
        drops = self._for_all_receivers(self.carrier.dropped)
        if self._sampler:
            return np.where(self._sampler.is_sampled_hop, self._sampler.dropped, drops)
        return drops

    def _hop_waits(self) -> Records:
        waits = self._for_all_receivers(self.carrier.waits[: self._layout_hops])
        if self._sampler:
            return np.where(self._sampler.is_sampled_hop, self._sampler.waits, waits)
        return waits

    def _in_flight(self) -> Ints:
        hops = self.carrier.in_flight_hops()
        if self._sampler:
            hops = np.concatenate([hops[~self._sampler.is_sampled_hop[hops]], self._sampler.in_flight_hops()])
        by_hop = np.bincount(hops.astype(np.int64), minlength=len(self.carrier.hops))
        return self._by_flow(self._for_all_receivers(by_hop))

    def _by_flow(self, by_hop: Ints) -> Ints:
        """Without the acknowledgements."""
        flows = len(self._network.flows)
        return np.bincount(self.carrier.hops["flow"], by_hop, flows)[:flows].astype(np.int64)

    def counts(self) -> _Counts:
        sent = self.sources.sent.copy()
        goodput_bits = np.full(len(sent), np.nan)
        if self._tcp:
            flows = [*self._network.return_routes, *self._network.transfer_flows]
            sent[flows] = self._tcp.sent[flows]
            goodput_bits[flows] = self._tcp.received_bits[flows]
        if self._sampler:
            sent[self._sampler.flows] = self._sampler.sent
        return _Counts(sent, self._by_flow(self._hop_drops()), goodput_bits, self.sources.shaper_waits_s)

    def outcome(self, histograms: LatencyHistograms, before: _Counts) -> Outcome:
        counts = self.counts()
        return Outcome(
            histograms,
            sent=counts.sent - before.sent,
            dropped=counts.dropped - before.dropped,
            in_flight=self._in_flight(),
            goodput_bits=counts.goodput_bits - before.goodput_bits,
            hop_drops=self._hop_drops()[: self._layout_hops],
            hop_waits=self._hop_waits() if self._times_hops else None,
            shaper_waits_s=counts.shaper_waits_s - before.shaper_waits_s,
            completions=self.transfers.completions if self.transfers else None,
            simulated_s=self.now_ps / PS_PER_S,
            backlogs=self.carrier.backlogs() if isinstance(self.carrier, Events) else {},
        )


def _port_seeds(network: Network, seed: int) -> Ints:
    seeds = np.zeros(len(network.links), np.int64)
    for index, link in enumerate(network.links):
        if link.loss or link.ecn or link.forwarding.holding.mean_s:
            key = link.key if link.number > 1 else link.key[:2]
            seeds[index] = stream(seed, "loss", network.name, *key).integers(2**63)
        elif link.processing:
            seeds[index] = stream(seed, "pickups", network.name, link.source, link.processing.core).integers(
                2**63
            )
    return seeds


def _wait_for_transfers(
    network: Network, prepared: Prepared, parts: _Run, progress: Progress | None
) -> float:
    """Go on until the counted transfers have finished. Returns for how long new ones went on starting.

    In a run that shows the long run they do so at first, for at most as long again as the run has lasted.
    What finishes later has had an emptier network, so its time is only a lower limit.
    """
    transfers = parts.transfers
    assert transfers and prepared.transfers
    transfers.starts.end_lists()
    keeps_starting = parts.is_long_run and not prepared.transfers.are_all_listed
    packets_per_s = sum(flow.shaped_packets_per_s for flow in network.flows)
    while keeps_starting and transfers.under_way and parts.now_ps < 2 * parts.end_ps:
        step_ps = min(parts.step_ps(packets_per_s), 2 * parts.end_ps - parts.now_ps)
        parts.advance(parts.next_packets(step_ps), None)
        if progress:
            progress(step_ps / PS_PER_S * prepared.packet_hops_per_s)
    starting_s = (parts.now_ps - parts.end_ps) / PS_PER_S

    parts.sources.silence(prepared.transfers.flows)
    transfers.are_times_exact = not keeps_starting
    others_per_s = hops_per_s_without_transfers(network)
    work = max(prepared.packet_hops_per_s * parts.end_ps / PS_PER_S, LEAST_WAITING_WORK)
    last_ps = parts.now_ps + int(PS_PER_S * work / max(others_per_s, work / LONGEST_WAIT_S))
    while transfers.under_way and parts.now_ps < last_ps:
        step_ps = min(parts.step_ps(packets_per_s), last_ps - parts.now_ps)
        if parts.advance(parts.next_packets(step_ps), None) < _FEW_ARRIVALS:  # as during a time-out
            packets_per_s = max(packets_per_s / 2, others_per_s, 1 / LONGEST_WAIT_S)
        if progress:
            progress(0)
    transfers.give_up()
    return starting_s


def run(
    network: Network,
    duration_s: float,
    seed: int,
    *,
    event_loop: bool = False,
    times_hops: bool = False,
    warm_up: WarmUp | None = None,
    progress: Progress | None = None,
    prepared: Prepared | None = None,
    sink: TransferSink | None = None,
) -> Outcome:
    """Start from an empty network. `event_loop` forgoes the fast way, and `times_hops` costs a little time.

    All clocks are right, whatever the network's `clock_error_s`. `with_late_clocks` makes them late.
    """
    check_limits(network, duration_s + (warm_up.duration_s if warm_up else 0))
    prepared = prepared or Prepared.of(network)
    parts = _Run(network, prepared, seed, duration_s, warm_up, event_loop, times_hops, sink)
    carrier = parts.carrier
    histograms = LatencyHistograms(len(network.flows))
    before = parts.counts()

    packets_per_s = sum(flow.shaped_packets_per_s for flow in network.flows)
    while parts.now_ps < parts.end_ps:
        until_ps = parts.warm_ps if parts.now_ps < parts.warm_ps else parts.end_ps
        step_ps = min(parts.step_ps(packets_per_s), until_ps - parts.now_ps)
        packets = parts.next_packets(step_ps)
        if (
            isinstance(carrier, FeedForward)
            and carrier.most_sends(parts.sources.sent) > _MAX_FEED_FORWARD_SENDS
        ):
            return run(
                network,
                duration_s,
                seed,
                event_loop=True,
                times_hops=times_hops,
                warm_up=warm_up,
                progress=progress,
                prepared=prepared,
            )
        parts.advance(packets, histograms if parts.now_ps > parts.warm_ps else None)
        if parts.now_ps == parts.warm_ps:
            before = parts.counts()
        if progress:
            progress(step_ps / PS_PER_S * prepared.packet_hops_per_s)
    outcome = parts.outcome(histograms, before)
    if parts.transfers:
        starting_s = _wait_for_transfers(network, prepared, parts, progress)
        outcome = replace(outcome, simulated_s=outcome.simulated_s + starting_s)
    return outcome
