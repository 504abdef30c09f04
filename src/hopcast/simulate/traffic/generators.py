"""The packets that flows send. Each flow has a random stream of its own, seeded by its name."""

import math
from collections.abc import Callable, Mapping
from itertools import accumulate

import numpy as np
from numba import njit

from hopcast.base.arrays import Floats, Ints
from hopcast.base.seeds import stream
from hopcast.network.model import Flow, Network
from hopcast.network.traffic import Autocorrelated, Cbr, Gamma, Modulated, OnOff, Poisson
from hopcast.simulate.engine.layout import PACKET, Records
from hopcast.simulate.traffic.clocks import Lag
from hopcast.tables.histogram import PS_PER_S

_POISSON, _CBR, _GAMMA, _ON_OFF, _AUTOCORRELATED, _MODULATED, _BACKLOGGED = range(7)
# A clock takes a new lag after this many packets, or three clocks could keep step and miss some phases.
_PACKETS_PER_LAG = 2048
_LONGEST_GAP_PS = 2e18  # beyond any run, and two of them fit an int64
_SOURCE = np.dtype(
    [
        ("random", "u8"),
        ("next_ps", "i8"),  # when the traffic model offers its next packet
        ("model", "i8"),
        ("gap_ps", "f8"),  # the scale of a gap; of a backlogged flow, for each bit
        ("least_lag", "f8"),
        ("lag_width", "f8"),
        ("lag", "f8"),
        ("packets_at_lag", "i8"),  # still to send
        ("shape", "f8"),
        ("on_ps", "f8"),
        ("off_ps", "f8"),
        ("opening_packet", "i8"),
        ("correlation", "f8"),
        ("sigma", "f8"),
        ("hidden", "f8"),  # the Gaussian series, or what is left of the ON period
        ("first_size", "u8"),
        ("end_size", "u8"),
        ("bits", "i8"),  # of the next packet
        ("shaper_ps_per_bit", "f8"),
        ("burst_bits", "f8"),
        ("full_ps", "i8"),  # when the bucket is full again
        ("hop", "i8"),
        ("node_delay_ps", "i8"),
    ]
)
State = np.uint64


def _ziggurat(
    density: Callable[[float], float], inverse: Callable[[float], float], edge: float, area: float
) -> Floats:
    """The widths of Marsaglia and Tsang's 256 layers of equal area, from the base up."""
    widths = [area / density(edge), edge]
    while len(widths) < 256:
        widths.append(inverse(density(widths[-1]) + area / widths[-1]))
    return np.array([*widths, 0.0])


_EXP_X = _ziggurat(
    lambda x: math.exp(-x), lambda y: -math.log(y), 7.69711747013104972, 3.9496598225815571993e-3
)
_NORMAL_X = _ziggurat(
    lambda x: math.exp(-x * x / 2),
    lambda y: math.sqrt(-2 * math.log(y)),
    3.6541528853610088,
    4.928673233974658e-3,
)
_EXP_Y = np.exp(-_EXP_X)
_NORMAL_Y = np.exp(-(_NORMAL_X**2) / 2)
# Compiled into their callers, where the generator's state stays in a register.
inlined = njit(error_model="numpy", forceinline=True)


@inlined
def _bits(state: State) -> tuple[np.uint64, State]:
    """SplitMix64. numpy's generators cost a call through a pointer for each draw, which is half the run."""
    state += np.uint64(0x9E3779B97F4A7C15)
    z = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31)), state


@inlined
def _uniform(state: State) -> tuple[float, State]:
    """Above 0 and below 1."""
    bits, state = _bits(state)
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52, state


