"""One flow of BNNetSimulator's traffic.txt: its time distribution, its size distribution and its class."""

from functools import lru_cache

from hopcast.network.flow import Flow
from hopcast.network.traffic import Autocorrelated, Cbr, Modulated, OnOff, Poisson, Traffic

# The data sets state a modulated flow's sigma, but not the correlation of its series.
ASSUMED_MODULATED_CORRELATION = 0.7
_UNSUPPORTED = {
    "2": "uniform gaps",
    "3": "normal gaps",
    "5": "Pareto bursts",
    "6": "a trace",
    "7": "a script",
}


def parse_flow(name: str, path: tuple[str, ...], cell: str) -> Flow:
    *fields, traffic_class = cell.split(",")
    traffic, packets_per_s, size_fields = _time_part(fields)
    mix = _size_mix(tuple(size_fields))
    mean_bits = sum(bits * share for bits, share in mix)
    rate_bps = float(fields[1]) if packets_per_s is None else packets_per_s * mean_bits
    return Flow(
        name, path, rate_bps, mean_bits, traffic, mix if len(mix) > 1 else (), int(float(traffic_class))
    )


def _time_part(fields: list[str]) -> tuple[Traffic, float | None, list[str]]:
    """The model, its mean packet rate if the file gives one, and the fields that follow."""
    match [str(int(float(fields[0]))), *fields[2:]]:
        case ["0", packets_per_s, _, *rest]:
            return Poisson(), float(packets_per_s), rest
        case ["1", packets_per_s, *rest]:
            return Cbr(fixed_phase=True), float(packets_per_s), rest
        case ["4", on_packets_per_s, off, on, _, *rest]:
            on_s = float(on)
            off_s = float(off)
            cycle_packets = float(on_packets_per_s) * on_s + 1  # measured rates show the one more
            return OnOff(on_s, off_s, opening_packet=True), cycle_packets / (on_s + off_s), rest
        case ["6" | "7", "generate_autosimilar", correlation, _, *rest]:
            return Autocorrelated(float(correlation)), None, rest
        case ["6" | "7", "autosimilar_k2", sigma, _, *rest]:
            return Modulated(ASSUMED_MODULATED_CORRELATION, float(sigma)), None, rest
        case [code, *_] if code in _UNSUPPORTED:
            raise ValueError(f"traffic from {_UNSUPPORTED[code]} is not supported")
    raise ValueError(f"unknown traffic {','.join(fields)}")


@lru_cache(maxsize=64)
def _size_mix(fields: tuple[str, ...]) -> tuple[tuple[int, float], ...]:
    match [float(field) for field in fields]:
        case [0, size]:
            shares = [(size, 1.0)]
        case [1, _, low, high] if high - low < 1e6:
            shares = [(size, 1.0) for size in range(round(low), round(high) + 1)]
        case [2, _, first, second]:
            shares = [(first, 1.0), (second, 1.0)]
        case [3, _, _, *pairs]:
            shares = list(zip(pairs[::2], pairs[1::2], strict=True))
        case _:
            raise ValueError(f"the packet sizes {','.join(fields)} are not supported")
    if not shares or min(size for size, _ in shares) < 1:
        raise ValueError("a packet needs at least one bit")
    total = sum(share for _, share in shares)
    return tuple((round(size), share / total) for size, share in shares)
