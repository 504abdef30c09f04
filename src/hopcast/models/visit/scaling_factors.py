"""`correction: scale`: two factors on a simulation that is nearly right, such as a calibrated one.

    a, b [flows, targets] = exp(tanh(the mean of readout(visit state) over the flow's visits))
    latency = a * simulated minimum + b * (simulated latency - simulated minimum)

The fixed delays and the queueing get a factor each, since different values of the equipment set them.
An untrained model repeats the simulation, and no trained one is further from it than a factor of e.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from hopcast.config.kinds.hopcast import Hopcast
from hopcast.models.visit.visit_module import VisitModule, flow_of_visits, sum_per_flow


class ScalingFactors(VisitModule):
    def __init__(self, settings: Hopcast, width: int, targets: Sequence[str]) -> None:
        super().__init__(settings, width, targets, outputs=2 * len(targets))
        self.readout[-1].get_parameter("bias").data.zero_()
        self.floor_share = torch.tensor([1 / math.e])

    def per_visit(self, x: Tensor, edges: Tensor) -> Tensor:
        """The factors are a whole path's, so each visit gets an equal share of the simulated minimum."""
        flows = flow_of_visits(edges)
        least_s, _ = self._simulated(x, flows)
        return (least_s / flows.bincount()[flows, None]).expand(-1, len(self.targets))

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        sums = sum_per_flow(self.readout(self._states(x, edges)), x, edges, flow_nodes)
        visits = flow_of_visits(edges).bincount()[flow_nodes, None]
        of_minimum, of_queueing = (sums / visits).tanh().exp().chunk(2, dim=1)
        least_s, simulated_s = self._simulated(x, flow_nodes)
        return of_minimum * least_s + of_queueing * (simulated_s - least_s).relu()
