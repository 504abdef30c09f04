"""The arrival curve of streams whose offsets keep their frames apart, for analyses that know no phase."""

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.bounds.worst_case.arrivals import Arrivals
from hopcast.bounds.worst_case.curves import Curve, Line
from hopcast.bounds.worst_case.repeating import MOST_PAIRS, Tally, rising_steps


class TimedArrivals(Arrivals):
    """The most arrives in a time that starts with some frame's latest arrival, if all others come early."""

    def __init__(self, firsts_ps: Floats, lasts_ps: Floats, lengths_ps: Floats, period_ps: float) -> None:
        self._early = Tally(firsts_ps, lengths_ps, period_ps)
        self._late = Tally(lasts_ps, lengths_ps, period_ps)
        rate = self._late.before.period_ps / period_ps
        after_ps = self._early.before[np.arange(len(lengths_ps)) + 1]
        most_ps = (after_ps - rate * self._early.times.values_ps).max()
        least_ps = (self._late.before.values_ps - rate * self._late.times.values_ps).min()
        self.line = Line(float(most_ps - least_ps), rate)

    def curve(self, horizon_ps: float) -> Curve:
        starts_ps = self._late.times.values_ps
        firsts = self._early.times.first_above(starts_ps)
        needed = int((self._early.times.first_above(starts_ps + horizon_ps) - firsts).max()) + 2
        frames = firsts[:, None] + np.arange(min(needed, max(MOST_PAIRS // len(firsts), 2)))
        times_ps = np.maximum(self._early.times[frames - 1] - starts_ps[:, None], 0)
        amounts_ps = self._early.before[frames] - self._late.before.values_ps[:, None]
        covered_ps = float(times_ps[:, -1].min())
        times_ps, amounts_ps = rising_steps(times_ps, amounts_ps, covered_ps)
        values_ps = np.append(amounts_ps, self.line.at(covered_ps))
        slopes = np.append(np.zeros(len(times_ps)), self.line.rate)
        return Curve(np.append(times_ps, covered_ps), values_ps, slopes, horizon_ps).until(horizon_ps)
