import pytest
from hypothesis import settings
from support import joined, mirrored

from hopcast.config.datasets import SyntheticLabels
from hopcast.config.simulate import BuiltinSimulation
from hopcast.config.splits import Split
from hopcast.learning.splits import split_networks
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
