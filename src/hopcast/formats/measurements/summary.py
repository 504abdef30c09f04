"""A table with a row for each flow, and any of its statistics."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from hopcast.base import units
from hopcast.base.csv_input import REMARK_COLUMNS, Column, DecimalMarks, name_in, renamed
from hopcast.base.errors import HopcastError
from hopcast.formats.measurements.columns import (
    LATENCY_STATISTICS,
    MAX_LATENCY_S,
    PAYLOAD,
    canonical,
    is_round_trip,
    payload_bytes,
    unused_note,
)
from hopcast.tables.latency_tables import TRANSFER_FIELDS
from hopcast.tables.statistics import LATENCIES, short_name

# The rest of what hopcast's own tables hold.
_DESCRIPTIVE = ("network", "source", "assumptions", "sent_rate", "goodput", "gamma_shape", "gamma_scale")
_COUNTS = {
    "packets": "packets",
    "received": "packets",
    "sent": "packets_sent",
    "lost": "packets_dropped",
    "in_flight": "packets_in_flight",
}
# The first of these that a file has gives the variance.
_SPREADS = ("variance", "stdev", "jitter")
# The table of `hopcast simulate` has these too. A measurement is of packets.
_OF_TRANSFERS = [canonical(Column.named(field.name)).key for field in TRANSFER_FIELDS]
KEYS: dict[str, str | None] = {
    "flow": "flow",
    **LATENCY_STATISTICS,
    "latency": "mean_s",
    **{key: key for key in (*_SPREADS, "loss")},
    **_COUNTS,
    **dict.fromkeys((*_DESCRIPTIVE, *_OF_TRANSFERS, *REMARK_COLUMNS)),
}
# A stated loss that is this close to its counts has only been rounded.
LOSS_ROUNDING = 0.1


def summary_keys(columns: Sequence[Column]) -> dict[str, str | None]:
    """`KEYS`, the payload if this file has it, and its columns of round trips, which are not read."""
    payload = {PAYLOAD: PAYLOAD} if any(column.key == PAYLOAD for column in columns) else {}
    return KEYS | payload | dict.fromkeys(column.key for column in columns if is_round_trip(column))


def summary_table(
    path: Path, columns: list[Column], rows: list[tuple[str, dict[str, str]]], delimiter: str
) -> tuple[pd.DataFrame, list[str]]:
    """The flows' statistics, and notes. A row is a place for messages, and its cells as `KEYS` names them."""
    names = renamed(str(path), columns, summary_keys(columns))
    by_name = {name: column for name, column in zip(names, columns, strict=True) if name}
    marks = DecimalMarks.of(
        delimiter, (cell for _, row in rows for key, cell in row.items() if key != "flow")
    )
    spreads = [key for key in _SPREADS if any(key in row for _, row in rows)]
    notes = unused_note(path, [*filter(is_round_trip, columns), *(by_name[key] for key in spreads[1:])])
    if spreads[:1] == ["jitter"]:
        notes.append(f"{path}: its jitter is read as the standard deviation of the latency.")

    flows: dict[str, dict[str, Any]] = {}
    for place, row in rows:
        name = name_in(row.pop("flow", ""))
        if not name:
            raise HopcastError(f"{place}: the flow has no name")
        if name in flows:
            raise HopcastError(f"{place}: flow {name} is given twice")
        values = {}
        for key, cell in row.items():
            if key in spreads[1:]:
                continue
            try:
                typed = marks.count(cell) if key in (*_COUNTS.values(), PAYLOAD) else cell
                value = _value(key, marks.quantity(typed, by_name[key].unit))
            except ValueError as error:
                label = short_name(key) if key in LATENCIES else by_name[key].key
                label = "size" if key == PAYLOAD else label
                raise HopcastError(f"{place}: {label}: {error}") from None
            values["variance_s2" if key in _SPREADS else key] = value
        _check_order(place, values)
        notes += _add_loss(place, values)
        flows[name] = {"flow": name, "place": place} | values
    return pd.DataFrame(flows.values()), notes


def _value(key: str, text: str) -> float:
    """A spread comes back as a variance."""
    if key in LATENCIES:
        if not 0 < (value := units.time_s(text)) <= MAX_LATENCY_S:
            raise ValueError(f"{text!r} is not a latency above 0")
        return value
    if key == PAYLOAD:
        return payload_bytes(text)
    if key in _SPREADS:
        value = units.variance_s2(text) if key == "variance" else units.time_s(text)
        if not 0 <= value <= MAX_LATENCY_S:
            raise ValueError(f"{text!r} is out of range")
        return value if key == "variance" else value**2
    value = units.number(text)
    if key == "loss" and not 0 <= value <= 1:
        raise ValueError(f"{text!r} is not a loss from 0 to 1, or from 0% to 100%")
    if key != "loss" and ("%" in text or not (0 <= value < 2**53 and value.is_integer())):
        raise ValueError(f"{text!r} is not a number of packets")
    return value


def _check_order(place: str, values: dict[str, float]) -> None:
    for chain in (LATENCIES[1:], ("min_s", "mean_s", "max_s")):
        for low, high in pairwise(name for name in chain if name in values):
            if values[low] > values[high] and not math.isclose(values[low], values[high], rel_tol=1e-3):
                raise HopcastError(
                    f"{place}: {short_name(low)} is above {short_name(high)}. Check their units."
                )
    if math.sqrt(values.get("variance_s2", 0)) > values.get("max_s", math.inf):
        raise HopcastError(f"{place}: the jitter is above max. Check their units.")


def _add_loss(place: str, values: dict[str, float]) -> list[str]:
    """Fill in the loss and the delivered packets where the counts imply them. Returns notes."""
    sent = values.get("packets_sent")
    dropped = values.get("packets_dropped")
    delivered = values.get("packets")
    in_flight = values.get("packets_in_flight", 0)
    if sent is not None and (dropped or 0) + (delivered or 0) + in_flight > sent:
        raise HopcastError(f"{place}: more packets arrived or were lost than were sent")
    if sent is None and dropped is not None and delivered is not None:
        sent = delivered + dropped + in_flight
    if dropped is None and sent is not None and delivered is not None:
        dropped = sent - delivered - in_flight
    if sent is None:
        if dropped is not None and "loss" not in values:
            return [f"{place}: the lost packets are not used, since the number sent is not given."]
        return []
    if delivered is None:
        lost = round(sent * values.get("loss", 0)) if dropped is None else dropped
        values["packets"] = max(sent - lost - in_flight, 0)
    if dropped is None or sent == 0:
        return []

    counted = dropped / sent
    stated = values.setdefault("loss", counted)
    if math.isclose(stated, counted, rel_tol=LOSS_ROUNDING):
        return []
    values["loss"] = max(stated, counted)
    return [
        f"{place}: the loss is {100 * stated:.3g}%, but the counts give {100 * counted:.3g}%. "
        "The larger is used."
    ]
