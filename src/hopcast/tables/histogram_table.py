"""The compact form of a costly run or download: all that later stages need of its packets."""

import pyarrow as pa

from hopcast.tables.table import COUNT, NUMBER, Table, optional, required

# A row per flow, by its position in the network. Bin b holds the latencies from 2^(b // 256) times
# 1 + (b % 256) / 256 picoseconds to the next bin; empty bins are left out.
HISTOGRAMS = Table(
    "histograms",
    ("flow_number",),
    (
        *(
            required(name, COUNT)
            for name in ("flow_number", "count", "min_ps", "at_min", "max_ps", "origin_ps")
        ),
        *(required(name, NUMBER) for name in ("sum", "squares")),
        *(required(name, pa.list_(COUNT)) for name in ("bins", "counts")),
        optional("packets_sent", COUNT),
        optional("sent_bps", NUMBER),
        optional("gap_count", COUNT),
        optional("sampled_gaps_s", pa.list_(NUMBER)),
    ),
)
