"""Each feature that the command and the API have, with the inputs that show it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import yaml
from plan import large_network

from feature_timings import networks, recordings
from feature_timings.networks import Content

# Where a simulation would take its whole budget at any size, this share of it keeps the table short.
LOW_EFFORT = 0.02


class Call(NamedTuple):
    """Its files are named from the folder of its inputs."""

    function: str
    network: str
    options: dict[str, Any]


@dataclass(frozen=True)
class Inputs:
    """The folder for one call's files. `size` is 1 for the usual size."""

    folder: Path
    size: int
    seed: int

    def call(self, function: str, content: Content, **options: Any) -> Call:
        # Through JSON, so that the file has no YAML anchors.
        text = yaml.dump(json.loads(json.dumps(content)), Dumper=yaml.CSafeDumper, default_flow_style=None)
        (self.folder / "network.yaml").write_text(text)
        if function in ("simulate", "predict", "plan", "calibrate"):
            options["seed"] = self.seed
        return Call(function, "network.yaml", options)

    def grid(self, usual_flows: int) -> Content:
        return networks.grid(usual_flows * self.size, self.seed)

    def leaf_spine(self, usual_leaves: int, is_split: bool) -> Content:
        return networks.leaf_spine(usual_leaves * self.size, self.seed, is_split)

    def streams(self, kind: str, usual_switches: int = 5) -> Content:
        return networks.streams(kind, usual_switches * self.size, self.seed)


@dataclass(frozen=True)
class Feature:
    name: str
    usual: str
    """The usual size of what is ten times as large in the second run."""
    prepare: Callable[[Inputs], Call]
    faster_growth: str = ""
    """What of its output grows by more than ten times."""


def _capture(inputs: Inputs) -> Call:
    (inputs.folder / "feed.pcap").write_bytes(recordings.capture(50_000 * inputs.size, inputs.seed))
    return inputs.call("simulate", networks.replay("feed.pcap"), duration_s=1)


def _trace(inputs: Inputs) -> Call:
    (inputs.folder / "feed.csv").write_text(recordings.trace(20_000 * inputs.size, inputs.seed))
    return inputs.call("simulate", networks.replay("feed.csv"), duration_s=1)


def _with_pings(function: str, inputs: Inputs) -> Call:
    rng = Random(inputs.seed)
    sites = [f"site{number}" for number in range(2 * inputs.size)]
    for site in sites:
        (inputs.folder / f"hq-{site}.txt").write_text(recordings.ping_log(rng))
    probes = [f"hq-{site}.txt" for site in sites]
    return inputs.call(function, networks.branches(sites, inputs.seed), probes=probes)


def _backbone(inputs: Inputs, nodes: int, demands: int, **options: Any) -> Call:
    graph, _, flows = large_network(inputs.folder, nodes, demands, inputs.seed)
    return Call("plan", graph, {"flows": flows, "slo": "p99=25ms", **options})


FEATURES = (
    Feature("simulate-fifo", "150 flows", lambda i: i.call("simulate", i.grid(150), duration_s=0.3)),
    Feature(
        "simulate-longer",
        "1 s of 50 flows",
        lambda i: i.call("simulate", networks.grid(50, i.seed), duration_s=i.size),
    ),
    Feature(
        "simulate-drr",
        "150 flows",
        lambda i: i.call("simulate", networks.with_classes(i.grid(150), "drr", i.seed), duration_s=0.05),
    ),
    Feature(
        "simulate-fq-codel",
        "500 flows",
        lambda i: i.call("simulate", networks.full_port(i.size, i.seed), duration_s=20),
    ),
    Feature(
        "simulate-tcp",
        "4 flows",
        lambda i: i.call("simulate", networks.dumbbell(i.size, i.seed), duration_s=240),
    ),
    Feature(
        "simulate-transfers",
        "8 hosts",
        lambda i: i.call("simulate", networks.fabric(i.size), duration_s=0.02, transfers="transfers.parquet"),
    ),
    Feature(
        "simulate-gates",
        "125 streams",
        lambda i: i.call("simulate", networks.with_gates(i.streams("mesh")), duration_s=0.5),
    ),
    Feature(
        "simulate-multicast",
        "125 streams",
        lambda i: i.call("simulate", i.streams("multicast"), duration_s=0.5),
    ),
    Feature("simulate-capture", "50,000 packets", _capture),
    Feature("simulate-trace", "20,000 rows", _trace),
    Feature("predict", "50 flows", lambda i: i.call("predict", i.grid(50))),
    Feature(
        "predict-splits",
        "208 flows",
        lambda i: i.call("predict", i.leaf_spine(26, is_split=True), report="report.html"),
    ),
    Feature(
        "predict-hashes",
        "72 flows, at low effort",
        lambda i: i.call("predict", i.leaf_spine(9, is_split=False), effort=LOW_EFFORT / 4),
    ),
    Feature(
        "predict-tcp",
        "4 flows, at low effort",
        lambda i: i.call("predict", networks.dumbbell(i.size, i.seed), effort=LOW_EFFORT),
    ),
    Feature(
        "predict-transfers",
        "8 hosts, at low effort",
        lambda i: i.call("predict", networks.fabric(i.size), effort=LOW_EFFORT),
    ),
    Feature(
        "predict-gates",
        "50 streams, at low effort",
        lambda i: i.call("predict", networks.with_gates(i.streams("tree", 2)), effort=LOW_EFFORT),
    ),
    Feature(
        "predict-hvnet",
        "30 flows, at low effort",
        lambda i: i.call("predict", i.grid(30), model="hvnet", effort=LOW_EFFORT),
    ),
    Feature(
        "predict-mhnet",
        "50 flows, at low effort",
        lambda i: i.call("predict", networks.like_bnnet(i.grid(50)), model="mhnet", effort=LOW_EFFORT),
    ),
    Feature(
        "predict-equipment",
        "30 flows, at low effort",
        lambda i: i.call("predict", i.grid(30), equipment="linux", effort=LOW_EFFORT),
    ),
    Feature("predict-probes", "2 logs of ping", lambda i: _with_pings("predict", i)),
    Feature("calibrate", "2 logs of ping", lambda i: _with_pings("calibrate", i)),
    Feature("bound", "150 flows", lambda i: i.call("bound", networks.with_periods(i.grid(150), i.seed))),
    Feature("bound-long-paths", "50 hops", lambda i: i.call("bound", networks.line(i.size, i.seed))),
    Feature("bound-gates", "125 streams", lambda i: i.call("bound", networks.with_gates(i.streams("tree")))),
    Feature("bound-multicast", "125 streams", lambda i: i.call("bound", i.streams("multicast"))),
    Feature(
        "plan", "500 demands, at low effort", lambda i: _backbone(i, 30, 500 * i.size, effort=LOW_EFFORT)
    ),
    Feature(
        "plan-failures",
        "12 nodes, 120 demands",
        lambda i: _backbone(i, 12 * i.size, 120 * i.size, effort=0, report="report.html"),
        "it judges each flow in each failure",
    ),
    Feature(
        "schedule", "125 streams", lambda i: i.call("schedule", i.streams("mesh"), output="scheduled.yaml")
    ),
    Feature(
        "schedule-gates",
        "125 streams",
        lambda i: i.call("schedule", i.streams("mesh"), gate=0, output="scheduled.yaml", taprio="tc"),
    ),
)
