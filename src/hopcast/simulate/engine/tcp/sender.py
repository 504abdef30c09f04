"""The sending end. Its leaf's `free_ps` is when it next acts by itself.

A congestion control is a module with four compiled functions: `leaves_slow_start`, `avoid_congestion`,
`window_after_loss` and `window_after_mark`.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.schedulers.engine_state import NEVER, NONE, Engine, Row, release
from hopcast.simulate.compiled import by_code
from hopcast.simulate.engine.ahead import leave_end
from hopcast.simulate.engine.state import new_row
from hopcast.simulate.engine.tcp import cubic, dctcp, reno, scoreboard
from hopcast.simulate.engine.tcp.connection import CONGESTION_CONTROLS, TcpState, segment_bits

MODULES: dict[str, ModuleType] = {"reno": reno, "cubic": cubic, "dctcp": dctcp}
LEAST_WINDOW = 2.0
DCTCP = CONGESTION_CONTROLS.index("dctcp")
LONGEST_RTO_PS = 120 * 10**12
# A hole is a loss once this many segments have passed it, or after this share of the least round trip.
DUPLICATE_THRESHOLD = 3
REORDERING_SHARE = 1 / 4
_LONGEST_GAP_PS = 1e18
# Its phases.
OPEN = 0
RECOVERING = 1
TIMED_OUT = 2
MARKED = 3  # it is cutting its window for a mark, and has lost nothing


def _of_any_control(function: str) -> Callable[..., Any]:
    return by_code({code: getattr(MODULES[name], function) for code, name in enumerate(CONGESTION_CONTROLS)})


_leaves_slow_start = _of_any_control("leaves_slow_start")
_avoid_congestion = _of_any_control("avoid_congestion")
_window_after_loss = _of_any_control("window_after_loss")
_window_after_mark = _of_any_control("window_after_mark")


@inlined
def _take_new(own: np.void, time: int) -> int:
    """The next new segment, if the application has it. One that was held up may catch up by a round trip."""
    is_held_back = own["next_new"] - own["oldest"] >= min(own["max_window"], own["ring_mask"])
    if time < own["application_due_ps"] or is_held_back or own["next_new"] == own["segments"]:
        return scoreboard.NO_SEGMENT
    due_ps = max(own["application_due_ps"], time - int(own["smoothed_rtt_ps"]))
    own["application_due_ps"] = due_ps + int(min(own["application_gap_ps"], _LONGEST_GAP_PS))
    own["next_new"] += 1
    return own["next_new"] - 1


@inlined
def _needs_larger_rings(own: np.void) -> bool:
    """A finite transfer's are large enough from its start."""
    is_full = own["next_new"] - own["oldest"] >= own["ring_mask"]
    return is_full and own["ring_mask"] < own["max_window"] and own["segments"] == NEVER


@inlined
def _send(engine: Engine, tcp: TcpState, own: np.void, time: int) -> None:
    """Send what the window allows, lost segments first."""
    now = engine.port_states[own["sender_leaf"]]
    wake_ps = NEVER
    while own["pipe"] + 1 <= own["window"]:
        if engine.totals[0]["unused_row"] == NONE:  # it goes on once the pool has grown
            wake_ps = time
            break
        number = scoreboard.take_lost(tcp, own)
        if number == scoreboard.NO_SEGMENT:
            number = _take_new(own, time)
        if number == scoreboard.NO_SEGMENT:
            wake_ps = own["application_due_ps"] if time < own["application_due_ps"] else NEVER
            if _needs_larger_rings(own):
                engine.totals[0]["leaf_with_full_ring"] = own["sender_leaf"]
                wake_ps = time
            break
        row = new_row(engine, own["data_hop"], segment_bits(own, number), time, time + own["sender_delay_ps"])
        header = tcp.headers[row]
        header["number"] = number
        header["sending"] = scoreboard.note_sending(tcp, own, number)
        header["is_marked"] = False
        header["is_urgent"] = own["has_untold_cut"] or number == own["segments"] - 1
        own["has_untold_cut"] = False
        leave_end(engine, now, row)
        tcp.sent[own["flow"]] += 1
        own["unreceived_packets"] += 1
        own["pipe"] += 1
        own["recovery_sent"] += 1
        if own["time_out_ps"] == NEVER:
            own["time_out_ps"] = time + own["rto_ps"]
    own["is_window_full"] = own["pipe"] + 1 > own["window"]
    now["free_ps"] = min(wake_ps, own["time_out_ps"], own["reorder_ps"])


@inlined
def time_round_trip(own: np.void, rtt_ps: float) -> None:
    if own["smoothed_rtt_ps"] == 0:
        own["smoothed_rtt_ps"] = rtt_ps
        own["rtt_deviation_ps"] = rtt_ps / 2
    else:
        own["rtt_deviation_ps"] += (abs(rtt_ps - own["smoothed_rtt_ps"]) - own["rtt_deviation_ps"]) / 4
        own["smoothed_rtt_ps"] += (rtt_ps - own["smoothed_rtt_ps"]) / 8
    own["least_rtt_ps"] = min(own["least_rtt_ps"], rtt_ps)
    own["rto_ps"] = int(own["smoothed_rtt_ps"] + max(4 * own["rtt_deviation_ps"], own["min_rto_ps"]))


@inlined
def _grow(own: np.void, acknowledged: int, rtt_ps: float, time: int) -> None:
    control = own["congestion_control"]
    if own["threshold"] == np.inf and _leaves_slow_start(control, own, rtt_ps):
        own["threshold"] = own["window"]
    in_slow_start = min(float(acknowledged), max(own["threshold"] - own["window"], 0.0))
    own["window"] += in_slow_start
    if acknowledged > in_slow_start:
        _avoid_congestion(control, own, acknowledged - in_slow_start, time)
    own["window"] = min(own["window"], own["max_window"])


