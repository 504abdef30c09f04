"""What the truth says of a flow, and the error bars that independent runs give it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from hopcast.base.arrays import Floats

RUNS = 10
# Each end of an interval holds with a confidence of 99.9%.
STANDARD_ERRORS = float(student.ppf(0.999, RUNS - 1))
# A statistic is known only if so many packets or transfers make it: those beyond a quantile, lost, or all.
LEAST_COUNT = 50
# The truth is certain enough if its interval lies within this share of the queueing, to each side.
MOST_ERROR = 0.4
# One or two packets show that a limit on these is missed, and no run shows that it is kept.
EXTREMES = ("max", "variation")


@dataclass(frozen=True)
class TrueValue:
    """One statistic of one flow, in the unit of its SLO."""

    lower: float
    value: float
    upper: float
    idle: float
    """What it would be if no packet ever waited or was lost."""

    @property
    def queueing(self) -> float:
        return self.value - self.idle

    @property
    def is_sharp(self) -> bool:
        return max(self.value - self.lower, self.upper - self.value) <= MOST_ERROR * self.queueing


@dataclass(frozen=True)
class FlowTruth:
    statistics: dict[str, TrueValue]
    """By their keys in an SLO, or as `TransferStatistic` names them.

    One with too few packets or transfers is missing. One that losses break is infinite.
    """
    longest_s: float
    """The largest latency or completion time that was seen, or else the idle latency."""
    is_overloaded: bool
    """If so, it misses any limit. So does a flow of transfers of which a failure cuts some off."""
    can_lose: bool
    depends_on_hash: bool = False
    """If so, another placement of the hashed flows may be worse than the one that was run."""
    depends_on_clocks: bool = False
    """If so, another corner of the clock error may be."""
    may_starve: bool = False
    """Whether it is TCP that may get less than its application offers, and would then miss any limit."""
    has_transfers: bool = False
    is_settled: bool = True
    """If not, transfers were still piling up, so that only the lower ends hold."""
    is_beside_list: bool = False
    """If so, it is the truth of the long run, in which the network's lists of transfers have ended."""


def ratio_ends(amounts: Floats, counts: Floats) -> tuple[Floats, Floats, Floats]:
    """The lower end, the value and the upper end of all runs' amounts over their counts. Runs are rows."""
    ratio = amounts.sum(axis=0) / counts.sum(axis=0)
    error = (amounts - ratio * counts).std(axis=0, ddof=1) * math.sqrt(RUNS) / counts.sum(axis=0)
    return ratio - STANDARD_ERRORS * error, ratio, ratio + STANDARD_ERRORS * error


def quantile_ends(
    counts: Floats, starts: Floats, ends: Floats, level: float
) -> tuple[float, float, float] | None:
    """The same three of a quantile, or None if too few lie beyond it. `counts` is [runs, bins].

    The share that reaches each bin has an interval, and that gives the quantile's.
    """
    allowed = 1 - level + 1e-12  # a list can have exactly the allowed share beyond a bin
    if allowed * counts.sum() < LEAST_COUNT:
        return None
    reaching = np.cumsum(counts[:, ::-1], axis=1)[:, ::-1]
    least, likely, most = ratio_ends(reaching, reaching[:, :1])
    return (
        float(starts[least > allowed].max()),
        float(starts[likely > allowed].max()),
        float(ends[most > allowed].max()),
    )
