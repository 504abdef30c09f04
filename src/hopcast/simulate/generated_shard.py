"""A shard of generated networks, with the labels that a long run of the built-in simulator gives them."""

from hopcast.config.parts import GeneratedPart
from hopcast.config.simulate import BuiltinSimulation
from hopcast.data.shard import write_shard
from hopcast.files import StrPath
from hopcast.latency_tables import SHARD_LABELS
from hopcast.network.bnnet.generate import generate_network
from hopcast.seeds import stream
from hopcast.simulate.builtin import simulate_network

SOURCE = "built-in simulator, on generated networks"


def generate_shard(part: GeneratedPart, name: str, shard: int, folder: StrPath) -> None:
    first, end = (part.networks * edge // part.shards for edge in (shard, shard + 1))
    networks = [generate_network(part, name, number) for number in range(first, end)]
    # A simulation that serves as an input must not replay the packets behind the labels.
    run = BuiltinSimulation(duration_s=part.duration_s, seed=int(stream(part.seed, "labels").integers(2**32)))
    labels = [simulate_network(network, run).statistics.filter(SHARD_LABELS.columns) for network in networks]
    write_shard(networks, labels, {}, folder, SOURCE)
