"""The graph of MHNet and its baselines (its equation 4): a node for each flow, queue and link.

Edges lead from each flow to its queues in the order of its path, then from each queue to its link in the
order of priority. Queues and links without a flow are left out. No input is a result of the labels' run.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.features.describe import CONSTANT_GAP_ON_OFF
from hopcast.features.hops import Hops
from hopcast.models.graph import Graph, Input, node_features

KBIT = 1e3
MAX_QUEUES = 3
# A new model has an input for each of these. A stored one keeps those that its file names.
SCHEDULERS = ("virtual-clock", "sp", "drr", "fifo")
TRAFFIC_MODELS = ("poisson", "cbr", "gamma", "on-off", "autocorrelated", "modulated")
# `flow.`, `queue.` and `link.` feed the encoders. `formula.` enters a readout's formula as it is.
TRAFFIC_MODEL = [Input(f"flow.is_{kind}", "traffic model", None) for kind in TRAFFIC_MODELS]
PRIORITY = [Input(f"queue.is_{number}", "priority", None) for number in range(MAX_QUEUES)]
SCHEDULER = [Input(f"link.is_{kind}", "scheduler", None) for kind in SCHEDULERS]
LOAD = Input("link.load", "link load", 1.0)
WEIGHT = Input("queue.share", "queue weight", 1.0)
PACKET_SIZE = Input("formula.packet_size_bits", "packet_size_bits", None)
LINK_RATE = Input("formula.rate_bps", "rate_bps", None)
_FLOW_UNITS = {
    "rate_bps": KBIT,
    "packets_per_s": 1.0,
    "packet_size_bits": KBIT,
    "packet_size_sd_bits": KBIT,
    "burst_bits": KBIT,
    "gamma_shape": 1.0,
    "on_packets_per_s": 1.0,
    "on_s": 10.0,
    "off_s": 10.0,
    "correlation": 1.0,
    "sigma": 1.0,
}
INPUTS = [
    *(Input(f"flow.{name}", name, unit) for name, unit in _FLOW_UNITS.items()),
    *TRAFFIC_MODEL,
    Input("queue.buffer_bits", "buffer", 32 * KBIT),
    *PRIORITY,
    WEIGHT,
    LOAD,
    *SCHEDULER,
    PACKET_SIZE,
    LINK_RATE,
]


@dataclass(frozen=True)
class Values:
    """The values of each sort of node, by the inputs' names."""

    flows: dict[str, Floats]
    queues: dict[str, Floats]
    links: dict[str, Floats]


def columns_of(inputs: Sequence[Input], kind: str) -> slice:
    """The inputs of the flows', the queues' or the links' encoder, which stand together."""
    columns = [column for column, feature in enumerate(inputs) if feature.name.startswith(f"{kind}.")]
    return slice(columns[0], columns[-1] + 1)


def _categories(inputs: Sequence[Input], group: str) -> list[str]:
    return [each.name.partition(".is_")[2] for each in inputs if each.group == group]


def described(hops: Hops, inputs: Sequence[Input]) -> Values:
    """The values of `INPUTS`. A scheduler or a traffic model that these `inputs` lack is refused."""
    known_traffic = _categories(inputs, "traffic model")
    known_schedulers = _categories(inputs, "scheduler")
    traffic = hops.flows["traffic"].replace(CONSTANT_GAP_ON_OFF, "on-off").to_numpy()
    scheduler = hops.queues["scheduler"].to_numpy()
    number = hops.of_queues("queue")
    if (foreign := ~np.isin(scheduler, known_schedulers) | (number >= MAX_QUEUES)).any():
        network, source, target = hops.queues[["network", "source", "target"]][foreign].iloc[0]
        raise HopcastError(
            f"{network}: this model cannot represent link {source}->{target}. It knows up to {MAX_QUEUES} "
            f"queues a port, and the schedulers {', '.join(known_schedulers)}."
        )
    if (foreign := ~np.isin(traffic, known_traffic)).any():
        network, flow, kind = hops.flows[["network", "flow", "traffic"]][foreign].iloc[0]
        raise HopcastError(f"{network}: this model cannot represent the {kind} traffic of flow {flow}.")
    flows = {f"flow.{name}": hops.of_flows(name) for name in _FLOW_UNITS}
    flows |= {f"flow.is_{kind}": traffic == kind for kind in known_traffic}
    flows[PACKET_SIZE.name] = flows["flow.packet_size_bits"]
    queues = {f"queue.is_{each}": number == each for each in range(MAX_QUEUES)}
    queues |= {"queue.buffer_bits": hops.buffer_bits(), WEIGHT.name: hops.of_queues("share")}
    queues[LINK_RATE.name] = hops.of_queues("rate_bps")
    first_queues = np.flatnonzero(np.diff(hops.link, prepend=-1))
    links = {f"link.is_{kind}": scheduler[first_queues] == kind for kind in known_schedulers}
    links[LOAD.name] = hops.per_link(hops.per_queue(flows["flow.rate_bps"]) / hops.payload_rate_bps())
    return Values(flows, queues, links)


def assemble(hops: Hops, inputs: Sequence[Input], values: Values) -> Graph:
    first_queue = len(hops.flows)
    first_link = first_queue + len(hops.queues)
    blocks = [
        (len(hops.flows), values.flows),
        (len(hops.queues), values.queues),
        (hops.link[-1] + 1, values.links),
    ]
    edges = [
        [hops.flow, first_queue + hops.queue],
        [np.arange(first_queue, first_link), first_link + hops.link],
    ]
    return Graph(node_features(inputs, blocks), np.hstack(edges), np.arange(first_queue))
