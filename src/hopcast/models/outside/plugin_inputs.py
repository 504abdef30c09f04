"""What a user's own model is shown: the path graph, or a row for each flow. What a data set lacks is 0."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hopcast.features.feature_tables import Features, simulated
from hopcast.features.hops import Hops
from hopcast.models.graph import Graph, Input, node_features
from hopcast.models.path.path_graph import BOUNDS, FLOW_RATE, LINK_RATE, MBPS, NODE_TYPE, POSITION, US
from hopcast.tables.statistics import LATENCIES

_FLOW = [
    FLOW_RATE,
    Input("flow.packet_size_bits", "packet size", 8.0),
    Input("flow.gamma_shape", "gamma shape", 1.0, is_optional=True),
    Input("flow.hops", "path length", 1.0),
    Input("flow.max_link_utilisation", "link utilisation", 1.0),
    Input("flow.fixed_delay_s", "fixed delay", US),
]
_SIMULATED = [
    *(Input(f"flow.{simulated(name)}", "simulation", US, is_optional=True) for name in LATENCIES),
    Input("flow.sim_variance_s2", "simulation", US**2, is_optional=True),
    Input("flow.sim_loss", "simulation", None, is_optional=True),
]
LINK_UTILISATION = Input("link.utilisation", "link utilisation", 1.0)
_OF_GRAPH = [*NODE_TYPE, POSITION, LINK_RATE, LINK_UTILISATION]
_OF_ROW = [
    Input("flow.slowest_link_bps", "link rate", MBPS),
    Input("flow.summed_utilisation", "link utilisation", 1.0),
]


def _of_flows(with_simulation: bool, with_bounds: bool) -> list[Input]:
    inputs = list(_FLOW)
    if with_simulation:
        inputs += _SIMULATED
    if with_bounds:
        inputs += [replace(each, is_optional=True) for each in BOUNDS]
    return inputs


def graph_inputs(with_simulation: bool = True, with_bounds: bool = True) -> list[Input]:
    return _OF_GRAPH + _of_flows(with_simulation, with_bounds)


def row_inputs(with_simulation: bool, with_bounds: bool) -> list[Input]:
    return _OF_ROW + _of_flows(with_simulation, with_bounds)


def flow_rows(network: Features, inputs: Sequence[Input]) -> Graph:
    """A graph of the flows alone, without edges."""
    hops = Hops.of(network)
    rate_bps = hops.of_queues("rate_bps")
    utilisations = hops.per_link(hops.per_queue(hops.of_flows("rate_bps")) / rate_bps)[hops.link]
    slowest_bps = np.full(len(hops.flows), np.inf)
    np.minimum.at(slowest_bps, hops.flow, rate_bps[hops.queue])
    values = {
        each.name: hops.of_flows(each.name.removeprefix("flow.")) for each in inputs if each not in _OF_ROW
    }
    values |= {"flow.slowest_link_bps": slowest_bps, "flow.summed_utilisation": hops.per_flow(utilisations)}
    x = node_features(inputs, [(len(hops.flows), values)])
    x[np.isinf(x)] = np.nan  # an infinite bound has its flag
    return Graph(x, np.empty((2, 0), np.int64), np.arange(len(x)))
