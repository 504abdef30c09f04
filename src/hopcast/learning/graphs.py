"""A graph model's way from feature tables to predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.config.models import NeuralSettings, ScaledTargets
from hopcast.errors import HopcastError
from hopcast.features.tables import Features
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.scaling import Scaling
from hopcast.models.interface import Floats, Graph, Input, graph_model

# Graphs are joined for prediction up to this many nodes. More only falls out of the cache.
PREDICTION_NODES = 4000
# Min-max and z-score scaling let a model answer with a latency below zero.
MIN_LATENCY_S = 1e-9


def build_graphs(features: Features, settings: NeuralSettings) -> list[Graph]:
    model = graph_model(settings)
    inputs = model.inputs(settings)
    return [model.build_graph(network, inputs) for network in features.without_labels().each_network()]


@dataclass(frozen=True)
class Batch:
    """Scaled graphs, side by side as one."""

    x: Tensor
    edges: Tensor
    flow_nodes: Tensor

    @classmethod
    def of(cls, graph: Graph, scaling: Scaling) -> "Batch":
        x = np.nan_to_num(scaling.apply(graph.x), nan=0.0).astype(np.float32)
        return cls(*map(torch.from_numpy, (x, graph.edges, graph.flow_nodes)))

    @classmethod
    def join(cls, parts: Sequence["Batch"]) -> "Batch":
        starts = np.cumsum([0, *(len(part.x) for part in parts[:-1])]).tolist()
        return cls(
            torch.cat([part.x for part in parts]),
            torch.cat([part.edges + start for part, start in zip(parts, starts, strict=True)], dim=1),
            torch.cat([part.flow_nodes + start for part, start in zip(parts, starts, strict=True)]),
        )

    def through(self, module: nn.Module) -> Tensor:
        """The module's output for the flows: [flows, targets]."""
        return module(self.x, self.edges, self.flow_nodes)

    def to(self, device: torch.device) -> "Batch":
        return Batch(self.x.to(device), self.edges.to(device), self.flow_nodes.to(device))


@torch.no_grad()
def infer(module: nn.Module, graphs: Sequence[Batch]) -> Tensor:
    module.eval()
    device, ends = next(module.parameters()).device, np.cumsum([len(graph.x) for graph in graphs])
    batches = np.split(np.arange(len(graphs)), np.flatnonzero(np.diff(ends // PREDICTION_NODES)) + 1)
    outputs = [Batch.join([graphs[i] for i in batch]).to(device).through(module) for batch in batches]
    return torch.cat(outputs).cpu()


def in_si_units(output: Tensor, scaling: Scaling, settings: NeuralSettings) -> Floats:
    values = scaling.invert(output.numpy())
    return np.maximum(values, MIN_LATENCY_S) if isinstance(settings, ScaledTargets) else values


class Ensemble(nn.Module):
    """The geometric mean of its members."""

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        return (
            torch.stack([member(x, edges, flow_nodes) for member in self.members])
            .double()
            .log()
            .mean(0)
            .exp()
        )

    def per_visit(self, x: Tensor, edges: Tensor) -> Tensor:
        return torch.stack([cast(Any, member).per_visit(x, edges) for member in self.members]).mean(0)


class GraphPredictor:
    """A trained graph model, ready to be asked."""

    def __init__(self, trained: TrainedModel) -> None:
        header = trained.header
        if not (
            isinstance(header.settings, NeuralSettings) and header.input_scaling and header.target_scaling
        ):
            raise HopcastError(f"{header.settings.name} is not a graph model")
        self.settings = header.settings
        self.input_scaling, self.target_scaling = header.input_scaling, header.target_scaling
        model = graph_model(self.settings)
        self.inputs: list[Input] = model.inputs(self.settings)
        if [feature.name for feature in self.inputs] != header.features:
            raise HopcastError(f"{self.settings.name} was trained on other features than its settings give")
        members = [
            model.build_module(self.settings, len(self.inputs), header.module_outputs)
            for _ in range(header.members or 1)
        ]
        self.module = (Ensemble(members) if header.members else members[0]).eval()
        self._answered = [header.module_outputs.index(target) for target in header.targets]
        self.module.load_state_dict({name: torch.tensor(array) for name, array in trained.weights.items()})

    def graphs(self, features: Features) -> list[Graph]:
        return build_graphs(features, self.settings)

    def scaled(self, graphs: Sequence[Graph]) -> list[Batch]:
        return [Batch.of(graph, self.input_scaling) for graph in graphs]

    def outputs(self, batch: Batch) -> Tensor:
        """[flows, targets], scaled and with gradients. A fine-tuned module has further outputs."""
        return batch.through(self.module)[:, self._answered]

    def predict(self, graphs: Sequence[Graph]) -> Floats:
        """[flows, targets], in SI units."""
        return in_si_units(infer(self.module, self.scaled(graphs)), self.target_scaling, self.settings)[
            :, self._answered
        ]

    @torch.no_grad()
    def per_visit(self, graphs: Sequence[Graph]) -> Floats:
        """Of model `hopcast`, [visits, targets]: the seconds that the equipment adds."""
        batch = Batch.join(self.scaled(graphs))
        return cast(Any, self.module).per_visit(batch.x, batch.edges).double().numpy()[:, self._answered]
