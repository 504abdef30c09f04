"""The least latency that a flow's path allows. A measurement below it is mostly in the wrong unit."""

from collections.abc import Sequence

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.units import format_time
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.tables.statistics import LATENCIES, short_name

# A virtual link takes no time to send, but software handles the packet at each node.
# The fastest packet of the shipped testbed data took 900 ns a node.
LEAST_SOFTWARE_NODE_S = 200e-9
# Both the measurement and the stated delays may be rounded.
ROUNDING_SHARE = 0.1


def least_latency_s(flow: Flow, links: Sequence[Link], sending_share: float | None) -> float:
    """The propagation and sending time of the flow's smallest packet over `links`, its path.

    Cut-through switches overlap the links' sending times, so that only the longest is certain.
    The nodes' delays are left out: they are an estimate, which a measurement outranks.
    """
    smallest_bits = min(bits for bits, _ in flow.sizes)
    sending_s = [link.frame_bits(smallest_bits) / link.rate_bps for link in links]
    any_equipment_s = min(max(sending_s), LEAST_SOFTWARE_NODE_S * len(flow.path))
    this_equipment_s = (sending_share or 0) * sum(sending_s)
    return sum(link.delay_s for link in links) + max(any_equipment_s, this_equipment_s)


def check_floors(measured: pd.DataFrame, network: Network, sending_share: float | None) -> None:
    """Refuse the first latency that is too low. `measured` has `flow`, `place` and any statistics."""
    floors_s = {
        flow.name: least_latency_s(flow, [network.links[index] for index in route], sending_share)
        for flow, route in zip(network.flows, network.routes, strict=True)
    }
    for row in measured.to_dict("records"):
        floor_s = floors_s[row["flow"]]
        for statistic in LATENCIES:
            if statistic in row and row[statistic] < (1 - ROUNDING_SHARE) * floor_s:
                raise HopcastError(
                    f"{row['place']}: flow {row['flow']} has a {short_name(statistic)} of "
                    f"{format_time(row[statistic])}, but its path takes at least {format_time(floor_s)}. "
                    "Check the unit, and the rates and delays of its links."
                )
