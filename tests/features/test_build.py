"""One recipe gives the same features in a study and in `hopcast predict`."""

import numpy as np
import pandas as pd
import pytest
from support import line

from hopcast.base.errors import HopcastError
from hopcast.bounds.bound_engines import bound_networks
from hopcast.config.bounds import BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.features.build import build
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.simulate.builtin import simulate_networks

SLOW = Flow("slow", ("a", "b"), 1e-3, 2904)
BUSY = [Flow(str(number), ("a", "b"), 1e8, 2904) for number in range(10)]


def as_in_a_study(network, recipe):
    statistics = simulate_networks([network], recipe.simulation).statistics
    bounds = bound_networks([network], BuiltinBound(node_latency_s=recipe.node_latency_s), Dnc())
    return build([network], recipe, statistics, bounds)


def test_a_study_and_a_prediction_agree_on_stated_buffers_and_on_a_silent_flow():
    network = line([SLOW, *BUSY], [1e9], queues=(Queue(1, 5),))
    simulation = BuiltinSimulation(duration_s=0.01, buffer_packets=50)
    recipe = Recipe(detail="flows", simulation=simulation, node_latency_s=1e-6)
    flows = build([network], recipe).flows
    pd.testing.assert_frame_equal(flows, as_in_a_study(network, recipe).flows)
    assert flows.loc[0, ["sim_mean_s", "sim_p99_s", "sim_loss"]].tolist() == pytest.approx(
        [3.336e-6] * 2 + [0]
    )
    kept = build([network], recipe.model_copy(update={"keeps_stated_buffers": True})).flows
    assert kept["sim_max_s"].max() < 6 * 3.5e-6 < 40 * 3.5e-6 < flows["sim_max_s"].max()


def test_a_study_refuses_one_overloaded_flow_among_many():
    light = [Flow(str(number), ("b", "c"), 1e7, 2904) for number in range(20)]
    network = line([Flow("heavy", ("a", "b"), 2e9, 2904), *light])
    with pytest.raises(HopcastError, match="line/heavy: port a->b is overloaded"):
        as_in_a_study(network, Recipe(detail="flows", simulation=BuiltinSimulation(duration_s=0.01)))


def test_an_unlimited_queue_is_described_with_the_buffer_that_it_was_simulated_with():
    recipe = Recipe(detail="queues", simulation=BuiltinSimulation(duration_s=0.01, buffer_packets=7))
    queues = build([line(BUSY, [1e9])], recipe).queues
    assert queues["buffer_packets"].tolist() == [7] and np.all(queues["sim_dropped"] > 0)
