"""The families of networks. Each is built against an assumption that a fast answer is tempted to make."""

from collections.abc import Callable
from itertools import pairwise
from random import Random

import networkx as nx

from verdict_search import settings
from verdict_search.building import (
    RATES_BPS,
    SMALL_BYTES,
    add_bulk_tcp,
    add_chain,
    add_flow,
    add_flows,
    add_light_flows,
    add_rare_bursts,
    add_star,
    random_shares,
    stretches,
)
from verdict_search.drafts import Draft, LinkDraft
from verdict_search.settings import log_uniform, random_sizes
from verdict_search.transfer_families import elephants, fabric, incast, transfers
from verdict_search.tsn_families import gates, multicast, scheduled

# Any placement of so few hashed flows is likelier than one in 10,000, so a verdict must cover it.
MOST_HASHED_FLOWS = 5


def bunching(rng: Random, draft: Draft) -> None:
    """Small packets wait behind large ones or bursts, and reach a slower port in a bunch.

    The flows that cause this share no link with the light flows at that port.
    """
    first_bps = rng.choice(RATES_BPS[1:])
    last_bps = first_bps / log_uniform(rng, 1.3, 6)
    small = rng.choice([[64], [64], [64], [64, 200], SMALL_BYTES])
    nodes = add_chain(draft, [first_bps] * rng.randint(1, 2) + [last_bps])
    for load in random_shares(rng, rng.uniform(0.25, 0.65), rng.randint(1, 3)):
        size = rng.choice(small)
        add_flow(draft, nodes, load * last_bps * size / (size + 66), {size: 1.0})
    has_bursts = rng.random() < 0.35
    for load in random_shares(
        rng, rng.uniform(0.15, 0.3) if has_bursts else rng.uniform(0.4, 0.7), rng.randint(1, 2)
    ):
        size = rng.choice([1472, 4000, 8972, 8972])
        flow = add_flow(draft, nodes[:2], load * first_bps, {size: 1.0})
        if has_bursts:
            on_s = flow.gap_s * log_uniform(rng, 0.5, 5)
            flow.traffic = {
                "model": rng.choice(["bursts", "on-off"]),
                "on": on_s,
                "off": on_s * rng.uniform(5, 30),
            }
    add_light_flows(rng, draft, stretches(nodes), rng.randint(1, 4), small)
    add_light_flows(rng, draft, [nodes[-2:]], rng.randint(3, 6), small)


def tree(rng: Random, draft: Draft) -> None:
    """Any flows over links of mixed rates."""
    base_bps = rng.choice(RATES_BPS)
    for number in range(1, rng.randint(3, 6)):
        ends = f"n{rng.randrange(number)}", f"n{number}"
        draft.links.append(LinkDraft(ends, base_bps * rng.choice([1, 1, 2.5, 10])))
    graph = nx.Graph([link.nodes for link in draft.links])
    paths = [nx.shortest_path(graph, *rng.sample(draft.nodes, 2)) for _ in range(5)]
    add_flows(rng, draft, paths, rng.randint(6, 11), rng.uniform(0.8, 2))
    add_light_flows(rng, draft, paths, rng.randint(2, 5))


def backbone(rng: Random, draft: Draft) -> None:
    """A ring of fat links and long cables, with light flows beside aggregates. Often something fails."""
    nodes = [f"n{number}" for number in range(rng.randint(3, 5))]
    base_bps = rng.choice([1e10, 1e11])
    for ends in pairwise([*nodes, nodes[0]]):
        keys = {"metric": rng.choice([1, 1, 2, 3])}
        draft.links.append(LinkDraft(ends, base_bps * rng.choice([1, 1, 4]), keys=keys))
    pairs = [rng.sample(nodes, 2) for _ in range(6)]
    for load in random_shares(rng, rng.uniform(1.5, 3), rng.randint(5, 8)):
        sizes = rng.choice([{1472: 1.0}, {8972: 1.0}, {64: 7, 576: 4, 1472: 1}, {200: 0.95, 8972: 0.05}])
        add_flow(draft, rng.choice(pairs), load * base_bps, dict(sizes))
    add_light_flows(rng, draft, pairs, rng.randint(4, 8))
    for flow in draft.flows:
        flow.is_routed = True
        flow.keys["split"] = True
    longest_gaps = rng.choice([300, 300, 30_000])
    for link in draft.links:
        link.delay_s = draft.gap_s * longest_gaps * log_uniform(rng, 0.03, 1)
    if rng.random() < 0.5:
        settings.draw_failure(rng, draft, draft.links, nodes)


