"""The bounds and the estimate against queueing theory and the simulation, and where `predict` takes them."""

from dataclasses import replace

import formulas as benchmark
import numpy as np
import pandas as pd
import pytest
import yaml
from support import line

from hopcast import api
from hopcast.answers.answer import Basis
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.traffic import Autocorrelated, Cbr, OnOff
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.mg1_estimates import MG1Estimates
from hopcast.queueing.variant import Variant
from hopcast.simulate import propagation
from hopcast.simulate.builtin import simulate_network


def one_queue(load, flows=(), **link):
    """Its packets take 1 ms."""
    return line([Flow("f", tuple("ab"), load * 1e6, 1000), *flows], [1e6], framing="none", **link)


def answers(network, finds_overloads=False):
    formulas = Formulas(network)
    return formulas.answers(formulas.intact, Variant(), finds_overloads).answers


def bound(network):
    return answers(network)[-1]


def simulated(network, duration_s):
    return simulate_network(network, BuiltinSimulation(duration_s=duration_s)).statistics


def test_one_queue_is_that_of_theory():
    """M/D/1's waits fall as 0.9664 exp(-101.72 t)."""
    network = one_queue(0.95)
    row = MG1Estimates(network).statistics(0)
    assert row["mean_s"] == pytest.approx(1e-3 + 0.95e-3 / (2 * 0.05))
    assert row["p99_9_s"] == pytest.approx(1e-3 + np.log(0.9664 / 1e-3) / 101.72, rel=0.01)
    rarest_s = 1e-3 + np.log(0.9664 / 1e-15) / 101.72
    assert rarest_s < bound(network).longest_s[0] < 1.01 * rarest_s


@pytest.mark.parametrize(("places", "most_loss"), [(10, 1), (100, 1), (400, 1e-9)])
def test_only_a_buffer_that_holds_the_bound_rules_out_loss(places, most_loss):
    found = bound(one_queue(0.9, queues=(Queue(buffer_packets=places),)))
    assert found.estimate("loss").sure.high[0] == most_loss
    assert found.longest_s[0] <= places * 1e-3 * (1 + 1e-9)


def test_a_weighted_class_keeps_its_share_beside_an_overload():
    flood = Flow("flood", tuple("ab"), 2e6, 1000, traffic_class=1)
    network = one_queue(0.1, [flood], scheduler="wfq", queues=(Queue(), Queue(buffer_packets=50)))
    row = simulated(network, 300).iloc[0]
    assert row["max_s"] < bound(network).longest_s[0] < 0.05
    overload = answers(network, finds_overloads=True)[1]
    assert overload.estimate("loss").sure.low == pytest.approx([0, 0.55])
    assert MG1Estimates(network).statistics(0)["mean_s"] == pytest.approx(row["mean_s"], rel=0.4)


def test_it_bounds_nothing_beside_traffic_that_it_does_not_know():
    for traffic in (Autocorrelated(0.9), OnOff(0.1, 1.9)):
        network = one_queue(0.1, [Flow("other", tuple("ab"), 1e5, 1000, traffic)])
        assert np.isinf(bound(network).longest_s).all()


def test_it_follows_such_traffic_downstream():
    """The first flow leaves the first port in bunches, and takes them to the last."""
    network = line(["abc", "ab", "bc"])
    flows = (network.flows[0], replace(network.flows[1], traffic=Autocorrelated(0.9)), network.flows[2])
    assert np.isinf(bound(replace(network, flows=flows)).longest_s).all()


def test_it_carries_the_bunches_behind_jumbo_frames_to_the_next_port():
    flows = [
        Flow("storage", tuple("ab"), 8.5e9, 72_000),
        Flow("ticks", tuple("abc"), 3e8, 512),
        Flow("orders", tuple("bc"), 1e6, 512),
    ]
    network = line(flows, [1e10, 1e9])
    alone = line(flows[1:], [1e10, 1e9])
    assert bound(alone).longest_s[1] < simulated(network, 5)["max_s"][2] < bound(network).longest_s[2]


@pytest.mark.parametrize("buffer_packets", [None, 5000])
def test_what_leaves_an_overloaded_port_is_still_bounded(buffer_packets):
    flows = [Flow(path, tuple(path), rate, 1000) for path, rate in (("ab", 9e5), ("abc", 4e5), ("bc", 3e5))]
    network = line(flows, [1e6, 1e6], framing="none", queues=(Queue(1, buffer_packets),))
    assert simulated(network, 2000)["max_s"][2] < bound(network).longest_s[2] < 0.5


