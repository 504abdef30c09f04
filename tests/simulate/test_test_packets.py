"""Test packets against a light flow's real packets."""

from dataclasses import replace

import numpy as np
import pytest

from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.mechanics import Forwarding
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Bursts, Cbr, Gamma, OnOff, Tcp
from hopcast.simulate.builtin import hop_counts
from hopcast.simulate.engine.prepared import Prepared
from hopcast.simulate.engine.run import WarmUp, run
from hopcast.simulate.engine.test_packets import can_take_test_packets
from hopcast.simulate.engine.work import packet_hops

MIX = ((512, 0.5), (4608, 0.1), (11776, 0.4))


def flow(name, path, rate_bps, size_bytes, **more):
    return Flow(name, tuple(path), rate_bps, 8 * size_bytes, **more)


def mixed(name, path, rate_bps, **more):
    return Flow(name, tuple(path), rate_bps, sum(bits * share for bits, share in MIX), size_mix=MIX, **more)


def light(path, size_bytes, packets_per_s=1000, **more):
    return flow("light", path, packets_per_s * 8 * size_bytes, size_bytes, **more)


def chain(rates_bps, *flows, **port):
    """The first flow is the light one."""
    names = "abcdef"[: len(rates_bps) + 1]
    links = tuple(Link(*names[hop : hop + 2], rate, 1e-6, **port) for hop, rate in enumerate(rates_bps))
    return Network("chain", tuple(Node(name, 1e-6) for name in names), links, flows)


def priorities(queue=Queue()):  # noqa: B008 (frozen)
    return {"scheduler": "sp", "queues": (queue,) * 3}


def backwards(network):
    """The order of the links decides the ties at a port."""
    return replace(network, links=network.links[::-1])


TIES = chain(
    [1e9] * 3,
    light("abcd", 1000, traffic_class=1),
    flow("along", "abcd", 4e8, 1000, traffic_class=1),
    flow("low", "bcd", 2e8, 1000, traffic_class=2),
    flow("high", "cd", 2e8, 1000),
    **priorities(),
)
ALLOWED = {
    "equal links": chain(
        [1e9] * 3, light("abcd", 1472), flow("along", "abcd", 5e8, 1472), mixed("cross", "bc", 2e8)
    ),
    "a mix of sizes": chain([1e9] * 3, light("abcd", 200), mixed("along", "abcd", 6e8)),
    "bunches behind jumbo frames": chain(
        [1e9, 2e8], light("abc", 64), flow("jumbo", "ab", 5e8, 8972), flow("small", "abc", 7e7, 100)
    ),
    "a jumbo frame among its like": chain([1e10, 1e9], light("abc", 8972), flow("jumbo", "abc", 6e8, 8972)),
    "the highest priority": chain(
        [1e9] * 2, light("abc", 200), mixed("low", "abc", 6e8, traffic_class=1), **priorities()
    ),
    "a low priority": chain(
        [1e9] * 2,
        light("abc", 100, traffic_class=1),
        flow("high", "abc", 3e8, 1472),
        flow("low", "abc", 3e8, 1472, traffic_class=2),
        flow("cross", "bc", 1e8, 500),
        **priorities(),
    ),
    "ties": TIES,
    "ties the other way": backwards(TIES),
    "small buffers": chain(
        [1e9, 5e8], light("abc", 500), flow("along", "abc", 4e8, 1000), queues=(Queue(1, 3),)
    ),
    "buffers in bytes, and random loss": chain(
        [1e9] * 2,
        mixed("light", "ab", 5e6, traffic_class=1),
        mixed("high", "abc", 3e8),
        mixed("along", "abc", 4e8, traffic_class=1),
        loss=0.02,
        **priorities(Queue(1, None, 32_000)),
    ),
    "a period": chain([1e9] * 2, light("abc", 200, traffic=Cbr()), flow("along", "abc", 6e8, 1472)),
}
BIASED = {
    "a jumbo frame among small ones": chain(
        [1e9, 1e9], light("abc", 8972), flow("along", "abc", 6e8, 1000), flow("cross", "bc", 2e8, 1000)
    ),
    "small frames of a higher priority": chain(
        [1e9, 1e9],
        light("abc", 8972, traffic_class=1),
        flow("high", "abc", 4e8, 500),
        flow("low", "bc", 4e8, 8972, traffic_class=2),
        **priorities(),
    ),
}


