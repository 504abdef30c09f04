"""Room in a simulation's sure ends for what its runs cannot have met."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from hopcast.answers.answer import Answer, Estimate, Interval
from hopcast.answers.slos import GOODPUT
from hopcast.base.arrays import Flags, Floats
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.simulate.timescales import Timescales
from hopcast.tables.statistics import LATENCIES


def _links_of_crowded_pools(network: Network, needs_s: list[dict[Place, float]]) -> set[int]:
    """Return the links of each shared buffer that may not hold what all its queues need at once.

    What transfers need is not known.
    """
    most_s: dict[Place, float] = defaultdict(float)
    for own in needs_s:
        for place, need_s in own.items():
            most_s[place] = np.fmax(most_s[place], need_s)
    room_bits = {node.name: node.most_shared_bits for node in network.nodes}
    crowded = set()
    for links in network.shared_buffer_links:
        needed_bits = sum(
            own_s * network.links[link].rate_bps for (link, _), own_s in most_s.items() if link in links
        )
        if network.transfer_flows or needed_bits > room_bits[network.links[links[0]].source]:
            crowded.update(links)
    return crowded


@dataclass(frozen=True)
class Allowance:
    delays_s: Floats
    """For each flow, how much later its packets may be. It is 0 for the flows that need none."""
    why: str
    bursts_s: Mapping[Place, float] = field(default_factory=dict)
    """By queue, the work that may arrive at once although the runs had it spread out."""

    @np.errstate(invalid="ignore")
    def _needs_s(self, answer: Answer, timescales: Timescales) -> list[dict[Place, float]]:
        """For each flow and each of its queues, return the most work there, with one of its packets."""
        fluid = timescales.fluid
        waits_s = answer.estimate("max_s").value - answer.estimate("min_s").value

        def need_s(flow: int, place: Place) -> float:
            link, queue = place
            arriving_s = fluid.offered[link][queue] * self.delays_s[flow] + self.bursts_s.get(place, 0.0)
            return float(waits_s[flow] + arriving_s + timescales.queues[place].service_s)

        return [{place: need_s(flow, place) for place in own} for flow, own in enumerate(fluid.places)]

    def _loses(self, answer: Answer, timescales: Timescales) -> Flags:
        """Return the flows whose buffers may not hold what arrives in that time."""
        needs_s = self._needs_s(answer, timescales)
        crowded = _links_of_crowded_pools(timescales.fluid.network, needs_s)
        loses = np.zeros(len(answer), bool)
        for flow in np.flatnonzero(self.delays_s):
            loses[flow] = any(
                place[0] in crowded or not need_s <= buffer_s
                for place, need_s in needs_s[flow].items()
                if (buffer_s := timescales.queues[place].buffer_s) < np.inf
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
