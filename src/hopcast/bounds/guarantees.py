"""Bounds that hold for packets, as the least of all analyses, and whether they prove each flow's deadline."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hopcast.base.units import format_time
from hopcast.bounds.bound_engines import bound_networks
from hopcast.bounds.bounds_table import BOUND_COLUMNS, BOUNDS, GUARANTEED, NOT_PROVED, QUEUE_BOUNDS
from hopcast.bounds.worst_case.fixed_point import Analysis
from hopcast.bounds.worst_case.ports import Port
from hopcast.bounds.worst_case.streams import PS_PER_S
from hopcast.config.bounds import Bound, BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.network.equal_paths import on_all_paths
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.scheduling import CODEL_TARGET_S, Place
from hopcast.tables.latency_tables import FLOW_KEY

# The simulators round each delay of a link or a node to a picosecond.
_ROUNDING_S = 1e-12


@dataclass(frozen=True)
class Guarantees:
    flows: pd.DataFrame
    """Rows of the table of bounds."""
    queues: pd.DataFrame


def guarantees(networks: Sequence[Network], settings: Bound | None = None) -> Guarantees:
    """A flow with several equal paths gets its worst, with every such flow taken to be on all of its own."""
    if not any(flow.has_choice for network in networks for flow in network.flows):
        return _on_single_paths(networks, settings or BuiltinBound())
    copied = [on_all_paths(network) for network in networks]
    found = _on_single_paths([network for network, _ in copied], settings or BuiltinBound())
    names = [
        network.flows[index].name for network, (_, own) in zip(networks, copied, strict=True) for index in own
    ]
    copies = found.flows.assign(flow=names)
    bounds_s = copies["bound_s"].fillna(math.inf)
    badness = pd.DataFrame(
        {"fails": copies["verdict"] == NOT_PROVED, "loses": copies["may_lose"].notna(), "bound_s": bounds_s}
    )
    order = badness.sort_values(["fails", "loses", "bound_s"], kind="stable").index
    table = copies.loc[order].drop_duplicates(list(FLOW_KEY), keep="last").sort_index().reset_index(drop=True)
    # The copy that may lose packets need not be the slowest.
    slowest = bounds_s.groupby([copies[key] for key in FLOW_KEY], sort=False).idxmax()
    table["bound_s"] = copies.loc[slowest, "bound_s"].to_numpy()
    return Guarantees(table, found.queues)


def _on_single_paths(networks: Sequence[Network], settings: Bound) -> Guarantees:
    by_buckets = bound_networks(networks, settings, Dnc(), guarantee=True)
    flows = []
    queues: list[dict[str, Any]] = []
    for network in networks:
        analysis = Analysis(network, settings.node_latency_s)
        of_queues = {
            (link, queue): _queue_row(network, port, queue)
            for link, port in sorted(analysis.ports.items())
            for queue in sorted(port.queues)
        }
        flows += [
            _flow_row(network, index, analysis, of_queues, settings) for index in range(len(network.flows))
        ]
        queues += of_queues.values()
    table = pd.concat([by_buckets.drop(columns=list(flows[0])), pd.DataFrame(flows)], axis=1)
    table["bound_s"] = table[list(BOUND_COLUMNS)].astype(float).min(axis=1)
    table.loc[np.isinf(table["bound_s"]) & ~table["overloaded"], "bound_s"] = np.nan
    is_bounded = np.isfinite(table["bound_s"])
    table.loc[is_bounded, "note"] = None
    table.loc[is_bounded, "overloaded"] = False
    every_flow = (flow for network in networks for flow in network.flows)
    reasons = [_why_not(flow, row) for flow, row in zip(every_flow, table.to_dict("records"), strict=True)]
    has_deadline = table["deadline_s"].notna()
    table["reason"] = pd.Series(reasons, dtype="str").where(has_deadline)
    table["verdict"] = pd.Series([NOT_PROVED if each else GUARANTEED for each in reasons]).where(has_deadline)
    result = Guarantees(BOUNDS.conform(table), QUEUE_BOUNDS.conform(pd.DataFrame(queues)))
    result.flows.attrs["source"] = result.queues.attrs["source"] = by_buckets.attrs["source"]
    return result


def _queue_row(network: Network, port: Port, queue: int) -> dict[str, Any]:
    packets, bits = port.backlog(queue)
    buffer = port.link.queues[queue]
    return {
        "network": network.name,
        "source": port.link.source,
        "target": port.link.target,
        "link": port.link.number,
        "queue": queue,
        "delay_s": port.queues[queue].delay_ps / PS_PER_S,
        "backlog_packets": packets,
        "backlog_bits": bits,
        "may_overflow": packets > (buffer.buffer_packets or math.inf)
        or bits > (buffer.buffer_bits or math.inf),
    }


def _may_lose(network: Network, place: Place, queue: dict[str, Any]) -> str | None:
    link = network.links[place[0]]
    if link.loss:
        return f"link {link.name} loses packets at random"
    if queue["may_overflow"] and queue["backlog_packets"] == math.inf:
        return f"the buffer of link {link.name} may overflow"
    if queue["may_overflow"]:
        in_packets = link.queues[place[1]].buffer_packets
        needed = (
            f"{queue['backlog_packets']:,.0f} packets"
            if in_packets
            else f"{math.ceil(queue['backlog_bits'] / 8):,} B"
        )
        return f"the buffer of link {link.name} may overflow, and {needed} would not"
    if link.scheduler == "fq-codel" and queue["delay_s"] >= CODEL_TARGET_S:
        return f"the wait at link {link.name} may be long enough for CoDel to drop a packet"
    return None


def _flow_row(
    network: Network, index: int, analysis: Analysis, of_queues: dict[Place, dict[str, Any]], settings: Bound
) -> dict[str, Any]:
    flow = network.flows[index]
    places = [visit.place for visit in analysis.streams[index].visits]
    links = [network.links[link] for link, _ in places]
    hops_s = [
        network.node_delays_s[link.source]
        + settings.node_latency_s
        + of_queues[place]["delay_s"]
        + link.delay_s
        for link, place in zip(links, places, strict=True)
    ]
    bound_s = sum(hops_s) + network.node_delays_s[flow.path[-1]] + _ROUNDING_S * len(flow.path)
    obstacle = next(
        filter(None, (analysis.ports[link].queues[queue].obstacle for link, queue in places)), None
    )
    return {
        "curves_s": math.nan if obstacle and not obstacle.overloaded else bound_s,
        "overloaded": bool(obstacle and obstacle.overloaded),
        "note": obstacle and obstacle.reason,
        "deadline_s": dict(flow.slo).get("max_s", math.nan),
        "slowest_hop": links[int(np.argmax(hops_s))].name,
        "may_lose": next(
            filter(None, (_may_lose(network, place, of_queues[place]) for place in places)), None
        ),
    }


def _why_not(flow: Flow, row: dict[Any, Any]) -> str | None:
    """What keeps its deadline from being proved."""
    if not row["bound_s"] < math.inf:
        return row["note"]
    if flow.outruns_shaper:
        return "it sends more than its shaper lets through"
    if row["bound_s"] > row["deadline_s"]:
        return f"its bound is {format_time(row['bound_s'])}, and hop {row['slowest_hop']} costs most"
    return row["may_lose"] if pd.notna(row["may_lose"]) else None
