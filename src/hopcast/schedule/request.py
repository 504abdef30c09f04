"""What a schedule is asked for, and what the search returns."""

from collections.abc import Callable
from dataclasses import dataclass

from hopcast.network.flow import LinkKey
from hopcast.network.model import Network

USUAL_TIME_LIMIT_S = 60.0


@dataclass(frozen=True)
class Request:
    network: Network
    """Its offsets, gates and idle slopes are kept, and so are the paths of the flows that are not routed."""
    stated_classes: frozenset[str] = frozenset()
    """The names of the flows whose class is kept."""
    stated_schedulers: frozenset[LinkKey] = frozenset()
    """The links whose scheduler is kept. Any other may become `sp`."""
    stated_queues: frozenset[LinkKey] = frozenset()
    """The links that list a buffer for each class, and so get no further queues."""
    gated_classes: frozenset[int] | None = None
    """The classes that get offsets and windows of their own. Unless given, the search chooses."""
    shaped_classes: frozenset[int] | None = None
    """The classes that get idle slopes. Unless given, the search chooses."""
    failed_links: frozenset[int] = frozenset()
    """By index. With any, the network's schedule is repaired, and what it states may have to change."""
    time_limit_s: float = USUAL_TIME_LIMIT_S
    on_progress: Callable[[str], None] = lambda text: None


@dataclass(frozen=True)
class Setback:
    """Why some streams have no place."""

    streams: tuple[str, ...]
    port: str | None
    reason: str
    """A clause, as in 'their frames need 112% of it'."""
    is_impossible: bool
    """Whether no schedule can exist. Otherwise none was found."""


@dataclass(frozen=True)
class Schedule:
    network: Network
    """Without the failed links and the flows that they cut off. Every flow has one path."""
    setbacks: tuple[Setback, ...] = ()
    moved: tuple[str, ...] = ()
    """The flows whose path, class or offset a repair has changed."""
