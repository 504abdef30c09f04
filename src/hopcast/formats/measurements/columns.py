"""What the columns of a measurement file mean, under the names that people and tools give them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hopcast.base.csv_input import Column
from hopcast.base.errors import some
from hopcast.tables.statistics import LATENCIES

FLOW_COLUMNS = ("flow", "name", "flow_name")
LATENCY_STATISTICS = {Column.named(name).key: name for name in LATENCIES}
MAX_LATENCY_S = 1e6
# These words may go with a statistic, as in "mean delay" or "one-way latency p99".
_LATENCY_WORDS = ("latency", "delay", "lat", "owd", "one", "way", "oneway", "e2e")
_PACKET_WORDS = ("packets", "packet", "pkts")
_SYNONYMS = {
    name: key
    for key, names in {
        "flow": " ".join(FLOW_COLUMNS),
        "mean": "avg average",
        "p50": "median",
        "min": "minimum",
        "max": "maximum",
        "variance": "var",
        "stdev": "std stddev std_dev sd mdev standard_deviation std_deviation",
        "loss": "loss_rate loss_ratio",
        "packets": "count samples frequency freq occurrences",
        "lost": "dropped drop drops is_lost is_dropped timeout timed_out",
        "received": "delivered arrived ok success is_received",
        "sent": "transmitted",
    }.items()
    for name in names.split()
}
_ROUND_TRIP = re.compile(r"(?:^|_)(?:s?rtt|round_?trip|ping)(?:_|$)")


def canonical(column: Column) -> Column:
    """The column under the one key of its meaning, such as `mean`, `p99`, `latency` or `lost`."""
    if not column.key:
        return column
    if column.key == "sent" and column.unit.lower() == "bps":  # the rate that `hopcast measure` reached
        return replace(column, key="sent_rate")
    words = column.key.split("_")
    rest = "_".join(word for word in words if word not in (*_LATENCY_WORDS, *_PACKET_WORDS))
    if not rest and any(word in _LATENCY_WORDS for word in words):
        return replace(column, key="latency")
    if not rest:
        return replace(column, key="seq" if column.key == "packet" else "packets")
    key = _SYNONYMS.get(rest, rest)
    if key == "lost" and column.unit == "%":
        key = "loss"
    is_count = column.unit.lower() in _PACKET_WORDS
    if is_count:
        key = {"loss": "lost", "n": "packets", "num": "packets"}.get(key, key)
    return replace(column, key=key, unit="" if is_count else column.unit)


def is_round_trip(column: Column) -> bool:
    return bool(_ROUND_TRIP.search(column.key))


def holds_round_trips(columns: Sequence[Column]) -> bool:
    """Whether a file's only latencies are round trips."""
    has_one_way = any(column.key in ("latency", *LATENCY_STATISTICS) for column in columns)
    return not has_one_way and any(map(is_round_trip, columns))


def as_latency(column: Column) -> Column:
    """A column of round trips under the key that it would have for one-way latencies."""
    if not is_round_trip(column):
        return column
    words = [word for word in _ROUND_TRIP.sub("_", column.key).split("_") if word not in ("", "time")]
    return canonical(replace(column, key="_".join(words) or "latency"))


def unused_note(path: Path, columns: Sequence[Column]) -> list[str]:
    """A sentence that names these columns, if there are any."""
    if not columns:
        return []
    return [f"{path}: these columns are not used: {some((column.typed for column in columns), 20)}."]
