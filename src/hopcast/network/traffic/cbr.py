"""Constant bit rate, and periodic flows: equal gaps."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.random_numbers import State
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, untied, with_size
from hopcast.network.traffic.traffic_model import Burstiness, Clocked, TokenBucket

# A clock takes a new lag after this many packets, or three clocks could keep step and miss some phases.
PACKETS_PER_LAG = 2048


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    lag, state = tick(source, PACKETS_PER_LAG, state)
    gap_ps, state = untied((1 + lag) * source["gap_ps"], source, state)
    return with_size(gap_ps, source, tables, state)


@dataclass(frozen=True)
class Cbr(Clocked):
    """Equal gaps. Without an offset its clock runs free, and in time takes every phase against the others."""

    kind = "cbr"
    has_equal_gaps = True
    next_packet = _next_packet

    fixed_phase: bool = False
    """Whether it keeps one random phase for a whole run, as BNNetSimulator's flows do."""
    is_periodic: bool = False
    """Whether its gap was stated as a period. Bounds may then rely on it."""
    offset_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        return Burstiness(0.0)

    def start(self, source: np.void, start: Start) -> None:
        source["gap_ps"] = min(PS_PER_S / start.packets_per_s, LONGEST_GAP_PS)
        if start.offset_s is None:
            source["next_ps"] = -int(start.rng.random() * source["gap_ps"])
            return
        period_s = 1 / start.packets_per_s
        first_s = start.cycle_start_s(period_s)
        source["next_ps"] = round(
            min(PS_PER_S * (first_s % period_s if first_s < 0 else first_s), LONGEST_GAP_PS)
        )
        source["bits"] = start.any_size_bits()

    @property
    def keeps_phase(self) -> bool:
        return self.fixed_phase

    def bucket(self, packets_per_s: float, largest_bits: int) -> TokenBucket | None:
        return TokenBucket(largest_bits * packets_per_s, largest_bits) if self.is_periodic else None

    def longest_wait_s(self, packets_per_s: float, largest_bits: int, shaper: TokenBucket) -> float:
        return 0.0
