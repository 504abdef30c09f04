"""One network in one case, through the simulation and perhaps a learnt model."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hopcast.network.model import Flow, Network
from hopcast.predict.simulation import Simulated, chosen_duration_s, simulate_repeatedly
from hopcast.predict.table import CANNOT_TELL, FORECAST, MISSES, lower, upper
from hopcast.predict.verdict import Evidence, judge
from hopcast.shipped_models import SIMULATION
from hopcast.statistics import STATISTICS

if TYPE_CHECKING:
    from hopcast.predict.learnt import LearntModel

CUT_OFF = "it is cut off"


@dataclass(frozen=True)
class Forecast:
    case: str
    network: Network
    """As it is in this case, without the flows that are cut off."""
    flows: pd.DataFrame
    """Rows of the forecast table, for all flows of the base case."""
    slos: dict[str, dict[str, float]]
    model: "LearntModel | None"
    duration_s: float
    notes: list[str]


def forecast(
    case: str,
    network: Network,
    base: Network,
    model: "LearntModel | None",
    probes: pd.DataFrame | None = None,
    duration_s: float | None = None,
    seed: int = 0,
) -> Forecast:
    rows: dict[str, dict[Any, Any]] = {
        flow.name: {"note": CUT_OFF} | ({"verdict": MISSES, "reason": CUT_OFF} if flow.slo else {})
        for flow in base.flows
    }
    notes: list[str] = []
    if network.flows:
        duration_s = duration_s or chosen_duration_s(network, for_slos=model is None)
        simulated = simulate_repeatedly(network, duration_s, seed)
        answers = (
            _learnt(network, simulated, model, probes, notes) if model else _simulated(network, simulated)
        )
        rows |= {flow.name: row for flow, row in zip(network.flows, answers, strict=True)}
        if simulated.too_short:
            notes.append(
                "The runs are short for its on-off periods, delays or nearly full links. Raise --duration."
            )
    paths = {flow.name: flow.path for flow in base.flows}
    for flow in network.flows:
        if flow.path != paths[flow.name] and pd.isna(rows[flow.name]["note"]):
            rows[flow.name]["note"] = f"it takes the path {' > '.join(flow.path)}"
    table = pd.DataFrame(rows.values()).filter(FORECAST.columns)
    name = model.card.name if model else SIMULATION
    table = FORECAST.conform(table.assign(network=base.name, flow=list(rows), case=case, model=name))
    slos = {flow.name: dict(flow.slo) for flow in base.flows}
    return Forecast(case, network, table, slos, model, duration_s or 0, notes)


def _hop(flow: Flow, times_s: np.ndarray) -> str:
    """A hop is a node with the link that leaves it."""
    return "->".join(flow.path[int(times_s.argmax()) :][:2])


def _verdict(
    network: Network, index: int, latency: dict[Any, Any], row: dict[Any, Any], doubt: str
) -> dict[str, Any]:
    flow, verdict = network.flows[index], None
    if flow.slo and math.isnan(row["mean_s"]) and (latency is row or "overloaded" in row["note"]):
        starved = "overloaded" in row["note"] or row["packets_dropped"] > 0
        verdict = (MISSES if starved else CANNOT_TELL, row["note"])
    elif flow.slo:
        can_drop = any(
            not queue.unlimited for link in network.routes[index] for queue in network.links[link].queues
        )
        verdict = judge(dict(flow.slo), Evidence(latency, row, latency is row, can_drop, doubt))
    return {"verdict": verdict[0], "reason": verdict[1] or None} if verdict else {}


def _simulated(network: Network, simulated: Simulated) -> list[dict[Any, Any]]:
    doubt = "the runs are too short" * simulated.too_short
    return [
        row
        | _verdict(network, index, row, row, doubt)
        | {"slowest_hop": _hop(network.flows[index], simulated.hops_s[index])}
        for index, row in enumerate(simulated.flows.to_dict("records"))
    ]


def _learnt(
    network: Network,
    simulated: Simulated,
    model: "LearntModel",
    probes: pd.DataFrame | None,
    notes: list[str],
) -> list[dict[Any, Any]]:
    learnt, rows = model.answer(network, probes), []
    stated_s, seen_s = (
        {node.name: node.delay_s for node in each.nodes} for each in (network, model.as_it_sees(network))
    )
    if stated_s != seen_s:
        notes.append(f"Model {model.card.name} has its own node delays; only the simulation uses the file's.")
    if learnt.next_probes:
        notes.append(f"Best to measure next, for --probes: {', '.join(learnt.next_probes)}.")
    unjudged = {end(name) for name in model.card.unsupported for end in (lower, upper)}
    for index, (own, row) in enumerate(
        zip(learnt.flows.to_dict("records"), simulated.flows.to_dict("records"), strict=True)
    ):
        flow, times_s = network.flows[index], simulated.hops_s[index]
        if learnt.added_s:
            times_s = times_s + learnt.added_s[index] + [seen_s[node] - stated_s[node] for node in flow.path]
        if "overloaded" in str(row["note"]):
            own = {}
        elif row["loss"] > 0 and "loss" not in own:
            own["outside_range"] = "; ".join(filter(pd.notna, [own["outside_range"], "packet loss"]))
        doubt = "it lies outside the model's range" * pd.notna(own.get("outside_range"))
        judged = {name: value for name, value in own.items() if name not in unjudged}
        beside = {f"sim_{name}": row[name] for name in STATISTICS} | {
            "note": row["note"],
            "slowest_hop": _hop(flow, times_s),
        }
        rows.append(own | beside | _verdict(network, index, judged, row, doubt))
    return rows
