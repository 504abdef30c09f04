"""Reno (RFC 5681): a segment more each round trip, and half the window after a loss."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.simulate.engine.tcp.window import grow_in_steps


@inlined
def leaves_slow_start(own: np.void, rtt_ps: float) -> bool:
    return False


@inlined
def avoid_congestion(own: np.void, acknowledged: float, time: int) -> None:
    grow_in_steps(own, acknowledged, own["window"])


@inlined
def window_after_loss(own: np.void, is_time_out: bool) -> float:
    return own["window"] / 2


@inlined
def window_after_mark(own: np.void) -> float:
    return window_after_loss(own, False)
