"""The families with gates and multicast. `gating.py` lays their gate lists."""

from itertools import pairwise
from random import Random

from verdict_search import settings
from verdict_search.building import (
    RATES_BPS,
    add_chain,
    add_flow,
    add_flows,
    add_light_flows,
    random_shares,
    stretches,
)
from verdict_search.drafts import CLASSES, Draft, FlowDraft, LinkDraft, seconds
from verdict_search.settings import random_sizes

# The shortest period is the time of so many bits.
PERIOD_BITS = (5e4, 1e5, 2e5)


def _add_stream(rng: Random, draft: Draft, path: list[str], period_s: float) -> FlowDraft:
    sizes = rng.choice([{64: 1.0}, {200: 1.0}, {576: 1.0}, {1472: 1.0}, {64: 1.0, 576: 1.0}])
    flow = add_flow(draft, path, 1, dict(sizes))
    flow.rate_bps = flow.mean_bits / period_s
    flow.traffic = {"model": "period"}
    return flow


def gates(rng: Random, draft: Draft) -> None:
    """Windows that know only the loads, and periodic flows whose phases against them are open or stated.

    Under a clock error, the periodic flows come from a talker without gates, so that its clock matters.
    """
    has_talker = rng.random() < 0.5
    rate_bps = rng.choice(RATES_BPS[1:3])
    nodes = add_chain(draft, [rate_bps * rng.choice([1, 1, 2.5]) for _ in range(rng.randint(1, 3))])
    gateable = list(draft.links)
    paths = stretches(nodes)
    if has_talker:
        draft.links.append(LinkDraft(("talker", nodes[0]), 10 * rate_bps))
        paths = [["talker", *path] for path in paths if path[0] == nodes[0]]
    shortest_s = rng.choice(PERIOD_BITS) / rate_bps
    offset_share = rng.choice([0, 0, 0.5, 1])
    for _ in range(rng.randint(4, 8)):
        flow = _add_stream(rng, draft, rng.choice(paths), shortest_s * rng.choice([1, 1, 2, 3]))
        flow.keys["class"] = rng.randrange(CLASSES - 1)
        if rng.random() < offset_share:
            flow.timing = {"offset": seconds(rng.choice([0, flow.gap_s * rng.random()]))}
    streams = len(draft.flows)
    add_flows(rng, draft, stretches(nodes), rng.randint(2, 4), rng.uniform(0.1, 0.4))
    add_light_flows(rng, draft, stretches(nodes), rng.randint(1, 2))
    for flow in draft.flows[streams:]:
        flow.keys["class"] = rng.choice([CLASSES - 1] * 4 + [CLASSES - 2])
    for link in rng.sample(gateable, rng.randint(1, len(gateable))):
        settings.draw_gates(rng, draft, link)
    if has_talker:
        settings.draw_clock_error(rng, draft)


def multicast(rng: Random, draft: Draft) -> None:
    """Streams that would overload their shared links as copies, on stated trees or on one of equal ones."""
    rate_bps = rng.choice(RATES_BPS[:3])
    middles = ["m0", "m1"]
    receivers = ["r0", "r1", "r2"]
    fan = [LinkDraft(("a", middle), rate_bps * rng.choice([1, 1, 2])) for middle in middles]
    draft.links += [LinkDraft(("s", "a"), 2 * rate_bps), *fan]
    draft.links += [
        LinkDraft((middle, receiver), rate_bps * rng.choice([0.5, 1, 4]))
        for middle in middles
        for receiver in receivers
    ]
    fan[1].keys["metric"] = rng.choice([1, 2])
    period_s = rng.choice(PERIOD_BITS) / rate_bps / 3 if rng.random() < 0.4 else None

    def add(path: list[str], load: float) -> FlowDraft:
        if period_s:
            return _add_stream(rng, draft, path, period_s * rng.choice([1, 2]))
        return add_flow(draft, path, load * rate_bps, random_sizes(rng))

    for number, load in enumerate(random_shares(rng, rng.uniform(0.4, 0.9), rng.randint(3, 5))):
        first, *others = (
            ["s", "a", rng.choice(middles), receiver] for receiver in rng.sample(receivers, rng.randint(2, 3))
        )
        flow = add(first, load)
        flow.is_routed = number < 2 and rng.random() < 0.6
        flow.add_receivers(others + [first[:-1]] * (rng.random() < 0.2))
    crossing = [["a", middle, receiver] for middle in middles for receiver in receivers]
    for load in random_shares(rng, rng.uniform(0.2, 0.6), rng.randint(2, 3)):
        add(rng.choice(crossing)[rng.randrange(2) :], load)
    if not period_s:
        add_light_flows(rng, draft, crossing, rng.randint(2, 3))
    for link in fan:
        link.delay_s = draft.gap_s * settings.log_uniform(rng, 0.1, 10)
    if rng.random() < 0.3:
        settings.draw_failure(rng, draft, draft.links[1:], middles)


def scheduled(rng: Random, draft: Draft) -> None:
    """A ring with a window for each frame of class 0, and streams and best effort in between."""
    rate_bps = rng.choice(RATES_BPS[1:3])
    nodes = [f"n{number}" for number in range(rng.randint(3, 5))]
    draft.links += [LinkDraft(ends, rate_bps) for ends in pairwise([*nodes, nodes[0]])]
    shortest_s = rng.choice(PERIOD_BITS) / rate_bps
    routed_share = rng.choice([0, 0.5]) * (len(nodes) % 2)  # an even ring has equal paths

    def random_path() -> list[str]:
        first = rng.randrange(len(nodes))
        return (nodes * 2)[first : first + rng.randint(2, len(nodes))]

    for number in range(rng.randint(5, 11)):
        flow = _add_stream(rng, draft, random_path(), shortest_s * rng.choice([1, 2, 4]))
        flow.keys["class"] = 0 if number < 2 else rng.choice([0, 0, 1])
        flow.is_routed = rng.random() < routed_share
        if rng.random() < 0.2:
            settings.draw_receivers(rng, draft, flow)
    for _ in range(rng.randint(1, 4)):
        flow = add_flow(draft, random_path(), rate_bps * rng.uniform(0.02, 0.1), {1472: 1.0})
        flow.keys["class"] = CLASSES - 1
    for link in draft.links:
        settings.draw_gates(rng, draft, link)
        link.slope_shares.pop(0, None)
    draft.has_fitted_gates = True
    if rng.random() < 0.6:
        settings.draw_clock_error(rng, draft)
    if rng.random() < 0.15:
        settings.draw_failure(rng, draft, draft.links, nodes)
