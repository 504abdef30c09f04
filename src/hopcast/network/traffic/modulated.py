"""Exponential gaps whose rate follows a hidden Gaussian series."""

import math
from dataclasses import dataclass

import numpy as np

from hopcast.base import units
from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import Key, Number
from hopcast.network.random_numbers import State, exponential
from hopcast.network.traffic.autocorrelated import CORRELATION, HIDDEN_FIELDS, next_hidden, packets_alike
from hopcast.network.traffic.source import NextPacket, Start, Tables, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Traffic


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    hidden, state = next_hidden(source, state)
    draw, state = exponential(state)
    return with_size(draw * math.exp(-source["sigma"] * hidden) * source["gap_ps"], source, tables, state)


@dataclass(frozen=True)
class Modulated(Traffic):
    """Exponential gaps whose rate is multiplied by exp(z), for a Gaussian series z of deviation `sigma`."""

    kind = "modulated"
    keys = (
        CORRELATION,
        Key(
            "sigma",
            "sigma",
            Number(units.number, "0", "3"),
            "the standard deviation of the logarithm of the rate.",
        ),
    )
    source_fields = (*HIDDEN_FIELDS, ("sigma", "f8"))
    next_packet = _next_packet

    correlation: float
    sigma: float

    def burstiness(self, packets_per_s: float) -> Burstiness:
        """A little too much, as if the rates were as closely correlated as their logarithms."""
        packets = packets_alike(self.correlation)
        spread = math.exp(self.sigma**2)
        return Burstiness(spread + (spread - 1) * packets, packets / packets_per_s)

    def start(self, source: np.void, start: Start) -> None:
        source["correlation"] = self.correlation
        source["hidden"] = start.rng.normal()
        source["sigma"] = self.sigma
        source["gap_ps"] = PS_PER_S / start.packets_per_s * math.exp(-(self.sigma**2) / 2)
