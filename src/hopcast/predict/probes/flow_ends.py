"""What the measured paths say of one flow. Each array has an entry for each of the `TARGETS`.

Its upper end is its simulation on steady equipment, plus its share of what they leave unexplained.
A flow that takes a whole measured direction also gets a lower end and its likely values from that path.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from hopcast.answers.answer import texts
from hopcast.base.arrays import Flags, Floats, Texts
from hopcast.calibrate.measured_networks import LOSS, MEAN, MINIMUM
from hopcast.calibrate.sample import LEVELS
from hopcast.calibrate.unexplained import FULL_LOAD, Unexplained
from hopcast.predict.probes import reasons
from hopcast.predict.probes.measured import implied_floors_s
from hopcast.predict.probes.measured_ports import IS_LATENCY
from hopcast.predict.probes.shared_paths import Followed, SharedPaths
from hopcast.tables.statistics import LATENCIES, TARGETS

# From the minimum to the highest quantile.
CHAIN = [TARGETS.index(name) for name in LEVELS if name != "max_s"]
# The network is as it was measured if the model's mean is within this share of what it was then.
SAME_MEAN = 0.1
# Another's measurement corrects a flow's values if the model is off by the first share of it. It shows a miss
# if the file leaves the second share unexplained; below that, the simulation's own ends decide.
NOTABLE_MISFIT = 0.1
NOTABLE_EXCESS = 0.02
# It must also be this many times the waits that the file explains on that path.
TIMES_THE_WAITS = 2


@dataclass(frozen=True)
class Simulated:
    modelled: Floats
    """The model's likely values. The others are of the simulation on steady equipment."""
    values: Floats
    lows: Floats
    highs: Floats
    """[(likely, sure), targets]."""


@dataclass(frozen=True)
class FlowEnds:
    values: Floats
    highs: Floats
    """[(likely, sure), targets], and 0 where no measurement says anything."""
    shown: Floats
    """The least that the measurements show."""
    allowed: Floats
    """The least that they allow. No model's lower end may lie above it."""
    is_measured: Flags
    """Whether it was measured at all of the flow's ports, under their present load."""
    loses: bool
    """Whether those ports lost packets that the file does not explain."""
    why_high: Texts
    why_low: Texts

    @classmethod
    def of_model(cls, values: Floats) -> "FlowEnds":
        count = len(TARGETS)
        nothing = np.zeros(count)
        unlimited = np.full(count, np.inf)
        return cls(
            values, np.zeros((2, count)), nothing, unlimited, nothing > 0, False, texts(count), texts(count)
        )


def _array(statistics: Mapping[str, float]) -> Floats:
    return np.array([statistics.get(name, np.nan) for name in TARGETS])


def _misfits(measured: Unexplained) -> Floats:
    """Return how far the path is above the model. A latency that it lacks is as far off as its neighbours."""
    given = _array(measured.path.measured) - _array(measured.path.fitted)
    misfits = np.nan_to_num(given)
    known = [
        place for place, column in enumerate(CHAIN) if not np.isnan(given[column] + measured.seen[column])
    ]
    if not known:
        misfits[CHAIN] = misfits[MEAN]
        return misfits
    # A quantile with few packets beyond it is as a rule too low, so it can only raise a value.
    misfits[CHAIN] = np.fmax(np.interp(range(len(CHAIN)), known, given[CHAIN][known]), given[CHAIN])
    if np.isnan(given[MEAN]):
        misfits[MEAN] = misfits[TARGETS.index("p75_s")]
    return misfits


def _with_shares(shared: SharedPaths, flow: int, simulated: Simulated) -> FlowEnds:
    share = shared.share(flow)
    is_said = share.paths >= 0
    tails_s = np.nan_to_num(simulated.highs - simulated.values[MEAN], posinf=0).clip(min=0)
    highs = simulated.highs + share.shifts + np.hypot(tails_s, share.spreads_s) - tails_s
    highs[:, LOSS] = np.minimum(highs[:, LOSS], 1)
    limits = dict(shared.network.flows[flow].slo)
    why_high = texts(len(TARGETS))
    for column, name in enumerate(TARGETS):
        # Where the simulation itself keeps a limit open, its own reason stands.
        is_kept_open = simulated.highs[1, column] > limits.get(name, np.inf) and share.totals[column] < np.inf
        if is_said[column] and not is_kept_open and (name in limits or name == "loss"):
            measured = shared.paths[share.paths[column]]
            why_high[column] = reasons.why_high(measured, name, share.totals[column], share.is_grown[column])
    ends = replace(
        FlowEnds.of_model(simulated.modelled),
        highs=np.where(is_said, highs, 0),
        is_measured=shared.is_measured(flow),
        loses=bool(is_said[LOSS] and shared.paths[share.paths[LOSS]].loss > 0),
        why_high=why_high,
    )
    if not (is_said[MEAN] and shared.meets_round_trips(flow)):
        return ends
    # All that the fit put on this way may lie on the other.
    path = share.paths[MEAN]
    measured = shared.paths[path]
    saved_s = max(measured.fitted_floor_s, 0) / 2 + max(-shared.size_room_s(flow, path), 0)
    allowed = (simulated.lows - IS_LATENCY * saved_s).clip(min=0)
    if measured.is_faster_than_stated:  # how much less its packets wait is the fit's guess
        allowed = np.minimum(allowed, IS_LATENCY * measured.floor_s / 2)
    return replace(ends, allowed=allowed)