def figures(network, duration_s, test_packets_per_s=None):
    """Of the light flow: the mean and p99 of its queueing, and its loss."""
    prepared = Prepared.of(network, test_packets_per_s and {0: test_packets_per_s})
    outcome = run(network, duration_s, 1, prepared=prepared)
    row = outcome.histograms.statistics().iloc[0]
    return row["mean_s"] - row["min_s"], row["p99_s"] - row["min_s"], outcome.dropped[0] / outcome.sent[0]


@pytest.mark.parametrize("name", ALLOWED)
def test_they_agree_with_a_long_plain_run(name):
    """The 40,000 real packets give a mean to about 1%, and a p99 and a loss to about 2%."""
    network = ALLOWED[name]
    assert can_take_test_packets(network, 0)
    mean_s, p99_s, loss = figures(network, 40)
    assert figures(network, 10, 50_000) == (
        pytest.approx(mean_s, rel=0.03),
        pytest.approx(p99_s, rel=0.05),
        pytest.approx(loss, rel=0.06),
    )


@pytest.mark.parametrize("name", BIASED)
def test_they_are_denied_where_they_do_not_agree(name):
    network = BIASED[name]
    assert figures(network, 3, 50_000)[0] != pytest.approx(figures(network, 20)[0], rel=0.08)
    assert not can_take_test_packets(network, 0)


def test_they_are_denied_where_smaller_packets_would_fill_a_small_buffer():
    flows = (light("abc", 1472), mixed("along", "abc", 5e8), flow("jumbo", "ab", 2e9, 8972))
    assert can_take_test_packets(chain([4e9, 1e9], *flows, flow("cross", "bc", 3e8, 8972)), 0)
    network = chain([4e9, 1e9], *flows, flow("cross", "bc", 3e8, 8972), queues=(Queue(1, 5),))
    assert figures(network, 3, 50_000)[2] > 1.1 * figures(network, 20)[2]
    assert not can_take_test_packets(network, 0)


def busy_network(with_tcp):
    """It has a split flow, whose dealing would show any change in the windows."""
    whole = flow("split", "abc", 2e8, 700, traffic=OnOff(1e-4, 1e-4))
    parts = [replace(whole, name=f"split {n}", rate_bps=1e8, whole=whole) for n in (1, 2)]
    flows = (light("abc", 200), mixed("along", "abc", 6e8), flow("clock", "bc", 1e8, 500, traffic=Cbr()))
    network = chain([1e9] * 2, *flows, *parts, queues=(Queue(1, 8),))
    if not with_tcp:
        return network
    back = tuple(replace(link, source=link.target, target=link.source) for link in network.links)
    links = tuple(replace(link, loss=0.001) for link in network.links + back)
    return replace(network, links=links, flows=(*network.flows, flow("tcp", "abc", 0, 1448, traffic=Tcp())))


@pytest.mark.parametrize(("with_tcp", "event_loop"), [(False, False), (False, True), (True, True)])
def test_they_change_nothing_for_the_other_flows(with_tcp, event_loop):
    network = busy_network(with_tcp)
    options = {"event_loop": event_loop, "times_hops": True, "warm_up": WarmUp(0.01, {1: 0.002})}
    plain = run(network, 0.1, 3, **options)
    tested = run(network, 0.1, 3, prepared=Prepared.of(network, {0: 3e6}), **options)
    assert tested.histograms.statistics()[1:].equals(plain.histograms.statistics()[1:])
    for name in ("sent", "dropped", "in_flight", "goodput_bits"):
        np.testing.assert_array_equal(getattr(tested, name)[1:], getattr(plain, name)[1:])
    assert tested.sent[0] == pytest.approx(300_000, rel=0.01)
    assert hop_counts(network, tested)[2:].equals(hop_counts(network, plain)[2:])


