"""What no feature describes, so that no learnt model may be trained or asked on it."""

from collections.abc import Iterator

from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.model import Network


def beyond_features(network: Network) -> Iterator[str]:
    """Each as a phrase: 'the tcp traffic of flow f'."""
    yield from (f"the tcp traffic of flow {flow.name}" for flow in network.flows if flow.is_tcp)
    yield from (f"the clock of flow {flow.name}" for flow in network.flows if flow.clock)
    yield from beyond_single_paths(network)
    for link in network.used_links:
        if link.scheduler == "fq-codel":
            yield f"the scheduler fq-codel of link {link.name}"
        if any(link.idle_slopes_bps):
            yield f"the credit-based shapers (idle_slopes) of link {link.name}"
        if link.loss:
            yield f"the random loss of link {link.name}"
