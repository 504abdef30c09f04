"""What a credit-based shaper lets its queue send, and what that leaves to lower classes.

Credit is frozen while a gate is closed, so these curves count open time: that of a clock which stands then.
"""

import math

from hopcast.bounds.worst_case.arrivals import Arrivals
from hopcast.bounds.worst_case.curves import Curve, Line
from hopcast.bounds.worst_case.gates.closures import Closures
from hopcast.network.scheduling import TOLERANCE


class InOpenTime(Arrivals):
    """Traffic by the open time that passes. Meanwhile the gate is closed for as long as it can be."""

    def __init__(self, traffic: Arrivals, gate: Closures) -> None:
        self._traffic = traffic
        self._gate = gate
        self.line = Line(traffic.line.at(gate.latency_ps), traffic.line.rate / gate.share)

    def curve(self, horizon_ps: float) -> Curve:
        real = self._gate.waits(horizon_ps)
        return self._traffic.curve(float(real.end_values_ps[-1])).of(real)


class Released(Arrivals):
    """What a shaper can send from a moment at which it has no credit, and so has kept up with its `rate`.

    It is the deconvolution of its arrivals by that rate, which must be no lower than theirs.
    """

    def __init__(self, traffic: Arrivals, rate: float) -> None:
        self._traffic = traffic
        self._rate = rate
        self.line = traffic.line

    def curve(self, horizon_ps: float) -> Curve:
        spare = max(self._rate - self.line.rate, TOLERANCE)
        far_ps = horizon_ps + min(self.line.burst_ps / spare, 2 * horizon_ps)
        excess = self._traffic.curve(far_ps).plus(1.0, -self._rate)
        beyond_ps = self.line.at(far_ps) - self._rate * far_ps
        return excess.mirrored().highest(beyond_ps).mirrored().plus(1.0, self._rate).until(horizon_ps)


class HeldBack(Arrivals):
    """The real time in which a queue does not send, for want of credit, of an open gate or of the link.

    It has sent at its `slope` until it last had no credit, and since then all that `first` has left it.
    """

    def __init__(self, first: Arrivals, slope: float, gate: Closures | None) -> None:
        """`first` counts open time, and must leave some."""
        self._first = first
        self._slope = slope
        self._gate = gate
        left = 1 - first.line.rate
        self._latency_ps = first.line.burst_ps / left
        self._spare = left - slope
        share = gate.share if gate else 1.0
        rate = min(slope, left) * share
        self.line = Line(rate * ((gate.latency_ps if gate else 0.0) + self._latency_ps / share), 1 - rate)
        self._credits: Curve | None = None

    def _highest_credits(self, horizon_ps: float) -> Curve:
        if self._credits is None or self._credits.horizon_ps < horizon_ps:
            left_over = self._first.curve(horizon_ps).left_over().highest(0.0)
            self._credits = left_over.plus(-1.0, self._slope).highest(0.0)
        return self._credits.until(horizon_ps)

    def curve(self, horizon_ps: float) -> Curve:
        sent = self._highest_credits(horizon_ps).plus(-1.0, self._slope)
        if self._gate:
            sent = sent.of(self._gate.curve(horizon_ps).left_over())
        return sent.left_over()

    def credit_ps(self) -> float:
        """Return the highest credit. It has no limit if the slope is more than the others leave."""
        if self._spare < -TOLERANCE:
            return math.inf
        by_lines_ps = self._slope * self._latency_ps
        if self._credits is None:
            return by_lines_ps
        beyond_ps = self._first.line.burst_ps - self._spare * self._credits.horizon_ps
        return min(max(float(self._credits.end_values_ps[-1]), beyond_ps), by_lines_ps)
