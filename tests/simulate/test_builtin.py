from dataclasses import replace

import pytest
from support import line

from hopcast.config.datasets import SyntheticLabels
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.model import Flow, Node
from hopcast.simulate.builtin import simulate_networks
from hopcast.simulate.synthetic import synthesize_labels


def run(*networks, **settings):
    return simulate_networks(networks, BuiltinSimulation(**settings)).statistics


def test_an_empty_path_takes_framing_propagation_and_node_delays():
    network = line(["abc"], delay_s=50e-9)
    assert run(network)["min_s"][0] == pytest.approx(2 * 3.386e-6, abs=1e-12)
    slowed = replace(network, nodes=(Node("a", 1e-6), Node("b", 2e-6), Node("c", 4e-6)))
    assert run(slowed)["min_s"][0] == pytest.approx(2 * 3.386e-6 + 7e-6, abs=1e-12)
    assert run(network, link_rate_bps=1e8)["min_s"][0] == pytest.approx(2 * 33.41e-6, abs=1e-12)


def test_md1():
    network = line([Flow("f", ("a", "b"), 7e8, 1000)], [1e9], framing="none")
    assert run(network, duration_s=3)["mean_s"][0] == pytest.approx(1e-6 * (1 + 0.7 / (2 * 0.3)), rel=0.01)


def test_a_network_gets_the_same_numbers_in_any_company():
    first, second = line(["abc", "ab"], name="first"), line(["abc", "ab"], name="second")
    together = run(first, second)
    assert together[2:].reset_index(drop=True).equals(run(second))
    assert together["mean_s"][0] != together["mean_s"][2] != run(second, seed=1)["mean_s"][0]


def test_synthetic_labels_say_so_and_add_the_node_delays():
    labels = synthesize_labels([line(["ab"])], SyntheticLabels(spread=0))
    assert labels.source.startswith("synthetic")
    assert labels.statistics["min_s"][0] == pytest.approx(3.336e-6 + 2 * (10e-6 + 0.01 * 30e-6), abs=1e-12)
