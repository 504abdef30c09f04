"""DCTCP (RFC 8257): Reno, but a mark cuts the window by half of the share of the segments that are marked."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.simulate.engine.tcp.reno import avoid_congestion, leaves_slow_start, window_after_loss

__all__ = ["avoid_congestion", "count_marks", "leaves_slow_start", "window_after_loss", "window_after_mark"]

GAIN = 1 / 16


@inlined
def count_marks(own: np.void, delivered: int, echoes_mark: bool) -> None:
    """Update the estimate of the marked share, which the RFC calls alpha, once in each window of data."""
    own["round_delivered"] += delivered
    if echoes_mark:
        own["round_marked"] += delivered
    if own["oldest"] > own["round_end"]:
        own["marked_share"] += GAIN * (own["round_marked"] / own["round_delivered"] - own["marked_share"])
        own["round_end"] = own["next_new"] - 1
        own["round_delivered"] = 0
        own["round_marked"] = 0


@inlined
def window_after_mark(own: np.void) -> float:
    """As in Linux, the cut is rounded down."""
    return own["window"] - np.floor(own["window"] * own["marked_share"] / 2)
