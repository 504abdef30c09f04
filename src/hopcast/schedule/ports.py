"""The queues of the ports. The search works with `sp` and all queues everywhere, and keeps what it needs."""

from collections import defaultdict
from dataclasses import replace
from itertools import starmap

from hopcast.network.equal_paths import in_parts
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.schedule.request import Request


def _with_queues(link: Link, count: int) -> Link:
    """Further queues get the first one's buffer."""
    slopes_bps = (*link.idle_slopes_bps, *[0.0] * count)[:count]
    return replace(
        link,
        scheduler="sp",
        queues=(*link.queues, *link.queues[:1] * count)[:count],
        idle_slopes_bps=slopes_bps if any(slopes_bps) else (),
    )


def _crossing_classes(network: Network) -> dict[int, set[int]]:
    """Return by link the classes that it carries, with those of TCP's acknowledgements."""
    network = in_parts(network)
    crossing: dict[int, set[int]] = defaultdict(set)
    for index, route in (*enumerate(network.routes), *network.return_routes.items()):
        for link in route:
            crossing[link].add(network.flows[index].traffic_class)
    return crossing


def with_all_queues(network: Network, request: Request) -> Network:
    """Return the network with `sp` wherever that is allowed, and with all of its devices' queues."""
    crossing = _crossing_classes(network)

    def opened(index: int, link: Link) -> Link:
        if link.scheduler == "fifo" and link.key not in request.stated_schedulers:
            has_room = max(crossing[index], default=0) < link.max_queues
            return _with_queues(link, link.max_queues) if has_room else link
        has_own_queues = link.key in request.stated_queues or len(set(link.queues)) > 1 or link.class_queues
        if link.scheduler == "sp" and not has_own_queues:
            return _with_queues(link, max(link.max_queues, len(link.queues)))
        return link

    return replace(network, links=tuple(starmap(opened, enumerate(network.links))))


def with_needed_queues(network: Network, original: Network) -> Network:
    """Undo `with_all_queues`, as far as that changes no packet's fate."""
    crossing = _crossing_classes(network)
    classes = 1 + max(flow.traffic_class for flow in network.flows)
    links = []
    for index, (link, before) in enumerate(zip(network.links, original.links, strict=True)):
        needs_classes = len(crossing[index]) > 1 or link.gates or link.idle_slopes_bps
        if before.scheduler == "fifo" and not needs_classes:
            link = before
        elif len(link.queues) > len(before.queues):
            link = _with_fewer_queues(link, before, classes)
        links.append(link)
    return replace(network, links=tuple(links))


def _with_fewer_queues(link: Link, before: Link, classes: int) -> Link:
    count = max(min(classes, len(link.queues)), len(before.queues))
    if link.gates != before.gates:
        gates = tuple(
            replace(entry, open_queues=tuple(queue for queue in entry.open_queues if queue < count))
            for entry in link.gates
        )
        link = replace(link, gates=gates)
    return _with_queues(link, count)
