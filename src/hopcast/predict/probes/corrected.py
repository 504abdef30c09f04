"""One flow's statistics by a measured model, after the probes, and the answers that all flows' rows make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis, Estimate, Interval, texts_of
from hopcast.answers.forecast_table import lower, upper
from hopcast.answers.lost_as_late import with_lost_as_late
from hopcast.answers.slos import GOODPUT
from hopcast.base.units import format_time
from hopcast.predict.prediction import nothing_measured
from hopcast.tables.statistics import LATENCIES, slo_name
from hopcast.tables.value_text import loss_text

OF_ARRIVING = (*LATENCIES, "variance_s2")


@dataclass(frozen=True)
class Loss:
    value: float
    least: float
    most: float
    is_measured: bool = False
    is_doubted: bool = False
    """Whether a probe nearby lost packets that the simulation does not."""

    def __str__(self) -> str:
        return f"it loses {loss_text(self.value)} {'in its probe' if self.is_measured else 'in simulation'}"


def losses_of(table: pd.DataFrame) -> list[Loss]:
    """Return the losses in a table with intervals. A flow that sent nothing may lose anything."""
    columns = table[["loss", lower("loss"), upper("loss")]].fillna({lower("loss"): 0, upper("loss"): 1})
    return [Loss(*row) for row in columns.to_numpy().tolist()]


@dataclass(frozen=True)
class Corrected:
    latency: dict[str, Any]
    """Statistics with their `lower_` and `upper_` ends. One that is missing or NaN is unknown."""
    loss: Loss
    floors_s: dict[str, float]
    """The least that each statistic can be, after the flow's own probe."""
    remarks: list[str]


def model_answer(flows: Sequence[Corrected], simulated: Answer, unjudged: Sequence[str] = ()) -> Answer:
    """Return the model's answer. The simulation supplies the faults and the goodput, and must confirm a loss.

    The intervals of the `unjudged` statistics are only shown.
    """
    table = pd.DataFrame([flow.latency for flow in flows])
    arriving = {}
    for name in OF_ARRIVING:
        value, low, high = table.reindex(columns=[name, lower(name), upper(name)]).to_numpy(np.float64).T
        sure = Interval.unknown(len(flows)) if name in unjudged else Interval(low, high)
        arriving[name] = Estimate.of(value, Interval(low, high), sure)
    value, least, most = np.array([(flow.loss.value, flow.loss.least, flow.loss.most) for flow in flows]).T
    of_simulation = simulated.estimate("loss")
    loss = replace(
        Estimate.of(value, Interval(least, most), Interval(least, np.maximum(most, of_simulation.sure.high))),
        why_low=texts_of(str(flow.loss) if flow.loss.value > 0 else "" for flow in flows),
        why_high=np.where(most > of_simulation.sure.high, "", of_simulation.why_high).astype(object),
    )
    statistics = with_lost_as_late(arriving, loss) | {GOODPUT: simulated.estimate(GOODPUT)}
    saw_no_loss = simulated.saw_no_loss & (value == 0) & ~np.array([flow.loss.is_doubted for flow in flows])
    return replace(simulated, basis=Basis.MEASURED_MODEL, saw_no_loss=saw_no_loss, statistics=statistics)


def measured_answer(flows: Sequence[Corrected]) -> Answer:
    """Return what the flows' own probes show."""

    def shown(name: str, floor: float) -> str:
        return format_time(math.sqrt(floor) if name == "variance_s2" else floor)

    statistics = {}
    for name in dict.fromkeys(name for flow in flows for name in flow.floors_s):
        floors = [flow.floors_s.get(name, 0.0) for flow in flows]
        reasons = (
            f"its probe puts {slo_name(name)} at {shown(name, floor)} or more" if floor else ""
            for floor in floors
        )
        statistics[name] = Estimate.at_least(np.array(floors), texts_of(reasons))
    losses = np.array([flow.loss.least if flow.loss.is_measured else 0.0 for flow in flows])
    statistics["loss"] = Estimate.at_least(losses, texts_of(str(flow.loss) for flow in flows))
    return replace(nothing_measured(len(flows)), statistics=statistics)
