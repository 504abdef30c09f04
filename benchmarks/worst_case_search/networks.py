"""Random networks of five nodes, with any scheduler or with gates.

A flow has a period, or a shaper, or no limit. The adversary decides when the last two send.
"""

from dataclasses import replace
from itertools import permutations
from random import Random

from hopcast.network.flow import Flow, Shaper
from hopcast.network.framing import FRAMES
from hopcast.network.gates import open_share
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.multicast import receiver_name
from hopcast.network.scheduling import SCHEDULERS
from hopcast.network.traffic import Cbr
from worst_case_search.gate_lists import Need, fitted_gates, needs_of, picoseconds, random_gates

NODES = "abcde"
CLASSES = 3
# Under gates there is one more, for best effort.
BEST_EFFORT = CLASSES
LONGEST_PERIOD_S = 4e-3
SIZES_BITS = ([12_000], [4000], [800], [2000, 12_000], [300, 3000, 9000])


def _random_path(rng: Random, goes_round: bool) -> tuple[str, ...]:
    first = rng.randrange(len(NODES))
    nodes = NODES[first:] + NODES[:first] if goes_round else rng.sample(NODES, len(NODES))
    return tuple(nodes[: rng.randint(2, len(NODES))])


def _unlimited_flow(name: str, path: tuple[str, ...], sizes_bits: list[int], rate_bps: float) -> Flow:
    mix = tuple((bits, 1 / len(sizes_bits)) for bits in sizes_bits)
    return Flow(name, path, rate_bps, sum(sizes_bits) / len(sizes_bits), size_mix=mix)


def _with_period(flow: Flow, period_s: float, offset_s: float | None = None) -> Flow:
    traffic = Cbr(is_periodic=True, offset_s=offset_s)
    return replace(flow, rate_bps=flow.packet_size_bits / period_s, traffic=traffic)


def _with_shaper(rng: Random, flow: Flow) -> Flow:
    shaper = Shaper(flow.rate_bps, flow.largest_bits * rng.choice([1, 1.5, 4]))
    return replace(flow, rate_bps=0.9 * flow.rate_bps, shaper=shaper)


def _random_nodes(rng: Random) -> tuple[Node, ...]:
    return tuple(Node(name, rng.choice([0, 2e-6, 3e-5])) for name in NODES)


def _plain_links(rng: Random) -> tuple[Link, ...]:
    kinds = [*SCHEDULERS, "shapers"]
    schedulers = rng.choice([[rng.choice(kinds)], kinds])
    framings = rng.choice([[rng.choice(list(FRAMES))], list(FRAMES)])
    links = []
    for ends in permutations(NODES, 2):
        rate_bps = rng.choice([1e8, 1e8, 1e9, rng.uniform(6e7, 2e8)])
        quantum_bits = rng.choice([3000, 12_000, 40_000])
        link = Link(*ends, rate_bps, rng.choice([0, 3e-6]), rng.choice(framings), quantum_bits=quantum_bits)
        scheduler = rng.choice(schedulers)
        if scheduler == "shapers":
            slopes = rng.choice([(0.3, 0.4, 0), (0, 0.5, 0), (0.45, 0, 0), (0.3, 0.3, 0.3), (0, 0, 0.9)])
            link = replace(link, idle_slopes_bps=tuple(rate_bps * slope for slope in slopes))
            scheduler = "sp"
        count = CLASSES if SCHEDULERS[scheduler].has_classes else 1
        queues = tuple(Queue(float(rng.randint(1, 4))) for _ in range(count))
        links.append(replace(link, scheduler=scheduler, queues=queues))
    return tuple(links)


def plain_network(seed: int) -> Network:
    """It has any schedulers, and no gates or offsets."""
    rng = Random(seed)
    count = rng.randint(2, 10)
    goes_round = rng.random() < 0.5
    load_bps = rng.uniform(2e7, 1.1e8) / count
    flows = []
    for number in range(count):
        path = _random_path(rng, goes_round)
        flow = _unlimited_flow(f"f{number}", path, rng.choice(SIZES_BITS), load_bps * rng.uniform(0.3, 1.5))
        flow = replace(flow, traffic_class=rng.randrange(CLASSES))
        kind = rng.choices(["period", "shaper", "none"], [6, 3, 1])[0]
        if kind == "period":
            period_s = round(flow.largest_bits / flow.rate_bps, 5) + 1e-5
            flow = _with_period(flow, min(period_s, LONGEST_PERIOD_S))
        elif kind == "shaper":
            flow = _with_shaper(rng, flow)
        elif rng.random() < 2 / 3:
            flow = replace(flow, traffic_class=CLASSES - 1)
        flows.append(flow)
    return Network(f"plain {seed}", _random_nodes(rng), _plain_links(rng), tuple(flows))


def _with_receivers(rng: Random, flow: Flow) -> list[Flow]:
    """Each further path leaves an earlier one somewhere. It may end on the way, or meet another again."""
    paths = {flow.path[-1]: flow.path}
    for _ in range(rng.randint(1, 3)):
        earlier = rng.choice(list(paths.values()))
        shared = earlier[: rng.randint(1, len(earlier))]
        left = [node for node in NODES if node not in shared]
        path = (*shared, *rng.sample(left, min(rng.randint(0, 2), len(left))))
        if len(path) > 1:
            paths.setdefault(path[-1], path)
    return [
        replace(flow, name=receiver_name(flow.name, receiver), path=path, multicast=flow.name)
        for receiver, path in paths.items()
    ]


