"""Room in the intervals for what the start of bulk TCP leaves in a run, even after its warm-up.

Flows with different round trips start with like shares of a link, and drift to their own over many cycles
of the sawtooth. All runs err to the same side, so their spread does not show it. The error is worth a part
of one cycle, and so counts for less in a longer run. `benchmarks/tcp_cycles.py` tests these parts.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hopcast.answers.answer import Interval
from hopcast.answers.slos import GOODPUT
from hopcast.base.arrays import Floats
from hopcast.network.cones import Cones
from hopcast.network.scheduling import Place
from hopcast.network.tcp_load import is_greedy, payload_bits, slowest_segment_s
from hopcast.predict.simulation.sample import Sample
from hopcast.simulate.timescales import Timescales
from hopcast.tables.statistics import QUANTILES

# The error of a run that counts one cycle, as a share of the wait and of the goodput.
WAIT_ERROR = 0.15
SHARED_GOODPUT_ERROR = 0.5
LONE_GOODPUT_ERROR = 0.05
# Above 0, so that the endless wait of lost packets stays endless.
_LEAST_FACTOR = 1e-9


@dataclass(frozen=True)
class TcpStart:
    """The arrays are by flow, and are 0 for one that no sawtooth reaches."""

    cycles_s: Floats
    """The longest sawtooth that can delay it."""
    goodput_errors: Floats
    most_goodputs_bps: Floats
    """What its slowest link can carry."""

    @classmethod
    def of(cls, timescales: Timescales) -> "TcpStart | None":
        """Return None if no TCP flow has a sawtooth. One that its application holds back has none."""
        fluid = timescales.fluid
        network = fluid.network
        longest_s: dict[Place, float] = defaultdict(float)
        goodput_errors = np.zeros(len(network.flows))
        most_bps = np.zeros(len(network.flows))
        for flow, sawtooth in timescales.sawteeth.items():
            if is_greedy(network, flow):
                goodput_errors[flow] = LONE_GOODPUT_ERROR if sawtooth.is_alone else SHARED_GOODPUT_ERROR
                most_bps[flow] = payload_bits(network, flow) / slowest_segment_s(network, flow)
                for place in fluid.places[flow]:
                    longest_s[place] = max(longest_s[place], sawtooth.cycle_s)
        if not longest_s:
            return None
        return cls(Cones(network).largest_of_rivals(longest_s), goodput_errors, most_bps)

    def widened(self, name: str, ends: Interval, sample: Sample) -> Interval:
        """Return the interval of this statistic with that room. Latencies lack their fixed delays."""
        share_of_run = self.cycles_s * sample.runs / sample.duration_s
        less = np.maximum(1 - WAIT_ERROR * share_of_run, _LEAST_FACTOR)
        more = 1 + WAIT_ERROR * share_of_run
        if name == GOODPUT:
            error = self.goodput_errors * share_of_run
            high_bps = np.minimum(ends.high * (1 + error), np.maximum(ends.high, self.most_goodputs_bps))
            return Interval(ends.low * np.maximum(1 - error, 0), high_bps)
        if name == "variance_s2":
            return Interval(ends.low * less**2, ends.high * more**2)
        if name in ("mean_s", *QUANTILES):
            least_s = sample.least_s
            has_cycle = self.cycles_s > 0
            return Interval(
                np.where(has_cycle, least_s + (ends.low - least_s) * less, ends.low),
                np.where(has_cycle, least_s + (ends.high - least_s) * more, ends.high),
            )
        return ends
