"""The most traffic that can reach a port within any time, both its ends included."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from hopcast.bounds.worst_case.curves import Curve, Line, horizontal_distance_ps
from hopcast.bounds.worst_case.streams import Visit
from hopcast.network.scheduling import TOLERANCE

UNLIMITED = Line(math.inf, math.inf)
# A staircase with more steps within the horizon counts as the line through their corners.
MOST_STEPS = 200


class Arrivals(ABC):
    line: Line
    """A token bucket that it keeps to, with the lowest rate."""

    @abstractmethod
    def curve(self, horizon_ps: float) -> Curve:
        """It never lies above `line`. Only traffic that has a limit has a curve."""

    def most_ps(self, time_ps: float) -> float:
        """Return the most within this time."""
        if math.inf in (time_ps, self.line.burst_ps):
            return math.inf
        return float(self.curve(time_ps + 1).at(np.array([time_ps]))[0][0])


class Bucket(Arrivals):
    def __init__(self, line: Line) -> None:
        self.line = line

    def curve(self, horizon_ps: float) -> Curve:
        return Curve.of_line(self.line, horizon_ps)


class Streams(Arrivals):
    """Streams whose packets may be up to `later_ps` later than their visits say."""

    def __init__(self, visits: Sequence[Visit], later_ps: float) -> None:
        self._visits = visits
        self._later_ps = later_ps
        burst_ps = sum(visit.step_ps + visit.rate * (visit.lead_ps + later_ps) for visit in visits)
        self.line = Line(burst_ps, sum(visit.rate for visit in visits)) if burst_ps < math.inf else UNLIMITED

    def curve(self, horizon_ps: float) -> Curve:
        times_ps: list[float] = []
        steps_ps: list[float] = []
        burst_ps = 0.0
        rate = 0.0
        for visit in self._visits:
            lead_ps = visit.lead_ps + self._later_ps
            period_ps = visit.stream.period_ps
            if visit.step_ps and horizon_ps <= MOST_STEPS * period_ps:
                at_once = int(lead_ps // period_ps) + 1
                later = range(at_once, int((lead_ps + horizon_ps) // period_ps) + 1)
                burst_ps += at_once * visit.step_ps
                times_ps += [min(number * period_ps - lead_ps, horizon_ps) for number in later]
                steps_ps += [visit.step_ps] * len(later)
            else:
                burst_ps += visit.step_ps + visit.rate * lead_ps
                rate += visit.rate
        if not times_ps:
            return Curve.of_line(Line(burst_ps, rate), horizon_ps)
        return Curve.of_steps(times_ps, steps_ps, Line(burst_ps, rate), horizon_ps)


class Total(Arrivals):
    def __init__(self, parts: Sequence[Arrivals]) -> None:
        self._parts = parts or [Bucket(Line(0.0, 0.0))]
        self.line = Line(sum(part.line.burst_ps for part in parts), sum(part.line.rate for part in parts))

    def curve(self, horizon_ps: float) -> Curve:
        return Curve.total([part.curve(horizon_ps) for part in self._parts])


class Shaped(Arrivals):
    """Traffic that also keeps below a line, since it comes through a link or a shaper."""

    def __init__(self, traffic: Arrivals, limit: Line) -> None:
        self._traffic = traffic
        self._limit = limit
        self.line = min(traffic.line, limit, key=lambda line: (line.rate, line.burst_ps))

    def curve(self, horizon_ps: float) -> Curve:
        if self._traffic.line == UNLIMITED:
            return Curve.of_line(self._limit, horizon_ps)
        return self._traffic.curve(horizon_ps).below(self._limit)


class Least(Arrivals):
    """Traffic that keeps to two limits."""

    def __init__(self, one: Arrivals, other: Arrivals) -> None:
        self._limits = one, other
        self.line = min(one.line, other.line, key=lambda line: (round(line.rate, 9), line.burst_ps))

    def curve(self, horizon_ps: float) -> Curve:
        one, other = self._limits
        return one.curve(horizon_ps).least(other.curve(horizon_ps))


class Kept(Arrivals):
    """It keeps its curve, for traffic that several queues ask about."""

    def __init__(self, traffic: Arrivals, reach: float = 4.0) -> None:
        """It works the curve out for `reach` times the horizon that is asked for."""
        self._traffic = traffic
        self._reach = reach
        self._curve: Curve | None = None
        self.line = traffic.line

    def curve(self, horizon_ps: float) -> Curve:
        if self._curve is None or self._curve.horizon_ps < horizon_ps:
            self._curve = self._traffic.curve(self._reach * horizon_ps)
        return self._curve.until(horizon_ps)


def longest_wait_ps(own: Arrivals, first: Arrivals, packet_ps: float, repeat_ps: float = math.inf) -> float:
    """Until a packet of this length starts, in a FIFO queue of a port that sends other traffic `first`.

    If both curves rise by the same in each `repeat_ps`, the worst case lies within the first.
    """
    spare = 1 - own.line.rate - first.line.rate
    if spare < -TOLERANCE or first.line.rate >= 1:
        return math.inf
    bursts_ps = own.line.burst_ps + first.line.burst_ps
    by_lines_ps = max(bursts_ps - packet_ps, 0) / (1 - first.line.rate)
    busy_ps = (bursts_ps + 1) / spare if spare >= TOLERANCE else math.inf  # no busy period is longer
    horizon_ps = min(busy_ps, repeat_ps + by_lines_ps + 1)
    if horizon_ps == math.inf:
        return by_lines_ps
    left_over = first.curve(horizon_ps).left_over()
    return min(horizontal_distance_ps(own.curve(horizon_ps), left_over, packet_ps), by_lines_ps)
