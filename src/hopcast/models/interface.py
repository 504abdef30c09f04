"""What a model's module must offer. There are two sorts: fitted in closed form, or trained on graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hopcast.config.models import ModelSettings, NeuralSettings
from hopcast.features.shards import Shards
from hopcast.features.tables import Features

if TYPE_CHECKING:
    from torch import Tensor, nn

Floats = NDArray[np.float64]
Weights = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Input:
    """One column of a graph's node features."""

    name: str
    group: str
    """Inputs of one group are permuted together."""
    unit: float | None
    """The model's unit, in SI units. None for what is not scaled: a category, or a term of a formula."""


@dataclass(frozen=True)
class Graph:
    """One network as a model sees it."""

    x: Floats
    """[nodes, inputs], in SI units; NaN where a node does not have an input."""
    edges: NDArray[np.int64]
    """[2, edges]: from, to."""
    flow_nodes: NDArray[np.int64]
    """The node of each flow, in the order of the flow table."""


class ClosedFormModel(Protocol):
    def inputs(self, targets: Sequence[str]) -> list[str]: ...
    def fit(self, training: Shards, targets: Sequence[str]) -> Weights: ...
    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats: ...


class GraphModel(Protocol):
    def inputs(self, settings: Any) -> list[Input]: ...
    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph: ...
    def build_module(self, settings: Any, inputs: int, targets: Sequence[str]) -> "nn.Module":
        """A module that maps (x [nodes, inputs], edges, flow_nodes) to [flows, targets]."""


@runtime_checkable
class StartsNearLabels(Protocol):
    """A module that looks at some training networks before its first step."""

    def start_near(
        self, x: "Tensor", edges: "Tensor", flow_nodes: "Tensor", labels: "Tensor", is_new: bool
    ) -> None: ...


def closed_form_model(settings: ModelSettings) -> ClosedFormModel:
    return cast(ClosedFormModel, import_module(settings.module))


def graph_model(settings: NeuralSettings) -> GraphModel:
    return cast(GraphModel, import_module(settings.module))
