"""A port as the search sees it: what its other traffic needs, and the slots that frames have taken."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hopcast.base.arrays import Ints
from hopcast.base.units import PS_PER_S
from hopcast.network.equal_paths import in_parts
from hopcast.network.link import Link
from hopcast.network.model import Network
from hopcast.schedule.placement.stated_gates import StatedGates
from hopcast.schedule.streams import slope_bps

# Devices count in nanoseconds, so the times that the search adds are whole ones.
TICK_PS = 1000
# The columns of a table of slots. `timing.Slot` explains the times.
STREAM, PORT, QUEUE, PERIOD, ENTERS, OPENS, STARTS, ENDS = range(8)
NO_SLOTS: Ints = np.empty((0, 8), np.int64)
# A window and the time between two windows take an entry each, and the list's end may cut one in two.
LEAST_ENTRIES = 3
# Linux refuses an entry that is shorter than this takes to send.
_SHORTEST_ENTRY_BITS = 60 * 8


def ticks_up(time_s: float) -> int:
    return -(-round(time_s * PS_PER_S) // TICK_PS) * TICK_PS


def ticks_down(time_s: float) -> int:
    return round(time_s * PS_PER_S) // TICK_PS * TICK_PS


@dataclass
class Others:
    """The traffic at a port that gets no slots."""

    flows: list[str] = field(default_factory=list)
    queues: set[int] = field(default_factory=set)
    largest_ps: int = 0
    smallest_ps: float = math.inf
    load: float = 0.0
    """Without TCP connections, which take what is left."""


@dataclass
class Port:
    index: int
    link: Link
    others: Others
    keeps_gates: bool
    """Whether a gate list that its link has must stay."""
    slots: Ints = field(default_factory=NO_SLOTS.copy)
    load: float = 0.0
    """The share of the time that its slots take."""
    wanted_room: float = 0.0
    """The share of the time that its gate list must leave to the other traffic."""
    _stated: dict[int, StatedGates] = field(default_factory=dict)
    _refusals: dict[int, str | None] = field(default_factory=dict)

    @property
    def total_load(self) -> float:
        return self.load + self.others.load

    @cached_property
    def gap_ps(self) -> int:
        return ticks_up(self.link.gap_bits / self.link.rate_bps)

    @cached_property
    def shortest_entry_ps(self) -> int:
        return ticks_up(_SHORTEST_ENTRY_BITS / self.link.rate_bps)

    @cached_property
    def takes_gates(self) -> bool:
        """Whether the search may write its gate list."""
        link = self.link
        if link.scheduler != "sp" or (link.gates and self.keeps_gates):
            return False
        return link.max_gate_entries is None or link.max_gate_entries >= LEAST_ENTRIES

    @cached_property
    def is_stated(self) -> bool:
        """Whether frames must make do with the gates that it has, or with none, beside other traffic."""
        return not self.takes_gates and bool(self.link.gates or self.others.queues)

    def stated_gates(self, queue: int) -> StatedGates:
        if queue not in self._stated:
            rivals = self.others.queues if self.keeps_gates or not self.takes_gates else set()
            self._stated[queue] = StatedGates(
                self.link.gates, queue, rivals, self.others.largest_ps, self.gap_ps
            )
        return self._stated[queue]

    def refusal(self, traffic_class: int) -> str | None:
        """Return why it cannot isolate frames of this class, as a clause."""
        if traffic_class not in self._refusals:
            self._refusals[traffic_class] = self._find_refusal(traffic_class)
        return self._refusals[traffic_class]

    def _find_refusal(self, traffic_class: int) -> str | None:
        link = self.link
        queue = link.queue_of(traffic_class)
        if queue is None:
            return "it has no queue for their class"
        if queue in self.others.queues:
            return "they share their queue with traffic that has no windows"
        if slope_bps(link, queue):
            return "their queue has an idle slope"
        if self.others.queues and link.scheduler != "sp":
            return f"its scheduler is {link.scheduler}, and gates need sp"
        return None


def ports_of(network: Network, gated: Collection[str], keeps_gates: bool) -> list[Port]:
    network = in_parts(network)
    others = [Others() for _ in network.links]

    def add(index: int, queue: int | None, smallest_bits: float, largest_bits: float, load: float) -> None:
        rate_bps = network.links[index].rate_bps
        own = others[index]
        own.queues.add(queue or 0)
        own.largest_ps = max(own.largest_ps, ticks_up(largest_bits / rate_bps))
        own.smallest_ps = min(own.smallest_ps, ticks_down(smallest_bits / rate_bps))
        own.load += load

    for number, (flow, route) in enumerate(zip(network.flows, network.own_routes, strict=True)):
        if flow.name in gated:
            continue
        for index in route:
            link = network.links[index]
            smallest_bits = link.frame_bits(min(flow.sizes)[0])
            load = 0.0 if flow.is_tcp else link.utilisation_by(flow)
            add(index, link.queue_of(flow.traffic_class), smallest_bits, link.largest_frame_bits(flow), load)
            others[index].flows.append((flow.whole or flow).name)
        for index in network.return_routes.get(number, ()):
            link = network.links[index]
            bits = link.acknowledgement_frame_bits
            add(index, link.queue_of(flow.traffic_class), bits, bits, 0.0)
    return [Port(index, link, others[index], keeps_gates) for index, link in enumerate(network.links)]
