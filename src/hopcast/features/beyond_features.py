"""What no feature describes, so that no learnt model may be trained or asked on it."""

from collections.abc import Iterator

from hopcast.network import features
from hopcast.network.equal_paths import beyond_single_paths
from hopcast.network.features import Coverage, parts_in_use
from hopcast.network.model import Network

TRAFFIC_SETTINGS = frozenset(
    f"flow.traffic.{name}" for name in ("is_periodic", "fixed_phase", "scale_s", "opening_packet")
)
# These have no column of their own, and reach a model only through the simulation among its inputs.
ONLY_SIMULATED = frozenset({"flow.shaper.counts_wait", "flow.traffic.offset_s"})
COVERAGE = Coverage(
    features.DELAYS
    | features.FRAMINGS
    | features.QUEUES
    | features.ONE_PLACEMENT
    | ONLY_SIMULATED
    | features.schedulers("fifo", "sp", "wfq", "virtual-clock", "drr")
    | features.traffic_kinds(
        "poisson", "cbr", "gamma", "on-off", "autocorrelated", "modulated", "bursts", "trace"
    )
    | TRAFFIC_SETTINGS
    | {"flow.size_mix", "flow.shaper"}
)


def beyond_features(network: Network) -> Iterator[str]:
    """Yield each as a phrase: 'the tcp traffic of flow f'."""
    yield from beyond_single_paths(network)
    yield from (gap.phrase for gap in COVERAGE.gaps(parts_in_use(network)))
