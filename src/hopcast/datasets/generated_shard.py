"""A shard of generated networks, with the labels that a long run of the built-in simulator gives them."""

from hopcast.base.seeds import stream
from hopcast.config.simulate import BuiltinSimulation
from hopcast.datasets.bnnet_generator import generate_network
from hopcast.datasets.bnnet_parts import GeneratedPart
from hopcast.network.shard_data import ShardData
from hopcast.simulate.builtin import simulate_networks

SOURCE = "built-in simulator, on generated networks"


def generate_shard(part: GeneratedPart, name: str, shard: int) -> ShardData:
    first = part.networks * shard // part.shards
    end = part.networks * (shard + 1) // part.shards
    networks = [generate_network(part, name, number) for number in range(first, end)]
    # A simulation that serves as an input must not replay the packets behind the labels.
    run = BuiltinSimulation(duration_s=part.duration_s, seed=int(stream(part.seed, "labels").integers(2**32)))
    return ShardData(networks, simulate_networks(networks, run).statistics, SOURCE)
