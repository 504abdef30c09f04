"""Recorded packets, again and again. The lag of a free-running clock leaves their bursts as they are."""

import numpy as np

from hopcast.network.flow import Flow
from hopcast.network.traffic import Trace
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.cbr import PACKETS_PER_LAG
from hopcast.simulate.traffic.random_numbers import State
from hopcast.simulate.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, untied
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    """`first_packet` is set already. Its `gap_ps` is for each recorded second."""
    assert isinstance(flow.traffic, Trace)
    recording = flow.traffic.recording
    slowness = recording.packets_per_s / flow.packets_per_s
    source["gap_ps"] = slowness * PS_PER_S
    source["least_silence_s"] = recording.least_silence_s
    source["silent_share"] = recording.silent_share
    first_s = start.cycle_start_s(flow, slowness * recording.length_s)
    packet = 0
    if first_s < 0:
        played_s = -first_s / slowness % recording.length_s
        gap = int(np.searchsorted(recording.ends_s, played_s))
        packet = (gap + 1) % len(recording.bits)
        first_s = slowness * (recording.ends_s[gap] - played_s)
    source["end_packet"] = source["first_packet"] + len(recording.bits)
    source["packet"] = source["first_packet"] + packet
    source["next_ps"] = round(min(first_s * PS_PER_S, LONGEST_GAP_PS))
    source["bits"] = recording.bits[packet]


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    gap_s = tables.recorded_gaps_s[source["packet"]]
    source["packet"] += np.uint64(1)
    if source["packet"] == source["end_packet"]:
        source["packet"] = source["first_packet"]
    lag, state = tick(source, PACKETS_PER_LAG, state)
    if gap_s >= source["least_silence_s"]:
        gap_s *= 1 + lag / source["silent_share"]
    gap_ps, state = untied(gap_s * source["gap_ps"], source, state)
    return gap_ps, tables.recorded_bits[source["packet"]], state
