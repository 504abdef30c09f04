"""What both corrections of model `hopcast` share: a state for each visit of a flow to a node.

visit state = one layer over the sum of its four vertices' projections
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hopcast.config.kinds.hopcast import Hopcast
from hopcast.models.visit.visit_graph import ROLES, SIMULATED_INPUTS
from hopcast.tables.statistics import LATENCIES

MAX_DEVIATIONS = 4.0


def flow_of_visits(edges: Tensor) -> Tensor:
    """Return the vertex of each visit's flow."""
    return edges[1, :: len(ROLES)]


def sum_per_flow(of_visits: Tensor, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
    sums = of_visits.new_zeros(len(x), of_visits.shape[1])
    return sums.index_add(0, flow_of_visits(edges), of_visits)[flow_nodes]


class VisitModule(nn.Module, ABC):
    floor_share: Tensor
    """The share of the simulated minimum that no answer goes below."""

    def __init__(self, settings: Hopcast, width: int, targets: Sequence[str], outputs: int) -> None:
        """Its `readout` turns a visit's state into that many `outputs`."""
        super().__init__()
        hidden = settings.hidden_size
        self.noise = settings.input_noise
        self.targets = list(targets)
        self.learnt = width - len(SIMULATED_INPUTS)
        self.roles = nn.Linear(self.learnt, len(ROLES) * hidden)
        self.pools = nn.ModuleList(nn.Linear(len(ROLES) * hidden, hidden) for _ in range(settings.rounds))
        self.readout = nn.Sequential(nn.Linear(hidden, hidden), nn.SiLU(), nn.Linear(hidden, outputs))
        self.readout[-1].get_parameter("weight").data *= 0.1
        self.register_buffer("floor_share", torch.ones(1))

    @abstractmethod
    def per_visit(self, x: Tensor, edges: Tensor) -> Tensor:
        """[visits, targets]: the seconds that the model puts down to each."""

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
