"""The earliest and the latest times of each frame of a hyperperiod, at each port of its way.

Times are true ones unless they are called local: on the clock of the port's node, which may be late by up to
the clock error. The error does not add up, since each port's local times follow from the true ones anew.
Frames repeat for ever both ways here. What holds of them also holds if some are never sent, or are lost.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.base.units import PS_PER_S
from hopcast.bounds.worst_case.ports import Port, transit_ps
from hopcast.bounds.worst_case.repeating import ranges
from hopcast.bounds.worst_case.streams import Stream, Visit
from hopcast.bounds.worst_case.timed.all_windows import AllWindows
from hopcast.bounds.worst_case.timed.queue_frames import QueueFrames
from hopcast.network.model import Network

# Without gates the simulator may place an offset this far off, as it reckons in floats of seconds.
_OFFSET_ERROR_PS = 64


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
        self.tie_ps = network.tie_span_ps - 1 + (0 if network.has_gates else 2 * _OFFSET_ERROR_PS)
        """The simulator releases a frame within so long a time. With gates, that ends at the stated one."""
        early_ps = self.tie_ps if network.has_gates else _OFFSET_ERROR_PS
        self.hyperperiods_ps: dict[Visit, int] = {}
        hops: dict[Visit, int] = {}
        offsets_ps: dict[Visit, int] = {}
        for index, hyperperiod_ps in of_flows_ps.items():
            flow = network.flows[index]
            stream = streams[index]
            stream.period_ps = flow.cycle_ps
            offset_ps = round((flow.offset_s or 0.0) * PS_PER_S) % flow.cycle_ps - early_ps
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

        def by_row(values: Sequence[float]) -> Floats:
            return np.array(values, float)[of_visits]

        hop_of_rows = by_row([hops[visit] for visit in visits])
        self._is_at_sender = hop_of_rows == 0
        first_rows = dict(zip(visits, (counts.cumsum() - counts).tolist(), strict=True))
        self._parents = np.array([first_rows[visit.before or visit] for visit in visits])[of_visits] + numbers
        """The row of the same frame one step before."""
        self._parents[self._is_at_sender] = len(numbers) + np.arange(self._is_at_sender.sum())
        self._queues = np.arange(len(queues)).repeat([frames.counts.sum() for frames in queues])
        self._keeps_order = np.array([frames.port.link.scheduler != "fq-codel" for frames in queues])
        self._transit_ps = by_row([transit_ps(network, ports, visit) for visit in visits])
        self.longest_ps = by_row([visit.longest_ps for visit in visits])
        periods_ps = by_row([visit.stream.period_ps for visit in visits])
        self._releases_ps = by_row([offsets_ps[visit] for visit in visits]) + numbers * periods_ps
        """The earliest."""

        self.first_arrival_ps = np.zeros(len(numbers))
        self.first_local_start_ps = np.zeros(len(numbers))
        unknown_ps = np.full(len(numbers), -np.inf)
        releases_ps = self._releases_ps[self._is_at_sender]
        self.local_free_ps = unknown_ps.copy()
        self.free_ps = np.append(unknown_ps, releases_ps + self.tie_ps + self.error_ps)
        """The latest time at which a frame leaves the link, after its gap."""
        self.youngest_ps = np.zeros(len(self.free_ps))
        self.oldest_ps = np.zeros(len(self.free_ps))
        """The most time from a frame's release until it leaves the link."""
        self._delays_ps = np.append(unknown_ps, np.zeros(len(releases_ps)))
        """A sum over all of a frame's ports so far, which rises if any of its latest arrivals does."""
        self._send_alone(queues, hop_of_rows, by_row([visit.shortest_ps for visit in visits]))

    def _send_alone(self, queues: Sequence[QueueFrames], hops: Floats, shortest_ps: Floats) -> None:
        """Set the times of frames that wait for their gates only. The earliest of those are final."""
        windows = AllWindows(queues)
        gaps_ps = np.array([frames.port.gap_ps for frames in queues])[self._queues]
        first_free_ps = np.append(np.zeros(len(hops)), self._releases_ps[self._is_at_sender])
        for hop in range(int(hops.max()) + 1):
            rows = np.flatnonzero(hops == hop)
            parents = self._parents[rows]
            self.first_arrival_ps[rows] = first_free_ps[parents] + self._transit_ps[rows]
            first_ps, last_ps = self.arrivals_ps(rows, is_local=True)
            opens_ps = windows.first_open_ps(self._queues[rows], first_ps, shortest_ps[rows] - gaps_ps[rows])
            self.first_local_start_ps[rows] = np.maximum(first_ps, opens_ps)
            starts_ps = np.maximum(self.first_arrival_ps[rows], opens_ps)
            first_free_ps[rows] = starts_ps + shortest_ps[rows]
            waited_ps = starts_ps - self._releases_ps[rows] - self.tie_ps - (self.error_ps if hop else 0.0)
            arrived_ps = self.youngest_ps[parents] + self._transit_ps[rows]
            self.youngest_ps[rows] = np.maximum(arrived_ps, waited_ps) + shortest_ps[rows]

            lengths_ps = self.longest_ps[rows]
            opens_ps = windows.first_open_ps(self._queues[rows], last_ps, lengths_ps - gaps_ps[rows])
            starts_ps = np.maximum(self.arrivals_ps(rows, is_local=False)[1], opens_ps + self.error_ps)
            waits_ps = np.maximum(opens_ps - first_ps, 0)
            local_free_ps = np.maximum(last_ps, opens_ps) + lengths_ps
            self.raise_to(rows, starts_ps + lengths_ps, local_free_ps, waits_ps + lengths_ps)
        for frames in queues:
            frames.pass_on_jitter()

    def arrivals_ps(self, rows: slice | Ints, is_local: bool) -> tuple[Floats, Floats]:
        """Return the earliest and the latest."""
        first_ps = self.first_arrival_ps[rows]
        last_ps = self.free_ps[self._parents[rows]] + self._transit_ps[rows] + self.latency_ps
        if not (is_local and self.error_ps):
            return first_ps, last_ps
        # At its sender a frame is as late as the port's clock.
        sender_ps = np.where(self._is_at_sender[rows], self.error_ps, 0.0)
        return first_ps - self.error_ps + sender_ps, last_ps - sender_ps

    def raise_to(self, rows: slice | Ints, free_ps: Floats, local_free_ps: Floats, stays_ps: Floats) -> bool:
        """Note by when frames leave the link and how long they stay. Return whether anything has risen."""
        parents = self._parents[rows]
        arrived_ps = self.oldest_ps[parents] + self._transit_ps[rows] + self.latency_ps
        oldest_ps = np.minimum(arrived_ps + stays_ps, free_ps - self._releases_ps[rows])
        delays_ps = self._delays_ps[parents] + (self.free_ps[parents] - self._releases_ps[rows])
        has_risen = False
        for known_ps, new_ps in (
            (self.free_ps, free_ps),
            (self.local_free_ps, local_free_ps),
            (self.oldest_ps, oldest_ps),
            (self._delays_ps, delays_ps),
        ):
            if (new_ps > known_ps[rows]).any():
                known_ps[rows] = np.maximum(known_ps[rows], new_ps)
                has_risen = True
        return has_risen

    def comes_after(self, rows: Ints, others: Ints, later_ps: Floats) -> Flags:
        """Return whether frames surely arrive after `others` moved by `later_ps`, for an earlier order."""
        is_after = np.zeros(len(rows), bool)
        pairs = np.arange(0 if self.latency_ps else len(rows))
        while len(pairs):
            go_back = ~(self._is_at_sender[rows] | self._is_at_sender[others])
            pairs, rows, others = pairs[go_back], self._parents[rows[go_back]], self._parents[others[go_back]]
            are_together = (self._queues[rows] == self._queues[others]) & self._keeps_order[
                self._queues[rows]
            ]
            pairs, rows, others = pairs[are_together], rows[are_together], others[are_together]
            on_one_clock = self._is_at_sender[rows] & self._is_at_sender[others]
            last_ps = (
                self.arrivals_ps(others, is_local=False)[1] + later_ps[pairs] - self.error_ps * on_one_clock
            )
            is_after[pairs] = self.first_arrival_ps[rows] > last_ps
            is_open = ~is_after[pairs]
            pairs, rows, others = pairs[is_open], rows[is_open], others[is_open]
        return is_after
