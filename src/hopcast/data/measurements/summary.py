"""A table with a row for each flow, and any of its statistics."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pandas as pd

from hopcast import units
from hopcast.errors import HopcastError
from hopcast.sheets import Column, name_in
from hopcast.statistics import LATENCIES, short_name

FLOW_COLUMNS = ("flow", "name")
# The rest of what `hopcast simulate -o` writes, and what else people keep in such a table.
_IGNORED = (
    "network",
    "source",
    "note",
    "notes",
    "comment",
    "variance",
    "jitter",
    "sent",
    "dropped",
    "gamma_shape",
    "gamma_scale",
    "in_flight",
)
KEYS: dict[str, str | None] = {
    **dict.fromkeys(FLOW_COLUMNS, "flow"),
    **{Column.named(name).key: name for name in LATENCIES},
    "median": "p50_s",
    "avg": "mean_s",
    "average": "mean_s",
    "loss": "loss",
    "packets": "packets",
    **dict.fromkeys(prefix + name for name in _IGNORED for prefix in ("", "packets_")),
}
MAX_LATENCY_S = 1e6


def _value(statistic: str, text: str) -> float:
    if statistic in LATENCIES:
        if not 0 < (value := units.time_s(text)) <= MAX_LATENCY_S:
            raise ValueError(f"{text!r} is not a latency above 0")
        return value
    value = units.number(text)
    if statistic == "loss" and not 0 <= value <= 1:
        raise ValueError(f"{text!r} is not a loss from 0 to 1, or from 0% to 100%")
    if statistic == "packets" and not (0 <= value < 2**53 and value.is_integer()):
        raise ValueError(f"{text!r} is not a number of packets")
    return value


def summary_table(
    rows: list[tuple[str, dict[str, str]]], column_units: dict[Any, str], quantity: Callable[[str, str], str]
) -> pd.DataFrame:
    """`rows` are a place for messages, and filled cells under the names that `KEYS` gives."""
    flows: dict[str, dict[str, Any]] = {}
    for place, row in rows:
        name, values = name_in(row.pop("flow", "")), {}
        if not name or name in flows:
            raise HopcastError(
                f"{place}: " + (f"flow {name} is given twice" if name else "the flow has no name")
            )
        for statistic, cell in row.items():
            try:
                values[statistic] = _value(statistic, quantity(cell, column_units[statistic]))
            except ValueError as error:
                raise HopcastError(f"{place}: {short_name(statistic)}: {error}") from None
        for chain in (LATENCIES[1:], ("min_s", "mean_s", "max_s")):
            for low, high in pairwise(name for name in chain if name in values):
                if values[low] > values[high] and not math.isclose(values[low], values[high], rel_tol=1e-3):
                    raise HopcastError(
                        f"{place}: {short_name(low)} is above {short_name(high)}. Check their units."
                    )
        flows[name] = {"flow": name, "place": place} | values
    return pd.DataFrame(flows.values())
