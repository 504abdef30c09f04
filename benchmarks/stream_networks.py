"""Small random networks for `hopcast schedule`, as network files that state a part of a design."""

import random
from typing import Any

import networkx as nx

Content = dict[str, Any]

PERIODS_US = [[250, 500, 1000, 2000], [300, 400, 500, 1000], [125, 1000, 10_000], [700, 1100, 1300]]
# A deadline is so many times the latency in the idle network.
SLACKS = [1.2, 1.5, 2, 4, 10, 30]
NODE_DELAY_US = 1


def _topology(rng: random.Random) -> nx.Graph:
    """Return a line or a ring of switches, perhaps with a chord. Each link has its rate in Mbit/s."""
    switches = [f"s{number}" for number in range(rng.randint(2, 6))]
    graph = nx.cycle_graph(switches) if rng.random() < 0.8 else nx.path_graph(switches)
    if rng.random() < 0.4:
        graph.add_edge(*rng.sample(switches, 2))
    nx.set_edge_attributes(graph, rng.choice([100, 1000, 1000]), "mbps")
    rates = rng.choice([[100], [1000], [100, 1000]])
    for number in range(rng.randint(3, 8)):
        graph.add_edge(f"h{number}", rng.choice(switches), mbps=rng.choice(rates))
    return graph


def _stream(rng: random.Random, graph: nx.Graph, periods_us: list[int], states: set[str]) -> Content:
    hosts = [node for node in graph if node.startswith("h")]
    sender, *receivers = rng.sample(hosts, 3 if rng.random() < 0.2 else 2)
    tree = nx.single_source_shortest_path(graph, sender)
    paths = [tree[receiver] for receiver in receivers]
    size = rng.choice([64, 64, 128, 300, 600, 1200])
    period_us = rng.choice(periods_us)
    idle_us = max(
        NODE_DELAY_US * len(path)
        + sum(8 * (size + 8) / graph.edges[hop]["mbps"] for hop in nx.utils.pairwise(path))
        for path in paths
    )
    slack = rng.choice(SLACKS)
    flow: Content = {"from": sender, "to": receivers}
    if "paths" in states and rng.random() < 0.5:
        flow = {"paths": paths}
    flow |= {"packet_size": f"{size} B", "slo": {"max": f"{slack * idle_us + 3:.1f} us"}}
    if slack >= 10 and rng.random() < 0.2:
        flow |= {"rate": f"{8 * size / period_us:.3f} Mbit/s", "shaper": {"burst": f"{2 * size} B"}}
    else:
        flow["period"] = f"{period_us} us"
        if "offsets" in states and rng.random() < 0.3:
            flow["offset"] = f"{rng.randrange(period_us)} us"
        if rng.random() < 0.2:
            flow["slo"]["variation"] = f"{rng.choice([5, 20, 100])} us"
        if size > 64 and rng.random() < 0.15:
            flow["packet_size"] = [{"size": f"{each} B", "share": "50%"} for each in (size - 30, size)]
    if "all classes" in states or ("some classes" in states and rng.random() < 0.4):
        flow["class"] = (slack > 2) + (slack > 10)
    return flow


def _other_flow(rng: random.Random, graph: nx.Graph, states: set[str]) -> Content:
    sender, receiver = rng.sample([node for node in graph if node.startswith("h")], 2)
    slowest_mbps = min(mbps for _, _, mbps in graph.edges(data="mbps"))
    flow: Content = {"from": sender, "to": receiver, "packet_size": "1400 B"}
    if rng.random() < 0.25:
        flow["traffic"] = "tcp"
    else:
        flow["rate"] = f"{rng.choice([0.02, 0.1, 0.2]) * slowest_mbps:g} Mbit/s"
    if "all classes" in states or ("some classes" in states and rng.random() < 0.4):
        flow["class"] = rng.choice([1, 3, 3, 3])
    return flow


def _stated_port(rng: random.Random, graph: nx.Graph, states: set[str]) -> list[Content]:
    ends = rng.choice(list(graph.edges))
    keys: Content = {}
    if "gates" in states:
        keys["gates"] = rng.choice(["200 us: 0; 300 us: 1..3", "300 us: 0, 1; 700 us: 0..3"])
    if "slopes" in states:
        keys["idle_slopes"] = {rng.choice([1, 2]): f"{0.3 * graph.edges[ends]['mbps']:g} Mbit/s"}
    if keys or "scheduler" in states:
        scheduler = "sp" if keys else rng.choice(["fifo", "sp"])
        return [{"nodes": list(ends), "one_way": True, "scheduler": scheduler} | keys]
    return []


def random_network(seed: int) -> Content:
    rng = random.Random(seed)
    graph = _topology(rng)
    kinds = ["paths", "offsets", "some classes", "all classes", "gates", "slopes", "scheduler"]
    states = {kind for kind in kinds if rng.random() < 0.2}
    periods_us = rng.choice(PERIODS_US)
    flows = [_stream(rng, graph, periods_us, states) for _ in range(rng.randint(2, 14))]
    flows += [_other_flow(rng, graph, states) for _ in range(rng.randint(0, 3))]
    link: Content = {"framing": "ethernet", "buffer": "100 kB"}
    if rng.random() < 0.3:
        link["max_gate_entries"] = rng.choice([4, 8, 16])
    if rng.random() < 0.3:
        link["queues"] = rng.choice([2, 3, 4]) if states <= {"paths", "offsets"} else 4
    links = [{"nodes": [*ends], "rate": f"{mbps} Mbit/s"} for *ends, mbps in graph.edges(data="mbps")]
    return {
        "clock_error": f"{rng.choice([0, 0, 100, 1000])} ns",
        "defaults": {"link": link, "node": {"delay": f"{NODE_DELAY_US} us"}},
        "links": links + _stated_port(rng, graph, states),
        "flows": [{"name": f"f{number}"} | flow for number, flow in enumerate(flows)],
    }
