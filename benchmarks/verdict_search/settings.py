"""Random values for the keys of links, flows and nodes. Each function draws one setting anew, in place.

Long times are drawn in units of the network's mean gap between packets, so that the truth sees many of them.
"""

import math
from collections.abc import Callable
from random import Random

import networkx as nx

from verdict_search.drafts import (
    CLASSES,
    LARGEST_PACKET_BYTES,
    Draft,
    FailureDraft,
    FlowDraft,
    LinkDraft,
    ShaperDraft,
    seconds,
)

SIZES_BYTES = (20, 64, 64, 200, 576, 1200, 1472, 1472, 4000, 8972, LARGEST_PACKET_BYTES)
SCHEDULERS = ("fifo", "sp", "sp", "wfq", "virtual-clock", "drr", "fq-codel")
FRAMINGS = ("udp-ethernet", "ip", "ethernet", "none")
# TCP is drawn by its own families, since its timers need slow links.
OPEN_LOOP_MODELS = (
    *("poisson", "cbr", "period", "gamma", "on-off", "on-off"),
    *("autocorrelated", "modulated", "bursts", "bursts", "trace"),
)
# A flow that sends one in so many packets gets no bursts, since the truth would see too few of them.
LIGHT_GAPS = 300
MODELS_WITHOUT_MEMORY = ("poisson", "cbr", "period", "gamma")
CLOCKED_MODELS = ("cbr", "period", "bursts", "trace")


def log_uniform(rng: Random, least: float, most: float) -> float:
    """With three digits, so that the files are easy to read."""
    return float(f"{math.exp(rng.uniform(math.log(least), math.log(most))):.3g}")


def random_sizes(rng: Random) -> dict[int, float]:
    """One size, or a mix. Some mixes have a rare jumbo frame."""
    if rng.random() < 0.7:
        return {rng.choice(SIZES_BYTES): 1.0}
    return {size: log_uniform(rng, 0.01, 1) for size in rng.sample(SIZES_BYTES, rng.randint(2, 3))}


def draw_scheduler(rng: Random, draft: Draft, link: LinkDraft, scheduler: str | None = None) -> None:
    scheduler = scheduler or rng.choice(SCHEDULERS)
    link.scheduling = {"scheduler": scheduler}
    link.slope_shares = {}
    link.is_gated &= scheduler == "sp"
    if scheduler in ("wfq", "virtual-clock", "drr"):
        link.scheduling["weights"] = [log_uniform(rng, 1, 20) for _ in range(CLASSES)]
    if scheduler in ("drr", "fq-codel") and rng.random() < 0.6:
        link.scheduling["quantum"] = f"{round(log_uniform(rng, 500, 60_000))} B"
    if scheduler == "sp" and rng.random() < 0.5:
        shaped = rng.sample(range(CLASSES), rng.randint(1, 2))
        link.slope_shares = {number: rng.uniform(0.4, 0.95) / len(shaped) for number in shaped}
    if scheduler == "fq-codel":
        link.keys.pop("ecn", None)
    if isinstance(link.keys.get("buffer"), list):  # the new scheduler may have no classes
        link.keys["buffer"] = link.keys["buffer"][0]


def draw_gates(rng: Random, draft: Draft, link: LinkDraft) -> None:
    """A window has an unusable end, so the link gets less load."""
    if link.tier:
        return
    draw_scheduler(rng, draft, link, "sp")
    link.is_gated = True
    link.most_load = rng.choice([0.2, 0.35, 0.5])
    draft.gate_seed = rng.randrange(2**32)
    if rng.random() < 0.4:
        link.keys["queues"] = rng.choice([CLASSES, CLASSES, 4, 8])


def draw_clock_error(rng: Random, draft: Draft) -> None:
    draft.clock_error_s = draft.gap_s * log_uniform(rng, 0.003, 0.3)


def draw_buffer(rng: Random, draft: Draft, link: LinkDraft, least_packets: int = 2) -> None:
    def one_buffer() -> str:
        packets = log_uniform(rng, least_packets, 300)
        size_bytes = LARGEST_PACKET_BYTES + 1500 * packets
        return rng.choice(
            [f"{round(packets)} packets", f"{size_bytes:.0f} B", seconds(8 * size_bytes / link.rate_bps)]
        )

    has_classes = link.scheduling.get("scheduler", "fifo") not in ("fifo", "fq-codel")
    is_by_class = has_classes and rng.random() < 0.5
    link.keys["buffer"] = [one_buffer() for _ in range(CLASSES)] if is_by_class else one_buffer()


