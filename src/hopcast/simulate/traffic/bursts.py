"""Bursts of a fixed length. A gap that the end of a burst cuts short is completed in the next."""

import math

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.traffic import Bursts
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.random_numbers import State
from hopcast.simulate.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, untied, with_size
from hopcast.tables.histogram import PS_PER_S

CYCLES_PER_LAG = 8
# A packet that is due within this share of a gap from the end of a burst opens the next one.
_ROUNDING = 1e-3


def start(source: np.void, flow: Flow, start: Start) -> None:
    traffic = flow.traffic
    assert isinstance(traffic, Bursts)
    cycle_s = traffic.on_s + traffic.off_s
    gap_s = traffic.on_s / (flow.packets_per_s * cycle_s)
    source["gap_ps"] = gap_s * PS_PER_S
    source["on_ps"] = round(traffic.on_s * PS_PER_S)
    source["off_ps"] = round(traffic.off_s * PS_PER_S)
    source["bits"] = start.any_size_bits(flow)
    burst_s = start.cycle_start_s(flow, cycle_s)
    within_s = 0.0
    if burst_s < 0:  # its first packet is the first that is not in the past
        burst_s = burst_s % cycle_s - cycle_s
        sending_s = math.ceil(min(-burst_s, traffic.on_s) / gap_s - _ROUNDING) * gap_s
        cycles = math.floor((sending_s + _ROUNDING * min(gap_s, traffic.on_s)) / traffic.on_s)
        burst_s += cycles * cycle_s
        within_s = max(sending_s - cycles * traffic.on_s, 0)
    source["left_ps"] = source["on_ps"] - within_s * PS_PER_S
    source["next_ps"] = round(min(max(burst_s + within_s, 0) * PS_PER_S, LONGEST_GAP_PS))


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    """The gap is a difference of two rounded times, so that the cycles keep their exact length."""
    on_ps = source["on_ps"]
    before_ps = source["left_ps"]
    left_ps = before_ps - source["gap_ps"]
    rounding_ps = _ROUNDING * min(source["gap_ps"], on_ps)
    skipped_ps = 0.0
    if left_ps < rounding_ps:
        cycles = np.floor((rounding_ps - left_ps) / on_ps) + 1
        left_ps += cycles * on_ps
        if left_ps > on_ps - rounding_ps:
            left_ps = on_ps
        lag, state = tick(source, CYCLES_PER_LAG, state)
        skipped_ps = cycles * np.rint((1 + lag) * (on_ps + source["off_ps"]))
    source["left_ps"] = left_ps
    gap_ps, state = untied(skipped_ps + np.rint(before_ps) - np.rint(left_ps), source, state)
    return with_size(gap_ps, source, tables, state)
