"""One network in one case, as the rows of the forecast table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis
from hopcast.answers.forecast_table import (
    CALIBRATED,
    ESTIMATED,
    FORECAST,
    VARIATION_BOUND,
    lower,
    shown_columns,
    upper,
)
from hopcast.answers.judge import Verdict, Verdicts, goodput_of, judge, variation_of
from hopcast.answers.slos import GOODPUT, Slos
from hopcast.base.arrays import Flags
from hopcast.network.evidence import Calibration
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.routing import Router
from hopcast.predict.assessment import Assessment, assess
from hopcast.predict.assumptions import assumptions_of, joined
from hopcast.predict.free_clocks import (
    AT_SOME_PHASES,
    FIRING_TOGETHER,
    late_at_some_phases,
    miss_if_firing_together,
)
from hopcast.predict.models import Model
from hopcast.predict.prediction import Prediction
from hopcast.predict.schedule_notes import schedule_notes
from hopcast.queueing.floors import CUT_OFF, cut_off
from hopcast.tables.by_size import with_size_rows
from hopcast.tables.statistics import LATENCIES, VARIATION
from hopcast.tables.transfer_statistics import (
    ALL_SIZES,
    TRANSFER_STATISTICS,
    SizeRange,
    TransferStatistic,
    count_over,
    statistics_over,
    unfinished_over,
)
from hopcast.trained.shipped_models import SIMULATION

if TYPE_CHECKING:
    from hopcast.predict.learnt.model import LearntModel

# These describe one path, and a flow of transfers may take many.
_PATH_COLUMNS = ("slowest_hop", "slowest_cause", "queueing_hop", "propagation_s", "queueing_s", "bound_s")


@dataclass(frozen=True)
class Forecast:
    case: str
    network: Network
    """As it is in this case, without the flows that are cut off."""
    flows: pd.DataFrame
    """Rows of the forecast table, for all flows of the base case."""
    slos: dict[str, dict[str, float]]
    model: "LearntModel | None"
    calibration: Calibration | None
    runs: int
    duration_s: float
    """Of all runs together."""
    notes: list[str]
    left_to_hash: frozenset[str] = frozenset()
    """The flows whose intervals were widened for the collisions of hashed flows."""
    map_places: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    transfer_flows: Sequence[Flow] = ()
    """Of the base case."""
    by_range: Mapping[SizeRange, pd.DataFrame] = field(default_factory=dict)
    """The statistics of the transfers of each range of sizes, row by row as in `flows`."""

    @property
    def packet_flows(self) -> pd.DataFrame:
        return self.flows[self.flows["transfers"].isna()]

    @cached_property
    def by_size(self) -> pd.DataFrame:
        return with_size_rows(FORECAST, self.flows, self.by_range)


def _verdict_columns(slos: Slos, verdicts: Verdicts) -> pd.DataFrame:
    columns = {
        "verdict": [Verdict(verdict).text for verdict in verdicts.verdicts],
        "reason": [reason or None for reason in verdicts.reasons],
        "basis": [Basis(basis).text if basis else None for basis in verdicts.bases],
    }
    return pd.DataFrame(columns, dtype="str")[slos.has_slo].reindex(range(len(slos)))


def _narrowed(table: pd.DataFrame, formulas: list[Answer], has_transfers: Flags) -> pd.DataFrame:
    """Return the table with its intervals cut to what the distance and the bounds allow.

    The formulas know only one path of a flow of transfers, so its intervals stay.
    """
    longest_s = np.min([answer.longest_s for answer in formulas], axis=0)
    is_estimated = (table["method"] == ESTIMATED).to_numpy()
    for name in (*LATENCIES, "variance_s2", "loss"):
        if name == "max_s" or name not in table:
            continue
        low = np.max([answer.estimate(name).sure.low for answer in formulas], axis=0)
        high = np.min([answer.estimate(name).sure.high for answer in formulas], axis=0)
        if name in LATENCIES:
            high = np.minimum(high, longest_s)
        low[has_transfers] = 0
        high[has_transfers] = np.inf
        values = table[name].to_numpy()
        values = np.where(is_estimated & (values < low), low, values)
        most = np.maximum(high, low)
        values = np.where(is_estimated & (values > most), most, values)
        table[name] = values
        table[lower(name)] = np.maximum(table[lower(name)].to_numpy(), np.fmin(low, values))
        table[upper(name)] = np.minimum(table[upper(name)].to_numpy(), np.fmax(high, values))
    return table


def _shown(assessment: Assessment) -> Prediction:
    """Return the prediction, with the estimates of the flows that it leaves out."""
    if assessment.estimate is None:
        return assessment.prediction
    flows = np.flatnonzero(~assessment.is_predicted)
    return assessment.prediction.with_flows(flows, assessment.estimate, flows)


def _transfer_columns(answer: Answer, sizes: SizeRange) -> pd.DataFrame:
    """Return the statistics of the transfers of these sizes, under the names of those over all sizes."""
    statistics = dict(zip(TRANSFER_STATISTICS, map(answer.estimate, statistics_over(sizes)), strict=True))
    return shown_columns(replace(answer, statistics=statistics)).assign(
        transfers=answer.estimate(count_over(sizes)).value,
        transfers_unfinished=answer.estimate(unfinished_over(sizes)).value,
    )


def _by_range(answer: Answer, network: Network, base: Network) -> dict[SizeRange, pd.DataFrame]:
    """The answer is for the flows of `network`, and the rows are for those of `base`."""
    ranges = {statistic.sizes for statistic in map(TransferStatistic.named, answer.statistics) if statistic}
    places = {flow.name: place for place, flow in enumerate(base.flows)}
    rows = [places[flow.name] for flow in network.flows]
    return {sizes: _transfer_columns(answer, sizes).set_axis(rows) for sizes in ranges - {ALL_SIZES}}


def _detour(flow: Flow, before: Flow) -> str | None:
    if flow.transfers:
        return "its transfers leave their stated path" if flow.is_routed and not before.is_routed else None
    if flow.path == before.path or flow.has_choice:
        return None
    return f"it takes the path {' > '.join(flow.path)}"


def _rows(model: Model, network: Network, assessment: Assessment, shown: Prediction) -> pd.DataFrame:
    statistics = shown.answer.statistics
    of_packets = {name: each for name, each in statistics.items() if not TransferStatistic.named(name)}
    table = shown_columns(replace(shown.answer, statistics=of_packets))
    table[shown.details.columns] = shown.details
    table["bound_s"] = assessment.worst_cases_s
    table[VARIATION] = variation_of(shown.answer).value
    proofs = (answer for answer in assessment.formulas if answer.basis == Basis.PROOF)
    most_s = np.min([variation_of(answer).sure.high for answer in proofs], axis=0)
    table[VARIATION_BOUND] = np.where(np.isfinite(most_s), most_s, np.nan)
    has_transfers = np.array([bool(flow.transfers) for flow in network.flows])
    if model.is_plain:
        table = _narrowed(table, assessment.formulas, has_transfers)
    if has_transfers.any():
        table = table.join(_transfer_columns(shown.answer, ALL_SIZES))
        for name in table.filter(_PATH_COLUMNS):
            table[name] = table[name].mask(has_transfers)
    has_goodput = assessment.slos.is_tcp | [GOODPUT in dict(flow.slo) for flow in network.flows]
    goodput = goodput_of(shown.answer, assessment.slos)
    for column, values in zip(
        (GOODPUT, lower(GOODPUT), upper(GOODPUT)), (goodput.value, *goodput.likely), strict=True
    ):
        table[column] = np.where(has_goodput, values, np.nan)

    router = Router(network.links)
    assumptions = [
        joined([*assumptions_of(flow, model.case, router), *remarks])
        for flow, remarks in zip(network.flows, shown.remarks, strict=True)
    ]
    before = {flow.name: flow for flow in model.case.network.flows}
    detours = [_detour(flow, before[flow.name]) for flow in network.flows]
    notes = table.reindex(columns=["note"])["note"].astype("str").fillna(pd.Series(detours, dtype="str"))
    return table.join(_verdict_columns(assessment.slos, assessment.verdicts)).assign(
        flow=[flow.name for flow in network.flows],
        assumptions=pd.Series(assumptions, dtype="str"),
        note=notes,
    )


def _cut_rows(flows: list[Flow]) -> pd.DataFrame:
    slos = Slos.of(flows)
    verdicts = judge(slos, [cut_off(np.ones(len(flows), bool))])
    return _verdict_columns(slos, verdicts).assign(flow=[flow.name for flow in flows], note=CUT_OFF)


def forecast(case: str, network: Network, model: Model) -> Forecast:
    """`network` is the model's base case, or what a failure or more traffic makes of it."""
    base = model.case.network
    parts = []
    shown = Prediction.of(Answer.of(Basis.NONE, 0))
    if network.flows:
        assessment = assess(model, network)
        would_miss = miss_if_firing_together(model, network, assessment.verdicts)
        shown = _shown(assessment).remarking(would_miss, FIRING_TOGETHER)
        if network.has_gates:
            shown = shown.remarking(late_at_some_phases(network, assessment), AT_SOME_PHASES)
        parts.append(_rows(model, network, assessment, shown))
    left = {flow.name for flow in network.flows}
    if cut := [flow for flow in base.flows if flow.name not in left]:
        parts.append(_cut_rows(cut))
    table = pd.concat(parts).set_index("flow").loc[[flow.name for flow in base.flows]].reset_index()
    # The count tells a flow of transfers from a flow of packets, even if none was simulated.
    counts = table.reindex(columns=["transfers"])["transfers"]
    table["transfers"] = counts.fillna(0).where(table.index.isin(list(base.transfer_flows)))
    is_left_to_hash = table.reindex(columns=["is_left_to_hash"])["is_left_to_hash"].eq(True)
    name = model.learnt.card.name if model.learnt else CALIBRATED if model.calibration else SIMULATION
    return Forecast(
        case,
        network,
        FORECAST.conform(table.filter(FORECAST.columns).assign(network=base.name, case=case, model=name)),
        {flow.name: dict(flow.slo) for flow in base.flows},
        model.learnt,
        model.calibration,
        shown.runs,
        shown.duration_s,
        [*shown.notes, *schedule_notes(base, network)],
        frozenset(table["flow"][is_left_to_hash]),
        model.case.map_places,
        list(base.transfer_flows.values()),
        _by_range(shown.answer, network, base),
    )