@inlined
def _lower_threshold(own: np.void, window: float) -> None:
    """Rounding down, and the loss of the saved segments, cost a small window much more than its cut."""
    own["threshold"] = max(np.floor(window), LEAST_WINDOW)
    own["saved_segments"] = 0.0


@inlined
def _start_cut(own: np.void, phase: int, window: float, end: int) -> None:
    """Bring the window down to this size, until all segments before `end` are acknowledged."""
    _lower_threshold(own, window)
    own["phase"] = phase
    own["recovery_end"] = end
    own["recovery_flight"] = max(int(own["window"]), 1)
    own["recovery_delivered"] = 0
    own["recovery_sent"] = 0


@inlined
def _is_repairing(own: np.void) -> bool:
    return own["phase"] == RECOVERING or own["phase"] == TIMED_OUT


@inlined
def _look_for_losses(tcp: TcpState, own: np.void, rtt_ps: float, time: int) -> None:
    """During a repair it does not wait for a segment that may only be late (RFC 8985, 6.2)."""
    beyond_holes = scoreboard.out_of_flight(own)
    if _is_repairing(own) or beyond_holes >= DUPLICATE_THRESHOLD:
        scoreboard.lose_overtaken(tcp, own)
    elif beyond_holes:
        waited_ps = time + int(REORDERING_SHARE * min(own["least_rtt_ps"], rtt_ps))
        own["reorder_ps"] = min(own["reorder_ps"], waited_ps)


@inlined
def _react_to_loss(own: np.void, time: int) -> None:
    own["reorder_ps"] = NEVER
    own["time_out_ps"] = time + own["rto_ps"]
    if own["phase"] == MARKED:  # one cut for each window of data: this one takes the place of the mark's
        own["window"] = own["recovery_flight"]
    _start_cut(own, RECOVERING, _window_after_loss(own["congestion_control"], own, False), own["next_new"])


@inlined
def _react_to_mark(own: np.void) -> None:
    """Only the mark of a segment that is sent after this moment brings another cut."""
    _start_cut(own, MARKED, _window_after_mark(own["congestion_control"], own), own["next_new"] + 1)
    own["has_untold_cut"] = True


@inlined
def _is_cutting(own: np.void) -> bool:
    return own["phase"] == RECOVERING or own["phase"] == MARKED


@inlined
def _reduce_rate(own: np.void, delivered: int) -> None:
    """Spread the window's fall over the recovery."""
    own["recovery_delivered"] += delivered
    room = int(own["threshold"]) - own["pipe"]
    if room < 0:
        earned = math.ceil(own["recovery_delivered"] * own["threshold"] / own["recovery_flight"])
        allowed = earned - own["recovery_sent"]
    else:
        allowed = min(room, max(own["recovery_delivered"] - own["recovery_sent"], delivered) + 1)
    own["window"] = own["pipe"] + max(allowed, 1 if own["recovery_sent"] == 0 else 0)


@inlined
def take_acknowledgement(engine: Engine, tcp: TcpState, own: np.void, row: Row, time: int) -> None:
    header = tcp.headers[row]
    acknowledged = header["number"] - own["oldest"]
    rtt_ps = float(time - header["echo_ps"])
    delivered = scoreboard.update(tcp, own, header)
    echoes_mark = header["echoes_mark"]
    release(engine, row)
    own["unreceived_packets"] -= 1
    if own["congestion_control"] == DCTCP and delivered:
        dctcp.count_marks(own, delivered, echoes_mark)
    if acknowledged:
        time_round_trip(own, rtt_ps)
        own["time_out_ps"] = time + own["rto_ps"] if own["oldest"] < own["next_new"] else NEVER
    _look_for_losses(tcp, own, rtt_ps, time)
    if own["phase"] != OPEN and own["oldest"] >= own["recovery_end"]:
        if _is_cutting(own):
            own["window"] = own["threshold"]
        own["phase"] = OPEN
    if not _is_repairing(own) and scoreboard.is_oldest_lost(own):
        _react_to_loss(own, time)
    elif own["phase"] == OPEN and echoes_mark:
        _react_to_mark(own)
    if _is_cutting(own):
        _reduce_rate(own, delivered)
    elif acknowledged and own["is_window_full"]:
        _grow(own, delivered, rtt_ps, time)
    _send(engine, tcp, own, time)


@inlined
def wake(engine: Engine, tcp: TcpState, own: np.void, time: int) -> None:
    if time >= own["reorder_ps"]:
        own["reorder_ps"] = NEVER
        scoreboard.lose_overtaken(tcp, own)
        if not _is_repairing(own) and scoreboard.is_oldest_lost(own):
            _react_to_loss(own, time)
            _reduce_rate(own, 0)
    if time >= own["time_out_ps"]:
        if _is_cutting(own):  # the window has been cut for these segments already
            own["window"] = own["threshold"]
            _window_after_loss(own["congestion_control"], own, True)
        elif own["phase"] == OPEN:
            _lower_threshold(own, _window_after_loss(own["congestion_control"], own, True))
        own["phase"] = TIMED_OUT
        own["recovery_end"] = own["next_new"]
        own["window"] = 1.0
        own["has_untold_cut"] = True  # after so long a silence, Linux acknowledges at once
        own["rto_ps"] = max(min(2 * own["rto_ps"], LONGEST_RTO_PS), own["rto_ps"])
        own["time_out_ps"] = NEVER
        scoreboard.lose_all(tcp, own)
    _send(engine, tcp, own, time)