@inlined
def _exponential(state: State) -> tuple[float, State]:
    while True:
        bits, state = _bits(state)
        layer = bits & np.uint64(255)
        above = (bits & np.uint64(255)) + np.uint64(1)
        x = np.int64(bits >> np.uint64(11)) * 2.0**-53 * _EXP_X[layer]
        if x < _EXP_X[above]:
            return x, state
        u, state = _uniform(state)
        if layer == 0:
            return _EXP_X[1] - math.log(u), state
        if _EXP_Y[layer] + u * (_EXP_Y[above] - _EXP_Y[layer]) < math.exp(-x):
            return x, state


@inlined
def _normal(state: State) -> tuple[float, State]:
    while True:
        bits, state = _bits(state)
        layer = bits & np.uint64(255)
        above = (bits & np.uint64(255)) + np.uint64(1)
        x = (np.int64(bits) >> 11) * 2.0**-52 * _NORMAL_X[layer]
        if abs(x) < _NORMAL_X[above]:
            return x, state
        u, state = _uniform(state)
        while layer == 0:
            beyond = -math.log(u) / _NORMAL_X[1]
            u, state = _uniform(state)
            if -2 * math.log(u) > beyond * beyond:
                return math.copysign(_NORMAL_X[1] + beyond, x), state
            u, state = _uniform(state)
        if _NORMAL_Y[layer] + u * (_NORMAL_Y[above] - _NORMAL_Y[layer]) < math.exp(-x * x / 2):
            return x, state


@inlined
def _gamma(state: State, d: float, c: float) -> tuple[float, State]:
    """Marsaglia and Tsang's method for a shape of at least 1: d = shape - 1/3, c = 1 / sqrt(9 d)."""
    while True:
        x, state = _normal(state)
        u, state = _uniform(state)
        t = c * x
        v = (1 + t) * (1 + t) * (1 + t)
        square = t * t
        # The exact test's right side is at least -3 d t^4 / (4 min(1, 1 + t)), which mostly spares the logs.
        if (1 - u) * (1 + t if t < 0 else 1.0) > 0.75 * d * square * square:
            return d * v, state
        if t > -1 and math.log(u) < x * x / 2 + d * (1 - v + math.log(v)):
            return d * v, state


@inlined
def _on_off_gap(source: np.void, state: State) -> tuple[float, State]:
    waited = 0.0
    while waited < _LONGEST_GAP_PS:
        gap = source["gap_ps"]
        left = source["hidden"]
        if not source["opening_packet"]:
            draw, state = _exponential(state)
            gap *= draw
        if gap < left:
            source["hidden"] = left - gap
            return waited + gap, state
        off, state = _exponential(state)
        on, state = _exponential(state)
        waited += left + off * source["off_ps"]
        source["hidden"] = on * source["on_ps"]
        if source["opening_packet"]:
            break
    return waited, state


@inlined
def _correlated_gap(source: np.void, state: State) -> tuple[float, State]:
    noise, state = _normal(state)
    z = source["correlation"] * source["hidden"] + math.sqrt(1 - source["correlation"] ** 2) * noise
    source["hidden"] = z
    if source["model"] == _AUTOCORRELATED:
        return -math.log(math.erfc(z / math.sqrt(2)) / 2) * source["gap_ps"], state
    draw, state = _exponential(state)
    return draw * math.exp(-source["sigma"] * z) * source["gap_ps"], state


@inlined
def _clock_stretch(source: np.void, state: State) -> tuple[float, State]:
    """The factor on a periodic flow's next gap. `simulate/traffic/clocks.py` has the reason."""
    if source["lag_width"] > 0:
        if source["packets_at_lag"] == 0:
            u, state = _uniform(state)
            source["lag"] = source["least_lag"] + u * source["lag_width"]
            source["packets_at_lag"] = _PACKETS_PER_LAG
        source["packets_at_lag"] -= 1
    return 1 + source["lag"], state


