"""The delays of all queues. Each follows from the jitter of the streams, and adds to that of the next port.

Where ports feed each other in a cycle, the delays are raised from 0 until none implies a larger one. Any such
set holds: the first packet to exceed its delay would have met only traffic that had kept to theirs.
"""

import math

import networkx as nx

from hopcast.base.errors import some
from hopcast.bounds.worst_case.ports import Port, QueueBound
from hopcast.bounds.worst_case.service import SERVICES, Service, without_service_curve
from hopcast.bounds.worst_case.streams import PS_PER_S, Obstacle, Visit, streams_of
from hopcast.network.model import Network

# In a cycle, a delay that has to rise is raised by this much more, from each of these rounds on.
_OVERSHOOTS = {0: 1e-5, 30: 1e-3, 60: 0.02, 100: 0.2}
# A delay that still rises after so many rounds, or beyond this, is taken to diverge.
MOST_ROUNDS = 150
LONGEST_DELAY_PS = 1e6 * PS_PER_S


class Analysis:
    def __init__(self, network: Network, node_latency_s: float) -> None:
        self.streams = streams_of(network)
        self.ports: dict[int, Port] = {}
        """By link, those that carry traffic."""
        self._latency_ps = node_latency_s * PS_PER_S
        self._feeds = nx.DiGraph()
        for visit in (visit for stream in self.streams for visit in stream.visits):
            link, queue = visit.place
            if link not in self.ports:
                self.ports[link] = Port(network.links[link], self.ports, self._latency_ps)
                self._feeds.add_node(link)
            self.ports[link].queues.setdefault(queue, QueueBound()).visits.append(visit)
            visit.lead_ps += self._latency_ps
            if visit.before:
                self._feeds.add_edge(visit.before.place[0], link)
        # By link, its first queue whose traffic has changed since it was worked out.
        self._stale = dict.fromkeys(self.ports, 0)
        groups = nx.condensation(self._feeds)
        for group in nx.topological_sort(groups):
            self._settle(sorted(groups.nodes[group]["members"]))

    def _settle(self, links: list[int]) -> None:
        """Of one port, or of ports that all feed each other."""
        overshoot = 0.0
        rounds = 0
        while stale := [link for link in links if link in self._stale]:
            if len(links) > 1:
                overshoot = _OVERSHOOTS.get(rounds, overshoot)
            for link in stale:
                port = self.ports[link]
                first = self._stale.pop(link)
                for queue in sorted(port.queues):
                    if queue < first and port.link.scheduling.has_priorities:  # a lower class only blocks it
                        continue
                    if not (service := self._risen(port, queue, overshoot)):
                        continue
                    if rounds > MOST_ROUNDS or (rounds and LONGEST_DELAY_PS < service.delay_ps < math.inf):
                        own = port.queues[queue]
                        own.obstacle = own.obstacle or self._divergence(links, link)
                        service = Service(math.inf, math.inf)
                    self._pass_on(port, queue, service)
            rounds += 1

    def _risen(self, port: Port, queue: int, overshoot: float) -> Service | None:
        """Its new delay and credit, if either is higher than before."""
        known = port.queues[queue]
        if known.delay_ps == math.inf and (known.credit_ps == math.inf or not port.slope(queue)):
            return None
        if without_service_curve(port.link):
            return Service(math.inf, math.inf)
        service = SERVICES[port.link.scheduler](port, queue)
        if service.delay_ps <= known.delay_ps and service.credit_ps <= known.credit_ps:
            return None
        return Service(
            max(service.delay_ps * (1 + overshoot), known.delay_ps),
            max(service.credit_ps * (1 + overshoot), known.credit_ps),
        )

    def _pass_on(self, port: Port, queue: int, service: Service) -> None:
        own = port.queues[queue]
        own.delay_ps, own.credit_ps = service
        if own.delay_ps == math.inf and not own.obstacle:
            own.obstacle = without_service_curve(port.link) or self._obstacle(port, queue)
        for visit in own.visits:
            self._delay_onward(visit)

    def _delay_onward(self, visit: Visit) -> None:
        """A stream's jitter grows at each port by its longest delay there, less its shortest."""
        while after := visit.after:
            port = self.ports[visit.place[0]]
            jitter_ps = port.queues[visit.place[1]].delay_ps - (visit.shortest_ps - port.gap_ps)
            after.lead_ps = visit.lead_ps + max(jitter_ps, 0) + self._latency_ps
            link, queue = after.place
            self._stale[link] = min(self._stale.get(link, queue), queue)
            visit = after

    def _obstacle(self, port: Port, queue: int) -> Obstacle:
        """Traffic without a limit, in the queue itself or in one that can delay it; or else an overload."""
        is_weighted = port.link.scheduling.is_weighted
        others = [
            n
            for n in sorted(port.queues)
            if n != queue and (is_weighted or (n < queue and not port.slope(n)))
        ]
        for visit in (visit for number in (queue, *others) for visit in port.queues[number].visits):
            if visit.lead_ps == math.inf:
                upstream = (self.ports[each.place[0]].queues[each.place[1]] for each in visit.stream.visits)
                found = visit.stream.obstacle or next(each.obstacle for each in upstream if each.obstacle)
                assert found
                return found
        loads = {number: port.arrivals([number]).line.rate for number in port.queues}
        if port.slope(queue) and loads[queue] > port.slope(queue):
            load = f"{loads[queue] / port.slope(queue):.1%} of the idle slope of class {queue}"
        else:
            shaped = [
                min(loads[number], port.slope(number))
                for number in port.queues
                if number < queue and port.slope(number)
            ]
            load = f"{loads[queue] + sum(loads[number] for number in others) + sum(shaped):.1%}"
        return Obstacle(
            f"link {port.link.name} is overloaded ({load}, with framing, if each flow sends all it may)",
            overloaded=True,
        )

    def _divergence(self, links: list[int], link: int) -> Obstacle:
        cycle = [self.ports[each].link.name for each, _ in nx.find_cycle(self._feeds.subgraph(links), link)]
        return Obstacle(
            f"the analysis diverges, since the ports {some(cycle, 12)} feed each other in a cycle"
        )
