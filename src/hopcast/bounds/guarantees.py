"""Bounds that hold for packets, as the least of all analyses, and whether they prove each flow's deadline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis, Estimate, text_where, texts_of
from hopcast.answers.forecast_table import SHAPER_HOP
from hopcast.answers.judge import judge
from hopcast.answers.slos import NEEDS_PROOF, Slos
from hopcast.base.units import format_time
from hopcast.bounds.bound_engines import bound_networks, refuse_transfers
from hopcast.bounds.bounds_table import BOUND_COLUMNS, BOUNDS, GUARANTEED, NOT_PROVED, QUEUE_BOUNDS
from hopcast.bounds.worst_case.latencies import WorstCase
from hopcast.bounds.worst_case.service import SERVICES
from hopcast.config.bounds import Bound, BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.network import features
from hopcast.network.equal_paths import on_all_paths
from hopcast.network.features import Coverage
from hopcast.network.flow import Flow
from hopcast.network.model import Network
from hopcast.network.shaping import longest_shaper_wait_s
from hopcast.tables.statistics import VARIATION

_ALL_BOUNDS = [*BOUND_COLUMNS, "bound_s"]
_UNUSED_OFFSET = (
    "its offset is not used, since it, the flows that it may meet and their gates repeat too seldom"
)
_ALLOWANCE_S = 1e-9
# Traffic without a period or a shaper counts as having no limit, which holds for every kind.
COVERAGE = Coverage(
    features.DELAYS
    | features.FRAMINGS
    | features.QUEUES
    | features.EQUAL_PATHS
    | features.SHAPERS
    | features.CLOCKS
    | features.GATES
    | features.CLOCK_ERROR
    | features.MULTICAST
    | features.schedulers(*SERVICES)
    | features.ANY_TRAFFIC
    | {"link.ecn", "link.ecn.*"}
    | {"link.loss", "link.idle_slopes_bps"}
)


@dataclass(frozen=True)
class Guarantees:
    flows: pd.DataFrame
    """Rows of the table of bounds."""
    queues: pd.DataFrame


def guarantees(
    networks: Sequence[Network], settings: Bound | None = None, link_doubts: Sequence[Sequence[str]] = ()
) -> Guarantees:
    """A flow with several equal paths gets its worst, with every such flow taken to be on all of its own.

    `link_doubts` has, for each network, what the input leaves open of each link.
    """
    copied = [on_all_paths(network) for network in networks]
    found = _on_single_paths([network for network, _ in copied], settings or BuiltinBound())
    owners = []
    doubts = []
    for number, (network, own) in enumerate(copied):
        owners += [(number, flow) for flow in own]
        for route in network.routes:
            on_path = (link_doubts[number][link] for link in route) if link_doubts else ()
            doubts.append(next(filter(None, on_path), None))
    flows = [flow for network in networks for flow in network.flows]
    table = _worst_copies(found.flows.assign(doubt=pd.Series(doubts, dtype="str")), owners).assign(
        flow=[flow.name for flow in flows]
    )

    deadlines = [
        replace(flow, slo=tuple(pair for pair in flow.slo if pair[0] in NEEDS_PROOF)) for flow in flows
    ]
    answer = worst_case_answer(flows, table).doubting(texts_of(table["doubt"].fillna("")))
    verdicts = judge(Slos.of(deadlines), [answer])
    has_deadline = table["deadline_s"].notna() | table["max_variation_s"].notna()
    table["verdict"] = pd.Series(np.where(verdicts.meets, GUARANTEED, NOT_PROVED)).where(has_deadline)
    table["reason"] = pd.Series(verdicts.reasons, dtype="str").where(has_deadline & ~verdicts.meets)
    table = BOUNDS.conform(table.drop(columns="doubt"))
    table.attrs["source"] = found.queues.attrs["source"]
    return Guarantees(table, found.queues)


def _by_rounding(excess_s: float) -> str:
    """Return a remark for a limit that is exceeded by too little to show."""
    if not 0 < excess_s < _ALLOWANCE_S:
        return ""
    return "; the limit needs under 1 ns more, which a bound allows for rounding and for simultaneous frames"


def _why_high(bound_s: float, deadline_s: float, slowest_hop: str, note: str) -> str:
    if bound_s == math.inf:
        return note
    reason = f"its bound is {format_time(bound_s)}, and hop {slowest_hop} costs most"
    return reason + _by_rounding(bound_s - deadline_s) + (f"; {note}" if note else "")


def _why_varied(least_s: float, bound_s: float, limit_s: float, note: str) -> str:
    if bound_s == math.inf:
        return note
    reason = f"its latency may be anything from {format_time(least_s)} to {format_time(bound_s)}"
    return reason + _by_rounding(bound_s - least_s - limit_s) + (f"; {note}" if note else "")


def worst_case_answer(flows: Sequence[Flow], table: pd.DataFrame) -> Answer:
    """Return what these flows' rows of the table of bounds prove."""
    bounds_s = table["bound_s"].fillna(math.inf).to_numpy(np.float64)
    is_bounded = np.isfinite(bounds_s)
    least_s = table["least_s"].fillna(0.0).to_numpy(np.float64)
    notes = table["note"].fillna("")
    why_high = texts_of(map(_why_high, bounds_s, table["deadline_s"], table["slowest_hop"], notes))
    why_varied = texts_of(map(_why_varied, least_s, bounds_s, table["max_variation_s"], notes))
    most_loss = np.where(is_bounded & table["may_lose"].isna(), 0.0, 1.0)
    statistics = {
        "max_s": replace(Estimate.unknown(len(flows)), why_high=why_high),
        VARIATION: replace(Estimate.at_most(bounds_s - least_s), why_high=why_varied),
        "loss": replace(Estimate.at_most(most_loss), why_high=texts_of(table["may_lose"].fillna(""))),
    }
    outruns = np.array([flow.outruns_shaper for flow in flows], bool)
    doubts = text_where(outruns, "it sends more than its shaper lets through")
    return Answer.of(Basis.PROOF, len(flows), longest_s=bounds_s, statistics=statistics, doubts=doubts)