def _streams(rng: Random, base_s: float, is_fitted: bool) -> list[Flow]:
    """In each class all streams have an offset, or some, or none. Equal offsets make their frames collide."""
    goes_round = rng.random() < 0.65
    multicast_share = rng.choice([0, 0.3, 0.6])
    periods = rng.choice([[1], [1, 2, 4], [1, 2, 4], [1, 1.5, 2, 3]])
    offset_shares = [rng.choice([0, 0, 0.5, 1, 1]) for _ in range(CLASSES)]
    if is_fitted:
        offset_shares[0] = 1
    flows = []
    for number in range(rng.randint(2, 10)):
        traffic_class = 0 if is_fitted and number < 2 else rng.randrange(CLASSES)
        period_s = base_s * rng.choice(periods)
        sizes_bits = rng.choice([*SIZES_BITS, [800], [2000]])
        path = _random_path(rng, goes_round)
        flow = _unlimited_flow(f"f{number}", path, sizes_bits, max(sizes_bits) / period_s)
        flow = replace(flow, traffic_class=traffic_class)
        if rng.random() < offset_shares[traffic_class]:
            flow = _with_period(flow, period_s, rng.choice([0, round(rng.random() * period_s, 9)]))
        elif rng.random() < 0.75:
            flow = _with_period(flow, period_s)
        else:
            flow = _with_shaper(rng, flow)
        flows += _with_receivers(rng, flow) if rng.random() < multicast_share else [flow]
    return flows


def _best_effort(rng: Random, streams: list[Flow], rate_bps: float) -> list[Flow]:
    """There is none, or a flow on each link that is in use, or a few along the streams' paths."""
    hops = sorted({key[:2] for flow in streams for key in flow.link_keys})
    paths = rng.choice([[], hops, hops, [rng.choice(streams).path for _ in range(2)]])
    sizes_bits = rng.choice([[12_000], [12_000], [512, 12_000], [3000]])
    return [
        replace(_unlimited_flow(f"e{number}", path, sizes_bits, 0.1 * rate_bps), traffic_class=BEST_EFFORT)
        for number, path in enumerate(paths)
    ]


def _with_idle_slopes(rng: Random, link: Link, needs: dict[int, Need], shaped: list[int]) -> Link:
    """Each class reserves more than its load, and less than its windows hold."""
    slopes_bps = [0.0] * len(link.queues)
    for queue in needs.keys() & shaped:
        most = 0.95 * open_share(link.gates, queue) / rng.choice([1, len(shaped)])
        slopes_bps[queue] = round(link.rate_bps * min(needs[queue].load * rng.uniform(1.5, 5), most), -3)
    is_shaped = any(slopes_bps) and sum(slopes_bps) < link.rate_bps
    return replace(link, idle_slopes_bps=tuple(slopes_bps)) if is_shaped else link


def gated_network(seed: int) -> Network:
    """Its gates are fitted to the frames of class 0, or know only the loads."""
    rng = Random(f"gated {seed}")
    rate_bps = rng.choice([1e8, 1e9])
    base_s = rng.choice([5e4, 1e5, 1e5, 2e5]) / rate_bps
    is_fitted = rng.random() < 0.35
    streams = _streams(rng, base_s, is_fitted)
    framings = rng.choice([["ethernet"], ["udp-ethernet"], list(FRAMES)])
    factors = rng.choice([[1], [1], [1, 1, 2.5, 10, 1.37]])
    losses = rng.choice([[0], [0], [0], [0, 0, 0.2]])
    links = [
        Link(
            *ends,
            rate_bps * rng.choice(factors),
            rng.choice([0, 5e-8, 3e-6]),
            rng.choice(framings),
            scheduler="sp",
            queues=(Queue(),) * (CLASSES + 1),
            loss=rng.choice(losses),
        )
        for ends in permutations(NODES, 2)
    ]
    flows = (*streams, *_best_effort(rng, streams, rate_bps))
    clock_error_s = rng.choice([0, 0, 1e-7, 1e-6, 5e-6])
    network = Network(f"gated {seed}", _random_nodes(rng), tuple(links), flows, clock_error_s)

    needs = needs_of(network)
    if is_fitted:
        offsets_s, gates = fitted_gates(rng, network, CLASSES + 1)
        flows = tuple(
            replace(flow, traffic=replace(flow.traffic, offset_s=offsets_s[flow.name]))
            if flow.name in offsets_s
            else flow
            for flow in flows
        )
    else:
        cycles = rng.choice([[1], [1], [0.5], [0.5, 1, 2], [0.7], [0.31, 0.9, 1.3]])
        gated_share = rng.choice([0.5, 1, 1])
        gates = {
            index: random_gates(rng, links[index], own, picoseconds(base_s * rng.choice(cycles)))
            for number, (index, own) in enumerate(needs.items())
            if number == 0 or rng.random() < gated_share
        }
    shaped = rng.choice([[], [], [], [1], [1, 2], [1, 2] if is_fitted else [0, 1]])
    for index, own in needs.items():
        links[index] = _with_idle_slopes(rng, replace(links[index], gates=gates.get(index, ())), own, shaped)
    return replace(network, links=tuple(links), flows=flows)


FAMILIES = {"plain": plain_network, "gated": gated_network}