def draw_unlimited_buffer(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.keys.setdefault("buffer", "unlimited")


def random_ecn(rng: Random, rate_bps: float) -> object:
    """A step or a ramp, in packets, bytes or time."""
    in_unit = rng.choice(
        [
            lambda packets: f"{packets} packets",
            lambda packets: f"{1500 * packets} B",
            lambda packets: seconds(8 * 1500 * packets / rate_bps),
        ]
    )
    packets = round(log_uniform(rng, 3, 40))
    if rng.random() < 0.6:
        return in_unit(packets)
    return {"min": in_unit(packets), "max": in_unit(3 * packets), "probability": f"{rng.randint(2, 100)}%"}


def draw_ecn(rng: Random, draft: Draft, link: LinkDraft) -> None:
    if link.scheduling.get("scheduler") != "fq-codel":
        link.keys["ecn"] = random_ecn(rng, link.rate_bps)


def draw_no_ecn(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.keys.setdefault("ecn", rng.choice(["none", False]))


def random_pool(rng: Random) -> dict[str, object]:
    """A node's keys for a shared buffer."""
    keys: dict[str, object] = {"shared_buffer": f"{LARGEST_PACKET_BYTES + log_uniform(rng, 1e4, 5e5):.0f} B"}
    if rng.random() < 0.7:
        keys["buffer_alpha"] = rng.choice([0.25, 0.5, 2, 8])
    return keys


def draw_pool(rng: Random, draft: Draft, node: str | None = None) -> None:
    draft.node_keys.setdefault(node or rng.choice(draft.nodes), {}).update(random_pool(rng))


def draw_loss(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.keys["loss"] = f"{log_uniform(rng, 0.001, 2):g}%"


def draw_framing(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.keys["framing"] = rng.choice(FRAMINGS)


def draw_vlan_tags(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.keys["vlan_tags"] = rng.choice([1, 2])


def draw_delay(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.delay_s = draft.gap_s * log_uniform(rng, 0.1, 300)


def draw_directions(rng: Random, draft: Draft, link: LinkDraft) -> None:
    link.back_rate_share = log_uniform(rng, 0.3, 3)


def draw_traffic(rng: Random, draft: Draft, flow: FlowDraft, model: str | None = None) -> None:
    if flow.uses_tcp:
        return
    is_light = flow.gap_s > LIGHT_GAPS * draft.gap_s
    model = model or rng.choice(MODELS_WITHOUT_MEMORY if is_light else OPEN_LOOP_MODELS)
    flow.traffic = {"model": model}
    flow.timing = {}
    if model == "gamma":
        flow.traffic["shape"] = log_uniform(rng, 0.1, 8)
    if model in ("on-off", "bursts"):
        on_s = max(draft.gap_s * log_uniform(rng, 5, 500), flow.gap_s / 3)
        flow.traffic |= {"on": on_s, "off": on_s * log_uniform(rng, 0.3, 10)}
    if model in ("autocorrelated", "modulated"):
        flow.traffic["correlation"] = rng.choice([-0.6, 0.3, 0.7, 0.9, 0.98])
    if model == "modulated":
        flow.traffic["sigma"] = log_uniform(rng, 0.2, 1.5)
    if model == "trace":
        usual = rng.randint(1, 8)
        bursts = [usual * rng.randint(2, 8), *(rng.randint(1, usual) for _ in range(rng.randint(3, 12)))]
        flow.traffic |= {"bursts": bursts, "is_capture": rng.random() < 0.3}
    if rng.random() < 0.4:
        draw_timing(rng, draft, flow)
    if flow.shaper:
        draw_shaper(rng, draft, flow)


def draw_timing(rng: Random, draft: Draft, flow: FlowDraft) -> None:
    """An offset, on the shared clock or on a named one. Equal offsets make packets collide."""
    if flow.model not in CLOCKED_MODELS and not flow.period_s:
        return
    flow.timing = {"offset": seconds(rng.choice([0, (flow.period_s or flow.gap_s) * rng.random()]))}
    if rng.random() < 0.5:
        flow.timing["clock"] = rng.choice(["first", "second"])


def draw_shaper(rng: Random, draft: Draft, flow: FlowDraft) -> None:
    """Now and then it is slower than its flow, which is an overload."""
    if flow.uses_tcp:
        return
    rate_factor = log_uniform(rng, 1.2, 5) if rng.random() < 0.95 else 0.9
    if flow.model is None and rng.random() < 0.3:
        rate_factor = None
    flow.shaper = ShaperDraft(log_uniform(rng, 1, 20), rate_factor)


def draw_receivers(rng: Random, draft: Draft, flow: FlowDraft) -> None:
    """Each further path leaves the flow's own somewhere, or ends on the way, or goes on from its end."""
    if flow.uses_tcp or flow.keys.get("split") or draft.fabric:
        return
    graph = nx.Graph([link.nodes for link in draft.links])
    paths = {}
    for _ in range(rng.randint(1, 3)):
        path = flow.path[: rng.randint(1, len(flow.path))]
        onward = [node for node in graph[path[-1]] if node not in path]
        if onward and rng.random() < 0.8:
            path.append(rng.choice(onward))
        if path[-1] not in (flow.path[0], flow.path[-1]):
            paths[path[-1]] = path
    if paths:
        flow.add_receivers(list(paths.values()))


def draw_class(rng: Random, draft: Draft, flow: FlowDraft) -> None:
    flow.keys["class"] = rng.randrange(CLASSES)


def draw_sizes(rng: Random, draft: Draft, flow: FlowDraft) -> None:
    if not flow.uses_tcp:
        flow.sizes = random_sizes(rng)


def draw_nodes(rng: Random, draft: Draft) -> None:
    nodes = draft.nodes if rng.random() < 0.5 else rng.sample(draft.nodes, 2)
    for node in nodes:
        draft.node_keys.setdefault(node, {})["delay"] = seconds(draft.gap_s * log_uniform(rng, 0.1, 30))
    draft.node_keys[nodes[0]]["equipment"] = "router"


def draw_scale(rng: Random, draft: Draft) -> None:
    draft.scale = log_uniform(rng, 0.6, 3)


def draw_failure(rng: Random, draft: Draft, links: list[LinkDraft], nodes: list[str]) -> None:
    """One of these links or nodes fails, or a group with one of the links."""
    link = rng.choice(links)
    kind = rng.choice(["link", "link", "group", "node"])
    if kind == "group":
        link.keys["groups"] = ["duct"]
    names = {"link": "-".join(link.nodes), "group": "duct", "node": rng.choice(nodes)}
    draft.failure = FailureDraft(kind, names[kind])


# Each with its chance in a network of the greatest variety.
LINK_SETTINGS: dict[Callable[[Random, Draft, LinkDraft], None], float] = {
    draw_gates: 0.06,
    draw_scheduler: 0.5,
    draw_buffer: 0.35,
    draw_unlimited_buffer: 0.1,
    draw_ecn: 0.05,
    draw_no_ecn: 0.05,
    draw_loss: 0.1,
    draw_framing: 0.4,
    draw_vlan_tags: 0.25,
    draw_delay: 0.4,
    draw_directions: 0.15,
}
FLOW_SETTINGS: dict[Callable[[Random, Draft, FlowDraft], None], float] = {
    draw_traffic: 0.7,
    draw_shaper: 0.2,
    draw_receivers: 0.1,
}


def add_variety(rng: Random, draft: Draft, variety: float) -> None:
    """Draw the settings that the family left open. With a `variety` of 0 there are none, and with 1 many."""
    for link in draft.links:
        for draw, chance in LINK_SETTINGS.items():
            is_stated = {
                draw_gates: link.scheduling,
                draw_scheduler: link.scheduling,
                draw_buffer: "buffer" in link.keys,
                draw_delay: link.delay_s,
            }
            if not is_stated.get(draw) and rng.random() < variety * chance:
                draw(rng, draft, link)
    has_schedulers = any(link.scheduling for link in draft.links)
    for flow in draft.flows:
        for draw, chance in FLOW_SETTINGS.items():
            if (
                not (flow.shaper or (flow.traffic and draw is draw_traffic))
                and rng.random() < variety * chance
            ):
                draw(rng, draft, flow)
        if has_schedulers and "class" not in flow.keys:
            draw_class(rng, draft, flow)
    if rng.random() < variety / 2:
        draw_nodes(rng, draft)
    if rng.random() < variety / 8:
        draw_pool(rng, draft)
    if rng.random() < variety / 5:
        draw_clock_error(rng, draft)
