"""A graph model's way from feature tables to predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.config.models import NeuralSettings
from hopcast.errors import HopcastError
from hopcast.features.tables import Features
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.scaling import Scaling
from hopcast.models.interface import Floats, Graph, Input, graph_model

PREDICTION_BATCH = 64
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
        output: Tensor = module(self.x, self.edges)
        return output[self.flow_nodes]


@torch.no_grad()
def infer(module: nn.Module, graphs: Sequence[Batch]) -> Tensor:
    module.eval()
    starts = range(0, len(graphs), PREDICTION_BATCH)
    return torch.cat([Batch.join(graphs[i : i + PREDICTION_BATCH]).through(module) for i in starts])


def to_latencies(output: Tensor, scaling: Scaling) -> Floats:
    return np.maximum(scaling.invert(output.numpy()), MIN_LATENCY_S)


class GraphPredictor:
    """A trained graph model, ready to be asked."""

    def __init__(self, trained: TrainedModel) -> None:
        header = trained.header
        if not (
            isinstance(header.settings, NeuralSettings) and header.input_scaling and header.target_scaling
        ):
            raise HopcastError(f"{header.settings.name} is not a graph model")
        self.settings = header.settings
        self._input_scaling, self._target_scaling = header.input_scaling, header.target_scaling
        model = graph_model(self.settings)
        self.inputs: list[Input] = model.inputs(self.settings)
        if [feature.name for feature in self.inputs] != header.features:
            raise HopcastError(f"{self.settings.name} was trained on other features than its settings give")
        self.module = model.build_module(self.settings, len(self.inputs), len(header.targets)).eval()
        self.module.load_state_dict({name: torch.tensor(array) for name, array in trained.weights.items()})

    def scaled(self, graphs: Sequence[Graph]) -> list[Batch]:
        return [Batch.of(graph, self._input_scaling) for graph in graphs]

    def predict(self, graphs: Sequence[Graph]) -> Floats:
        """[flows, targets], in SI units."""
        return to_latencies(infer(self.module, self.scaled(graphs)), self._target_scaling)
