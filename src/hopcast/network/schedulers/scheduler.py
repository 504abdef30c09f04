"""What a scheduler says of itself. Each default is the safe answer for a scheduler that gives none."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from hopcast.network.gates import GateEntry
from hopcast.network.keys import Key
from hopcast.network.schedulers import queues
from hopcast.network.window_shares import WindowShares


@dataclass(frozen=True)
class Discipline:
    """What a port does in the engine: three `inlined` functions. `port` has its settings, `now` its state."""

    enqueue: Callable[..., Any]
    """Of (engine, port, now, row, time). It takes a packet that was admitted, and says what became of it.

    That is `DROPPED`, `QUEUED`, `STRAIGHT` if the idle port is to send it at once, or `BOOKED` if it is to be
    sent at `free_ps`, whatever else arrives.
    """
    select: Callable[..., Any] = queues.select_lowest_tag
    """Of (engine, port, now, time). It takes out the packet to send, or returns `NONE` to stay idle.

    It is asked only while the link is free and a packet waits.
    """
    next_wake: Callable[..., Any] = queues.wake_when_free
    """Of (engine, port, now). It returns the earliest time at which `select` has a packet, or `NEVER`."""
    queue_fields: tuple[tuple[str, str], ...] = ()
    """What it adds to each queue's state, as numpy's names and types. They start at 0."""
    admits_itself: bool = False
    """Whether `enqueue` keeps to the buffer by rules of its own. Otherwise it gets only packets that fit."""
    is_usual: bool = False
    """The event loop has a version for the usual ones only, so that most networks pay nothing for others."""


class Port(Protocol):
    """What a scheduler reads of its `Link`."""

    @property
    def rate_bps(self) -> float: ...
    @property
    def weights(self) -> list[float]: ...
    @property
    def idle_slopes_bps(self) -> tuple[float, ...]: ...
    @property
    def gates(self) -> tuple[GateEntry, ...]: ...
    @property
    def window_shares(self) -> WindowShares: ...
    @property
    def scheduler_settings(self) -> tuple[tuple[str, float], ...]: ...


class Scheduler(ABC):
    name: ClassVar[str]
    """In files and tables."""
    discipline: ClassVar[Discipline]

    # What a file may say of it.
    has_classes: ClassVar[bool] = False
    is_weighted: ClassVar[bool] = False
    takes_idle_slopes: ClassVar[bool] = False
    quantum_bits: ClassVar[float | None] = None
    """Its default, if it has a quantum."""
    buffer_packets: ClassVar[int | None] = None
    """Its default, if that is not unlimited."""
    keys: ClassVar[tuple[Key, ...]] = ()
    """Further numbers. Each is in `scheduler_settings` and in the engine's `port`, under its `field`."""

    # What others may assume of it.
    never_idles: ClassVar[bool] = False
    """Whether it sends whenever a packet waits."""
    keeps_order: ClassVar[bool] = False
    """Whether all packets leave in the order of their arrival."""
    has_priorities: ClassVar[bool] = False
    """Whether a later queue can delay an earlier one only by the packet that is being sent."""
    is_fair_to_flows: ClassVar[bool] = False
    """Whether under an overload only the heaviest flows of a queue lose packets."""
    reacts_to_backlog: ClassVar[bool] = True
    """Whether a backlog changes what it does later, so that a run must not start with one."""
    usual_backlog_s: ClassVar[float] = math.inf
    """What TCP builds up in it, if that is less than a full buffer."""

    @abstractmethod
    def served_shares(self, port: Port, offered: Sequence[float]) -> list[float]:
        """Return the share of the link that each queue gets, when it asks for the shares `offered`."""

    @abstractmethod
    def cycle_s(self, port: Port) -> float:
        """Return how long a run must last to see all that it does by the clock or by chance, such as a pause.

        That is 0 if it only answers to its packets.
        """

    def most_share(self, port: Port, queue: int) -> float:
        """Return the share of the link that a queue may use when all others are empty."""
        alone = [math.inf if number == queue else 0.0 for number in range(len(port.weights))]
        return self.served_shares(port, alone)[queue]

    def overload_settling_s(self, excess_packets_per_s: float) -> float:
        """Return how long it takes to drop this many packets a second, where it drops before it is full."""
        return 0.0


class WorkConserving(Scheduler):
    """A scheduler that never idles. It divides its link by weight, or else in the order of its queues."""

    never_idles = True
    reacts_to_backlog = False

    def served_shares(self, port: Port, offered: Sequence[float]) -> list[float]:
        if self.is_weighted:
            return fair_shares(offered, port.weights)
        return shares_in_order(offered, [1.0] * len(offered))

    def cycle_s(self, port: Port) -> float:
        return 0.0

    def most_share(self, port: Port, queue: int) -> float:
        return 1.0


def shares_in_order(offered: Sequence[float], most_shares: Sequence[float]) -> list[float]:
    """Each queue in turn gets what it asks for, as far as its limit and the rest of the link allow."""
    served = []
    left = 1.0
    for asked, most in zip(offered, most_shares, strict=True):
        served.append(min(asked, left, most))
        left -= served[-1]
    return served


def fair_shares(offered: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Those that ask for less than their share of a link get it, and the others divide the rest."""
    served = [0.0] * len(offered)
    left = 1.0
    waiting = sorted(range(len(offered)), key=lambda each: offered[each] / weights[each])
    for place, each in enumerate(waiting):
        served[each] = min(offered[each], left * weights[each] / sum(weights[k] for k in waiting[place:]))
        left -= served[each]
    return served
