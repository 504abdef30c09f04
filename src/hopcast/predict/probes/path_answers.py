"""The measured paths as an answer, and a model's answer as they correct it. A measurement outranks a model.

It confirms a limit where all of a flow's ports were measured under their present load. Elsewhere the model
has to confirm the limit too, and no model confirms one below the measurement's upper end.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from hopcast.answers.answer import Answer, Estimate, Interval, first_text
from hopcast.answers.slos import GOODPUT
from hopcast.base.arrays import Flags, Floats
from hopcast.predict.prediction import nothing_measured
from hopcast.predict.probes.flow_ends import FlowEnds, Simulated, flow_ends
from hopcast.predict.probes.goodput import lowered_goodput
from hopcast.predict.probes.shared_paths import SharedPaths
from hopcast.tables.statistics import LATENCIES, TARGETS


@dataclass(frozen=True)
class PathAnswers:
    model: Answer
    measured: Answer
    shared: SharedPaths
    confirms_alone: Flags
    """Whether the measurements bound each of the flow's limited statistics without the model."""


def _by_target(answer: Answer, part: str) -> Floats:
    """Return the estimates' `value`, `likely` or `sure`, with the targets as the last axis."""
    return np.stack([getattr(answer.estimate(name), part) for name in TARGETS], axis=-1)


def _ends_by_target(ends: list[FlowEnds]) -> dict[str, FlowEnds]:
    """Return the same ends with an entry for each flow, in place of one for each target."""
    names = [field.name for field in fields(FlowEnds) if field.name != "loses"]
    stacked = {name: np.stack([getattr(each, name) for each in ends], axis=-1) for name in names}
    return {
        target: FlowEnds(loses=False, **{name: own[..., column, :] for name, own in stacked.items()})
        for column, target in enumerate(TARGETS)
    }


def _corrected(model: Estimate, steady: Estimate, ends: FlowEnds, room_s: Floats) -> Estimate:
    likely_high, sure_high = ends.highs + room_s
    likely_high = np.where(ends.is_measured, likely_high, np.maximum(model.likely.high, likely_high))
    likely_low = np.minimum(model.likely.low, ends.allowed)
    likely = Interval(np.minimum(likely_low, ends.values), np.maximum(likely_high, ends.values))

    outranks = ends.is_measured | (sure_high >= model.sure.high)
    sure_high = np.maximum(np.where(outranks, sure_high, model.sure.high), ends.shown)
    sure = Interval(np.minimum.reduce([model.sure.low, ends.allowed, sure_high]), sure_high)
    is_reason = outranks & np.isfinite(room_s)
    why_high = first_text(np.where(np.isfinite(steady.sure.high), "", steady.why_high), ends.why_high)
    return replace(
        model,
        value=ends.values,
        likely=likely,
        sure=sure,
        why_high=first_text(np.where(is_reason, why_high, ""), model.why_high),
        unwidened=Interval(*np.where(is_reason, sure, model.unwidened)),
    )


def path_answers(
    shared: SharedPaths, is_wanted: Flags, model: Answer, steady: Answer, room_s: Floats
) -> PathAnswers:
    """`room_s` is what each flow's fixed delays may have beyond the fitted ones."""
    modelled = _by_target(model, "value")
    values = _by_target(steady, "value")
    lows, likely_highs = _by_target(steady, "likely")
    highs = np.stack([likely_highs, _by_target(steady, "sure")[1]], axis=1)
    of_flows = [
        flow_ends(
            shared, flow, Simulated(modelled[flow], values[flow], np.nan_to_num(lows[flow]), highs[flow])
        )
        if is_wanted[flow]
        else FlowEnds.of_model(modelled[flow])
        for flow in range(len(model))
    ]
    corrected = dict(model.statistics)
    measured = {}
    confirms_alone = np.ones(len(model), bool)
    for name, ends in _ends_by_target(of_flows).items():
        sure = Interval(ends.shown, np.full(len(model), np.inf))
        if name != "max_s":
            own_room_s = room_s if name in LATENCIES else np.zeros(len(model))
            corrected[name] = _corrected(model.estimate(name), steady.estimate(name), ends, own_room_s)
            sure = Interval(ends.shown, np.where(ends.is_measured, corrected[name].sure.high, np.inf))
        measured[name] = replace(Estimate.at_least(ends.shown, ends.why_low), sure=sure, unwidened=sure)
        confirms_alone &= ends.is_measured | [name not in dict(flow.slo) for flow in shared.network.flows]
    corrected[GOODPUT] = lowered_goodput(
        model.estimate(GOODPUT), shared, is_wanted, corrected["mean_s"].value
    )
    saw_no_loss = model.saw_no_loss & [not ends.loses for ends in of_flows]
    return PathAnswers(
        replace(model, statistics=corrected, saw_no_loss=saw_no_loss),
        replace(nothing_measured(len(model)), statistics=measured),
        shared,
        confirms_alone,
    )
