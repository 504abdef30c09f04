"""Scaled graphs as tensors, and their way through a module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hopcast.models.graph import Graph
from hopcast.models.scaling import Scaling

# Graphs are joined for prediction up to this many nodes. More only falls out of the cache.
PREDICTION_NODES = 4000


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

    def to(self, device: str) -> "Batch":
        return Batch(self.x.to(device), self.edges.to(device), self.flow_nodes.to(device))


@torch.no_grad()
def infer(module: nn.Module, graphs: Sequence[Batch], device: str = "cpu") -> Tensor:
    """The module's output for the flows of all the graphs."""
    module.eval()
    ends = np.cumsum([len(graph.x) for graph in graphs])
    batches = np.split(np.arange(len(graphs)), np.flatnonzero(np.diff(ends // PREDICTION_NODES)) + 1)
    outputs = [Batch.join([graphs[i] for i in batch]).to(device).through(module) for batch in batches]
    return torch.cat(outputs).cpu()


def load_weights(module: nn.Module, weights: Mapping[str, NDArray[Any]]) -> nn.Module:
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return module
