"""On-off traffic: exponential periods of silence and of packets."""

import math
from dataclasses import dataclass

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import PERIOD, Key
from hopcast.network.random_numbers import State, exponential
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Traffic


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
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


@dataclass(frozen=True)
class OnOff(Traffic):
    """Exponential periods of silence and of Poisson traffic, with these means."""

    kind = "on-off"
    keys = (
        Key("on", "on_s", PERIOD, "the mean length of a period of traffic."),
        Key("off", "off_s", PERIOD, "the mean length of a silence."),
    )
    source_fields = (("on_ps", "f8"), ("off_ps", "f8"), ("left_ps", "f8"), ("opening_packet", "i8"))
    next_packet = _next_packet

    on_s: float
    off_s: float
    opening_packet: bool = False
    """BNNetSimulator's kind: an ON period opens with a packet, and its gaps are constant, not Poisson."""

    def on_packets_per_s(self, mean_packets_per_s: float) -> float:
        return max(0.0, mean_packets_per_s * (self.on_s + self.off_s) - self.opening_packet) / self.on_s

    def constant_gap_s(self, mean_packets_per_s: float) -> float:
        """The gap after an opening packet that gives the flow its mean rate."""
        further_packets = self.on_packets_per_s(mean_packets_per_s) * self.on_s
        return self.on_s * math.log1p(1 / further_packets) if further_packets else math.inf

    def burstiness(self, packets_per_s: float) -> Burstiness:
        duty = self.on_s / (self.on_s + self.off_s)
        memory_s = 2 * self.on_s * (1 - duty)
        return Burstiness(1 + packets_per_s * memory_s * (1 - duty) / duty, memory_s, duty)

    def start(self, source: np.void, start: Start) -> None:
        source["opening_packet"] = self.opening_packet
        source["on_ps"] = self.on_s * PS_PER_S
        source["off_ps"] = self.off_s * PS_PER_S
        if self.opening_packet:
            source["gap_ps"] = PS_PER_S * self.constant_gap_s(start.packets_per_s)
        else:
            source["gap_ps"] = PS_PER_S / self.on_packets_per_s(start.packets_per_s)
        left_ps = start.rng.exponential(self.on_s) * PS_PER_S
        is_on = start.rng.random() < self.on_s / (self.on_s + self.off_s)
        source["left_ps"] = left_ps if is_on else 0.0
        if self.opening_packet and source["gap_ps"] < source["left_ps"]:  # it is somewhere inside a gap
            source["next_ps"] = -int(start.rng.random() * min(source["gap_ps"], LONGEST_GAP_PS))
