import pytest
from hypothesis import settings
from support import joined, mirrored

from hopcast.config.datasets import SyntheticLabels
from hopcast.config.parts import GeneratedPart
from hopcast.config.simulate import BuiltinSimulation
from hopcast.config.splits import Split
from hopcast.features.estimate import estimate
from hopcast.features.join import with_labels
from hopcast.learning.splits import split_networks
from hopcast.network.bnnet import generate as bnnet
from hopcast.network.generate import generate_network
from hopcast.simulate.builtin import simulate_networks
from hopcast.simulate.synthetic import synthesize_labels

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sim2hw_data():
    return mirrored("sim2hw")


@pytest.fixture(scope="session")
def features():
    """Twelve generated networks with synthetic labels."""
    networks = [generate_network(f"gen-{number}", 0) for number in range(12)]
    simulation = simulate_networks(networks, BuiltinSimulation(duration_s=0.1))
    labels = synthesize_labels(networks, SyntheticLabels(duration_s=0.1))
    return joined(networks, simulation.statistics, labels.statistics, None)


@pytest.fixture(scope="session")
def split(features):
    return split_networks(features.networks, {}, Split(test_share=0.25))


@pytest.fixture(scope="session")
def queue_features():
    """Sixteen generated networks with schedulers, a short simulation, and a longer one's labels."""
    part = GeneratedPart(source="generated", topologies=["random"], traffic=["all-multiplexed"], varied=True)
    networks = [bnnet.generate_network(part, "q", number) for number in range(16)]
    labels = simulate_networks(networks, BuiltinSimulation(duration_s=1500, seed=1)).statistics
    return with_labels(estimate(networks, BuiltinSimulation(duration_s=60)), labels)
