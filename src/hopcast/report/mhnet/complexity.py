"""What MHNet costs for one network: by the paper's equations 24 to 35, and as measured."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.kinds.routenet_fermi import RouteNetFermi
from hopcast.datasets.bnnet_generator import TOPOLOGIES, generate_network
from hopcast.datasets.bnnet_parts import GeneratedPart
from hopcast.features.describe import describe
from hopcast.models.batch import Batch
from hopcast.models.queue.message_passing import Structure
from hopcast.models.queue.mhnet import MhNetModel
from hopcast.models.queue.queue_graph import INPUTS
from hopcast.models.queue.routenet_fermi import RouteNetFermiModel
from hopcast.network.model import Network
from hopcast.tables.statistics import MHNET_TARGETS

TIMING_ROUNDS = 30


def example(topology: str) -> Network:
    """A flow between each pair of nodes, and one queue a link."""
    return generate_network(GeneratedPart(source="generated", topologies=[topology]), topology, 0)


def as_batch(network: Network, settings: MhNet) -> Batch:
    model = MhNetModel(settings)
    graph = model.build_graph(describe([network]), INPUTS)
    return Batch.of(graph, model.input_scaling(graph.x, INPUTS))


def modules(settings: MhNet) -> dict[str, nn.Module]:
    """The paper's nine, by their symbols."""
    model = MhNetModel(settings).build_module(INPUTS, MHNET_TARGETS)
    found = {
        f"F_{name[0]}": model.backbone.encoders.get_submodule(name) for name in ("flow", "link", "queue")
    }
    found |= {
        f"U_{name[0]}": model.backbone.get_submodule(f"{name}_update") for name in ("flow", "link", "queue")
    }
    return found | dict(zip(("R_D", "R_J", "R_L"), model.readouts.heads.values(), strict=True))


def _flops(module: nn.Module) -> int:
    if isinstance(module, nn.GRUCell):
        return module.hidden_size * (6 * module.input_size + 6 * module.hidden_size + 10)
    layers = [layer for layer in module.children() if isinstance(layer, nn.Linear)]
    return sum(layer.out_features * (2 * layer.in_features + 1) for layer in layers)


def _activations(module: nn.Module) -> int:
    if isinstance(module, nn.GRUCell):
        return 4 * module.hidden_size
    layers = [layer for layer in module.children() if isinstance(layer, nn.Linear)]
    return layers[0].in_features + sum(layer.out_features for layer in layers)


@dataclass(frozen=True)
class Size:
    flows: int
    links: int
    queues: int
    hops: int

    @classmethod
    def of(cls, batch: Batch) -> "Size":
        graph = Structure.of(batch.x, batch.edges, batch.flow_nodes)
        return cls(*map(len, (graph.flow_nodes, graph.link_nodes, graph.queue_nodes, graph.paths.owner)))


def _stages(
    settings: MhNet, size: Size, cost: Callable[[nn.Module], int], sums: int, formulas: int
) -> dict[str, int]:
    each = {name: cost(module) for name, module in modules(settings).items()}
    iteration = each["U_f"] * size.hops + (each["U_q"] + each["U_l"]) * size.queues + sums
    stages = {
        "encoders": each["F_f"] * size.flows + each["F_l"] * size.links + each["F_q"] * size.queues,
        "readouts": each["R_L"] * size.flows + (each["R_D"] + each["R_J"]) * size.hops + formulas,
        "message passing": settings.iterations * iteration,
    }
    total = sum(stages.values())
    return stages | {"total": total, "three single heads": 3 * total - 2 * stages["readouts"]}


def flops(settings: MhNet, size: Size) -> dict[str, int]:
    """Equations 24 to 29, which project a hop's input anew for each flow."""
    sums = settings.hidden_size * (size.hops - size.queues)
    return _stages(settings, size, _flops, sums, 6 * size.hops - 2 * size.flows)


def activations(settings: MhNet, size: Size) -> dict[str, int]:
    """Equations 30 to 35."""
    return _stages(settings, size, _activations, 0, 0)


def parameters(settings: MhNet) -> dict[str, int]:
    return {
        name: sum(each.numel() for each in module.parameters()) for name, module in modules(settings).items()
    }


def both_models(settings: MhNet) -> dict[str, nn.Module]:
    """MHNet, and RouteNet-Fermi of the same size. Their weights are random, which costs the same."""
    sizes = settings.model_dump(include={"hidden_size", "readout_size", "iterations"})
    models = (
        MhNetModel(settings),
        RouteNetFermiModel(RouteNetFermi.model_validate({"kind": "routenet-fermi"} | sizes)),
    )
    return {model.settings.kind: model.build_module(INPUTS, MHNET_TARGETS).eval() for model in models}


@torch.no_grad()
def cpu_times_s(calls: Mapping[str, Callable[[], object]], rounds: int = TIMING_ROUNDS) -> dict[str, float]:
    """The median on one thread. The calls take turns, so that a busy machine slows them alike."""
    torch.set_num_threads(1)
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name, call in calls.items():
            start = time.process_time()
            call()
            times[name].append(time.process_time() - start)
    return {name: float(np.median(values[1:])) for name, values in times.items()}


def saved_bytes(module: nn.Module, batch: Batch) -> int:
    """What a training step keeps for its backward pass."""
    storages: dict[int, int] = {}

    def note(tensor: Tensor) -> Tensor:
        storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        batch.through(module)
    return sum(storages.values())


def measure_costs(settings: MhNet) -> pd.DataFrame:
    rows = []
    models = both_models(settings)
    for topology in TOPOLOGIES:
        batch = as_batch(example(topology), settings)
        times_s = cpu_times_s({name: partial(batch.through, module) for name, module in models.items()})
        rows += [(topology, name, times_s[name], saved_bytes(models[name], batch)) for name in models]
    return pd.DataFrame(rows, columns=["topology", "model", "inference_s", "saved_bytes"])
