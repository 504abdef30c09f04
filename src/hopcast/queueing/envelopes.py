"""What each source never exceeds: a Poisson process, or a token bucket. Any other traffic has no limit."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.network import features
from hopcast.network.features import Coverage
from hopcast.network.flow import Flow
from hopcast.network.framing import ACKNOWLEDGEMENT_BITS
from hopcast.network.model import Network
from hopcast.network.traffic import Bursts, Cbr, Gamma, OnOff, Poisson, Trace
from hopcast.queueing.network_arrays import FlowArrays, Visits

COVERAGE = Coverage(
    features.DELAYS
    | features.FRAMINGS
    | features.QUEUES
    | features.EQUAL_PATHS
    | features.SHAPERS
    | features.CLOCKS  # a token bucket holds for every phase
    | features.CLOCK_ERROR
    | features.MULTICAST
    | features.schedulers("fifo", "sp", "wfq", "virtual-clock", "drr")
    | features.traffic_kinds("poisson", "cbr", "gamma", "on-off", "bursts", "trace")
    | features.FORWARDING
    | {"link.ecn", "link.ecn.*"}  # only TCP reacts to it, and that counts as having no limit
    | {"link.loss", "flow.size_mix", "flow.traffic.scale_s"}
)
# A shaper limits whatever traffic it is given.
_COVERAGE_OF_SHAPED = Coverage(COVERAGE.features | features.ANY_TRAFFIC)


class Envelope(NamedTuple):
    packets_per_s: float
    burst_packets: float = 0.0
    """0 for a Poisson process, and infinite for traffic without a limit."""
    counts_smallest: bool = False
    """Whether a bucket limits bits, and so counts in the flow's smallest packets, not its largest."""
    is_exact: bool = False
    """Whether it is that Poisson process itself, and so also sends no less."""


_NO_LIMIT = Envelope(1e-9, math.inf)
# What a multicast's further receivers add to a shared link. With 0, an infinite delay would give NaN.
_NEXT_TO_NOTHING = 1e-18


def envelope_of(flow: Flow) -> Envelope:
    smallest_bits = min(flow.sizes)[0]
    packets_per_s = flow.packets_per_s
    if (_COVERAGE_OF_SHAPED if flow.shaper else COVERAGE).lacks(flow):
        return _NO_LIMIT
    if flow.shaper:
        return Envelope(flow.shaper.rate_bps / smallest_bits, flow.shaper.burst_bits / smallest_bits, True)
    match flow.traffic:
        case Poisson():
            return Envelope(packets_per_s, is_exact=True)
        case Gamma(shape=shape) if shape >= 1:  # its hazard rate rises towards this rate
            return Envelope(shape * packets_per_s)
        case OnOff() as on_off:
            return Envelope(on_off.on_packets_per_s(packets_per_s))
        case Cbr():
            return Envelope(packets_per_s, 1.0)
        case Bursts(on_s=on_s, off_s=off_s):  # a burst may open a little before its gap is over
            return Envelope(packets_per_s * (1 + off_s / on_s), 2.0)
        case Trace() as trace:
            burst_bits = trace.burstiness(packets_per_s).backlog_s * flow.rate_bps + flow.largest_bits
            return Envelope(flow.rate_bps / smallest_bits, burst_bits / smallest_bits, True)
    return _NO_LIMIT


class Envelopes:
    """Of all flows, with what the bounds do not cover of each link."""

    def __init__(self, network: Network) -> None:
        columns = np.array([envelope_of(flow) for flow in network.flows], np.float64).T
        self.packets_per_s, self.burst_packets = columns[:2]
        self.counts_smallest, self.is_exact = columns[2:].astype(bool)
        self.is_poisson = self.burst_packets == 0
        self.has_no_limit: Flags = np.isinf(self.burst_packets)
        is_tcp = np.array([flow.is_tcp for flow in network.flows])
        self.is_unbiased = (self.is_exact | ~self.is_poisson) & ~is_tcp
        """Whether it sends at times that say nothing of how much Poisson traffic came before."""
        self.is_port_covered = np.array([not phrase for phrase in COVERAGE.lacks_at_ports(network)])
        self.is_flow_covered = np.array([not _COVERAGE_OF_SHAPED.lacks(flow) for flow in network.flows])
        """Apart from its traffic. Any other field may change its frames or its queue."""


class Amounts(NamedTuple):
    """How much traffic each step carries. A step may stand for that of several flows."""

    flows: Floats
    mean_packets_per_s: Floats
    most_packets_per_s: Floats
    """A split thins only Poisson traffic for sure, and a hash may send all of a flow here."""
    burst_packets: Floats
    """Without the traffic that has no limit."""
    hash_variance_per_s2: Floats
    largest_packets_per_s: Floats
    """Of one whole flow. All other fields add up over the flows."""

    @classmethod
    def of(cls, visits: Visits, envelopes: Envelopes) -> "Amounts":
        shares = visits.table.shares
        whole_per_s = visits.once(envelopes.packets_per_s[visits.flows], _NEXT_TO_NOTHING)
        mean_per_s = shares * whole_per_s
        is_thinned = envelopes.is_poisson[visits.flows] & ~visits.is_left_to_hash
        return cls(
            flows=np.ones(len(shares)),
            mean_packets_per_s=mean_per_s,
            most_packets_per_s=np.where(is_thinned, mean_per_s, whole_per_s),
            burst_packets=visits.once(
                np.where(envelopes.has_no_limit, 0, envelopes.burst_packets)[visits.flows]
            ),
            hash_variance_per_s2=mean_per_s * (whole_per_s - mean_per_s),
            largest_packets_per_s=visits.in_step(whole_per_s),
        )

    def merged(self, places: Ints, count: int) -> "Amounts":
        """Return the amounts of `count` steps, to which `places` assigns the present ones."""
        largest = np.zeros(count)
        np.maximum.at(largest, places, self.largest_packets_per_s)
        sums = Amounts(*(np.bincount(places, own, count).astype(np.float64) for own in self))
        return sums._replace(largest_packets_per_s=largest)

    def without(self, gone: "Amounts") -> "Amounts":
        """The largest rate does not shrink, which is the safe side."""
        left = Amounts(*((own - part).clip(min=0) for own, part in zip(self, gone, strict=True)))
        return left._replace(largest_packets_per_s=self.largest_packets_per_s)