def _showing(ends: FlowEnds, measured: Unexplained, shown: Floats) -> FlowEnds:
    """Return the ends with these lower ones, and all that they imply. A NaN shows nothing."""
    latencies_s: dict[str, float] = {name: s for name, s in zip(LATENCIES, shown, strict=False) if s > 0}
    shown = np.fmax(shown, _array(implied_floors_s(latencies_s)))
    why_low = ends.why_low.copy()
    for column in np.flatnonzero(shown > ends.shown):
        why_low[column] = reasons.why_low(measured, TARGETS[column], shown[column])
    return replace(ends, shown=np.fmax(ends.shown, shown), why_low=why_low)


def _with_own_probe(ends: FlowEnds, probe: Followed, simulated: Simulated, holds_alone: bool) -> FlowEnds:
    """Where it `holds_alone`, it does so even if the simulation or another flow on its path is slower."""
    path = probe.measured.path
    values = simulated.modelled + _misfits(probe.measured)
    fitted_mean_s = path.fitted.get("mean_s", np.nan)
    if not (
        probe.is_same_load and abs(simulated.modelled[MEAN] - fitted_mean_s) <= SAME_MEAN * fitted_mean_s
    ):
        shown = np.nan_to_num(simulated.values) + probe.measured.seen - IS_LATENCY * probe.fitted_floor_s
        return _showing(replace(ends, values=values), probe.measured, shown)
    given = _array(path.measured)
    ends = replace(
        ends, values=np.where(np.isnan(given), values, given), allowed=np.fmin(ends.allowed, given)
    )
    if holds_alone:
        own_highs = probe.measured.uppers + (simulated.highs - _array(path.steady)).clip(min=0)
        ends = replace(ends, highs=np.where(ends.is_measured, np.fmin(ends.highs, own_highs), ends.highs))
    return _showing(ends, probe.measured, np.array([probe.measured.sample.seen(name) for name in TARGETS]))


def _is_beyond_the_files_waits(measured: Unexplained, simulated: Simulated) -> Flags:
    """Where the file's traffic makes packets wait, more waiting is likely there too, above all under TCP."""
    paths_wait_s = measured.path.steady.get("mean_s", 0) - measured.path.idle_s
    own_wait_s = simulated.values[MEAN] - simulated.values[MINIMUM]
    is_tcps = max(measured.path.loads) >= FULL_LOAD and paths_wait_s > 2 * own_wait_s
    seen_s = np.where(np.array(TARGETS) == "variance_s2", np.sqrt(np.abs(measured.seen)), measured.seen)
    return (np.array(TARGETS) == "loss") | ((seen_s > TIMES_THE_WAITS * paths_wait_s) & (not is_tcps))


def _with_other_path(ends: FlowEnds, other: Followed, simulated: Simulated, size_room_s: float) -> FlowEnds:
    """One of a round trip's directions has at least half of it, and a flow misses if that is too much."""
    measured = other.measured
    directions = len(measured.path.directions)
    given = _array(measured.path.measured)
    misfits = _misfits(measured)
    is_off = (np.abs(misfits) > NOTABLE_MISFIT * given) & ~np.isnan(measured.seen)
    is_corrected = np.where(IS_LATENCY, is_off[[MEAN, *CHAIN]].any(), is_off)
    values = np.where(is_corrected, simulated.modelled + misfits / directions, ends.values)
    # The model may be too slow on the other way alone, which takes nothing from this way's floor.
    values = np.fmax(values, np.where(IS_LATENCY, simulated.values[MINIMUM] - other.fitted_floor_s, np.nan))

    # Two directions with the same jitter can have four times the variance of one.
    parts = np.where(np.array(TARGETS) == "variance_s2", directions**2, directions)
    saved_s = other.fitted_floor_s + max(-size_room_s, 0)
    shown = simulated.lows + measured.seen / parts - IS_LATENCY * saved_s
    is_notable = (measured.seen > NOTABLE_EXCESS * given) & _is_beyond_the_files_waits(measured, simulated)
    return _showing(replace(ends, values=values), measured, np.where(is_notable, shown, np.nan))


def flow_ends(shared: SharedPaths, flow: int, simulated: Simulated) -> FlowEnds:
    ends = _with_shares(shared, flow, simulated)
    for followed in sorted(shared.followed(flow), key=lambda each: each.is_own):
        if followed.is_own:
            ends = _with_own_probe(ends, followed, simulated, not shared.meets_worse_round_trips(flow))
        elif not shared.network.flows[flow].has_choice:
            ends = _with_other_path(ends, followed, simulated, shared.size_room_s(flow, followed.number))
    values = np.maximum(ends.values, ends.shown)
    values[CHAIN] = np.maximum.accumulate(values[CHAIN])
    return replace(ends, values=values)
