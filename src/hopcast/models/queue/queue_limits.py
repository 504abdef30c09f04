"""What the models of queues cannot represent. This loads no torch, so that other models can point to them."""

from collections.abc import Iterator

from hopcast.features.beyond_features import TRAFFIC_SETTINGS
from hopcast.models.family import Seen
from hopcast.models.queue.queue_graph import MAX_QUEUES, SCHEDULERS, TRAFFIC_MODELS
from hopcast.network import features
from hopcast.network.features import Coverage, parts_in_use
from hopcast.network.model import Network

LIKE_BNNET = Seen(SCHEDULERS)
_WITH_INPUTS = (
    features.QUEUES
    | features.ONE_PLACEMENT
    | features.traffic_kinds(*TRAFFIC_MODELS)
    | TRAFFIC_SETTINGS
    | {"flow.size_mix"}
)


def queue_obstacles(network: Network, seen: Seen) -> Iterator[str]:
    for link in network.used_links:
        if len(link.queues) > MAX_QUEUES:
            yield f"link {link.name}, which has {link.scheduler} with {len(link.queues)} queues"
        if any(queue.unlimited for queue in link.queues):
            yield f"the unlimited buffer of link {link.name}"
    covered = _WITH_INPUTS | features.schedulers(*seen.schedulers) | features.framings(*seen.framings)
    if seen.has_delays:
        covered |= features.DELAYS
    yield from (gap.phrase for gap in Coverage(covered).gaps(parts_in_use(network)))
