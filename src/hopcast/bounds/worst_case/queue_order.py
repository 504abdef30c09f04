"""The order in which queues are worked out: in groups that depend on each other, with feeders first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import networkx as nx

from hopcast.bounds.worst_case.ports import Port
from hopcast.network.scheduling import Place

# The queues of some ports, by link.
Group = dict[int, list[int]]


def groups_of_ports(ports: Mapping[int, Port], feeds: nx.DiGraph) -> Iterator[Group]:
    groups = nx.condensation(feeds)
    for group in nx.topological_sort(groups):
        yield {link: sorted(ports[link].queues) for link in sorted(groups.nodes[group]["members"])}


def groups_of_queues(ports: Mapping[int, Port], turns: Iterable[tuple[Place, Place]]) -> Iterator[Group]:
    """Yield smaller groups, since a class seldom depends on a lower one. They take longer to find."""
    needs = nx.DiGraph()
    needs.add_nodes_from(sorted((link, queue) for link, port in ports.items() for queue in port.queues))
    needs.add_edges_from(turns)
    for link, port in ports.items():
        needs.add_edges_from(((link, one), (link, other)) for one, other in pairwise(sorted(port.queues)))
        for queue in port.queues:
            if earlier := earlier_dependants(port, queue):
                needs.add_edge((link, queue), (link, min(earlier)))
    ranks = {place: -rank for rank, place in enumerate(nx.dfs_postorder_nodes(needs))}
    groups = nx.condensation(needs)
    for number in nx.topological_sort(groups):
        group = defaultdict(list)
        for link, queue in sorted(groups.nodes[number]["members"], key=ranks.__getitem__):
            group[link].append(queue)
        yield {link: sorted(queues) for link, queues in group.items()}


def earlier_dependants(port: Port, queue: int) -> list[int]:
    """Return the port's queues with lower numbers whose delays depend on this one.

    Under priorities a lower class only blocks, which depends on its times if both are timed.
    """
    earlier = [number for number in port.queues if number < queue]
    if not port.has_priorities:
        return earlier
    return [
        number for number in earlier if port.queues[number].frames and port.blocks_by_times(queue, number)
    ]
