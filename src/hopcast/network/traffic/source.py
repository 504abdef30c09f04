"""What the traffic models share in the engine: a source's record, its sizes, and its clock."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopcast.base.arrays import Floats, Ints
from hopcast.base.inlined import inlined
from hopcast.network.random_numbers import State, random_bits, uniform

LONGEST_GAP_PS = 2e18  # beyond any run, and two of them fit an int64
# The gap to the next packet in picoseconds, that packet's bits, and the state of the random numbers.
NextPacket = tuple[float, int, State]
COMMON_FIELDS = (
    ("random", "u8"),
    ("next_ps", "i8"),  # when the traffic model offers its next packet
    ("bits", "i8"),  # of that packet. At the start, 0 stands for a first gap that is still to be drawn
    ("model", "i8"),
    ("gap_ps", "f8"),  # the scale of a gap
    ("first_size", "u8"),
    ("end_size", "u8"),
    ("hop", "i8"),
    ("node_delay_ps", "i8"),
    ("shaper_ps_per_bit", "f8"),
    ("burst_bits", "f8"),
    ("full_ps", "i8"),  # when the shaper's bucket is full again
    ("rounded_up_ps", "f8"),  # by how much `full_ps` is late, since it is a whole number
    ("counts_wait", "i8"),
    ("waited_ps", "f8"),  # the sum of the counted waits in the shaper
    # Of a clock.
    ("least_lag", "f8"),
    ("lag_width", "f8"),
    ("lag", "f8"),
    ("ticks_at_lag", "i8"),  # until it takes another
    ("tie_mask", "u8"),
    ("tie_ps", "f8"),
    # Of a named clock. Each of its flows has a copy.
    ("pause_random", "u8"),
    ("pause_at_ps", "i8"),
    ("between_pauses_ps", "f8"),
    ("least_pause_ps", "f8"),
    ("pause_width_ps", "f8"),
)


class Tables(NamedTuple):
    """The sizes, the recordings and the gamma tables of all sources, one after the other."""

    size_bits: Ints
    size_cdf: Floats
    recorded_gaps_s: Floats
    recorded_bits: Ints
    gamma_strips: NDArray[np.void]


@dataclass(frozen=True)
class Start:
    """What a traffic model needs to know of its flow and of the run, to set its source up."""

    packets_per_s: float
    sizes: tuple[tuple[int, float], ...]
    offset_s: float | None
    rng: np.random.Generator
    clock_s: float | None
    """What the flow's clock shows, if the flow is to start as if it had always sent."""

    @property
    def is_long_run(self) -> bool:
        return self.clock_s is not None

    def cycle_start_s(self, cycle_s: float) -> float:
        """When one of the flow's cycles starts. If that is negative, the run starts within that cycle."""
        if self.offset_s is None:
            return -self.rng.random() * cycle_s
        if self.clock_s is None:
            return self.offset_s
        return math.fmod(self.offset_s, cycle_s) - math.fmod(self.clock_s, cycle_s) - cycle_s

    def any_size_bits(self) -> int:
        sizes, shares = np.transpose(self.sizes)
        return int(self.rng.choice(sizes, p=shares / shares.sum()))


@inlined
def with_size(gap_ps: float, source: np.void, tables: Tables, state: State) -> NextPacket:
    """The gap, and a size from the source's mix."""
    size = source["first_size"]
    left = source["end_size"] - size
    if left > 1:
        u, state = uniform(state)
        while left > 1:  # a binary search without a branch to mispredict
            half = left >> np.uint64(1)
            size += half * np.uint64(tables.size_cdf[size + half - np.uint64(1)] < u)
            left -= half
    return gap_ps, tables.size_bits[size], state


@inlined
def tick(source: np.void, ticks_per_lag: int, state: State) -> tuple[float, State]:
    """The share by which a free-running clock is slow now. `simulate/traffic/clocks.py` has the reason."""
    if source["lag_width"] > 0:
        if source["ticks_at_lag"] == 0:
            u, state = uniform(state)
            source["lag"] = source["least_lag"] + u * source["lag_width"]
            source["ticks_at_lag"] = ticks_per_lag
        source["ticks_at_lag"] -= 1
    return source["lag"], state


@inlined
def untied(gap_ps: float, source: np.void, state: State) -> tuple[float, State]:
    """The gap, if the next packet leaves up to `tie_mask` picoseconds late and this one left `tie_ps` late.

    Packets that one clock sends at the same instant then come in either order.
    """
    if source["tie_mask"]:
        bits, state = random_bits(state)
        change_ps = max(float(bits & source["tie_mask"]) - source["tie_ps"], -math.floor(gap_ps))
        source["tie_ps"] += change_ps
        gap_ps += change_ps
    return gap_ps, state


@inlined
def pause(source: np.void) -> int:
    """Stop a named clock for a moment, and draw when it next does. Returns for how long it stands."""
    length, state = uniform(source["pause_random"])
    interval, state = uniform(state)
    source["pause_random"] = state
    pause_ps = int(source["least_pause_ps"] + length * source["pause_width_ps"])
    source["pause_at_ps"] += pause_ps + int((0.5 + interval) * source["between_pauses_ps"]) + 1
    return pause_ps
