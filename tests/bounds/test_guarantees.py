"""Bounds for packets: cases worked by hand, a search for a packet that exceeds one, and the verdicts."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from against_panco import PANCO, read_streams
from bound_soundness import search
from hypothesis import given, settings
from hypothesis import strategies as st
from support import duplex, line, mirrored

from hopcast.bounds import builtin_bounds
from hopcast.bounds.guarantees import guarantees
from hopcast.bounds.worst_case.curves import Curve, Line, horizontal_distance_ps
from hopcast.bounds.worst_case.fixed_point import Analysis
from hopcast.bounds.worst_case.service import SERVICES
from hopcast.config.bounds import BuiltinBound
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.scheduling import SCHEDULERS
from hopcast.network.traffic import Cbr, Tcp


def periodic(name, path, bits, period_us, traffic_class=0, deadline_us=None):
    slo = (("max_s", deadline_us / 1e6),) if deadline_us else ()
    return Flow(
        name, tuple(path), bits / period_us * 1e6, bits, Cbr(is_periodic=True), (), traffic_class, slo=slo
    )


def wild(name, path, bits, traffic_class):
    return Flow(name, tuple(path), 1e6, bits, traffic_class=traffic_class)


def found(flows, hops=1, classes=3, rates_bps=None, **link):
    """On links of 1 Gbit/s without framing, where 1,000 bits take 1 µs."""
    link = {"scheduler": "sp", "queues": (Queue(),) * classes, "framing": "none"} | link
    return guarantees([line(flows, rates_bps or [1e9] * hops, **link)])


def bounds_us(*arguments, **options):
    return (1e6 * found(*arguments, **options).flows["bound_s"]).tolist()


def us(*values):
    return pytest.approx(list(values), abs=1e-3, nan_ok=True)


@settings(max_examples=120)
@given(st.integers(0, 2**32 - 1))
def test_no_offsets_take_a_latency_or_a_backlog_above_its_bound(seed):
    findings = search(seed, tries=8)
    assert findings.is_sound


@given(st.integers(0, 2**32 - 1))
def test_the_distance_between_two_curves_is_that_on_a_fine_grid(seed):
    rng, grid = np.random.default_rng(seed), np.arange(0, 4000, 0.25)

    def staircases():
        parts = [
            Curve.of_steps(rng.uniform(0, 1500, 6), rng.uniform(0, 60, 6), Line(50, 0.05), 4000)
            for _ in range(2)
        ]
        line = Line(rng.uniform(0, 100), rng.uniform(0.1, 1.5))
        values = np.minimum(parts[0].at(grid)[0], line.at(grid)) + parts[1].at(grid)[0]
        curve = Curve.total([parts[0].below(line), parts[1]])
        np.testing.assert_allclose(curve.at(grid)[0], values)
        return curve, values

    (own, own_values), (first, first_values) = staircases(), staircases()
    served = np.maximum.accumulate(grid - first_values)
    least, most = (
        (0.25 * served.searchsorted(own_values - 30 + error) - grid).max() for error in (-0.5, 0.5)
    )
    assert least - 0.25 <= horizontal_distance_ps(own, first.left_over(), 30) <= most + 0.25


def test_every_scheduler_has_its_analysis():
    assert set(SERVICES) == set(SCHEDULERS)


def test_a_class_waits_for_the_higher_ones_and_for_one_lower_frame():
    flows = [
        periodic("top", "ab", 1000, 10),
        periodic("middle", "ab", 2000, 100, 1),
        wild("low", "ab", 12_000, 2),
    ]
    # The middle class waits for 12 µs, and for the two packets of the top class that come within 14 µs.
    assert bounds_us(flows) == us(13, 16, np.nan)


def test_tcp_and_its_acknowledgements_only_block_a_higher_class():
    flows = [
        Flow("t", ("a", "b"), 0, 12_000, Tcp(), traffic_class=1),
        periodic("f", "ab", 1000, 100),
        periodic("g", "ba", 1000, 100),
    ]
    table = guarantees(
        [duplex(flows, [1e9], scheduler="sp", queues=(Queue(), Queue()), framing="none")]
    ).flows
    assert (1e6 * table["bound_s"]).tolist() == us(np.nan, 13, 1.416)


def test_packets_from_one_link_cannot_arrive_at_once():
    flows = [periodic(str(k), "abc", 10_000, 1000) for k in range(5)]
    assert bounds_us(flows, 2) == us(*[50 + 10] * 5)
    assert bounds_us(flows, rates_bps=[1e9, 5e8]) == us(*[50 + 100 - 40] * 5)


def test_a_slow_link_limits_a_flow_without_a_shaper():
    flows = [wild("wild", "abc", 10_000, 0), periodic("f", "bc", 1000, 100)]
    assert bounds_us(flows, rates_bps=[1e8, 1e9]) == us(np.nan, 11)


def test_a_flow_of_several_sizes_counts_with_its_largest():
    mixed = replace(periodic("mixed", "ab", 5000, 20), size_mix=((1000, 0.5), (9000, 0.5)))
    assert bounds_us([mixed, periodic("f", "ab", 1000, 20)]) == us(10, 10)


def test_a_node_latency_adds_jitter_too():
    network = line([periodic("f", "ab", 10_000, 100)], [1e9], framing="none")
    assert [
        1e6 * guarantees([network], BuiltinBound(node_latency_s=s)).flows["curves_s"][0]
        for s in (5e-5, 9.5e-5)
    ] == us(60, 95 + 15)


@pytest.mark.parametrize(
    ("scheduler", "bound_us"),
    [("wfq", 2 / 0.25 + 12), ("virtual-clock", 2 / 0.25 + 12), ("drr", 9 + 12 + 2 * 9 / 3 + 2)],
)
def test_a_weighted_class_has_its_share_whatever_the_others_send(scheduler, bound_us):
    flows = [periodic("f", "ab", 2000, 100), wild("wild", "ab", 12_000, 1)]
    assert bounds_us(flows, scheduler=scheduler, queues=(Queue(1), Queue(3))) == us(bound_us, np.nan)


def test_credit_based_shapers_have_their_published_latencies_and_protect_a_lower_class():
    """Classes A and B at 40% and 20%, with bursts of three frames, and frames of 12 µs below them."""
    flows = [periodic(f"{group}{k}", "ab", 4000, 1000, group) for group in (0, 1) for k in range(3)]
    table = bounds_us([*flows, wild("low", "ab", 12_000, 2)], idle_slopes_bps=(4e8, 2e8, 0))
    assert table[::3] == us(12 + 8 / 0.4 + 4, (12 + 0.6 * 4) / 0.6 + 8 / 0.2 + 4, np.nan)
    below = bounds_us(
        [wild("wild", "ab", 4000, 0), periodic("f", "ab", 1000, 100, 1)], idle_slopes_bps=(4e8, 0, 0)
    )
    assert below == us(np.nan, 4 + 1)


def test_an_idle_slope_may_be_just_the_rate_of_its_streams():
    assert bounds_us([periodic("f", "ab", 10_000, 100)], idle_slopes_bps=(1e8, 0, 0)) == us(10)
    row = found([periodic("f", "ab", 10_000, 99)], idle_slopes_bps=(1e8, 0, 0)).flows.iloc[0]
    assert row["overloaded"] and row["bound_s"] == np.inf and "101.0% of the idle slope" in row["note"]


def ring(nodes, hops, load):
    """Each flow goes round for this many hops, in bursts of ten packets."""
    names = [str(number) for number in range(nodes)]
    links = tuple(
        Link(a, b, 1e9, framing="none") for a, b in zip(names, np.roll(names, -1).tolist(), strict=True)
    )
    rate_bps = 1e9 * load / hops
    flows = tuple(
        Flow(
            name, tuple(np.roll(names, -k)[: hops + 1].tolist()), rate_bps, 1000, shaper=Shaper(rate_bps, 1e4)
        )
        for k, name in enumerate(names)
    )
    return Network("ring", tuple(map(Node, names)), links, flows)


def test_a_cycle_has_a_bound_or_is_named():
    table = guarantees([ring(5, 4, 0.5)]).flows
    assert (
        table["sfa_s"].isna().all()
        and table["bound_s"].between(40e-6, 100e-6).all()
        and table["note"].isna().all()
    )
    row = guarantees([ring(10, 9, 0.97)]).flows.iloc[0]
    assert np.isnan(row["bound_s"]) and not row["overloaded"]
    assert "the analysis diverges, since the ports" in row["note"] and all(
        f"{k}->{(k + 1) % 10}" in row["note"] for k in range(10)
    )


def test_a_class_that_diverges_leaves_the_higher_one_its_bound():
    busy = ring(10, 9, 0.97)
    links = tuple(replace(link, scheduler="sp", queues=(Queue(), Queue())) for link in busy.links)
    flows = (periodic("top", "0123", 1000, 1000), *(replace(flow, traffic_class=1) for flow in busy.flows))
    bounds_s = guarantees([replace(busy, links=links, flows=flows)]).flows["bound_s"]
    assert bounds_s[0] == pytest.approx(6e-6, rel=1e-3) and bounds_s[1:].isna().all()


def test_the_bound_is_the_least_of_the_analyses_even_if_one_gives_up(monkeypatch):
    network = line([Flow("f", tuple("abc"), 1e7, 1000, shaper=Shaper(2e7, 8000))], framing="none")
    row = guarantees([network]).flows.iloc[0]
    assert row["bound_s"] == min(row["tfa_s"], row["sfa_s"], row["curves_s"]) == pytest.approx(9e-6)
    monkeypatch.setattr(builtin_bounds, "MAX_SETS", 0)
    assert guarantees([network]).flows["bound_s"][0] == row["curves_s"]


@pytest.mark.parametrize(
    ("deadline_us", "link", "reason"),
    [
        (31, {"queues": (Queue(1, 3, 30_000),)}, None),
        (29, {}, "its bound is 30 µs, and hop a->b costs most"),
        (31, {"queues": (Queue(1, 2),)}, "the buffer of link a->b may overflow, and 3 packets would not"),
        (
            31,
            {"queues": (Queue(1, None, 29_999),)},
            "the buffer of link a->b may overflow, and 3,750 B would not",
        ),
        (31, {"loss": 1e-9}, "link a->b loses packets at random"),
        (31, {"scheduler": "fq-codel"}, None),
        (
            9000,
            {"scheduler": "fq-codel", "rates_bps": [5e6]},
            "the wait at link a->b may be long enough for CoDel to drop a packet",
        ),
    ],
)
def test_a_deadline_is_guaranteed_only_if_no_packet_can_be_late_or_lost(deadline_us, link, reason):
    flows = [periodic(str(k), "ab", 10_000, 1e5, deadline_us=deadline_us if k else None) for k in range(3)]
    result = found(flows, classes=1, **link)
    row = result.flows.iloc[1]
    assert row["verdict"] == ("not proved" if reason else "guaranteed") and pd.isna(
        result.flows["verdict"][0]
    )
    assert row["reason"] == reason if reason else pd.isna(row["reason"])
    assert result.queues[["backlog_packets", "backlog_bits"]].to_numpy().tolist() == [[3, 30_000]]


def test_a_flow_that_outruns_its_shaper_is_not_guaranteed():
    flow = replace(periodic("f", "ab", 1000, 10, deadline_us=1000), shaper=Shaper(1e7, 1000))
    assert found([flow]).flows["reason"][0] == "it sends more than its shaper lets through"


def test_thales_streams_are_bounded_more_tightly_than_by_panco():
    table = guarantees([read_streams(mirrored("tsn-2025") / "TSN_Streams.txt")]).flows.set_index("flow")
    ratios = 1e6 * table["bound_s"] / pd.read_csv(PANCO, index_col="stream")["bound_us"]
    assert ratios.count() == 241 and ratios.median() <= 0.75 and ratios.max() <= 1.01
    assert (table["verdict"] == "guaranteed").sum() >= 175


@pytest.mark.parametrize("is_ring", [False, True])
def test_jitter_is_carried_over_a_hop_about_as_often_as_its_queue_is_worked_out(monkeypatch, is_ring):
    nodes = [f"n{number}" for number in range(50)]
    paths = [nodes, nodes[25:] + nodes[:25] if is_ring else nodes]
    links = tuple(Link(*hop, 1e9) for hop in pairwise([*nodes, nodes[0]]))[::-1]
    flows = tuple(periodic(name, path, 8000, 1000) for name, path in zip("ab", paths, strict=True))
    calls = Counter()

    def counted(name):
        method = getattr(Analysis, name)
        return lambda *arguments: calls.update([name]) or method(*arguments)

    for name in ("_lead_after_ps", "_work_out"):
        monkeypatch.setattr(Analysis, name, counted(name))
    found = Analysis(Network("long", tuple(map(Node, nodes)), links, flows), 0.0)
    assert calls["_lead_after_ps"] <= 2 * len(flows) * calls["_work_out"]
    assert all(before.lead_ps < after.lead_ps for before, after in pairwise(found.streams[0].visits))
