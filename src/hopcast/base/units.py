"""Quantities as people type them. A unit is required, and one that could mean two things is refused."""

import math
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

# The engines count time in picoseconds.
PS_PER_S = 1e12
_QUANTITY = re.compile(r"([-+]?(?:\d[\d_,]*\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)\s*(.*)", re.DOTALL)
# Thousands that are marked in a way that no decimal mark shares: 1 200, 1'200, 1.200.000 and 1.200,5.
_GROUPED = re.compile(
    r"^[-+]?[1-9]\d{0,2}(?:(?:[ '\u2019]\d{3})+(?!\d)|(?:\.\d{3}){2,}(?![\d.])|\.\d{3}(?=,\d))"
)
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_DATA = re.compile(r"(kilo|mega|giga|tera|[kmg]i|[kmgt]|)(bits?|bytes?|b)", re.IGNORECASE)
_PER_SECOND = re.compile(r"(.+?)(/s(?:ec|econd)?|ps)", re.IGNORECASE)
_SECONDS = {
    name: Decimal(factor)
    for factor, names in {
        "1e-12": "ps psec psecs",
        "1e-9": "ns nsec nsecs nanosecond nanoseconds",
        "1e-6": "us μs usec usecs μsec μsecs microsecond microseconds",
        "1e-3": "ms msec msecs millisecond milliseconds",
        "1": "s sec secs second seconds",
        "60": "min minute minutes",
        "3600": "h hour hours",
    }.items()
    for name in names.split()
}
_KILOMETRES = {
    "m": Decimal("0.001"),
    "km": Decimal(1),
    "mi": Decimal("1.609344"),
    "miles": Decimal("1.609344"),
}


def _split_anew(text: object, example: str, unit_required: bool) -> tuple[Decimal, str]:
    typed = unicodedata.normalize("NFKC", str(text)).replace("−", "-").strip()
    typed = _GROUPED.sub(lambda grouped: re.sub(r"[ '\u2019.]", "", grouped[0]), typed)
    if not (match := _QUANTITY.fullmatch(typed)):
        raise ValueError(f"{text!r} is not a value like {example}")
    digits = match[1].replace("_", "")
    unit = "".join(match[2].split())
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", digits):
        raise ValueError(f"the comma in {text!r} could be a decimal point or not: write it without a comma")
    if re.fullmatch(r"[-+]?\d{1,3}(,\d{3}){2,}|[-+]?\d{1,3}(,\d{3})+\.\d*", digits):
        digits = digits.replace(",", "")
    elif digits.count(",") + digits.count(".") > 1:
        raise ValueError(f"{text!r} is not a value like {example}")
    if unit_required and not unit:
        raise ValueError(f"{text!r} needs a unit, as in {example}")
    return Decimal(digits.replace(",", ".")), unit


# A file repeats a few values many times.
_split_text = lru_cache(maxsize=1024)(_split_anew)


def _split(text: object, example: str, unit_required: bool = True) -> tuple[Decimal, str]:
    return (_split_text if isinstance(text, str) else _split_anew)(text, example, unit_required)


def _bits(unit: str, lone_b_is_bits: bool) -> int | None:
    if not (match := _DATA.fullmatch(unit)):
        return None
    prefix = match[1].lower()
    word = match[2]
    if word == "b" and not lone_b_is_bits:
        raise ValueError(f"{unit!r} could mean bits or bytes: write {match[1]}bit or {match[1]}B")
    return _PREFIXES[prefix[0] if len(prefix) > 2 else prefix] * (
        8 if word == "B" or word.lower()[:2] == "by" else 1
    )


def rate_bps(text: object) -> float:
    """Mbit/s, Mbps and Mb/s are bits; MB/s and MBps are bytes."""
    value, unit = _split(text, "100 Mbit/s")
    if re.fullmatch(r"[mgt]b/s|[KMGT]?B(PS|/S)", unit):
        raise ValueError(
            f"{unit!r} could mean bits or bytes: write Mbit/s or MB/s, with the prefix that you mean"
        )
    if not (match := _PER_SECOND.fullmatch(unit)) or not (bits := _bits(match[1], lone_b_is_bits=True)):
        raise ValueError(f"{text!r} is not a rate like 100 Mbit/s")
    return float(value * bits)


def size_bits(text: object) -> float:
    value, unit = _split(text, "1500 B")
    if not (bits := _bits(unit, lone_b_is_bits=False)):
        raise ValueError(f"{text!r} is not a size like 1500 B or 300 bit")
    return float(value * bits)


def time_s(text: object) -> float:
    return float(exact_time_s(text))


def exact_time_s(text: object) -> Decimal:
    value, unit = _split(text, "2 ms")
    if unit.lower() not in _SECONDS:
        raise ValueError(f"{text!r} is not a time like 2 ms (ps, ns, us, ms, s, min or h)")
    return value * _SECONDS[unit.lower()]


def variance_s2(text: object) -> float:
    value, unit = _split(text, "0.25 ms2")
    time_unit = re.fullmatch(r"(.+?)\^?2", unit.lower())
    if not time_unit or time_unit[1] not in _SECONDS:
        raise ValueError(f"{text!r} is not a variance like 0.25 ms2")
    return float(value * _SECONDS[time_unit[1]] ** 2)


def length_km(text: object) -> float:
    value, unit = _split(text, "120 km")
    if unit.lower() not in _KILOMETRES:
        raise ValueError(f"{text!r} is not a length like 120 km")
    return float(value * _KILOMETRES[unit.lower()])


def packets(text: object) -> int | None:
    """None if the unit is another."""
    value, unit = _split(text, "64 packets")
    if unit.lower() not in ("packets", "packet", "pkts", "pkt"):
        return None
    if value != value.to_integral_value() or not 1 <= value <= 10**9:
        raise ValueError(f"{text!r} is not a whole number of packets from 1 to a billion")
    return int(value)


def number(text: object) -> float:
    """A plain number, or a percentage."""
    value, unit = _split(text, "0.5", unit_required=False)
    if unit not in ("", "%"):
        raise ValueError(f"{text!r} is not a plain number or a percentage")
    return float(value / 100 if unit else value)


def between(parse: Callable[[object], float], low: str, high: str) -> Callable[[object], float]:
    """`parse`, with limits that are written as a user would write them."""
    least = parse(low)
    most = parse(high)

    def checked(text: object) -> float:
        if not least <= (value := parse(text)) <= most:
            raise ValueError(f"{text!r} is not between {low} and {high}")
        return value

    return checked


def format_time(seconds: float) -> str:
    if math.isnan(seconds):
        return "-"
    rounded = float(f"{seconds:.4g}")
    for unit, factor in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if rounded >= factor:
            return f"{rounded / factor:.4g} {unit}"
    return f"{rounded / 1e-9:.4g} ns"


def format_rate(rate_bps: float) -> str:
    if math.isnan(rate_bps):
        return "-"
    rounded = float(f"{rate_bps:.4g}")
    prefix, factor = next(
        step for step in (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 0)) if rounded >= step[1]
    )
    return f"{rounded / (factor or 1):.4g} {prefix}bit/s"


def format_size(bits: float) -> str:
    prefix, factor = next(step for step in (("M", 8e6), ("k", 8e3), ("", 0)) if bits >= step[1])
    return f"{float(f'{bits / (factor or 8):.4g}'):g} {prefix}B"
