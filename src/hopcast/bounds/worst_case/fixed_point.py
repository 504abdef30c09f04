"""The delays of all queues. Each follows from the jitter of the streams, and adds to that of the next port.

Where ports feed each other in a cycle, the delays are raised from 0 until none implies a larger one. Any such
set holds: the first packet to exceed its delay would have met only traffic that had kept to theirs.
The same goes for the latest times of the frames that a timetable follows.
"""

import math
from collections.abc import Iterable
from itertools import zip_longest

import networkx as nx
import numpy as np

from hopcast.base.units import PS_PER_S
from hopcast.bounds.worst_case.gates.frame_ends import works_ps
from hopcast.bounds.worst_case.gates.phases import Phases
from hopcast.bounds.worst_case.no_bound import divergence, obstacle_at
from hopcast.bounds.worst_case.ports import NO_SERVICE, Port, QueueBound, Service
from hopcast.bounds.worst_case.queue_order import Group, earlier_dependants, groups_of_ports, groups_of_queues
from hopcast.bounds.worst_case.service import SERVICES, without_service_curve
from hopcast.bounds.worst_case.streams import Visit, streams_of
from hopcast.bounds.worst_case.timed.hyperperiods import hyperperiods_ps
from hopcast.bounds.worst_case.timed.queue_frames import QueueFrames
from hopcast.bounds.worst_case.timed.service import timed_ends
from hopcast.bounds.worst_case.timed.timetable import Timetable
from hopcast.network.model import Network
from hopcast.network.scheduling import Place

# In a cycle, a delay that has to rise is raised by this much more, from each of these rounds on.
_OVERSHOOTS = {0: 1e-5, 30: 1e-3, 60: 0.02, 100: 0.2}
# A delay that still rises after so many rounds, or beyond this, is taken to diverge.
MOST_ROUNDS = 150
LONGEST_DELAY_PS = 1e6 * PS_PER_S
# A queue whose frames' times still rise after so many rounds is left to the analysis for any phase.
MOST_TIMED_ROUNDS = 30


