"""The graph of MHNet and its baselines (its equation 4): a node for each flow, queue and link.

Edges lead from each flow to its queues in the order of its path, then from each queue to its link in the
order of priority. Queues and links without a flow are left out. No input is a result of the labels' run.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from hopcast.errors import HopcastError
from hopcast.features.describe import CONSTANT_GAP_ON_OFF
from hopcast.features.hops import Hops
from hopcast.features.tables import Features
from hopcast.models.interface import Floats, Graph, Input

KBIT = 1e3
MAX_QUEUES = 3
# Stored models have an input for each of these, in this order, so neither list follows the network's kinds.
SCHEDULERS = ("virtual-clock", "sp", "drr", "fifo")
TRAFFIC_MODELS = ("poisson", "cbr", "gamma", "on-off", "autocorrelated", "modulated")
# `flow.`, `queue.` and `link.` feed the encoders. `formula.` enters a readout's formula as it is.
TRAFFIC_MODEL = [Input(f"flow.is_{kind}", "traffic model", None) for kind in TRAFFIC_MODELS]
PRIORITY = [Input(f"queue.is_{number}", "priority", None) for number in range(MAX_QUEUES)]
SCHEDULER = [Input(f"link.is_{kind}", "scheduler", None) for kind in SCHEDULERS]
LOAD, WEIGHT = Input("link.load", "link load", 1.0), Input("queue.share", "queue weight", 1.0)
PACKET_SIZE, LINK_RATE = (Input(f"formula.{name}", name, None) for name in ("packet_size_bits", "rate_bps"))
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
Columns = Mapping[str, Floats]


def columns_of(inputs: Sequence[Input], kind: str) -> slice:
    """The inputs of the flows', the queues' or the links' encoder, which stand together."""
    columns = [column for column, feature in enumerate(inputs) if feature.name.startswith(f"{kind}.")]
    return slice(columns[0], columns[-1] + 1)


def described(hops: Hops) -> tuple[dict[str, Floats], dict[str, Floats], dict[str, Floats]]:
    """The values of `INPUTS`, for the flows, the queues and the links."""
    traffic = hops.flows["traffic"].replace(CONSTANT_GAP_ON_OFF, "on-off").to_numpy()
    scheduler = hops.queues["scheduler"].to_numpy()
    number, rate_bps = hops.of_queues("queue"), hops.of_queues("rate_bps")
    if (foreign := ~np.isin(scheduler, SCHEDULERS) | (number >= MAX_QUEUES)).any():
        network, source, target = hops.queues[["network", "source", "target"]][foreign].iloc[0]
        raise HopcastError(
            f"{network}: this model cannot represent link {source}->{target}. It knows up to {MAX_QUEUES} "
            f"queues a port, and the schedulers {', '.join(SCHEDULERS)}."
        )
    if (foreign := ~np.isin(traffic, TRAFFIC_MODELS)).any():
        network, flow, kind = hops.flows[["network", "flow", "traffic"]][foreign].iloc[0]
        raise HopcastError(f"{network}: this model cannot represent the {kind} traffic of flow {flow}.")
    flows = {f"flow.{name}": hops.of_flows(name) for name in _FLOW_UNITS}
    flows |= {f"flow.is_{kind}": traffic == kind for kind in TRAFFIC_MODELS}
    flows[PACKET_SIZE.name] = flows["flow.packet_size_bits"]
    queues = {f"queue.is_{each}": 1.0 * (number == each) for each in range(MAX_QUEUES)}
    queues |= {"queue.buffer_bits": hops.buffer_bits(), WEIGHT.name: hops.of_queues("share")}
    queues[LINK_RATE.name] = rate_bps
    first_queues = np.flatnonzero(np.diff(hops.link, prepend=-1))
    links = {f"link.is_{kind}": scheduler[first_queues] == kind for kind in SCHEDULERS}
    links[LOAD.name] = hops.per_link(hops.per_queue(flows["flow.rate_bps"]) / rate_bps)
    return flows, queues, links


def assemble(hops: Hops, inputs: Sequence[Input], flows: Columns, queues: Columns, links: Columns) -> Graph:
    first_queue, first_link, end = np.cumsum([len(hops.flows), len(hops.queues), hops.link[-1] + 1])
    x = np.full((end, len(inputs)), np.nan)
    for rows, values in zip(np.split(x, [first_queue, first_link]), (flows, queues, links), strict=True):
        for column, feature in enumerate(inputs):
            if feature.name in values:
                rows[:, column] = values[feature.name]
    edges = [
        [hops.flow, first_queue + hops.queue],
        [np.arange(first_queue, first_link), first_link + hops.link],
    ]
    return Graph(x, np.hstack(edges), np.arange(first_queue))


def build_graph(network: Features, inputs: Sequence[Input]) -> Graph:
    hops = Hops.of(network)
    return assemble(hops, inputs, *described(hops))
