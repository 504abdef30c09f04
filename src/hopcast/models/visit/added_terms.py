"""`correction: add`: what the equipment adds at each node of a path, on top of a simulation.

    steps [visits, targets] = exp(readout(visit state)): from 0 to the lowest quantile, then to each next one
    added = the steps, summed over the flow's visits and up to each quantile
    latency = simulated minimum + sqrt(added^2 + (simulated latency - simulated minimum)^2)

So quantiles never cross, and never fall below the simulation. Inputs and steps are limited, so far outside
the training range the equipment's part stays bounded and the simulated queueing takes over.

A cut-through switch or a token bucket is faster than the simulator, which stores and forwards. Only if the
labels show that, the model takes a share of the simulated minimum, and a share of each flow's queueing. That
share is learnt from the flow's visits and from how long the queueing is: a bucket's burst hides short waits.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from hopcast.config.kinds.hopcast import Hopcast
from hopcast.models.visit.visit_graph import ROLES
from hopcast.models.visit.visit_module import VisitModule, sum_per_flow
from hopcast.tables.statistics import LATENCIES

MAX_LOG_STEP = 3.0
# Equipment is faster than the simulator if this share of its labels lies below the simulated minimum.
FASTER_SHARE = 0.02


def _is_below(step: str, target: str) -> bool:
    """Whether a latency can never exceed another. Of the mean, that is known for the extremes only."""
    if "mean_s" in (step, target):
        return step in (target, "min_s") or target == "max_s"
    return LATENCIES.index(step) <= LATENCIES.index(target)


class AddedTerms(VisitModule):
    log_steps_s: Tensor
    upto: Tensor

    def __init__(self, settings: Hopcast, width: int, targets: Sequence[str]) -> None:
        super().__init__(settings, width, targets, outputs=len(targets))
        self.register_buffer("log_steps_s", torch.zeros(len(targets)))
        self.queueing = nn.Parameter(torch.zeros(settings.hidden_size + 2, len(targets)))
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

    def per_visit(self, x: Tensor, edges: Tensor) -> Tensor:
        return self._terms(self._states(x, edges))

    def _terms(self, state: Tensor) -> Tensor:
        return (
            self.log_steps_s + MAX_LOG_STEP * torch.tanh(self.readout(state) / MAX_LOG_STEP)
        ).exp() @ self.upto

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        state = self._states(x, edges)
        added_s = sum_per_flow(self._terms(state), x, edges, flow_nodes)
        least_s, simulated_s = self._simulated(x, flow_nodes)
        queueing_s = (simulated_s - least_s).relu()
        if self.floor_share < 1:
            weights = self.queueing[:-2]
            bias, slope = self.queueing[-2:]
            depth = (queueing_s / least_s + 1e-3).log()
            of_path = sum_per_flow(state @ weights, x, edges, flow_nodes)
            queueing_s = queueing_s * (of_path + bias + (1 + slope) * depth).sigmoid()
        return self.floor_share * least_s + torch.hypot(added_s, queueing_s)
