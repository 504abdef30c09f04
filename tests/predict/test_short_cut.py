"""The short cut against queueing theory and against the simulation, and where `predict` takes it."""

import runpy
from dataclasses import replace

import numpy as np
import pytest
import yaml
from support import ROOT, line

from hopcast import api
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.traffic import Autocorrelated, OnOff
from hopcast.predict.short_cut.estimates import Estimates
from hopcast.predict.short_cut.quick_verdicts import ShortCut
from hopcast.simulate import propagation
from hopcast.simulate.builtin import simulate_network

BENCHMARK = runpy.run_path(ROOT / "benchmarks/short_cut.py")


def one_queue(load, flows=(), **link):
    """Its packets take 1 ms."""
    return line([Flow("f", tuple("ab"), load * 1e6, 1000), *flows], [1e6], framing="none", **link)


def test_one_queue_is_that_of_theory():
    network = one_queue(0.95)
    ends = ShortCut(network, is_placed=True).intact_ends()
    row = Estimates(network).statistics(0, ends.scale_s[0])
    assert row["mean_s"] == pytest.approx(1e-3 + 0.95e-3 / (2 * 0.05))
    tail_s = 1e-3 + np.log(0.9664 / 1e-3) / 101.72  # M/D/1's waits fall as 0.9664 exp(-101.72 t)
    assert row["p99_9_s"] == pytest.approx(tail_s, rel=0.01)
    assert tail_s < ends.upper("p99_9_s")[0] < 1.15 * tail_s


def test_the_loss_of_a_small_buffer_is_not_understated():
    ends = ShortCut(one_queue(0.9, queues=(Queue(buffer_packets=10),)), is_placed=True).intact_ends()
    assert 0.0166 < ends.most_loss[0] < 0.3


def test_a_weighted_class_keeps_its_share_beside_an_overload():
    flood = Flow("flood", tuple("ab"), 2e6, 1000, traffic_class=1)
    network = one_queue(0.1, [flood], scheduler="wfq", queues=(Queue(), Queue(buffer_packets=50)))
    ends = ShortCut(network, is_placed=True).intact_ends()
    simulated = simulate_network(network, BuiltinSimulation(duration_s=300)).statistics.iloc[0]
    assert simulated["p99_9_s"] < ends.upper("p99_9_s")[0] < 0.05 and ends.least_loss == pytest.approx(
        [0, 0.55]
    )
    assert Estimates(network).statistics(0, ends.scale_s[0])["mean_s"] == pytest.approx(
        simulated["mean_s"], rel=0.4
    )


def test_it_bounds_nothing_beside_traffic_that_it_does_not_know():
    for traffic in (Autocorrelated(0.9), OnOff(0.1, 1.9)):
        network = one_queue(0.1, [Flow("other", tuple("ab"), 1e5, 1000, traffic)])
        assert np.isinf(ShortCut(network, is_placed=True).intact_ends().upper("p50_s")).all()


def test_it_follows_such_traffic_downstream():
    """The first flow leaves the first port in bunches, and takes them to the last."""
    network = line(["abc", "ab", "bc"])
    flows = (network.flows[0], replace(network.flows[1], traffic=Autocorrelated(0.9)), network.flows[2])
    assert np.isinf(ShortCut(replace(network, flows=flows), is_placed=True).intact_ends().scale_s).all()


@pytest.mark.parametrize("seed", range(2000, 2008))
def test_its_upper_ends_lie_above_the_simulation(seed, tmp_path, monkeypatch):
    monkeypatch.setitem(BENCHMARK["compared"].__globals__, "WORK", 2e6)
    table = BENCHMARK["compared"](BENCHMARK["random_network"](seed, tmp_path))
    assert table["is_bounded"].any() and not table[list(BENCHMARK["STATISTICS"])].any(axis=None)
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
    assert "All flows took the short cut" in printed and "no run" in printed and "(distance)" in printed
    call = api.predict(backbone(tmp_path, "20.1 ms")).iloc[1]
    assert (call["verdict"], call["method"]) == ("meets in simulation", "short cut")
    assert 20e-3 < call["p99_9_s"] < call["upper_p99_9_s"] < 20.001e-3 and call["propagation_s"] == 20e-3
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
