"""What older model files need: a header in the present format, and an input that new models lack.

Older models of kind `hopcast` take the summed load of all nodes as an input. They still get it, and a network
whose load they never saw is still outside their range.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from hopcast.features.feature_tables import Features
from hopcast.features.visits import Visits
from hopcast.models.graph import Graph, Input

NETWORK_LOAD = Input("node.network_load_bps", "network load", 1e9)
# The features of the kinds that format 1 could export.
_DETAILS = {"hopcast": "flows", "mhnet-plus": "queues", "mhnet": "description"}


def upgraded(header: dict[str, Any]) -> dict[str, Any]:
    """Return a stored header as the present format has it."""
    if header["format_version"] == 1:
        header = _from_format_1(header)
    if card := header.get("card"):
        header = header | {"card": card | {"extent": _with_retired_range(card["extent"])}}
    return header


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no recipe. An exported model's card held its simulation and its bounds."""
    settings = header["settings"]
    if settings["kind"] == "mhnet-plus":
        settings = {"bounded": False} | settings  # a header has every setting that its training had
    header = header | {"format_version": 2, "settings": settings}
    if card := header.get("card"):
        detail = _DETAILS[settings["kind"]]
        header["recipe"] = {
            "detail": detail,
            "simulation": None if detail == "description" else card["simulation"],
            "node_latency_s": card["bound"]["node_latency_s"],
            "keeps_stated_buffers": detail == "flows",
            "lengthens_short_runs": settings.get("bounded", False),
        }
    return header


def _with_retired_range(extent: dict[str, Any]) -> dict[str, Any]:
    limits = dict(extent["limits"])
    if "network_load_bps" not in limits:
        return extent
    retired = {"network_load_bps": limits.pop("network_load_bps")}
    return extent | {"limits": limits, "retired": retired}


def _network_load_bps(network: Features) -> float:
    return float(Visits.of(network).per_node(network.flows["rate_bps"].to_numpy()).sum())


def with_network_load(graph: Graph, network: Features, inputs: Sequence[Input]) -> Graph:
    """Return the graph with `NETWORK_LOAD` filled in, if that is among the inputs."""
    if NETWORK_LOAD not in inputs:
        return graph
    first_node = len(network.flows)  # the nodes' vertices follow those of the flows
    end_node = first_node + len(Visits.of(network).nodes)
    x = graph.x.copy()
    x[first_node:end_node, inputs.index(NETWORK_LOAD)] = _network_load_bps(network)
    return replace(graph, x=x)


class RetiredRange(BaseModel):
    """The lowest and the highest `NETWORK_LOAD` that a model was trained on."""

    network_load_bps: tuple[float, float]

    @classmethod
    def of(cls, input_names: Sequence[str], training: Iterable[Features]) -> "RetiredRange | None":
        """None for a model without that input."""
        if NETWORK_LOAD.name not in input_names:
            return None
        loads_bps = [_network_load_bps(network) for shard in training for network in shard.each_network()]
        return cls(network_load_bps=(min(loads_bps), max(loads_bps)))

    def outside(self, network: Features, tolerance: float) -> list[str]:
        """Return the reason why the network lies outside it, if it does."""
        low_bps, high_bps = self.network_load_bps
        if low_bps * (1 - tolerance) <= _network_load_bps(network) <= high_bps * (1 + tolerance):
            return []
        return [f"summed load of all nodes outside {low_bps / 1e6:,.0f} to {high_bps / 1e6:,.0f} Mbit/s"]
