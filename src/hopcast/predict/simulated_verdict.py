"""Whether the simulated flows meet their SLOs. A lost packet counts as late.

The runs stop as soon as the verdicts are clear, which gives a lucky sample several chances to pass.
So "meets" takes more than the 90% interval: the limit must hold with a confidence of 99.5%.
"""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.network.model import Network
from hopcast.predict.episodes import Clumps
from hopcast.predict.forecast_table import CANNOT_TELL, MEETS_IN_SIMULATION, MISSES, lower, upper
from hopcast.predict.sample import LIKELY, SURE, Ends, Estimates
from hopcast.predict.verdict import LOSS_NOT_COUNTED, Row, Verdict, counts_loss, worst
from hopcast.simulate.overload import Overload
from hopcast.tables.statistics import QUANTILES, is_supported, slo_name

UNSETTLED = "its queues take longer to reach their long run than the runs could last"
PROVED = Verdict(MEETS_IN_SIMULATION, "its worst case is within its limits")


@dataclass(frozen=True)
class SimulatedVerdicts:
    of_flows: dict[int, Verdict]
    of_losses: dict[int, Verdict]
    open_work: float
    """The least work that could make an unclear verdict clear; infinite if there is none."""


@dataclass(frozen=True)
class _Test:
    """One statistic of all flows, as a quantity that must stay within what is `allowed`."""

    allowed: Floats
    likely: Ends
    """Its 90% interval."""
    sure: Ends
    """Its 99% interval."""
    growth: Floats
    """By what factor the sample must grow, at the least, to confirm the limit."""


def _test(name: str, limits: Floats, estimates: Estimates, flows: pd.DataFrame) -> _Test:
    students = (LIKELY, SURE)
    sent = flows["packets_sent"].to_numpy(np.float64)
    if name in ("mean_s", "variance_s2"):
        likely, sure = map(estimates.mean if name == "mean_s" else estimates.variance, students)
        return _Test(limits, likely, sure, np.where(estimates.settled, 1, np.inf))
    if name in ("min_s", "max_s"):
        ends = flows[lower(name)].to_numpy(), flows[upper(name)].to_numpy()
        return _Test(limits, ends, ends, np.full(len(limits), np.inf))
    if name == "loss":
        allowed = limits
        episode = estimates.lost_packets
        likely, sure = (estimates.loss(student) for student in students)
    else:
        allowed = np.full(len(limits), 1 - QUANTILES[name])
        episode = estimates.late_packets
        likely, sure = (estimates.late_share(limits, allowed[0], student) for student in students)
    unmet = Clumps(episode, episode).upper(np.zeros(len(limits)), SURE)
    growth = unmet / np.maximum(allowed * np.maximum(sent, 1), 1e-30)
    return _Test(allowed, likely, sure, np.where(estimates.settled, growth, np.inf))


def _verdict(name: str, limit: float, test: _Test, flow: int, row: Row, estimates: Estimates) -> Verdict:
    if estimates.proofs.holds(flow, name, limit):
        return PROVED
    allowed = test.allowed[flow]
    statistic = slo_name(name)
    if name == "loss" and (test.likely[0][flow] > limit or (limit == 0 and row["loss"] > 0)):
        return Verdict(MISSES, f"it loses {100 * row['loss']:.3g}% in simulation")
    if (name in QUANTILES and row[lower("loss")] > allowed) or (name == "max_s" and row["loss"] > 0):
        return Verdict(MISSES, f"it loses {100 * row['loss']:.3g}%, and lost packets are late")
    if test.likely[0][flow] > allowed:
        return Verdict(MISSES, f"{statistic} is above its limit")
    if test.sure[1][flow] <= allowed and row[upper(name)] <= limit and is_supported(name, row["packets"]):
        return Verdict(MEETS_IN_SIMULATION)
    if name == "max_s":
        return Verdict(CANNOT_TELL, estimates.proofs.why_no_maximum(flow))
    if not estimates.settled[flow]:
        return Verdict(CANNOT_TELL, UNSETTLED)
    if name == "loss" and limit == 0:
        return Verdict(CANNOT_TELL, "no sample can confirm that a finite buffer never drops a packet")
    if test.growth[flow] > 1 or not is_supported(name, row["packets"]):
        return Verdict(CANNOT_TELL, f"the runs are too short to confirm its limit on {statistic}")
    return Verdict(CANNOT_TELL, f"the limit on {statistic} lies inside its interval, or too close to it")


def judge_simulation(
    network: Network, overload: Overload, estimates: Estimates, flows: pd.DataFrame, work: float
) -> SimulatedVerdicts:
    """`flows` has the statistics with their intervals, and `work` is what they cost."""
    slos = {index: dict(flow.slo) for index, flow in enumerate(network.flows) if flow.slo}
    tests = {}
    for name in {name for slo in slos.values() for name in slo}:
        limits = np.array([slos.get(index, {}).get(name, 0.0) for index in range(len(flows))])
        tests[name] = _test(name, limits, estimates, flows)

    of_flows = {}
    of_losses = {}
    growths: dict[int, list[float]] = defaultdict(list)
    for (index, slo), row in zip(slos.items(), flows.iloc[list(slos)].to_dict("records"), strict=True):
        if index in overload.flows or (not row["packets"] and row["packets_dropped"]):
            of_flows[index] = of_losses[index] = Verdict(MISSES, row["note"])
            continue
        verdicts = {
            name: _verdict(name, limit, tests[name], index, row, estimates) for name, limit in slo.items()
        }
        if "loss" in slo:
            of_losses[index] = (
                Verdict(MEETS_IN_SIMULATION) if verdicts["loss"] == PROVED else verdicts["loss"]
            )
        if all(verdict == PROVED for verdict in verdicts.values()):
            of_flows[index] = PROVED
            continue
        of_flows[index] = worst(verdict for verdict in verdicts.values() if verdict != PROVED)
        if not row["packets"]:
            of_flows[index] = Verdict(CANNOT_TELL, row["note"])
        elif row["loss"] > 0 and not counts_loss(slo):
            of_flows[index] = worst([of_flows[index], Verdict(CANNOT_TELL, LOSS_NOT_COUNTED)])
        if any(tests[name].sure[0][index] > tests[name].allowed[index] for name in slo):
            continue  # a clear miss
        for name, verdict in verdicts.items():
            looks_missed = row[name] > slo[name] > 0 and name not in ("min_s", "max_s")
            if verdict.word != MEETS_IN_SIMULATION:
                growths[index].append(1 if looks_missed else tests[name].growth[index])
    least_growth = min((min(each) for each in growths.values()), default=math.inf)
    return SimulatedVerdicts(of_flows, of_losses, work * least_growth)
