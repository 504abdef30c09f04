"""From a measurement's records to tables."""

from contextlib import suppress

import numpy as np
import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.measure.reduction import Reduction, fit_gamma
from hopcast.measure.send import Records, source
from hopcast.network.model import Network
from hopcast.tables.histogram import LatencyHistograms
from hopcast.tables.histogram_table import HISTOGRAMS
from hopcast.tables.latency_tables import FLOW_KEY, FLOW_STATISTICS, LatencyTables
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required

# `sent_bps` is the rate that a flow really reached, and the gamma fit is of its real gaps.
MEASUREMENT = Table(
    "measurement",
    FLOW_KEY,
    (
        *FLOW_STATISTICS.fields,
        *(optional(name, NUMBER) for name in ("sent_bps", "gamma_shape", "gamma_scale_s")),
    ),
)
PACKETS = Table(
    "packets",
    ("flow", "sent_ns"),
    (
        required("flow", TEXT),
        required("sent_ns", COUNT),
        required("bits", COUNT),
        optional("latency_ns", COUNT),
    ),
)


def reduced(network: Network, records: Records) -> pd.DataFrame:
    """Rows of the histograms table."""
    reduction = Reduction(network.name, len(network.flows))
    reduction.add(records.flows, records.sent_ns, records.latency_ns)
    rows = reduction.rows()
    sent_bps = np.bincount(records.flows, records.bits) / max(records.duration_s, records.sent_ns[-1] / 1e9)
    rows = rows.assign(
        packets_sent=np.bincount(records.flows)[rows["flow_number"]], sent_bps=sent_bps[rows["flow_number"]]
    )
    rows.attrs["source"] = source()
    return HISTOGRAMS.conform(rows)


def measured(network: Network, rows: pd.DataFrame) -> tuple[pd.DataFrame, LatencyTables]:
    """The measurement table, and the labels, from `reduced` rows."""
    histograms = LatencyHistograms.from_frame(rows)
    fits = np.full((len(rows), 2), np.nan)
    for fit, count, gaps_s in zip(fits, rows["gap_count"], rows["sampled_gaps_s"], strict=True):
        with suppress(HopcastError):  # too few gaps, or equal ones
            fit[:] = fit_gamma({0: [(count, gaps_s)]})[["shape", "scale_s"]].iloc[0]
    counts = rows[["flow_number", "packets_sent", "sent_bps"]].assign(
        gamma_shape=fits[:, 0], gamma_scale_s=fits[:, 1]
    )
    table = histograms.statistics().join(counts).set_index("flow_number").reindex(range(len(network.flows)))
    table = table.fillna(dict.fromkeys(("packets", "packets_sent", "sent_bps"), 0))
    dropped = table["packets_sent"] - table["packets"]
    table = table.assign(
        network=network.name,
        flow=[flow.name for flow in network.flows],
        loss=dropped / table["packets_sent"],
        packets_dropped=dropped,
        packets_in_flight=0,
        note=table["packets_sent"]
        .gt(0)
        .map({True: "no packet arrived", False: "no packet was sent"})
        .where(table["packets"] == 0),
    )
    table = MEASUREMENT.conform(table)
    table.attrs["source"] = rows.attrs["source"]
    distribution = histograms.distribution().assign(network=network.name)
    return table, LatencyTables(table[FLOW_STATISTICS.columns].copy(), distribution, rows.attrs["source"])


def packet_rows(network: Network, records: Records) -> pd.DataFrame:
    names = pd.Series([flow.name for flow in network.flows]).take(records.flows).array
    latency_ns = pd.Series(records.latency_ns, dtype="Int64").where(records.latency_ns > 0)
    rows = pd.DataFrame(
        {"flow": names, "sent_ns": records.sent_ns, "bits": records.bits, "latency_ns": latency_ns}
    )
    rows.attrs["source"] = source()
    return rows
