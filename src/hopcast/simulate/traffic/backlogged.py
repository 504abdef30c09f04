"""A flow whose shaper always has a packet waiting. Each leaves as soon as the shaper has its tokens."""

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.network.flow import Flow
from hopcast.network.random_numbers import State
from hopcast.network.traffic.cbr import PACKETS_PER_LAG
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, with_size
from hopcast.tables.histogram import PS_PER_S


def start(source: np.void, flow: Flow, start: Start) -> None:
    """Its `gap_ps` is for each bit."""
    source["gap_ps"] = PS_PER_S / (flow.shaped_packets_per_s * flow.packet_size_bits)
    source["next_ps"] = int(start.rng.random() * min(PS_PER_S / flow.shaped_packets_per_s, LONGEST_GAP_PS))
    source["bits"] = start.any_size_bits()


@inlined
def next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    lag, state = tick(source, PACKETS_PER_LAG, state)
    ps_per_bit, bits, state = with_size((1 + lag) * source["gap_ps"], source, tables, state)
    return ps_per_bit * bits, bits, state