def equal_paths(rng: Random, draft: Draft) -> None:
    """Split and hashed flows over paths of unequal delay, which join again, and a long cable elsewhere."""
    rate_bps = rng.choice(RATES_BPS[:3])
    middles = [f"m{number}" for number in range(rng.randint(2, 3))]
    fan = [LinkDraft(("a", middle), rate_bps * rng.choice([1, 1, 2])) for middle in middles]
    joined = LinkDraft(("b", "c"), rate_bps * rng.choice([0.5, 1, 4]))
    draft.links += [*fan, *(LinkDraft((middle, "b"), 4 * rate_bps) for middle in middles), joined]
    hashed = rng.choice([0, 0, 2, MOST_HASHED_FLOWS])
    loads = random_shares(rng, rng.uniform(0.4, 0.9), rng.randint(5, 7))
    # The packets of one steady flow collide only because its paths differ in their delays.
    has_steady_flow = rng.random() < 0.3
    if has_steady_flow:
        joined.rate_bps = rate_bps / 10
        loads = [load / 100 for load in loads]
        steady = add_flow(draft, ["a", "c"], rng.uniform(0.5, 0.75) * joined.rate_bps, {1000: 1.0})
        steady.is_routed = steady.keys["split"] = True
        steady.traffic = {"model": "period"}
    for number, load in enumerate(loads):
        flow = add_flow(draft, ["a", rng.choice("bc")], load * rate_bps, random_sizes(rng))
        flow.is_routed = True
        flow.keys["split"] = number >= hashed
        if rng.random() < 0.3:
            settings.draw_traffic(rng, draft, flow, "period")
    stated = [["b", "c"], *(["a", middle, "b"] for middle in middles)]
    add_light_flows(rng, draft, stated, rng.randint(3, 6))
    for link in fan:
        link.delay_s = draft.gap_s * log_uniform(rng, 0.3, 300)
    if rng.random() < 0.4:
        joined.keys["buffer"] = f"{rng.randint(1, 8)} packets"
    if has_steady_flow or rng.random() < 0.3:
        far = add_flow(draft, ["x", "y"], 8 * 1400 / draft.gap_s, {1400: 1.0})
        draft.links.append(LinkDraft(("x", "y"), 2 * far.rate_bps, delay_s=15_000 * far.gap_s))
    if rng.random() < 0.25:
        settings.draw_failure(rng, draft, fan, middles)


def schedulers(rng: Random, draft: Draft) -> None:
    """Classes at busy ports, and what those let go at once into the next port."""
    rate_bps = rng.choice(RATES_BPS)
    nodes = add_chain(draft, [rate_bps, *(rate_bps * rng.choice([0.3, 1]) for _ in range(rng.randint(1, 2)))])
    add_flows(rng, draft, stretches(nodes), rng.randint(6, 10), rng.uniform(0.8, 1.6))
    add_light_flows(rng, draft, stretches(nodes), rng.randint(2, 5))
    for link in draft.links[: rng.randint(1, len(draft.links))]:
        settings.draw_scheduler(rng, draft, link, rng.choice(settings.SCHEDULERS[1:]))


def shaped(rng: Random, draft: Draft) -> None:
    """Periodic and shaped flows on a ring, which have bounds. Many have the same period."""
    rate_bps = rng.choice(RATES_BPS[1:3])
    nodes = [f"n{number}" for number in range(rng.randint(3, 4))]
    draft.links += [
        LinkDraft(ends, rate_bps * rng.choice([1, 1, 2.5])) for ends in pairwise([*nodes, nodes[0]])
    ]
    cycle_s = 1e5 / rate_bps * rng.choice([0.5, 1, 2])
    for _ in range(rng.randint(8, 14)):
        first = rng.randrange(len(nodes))
        path = (nodes * 2)[first : first + rng.randint(2, len(nodes))]
        flow = add_flow(draft, path, 1, {rng.choice([64, 200, 576, 1472, 4000]): 1.0})
        flow.rate_bps = flow.mean_bits / (cycle_s * rng.choice([1, 1, 2, 4]))
    periodic_share = rng.choice([0.3, 0.7, 1])
    for flow in draft.flows:
        if rng.random() < periodic_share:
            settings.draw_traffic(rng, draft, flow, "period")
            continue
        if rng.random() < 0.5:
            settings.draw_traffic(rng, draft, flow)
        settings.draw_shaper(rng, draft, flow)


