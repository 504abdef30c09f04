"""How long finite transfers keep their links busy, and where they overload one.

TCP shares a link as processor sharing does, so the link's backlog is that of an M/G/1 queue of whole
transfers. A random bit belongs to a transfer of E[S²] / E[S], and not of the mean size. With heavy tails that
makes a spell of congestion thousands of times as long as a usual transfer.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, groupby

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.network.model import Network
from hopcast.network.periods import free_period_s, transfer_schedule
from hopcast.network.scheduling import Place, spare_share
from hopcast.network.tcp_load import payload_bits
from hopcast.simulate.elephants import Elephants
from hopcast.simulate.fluid import Fluid
from hopcast.simulate.queue_times import QueueTimes
from hopcast.simulate.traffic.clocks import USUAL_LAG

# A backlog is within 1% of its long run after this many spells.
SPELLS_TO_SETTLE = 2
# Slow start takes about this many round trips.
LEAST_ROUND_TRIPS = 10
# A run of an overload only shows what it does to the other flows, so it starts no more transfers than these.
MOST_PILING_TRANSFERS = 10_000
# No run lasts longer.
WHOLE_RUN_S = 1e6


def _loads(network: Network) -> Floats:
    """Return [links, queues]: what transfers and other flows bring, without bulk TCP, which gives way.

    At a port that is fair to flows, any heavier flow gives way too.
    """
    loads = np.zeros((len(network.links), max(len(link.queues) for link in network.links)))
    if others := [index for index, flow in enumerate(network.flows) if not (flow.transfers or flow.is_tcp)]:
        fluid = Fluid.of(network)
        for index in others:
            own = slice(network.shared_hops(index), None)
            for place, share in zip(fluid.places[index][own], fluid.surviving[index][own], strict=True):
                link = network.links[place[0]]
                if not link.scheduling.is_fair_to_flows:
                    loads[place] += share * link.utilisation_by(network.flows[index])
    for place, load in network.transfer_loads.items():
        loads[place] += load
    return loads


def _spare(network: Network, place: Place, loads: Floats) -> float:
    """`loads` are those of its port's queues."""
    link = network.links[place[0]]
    return spare_share(link, loads[: len(link.queues)].tolist(), place[1])


def _spares(network: Network, loads: Floats) -> dict[int, Floats]:
    """For each flow of transfers, return what its queue has to spare at each link of its spread."""
    routes = network.transfer_routes
    spare = cache(lambda place: _spare(network, place, loads[place[0]]))
    spares = {}
    for index, flow in network.transfer_flows.items():
        links = routes.spreads[index].links
        places = zip(links.tolist(), routes.queues(flow)[links].tolist(), strict=True)
        spares[index] = np.array([spare(place) for place in places])
    return spares


def piling_up(network: Network) -> dict[int, str]:
    """Return a description for each flow whose transfers surely start faster than a link carries them.

    The transfers of a flow that a worse link holds back may never reach this one, so they do not count.
    """
    if not network.transfer_loads:
        return {}
    loads = _loads(network)
    routes = network.transfer_routes
    spares = _spares(network, loads)
    overloaded = sorted((own.min(), index) for index, own in spares.items() if own.min() <= 0)
    found = {}
    for least, equals in groupby(overloaded, key=lambda each: round(each[0], 9)):
        flows = [index for _, index in equals if any(network.transfer_loads_of(index))]
        for index in flows:
            link = int(routes.spreads[index].links[spares[index].argmin()])
            if _spare(network, (link, int(routes.queues(network.flows[index])[link])), loads[link]) <= 0:
                found[index] = (
                    f"port {network.links[link].name} is overloaded by {abs(least):.1%} of its rate, "
                    "with framing, so ever more transfers pile up"
                )
        for links, queues, own in chain.from_iterable(map(network.transfer_loads_of, flows)):
            loads[links, queues] -= own
    return found


def longest_piling_s(network: Network) -> float:
    """Return how long a run may last before too many transfers have piled up. They all hold memory."""
    per_s = sum(map(network.transfers_per_s, piling_up(network)))
    return MOST_PILING_TRANSFERS / per_s if per_s else np.inf


