"""Periodic flows, whose statistics are over all phases."""

import numpy as np
import pytest
from support import line

from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Queue
from hopcast.network.traffic import Cbr, Poisson
from hopcast.simulate.builtin import simulate_network


def simulated(flows, seed=0, **link):
    network = line(flows, [1e8], framing="none", **link)
    return simulate_network(network, BuiltinSimulation(duration_s=60, seed=seed)).statistics


def each_millisecond(name, size_bytes, traffic=None, **flow):
    return Flow(name, ("a", "b"), size_bytes * 8000, size_bytes * 8, traffic or Cbr(), **flow)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "camera", [{}, {"shaper": Shaper(12e6, 12_000)}, {"shaper": Shaper(12e6, 99_000), "traffic": Poisson()}]
)
def test_two_periodic_flows_meet_at_every_phase(seed, camera):
    """12% of the small packets find a large one being sent, and wait for 0 to 120 µs."""
    control = simulated(
        [each_millisecond("control", 100), each_millisecond("camera", 1500, **camera)], seed
    ).iloc[0]
    assert control[["mean_s", "p99_s", "max_s"]].tolist() == pytest.approx(
        [15.2e-6, 118e-6, 128e-6], rel=0.03
    )
    assert control["packets"] == pytest.approx(60_000, rel=0.002)


def test_fixed_phases_stay_as_they_were_drawn():
    flows = [each_millisecond(name, 1500, Cbr(fixed_phase=True)) for name in "xyz"]
    tables = [simulated(flows, seed) for seed in range(8)]
    assert all(np.allclose(table["p99_s"], table["p25_s"]) for table in tables)
    assert len({table["mean_s"].sum().round(6) for table in tables}) > 1


def test_the_lag_hides_no_overload():
    flows = [each_millisecond("x", 6250), each_millisecond("y", 6275)]
    table = simulated(flows, queues=(Queue(buffer_packets=4),))
    assert table["packets_dropped"].sum() / table["packets_sent"].sum() == pytest.approx(0.002, rel=0.05)


def test_periodic_flows_that_fill_a_link_exactly_still_move_against_each_other():
    table = simulated([each_millisecond("x", 6250), each_millisecond("y", 6250)])
    assert table["mean_s"].tolist() == pytest.approx([625e-6] * 2, rel=0.03)
