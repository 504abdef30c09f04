"""What either engine counted, as the one statistics table."""

import numpy as np
import pandas as pd

from hopcast.base.arrays import Ints
from hopcast.network.model import Network
from hopcast.simulate.overload import Overload, overloaded_shapers
from hopcast.tables.histogram import LatencyHistograms
from hopcast.tables.latency_tables import FLOW_STATISTICS, LatencyTables
from hopcast.tables.statistics import LATENCIES


def answer(
    network: Network,
    histograms: LatencyHistograms,
    sent: Ints,
    dropped: Ints,
    in_flight: Ints,
    overload: Overload,
    source: str,
) -> LatencyTables:
    """A flow through an overloaded queue has no statistics. What it did not deliver counts as in flight.

    Nor has a flow whose counted wait in its shaper has no limit. Where that wait does not count, a flow with
    an overloaded shaper has the statistics of the packets that left it, and a note.
    """
    flows = np.arange(len(network.flows))
    stuck = np.isin(flows, list(overload.flows)) | [flow.has_endless_wait for flow in network.flows]
    silent = {
        int(flow): "no packet arrived" if sent[flow] else "no packet was sent"
        for flow in flows[histograms.counts == 0]
    }
    notes = silent | overloaded_shapers(network) | overload.flows
    frame = histograms.statistics().assign(
        network=network.name,
        flow=[flow.name for flow in network.flows],
        loss=dropped / np.where(sent > 0, sent, np.nan),
        packets_sent=sent,
        packets_dropped=dropped * ~stuck,
        packets_in_flight=in_flight + dropped * stuck,
        note=pd.Series(notes, dtype="str"),
    )
    frame.loc[stuck, [*LATENCIES, "variance_s2", "loss"]] = np.nan
    distribution = histograms.distribution(flows[~stuck]).assign(network=network.name)
    return LatencyTables(FLOW_STATISTICS.conform(frame), distribution, source)
