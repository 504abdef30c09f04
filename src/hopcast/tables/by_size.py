"""A table of flows that also has a row for each range of sizes of a flow's transfers."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from hopcast.tables.table import NUMBER, TEXT, Table, required
from hopcast.tables.transfer_statistics import ALL_SIZES, SIZE_CLASSES, SizeRange


def by_size(table: Table) -> Table:
    """Return the kind of table that has these further rows."""
    fields = (required("sizes", TEXT), required("over_bytes", NUMBER), required("up_to_bytes", NUMBER))
    return replace(
        table,
        name=f"{table.name}_by_size",
        key=(*table.key, "over_bytes", "up_to_bytes"),
        fields=(*table.fields[:2], *fields, *table.fields[2:]),
    )


def _with_range(rows: pd.DataFrame, sizes: SizeRange) -> pd.DataFrame:
    return rows.assign(sizes=sizes.text or "all", **sizes._asdict())


def with_size_rows(
    table: Table, flows: pd.DataFrame, by_range: Mapping[SizeRange, pd.DataFrame]
) -> pd.DataFrame:
    """Return each row of `flows`, followed by those of its size classes and then of its other ranges.

    Each frame of `by_range` has the statistics of one range, row by row as in `flows`. Its `transfers` are
    null where a flow has no such sizes. A flow without any completion time, as under overload, keeps one row.
    """
    flows = flows.reset_index(drop=True)
    naming = flows.dropna(subset="completion_mean_s")[
        [each.name for each in table.fields if not each.nullable]
    ]
    parts = [_with_range(flows, ALL_SIZES)]
    for sizes in sorted(by_range.keys() - {ALL_SIZES}, key=lambda sizes: (sizes not in SIZE_CLASSES, sizes)):
        rows = by_range[sizes].dropna(subset="transfers")
        parts.append(_with_range(rows.join(naming, how="inner"), sizes))
    merged = pd.concat(parts).sort_index(kind="stable")
    merged.attrs = flows.attrs
    return by_size(table).conform(merged)
