"""What each flow's latency and loss surely lie between, from the waits at the ports of its paths.

If the packet passes H ports, each of which keeps it beyond its scale times ln(H / e) with a chance of at most
e / H, then all together do so with a chance of at most e. That holds however the ports depend on each other.
"""

from functools import cached_property

import numpy as np

from hopcast.base.arrays import Flags, Floats, Ints
from hopcast.predict.short_cut.network_arrays import FlowArrays, LinkArrays
from hopcast.predict.short_cut.offered import Visits
from hopcast.predict.short_cut.port_waits import PortWaits
from hopcast.tables.statistics import QUANTILES


class PathEnds:
    """The arrays have an entry for each flow of a route table. An upper end holds for each of its paths."""

    def __init__(
        self, visits: Visits, flows: FlowArrays, links: LinkArrays, rates_bps: Floats, waits: PortWaits
    ) -> None:
        self._visits = visits
        self._table = visits.table
        self._flows = flows
        self._links = links
        self._waits = waits
        self._s_per_bit = (np.where(links.is_cut_through, 0, 1 / rates_bps) + links.delays_s_per_bit)[
            self._table.links
        ]
        self._first_node_s = flows.first_node_s[self._table.flows]
        self.is_split: Flags = flows.is_split[self._table.flows]

    def _at_steps(self, of_queues: Floats) -> Floats:
        return of_queues.ravel()[self._visits.places]

    def _idle_steps_s(self, padded_bits: Floats) -> Floats:
        return self._links.delays_s[self._table.links] + self._s_per_bit * self._visits.frame_bits(
            padded_bits
        )

    def _surely(self, values: Floats) -> Floats:
        """The sum for a split flow's average packet, and for any other flow on its best path."""
        return np.where(self.is_split, self._table.mean(values), self._table.least(values))

    @cached_property
    def _least_steps_s(self) -> Floats:
        return self._idle_steps_s(self._flows.smallest_bits)

    @cached_property
    def nearest_s(self) -> Floats:
        """What its smallest packet takes on its shortest path, if it meets no other."""
        return self._first_node_s + self._table.least(self._least_steps_s)

    @cached_property
    def farthest(self) -> tuple[Floats, Floats]:
        """The same on its longest path, and that path's share."""
        sums_s, shares = self._table.largest_with_share(self._least_steps_s)
        return self._first_node_s + sums_s, shares

    @cached_property
    def least_mean_s(self) -> Floats:
        return self._first_node_s + self._surely(self._idle_steps_s(self._flows.mean_bits))

    @cached_property
    def _fixed_s(self) -> Floats:
        steps_s = self._idle_steps_s(self._flows.largest_bits) + self._at_steps(self._waits.fixed_s)
        return self._first_node_s + self._table.largest(steps_s)

    @cached_property
    def scale_s(self) -> Floats:
        return self._table.largest(self._at_steps(self._waits.scale_s))

    @cached_property
    def _hops(self) -> Floats:
        return self._table.largest(np.ones(len(self._table.links))).clip(min=1)

    @cached_property
    def most_loss(self) -> Floats:
        losses = self._table.largest(self._at_steps(self._waits.most_loss)).clip(max=1)
        return np.where(np.isfinite(self.scale_s), losses, 1)

    @cached_property
    def least_loss(self) -> Floats:
        """Through overloads. A queue without a limit counts as losing all."""
        waits = self._waits
        losses = np.where(waits.is_unlimited & (waits.least_loss > 0), np.inf, waits.least_loss)
        return self._surely(self._at_steps(losses)).clip(max=1)

    @cached_property
    def busiest_links(self) -> Ints:
        """Of each flow's links, that which drops most, or else has the longest waits or the highest load."""
        waits = self._waits
        scales_s = waits.scale_s.clip(max=1e3)
        ranks = np.where(waits.scale_s < np.inf, scales_s, 1e3 + waits.loads.sum(axis=1, keepdims=True))
        at_steps = self._at_steps(ranks + 1e4 * (waits.least_loss > 0))
        highest = np.zeros(len(self._table.flows))
        np.maximum.at(highest, self._table.rows, at_steps)
        steps = np.flatnonzero(at_steps == highest[self._table.rows])[::-1]
        links = np.full(len(highest), -1)
        links[self._table.rows[steps]] = self._table.links[steps]
        return links

    @np.errstate(divide="ignore", invalid="ignore")
    def upper(self, name: str, lost: Floats | float = 0.0) -> Floats:
        """Of a statistic. A quantile counts the share `lost` as late."""
        if name in QUANTILES:
            left = 1 - QUANTILES[name] - lost
            return np.where(left > 0, self._fixed_s + self.scale_s * np.log(self._hops / left), np.inf)
        if name == "mean_s":
            waits_s = self._at_steps(self._waits.fixed_s + self._waits.scale_s)
            steps_s = self._idle_steps_s(self._flows.mean_bits) + waits_s
            return self._first_node_s + np.where(
                self.is_split, self._table.mean(steps_s), self._table.largest(steps_s)
            )
        if name == "min_s":
            return np.where(
                self.scale_s < np.inf, self._fixed_s + self.scale_s * np.log(2 * self._hops), np.inf
            )
        if name == "variance_s2":  # by Minkowski's inequality
            return (self._fixed_s - self.nearest_s + 2**0.5 * self.scale_s) ** 2
        return self.most_loss if name == "loss" else np.full(len(self.scale_s), np.inf)
