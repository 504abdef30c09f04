"""What the search may change."""

from dataclasses import dataclass

from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.schedule.placement.place import can_be_placed
from hopcast.schedule.request import Request
from hopcast.schedule.streams import stream_of


@dataclass(frozen=True)
class Freedom:
    classes: frozenset[str]
    """The streams whose class may change. The next two are streams as well."""
    paths: frozenset[str]
    offsets: frozenset[str]
    kept_slopes: frozenset[Place]
    gated_classes: frozenset[int] | None
    """As the request has them, and so are the shaped ones."""
    shaped_classes: frozenset[int] | None
    displaced: frozenset[str] | None = None
    """In a repair, the streams whose path has failed."""

    @property
    def is_repair(self) -> bool:
        return self.displaced is not None

    @classmethod
    def of(cls, network: Network, request: Request) -> "Freedom":
        """Return all that the request leaves open."""
        flows = network.flows
        stated = {stream_of(flow) for flow in flows if flow.name in request.stated_classes}
        return cls(
            classes=frozenset(map(stream_of, flows)) - stated,
            paths=frozenset(stream_of(flow) for flow in flows if flow.is_routed and not flow.is_split),
            offsets=frozenset(
                stream_of(flow) for flow in flows if can_be_placed(flow) and flow.offset_s is None
            ),
            kept_slopes=frozenset(
                (index, queue)
                for index, link in enumerate(network.links)
                for queue, slope_bps in enumerate(link.idle_slopes_bps)
                if slope_bps
            ),
            gated_classes=request.gated_classes,
            shaped_classes=request.shaped_classes,
        )
