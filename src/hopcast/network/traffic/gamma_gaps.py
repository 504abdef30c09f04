"""Gamma-distributed gaps."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hopcast.base import units
from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import Key, Number
from hopcast.network.random_numbers import State, exponential
from hopcast.network.traffic.gamma_strips import gamma
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Traffic


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    draw, state = gamma(state, tables.gamma_strips, source["first_strip"], source["strips"], source["mode"])
    if source["shape"] < 1:
        shrink, state = exponential(state)
        draw *= math.exp(-shrink / source["shape"])
    return with_size(draw * source["gap_ps"], source, tables, state)


@dataclass(frozen=True)
class Gamma(Traffic):
    """Gamma-distributed gaps. A fitted `scale_s` sets the packet rate, in place of the flow's own rate."""

    kind = "gamma"
    keys = (Key("shape", "shape", Number(units.number, "0.01", "1e6"), "1 is Poisson, more is steadier."),)
    source_fields = (("shape", "f8"), ("mode", "f8"), ("first_strip", "u8"), ("strips", "u8"))
    next_packet = _next_packet

    shape: float
    scale_s: float | None = None

    @property
    def drawn_shape(self) -> float:
        """Below a shape of 1, a gap is drawn with one more and then shrunk at random."""
        return self.shape + 1 if self.shape < 1 else self.shape

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(1 / self.shape)

    def start(self, source: np.void, start: Start) -> None:
        """It starts with a whole gap, as in OMNeT++, unless it is to show the long run."""
        shape = self.shape
        source["shape"] = shape
        source["gap_ps"] = PS_PER_S / start.packets_per_s / shape
        source["mode"] = self.drawn_shape - 1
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
