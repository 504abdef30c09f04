"""`mhnet-plus`: MHNet's backbone, correcting a short simulation. Every input is a ratio, without a unit.

A short run is noisy in two ways. A flow sends few packets, so the model starts from each queue's wait over
all its flows. And a queue happens to get more or less than its usual load, so the model is told by how much,
and what an M/M/1/K queue would do. Per flow, with y its state after each hop and h its last state:

    path estimate = sending time + sum of (the queue's wait) exp(R(y))
    mean = path estimate * (the flow's own simulated mean / the queues' sum) ^ sigmoid(G(h))

Variance and loss go the same way. p50 and p90 are the mean times their simulated ratio to it, corrected.

A `bounded` model corrects no more than the run can be wrong, also on networks unlike any that it learnt from.
R counts in standard errors of the queue's wait, and G grows with the logarithm of the flow's packets. So the
longer the run, the nearer the answer is to the run's own. Where queueing theory gives a ceiling, it holds.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hopcast.base.arrays import Floats
from hopcast.config.kinds.mhnet_plus import MhNetPlus
from hopcast.features.feature_tables import Features
from hopcast.features.hops import Hops
from hopcast.features.run_error import wait_errors_s
from hopcast.models.baselines.queueing import estimate_queues, wait_ceilings_s
from hopcast.models.graph import Graph, Input
from hopcast.models.queue import queue_graph
from hopcast.models.queue.message_passing import Backbone, Structure, perceptron
from hopcast.models.queue.queue_family import QueueFamily

# The M/M/1/K estimate counts as this many simulated packets, which matters only where there were few.
PRIOR_PACKETS = 1.0
MAX_CORRECTION = 4.0
# The relative error that is left to correct after any run, since the labels come from another simulator.
LEAST_ERROR = 0.005
# A flow with this many simulated packets starts with as much trust in its own figures as in its queues'.
EVEN_TRUST_PACKETS = 500
# Inputs must be finite.
NO_CEILING_S = 1e9
_FLOW = (
    *("noise", "load_ratio", "size_spread", "link_share", "on_share", "on_packets", "correlation", "sigma"),
    *(
        "mean_ratio",
        "variance_ratio",
        "p50_ratio",
        "p90_ratio",
        "spread",
        "sending_share",
        "loss",
        "loss_gap",
    ),
)
_QUEUE = (
    *("places", "offered", "noise", "load_ratio", "wait", "fill", "spread", "loss", "loss_odds"),
    *("theory_load", "theory_wait", "theory_spread", "theory_loss"),
)
_FORMULA = (
    *("sending_s", "sending_variance_s2", "log_mean_ratio", "log_variance_ratio", "own_loss"),
    *("log_p50_ratio", "log_p90_ratio", "flow_bps", "queue_bps", "wait_s", "wait_variance_s2", "loss_odds"),
)
INPUTS = [
    *(Input(f"flow.{name}", name, 1.0) for name in _FLOW),
    *queue_graph.TRAFFIC_MODEL,
    *(Input(f"queue.{name}", f"queue {name}", 1.0) for name in _QUEUE),
    *queue_graph.PRIORITY,
    queue_graph.WEIGHT,
    queue_graph.LOAD,
    Input("link.load_ratio", "link load_ratio", 1.0),
    *queue_graph.SCHEDULER,
    *(Input(f"formula.{name}", name, None) for name in _FORMULA),
]
# The outputs for a flow: how far to trust each of its own simulated statistics, and shifts of some of them.
_TRUSTED = ("mean", "variance", "loss", "p50", "p90")
_SHIFTED = ("variance", "p50", "p90")
_BOUNDS = ("wait_error", "variance_error", "odds_error", "trust_odds", "ceiling_s")


def _log_ratio(first: Floats, second: Floats) -> Floats:
    """0 where the simulation has no figure."""
    known = (first > 0) & (second > 0)
    return np.clip(np.log(np.divide(first, second, out=np.ones(len(first)), where=known)), -3, 3)


def _queues(hops: Hops) -> dict[str, Floats]:
    theory = estimate_queues(hops)
    sent = hops.of_queues("sim_packets")
    dropped = hops.of_queues("sim_dropped")

    def blended(simulated: Floats, prior: Floats) -> Floats:
        return (sent * simulated + PRIOR_PACKETS * prior) / (sent + PRIOR_PACKETS)

    size_bits = hops.packet_size_bits()
    rate_bps = hops.payload_rate_bps()
    service_s = size_bits / rate_bps
    places = hops.buffer_bits() / size_bits
    least_s = 1e-3 * service_s
    wait_s = least_s + blended(
        hops.of_queues("sim_wait_s"), np.minimum(theory.wait_s, 3 * places * service_s)
    )
    prior_s2 = np.minimum(theory.wait_variance_s2, (places * service_s) ** 2)
    variance_s2 = least_s**2 + blended(hops.of_queues("sim_wait_variance_s2"), prior_s2)
    loss = (dropped + 0.1 * theory.loss + 1e-3) / (sent + dropped + 0.2)
    queue_bps = hops.per_queue(hops.of_flows("rate_bps"))
    # The last term keeps a queue that saw hardly a packet open to any correction.
    error = LEAST_ERROR + wait_errors_s(hops) / wait_s + 1 / (1 + sent)
    return {
        "queue.places": np.log(places),
        "queue.offered": np.log1p(queue_bps / rate_bps),
        "queue.noise": (1 + sent) ** -0.25,
        "queue.load_ratio": np.tanh(8 * (hops.of_queues("sim_load_ratio") - 1)),
        "queue.wait": np.log(0.05 + wait_s / service_s),
        "queue.fill": np.minimum(wait_s * queue_bps * (1 - loss) / (places * size_bits), 1.5),
        "queue.spread": _log_ratio(np.sqrt(variance_s2), wait_s),
        "queue.loss": np.sqrt(loss),
        "queue.loss_odds": np.log(loss / (1 - loss) + 1e-4),
        "queue.theory_load": np.tanh(2 * np.log(theory.load)),
        "queue.theory_wait": _log_ratio(theory.wait_s, wait_s),
        "queue.theory_spread": _log_ratio(theory.wait_variance_s2, variance_s2),
        "queue.theory_loss": np.sqrt(theory.loss) - np.sqrt(loss),
        "formula.queue_bps": queue_bps,
        "formula.wait_s": wait_s,
        "formula.wait_variance_s2": variance_s2,
        "formula.loss_odds": np.log(loss / (1 - loss)),
        "formula.wait_error": np.minimum(error, 1),
        "formula.variance_error": np.minimum(2 * error, 1),
        "formula.odds_error": np.minimum(4 * error + 2 / np.sqrt(1 + dropped), 1),
    }


def _flows(hops: Hops, queues: dict[str, Floats]) -> dict[str, Floats]:
    own = hops.of_flows
    per_bit_s = hops.per_flow(1 / hops.of_queues("rate_bps"))
    sending_s = hops.idle_s()
    sending_s2 = (own("packet_size_sd_bits") * per_bit_s) ** 2
    mean_s = sending_s + hops.per_flow(queues["formula.wait_s"])
    variance_s2 = sending_s2 + hops.per_flow(queues["formula.wait_variance_s2"])
    loss = -np.expm1(-hops.per_flow(np.logaddexp(0, queues["formula.loss_odds"])))
    own_loss = np.where(np.isnan(own("sim_loss")), loss, own("sim_loss"))
    ratios = {
        "mean_ratio": _log_ratio(own("sim_mean_s"), mean_s),
        "variance_ratio": _log_ratio(own("sim_variance_s2"), variance_s2),
        "p50_ratio": _log_ratio(own("sim_p50_s"), own("sim_mean_s")),
        "p90_ratio": _log_ratio(own("sim_p90_s"), own("sim_mean_s")),
    }
    return {
        **{f"flow.{name}": np.tanh(2 * values) for name, values in ratios.items()},
        **{f"formula.log_{name}": values for name, values in ratios.items()},
        "flow.noise": (1 + own("sim_packets")) ** -0.25,
        "flow.load_ratio": hops.per_flow(queues["queue.load_ratio"]) / own("hops"),
        "flow.size_spread": own("packet_size_sd_bits") / own("packet_size_bits"),
        "flow.link_share": np.sqrt(own("rate_bps") * per_bit_s / own("hops")),
        "flow.on_share": own("on_s") / (own("on_s") + own("off_s")),
        "flow.on_packets": np.log1p(own("on_packets_per_s") * own("on_s")),
        "flow.spread": _log_ratio(np.sqrt(variance_s2), mean_s),
        "flow.sending_share": sending_s / mean_s,
        "flow.loss": np.sqrt(loss),
        "flow.loss_gap": np.sqrt(own_loss) - np.sqrt(loss),
        "formula.sending_s": sending_s,
        "formula.sending_variance_s2": sending_s2,
        "formula.own_loss": own_loss,
        "formula.flow_bps": own("rate_bps"),
        "formula.trust_odds": np.log((1 + own("sim_packets")) / EVEN_TRUST_PACKETS),
        "formula.ceiling_s": np.minimum(sending_s + hops.per_flow(wait_ceilings_s(hops)), NO_CEILING_S),
    }


class MhNetPlusModule(nn.Module):
    def __init__(self, settings: MhNetPlus, inputs: Sequence[Input], targets: Sequence[str]) -> None:
        super().__init__()
        hidden = settings.hidden_size
        readout = settings.readout_size
        self.targets = list(targets)
        self.bounded = settings.bounded
        self.formula_columns = queue_graph.columns_of(inputs, "formula")
        self.formula = [each.name.removeprefix("formula.") for each in inputs[self.formula_columns]]
        self.backbone = Backbone(inputs, hidden, settings.iterations)
        self.queue_columns = queue_graph.columns_of(inputs, "queue")
        self.flow_columns = queue_graph.columns_of(inputs, "flow")
        queue_width, flow_width = (part.stop - part.start for part in (self.queue_columns, self.flow_columns))
        self.per_hop = perceptron(hidden + queue_width, readout, readout, 3)
        self.per_flow = perceptron(hidden + flow_width, readout, readout, len(_TRUSTED) + len(_SHIFTED))
        for head in (self.per_hop, self.per_flow):
            nn.init.zeros_(head[-1].get_parameter("weight"))
            nn.init.zeros_(head[-1].get_parameter("bias"))

    def forward(self, x: Tensor, edges: Tensor, flow_nodes: Tensor) -> Tensor:
        graph = Structure.of(x, edges, flow_nodes)
        paths = graph.paths
        of_flows = x[flow_nodes]
        of_hops = x[graph.queue_nodes[paths.queue]]
        flow, hop = (
            dict(zip(self.formula, rows[:, self.formula_columns].T, strict=True))
            for rows in (of_flows, of_hops)
        )
        # A weighted mean of the flows, not their sum, so that a link may carry any number of them.
        hops, flows = self.backbone(x, graph, flow["flow_bps"][paths.owner] / hop["queue_bps"])
        wait, variance, odds = _limited(self.per_hop(torch.cat([hops, of_hops[:, self.queue_columns]], 1))).T
        outputs = _limited(self.per_flow(torch.cat([flows, of_flows[:, self.flow_columns]], 1))).T
        trust_odds, shifts = outputs.split([len(_TRUSTED), len(_SHIFTED)])
        if self.bounded:
            wait = wait * hop["wait_error"]
            variance = variance * hop["variance_error"]
            odds = odds * hop["odds_error"]
            trust_odds = trust_odds + flow["trust_odds"]
        trusts = trust_odds.sigmoid()
        if self.bounded:
            shifts = shifts * (1 - trusts[[_TRUSTED.index(name) for name in _SHIFTED]])
        trust = dict(zip(_TRUSTED, trusts, strict=True))
        variance_shift, p50_shift, p90_shift = shifts

        mean_s = flow["sending_s"] + paths.sum(hop["wait_s"] * wait.exp())
        mean_s = mean_s * (trust["mean"] * flow["log_mean_ratio"]).exp()
        if self.bounded:
            mean_s = torch.minimum(mean_s, flow["ceiling_s"])
        variance_s2 = flow["sending_variance_s2"] + paths.sum(hop["wait_variance_s2"] * variance.exp())
        loss = -torch.expm1(-paths.sum(nn.functional.softplus(hop["loss_odds"] + odds)))
        p50_s = mean_s * (trust["p50"] * flow["log_p50_ratio"] + p50_shift).exp()
        answers = {
            "mean_s": mean_s,
            "variance_s2": variance_s2
            * (trust["variance"] * flow["log_variance_ratio"] + variance_shift).exp(),
            "loss": torch.lerp(loss, flow["own_loss"], trust["loss"]),
            "p50_s": p50_s,
            "p90_s": torch.maximum(p50_s, mean_s * (trust["p90"] * flow["log_p90_ratio"] + p90_shift).exp()),
        }
        return torch.stack([answers[target] for target in self.targets], dim=1)


def _limited(output: Tensor) -> Tensor:
    return MAX_CORRECTION * torch.tanh(output / MAX_CORRECTION)


class MhNetPlusModel(QueueFamily):
    settings: MhNetPlus

    def inputs(self) -> list[Input]:
        if not self.settings.bounded:
            return INPUTS
        return [*INPUTS, *(Input(f"formula.{name}", name, None) for name in _BOUNDS)]

    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph:
        hops = Hops.of(network)
        values = queue_graph.described(hops, inputs)
        values.queues.update(_queues(hops))
        values.flows.update(_flows(hops, values.queues))
        queue_bps = values.queues["formula.queue_bps"]
        ratio = hops.per_link(queue_bps * hops.of_queues("sim_load_ratio")) / hops.per_link(queue_bps)
        values.links["link.load_ratio"] = np.tanh(16 * (ratio - 1))
        return queue_graph.assemble(hops, inputs, values)

    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> MhNetPlusModule:
        return MhNetPlusModule(self.settings, inputs, targets)
