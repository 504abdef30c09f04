"""An SLO as it is typed, and which of its limits a flow can take."""

import math
from collections.abc import Iterator
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from hopcast.base import units
from hopcast.formats.network_file.values import loss_share, rate_bps, transfer_bits
from hopcast.network.traffic import Traffic, Transfers
from hopcast.tables.statistics import SLO_STATISTICS, short_name, slo_name
from hopcast.tables.transfer_statistics import (
    COMPLETION,
    MEASURES,
    SUMMARIES,
    SizeRange,
    TransferStatistic,
)

_SUMMARIES = {short_name(name): name for name in SUMMARIES}
_RANGE_KEYS = ("over", "up_to")
# An option or a column has no nesting, and writes slowdown: {p99: 4} as slowdown.p99.
FLAT_KEYS = (*SLO_STATISTICS, *(f"{measure}.{summary}" for measure in MEASURES for summary in _SUMMARIES))


def _packet_limit(statistic: str, text: object) -> float:
    if statistic == "goodput_bps":
        return rate_bps(text)
    limit = loss_share(text) if statistic == "loss" else units.time_s(text)
    if not 0 <= limit <= (1 if statistic == "loss" else 1e6):
        raise ValueError(f"{text!r} is out of range for {slo_name(statistic)}")
    return limit**2 if statistic == "variance_s2" else limit


def _transfer_limit(measure: str, text: object) -> float:
    if measure == COMPLETION:
        return units.between(units.time_s, "0 s", "24 h")(text)
    factor = units.number(str(text).strip().removesuffix("x"))
    if not 1 <= factor <= 1e9:
        raise ValueError(f"a slowdown is from 1, the time in the idle network, to 1e9, and not {text!r}")
    return factor


def _over_bits(text: object) -> float:
    return 0.0 if units.size_bits(text) == 0 else transfer_bits(text)


def _size_range(given: dict[str, object]) -> SizeRange:
    over_bits = _over_bits(given.get("over", "0 B"))
    up_to_bits = transfer_bits(given["up_to"]) if "up_to" in given else math.inf
    if over_bits >= up_to_bits:
        raise ValueError(f"no size is over {given['over']} and up to {given['up_to']}")
    return SizeRange(over_bits / 8, up_to_bits / 8)


def _transfer_limits(measure: str, given: object) -> Iterator[tuple[str, float]]:
    for limits in given if isinstance(given, list) and given else [given]:
        if not isinstance(limits, dict) or not limits.keys() - _RANGE_KEYS:
            example = f"p99: {'5 ms' if measure == COMPLETION else '4'}"
            raise ValueError(
                f"{measure} is written like {{{example}}}, or like [{{{example}, up_to: 10 kB}}, ...]"
            )
        for key, text in limits.items():
            if key in _RANGE_KEYS:
                continue
            if key.lower() == "max":
                raise ValueError(
                    f"{measure} takes no max, since no simulation can confirm one: limit its p99.9"
                )
            if key.lower() not in _SUMMARIES:
                known = ", ".join((*_SUMMARIES, *_RANGE_KEYS))
                raise ValueError(f"unknown key {key!r} for {measure} (known here: {known})")
            statistic = TransferStatistic(measure, _SUMMARIES[key.lower()], _size_range(limits))
            yield statistic.name, _transfer_limit(measure, text)


def _limits(key: str, given: object) -> Iterator[tuple[str, float]]:
    measure, _, summary = key.lower().replace(" ", ".").partition(".")
    if measure in MEASURES:
        yield from _transfer_limits(measure, {summary: given} if summary else given)
    elif name := SLO_STATISTICS.get(key.lower()):
        yield name, _packet_limit(name, given)
    elif key.lower() in ("deadline", "latency"):
        raise ValueError(f"unknown key {key!r} (write max for a deadline, or a quantile such as p99)")
    else:
        raise ValueError(
            f"unknown or repeated key {key!r} (known here: {', '.join((*SLO_STATISTICS, *MEASURES))})"
        )


def _slo(given: object) -> dict[str, float]:
    if not isinstance(given, dict):
        raise ValueError("an SLO is written like {p99.9: 2 ms}")
    limits = {}
    for key, value in given.items():
        for name, limit in _limits(key, value):
            if name in limits:
                raise ValueError(f"the limit on {slo_name(name)} is repeated")
            limits[name] = limit
    return limits


def why_unfit(statistic: str, traffic: Traffic) -> str | None:
    """Return why a flow with this traffic cannot take a limit on this statistic, or None if it can."""
    of_transfers = TransferStatistic.named(statistic)
    if not isinstance(traffic, Transfers):
        return of_transfers and f"{of_transfers.measure} is for transfers, and not for {traffic.kind} traffic"
    if not of_transfers:
        return (
            f"transfers take no limit on their packets' {slo_name(statistic)}: "
            "limit their completion or slowdown, as in slo: {completion: {p99: 5 ms}}"
        )
    if traffic.distribution.share_between(*of_transfers.sizes) <= 0 and of_transfers.sizes.text:
        return f"none of its transfers has a size {of_transfers.sizes.text}"
    return None


_LIMITS_SCHEMA = {"type": "object", "propertyNames": {"enum": [*_SUMMARIES, *_RANGE_KEYS]}}
_SCHEMA = {
    "type": "object",
    "propertyNames": {"enum": [*FLAT_KEYS, *MEASURES]},
    "properties": {
        measure: {"anyOf": [_LIMITS_SCHEMA, {"type": "array", "items": _LIMITS_SCHEMA}]}
        for measure in MEASURES
    },
}
Slo = Annotated[dict[str, float], PlainValidator(_slo), WithJsonSchema(_SCHEMA)]
