"""Model `simulation`: several runs of the built-in engine.

A statistic comes from all runs' packets together. Its 90% interval is Student's, from the spread between the
runs. It covers the randomness of the traffic, and nothing that the network file leaves out.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hopcast.histogram import Floats, LatencyHistograms
from hopcast.network.model import Flow, Network
from hopcast.network.traffic import OnOff
from hopcast.predict.table import WITH_INTERVAL, lower, upper
from hopcast.seeds import stream
from hopcast.simulate.answer import answer
from hopcast.simulate.builtin import SOURCE, hop_counts
from hopcast.simulate.engine.run import MAX_DURATION_S, check_limits, packet_hops, run
from hopcast.simulate.overload import Overload
from hopcast.statistics import MIN_PACKETS_BEYOND, QUANTILES

RUNS = 5
STUDENT_95 = 2.132  # for RUNS - 1 degrees of freedom
# Packet-hops in all runs together: as a rule, and at the most if an SLO needs more packets.
USUAL_WORK, MOST_WORK = 3e7, 5e8
USUAL_DURATION_S = 60.0
USUAL_PACKETS = 50_000
# A run starts with empty queues, so it must be long against the slowest thing in it.
MIN_CYCLES = 20
HISTOGRAM_ERROR = 0.002


@dataclass(frozen=True)
class Simulated:
    flows: pd.DataFrame
    """Statistics with their intervals, `packets_sent`, and a `note` where there are none."""
    hops_s: list[Floats]
    """For each flow, the mean time from reaching each node of its path to reaching the next."""
    duration_s: float
    """Of all runs together."""
    too_short: bool


def _packets_for_slo(flow: Flow) -> float:
    shares = [1 - QUANTILES[name] for name, _ in flow.slo if name in QUANTILES]
    shares += [limit for name, limit in flow.slo if name == "loss" and limit > 0]
    return 3 * MIN_PACKETS_BEYOND / min(shares, default=0.01) * bool(flow.slo)


def idle_hops_s(network: Network) -> list[Floats]:
    """For each flow, what a packet of its mean size takes at each node of its path if it meets no other."""
    delays_s, times_s = {node.name: node.delay_s for node in network.nodes}, []
    for flow, route in zip(network.flows, network.routes, strict=True):
        links = (network.links[index] for index in route)
        onward_s = [
            (flow.packet_size_bits + link.overhead_bits) / link.rate_bps + link.delay_s for link in links
        ]
        times_s.append(np.add([delays_s[node] for node in flow.path], [*onward_s, 0]))
    return times_s


def _settling_s(network: Network) -> float:
    """Roughly how long the slowest queue takes to forget that it started empty."""
    packets_per_s, slowest_s = np.zeros(len(network.links)), 0.0
    for flow, route in zip(network.flows, network.routes, strict=True):
        packets_per_s[list(route)] += flow.shaped_packets_per_s
    for link, load, rate in zip(network.links, network.link_utilisations(), packets_per_s, strict=True):
        if not rate:
            continue
        service_s, gap = load / rate, max(abs(1 - load), 1e-9)
        places = sum(
            q.buffer_packets or (q.buffer_bits or np.inf) / (service_s * link.rate_bps) for q in link.queues
        )
        services = min(places**2, 1 / gap**2 if load < 1 else places / gap)
        slowest_s = max(slowest_s, services * service_s if services < np.inf and gap > 1e-9 else 0)
    return slowest_s


def _shortest_duration_s(network: Network) -> float:
    cycles_s = [
        flow.traffic.on_s + flow.traffic.off_s for flow in network.flows if isinstance(flow.traffic, OnOff)
    ]
    paths_s = [float(hops.sum()) for hops in idle_hops_s(network)]
    return RUNS * MIN_CYCLES * float(max(_settling_s(network), *cycles_s, *paths_s))


def chosen_duration_s(network: Network, for_slos: bool) -> float:
    """A minute, or what the slowest flow needs for its p99.9, if that is little work; more for an SLO."""
    work_per_s, slowest = packet_hops(network, 1), min(flow.shaped_packets_per_s for flow in network.flows)
    duration_s = min(max(USUAL_DURATION_S, USUAL_PACKETS / slowest), USUAL_WORK / work_per_s)
    needs_s = [_shortest_duration_s(network)]
    needs_s += [_packets_for_slo(flow) / flow.shaped_packets_per_s for flow in network.flows if for_slos]
    return float(
        f"{min(max(duration_s, min(max(needs_s) * 1.05, MOST_WORK / work_per_s)), MAX_DURATION_S):.2g}"
    )


def _interval(name: str, pooled: pd.DataFrame, runs: list[pd.DataFrame]) -> tuple[Floats, Floats]:
    value, each = pooled[name].to_numpy(), np.array([frame[name] for frame in runs])
    if name == "max_s":
        return value, value * np.nan  # a longer run would find a larger one
    reach = STUDENT_95 * np.sqrt(((each - value) ** 2).sum(axis=0) / (RUNS - 1) / RUNS)
    reach += HISTOGRAM_ERROR * value * ((name in QUANTILES) & (value > pooled["min_s"].to_numpy()))
    if name == "loss":
        return np.maximum(value - reach, 0), np.minimum(value + reach, 1)
    return np.maximum(value - reach, pooled["min_s"].to_numpy() * (name != "min_s")), value + reach * (
        name != "min_s"
    )


def simulate_repeatedly(network: Network, duration_s: float, seed: int) -> Simulated:
    check_limits(network, duration_s)
    overload, pooled = Overload.of(network), LatencyHistograms(len(network.flows))
    contained, totals, runs, waits_s = (
        overload.contained(network),
        np.zeros((3, len(network.flows)), np.int64),
        [],
        np.empty(0),
    )
    for number in range(RUNS):
        outcome = run(
            contained,
            duration_s / RUNS,
            int(stream(seed, "run", number).integers(2**32)),
            event_loop=not number,
        )
        counts = outcome.sent, outcome.dropped, outcome.in_flight
        runs.append(answer(network, outcome.histograms, *counts, overload, SOURCE).statistics)
        pooled.add(outcome.histograms)
        totals += counts
        if not number:
            hops = hop_counts(network, outcome)
            waits_s = (hops["waits_s"] / hops["packets"].clip(lower=1)).to_numpy()
    flows = answer(network, pooled, totals[0], totals[1], totals[2], overload, SOURCE).statistics
    ends = {
        end(name): values
        for name in WITH_INTERVAL
        for end, values in zip((lower, upper), _interval(name, flows, runs), strict=True)
    }
    by_flow = np.split(waits_s, np.cumsum([flow.hops for flow in network.flows])[:-1])
    hops_s = [idle + np.append(waits, 0) for idle, waits in zip(idle_hops_s(network), by_flow, strict=True)]
    return Simulated(flows.assign(**ends), hops_s, duration_s, duration_s < _shortest_duration_s(network))
