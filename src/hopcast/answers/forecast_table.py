"""The answer of `hopcast predict`: a row for each flow in each case."""

import pandas as pd

from hopcast.answers.answer import Answer
from hopcast.tables.latency_tables import FLOW_KEY, FLOW_KEY_FIELDS, STATISTIC_FIELDS
from hopcast.tables.statistics import LATENCIES, VARIATION
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS

BASE_CASE = "base"
# The `model` of a simulation on measured equipment.
CALIBRATED = "calibrated-simulation"
# The values of the column `method`, which says where a row's likely values come from.
SIMULATED = "simulation"
ESTIMATED = "queueing estimate"
# The name of the hop at which a packet waits in its flow's own shaper.
SHAPER_HOP = "shaper"
VARIATION_BOUND = "variation_bound_s"
WITH_INTERVAL = (*LATENCIES, "loss", "variance_s2", "goodput_bps")


def lower(statistic: str) -> str:
    return f"lower_{statistic}"


def upper(statistic: str) -> str:
    return f"upper_{statistic}"


# They are null for a flow of packets.
TRANSFER_FORECAST_FIELDS = (
    *(optional(name, COUNT) for name in ("transfers", "transfers_unfinished")),
    *(optional(name, NUMBER) for name in TRANSFER_STATISTICS),
    *(optional(end(name), NUMBER) for name in TRANSFER_STATISTICS for end in (lower, upper)),
)
FORECAST = Table(
    "forecast",
    ("case", *FLOW_KEY),
    (
        *FLOW_KEY_FIELDS,
        *(required(name, TEXT) for name in ("case", "model")),
        *(optional(name, TEXT) for name in ("verdict", "reason", "slowest_hop")),
        *STATISTIC_FIELDS,
        optional("goodput_bps", NUMBER),
        optional("bound_s", NUMBER),
        *(optional(end(name), NUMBER) for name in WITH_INTERVAL for end in (lower, upper)),
        *(field.with_name(f"sim_{field.name}") for field in STATISTIC_FIELDS),
        *(optional(name, TEXT) for name in ("outside_range", "note", "assumptions")),
        *(optional(name, TEXT) for name in ("method", "slowest_cause", "queueing_hop")),
        *(optional(name, NUMBER) for name in ("propagation_s", "queueing_s", "shaper_wait_s")),
        optional("basis", TEXT),
        *(optional(name, NUMBER) for name in (VARIATION, VARIATION_BOUND)),
        *TRANSFER_FORECAST_FIELDS,
    ),
)


def shown_columns(answer: Answer) -> pd.DataFrame:
    """Return each statistic's likely value, with the ends of its 90% interval."""
    columns = {}
    for name, estimate in answer.statistics.items():
        columns[name] = estimate.value
        columns[lower(name)], columns[upper(name)] = estimate.likely
    return pd.DataFrame(columns, index=range(len(answer)))
