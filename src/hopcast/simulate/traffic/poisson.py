"""Poisson traffic: exponential gaps."""

import numpy as np

from hopcast.network.flow import Flow
from hopcast.simulate.compiled import inlined
from hopcast.simulate.traffic.random_numbers import State, exponential
from hopcast.simulate.traffic.source import NextPacket, Start, Tables, with_size
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    source["gap_ps"] = PS_PER_S / flow.packets_per_s


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    draw, state = exponential(state)
    return with_size(draw * source["gap_ps"], source, tables, state)
