"""Networks as token buckets through either engine, into the table of bounds."""

from collections.abc import Container, Sequence

import numpy as np
import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.bounds import builtin_bounds, dnc
from hopcast.bounds.bounds_table import BOUNDS
from hopcast.bounds.obstacles import find_obstacles
from hopcast.bounds.servers import ServerGraph, fluid_graph, packet_graph
from hopcast.bounds.worst_case.streams import Obstacle
from hopcast.config.bounds import Bound, DncBound
from hopcast.config.installations import Dnc
from hopcast.network.model import Network

FLUID = "fluid model: a model input, and no bound on any real or simulated network"
PACKETS = "holds for the simulator's delivered packets"


def refuse_transfers(networks: Sequence[Network]) -> None:
    for network in networks:
        for flow in network.transfer_flows.values():
            raise HopcastError(
                f"{network.name}: no bound covers the transfers of flow {flow.name}, nor any flow beside "
                "them. hopcast predict simulates them."
            )


def bound_networks(
    networks: Sequence[Network],
    settings: Bound,
    programs: Dnc,
    guarantee: bool = False,
    settled: Container[int] = (),
) -> pd.DataFrame:
    """With `guarantee`, only bounds that hold for packets. Without, the fluid model with assumed bursts.

    The built-in engine skips the networks whose numbers are `settled`, since they have exact bounds already.
    """
    refuse_transfers(networks)
    graphs = [
        (packet_graph if guarantee else fluid_graph)(network, settings.node_latency_s) for network in networks
    ]
    obstacles = [
        find_obstacles(*pair, needs_shapers=guarantee) for pair in zip(networks, graphs, strict=True)
    ]
    parts = [graph.without(set(found)) for graph, found in zip(graphs, obstacles, strict=True)]
    clear = [part for part, _ in parts]
    if isinstance(settings, DncBound):
        engine = dnc.SOURCE
        results = _with_dnc(networks, clear, settings, dnc.Installation.find(programs))
    else:
        engine = builtin_bounds.SOURCE
        results = [
            _no_values(graph) if number in settled else _with_builtin(graph, guarantee)
            for number, graph in enumerate(clear)
        ]
    rows = [
        _rows(network, graph, found, result.set_axis(numbers))
        for network, graph, found, result, (_, numbers) in zip(
            networks, graphs, obstacles, results, parts, strict=True
        )
    ]
    table = BOUNDS.conform(pd.concat(rows, ignore_index=True) if rows else pd.DataFrame())
    table.attrs["source"] = f"{engine}; {PACKETS if guarantee else FLUID}"
    return table


def _no_values(graph: ServerGraph) -> pd.DataFrame:
    return pd.DataFrame(np.nan, range(len(graph.flows)), ["tfa_s", "sfa_s"])


def _with_builtin(graph: ServerGraph, guarantee: bool) -> pd.DataFrame:
    """A guarantee has another analysis to fall back on, where this one would take too long."""
    try:
        return builtin_bounds.analyse(graph)
    except builtin_bounds.TooManySetsError:
        if not guarantee:
            raise
        return _no_values(graph)


def _with_dnc(
    networks: Sequence[Network],
    graphs: Sequence[ServerGraph],
    settings: DncBound,
    installation: dnc.Installation,
) -> list[pd.DataFrame]:
    """DNC's FIFO analyses take every port for FIFO, so they are void in a network with a scheduler."""
    for network in networks:
        if loops := [flow.name for flow in network.flows if len(set(flow.path)) < len(flow.path)]:
            raise HopcastError(
                f"{network.name}: flow {loops[0]} visits a node twice; only the built-in engine allows that"
            )
    analyses = (*dnc.FIFO_ANALYSES, *dnc.ARBITRARY_ANALYSES)
    answers = iter(installation.analyse([graph for graph in graphs if graph.flows], analyses))
    results = []
    for graph in graphs:
        result = (
            next(answers)
            if graph.flows
            else pd.DataFrame(columns=[f"{name}_s" for name in analyses], dtype=float)
        )
        if not all(graph.servers[server].fifo for flow in graph.flows for server in flow.route):
            result[[f"{name}_s" for name in dnc.FIFO_ANALYSES]] = np.nan
        if limit_s := settings.ulp_time_limit_s:
            result["ulp_s"] = installation.unique_linear_programs(graph, limit_s) if graph.flows else np.nan
        results.append(result)
    return results


def _rows(
    network: Network, graph: ServerGraph, obstacles: dict[int, Obstacle], result: pd.DataFrame
) -> pd.DataFrame:
    """An obstacle reaches every later port of a flow, so its last port tells."""
    met = [obstacles.get(flow.route[-1]) for flow in graph.flows]
    overloaded = np.array([obstacle is not None and obstacle.overloaded for obstacle in met])
    values = result.reindex(range(len(met))).to_numpy(np.float64) + [[flow.extra_s] for flow in graph.flows]
    values[[obstacle is not None for obstacle in met]] = np.nan
    values[overloaded] = np.inf
    notes = pd.Series([obstacle and obstacle.reason for obstacle in met], dtype="str")
    names = {"network": network.name, "flow": [flow.name for flow in network.flows]}
    return pd.DataFrame(
        names | dict(zip(result.columns, values.T, strict=True)) | {"overloaded": overloaded, "note": notes}
    )
