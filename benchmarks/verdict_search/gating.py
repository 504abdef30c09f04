"""The gate lists of a draft. They depend on the times of its frames, so they are drawn last."""

import math
from pathlib import Path
from random import Random
from typing import Any

from worst_case_search.gate_lists import (
    PS_PER_NS,
    Gates,
    Need,
    fitted_gates,
    frame_ps,
    needs_of,
    period_ps,
    picoseconds,
    random_gates,
)

from hopcast.base.units import PS_PER_S
from hopcast.network.gates import open_share, windows
from hopcast.network.model import Network
from verdict_search import files
from verdict_search.drafts import CLASSES, Draft, bits_per_second, exactly
from verdict_search.settings import log_uniform

# Gates are fitted only to periods with a common multiple within so many of the shortest.
MOST_PERIODS = 12


def _can_be_fitted(network: Network) -> bool:
    """A mutation may have changed the flows of class 0."""
    flows = [flow for flow in network.flows if flow.traffic_class == 0]
    if not flows or not all(flow.is_periodic for flow in flows):
        return False
    periods_ps = [period_ps(flow) for flow in flows]
    return math.lcm(*periods_ps) <= MOST_PERIODS * min(periods_ps)


def _random_lists(rng: Random, draft: Draft, network: Network) -> dict[int, Gates]:
    """By link. Every class gets a window, since a hash or a failure may bring it there."""
    needs = needs_of(network)
    cycle_ps = PS_PER_NS * math.ceil(picoseconds(draft.gap_s * log_uniform(rng, 5, 100)) / PS_PER_NS)
    periods_ps = [period_ps(flow) for flow in network.flows if flow.is_periodic]
    if periods_ps and min(periods_ps) < 20 * cycle_ps and rng.random() < 0.7:
        cycle_ps = min(periods_ps)
    lists = {}
    for index, link in enumerate(network.links):
        by_size = sorted(network.flows, key=link.largest_frame_bits)
        own = {
            flow.traffic_class: Need(
                needs[index].get(flow.traffic_class, Need(0, 0)).load, frame_ps(link, flow)
            )
            for flow in by_size
        }
        lists[index] = random_gates(rng, link, own, cycle_ps)
    return lists


def _just_in_time_s(rng: Random, network: Network, lists: dict[int, Gates], index: int) -> float | None:
    """Return an offset at which the flow fits its first gate by less than the clock error, if it has one."""
    flow = network.flows[index]
    way_ps = 0
    for number in network.routes[index]:
        link = network.links[number]
        way_ps += picoseconds(network.node_delays_s[link.source]) + frame_ps(link, flow)
        if own := windows(lists.get(number, ()), flow.traffic_class):
            spare_ps = picoseconds(rng.random() * network.clock_error_s)
            return (rng.choice(own).end_ps - way_ps - spare_ps) % period_ps(flow) / PS_PER_S
        way_ps += picoseconds(link.delay_s)
    return None


def _just_in_time(rng: Random, network: Network, lists: dict[int, Gates]) -> dict[str, float]:
    """By flow, such an offset for one periodic flow of each class. More would be in each other's way."""
    of_classes = {
        flow.traffic_class: (flow.name, offset_s)
        for index, flow in reversed(list(enumerate(network.flows)))
        if flow.is_periodic and not flow.clock
        if (offset_s := _just_in_time_s(rng, network, lists, index)) is not None
    }
    return dict(of_classes.values())


def _as_typed(rng: Random, gates: Gates) -> Any:
    entries = [(exactly(entry.duration_s), list(entry.open_queues)) for entry in gates]
    if rng.random() < 0.8:
        return [{"for": duration, "open": classes} for duration, classes in entries]
    return "; ".join(f"{duration}: {', '.join(map(str, classes)) or 'none'}" for duration, classes in entries)


def lay_gates(draft: Draft, folder: Path) -> None:
    """Give the ports of each gated link their lists. Its idle slopes are then shares of the open time."""
    gated = {frozenset(link.nodes): link for link in draft.links if link.is_gated}
    if not gated:
        return
    rng = Random(draft.gate_seed)
    network, _ = files.read(draft, folder)
    if draft.has_fitted_gates and _can_be_fitted(network):
        offsets_s, lists = fitted_gates(rng, network, CLASSES)
    else:
        lists = {
            index: gates
            for index, gates in _random_lists(rng, draft, network).items()
            if frozenset(network.links[index].key[:2]) in gated
        }
        offsets_s = _just_in_time(rng, network, lists) if network.clock_error_s else {}
    for flow in draft.flows:
        if flow.name in offsets_s:
            flow.timing = {"offset": exactly(offsets_s[flow.name])}
    spare_entries = rng.choice([None, None, 0, 4])
    for index, gates in lists.items():
        port = network.links[index]
        if link := gated.get(frozenset((port.source, port.target))):
            keys = link.port_keys[port.source] = {"gates": _as_typed(rng, gates)}
            if spare_entries is not None:
                keys["max_gate_entries"] = len(gates) + spare_entries
            if link.slope_shares:
                slopes_bps = {
                    number: share * open_share(gates, number) * port.rate_bps
                    for number, share in link.slope_shares.items()
                }
                keys["idle_slopes"] = {
                    number: bits_per_second(own) for number, own in slopes_bps.items() if own
                }
