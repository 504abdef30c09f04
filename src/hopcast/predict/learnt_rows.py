"""A learnt model's rows of the forecast table, with the simulation beside them and a verdict from both."""

from dataclasses import replace
from typing import Any

import pandas as pd

from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.predict.forecast_table import CANNOT_TELL, MEETS_IN_SIMULATION, MISSES, lower, upper
from hopcast.predict.learnt import LearntModel, ShownFeatures
from hopcast.predict.learnt_verdict import Evidence, judge, simulated_loss
from hopcast.predict.probing import Corrected, Probing
from hopcast.predict.simulation_model import Simulated
from hopcast.predict.slowest_hop import hop_columns
from hopcast.predict.verdict import Verdict, worst
from hopcast.tables.statistics import STATISTICS


def _verdict(flow: Flow, index: int, answer: Corrected, simulated: Simulated, model: LearntModel) -> Verdict:
    slo = dict(flow.slo)
    of_simulation = simulated.verdicts[index]
    unjudged = {end(name) for name in model.card.unsupported for end in (lower, upper)}
    judged = {name: value for name, value in answer.latency.items() if name not in unjudged}
    evidence = Evidence(judged, answer.loss, simulated.loss_verdicts.get(index), answer.floors_s)
    verdicts = [judge(slo, evidence)]
    if pd.notna(answer.latency["outside_range"]):
        verdicts.append(Verdict(CANNOT_TELL, "it lies outside the model's range"))
    if of_simulation.word == MISSES and model.sending_share == 1:
        verdicts.append(Verdict(CANNOT_TELL, f"in the simulation {of_simulation.reason}"))
    if not all(model.beat_baseline(name) for name in slo.keys() - {"loss"}):
        if of_simulation.word == MEETS_IN_SIMULATION:
            verdicts.append(Verdict(MEETS_IN_SIMULATION))
        else:
            verdicts.append(Verdict(CANNOT_TELL, "the model did not beat its baseline on this statistic"))
    return worst(verdicts)


def learnt_rows(
    network: Network, simulated: Simulated, model: LearntModel, probing: Probing[ShownFeatures] | None
) -> tuple[list[dict[Any, Any]], list[str]]:
    """A row for each flow, and notes on the whole case."""
    is_probed = probing is not None and probing.shown.network is network
    shown = probing.shown if probing and is_probed else model.show(network)
    beside = simulated.flows.to_dict("records")
    losses = [simulated_loss(row) for row in beside]
    if probing:
        answers = probing.corrected(shown, losses)
    else:
        latencies: list[dict[Any, Any]] = model.answer(shown).to_dict("records")
        # A model may have learnt of losses that the simulation lacks.
        answers = [
            Corrected(row, replace(loss, most=max(loss.most, row.get("loss", 0))), {}, [])
            for row, loss in zip(latencies, losses, strict=True)
        ]
    added_s = model.added_s(shown)
    delayed = {node.name for node in network.nodes if node.delay_s and not model.card.has_node_delays}

    rows = []
    for index, (flow, answer) in enumerate(zip(network.flows, answers, strict=True)):
        row = {f"sim_{name}": beside[index][name] for name in STATISTICS}
        row["note"] = beside[index]["note"]
        row |= hop_columns(network, index, simulated.hops_s[index], added_s[index] if added_s else 0)
        row["is_unsettled"] = index in simulated.unsettled
        if index in simulated.overloaded:
            rows.append(row | {"judged": simulated.verdicts.get(index)})
            continue
        if losses[index].value > 0 and "loss" not in model.header.targets:
            outside = [answer.latency["outside_range"], "packet loss"]
            answer.latency["outside_range"] = "; ".join(filter(pd.notna, outside))
        row["judged"] = _verdict(flow, index, answer, simulated, model) if flow.slo else None
        row["remarks"] = list(answer.remarks)
        if not delayed.isdisjoint(flow.path):
            row["remarks"].append("the file's node delays are added to what the model's equipment takes")
        rows.append(answer.latency | row)

    notes = []
    if is_probed or not probing:
        if best := model.next_probes(shown, probing.measured_s if probing else None):
            notes.append(f"Best to measure next, for --probes: {', '.join(best)}.")
    else:
        notes.append("The probes of the base case correct this case too, but do not narrow its intervals.")
    return rows, notes
