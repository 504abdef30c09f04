"""TCP transfers against arithmetic, theory and recorded runs of ns-3."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import ROOT, duplex, line
from tcp_cases import CASES, linux_case

from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.model import Node
from hopcast.network.traffic import Cbr, Tcp
from hopcast.network.what_if import scaled
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.run import WarmUp, run

NS3 = pd.read_csv(ROOT / "tests" / "fixtures" / "ns3.csv", index_col="case")
LINUX = pd.read_csv(ROOT / "tests" / "fixtures" / "linux_tcp.csv")
BUFFERED = {"queues": (Queue(1, 50),), "delay_s": 0.005}


def transfer(path="ab", name="t", size_bytes=1448, traffic_class=0, **tcp):
    return Flow(name, tuple(path), 0, 8 * size_bytes, Tcp(**tcp), traffic_class=traffic_class)


def simulated(network, duration_s=60):
    return simulate_network(network, BuiltinSimulation(duration_s=duration_s)).statistics.set_index("flow")


def with_link(network, index, **changes):
    links = list(network.links)
    links[index] = replace(links[index], **changes)
    return replace(network, links=tuple(links))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_it_agrees_with_ns3(case):
    ours, theirs = case.simulated(3 * case.duration_s), NS3.loc[case.name]
    assert (ours.mean_s, ours.p99_s) == pytest.approx((theirs["mean_s"], theirs["p99_s"]), rel=0.1)
    assert ours.goodput_bps == pytest.approx(theirs["goodput_bps"], rel=0.03)


@pytest.mark.parametrize(
    ("framing", "size_bytes"), [("udp-ethernet", 1448), ("ip", 1500), ("ethernet", 1518)]
)
def test_a_full_frame_carries_1448_bytes_under_each_framing(framing, size_bytes):
    row = simulated(duplex([transfer(size_bytes=size_bytes)], [1e7], framing=framing, **BUFFERED)).loc["t"]
    assert row["goodput_bps"] == pytest.approx(1e7 * 1448 / 1538, rel=0.01)
    assert row["min_s"] == pytest.approx(0.005 + 1526 * 8 / 1e7, abs=1e-12)
    assert row["max_s"] == pytest.approx(0.005 + 50 * 1538 * 8 / 1e7, rel=0.002) and row["loss"] > 0


def test_slow_start_doubles_the_window_each_round_trip():
    """The nodes' delays count on the way there and back. The transfer starts within its first round trip."""
    network = duplex([transfer(congestion_control="reno")], [1e11], queues=(Queue(1, 1000),))
    network = replace(network, nodes=(Node("a", 0.004), Node("b", 0.006)))
    assert [run(network, 0.02 * rounds, 0).sent[0] for rounds in range(1, 6)] == [10, 30, 70, 150, 310]


@pytest.mark.parametrize("loss", [1e-4, 1e-3])
def test_under_random_loss_reno_follows_mathis(loss):
    network = with_link(
        duplex([transfer(congestion_control="reno")], [1e10], queues=(Queue(1, 1000),), delay_s=0.02),
        0,
        loss=loss,
    )
    outcome = run(network, 4000, 0, warm_up=WarmUp(100))
    goodput_bps = outcome.goodput_bits[0] / 4000
    assert goodput_bps == pytest.approx(1.31 / loss**0.5 * 1448 * 8 / 0.04, rel=0.08)
    assert outcome.dropped[0] / outcome.sent[0] == pytest.approx(loss, rel=0.1)
    assert goodput_bps < network.flows[0].rate_bps < 3 * goodput_bps, "the estimate that plans the runs"


def test_under_random_loss_cubic_follows_rfc_9438():
    """Its table 1 has a mean window of 1,054 segments for a loss of 10^-5 and a round trip of 100 ms."""
    network = with_link(duplex([transfer()], [1e10], queues=(Queue(1, 10_000),), delay_s=0.05), 0, loss=1e-5)
    assert simulated(network, 1500)["goodput_bps"]["t"] * 0.1 / (1448 * 8) == pytest.approx(1054, rel=0.25)


@pytest.mark.parametrize("linux", [row for _, row in LINUX.iterrows()], ids=lambda row: linux_case(row).name)
def test_it_agrees_with_linux(linux):
    """With a window in fractions of a segment, Cubic gets up to 25% more, and loses more under FQ-CoDel."""
    case = linux_case(linux)
    ours = case.simulated(1000 if case.loss else 100)
    assert ours.goodput_bps == pytest.approx(linux["goodput_bps"], rel=0.08)
    if not case.loss:
        assert ours.lost_share == pytest.approx(linux["lost_share"], rel=0.1)
        assert ours.sojourn_s == pytest.approx(linux["sojourn_s"], abs=0.002)


def test_time_outs_back_off_on_a_dead_link_and_get_a_transfer_over_a_bad_one():
    network = duplex([transfer()], [1e7], **BUFFERED)
    assert run(with_link(network, 0, loss=1.0), 40, 0).sent[0] == 10 + 5, "after 1, 3, 7, 15 and 31 s"
    bad = run(with_link(with_link(network, 0, loss=0.1), 1, loss=0.1), 100, 0, warm_up=WarmUp(1000))
    assert 5e4 < bad.goodput_bits[0] / 100 < 2e6


