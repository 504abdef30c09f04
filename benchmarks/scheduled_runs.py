"""Run `hopcast schedule` on streams with best-effort traffic beside them, and simulate the file it writes."""

import json
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hopcast import api
from hopcast.bounds.bounds_table import GUARANTEED
from hopcast.formats.readers import read_cases
from hopcast.network.gates import cycle_ps, windows
from hopcast.network.model import Network
from hopcast.simulate.engine.run import run

Content = dict[str, Any]

SIMULATED_CYCLES = 3
# The limit counts wall time, and a busy machine must not change the results.
TIME_LIMIT_S = 600


@dataclass(frozen=True)
class ScheduledRun:
    network: Network
    """As it is read from the written file."""
    proved: frozenset[str]
    """The flows that the judge calls guaranteed."""
    is_proved: bool
    """Whether that is all with a deadline, and the command names no setback, such as starved best effort."""
    cpu_s: float

    @property
    def longest_list(self) -> int:
        return max(len(link.gates) for link in self.network.links)

    @property
    def fits_devices(self) -> bool:
        return all(len(link.gates) <= (link.max_gate_entries or math.inf) for link in self.network.links)

    def is_confirmed(self) -> bool:
        """Return whether the proved flows keep their limits in the simulator.

        Each best-effort flow sends at its link's full rate there.
        """
        network = self.network
        flows = tuple(
            flow if flow.slo else flow.scaled(network.links[route[0]].rate_bps / flow.rate_bps)
            for flow, route in zip(network.flows, network.routes, strict=True)
        )
        hyperperiod_s = math.lcm(*(flow.cycle_ps for flow in flows if flow.slo)) * 1e-12
        outcome = run(replace(network, flows=flows), SIMULATED_CYCLES * hyperperiod_s, seed=0)
        found = outcome.histograms.statistics_by_name()
        for index, flow in enumerate(flows):
            if flow.name not in self.proved:
                continue
            slo = dict(flow.slo)
            longest_s = found["max_s"][index]
            if not (
                longest_s <= slo["max_s"]
                and longest_s - found["min_s"][index] <= slo.get("variation_s", math.inf)
                and not outcome.dropped[index]
                and outcome.in_flight[index] <= math.ceil(slo["max_s"] / flow.cycle_s)
            ):
                return False
        return True

    def rooms(self) -> Iterator[tuple[float, float]]:
        """Yield for each gated port the share that whole best-effort frames fit, and that streams leave."""
        network = self.network
        streams = replace(network, flows=tuple(flow for flow in network.flows if flow.slo))
        others = {flow.path: flow for flow in network.flows if not flow.slo}
        for link, taken in zip(network.links, streams.link_utilisations(), strict=True):
            if link.gates:
                flow = others[link.source, link.target]
                frame_ps = link.sending_ps(link.largest_frame_bits(flow) + link.gap_bits)
                frames = sum(each.length_ps // frame_ps for each in windows(link.gates, flow.traffic_class))
                yield frames * frame_ps / cycle_ps(link.gates), 1 - taken


def room_text(runs: Iterable[ScheduledRun]) -> str:
    if not (rooms := [room for run in runs for room in run.rooms()]):
        return "no port has gates"
    fitting, left = np.mean(rooms, axis=0)
    return f"streams leave {left:.0%} of a gated port's time, and whole best-effort frames fit {fitting:.0%}"


def read(path: Path) -> Network:
    (case,) = read_cases(path)
    return case.network


def best_effort(source: str, target: str, rate_bps: float) -> Content:
    """Return a flow of 1500 B frames for one direction of a link."""
    return {
        "name": f"best-effort-{source}-{target}",
        "path": [source, target],
        "rate": f"{rate_bps:.0f} bit/s",
        "packet_size": "1500 B",
    }


def scheduled(content: Content, gate: int | None) -> ScheduledRun:
    """Run the command on a network file with this content. `gate` is its option."""
    with TemporaryDirectory() as folder:
        given, written = Path(folder, "given.json"), Path(folder, "scheduled.yaml")
        given.write_text(json.dumps(content))
        started_s = time.process_time()
        table = api.schedule(given, gate=gate, time_limit_s=TIME_LIMIT_S, output=written)
        cpu_s = time.process_time() - started_s
        network = read(written)
    setbacks = table.attrs["setbacks"]
    return ScheduledRun(
        network,
        frozenset(table["flow"][table["verdict"] == GUARANTEED]),
        table.attrs["is_proved"] and not setbacks,
        cpu_s,
    )
