"""A run that shows one stretch of a schedule, without simulating all that comes before it."""

from dataclasses import replace

from hopcast.base.errors import HopcastError
from hopcast.base.units import PS_PER_S
from hopcast.network.flow import Flow
from hopcast.network.gates import delayed
from hopcast.network.model import Network
from hopcast.network.traffic import Clocked
from hopcast.simulate.engine.run import WarmUp

WARM_UP_SHARE = 0.1


def _earlier(flow: Flow, by_ps: int) -> Flow:
    """An offset in the past is kept within one cycle, where a float is exact to the picosecond."""
    if not isinstance(flow.traffic, Clocked) or flow.offset_s is None or flow.clock:
        return flow
    offset_ps = round(flow.offset_s * PS_PER_S) - by_ps
    if offset_ps < 0:
        offset_ps = -(-offset_ps % flow.cycle_ps)
    traffic = replace(flow.traffic, offset_s=offset_ps / PS_PER_S)  # type: ignore[type-var]
    return replace(flow, traffic=traffic, whole=flow.whole and _earlier(flow.whole, by_ps))


def starting_at(network: Network, start_s: float, duration_s: float) -> tuple[Network, WarmUp | None]:
    """The network and the warm-up of a run that counts from `start_s` on the shared clock."""
    if not start_s:
        return network, None
    if network.transfer_flows:
        raise HopcastError(f"{network.name}: a run with transfers starts at 0, so it takes no start_s")
    warm_up_s = min(WARM_UP_SHARE * duration_s, start_s)
    skipped_ps = round(start_s * PS_PER_S) - round(warm_up_s * PS_PER_S)
    links = tuple(
        replace(link, gates=delayed(link.gates, -skipped_ps)) if link.gates else link
        for link in network.links
    )
    flows = tuple(_earlier(flow, skipped_ps) for flow in network.flows)
    return replace(network, links=links, flows=flows), WarmUp(warm_up_s, keeps_clock=True)
