"""The part of a network that has to be simulated for some flows: all of their cones, and nothing else."""

from dataclasses import dataclass, replace

import numpy as np

from hopcast.base.arrays import Flags, Ints
from hopcast.network.cones import Cones
from hopcast.network.equal_paths import has_independent_parts
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network


@dataclass(frozen=True)
class Cone:
    network: Network
    """Only the wanted flows keep their SLOs. Two cases that agree in the cone give the same network."""
    wanted: tuple[int, ...]
    """The wanted flows' indices in that network."""

    @classmethod
    def of(cls, network: Network, is_wanted: Flags) -> "Cone":
        """Every other flow ends where it leaves the cone for good."""
        if is_wanted.all():
            return cls(network, tuple(range(len(network.flows))))
        is_inside = Cones(network).links_around(np.flatnonzero(is_wanted).tolist())
        senders = {
            flow.whole.name
            for flow, route in zip(network.flows, network.routes, strict=True)
            if flow.whole and is_inside[route[0]]
        }
        flows: list[Flow] = []
        # The ways that a multicast's packets take already. The wanted receivers come first.
        carried = {
            (network.flows[index].multicast, network.routes[index][: hop + 1])
            for index in np.flatnonzero(is_wanted).tolist()
            if network.flows[index].multicast
            for hop in range(len(network.routes[index]))
        }
        wanted = []
        links: set[int] = set()
        for index, (flow, route) in enumerate(zip(network.flows, network.routes, strict=True)):
            hops = int(is_inside[list(route)].sum())  # all that comes before a link of the cone is in it too
            if flow.whole and has_independent_parts(flow.whole):
                flow = replace(flow, whole=None)
            elif flow.whole and flow.whole.name in senders:  # its source deals packets to this part too
                flow = replace(flow, whole=replace(flow.whole, slo=()))
                hops = max(hops, 1)
            if flow.transfers and hops:  # a cone holds all of its links, or none
                links.update(network.transfer_routes.links_of(index).tolist())
            if is_wanted[index]:
                wanted.append(len(flows))
                flows.append(flow)
            elif hops and (flow.multicast, route[:hops]) not in carried:
                if flow.multicast:
                    carried |= {(flow.multicast, route[: hop + 1]) for hop in range(hops)}
                flows.append(replace(flow, path=flow.path[: hops + 1], slo=(), has_choice=False))
            links.update(route[:hops], network.return_routes.get(index, ()) if hops else ())
        return cls(
            replace(network, links=_with_their_cores(network, links), flows=tuple(flows)), tuple(wanted)
        )

    @property
    def is_wanted(self) -> Flags:
        return np.isin(np.arange(len(self.network.flows)), self.wanted)

    @property
    def rows(self) -> Ints:
        return np.array(self.wanted, np.int64)


def _with_their_cores(network: Network, kept: set[int]) -> tuple[Link, ...]:
    """A flow finds its core by its number, so a node keeps all of its cores."""
    return tuple(link for index, link in enumerate(network.links) if index in kept or link.processing)
