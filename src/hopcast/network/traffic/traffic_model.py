"""What a traffic model says of itself. Each default is the safe answer for a model that gives none."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hopcast.network.keys import Key
from hopcast.network.traffic.source import Start


@dataclass(frozen=True)
class Burstiness:
    """How far a flow is from an even one."""

    dispersion: float
    """The variance of the number of packets in a long time, over its mean."""
    memory_s: float = 0.0
    """For how long its packet rate stays high or low."""
    duty: float = 1.0
    """The share of the time in which it sends."""
    cycle_s: float = 0.0
    """After how long its bursts repeat, if they do."""
    backlog_s: float = 0.0
    """How far such a cycle gets ahead of an even flow."""
    peak_factor: float = 1.0
    """Its highest rate over a few packets, over its mean rate, where that is more than the duty implies."""


class TokenBucket(NamedTuple):
    rate_bps: float
    burst_bits: float


class Traffic(ABC):
    """When a flow sends its packets. A model is a frozen dataclass; the mean packet rate is its flow's."""

    kind: ClassVar[str]
    """Its name in files and tables."""
    keys: ClassVar[tuple[Key, ...]] = ()
    """What a file may say of it. Each sets a field of the dataclass."""
    has_pattern: ClassVar[bool] = False
    """Whether it repeats one pattern of bursts."""
    has_equal_gaps: ClassVar[bool] = False
    has_own_sizes: ClassVar[bool] = False
    """Whether it sets each packet's size itself. Otherwise the size is drawn from the flow's mix."""

    source_fields: ClassVar[tuple[tuple[str, str], ...]] = ()
    """What it keeps in its source's record besides `source.COMMON_FIELDS`, as numpy's names and types."""
    next_packet: ClassVar[Any]
    """An `inlined` function of (source, tables, state), which returns a `source.NextPacket`."""

    @abstractmethod
    def start(self, source: np.void, start: Start) -> None:
        """Set the source's record up, in a random state of the model's long run."""

    @abstractmethod
    def burstiness(self, packets_per_s: float) -> Burstiness:
        """The warm-up of a run and the width of its intervals rest on this, so it must not be too low."""

    def scaled(self, factor: float) -> Self:
        """Return the traffic of a flow with this many times the rate."""
        return self

    def own_packets_per_s(self) -> float | None:
        """Return the packet rate that it sets in place of its flow's rate, if it does."""
        return None

    def bucket(self, packets_per_s: float, largest_bits: int) -> TokenBucket | None:
        """Return a token bucket that it never exceeds. Without one, its flow needs a shaper to be bounded."""
        return None

    def longest_wait_s(self, packets_per_s: float, largest_bits: int, shaper: TokenBucket) -> float:
        """Return the worst wait in a shaper that keeps up in the long run. Up to 0 stands for no wait."""
        return math.inf

    def collision_s(self, packets_per_s: float, service_s: float) -> float:
        """Return for how long two such flows keep colliding, where their gaps are random but nearly equal."""
        return 0.0


class Clocked(Traffic):
    """Traffic that repeats itself exactly. It takes an `offset` and a `clock`, and otherwise runs free.

    Its `next_packet` follows the lag of `source.tick`, and passes each gap through `source.untied`.
    """

    offset_s: float | None
    """When its first packet leaves, on its flow's clock."""

    @property
    def keeps_phase(self) -> bool:
        """Whether without an offset it keeps one random phase for a whole run."""
        return False
