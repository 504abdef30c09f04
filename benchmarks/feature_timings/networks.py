"""Random networks of each kind, as the content of a network file. `size` is 1 for a usual one."""

import math
from itertools import pairwise
from random import Random
from typing import Any

import fabric_scale
import generated_schedules
import networkx as nx
import predict_speed
import yaml

Content = dict[str, Any]


def _network(links: list[Content], flows: list[Content]) -> Content:
    return {"links": links, "flows": [{"name": f"f{number}"} | flow for number, flow in enumerate(flows)]}


def grid(flows: int, seed: int) -> Content:
    """Return a grid with three flows for each node. Its metrics leave each flow one path."""
    content = predict_speed.grid(flows, round(math.sqrt(flows / 3)), seed)
    rng = Random(seed)
    for link in content["links"]:
        link["metric"] = rng.randrange(10**6, 2 * 10**6)
    return content


def with_classes(content: Content, scheduler: str, seed: int) -> Content:
    rng = Random(seed)
    content["defaults"]["link"] |= {"scheduler": scheduler, "weights": [4, 2, 1], "buffer": "64 packets"}
    for flow in content["flows"]:
        flow["class"] = rng.randrange(3)
    return content


def like_bnnet(content: Content) -> Content:
    """Return it with the framing, the rates and the packets that MHNet was trained on."""
    content["defaults"]["link"] |= {"framing": "none", "rate": "40 kbit/s", "buffer": "32 packets"}
    content["defaults"]["flow"] = {"packet_size": "1000 bit", "slo": {"mean": "1 s"}}
    for flow in content["flows"]:
        flow["rate"] = f"{25 * int(flow['rate'].removesuffix(' Mbit/s'))} bit/s"
    return content


def with_periods(content: Content, seed: int) -> Content:
    """Return it with periodic flows that have deadlines, in place of its rates."""
    rng = Random(seed)
    content["defaults"]["flow"]["slo"] = {"max": "1 ms"}
    for flow in content["flows"]:
        del flow["rate"]
        flow["period"] = f"{rng.choice([250, 500, 1000])} us"
    return content


def full_port(size: int, seed: int) -> Content:
    """Return an `fq-codel` port whose flows offer it half as much again as it sends."""
    rng = Random(seed)
    link = {"rate": f"{10 * size} Mbit/s", "scheduler": "fq-codel", "buffer": f"{1000 * size} packets"}
    flows = [
        {"path": ["a", "b"], "rate": f"{rng.uniform(10, 50):.1f} kbit/s", "packet_size": "500 B"}
        for _ in range(500 * size)
    ]
    return _network([{"nodes": ["a", "b"]} | link], flows)


def dumbbell(size: int, seed: int) -> Content:
    """Return a bottleneck with TCP flows of different round trips, and a call beside them."""
    rng = Random(seed)
    hosts = [f"h{number}" for number in range(4 * size)]
    links = [
        {"nodes": [host, "a"], "rate": "1 Gbit/s", "delay": f"{rng.uniform(1, 5):.2f} ms"} for host in hosts
    ]
    links.append({"nodes": ["a", "b"], "rate": f"{20 * size} Mbit/s", "delay": "2 ms", "buffer": "20 ms"})
    flows: list[Content] = [
        {"from": host, "to": "b", "traffic": "tcp", "packet_size": "1448 B"} for host in hosts
    ]
    flows.append({"path": ["a", "b"], "rate": "100 kbit/s", "packet_size": "200 B", "slo": {"p99": "50 ms"}})
    return _network(links, flows)


def leaf_spine(leaf_count: int, seed: int, is_split: bool) -> Content:
    """Return leaves that each send 8 flows over 8 spines. A flow that is not split is hashed."""
    rng = Random(seed)
    leaves = [f"leaf{number}" for number in range(leaf_count)]
    links = [
        {"nodes": [leaf, f"spine{number}"], "rate": "10 Gbit/s", "delay": "1 us"}
        for leaf in leaves
        for number in range(8)
    ]
    flows = [
        {"from": leaf, "to": other, "rate": f"{rng.uniform(0.5, 1.5):.3f} Gbit/s", "split": is_split}
        for leaf in leaves
        for other in rng.sample([each for each in leaves if each != leaf], 8)
    ]
    return _network(links, flows) | {
        "defaults": {"flow": {"packet_size": "1400 B", "slo": {"p99": "100 us"}}}
    }


def fabric(size: int) -> Content:
    """Return a leaf-spine whose hosts all send transfers to each other."""
    content: Content = yaml.safe_load(
        fabric_scale.NETWORK.replace("CONTROL", "dctcp").replace("MARKS", "65 kB")
    )
    content["fabric"] |= {"leaves": 2 * size, "spines": 2, "hosts_per_leaf": 4}
    content["flows"][0] |= {"load": "30%", "slo": {"slowdown": {"p99": 50}}}
    return content


def line(size: int, seed: int) -> Content:
    """Return periodic flows that each cross most of a long line."""
    rng = Random(seed)
    nodes = [f"n{number}" for number in range(50 * size)]
    flows = [
        {
            "from": rng.choice(nodes[:10]),
            "to": rng.choice(nodes[-10:]),
            "period": "10 ms",
            "packet_size": "200 B",
        }
        for _ in range(60)
    ]
    return _network([{"nodes": list(ends), "rate": "1 Gbit/s"} for ends in pairwise(nodes)], flows)


def streams(kind: str, switches: int, seed: int) -> Content:
    """Return switches with 25 periodic streams each and best effort, but without a schedule.

    A stream goes to stations nearby, so that its path is no longer in a larger network.
    """
    content = generated_schedules.generated(generated_schedules.KINDS[kind], switches, seed)
    graph = nx.Graph(link["nodes"] for link in content["links"])
    rng = Random(seed)
    for flow in (flow for flow in content["flows"] if "to" in flow):
        near = nx.single_source_shortest_path_length(graph, flow["from"], cutoff=3)
        stations = [node for node, hops in near.items() if hops and graph.degree[node] == 1]
        flow["to"] = rng.sample(stations, min(len(flow["to"]), len(stations)))
    return content


def with_gates(content: Content) -> Content:
    """Return a network of `streams` in which every port gives them half of the time."""
    content["defaults"]["link"] |= {"scheduler": "sp", "gates": "50 us: 0; 50 us: 1"}
    for flow in content["flows"]:
        flow["class"] = 0 if "slo" in flow else 1
    return content


def replay(file: str) -> Content:
    flow = {"path": ["a", "b"], "traffic": {"model": "trace", "file": file}}
    return _network([{"nodes": ["a", "b"], "rate": "100 Mbit/s"}], [flow])


def branches(sites: list[str], seed: int) -> Content:
    """Return a company whose head office has a call to each site."""
    rng = Random(seed)
    links = [{"nodes": ["pop", site], "rate": f"{rng.choice([20, 50, 100])} Mbit/s"} for site in sites]
    call = {"from": "hq", "rate": "100 kbit/s", "packet_size": "200 B", "slo": {"p99": "50 ms"}}
    return _network(
        [{"nodes": ["hq", "pop"], "rate": "1 Gbit/s"}, *links], [call | {"to": site} for site in sites]
    )
