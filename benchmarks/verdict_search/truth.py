"""The truth about a network: long, independent runs of the plain engine, and the error bars that they give.

The runs have every flow and every cable, start empty, and drop a warm-up. Lost packets count as late.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from hopcast.answers.slos import SHARE_OF_RATE
from hopcast.base.arrays import Floats
from hopcast.network.equal_paths import in_parts, wholes
from hopcast.network.model import Network
from hopcast.simulate.engine.feed_forward import port_order
from hopcast.simulate.engine.layout import Layout
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.transfer_run import TransferSink
from hopcast.simulate.engine.work import packet_hops
from hopcast.simulate.overload import Overload
from hopcast.tables.histogram import BINS_PER_FLOW, PS_PER_S, LatencyHistograms
from hopcast.tables.statistics import QUANTILES, SLO_STATISTICS
from verdict_search import chance
from verdict_search.transfer_truth import RunOfTransfers, are_settled, play_lists, transfer_truth
from verdict_search.true_values import LEAST_COUNT, RUNS, FlowTruth, TrueValue, quantile_ends, ratio_ends

WARM_UP_SHARE = 0.15
# The event loop takes several times as long for a packet-hop, and so gets this share of them.
EVENT_LOOP_SHARE = 0.4
BINS_PER_OCTAVE = 256
# The histograms count from this long before a flow's least latency, so a long cable does not blur them.
HEAD_START_S = 1e-9


@dataclass(frozen=True)
class Idle:
    """The latencies of a flow's packets if they meet no others: one for each size on each path."""

    latencies_s: Floats
    shares: Floats

    @property
    def mean_s(self) -> float:
        return float(self.latencies_s @ self.shares)

    @property
    def jitter_s(self) -> float:
        return math.sqrt((self.latencies_s - self.mean_s) ** 2 @ self.shares)

    def quantile_s(self, level: float) -> float:
        return float(np.quantile(self.latencies_s, level, weights=self.shares, method="inverted_cdf"))


def _idle_latencies(network: Network, places: list[int]) -> list[Idle]:
    """`network` is in parts, and `places` has each part's flow."""
    cases: list[list[tuple[float, float]]] = [[] for _ in range(places[-1] + 1)]
    for part, route, delay_s, place in zip(
        network.flows, network.routes, network.stated_delays_s(), places, strict=True
    ):
        links = [network.links[index] for index in route]
        for bits, share in part.sizes:
            frames = [
                link.largest_frame_bits(part) if part.is_tcp else link.frame_bits(bits) for link in links
            ]
            sending_s = sum(frame / link.rate_bps for frame, link in zip(frames, links, strict=True))
            cases[place].append((delay_s + sending_s, share * part.packets_per_s))
    columns = [np.array(own).T for own in cases]
    return [Idle(latencies_s, weights / weights.sum()) for latencies_s, weights in columns]


@dataclass(frozen=True)
class _Runs:
    """What the runs counted of one flow, with a row for each run. Times count from `origin_s`."""

    origin_s: float
    duration_s: float
    bins: Floats
    """The histogram's bins that hold a packet."""
    counts: Floats
    """With a column for each of those bins."""
    sums_s: Floats
    squares_s2: Floats
    shortest_s: float
    longest_s: float
    lost: Floats
    goodput_bits: Floats
    """NaN unless it is TCP."""

    @property
    def delivered(self) -> Floats:
        return self.counts.sum(axis=1)

    def edges_s(self, further_bins: int = 0) -> Floats:
        """The latency at which each bin starts."""
        octaves, steps = np.divmod(self.bins + further_bins, BINS_PER_OCTAVE)
        return self.origin_s + 2.0**octaves * (1 + steps / BINS_PER_OCTAVE) / PS_PER_S


def _quantiles(runs: _Runs, idle: Idle) -> dict[str, TrueValue]:
    """The lost packets are in a last bin, at infinity."""
    with_lost = np.column_stack([runs.counts, runs.lost])
    starts_s = np.append(runs.edges_s(), math.inf)
    ends_s = np.append(runs.edges_s(1), math.inf)
    values = {}
    for key, column in SLO_STATISTICS.items():
        if column in QUANTILES and (ends := quantile_ends(with_lost, starts_s, ends_s, QUANTILES[column])):
            values[key] = TrueValue(*ends, idle.quantile_s(QUANTILES[column]))
    return values


