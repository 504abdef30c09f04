"""What was assumed for a flow because its input left it open. It goes into the column `assumptions`."""

from collections.abc import Iterable
from itertools import pairwise

import pandas as pd

from hopcast.base.errors import some
from hopcast.formats.readers import Case
from hopcast.network.model import Flow

BACKLOGGED = (
    "its shaper has the flow's own rate, so the wait there has no limit, and latency does not count it"
)


def assumptions_of(flow: Flow, case: Case) -> list[str]:
    """The flow may have another path than in `case`."""
    assumptions = [each for hop in pairwise(flow.path) for each in case.link_assumptions.get(hop, ())]
    is_random = flow.traffic.burstiness(flow.packets_per_s).dispersion > 0 or len(flow.sizes) > 1
    if flow.is_backlogged and is_random and not flow.outruns_shaper:
        assumptions.append(BACKLOGGED)
    return assumptions


def assumption_lines(table: pd.DataFrame) -> list[str]:
    """A sentence for each assumption in a table, with its flows."""
    each = table.assign(assumption=table["assumptions"].str.split("; ")).explode("assumption")
    return [f"{some(rows['flow'])}: {what}." for what, rows in each.groupby("assumption", sort=False)]


def joined(assumptions: Iterable[str]) -> str | None:
    return "; ".join(dict.fromkeys(assumptions)) or None
