"""The true network of a scenario, and its flows' statistics from long, plain runs of the engine."""

from dataclasses import dataclass, replace

import numpy as np
import yaml
from verdict_search.drafts import seconds
from verdict_search.true_values import TrueValue
from verdict_search.truth import HEAD_START_S, Idle, run_all, true_statistics

from calibration_search.scenarios import Scenario
from hopcast.formats.equipment_file import parse_equipment
from hopcast.network.equipment import equipped
from hopcast.network.model import Network
from hopcast.network.what_if import scaled

MEASURED_LOAD = "measured load"
MORE_LOAD = "more load"
# No real queue is unlimited. One that neither the file nor the equipment limits has Linux's default.
USUAL_BUFFER_PACKETS = 1000


@dataclass(frozen=True)
class FlowTruth:
    statistics: dict[str, TrueValue]
    """By their keys in an SLO. One with too few packets is missing. One that losses break is infinite."""
    longest_s: float
    has_lost: bool


Truths = dict[str, dict[str, FlowTruth]]
"""By load and flow."""


def with_hidden(scenario: Scenario, network: Network) -> Network:
    """Return the true network. `network` is the file's, maybe with more load or with pings."""
    hidden = scenario.hidden
    links = [replace(link, **hidden.ports.get((link.source, link.target), {})) for link in network.links]
    equipment = {
        "kinds": {kind: hidden.kinds.get(kind, {}) for kind in network.kinds.values()},
        "links": [
            {"nodes": list(ends), "delay": seconds(delay_s)}
            for ends, delay_s in scenario.cable_delays_s.items()
        ],
    }
    edited = replace(network, links=tuple(links), flows=(*network.flows, *hidden.flows))
    true = equipped(edited, parse_equipment(yaml.safe_dump(equipment)).equipment)
    return true.with_limited_buffers(USUAL_BUFFER_PACKETS)


def _flow_truths(network: Network, work: float, seed: int) -> dict[str, FlowTruth]:
    """The idle latency is taken to be the fixed delays alone, since equipment may send in no time."""
    fixed_s = np.array(network.stated_delays_s())
    all_runs = run_all(network, list(range(len(network.flows))), fixed_s - HEAD_START_S, work, seed)
    return {
        flow.name: FlowTruth(
            true_statistics(runs, Idle(np.array([own_s]), np.ones(1)), flow.rate_bps),
            runs.longest_s,
            has_lost=bool(runs.lost.any()),
        )
        for flow, own_s, runs in zip(network.flows, fixed_s, all_runs, strict=True)
    }


def find_truths(scenario: Scenario, work: float) -> Truths:
    """`work` is in packet-hops for each load."""
    networks = {MEASURED_LOAD: scenario.network, MORE_LOAD: scaled(scenario.network, scenario.draft.scale)}
    return {
        load: _flow_truths(with_hidden(scenario, network), work, scenario.seed)
        for load, network in networks.items()
    }
