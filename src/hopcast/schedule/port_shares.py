"""How a schedule shares out each port's time."""

from collections import defaultdict
from dataclasses import dataclass

from hopcast.network.gates import cycle_ps
from hopcast.network.link import Link
from hopcast.network.model import Network


@dataclass(frozen=True)
class PortShares:
    index: int
    link: Link
    scheduled: float
    """Of the classes whose flows all have offsets: their load, or the time that is theirs alone, if more."""
    other: float
    """The load of all other flows."""

    @property
    def free(self) -> float:
        return 1 - self.scheduled - self.other


def port_shares(network: Network) -> list[PortShares]:
    """Return those of the ports that carry a flow, the tightest first."""
    loads: dict[int, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    unscheduled = set()
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        for index in route:
            link = network.links[index]
            queue = link.queue_of(flow.traffic_class) or 0
            loads[index][queue] += link.utilisation_by(flow)
            if flow.offset_s is None or flow.clock:
                unscheduled.add((index, queue))
    totals = network.link_utilisations()
    shares = []
    for index, by_queue in sorted(loads.items()):
        link = network.links[index]
        queues = {queue for queue in by_queue if (index, queue) not in unscheduled}
        load = sum(by_queue[queue] for queue in queues)
        reserved = [entry for entry in link.gates if queues.issuperset(entry.open_queues)]
        reserved_share = cycle_ps(reserved) / cycle_ps(link.gates) if link.gates else 0.0
        shares.append(PortShares(index, link, max(load, reserved_share), max(totals[index] - load, 0.0)))
    return sorted(shares, key=lambda port: port.free)
