"""The schedulers that a port can have, and how each divides its link."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from hopcast.network.link import Link

Scheduler = Literal["fifo", "sp", "wfq", "virtual-clock", "drr", "fq-codel"]
DEFAULT_QUANTUM_BITS = 1500.0 * 8
# CoDel drops no packet that has waited for less.
CODEL_TARGET_S = 0.005
# A queue, by the index of its link and its number there.
Place = tuple[int, int]
# Loads that differ by less count as equal.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Scheduling:
    has_classes: bool
    is_weighted: bool = False
    quantum_bits: float | None = None
    """Its default, if it has a quantum."""
    buffer_packets: int | None = None
    """Its default, if that is not unlimited."""


SCHEDULERS: dict[str, Scheduling] = {
    "fifo": Scheduling(has_classes=False),
    "sp": Scheduling(has_classes=True),
    "wfq": Scheduling(has_classes=True, is_weighted=True),
    "virtual-clock": Scheduling(has_classes=True, is_weighted=True),
    "drr": Scheduling(has_classes=True, is_weighted=True, quantum_bits=DEFAULT_QUANTUM_BITS),
    # RFC 8290's defaults. The quantum is one full frame, here with its preamble, checksum and gap.
    "fq-codel": Scheduling(has_classes=False, quantum_bits=1538.0 * 8, buffer_packets=10_240),
}


def _fair_shares(offered: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Those that ask for less than their share of a link get it, and the others divide the rest."""
    served = [0.0] * len(offered)
    left = 1.0
    waiting = sorted(range(len(offered)), key=lambda each: offered[each] / weights[each])
    for place, each in enumerate(waiting):
        served[each] = min(offered[each], left * weights[each] / sum(weights[k] for k in waiting[place:]))
        left -= served[each]
    return served


def served_shares(link: "Link", offered: Sequence[float]) -> list[float]:
    """The share of the link that each queue gets, when it asks for the shares `offered`."""
    if SCHEDULERS[link.scheduler].is_weighted:
        return _fair_shares(offered, [queue.weight for queue in link.queues])
    served = []
    left = 1.0
    for queue, asked in enumerate(offered):
        served.append(min(asked, left, link.most_share(queue)))
        left -= served[-1]
    return served


def spare_share(link: "Link", offered: Sequence[float], queue: int) -> float:
    """How much more a queue could send than it is offered: 0 if it is just full, and less if overloaded."""
    greedy = list(offered)
    greedy[queue] = float("inf")
    spare = served_shares(link, greedy)[queue] - offered[queue]
    return spare if abs(spare) > TOLERANCE else 0.0