class Analysis:
    def __init__(self, network: Network, node_latency_s: float) -> None:
        self.streams = streams_of(network)
        self.ports: dict[int, Port] = {}
        """By link, those that carry traffic."""
        self._latency_ps = node_latency_s * PS_PER_S
        self._feeds = nx.DiGraph()
        turns: dict[tuple[Place, Place], None] = {}
        for visit in (visit for stream in self.streams for visit in stream.own_visits):
            link, queue = visit.place
            if link not in self.ports:
                self.ports[link] = Port(network.links[link], self.ports, self._latency_ps)
                self._feeds.add_node(link)
            if queue not in self.ports[link].queues:
                self.ports[link].queues[queue] = QueueBound()
            self.ports[link].queues[queue].visits.append(visit)
            visit.lead_ps += self._latency_ps
            if visit.before:
                turns[visit.before.place, visit.place] = None
        self._feeds.add_edges_from((before[0], after[0]) for before, after in turns)
        timed = hyperperiods_ps(network)
        if timed:
            Timetable(network, self.streams, self.ports, timed, self._latency_ps)
        self.phases = Phases(network, self.streams, self.ports, self._latency_ps)
        # The queues whose traffic has changed since they were worked out.
        self._stale = {(link, queue) for link, port in self.ports.items() for queue in port.queues}
        # The visits whose jitter has yet to be carried to the next port, with all visits after them.
        self._behind: set[Visit] = set()
        if network.has_gates or timed:
            groups = groups_of_queues(self.ports, turns)
        else:
            groups = groups_of_ports(self.ports, self._feeds)
        for group in groups:
            self._settle(group)
        self._catch_up(list(self._behind))

    def _settle(self, group: Group) -> None:
        """Of queues that all depend on each other."""
        overshoot = 0.0
        rounds = 0
        while stale := [
            link for link, queues in group.items() if any((link, queue) in self._stale for queue in queues)
        ]:
            if len(group) > 1:
                overshoot = _OVERSHOOTS.get(rounds, overshoot)
            for link in stale:
                for queue in group[link]:
                    if (link, queue) in self._stale:
                        self._stale.remove((link, queue))
                        self._work_out((link, queue), group, rounds, overshoot)
            rounds += 1

    def _work_out(self, place: Place, group: Group, rounds: int, overshoot: float) -> None:
        link, queue = place
        port = self.ports[link]
        own = port.queues[queue]
        frames = own.frames
        self._update_leads(port)
        if frames and rounds > MOST_TIMED_ROUNDS:
            frames.is_followed = False
        ends = timed_ends(frames) if frames and own.is_timed else ()
        needs_curves = not any(each.are_alone for each in ends)
        service = self._risen(port, queue, overshoot) if needs_curves else None
        if service:
            if rounds > MOST_ROUNDS or (rounds and LONGEST_DELAY_PS < service.delay_ps < math.inf):
                own.obstacle = own.obstacle or divergence(self.ports, self._feeds.subgraph(group), link)
                service = NO_SERVICE
            own.at_any_phase = service
            self._pass_on(port, queue)
        if frames:
            if not own.is_timed:  # its other streams count with their delay
                ends = timed_ends(frames)
            delays_ps = [
                delay_ps if needs_curves else math.inf
                for visit, delay_ps in zip(own.visits, own.delays_at_any_phase_ps, strict=True)
                if visit.is_timed
            ]
            if frames.record(ends, np.array(delays_ps)):
                self._pass_on_times(link, frames)
        if service or frames:
            self._sum_up(place, has_risen=bool(service))

    def _sum_up(self, place: Place, has_risen: bool) -> None:
        """Give the queue the longest delay of its streams, or the reason why that is infinite."""
        link, queue = place
        port = self.ports[link]
        own = port.queues[queue]
        delay_ps = max(visit.delay_ps for visit in own.visits)
        if has_risen or delay_ps > own.delay_ps:
            own.kept.clear()
            self._stale.update((link, number) for number in port.queues if number > queue)
        own.delay_ps = delay_ps
        if delay_ps == math.inf and not own.obstacle:
            self._update_leads(port)
            own.obstacle = obstacle_at(self.ports, place)

    def _risen(self, port: Port, queue: int, overshoot: float) -> Service | None:
        """Return its new delays and credit, if any is higher than before."""
        known = port.queues[queue].at_any_phase
        if known.delay_ps == math.inf and (known.credit_ps == math.inf or not port.slope(queue)):
            return None
        if without_service_curve(port.link):
            return NO_SERVICE
        service = SERVICES[port.link.scheduler](port, queue)
        own = port.queues[queue]
        if any(visit in self.phases for visit in own.visits):
            service = service._replace(works_ps=works_ps(port, queue, service.delay_ps))
        of_visits_ps = list(zip(service.of_visits_ps, own.delays_at_any_phase_ps, strict=False))
        of_works_ps = list(zip_longest(service.works_ps, known.works_ps, fillvalue=0.0))
        pairs_ps = [(service.delay_ps, known.delay_ps), (service.credit_ps, known.credit_ps)]
        if all(new_ps <= known_ps for new_ps, known_ps in (*pairs_ps, *of_visits_ps, *of_works_ps)):
            return None

        def raised(pairs_ps: list[tuple[float, float]]) -> tuple[float, ...]:
            return tuple(max(new_ps * (1 + overshoot), known_ps) for new_ps, known_ps in pairs_ps)

        delay_ps, credit_ps = raised(pairs_ps)
        return Service(delay_ps, credit_ps, raised(of_visits_ps), raised(of_works_ps))

    def _pass_on(self, port: Port, queue: int) -> None:
        own = port.queues[queue]
        for visit, delay_ps in zip(own.visits, own.delays_at_any_phase_ps, strict=True):
            if visit.is_timed:
                for after in visit.afters if port.slope(queue) else ():  # they depend on its credit
                    self._changed(after.place)
            else:
                visit.delay_ps = delay_ps
        self._delay_onward([visit for visit in own.visits if not visit.is_timed])

    def _pass_on_times(self, link: int, frames: QueueFrames) -> None:
        port = frames.port
        for place in {after.place for visit in frames.visits for after in visit.afters}:
            self._changed(place)
        others = (number for number in port.queues if number > frames.queue)
        self._stale.update((link, number) for number in (*others, *earlier_dependants(port, frames.queue)))

    def _delay_onward(self, risen: list[Visit]) -> None:
        """Note that the traffic has changed wherever these visits lead. The new leads are found when needed.

        A visit that is behind already has told all queues after it, and none of those has been worked out
        since. So a long path is not walked anew for each of its ports.
        """
        changed: set[Place] = set()
        visits = list(risen)
        for visit in visits:
            if visit not in self._behind:
                self._behind.add(visit)
                visits += visit.afters
                changed.update(after.place for after in visit.afters)
        for place in changed:
            self._changed(place)

    def _update_leads(self, port: Port) -> None:
        """Bring the leads of all its visits up to date. That must come before anything reads them."""
        self._catch_up(visit.before for own in port.queues.values() for visit in own.visits)

    def _catch_up(self, lasts: Iterable[Visit | None]) -> None:
        """Carry the jitter of each stream through these visits."""
        for last in lasts:
            path = []
            while last in self._behind:
                self._behind.remove(last)
                path.append(last)
                last = last.before
            for visit in reversed(path):
                lead_ps = self._lead_after_ps(visit) + self._latency_ps
                for after in visit.afters:
                    after.lead_ps = lead_ps
                    self.ports[after.place[0]].queues[after.place[1]].kept.clear()

    def _lead_after_ps(self, visit: Visit) -> float:
        """A stream's jitter grows at each port by its longest delay there, less its shortest."""
        if visit in self.phases:
            self.phases.follow(visit)
            youngest_ps, oldest_ps = self.phases.ages_ps(visit)
            return visit.stream.lead_ps + oldest_ps - youngest_ps
        jitter_ps = visit.delay_ps - (visit.shortest_ps - self.ports[visit.place[0]].gap_ps)
        return visit.lead_ps + max(jitter_ps, 0)

    def _changed(self, place: Place) -> None:
        """Note that a queue's traffic has changed."""
        link, queue = place
        port = self.ports[link]
        port.queues[queue].kept.clear()
        first = queue if port.has_priorities else 0
        for number in port.queues:
            if number >= first:
                self._stale.add((link, number))
