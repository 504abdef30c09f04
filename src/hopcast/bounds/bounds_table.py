"""The table of bounds."""

import pyarrow as pa

from hopcast.tables.latency_tables import FLOW_KEY, FLOW_KEY_FIELDS
from hopcast.tables.table import NUMBER, TEXT, Table, optional, required

BOUND_COLUMNS = ("tfa_s", "sfa_s", "sfa_arbitrary_s", "pmoo_s", "tma_s", "ulp_s")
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
    ),
)
