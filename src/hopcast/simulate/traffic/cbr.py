"""Constant bit rate, and periodic flows: equal gaps."""

import numpy as np

from hopcast.network.flow import Flow
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.random_numbers import State
from hopcast.simulate.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, untied, with_size
from hopcast.tables.histogram import PS_PER_S

# A clock takes a new lag after this many packets, or three clocks could keep step and miss some phases.
PACKETS_PER_LAG = 2048


def start(source: np.void, flow: Flow, start: Start) -> None:
    source["gap_ps"] = min(PS_PER_S / flow.packets_per_s, LONGEST_GAP_PS)
    if flow.offset_s is None:
        source["next_ps"] = -int(start.rng.random() * source["gap_ps"])
        return
    period_s = 1 / flow.packets_per_s
    first_s = start.cycle_start_s(flow, period_s)
    source["next_ps"] = round(
        min(PS_PER_S * (first_s % period_s if first_s < 0 else first_s), LONGEST_GAP_PS)
    )
    source["bits"] = start.any_size_bits(flow)


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    lag, state = tick(source, PACKETS_PER_LAG, state)
    gap_ps, state = untied((1 + lag) * source["gap_ps"], source, state)
    return with_size(gap_ps, source, tables, state)
