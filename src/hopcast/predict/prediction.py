"""What a model says of a network: its answer, and what is shown beside that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis, Cause
from hopcast.answers.judge import Verdicts
from hopcast.answers.slos import no_limit
from hopcast.base.arrays import Flags, Ints
from hopcast.network.model import Network

Remarks = tuple[str, ...]


def nothing_measured(count: int) -> Answer:
    return Answer.of(Basis.MEASUREMENT, count, Cause.MEASURED)


def with_open_limits(network: Network, verdicts: Verdicts) -> Network:
    """Lift the limits that are settled, so that no run is made for their sake."""
    flows = []
    for index, flow in enumerate(network.flows):
        slo = tuple(
            (name, limit if verdicts.open_limits[name][index] else no_limit(name)) for name, limit in flow.slo
        )
        flows.append(flow if slo == flow.slo else replace(flow, slo=slo))
    if all(new is old for new, old in zip(flows, network.flows, strict=True)):
        return network
    return replace(network, flows=tuple(flows))


@dataclass(frozen=True)
class Prediction:
    """It has an entry or a row for each flow."""

    answer: Answer
    measured: Answer
    """What the flow's own probe shows, whatever the model thinks."""
    details: pd.DataFrame
    """Columns of the forecast table that no verdict rests on, such as the slowest hop."""
    remarks: Sequence[Remarks]
    runs: int = 0
    duration_s: float = 0.0
    """Of all runs together, without their warm-ups."""
    notes: list[str] = field(default_factory=list)
    """On the whole case."""

    @classmethod
    def of(cls, answer: Answer, details: pd.DataFrame | None = None) -> "Prediction":
        count = len(answer)
        rows = pd.DataFrame(index=range(count)) if details is None else details
        return cls(answer, nothing_measured(count), rows, [()] * count)

    def with_flows(self, flows: Ints, other: "Prediction", rows: Ints) -> "Prediction":
        """Return it with these `flows` replaced by the other's `rows`."""
        parts = [self.details.drop(index=flows.tolist()), other.details.iloc[rows].set_axis(flows)]
        details = pd.concat([part for part in parts if not part.empty] or parts).reindex(self.details.index)
        remarks = list(self.remarks)
        for flow, row in zip(flows, rows, strict=True):
            remarks[flow] = other.remarks[row]
        return Prediction(
            self.answer.with_flows(flows, other.answer, rows),
            self.measured.with_flows(flows, other.measured, rows),
            details,
            remarks,
            self.runs + other.runs,
            self.duration_s + other.duration_s,
            [*self.notes, *other.notes],
        )

    def remarking(self, is_meant: Flags, remark: str) -> "Prediction":
        remarks = list(self.remarks)
        for flow in np.flatnonzero(is_meant):
            remarks[flow] = (*remarks[flow], remark)
        return replace(self, remarks=remarks)

    def without_remark(self, is_meant: Flags, remark: str) -> "Prediction":
        remarks = list(self.remarks)
        for flow in np.flatnonzero(is_meant):
            remarks[flow] = tuple(own for own in remarks[flow] if own != remark)
        return replace(self, remarks=remarks)


Predictor = Callable[[Network, Flags], Prediction]
"""A model, for a network whose flows each have one path. It may leave out the flows that are not wanted."""
