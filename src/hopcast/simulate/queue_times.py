"""How long one queue remembers.

A queue is taken to be a Brownian motion between 0 and its buffer, as in heavy-traffic theory. That is
accurate where it matters, for slow queues.
"""

import math
from dataclasses import dataclass

# After this many of its memories, a queue has forgotten how it started.
MEMORIES_TO_SETTLE = 4


@dataclass(frozen=True)
class QueueTimes:
    """Work is counted in seconds of the link."""

    spare: float
    variance_s: float
    """Of the work that arrives in a long time, for each second of that time."""
    buffer_s: float
    """The work in a full buffer."""
    service_s: float
    """Of the largest packet."""
    surplus_s: float
    """How much longer that takes than its flow's mean packet, or the `bunch_s` if that is more."""
    burst_s: float
    """For how long the slowest of its sources keeps it busier than usual."""
    burst_wait_s: float
    """The wait that the largest single burst can build up, if bursts can overload it at all."""
    overloaded_share: float
    """At most this share of the time, it has such a backlog."""
    phase_s: float
    """For how long two periodic flows keep colliding."""
    is_regular: bool = False
    """Whether its bursts are the same in every cycle, so that one of them is no episode."""
    cycle_s: float = 0.0
    """A shorter run would miss a part of a pattern or of a schedule."""
    lead_s: float = 0.0
    """What its regular traffic takes to reach its long run."""
    light_burst_s: float = 0.0
    """The longest burst of the sources that are too light to count for `burst_s`."""
    bunch_s: float = 0.0
    """The work that can arrive at one moment, however rarely, from one source or from one schedule."""
    transfer_spell_s: float = 0.0
    """What `transfer_times.py` adds to its spells."""

    @property
    def spell_s(self) -> float:
        """For how long its traffic is unusually heavy at a time."""
        return self.packet_spell_s + self.transfer_spell_s

    @property
    def packet_spell_s(self) -> float:
        clearing_s = min(self.bunch_s, self.buffer_s) / max(self.spare, 0.1)
        return clearing_s + self.phase_s + (0 if self.is_regular else self.burst_s)

    @property
    def memory_s(self) -> float:
        if not self.variance_s:
            return self.service_s
        pull = self.spare**2 / (2 * self.variance_s) + math.pi**2 * self.variance_s / (2 * self.buffer_s**2)
        return self.service_s + 1 / pull if pull else math.inf

    @property
    def filling_s(self) -> float:
        """How long an overloaded queue takes to fill its buffer."""
        if self.spare >= 0:
            return 0.0
        return self.buffer_s / (self.variance_s / self.buffer_s - self.spare)

    @property
    def settling_s(self) -> float:
        return MEMORIES_TO_SETTLE * self.memory_s + 1.5 * self.filling_s

    def backlog_s(self, level: float) -> float:
        """A quantile of its backlog in the long run, which is exponential up to the buffer."""
        if not self.variance_s:
            return self.buffer_s if self.spare < 0 else 0.0
        decay = 2 * abs(self.spare) / self.variance_s
        if not decay:
            return level * self.buffer_s
        from_usual_end_s = -math.log1p(level * math.expm1(-decay * self.buffer_s)) / decay
        return from_usual_end_s if self.spare > 0 else self.buffer_s - from_usual_end_s
