"""The prediction of a simulation on calibrated equipment."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hopcast.answers.answer import Answer, first_text, text_where, texts, texts_of
from hopcast.answers.forecast_table import lower, upper
from hopcast.base.arrays import Flags
from hopcast.base.errors import some
from hopcast.network.evidence import LEAST_HELD_OUT
from hopcast.network.flow import Flow
from hopcast.network.model import DEFAULT_KIND, Network
from hopcast.predict.equipment.model import TARGETS, EquippedModel, EquippedRuns
from hopcast.predict.prediction import Prediction
from hopcast.predict.probes.corrected import OF_ARRIVING, Corrected, losses_of, measured_answer, model_answer
from hopcast.predict.probes.probing import Probing
from hopcast.predict.simulation.simulator import Simulator
from hopcast.tables.statistics import slo_name

# A node that carries more than this many times its kind's busiest measured one may fall behind.
MOST_GROWTH = 1.25
BOTH_WAYS = "round trips were measured, and both directions are taken to have the same equipment"
OPEN_DELAY = "a delay on its path is one that the measurements do not fix"


def _answer(flows: list[Corrected], simulated: Answer) -> Answer:
    """The simulation must confirm a limit too, since it alone runs until it is sure."""
    answer = model_answer(flows, simulated)
    statistics = dict(answer.statistics)
    for name in set(OF_ARRIVING) - {"max_s"}:
        own = simulated.estimate(name)
        why = first_text(
            own.why_high, texts(len(flows), f"the simulation does not confirm its {slo_name(name)}")
        )
        raised = statistics[name].raised_to(own.sure.high, why)
        statistics[name] = replace(raised, why_high=first_text(own.why_high, raised.why_high))
    return replace(answer, statistics=statistics)


def _lacking_evidence(flow: Flow, model: EquippedModel, busier: set[str]) -> Iterator[str]:
    """Yield the reasons why only the simulation vouches for the flow."""
    if model.calibration.is_edited:
        yield "the equipment was edited after its errors were found"
    errors = model.evidence.errors
    for name, _ in flow.slo:
        if name in OF_ARRIVING and (name not in errors or errors[name].held_out < LEAST_HELD_OUT):
            yield f"under {LEAST_HELD_OUT} measurements of {slo_name(name)} have tested the equipment"
    if not busier.isdisjoint(flow.path):
        yield "a node on its path carries more packets than any of its kind that was measured"


def _busier_nodes(network: Network, model: EquippedModel) -> set[str]:
    kinds = model.kinds_in(network)
    most_per_s = model.evidence.most_packets_per_s
    loads = network.node_packets_per_s()
    return {node for node, kind in kinds.items() if loads[node] > MOST_GROWTH * most_per_s.get(kind, 0)}


def _shifted(
    flow: Corrected, fitted: dict[Any, Any], doubtful: dict[Any, Any], floor_s: float
) -> dict[str, Any]:
    """Shift a flow's latencies by the effect that the worst unfitted parameters have on the simulation."""
    if math.isnan(fitted["mean_s"]):
        return flow.latency | doubtful
    row = dict(flow.latency)
    for name in TARGETS:
        change_s = doubtful[name] - fitted[name]
        row |= {end: max(row[end] + change_s, floor_s) for end in (lower(name), name, upper(name))}
    return row | {end: doubtful[end] for end in (lower("variance_s2"), upper("variance_s2"))}


def _what_is_open(model: EquippedModel, network: Network, flow: int) -> str:
    kinds = model.open_buffers(network, flow)
    causes = ["which flows share a core"] if model.has_open_cores(network) else []
    if kinds or not causes:
        causes.append(f"the buffer of {'the ports' if kinds in ([], [DEFAULT_KIND]) else some(kinds)}")
    return f"it depends on {' or on '.join(causes)}, which the measurements do not fix"


def _over_open_parameters(
    answer: Answer, flows: list[Corrected], runs: EquippedRuns, model: EquippedModel, is_probed_case: bool
) -> Answer:
    """Widen the answer to hold with the worst parameters too. A probe with its loss has seen the truth."""
    if runs.at_worst is None:
        return answer
    table = model.widened(runs, runs.at_worst)
    rows = zip(
        flows, model.answer(runs).to_dict("records"), table.to_dict("records"), losses_of(table), strict=True
    )
    at_worst = [
        replace(
            flow,
            latency=_shifted(flow, fitted, doubtful, floor_s),
            loss=replace(loss, most=max(loss.most, flow.loss.most)),
        )
        for (flow, fitted, doubtful, loss), floor_s in zip(rows, runs.floors_s, strict=True)
    ]
    reasons = texts_of(_what_is_open(model, runs.network, flow) for flow in range(len(flows)))
    spanning = answer.spanning(_answer(at_worst, runs.at_worst.answer), reasons)
    unseen = np.flatnonzero([not (is_probed_case and flow.loss.is_measured) for flow in flows])
    return answer.with_flows(unseen, spanning, unseen)


class EquippedPredictor:
    def __init__(
        self, model: EquippedModel, probing: Probing[EquippedRuns] | None, simulator: Simulator
    ) -> None:
        self._model = model
        self._simulator = simulator
        self._probing = probing

    def __call__(self, network: Network, is_wanted: Flags) -> Prediction:
        model = self._model
        probing = self._probing
        is_probed_case = probing is not None and probing.is_base(network)
        runs = (
            probing.base if probing and is_probed_case else model.prepare(network, is_wanted, self._simulator)
        )
        if probing:
            flows = probing.corrected(runs)
        else:
            rows: list[dict[Any, Any]] = model.answer(runs).to_dict("records")
            flows = [Corrected(row, loss, {}, []) for row, loss in zip(rows, runs.losses, strict=True)]
        answer = _answer(flows, runs.simulated.answer)
        answer = _over_open_parameters(answer, flows, runs, model, is_probed_case)

        more_s = runs.room_s[:, 1]
        open_delays = text_where(np.isinf(more_s), OPEN_DELAY)
        statistics = {
            name: replace(own, why_high=first_text(open_delays, own.why_high)) if name in TARGETS else own
            for name, own in answer.statistics.items()
        }
        busier = _busier_nodes(network, model)
        caveats = texts_of(next(_lacking_evidence(flow, model, busier), None) for flow in network.flows)
        prediction = replace(
            runs.simulated,
            answer=replace(answer, statistics=statistics, caveats=caveats),
            measured=measured_answer(flows),
            remarks=[(*own, *flow.remarks) for own, flow in zip(runs.simulated.remarks, flows, strict=True)],
        )
        prediction = prediction.remarking(np.full(len(flows), model.evidence.has_round_trips), BOTH_WAYS)
        return prediction.remarking(more_s > 0.01 * answer.estimate("mean_s").value, OPEN_DELAY)
