"""How a link is divided among its queues. `schedulers/` has each scheduler's own answer."""

from collections.abc import Sequence

from hopcast.network.link import Link
from hopcast.network.schedulers import SCHEDULERS
from hopcast.network.schedulers.fq_codel import CODEL_TARGET_S
from hopcast.network.window_shares import ROUNDING

__all__ = ["CODEL_TARGET_S", "SCHEDULERS", "TOLERANCE", "Place", "served_shares", "spare_share"]

# A queue, by the index of its link and its number there.
Place = tuple[int, int]
# Loads that differ by less count as equal.
TOLERANCE = 1e-9


def served_shares(link: Link, offered: Sequence[float]) -> list[float]:
    """The share of the link that each queue gets, when it asks for the shares `offered`."""
    return link.scheduling.served_shares(link, offered)


def spare_share(link: Link, offered: Sequence[float], queue: int) -> float:
    """How much more a queue could send than it is offered: 0 if it is just full, and less if overloaded."""
    greedy = list(offered)
    greedy[queue] = float("inf")
    spare = served_shares(link, greedy)[queue] - offered[queue]
    if link.gates and -ROUNDING * offered[queue] < spare < 0:
        return 0.0
    return spare if abs(spare) > TOLERANCE else 0.0
