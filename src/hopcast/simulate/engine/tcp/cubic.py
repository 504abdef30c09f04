"""Cubic (RFC 9438) as Linux runs it: the window follows a curve whose plateau is where the last loss was."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NEVER
from hopcast.simulate.engine.tcp.window import grow_in_steps
from hopcast.tables.histogram import PS_PER_S

C = 0.4
BETA = 717 / 1024
# With one segment more in this many round trips, it gets as much of a link as Reno.
# That is (1 + BETA) / (3 * (1 - BETA)), rounded down to eighths.
RENO_WINDOWS_PER_STEP = 15 / 8
# The window grows by at most a half in a round trip. It grows by at least 5% while no loss is remembered,
# and otherwise by at least a segment in 100 round trips.
LEAST_SEGMENTS_PER_STEP = 2.0
MOST_SEGMENTS_PER_FIRST_STEP = 20.0
MOST_WINDOWS_PER_STEP = 100
# While the window stays the same, its pace of growth is worked out anew only this often.
REVIEW_PS = 10**12 // 32
# HyStart ends the first slow start once this many round trips in a row are longer than the least by an
# eighth, or by these limits.
SLOW_SAMPLES = 8
LEAST_RISE_PS = 4e9
MOST_RISE_PS = 16e9
LEAST_HYSTART_WINDOW = 16


@inlined
def leaves_slow_start(own: np.void, rtt_ps: float) -> bool:
    rise_ps = min(max(own["least_rtt_ps"] / 8, LEAST_RISE_PS), MOST_RISE_PS)
    own["slow_samples"] = own["slow_samples"] + 1 if rtt_ps > own["least_rtt_ps"] + rise_ps else 0
    return own["slow_samples"] >= SLOW_SAMPLES and own["window"] >= LEAST_HYSTART_WINDOW


@inlined
def _start_epoch(own: np.void, time: int) -> None:
    own["epoch_ps"] = time
    own["plateau_window"] = max(own["remembered_window"], own["window"])
    own["plateau_s"] = ((own["plateau_window"] - own["window"]) / C) ** (1 / 3)
    own["reno_window"] = own["window"]
    own["reno_saved_segments"] = 0.0
    own["next_review_ps"] = time


@inlined
def _curve(own: np.void, time: float) -> float:
    beyond_s = (time - own["epoch_ps"]) / PS_PER_S - own["plateau_s"]
    return own["plateau_window"] + np.trunc(C * beyond_s * beyond_s * beyond_s)


@inlined
def _advance_reno(own: np.void) -> None:
    """Grow the window that Reno would have. Unlike RFC 9438, Linux does not speed up past the last loss."""
    segments_per_step = np.floor(RENO_WINDOWS_PER_STEP * own["window"])
    while own["reno_saved_segments"] > segments_per_step:
        own["reno_saved_segments"] -= segments_per_step
        own["reno_window"] += 1


@inlined
def _segments_per_step(own: np.void, time: int) -> float:
    """Return the pace at which the window reaches the curve, or Reno's window, within a round trip."""
    window = own["window"]
    missing = max(_curve(own, time + own["least_rtt_ps"]), own["reno_window"]) - window
    segments = np.floor(window / missing) if missing > 0 else MOST_WINDOWS_PER_STEP * window
    if own["remembered_window"] == 0:
        segments = min(segments, MOST_SEGMENTS_PER_FIRST_STEP)
    return max(segments, LEAST_SEGMENTS_PER_STEP)


@inlined
def avoid_congestion(own: np.void, acknowledged: float, time: int) -> None:
    if own["epoch_ps"] == NEVER:
        _start_epoch(own, time)
    own["reno_saved_segments"] += acknowledged
    if time >= own["next_review_ps"] or own["window"] != own["reviewed_window"]:
        own["next_review_ps"] = time + REVIEW_PS
        own["reviewed_window"] = own["window"]
        _advance_reno(own)
        own["segments_per_step"] = _segments_per_step(own, time)
    grow_in_steps(own, acknowledged, own["segments_per_step"])


@inlined
def window_after_loss(own: np.void, is_time_out: bool) -> float:
    window = own["window"]
    if is_time_out:
        own["remembered_window"] = 0.0
    elif window < own["remembered_window"]:  # its share is shrinking, so it makes room sooner
        own["remembered_window"] = np.floor(window * (1 + BETA) / 2)
    else:
        own["remembered_window"] = window
    own["epoch_ps"] = NEVER
    return BETA * window


@inlined
def window_after_mark(own: np.void) -> float:
    return window_after_loss(own, False)
