"""Model `hopcast`: an ensemble that corrects a simulation, from the visits of each flow to its nodes.

`added_terms.py` has the formula of its usual correction, and `scaling_factors.py` that of the other.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.base.arrays import Floats
from hopcast.config.kinds.hopcast import Hopcast
from hopcast.features.feature_tables import Features
from hopcast.models.batch import Batch, load_weights
from hopcast.models.family import Ensemble, Loss, Weights
from hopcast.models.graph import Graph, Input
from hopcast.models.soft_error import softened_error
from hopcast.models.visit.added_terms import AddedTerms
from hopcast.models.visit.scaling_factors import ScalingFactors
from hopcast.models.visit.visit_graph import LEARNT_INPUTS, SIMULATED_INPUTS, visit_graph
from hopcast.models.visit.visit_module import VisitModule
from hopcast.tables.statistics import LATENCIES

CORRECTIONS: dict[str, type[AddedTerms | ScalingFactors]] = {"add": AddedTerms, "scale": ScalingFactors}


class MeanOfMembers(nn.Module):
    """The geometric mean of several modules."""

    def __init__(self, members: Sequence[VisitModule]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        outputs = torch.stack([member(x, edges, flow_nodes) for member in self.members])
        return outputs.double().log().mean(0).exp()


def relative_loss(output: Tensor, labels: Tensor) -> Tensor:
    known = ~labels.isnan()
    if not known.any():
        return 0 * output.sum()
    return softened_error((output[known] / labels[known] - 1).abs())


class HopcastModel(Ensemble):
    settings: Hopcast

    @property
    def members(self) -> int:
        return self.settings.members

    def inputs(self) -> list[Input]:
        return [
            each for each in LEARNT_INPUTS if each.group not in self.settings.without_inputs
        ] + SIMULATED_INPUTS

    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        return visit_graph(network, inputs)

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> VisitModule:
        return CORRECTIONS[self.settings.correction](self.settings, len(inputs), targets)

    def loss(self, targets: Sequence[str]) -> Loss:
        return relative_loss

    def prepare(self, module: nn.Module, sample: Callable[[], tuple[Batch, Tensor]], is_new: bool) -> None:
        if isinstance(module, AddedTerms):
            graphs, labels = sample()
            module.start_near(graphs.x, graphs.edges, graphs.flow_nodes, labels, is_new)

    def restore(self, weights: Weights, inputs: Sequence[Input], targets: Sequence[str]) -> nn.Module:
        """The whole ensemble, or a single member."""
        numbers = {name.split(".")[1] for name in weights if name.startswith("members.")}
        if not numbers:
            return super().restore(weights, inputs, targets)
        return load_weights(MeanOfMembers([self.build_module(inputs, targets) for _ in numbers]), weights)

    def per_visit(self, module: nn.Module, batch: Batch) -> Tensor:
        members = [each for each in module.modules() if isinstance(each, VisitModule)]
        return torch.stack([member.per_visit(batch.x, batch.edges) for member in members]).mean(0)

    def sending_share(self, weights: Weights) -> float:
        return min(array.item() for name, array in weights.items() if name.endswith("floor_share"))

    def constrain(
        self, values: Floats, targets: Sequence[str], features: Features, weights: Weights
    ) -> Floats:
        """The values, with no latency below the model's floor and no quantile below a lower one."""
        values = np.maximum(values, self.sending_share(weights) * features.flows[["sim_min_s"]].to_numpy())
        rising = [name for name in LATENCIES if name != "mean_s"]
        for chain in (rising, ("min_s", "mean_s", "max_s")):
            columns = [targets.index(name) for name in chain if name in targets]
            values[:, columns] = np.maximum.accumulate(values[:, columns], axis=1)
        return values