def list_span_s(network: Network) -> float:
    """Return how long the longest list of transfers lasts, or 0 if there is none."""
    lists = {index: flow.transfers.listed for index, flow in enumerate(network.flows) if flow.transfers}
    return max(
        (own.span_s(network.most_goodput_bps(index)) for index, own in lists.items() if own), default=0.0
    )


def _has_slipping_clocks(network: Network) -> bool:
    """Return whether periodic traffic can collide for many periods in a row, and then not for a long time."""
    clocks: set[object] = {(None, link.scheduling.cycle_s(link)) for link in network.links if link.gates}
    for flow in network.flows:
        if free_period_s(flow) or flow.runs_free:
            clocks.add(flow.multicast or flow.name)
        elif schedule := transfer_schedule(flow):
            clocks.add(schedule[:2])
        elif flow.offset_s is not None:
            clocks.add((flow.clock, flow.cycle_s))
    return len(clocks) > 1


@dataclass(frozen=True)
class TransferTimes:
    """The arrays are by link."""

    spells_s: Floats
    """For how long the transfers keep it busier than usual."""
    leads_s: Floats
    """What the transfers that cross it take to reach their long run."""
    cycles_s: Floats
    """A shorter run would miss a part of a list or of a period."""
    elephants: Elephants

    @classmethod
    def of(cls, network: Network) -> "TransferTimes":
        routes = network.transfer_routes
        spares = np.ones(len(network.links))
        variances_s = np.zeros(len(network.links))
        bursts_s = np.zeros(len(network.links))
        periods_s = np.zeros(len(network.links))
        is_listed = np.zeros(len(network.links), bool)
        drawn = []
        for index, own_spares in _spares(network, _loads(network)).items():
            transfers = network.flows[index].transfers
            assert transfers
            if transfers.listed:
                is_listed[routes.links_of(index)] = True
                continue
            drawn.append(index)
            spread = routes.spreads[index]
            links = spread.links
            sizes = transfers.distribution
            busy_s, _ = routes.busy_s(index, payload_bits(network, index))
            of_random_bit_s = busy_s * sizes.mean_square_bits2 / sizes.mean_bits**2
            irregular_s = of_random_bit_s - busy_s if transfers.period_s else of_random_bit_s
            variances_s[links] += network.transfers_per_s(index) * spread.shares * busy_s * irregular_s
            bursts_s[links] = np.maximum(bursts_s[links], of_random_bit_s + (transfers.at_once - 1) * busy_s)
            periods_s[links] = np.maximum(periods_s[links], transfers.period_s or 0.0)
            # An overloaded link has no long run to wait for.
            spares[links] = np.minimum(spares[links], np.where(own_spares > 0, own_spares, 1.0))
        spells_s = bursts_s / spares + 2 * variances_s / spares**2

        leads_s = np.zeros(len(network.links))
        delays_s = network.stated_delays_s()
        for index in drawn:
            links = routes.links_of(index)
            lead_s = SPELLS_TO_SETTLE * spells_s[links].max() + LEAST_ROUND_TRIPS * 2 * delays_s[index]
            leads_s[links] = np.maximum(leads_s[links], lead_s)
        if _has_slipping_clocks(network):
            spells_s = spells_s + np.where(periods_s > 0, 2 * bursts_s / spares / USUAL_LAG, 0)
        cycles_s = np.maximum(periods_s, is_listed * list_span_s(network))
        return cls(
            np.where(is_listed, WHOLE_RUN_S, spells_s), leads_s, cycles_s, Elephants.of(network, spares)
        )

    def added_to(self, network: Network, queues: dict[Place, QueueTimes]) -> dict[Place, QueueTimes]:
        """Return the queues' times with those of the transfers. A flow's links all get its slowest one's."""
        own = np.column_stack([self.spells_s, self.leads_s, self.cycles_s])
        slowest = np.zeros_like(own)
        for index in network.transfer_flows:
            links = network.transfer_routes.links_of(index)
            slowest[links] = np.maximum(slowest[links], own[links].max(axis=0))
        added = {}
        for place, times in queues.items():
            spell_s, lead_s, cycle_s = slowest[place[0]].tolist()
            added[place] = replace(
                times,
                transfer_spell_s=spell_s,
                lead_s=max(times.lead_s, lead_s),
                cycle_s=max(times.cycle_s, cycle_s),
                is_regular=times.is_regular and not spell_s,
            )
        return added
