"""MHNet's CPU time, on one core.

mhnet_speed.py                     inference: beside three single heads, with its simulation, and by size
mhnet_speed.py training [SRC ...]  a training step, in turns with the hopcast in each other `src` folder
"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from public_data import mirrored

import hopcast
from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.kinds.mhnet_plus import MhNetPlus
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.datasets.bnnet_generator import generate_network
from hopcast.datasets.bnnet_parts import GeneratedPart
from hopcast.features.build import build
from hopcast.formats.bnnet.samples import read_samples
from hopcast.models.batch import Batch, infer
from hopcast.models.queue.mhnet import MhNetModel
from hopcast.models.queue.mhnet_plus import MhNetPlusModel
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.report.mhnet.complexity import Size, as_batch, both_models, cpu_times_s
from hopcast.simulate.builtin import simulate_networks
from hopcast.trained.inference import build_graphs
from hopcast.training.optimiser import Optimiser

MHNET = MhNet(kind="mhnet")
PLUS = MhNetPlusModel(MhNetPlus(kind="mhnet-plus"))
# As in config/bnnet.yaml.
SHORT = Recipe(detail="queues", simulation=BuiltinSimulation(duration_s=800))
LONGER = BuiltinSimulation(duration_s=2000)
BATCH_SIZES = (2, 4, 8)
TURNS = 3


def all_pairs(nodes: int) -> Network:
    graph = nx.relabel_nodes(nx.barabasi_albert_graph(nodes, 2, seed=0), str)
    links = [Link(a, b, 1e6, framing="none", queues=(Queue(1, 32),)) for a, b in graph.to_directed().edges]
    paths = [path for _, ends in nx.all_pairs_shortest_path(graph) for path in ends.values() if len(path) > 1]
    flows = [Flow(f"{path[0]}-{path[-1]}", tuple(path), 500, 1000) for path in paths]
    return Network(str(nodes), tuple(map(Node, graph)), tuple(links), tuple(flows))


def training_times_s() -> list[float]:
    """For each batch size, the time a network of NSFNET or GEANT2 takes, with Algorithm 1 and Adam."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    part = GeneratedPart(source="generated", traffic=["all-multiplexed"])
    graphs = [as_batch(generate_network(part, "speed", number), MHNET) for number in range(32)]
    family = MhNetModel(MHNET)
    module = family.build_module(family.inputs(), MHNET.predicts)
    optimiser = Optimiser(module, family, MHNET.predicts, steps=1000)

    def time_s(batch_size: int, networks: int) -> float:
        start_s = time.process_time()
        for first in range(0, networks, batch_size):
            output = Batch.join(graphs[first : first + batch_size]).through(module)
            optimiser.step(output, 0.1 + 0.5 * torch.rand_like(output))  # any labels cost the same
        return (time.process_time() - start_s) / networks

    time_s(8, 8)  # loads the compiled code
    return [time_s(batch_size, len(graphs)) for batch_size in BATCH_SIZES]


def compare_training(others: list[str]) -> None:
    times_s = {source: [] for source in [str(Path(hopcast.__file__).parents[1]), *others]}
    for _ in range(TURNS):
        for source, turns in times_s.items():
            command = [sys.executable, __file__, "one-turn"]
            turns.append(
                json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": source}))
            )
    print(f"CPU ms a network, at batch sizes {BATCH_SIZES}; the median of {TURNS} turns")
    for source, turns in times_s.items():
        print(f"  {source}:", *(f"{1e3 * time_s:.1f}" for time_s in np.median(turns, axis=0)))


def measure_inference() -> None:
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
    match sys.argv[1:]:
        case []:
            measure_inference()
        case ["training", *others]:
            compare_training(others)
        case ["one-turn"]:
            print(json.dumps(training_times_s()))
        case _:
            sys.exit(__doc__)
