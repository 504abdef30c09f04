"""The answer of `hopcast predict`: a row for each flow in each case."""

from hopcast.latency_tables import FLOW_KEY, FLOW_KEY_FIELDS, STATISTIC_FIELDS
from hopcast.statistics import LATENCIES
from hopcast.tables import NUMBER, TEXT, Table, optional, required

BASE_CASE = "base"
MEETS, MEETS_IN_SIMULATION, MISSES, CANNOT_TELL = "meets", "meets in simulation", "misses", "cannot tell"
WITH_INTERVAL = (*LATENCIES, "loss")


def lower(statistic: str) -> str:
    return f"lower_{statistic}"


def upper(statistic: str) -> str:
    return f"upper_{statistic}"


FORECAST = Table(
    "forecast",
    ("case", *FLOW_KEY),
    (
        *FLOW_KEY_FIELDS,
        *(required(name, TEXT) for name in ("case", "model")),
        *(optional(name, TEXT) for name in ("verdict", "reason", "slowest_hop")),
        *STATISTIC_FIELDS,
        *(optional(end(name), NUMBER) for name in WITH_INTERVAL for end in (lower, upper)),
        *(field.with_name(f"sim_{field.name}") for field in STATISTIC_FIELDS),
        *(optional(name, TEXT) for name in ("outside_range", "note", "assumptions")),
    ),
)
