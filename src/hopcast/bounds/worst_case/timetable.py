"""The earliest and the latest times of each frame of a hyperperiod, at each port of its way.

Times are true ones unless they are called local: on the clock of the port's node, which may be late by up to
the clock error. The error does not add up, since each port's local times follow from the true ones anew.
Frames repeat for ever both ways here. What holds of them also holds if some are never sent, or are lost.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.repeating import Tally, ranges
from hopcast.bounds.worst_case.streams import PS_PER_S, Stream, Visit
from hopcast.network.flow import Flow
from hopcast.network.model import Network

# Streams that share ports have at most so many frames in their hyperperiod, counted at each hop.
MOST_FRAMES = 500_000
LONGEST_HYPERPERIOD_PS = 100 * 10**12
# Without gates the simulator may place an offset this far off, as it reckons in floats of seconds.
_OFFSET_ERROR_PS = 64


class FrameTimes(NamedTuple):
    """Of one stream's frames at one port, on its clock. They start within the first hyperperiod or later."""

    hyperperiod_ps: float
    first_arrival_ps: Floats
    last_arrival_ps: Floats
    first_start_ps: Floats
    last_end_ps: Floats


class Ends(NamedTuple):
    """What an analysis finds of a queue's frames on one clock. Each has left the link by `free_ps`."""

    free_ps: Floats
    ready_ps: Floats
    """A frame waits for nothing but this time and a lower frame. It is infinite where there may be more."""
    blocking_ps: Floats
    are_alone: bool
    """Whether no frame of the queue waits for another, of its own class or a higher one."""


def keeps_time(flow: Flow) -> bool:
    """Return whether the flow sends at known times of the shared clock."""
    return flow.is_periodic and flow.offset_s is not None and not (flow.clock or flow.shaper or flow.whole)


def _sharing_ports(network: Network, flows: Sequence[int]) -> Iterator[list[int]]:
    groups = nx.utils.UnionFind()
    for flow in flows:
        sender = network.branches[flow].trunk if flow in network.branches else flow
        groups.union(network.routes[sender][0], *network.routes[flow])
    members = defaultdict(list)
    for flow in flows:
        members[groups[network.routes[flow][0]]].append(flow)
    yield from members.values()