def _worst_copies(copies: pd.DataFrame, owners: list[tuple[int, int]]) -> pd.DataFrame:
    """Return the row of each flow's slowest copy. A faster copy may be the one that can lose packets."""
    if len(set(owners)) == len(owners):
        return copies
    groups = pd.MultiIndex.from_tuples(owners).factorize()[0]
    slowest = copies["bound_s"].fillna(math.inf).groupby(groups).idxmax()
    table = copies.loc[slowest].reset_index(drop=True)
    table[["may_lose", "doubt"]] = copies[["may_lose", "doubt"]].groupby(groups).first()
    table["least_s"] = copies["least_s"].groupby(groups).min(skipna=False)
    return table


def _on_single_paths(networks: Sequence[Network], settings: Bound) -> Guarantees:
    refuse_transfers(networks)
    flows: list[dict[str, Any]] = []
    queues: list[dict[str, Any]] = []
    settled = set()
    for number, network in enumerate(networks):
        found = WorstCase(network, settings.node_latency_s)
        flows += _flow_rows(network, found)
        queues += _queue_rows(network, found)
        if found.never_waits:
            settled.add(number)
    by_buckets = bound_networks(networks, settings, Dnc(), guarantee=True, settled=settled)
    table = pd.concat([by_buckets.drop(columns=list(flows[0]), errors="ignore"), pd.DataFrame(flows)], axis=1)
    table["bound_s"] = table[list(BOUND_COLUMNS)].astype(float).min(axis=1)
    table.loc[np.isinf(table["bound_s"]) & ~table["overloaded"], "bound_s"] = np.nan
    is_bounded = np.isfinite(table["bound_s"])
    table["note"] = table["note"].astype(object).mask(is_bounded, table.pop("note_if_bounded"))
    table.loc[is_bounded, "overloaded"] = False
    _add_shaper_waits(table, [flow for network in networks for flow in network.flows])
    lacking = [phrase for network in networks for phrase in COVERAGE.lacks_in_cones(network)]
    table.loc[[bool(phrase) for phrase in lacking], "least_s"] = np.nan
    _withhold(table, [phrase and f"no analysis covers {phrase}" for phrase in lacking])
    result = Guarantees(table, QUEUE_BOUNDS.conform(pd.DataFrame(queues)))
    result.queues.attrs["source"] = by_buckets.attrs["source"]
    return result


def _add_shaper_waits(table: pd.DataFrame, flows: Sequence[Flow]) -> None:
    waits_s = np.array([longest_shaper_wait_s(flow) for flow in flows])
    is_slowest = waits_s > table.pop("slowest_hop_s")
    if not waits_s.any():
        return
    table.loc[is_slowest, "slowest_hop"] = SHAPER_HOP
    reason = "its traffic can wait in its shaper for any length of time"
    _withhold(table, [reason if wait_s == math.inf else None for wait_s in waits_s])
    table[_ALL_BOUNDS] = table[_ALL_BOUNDS].astype(float).add(waits_s, axis=0)


def _withhold(table: pd.DataFrame, reasons: Sequence[str | None]) -> None:
    """Take their bounds from the flows that have a reason."""
    is_withheld = np.array([bool(reason) for reason in reasons]) & np.isfinite(table["bound_s"].astype(float))
    if not is_withheld.any():
        return
    table.loc[is_withheld, _ALL_BOUNDS] = np.nan
    table["note"] = table["note"].astype(object).mask(is_withheld, pd.Series(texts_of(reasons)))


def _queue_rows(network: Network, found: WorstCase) -> Iterator[dict[str, Any]]:
    for place, delay_s in found.queue_delays_s.items():
        link = network.links[place[0]]
        packets, bits = found.backlog(place)
        yield {
            "network": network.name,
            "source": link.source,
            "target": link.target,
            "link": link.number,
            "queue": place[1],
            "delay_s": delay_s,
            "backlog_packets": packets,
            "backlog_bits": bits,
            "may_overflow": found.may_overflow(place),
        }


def _flow_rows(network: Network, found: WorstCase) -> Iterator[dict[str, Any]]:
    for index, (flow, route) in enumerate(zip(network.flows, network.routes, strict=True)):
        hops_s = found.hops_s(index)
        obstacle = found.obstacle(index)
        yield {
            "curves_s": math.nan if obstacle and not obstacle.overloaded else found.longest_s[index],
            "least_s": found.shortest_s[index],
            "overloaded": bool(obstacle and obstacle.overloaded),
            "note": obstacle and obstacle.reason,
            "note_if_bounded": _UNUSED_OFFSET if found.has_unused_offset(index) else None,
            "deadline_s": dict(flow.slo).get("max_s", math.nan),
            "max_variation_s": dict(flow.slo).get(VARIATION, math.nan),
            "slowest_hop": network.links[route[int(np.argmax(hops_s))]].name,
            "slowest_hop_s": max(hops_s),
            "may_lose": found.may_lose(index),
        }
