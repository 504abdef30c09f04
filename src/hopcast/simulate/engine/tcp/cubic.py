"""Cubic (RFC 9438): the window follows a cubic curve whose plateau is where the last loss was."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NEVER
from hopcast.tables.histogram import PS_PER_S

C = 0.4
BETA = 0.7
# With this many segments more each round trip, it gets as much of a link as Reno.
RENO_ALPHA = 3 * (1 - BETA) / (1 + BETA)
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
def _curve(own: np.void, since_s: float) -> float:
    beyond_s = since_s - own["plateau_s"]
    return C * beyond_s * beyond_s * beyond_s + own["plateau_window"]


@inlined
def avoid_congestion(own: np.void, acknowledged: float, time: int) -> None:
    window = own["window"]
    if own["epoch_ps"] == NEVER:
        own["epoch_ps"] = time
        own["plateau_window"] = max(own["plateau_window"], window)
        own["plateau_s"] = ((own["plateau_window"] - window) / C) ** (1 / 3)
        own["reno_window"] = window
    since_s = (time - own["epoch_ps"]) / PS_PER_S
    alpha = RENO_ALPHA if own["reno_window"] < own["prior_window"] else 1.0
    own["reno_window"] += alpha * acknowledged / window
    if _curve(own, since_s) < own["reno_window"]:
        own["window"] = max(window, own["reno_window"])
    else:
        target = min(max(_curve(own, since_s + own["smoothed_rtt_ps"] / PS_PER_S), window), 1.5 * window)
        own["window"] += (target - window) * acknowledged / window


@inlined
def window_after_loss(own: np.void, is_time_out: bool) -> float:
    window = own["window"]
    if is_time_out:
        own["plateau_window"] = 0.0
    elif window < own["plateau_window"]:  # its share is shrinking, so it makes room sooner
        own["plateau_window"] = window * (1 + BETA) / 2
    else:
        own["plateau_window"] = window
    own["prior_window"] = window
    own["epoch_ps"] = NEVER
    return BETA * window
