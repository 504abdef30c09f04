"""Placements that stack all hashed flows on as few links as they can take.

That may be worse than any collision that counts, but one of them serves most flows of a regular fabric.
"""

from hopcast.base.arrays import Flags
from hopcast.network.cones import reached
from hopcast.network.equal_paths import is_hashed
from hopcast.network.model import Network
from hopcast.network.routing import Route
from hopcast.predict.paths.collisions import Collisions, Placements

MOST_STACKED = 4


def _stacked(collisions: Collisions, route: Route) -> tuple[dict[int, Route], Flags]:
    """Move all hashed flows onto the route or its nodes. Also return the links at their worst."""
    network = collisions.network
    nodes = {network.links[link].target for link in route[:-1]}
    costs = [-float(link.source in nodes or link.target in nodes) for link in network.links]
    for link in route:
        costs[link] = -1000.0
    hashed = collisions.hashed_on(list(collisions.candidates))
    moved = {flow: collisions.ways_of(flow).cheapest(costs.__getitem__) for flow in hashed}
    used = {link for flow, own in enumerate(network.routes) for link in moved.get(flow, own)}
    # Transfers and shared buffers feel a link that this placement leaves empty, too.
    for links in (*collisions.transfer_links.values(), *collisions.pools):
        used.update(links.tolist())
    short = (link for link in used if any(link not in moved[flow] for flow in collisions.candidates[link]))
    return moved, ~reached(short, len(costs), collisions.feeders, collisions.fed)


def stacked_for(collisions: Collisions, flows: list[int]) -> Placements:
    """Return a few placements. They cover a flow if no hash could add to any of its paths."""
    network = collisions.network
    unserved = {
        flow: {collisions.signature(route): route for route in collisions.routes_of(flow)}
        for flow in flows
        if collisions.can_cover(flow)
        and flow not in collisions.transfer_links
        and (is_hashed(network.flows[flow]) or collisions.ways_of(flow).count == 1)
    }
    networks: list[Network] = []
    for _ in range(MOST_STACKED):
        routes = [route for own in unserved.values() for route in own.values()]
        if not routes:
            break
        moved, is_worst = _stacked(collisions, routes[0])
        for flow, own in unserved.items():
            route = moved.get(flow, network.routes[flow])
            if is_worst[list(route)].all():
                own.pop(collisions.signature(route), None)
        if sum(map(len, unserved.values())) == len(routes):
            break
        networks.append(collisions.placed(moved))
    return Placements(networks, {flow for flow, own in unserved.items() if not own})
