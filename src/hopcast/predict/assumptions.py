"""What was assumed for a flow because its input left it open. It goes into the column `assumptions`."""

import re
from collections.abc import Collection, Iterable
from itertools import pairwise

import pandas as pd

from hopcast.base.errors import some
from hopcast.base.units import format_rate
from hopcast.formats.readers import Case
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.routing import Router
from hopcast.network.traffic import Tcp
from hopcast.network.transfer_routes import TransferRoutes

BACKLOGGED = (
    "its shaper has the flow's own rate, so the wait there has no limit, and latency does not count it"
)
UNKNOWN_DELAY = "a link on its path has no delay, and an end without coordinates"
ONE_HASH = (
    "it has several equal paths, and the flows are spread evenly over them; hopcast predict covers collisions"
)
ONE_CLOCK = "the flows of a named clock keep their offsets exactly, whatever the clock_error"
_REAL_HASH = "where a real port's hash pairs any two flows once in 1,024"
OWN_QUEUE = f"fq-codel gives it a queue of its own, {_REAL_HASH}"
OWN_QUEUES = f"fq-codel gives each of its transfers a queue of its own, {_REAL_HASH}"


def _hops(flow: Flow, router: Router) -> list[tuple[str, str]]:
    """Of all its equal paths."""
    if flow.transfers and flow.transfers.senders:
        links = TransferRoutes(flow.name, router.links, {0: flow}).links_of(0)
        return [router.links[link].key[:2] for link in links]
    if not (flow.has_choice or flow.transfers):
        return list(pairwise(flow.path))
    return [router.links[step.link].key[:2] for step in router.ways(flow).steps]


def assumptions_of(flow: Flow, case: Case, router: Router) -> list[str]:
    """The flow may have another path than in `case`. The router has the links that are left."""
    hops = _hops(flow, router)
    assumptions = [each for hop in hops for each in case.link_assumptions.get(hop, ())]
    is_random = flow.traffic.burstiness(flow.packets_per_s).dispersion > 0 or flow.has_random_sizes
    if flow.is_backlogged and is_random and not (flow.outruns_shaper or flow.has_endless_wait):
        assumptions.append(BACKLOGGED)
    if isinstance(flow.traffic, Tcp) and flow.traffic.limit_bps:
        assumptions.append(
            f"its application offers no more than its rate of {format_rate(flow.traffic.limit_bps)}"
        )
    network = case.network
    if flow.clock and network.clock_error_s:
        assumptions.append(ONE_CLOCK)
    if any(network.links[network.link_index[hop]].scheduler == "fq-codel" for hop in hops):
        assumptions.append(OWN_QUEUES if flow.transfers else OWN_QUEUE)
    return assumptions


def link_doubts(case: Case, network: Network) -> list[str]:
    """For each link, return what the input says of it, or lacks, that no model takes into account."""
    doubts = []
    for link in network.links:
        hop = link.source, link.target
        if hop in case.unknown_delays:
            doubts.append(UNKNOWN_DELAY)
        elif hop in case.unmodelled:
            doubts.append(f"the attribute {case.unmodelled[hop]} on its path is not simulated")
        else:
            doubts.append("")
    return doubts


def unused_kinds(network: Network) -> list[str]:
    """A note for a run without equipment, if the network's nodes name some."""
    kinds = dict.fromkeys(node.equipment for node in network.nodes if node.equipment)
    if not kinds:
        return []
    return [f"The nodes' equipment ({some(kinds)}) counts only in a simulation with --equipment or --probes."]


def said_of(flows: Collection[str], clause: str, opening: str = "") -> str:
    """Return a line that names flows and says the same of each. `clause` is worded for a single flow."""
    names = some(flows)
    if len(flows) > 1 and re.search(r"\bits?\b", clause):
        names = f"each of {names}" if opening else f"Each of {names}"
    return f"{opening}{names}: {clause}."


def assumption_lines(table: pd.DataFrame) -> list[str]:
    """A sentence for each assumption in a table, with its flows."""
    each = table.assign(assumption=table["assumptions"].str.split("; ")).explode("assumption")
    return [said_of(rows["flow"], str(what)) for what, rows in each.groupby("assumption", sort=False)]


def joined(assumptions: Iterable[str]) -> str | None:
    return "; ".join(dict.fromkeys(assumptions)) or None
