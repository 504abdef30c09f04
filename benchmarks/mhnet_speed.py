"""MHNet's inference time: beside three single-head models, as networks grow, and with its simulation."""

from functools import partial
from itertools import islice

import networkx as nx
from public_data import mirrored

from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.kinds.mhnet_plus import MhNetPlus
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.features.build import build
from hopcast.formats.bnnet.samples import read_samples
from hopcast.models.batch import Batch, infer
from hopcast.models.queue.mhnet_plus import MhNetPlusModel
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.report.mhnet.complexity import Size, as_batch, both_models, cpu_times_s
from hopcast.simulate.builtin import simulate_networks
from hopcast.trained.inference import build_graphs

MHNET = MhNet(kind="mhnet")
PLUS = MhNetPlusModel(MhNetPlus(kind="mhnet-plus"))
# As in config/bnnet.yaml.
SHORT = Recipe(detail="queues", simulation=BuiltinSimulation(duration_s=800))
LONGER = BuiltinSimulation(duration_s=2000)


def all_pairs(nodes: int) -> Network:
    graph = nx.relabel_nodes(nx.barabasi_albert_graph(nodes, 2, seed=0), str)
    links = [Link(a, b, 1e6, framing="none", queues=(Queue(1, 32),)) for a, b in graph.to_directed().edges]
    paths = [path for _, ends in nx.all_pairs_shortest_path(graph) for path in ends.values() if len(path) > 1]
    flows = [Flow(f"{path[0]}-{path[-1]}", tuple(path), 500, 1000) for path in paths]
    return Network(str(nodes), tuple(map(Node, graph)), tuple(links), tuple(flows))


def main() -> None:
    samples = read_samples(mirrored("gnnet-2020/data/sample_data/validation"))
    networks = [sample.network for sample in islice(samples, 0, None, 5)]
    models = both_models(MHNET)
    inputs = PLUS.inputs()
    plus = PLUS.build_module(inputs, PLUS.settings.predicts)
    (graph,) = build_graphs(build(networks[:1], SHORT), PLUS, inputs)
    scaling = PLUS.input_scaling(graph.x, inputs)

    def corrected() -> None:
        infer(plus, [Batch.of(each, scaling) for each in build_graphs(build(networks, SHORT), PLUS, inputs)])

    def one_by_one(name: str) -> None:
        for batch in batches:
            batch.through(models[name])

    batches = [as_batch(network, MHNET) for network in networks]
    times_s = cpu_times_s({name: partial(one_by_one, name) for name in models}, 7)
    shard = {
        "the estimate": partial(build, networks, SHORT),
        "mhnet-plus with its estimate": corrected,
        "the longer simulation": partial(simulate_networks, networks, LONGER),
    }
    print(f"CPU time a sample, over {len(networks)} GBN samples")
    for name, time_s in (times_s | cpu_times_s(shard, 3)).items():
        print(f"  {name}: {1e3 * time_s / len(networks):.1f} ms")
    print(
        f"mhnet needs {times_s['mhnet'] / times_s['routenet-fermi']:.1%} of the time of three single heads\n"
    )

    for nodes in (25, 50, 100, 200, 300):
        batch = as_batch(all_pairs(nodes), MHNET)
        time_s = cpu_times_s({"": partial(batch.through, models["mhnet"])}, 3)[""]
        size = Size.of(batch)
        print(f"{nodes} nodes, {size.hops:,} hops: {time_s:.3f} s, {1e6 * time_s / size.hops:.1f} µs a hop")


if __name__ == "__main__":
    main()
