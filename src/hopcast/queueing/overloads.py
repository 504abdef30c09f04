"""The flows that offer a port more than it can send. Loads do not fall behind an overloaded link."""

from dataclasses import dataclass

import numpy as np

from hopcast.answers.answer import Answer, Basis, Cause, Estimate, text_where, texts
from hopcast.base.arrays import Flags, Floats
from hopcast.network.model import Network
from hopcast.network.scheduling import TOLERANCE, served_shares
from hopcast.network.tcp_load import is_greedy
from hopcast.network.traffic import Tcp
from hopcast.queueing.network_arrays import Visits
from hopcast.simulate.fluid import Fluid, fair_level

OVERLOADED = "a port on its path is offered more than it can send"
STARVED = "it cannot get its rate"
# A TCP transfer without a rate is starved if its queue gets less than this share of what it tries to send.
_STARVED_SHARE = 0.5


@dataclass(frozen=True)
class TcpLoads:
    """What the TCP flows of one case take, by their fair shares of what the other traffic leaves."""

    loads: dict[tuple[str, str, int], Floats]
    """By link and queue, with the acknowledgements."""
    starved: set[str]

    @classmethod
    def of(cls, network: Network) -> "TcpLoads":
        """`network` is that of the case."""
        loads = {link.key: np.zeros(len(link.queues)) for link in network.links}
        for (index, queue), load in network.acknowledgement_loads().items():
            loads[network.links[index].key][queue] += load
        fluid = Fluid.of(network)
        starved = set()
        for index in network.return_routes:
            flow = network.flows[index]
            assert isinstance(flow.traffic, Tcp)
            for number, queue in fluid.places[index]:
                link = network.links[number]
                loads[link.key][queue] += link.utilisation_by(flow)
                offered = fluid.offered[number]
                if served_shares(link, offered)[queue] < _STARVED_SHARE * offered[queue]:
                    starved.add(flow.name)
            if flow.traffic.limit_bps and is_greedy(network, index):
                starved.add(flow.name)
        return cls(loads, starved)


def lost_shares(network: Network, loads: Floats, is_fifo: Flags, tcp: TcpLoads | None) -> Floats:
    """Return the share of each queue's open-loop traffic that it cannot send. `loads` has that traffic.

    TCP gives way to the other flows of its queue, but takes its part from the other queues.
    """
    served = np.minimum(loads, 1)
    for index in np.flatnonzero(~is_fifo & loads.any(axis=1)):
        link = network.links[index]
        queues = len(link.queues)
        offered = loads[index, :queues] + (tcp.loads.get(link.key, 0) if tcp else 0)
        served[index, :queues] = served_shares(link, offered.tolist())
    return np.where(loads > served + TOLERANCE, 1 - served / np.maximum(loads, 1e-300), 0)


def lost_at_steps(network: Network, visits: Visits, lost: Floats, step_loads: Floats) -> Floats:
    """Return the share that each step loses. `step_loads` has the share of its link that it asks for."""
    table = visits.table
    at_steps = np.where(step_loads > 0, visits.at_steps(lost), 0)
    for index in np.flatnonzero(lost.any(axis=1)):
        if network.links[index].scheduling.is_fair_to_flows:  # it takes only from the largest flows
            steps = np.flatnonzero((table.links == index) & (step_loads > 0))
            level = fair_level((step_loads * table.shares)[steps].tolist())
            at_steps[steps] = (1 - level / (step_loads * table.shares)[steps]).clip(min=0)
    return at_steps


def overloads(visits: Visits, lost: Floats, is_starved: Flags) -> Answer:
    """`lost` is by step, and `is_starved` by flow. An unlimited queue loses nothing, but grows for ever."""
    table = visits.table
    is_overloaded = lost > 0
    # Each overloaded port relieves the next, so only the mean of their shares is sure.
    least_loss = visits.surely(lost) / table.largest(is_overloaded.astype(np.float64)).clip(min=1)
    grows = is_overloaded & visits.at_steps(visits.of_links.is_unlimited)
    faults = text_where(visits.surely(grows.astype(np.float64)) > 0, OVERLOADED)
    faults[is_starved] = STARVED
    loss = Estimate.at_least(least_loss, texts(len(faults), OVERLOADED))
    return Answer.of(Basis.PROOF, len(faults), Cause.OVERLOAD, faults=faults, statistics={"loss": loss})
