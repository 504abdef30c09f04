"""Exponential gaps, each the quantile of a hidden Gaussian series."""

import math
from dataclasses import dataclass

import numpy as np

from hopcast.base import units
from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import Key, Number
from hopcast.network.random_numbers import State, normal
from hopcast.network.traffic.source import NextPacket, Start, Tables, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Traffic

CORRELATION = Key(
    "correlation",
    "correlation",
    Number(units.number, "-0.999", "0.999"),
    "between one step of the hidden series and the next.",
)
HIDDEN_FIELDS = (("correlation", "f8"), ("hidden", "f8"))


@inlined
def next_hidden(source: np.void, state: State) -> tuple[float, State]:
    noise, state = normal(state)
    correlation = source["correlation"]
    source["hidden"] = correlation * source["hidden"] + math.sqrt(1 - correlation**2) * noise
    return source["hidden"], state


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    hidden, state = next_hidden(source, state)
    draw = -math.log(math.erfc(hidden / math.sqrt(2)) / 2)
    return with_size(draw * source["gap_ps"], source, tables, state)


def packets_alike(correlation: float) -> float:
    """How many steps of a series with this lag-1 correlation are worth one independent draw."""
    return max((1 + correlation) / (1 - correlation), 1)


@dataclass(frozen=True)
class Autocorrelated(Traffic):
    """Exponential gaps, each the quantile of a Gaussian series with this lag-1 correlation."""

    kind = "autocorrelated"
    keys = (CORRELATION,)
    source_fields = HIDDEN_FIELDS
    next_packet = _next_packet

    correlation: float

    def burstiness(self, packets_per_s: float) -> Burstiness:
        packets = packets_alike(self.correlation)
        return Burstiness(packets, packets / packets_per_s)

    def start(self, source: np.void, start: Start) -> None:
        source["gap_ps"] = PS_PER_S / start.packets_per_s
        source["correlation"] = self.correlation
        source["hidden"] = start.rng.normal()
