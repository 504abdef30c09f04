"""No simulated packet breaks its bounds in small networks whose times are all whole microseconds.

Frames, windows and offsets often fit exactly there. Streams without an offset send at thousands of random
times, each a few nanoseconds off the grid, so that frames just miss their windows and just block each other.
"""

from dataclasses import replace
from random import Random

import numpy as np
from support import replayed
from worst_case_search.gate_lists import gate_list

from hopcast.bounds.worst_case.latencies import WorstCase
from hopcast.network.clock_error import with_late_clocks
from hopcast.network.flow import Flow
from hopcast.network.gates import open_share
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr
from hopcast.simulate.engine.run import run

US = 1e-6
CYCLE_US = 30
DURATION_US = 2000 * CYCLE_US
NODES = "abcde"
BEST_EFFORT = 3
# With its preamble and its gap, an Ethernet frame of so many bits less takes whole microseconds.
FRAMING_BITS = {"none": 0, "ethernet": 160}


def random_stream(rng, name, traffic_class, has_offset, framing):
    period_us = round(CYCLE_US * rng.choice([1, 1.5, 2, 2, 4]))
    sizes_bits = [1000 * us - FRAMING_BITS[framing] for us in rng.choice([[1], [2], [3], [4], [1, 3]])]
    bits = sum(sizes_bits) / len(sizes_bits)
    traffic = Cbr(is_periodic=True, offset_s=rng.randrange(period_us) * US if has_offset else None)
    path = tuple(rng.choice(["abcd", "abcd", "abc", "ebcd", "bc"]))
    mix = tuple((each, 1 / len(sizes_bits)) for each in sizes_bits)
    return Flow(name, path, bits / (period_us * US), bits, traffic, mix, traffic_class)


def random_link(rng, ends, framing, shaped):
    """Most have gates, whose windows may overlap. Some of the others have weights."""
    link = Link(*ends, 1e9, framing=framing, scheduler="sp", queues=(Queue(),) * (BEST_EFFORT + 1))
    if rng.random() < 0.1:
        return replace(link, scheduler=rng.choice(["drr", "wfq"]), quantum_bits=4000)
    windows_ps = {}
    for queue in range(BEST_EFFORT + 1):
        starts_us = rng.sample(range(CYCLE_US), rng.randint(1, 2))
        windows_ps[queue] = [(us * 10**6, (us + rng.randint(6, 24)) * 10**6) for us in starts_us]
    gates = gate_list(CYCLE_US * 10**6, windows_ps) if rng.random() < 0.85 else ()
    slopes_bps = [4e8 * open_share(gates, queue) if queue in shaped else 0.0 for queue in windows_ps]
    return replace(link, gates=gates, idle_slopes_bps=tuple(slopes_bps) if shaped else ())


def random_network(seed):
    rng = Random(seed)
    framing = rng.choice(["none", "none", "ethernet"])
    offset_shares = [rng.choice([0, 0, 0.5, 1, 1]) for _ in range(BEST_EFFORT)]
    flows = [
        random_stream(rng, f"f{number}", group, rng.random() < offset_shares[group], framing)
        for number, group in enumerate(rng.choices(range(BEST_EFFORT), k=rng.randint(2, 5)))
    ]
    hops = sorted({key[:2] for flow in flows for key in flow.link_keys})
    for hop in rng.sample(hops, len(hops) // 2):
        bits = 1000 * rng.randint(1, 4) - FRAMING_BITS[framing]
        flows.append(Flow(f"rest {hop[0]}", hop, 1e6, bits, traffic_class=BEST_EFFORT))
    shaped = rng.choice([[], [], [0], [1], [0, 1]])
    links = tuple(random_link(rng, hop, framing, shaped) for hop in hops)
    return Network("grid", tuple(map(Node, NODES)), links, tuple(flows), rng.choice([0, 0, US]))


def at_random_times(flow, rng):
    """A periodic flow often keeps its period, and otherwise pauses and takes a new phase."""
    if flow.offset_s is not None:
        return flow
    least_us = round(flow.cycle_s / US) if flow.is_periodic else 4
    count = DURATION_US // (least_us + 5)
    pauses = rng.random(count) < 0.3
    times_us = np.cumsum(least_us + pauses * rng.integers(1, CYCLE_US + 1, count))
    off_grid_us = rng.choice([-2e-3, -1e-3, 1e-3, 2e-3, 3e-3], count + 1)[pauses.cumsum()]
    return replayed(flow, (times_us + off_grid_us) * US, rng.choice([bits for bits, _ in flow.sizes], count))


def extremes_s(network, seed):
    """Return each flow's shortest and longest simulated latency."""
    rng = np.random.default_rng(seed)
    played = replace(network, flows=tuple(at_random_times(flow, rng) for flow in network.flows))
    played = with_late_clocks(played, {node: rng.choice([0, network.clock_error_s]) for node in NODES})
    statistics = run(played, DURATION_US * US, seed, event_loop=True).histograms.statistics_by_name()
    return statistics["min_s"], statistics["max_s"]


def test_latencies_stay_within_their_bounds_and_often_reach_them():
    ratios = []
    for seed in range(100):
        network = random_network(seed)
        found = WorstCase(network)
        shortest_s, longest_s = extremes_s(network, seed)
        assert not (longest_s > found.longest_s).any(), seed
        assert not (shortest_s < found.shortest_s).any(), seed
        ratios += (found.longest_s / longest_s)[np.isfinite(found.longest_s)].tolist()
    assert len(ratios) > 200
    assert np.quantile(ratios, 0.1) < 1.001
