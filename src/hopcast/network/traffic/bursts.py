"""Bursts of a fixed length. A gap that the end of a burst cuts short is completed in the next."""

import math
from dataclasses import dataclass

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import PERIOD, Key
from hopcast.network.random_numbers import State
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, untied, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Clocked, TokenBucket

CYCLES_PER_LAG = 8
# A packet that is due within this share of a gap from the end of a burst opens the next one.
_ROUNDING = 1e-3


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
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


@dataclass(frozen=True)
class Bursts(Clocked):
    """Bursts and silences of exactly these lengths. Within a burst the gaps are equal."""

    kind = "bursts"
    keys = (
        Key("on", "on_s", PERIOD, "the exact length of a burst."),
        Key("off", "off_s", PERIOD, "the exact length of a silence."),
    )
    has_pattern = True
    source_fields = (("on_ps", "f8"), ("off_ps", "f8"), ("left_ps", "f8"))
    next_packet = _next_packet

    on_s: float
    off_s: float
    offset_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        cycle_s = self.on_s + self.off_s
        return Burstiness(0.0, self.on_s, self.on_s / cycle_s, cycle_s, self.off_s)

    def start(self, source: np.void, start: Start) -> None:
        cycle_s = self.on_s + self.off_s
        gap_s = self.on_s / (start.packets_per_s * cycle_s)
        source["gap_ps"] = gap_s * PS_PER_S
        source["on_ps"] = round(self.on_s * PS_PER_S)
        source["off_ps"] = round(self.off_s * PS_PER_S)
        source["bits"] = start.any_size_bits()
        burst_s = start.cycle_start_s(cycle_s)
        within_s = 0.0
        if burst_s < 0:  # its first packet is the first that is not in the past
            burst_s = burst_s % cycle_s - cycle_s
            sending_s = math.ceil(min(-burst_s, self.on_s) / gap_s - _ROUNDING) * gap_s
            cycles = math.floor((sending_s + _ROUNDING * min(gap_s, self.on_s)) / self.on_s)
            burst_s += cycles * cycle_s
            within_s = max(sending_s - cycles * self.on_s, 0)
        source["left_ps"] = source["on_ps"] - within_s * PS_PER_S
        source["next_ps"] = round(min(max(burst_s + within_s, 0) * PS_PER_S, LONGEST_GAP_PS))

    def longest_wait_s(self, packets_per_s: float, largest_bits: int, shaper: TokenBucket) -> float:
        """Exact if each burst has the same number of packets."""
        packets = packets_per_s * (self.on_s + self.off_s)
        gap_s = self.on_s / packets

        def wait_s(gaps: float, silences: int) -> float:
            lacking_bits = (gaps + 1) * largest_bits - shaper.burst_bits
            return lacking_bits / shaper.rate_bps - gaps * gap_s - silences * self.off_s

        if math.isclose(packets, round(packets), rel_tol=1e-9):
            return wait_s(round(packets) - 1, silences=0)
        # Some bursts have a packet more, so the next may find a backlog. Each silence lowers this limit.
        return max(wait_s(math.floor(packets), silences=0), wait_s(2 * packets, silences=1))