def test_both_ways_give_the_same_sample_and_count_every_packet():
    network = busy_network(with_tcp=False)
    prepared = Prepared.of(network, {0: 3e6})
    fast, events = (
        run(network, 0.2, 0, event_loop=way, times_hops=True, prepared=prepared) for way in (False, True)
    )
    assert fast.histograms.statistics()[:1].equals(events.histograms.statistics()[:1])
    for outcome in (fast, events):
        assert outcome.dropped[0] > 0 and outcome.in_flight[0] > 0
        assert outcome.sent[0] == outcome.histograms.counts[0] + outcome.dropped[0] + outcome.in_flight[0]
    hops = hop_counts(network, events)[:2]
    row = events.histograms.statistics().iloc[0]
    assert hops["dropped"].sum() == events.dropped[0]
    assert (hops["waits_s"] / hops["packets"]).sum() == pytest.approx(row["mean_s"] - row["min_s"], rel=0.02)
    assert prepared.packet_hops_per_s == pytest.approx(packet_hops(network, 1) + 6e6)


def test_they_wait_for_a_held_port():
    network = chain([1e9], light("ab", 200, packets_per_s=1))
    outcome = run(network, 1, 0, warm_up=WarmUp(1e-9, {0: 0.5}), prepared=Prepared.of(network, {0: 1e5}))
    assert outcome.histograms.statistics()["mean_s"][0] == pytest.approx(0.125, rel=0.02)


@pytest.mark.parametrize(
    "change",
    [
        {"shaper": Shaper(1e7, 8000)},
        {"traffic": Cbr(offset_s=0.0)},
        {"traffic": Cbr(fixed_phase=True)},
        {"traffic": Cbr(), "rate_bps": 3e8},
        {"traffic": Gamma(0.5)},
        {"traffic": Bursts(1e-3, 1e-3)},
        {"whole": light("ab", 200, traffic=OnOff(1e-3, 1e-3))},
    ],
)
def test_other_traffic_is_denied(change):
    load = flow("load", "ab", 1e8, 1000)
    assert can_take_test_packets(chain([1e9], light("ab", 200, whole=light("ab", 200)), load), 0)
    assert not can_take_test_packets(chain([1e9], replace(light("ab", 200), **change), load), 0)


@pytest.mark.parametrize(
    "port",
    [
        {"scheduler": "wfq"},
        {"scheduler": "drr"},
        {"scheduler": "fq-codel"},
        {"scheduler": "sp", "idle_slopes_bps": (5e8,)},
        {"forwarding": Forwarding(cut_through=True)},
    ],
)
def test_other_ports_are_denied(port):
    network = chain([1e9], light("ab", 200), **port)
    assert not can_take_test_packets(network, 0)
    with pytest.raises(ValueError, match="cannot take"):
        Prepared.of(network, {0: 1000})


def test_a_starved_flow_is_denied():
    network = chain([1e9], light("ab", 200, traffic_class=1), flow("high", "ab", 1e9, 1000), **priorities())
    assert not can_take_test_packets(network, 0)


def test_traffic_that_takes_another_way_and_meets_it_again_is_denied():
    network = chain([1e9] * 4, light("abcde", 1000), flow("other", "abcde", 5e8, 1000))
    assert can_take_test_packets(network, 0)
    flows = (network.flows[0], flow("other", "abde", 5e8, 1000))
    network = replace(network, links=(*network.links, Link("b", "d", 1e9)), flows=flows)
    assert not can_take_test_packets(network, 0)
