"""What flows offer to each queue. It adds up over flows, so a failure only redoes those that it moves."""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.base.errors import HopcastError
from hopcast.network.framing import FRAMES
from hopcast.network.model import Network
from hopcast.predict.short_cut.network_arrays import FlowArrays, LinkArrays
from hopcast.predict.short_cut.route_table import RouteTable

# Collisions of hashed flows on a link are covered unless they are rarer than this.
RAREST_COLLISION = 1e-4
_CERTAIN = 1 - 1e-9


class Visits:
    """The steps of a route table, each with what its flow's packets are on its link."""

    def __init__(self, table: RouteTable, flows: FlowArrays, links: LinkArrays) -> None:
        self.table = table
        self.flows: Ints = table.flows[table.rows]
        self._of_flows = flows
        self._of_links = links
        self.places: Ints = table.links
        """Each step's queue, as its link times the number of queues plus its own number."""
        if links.queue_count > 1:
            self.places = (
                table.links * links.queue_count + links.queues[table.links, flows.classes[self.flows]]
            )
        self._sizes = flows.size_kinds[self.flows] * len(FRAMES) + links.framings[table.links]

    def check_queues(self, network: Network) -> None:
        lacking = self._of_links.lacks_queue[self.table.links, self._of_flows.classes[self.flows]]
        for step in np.flatnonzero(lacking)[:1]:
            flow = network.flows[self.flows[step]]
            link = network.links[self.table.links[step]]
            raise HopcastError(
                f"{network.name}: flow {flow.name} may take link {link.name}, "
                f"which has no queue for its class {flow.traffic_class} (classes count from 0)"
            )

    def frame_bits(self, padded_bits: Floats) -> Floats:
        """Of one of the sizes in `FlowArrays`."""
        return padded_bits[self._sizes] + self._of_links.overhead_bits[self.table.links]

    def wire_bits(self, padded_bits: Floats) -> Floats:
        return self.frame_bits(padded_bits) + self._of_links.gap_bits[self.table.links]

    @cached_property
    def size_variances_bits2(self) -> Floats:
        return (self._of_flows.square_bits2 - self._of_flows.mean_bits**2).clip(min=0)[self._sizes]

    @cached_property
    def is_left_to_hash(self) -> Flags:
        return ~self._of_flows.is_split[self.flows] & (self.table.shares < _CERTAIN)


@dataclass(frozen=True)
class Offered:
    """By queue, in bits with framing. A hashed flow counts with its chance, unless a field says otherwise."""

    mean_bps: Floats
    certain_bps: Floats
    """Without the flows that a hash may send elsewhere."""
    absent_bps: Floats
    """What `mean_bps` would grow by if all hashed flows came here."""
    peaks: Floats
    """[(packets, bits, squared bits) a second, links, queues], with every flow at its peak rate."""
    absent_peaks: Floats
    """Likewise what that would grow by."""
    hash_variance_bps2: Floats
    uncovered_flows: Floats
    """How many flows, or flows of acknowledgements, may come here for which the short cut has no model."""
    largest_bits: Floats
    largest_hashed_bps: Floats

    @classmethod
    def of(cls, visits: Visits, flows: FlowArrays, links: LinkArrays) -> "Offered":
        shape = links.shares.shape
        shares = visits.table.shares
        is_open = visits.is_left_to_hash

        def summed(values: Floats) -> Floats:
            return np.bincount(visits.places, values, math.prod(shape)).reshape(shape).astype(np.float64)

        def largest(values: Floats) -> Floats:
            found = np.zeros(math.prod(shape))
            np.maximum.at(found, visits.places, values)
            return found.reshape(shape)

        bits = visits.wire_bits(flows.mean_bits)
        rates_bps = flows.packets_per_s[visits.flows] * bits
        peak_per_s = (flows.packets_per_s * flows.peak_factors)[visits.flows]
        moments = [peak_per_s, peak_per_s * bits, peak_per_s * (bits**2 + visits.size_variances_bits2)]
        uncovered = summed((~flows.is_covered[visits.flows]).astype(np.float64))
        np.add.at(uncovered, links.reverses[visits.table.links[flows.is_tcp[visits.flows]]], 1)
        return cls(
            mean_bps=summed(shares * rates_bps),
            certain_bps=summed(shares * rates_bps * ~is_open),
            absent_bps=summed((1 - shares) * rates_bps * is_open),
            peaks=np.array([summed(shares * moment) for moment in moments]),
            absent_peaks=np.array([summed((1 - shares) * moment * is_open) for moment in moments]),
            hash_variance_bps2=summed(shares * (1 - shares) * moments[1] ** 2 * is_open),
            uncovered_flows=uncovered,
            largest_bits=largest(visits.wire_bits(flows.largest_bits)),
            largest_hashed_bps=largest(moments[1] * is_open),
        )

    def with_moved(self, before: "Offered", after: "Offered") -> "Offered":
        """After some flows have moved. The largest values do not shrink, which errs to the safe side."""
        values = {}
        for name in (field.name for field in fields(self)):
            own, old, new = (getattr(each, name) for each in (self, before, after))
            left = np.where(own - old > 1e-12 * own, own - old, 0)  # rounding must leave nothing behind
            values[name] = np.maximum(own, new) if name.startswith("largest") else left + new
        return Offered(**values)

    @cached_property
    def hash_margin_bps(self) -> Floats:
        """How far the hashes move a queue's traffic from its mean, by Bernstein's inequality."""
        rarity = -math.log(RAREST_COLLISION)
        return np.sqrt(2 * rarity * self.hash_variance_bps2) + 2 / 3 * rarity * self.largest_hashed_bps

    @cached_property
    def collision_share(self) -> Floats:
        """How much of `absent_peaks` a collision brings."""
        absent_bps = self.absent_peaks[1]
        return np.minimum(self.hash_margin_bps, absent_bps) / np.where(absent_bps > 0, absent_bps, 1)

    @property
    def crowded_peaks(self) -> Floats:
        return self.peaks + self.collision_share * self.absent_peaks

    @property
    def crowded_bps(self) -> Floats:
        return self.mean_bps + self.collision_share * self.absent_bps

    @property
    def least_bps(self) -> Floats:
        return np.maximum(self.certain_bps, self.mean_bps - self.hash_margin_bps)
