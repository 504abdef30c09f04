"""How old a frame can be at each port, if it is sent at any phase but passes gates that share one clock.

A frame leaves a port within its queue's delay, by the time that the slots have sent all that can be ahead of
it, and within one of its windows. So the time of its release tells which windows it can miss on its way.
"""

import math
from collections.abc import Mapping, Sequence

from hopcast.base.units import PS_PER_S
from hopcast.bounds.worst_case.gates.frame_ends import ends_by_arrival
from hopcast.bounds.worst_case.gates.latest_times import LatestTimes
from hopcast.bounds.worst_case.ports import Port, transit_ps
from hopcast.bounds.worst_case.repeating import Spans, whole_ps
from hopcast.bounds.worst_case.streams import Stream, Visit
from hopcast.bounds.worst_case.timed.hyperperiods import LONGEST_HYPERPERIOD_PS
from hopcast.network.model import Network

# A gate is worth following if it stays closed for this share of its cycle at a time.
LEAST_CLOSED_SHARE = 0.1
# A stream's gates are followed while they have at most so many windows in their common cycle.
MOST_WINDOWS = 2000


def _backwards(spans: Spans) -> Spans:
    """Return them for a time that runs backwards, in which the earliest is the latest."""
    return Spans(-spans.ends.values_ps[::-1], -spans.starts.values_ps[::-1], spans.period_ps)


class Phases:
    """Of the streams that are not timed, and that pass two or more gates that are worth following."""

    def __init__(
        self, network: Network, streams: Sequence[Stream], ports: Mapping[int, Port], latency_ps: float
    ) -> None:
        self._network = network
        self._ports = ports
        self._latency_ps = math.ceil(latency_ps)
        self._error_ps = round(network.clock_error_s * PS_PER_S)
        self._exits: dict[Visit, Spans] = {}
        self._cycles_ps: dict[Visit, int] = {}
        """By a stream's first visit, the common cycle of its gates."""
        self._latest: dict[Visit, LatestTimes] = {}
        """When a frame has left the link, by the time of its release."""
        self._youngest_ps: dict[Visit, float] = {}
        for stream in streams if network.has_gates else ():
            if not (stream.shared_hops or stream.obstacle or stream.visits[0].is_timed):
                self._add_tree(stream.visits[0])

    def __contains__(self, visit: Visit) -> bool:
        return visit in self._youngest_ps

    def _exits_of(self, visit: Visit) -> Spans | None:
        """Return when a frame can leave the link on any clock, with both ends, if that is worth knowing."""
        port = self._ports[visit.place[0]]
        windows = port.windows(visit.place[1])
        if windows is None or port.is_blocked(visit.place[1]):
            return None
        if windows.longest_pause_ps < LEAST_CLOSED_SHARE * windows.period_ps:
            return None
        starts_ps = windows.starts.values_ps + visit.shortest_ps
        ends_ps = windows.ends.values_ps + port.gap_ps
        fits = starts_ps <= ends_ps
        return Spans(starts_ps[fits], ends_ps[fits] + self._error_ps, windows.period_ps)

    def _add_tree(self, first: Visit) -> None:
        visits = first.onward()
        exits: dict[Visit, Spans] = {}
        cycle_ps = 1
        windows = 0
        for visit in visits:
            if spans := self._exits_of(visit):
                longer_ps = math.lcm(cycle_ps, int(spans.period_ps))
                more = windows * (longer_ps // cycle_ps) + len(spans) * (longer_ps // int(spans.period_ps))
                if more <= MOST_WINDOWS and longer_ps <= LONGEST_HYPERPERIOD_PS:
                    exits[visit] = spans
                    cycle_ps = longer_ps
                    windows = more
        if len(exits) < 2:
            return
        self._exits |= exits
        self._cycles_ps[first] = cycle_ps
        earliest: dict[Visit | None, LatestTimes] = {None: LatestTimes.at_once(cycle_ps)}
        for visit in visits:
            least_ps = transit_ps(self._network, self._ports, visit) + visit.shortest_ps
            earliest[visit] = earliest[visit.before].later(-least_ps)
            if visit in exits:
                earliest[visit] = earliest[visit].then(LatestTimes.within(_backwards(exits[visit])))
            self._youngest_ps[visit] = -earliest[visit].longest_delay_ps

    def follow(self, visit: Visit) -> None:
        """Take in what is known of a visit's queue, after that of the visits before it."""
        port = self._ports[visit.place[0]]
        before = (
            self._latest.get(visit.before) if visit.before else LatestTimes.at_once(self._cycles_ps[visit])
        )
        if before is None or not visit.delay_ps:  # it has not been worked out yet
            return
        arrived = before.later(transit_ps(self._network, self._ports, visit) + self._latency_ps)
        left = arrived.later(whole_ps(visit.delay_ps) + port.gap_ps)
        if visit in self._exits and left.longest_delay_ps < math.inf:
            for ends in ends_by_arrival(port, visit.place[1], self._error_ps):
                left = left.least(arrived.then(ends))
            left = left.then(LatestTimes.within(self._exits[visit]))
        self._latest[visit] = left

    def ages_ps(self, visit: Visit) -> tuple[float, float]:
        """Return the least and the most time from a frame's release until it has left the link, so far."""
        youngest_ps = self._youngest_ps[visit]
        return youngest_ps, self._latest[visit].longest_delay_ps if visit in self._latest else youngest_ps
