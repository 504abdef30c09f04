"""A fabric as it is usually drawn: the hosts in the lowest row, and each tier of switches above."""

from collections import Counter
from statistics import fmean

import networkx as nx


def tiers_of(graph: nx.Graph) -> list[list[str]] | None:
    """Return the rows from the hosts up, each from left to right, or None if the graph is no fabric.

    In a fabric, at least half the nodes are hosts, and every link joins two neighbouring tiers.
    """
    switch_of = {node: next(iter(graph[node])) for node in graph if graph.degree[node] == 1}
    hosts_at = Counter(switch_of.values())
    # A lone node, such as a gateway at a spine, lies above its switch.
    hosts = [node for node, switch in switch_of.items() if hosts_at[switch] > 1]
    if 2 * len(hosts) < len(graph) or not nx.is_connected(graph):
        return None
    order = {node: number for number, node in enumerate(graph)}
    tiers = [sorted(tier, key=order.__getitem__) for tier in nx.bfs_layers(graph, hosts)]
    heights = {node: height for height, tier in enumerate(tiers) for node in tier}
    if len(tiers) < 3 or any(heights[one] == heights[other] for one, other in graph.edges):
        return None

    def arrange(tier: list[str], beside: list[str]) -> None:
        """Sort the tier by where each node's neighbours in the other one lie."""
        places = {node: place for place, node in enumerate(beside)}
        tier.sort(key=lambda node: fmean(places[other] for other in graph[node] if other in places))

    arrange(tiers[0], tiers[1])
    for height in range(2, len(tiers)):
        arrange(tiers[height], tiers[height - 1])
    return tiers
