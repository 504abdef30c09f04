"""The families of networks that have finite transfers.

They offer more than their links carry. `drawing.py` slows all flows down to the first link's `most_load`.
"""

from random import Random

from verdict_search import settings
from verdict_search.building import (
    CONGESTION_CONTROLS,
    RATES_BPS,
    SEGMENTS_BYTES,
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
from verdict_search.drafts import Draft, FailureDraft, FlowDraft, LinkDraft, TransfersDraft, seconds
from verdict_search.settings import log_uniform

FULL_PACKET_BITS = 8 * 1500


def _random_sizes(rng: Random, largest_bytes: float) -> TransfersDraft:
    """One size, a mix or a CDF. The larger a size is, the rarer it is, as in a heavy tail."""
    sizes = sorted({round(log_uniform(rng, 300, largest_bytes)) for _ in range(rng.choice([1, 2, 3, 5]))})
    tail = rng.uniform(0.3, 1.2)
    shares = {size: float(f"{(size / sizes[0]) ** -tail:.3g}") for size in sizes}
    return TransfersDraft(shares, rng.choice(["mix", "mix", "cdf", "cdf in kB"]))


def _add_transfers(
    rng: Random, draft: Draft, path: list[str], rate_bps: float, transfers: TransfersDraft
) -> FlowDraft:
    segment_bytes = rng.choice(SEGMENTS_BYTES)
    flow = add_flow(draft, path, rate_bps, {segment_bytes: 1.0})
    flow.transfers = transfers
    flow.is_routed = rng.random() < 0.5
    flow.traffic = {"model": "transfers"}
    if rng.random() < 0.8:
        flow.traffic["congestion_control"] = rng.choice([*CONGESTION_CONTROLS, "dctcp"])
    if rng.random() < 0.3:
        flow.traffic["initial_window"] = f"{rng.randint(2, 30) * segment_bytes} B"
    if rng.random() < 0.3:
        flow.traffic["max_window"] = f"{rng.randint(30, 100) * segment_bytes} B"
    # The default lasts for thousands of packets on a fast link, so that rare time-outs make the mean.
    slowest_bps = min(link.rate_bps for link in draft.links)
    if rng.random() < (0.9 if slowest_bps > 2e8 else 0.3):
        flow.traffic["min_rto"] = seconds(FULL_PACKET_BITS / slowest_bps * log_uniform(rng, 100, 3000))
    return flow


def _draw_ports(rng: Random, draft: Draft, least_packets: int) -> None:
    """Short cables, and as a rule buffers that drop. In half of the networks the ports mark."""
    has_buffers = rng.random() < 0.75
    has_marks = rng.random() < 0.5
    packet_s = FULL_PACKET_BITS / min(link.rate_bps for link in draft.links)
    for link in draft.links:
        link.delay_s = packet_s * log_uniform(rng, 0.1, 10)
        if has_buffers:
            settings.draw_buffer(rng, draft, link, least_packets)
        if has_marks:
            settings.draw_ecn(rng, draft, link)
    draft.links[0].most_load = rng.uniform(0.25, 0.8)


def _add_list(rng: Random, draft: Draft, path: list[str], rate_bps: float) -> None:
    listed = _random_sizes(rng, 1e5)
    listed.form = "mix"
    listed.listed = round(log_uniform(rng, 3, 300))
    _add_transfers(rng, draft, path, rate_bps * log_uniform(rng, 0.2, 3), listed)


def transfers(rng: Random, draft: Draft) -> None:
    """Transfers in both directions of a chain, beside packets, lists or bulk TCP. A port may have classes."""
    rate_bps = rng.choice(RATES_BPS)
    nodes = add_chain(draft, [rate_bps * rng.choice([1, 4]), rate_bps, rate_bps][: rng.randint(2, 3)])
    _draw_ports(rng, draft, least_packets=20)
    if rng.random() < 0.4:
        settings.draw_scheduler(rng, draft, draft.links[1], rng.choice(["sp", "sp", "drr", "fq-codel"]))
    paths = [nodes, nodes, nodes[::-1], *stretches(nodes)]
    if rng.random() < 0.1:  # then nothing may be left to chance
        for _ in range(rng.randint(2, 5)):
            _add_list(rng, draft, rng.choice(paths), rate_bps)
        return
    for load in random_shares(rng, 1.5, rng.randint(3, 6)):
        flow = _add_transfers(rng, draft, rng.choice(paths), load * rate_bps, _random_sizes(rng, 3e5))
        if rng.random() < 0.2:
            flow.transfers.at_once = 1
    match rng.choice(["nothing", "packets", "packets", "lists", "bulk"]):
        case "packets":
            add_flows(rng, draft, paths, rng.randint(1, 3), rng.uniform(0.1, 0.6))
        case "lists":
            for _ in range(rng.randint(1, 3)):
                _add_list(rng, draft, rng.choice(paths), rate_bps)
        case "bulk":
            for link in draft.links:
                settings.draw_buffer(rng, draft, link, least_packets=20)
            add_bulk_tcp(rng, draft, nodes, rate_bps)
    add_light_flows(rng, draft, paths, rng.randint(0, 3))


def elephants(rng: Random, draft: Draft) -> None:
    """Rare large transfers, bursts or time-outs, or a port near or over 100%: a short run sees too little."""
    rate_bps = rng.choice(RATES_BPS)
    nodes = add_chain(draft, [rate_bps * rng.choice([1, 4, 4]), rate_bps])
    _draw_ports(rng, draft, least_packets=40)
    kind = rng.choice(
        ["own flow", "own flow", "in a flow", "bursts", "time-outs", "nearly full", "overloaded"]
    )
    is_full = kind in ("nearly full", "overloaded")
    if not is_full and rng.random() < 0.5:  # one transfer or burst can then hold up all others for long
        draft.links[1].keys = {"buffer": "unlimited"}
    elif rng.random() < 0.5:  # so it can with any buffer, if it has priority
        draft.links[1].scheduling = {"scheduler": "sp"}
    for load in random_shares(rng, 1.1 if is_full else rng.uniform(0.1, 0.5), rng.randint(3, 5)):
        _add_transfers(rng, draft, rng.choice([nodes, nodes[1:]]), load * rate_bps, _random_sizes(rng, 3e4))
    large_bytes = round(log_uniform(rng, 3e5, 5e6))
    large_bps = rate_bps * log_uniform(rng, 0.001, 0.05)
    match kind:
        case "own flow":
            _add_transfers(
                rng,
                draft,
                rng.choice([nodes, nodes, nodes[::-1]]),
                large_bps,
                TransfersDraft({large_bytes: 1.0}),
            )
        case "in a flow":
            flow = draft.flows[0]
            sizes = flow.transfers.sizes
            per_transfer = large_bps / (8 * large_bytes) / (flow.rate_bps / flow.transfers.mean_bits)
            sizes[large_bytes] = float(f"{per_transfer * sum(sizes.values()):.3g}")
        case "bursts":
            add_rare_bursts(rng, draft, nodes, rate_bps * rng.uniform(1, 2), longest_gaps=3000)
        case "time-outs":
            draft.links[1].keys["loss"] = f"{log_uniform(rng, 0.005, 0.5):g}%"
        case "nearly full":
            draft.links[0].most_load = rng.uniform(0.88, 0.97)
        case "overloaded":
            draft.links[0].most_load = rng.uniform(0.99, 1.05)
    add_light_flows(rng, draft, [nodes, nodes[1:]], rng.randint(1, 3))


def incast(rng: Random, draft: Draft) -> None:
    """Groups of hosts answer at once. Their periods are equal, so their offsets and clocks matter."""
    rate_bps = rng.choice(RATES_BPS)
    hosts = add_star(draft, rng.randint(4, 9), rate_bps)
    _draw_ports(rng, draft, least_packets=20)
    if rng.random() < 0.5:
        settings.draw_pool(rng, draft, "switch")
    draft.groups = {"clients": hosts[: rng.randint(1, 2)], "workers": f"h2..{hosts[-1]}"}
    path = [hosts[-1], "switch", hosts[0]]
    period_s = None
    for _ in range(rng.randint(1, 3)):
        answers = _random_sizes(rng, 4e4)
        answers.at_once = len(hosts) - 2
        answers.ends = {
            "senders": rng.choice(["workers", hosts[2:]]),
            "receivers": rng.choice(["clients", "h0"]),
        }
        flow = _add_transfers(rng, draft, path, 0.4 * rate_bps, answers)
        period_s = period_s or flow.period_s
        flow.rate_bps = min(answers.at_once * answers.mean_bits / period_s, 5 * rate_bps)
        if rng.random() < 0.6:
            settings.draw_timing(rng, draft, flow)
    for load in random_shares(rng, rng.uniform(0.05, 0.6), rng.randint(0, 3)):
        others = _random_sizes(rng, 3e5)
        others.ends = {"senders": "workers", "receivers": rng.choice(["clients", "workers", hosts])}
        _add_transfers(rng, draft, path, load * rate_bps, others)
    if rng.random() < 0.3:  # at another port, which only a shared buffer ties to the first
        large = TransfersDraft(
            {round(log_uniform(rng, 1e6, 1e7)): 1.0}, ends={"senders": "workers", "receivers": "h1"}
        )
        _add_transfers(rng, draft, path, rate_bps * log_uniform(rng, 0.005, 0.1), large)
    if rng.random() < 0.15:
        _add_list(rng, draft, path, rate_bps)
    add_light_flows(rng, draft, [path, path[::-1], [hosts[-1], "switch", hosts[1]]], rng.randint(1, 3))


def _add_fabric(rng: Random, draft: Draft, rate_bps: float) -> list[str]:
    """Return its hosts. Each link of the draft is one of its tier."""
    hosts_per_leaf = rng.randint(2, 3)
    if rng.random() < 0.75:
        leaves = rng.randint(2, 3)
        draft.fabric = {"topology": "leaf-spine", "leaves": leaves, "spines": rng.randint(2, 3)}
        tiers = {"switch_links": ("leaf0", "spine0")}
    else:
        leaves = 8
        draft.fabric = {"topology": "fat-tree", "k": 4}
        tiers = {"switch_links": ("leaf0", "agg0"), "core_links": ("agg0", "core0")}
    draft.fabric["hosts_per_leaf"] = hosts_per_leaf
    draft.links.append(LinkDraft(("h0", "leaf0"), rate_bps, tier="host_links"))
    for tier, ends in tiers.items():
        draft.links.append(LinkDraft(ends, rate_bps * rng.choice([0.5, 1, 2]), tier=tier))
    _draw_ports(rng, draft, least_packets=30)
    if rng.random() < 0.4:
        draft.fabric["switches"] = settings.random_pool(rng) | {"ecn": settings.random_ecn(rng, rate_bps)}
    if rng.random() < 0.3:
        draft.fabric["hosts"] = {"buffer": "1000 packets"}
    return [f"h{number}" for number in range(leaves * hosts_per_leaf)]


def fabric(rng: Random, draft: Draft) -> None:
    """A leaf-spine or a fat tree with loads, matrices and hashed packets. Often something fails."""
    rate_bps = rng.choice(RATES_BPS[1:])
    hosts = _add_fabric(rng, draft, rate_bps)
    pairs = [[hosts[0], hosts[-1]], [hosts[1], hosts[-1]], [hosts[-2], hosts[0]]]
    for load in random_shares(rng, 1.2, rng.randint(3, 5)):
        own = _random_sizes(rng, rng.choice([3e4, 1e6]))
        flow = _add_transfers(rng, draft, rng.choice(pairs), 2 * load * rate_bps, own)
        flow.is_routed = True
        match rng.choice(["all to all", "all to all", "racks", "matrix", "incast", "pair"]):
            case "all to all":
                own.ends = {"senders": "hosts", "receivers": "hosts"}
                own.full_load_bps = 2 * rate_bps
            case "racks":
                own.ends = {"senders": "rack0", "receivers": ["rack0", "rack1"]}
            case "matrix":
                own.ends = {"matrix": {"rack0": {"rack1": 3}, "rack1": {"rack0": 1, "rack1": 1}}}
                flow.name += rng.choice([": rack0 to rack1", ": rack1 to rack0"])
            case "incast":
                own.ends = {"senders": "rack1", "receivers": "h0"}
                own.at_once = draft.fabric["hosts_per_leaf"]
                flow.rate_bps /= 4
    for _ in range(rng.randint(0, 2)):
        probe = add_flow(draft, rng.choice(pairs), rate_bps * log_uniform(rng, 0.001, 0.1), {576: 1.0})
        probe.is_routed = True
        probe.keys["split"] = rng.random() < 0.75
    uplink = draft.links[-1].nodes
    switches = draft.nodes[1:]  # `plan` rightly passes over the transfers of a host that has failed
    if rng.random() < 0.35:
        draft.failure = rng.choice([FailureDraft("link", "-".join(uplink)), FailureDraft("node", uplink[1])])
    elif rng.random() < 0.2:  # as a rule, this cuts hosts off
        settings.draw_failure(rng, draft, draft.links, switches)
