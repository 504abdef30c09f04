"""TFA and SFA bounds on fitted service curves. They are a model's inputs, and never a proof."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.builtin_bounds import analyse
from hopcast.bounds.servers import Bucket, Server, ServerGraph
from hopcast.config.service_curves import Cause, ServiceCurves
from hopcast.features.feature_tables import Features
from hopcast.network.scheduling import SCHEDULERS

ANALYSES = ["tfa_s", "sfa_s"]


@dataclass(frozen=True)
class Ports:
    """One network's ports and flows, to be bounded with any rates and latencies."""

    graph: ServerGraph
    """The fluid model, as far as its bounds are finite."""
    flow_numbers: list[int]
    """The row in the flow table of each of the graph's flows."""
    loads_bps: Floats
    """[ports]: the summed rate of each port's flows."""
    node_loads_bps: Floats
    """[ports]: the summed rate of the flows that visit the busier of its link's two nodes."""
    study_bounds_s: Floats
    """[flows, analyses]: the features' own. Rates and latencies do not mend one that is infinite or NaN."""

    @classmethod
    def of(cls, network: Features) -> "Ports":
        flows = network.flows
        links = network.links
        ends = list(zip(links["source"], links["target"], strict=True))
        numbers = {hop: number for number, hop in enumerate(ends)}
        buckets = []
        loads_bps = np.zeros(len(links))
        at_nodes_bps: Counter[str] = Counter()
        columns = (flows["path"], flows["rate_bps"], flows["burst_bits"], flows["fixed_delay_s"].fillna(0))
        for path, rate_bps, burst_bits, fixed_s in zip(*columns, strict=True):
            route = tuple(numbers[hop] for hop in pairwise(path))
            buckets.append(Bucket(rate_bps, burst_bits, route, fixed_s))
            np.add.at(loads_bps, list(route), rate_bps)
            for node in path:
                at_nodes_bps[node] += rate_bps
        servers = tuple(
            Server(rate_bps, 0.0, SCHEDULERS[scheduler].keeps_order)
            for rate_bps, scheduler in zip(links["usable_rate_bps"], links["scheduler"], strict=True)
        )
        study_bounds_s = flows[ANALYSES].to_numpy(np.float64)
        graph, flow_numbers = _bounded_part(ServerGraph(servers, tuple(buckets)), study_bounds_s)
        node_loads_bps = np.array(
            [max(at_nodes_bps[source], at_nodes_bps[target]) for source, target in ends]
        )
        return cls(graph, flow_numbers, loads_bps, node_loads_bps, study_bounds_s)

    def causes_bps(self, cause: Cause) -> Floats:
        """[ports]: the load or the rate that each one's latency follows."""
        if cause == "node-load":
            return self.node_loads_bps
        return np.array([server.rate_bps for server in self.graph.servers])

    def bounds_s(self, spare_rate_share: float, latencies_s: Floats) -> Floats:
        """[flows, analyses], with a latency for each port, and with the delays that the network states."""
        servers = tuple(
            Server(load_bps + spare_rate_share * (server.rate_bps - load_bps), latency_s, server.fifo)
            for server, load_bps, latency_s in zip(
                self.graph.servers, self.loads_bps.tolist(), latencies_s.tolist(), strict=True
            )
        )
        fixed_s = np.array([flow.extra_s for flow in self.graph.flows])
        bounds_s = self.study_bounds_s.copy()
        bounds_s[self.flow_numbers] = analyse(replace(self.graph, servers=servers)) + fixed_s[:, None]
        return np.where(np.isfinite(self.study_bounds_s), bounds_s, self.study_bounds_s)


def _bounded_part(graph: ServerGraph, bounds_s: Floats) -> tuple[ServerGraph, list[int]]:
    """Keep the ports that the finite bounds depend on. They have no overload and no cycle."""
    ports = nx.DiGraph(graph.feeds)
    last_ports = {graph.flows[row].route[-1] for row in np.flatnonzero(np.isfinite(bounds_s).all(axis=1))}
    needed = last_ports.union(*(nx.ancestors(ports, port) for port in last_ports))
    return graph.without(set(ports) - needed)


def growth(cause: Cause, ratio: Floats, exponent: float) -> Floats:
    """What a latency gains, in least latencies, at this ratio of its cause to `doubling_bps`."""
    return ratio ** (exponent if cause == "node-load" else -exponent)


def with_fitted_bounds(network: Features, curves: ServiceCurves) -> Features:
    """Return one network, with the bounds on these curves in place of the study's."""
    ports = Ports.of(network)
    gain = growth(curves.cause, ports.causes_bps(curves.cause) / curves.doubling_bps, curves.exponent)
    bounds_s = ports.bounds_s(curves.spare_rate_share, curves.least_latency_s * (1 + gain))
    return replace(network, flows=network.flows.assign(**dict(zip(ANALYSES, bounds_s.T, strict=True))))
