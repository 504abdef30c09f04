"""No simulated packet may exceed its bound, and no queue its backlog: a search for the worst case.

    python benchmarks/bound_soundness.py [--networks 2000] [--tries 40]

Each random network has cycles, schedulers, mixed sizes and node delays. The search starts with offsets that
make the other flows meet one flow on its way, then moves them at random for as long as that delays it more.
Every buffer is cut to its queue's bound, so a larger backlog would show as a lost packet.
"""

import argparse
from dataclasses import replace
from itertools import pairwise, permutations
from multiprocessing import Pool
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.guarantees import Guarantees, guarantees
from hopcast.network.flow import Flow, Shaper
from hopcast.network.framing import FRAMES
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.scheduling import SCHEDULERS
from hopcast.network.traffic import Bursts, Cbr
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import run
from hopcast.simulate.timescales import idle_hops_s

NODES = "abcde"
CLASSES = 3
LONGEST_PERIOD_S = 4e-3
# Offsets lie about this time, and a run lasts this long.
MEETING_S = 4e-3
DURATION_S = 24e-3
JUST_BEFORE_S = 1e-9


class Findings(NamedTuple):
    ratio: float
    """The bound of the flow that was searched for, over its longest latency. NaN if no flow has a bound."""
    late_flows: int
    lost_packets: int
    has_cycle: bool


def random_network(seed: int) -> Network:
    rng = np.random.default_rng(seed)

    def pick(options: Any) -> Any:
        return options[rng.integers(len(options))]

    schedulers = pick([[pick([*SCHEDULERS, "shapers"])], [*SCHEDULERS, "shapers"]])
    framings = pick([[pick(list(FRAMES))], list(FRAMES)])
    links = []
    for ends in permutations(NODES, 2):
        rate_bps = pick([1e8, 1e8, 1e9, rng.uniform(6e7, 2e8)])
        link = Link(
            *ends, rate_bps, pick([0, 3e-6]), pick(framings), quantum_bits=pick([3000, 12_000, 40_000])
        )
        scheduler = pick(schedulers)
        if scheduler == "shapers":
            slopes = pick([(0.3, 0.4, 0), (0, 0.5, 0), (0.45, 0, 0), (0.3, 0.3, 0.3), (0, 0, 0.9)])
            link = replace(link, idle_slopes_bps=tuple(rate_bps * slope for slope in slopes))
            scheduler = "sp"
        weights = rng.integers(1, 5, CLASSES if SCHEDULERS[scheduler].has_classes else 1)
        links.append(replace(link, scheduler=scheduler, queues=tuple(Queue(float(each)) for each in weights)))
    count = rng.integers(2, 11)
    goes_round = rng.random() < 0.5
    load_bps = rng.uniform(2e7, 1.1e8) / count
    flows = []
    for number in range(count):
        nodes = np.roll(list(NODES), rng.integers(5)) if goes_round else rng.permutation(list(NODES))
        path = tuple(nodes[: rng.integers(2, 6)].tolist())
        sizes_bits = pick([[12_000], [4000], [800], [2000, 12_000], [300, 3000, 9000]])
        mix = tuple((bits, 1 / len(sizes_bits)) for bits in sizes_bits)
        mean_bits = float(np.mean(sizes_bits))
        rate_bps = load_bps * rng.uniform(0.3, 1.5)
        flow = Flow(
            f"f{number}", path, rate_bps, mean_bits, size_mix=mix, traffic_class=int(rng.integers(CLASSES))
        )
        kind = pick(["period"] * 6 + ["shaper"] * 3 + ["none"])
        if kind == "period":
            period_s = min(round(max(sizes_bits) / rate_bps, 5) + 1e-5, LONGEST_PERIOD_S)
            flow = replace(flow, rate_bps=mean_bits / period_s, traffic=Cbr(is_periodic=True))
        else:  # it sends all that it may for a while, and then rests so that a bucket fills
            flow = replace(flow, rate_bps=0.45 * rate_bps, traffic=Bursts(1e-6, 2 * LONGEST_PERIOD_S, 0.0))
        if kind == "shaper":
            flow = replace(flow, shaper=Shaper(rate_bps, max(sizes_bits) * pick([1, 1.5, 4])))
        if kind == "none":
            flow = replace(flow, traffic_class=pick([CLASSES - 1, CLASSES - 1, flow.traffic_class]))
        flows.append(flow)
    nodes = tuple(Node(name, pick([0, 2e-6, 3e-5])) for name in NODES)
    return Network(f"random {seed}", nodes, tuple(links), tuple(flows))


