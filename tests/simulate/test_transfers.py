from dataclasses import replace

import numpy as np
import pytest
from transfer_networks import (
    SEGMENT_BITS,
    between,
    cable,
    hosts,
    leaf_spine,
    listed,
    network_of,
    sizes,
    star,
    transfers,
)

from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.model import Node
from hopcast.network.traffic import Cbr, SizeDistribution
from hopcast.network.what_if import with_failures
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine import transfer_events
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.transfer_times import piling_up
from hopcast.tables.transfer_statistics import SizeRange


def ended(network, duration_s, seed=0, **options):
    """Return the outcome, and the finished transfers in the order of their starts."""
    batches = []
    outcome = run(
        network,
        duration_s,
        seed,
        sink=lambda records, finished: finished and batches.append(records),
        **options,
    )
    records = np.concatenate(batches)
    return outcome, records[np.argsort(records["start_ps"], kind="stable")]


def test_one_segment_takes_a_round_trip_worked_out_by_hand():
    """A segment has 78 B around it, and so has an acknowledgement of no payload. It is not delayed."""
    links = cable("a", "b", 1e9, 10e-6) + cable("b", "c", 1e10, 1e-6)
    network = network_of(links, transfers("t", "abc", listed=listed([0], [922])), nodes=[Node("b", 2e-6)])
    (record,) = ended(network, 1e-3)[1]
    assert record["completion_ps"] == pytest.approx(
        1e6 * (8.0 + 0.8 + 0.624 + 0.0624 + 2 * (10 + 1 + 2)), abs=2
    )


