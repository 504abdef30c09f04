"""Recorded packets, again and again. The lag of a free-running clock leaves their bursts as they are."""

from dataclasses import dataclass

import numpy as np

from hopcast.base.inlined import inlined
from hopcast.base.units import PS_PER_S
from hopcast.network.keys import Key, Text
from hopcast.network.random_numbers import State
from hopcast.network.traffic.cbr import PACKETS_PER_LAG
from hopcast.network.traffic.recording import Recording
from hopcast.network.traffic.source import LONGEST_GAP_PS, NextPacket, Start, Tables, tick, untied
from hopcast.network.traffic.traffic_model import Burstiness, Clocked, TokenBucket


@inlined
def _next_packet(source: np.void, tables: Tables, state: State) -> NextPacket:
    gap_s = tables.recorded_gaps_s[source["packet"]]
    source["packet"] += np.uint64(1)
    if source["packet"] == source["end_packet"]:
        source["packet"] = source["first_packet"]
    lag, state = tick(source, PACKETS_PER_LAG, state)
    if gap_s >= source["least_silence_s"]:
        gap_s *= 1 + lag / source["silent_share"]
    gap_ps, state = untied(gap_s * source["gap_ps"], source, state)
    return gap_ps, tables.recorded_bits[source["packet"]], state


@dataclass(frozen=True)
class Trace(Clocked):
    """Recorded packets, again and again. A flow with a higher rate than theirs plays them faster."""

    kind = "trace"
    keys = (
        Key("file", None, Text(), "a pcap, pcapng or CSV file. Its path counts from the file that names it."),
        Key(
            "filter",
            None,
            Text(),
            "picks a capture's packets, as in udp and src host 10.0.0.7 and dst port 5004.",
            default=None,
        ),
    )
    has_pattern = True
    has_own_sizes = True
    source_fields = (
        *(("first_packet", "u8"), ("end_packet", "u8"), ("packet", "u8")),
        *(("least_silence_s", "f8"), ("silent_share", "f8")),
    )
    next_packet = _next_packet

    recording: Recording
    offset_s: float | None = None

    def burstiness(self, packets_per_s: float) -> Burstiness:
        own = self.recording.burstiness
        slowness = self.recording.packets_per_s / packets_per_s
        return Burstiness(
            0.0,
            slowness * own.memory_s,
            own.duty,
            slowness * own.cycle_s,
            slowness * own.backlog_s,
            own.peak_factor,
        )

    def start(self, source: np.void, start: Start) -> None:
        """`first_packet` is set already. Its `gap_ps` is for each recorded second."""
        recording = self.recording
        slowness = recording.packets_per_s / start.packets_per_s
        source["gap_ps"] = slowness * PS_PER_S
        source["least_silence_s"] = recording.least_silence_s
        source["silent_share"] = recording.silent_share
        first_s = start.cycle_start_s(slowness * recording.length_s)
        packet = 0
        if first_s < 0:
            played_s = -first_s / slowness % recording.length_s
            gap = int(np.searchsorted(recording.ends_s, played_s))
            packet = (gap + 1) % len(recording.bits)
            first_s = slowness * (recording.ends_s[gap] - played_s)
        source["end_packet"] = source["first_packet"] + len(recording.bits)
        source["packet"] = source["first_packet"] + packet
        source["next_ps"] = round(min(first_s * PS_PER_S, LONGEST_GAP_PS))
        source["bits"] = recording.bits[packet]

    def longest_wait_s(self, packets_per_s: float, largest_bits: int, shaper: TokenBucket) -> float:
        """Exact. The shaper keeps up with a whole recording, so two of them hold the worst run of packets."""
        recording = self.recording
        gaps_s = np.tile(recording.gaps_s, 2) * recording.packets_per_s / packets_per_s
        tokens_s = np.tile(recording.bits, 2) / shaper.rate_bps
        behind_s = np.cumsum(tokens_s - gaps_s) - (tokens_s - gaps_s)  # before each packet
        backlog_s = behind_s - np.minimum.accumulate(behind_s) + tokens_s
        return float(backlog_s.max()) - shaper.burst_bits / shaper.rate_bps
