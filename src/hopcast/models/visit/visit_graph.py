"""The graph of model `hopcast`, with a vertex for each flow, node and port.

A visit of a flow to a node joins four of them: the flow, the node, the way in and the way out. It is their
four edges to the flow, in that order.
"""

from collections.abc import Sequence

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.features.feature_tables import Features, simulated
from hopcast.features.visits import Visits
from hopcast.models.graph import Graph, Input, node_features
from hopcast.tables.statistics import LATENCIES

GBPS = 1e9
MAX_BOUND_RATIO = 1e3
ROLES = ("flow", "node", "port", "port")
LEARNT_INPUTS = [
    Input("flow.log_rate_bps", "flow", 1.0),
    Input("flow.log_hops", "flow", 1.0),
    Input("flow.log_mean_queueing", "simulation", 1.0),
    Input("flow.log_p99_queueing", "simulation", 1.0),
    Input("flow.log_bound", "bounds", 1.0),
    *(
        Input(f"node.{name}_bps", "node load", GBPS)
        for name in ("load", "entering", "leaving", "largest_flow")
    ),
    Input("node.log_load_bps", "node load", 1.0),
    *(Input(f"node.{name}", "fan-out", 1.0) for name in ("ways_in", "ways_out")),
    Input("node.log_flows", "flow counts", 1.0),
    Input("port.load_bps", "port load", GBPS),
    Input("port.log_load_bps", "port load", 1.0),
    Input("port.utilisation", "port utilisation", 1.0),
    Input("port.log_flows", "flow counts", 1.0),
    Input("port.is_edge", "edge port", None),
]
SIMULATED_INPUTS = [Input(simulated(name), "simulated floor", None) for name in LATENCIES]


def _flows(network: Features) -> dict[str, Floats]:
    def own(column: str) -> Floats:
        return network.flows[column].to_numpy(np.float64)

    least_s = own("sim_min_s")
    return {each.name: own(each.name) for each in SIMULATED_INPUTS} | {
        "flow.log_rate_bps": np.log(own("rate_bps")),
        "flow.log_hops": np.log(own("hops")),
        "flow.log_mean_queueing": np.log(own("sim_mean_s") / least_s),
        "flow.log_p99_queueing": np.log(own("sim_p99_s") / least_s),
        "flow.log_bound": np.log(np.minimum(own("tfa_s") / least_s, MAX_BOUND_RATIO)),
    }


def _nodes_and_ports(network: Features, visits: Visits) -> tuple[dict[str, Floats], dict[str, Floats]]:
    rates_bps = network.flows["rate_bps"].to_numpy()
    ones = np.ones(len(network.flows))
    node_bps = visits.per_node(rates_bps)
    port_bps = visits.per_port(rates_bps)
    links = network.links
    capacity = dict(zip(zip(links["source"], links["target"], strict=True), links["rate_bps"], strict=True))
    capacity_bps = np.array([capacity.get(port, 0) for port in visits.ports])
    is_edge = capacity_bps == 0
    nodes = {
        "node.load_bps": node_bps,
        "node.log_load_bps": np.log(node_bps),
        "node.largest_flow_bps": visits.largest_per_node(rates_bps[visits.flow]),
        "node.log_flows": np.log(visits.per_node(ones)),
    }
    # A port at the network's edge has no link, and is taken to be as fast as its node's fastest.
    fastest_bps = visits.largest_per_node(
        np.maximum(capacity_bps[visits.way_in], capacity_bps[visits.way_out])
    )
    for way, count, load in ((visits.way_in, "ways_in", "entering"), (visits.way_out, "ways_out", "leaving")):
        ports, first = np.unique(way, return_index=True)
        owner = visits.node[first]
        nodes[f"node.{count}"] = np.bincount(owner).astype(np.float64)
        nodes[f"node.{load}_bps"] = np.bincount(owner, (port_bps * is_edge)[ports]).astype(np.float64)
        capacity_bps[ports] = np.where(is_edge[ports], fastest_bps[owner], capacity_bps[ports])
    return nodes, {
        "port.load_bps": port_bps,
        "port.log_load_bps": np.log(port_bps),
        "port.utilisation": port_bps / capacity_bps,
        "port.log_flows": np.log(visits.per_port(ones)),
        "port.is_edge": is_edge,
    }


def visit_graph(network: Features, inputs: Sequence[Input]) -> Graph:
    visits = Visits.of(network)
    nodes, ports = _nodes_and_ports(network, visits)
    blocks = [(len(network.flows), _flows(network)), (len(visits.nodes), nodes), (len(visits.ports), ports)]
    first_node = len(network.flows)
    first_port = first_node + len(visits.nodes)
    joined = [visits.flow, first_node + visits.node, first_port + visits.way_in, first_port + visits.way_out]
    edges = np.array([np.column_stack(joined).ravel(), np.repeat(visits.flow, len(ROLES))])
    return Graph(node_features(inputs, blocks), edges, np.arange(first_node))