@pytest.mark.parametrize("load", [0.3, 0.9])
def test_a_quantile_gets_a_tighter_bound_that_still_holds(load):
    flows = [
        Flow("f", tuple("abc"), load * 5e5, 1000, slo=(("p99_s", 1.0),)),
        Flow("g", tuple("bc"), load * 5e5, 1000),
    ]
    network = line(flows, [1e6, 1e6], framing="none")
    answer = bound(network)
    high_s = answer.estimate("p99_s").sure.high
    assert (simulated(network, 1000)["p99_s"] < high_s).all() and (high_s < 0.7 * answer.longest_s).all()


def test_a_quantile_has_no_bound_if_too_many_packets_are_lost():
    network = line([Flow("f", tuple("ab"), 1e5, 1000, slo=(("p99_s", 1.0),))], [1e6], loss=0.008)
    assert bound(network).estimate("p99_s").sure.high[0] == np.inf


def test_periodic_flows_get_a_proof():
    flows = [Flow(name, tuple("abc"), 1e5, 1000, Cbr(is_periodic=True)) for name in "xyz"]
    found = bound(line(flows, [1e6, 1e6], framing="none"))
    assert found.basis == Basis.PROOF and found.longest_s == pytest.approx([4e-3] * 3)


@pytest.mark.parametrize("seeds", [range(2000, 2006), range(2006, 2012)])
def test_no_simulated_packet_exceeds_the_bound(seeds, tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "WORK", 2e6)
    table = pd.concat([benchmark.compared(benchmark.random_network(seed, tmp_path)) for seed in seeds])
    assert table["is_bounded"].sum() > 20 and not table["is_broken"].any()
    assert table["error"].abs().median() < 0.1


def backbone(folder, limit):
    """A call beside 25 Gbit/s has a few packets in a billion."""
    links = [
        {"nodes": list(ends), "rate": "100 Gbit/s", "delay": "10 ms", "buffer": "5 ms"}
        for ends in ("ab", "bc")
    ]
    flows = [
        {"name": "bulk", "path": list("abc"), "rate": "25 Gbit/s", "packet_size": "700 B"},
        {
            "name": "call",
            "path": list("abc"),
            "rate": "64 kbit/s",
            "packet_size": "160 B",
            "slo": {"p99.9": limit, "loss": 1e-6},
        },
    ]
    (folder / "n.yaml").write_text(yaml.safe_dump({"links": links, "flows": flows}))
    return folder / "n.yaml"


def test_a_light_flow_on_fat_links_is_told_without_packets(hopcast, tmp_path):
    printed = hopcast("predict", backbone(tmp_path, "20.1 ms"), "--report", "r.html")
    assert (
        "All flows: the values are a queueing estimate" in printed
        and "no run" in printed
        and "(distance)" in printed
    )
    call = api.predict(backbone(tmp_path, "20.1 ms")).iloc[1]
    assert (call["verdict"], call["basis"]) == ("meets in simulation", "stochastic bound")
    assert call["method"] == "queueing estimate"
    assert 20e-3 < call["p99_9_s"] < call["upper_p99_9_s"] < 20.01e-3 and call["propagation_s"] == 20e-3
    assert "the distance alone" in hopcast("predict", backbone(tmp_path, "19 ms"), status=1)


def test_a_long_fat_link_is_simulated_without_its_packets_on_the_wire(tmp_path):
    link = {"nodes": ["a", "b"], "rate": "100 Gbit/s", "delay": "75 ms", "buffer": "100 packets"}
    flow = {
        "name": "f",
        "path": ["a", "b"],
        "rate": "65 Gbit/s",
        "packet_size": "363 B",
        "slo": {"p99": "80 ms"},
    }
    (tmp_path / "n.yaml").write_text(yaml.safe_dump({"links": [link], "flows": [flow]}))
    row = api.predict(tmp_path / "n.yaml", duration_s=0.1).iloc[0]
    assert (row["verdict"], row["method"], row["slowest_cause"]) == (
        "meets in simulation",
        "simulation",
        "distance",
    )
    load = 0.65 * 429 / 363
    assert row["mean_s"] - 75e-3 == pytest.approx(33.36e-9 + 34.32e-9 * load / (2 * (1 - load)), rel=0.02)


def test_leaving_the_cables_out_changes_no_latency(tmp_path, monkeypatch):
    path = backbone(tmp_path, "1 s")
    short = api.simulate(path, duration_s=0.1).iloc[0]
    monkeypatch.setattr(propagation, "LEAST_PACKETS_ON_WIRES", np.inf)
    whole = api.simulate(path, duration_s=0.1).iloc[0]
    assert short["min_s"] == whole["min_s"] and short["mean_s"] == pytest.approx(whole["mean_s"], abs=1e-9)
    assert whole["packets_in_flight"] > 80_000 > 100 > short["packets_in_flight"]
