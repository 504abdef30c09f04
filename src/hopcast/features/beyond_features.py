"""What no feature describes, so that no learnt model may be trained or asked on it."""

from collections.abc import Iterator

from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.model import Network

# A kind that is not named here is refused.
_DESCRIBED_TRAFFIC = ("poisson", "cbr", "gamma", "on-off", "autocorrelated", "modulated", "bursts", "trace")
_DESCRIBED_SCHEDULERS = ("fifo", "sp", "wfq", "virtual-clock", "drr")


def beyond_features(network: Network) -> Iterator[str]:
    """Each as a phrase: 'the tcp traffic of flow f'."""
    for flow in network.flows:
        if flow.traffic.kind not in _DESCRIBED_TRAFFIC:
            yield f"the {flow.traffic.kind} traffic of flow {flow.name}"
    yield from (f"the clock of flow {flow.name}" for flow in network.flows if flow.clock)
    yield from beyond_single_paths(network)
    for link in network.used_links:
        if link.scheduler not in _DESCRIBED_SCHEDULERS:
            yield f"the scheduler {link.scheduler} of link {link.name}"
        if any(link.idle_slopes_bps):
            yield f"the credit-based shapers (idle_slopes) of link {link.name}"
        if link.loss:
            yield f"the random loss of link {link.name}"
