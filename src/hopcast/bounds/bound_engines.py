"""Networks as token buckets through either engine, into the table of bounds."""

from collections.abc import Container, Sequence

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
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
_DNC_ANALYSES = (*dnc.FIFO_ANALYSES, *dnc.ARBITRARY_ANALYSES)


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
        columns = _dnc_columns(settings)
        frames = _with_dnc(networks, clear, settings, dnc.Installation.find(programs))
        results = [frame[list(columns)].to_numpy(np.float64) for frame in frames]
    else:
        engine = builtin_bounds.SOURCE
        columns = builtin_bounds.COLUMNS
        results = [
            _no_values(graph) if number in settled else _with_builtin(graph, guarantee)
            for number, graph in enumerate(clear)
        ]
    values = [np.empty((0, len(columns)))]
    met: list[Obstacle | None] = []
    for graph, found, result, (_, numbers) in zip(graphs, obstacles, results, parts, strict=True):
        values.append(_of_all_flows(graph, result, numbers))
        # An obstacle reaches every later port of a flow, so its last port tells.
        met += [found.get(flow.route[-1]) for flow in graph.flows]
    table = _table(networks, columns, np.concatenate(values), met)
    table.attrs["source"] = f"{engine}; {PACKETS if guarantee else FLUID}"
    return table


def _no_values(graph: ServerGraph) -> Floats:
    return np.full((len(graph.flows), len(builtin_bounds.COLUMNS)), np.nan)


def _with_builtin(graph: ServerGraph, guarantee: bool) -> Floats:
    """A guarantee has another analysis to fall back on, where this one would take too long."""
    try:
        return builtin_bounds.analyse(graph)
    except builtin_bounds.TooManySetsError:
        if not guarantee:
            raise
        return _no_values(graph)


def _dnc_columns(settings: DncBound) -> tuple[str, ...]:
    columns = tuple(f"{name}_s" for name in _DNC_ANALYSES)
    return (*columns, "ulp_s") if settings.ulp_time_limit_s else columns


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
    answers = iter(installation.analyse([graph for graph in graphs if graph.flows], _DNC_ANALYSES))
    results = []
    for graph in graphs:
        result = next(answers) if graph.flows else pd.DataFrame(columns=_dnc_columns(settings), dtype=float)
        if not all(graph.servers[server].fifo for flow in graph.flows for server in flow.route):
            result[[f"{name}_s" for name in dnc.FIFO_ANALYSES]] = np.nan
        if limit_s := settings.ulp_time_limit_s:
            result["ulp_s"] = installation.unique_linear_programs(graph, limit_s) if graph.flows else np.nan
        results.append(result)
    return results


def _of_all_flows(graph: ServerGraph, result: Floats, numbers: list[int]) -> Floats:
    """Return a row for each flow. The `result` has those of the flows with these `numbers`."""
    values = np.full((len(graph.flows), result.shape[1]), np.nan)
    values[numbers] = result
    return values + np.array([flow.extra_s for flow in graph.flows])[:, None]


def _table(
    networks: Sequence[Network], columns: Sequence[str], values: Floats, met: Sequence[Obstacle | None]
) -> pd.DataFrame:
    """`values` and `met` have a row for each flow of each network."""
    overloaded = np.array([obstacle is not None and obstacle.overloaded for obstacle in met], bool)
    values[np.array([obstacle is not None for obstacle in met], bool)] = np.nan
    values[overloaded] = np.inf
    table = {
        "network": [network.name for network in networks for _ in network.flows],
        "flow": [flow.name for network in networks for flow in network.flows],
        **dict(zip(columns, values.T, strict=True)),
        "overloaded": overloaded,
        "note": [obstacle and obstacle.reason for obstacle in met],
    }
    return BOUNDS.conform(pd.DataFrame(table))
