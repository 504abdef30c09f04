"""One network in one case, through the simulation and perhaps a learnt model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from hopcast.formats.readers import Case
from hopcast.network.evidence import Calibration
from hopcast.network.model import Network
from hopcast.network.routing import Router
from hopcast.predict.assumptions import assumptions_of, doubts_of, joined
from hopcast.predict.forecast_table import CANNOT_TELL, FORECAST, MISSES
from hopcast.predict.simulation_model import Simulated
from hopcast.predict.slowest_hop import hop_columns
from hopcast.predict.verdict import Verdict, worst
from hopcast.trained.shipped_models import SIMULATION

if TYPE_CHECKING:
    from hopcast.predict.learnt import LearntModel

CALIBRATED = "calibrated-simulation"
CUT_OFF = "it is cut off"
NOT_SETTLED = "the runs are too short for its queues to reach their long run"


@dataclass(frozen=True)
class Forecast:
    case: str
    network: Network
    """As it is in this case, without the flows that are cut off."""
    flows: pd.DataFrame
    """Rows of the forecast table, for all flows of the base case."""
    slos: dict[str, dict[str, float]]
    model: "LearntModel | None"
    simulated: Simulated | None
    """None if every flow is cut off."""
    notes: list[str]
    calibration: Calibration | None = None
    left_to_hash: frozenset[str] = frozenset()
    map_places: Mapping[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Answers:
    """What a model says of a case."""

    rows: list[dict[Any, Any]]
    """For each flow: columns of the forecast table, its verdict as `judged`, and perhaps `remarks`."""
    simulated: Simulated | None
    notes: list[str] = field(default_factory=list)
    left_to_hash: frozenset[int] = frozenset()
    """The flows whose intervals were widened for the collisions of hashed flows."""


def simulated_answers(network: Network, simulated: Simulated) -> Answers:
    rows: list[dict[Any, Any]] = simulated.flows.to_dict("records")
    for index, row in enumerate(rows):
        row |= hop_columns(network, index, simulated.hops_s[index]) | simulated.how(index)
        row["judged"] = simulated.verdicts.get(index)
    return Answers(rows, simulated)


def forecast(
    case: str,
    network: Network,
    source: Case,
    answers: Answers,
    model: "LearntModel | None" = None,
    calibration: Calibration | None = None,
) -> Forecast:
    """`source` is the base case as it was read, and the `answers` are of `network`."""
    base = source.network
    rows: dict[str, dict[Any, Any]] = {
        flow.name: {"note": CUT_OFF, "judged": Verdict(MISSES, CUT_OFF) if flow.slo else None}
        for flow in base.flows
    }
    router = Router(network.links)
    paths = {flow.name: flow.path for flow in base.flows}
    for flow, row in zip(network.flows, answers.rows, strict=True):
        if flow.path != paths[flow.name] and pd.isna(row["note"]) and not flow.has_choice:
            row["note"] = f"it takes the path {' > '.join(flow.path)}"
        if flow.slo:
            doubts = [Verdict(CANNOT_TELL, doubt) for doubt in doubts_of(flow, source, router)]
            row["judged"] = worst([*doubts, row["judged"]])
        assumptions = assumptions_of(flow, source, router) + row.get("remarks", [])
        if row.get("is_unsettled"):
            assumptions.append(NOT_SETTLED)
        row["assumptions"] = joined(assumptions)
        rows[flow.name] = row
    for row in rows.values():
        row["verdict"], row["reason"] = row["judged"] or (None, None)
    table = pd.DataFrame(rows.values()).filter(FORECAST.columns)
    name = model.card.name if model else CALIBRATED if calibration else SIMULATION
    table = FORECAST.conform(table.assign(network=base.name, flow=list(rows), case=case, model=name))
    slos = {flow.name: dict(flow.slo) for flow in base.flows}
    left_to_hash = frozenset(network.flows[index].name for index in answers.left_to_hash)
    return Forecast(
        case,
        network,
        table,
        slos,
        model,
        answers.simulated,
        answers.notes,
        calibration,
        left_to_hash,
        source.map_places,
    )
