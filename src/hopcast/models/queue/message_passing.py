"""The backbone that MHNet takes from RouteNet-Fermi: its equations 5 and 6."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from hopcast.models.graph import Input
from hopcast.models.queue.gru import Gru
from hopcast.models.queue.queue_graph import columns_of
from hopcast.models.queue.walks import Walks


def perceptron(*widths: int, last_relu: bool = False) -> nn.Sequential:
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*(layers if last_relu else layers[:-1]))


@dataclass(frozen=True)
class Structure:
    """What the edges of `queue_graph` say. Flows, queues and links are numbered apart."""

    flow_nodes: Tensor
    queue_nodes: Tensor
    link_nodes: Tensor
    link_of_queue: Tensor
    paths: Walks
    ports: Walks
    single_queues: Walks
    """A walk of one step for each queue."""

    @classmethod
    def of(cls, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> "Structure":
        is_flow = x.new_zeros(len(x), dtype=torch.bool).index_fill(0, flow_nodes, True)
        is_hop = is_flow[edges[0]]
        flows, visited = edges[:, is_hop]
        queue_nodes, links = edges[:, ~is_hop]
        link_nodes, link_of_queue, queue_counts = links.unique_consecutive(
            return_inverse=True, return_counts=True
        )
        numbers = torch.arange(len(queue_nodes), device=x.device)
        number_of_node = edges.new_zeros(len(x)).index_copy(0, queue_nodes, numbers)
        paths = Walks.of(flows.unique_consecutive(return_counts=True)[1], number_of_node[visited])
        ports = Walks.of(queue_counts, numbers)
        single_queues = Walks.of(torch.ones_like(numbers), numbers)
        return cls(flow_nodes, queue_nodes, link_nodes, link_of_queue, paths, ports, single_queues)


class Encoders(nn.Module):
    """F_f, F_q and F_l."""

    def __init__(self, inputs: Sequence[Input], width: int) -> None:
        super().__init__()
        self.columns = [columns_of(inputs, kind) for kind in ("flow", "queue", "link")]
        self.flow, self.queue, self.link = (
            perceptron(part.stop - part.start, width, width, last_relu=True) for part in self.columns
        )

    def forward(self, x: Tensor, graph: Structure) -> tuple[Tensor, Tensor, Tensor]:
        flow, queue, link = self.columns
        return (
            self.flow(x[graph.flow_nodes, flow]),
            self.queue(x[graph.queue_nodes, queue]),
            self.link(x[graph.link_nodes, link]),
        )


class Backbone(nn.Module):
    """Message passing between flows, queues and links.

    With `before_hop`, a queue hears its flows' states from before they reach it, as in RouteNet-Fermi.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        width: int,
        iterations: int,
        before_hop: bool = False,
        updates_ports: bool = True,
    ) -> None:
        super().__init__()
        self.iterations = iterations
        self.before_hop = before_hop
        self.encoders = Encoders(inputs, width)
        self.flow_update = Gru(2 * width, width)
        if updates_ports:
            self.queue_update = Gru(width, width)
            self.link_update = Gru(width, width)

    def forward(
        self, x: Tensor, graph: Structure, hop_weights: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """y [hops, width] and h_f [flows, width]. `hop_weights` [hops] weighs the sum of equation 6b.

        No readout sees the queues' and links' last update, so it is skipped.
        """
        flows, queues, links = self.encoders(x, graph)
        for iteration in range(1, self.iterations + 1):
            ports = torch.cat([queues, links.index_select(0, graph.link_of_queue)], dim=1)
            walked = self.flow_update.walk(graph.paths, ports, flows, hop_weights, self.before_hop)
            flows = walked.last
            if iteration < self.iterations:
                queues = self.queue_update.walk(graph.single_queues, walked.heard, queues).last
                links = self.link_update.walk(graph.ports, queues, links).last
        return walked.states[len(flows) :], flows
