"""What the models of queues cannot represent. This loads no torch, so that other models can point to them."""

from collections.abc import Iterator

from hopcast.models.family import Seen
from hopcast.models.queue.queue_graph import MAX_QUEUES, SCHEDULERS, TRAFFIC_MODELS
from hopcast.network.model import Network

LIKE_BNNET = Seen(SCHEDULERS)


def queue_obstacles(network: Network, seen: Seen) -> Iterator[str]:
    for link in network.used_links:
        if link.scheduler not in seen.schedulers or len(link.queues) > MAX_QUEUES:
            yield f"link {link.name}, which has {link.scheduler} with {len(link.queues)} queues"
        if any(queue.unlimited for queue in link.queues):
            yield f"the unlimited buffer of link {link.name}"
        if link.delay_s and not seen.has_delays:
            yield f"the delay of link {link.name}"
        if link.framing not in seen.framings:
            yield f"the framing of link {link.name}"
    if not seen.has_delays:
        yield from (f"the delay of node {node.name}" for node in network.nodes if node.delay_s)
    for flow in network.flows:
        if flow.shaper:
            yield f"the shaper of flow {flow.name}"
        if flow.traffic.kind not in TRAFFIC_MODELS:
            yield f"the {flow.traffic.kind} traffic of flow {flow.name}"
        if flow.offset_s is not None:
            yield f"the offset of flow {flow.name}"
