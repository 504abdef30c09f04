"""A user's torch module, called with what its `forward` asks for. docs/own-model.md lists those arguments."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional

from hopcast.base.errors import HopcastError, did_you_mean
from hopcast.features.feature_tables import simulated
from hopcast.models.graph import Input
from hopcast.models.outside import transfer_inputs
from hopcast.models.outside.plugin_inputs import LINK_UTILISATION
from hopcast.models.path.path_graph import FLOW_RATE, LINK_RATE, POSITION
from hopcast.models.scaling import Scaling

ARGUMENTS = ("edge_attr", "paths", "flow_nodes", "simulated")
# From a path node to its flow, and back; from a path node to its link or router, and back.
_EDGE_TYPES = 4
_ON_EDGES = (POSITION, FLOW_RATE, LINK_RATE, LINK_UTILISATION)
EDGE_CHANNELS = _EDGE_TYPES + len(_ON_EDGES)
NO_LINK = -1


@dataclass(frozen=True)
class _PathGraph:
    """The paths in a batch of path graphs. They come from its edges, since importance shuffles the inputs."""

    nodes: int
    edges: Tensor
    flow_nodes: Tensor

    def _flags(self, nodes: Tensor) -> Tensor:
        return self.edges.new_zeros(self.nodes, dtype=torch.bool).index_fill(0, nodes, True)

    @cached_property
    def is_flow(self) -> Tensor:
        return self._flags(self.flow_nodes)

    @cached_property
    def is_path_node(self) -> Tensor:
        source, target = self.edges
        return self._flags(source[self.is_flow[target]])

    @cached_property
    def ends(self) -> tuple[Tensor, Tensor]:
        """By path node, the node of its flow, and that of its link or router. Other nodes have 0."""
        source, target = self.edges
        to_flow = self.is_flow[target]
        to_place = self.is_path_node[source] & ~to_flow
        zeros = self.edges.new_zeros(self.nodes)
        return (
            zeros.index_put((source[to_flow],), target[to_flow]),
            zeros.index_put((source[to_place],), target[to_place]),
        )

    def edge_attr(self, values: Tensor) -> Tensor:
        """`values` are [nodes, inputs], each 0 on the nodes that lack it."""
        source, target = self.edges
        is_inward = self.is_path_node[target]
        path_node = torch.where(is_inward, target, source)
        is_of_flow = self.is_flow[source] | self.is_flow[target]
        types = functional.one_hot(torch.where(is_of_flow, 0, 2) + is_inward.long(), _EDGE_TYPES)
        flow, place = self.ends
        of_visit = values[path_node] + values[flow[path_node]] + values[place[path_node]]
        return torch.cat([types.to(values.dtype), of_visit], dim=1)

    def paths(self) -> Tensor:
        """Path nodes stand in the order of their flows and paths. A path's last one has a router."""
        flow, place = (end[self.is_path_node] for end in self.ends)
        _, row, visits = flow.unique_consecutive(return_inverse=True, return_counts=True)
        hop = torch.arange(len(flow), device=flow.device) - (visits.cumsum(0) - visits)[row]
        has_link = hop < visits[row] - 1
        paths = flow.new_full((len(visits), int(visits.max()) - 1), NO_LINK)
        return paths.index_put((row[has_link], hop[has_link]), place[has_link])


def _asked(model: nn.Module, file: str) -> list[str]:
    """The parameters of `forward` after the first two that have no default.

    Those with one are left alone, since torch-geometric's own models have an optional `edge_attr`.
    """
    parameters = list(inspect.signature(model.forward).parameters.values())[2:]
    asked = [
        each.name
        for each in parameters
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    for name in asked:
        if name not in ARGUMENTS:
            raise HopcastError(f"{file}: forward cannot be given {name} ({did_you_mean(name, ARGUMENTS)})")
    return asked


class FlowOutputs(nn.Module):
    """The flows' rows of what the user's module gives."""

    simulated_scale: Tensor
    simulated_offset: Tensor
    """These two turn the simulated statistics from the scale of the inputs into that of the outputs."""

    def __init__(self, model: nn.Module, inputs: Sequence[Input], targets: Sequence[str], file: str) -> None:
        super().__init__()
        self.model = model
        self.outputs = len(targets)
        self.file = file
        self.asked = _asked(model, file)
        columns = {each.name: column for column, each in enumerate(inputs)}
        has_transfers = transfer_inputs.SHARE in inputs
        on_edges = transfer_inputs.ON_EDGES if has_transfers else _ON_EDGES
        self.edge_columns = [columns[each.name] for each in on_edges]
        if has_transfers and "paths" in self.asked:
            raise HopcastError(
                f"{file}: forward takes paths, and a flow of transfers has no one path. "
                "edge_attr has the share of its transfers on each link"
            )
        if "simulated" in self.asked:
            names = [f"flow.{simulated(target)}" for target in targets]
            if not columns.keys() >= set(names):
                raise HopcastError(f"{file}: forward takes simulated, and simulation_input is false")
            self.simulated_columns = [columns[name] for name in names]
            self.register_buffer("simulated_scale", torch.ones(len(targets)))
            self.register_buffer("simulated_offset", torch.zeros(len(targets)))

    def keep_scalings(self, inputs: Scaling, targets: Scaling) -> None:
        """A statistic has the same unit and logarithm in both, so the step between them is linear."""
        if "simulated" not in self.asked:
            return
        for output, column in enumerate(self.simulated_columns):
            scale = targets.scale[output]
            self.simulated_scale[output] = inputs.scale[column] / scale
            self.simulated_offset[output] = (inputs.offset[column] - targets.offset[output]) / scale

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        graph = _PathGraph(len(x), edges, flow_nodes)
        arguments: dict[str, Callable[[], Tensor]] = {
            "edge_attr": lambda: graph.edge_attr(x[:, self.edge_columns]),
            "paths": graph.paths,
            "flow_nodes": lambda: flow_nodes,
            "simulated": lambda: (
                x[flow_nodes][:, self.simulated_columns] * self.simulated_scale + self.simulated_offset
            ),
        }
        output = self.model(x, edges, **{name: arguments[name]() for name in self.asked})
        if output.shape == (len(flow_nodes), self.outputs):
            return output
        if output.shape != (len(x), self.outputs):
            raise HopcastError(
                f"{self.file}: forward must return [nodes, out_channels] or [flows, out_channels], which are "
                f"{[len(x), self.outputs]} and {[len(flow_nodes), self.outputs]} here, "
                f"and not {list(output.shape)}"
            )
        return output[flow_nodes]

    def size_lazy_parameters(self, in_channels: int) -> None:
        """Give them a size by a first call, on the graph of one flow over one link."""
        if any(nn.parameter.is_lazy(parameter) for parameter in self.parameters()):
            one_way = torch.tensor([[3, 3, 4, 4], [0, 1, 0, 2]])
            self(torch.zeros(5, in_channels), torch.cat([one_way, one_way.flip(0)], dim=1), torch.tensor([0]))
