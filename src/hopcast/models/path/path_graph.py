"""The graph that Sim2HW and the network-calculus GNN share.

It has a node for each flow, link and server, and a path node for each server on a flow's path. A path node
joins its flow and the link that leaves that server; the last joins the server itself. Edges go both ways.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hopcast.base.errors import HopcastError
from hopcast.features.feature_tables import Features, simulated
from hopcast.models.graph import Graph, Input
from hopcast.tables.statistics import SIM2HW_LATENCIES

NODE_TYPES = ("flow", "link", "server", "path")
MBPS = 1e6
US = 1e-6
# `flow.`, `link.` and `server.` name a column of the feature tables.
NODE_TYPE = [Input(f"is_{kind}", "node type", None) for kind in NODE_TYPES]
FLOW_RATE = Input("flow.rate_bps", "flow rate", MBPS)
LINK_RATE = Input("link.usable_rate_bps", "link rate", MBPS)
POSITION = Input("path.position", "path position", 1.0)
SIMULATED_LATENCY = [Input(f"flow.{simulated(name)}", "simulated latency", US) for name in SIM2HW_LATENCIES]
BOUNDS = [
    Input("flow.tfa_s", "TFA bound", US),
    Input("flow.sfa_s", "SFA bound", US),
    Input("flow.overloaded", "infinite bound", None),
]


def path_graph(network: Features, inputs: Sequence[Input]) -> Graph:
    flows = network.flows
    links = network.links
    servers = network.nodes
    tables = {"flow": flows, "link": links, "server": servers}
    counts = [len(flows), len(links), len(servers), sum(map(len, flows["path"]))]
    node_type = np.repeat(NODE_TYPES, counts)
    _, first_link, first_server, first_path = np.cumsum([0, *counts[:-1]]).tolist()
    link_node = {
        ends: i for i, ends in enumerate(zip(links["source"], links["target"], strict=True), first_link)
    }
    server_node = {name: i for i, name in enumerate(servers["node"], first_server)}

    visits = [
        (flow_node, place)
        for flow_node, path in enumerate(flows["path"])
        for place in (*(link_node[hop] for hop in pairwise(path)), server_node[path[-1]])
    ]
    one_way = np.array([(i, end) for i, ends in enumerate(visits, first_path) for end in ends]).T

    x = np.full((len(node_type), len(inputs)), np.nan)
    for column, feature in enumerate(inputs):
        kind, _, name = feature.name.partition(".")
        if feature == POSITION:
            x[first_path:, column] = [position for path in flows["path"] for position in range(len(path))]
        elif name:
            values = tables[kind][name].to_numpy(np.float64)
            if np.isnan(values).any() and not feature.is_optional:
                raise HopcastError(
                    f"{flows['network'].iloc[0]} lacks {name} for some {kind}s, and the model needs it"
                )
            # An infinite bound is no number to learn from. Its flag says that it is there.
            x[node_type == kind, column] = np.where(np.isinf(values), np.nan, values)
        else:
            x[:, column] = node_type == kind.removeprefix("is_")
    return Graph(x, np.hstack([one_way, one_way[::-1]]), np.arange(len(flows)))
