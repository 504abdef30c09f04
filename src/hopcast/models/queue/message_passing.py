"""The backbone that MHNet takes from RouteNet-Fermi: its equations 5 and 6."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from hopcast.models.graph import Input
from hopcast.models.queue.queue_graph import columns_of


def perceptron(*widths: int, last_relu: bool = False) -> nn.Sequential:
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*(layers if last_relu else layers[:-1]))


@dataclass(frozen=True)
class Walks:
    """Sequences of queues, packed without padding: all first steps, then all second ones, and so on.

    The longest sequences come first, so those that are still under way at a step are a prefix.
    """

    order: Tensor
    """The sequences, longest first."""
    sizes: list[int]
    """How many take each step."""
    owner: Tensor
    """[steps]: the sequence of each packed step."""
    queue: Tensor
    """[steps]: its queue."""
    last: Tensor
    """[sequences]: the last packed step of each."""

    @classmethod
    def of(cls, lengths: Tensor, queues: Tensor) -> "Walks":
        """`queues` lists one sequence after the other."""
        order = lengths.argsort(descending=True, stable=True)
        sizes = len(lengths) - lengths.bincount().cumsum(0)[:-1]
        counts = sizes.tolist()
        starts = lengths.cumsum(0) - lengths
        owner = torch.cat([order[:count] for count in counts])
        position = torch.repeat_interleave(sizes)
        last = (sizes.cumsum(0) - sizes)[lengths - 1] + order.argsort()
        return cls(order, counts, owner, queues[starts[owner] + position], last)

    def sum(self, values: Tensor) -> Tensor:
        """From [steps, ...] to [sequences, ...]."""
        return values.new_zeros(len(self.order), *values.shape[1:]).index_add(0, self.owner, values)


@dataclass(frozen=True)
class Structure:
    """What the edges of `queue_graph` say. Flows, queues and links are numbered apart."""

    flow_nodes: Tensor
    queue_nodes: Tensor
    link_nodes: Tensor
    link_of_queue: Tensor
    paths: Walks
    ports: Walks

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
        return cls(flow_nodes, queue_nodes, link_nodes, link_of_queue, paths, Walks.of(queue_counts, numbers))


class Gru(nn.GRUCell):
    def walk(self, walks: Walks, queues: Tensor, start: Tensor) -> list[Tensor]:
        """The states after each step, as `walks` packs them. A step's input is its queue's row of `queues`.

        The input is projected once a queue, not once a step, and each gate has a contiguous tensor.
        """
        input_biases = self.bias_ih.chunk(3)
        state_biases = self.bias_hh.chunk(3)
        biases = (input_biases[0] + state_biases[0], input_biases[1] + state_biases[1], input_biases[2])
        gates = [
            torch.addmm(bias, queues, weight).index_select(0, walks.queue).split(walks.sizes)
            for bias, weight in zip(biases, self.weight_ih.T.chunk(3, dim=1), strict=True)
        ]
        to_reset, to_update, to_new = self.weight_hh.T.chunk(3, dim=1)
        state = start.index_select(0, walks.order)
        states = []
        for reset_input, update_input, new_input in zip(*gates, strict=True):
            state = state[: len(reset_input)] if len(reset_input) < len(state) else state
            reset = torch.addmm(reset_input, state, to_reset).sigmoid_()
            update = torch.addmm(update_input, state, to_update).sigmoid_()
            new = torch.addcmul(new_input, reset, torch.addmm(state_biases[2], state, to_new)).tanh_()
            state = torch.lerp(new, state, update)
            states.append(state)
        return states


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
            self.queue_update = nn.GRUCell(width, width)
            self.link_update = Gru(width, width)

    def forward(
        self, x: Tensor, graph: Structure, hop_weights: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """y [hops, width] and h_f [flows, width]. `hop_weights` [hops, 1] weighs the sum of equation 6b.

        No readout sees the queues' and links' last update, so it is skipped.
        """
        flows, queues, links = self.encoders(x, graph)
        for iteration in range(1, self.iterations + 1):
            ports = torch.cat([queues, links.index_select(0, graph.link_of_queue)], dim=1)
            steps = self.flow_update.walk(graph.paths, ports, flows)
            heard = hops = torch.cat(steps)
            if self.before_hop:
                earlier = [flows.index_select(0, graph.paths.order), *steps]
                heard = torch.cat(
                    [state[:size] for state, size in zip(earlier, graph.paths.sizes, strict=False)]
                )
            flows = hops.index_select(0, graph.paths.last)
            if iteration < self.iterations:
                heard = heard if hop_weights is None else heard * hop_weights
                queues = self.queue_update(
                    torch.zeros_like(queues).index_add(0, graph.paths.queue, heard), queues
                )
                links = torch.cat(self.link_update.walk(graph.ports, queues, links))
                links = links.index_select(0, graph.ports.last)
        return hops, flows
