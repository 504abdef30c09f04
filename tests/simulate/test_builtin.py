from dataclasses import replace

import pytest
from support import line

from hopcast.base.errors import HopcastError
from hopcast.config.simulate import BuiltinSimulation
from hopcast.datasets.generated import SyntheticLabels
from hopcast.datasets.synthetic_labels import synthesize_labels
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Queue
from hopcast.network.model import Node
from hopcast.network.traffic import Cbr, OnOff
from hopcast.simulate.builtin import simulate_network, simulate_networks


def run(*networks, **settings):
    return simulate_networks(networks, BuiltinSimulation(**settings)).statistics


def test_an_empty_path_takes_framing_propagation_and_node_delays():
    network = line(["abc"], delay_s=50e-9)
    assert run(network)["min_s"][0] == pytest.approx(2 * 3.386e-6, abs=1e-12)
    slowed = replace(network, nodes=(Node("a", 1e-6), Node("b", 2e-6), Node("c", 4e-6)))
    assert run(slowed)["min_s"][0] == pytest.approx(2 * 3.386e-6 + 7e-6, abs=1e-12)
    assert run(network, link_rate_bps=1e8)["min_s"][0] == pytest.approx(2 * 33.41e-6, abs=1e-12)


def test_a_network_gets_the_same_numbers_in_any_company():
    first, second = line(["abc", "ab"], name="first"), line(["abc", "ab"], name="second")
    together = run(first, second)
    assert together[2:].reset_index(drop=True).equals(run(second))
    assert together["mean_s"][0] != together["mean_s"][2] != run(second, seed=1)["mean_s"][0]


def test_synthetic_labels_say_so_and_add_the_node_delays():
    labels = synthesize_labels([line(["ab"])], **SyntheticLabels(spread=0).model_dump())
    assert labels.source.startswith("synthetic")
    assert labels.statistics["min_s"][0] == pytest.approx(3.336e-6 + 2 * (10e-6 + 0.01 * 30e-6), abs=1e-12)


def test_an_overloaded_port_is_named_and_only_its_flows_lose_their_statistics():
    flows = [Flow("heavy", tuple("abc"), 2e8, 2904), Flow("beside", tuple("ab"), 1e6, 2904), "bc"]
    table = run(line(flows, [1e9, 1e8])).set_index("flow")
    stuck = table.loc[["heavy", "bc"]]
    assert stuck["note"].str.startswith("port b->c is overloaded (248.2%").all()
    assert stuck[["mean_s", "min_s", "p99_s", "max_s", "variance_s2", "loss"]].isna().all(axis=None)
    assert (table["packets_dropped"] == 0).all() and table["packets_in_flight"]["heavy"] > 30_000
    assert (table["packets_sent"] == table["packets"] + table["packets_in_flight"]).all()
    assert table["mean_s"]["beside"] < 5e-6


def test_framing_counts_towards_an_overload():
    flows = [Flow("f", tuple("ab"), 9e7, 2904)]
    assert run(line(flows, [1e8]))["mean_s"].isna().all()
    assert run(line(flows, [1e8], framing="none"))["mean_s"].notna().all()


@pytest.mark.parametrize(("second_bps", "stable"), [(1.5e8, True), (1e8, True), (0.9e8, False)])
def test_a_full_link_protects_the_next(second_bps, stable):
    network = line([Flow("f", tuple("abc"), 2e8, 2904)], [1e8, second_bps])
    first = replace(network.links[0], queues=(Queue(buffer_packets=8),))
    assert run(replace(network, links=(first, network.links[1])))["mean_s"].notna()[0] == stable


def test_a_link_at_exactly_its_rate_is_stable_for_constant_traffic_only():
    flow = Flow("f", tuple("ab"), 1e8, 1000)
    assert run(line([flow], [1e8], framing="none"))["mean_s"].isna()[0]
    assert run(line([replace(flow, traffic=Cbr())], [1e8], framing="none"))["max_s"][0] == 1e-5


@pytest.mark.parametrize("scheduler", ["sp", "wfq", "drr"])
def test_a_scheduler_keeps_an_overload_to_its_own_queue(scheduler):
    flows = [Flow("light", tuple("ab"), 1e7, 2904), Flow("heavy", tuple("ab"), 2e8, 2904, traffic_class=1)]
    table = run(line(flows, [1e8], scheduler=scheduler, queues=(Queue(), Queue())))
    assert table["mean_s"].notna().tolist() == [True, False]
    assert table["note"][1].startswith("queue 1 of port a->b")


def test_a_flow_too_slow_for_the_run_says_so():
    table = run(line([Flow("f", tuple("ab"), 0.001, 8000)]))
    assert table["note"][0] == "no packet was sent" and table["mean_s"].isna()[0]


def test_limits_are_refused():
    with pytest.raises(HopcastError, match="packet-hops, and the limit"):
        run(line([Flow("f", tuple("ab"), 5e8, 800)]), duration_s=1e6)
    with pytest.raises(HopcastError, match="on-off periods"):
        run(line([Flow("f", tuple("ab"), 1, 800, OnOff(1e-9, 1e-9))]))
    with pytest.raises(HopcastError, match="in flight at once"):
        run(line([Flow("f", tuple("ab"), 5e8, 800, Cbr(offset_s=0))], delay_s=100), duration_s=10)


@pytest.mark.parametrize("scheduler", ["fifo", "sp"])
def test_a_frame_is_padded_to_64_bytes(scheduler):
    """With its preamble it takes 72 B, and 84 B with the gap."""
    network = line([Flow("f", ("a", "b"), 8e3, 8)], [1e6], scheduler=scheduler)
    row = simulate_network(network, BuiltinSimulation(duration_s=600)).statistics.iloc[0]
    assert network.link_utilisations() == [pytest.approx(0.672)]
    assert row["min_s"] == pytest.approx(576e-6)
    assert row["mean_s"] == pytest.approx(576e-6 + 672e-6 * 0.672 / (2 * 0.328), rel=0.02)


def test_a_shaper_slower_than_its_flow_is_named_as_an_overload():
    network = line([Flow("f", ("a", "b"), 2e6, 1000, shaper=Shaper(1e5, 2000))])
    row = simulate_network(network, BuiltinSimulation(duration_s=10)).statistics.iloc[0]
    assert "shaper is overloaded (2000.0%)" in row["note"] and row["packets"] == 1000


@pytest.mark.parametrize(("shaper_bps", "is_stable"), [(1e6, True), (2e6, False)])
def test_a_full_link_is_stable_only_behind_a_shaper_at_the_flows_own_rate(shaper_bps, is_stable):
    network = line([Flow("f", ("a", "b"), 1e6, 1000, shaper=Shaper(shaper_bps, 9000))], [1e6], framing="none")
    assert run(network)["mean_s"].notna().all() == is_stable
