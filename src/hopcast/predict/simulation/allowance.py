"""Room in a simulation's sure ends for what its runs cannot have met."""

from dataclasses import dataclass, replace

import numpy as np

from hopcast.answers.answer import Answer, Estimate, Interval
from hopcast.answers.slos import GOODPUT
from hopcast.base.arrays import Flags, Floats
from hopcast.simulate.timescales import Timescales
from hopcast.tables.statistics import LATENCIES


@dataclass(frozen=True)
class Allowance:
    delays_s: Floats
    """For each flow, how much later its packets may be. It is 0 for the flows that need none."""
    why: str

    def _loses(self, answer: Answer, timescales: Timescales) -> Flags:
        """Return the flows whose buffers may not hold what arrives in that time."""
        fluid = timescales.fluid
        waits_s = answer.estimate("max_s").value - answer.estimate("min_s").value
        loses = np.zeros(len(answer), bool)
        for flow in np.flatnonzero(self.delays_s):
            loses[flow] = any(
                not waits_s[flow] + fluid.offered[link][queue] * self.delays_s[flow] <= buffer_s
                for link, queue in fluid.places[flow]
                if (buffer_s := timescales.queues[link, queue].buffer_s) < np.inf
            )
        return loses

    def added_to(self, answer: Answer, timescales: Timescales) -> Answer:
        """The answer needs the minimum and the maximum."""
        is_meant = self.delays_s > 0
        if not is_meant.any():
            return answer
        loses = self._loses(answer, timescales)
        is_unknown = np.isinf(self.delays_s) | loses

        def widened(name: str, own: Estimate) -> Estimate:
            low, high = own.sure
            if name == GOODPUT:
                low = np.where(is_meant, 0, low)
            elif name == "loss":
                high = np.where(loses, 1, high)
            elif name == "variance_s2":
                high = np.where(is_unknown, np.inf, (np.sqrt(high) + self.delays_s) ** 2)
            elif name in LATENCIES:
                high = np.where(is_unknown, np.inf, high + self.delays_s)
            else:
                high = np.where(is_meant, np.inf, high)
            why_high = np.where(is_unknown & (name != "max_s"), self.why, own.why_high)
            return replace(own.widened(Interval(low, high), self.why), why_high=why_high)

        statistics = {name: widened(name, own) for name, own in answer.statistics.items()}
        return replace(answer, statistics=statistics, saw_no_loss=answer.saw_no_loss & ~loses)
