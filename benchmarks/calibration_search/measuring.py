"""Measuring the true network: one more run, of which some packets' latencies are kept in their order."""

from dataclasses import replace
from itertools import pairwise
from random import Random
from unittest.mock import patch

import numpy as np

from calibration_search.scenarios import Campaign, Scenario
from calibration_search.truth import with_hidden
from hopcast.base.arrays import Floats, Ints
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr
from hopcast.simulate.engine import run as engine
from hopcast.simulate.engine.work import packet_hops
from hopcast.tables.histogram import PS_PER_S, LatencyHistograms

Samples = dict[str, Floats]
"""By the flow that names a path: the latencies in seconds, in their order. A lost packet's is NaN."""
USUAL_INTERVAL_S = 1.0
# Probes come more often than that if the run would take more packet-hops than this.
MOST_WORK = 5e6
# But all pings together take no more of the slowest link than this.
MOST_PING_LOAD = 0.01
WARM_UP_S = 20.0
ECHO = "echo"


def _interval_s(network: Network, campaign: Campaign) -> float:
    interval_s = MOST_WORK / packet_hops(network, campaign.packets)
    if not campaign.is_round_trips:
        gaps_s = [1 / flow.packets_per_s for flow in network.flows if flow.name in campaign.paths]
        return max(min(interval_s, USUAL_INTERVAL_S), *gaps_s)
    sending_s = max(link.frame_bits(8 * campaign.ping_bytes) / link.rate_bps for link in network.links)
    return min(max(interval_s, len(campaign.paths) * sending_s / MOST_PING_LOAD), USUAL_INTERVAL_S)


def _with_pings(scenario: Scenario, interval_s: float) -> Network:
    """Return the true network with pings. They turn at a node of no delay, and so pass the far node twice."""
    network = scenario.network
    bits = 8 * scenario.campaign.ping_bytes
    echoes = {path[-1]: f"{path[-1]} {ECHO}" for path in scenario.campaign.paths.values()}
    turns = {
        ends: Link(*ends, rate_bps=1e18, framing="none")
        for node, echo in echoes.items()
        for ends in pairwise((node, echo, node))
    }
    pings = [
        Flow(f"{name} {ECHO}", (*path, echoes[path[-1]], *path[::-1]), bits / interval_s, bits, Cbr())
        for name, path in scenario.campaign.paths.items()
    ]
    pinged = replace(
        network,
        nodes=(*network.nodes, *(Node(echo, equipment=ECHO) for echo in echoes.values())),
        links=(*network.links, *turns.values()),
        flows=(*network.flows, *pings),
    )
    true = with_hidden(scenario, pinged)
    # A turn is no real port, so it has none of the far node's equipment.
    return replace(true, links=tuple(turns.get((link.source, link.target), link) for link in true.links))


def _packets(network: Network, names: list[str], duration_s: float, seed: int) -> list[Floats]:
    """Return the latencies of all packets of these flows.

    The engine only counts the lost ones, so they get random places.
    """
    numbers = {flow.name: number for number, flow in enumerate(network.flows)}
    batches: dict[int, list[Floats]] = {numbers[name]: [] for name in names}

    class Recorder(LatencyHistograms):
        def record(self, flows: Ints, latencies_ps: Ints) -> None:
            for number, own in batches.items():
                own.append(latencies_ps[flows == number] / PS_PER_S)

    with patch.object(engine, "LatencyHistograms", Recorder):
        outcome = engine.run(network, duration_s, seed, warm_up=engine.WarmUp(WARM_UP_S))
    rng = np.random.default_rng(seed)
    packets = []
    for number, own in batches.items():
        arrived_s = np.concatenate(own)
        places = rng.integers(len(arrived_s) + 1, size=outcome.dropped[number])
        packets.append(np.insert(arrived_s, places, np.nan))
    return packets


def measure(scenario: Scenario) -> Samples:
    """A one-way probe is some of a flow's own packets, evenly spread over the run."""
    campaign = scenario.campaign
    interval_s = _interval_s(scenario.network, campaign)
    if campaign.is_round_trips:
        network = _with_pings(scenario, interval_s)
        names = [f"{name} {ECHO}" for name in campaign.paths]
    else:
        network = with_hidden(scenario, scenario.network)
        names = list(campaign.paths)
    duration_s = 1.2 * (campaign.packets + 2) * interval_s  # with a margin for random gaps
    seed = Random(f"probes {scenario.seed}").randrange(2**32)  # neither the truth's nor hopcast's
    samples = {}
    for name, all_s in zip(campaign.paths, _packets(network, names, duration_s, seed), strict=True):
        step = 1 if campaign.is_round_trips else max(len(all_s) // campaign.packets, 1)
        samples[name] = all_s[::step][: campaign.packets]
    return samples