def test_slow_start_doubles_the_window_each_round_trip():
    """10, 20, 40 and 80 segments."""
    counts = [10, 11, 30, 31, 70, 71, 150]
    flow = transfers("t", "ab", listed=listed(range(len(counts)), 1448 * np.array(counts)))
    records = ended(network_of(cable("a", "b", 1e11, 0.005), flow), len(counts))[1]
    assert np.round(records["completion_ps"] / 1e10, 1).tolist() == [1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("seed", range(6))
def test_a_transfer_alone_takes_exactly_its_idle_time(seed):
    rng = np.random.default_rng(seed)
    path = "abcd"[: rng.integers(2, 5)]
    framing = rng.choice(["udp-ethernet", "ip", "ethernet", "none"])
    links = [
        link
        for ends in zip(path, path[1:], strict=False)  # noqa: RUF007
        for link in cable(*ends, 10 ** rng.uniform(9, 11), 10 ** rng.uniform(-7, -4), framing=str(framing))
    ]
    windows = rng.choice([None, 2.5 * SEGMENT_BITS, 7 * SEGMENT_BITS, 40 * SEGMENT_BITS], 2)
    sizes_bytes = np.rint(10 ** rng.uniform(0, 6, 30)).astype(int)
    flow = transfers(
        "t",
        path,
        listed=listed(range(30), sizes_bytes),
        initial_window_bits=windows[0],
        max_window_bits=windows[1],
        congestion_control=["reno", "cubic", "dctcp"][seed % 3],
    )
    nodes = [Node(name, rng.uniform(0, 1e-5)) for name in path]
    outcome, records = ended(network_of(links, flow, nodes=nodes), 30)
    assert records["size_bits"].tolist() == (8 * sizes_bytes).tolist()
    assert records["completion_ps"].tolist() == records["idle_ps"].tolist()
    assert outcome.goodput_bits[0] == 8 * sizes_bytes.sum()


def test_a_lost_last_segment_waits_for_the_time_out():
    flow = transfers("t", "ab", listed=listed([0], [5 * 1448]), min_rto_s=0.003)
    (record,) = ended(network_of(cable("a", "b", packets=4), flow), 1e-3)[1]
    assert record["completion_ps"] == pytest.approx(3e9, rel=0.01)


@pytest.mark.parametrize("scheduler", ["fifo", "fq-codel"])
@pytest.mark.parametrize("control", ["reno", "cubic", "dctcp"])
def test_every_byte_arrives_through_losses_while_slots_are_reused(scheduler, control):
    marks = 5 if scheduler == "fifo" else None
    links = leaf_spine(2, 2, 3, packets=12, ecn_packets=marks, loss=0.003, scheduler=scheduler)
    everyone = hosts(*range(6))
    mix = sizes((200, 5), (9000, 5), (200_000, 1))
    settings = {"sizes": mix, "offered_bps": 2e10, "congestion_control": control, "min_rto_s": 2e-4}
    network = network_of(links, between(links, "all", everyone, everyone, **settings))
    outcome, records = ended(network, 0.5 / 50, warm_up=None)
    statistics = outcome.completions.statistics().iloc[0]
    assert (
        statistics["transfers"] == len(records) == pytest.approx(0.01 * network.transfers_per_s(0), rel=0.1)
    )
    assert (records["completion_ps"] >= records["idle_ps"]).all()
    assert outcome.dropped[0] > 100
    assert outcome.sent[0] == outcome.histograms.counts[0] + outcome.dropped[0] + outcome.in_flight[0]
    assert statistics["completion_p99_s"] == pytest.approx(
        np.quantile(records["completion_ps"], 0.99) / 1e12, rel=0.003
    )
    small = records[records["size_bits"] == 1600]
    of_small = outcome.completions.statistics(SizeRange(0, 1000)).iloc[0]
    assert of_small["slowdown_mean"] == pytest.approx(
        (small["completion_ps"] / small["idle_ps"]).mean(), rel=1e-5
    )


def test_memory_follows_the_transfers_under_way(monkeypatch):
    monkeypatch.setattr(transfer_events, "MAX_CONNECTIONS", 64)
    monkeypatch.setattr("hopcast.simulate.engine.tcp.rings.MAX_RING_SLOTS", 512)
    flow = transfers("t", "ab", sizes=sizes(3000), offered_bps=4e9)
    assert len(ended(network_of(cable("a", "b"), flow), 0.1)[1]) > 15_000
    with pytest.raises(HopcastError, match="transfers are under way at once"):
        run(network_of(cable("a", "b"), flow.scaled(4)), 0.01, 0)


def test_each_transfer_is_hashed_by_itself_and_the_loads_are_those_stated():
    """The spine s1 is 10 µs further, which shows in a transfer's idle time."""
    links = [
        replace(link, delay_s=6e-6) if "s1" in (link.source, link.target) else link
        for link in leaf_spine(2, 2, 2)
    ]
    flow = between(links, "t", hosts(0, 1, 2), hosts(1, 2), sizes=sizes(1448), offered_bps=1e9)
    network = network_of(links, flow)
    records = ended(network, 0.2)[1]
    assert len(records) == pytest.approx(0.2 * 1e9 / SEGMENT_BITS, rel=0.03)
    pairs, counts = np.unique(records[["first_link", "last_link"]], return_counts=True)
    names = [(links[first].source, links[last].target) for first, last in pairs]
    assert names == [("h0", "h1"), ("h0", "h2"), ("h1", "h2"), ("h2", "h1")]
    assert counts == pytest.approx(len(records) / 4, rel=0.06)
    assert (records["idle_ps"] > 25e6).mean() == pytest.approx(3 / 8, abs=0.015)
    loads = dict(zip((link.name for link in links), network.link_utilisations(), strict=True))
    segment, answer = (bytes_ / 1448 / 10 for bytes_ in (1448 + 90, 90))
    assert loads["l0->s1"] == pytest.approx(segment / 4 + answer / 8)
    assert loads["l1->h2"] == pytest.approx(segment / 2 + answer / 4)


def test_pairs_that_a_failure_parts_never_start():
    links = star(4)
    flow = between(links, "t", hosts(0, 1, 2, 3), hosts(0, 1, 2, 3), sizes=sizes(1000), offered_bps=8e8)
    network = with_failures(network_of(links, flow), ["h0-s"])
    assert network.transfer_routes.spreads[0].cut_share == pytest.approx(0.5)
    assert len(ended(network, 0.1)[1]) == pytest.approx(5000, rel=0.05)


def test_all_senders_of_an_incast_start_together_on_their_clock():
    links = star(5)
    everyone = hosts(*range(5))
    incast = between(links, "incast", everyone, everyone, sizes=sizes(2000), period_s=1e-3, offset_s=2e-4)
    answer = replace(incast, name="answer", traffic=replace(incast.traffic, offset_s=5e-4))
    records = ended(network_of(links, incast), 0.02)[1].reshape(20, 4)
    assert (records["start_ps"] == 2e8 + 1e9 * np.arange(20)[:, None]).all()
    assert (records["last_link"] == records["last_link"][:, :1]).all()
    assert len(np.unique(records["last_link"])) > 3
    on_one_clock = network_of(links, *(replace(flow, clock="query") for flow in (incast, answer)))
    starts_ps = np.unique(ended(on_one_clock, 0.01, warm_up=WarmUp(1e-3))[1]["start_ps"])
    assert set(np.round(np.diff(starts_ps), -4)) == {3e8, 7e8}


def test_a_cdf_is_linear_between_its_points():
    cdf = SizeDistribution((0, 8000, 8000, 80_000), (0, 0.25, 0.5, 1))
    network = network_of(cable("a", "b"), transfers("t", "ab", sizes=cdf, offered_bps=1e9))
    outcome, records = ended(network, 0.5)
    drawn = records["size_bits"]
    assert (drawn == 8000).mean() == pytest.approx(0.25, abs=0.015)
    assert drawn.mean() == pytest.approx(cdf.mean_bits, rel=0.02) == pytest.approx(25_000, rel=0.02)
    assert (drawn**2.0).mean() == pytest.approx(cdf.mean_square_bits2, rel=0.04)
    assert outcome.sent[0] / len(drawn) == pytest.approx(cdf.mean_parts(SEGMENT_BITS), rel=0.02)


def test_a_transfer_that_does_not_finish_takes_for_ever():
    links = cable("a", "b", 1e7, scheduler="sp", queues=(Queue(buffer_packets=20),) * 2)
    hog = Flow("hog", ("a", "b"), 1.2e7, 8000, Cbr(is_periodic=True, offset_s=0.955))
    flow = transfers("t", "ab", listed=listed(np.arange(100) / 100, [1000] * 100))
    network = network_of(links, replace(flow, traffic_class=1), hog)
    row = simulate_network(network, BuiltinSimulation(duration_s=1)).statistics.iloc[0]
    assert (row["transfers"], row["transfers_unfinished"]) == (100, 4)
    assert row["slowdown_p95"] == 1
    assert row["slowdown_p99"] == row["completion_mean_s"] == np.inf


def test_transfers_that_overload_a_link_have_no_statistics():
    network = network_of(
        cable("a", "b", packets=100), transfers("t", "ab", sizes=sizes(1448), offered_bps=9.6e9)
    )
    row = simulate_network(network, BuiltinSimulation(duration_s=1e-3)).statistics.iloc[0]
    assert "port a->b is overloaded by 2.0%" in row["note"]
    assert np.isnan(row["completion_p50_s"])


def test_traffic_that_an_earlier_link_holds_back_piles_no_transfers_up():
    links = cable("a", "s", 1e9, packets=50) + cable("b", "s", packets=50) + cable("s", "c", packets=50)
    own = transfers("own", "bsc", sizes=sizes(20_000), offered_bps=5e9)
    held = transfers("held", "asc", sizes=sizes(20_000), offered_bps=6e9)
    assert piling_up(network_of(links, own, held)).keys() == {1}
    assert not piling_up(network_of(links, own, Flow("held", tuple("asc"), 6e9, 8000)))
    assert piling_up(network_of(links, own, replace(held, path=own.path))).keys() == {0, 1}


@pytest.mark.parametrize(
    ("segments", "buffer_packets", "waited_s"),
    [
        pytest.param(12, 8, 0, id="only two segments follow the hole"),
        pytest.param(14, 2, 0, id="retransmissions are lost at the end"),
        pytest.param(10, 8, 0.2, id="nothing follows, and the one retransmission is acknowledged at once"),
    ],
)
def test_only_a_loss_that_nothing_overtakes_waits_for_a_time_out(segments, buffer_packets, waited_s):
    links = cable("a", "b", 1e10, 20e-6, queues=(Queue(1, buffer_packets),))
    flow = transfers("t", "ab", listed=listed([0], [1448 * segments]))
    outcome, (record,) = ended(network_of(links, flow), 1)
    assert outcome.dropped[0] > 0
    assert record["completion_ps"] / 1e12 == pytest.approx(waited_s, abs=1e-3)
