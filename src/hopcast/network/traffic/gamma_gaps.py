"""Gamma-distributed gaps."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopcast.base import units
from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import Key, Number
from hopcast.network.random_numbers import State, exponential, gamma
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Traffic


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    draw, state = gamma(state, source["gamma_d"], source["gamma_c"])
    if source["shape"] < 1:
        shrink, state = exponential(state)
        draw *= math.exp(-shrink / source["shape"])
    return with_size(draw * source["gap_ps"], source, tables, state)


@dataclass(frozen=True)
class Gamma(Traffic):
    """Gamma-distributed gaps. A fitted `scale_s` sets the packet rate, in place of the flow's own rate."""

    kind = "gamma"
    keys = (Key("shape", "shape", Number(units.number, "0.01", "1e6"), "1 is Poisson, more is steadier."),)
    source_fields = (("shape", "f8"), ("gamma_d", "f8"), ("gamma_c", "f8"))
    next_packet = _next_packet

    shape: float
    scale_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(1 / self.shape)

    def start(self, source: np.void, start: Start) -> None:
        """It starts with a whole gap, as in OMNeT++, unless it is to show the long run."""
        shape = self.shape
        source["shape"] = shape
        source["gap_ps"] = PS_PER_S / start.packets_per_s / shape
        source["gamma_d"] = (shape + 1 if shape < 1 else shape) - 1 / 3
        source["gamma_c"] = 1 / math.sqrt(9 * source["gamma_d"])
        if start.is_long_run:  # a random moment is more likely to lie in a long gap
            left_ps = start.rng.random() * start.rng.gamma(shape + 1, source["gap_ps"])
            source["next_ps"] = int(min(left_ps, LONGEST_GAP_PS))
            source["bits"] = start.any_size_bits()

    def scaled(self, factor: float) -> Self:
        return replace(self, scale_s=self.scale_s / factor) if self.scale_s else self

    def own_packets_per_s(self) -> float | None:
        return None if self.scale_s is None else 1 / (self.shape * self.scale_s)

    def collision_s(self, packets_per_s: float, service_s: float) -> float:
        """They drift apart as a random walk."""
        return self.shape * packets_per_s * service_s**2
