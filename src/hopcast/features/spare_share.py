"""The statistics of transfers if each had the share of its busiest link that the long-run load leaves spare.

That is the mean slowdown under processor sharing. It knows nothing of queues, losses or time-outs.
"""

import pandas as pd

from hopcast.features.feature_tables import IDLE_COLUMNS, idle
from hopcast.tables.transfer_statistics import COMPLETION, SLOWDOWN, SUMMARIES, TransferStatistic

COLUMNS = ("max_link_utilisation", *IDLE_COLUMNS)


def over_spare_share(flows: pd.DataFrame) -> pd.DataFrame:
    """Return a column for each statistic of transfers. No link of the flows may be overloaded."""
    slowdown = 1 / (1 - flows["max_link_utilisation"])
    columns = {}
    for summary in SUMMARIES:
        columns[TransferStatistic(COMPLETION, summary).name] = slowdown * flows[idle(summary)]
        columns[TransferStatistic(SLOWDOWN, summary).name] = slowdown
    return pd.DataFrame(columns)
