"""Networks as four tables, and back."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hopcast.base.files import StrPath
from hopcast.network.flow import Flow, Shaper
from hopcast.network.gates import GateEntry
from hopcast.network.keys import Number
from hopcast.network.link import Link, Marking, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import (
    TRAFFIC_KEYS,
    TRAFFIC_MODELS,
    Recording,
    SizeDistribution,
    Traffic,
    TransferList,
)
from hopcast.tables.table import COUNT, NUMBER, TEXT, Table, optional, required

Rows = list[dict[str, Any]]
_NETWORK = required("network", TEXT)
_QUEUE = pa.struct({"weight": NUMBER, "buffer_packets": NUMBER, "buffer_bits": NUMBER})
_MARKING = pa.struct({"low": NUMBER, "high": NUMBER, "probability": NUMBER, "counts_packets": pa.bool_()})
_GATE_ENTRY = pa.struct({"duration_s": NUMBER, "open_queues": pa.list_(COUNT)})
_PARALLEL_LINK = pa.struct({"source": TEXT, "target": TEXT, "number": COUNT})
# The settings of traffic models that are no numbers. Each has a column of its own.
_TRAFFIC_WORDS = [
    key.field for key in TRAFFIC_KEYS.values() if key.field and not isinstance(key.value, Number)
]
_GROUPS = ("senders", "receivers")
# These name a link in a network without parallel links.
LINK_ENDS = ("network", "source", "target")
NETWORKS = Table(
    "networks",
    ("network",),
    (
        _NETWORK,
        *(required(name, COUNT) for name in ("nodes", "links", "flows")),
        optional("labelled", pa.bool_()),
        optional("clock_error_s", NUMBER),
    ),
)
NODES = Table(
    "nodes",
    ("network", "node"),
    (
        _NETWORK,
        required("node", TEXT),
        required("delay_s", NUMBER),
        optional("equipment", TEXT),
        optional("shared_buffer_bits", NUMBER),
        optional("buffer_alpha", NUMBER),
    ),
)
LINKS = Table(
    "links",
    (*LINK_ENDS, "number"),
    (
        _NETWORK,
        required("source", TEXT),
        required("target", TEXT),
        required("rate_bps", NUMBER),
        optional("usable_rate_bps", NUMBER),
        required("delay_s", NUMBER),
        required("framing", TEXT),
        required("scheduler", TEXT),
        required("queues", pa.list_(_QUEUE)),
        required("class_queues", pa.list_(COUNT)),
        required("quantum_bits", NUMBER),
        optional("loss", NUMBER),
        optional("idle_slopes_bps", pa.list_(NUMBER)),
        optional("states_buffer", pa.bool_()),
        optional("lacks_delay", pa.bool_()),
        optional("metric", NUMBER),
        optional("number", COUNT),
        optional("groups", pa.list_(TEXT)),
        optional("scheduler_settings", pa.map_(TEXT, NUMBER)),
        optional("vlan_tags", COUNT),
        optional("ecn", _MARKING),
        optional("gates", pa.list_(_GATE_ENTRY)),
        optional("max_gate_entries", COUNT),
        optional("max_queues", COUNT),
    ),
)
FLOWS = Table(
    "flows",
    ("network", "flow"),
    (
        _NETWORK,
        required("flow", TEXT),
        required("path", pa.list_(TEXT)),
        required("rate_bps", NUMBER),
        required("packet_size_bits", NUMBER),
        required("traffic", TEXT),
        required("traffic_parameters", pa.map_(TEXT, NUMBER)),
        required("size_mix", pa.map_(COUNT, NUMBER)),
        required("traffic_class", COUNT),
        optional("shaper_rate_bps", NUMBER),
        optional("shaper_burst_bits", NUMBER),
        required("slo", pa.map_(TEXT, NUMBER)),
        optional("stated_burst_bits", NUMBER),
        *(optional(name, TEXT) for name in _TRAFFIC_WORDS),
        optional("trace_gaps_s", pa.list_(NUMBER)),
        optional("trace_bits", pa.list_(COUNT)),
        optional("shaper_counts_wait", pa.bool_()),
        optional("clock", TEXT),
        optional("is_routed", pa.bool_()),
        optional("has_choice", pa.bool_()),
        optional("is_split", pa.bool_()),
        optional("parallel_links", pa.list_(_PARALLEL_LINK)),
        optional("core", COUNT),
        *(optional(name, pa.list_(TEXT)) for name in _GROUPS),
        optional("size_cdf_bits", pa.list_(NUMBER)),
        optional("size_cdf_shares", pa.list_(NUMBER)),
        optional("transfer_times_s", pa.list_(NUMBER)),
        optional("transfer_bits", pa.list_(COUNT)),
        optional("multicast", TEXT),
    ),
)
# These columns hold the field of their name as it is.
_NODE_FIELDS = ("delay_s", "equipment", "shared_buffer_bits", "buffer_alpha")
_PLAIN_FLOW_COLUMNS = (
    *("rate_bps", "packet_size_bits", "traffic_class", "stated_burst_bits", "clock"),
    *("is_routed", "has_choice", "is_split", "core", "multicast"),
)
# Networks of the data set that are in no other table.
LEFT_OUT = Table("left_out", ("network",), (_NETWORK, required("reason", TEXT)))


def table_path(folder: StrPath, table: Table) -> Path:
    return Path(folder, f"{table.name}.parquet")


def to_frames(networks: Sequence[Network]) -> dict[Table, pd.DataFrame]:
    rows: dict[Table, list[dict[str, Any]]] = {NETWORKS: [], NODES: [], LINKS: [], FLOWS: []}
    for network in networks:
        key = {"network": network.name}
        sizes = {"nodes": len(network.nodes), "links": len(network.links), "flows": len(network.flows)}
        rows[NETWORKS].append(key | sizes | {"clock_error_s": network.clock_error_s})
        rows[NODES] += [key | _node_row(node) for node in network.nodes]
        rows[LINKS] += [key | _link_row(link) for link in network.links]
        rows[FLOWS] += [key | _flow_row(flow) for flow in network.flows]
    return {table: table.conform(pd.DataFrame(rows[table])) for table in rows}


def write_networks(
    networks: Sequence[Network],
    left_out: Mapping[str, str],
    folder: StrPath,
    source: str,
    labelled: Sequence[bool] | None = None,
) -> None:
    frames = to_frames(networks)
    frames[NETWORKS]["labelled"] = labelled
    frames[LEFT_OUT] = pd.DataFrame(left_out.items(), columns=LEFT_OUT.columns)
    for table, frame in frames.items():
        table.write(frame, table_path(folder, table), source=source)


def network_names(folder: StrPath) -> list[str]:
    return list(NETWORKS.read(table_path(folder, NETWORKS))["network"])


def read_networks(folder: StrPath, part: slice = slice(None)) -> list[Network]:
    """The networks in a folder of tables, or a part of their list."""
    names = network_names(folder)[part]
    wholes, nodes, links, flows = (_rows(table, folder, names) for table in (NETWORKS, NODES, LINKS, FLOWS))
    return [
        _network(name, nodes[name], links[name], flows[name], **_given(wholes[name][0], ["clock_error_s"]))
        for name in names
    ]


def as_json(network: Network) -> str:
    """Its rows of the three tables, for a table that holds whole networks."""
    rows = {
        "name": network.name,
        "nodes": [_node_row(node) for node in network.nodes],
        "links": [_link_row(link) for link in network.links],
        "flows": [dict.fromkeys(FLOWS.columns) | _flow_row(flow) for flow in network.flows],
        "clock_error_s": network.clock_error_s,
    }
    return json.dumps(rows, default=lambda values: values.tolist())


def from_json(text: str) -> Network:
    return _network(**json.loads(text))


def _network(name: str, nodes: Rows, links: Rows, flows: Rows, clock_error_s: float = 0.0) -> Network:
    return Network(
        name,
        tuple(Node(row["node"], **_given(row, _NODE_FIELDS)) for row in nodes),
        tuple(map(_link, links)),
        tuple(map(_flow, flows)),
        clock_error_s,
    )


def _rows(table: Table, folder: StrPath, names: list[str]) -> dict[str, list[dict[str, Any]]]:
    frame = table.read(table_path(folder, table))
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in names}
    wanted = frame[frame["network"].isin(names)]
    for row in pa.Table.from_pandas(wanted, pa.schema(table.fields), nthreads=1).to_pylist():
        rows[row.pop("network")].append(row)
    return rows


def _node_row(node: Node) -> dict[str, Any]:
    return {"node": node.name} | {name: getattr(node, name) for name in _NODE_FIELDS}


def _link_row(link: Link) -> dict[str, Any]:
    row = {name: getattr(link, name) for name in LINKS.columns if name != "network"}
    return row | {
        "queues": [vars(queue) for queue in link.queues],
        "scheduler_settings": list(link.scheduler_settings),
        "ecn": link.ecn and vars(link.ecn),
        "gates": [vars(entry) for entry in link.gates],
    }


def _traffic_columns(traffic: Traffic) -> dict[str, Any]:
    parameters = {name: value for name, value in vars(traffic).items() if value is not None}
    columns = {"traffic": traffic.kind} | {name: parameters.pop(name, None) for name in _TRAFFIC_WORDS}
    if recording := parameters.pop("recording", None):
        columns |= {"trace_gaps_s": recording.gaps_s, "trace_bits": recording.bits}
    if sizes := parameters.pop("sizes", None):
        columns |= {"size_cdf_bits": list(sizes.bits), "size_cdf_shares": list(sizes.cumulative)}
    if listed := parameters.pop("listed", None):
        columns |= {"transfer_times_s": listed.times_s, "transfer_bits": listed.bits}
    columns |= {name: list(parameters.pop(name, ())) or None for name in _GROUPS}
    return columns | {"traffic_parameters": [(name, float(value)) for name, value in parameters.items()]}


def _traffic(row: dict[str, Any]) -> Traffic:
    parameters = dict(row["traffic_parameters"]) | _given(row, _TRAFFIC_WORDS)
    if row["trace_bits"]:
        parameters["recording"] = Recording(np.array(row["trace_gaps_s"]), np.array(row["trace_bits"]))
    if row.get("size_cdf_bits"):
        parameters["sizes"] = SizeDistribution(tuple(row["size_cdf_bits"]), tuple(row["size_cdf_shares"]))
    if row.get("transfer_bits"):
        parameters["listed"] = TransferList(np.array(row["transfer_times_s"]), np.array(row["transfer_bits"]))
    parameters |= {name: tuple(nodes) for name, nodes in _given(row, _GROUPS).items()}
    return TRAFFIC_MODELS[row["traffic"]](**parameters)


def _given(row: Mapping[str, Any], columns: Iterable[str]) -> dict[str, Any]:
    """The values that a row has in these columns. A table from before a column leaves its field's default."""
    return {name: row[name] for name in columns if row.get(name) is not None}


