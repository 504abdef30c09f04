"""The table of bounds, and the sentence that sums its verdicts up."""

import pandas as pd
import pyarrow as pa

from hopcast.tables.latency_tables import FLOW_KEY, FLOW_KEY_FIELDS
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required

GUARANTEED = "guaranteed"
NOT_PROVED = "not proved"
# One for each analysis.
BOUND_COLUMNS = ("tfa_s", "sfa_s", "sfa_arbitrary_s", "pmoo_s", "tma_s", "ulp_s", "curves_s")
# An overload makes the bounds infinite. Any other obstacle, which `note` names, makes them null.
BOUNDS = Table(
    "bounds",
    FLOW_KEY,
    (
        *FLOW_KEY_FIELDS,
        *(optional(name, NUMBER) for name in BOUND_COLUMNS),
        required("overloaded", pa.bool_()),
        optional("note", TEXT),
        optional("assumptions", TEXT),
        # Only where the bounds hold for packets.
        *(optional(name, NUMBER) for name in ("bound_s", "least_s", "deadline_s", "max_variation_s")),
        *(optional(name, TEXT) for name in ("verdict", "reason", "slowest_hop", "may_lose")),
    ),
)
# The bounds that a model is given. Fitted ones aim to reach the label `statistic` for `share` of the flows.
HELD_OUT_BOUNDS = Table(
    "held_out_bounds",
    FLOW_KEY,
    (
        *FLOW_KEY_FIELDS,
        *(optional(name, NUMBER) for name in ("tfa_s", "sfa_s", "actual_s")),
        required("fitted", pa.bool_()),
        required("statistic", TEXT),
        required("share", NUMBER),
    ),
)
# A row for each queue that carries traffic. It holds at most the backlog, with the packet being sent.
QUEUE_BOUNDS = Table(
    "queue_bounds",
    ("network", "source", "target", "link", "queue"),
    (
        *(required(name, TEXT) for name in ("network", "source", "target")),
        required("queue", COUNT),
        *(required(name, NUMBER) for name in ("delay_s", "backlog_packets", "backlog_bits")),
        required("may_overflow", pa.bool_()),
        optional("link", COUNT),  # its number among parallel links
    ),
)


def proof_summary(table: pd.DataFrame) -> str:
    """Return the sentence that counts the verdicts of a table of flows. It must have some."""
    verdicts = table["verdict"].dropna()
    has_variation = table["max_variation_s"].notna().any()
    limits = "flows with a deadline or a limit on their variation" if has_variation else "deadlines"
    if unproved := (verdicts != GUARANTEED).sum():
        return f"NOT PROVED: {unproved:,} of {len(verdicts):,} {limits}."
    return f"Guaranteed: {len(verdicts):,} of {len(verdicts):,} {limits}."