def tcp(rng: Random, draft: Draft) -> None:
    """Bulk TCP that fills a bottleneck's buffer or is marked there, beside traffic in both directions."""
    rate_bps = log_uniform(rng, 5e6, 3e7)
    nodes = add_chain(draft, [4 * rate_bps, rate_bps])
    for link in draft.links:
        link.delay_s = log_uniform(rng, 2e-4, 5e-3)
        link.keys["buffer"] = rng.choice([f"{rng.randint(10, 60)} packets", f"{rng.randint(10, 40)} ms"])
    draft.links[1].scheduling = rng.choice([{}, {}, {"scheduler": "fq-codel"}, {"scheduler": "sp"}])
    if rng.random() < 0.5:
        settings.draw_ecn(rng, draft, draft.links[1])
    add_flows(rng, draft, [nodes, nodes[1:], nodes[::-1]], rng.randint(4, 7), rng.uniform(0.1, 0.4))
    for number in range(rng.randint(1, 3)):
        path = nodes if number == 0 else rng.choice([nodes, nodes[1:], nodes[::-1]])
        add_bulk_tcp(rng, draft, path, rate_bps)
    add_light_flows(rng, draft, [nodes, nodes[1:]], rng.randint(2, 4))


def long_memory(rng: Random, draft: Draft) -> None:
    """A port near or over 100%, or rare long bursts: a short run or a short warm-up sees too little."""
    rate_bps = rng.choice(RATES_BPS)
    nodes = add_chain(draft, [rate_bps, rate_bps * rng.choice([1, 2])][: rng.randint(1, 2)])
    port = draft.links[0]
    kind = rng.choice(["nearly full", "overloaded", "rare bursts", "rare bursts"])
    load = rng.uniform(0.3, 0.6) if kind == "rare bursts" else 1.3
    add_flows(rng, draft, [nodes, nodes[:2]], rng.randint(6, 9), load)
    if kind == "nearly full":
        port.most_load = rng.uniform(0.93, 0.985)
    elif kind == "overloaded":
        port.most_load = rng.uniform(0.99, 1.1)
        port.keys["buffer"] = f"{round(log_uniform(rng, 20, 2000))} packets"
    else:
        add_rare_bursts(rng, draft, nodes, rate_bps * rng.uniform(0.7, 2), longest_gaps=300)
    add_light_flows(rng, draft, stretches(nodes), rng.randint(2, 4))


def shared_buffer(rng: Random, draft: Draft) -> None:
    """Bursts or bulk TCP take a switch's buffer from flows that share no link with them."""
    rate_bps = log_uniform(rng, 5e6, 3e7)
    sender, other_sender, quiet, *busy = add_star(draft, rng.randint(4, 6), rate_bps)
    for link in draft.links[:2]:
        link.rate_bps *= 20
    to_quiet = [other_sender, "switch", quiet]
    add_flows(rng, draft, [to_quiet], rng.randint(2, 4), rng.uniform(0.4, 0.9))
    if rng.random() < 0.5:  # its bursts may fit only while the other ports are idle
        steady = draft.flows[0]
        on_s = steady.gap_s * log_uniform(rng, 0.5, 3)
        steady.traffic = {"model": "bursts", "on": on_s, "off": on_s * rng.uniform(10, 20)}
    kind = rng.choice(["tcp", "bursts", "rare bursts", "rare bursts"])
    for path in ([sender, "switch", host] for host in busy):
        if kind == "tcp":
            add_bulk_tcp(rng, draft, path, rate_bps)
        elif kind == "rare bursts":
            add_rare_bursts(rng, draft, path, rate_bps * rng.uniform(1.5, 4), longest_gaps=10_000)
        else:
            flow = add_flow(draft, path, rate_bps * rng.uniform(0.05, 0.7), {1472: 1.0})
            on_s = flow.gap_s * log_uniform(rng, 2, 30)
            flow.traffic = {"model": "on-off", "on": on_s, "off": on_s * rng.uniform(3, 20)}
    if kind == "tcp" and rng.random() < 0.5:
        settings.draw_ecn(rng, draft, draft.links[-1])
    add_light_flows(rng, draft, [to_quiet, to_quiet, [other_sender, "switch", busy[0]]], rng.randint(2, 4))
    settings.draw_pool(rng, draft, "switch")


FAMILIES: dict[str, Callable[[Random, Draft], None]] = {
    family.__name__.replace("_", " "): family
    for family in (
        bunching,
        tree,
        backbone,
        equal_paths,
        schedulers,
        shaped,
        tcp,
        long_memory,
        shared_buffer,
        transfers,
        elephants,
        incast,
        fabric,
        gates,
        multicast,
        scheduled,
    )
}
