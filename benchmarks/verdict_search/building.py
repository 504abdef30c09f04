"""The links and flows that the families build their networks from."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random

from verdict_search.drafts import Draft, FlowDraft, LinkDraft
from verdict_search.settings import log_uniform, random_sizes

RATES_BPS = (1e7, 1e8, 1e9, 1e10)
SMALL_BYTES = (64, 64, 200, 576)
SEGMENTS_BYTES = (536, 1448, 1448)
CONGESTION_CONTROLS = ("reno", "cubic", "dctcp")


def add_flow(draft: Draft, path: list[str], rate_bps: float, sizes: dict[int, float]) -> FlowDraft:
    draft.flows.append(FlowDraft(f"f{len(draft.flows)}", path, rate_bps, sizes))
    return draft.flows[-1]


def add_light_flows(
    rng: Random, draft: Draft, paths: list[list[str]], count: int, sizes: Sequence[int] = SMALL_BYTES
) -> None:
    """Each has from 0.01% to 3% of the network's packets."""
    gap_s = draft.gap_s
    for _ in range(count):
        size = rng.choice(sizes)
        rate_bps = 8 * size / gap_s * log_uniform(rng, 1e-4, 3e-2)
        add_flow(draft, rng.choice(paths), rate_bps, {size: 1.0})


def add_chain(draft: Draft, rates_bps: list[float]) -> list[str]:
    nodes = [f"n{number}" for number in range(len(rates_bps) + 1)]
    draft.links += [LinkDraft(ends, rate) for ends, rate in zip(pairwise(nodes), rates_bps, strict=True)]
    return nodes


def stretches(nodes: list[str]) -> list[list[str]]:
    return [nodes[first : last + 1] for last in range(len(nodes)) for first in range(last)]


def random_shares(rng: Random, total: float, count: int) -> list[float]:
    weights = [log_uniform(rng, 1, 10) for _ in range(count)]
    return [total * weight / sum(weights) for weight in weights]


def _slowest_bps(draft: Draft, path: list[str]) -> float:
    hops = {frozenset(hop) for hop in pairwise(path)}
    return min(link.rate_bps for link in draft.links if frozenset(link.nodes) in hops)


def add_flows(rng: Random, draft: Draft, paths: list[list[str]], count: int, total_load: float) -> None:
    """Their loads, each on the slowest link of its path, add up to `total_load`."""
    for load in random_shares(rng, total_load, count):
        path = rng.choice(paths)
        add_flow(draft, path, load * _slowest_bps(draft, path), random_sizes(rng))


def add_rare_bursts(rng: Random, draft: Draft, path: list[str], peak_bps: float, longest_gaps: float) -> None:
    on_s = draft.gap_s * log_uniform(rng, longest_gaps / 10, longest_gaps)
    off_s = on_s * log_uniform(rng, 30, 300)
    flow = add_flow(draft, path, peak_bps * on_s / off_s, {1472: 1.0})
    flow.traffic = {"model": rng.choice(["on-off", "bursts"]), "on": on_s, "off": off_s}


def add_star(draft: Draft, hosts: int, rate_bps: float) -> list[str]:
    """Return the hosts, which are linked to the node `switch`."""
    names = [f"h{number}" for number in range(hosts)]
    draft.links += [LinkDraft((host, "switch"), rate_bps) for host in names]
    return names


def add_bulk_tcp(rng: Random, draft: Draft, path: list[str], rate_bps: float) -> None:
    """Either it is greedy, or its application offers about this rate."""
    flow = add_flow(draft, path, rate_bps * log_uniform(rng, 0.1, 1.5), {rng.choice(SEGMENTS_BYTES): 1.0})
    flow.traffic = {"model": "tcp", "is_greedy": rng.random() < 0.6}
    if rng.random() < 0.8:
        flow.traffic["congestion_control"] = rng.choice(CONGESTION_CONTROLS)
