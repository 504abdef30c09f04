"""The rows of the forecast table for a simulation on calibrated equipment, with their verdicts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hopcast.base.errors import some
from hopcast.network.evidence import LEAST_HELD_OUT
from hopcast.network.flow import Flow
from hopcast.network.model import DEFAULT_KIND, Network
from hopcast.predict.equipped_model import TARGETS, EquippedModel, EquippedRuns
from hopcast.predict.forecast_table import CANNOT_TELL, MEETS, MEETS_IN_SIMULATION, MISSES, lower, upper
from hopcast.predict.learnt_verdict import Evidence, judge, simulated_loss
from hopcast.predict.probing import Corrected, Probing
from hopcast.predict.simulation_model import Simulated
from hopcast.predict.slowest_hop import hop_columns
from hopcast.predict.verdict import Row, Verdict, worst
from hopcast.tables.statistics import slo_name

# A node that carries more than this many times its kind's busiest measured one may fall behind.
MOST_GROWTH = 1.25
BOTH_WAYS = "round trips were measured, and both directions are taken to have the same equipment"
OPEN_DELAY = "a delay on its path is one that the measurements do not fix"


def _verdict(flow: Flow, index: int, answer: Corrected, simulated: Simulated) -> Verdict:
    """The simulation's own must agree, since it alone stops its runs when it is sure."""
    own = simulated.verdicts[index]
    if index in simulated.overloaded or math.isnan(answer.latency["mean_s"]):
        return own
    evidence = Evidence(answer.latency, answer.loss, simulated.loss_verdicts.get(index), answer.floors_s)
    verdict = judge(dict(flow.slo), evidence)
    if own.word == MEETS_IN_SIMULATION or verdict.word == MISSES:
        return verdict
    return worst(
        [
            verdict,
            Verdict(CANNOT_TELL, f"in the simulation {own.reason}" if own.word == MISSES else own.reason),
        ]
    )


def _lacking_evidence(flow: Flow, model: EquippedModel, busier: set[str]) -> Iterator[str]:
    """Why only the simulation vouches for the flow."""
    if model.calibration.is_edited:
        yield "the equipment was edited after its errors were found"
    errors = model.evidence.errors
    for name, _ in flow.slo:
        if name != "loss" and (name not in errors or errors[name].held_out < LEAST_HELD_OUT):
            yield f"under {LEAST_HELD_OUT} measurements of {slo_name(name)} have tested the equipment"
    if not busier.isdisjoint(flow.path):
        yield "a node on its path carries more packets than any of its kind that was measured"


def _busier_nodes(network: Network, model: EquippedModel) -> set[str]:
    kinds = model.kinds_in(network)
    most_per_s = model.evidence.most_packets_per_s
    loads = network.node_packets_per_s()
    return {node for node, kind in kinds.items() if loads[node] > MOST_GROWTH * most_per_s.get(kind, 0)}


def _at_worst(answer: Corrected, fitted: Row, doubtful: Row, is_probed: bool) -> Corrected:
    """The answer, moved as the worst that is left open moves the simulation. A probe has seen the truth."""
    if is_probed and not math.isnan(answer.latency["loss"]) and answer.loss.origin != "in simulation":
        return answer
    row = dict(answer.latency)
    if math.isnan(fitted["mean_s"]):
        row |= doubtful
    else:
        for name in TARGETS:
            change_s = doubtful[name] - fitted[name]
            row |= {end: row[end] + change_s for end in (lower(name), name, upper(name))}
    loss = simulated_loss(doubtful)
    return replace(answer, latency=row, loss=replace(loss, most=max(loss.most, answer.loss.most)))


def _spanning(row: dict[str, Any], other: Corrected) -> None:
    """Widen the row's intervals to hold the other's."""
    for name in TARGETS:
        row[lower(name)] = np.fmin(row[lower(name)], other.latency[lower(name)])
        row[upper(name)] = np.fmax(row[upper(name)], other.latency[upper(name)])
    row[upper("loss")] = np.fmax(row[upper("loss")], other.loss.most)


def _doubt(model: EquippedModel, network: Network, flow: int) -> str:
    kinds = model.open_buffers(network, flow)
    causes = ["which flows share a core"] if model.has_open_cores(network) else []
    if kinds or not causes:
        causes.append(f"the buffer of {'the ports' if kinds in ([], [DEFAULT_KIND]) else some(kinds)}")
    return f"it depends on {' or on '.join(causes)}, which the measurements do not fix"


def equipped_rows(
    shown: EquippedRuns, model: EquippedModel, probing: Probing[EquippedRuns] | None
) -> list[dict[Any, Any]]:
    network = shown.network
    fitted: list[dict[Any, Any]] = model.answer(shown).to_dict("records")
    losses = [simulated_loss(row) for row in fitted]
    if probing:
        answers = probing.corrected(shown, losses)
    else:
        answers = [Corrected(dict(row), loss, {}, []) for row, loss in zip(fitted, losses, strict=True)]
    least = shown.at_worst
    doubtful = model.widened(shown, least).to_dict("records") if least else []
    busier = _busier_nodes(network, model)
    is_probed_case = probing is not None and shown is probing.shown

    rows = []
    for index, (flow, answer) in enumerate(zip(network.flows, answers, strict=True)):
        row = answer.latency | {lower("loss"): answer.loss.least, upper("loss"): answer.loss.most}
        verdict = _verdict(flow, index, answer, shown.simulated) if flow.slo else None
        if least:
            other = _at_worst(answer, fitted[index], doubtful[index], is_probed_case)
            _spanning(row, other)
            if verdict and other is not answer and _verdict(flow, index, other, least).word != verdict.word:
                is_measured_miss = verdict.word == MISSES and bool(answer.floors_s)
                if verdict.word != CANNOT_TELL and not is_measured_miss:
                    verdict = Verdict(CANNOT_TELL, _doubt(model, network, index))
        if verdict and verdict.word == CANNOT_TELL and math.isinf(shown.room_s[index, 1]):
            verdict = Verdict(CANNOT_TELL, OPEN_DELAY)
        if verdict and verdict.word == MEETS and (lack := next(_lacking_evidence(flow, model, busier), None)):
            verdict = Verdict(MEETS_IN_SIMULATION, lack)
        remarks = answer.remarks + ([BOTH_WAYS] if model.evidence.has_round_trips else [])
        if shown.room_s[index, 1] > 0.01 * row["mean_s"] and not (verdict and verdict.reason == OPEN_DELAY):
            remarks.append(OPEN_DELAY)
        row |= hop_columns(shown.real, index, shown.simulated.hops_s[index]) | shown.simulated.how(index)
        rows.append(row | {"judged": verdict, "remarks": remarks})
    return rows
