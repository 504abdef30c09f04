"""How old a frame can be at each port, if it is sent at any phase but passes gates that share one clock.

A frame leaves a port within its queue's delay, and also within one of its windows. Which windows those are at
one port and the next follows from the time of its release, so it need not just miss a window at each.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.hyperperiods import LONGEST_HYPERPERIOD_PS
from hopcast.bounds.worst_case.ports import Port, transit_ps
from hopcast.bounds.worst_case.repeating import Spans, ranges, whole_ps
from hopcast.bounds.worst_case.streams import PS_PER_S, Stream, Visit
from hopcast.network.model import Network

# A gate is worth following if it stays closed for this share of its cycle at a time.
LEAST_CLOSED_SHARE = 0.1
# A stream's gates are followed while they have at most so many windows in their common cycle.
MOST_WINDOWS = 2000


@dataclass(frozen=True)
class _Latest:
    """A time by that of the release, in pieces. Each rises with the release from its first to its last."""

    releases_ps: Floats
    firsts_ps: Floats
    lasts_ps: Floats

    @classmethod
    def at_release(cls, cycle_ps: float) -> "_Latest":
        return cls(np.zeros(1), np.zeros(1), np.array([cycle_ps]))

    def after(self, delay_ps: float, spans: Spans | None) -> "_Latest":
        """Return the latest time of something that follows within a delay, and only within the spans."""
        firsts_ps = self.firsts_ps + delay_ps
        lasts_ps = self.lasts_ps + delay_ps
        if spans is None or firsts_ps[0] == math.inf:
            return replace(self, firsts_ps=firsts_ps, lasts_ps=lasts_ps)
        pieces, numbers = ranges(spans.starts.first_above(firsts_ps) - 1, spans.starts.first_above(lasts_ps))
        later_ps = np.maximum(spans.starts[numbers] - firsts_ps[pieces], 0)
        ends_ps = spans.ends[numbers]
        return _Latest(
            self.releases_ps[pieces] + later_ps,
            np.minimum(firsts_ps[pieces] + later_ps, ends_ps),
            np.minimum(lasts_ps[pieces], ends_ps),
        )

    @property
    def most_age_ps(self) -> float:
        return float((self.firsts_ps - self.releases_ps).max())


def _backwards(spans: Spans | None) -> Spans | None:
    """Return them for a time that runs backwards, in which the earliest is the latest."""
    return spans and Spans(-spans.ends.values_ps[::-1], -spans.starts.values_ps[::-1], spans.period_ps)


class Phases:
    """Of the streams that are not timed, and that pass two or more gates that are worth following."""

    def __init__(
        self, network: Network, streams: Sequence[Stream], ports: Mapping[int, Port], latency_ps: float
    ) -> None:
        self._network = network
        self._ports = ports
        self._latency_ps = math.ceil(latency_ps)
        self._exits: dict[Visit, Spans] = {}
        self._cycles_ps: dict[Visit, int] = {}
        """By a stream's first visit, the common cycle of its gates."""
        self._latest: dict[Visit, _Latest] = {}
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
        error_ps = round(self._network.clock_error_s * PS_PER_S)
        return Spans(starts_ps[fits], ends_ps[fits] + error_ps, windows.period_ps)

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
        earliest: dict[Visit | None, _Latest] = {None: _Latest.at_release(cycle_ps)}
        for visit in visits:
            least_ps = transit_ps(self._network, self._ports, visit) + visit.shortest_ps
            earliest[visit] = earliest[visit.before].after(-least_ps, _backwards(exits.get(visit)))
            self._youngest_ps[visit] = -earliest[visit].most_age_ps
            self.follow(visit)

    def follow(self, visit: Visit) -> None:
        """Take in a visit's delay, after those of the visits before it."""
        before = self._latest[visit.before] if visit.before else _Latest.at_release(self._cycles_ps[visit])
        stay_ps = max(whole_ps(visit.delay_ps) + self._ports[visit.place[0]].gap_ps, visit.shortest_ps)
        most_ps = transit_ps(self._network, self._ports, visit) + self._latency_ps + stay_ps
        self._latest[visit] = before.after(most_ps, self._exits.get(visit))

    def ages_ps(self, visit: Visit) -> tuple[float, float]:
        """Return the least and the most time from a frame's release until it has left the link."""
        return self._youngest_ps[visit], self._latest[visit].most_age_ps
