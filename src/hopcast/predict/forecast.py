"""One network in one case, through the simulation and perhaps a learnt model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hopcast.formats.readers import Case
from hopcast.network.model import Network
from hopcast.predict.assumptions import assumptions_of, doubts_of, joined
from hopcast.predict.forecast_table import CANNOT_TELL, FORECAST, MISSES
from hopcast.predict.simulation_model import Simulated, slowest_hop
from hopcast.predict.verdict import Verdict, worst
from hopcast.trained.shipped_models import SIMULATION

if TYPE_CHECKING:
    from hopcast.predict.learnt import LearntModel
    from hopcast.predict.probing import Probing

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


def _simulated_rows(network: Network, simulated: Simulated) -> list[dict[Any, Any]]:
    rows = simulated.flows.to_dict("records")
    for index, (flow, row) in enumerate(zip(network.flows, rows, strict=True)):
        row["slowest_hop"] = slowest_hop(flow, simulated.hops_s[index])
        row["judged"] = simulated.verdicts.get(index)
    return rows


def forecast(
    case: str,
    network: Network,
    source: Case,
    simulated: Simulated | None,
    model: "LearntModel | None",
    probing: "Probing | None",
) -> Forecast:
    """`source` is the base case as it was read, and `simulated` is of `network`."""
    base = source.network
    rows: dict[str, dict[Any, Any]] = {
        flow.name: {"note": CUT_OFF, "judged": Verdict(MISSES, CUT_OFF) if flow.slo else None}
        for flow in base.flows
    }
    notes: list[str] = []
    if simulated:
        if model:
            from hopcast.predict.learnt_rows import learnt_rows

            answers, notes = learnt_rows(network, simulated, model, probing)
        else:
            answers = _simulated_rows(network, simulated)
        paths = {flow.name: flow.path for flow in base.flows}
        for index, (flow, row) in enumerate(zip(network.flows, answers, strict=True)):
            if flow.path != paths[flow.name] and pd.isna(row["note"]):
                row["note"] = f"it takes the path {' > '.join(flow.path)}"
            if flow.slo:
                doubts = [Verdict(CANNOT_TELL, doubt) for doubt in doubts_of(flow, source)]
                row["judged"] = worst([*doubts, row["judged"]])
            assumptions = assumptions_of(flow, source) + row.get("remarks", [])
            if index in simulated.unsettled:
                assumptions.append(NOT_SETTLED)
            row["assumptions"] = joined(assumptions)
            rows[flow.name] = row
    for row in rows.values():
        row["verdict"], row["reason"] = row["judged"] or (None, None)
    table = pd.DataFrame(rows.values()).filter(FORECAST.columns)
    name = model.card.name if model else SIMULATION
    table = FORECAST.conform(table.assign(network=base.name, flow=list(rows), case=case, model=name))
    slos = {flow.name: dict(flow.slo) for flow in base.flows}
    return Forecast(case, network, table, slos, model, simulated, notes)