@njit(cache=True, error_model="numpy")
def _send(
    sources: Records, size_bits: Ints, size_cdf: Floats, end_ps: int, out: Records, sent: Ints, filled: int
) -> int:
    """Append the packets that leave before `end_ps` to `out`, flow after flow, until it is full."""
    for flow in range(len(sources)):
        source = sources[flow]
        state = source["random"]
        time = source["next_ps"]
        bits = source["bits"]
        model = source["model"]
        scale = source["gap_ps"]
        shape = source["shape"]
        per_bit = source["shaper_ps_per_bit"]
        first_size = source["first_size"]
        end_size = source["end_size"]
        hop = source["hop"]
        delay = source["node_delay_ps"]
        d = (shape + 1 if shape < 1 else shape) - 1 / 3
        c = 1 / math.sqrt(9 * d)
        before = filled
        while filled < len(out):
            leaves = time
            if per_bit > 0:
                early = min((source["burst_bits"] - bits) * per_bit, _LONGEST_GAP_PS)
                leaves = max(time, source["full_ps"] - int(early))
            if leaves >= end_ps:
                break
            if bits:  # a flow starts with a packet of no bits, which stands for its first gap
                if per_bit > 0:
                    source["full_ps"] = max(source["full_ps"], leaves) + math.ceil(
                        min(bits * per_bit, _LONGEST_GAP_PS)
                    )
                packet = out[np.uint64(filled)]
                packet["time_ps"] = leaves + delay
                packet["sent_ps"] = leaves
                packet["hop"] = hop
                packet["bits"] = bits
                filled += 1

            if model == _GAMMA:
                gap, state = _gamma(state, d, c)
                if shape < 1:
                    draw, state = _exponential(state)
                    gap *= math.exp(-draw / shape)
                gap *= scale
            elif model == _POISSON:
                gap, state = _exponential(state)
                gap *= scale
            elif (model == _CBR) | (model == _BACKLOGGED):
                gap, state = _clock_stretch(source, state)
                gap *= scale
            elif model == _ON_OFF:
                gap, state = _on_off_gap(source, state)
            else:
                gap, state = _correlated_gap(source, state)

            size = first_size
            left = end_size - first_size
            if left > 1:
                u, state = _uniform(state)
                while left > 1:  # a binary search without a branch to mispredict
                    half = left >> np.uint64(1)
                    size += half * np.uint64(size_cdf[size + half - np.uint64(1)] < u)
                    left -= half
            bits = size_bits[size]
            if model == _BACKLOGGED:
                gap *= bits
            time += int(min(gap, _LONGEST_GAP_PS) + 0.5)
        source["random"] = state
        source["next_ps"] = time
        source["bits"] = bits
        sent[flow] += filled - before
    return filled


def _any_size_bits(flow: Flow, rng: np.random.Generator) -> int:
    sizes, shares = np.transpose(flow.sizes)
    return int(rng.choice(sizes, p=shares / shares.sum()))


