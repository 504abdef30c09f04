"""Long cables at no cost: the engine leaves their delays out, and adds them to each latency in the end.

That shifts independent flows against each other, which changes no statistic. TCP and flows with an offset
do notice such a shift, so their links keep their delays.
"""

from dataclasses import replace

from hopcast.network.model import Network

# With fewer packets on the wires, the delays cost too little to matter.
LEAST_PACKETS_ON_WIRES = 10_000


def with_short_cables(network: Network) -> Network:
    timed = {link for route in network.return_routes.values() for link in route}
    on_wires = 0.0
    for flow, route in zip(network.flows, network.routes, strict=True):
        on_wires += flow.shaped_packets_per_s * sum(network.links[link].delay_s for link in route)
        if flow.is_tcp or flow.offset_s is not None:
            timed.update(route)
    if on_wires < LEAST_PACKETS_ON_WIRES:
        return network
    links = (
        link if index in timed else replace(link, delay_s=0.0) for index, link in enumerate(network.links)
    )
    return replace(network, links=tuple(links))
