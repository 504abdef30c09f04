"""The names of the statistics of a flow's transfers, such as `completion_p99_s` and `slowdown_mean`."""

import math
import re
from itertools import pairwise
from typing import NamedTuple

from hopcast.base.units import format_size

COMPLETION = "completion"
SLOWDOWN = "slowdown"
MEASURES = (COMPLETION, SLOWDOWN)
# What an SLO can limit. Each is named as the same summary of a latency is, without its unit.
SUMMARIES = ("mean", "p50", "p90", "p95", "p99", "p99_9")
_NAME = re.compile(r"(completion|slowdown)_(\w+?)(?:_s)?(?:@(\d+)-(\d+|inf))?")


class SizeRange(NamedTuple):
    over_bytes: float = 0
    up_to_bytes: float = math.inf

    @property
    def text(self) -> str:
        """As in 'over 1 kB up to 10 kB'. It is empty for all sizes."""
        over = f"over {format_size(8 * self.over_bytes)}" if self.over_bytes else ""
        up_to = f"up to {format_size(8 * self.up_to_bytes)}" if self.up_to_bytes < math.inf else ""
        return f"{over} {up_to}".strip()


ALL_SIZES = SizeRange()
# The answers by size have one range for each power of ten.
SIZE_CLASSES = tuple(SizeRange(*ends) for ends in pairwise((0, 1e3, 1e4, 1e5, 1e6, 1e7, math.inf)))


class TransferStatistic(NamedTuple):
    measure: str
    summary: str
    sizes: SizeRange = ALL_SIZES
    """It is over the transfers of these sizes."""

    @classmethod
    def named(cls, name: str) -> "TransferStatistic | None":
        """Return None for a statistic of packets."""
        if not (match := _NAME.fullmatch(name)):
            return None
        measure, summary, over, up_to = match.groups()
        return cls(measure, summary, SizeRange(float(over), float(up_to)) if over else ALL_SIZES)

    @property
    def name(self) -> str:
        """Its key in an SLO and in an answer. Over all sizes, that is its column too."""
        name = f"{self.measure}_{self.summary}{'_s' if self.measure == COMPLETION else ''}"
        if self.sizes == ALL_SIZES:
            return name
        return f"{name}@{self.sizes.over_bytes:.0f}-{self.sizes.up_to_bytes:.0f}"

    @property
    def level(self) -> float:
        """The share of the transfers that a quantile covers. Any other summary covers them all."""
        return float(self.summary[1:].replace("_", ".")) / 100 if self.summary.startswith("p") else 1.0

    @property
    def text(self) -> str:
        """As in 'p99 slowdown up to 10 kB'."""
        return f"{self.summary.replace('_', '.')} {self.measure} {self.sizes.text}".strip()


def statistics_over(sizes: SizeRange) -> tuple[str, ...]:
    return tuple(TransferStatistic(measure, each, sizes).name for measure in MEASURES for each in SUMMARIES)


def count_over(sizes: SizeRange) -> str:
    """The name under which an answer says how many transfers of these sizes it rests on."""
    return TransferStatistic(SLOWDOWN, "count", sizes).name


def unfinished_over(sizes: SizeRange) -> str:
    """The name under which an answer says how many of those did not finish."""
    return TransferStatistic(SLOWDOWN, "unfinished", sizes).name


TRANSFER_STATISTICS = statistics_over(ALL_SIZES)
