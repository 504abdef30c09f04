"""What was assumed for a flow because its input left it open. It goes into the column `assumptions`."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import pandas as pd

from hopcast.base.errors import some
from hopcast.base.units import format_rate
from hopcast.formats.readers import Case
from hopcast.network.model import Flow, Network
from hopcast.network.traffic import Tcp

BACKLOGGED = (
    "its shaper has the flow's own rate, so the wait there has no limit, and latency does not count it"
)
UNKNOWN_DELAY = "a link on its path has no delay, and an end without coordinates"
OWN_QUEUE = "fq-codel gives it a queue of its own, where a real port's hash pairs any two flows once in 1,024"


def assumptions_of(flow: Flow, case: Case) -> list[str]:
    """The flow may have another path than in `case`."""
    assumptions = [each for hop in pairwise(flow.path) for each in case.link_assumptions.get(hop, ())]
    is_random = flow.traffic.burstiness(flow.packets_per_s).dispersion > 0 or flow.has_random_sizes
    if flow.is_backlogged and is_random and not flow.outruns_shaper:
        assumptions.append(BACKLOGGED)
    if isinstance(flow.traffic, Tcp) and flow.traffic.limit_bps:
        assumptions.append(
            f"its application offers no more than its rate of {format_rate(flow.traffic.limit_bps)}"
        )
    network = case.network
    if any(network.links[network.link_index[hop]].scheduler == "fq-codel" for hop in pairwise(flow.path)):
        assumptions.append(OWN_QUEUE)
    return assumptions


def doubts_of(flow: Flow, case: Case) -> Iterator[str]:
    """What the input says of its path, or lacks, that no model takes into account."""
    for hop in pairwise(flow.path):
        if hop in case.unknown_delays:
            yield UNKNOWN_DELAY
        if hop in case.unmodelled:
            yield f"the attribute {case.unmodelled[hop]} on its path is not simulated"


def unused_kinds(network: Network) -> list[str]:
    """A note for a run without equipment, if the network's nodes name some."""
    kinds = dict.fromkeys(node.equipment for node in network.nodes if node.equipment)
    if not kinds:
        return []
    return [f"The nodes' equipment ({some(kinds)}) counts only in a simulation with --equipment or --probes."]


def assumption_lines(table: pd.DataFrame) -> list[str]:
    """A sentence for each assumption in a table, with its flows."""
    each = table.assign(assumption=table["assumptions"].str.split("; ")).explode("assumption")
    return [f"{some(rows['flow'])}: {what}." for what, rows in each.groupby("assumption", sort=False)]


def joined(assumptions: Iterable[str]) -> str | None:
    return "; ".join(dict.fromkeys(assumptions)) or None
