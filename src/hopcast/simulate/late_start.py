"""A run that shows one stretch of a schedule, without simulating all that comes before it."""

from dataclasses import replace

from hopcast.base.errors import HopcastError
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.traffic import Clocked
from hopcast.simulate.engine.run import WarmUp

WARM_UP_SHARE = 0.1


def starting_at(network: Network, start_s: float, duration_s: float) -> tuple[Network, WarmUp | None]:
    """The network and the warm-up of a run that counts from `start_s` on the clock of the offsets."""
    if not start_s:
        return network, None
    if network.transfer_flows:
        raise HopcastError(f"{network.name}: a run with transfers starts at 0, so it takes no start_s")
    warm_up_s = min(WARM_UP_SHARE * duration_s, start_s)

    def shifted(flow: Flow) -> Flow:
        if not isinstance(flow.traffic, Clocked) or flow.clock:
            return flow
        return replace(flow, traffic=flow.traffic.shifted(warm_up_s - start_s))

    return replace(network, flows=tuple(map(shifted, network.flows))), WarmUp(warm_up_s, keeps_clock=True)
