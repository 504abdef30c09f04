"""The longest that a packet stays at each port, given what reaches that port.

Traffic counts as the time that the port takes to send it. Poisson traffic with a load r, whose squared packet
times add up to v in a second and are at most L each, brings more than (r + s) t + R (v / 2s + L / 3) within
some time t before a given packet with a chance of at most exp(-R). That is Kingman's martingale with
Bernstein's inequality, and it holds for any spare share s. So such traffic is a token bucket too, but for
one packet in 10^15.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Flags, Floats
from hopcast.queueing.network_arrays import LinkArrays

RARITY = math.log(1e15)
# The shares of a port's spare capacity that are tried for each trade between a rate and a burst.
_FOR_MAIN_FEEDER = (0.5, 0.9)
_FOR_PASSING = (0.5, 0.95)


@dataclass(frozen=True)
class Arrivals:
    """Each array is [links, queues]."""

    load: Floats
    squares_s: Floats
    """Of its Poisson traffic."""
    burst_s: Floats
    """That of its token buckets, and what the ports before have held back."""
    late_squares_s2: Floats
    """The `squares_s` of each flow, times how long those ports can have held it back."""

    def __add__(self, other: "Arrivals") -> "Arrivals":
        return Arrivals(*(own + vars(other)[name] for name, own in vars(self).items()))

    def part(self, share: Floats) -> "Arrivals":
        burst_s = np.where(share > 0, share * self.burst_s, 0)
        late_squares_s2 = np.where(share > 0, share**2 * self.late_squares_s2, 0)
        return Arrivals(share * self.load, share**2 * self.squares_s, burst_s, late_squares_s2)


@dataclass(frozen=True)
class Ports:
    """Each array is [links, 1], or [links, queues]."""

    links: LinkArrays
    rates_bps: Floats
    largest_s: Floats
    feeder_ratios: Floats
    """The rate of its main feeder, over its own."""
    rarities: Floats
    """`RARITY` for each group of Poisson flows that may be shifted against the others without limit."""

    @np.errstate(divide="ignore", invalid="ignore")
    def backlog_s(self, traffic: Arrivals, spare: Floats) -> Floats:
        """Return the most that the traffic gets ahead of its load plus this spare share."""
        # The spare share has to be granted for the time that it was held back too, so less of it may be best.
        used = np.fmin(spare, traffic.squares_s * np.sqrt(self.rarities / (2 * traffic.late_squares_s2)))
        of_poisson_s = self.rarities * (traffic.squares_s / (2 * used) + self.largest_s / 3) + self.largest_s
        of_poisson_s += np.nan_to_num(used * traffic.late_squares_s2 / traffic.squares_s, posinf=np.inf)
        backlog_s = traffic.burst_s + np.where(traffic.squares_s > 0, of_poisson_s, 0)
        return np.where(spare >= 0, backlog_s, np.inf)

    def _fifo_s(self, main: Arrivals, others: Arrivals) -> Floats:
        """The main feeder's traffic also keeps to that link's rate, and so to any mix of the two limits."""
        spare = 1 - main.load - others.load
        whole_mix = spare / np.maximum(self.feeder_ratios - main.load, 1e-12)
        delays_s = self.backlog_s(main + others, spare)
        for mix in (*(np.clip(share * whole_mix, 0, 1) for share in _FOR_MAIN_FEEDER), np.ones(spare.shape)):
            rest = main.part(1 - mix) + others
            mixed_s = self.backlog_s(rest, 1 - rest.load - mix * self.feeder_ratios) + mix * self.largest_s
            delays_s = np.fmin(delays_s, mixed_s)
        return delays_s

    @cached_property
    def _may_pass(self) -> Flags:
        """[links, queues, queues]: whether the packets of the last axis may pass those of the middle one."""
        numbers = np.arange(self.links.queue_count)
        is_higher = numbers < numbers[:, None]
        return np.where(self.links.is_priority[:, None, None], is_higher, numbers != numbers[:, None])

    def _behind_others_s(self, own: Arrivals) -> Floats:
        """A packet waits for one that is being sent, for its own queue, and for all that may pass it."""
        passing = Arrivals(
            *(np.where(self._may_pass, each[:, None], 0).sum(axis=2) for each in vars(own).values())
        )
        both = own + passing
        passing_share = passing.squares_s / np.maximum(both.squares_s, 1e-300)
        delays_s = np.full(own.load.shape, np.inf)
        for share in _FOR_PASSING:
            spare = share * (1 - both.load)
            left = (1 - passing.load - passing_share * spare).clip(min=0)
            delays_s = np.fmin(delays_s, (self.backlog_s(both, spare) + self.largest_s) / left)
        return delays_s

    def _by_own_share_s(self, own: Arrivals) -> Floats:
        """A weighted queue gets its share, after at most a round and a packet of each queue."""
        shares = np.maximum(self.links.shares, 1e-12)
        round_s = self.links.round_bits[:, None] / self.rates_bps + self.links.queue_count * self.largest_s
        return self.backlog_s(own, shares - own.load) / shares + round_s * (1 + 1 / shares)

    @np.errstate(divide="ignore", invalid="ignore")
    def delays_s(self, main: Arrivals, others: Arrivals) -> Floats:
        """Return, for each queue, the longest time from a packet's arrival until the gap after it ends."""
        delays_s = self._fifo_s(main, others)
        if self.links.is_fifo.all():
            return delays_s
        own = main + others
        by_priority_s = self._behind_others_s(own)
        by_weight_s = np.fmin(by_priority_s, self._by_own_share_s(own))
        with_classes_s = np.where(self.links.is_priority[:, None], by_priority_s, by_weight_s)
        return np.where(self.links.is_fifo[:, None], delays_s, with_classes_s)