def true_statistics(runs: _Runs, idle: Idle, rate_bps: float) -> dict[str, TrueValue]:
    delivered = runs.delivered
    if delivered.sum() + runs.lost.sum() < LEAST_COUNT:
        return {}
    values = _quantiles(runs, idle)
    losses = [float(end) for end in ratio_ends(runs.lost, delivered + runs.lost)]
    if runs.lost.sum() >= LEAST_COUNT:
        values["loss"] = TrueValue(*losses, 0.0)
    if np.isnan(runs.goodput_bits).all():
        values["goodput"] = TrueValue(*(rate_bps * (1 - loss) for loss in losses[::-1]), rate_bps)
    else:
        goodputs_bps = ratio_ends(runs.goodput_bits, np.full(RUNS, runs.duration_s))
        values["goodput"] = TrueValue(*map(float, goodputs_bps), math.inf)
    if delivered.sum() < LEAST_COUNT:
        return values
    means_s = ratio_ends(runs.sums_s, delivered)
    values["mean"] = TrueValue(*(runs.origin_s + float(end) for end in means_s), idle.mean_s)
    squares_s2 = runs.squares_s2 - 2 * means_s[1] * runs.sums_s + means_s[1] ** 2 * delivered
    values["jitter"] = TrueValue(
        *(math.sqrt(max(end, 0)) for end in ratio_ends(squares_s2, delivered)), idle.jitter_s
    )
    least_s = float(idle.latencies_s.min())
    values["min"] = TrueValue(least_s, least_s, float(runs.edges_s(1)[0]), least_s)
    longest_s = math.inf if runs.lost.sum() else runs.longest_s
    values["max"] = TrueValue(longest_s, longest_s, math.inf, float(idle.latencies_s.max()))
    return values


def run_all(
    network: Network,
    places: list[int],
    origins_s: Floats,
    work: float,
    seed: int,
    sinks: Sequence[TransferSink | None] = (None,) * RUNS,
) -> list[_Runs]:
    """The engine's own layout would leave long cables out, and add their delays to each latency afterwards.

    Here the layout has every cable, and that addition takes each flow's origin off instead.
    Each run gives its transfers to one of the `sinks`.
    """
    layout = Layout.of(network)
    shifts_ps = -np.rint(origins_s[places] * PS_PER_S).astype(np.int64)
    prepared = replace(Prepared.of(network), layout=layout, order=port_order(layout), left_out_ps=shifts_ps)
    if prepared.order is None:
        work *= EVENT_LOOP_SHARE
    length_s = work / RUNS / packet_hops(network, 1)
    duration_s = (1 - WARM_UP_SHARE) * length_s
    warm_up = WarmUp(WARM_UP_SHARE * length_s)
    rng = Random(f"truth {seed}")
    outcomes = [
        run(network, duration_s, rng.randrange(2**32), warm_up=warm_up, prepared=prepared, sink=sink)
        for sink in sinks
    ]

    histograms: list[LatencyHistograms] = [
        outcome.histograms.pooled(np.array(places)) for outcome in outcomes
    ]
    counts = np.zeros((RUNS, len(origins_s) * BINS_PER_FLOW))
    for row, own in zip(counts, histograms, strict=True):
        bins, filled = own.filled_bins()
        row[bins] = filled
    counts = counts.reshape(RUNS, len(origins_s), BINS_PER_FLOW)
    sums_s = np.array([own.sums_s for own in histograms])
    squares_s2 = np.array([own.squares_s2(np.zeros(len(origins_s))) for own in histograms])
    ends_s = np.array([own.quantiles_s(np.tile([0.0, 1.0], (len(origins_s), 1))) for own in histograms])
    shortest_s = np.nan_to_num(ends_s[..., 0], nan=math.inf)
    longest_s = np.nan_to_num(ends_s[..., 1])
    lost = np.array([np.bincount(places, outcome.dropped) for outcome in outcomes])
    goodput_bits = np.array([np.bincount(places, outcome.goodput_bits) for outcome in outcomes])
    by_flow = []
    for flow, origin_s in enumerate(origins_s.tolist()):
        bins = np.flatnonzero(counts[:, flow].any(axis=0))
        own = _Runs(
            origin_s=origin_s,
            duration_s=duration_s,
            bins=bins,
            counts=counts[:, flow, bins],
            sums_s=sums_s[:, flow],
            squares_s2=squares_s2[:, flow],
            shortest_s=origin_s + float(shortest_s[:, flow].min()),
            longest_s=origin_s + float(longest_s[:, flow].max()),
            lost=lost[:, flow],
            goodput_bits=goodput_bits[:, flow],
        )
        by_flow.append(own)
    return by_flow


