"""A link's `ecn`: one threshold, or RED's ramp."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

from pydantic import PlainValidator, WithJsonSchema

from hopcast.base import units
from hopcast.formats.network_file.not_modelled import check_modelled
from hopcast.formats.network_file.values import is_off, queue_length
from hopcast.network.link import Marking, Queue

_RAMP_KEYS = ("min", "max", "probability")


@dataclass(frozen=True)
class Thresholds:
    """Each is typed as a buffer is. A float is a time, which only the link's rate turns into bits."""

    low: Queue | float
    high: Queue | float
    probability: float = 1.0

    def marking(self, rate_bps: float) -> Marking:
        low, high = (
            (each.buffer_packets or each.buffer_bits or 0)
            if isinstance(each, Queue)
            else round(each * rate_bps)
            for each in (self.low, self.high)
        )
        if _counts_packets(self.low) != _counts_packets(self.high):
            raise ValueError("the min and the max of ecn must both count packets, or neither")
        if low > high:
            raise ValueError("the min of ecn is above its max")
        return Marking(float(low), float(high), self.probability, _counts_packets(self.low))


def _counts_packets(threshold: Queue | float) -> bool:
    return isinstance(threshold, Queue) and bool(threshold.buffer_packets)


def _threshold(text: object) -> Queue | float:
    check_modelled(text)
    with suppress(ValueError):
        return queue_length(text)
    raise ValueError(f"ecn takes a threshold above 0, like 65 kB, 20 packets or 20 us, and not {text!r}")


def _ecn(given: object) -> Thresholds | None:
    """A graph's attribute has the ramp as text: min: 20 kB; max: 80 kB; probability: 20%."""
    if isinstance(given, str) and (
        pairs := re.findall(r"(\w+)['\"]?\s*[:=]\s*['\"]?(.+?)(?=['\";}]|,\s|$)", given)
    ):
        given = dict(pairs)
    if not isinstance(given, dict):
        return None if is_off(given) else Thresholds(_threshold(given), _threshold(given))
    if given.keys() != set(_RAMP_KEYS):
        raise ValueError("a ramp is written like {min: 20 kB, max: 80 kB, probability: 20%}")
    probability = units.between(units.number, "0.0001%", "100%")(given["probability"])
    return Thresholds(_threshold(given["min"]), _threshold(given["max"]), probability)


_RAMP_SCHEMA = {"type": "object", "required": list(_RAMP_KEYS), "propertyNames": {"enum": list(_RAMP_KEYS)}}
Ecn = Annotated[
    Thresholds | None,
    PlainValidator(_ecn),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"const": False}, _RAMP_SCHEMA]}),
]
