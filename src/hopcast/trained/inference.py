"""A graph model's way from feature tables to predictions."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError, some
from hopcast.features.feature_tables import Features
from hopcast.models.batch import Batch, infer
from hopcast.models.family import Ensemble, GraphFamily
from hopcast.models.graph import Graph, Input
from hopcast.trained.migration import NETWORK_LOAD, with_network_load
from hopcast.trained.model_file import ModelHeader, TrainedModel


def build_graphs(features: Features, family: GraphFamily, inputs: Sequence[Input]) -> list[Graph]:
    return [
        with_network_load(family.build_graph(network, inputs), network, inputs)
        for network in features.without_labels().each_network()
    ]


def stored_inputs(family: GraphFamily, header: ModelHeader) -> list[Input]:
    """The inputs that a model file names. Its kind may have gained others since."""
    known = {each.name: each for each in [NETWORK_LOAD, *family.inputs()]}
    if unknown := [name for name in header.features if name not in known]:
        raise HopcastError(
            f"{header.settings.name} was trained on {some(unknown)}, which these settings lack"
        )
    return [known[name] for name in header.features]


class GraphPredictor:
    """A trained graph model, ready to be asked."""

    def __init__(self, trained: TrainedModel) -> None:
        header = trained.header
        if not (isinstance(trained.family, GraphFamily) and header.input_scaling and header.target_scaling):
            raise HopcastError(f"{header.settings.name} is not a graph model")
        self.family = trained.family
        self.settings = header.settings
        self.inputs = stored_inputs(self.family, header)
        self.module = self.family.restore(trained.weights, self.inputs, header.module_outputs).eval()
        self._input_scaling = header.input_scaling
        self._target_scaling = header.target_scaling
        self._outputs = header.module_outputs
        self._answered = [header.module_outputs.index(target) for target in header.targets]

    def graphs(self, features: Features) -> list[Graph]:
        return build_graphs(features, self.family, self.inputs)

    def scaled(self, graphs: Sequence[Graph]) -> list[Batch]:
        return [Batch.of(graph, self._input_scaling) for graph in graphs]

    def outputs(self, batch: Batch) -> Tensor:
        """[flows, targets], scaled and with gradients. A fine-tuned module has further outputs."""
        return batch.through(self.module)[:, self._answered]

    def predict(self, graphs: Sequence[Graph]) -> Floats:
        """[flows, targets], in SI units."""
        values = self._target_scaling.invert(infer(self.module, self.scaled(graphs)).numpy())
        return self.family.possible(values, self._outputs)[:, self._answered]

    @torch.no_grad()
    def per_visit(self, graphs: Sequence[Graph]) -> Floats:
        """Of an ensemble, [visits, targets]: the seconds that the equipment adds."""
        assert isinstance(self.family, Ensemble)
        added_s = self.family.per_visit(self.module, Batch.join(self.scaled(graphs)))
        return added_s.numpy().astype(np.float64)[:, self._answered]
