"""Model `hopcast`: what the equipment adds at each node of a path, on top of a simulation.

The graph has a vertex for each flow, node and port. A visit of a flow to a node joins four of them: the flow,
the node, the way in and the way out. It is their four edges to the flow, in that order.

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

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.config.models import Hopcast
from hopcast.features.tables import Features, simulated
from hopcast.features.visits import Visits
from hopcast.models.interface import Floats, Graph, Input
from hopcast.statistics import LATENCIES

GBPS = 1e9
MAX_DEVIATIONS = 4.0
MAX_LOG_STEP = 3.0
MAX_BOUND_RATIO = 1e3
# Equipment is faster than the simulator if this share of its labels lies below the simulated minimum.
FASTER_SHARE = 0.02
ROLES = ("flow", "node", "port", "port")
_INPUTS = [
    Input("flow.log_rate_bps", "flow", 1.0),
    Input("flow.log_hops", "flow", 1.0),
    Input("flow.log_mean_queueing", "simulation", 1.0),
    Input("flow.log_p99_queueing", "simulation", 1.0),
    Input("flow.log_bound", "bounds", 1.0),
    *(
        Input(f"node.{name}_bps", "node load", GBPS)
        for name in ("load", "entering", "leaving", "largest_flow")
    ),
    Input("node.log_load_bps", "node load", 1.0),
    *(Input(f"node.{name}", "fan-out", 1.0) for name in ("ways_in", "ways_out")),
    Input("node.log_flows", "flow counts", 1.0),
    Input("node.network_load_bps", "network load", GBPS),
    Input("port.load_bps", "port load", GBPS),
    Input("port.log_load_bps", "port load", 1.0),
    Input("port.utilisation", "port utilisation", 1.0),
    Input("port.log_flows", "flow counts", 1.0),
    Input("port.is_edge", "edge port", None),
]
_SIMULATED = [Input(simulated(name), "simulated floor", None) for name in LATENCIES]


def inputs(settings: Hopcast) -> list[Input]:
    return [each for each in _INPUTS if each.group not in settings.without_inputs] + _SIMULATED


def _flows(network: Features) -> dict[str, Floats]:
    def own(column: str) -> Floats:
        return network.flows[column].to_numpy(np.float64)

    least_s = own("sim_min_s")
    return {each.name: own(each.name) for each in _SIMULATED} | {
        "flow.log_rate_bps": np.log(own("rate_bps")),
        "flow.log_hops": np.log(own("hops")),
        "flow.log_mean_queueing": np.log(own("sim_mean_s") / least_s),
        "flow.log_p99_queueing": np.log(own("sim_p99_s") / least_s),
        "flow.log_bound": np.log(np.minimum(own("tfa_s") / least_s, MAX_BOUND_RATIO)),
    }


def _nodes_and_ports(network: Features, visits: Visits) -> tuple[dict[str, Floats], dict[str, Floats]]:
    rates_bps, ones = network.flows["rate_bps"].to_numpy(), np.ones(len(network.flows))
    node_bps, port_bps, links = visits.per_node(rates_bps), visits.per_port(rates_bps), network.links
    capacity = dict(zip(zip(links["source"], links["target"], strict=True), links["rate_bps"], strict=True))
    capacity_bps = np.array([capacity.get(port, 0) for port in visits.ports])
    is_edge = capacity_bps == 0
    nodes = {
        "node.load_bps": node_bps,
        "node.log_load_bps": np.log(node_bps),
        "node.largest_flow_bps": visits.largest_per_node(rates_bps[visits.flow]),
        "node.log_flows": np.log(visits.per_node(ones)),
        "node.network_load_bps": np.full(len(node_bps), node_bps.sum()),
    }
    # A port at the network's edge has no link, and is taken to be as fast as its node's fastest.
    fastest_bps = visits.largest_per_node(
        np.maximum(capacity_bps[visits.way_in], capacity_bps[visits.way_out])
    )
    for way, count, load in ((visits.way_in, "ways_in", "entering"), (visits.way_out, "ways_out", "leaving")):
        ports, first = np.unique(way, return_index=True)
        owner = visits.node[first]
        nodes[f"node.{count}"] = np.bincount(owner).astype(np.float64)
        nodes[f"node.{load}_bps"] = np.bincount(owner, (port_bps * is_edge)[ports]).astype(np.float64)
        capacity_bps[ports] = np.where(is_edge[ports], fastest_bps[owner], capacity_bps[ports])
    return nodes, {
        "port.load_bps": port_bps,
        "port.log_load_bps": np.log(port_bps),
        "port.utilisation": port_bps / capacity_bps,
        "port.log_flows": np.log(visits.per_port(ones)),
        "port.is_edge": is_edge,
    }


def build_graph(network: Features, inputs: Sequence[Input]) -> Graph:
    visits = Visits.of(network)
    first_node, first_port, end = np.cumsum([len(network.flows), len(visits.nodes), len(visits.ports)])
    x = np.full((end, len(inputs)), np.nan)
    blocks = zip(
        np.split(x, [first_node, first_port]),
        (_flows(network), *_nodes_and_ports(network, visits)),
        strict=True,
    )
    for rows, values in blocks:
        for column, feature in enumerate(inputs):
            rows[:, column] = values.get(feature.name, np.nan)
    joined = [visits.flow, first_node + visits.node, first_port + visits.way_in, first_port + visits.way_out]
    edges = np.array([np.column_stack(joined).ravel(), np.repeat(visits.flow, len(ROLES))])
    return Graph(x, edges, np.arange(first_node))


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
        hidden, self.noise, self.targets = settings.hidden_size, settings.input_noise, list(targets)
        self.learnt = width - len(_SIMULATED)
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
        ratios = labels / self._simulated(x, flow_nodes)[0]
        is_faster = ratios.nanquantile(FASTER_SHARE) < 1
        if not is_new and is_faster == (self.floor_share < 1):
            # The steps are limited, so training alone could not reach far slower or faster equipment.
            self.log_steps_s += (labels / self(x, edges, flow_nodes).detach()).nanmedian().log()
            return
        self.floor_share = torch.ones(1) * (ratios.nan_to_num(1).min() / 2 if is_faster else 1)
        visits = edges[1].bincount()[flow_nodes, None] / len(ROLES)
        added_s = (
            (torch.maximum(labels - self._simulated(x, flow_nodes)[1], 0.1 * labels) / visits)
            .nanmedian(0)
            .values
        )
        added_s = added_s.nan_to_num(added_s.nanmean().item())
        self.log_steps_s = torch.maximum(torch.linalg.solve(self.upto.T, added_s), 0.05 * added_s).log()

    def _simulated(self, x: Tensor, flow_nodes: Tensor) -> tuple[Tensor, Tensor]:
        latencies = x[flow_nodes, self.learnt :]
        return latencies[:, [LATENCIES.index("min_s")]], latencies[
            :, list(map(LATENCIES.index, self.targets))
        ]

    def _states(self, x: Tensor, edges: Tensor) -> Tensor:
        known = x[:, : self.learnt].clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)
        if self.training:
            known = known + self.noise * torch.randn_like(known) * (known != 0)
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
            weights, (bias, slope) = self.queueing[:-2], self.queueing[-2:]
            depth = (queueing_s / least_s + 1e-3).log()
            queueing_s = queueing_s * (per_flow(state @ weights) + bias + (1 + slope) * depth).sigmoid()
        return self.floor_share * least_s + torch.hypot(added_s, queueing_s)


build_module = HopcastModule
