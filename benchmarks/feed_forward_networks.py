"""Random feed-forward networks of our own, for the benchmarks and tests of the bounds."""

from itertools import pairwise

from hopcast.base.seeds import stream
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node


def feed_forward_network(seed: int, nodes: int = 8, flows: int = 12, longest: int = 6) -> Network:
    """Flows step up by one to three nodes, so they part and meet again. Links are 30% to 95% full."""
    rng = stream(seed, "feed-forward")
    paths = []
    for _ in range(flows):
        steps = rng.choice([1, 1, 2, 3], rng.integers(1, longest + 1))
        first = int(rng.integers(nodes - steps[0]))
        paths.append(tuple(str(node) for node in [first, *(first + steps.cumsum())] if node < nodes))
    described = tuple(
        Flow(
            f"f{i}",
            path,
            1e3 * int(rng.integers(10, 50_000)),
            800,
            stated_burst_bits=float(rng.integers(800, 20_000)),
        )
        for i, path in enumerate(paths)
    )
    loads_bps: dict[tuple[str, str], float] = {}
    for flow in described:
        for hop in pairwise(flow.path):
            loads_bps[hop] = loads_bps.get(hop, 0) + flow.rate_bps
    links = tuple(Link(*hop, round(load / rng.uniform(0.3, 0.95))) for hop, load in loads_bps.items())
    return Network(f"random-{seed}", tuple(Node(str(node)) for node in range(nodes)), links, described)
