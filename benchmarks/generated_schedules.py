"""`hopcast schedule --gate 0` on generated networks of kinds that tsnkit's lines and rings do not cover.

Each switch has two end stations and sends 25 streams on average, whose latency may vary by 10 us. Every link
also has best-effort frames of 1500 B at 5% of its rate. Nothing makes sure that a schedule exists.
"""

import argparse
import random
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scheduled_runs import Content, best_effort, room_text, scheduled

from hopcast.base.garbage import collect_garbage_rarely

STREAMS_PER_SWITCH = 25
BEST_EFFORT_SHARE = 0.05


@dataclass(frozen=True)
class Kind:
    is_tree: bool = False
    """Otherwise the switches form a mesh, in which each has about four neighbours."""
    periods_us: tuple[int, ...] = (500, 1000, 2000, 4000)
    receivers: tuple[int, ...] = (1,)
    has_mixed_sizes: bool = False
    clock_error_ns: int = 0
    max_gate_entries: int | None = None
    station_rate_bps: float = 1e9


KINDS = {
    "mesh": Kind(),
    "tree": Kind(is_tree=True, periods_us=(1000, 2000, 4000, 8000)),
    "multicast": Kind(receivers=(1, 1, 2, 6)),
    "odd-periods": Kind(periods_us=(400, 500, 1250)),
    "long-periods": Kind(periods_us=(1000, 10_000, 100_000), max_gate_entries=16),
    "high-load": Kind(periods_us=(125, 250, 500, 1000)),
    "slow-stations": Kind(station_rate_bps=1e8, periods_us=(1000, 2000, 4000)),
    "mixed-sizes": Kind(has_mixed_sizes=True, clock_error_ns=1000),
    "mixed-sizes-short-lists": Kind(has_mixed_sizes=True, clock_error_ns=1000, max_gate_entries=16),
}


def _stream(kind: Kind, stations: list[str], rng: random.Random) -> Content:
    sender, *receivers = rng.sample(stations, 1 + rng.choice(kind.receivers))
    period = f"{rng.choice(kind.periods_us)} us"
    size = rng.randint(128, 1000)
    mix = [{"size": f"{each} B", "share": "50%"} for each in (size // 2, size)]
    return {
        "from": sender,
        "to": receivers,
        "period": period,
        "packet_size": mix if kind.has_mixed_sizes else f"{size} B",
        "slo": {"max": period, "variation": "10 us"},
    }


def generated(kind: Kind, switches: int, seed: int) -> Content:
    rng = random.Random(seed)
    if kind.is_tree:
        graph = nx.full_rary_tree(3, switches)
    else:
        graph = nx.connected_watts_strogatz_graph(switches, 4, 0.3, seed=seed)
    graph = nx.relabel_nodes(graph, "s{}".format)
    nodes = [{"name": switch, "delay": "2 us"} for switch in graph]
    stations = [f"{switch}{letter}" for switch in graph for letter in "ab"]
    graph.add_edges_from(((station, station[:-1]) for station in stations), rate_bps=kind.station_rate_bps)
    streams = [
        {"name": f"f{number}"} | _stream(kind, stations, rng)
        for number in range(STREAMS_PER_SWITCH * switches)
    ]
    others = [
        best_effort(source, target, BEST_EFFORT_SHARE * rate_bps)
        for source, target, rate_bps in graph.to_directed().edges(data="rate_bps", default=1e9)
    ]
    link: Content = {"framing": "ethernet", "delay": "100 ns"}
    if kind.max_gate_entries:
        link["max_gate_entries"] = kind.max_gate_entries
    return {
        "clock_error": f"{kind.clock_error_ns} ns",
        "defaults": {"link": link},
        "nodes": nodes,
        "links": [
            {"nodes": ends, "rate": f"{rate_bps:.0f} bit/s"}
            for *ends, rate_bps in graph.edges(data="rate_bps", default=1e9)
        ],
        "flows": streams + others,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=list(KINDS))
    parser.add_argument("--switches", nargs="*", type=int, default=[40])
    parser.add_argument("--seeds", nargs="*", type=int, default=[100])
    options = parser.parse_args()
    collect_garbage_rarely()  # as the command does
    for switches in options.switches:
        for name in options.kinds:
            runs = [scheduled(generated(KINDS[name], switches, seed), gate=0) for seed in options.seeds]
            deadlines = sum(bool(flow.slo) for run in runs for flow in run.network.flows)
            wrong = sum(not (run.fits_devices and run.is_confirmed()) for run in runs)
            print(
                f"{name}, {switches} switches: {sum(run.is_proved for run in runs)} of {len(runs)} networks "
                f"and {sum(len(run.proved) for run in runs):,} of {deadlines:,} deadlines proved, "
                f"{wrong} not confirmed, {np.mean([run.cpu_s for run in runs]):.1f} CPU s each; "
                f"{room_text(runs)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