def test_acknowledgements_wait_in_the_queues_on_the_way_back_and_count_as_no_loss():
    probe = Flow("probe", ("b", "a"), 1e3, 800)
    network = with_link(duplex([transfer(), probe], [1e7], **BUFFERED), 1, rate_bps=4e5)
    table = simulated(network, 300)
    assert (
        table["mean_s"]["probe"] > simulated(replace(network, flows=(probe,)), 300)["mean_s"]["probe"] + 3e-4
    )
    assert network.link_utilisations()[1] == pytest.approx(90 / 2 / 1538 * 25, abs=0.005), (
        "one for two segments"
    )
    limited = with_link(duplex([transfer(limit_bps=1e6)], [1e7], **BUFFERED), 1, loss=0.2)
    assert simulated(limited)["loss"]["t"] == 0


def test_the_rate_is_the_applications_limit_and_scales():
    network = duplex([transfer(limit_bps=2e6)], [1e7], delay_s=0.005)
    assert simulated(network)["goodput_bps"]["t"] == pytest.approx(2e6, rel=0.002)
    assert simulated(scaled(network, 2))["goodput_bps"]["t"] == pytest.approx(4e6, rel=0.002)


def test_transfers_share_a_link_and_give_way_to_a_higher_class():
    flows = [transfer(name=name, traffic_class=1, congestion_control="reno") for name in "xy"]
    flows.append(Flow("urgent", ("a", "b"), 4e6, 8000, Cbr()))
    network = duplex(
        flows, [1e7], scheduler="sp", queues=(Queue(), Queue(1, 30)), framing="none", delay_s=0.01
    )
    assert [flow.rate_bps for flow in network.flows] == pytest.approx([3e6, 3e6, 4e6])
    table = simulated(network, 600)
    assert table["goodput_bps"][:2].tolist() == pytest.approx([3e6, 3e6], rel=0.1) and np.isnan(
        table["goodput_bps"]["urgent"]
    )


def test_a_class_that_tcp_starves_is_overloaded():
    flows = [transfer(), Flow("low", ("a", "b"), 1e5, 8000, traffic_class=1)]
    assert (
        "overloaded"
        in simulated(duplex(flows, [1e7], scheduler="sp", queues=(Queue(1, 50), Queue())), 5)["note"]["low"]
    )


@pytest.mark.parametrize(
    ("rates_bps", "buffered", "others", "refused"),
    [
        ([1e9, 1e7], [], [], "b->c"),
        ([1e9, 1e7], [0], [], "b->c"),
        ([1e9, 1e7], [1], [], None),
        ([1e7, 1e7], [0], [], None),
        ([1e7, 1e7], [1], [], "a->b"),
        ([1e7, 1e7], [0], [Flow("both", tuple("abc"), 1e6, 800)], None),
        ([1e7, 1e7], [0], [Flow("joins", tuple("bc"), 1e5, 800)], "b->c"),
        ([1e9, 1e7], [1], [transfer("cba", "down")], "c->b"),
        ([1e7, 1e9], [0], [Flow("nearly-full", tuple("ba"), 9.3e6, 8000)], "b->a"),
    ],
)
def test_an_unlimited_buffer_is_refused_only_where_tcp_could_fill_it(rates_bps, buffered, others, refused):
    network = duplex([transfer("abc"), *others], rates_bps)
    for index in buffered:
        network = with_link(network, index, queues=(Queue(1, 50),))
    if refused:
        with pytest.raises(HopcastError, match=f"unlimited buffer of link {refused} .* buffer: 100 packets"):
            simulated(network)
    else:
        assert simulated(network, 20)["max_s"]["t"] < 0.07


def test_a_transfer_needs_a_way_back_and_one_size():
    with pytest.raises(HopcastError, match="needs a link from b to a for its acknowledgements"):
        line([transfer()])
    with pytest.raises(HopcastError, match="takes one packet_size"):
        duplex([replace(transfer(), size_mix=((800, 0.5), (8000, 0.5)))])
    with pytest.raises(HopcastError, match="no room for payload"):
        duplex([transfer(size_bytes=52)], framing="ip")


@pytest.mark.parametrize("case", [CASES[2], CASES[9], CASES[12], CASES[13]], ids=lambda case: case.name)
def test_rings_that_grow_change_nothing(case, monkeypatch):
    """The link also loses packets, so rings move while they have holes."""
    network = with_link(case.network(), 0, loss=0.003)
    outcomes = []
    for slots in (2, 2**22):
        monkeypatch.setattr("hopcast.simulate.engine.tcp.opening._first_ring_slots_for", lambda _, n=slots: n)
        outcomes.append([run(network, 3, seed) for seed in range(10)])
    for grown, large in zip(*outcomes, strict=True):
        assert np.array_equal(grown.sent, large.sent) and np.array_equal(grown.dropped, large.dropped)
        assert np.array_equal(grown.histograms.filled_bins(), large.histograms.filled_bins())


def test_many_flows_on_one_link_take_the_memory_of_their_shares(monkeypatch):
    """Rings for the whole path would have 65,536 slots each."""
    monkeypatch.setattr("hopcast.simulate.engine.tcp.rings.MAX_RING_SLOTS", 500 * 1000)
    flows = [transfer(name=f"t{number}") for number in range(500)]
    network = duplex(flows, (1e9,), delay_s=0.005, queues=(Queue(1, 4000),))
    assert run(network, 2, 0).goodput_bits.sum() > 0.9 * 2e9
