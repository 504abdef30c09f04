"""Model `plugin`: whatever the user's file defines as `Model`. docs/own-model.md has the contract."""

import inspect
import pickle
import random
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError, some
from hopcast.base.own_code import run_file
from hopcast.config.kinds.plugin import Plugin
from hopcast.features.feature_tables import Features
from hopcast.models.family import Estimator, Family, Loss, Weights
from hopcast.models.graph import Graph, Input
from hopcast.models.outside import transfer_inputs
from hopcast.models.outside.plugin_inputs import flow_rows, graph_inputs, row_inputs
from hopcast.models.outside.plugin_module import EDGE_CHANNELS, FlowOutputs
from hopcast.models.path.path_family import PathFamily, ScaledFamily
from hopcast.models.scaling import Scaling

# The settings that only the training of a torch module reads.
_FOR_MODULES = (
    *("epochs", "networks_per_epoch", "batch_size", "learning_rate", "schedule", "learning_rate_factor"),
    *("max_gradient_norm", "loss", "loss_weights", "start_from"),
)


def plugin_model(settings: Plugin) -> Family:
    """Run the user's file, and see whether it has a torch module or an estimator."""
    model = getattr(run_file(settings.plugin_file), "Model", None)
    if not callable(model):
        raise HopcastError(f"{settings.file} defines no class or function named Model")
    is_module = isinstance(model, type) and issubclass(model, nn.Module)
    if is_module or "in_channels" in inspect.signature(model).parameters:
        return ModulePlugin(settings)
    return EstimatorPlugin(settings)


def _new_model(settings: Plugin, **given: Any) -> Any:
    model = run_file(settings.plugin_file).Model
    arguments = given | settings.settings
    try:
        inspect.signature(model).bind(**arguments)
    except TypeError as error:
        raise HopcastError(
            f"{settings.file}: Model cannot be made from {some(arguments, 20)}: {error}"
        ) from None
    return model(**arguments)


class ModulePlugin(PathFamily):
    settings: Plugin

    def inputs(self) -> list[Input]:
        if self.settings.learns_transfers:
            return transfer_inputs.graph_inputs(self.settings.simulation_input)
        return graph_inputs(self.settings.simulation_input, self.settings.bounds_input)

    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        if self.settings.learns_transfers:
            return transfer_inputs.spread_graph(network, inputs)
        return super().build_graph(network, inputs)

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> nn.Module:
        sizes = {"in_channels": len(inputs), "out_channels": len(targets)}
        taken = inspect.signature(run_file(self.settings.plugin_file).Model).parameters.get("edge_channels")
        if taken and taken.default is taken.empty:
            sizes["edge_channels"] = EDGE_CHANNELS
        module = FlowOutputs(_new_model(self.settings, **sizes), inputs, targets, self.settings.file)
        module.size_lazy_parameters(len(inputs))
        return module

    def tell_scalings(self, module: nn.Module, inputs: Scaling, targets: Scaling) -> None:
        assert isinstance(module, FlowOutputs)
        module.keep_scalings(inputs, targets)

    def loss(self, targets: Sequence[str]) -> Loss:
        own = getattr(run_file(self.settings.plugin_file), "loss", None)
        if not callable(own):
            return super().loss(targets)

        def on_known_labels(output: Tensor, labels: Tensor) -> Tensor:
            known = ~labels.isnan()
            return own(output[known], labels[known]) if known.any() else 0 * output.sum()

        return on_known_labels


class Estimators(nn.Module):
    """An estimator for each target, asked as a module is."""

    def __init__(self, estimators: Sequence[Any], inputs: Sequence[Input]) -> None:
        super().__init__()
        self.estimators = estimators
        self.inputs = inputs

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        rows = _table(x[flow_nodes].numpy(), self.inputs)
        columns = [np.ravel(estimator.predict(rows)) for estimator in self.estimators]
        return torch.from_numpy(np.column_stack(columns).astype(np.float64))


def _table(x: Floats, inputs: Sequence[Input]) -> pd.DataFrame:
    return pd.DataFrame(x.astype(np.float64), columns=[each.name.removeprefix("flow.") for each in inputs])


class EstimatorPlugin(ScaledFamily, Estimator):
    settings: Plugin

    def inputs(self) -> list[Input]:
        if self.settings.learns_transfers:
            return transfer_inputs.row_inputs(self.settings.simulation_input)
        return row_inputs(self.settings.simulation_input, self.settings.bounds_input)

    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        if self.settings.learns_transfers:
            return transfer_inputs.flow_rows(network, inputs)
        return flow_rows(network, inputs)

    def fit(self, x: Floats, labels: Floats, seed: int) -> Weights:
        fields = Plugin.model_fields
        if unread := [key for key in _FOR_MODULES if getattr(self.settings, key) != fields[key].default]:
            raise HopcastError(
                f"{self.settings.file} has an estimator, and {some(unread)} is for a torch module. "
                "The estimator's own keys go under settings."
            )
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002 (for estimators that draw from the global generator)
        accepted = inspect.signature(run_file(self.settings.plugin_file).Model).parameters
        seeds = {key: seed for key in ("random_state", "seed") if key in accepted}
        estimators = []
        for column in labels.T:
            estimator = _new_model(self.settings, **seeds)
            if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
                raise HopcastError(
                    f"{self.settings.file}: Model is neither a torch module that takes in_channels and "
                    "out_channels, nor an estimator with fit and predict"
                )
            known = ~np.isnan(column)
            estimator.fit(_table(x[known], self.inputs()), column[known])
            estimators.append(estimator)
        return {"estimators": np.frombuffer(pickle.dumps(estimators), np.uint8)}

    def restore(self, weights: Weights, inputs: Sequence[Input], targets: Sequence[str]) -> nn.Module:
        """The estimators, unpickled. `TrainedModel.load` lets a file get here only if its plugin is named."""
        return Estimators(pickle.loads(weights["estimators"].tobytes()), inputs)
