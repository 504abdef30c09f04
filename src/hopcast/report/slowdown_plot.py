"""A flow's slowdown against the size of its transfers, as the coordinates that `transfers.j2` draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hopcast.answers.forecast_table import lower, upper
from hopcast.base.units import format_size
from hopcast.network.flow import Flow
from hopcast.predict.transfer_wording import Row, has_enough_transfers, lacks_episodes, limits_of, sizes_of
from hopcast.predict.wording import span_text
from hopcast.tables.statistics import short_name
from hopcast.tables.transfer_statistics import ALL_SIZES, SIZE_CLASSES, SLOWDOWN, SizeRange, TransferStatistic
from hopcast.tables.value_text import value_text

HEIGHT = 170
CLASSES_WIDTH = 300
# All sizes together stand to the right of the classes, between these two.
ALL_SIZES_ENDS = (316.0, 376.0)
DRAWN = (TransferStatistic(SLOWDOWN, "p50"), TransferStatistic(SLOWDOWN, "p99"))
MAX_TICKS = 7


class Point(NamedTuple):
    x: float
    y: float | None
    """None if only the lower end is known."""
    low_y: float
    high_y: float
    is_open: bool
    """Whether its interval has no upper end."""
    text: str


class Series(NamedTuple):
    summary: str
    classes: list[Point]
    overall: list[Point]
    """The point over all sizes, unless it is withheld."""


class Limit(NamedTuple):
    left: float
    right: float
    y: float
    text: str


@dataclass(frozen=True)
class _Axes:
    """Both are logarithmic. The slowdown's begins at 1, and each size class is as wide as the others."""

    classes: Sequence[SizeRange]
    highest: float

    def x(self, size_bytes: float) -> float:
        """The two open classes count as one power of ten."""
        first, last = self.classes[0], self.classes[-1]
        least_bytes = first.over_bytes or first.up_to_bytes / 10
        most_bytes = last.up_to_bytes if last.up_to_bytes < math.inf else 10 * last.over_bytes
        within_bytes = min(max(size_bytes, least_bytes), most_bytes)
        return round(CLASSES_WIDTH * math.log(within_bytes / least_bytes, most_bytes / least_bytes), 1)

    def ends(self, sizes: SizeRange) -> tuple[float, float]:
        return ALL_SIZES_ENDS if sizes == ALL_SIZES else (self.x(sizes.over_bytes), self.x(sizes.up_to_bytes))

    def y(self, slowdown: float) -> float:
        return round(HEIGHT * (1 - math.log(min(max(slowdown, 1), self.highest), self.highest)), 1)

    def point(self, row: Row, statistic: TransferStatistic) -> Point:
        name = statistic.name
        sizes = sizes_of(row)
        high = row[upper(name)]
        y = None if lacks_episodes(row, statistic) else self.y(row[name])
        text = (
            f"{statistic._replace(sizes=sizes).text}: {span_text(row, name) or value_text(name, row[name])}"
        )
        return Point(
            sum(self.ends(sizes)) / 2, y, self.y(row[lower(name)]), self.y(high), math.isinf(high), text
        )

    def slowdown_ticks(self) -> list[tuple[float, str]]:
        decades = math.log10(self.highest)
        steps = (1, 1.5, 2, 3) if decades < 0.7 else (1, 2, 5) if decades < 2.3 else (1,)
        powers = range(0, int(decades) + 1, math.ceil(decades / MAX_TICKS))
        ticks = [step * 10**power for power in powers for step in steps]
        return [(self.y(tick), f"{tick:,}") for tick in ticks if tick <= self.highest]

    def size_ticks(self) -> list[tuple[float, str]]:
        first, last = self.classes[0], self.classes[-1]
        ends_bytes = sorted({end for sizes in SIZE_CLASSES for end in sizes} - {0, math.inf})
        return [
            (self.x(end), format_size(8 * end))
            for end in ends_bytes
            if first.over_bytes <= end <= last.up_to_bytes
        ]


@dataclass(frozen=True)
class SlowdownPlot:
    series: list[Series]
    limits: list[Limit]
    slowdown_ticks: list[tuple[float, str]]
    size_ticks: list[tuple[float, str]]


def slowdown_plot(flow: Flow, rows: Sequence[Row]) -> SlowdownPlot | None:
    """Return the plot of a flow's rows by size, or None if they have no value to draw."""
    classes = [sizes_of(row) for row in rows if sizes_of(row) in SIZE_CLASSES]
    drawn = {
        statistic: [
            row
            for row in rows
            if sizes_of(row) in (ALL_SIZES, *classes)
            and row[statistic.name] > 0
            and has_enough_transfers(row, statistic)
        ]
        for statistic in DRAWN
    }
    if not (classes and any(drawn.values())):
        return None
    limits = {
        statistic: limit for statistic, limit in limits_of(flow).items() if statistic.measure == SLOWDOWN
    }
    values = [
        row[column]
        for statistic, own in drawn.items()
        for row in own
        for column in (statistic.name, upper(statistic.name))
    ]
    axes = _Axes(classes, max(filter(math.isfinite, [2.0, *values, *limits.values()])) ** 1.15)
    series = [
        Series(
            statistic.summary,
            [axes.point(row, statistic) for row in own if sizes_of(row) != ALL_SIZES],
            [axes.point(row, statistic) for row in own if sizes_of(row) == ALL_SIZES],
        )
        for statistic, own in drawn.items()
    ]
    marks = []
    for statistic, limit in limits.items():
        left, right = axes.ends(statistic.sizes)
        if left < right:  # or else the flow has no such sizes
            text = f"{short_name(statistic.summary)} ≤ {value_text(statistic.name, limit)}"
            marks.append(Limit(left, right, axes.y(limit), text))
    return SlowdownPlot(series, marks, axes.slowdown_ticks(), axes.size_ticks())