class Streams:
    """The envelopes at each step of a route table, and the packet sizes at each port. Bits have framing."""

    @staticmethod
    def kinds(flows: FlowArrays, envelopes: Envelopes) -> list[Ints]:
        """Return all that is read of each flow, apart from its route and its `Amounts`."""
        flags = [flows.is_split, flows.is_tcp, envelopes.is_flow_covered, envelopes.has_no_limit]
        flags += [envelopes.is_poisson, envelopes.is_exact, envelopes.counts_smallest]
        return [flows.size_kinds, flows.classes, *(each.astype(np.int64) for each in flags)]

    def __init__(self, visits: Visits, envelopes: Envelopes, amounts: Amounts) -> None:
        self.visits = visits
        self.amounts = amounts
        flows = visits.of_flows
        links = visits.of_links
        table = visits.table
        self.is_port_covered = envelopes.is_port_covered.copy()
        self.is_port_covered[table.links[~envelopes.is_flow_covered[visits.flows]]] = False
        self.is_poisson = envelopes.is_poisson[visits.flows]
        self.is_exact = envelopes.is_exact[visits.flows] & ~visits.is_left_to_hash
        smallest_bits = visits.wire_bits(flows.smallest_bits)
        largest_bits = visits.wire_bits(flows.largest_bits)
        bucket_bits = np.where(envelopes.counts_smallest[visits.flows], smallest_bits, largest_bits)

        self.packet_bits = np.where(self.is_poisson, visits.wire_bits(flows.mean_bits), bucket_bits)
        self.square_bits2 = np.where(self.is_poisson, self.packet_bits**2 + visits.size_variances_bits2, 0)
        self.burst_packets = np.where(envelopes.has_no_limit[visits.flows], np.inf, amounts.burst_packets)

        is_tcp = flows.is_tcp[visits.flows]
        returns = links.reverses[table.links[is_tcp]]
        self.has_acknowledgements = np.zeros(links.shape, bool)
        self.has_acknowledgements.ravel()[visits.places_at(returns, visits.flows[is_tcp])] = True
        of_answers = np.where(self.has_acknowledgements.any(axis=1), links.acknowledgement_bits, 0)

        self.largest_bits: Floats = np.maximum(visits.largest(largest_bits).max(axis=1), of_answers)
        """By link."""
        self.most_packets_per_bit = visits.largest(1 / smallest_bits)
        """By queue."""
        inflations = visits.largest(smallest_bits / flows.least_unpadded_bits[visits.flows]).max(axis=1)
        self._most_inflations: Floats = np.maximum(inflations, of_answers / ACKNOWLEDGEMENT_BITS)
        self.main_feeders = self._main_feeders()
        """By link, the link over which most of its traffic comes, or -1."""
        feeders = self.main_feeders[table.links]
        self.is_main = (feeders >= 0) & (table.feeders == feeders) & ~visits.is_left_to_hash

    @np.errstate(invalid="ignore")
    def full_buffers_s(self, rates_bps: Floats) -> tuple[Floats, Floats]:
        """Return the least and the most time that each queue's full buffer takes to send.

        A buffer counts no framing, so small packets take longest for each bit that it counts.
        """
        links = self.visits.of_links
        largest_bits = self.largest_bits[:, None]
        framing_bits = (links.overhead_bits + links.gap_bits)[:, None]
        least_inflations = largest_bits / np.maximum(largest_bits - framing_bits, 1)
        least_bits = np.fmin(
            (links.buffer_packets - 1) / np.maximum(self.most_packets_per_bit, 1e-300),
            links.buffer_bits * least_inflations - 2 * largest_bits,
        )
        most_bits = np.fmin(
            links.buffer_packets * largest_bits,
            links.buffer_bits * self._most_inflations[:, None] + largest_bits,
        )
        return least_bits / rates_bps, np.nan_to_num(most_bits, posinf=np.inf) / rates_bps

    def _main_feeders(self) -> Ints:
        """Only a link with the same frames counts, so that a bit there is a bit here."""
        links = self.visits.of_links
        table = self.visits.table
        is_fed = table.feeders >= 0
        rates_bps = self.amounts.mean_packets_per_s * self.packet_bits
        weights = np.where(np.isinf(self.burst_packets), 1e18 * self.amounts.flows, rates_bps)
        size = links.shape[0]
        places, pairs = pd.factorize(table.links[is_fed] * size + table.feeders[is_fed], sort=True)
        fed, feeding = np.divmod(pairs[np.argsort(np.bincount(places, weights[is_fed]))], size)
        feeders = np.full(size, -1)
        feeders[fed] = feeding
        is_alike = (links.framings == links.framings[feeders]) & links.is_ideal & links.is_ideal[feeders]
        is_alike &= links.overhead_bits == links.overhead_bits[feeders]
        return np.where(is_alike & links.is_fifo & self.is_port_covered[feeders], feeders, -1)