def with_least_buffers(network: Network, found: Guarantees) -> Network:
    """Each queue with a bound has no more room than that."""
    links = list(network.links)
    for row in found.queues[np.isfinite(found.queues["delay_s"])].itertuples():
        index = network.link_index[row.source, row.target]
        queues = list(links[index].queues)
        queues[row.queue] = Queue(queues[row.queue].weight, int(row.backlog_packets), row.backlog_bits)
        links[index] = replace(links[index], queues=tuple(queues))
    return replace(network, links=tuple(links))


def colliding_offsets_s(network: Network, victim: int, waits_s: float, rng: np.random.Generator) -> Floats:
    """Each flow reaches a port of the victim's just before it, which has waited up to `waits_s` so far."""
    reached_s = [
        np.cumsum([0, *hops_s[:-2]]) + [network.node_delays_s[node] for node in flow.path[:-1]]
        for flow, hops_s in zip(network.flows, idle_hops_s(network), strict=True)
    ]
    hops = list(pairwise(network.flows[victim].path))
    offsets_s = np.full(len(network.flows), MEETING_S)
    for index, flow in enumerate(network.flows):
        shared = [(own, hops.index(hop)) for own, hop in enumerate(pairwise(flow.path)) if hop in hops]
        if shared and index != victim:
            own, theirs = shared[0]
            waited_s = waits_s * theirs / len(hops) * rng.uniform(0.5, 1)
            offsets_s[index] += reached_s[victim][theirs] + waited_s - reached_s[index][own] - JUST_BEFORE_S
    return offsets_s


def search(seed: int, tries: int) -> Findings:
    network = random_network(seed)
    found = guarantees([network])
    bounds_s = found.flows["bound_s"].fillna(np.inf).to_numpy()
    has_cycle = not nx.is_directed_acyclic_graph(
        nx.DiGraph(turn for route in network.routes for turn in pairwise(route))
    )
    if np.isinf(bounds_s).all():
        return Findings(np.nan, 0, 0, has_cycle)
    is_lossless = np.isfinite(bounds_s) & found.flows["may_lose"].isna().to_numpy()
    network = with_least_buffers(network, found)
    prepared = Prepared.of(network)
    rng = np.random.default_rng(seed)
    victim = int(rng.choice(np.flatnonzero(np.isfinite(bounds_s))))
    longest_s = np.zeros(len(bounds_s))
    lost_packets = 0
    best_s = np.empty(0)
    for attempt in range(tries):
        if attempt < tries / 4:
            offsets_s = colliding_offsets_s(network, victim, longest_s[victim] * rng.random(), rng)
        else:
            moved = rng.random(len(best_s)) < 0.4
            offsets_s = np.abs(
                best_s + moved * rng.normal(0, longest_s[victim] * rng.choice([0.02, 0.1, 0.4]), len(best_s))
            )
        flows = tuple(
            replace(flow, traffic=replace(flow.traffic, offset_s=max(offset_s, 0)))
            for flow, offset_s in zip(network.flows, offsets_s, strict=True)
        )
        outcome = run(replace(network, flows=flows), DURATION_S, attempt, event_loop=True, prepared=prepared)
        latencies_s = np.nan_to_num(outcome.histograms.quantiles_s(np.ones((len(flows), 1)))[:, 0])
        if latencies_s[victim] >= longest_s[victim]:
            best_s = offsets_s
        longest_s = np.maximum(longest_s, latencies_s)
        lost_packets += int(outcome.dropped[is_lossless].sum())
    ratio = bounds_s[victim] / longest_s[victim] if longest_s[victim] else np.nan
    return Findings(ratio, int((longest_s > bounds_s).sum()), lost_packets, has_cycle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=2000)
    parser.add_argument("--tries", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.networks)
    with Pool() as pool:
        findings = pool.starmap(search, [(seed, options.tries) for seed in seeds], 20)
    ratios = np.array([each.ratio for each in findings])
    print(f"{np.isfinite(ratios).sum():,} of {len(ratios):,} networks have a flow with a bound")
    print(f"{sum(each.has_cycle and each.ratio > 0 for each in findings):,} of those have ports in a cycle")
    print(
        "bound over the longest latency found, lowest, median and 90%:",
        np.nanquantile(ratios, [0, 0.5, 0.9]).round(3),
    )
    unsound = {
        seed: each for seed, each in zip(seeds, findings, strict=True) if each.late_flows or each.lost_packets
    }
    print(f"networks with a latency or a backlog above its bound: {len(unsound)}", *unsound.items(), sep="\n")
    raise SystemExit(bool(unsound))


if __name__ == "__main__":
    main()