def _start(source: np.void, flow: Flow, rng: np.random.Generator, mid_gap: bool) -> None:
    """Set a source up in a random state of its traffic model. `Sources` explains `mid_gap`."""
    traffic = flow.traffic
    gap_ps = PS_PER_S / flow.packets_per_s
    source["random"] = rng.integers(2**63)
    source["gap_ps"] = gap_ps
    source["shape"] = 1.0
    match traffic:
        case _ if flow.is_backlogged:  # each packet leaves as soon as the shaper has its tokens
            source["model"] = _BACKLOGGED
            source["gap_ps"] = PS_PER_S / (flow.shaped_packets_per_s * flow.packet_size_bits)
            source["next_ps"] = int(rng.random() * min(PS_PER_S / flow.shaped_packets_per_s, _LONGEST_GAP_PS))
            source["bits"] = _any_size_bits(flow, rng)
        case Poisson():
            source["model"] = _POISSON
        case Cbr():
            source["model"] = _CBR
            source["gap_ps"] = min(gap_ps, _LONGEST_GAP_PS)
            source["next_ps"] = -int(rng.random() * source["gap_ps"])
        case Gamma(shape):
            source["model"] = _GAMMA
            source["shape"] = shape
            source["gap_ps"] = gap_ps / shape
            if mid_gap:  # a random moment is more likely to lie in a long gap
                left_ps = rng.random() * rng.gamma(shape + 1, source["gap_ps"])
                source["next_ps"] = int(min(left_ps, _LONGEST_GAP_PS))
                source["bits"] = _any_size_bits(flow, rng)
        case OnOff(on_s, off_s, opening_packet):
            source["model"] = _ON_OFF
            source["opening_packet"] = opening_packet
            source["on_ps"] = on_s * PS_PER_S
            source["off_ps"] = off_s * PS_PER_S
            if opening_packet:
                source["gap_ps"] = PS_PER_S * traffic.constant_gap_s(flow.packets_per_s)
            else:
                source["gap_ps"] = PS_PER_S / traffic.on_packets_per_s(flow.packets_per_s)
            on_left_ps = rng.exponential(on_s) * PS_PER_S
            source["hidden"] = on_left_ps if rng.random() < on_s / (on_s + off_s) else 0.0
            if opening_packet and source["gap_ps"] < source["hidden"]:  # it is somewhere inside a gap
                source["next_ps"] = -int(rng.random() * min(source["gap_ps"], _LONGEST_GAP_PS))
        case Autocorrelated(correlation):
            source["model"] = _AUTOCORRELATED
            source["correlation"] = correlation
            source["hidden"] = rng.normal()
        case Modulated(correlation, sigma):
            source["model"] = _MODULATED
            source["correlation"] = correlation
            source["hidden"] = rng.normal()
            source["sigma"] = sigma
            source["gap_ps"] = gap_ps * math.exp(-(sigma**2) / 2)
    if flow.shaper:
        source["shaper_ps_per_bit"] = PS_PER_S / flow.shaper.rate_bps
        source["burst_bits"] = flow.shaper.burst_bits


class Sources:
    """A gamma flow starts with a whole gap, as in OMNeT++; or with `mid_gap`, as if it had always run."""

    def __init__(
        self, network: Network, first_hops: Ints, seed: int, lags: Mapping[int, Lag], mid_gap: bool = False
    ) -> None:
        self.sent: Ints = np.zeros(len(network.flows), np.int64)
        self._sources = np.zeros(len(network.flows), _SOURCE)
        self._sources["hop"] = first_hops
        node_delay_s = {node.name: node.delay_s for node in network.nodes}
        bits: list[int] = []
        cdf: list[float] = []
        places: dict[tuple[tuple[int, float], ...], tuple[int, int]] = {}
        for source, flow in zip(self._sources, network.flows, strict=True):
            _start(source, flow, stream(seed, "traffic", network.name, flow.name), mid_gap)
            source["node_delay_ps"] = round(node_delay_s[flow.path[0]] * PS_PER_S)
            if flow.sizes not in places:
                places[flow.sizes] = (len(bits), len(bits) + len(flow.sizes))
                bits += [size for size, _ in flow.sizes]
                cdf += list(accumulate(share for _, share in flow.sizes))
            source["first_size"], source["end_size"] = places[flow.sizes]
        for index, lag in lags.items():
            self._sources["least_lag"][index] = lag.least
            self._sources["lag_width"][index] = lag.width
        self._size_bits = np.array(bits, np.int64)
        self._size_cdf = np.array(cdf, np.float64)
        self._out = np.empty(1024, PACKET)

    def until(self, end_ps: int, most: int) -> Records:
        """The packets sent since the last call, each flow's in order. Stops early at over `most`."""
        filled = 0
        while True:
            filled = _send(
                self._sources, self._size_bits, self._size_cdf, end_ps, self._out, self.sent, filled
            )
            if filled < len(self._out) or filled > most:
                return self._out[:filled]
            self._out = np.concatenate([self._out, np.empty(filled // 2, PACKET)])