def _long_run_truths(network: Network, work: float, seed: int) -> dict[str, FlowTruth]:
    if not network.flows:
        return {}
    parts = in_parts(network)
    flows, places = wholes(parts)
    # hopcast is not asked whether transfers overload a queue: the runs show it.
    overload = Overload({}, {}, {}) if parts.transfer_flows else Overload.of(parts)
    overloaded = {places[part] for part in overload.flows}
    losing_links = {
        index
        for index, link in enumerate(parts.links)
        if link.loss or not all(queue.unlimited for queue in link.queues)
    }
    losing = {
        place for place, route in zip(places, parts.routes, strict=True) if losing_links.intersection(route)
    }
    idles = _idle_latencies(parts, places)
    origins_s = np.array([idle.latencies_s.min() - HEAD_START_S for idle in idles])
    origins_s[[places[part] for part in parts.transfer_flows]] = 0
    sinks = [RunOfTransfers() for _ in range(RUNS)]
    all_runs = run_all(overload.contained(parts), places, origins_s, work, seed, sinks)
    is_settled = are_settled(sinks, list(parts.transfer_flows))
    has_gates = any(link.gates for link in network.links)

    truths = {}
    for index, (flow, idle, runs) in enumerate(zip(flows, idles, all_runs, strict=True)):
        if flow.transfers:
            truths[flow.name] = transfer_truth(parts, places.index(index), sinks, is_settled)
            continue
        statistics = true_statistics(runs, idle, flow.rate_bps)
        if "max" in statistics:
            variation_s = runs.longest_s - runs.shortest_s
            statistics["variation"] = TrueValue(
                variation_s, variation_s, math.inf, float(np.ptp(idle.latencies_s))
            )
        # Whether a window carries its traffic is for the runs to show, by a stand-in buffer that overflows.
        is_stuck = index in overloaded and (runs.lost.any() or not has_gates)
        offered_bps = flow.traffic.limit_bps if flow.is_tcp else None
        is_starved = may_starve = False
        if offered_bps and statistics:
            is_starved = statistics["goodput"].upper < SHARE_OF_RATE * offered_bps
            may_starve = statistics["goodput"].lower < SHARE_OF_RATE * offered_bps
        truths[flow.name] = FlowTruth(
            statistics,
            longest_s=max(runs.longest_s, float(idle.latencies_s.max())),
            is_overloaded=is_stuck or flow.outruns_shaper or is_starved,
            can_lose=index in losing,
            is_settled=is_settled,
            may_starve=may_starve,
        )
    return truths


def _at_least(truth: FlowTruth, found: dict[str, float]) -> FlowTruth:
    raised = {
        key: replace(known, lower=value, value=value)
        for key, value in found.items()
        if (known := truth.statistics.get(key)) and value > known.value
    }
    return replace(truth, statistics=truth.statistics | raised)


def _with_extremes(truths: dict[str, FlowTruth], network: Network, seed: int) -> dict[str, FlowTruth]:
    """A long run seldom meets the worst phase against a gate, and has only one corner of the clock error."""
    seen = chance.extremes(network, seed)
    longest_s = np.where(seen.dropped > 0, math.inf, seen.longest_s).tolist()
    return {
        flow.name: _at_least(truths[flow.name], {"max": own_s, "variation": variation_s})
        for flow, own_s, variation_s in zip(network.flows, longest_s, seen.variation_s.tolist(), strict=True)
    }


def find_truth(network: Network, work: float, seed: int, hash_seed: int = 0) -> dict[str, FlowTruth]:
    """By flow. `work` is in packet-hops of all runs together.

    A list of transfers is played once, so the other flows' long run is without it.
    """
    hashed = chance.with_random_hashes(network, hash_seed)
    placed = chance.with_worst_clocks(hashed, hash_seed)
    lasting = tuple(flow for flow in placed.flows if not (flow.transfers and flow.transfers.listed))
    if len(lasting) == len(placed.flows):
        truths = _long_run_truths(placed, work, seed)
    else:
        beside = _long_run_truths(replace(placed, flows=lasting), work, seed)
        truths = {name: replace(truth, is_beside_list=True) for name, truth in beside.items()}
        is_settled = all(truth.is_settled for truth in beside.values())
        truths |= play_lists(in_parts(placed), EVENT_LOOP_SHARE * work, seed, is_settled)
    has_gates = any(link.gates for link in network.links)
    if truths and (has_gates or network.clock_error_s) and chance.can_be_hunted(hashed):
        truths = _with_extremes(truths, hashed, seed)
    reached = chance.flows_that_hashes_reach(network)
    has_clocks = network.clock_error_s > 0
    return {
        name: replace(truth, depends_on_hash=name in reached, depends_on_clocks=has_clocks)
        for name, truth in truths.items()
    }
