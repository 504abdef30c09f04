"""The packets that open-loop flows send. Each flow has a random stream of its own, seeded by its name.

Of the receivers of a multicast, the first one sends, under the name of the stream.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import accumulate

import numpy as np

from hopcast.base.arrays import Floats, Ints
from hopcast.base.inlined import inlined
from hopcast.base.seeds import stream
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.traffic import TRAFFIC_MODELS, Cbr, Gamma, Poisson, Recording, Trace, Traffic
from hopcast.network.traffic.gamma_strips import strips_of
from hopcast.network.traffic.source import COMMON_FIELDS, LONGEST_GAP_PS, Start, Tables, pause
from hopcast.simulate.compiled import by_code, kernel
from hopcast.simulate.engine.layout import PACKET, Records
from hopcast.simulate.traffic import backlogged
from hopcast.simulate.traffic.clocks import Lag
from hopcast.simulate.traffic.dealer import Dealer
from hopcast.tables.histogram import PS_PER_S

BACKLOGGED = "backlogged"
_OWN_FIELDS = dict.fromkeys(field for model in TRAFFIC_MODELS.values() for field in model.source_fields)
SOURCE = np.dtype([*COMMON_FIELDS, *_OWN_FIELDS])
_NEXT_PACKETS = {kind: model.next_packet for kind, model in TRAFFIC_MODELS.items() if model.next_packet}
_NEXT_PACKETS[BACKLOGGED] = backlogged.next_packet
_CODES = {kind: code for code, kind in enumerate(_NEXT_PACKETS)}
# Most networks have only these, and their loop compiles in half the time.
_USUAL_CODES = [_CODES[model.kind] for model in (Poisson, Cbr)]
_FUNCTIONS = dict(enumerate(_NEXT_PACKETS.values()))
_next_usual_packet = by_code({code: _FUNCTIONS[code] for code in _USUAL_CODES})
_next_packet = by_code(_FUNCTIONS)
# A named clock starts at a random time up to this. So does the shared one, in a run that shows the long run.
_LATEST_CLOCK_S = 1e5


@inlined
def _take_tokens(source: np.void, refill_ps: float, time_ps: int) -> None:
    """The next packet makes up for this one's rounding, or a shaper at its flow's rate would fall behind."""
    owed_ps = min(refill_ps, LONGEST_GAP_PS) - source["rounded_up_ps"]
    whole_ps = math.ceil(owed_ps)
    source["rounded_up_ps"] = whole_ps - owed_ps
    source["full_ps"] = max(source["full_ps"], time_ps) + whole_ps


@inlined
def _put(packet: np.void, hop: int, bits: int, sent_ps: int, time_ps: int) -> None:
    packet["time_ps"] = time_ps
    packet["sent_ps"] = sent_ps
    packet["hop"] = hop
    packet["bits"] = bits


@inlined
def _whole_ps(gap_ps: float) -> int:
    return int(min(gap_ps, LONGEST_GAP_PS) + 0.5)


def _plain_sender(model: type[Traffic]) -> Callable[..., int]:
    """Return a loop for this model alone, for a source that has begun, and has no shaper and no pauses."""
    next_packet = model.next_packet
    assert next_packet

    def send(source: np.void, tables: Tables, end_ps: int, out: Records, filled: int) -> int:
        state = source["random"]
        time = source["next_ps"]
        bits = source["bits"]
        while time < end_ps and filled < len(out):
            _put(out[np.uint64(filled)], source["hop"], bits, time, time + source["node_delay_ps"])
            filled += 1
            gap_ps, bits, state = next_packet(source, tables, state)
            time += _whole_ps(gap_ps)
        source["random"] = state
        source["next_ps"] = time
        source["bits"] = bits
        return filled

    send.__qualname__ = f"send_{model.kind}"
    return inlined(send)


_send_poisson = _plain_sender(Poisson)
_send_gamma = _plain_sender(Gamma)
_POISSON = _CODES[Poisson.kind]
_GAMMA = _CODES[Gamma.kind]


@kernel
def _send(
    extended: bool | None,
    sources: Records,
    tables: Tables,
    end_ps: int,
    out: Records,
    sent: Ints,
    filled: int,
) -> int:
    """Append the packets that leave before `end_ps` to `out`, flow after flow, until it is full.

    `extended` is None if all traffic models are usual ones. numba then leaves out the others.
    """
    for flow in range(len(sources)):
        source = sources[flow]
        model = source["model"]
        per_bit = source["shaper_ps_per_bit"]
        before = filled
        if source["bits"] and per_bit == 0 and source["pause_at_ps"] >= LONGEST_GAP_PS:
            if model == _POISSON:
                filled = _send_poisson(source, tables, end_ps, out, filled)
            if extended is not None and model == _GAMMA:
                filled = _send_gamma(source, tables, end_ps, out, filled)
        state = source["random"]
        time = source["next_ps"]
        bits = source["bits"]
        pause_at = source["pause_at_ps"]
        while filled < len(out):
            while pause_at <= time and pause_at < end_ps:
                time += pause(source)
                pause_at = source["pause_at_ps"]
            leaves = time
            if per_bit > 0:
                early = min((source["burst_bits"] - bits) * per_bit, LONGEST_GAP_PS)
                leaves = max(time, source["full_ps"] - int(early))
            if leaves >= end_ps:
                break
            if bits:
                sent_ps = leaves
                if per_bit > 0:
                    _take_tokens(source, bits * per_bit, leaves)
                    if source["counts_wait"]:
                        sent_ps = time
                        source["waited_ps"] += leaves - time
                _put(out[np.uint64(filled)], source["hop"], bits, sent_ps, leaves + source["node_delay_ps"])
                filled += 1
            if extended is None:
                gap, bits, state = _next_usual_packet(model, source, tables, state)
            else:
                gap, bits, state = _next_packet(model, source, tables, state)
            time += _whole_ps(gap)
        source["random"] = state
        source["next_ps"] = time
        source["bits"] = bits
        sent[flow] += filled - before
    return filled


def _in_step_with_gates(start: Start, flow: Flow, clock_ps: int) -> Start:
    """Return the start with its times within one cycle, where floats are exact to the picosecond."""
    assert start.offset_s is not None
    behind_ps = (clock_ps - round(start.offset_s * PS_PER_S)) % flow.cycle_ps
    if flow.has_pattern:
        return replace(start, offset_s=0.0, clock_s=behind_ps / PS_PER_S)
    return replace(start, offset_s=-behind_ps % flow.cycle_ps / PS_PER_S, clock_s=None)


def _start(source: np.void, flow: Flow, start: Start) -> None:
    source["random"] = start.rng.integers(2**63)
    if flow.is_backlogged:
        source["model"] = _CODES[BACKLOGGED]
        backlogged.start(source, flow, start)
    else:
        if flow.traffic.next_packet:
            source["model"] = _CODES[flow.traffic.kind]
        flow.traffic.start(source, start)
    if flow.shaper:
        source["shaper_ps_per_bit"] = PS_PER_S / flow.shaper.rate_bps
        source["burst_bits"] = flow.shaper.burst_bits
        source["counts_wait"] = flow.can_wait_at_shaper and not flow.has_endless_wait


def _start_pauses(source: np.void, lag: Lag, rng: np.random.Generator) -> None:
    """Each flow of a named clock gets the same random numbers, so all pause together."""
    between_ps = min(lag.between_pauses_s * PS_PER_S, LONGEST_GAP_PS / 2)
    source["pause_random"] = rng.integers(2**63)
    source["pause_at_ps"] = int(rng.random() * between_ps)
    source["between_pauses_ps"] = between_ps
    source["least_pause_ps"] = lag.least * between_ps
    source["pause_width_ps"] = lag.width * between_ps


def _tables(sources: Records, network: Network) -> Tables:
    """Flows with the same sizes, recording or gamma shape share entries. Each source is told its own."""
    bits: list[int] = []
    cdf: list[float] = []
    first_sizes: dict[tuple[tuple[int, float], ...], int] = {}
    first_packets: dict[Recording, int] = {}
    shapes = {flow.traffic.drawn_shape for flow in network.flows if isinstance(flow.traffic, Gamma)}
    strips, places = strips_of(tuple(sorted(shapes)))
    for source, flow in zip(sources, network.flows, strict=True):
        if isinstance(flow.traffic, Gamma):
            source["first_strip"] = places[flow.traffic.drawn_shape].start
            source["strips"] = len(places[flow.traffic.drawn_shape])
        if isinstance(flow.traffic, Trace):
            recorded = sum(len(each.bits) for each in first_packets)
            source["first_packet"] = first_packets.setdefault(flow.traffic.recording, recorded)
        if flow.sizes not in first_sizes:
            first_sizes[flow.sizes] = len(bits)
            bits += [size for size, _ in flow.sizes]
            cdf += accumulate(share for _, share in flow.sizes)
        source["first_size"] = first_sizes[flow.sizes]
        source["end_size"] = first_sizes[flow.sizes] + len(flow.sizes)
    return Tables(
        np.array(bits, np.int64),
        np.array(cdf, np.float64),
        np.concatenate([np.empty(0), *(each.gaps_s for each in first_packets)]),
        np.concatenate([np.empty(0, np.int64), *(each.bits for each in first_packets)]),
        strips,
    )


class Sources:
    def __init__(
        self,
        network: Network,
        first_hops: Ints,
        seed: int,
        lags: Mapping[int, Lag],
        is_long_run: bool = False,
    ) -> None:
        """With `is_long_run`, the flows start as if they had always sent."""
        self.sent: Ints = np.zeros(len(network.flows), np.int64)
        self._sources = np.zeros(len(network.flows), SOURCE)
        self._sources["hop"] = first_hops
        self._tables = _tables(self._sources, network)
        self._dealer = (
            Dealer(network, first_hops, seed) if any(flow.whole for flow in network.flows) else None
        )
        node_delay_s = network.node_delays_s
        shared_clock_s = stream(seed, "shared clock").uniform(0, _LATEST_CLOCK_S) if is_long_run else None
        self.shared_clock_ps = round((shared_clock_s or 0.0) * PS_PER_S)
        """What it shows at the start."""
        for source, flow in zip(self._sources, network.flows, strict=True):
            sender = flow.whole or flow
            clock_s = shared_clock_s
            if flow.clock:
                clock_s = stream(seed, "clock", network.name, flow.clock).uniform(0, _LATEST_CLOCK_S)
            rng = stream(seed, "traffic", network.name, sender.multicast or sender.name)
            start = Start(sender.packets_per_s, sender.sizes, sender.offset_s, rng, clock_s)
            if clock_s is not None and flow.offset_s is not None:
                source["tie_mask"] = network.tie_span_ps - 1
                if network.has_gates:
                    source["tie_ps"] = source["tie_mask"]  # so the stated time is the latest
                    start = _in_step_with_gates(start, sender, round(clock_s * PS_PER_S))
            _start(source, sender, start)
            source["node_delay_ps"] = round(node_delay_s[flow.path[0]] * PS_PER_S)
        if self._dealer:
            self._sources["next_ps"][self._dealer.is_silent] = LONGEST_GAP_PS
        self._senders = np.array(network.sending_flows)
        self._branches = list(network.branches)
        self.silence(self._branches)
        self._sources["pause_at_ps"] = LONGEST_GAP_PS
        for index, lag in lags.items():
            source = self._sources[index]
            if lag.between_pauses_s:
                _start_pauses(
                    source, lag, stream(seed, "pauses", network.name, str(network.flows[index].clock))
                )
            else:
                source["least_lag"] = lag.least
                source["lag_width"] = lag.width
        self._extended = None if np.isin(self._sources["model"], _USUAL_CODES).all() else True
        self._out = np.empty(1024, PACKET)

    @property
    def shaper_waits_s(self) -> Floats:
        """For each flow, the sum of the counted waits so far. A split flow has them on its first part."""
        waits_s: Floats = self._sources["waited_ps"][self._senders] / PS_PER_S
        return waits_s

    def silence(self, flows: list[int]) -> None:
        self._sources["next_ps"][flows] = LONGEST_GAP_PS

    def until(self, end_ps: int, most: int) -> Records:
        """The packets sent since the last call, each flow's in order. Stops early at over `most`."""
        filled = 0
        while True:
            filled = _send(self._extended, self._sources, self._tables, end_ps, self._out, self.sent, filled)
            if filled < len(self._out) or filled > most:
                break
            self._out = np.concatenate([self._out, np.empty(filled // 2, PACKET)])
        if self._dealer:
            self._dealer.deal(self._out[:filled], self.sent)
        if self._branches:
            self.sent[:] = self.sent[self._senders]
        return self._out[:filled]
