"""What leaves a FIFO port that is full, or nearly so. Its delay has no useful bound, but its pace has.

A port bunches traffic only as far as its delay falls, and that happens only while less arrives than it sends.
So if Poisson traffic surely brings it a load r, then what leaves it within a time t had arrived within
(t + slack) / r. Likewise, what arrived within t leaves within t times its load, plus a slack.
"""

from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.queueing.envelopes import Streams
from hopcast.queueing.port_delays import Arrivals, Ports

FULL_LOAD = 0.98
# The slack covers the traffic's swings beyond this share of its load.
MARGIN = 0.05
# A port with less sure load would speed its traffic up by too much to be of use.
LEAST_SURE_LOAD = 0.5
MOST_FULL_PORTS = 30


@dataclass(frozen=True)
class FullPorts:
    is_full: Flags
    """By queue."""
    speed_ups: Floats
    """For each step, by what factor the full ports before it can have raised its flow's rate."""
    groups: Floats
    """For each link, in how many ways its flows can have passed full ports. Each way has its own delay."""
    most_loads: Floats
    """By queue, with the margin."""
    sure_loads: Floats
    """For each step, the load that it surely brings."""

    @classmethod
    def of(cls, streams: Streams, step_loads: Floats) -> "FullPorts | None":
        """`step_loads` has the share of its link that each step's envelope takes."""
        visits = streams.visits
        table = visits.table
        links = visits.of_links
        loads = visits.summed(step_loads)
        is_plain = links.is_fifo & links.is_ideal & streams.is_port_covered
        is_full = is_plain[:, None] & (loads > FULL_LOAD)
        if not is_full.any() or is_full.sum() > MOST_FULL_PORTS:
            return None

        # One full port can speed up what reaches the next, so leave room for that. `slacks_s` checks it.
        most_loads = np.maximum((1 + 3 * MARGIN) * loads, 1)
        loses = (is_full & ~links.is_unlimited) | (links.losses[:, None] > 0)
        slow_downs = np.where(loses, np.inf, np.where(is_full, most_loads, 1))
        sure_loads = np.where(streams.is_exact, step_loads, 0) / _products_before(streams, slow_downs)
        paces = (1 - MARGIN) * visits.summed(sure_loads)
        is_full &= paces >= LEAST_SURE_LOAD

        passed = np.zeros(links.shape[0])
        for link in np.flatnonzero(is_full.any(axis=1)):
            has_passed = table.largest_before((table.links == link).astype(np.float64)) > 0
            passed[np.unique(table.links[has_passed])] += 1
        speed_ups = _products_before(streams, 1 / np.where(is_full, paces.clip(max=1), 1))
        return cls(is_full, speed_ups, 2.0 ** passed[:, None], most_loads, sure_loads)

    @np.errstate(divide="ignore", invalid="ignore")
    def slacks_s(
        self, streams: Streams, ports: Ports, arrivals: Arrivals, spreads_s: Floats, may_drop: Flags
    ) -> Floats:
        """Return the slack of each full port. The other arguments are by queue."""
        visits = streams.visits
        links = visits.of_links
        rising_s = ports.backlog_s(arrivals, self.most_loads - arrivals.load)

        lacking_s = visits.table.largest_before(visits.at_steps(np.where(may_drop, np.inf, spreads_s)))
        nominal_loads = self.sure_loads * _products_before(
            streams, np.where(self.is_full, self.most_loads, 1)
        )
        late_s = visits.summed(np.where(self.sure_loads > 0, nominal_loads * lacking_s, 0))
        sure_loads = visits.summed(self.sure_loads)
        sure = Arrivals(sure_loads, arrivals.squares_s, late_s, arrivals.late_squares_s2)
        falling_s = ports.backlog_s(sure, sure_loads - np.minimum((1 - MARGIN) * sure_loads, 1))

        # While it drops packets its buffer is full, and the delay of that depends on the sizes in it.
        shortest_s, longest_s = streams.full_buffers_s(ports.rates_bps)
        by_sizes_s = np.where(links.is_unlimited, 0, longest_s - shortest_s)
        return np.maximum(rising_s, falling_s + by_sizes_s) + ports.largest_s


def _products_before(streams: Streams, factors: Floats) -> Floats:
    """For each step, return the largest product of the queues' factors on the way to it."""
    visits = streams.visits
    return np.exp(visits.table.largest_before(visits.at_steps(np.log(factors))))
