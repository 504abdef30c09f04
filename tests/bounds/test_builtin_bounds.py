from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import line

from hopcast.bounds.bound_engines import bound_networks
from hopcast.config.bounds import BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr, OnOff, Poisson
from hopcast.simulate.builtin import simulate_network


def bounds(network, guarantee=False, **options):
    return bound_networks([network], BuiltinBound(**options), Dnc(), guarantee).set_index("flow")


def shaped(path, rate_bps=1e7, burst_bits=8000):
    return Flow(path, tuple(path), rate_bps, 800, shaper=Shaper(rate_bps, burst_bits))


def test_two_servers_by_hand():
    network = line([shaped("abc", 2, 1000), shaped("bc", 4, 2000)], [10, 8])
    grown = 1000 + 2 * 1  # abc's burst after a's latency
    table = bounds(network, node_latency_s=1)
    assert table.loc["abc", "tfa_s"] == pytest.approx(1 + 1000 / 10 + 1 + (grown + 2000) / 8)
    assert table.loc["abc", "sfa_s"] == pytest.approx(1 + 1 + 2000 / 8 + 1000 / (8 - 4))
    assert table.loc["bc", "sfa_s"] == pytest.approx(1 + grown / 8 + 2000 / (8 - 2))
    blind = bounds(
        replace(network, links=(network.links[0], replace(network.links[1], scheduler="sp"))),
        node_latency_s=1,
    )
    assert blind.loc["bc", "sfa_s"] == pytest.approx((8 + grown + 2000) / (8 - 2))
    assert blind.loc["bc", "tfa_s"] == pytest.approx((8 + grown + 2000) / (8 - 6))


def test_a_burst_alone_on_a_path_nearly_reaches_its_bound():
    network = line(
        [replace(shaped("abc"), rate_bps=5e6, traffic=OnOff(1e-6, 1e-2))], framing="none", delay_s=1e-6
    )
    worst_s = simulate_network(network, BuiltinSimulation()).statistics["max_s"][0]
    assert 0.85 < worst_s / bounds(network, guarantee=True).loc["abc", "sfa_s"] <= 1


def test_an_overload_makes_all_that_it_reaches_infinite():
    table = bounds(line([shaped("abc", 2e8), shaped("ab"), shaped("cd"), shaped("bcd")], [1e9, 1e8, 1e9]))
    assert table["overloaded"].tolist() == np.isinf(table["sfa_s"]).tolist() == [True, False, True, True]
    assert table.loc["cd", "note"] == "link b->c is overloaded (210.0%)"


def test_framing_counts_for_a_guarantee_only():
    network = line([shaped("ab", 7e7)], [1e8])
    assert [bounds(network, guarantee)["overloaded"].iloc[0] for guarantee in (False, True)] == [False, True]


def test_an_unshaped_flow_voids_the_guarantee_of_all_that_it_can_delay():
    network = line(
        [Flow("wild", ("b", "c"), 1e6, 800), shaped("ab"), shaped("bcd"), shaped("cde"), shaped("de")],
        [1e9] * 4,
    )
    table = bounds(network, guarantee=True)
    assert (
        table["sfa_s"].notna().tolist()
        == table["tfa_s"].notna().tolist()
        == [False, True, False, False, False]
    )
    assert "flow wild has no shaper" in table.loc["de", "note"]
    assert bounds(network)["sfa_s"].notna().all()


def test_a_cycle_is_named_and_the_rest_is_bounded():
    links = tuple(Link(a, b, 1e9) for a, b in ("ab", "bc", "ca", "za"))
    network = Network(
        "ring", tuple(map(Node, "abcz")), links, tuple(map(shaped, ["abc", "bca", "cab", "za"]))
    )
    table = bounds(network, guarantee=True)
    assert table["sfa_s"].notna().tolist() == [False, False, False, True]
    assert table.loc["abc", "note"] == "the ports a->b, b->c, c->a feed each other in a cycle"


@pytest.mark.parametrize("ring", [False, True])
def test_a_long_chain_overflows_no_stack(ring):
    names = [str(number) for number in range(3000)]
    walk = names + names[:2] * ring
    flows = tuple(Flow(walk[i], tuple(walk[i : i + 3]), 1e3, 800) for i in range(len(walk) - 2))
    links = tuple(Link(a, b, 1e9) for a, b in zip(names, [*names[1:], "0"], strict=True))
    assert bounds(Network("long", tuple(map(Node, names)), links, flows))["tfa_s"].isna().tolist() == [
        ring
    ] * len(flows)


def random_shaped_network(seed):
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    schedulers, framings = (
        pick([["fifo"], ["fifo", "sp", "wfq", "virtual-clock", "drr"]]),
        ["none", "udp-ethernet"],
    )
    links = []
    for ends in combinations("abcde", 2):
        scheduler, queue = pick(schedulers), pick([Queue(), Queue(), Queue(1, 6)])
        queues = (queue,) if scheduler == "fifo" else (queue, replace(queue, weight=5))
        links.append(
            Link(*ends, rng.uniform(1e8, 2e8), pick([0, 3e-6]), pick(framings), None, scheduler, queues)
        )
    flows, count = [], rng.integers(1, 7)
    for number in range(count):
        path = tuple(sorted(rng.choice(list("abcde"), rng.integers(2, 6), replace=False).tolist()))
        mix, rate_bps = pick([(), ((1000, 0.5), (7000, 0.5))]), rng.uniform(0.2, 1) * 6e7 / count
        traffic, shaper = pick([Poisson(), Cbr(), OnOff(1e-5, 1e-3)]), Shaper(rate_bps, pick([7000, 30_000]))
        flows.append(
            Flow(f"f{number}", path, rate_bps * pick([0.6, 1, 2]), 4000, traffic, mix, number % 2, shaper)
        )
    return Network(
        "random", tuple(Node(name, pick([0, 2e-6])) for name in "abcde"), tuple(links), tuple(flows)
    )


def test_the_padding_of_small_frames_counts_in_a_bound():
    tiny = Flow("tiny", ("a", "b"), 1e4, 8, OnOff(1e-6, 1e-1), shaper=Shaper(2e4, 800))
    network = line([tiny], [1e8])
    worst_s = simulate_network(network, BuiltinSimulation(duration_s=10)).statistics["max_s"][0]
    assert worst_s == pytest.approx(100 * 84 * 8 / 1e8, rel=0.01)
    assert worst_s <= bounds(network, guarantee=True).loc["tiny", "sfa_s"]


@settings(max_examples=200)
@given(st.integers(0, 2**32 - 1))
def test_no_simulated_packet_of_a_shaped_flow_exceeds_its_bound(seed):
    network = random_shaped_network(seed)
    least_s = bounds(network, guarantee=True)[["tfa_s", "sfa_s"]].min(axis=1).to_numpy()
    worst_s = simulate_network(network, BuiltinSimulation(duration_s=2)).statistics["max_s"].to_numpy()
    assert np.isfinite(least_s).all()
    assert (worst_s <= least_s).all()
