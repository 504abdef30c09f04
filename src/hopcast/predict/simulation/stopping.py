"""Whether another round of runs is worth its cost. The judge says which limits are still open."""

import numpy as np

from hopcast.answers.answer import Estimate
from hopcast.answers.judge import judge
from hopcast.answers.slos import GOODPUT, NEEDS_PROOF, Slos
from hopcast.base.arrays import Flags, Floats
from hopcast.predict.simulation.episodes import Episodes
from hopcast.predict.simulation.intervals import SURE, SampleIntervals
from hopcast.predict.simulation.runs import USUAL_WORK, Runs
from hopcast.predict.simulation.sample_answer import sample_answer
from hopcast.tables.statistics import QUANTILES
from hopcast.tables.transfer_statistics import TransferStatistic

# In packet-hops: to give the tails at least a few episodes, in a network without SLOs.
TAIL_WORK = 1.5e8
FEW_EPISODES = 10
ENOUGH_EPISODES = 50
# That larger budget is spent only if this share of the flows would gain from it.
SHARE_TO_GAIN = 0.2
TAIL = "p99_9_s"


def _growth_for(allowed: Floats, episode: Floats) -> Floats:
    """Return the factor at which the allowed count would be above the upper end of a count of 0."""
    return Episodes(episode, episode).upper(np.zeros(len(episode)), SURE) / np.maximum(allowed, 1e-30)


def _least_growth(name: str, limits: Floats, runs: Runs, intervals: SampleIntervals) -> Floats:
    """Return by what factor the sample must grow, at the least, to confirm each flow's limit."""
    if name in NEEDS_PROOF:
        return np.full(len(limits), np.inf)
    growth = np.ones(len(limits))
    if name == "loss" or name in QUANTILES:
        allowed = limits if name == "loss" else 1 - QUANTILES[name]
        episode = intervals.lost_packets if name == "loss" else intervals.late_packets
        growth = _growth_for(allowed * intervals.sent, episode)
    elif (statistic := TransferStatistic.named(name)) and statistic.level < 1 and runs.transfer_intervals:
        transfers = runs.transfer_intervals
        # A rare size may not have come up yet.
        allowed = np.maximum(transfers.allowed_late(statistic), 1 - statistic.level)
        growth = _growth_for(allowed, transfers.late_transfers(statistic))
    return np.where(intervals.settled & (name != "min_s"), growth, np.inf)


def _is_beyond(name: str, own: Estimate, limits: Floats) -> Flags:
    """Return the flows for which more runs may show a miss."""
    return (own.value > limits) & (limits > 0) & (name not in ("min_s", *NEEDS_PROOF, GOODPUT))


@np.errstate(invalid="ignore")
def _is_beyond_allowance(name: str, own: Estimate, limits: Floats) -> Flags:
    """Return the flows whose allowance alone leaves their limit open, however long the runs."""
    if name == GOODPUT:
        return own.sure.low < own.unwidened.low
    allowed = own.sure.high - own.unwidened.high
    return (allowed > 0) & (own.value + allowed > limits)


def can_settle_more(runs: Runs, intervals: SampleIntervals, slos: Slos) -> bool:
    """Return whether the budget could still make a verdict clear, with a confidence of 99.5% either way."""
    answer = sample_answer(runs, intervals, slos.limits, low_student=SURE)
    for name, is_open in judge(slos, [answer]).open_limits.items():
        limits = slos.limits[name]
        growth = _least_growth(name, limits, runs, intervals)
        growth[_is_beyond_allowance(name, answer.estimate(name), limits)] = np.inf
        growth[_is_beyond(name, answer.estimate(name), limits)] = 1
        if (runs.work * growth[is_open] <= runs.most_work).any():
            return True
    return False


def looks_missed(runs: Runs, intervals: SampleIntervals, slos: Slos) -> bool:
    """Return whether a value is beyond its limit, but not yet clearly."""
    answer = sample_answer(runs, intervals, slos.limits, low_student=SURE)
    return any(
        (is_open & _is_beyond(name, answer.estimate(name), slos.limits[name])).any()
        for name, is_open in judge(slos, [answer]).open_limits.items()
    )


def lacks_episodes(runs: Runs, intervals: SampleIntervals, has_slos: bool) -> bool:
    """Return whether the tails or losses that are shown rest on too few episodes, and more are cheap."""
    is_shown = runs.is_wanted & (intervals.statistic("packets") > 0)
    is_shown[list(runs.overload.flows)] = False
    tails = np.where(is_shown, intervals.episodes(TAIL), np.inf)
    losses = np.where(is_shown & (runs.sample.dropped.sum(axis=0) > 0), intervals.episodes("loss"), np.inf)
    if runs.transfer_intervals:
        of_transfers = list(runs.network.transfer_flows)
        tails[of_transfers] = np.where(is_shown, runs.transfer_intervals.tail_episodes(), np.inf)[
            of_transfers
        ]
        losses[of_transfers] = np.inf
    if min(tails.min(), losses.min()) >= (FEW_EPISODES if has_slos else ENOUGH_EPISODES):
        return False
    if 2 * runs.work <= USUAL_WORK:
        return True
    if has_slos or runs.work >= TAIL_WORK:
        return False
    least_of_use = FEW_EPISODES * runs.work / TAIL_WORK
    would_gain = [(least_of_use <= episodes) & (episodes < FEW_EPISODES) for episodes in (tails, losses)]
    return bool(np.any(would_gain, axis=0)[runs.is_wanted].mean() >= SHARE_TO_GAIN)
