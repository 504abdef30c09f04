"""What a user's own model is shown of transfers: a graph of their spread, or a row for each flow.

The graph is shaped as the path graph is. It has a node for each flow and link, and a path node for each link
that a flow's segments or acknowledgements may take. That joins the two, and has the shares that take it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats, Ints
from hopcast.features.feature_tables import IDLE_COLUMNS, SIZE_COLUMNS, Features, simulated
from hopcast.models.graph import Graph, Input, node_features
from hopcast.models.path.path_family import unit_of
from hopcast.models.path.path_graph import FLOW_RATE, MBPS, US
from hopcast.network.traffic.tcp import CongestionControl
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

BYTE = 8.0
_CONTROLS = get_args(CongestionControl)
_FLOW = [
    FLOW_RATE,
    Input("flow.transfers_per_s", "flow rate", 1.0),
    *(Input(f"flow.{name}", "senders and receivers", 1.0) for name in ("senders", "receivers")),
    Input("flow.has_period", "incast", None),
    Input("flow.period_s", "incast", US),
    Input("flow.starts_at_once", "incast", 1.0),
    *(Input(f"flow.{name}", "sizes and idle times", BYTE) for name in (*SIZE_COLUMNS, "size_sd_bits")),
    *(Input(f"flow.{name}", "sizes and idle times", US) for name in IDLE_COLUMNS),
    *(Input(f"flow.is_{name}", "congestion control", None) for name in _CONTROLS),
    *(Input(f"flow.{name}_bits", "windows", BYTE) for name in ("segment", "initial_window", "max_window")),
    Input("flow.has_max_window", "windows", None),
    Input("flow.min_rto_s", "least time-out", US),
    Input("flow.mean_hops", "path length", 1.0),
    Input("flow.round_trip_s", "path length", US),
    Input("flow.slowest_link_bps", "link rate", MBPS),
    *(Input(f"flow.{name}_utilisation", "link utilisation", 1.0) for name in ("max_link", "summed")),
]
_SIMULATED = [
    *(Input(f"flow.{simulated(name)}", "simulated times", unit_of(name)) for name in TRANSFER_STATISTICS),
    *(
        Input(f"flow.{simulated(name)}", "simulated times", 1.0)
        for name in ("transfers", "transfers_unfinished")
    ),
]
_LINK_RATE = Input("link.rate_bps", "link rate", MBPS)
_LINK_UTILISATION = Input("link.utilisation", "link utilisation", 1.0)
_LINK = [
    _LINK_RATE,
    _LINK_UTILISATION,
    Input("link.delay_s", "path length", US),
    *(Input(f"link.has_{name}", "buffers", None) for name in ("buffer", "shared_buffer")),
    *(Input(f"link.{name}_bits", "buffers", BYTE) for name in ("buffer", "shared_buffer")),
    Input("link.buffer_alpha", "buffers", 1.0),
    Input("link.has_ecn", "ECN threshold", None),
    Input("link.ecn_bits", "ECN threshold", BYTE),
]
# These are not scaled, so that a model can weigh the links by them.
SHARE = Input("path.share", "shares of the links", None)
_ACKNOWLEDGEMENT_SHARE = Input("path.acknowledgement_share", "shares of the links", None)
ON_EDGES = (SHARE, _ACKNOWLEDGEMENT_SHARE, _LINK_RATE, _LINK_UTILISATION)
_NODE_TYPE = [Input(f"is_{kind}", "node type", None) for kind in ("flow", "link", "path")]


def _of_flows(with_simulation: bool) -> list[Input]:
    return _FLOW + _SIMULATED if with_simulation else _FLOW


def _averaged(name: str) -> str:
    """The name of the mean of a link's input over a flow's links."""
    return "flow." + name.replace(".", "_")


def graph_inputs(with_simulation: bool) -> list[Input]:
    return [*_NODE_TYPE, SHARE, _ACKNOWLEDGEMENT_SHARE, *_LINK, *_of_flows(with_simulation)]


def row_inputs(with_simulation: bool) -> list[Input]:
    return [*(replace(each, name=_averaged(each.name)) for each in _LINK), *_of_flows(with_simulation)]


def _values(table: pd.DataFrame, inputs: Sequence[Input], flags: dict[str, pd.Series]) -> dict[str, Floats]:
    columns = table.assign(**flags)
    return {each.name: columns[each.name.partition(".")[2]].to_numpy(np.float64) for each in inputs}


def _flow_values(flows: pd.DataFrame) -> dict[str, Floats]:
    flags = {f"is_{name}": flows["congestion_control"] == name for name in _CONTROLS}
    flags |= {"has_period": flows["period_s"].notna(), "has_max_window": flows["max_window_bits"].notna()}
    return _values(flows, _FLOW + _SIMULATED, flags)


def _link_values(links: pd.DataFrame) -> dict[str, Floats]:
    flags = {f"has_{name}": links[f"{name}_bits"].notna() for name in ("buffer", "shared_buffer", "ecn")}
    return _values(links, _LINK, flags)


def _visits(flows: pd.DataFrame) -> tuple[Ints, Ints]:
    """Return the flow and the link of each path node."""
    return np.repeat(np.arange(len(flows)), flows["links"].map(len)), _in_a_row(flows["links"])


def _in_a_row(lists: pd.Series) -> np.ndarray:
    return np.concatenate(lists.tolist())


def spread_graph(network: Features, inputs: Sequence[Input]) -> Graph:
    flows = network.flows
    flow, link = _visits(flows)
    of_paths = {
        SHARE.name: _in_a_row(flows["shares"]),
        _ACKNOWLEDGEMENT_SHARE.name: _in_a_row(flows["acknowledgement_shares"]),
    }
    counts = [len(flows), len(network.links), len(flow)]
    values = [_flow_values(flows), _link_values(network.links), of_paths]
    for own_type, count, own in zip(_NODE_TYPE, counts, values, strict=True):
        own |= {each.name: np.full(count, float(each == own_type)) for each in _NODE_TYPE}
    path_nodes = len(flows) + len(network.links) + np.arange(len(flow))
    one_way = np.array([np.tile(path_nodes, 2), np.concatenate([flow, len(flows) + link])])
    x = node_features(inputs, list(zip(counts, values, strict=True)))
    return Graph(x, np.hstack([one_way, one_way[::-1]]), np.arange(len(flows)))


def flow_rows(network: Features, inputs: Sequence[Input]) -> Graph:
    """A graph of the flows alone. A link's input is the mean, by their shares, of the links that have it."""
    flow, link = _visits(network.flows)
    values = _flow_values(network.flows)
    for name, of_links in _link_values(network.links).items():
        weights = _in_a_row(network.flows["shares"]) * ~np.isnan(of_links[link])
        totals = np.bincount(flow, weights)
        sums = np.bincount(flow, weights * np.nan_to_num(of_links[link]))
        values[_averaged(name)] = sums / np.where(totals > 0, totals, np.nan)
    x = node_features(inputs, [(len(network.flows), values)])
    return Graph(x, np.empty((2, 0), np.int64), np.arange(len(x)))
