"""What the search may change."""

from dataclasses import dataclass

from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.scheduling import Place
from hopcast.schedule import present
from hopcast.schedule.placement.place import can_be_placed
from hopcast.schedule.request import Request
from hopcast.schedule.streams import has_deadline, stream_of


def _may_get_offset(flow: Flow, request: Request) -> bool:
    """A request that gates no class at all is for devices without a common clock."""
    return can_be_placed(flow) and flow.offset_s is None and request.gated_classes != frozenset()


@dataclass(frozen=True)
class Freedom:
    classes: frozenset[str]
    """The streams whose class may change. The next two are streams as well."""
    paths: frozenset[str]
    offsets: frozenset[str]
    kept_slopes: frozenset[Place]
    gated_classes: frozenset[int]
    """The classes that are for gated streams alone, as the request or the network has them."""
    may_gate_more: bool
    shaped_classes: frozenset[int]
    may_shape_more: bool
    displaced: frozenset[str] | None = None
    """In a repair, the streams whose path has failed."""

    @property
    def is_repair(self) -> bool:
        return self.displaced is not None

    @classmethod
    def of(cls, request: Request) -> "Freedom":
        """Return all that the request leaves open."""
        flows = request.network.flows
        stated = [flow for flow in flows if flow.name in request.stated_classes]
        in_use = present.gated_classes(request.network) & {flow.traffic_class for flow in stated}
        return cls(
            classes=frozenset(map(stream_of, flows)) - set(map(stream_of, stated)),
            paths=frozenset(stream_of(flow) for flow in flows if flow.is_routed and not flow.is_split),
            offsets=frozenset(stream_of(flow) for flow in flows if _may_get_offset(flow, request)),
            kept_slopes=present.shaped_places(request.network),
            gated_classes=in_use if request.gated_classes is None else request.gated_classes,
            may_gate_more=request.gated_classes is None,
            shaped_classes=request.shaped_classes or frozenset(),
            may_shape_more=request.shaped_classes is None,
        )

    @classmethod
    def of_repair(cls, request: Request, surviving: Network, displaced: frozenset[str]) -> "Freedom":
        """Return the freedom to move the displaced streams, and to change any offset or idle slope."""
        gated = present.gated_classes(request.network) | (request.gated_classes or set())
        shaped = present.shaped_classes(request.network) | (request.shaped_classes or set())
        flows = [flow for flow in surviving.flows if stream_of(flow) in displaced]
        with_proof = (
            flow for flow in flows if (has_deadline(flow) and flow.bucket) or flow.traffic_class in gated
        )
        classes = {flow.name: flow.traffic_class for flow in request.network.flows}
        without_queue = {stream_of(flow) for flow in flows if flow.traffic_class != classes[flow.name]}
        return cls(
            classes=frozenset(stream_of(flow) for flow in with_proof if flow.traffic_class not in shaped)
            | without_queue,
            paths=frozenset(stream_of(flow) for flow in flows if not flow.is_split),
            offsets=frozenset(
                stream_of(flow)
                for flow in filter(can_be_placed, surviving.flows)
                if flow.offset_s is not None or _may_get_offset(flow, request)
            ),
            kept_slopes=frozenset(),
            gated_classes=gated,
            may_gate_more=request.gated_classes is None,
            shaped_classes=shaped,
            may_shape_more=request.shaped_classes is None,
            displaced=displaced,
        )
