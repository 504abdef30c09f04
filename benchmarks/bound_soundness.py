"""No simulated packet may break its bounds, and no queue its backlog: a search for the worst case.

    python benchmarks/bound_soundness.py [--families plain gated] [--networks 2000] [--tries 40]

Plain networks have any schedulers. Gated ones have gates, offsets, shapers, multicast and clock errors.
Every buffer is cut to its queue's bound, so a larger backlog would show as a lost packet.
`--forget` hides something from the analysis, to show that the search then fails.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from multiprocessing import Pool
from random import Random
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from worst_case_search.adversary import hunt, stream_of
from worst_case_search.gate_lists import gate_list, needs_of
from worst_case_search.networks import BEST_EFFORT, FAMILIES

from hopcast.bounds.guarantees import Guarantees, guarantees
from hopcast.network import gates
from hopcast.network.link import Queue
from hopcast.network.model import Network

# The engine spreads simultaneous packets over some picoseconds.
ROUNDING_S = 1e-13
LISTED = 8
PROGRESS_EVERY = 100


class Findings(NamedTuple):
    late_flows: int
    early_flows: int
    """Those with a packet that was faster than their `least_s`."""
    lost_packets: int
    ratio: float
    """The bound of the flow that was searched for, over its longest latency. NaN if no flow has a bound."""
    kind: str
    """Of that flow."""
    limited_flows: int
    """Those with a period or a shaper."""
    overloaded_flows: int
    """Of those, by the analysis."""
    unbounded_flows: int
    """Of the rest."""
    has_cycle: bool
    has_multicast: bool
    has_clock_error: bool

    @property
    def is_sound(self) -> bool:
        return not (self.late_flows or self.early_flows or self.lost_packets)


def _without_unusable_ends(network: Network) -> Network:
    """A frame may start until its gate closes."""
    links = list(network.links)
    for index, needs in needs_of(network).items():
        if own := links[index].gates:
            spans = {
                queue: [(start_ps, end_ps + need.frame_ps) for start_ps, end_ps in gates.windows(own, queue)]
                for queue, need in needs.items()
            }
            links[index] = replace(links[index], gates=gate_list(gates.cycle_ps(own), spans))
    return replace(network, links=tuple(links))


def _without_best_effort(network: Network) -> Network:
    return replace(network, flows=tuple(flow for flow in network.flows if flow.traffic_class != BEST_EFFORT))


def _without_further_receivers(network: Network) -> Network:
    """A multicast stream has one path, so its copies delay nobody on the other branches."""
    last = {stream_of(flow): flow for flow in network.flows}
    return replace(network, flows=tuple(last.values()))


def _without_idle_slopes(network: Network) -> Network:
    return replace(network, links=tuple(replace(link, idle_slopes_bps=()) for link in network.links))


FORGETTING: dict[str, Callable[[Network], Network]] = {
    "nothing": lambda network: network,
    "unusable-end": _without_unusable_ends,
    "clock-error": lambda network: replace(network, clock_error_s=0.0),
    "lower-frame": _without_best_effort,
    "copies": _without_further_receivers,
    "shapers": _without_idle_slopes,
}


def with_least_buffers(network: Network, found: Guarantees) -> Network:
    """Each queue with a bound has no more room than that."""
    links = list(network.links)
    for row in found.queues[np.isfinite(found.queues["delay_s"])].itertuples():
        index = network.link_index[row.source, row.target]
        queues = list(links[index].queues)
        queues[row.queue] = Queue(queues[row.queue].weight, int(row.backlog_packets), row.backlog_bits)
        links[index] = replace(links[index], queues=tuple(queues))
    return replace(network, links=tuple(links))


def kind_of(network: Network, index: int) -> str:
    """A flow is shaped if a queue of its has an idle slope, or timed if all flows in them have offsets."""
    traffic_class = network.flows[index].traffic_class
    route = set(network.routes[index])
    slopes_bps = [network.links[link].idle_slopes_bps for link in route]
    if any(own and own[traffic_class] for own in slopes_bps):
        return "shaped"
    is_timed = all(
        flow.offset_s is not None
        for flow, own in zip(network.flows, network.routes, strict=True)
        if flow.traffic_class == traffic_class and route.intersection(own)
    )
    return "timed" if is_timed else "phase-free"


def search(seed: int, tries: int, family: str = "plain", forget: str = "nothing") -> Findings:
    network = FAMILIES[family](seed)
    found = guarantees([FORGETTING[forget](network)])
    rows = found.flows.set_index("flow").reindex([flow.name for flow in network.flows])
    bounds_s = rows["bound_s"].fillna(np.inf).to_numpy()
    is_bounded = np.isfinite(bounds_s)
    is_limited = np.array([flow.bucket is not None for flow in network.flows])
    is_overloaded = is_limited & rows["overloaded"].eq(True).to_numpy()
    turns = nx.DiGraph(turn for route in network.routes for turn in pairwise(route))
    findings = Findings(
        late_flows=0,
        early_flows=0,
        lost_packets=0,
        ratio=np.nan,
        kind="",
        limited_flows=int(is_limited.sum()),
        overloaded_flows=int(is_overloaded.sum()),
        unbounded_flows=int((is_limited & ~is_bounded & ~is_overloaded).sum()),
        has_cycle=not nx.is_directed_acyclic_graph(turns),
        has_multicast=any(flow.multicast for flow in network.flows),
        has_clock_error=network.clock_error_s > 0,
    )
    if not is_bounded.any():
        return findings
    rng = Random(seed)
    victim = int(rng.choice(np.flatnonzero(is_bounded)))
    seen = hunt(with_least_buffers(network, found), victim, tries, rng)
    may_drop = rows["may_lose"].str.contains("CoDel", na=False).to_numpy()
    return findings._replace(
        late_flows=int((seen.longest_s > bounds_s + ROUNDING_S).sum()),
        early_flows=int((seen.shortest_s < rows.get("least_s", 0.0) - ROUNDING_S).sum()),
        lost_packets=int(seen.dropped[is_bounded & ~may_drop].sum()),
        ratio=bounds_s[victim] / seen.longest_s[victim] if seen.longest_s[victim] else np.inf,
        kind=kind_of(network, victim),
    )


def summary_lines(findings: Mapping[int, Findings]) -> Iterator[str]:
    """`findings` is by seed."""
    table = pd.DataFrame(list(findings.values()), index=list(findings))
    searched = table[table["ratio"].notna()]
    yield f"{len(searched):,} of {len(table):,} networks have a flow with a bound"
    cycles, multicast, clock_errors = searched[["has_cycle", "has_multicast", "has_clock_error"]].sum()
    yield f"of those, {cycles:,} have a cycle, {multicast:,} multicast, {clock_errors:,} a clock error"
    flows = table["limited_flows"].sum()
    yield (
        f"of {flows:,} flows with a period or a shaper, {table['overloaded_flows'].sum() / flows:.1%} are "
        f"called overloaded, and {table['unbounded_flows'].sum() / flows:.1%} more have no bound"
    )
    yield "the bound over the longest latency found:"
    ratios = pd.concat([searched.assign(kind="all"), searched]).groupby("kind")["ratio"]
    yield ratios.describe([0.5, 0.9]).drop(columns=["mean", "std"]).round(3).to_string()
    loosest = searched.nlargest(LISTED, "ratio").itertuples()
    yield "the loosest: " + ", ".join(f"seed {row.Index} ({row.kind}, {row.ratio:.2f})" for row in loosest)
    unsound = sum(not each.is_sound for each in findings.values())
    yield f"networks with a latency or a backlog beyond its bound: {unsound}"


def search_all(seeds: range, search_one: Callable[[int], Findings], processes: int) -> dict[int, Findings]:
    """Return the findings by seed, up to an interrupt. Each violation is printed at once."""
    findings = {}
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        each = stack.enter_context(Pool(processes)).imap if processes > 1 else map
        for seed, own in zip(seeds, each(search_one, seeds), strict=True):
            findings[seed] = own
            if not own.is_sound:
                print(f"seed {seed}: {own.late_flows} late, {own.early_flows} early, {own.lost_packets} lost")
            if len(findings) % PROGRESS_EVERY == 0:
                print(f"{len(findings):,} of {len(seeds):,} searched", flush=True)
    return findings


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    parser.add_argument("--networks", type=int, default=2000, help="of each family")
    parser.add_argument("--tries", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--forget", choices=FORGETTING, default="nothing")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.networks)
    is_sound = True
    for family in options.families:
        print(f"\n{family} networks")
        search_one = partial(search, tries=options.tries, family=family, forget=options.forget)
        findings = search_all(seeds, search_one, options.processes)
        if findings:
            print(*summary_lines(findings), sep="\n", flush=True)
        if len(findings) < len(seeds):
            raise SystemExit("interrupted")
        is_sound &= all(each.is_sound for each in findings.values())
    raise SystemExit(not is_sound)


if __name__ == "__main__":
    main()