def hyperperiods_ps(network: Network) -> dict[int, int]:
    """Return by flow the time after which it, the flows that it may meet and their gates repeat.

    Where that has too many frames, flows are left out: those of the lower classes first.
    """
    found: dict[int, int] = {}
    timed = [index for index, flow in enumerate(network.flows) if keeps_time(flow)]
    for group in _sharing_ports(network, timed):
        streams = defaultdict(list)
        for index in sorted(group, key=lambda index: network.flows[index].traffic_class):
            streams[network.flows[index].multicast or index].append(index)
        hyperperiod_ps = 1
        frames = 0
        taken = []
        for indices in streams.values():
            period_ps = network.flows[indices[0]].cycle_ps
            links = [network.links[link] for index in indices for link in network.own_routes[index]]
            cycles_ps = {link.window_shares.cycle_ps for link in links if link.gates}
            longer_ps = math.lcm(hyperperiod_ps, period_ps, *cycles_ps)
            more = frames * (longer_ps // hyperperiod_ps) + len(links) * (longer_ps // period_ps)
            if more <= MOST_FRAMES and longer_ps <= LONGEST_HYPERPERIOD_PS:
                hyperperiod_ps = longer_ps
                frames = more
                taken += indices
        found |= dict.fromkeys(taken, hyperperiod_ps)
    return found


class _AllWindows:
    """The windows of many queues in one array, to find a window for each of their frames at once."""

    def __init__(self, queues: Sequence["QueueFrames"]) -> None:
        opens = []
        closes = []
        cycles_ps = []
        for frames in queues:
            windows = frames.port.windows(frames.queue)
            if windows is None or frames.port.is_blocked(frames.queue):
                cycles_ps.append(0.0)
                opens.append(np.zeros(0))
                closes.append(np.zeros(0))
            else:
                cycles_ps.append(windows.period_ps)
                numbers = np.arange(-1, 2 * len(windows))
                opens.append(windows.starts[numbers])
                closes.append(windows.ends[numbers])
        self._cycles_ps = np.array(cycles_ps)
        self._opens_ps = np.concatenate(opens)
        self._closes_ps = np.concatenate(closes)
        room_ps = 5 * self._cycles_ps.astype(np.int64)
        self._origins_ps = room_ps.cumsum() - room_ps + self._cycles_ps.astype(np.int64)
        self._keys = self._origins_ps.repeat(list(map(len, closes))) + self._closes_ps.astype(np.int64)

    def first_open_ps(self, queues: Ints, arrivals_ps: Floats, frames_ps: Floats) -> Floats:
        """Return when the first window opens that each frame fits. Without a gate that is minus infinity."""
        found_ps = np.full(len(queues), -np.inf)
        rows = np.flatnonzero(self._cycles_ps[queues])
        within_ps = arrivals_ps[rows] % self._cycles_ps[queues[rows]]
        keys = self._origins_ps[queues[rows]] + (within_ps + frames_ps[rows]).astype(np.int64)
        windows = self._keys.searchsorted(keys)
        short = np.arange(len(rows))
        while len(short):
            lengths_ps = self._closes_ps[windows[short]] - self._opens_ps[windows[short]]
            short = short[lengths_ps < frames_ps[rows[short]]]
            windows[short] += 1
        found_ps[rows] = arrivals_ps[rows] - within_ps + self._opens_ps[windows]
        return found_ps


class QueueFrames:
    """The frames of one queue's timed streams: a run of the timetable's rows."""

    def __init__(self, table: "Timetable", port: Port, queue: int, first_row: int) -> None:
        self.port = port
        self.queue = queue
        self.visits = [visit for visit in port.queues[queue].visits if visit.is_timed]
        self.is_whole_queue = len(self.visits) == len(port.queues[queue].visits)
        self.hyperperiod_ps = float(table.hyperperiods_ps[self.visits[0]])
        self.counts = np.array([round(self.hyperperiod_ps / each.stream.period_ps) for each in self.visits])
        self.firsts = self.counts.cumsum() - self.counts
        self.rows = slice(first_row, first_row + int(self.counts.sum()))
        self.is_followed = self.is_whole_queue and port.link.scheduler in ("fifo", "sp")
        """Whether the timed analysis is still tried."""
        self._table = table

    @property
    def error_ps(self) -> float:
        return self._table.error_ps

    @property
    def tie_ps(self) -> float:
        return self._table.tie_ps

    @property
    def longest_ps(self) -> Floats:
        return self._table.longest_ps[self.rows]

    @cached_property
    def is_at_sender(self) -> bool:
        return any(visit.before is None for visit in self.visits)

    def arrivals_ps(self, is_local: bool) -> tuple[Floats, Floats]:
        """Return the earliest and the latest."""
        return self._table.arrivals_ps(self.rows, is_local)

    def on_link_ps(self, is_local: bool) -> tuple[Floats, Floats]:
        """Return from when and until when each may hold the link."""
        table = self._table
        starts_ps = table.first_local_start_ps[self.rows]
        if is_local:
            return starts_ps, table.local_free_ps[self.rows]
        return np.maximum(starts_ps, table.first_arrival_ps[self.rows]), table.free_ps[self.rows]

    @property
    def are_known(self) -> bool:
        """Whether it has all frames of the queue, and each has a latest time."""
        return self.is_whole_queue and bool(self._table.free_ps[self.rows].max() < math.inf)

    def record(self, local: Ends | None, true: Ends | None, delays_ps: Floats) -> bool:
        """Raise the latest times to the least that these allow, and return whether any has risen.

        `delays_ps` has a bound for each visit.
        """
        table = self._table
        rows = self.rows
        lengths_ps = self.longest_ps
        first_ps, last_ps = self.arrivals_ps(is_local=False)
        first_local_ps, last_local_ps = self.arrivals_ps(is_local=True)
        # Each frame ends on a whole picosecond.
        stays_ps = np.floor(delays_ps + 1e-3).repeat(self.counts) + self.port.gap_ps
        free_ps = np.full(len(stays_ps), np.inf)
        for ends, arrival_ps, late_ps in ((local, first_local_ps, table.error_ps), (true, first_ps, 0.0)):
            if ends:
                waits_ps = np.maximum(ends.ready_ps - arrival_ps, ends.blocking_ps)
                stays_ps = np.minimum(stays_ps, np.minimum(ends.free_ps - arrival_ps, waits_ps + lengths_ps))
                starts_ps = np.maximum(last_ps + ends.blocking_ps, ends.ready_ps + late_ps)
                free_ps = np.minimum(free_ps, np.minimum(ends.free_ps + late_ps, starts_ps + lengths_ps))
        free_ps = np.minimum(free_ps, last_ps + stays_ps)
        local_free_ps = np.minimum(free_ps, last_local_ps + stays_ps)
        if local:
            local_free_ps = np.minimum(local_free_ps, local.free_ps)
        for visit, stay_ps in zip(
            self.visits, np.maximum.reduceat(stays_ps, self.firsts).tolist(), strict=True
        ):
            visit.delay_ps = max(visit.delay_ps, stay_ps - self.port.gap_ps)
        found = free_ps, local_free_ps, table.ages_ps(rows, free_ps, stays_ps)
        has_risen = False
        for known_ps, new_ps in zip(
            (table.free_ps, table.local_free_ps, table.oldest_ps), found, strict=True
        ):
            if (new_ps > known_ps[rows]).any():
                np.maximum(known_ps[rows], new_ps, out=known_ps[rows])
                has_risen = True
        if has_risen:
            self.pass_on_jitter()
        return has_risen

    def ages_ps(self) -> tuple[list[float], list[float]]:
        """Return by visit the least and the most time from a frame's release until it has left the link."""
        youngest_ps = np.minimum.reduceat(self._table.youngest_ps[self.rows], self.firsts)
        return youngest_ps.tolist(), np.maximum.reduceat(
            self._table.oldest_ps[self.rows], self.firsts
        ).tolist()

    def pass_on_jitter(self) -> None:
        for visit, youngest_ps, oldest_ps in zip(self.visits, *self.ages_ps(), strict=True):
            for after in visit.afters:
                after.lead_ps = visit.stream.lead_ps + oldest_ps - youngest_ps + self._table.latency_ps

    def times_of(self, visit: Visit) -> FrameTimes:
        number = self.visits.index(visit)
        own = slice(self.firsts[number], self.firsts[number] + self.counts[number])
        first_ps, last_ps = self.arrivals_ps(is_local=True)
        starts_ps, free_ps = self.on_link_ps(is_local=True)
        ends_ps = free_ps[own] - self.port.gap_ps
        return FrameTimes(self.hyperperiod_ps, first_ps[own], last_ps[own], starts_ps[own], ends_ps)

    def backlog(self) -> tuple[float, float]:
        """Return the most packets and bits that can be there together."""
        most = [math.inf, math.inf]
        sizes_bits = np.array([float(visit.stream.sizes_bits[-1]) for visit in self.visits]).repeat(
            self.counts
        )
        for is_local in {False, self.error_ps > 0} if self.are_known else ():
            arrivals_ps = self.arrivals_ps(is_local)[0]
            free_ps = self.on_link_ps(is_local)[1]
            for number, amounts in enumerate((np.ones(len(sizes_bits)), sizes_bits)):
                arrived = Tally(arrivals_ps, amounts, self.hyperperiod_ps).up_to(arrivals_ps)
                gone = Tally(free_ps, amounts, self.hyperperiod_ps).up_to(arrivals_ps)
                most[number] = min(most[number], float((arrived - gone).max()))
        return most[0], most[1]


class Timetable:
    """A row for each frame at each port, queue by queue, and after them one for each frame's release.

    It starts with the times of frames that meet no other. The analysis raises the latest ones.
    """

    def __init__(
        self,
        network: Network,
        streams: Sequence[Stream],
        ports: Mapping[int, Port],
        of_flows_ps: Mapping[int, int],
        latency_ps: float,
    ) -> None:
        """`of_flows_ps` are the hyperperiods. A frame may take up to `latency_ps` more to reach each port."""
        self.error_ps = float(round(network.clock_error_s * PS_PER_S))
        self.latency_ps = float(math.ceil(latency_ps))
        # How much earlier and later than stated the simulator may send a frame.
        span_ps = network.tie_span_ps - 1
        early_ps, late_ps = (
            (span_ps, 0) if network.has_gates else (_OFFSET_ERROR_PS, span_ps + _OFFSET_ERROR_PS)
        )
        self.tie_ps = float(early_ps + late_ps)
        self.hyperperiods_ps: dict[Visit, int] = {}
        hops: dict[Visit, int] = {}
        offsets_ps: dict[Visit, int] = {}
        for index, hyperperiod_ps in of_flows_ps.items():
            flow = network.flows[index]
            stream = streams[index]
            stream.period_ps = flow.cycle_ps
            offset_ps = round((flow.offset_s or 0.0) * PS_PER_S) % flow.cycle_ps
            for hop, visit in enumerate(stream.own_visits, stream.shared_hops):
                visit.is_timed = True
                self.hyperperiods_ps[visit] = hyperperiod_ps
                hops[visit] = hop
                offsets_ps[visit] = offset_ps
        queues: list[QueueFrames] = []
        for port in ports.values():
            for queue, own in port.queues.items():
                if any(visit.is_timed for visit in own.visits):
                    own.frames = QueueFrames(self, port, queue, queues[-1].rows.stop if queues else 0)
                    queues.append(own.frames)

        visits = [visit for frames in queues for visit in frames.visits]
        counts = np.concatenate([frames.counts for frames in queues])
        of_visits, numbers = ranges(np.zeros_like(counts), counts)
        count = len(numbers)

        def by_row(values: Sequence[float] | Floats) -> Floats:
            return np.asarray(values, float)[of_visits]

        first_rows = dict(zip(visits, (counts.cumsum() - counts).tolist(), strict=True))
        hop_of_rows = by_row([hops[visit] for visit in visits])
        self._is_at_sender = hop_of_rows == 0
        self._parents = (
            by_row([first_rows[visit.before or visit] for visit in visits]).astype(np.int64) + numbers
        )
        self._parents[self._is_at_sender] = count + np.arange(self._is_at_sender.sum())
        onward_ps = {
            link: round(onward_s * PS_PER_S) - ports[link].gap_ps
            for link, onward_s in _onward_s(network, ports)
        }
        senders_ps = {
            link: round(network.node_delays_s[port.link.source] * PS_PER_S) for link, port in ports.items()
        }
        self._transit_ps = by_row(
            [
                onward_ps[visit.before.place[0]] if visit.before else senders_ps[visit.place[0]]
                for visit in visits
            ]
        )
        """From when a frame has left the link before, with its gap, until it is here."""
        self.longest_ps = by_row([visit.longest_ps for visit in visits])
        periods_ps = by_row([visit.stream.period_ps for visit in visits])
        self._releases_ps = by_row([offsets_ps[visit] for visit in visits]) + numbers * periods_ps - early_ps
        """The earliest."""

        releases_ps = self._releases_ps[self._is_at_sender]
        self.first_arrival_ps = np.zeros(count)
        self.first_local_start_ps = np.zeros(count)
        self.local_free_ps = np.zeros(count)
        self.free_ps = np.append(np.zeros(count), releases_ps + self.tie_ps + self.error_ps)
        """The latest time at which a frame leaves the link, after its gap."""
        self.youngest_ps = np.zeros(len(self.free_ps))
        self.oldest_ps = np.zeros(len(self.free_ps))
        """The most time from a frame's release until it leaves the link."""

        windows = _AllWindows(queues)
        sizes = [frames.rows.stop - frames.rows.start for frames in queues]
        of_queues = np.arange(len(queues)).repeat(sizes)
        gaps_ps = np.array([frames.port.gap_ps for frames in queues])[of_queues]
        shortest_ps = by_row([visit.shortest_ps for visit in visits])
        first_free_ps = np.append(np.zeros(count), releases_ps)
        for hop in range(max(hops.values()) + 1):
            rows = np.flatnonzero(hop_of_rows == hop)
            parents = self._parents[rows]
            self.first_arrival_ps[rows] = first_free_ps[parents] + self._transit_ps[rows]
            first_ps, last_ps = self.arrivals_ps(rows, is_local=True)
            opens_ps = windows.first_open_ps(of_queues[rows], first_ps, shortest_ps[rows] - gaps_ps[rows])
            self.first_local_start_ps[rows] = np.maximum(first_ps, opens_ps)
            starts_ps = np.maximum(self.first_arrival_ps[rows], opens_ps)
            first_free_ps[rows] = starts_ps + shortest_ps[rows]
            waited_ps = starts_ps - self._releases_ps[rows] - self.tie_ps - (self.error_ps if hop else 0.0)
            arrived_ps = self.youngest_ps[parents] + self._transit_ps[rows]
            self.youngest_ps[rows] = np.maximum(arrived_ps, waited_ps) + shortest_ps[rows]

            lengths_ps = self.longest_ps[rows]
            opens_ps = windows.first_open_ps(of_queues[rows], last_ps, lengths_ps - gaps_ps[rows])
            self.local_free_ps[rows] = np.maximum(last_ps, opens_ps) + lengths_ps
            last_true_ps = self.arrivals_ps(rows, is_local=False)[1]
            self.free_ps[rows] = np.maximum(last_true_ps, opens_ps + self.error_ps) + lengths_ps
            stays_ps = np.maximum(opens_ps - first_ps, 0) + lengths_ps
            self.oldest_ps[rows] = self.ages_ps(rows, self.free_ps[rows], stays_ps)
        for frames in queues:
            frames.pass_on_jitter()

    def arrivals_ps(self, rows: slice | Ints, is_local: bool) -> tuple[Floats, Floats]:
        first_ps = self.first_arrival_ps[rows]
        last_ps = self.free_ps[self._parents[rows]] + self._transit_ps[rows] + self.latency_ps
        if not (is_local and self.error_ps):
            return first_ps, last_ps
        # At its sender a frame is as late as the port's clock.
        sender_ps = np.where(self._is_at_sender[rows], self.error_ps, 0.0)
        return first_ps - self.error_ps + sender_ps, last_ps - sender_ps

    def ages_ps(self, rows: slice | Ints, free_ps: Floats, stays_ps: Floats) -> Floats:
        """Return how old frames can be that leave by these times, and stay for at most so long."""
        arrived_ps = self.oldest_ps[self._parents[rows]] + self._transit_ps[rows] + self.latency_ps
        return np.minimum(arrived_ps + stays_ps, free_ps - self._releases_ps[rows])


def _onward_s(network: Network, ports: Mapping[int, Port]) -> Iterator[tuple[int, float]]:
    for link, port in ports.items():
        yield link, port.link.delay_s + network.node_delays_s[port.link.target]
