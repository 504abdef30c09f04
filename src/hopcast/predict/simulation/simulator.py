"""The simulation as a source of answers. It covers the randomness of the traffic, and nothing that the
network file leaves out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis, Estimate, texts, texts_of
from hopcast.answers.forecast_table import SIMULATED, WITH_INTERVAL
from hopcast.answers.judge import LACKS_RATE, judge
from hopcast.answers.slos import GOODPUT, NEEDS_PROOF, Slos
from hopcast.base.arrays import Flags, Floats
from hopcast.base.parallel import Report
from hopcast.base.progress import progress_bar
from hopcast.network import features
from hopcast.network.clock_error import drawn_lateness, with_late_clocks
from hopcast.network.cones import Cones
from hopcast.network.features import Coverage
from hopcast.network.model import Network
from hopcast.predict.prediction import Prediction
from hopcast.predict.simulation.clock_draws import AGREEING, CORNERS, draw_remark, feels_clock_error
from hopcast.predict.simulation.cone import Cone
from hopcast.predict.simulation.gate_phases import FEW_PHASES
from hopcast.predict.simulation.intervals import SampleIntervals
from hopcast.predict.simulation.runs import FIRST_WORK, FIRST_WORK_TO_JUDGE, MOST_WORK, USUAL_WORK, Runs
from hopcast.predict.simulation.sample_answer import UNSEEN, UNSETTLED, all_names, sample_answer
from hopcast.predict.simulation.stopping import can_settle_more, lacks_episodes, looks_missed
from hopcast.predict.slowest_hop import hop_columns
from hopcast.simulate.engine.work import packet_hops

# A scheduler or a traffic model brings its own engine functions, so every kind is covered.
COVERAGE = Coverage(
    features.DELAYS
    | features.FRAMINGS
    | features.QUEUES
    | features.EQUAL_PATHS
    | features.SHAPERS
    | features.CLOCKS
    | features.ANY_TRAFFIC
    | features.FORWARDING
    | features.PROCESSING
    | features.HOLDING
    | features.ADMISSION
    | features.MULTICAST
    | features.GATES
    | features.CLOCK_ERROR
    | {features.TRANSFERS}
    | {"link.scheduler=*", "link.scheduler_settings", "link.idle_slopes_bps", "link.loss"}
)
NOT_SETTLED = "the runs are too short for its queues to reach their long run"
MAY_FALL_BEHIND = "a gate's windows may have no room to spare, so its long run may be worse than its values"
NO_BUDGET = "no bound confirms it, and the budget for simulations is spent"
TESTED = "it has few packets of its own, so the simulation follows test packets that take no capacity"
# What setting one flow's runs up costs, in packet-hops, however few packets it has.
WORK_PER_FLOW = 1e5
# The flows that are still open get runs of their own if their cone takes at most this share of the work.
_SMALLER_CONE = 0.25


def _details(runs: Runs, answer: Answer) -> pd.DataFrame:
    network = runs.network
    hops_s = runs.hops_s()
    shaper_waits_s = runs.shaper_waits_s()
    hops = {
        index: hop_columns(network, index, hops_s[index], shaper_waits_s[index])
        for index in np.flatnonzero(runs.is_wanted).tolist()
        if not network.flows[index].transfers  # they take many paths
    }
    delivered = runs.sample.delivered.sum(axis=0)
    notes = answer.faults.copy()
    notes[(delivered == 0) & ~notes.astype(bool)] = UNSEEN
    notes[answer.estimate(GOODPUT).sure.high < Slos.of(network.flows).needed_bps] = LACKS_RATE
    details = pd.DataFrame.from_dict(hops, orient="index").reindex(range(len(delivered)))
    return details.assign(
        packets=delivered,
        note=pd.Series(notes, dtype="str").replace("", None),
        method=SIMULATED,
        hops_s=pd.Series(hops_s, dtype=object),
    )


def _prediction(runs: Runs, intervals: SampleIntervals) -> Prediction:
    answer = sample_answer(runs, intervals, all_names(runs))
    lacking = COVERAGE.lacks_in_cones(runs.network)
    answer = answer.doubting(
        texts_of(phrase and f"the simulation does not cover {phrase}" for phrase in lacking)
    )
    prediction = Prediction.of(answer, _details(runs, answer))
    plan = runs.plan
    has_values = ~answer.faults.astype(bool)
    prediction = prediction.remarking(has_values & ~plan.settled & ~plan.lacks_phases, NOT_SETTLED)
    prediction = prediction.remarking(has_values & plan.lacks_phases, FEW_PHASES)
    prediction = prediction.remarking(has_values & runs.may_fall_behind(intervals), MAY_FALL_BEHIND)
    prediction = prediction.remarking(has_values & runs.feels_clock_error, AGREEING)
    prediction = prediction.remarking(np.isin(np.arange(len(answer)), list(runs.test_packets_per_s)), TESTED)
    return replace(prediction, runs=runs.sample.runs, duration_s=runs.sample.duration_s)


def _busiest_in_cones_per_s(network: Network) -> Floats:
    """For each flow, return the highest packet rate of any link in its cone."""
    packets_per_s = np.zeros(len(network.links))
    for flow, route in zip(network.flows, network.own_routes, strict=True):
        packets_per_s[list(route)] += flow.shaped_packets_per_s
    return Cones(network).largest_of_links(packets_per_s)


def unanswered(network: Network, why: str = "") -> Prediction:
    """Return the prediction of a simulation that did not run."""
    count = len(network.flows)
    unknown = replace(Estimate.unknown(count), why_high=texts(count, why))
    names = [*WITH_INTERVAL, *Slos.of(network.flows).stated]
    return Prediction.of(Answer.of(Basis.SIMULATION, count, statistics=dict.fromkeys(names, unknown)))


@dataclass(frozen=True)
class Simulator:
    seed: int
    duration_s: float | None = None
    """Of all runs together. Without it, the runs grow as the SLOs need."""
    most_work: float = MOST_WORK
    """Of one simulation, in packet-hops."""
    only_judges: bool = False
    """Whether only the verdicts matter, so that no run is made for the sake of a value."""
    shows_progress: bool = False
    on_work: Report | None = None
    """It is told of the packet-hops, in place of a progress bar."""
    is_spent: Callable[[], bool] = lambda: False
    """While this holds, only the cones that are known already get an answer."""
    only_seeks_misses: bool = False
    """Whether the runs end as soon as no value is beyond its limit."""
    _known: dict[Cone, Prediction] = field(default_factory=dict, init=False)

    def __call__(self, network: Network, is_wanted: Flags) -> Prediction:
        """Simulate the cones of the wanted flows."""
        prediction = self._with_agreeing_clocks(network, is_wanted)
        if network.clock_error_s:
            return self._with_misses_at_corners(network, is_wanted & feels_clock_error(network), prediction)
        return prediction

    @cached_property
    def _brief(self) -> "Simulator":
        return replace(
            self, most_work=min(self.most_work, USUAL_WORK), only_judges=True, only_seeks_misses=True
        )

    def _with_misses_at_corners(
        self, network: Network, is_wanted: Flags, prediction: Prediction
    ) -> Prediction:
        """A flow that is still open gets the prediction of the first draw in which it misses, if any."""
        is_open = is_wanted & judge(Slos.of(network.flows), [prediction.answer]).has_open_limit
        if not is_open.any():
            return prediction
        flows = np.flatnonzero(is_open)
        cone = Cone.of(network, is_open)
        for corner in CORNERS:
            late_s = drawn_lateness(cone.network, self.seed, corner)
            drawn = self._brief._of_cone(replace(cone, network=with_late_clocks(cone.network, late_s)))
            misses = judge(Slos.of(cone.network.flows), [drawn.answer]).misses[cone.rows] & is_open[flows]
            if misses.any():
                drawn = drawn.remarking(cone.is_wanted, draw_remark(cone.network, late_s))
                prediction = prediction.with_flows(flows[misses], drawn, cone.rows[misses])
            is_open[flows[misses]] = False
            if not is_open.any():
                break
        return prediction

    def _with_agreeing_clocks(self, network: Network, is_wanted: Flags) -> Prediction:
        prediction = unanswered(network)
        work_per_s = np.inf
        while is_wanted.any():
            cone = Cone.of(network, is_wanted)
            if packet_hops(cone.network, 1) > _SMALLER_CONE * work_per_s:
                busiest_per_s = _busiest_in_cones_per_s(network)
                is_wanted = is_wanted & (busiest_per_s < busiest_per_s[is_wanted].max() / 2)
                continue
            work_per_s = packet_hops(cone.network, 1)
            prediction = prediction.with_flows(np.flatnonzero(is_wanted), self._of_cone(cone), cone.rows)
            verdicts = judge(Slos.of(network.flows), [prediction.answer])
            is_open = [own for name, own in verdicts.open_limits.items() if name not in NEEDS_PROOF]
            is_wanted = is_wanted & np.any(is_open, axis=0) & (self.duration_s is None)
        return prediction

    def _of_cone(self, cone: Cone) -> Prediction:
        """A plan asks again for every cone that a failure does not touch."""
        if not self.only_judges:
            return self._simulate(cone)
        if cone not in self._known:
            if self.is_spent():
                return unanswered(cone.network, NO_BUDGET)
            self._known[cone] = self._simulate(cone)
        return self._known[cone]

    def _simulate(self, cone: Cone) -> Prediction:
        network = cone.network
        if self.on_work:
            self.on_work(WORK_PER_FLOW * len(network.flows))
        first_work = FIRST_WORK_TO_JUDGE if self.only_judges else FIRST_WORK
        runs = Runs(network, cone.is_wanted, self.seed, self.duration_s, self.most_work, first_work)
        can_tell = (runs.plan.settled | runs.plan.lacks_phases)[cone.rows].any()  # the latter can still miss
        if self.only_judges and not can_tell and runs.overload.flows.keys().isdisjoint(cone.wanted):
            return unanswered(network, UNSETTLED)
        slos = Slos.of(network.flows)
        with progress_bar(network.name, None, self.shows_progress) as progress:
            for intervals in runs.rounds(self.on_work or progress):
                if (looks_missed if self.only_seeks_misses else can_settle_more)(runs, intervals, slos):
                    continue
                if self.only_judges or not lacks_episodes(runs, intervals, bool(slos.has_slo.any())):
                    break
        return _prediction(runs, intervals)
