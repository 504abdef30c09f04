"""Networks for the placement's tests, and a check of a placement that does not use its slots."""

import random
from dataclasses import replace
from itertools import pairwise

import networkx as nx
import numpy as np

from hopcast.network.clock_error import drawn_lateness, with_late_clocks
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.multicast import on_tree
from hopcast.network.routing import Router
from hopcast.network.traffic import Cbr
from hopcast.schedule.placement.place import Task
from hopcast.simulate.engine.run import run

US = 1e-6
OTHER_CLASS = 2


def stream(name, path, period_us=100, sizes=(1250,), offset_us=None, **keys):
    """Sizes are bytes; 1250 B take 10 us. `max_us` and `variation_us` are its SLO."""
    slo = tuple(
        (f"{key}_s", keys.pop(f"{key}_us") * US) for key in ("max", "variation") if f"{key}_us" in keys
    )
    mean_bits = 8 * sum(sizes) / len(sizes)
    mix = tuple((8 * size, 1 / len(sizes)) for size in sizes) if len(sizes) > 1 else ()
    traffic = Cbr(is_periodic=True, offset_s=None if offset_us is None else offset_us * US)
    return Flow(name, tuple(path), mean_bits / (period_us * US), mean_bits, traffic, mix, slo=slo, **keys)


def other(path, rate_bps=5e7, size=1500):
    return Flow(f"other-{'-'.join(path)}", tuple(path), rate_bps, 8 * size, traffic_class=OTHER_CLASS)


def gates(*entries):
    return tuple(GateEntry(duration_us * US, tuple(queues)) for duration_us, queues in entries)


def network_of(flows, spare=(), ports=None, clock_error_s=0.0, **keys):
    """It has the links of the flows' paths and of the `spare` ones. `ports` has keys for single links."""
    hops = dict.fromkeys(hop for path in [*(flow.path for flow in flows), *spare] for hop in pairwise(path))
    keys = {"rate_bps": 1e9, "framing": "none", "scheduler": "sp", "queues": (Queue(),) * 3} | keys
    links = tuple(Link(*hop, **keys | (ports or {}).get("".join(hop), {})) for hop in hops)
    nodes = tuple(map(Node, dict.fromkeys(node for hop in hops for node in hop)))
    return Network("case", nodes, links, tuple(flows), clock_error_s)


def task_of(network, **keys):
    gated = frozenset(flow.name for flow in network.flows if flow.traffic_class < OTHER_CLASS)
    return Task(network, gated, **{"patience": 100} | keys)


def latencies_s(network, duration_s=4e-3, draw=1):
    """Return by name each flow's shortest and longest latency in a run."""
    late = with_late_clocks(network, drawn_lateness(network, seed=0, number=draw))
    found = run(late, duration_s, seed=draw).histograms.statistics_by_name()
    return {flow.name: (found["min_s"][i], found["max_s"][i]) for i, flow in enumerate(network.flows)}


def assert_holds(placement, duration_s=4e-3):
    """The placed streams keep their SLOs in the simulator, also if every other one of them is lost."""
    flows = [flow for flow in placement.network.flows if flow.name not in placement.unplaced]
    names = list(
        dict.fromkeys(flow.multicast or flow.name for flow in flows if flow.traffic_class < OTHER_CLASS)
    )
    for link in placement.network.links:
        assert len(link.gates) <= (link.max_gate_entries or np.inf)
    for draw, lost in (1, ()), (2, ()), (3, names[1::2]):
        left = tuple(flow for flow in flows if (flow.multicast or flow.name) not in lost)
        found = latencies_s(replace(placement.network, flows=left), duration_s, draw)
        for flow in left:
            least_s, most_s = found[flow.name]
            slo = dict(flow.slo)
            assert flow.traffic_class == OTHER_CLASS or most_s <= slo.get("max_s", np.inf) + 1e-12, flow.name
            assert not most_s - least_s > slo.get("variation_s", np.inf) + 1e-12, flow.name


def drawn_network(seed):
    """A small mesh with every kind of stream, port and delay."""
    rng = random.Random(seed)
    graph = nx.relabel_nodes(
        nx.connected_watts_strogatz_graph(rng.randint(4, 7), rng.choice([2, 4]), 0.3, seed=seed), str
    )
    framing = rng.choice(["none", "ethernet", "udp-ethernet"])
    most_entries = rng.choice([None, None, 5, 16])
    links = []
    for source, target in graph.to_directed().edges:
        link = Link(
            source, target, rng.choice([1e9, 1e9, 2.5e9, 7e8]), rng.choice([0, 1.2345e-7, 3e-6]), framing
        )
        link = replace(link, scheduler="sp", queues=(Queue(),) * 3, max_gate_entries=most_entries)
        if rng.random() < 0.1:
            shared = rng.choice([(), (), (2,)])
            entries = gates((rng.choice([20, 70]), [2]), (60, [0, 1, *shared]), (20, [1, 2]))
            link = replace(link, gates=entries)
        links.append(link)
    router = Router(links)
    periods_us = rng.choice([(100, 200, 400), (200, 300, 500), (400,), (100, 1000)])
    classes = rng.choice([1, 2])
    flows = []
    for number in range(rng.randint(3, 40)):
        sender, *receivers = rng.sample(list(graph), rng.choice([2, 2, 2, 4]))
        period_us = rng.choice(periods_us)
        sizes = sorted(rng.sample(range(40, 1200), rng.choice([1, 2])))
        keys = {"max_us": rng.choice([60, period_us, 2 * period_us]), "traffic_class": rng.randrange(classes)}
        if rng.random() < 0.3:
            keys["variation_us"] = rng.choice([8, 15])
        if rng.random() < 0.15:
            keys["offset_us"] = rng.randrange(500)
        if len(receivers) > 1:
            keys["multicast"] = f"s{number}"
        own = on_tree(
            router, [stream(f"s{number}>{to}", (sender, to), period_us, sizes, **keys) for to in receivers]
        )
        is_routed = rng.random() < 0.7
        flows += [replace(flow, is_routed=is_routed, has_choice=False) for flow in own]
    flows += [
        other((link.source, link.target), size=rng.choice([200, 1500]))
        for link in links
        if rng.random() < 0.7
    ]
    nodes = tuple(Node(name, rng.choice([0, 2e-6])) for name in graph)
    return Network(f"drawn-{seed}", nodes, tuple(links), tuple(flows), rng.choice([0, 0, 1e-6]))
