"""Poisson traffic: exponential gaps."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.random_numbers import State, exponential
from hopcast.network.traffic.source import NextPacket, Start, Tables, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Traffic


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    draw, state = exponential(state)
    return with_size(draw * source["gap_ps"], source, tables, state)


@dataclass(frozen=True)
class Poisson(Traffic):
    """Exponential gaps."""

    kind = "poisson"
    next_packet = _next_packet

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(1.0)

    def start(self, source: np.void, start: Start) -> None:
        source["gap_ps"] = PS_PER_S / start.packets_per_s
