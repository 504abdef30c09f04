"""On-off traffic: exponential periods of silence and of packets."""

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.traffic import OnOff
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.random_numbers import State, exponential
from hopcast.simulate.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, with_size
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    traffic = flow.traffic
    assert isinstance(traffic, OnOff)
    source["opening_packet"] = traffic.opening_packet
    source["on_ps"] = traffic.on_s * PS_PER_S
    source["off_ps"] = traffic.off_s * PS_PER_S
    if traffic.opening_packet:
        source["gap_ps"] = PS_PER_S * traffic.constant_gap_s(flow.packets_per_s)
    else:
        source["gap_ps"] = PS_PER_S / traffic.on_packets_per_s(flow.packets_per_s)
    left_ps = start.rng.exponential(traffic.on_s) * PS_PER_S
    is_on = start.rng.random() < traffic.on_s / (traffic.on_s + traffic.off_s)
    source["left_ps"] = left_ps if is_on else 0.0
    if traffic.opening_packet and source["gap_ps"] < source["left_ps"]:  # it is somewhere inside a gap
        source["next_ps"] = -int(start.rng.random() * min(source["gap_ps"], LONGEST_GAP_PS))


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    waited_ps = 0.0
    while waited_ps < LONGEST_GAP_PS:
        gap_ps = source["gap_ps"]
        left_ps = source["left_ps"]
        if not source["opening_packet"]:
            draw, state = exponential(state)
            gap_ps *= draw
        if gap_ps < left_ps:
            source["left_ps"] = left_ps - gap_ps
            waited_ps += gap_ps
            break
        off, state = exponential(state)
        on, state = exponential(state)
        waited_ps += left_ps + off * source["off_ps"]
        source["left_ps"] = on * source["on_ps"]
        if source["opening_packet"]:
            break
    return with_size(waited_ps, source, tables, state)