def _flow_row(flow: Flow) -> dict[str, Any]:
    return {
        "flow": flow.name,
        "path": list(flow.path),
        **{name: getattr(flow, name) for name in _PLAIN_FLOW_COLUMNS},
        **_traffic_columns(flow.traffic),
        "size_mix": list(flow.size_mix),
        "shaper_rate_bps": flow.shaper and flow.shaper.rate_bps,
        "shaper_burst_bits": flow.shaper and flow.shaper.burst_bits,
        "shaper_counts_wait": flow.shaper and flow.shaper.counts_wait,
        "slo": list(flow.slo),
        "parallel_links": [
            {"source": source, "target": target, "number": number}
            for source, target, number in flow.parallel_links
        ],
    }


def _flow(row: dict[str, Any]) -> Flow:
    shaper = None
    if row["shaper_rate_bps"]:
        shaper = Shaper(row["shaper_rate_bps"], row["shaper_burst_bits"], bool(row.get("shaper_counts_wait")))
    parallel_links = row.get("parallel_links") or ()
    return Flow(
        name=row["flow"],
        path=tuple(row["path"]),
        traffic=_traffic(row),
        size_mix=tuple(map(tuple, row["size_mix"])),
        shaper=shaper,
        slo=tuple(map(tuple, row["slo"])),
        parallel_links=tuple((link["source"], link["target"], link["number"]) for link in parallel_links),
        **_given(row, _PLAIN_FLOW_COLUMNS),
    )


def _link(row: dict[str, Any]) -> Link:
    fields: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in _given(row, row).items()
    }
    fields["queues"] = tuple(
        Queue(queue["weight"], queue["buffer_packets"] and int(queue["buffer_packets"]), queue["buffer_bits"])
        for queue in row["queues"]
    )
    fields["scheduler_settings"] = tuple(map(tuple, row.get("scheduler_settings") or ()))
    fields["ecn"] = Marking(**row["ecn"]) if row.get("ecn") else None
    fields["gates"] = tuple(
        GateEntry(entry["duration_s"], tuple(entry["open_queues"])) for entry in row.get("gates") or ()
    )
    return Link(**fields)
