"""Model `hopcast`: what the equipment adds at each node of a path, on top of a simulation.

    visit state = two layers over the sum of its four vertices' projections
    steps [visits, targets] = exp(linear(state)): from 0 to the lowest quantile, then to each next one
    added = the steps, summed over the flow's visits and up to each quantile
    latency = simulated minimum + sqrt(added^2 + (simulated latency - simulated minimum)^2)

So quantiles never cross, and never fall below the simulation. Inputs and steps are limited, so far outside
the training range the equipment's part stays bounded and the simulated queueing takes over.

A cut-through switch or a token bucket is faster than the simulator, which stores and forwards. Only if the
labels show that, the model takes a share of the simulated minimum, and a share of each flow's queueing. That
share is learnt from the flow's visits and from how long the queueing is: a bucket's burst hides short waits.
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
from hopcast.models.visit.visit_graph import LEARNT_INPUTS, ROLES, SIMULATED_INPUTS, visit_graph
from hopcast.tables.statistics import LATENCIES

MAX_DEVIATIONS = 4.0
MAX_LOG_STEP = 3.0
# Equipment is faster than the simulator if this share of its labels lies below the simulated minimum.
FASTER_SHARE = 0.02


def _is_below(step: str, target: str) -> bool:
    """Whether a latency can never exceed another. Of the mean, that is known for the extremes only."""
    if "mean_s" in (step, target):
        return step in (target, "min_s") or target == "max_s"
    return LATENCIES.index(step) <= LATENCIES.index(target)


class HopcastModule(nn.Module):
    log_steps_s: Tensor
    floor_share: Tensor
    upto: Tensor

    def __init__(self, settings: Hopcast, width: int, targets: Sequence[str]) -> None:
        super().__init__()
        hidden = settings.hidden_size
        self.noise = settings.input_noise
        self.targets = list(targets)
        self.learnt = width - len(SIMULATED_INPUTS)
        self.roles = nn.Linear(self.learnt, len(ROLES) * hidden)
        self.pools = nn.ModuleList(nn.Linear(len(ROLES) * hidden, hidden) for _ in range(settings.rounds))
        self.readout = nn.Sequential(nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, len(targets)))
        self.readout[-1].get_parameter("weight").data *= 0.1
        self.register_buffer("log_steps_s", torch.zeros(len(targets)))
        self.register_buffer("floor_share", torch.ones(1))
        self.queueing = nn.Parameter(torch.zeros(hidden + 2, len(targets)))
        upto = [[_is_below(step, target) for target in targets] for step in targets]
        self.register_buffer("upto", torch.tensor(upto).float(), persistent=False)

    def start_near(self, x: Tensor, edges: Tensor, flow_nodes: Tensor, labels: Tensor, is_new: bool) -> None:
        """Set the floor and the unit of each step from some labels, be they µs or ms."""
        least_s, simulated_s = self._simulated(x, flow_nodes)
        ratios = labels / least_s
        is_faster = ratios.nanquantile(FASTER_SHARE) < 1
        if not is_new and is_faster == (self.floor_share < 1):
            # The steps are limited, so training alone could not reach far slower or faster equipment.
            self.log_steps_s += (labels / self(x, edges, flow_nodes).detach()).nanmedian().log()
            return
        self.floor_share = torch.ones(1) * (ratios.nan_to_num(1).min() / 2 if is_faster else 1)
        visits = edges[1].bincount()[flow_nodes, None] / len(ROLES)
        added_s = (torch.maximum(labels - simulated_s, 0.1 * labels) / visits).nanmedian(0).values
        added_s = added_s.nan_to_num(added_s.nanmean().item())
        self.log_steps_s = torch.maximum(torch.linalg.solve(self.upto.T, added_s), 0.05 * added_s).log()

    def _simulated(self, x: Tensor, flow_nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Each flow's simulated minimum [flows, 1], and its simulated targets."""
        latencies = x[flow_nodes, self.learnt :]
        columns = [LATENCIES.index(target) for target in self.targets]
        return latencies[:, [LATENCIES.index("min_s")]], latencies[:, columns]

    def _states(self, x: Tensor, edges: Tensor) -> Tensor:
        known = x[:, : self.learnt].clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        if self.training:
            known = torch.where(known != 0, known + self.noise * torch.randn_like(known), known)
        vertices = edges[0].view(-1, len(ROLES))
        slots = (vertices * len(ROLES) + torch.arange(len(ROLES), device=x.device)).flatten()
        projected = self.roles(known).view(len(x) * len(ROLES), -1)
        state = nn.functional.silu(projected.index_select(0, slots).view(*vertices.shape, -1).sum(1))
        for pool in self.pools:
            sums = torch.zeros_like(projected).index_add(0, slots, state.repeat_interleave(len(ROLES), 0))
            means = sums.index_select(0, slots) / slots.bincount()[slots, None]
            state = state + nn.functional.silu(pool(means.view(len(state), -1)))
        return state

    def per_visit(self, x: Tensor, edges: Tensor) -> Tensor:
        """[visits, targets]: the seconds that each adds."""
        return self._terms(self._states(x, edges))

    def _terms(self, state: Tensor) -> Tensor:
        return (
            self.log_steps_s + MAX_LOG_STEP * torch.tanh(self.readout(state) / MAX_LOG_STEP)
        ).exp() @ self.upto

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        def per_flow(values: Tensor) -> Tensor:
            return values.new_zeros(len(x), values.shape[1]).index_add(0, edges[1, :: len(ROLES)], values)[
                flow_nodes
            ]

        state = self._states(x, edges)
        added_s = per_flow(self._terms(state))
        least_s, simulated_s = self._simulated(x, flow_nodes)
        queueing_s = (simulated_s - least_s).relu()
        if self.floor_share < 1:
            weights = self.queueing[:-2]
            bias, slope = self.queueing[-2:]
            depth = (queueing_s / least_s + 1e-3).log()
            queueing_s = queueing_s * (per_flow(state @ weights) + bias + (1 + slope) * depth).sigmoid()
        return self.floor_share * least_s + torch.hypot(added_s, queueing_s)


class MeanOfMembers(nn.Module):
    """The geometric mean of several modules."""

    def __init__(self, members: Sequence[HopcastModule]) -> None:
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

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> HopcastModule:
        return HopcastModule(self.settings, len(inputs), targets)

    def loss(self, targets: Sequence[str]) -> Loss:
        return relative_loss

    def prepare(self, module: nn.Module, sample: Callable[[], tuple[Batch, Tensor]], is_new: bool) -> None:
        assert isinstance(module, HopcastModule)
        graphs, labels = sample()
        module.start_near(graphs.x, graphs.edges, graphs.flow_nodes, labels, is_new)

    def restore(self, weights: Weights, inputs: Sequence[Input], targets: Sequence[str]) -> nn.Module:
        """The whole ensemble, or a single member."""
        numbers = {name.split(".")[1] for name in weights if name.startswith("members.")}
        if not numbers:
            return super().restore(weights, inputs, targets)
        return load_weights(MeanOfMembers([self.build_module(inputs, targets) for _ in numbers]), weights)

    def per_visit(self, module: nn.Module, batch: Batch) -> Tensor:
        members = [each for each in module.modules() if isinstance(each, HopcastModule)]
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
