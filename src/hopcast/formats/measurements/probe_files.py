"""All that was measured on one network: its flows' latencies, and round trips between its nodes."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.base.units import format_time
from hopcast.formats.measurements.floor import ROUNDING_SHARE, least_latency_s
from hopcast.formats.measurements.read import MeasuredTable, one_way_table, read_table
from hopcast.formats.measurements.tool_outputs import USUAL_PAYLOAD_BYTES, Series, read_tool_output, tool_of
from hopcast.network.flow import Flow
from hopcast.network.framing import FRAMES
from hopcast.network.model import Network
from hopcast.network.round_trip import RoundTrip, way_between
from hopcast.tables.statistics import LATENCIES, STATISTICS, short_name

_BETWEEN_NODES = re.compile(r"<?->|--|\s+to\s+|[-_]to[-_]|[-_,>]")
_TOOL_IN_NAME = re.compile(r"(?i)^(?:f?ping|irtt|sockperf)[-_. ]|[-_. ](?:f?ping|irtt|sockperf)$")
_IP_AND_UDP_BITS = 28 * 8


@dataclass(frozen=True)
class ProbeFile:
    path: Path
    label: str | None = None
    """The flow or the nodes that a tool's output belongs to, if the user says so."""

    @classmethod
    def typed(cls, text: str) -> "ProbeFile":
        """FILE, or NAME=FILE."""
        label, mark, rest = text.partition("=")
        return cls(Path(rest), label) if mark and not Path(text).exists() else cls(Path(text))


@dataclass(frozen=True)
class Probes:
    one_way: pd.DataFrame
    """A row for each flow of the network, null where it was not measured."""
    round_trips: list[RoundTrip]
    notes: list[str]


def read_probes(files: Sequence[ProbeFile], network: Network) -> Probes:
    """`network` should hold no estimated delay, since a latency that its path rules out is refused."""
    tables = []
    trips = []
    notes = []
    for file in (inner for given in files for inner in _files_in(given)):
        if file.path.is_file() and (tool := tool_of(file.path)):
            found = read_tool_output(file.path, tool)
            if len({series.host for series in found}) > 1:
                _check_hosts(file, found, network)
            for series in found:
                trips.append(_from_tool(file, series, network))
                notes += [f"{file.path}: {series.note}."] if series.note else []
            continue
        if file.label is not None:
            raise HopcastError(
                f"{file.path} is not the output of ping, fping, irtt or sockperf, so it takes no name"
            )
        table = read_table(file.path, network)
        if table.is_round_trips:
            trips += _from_table(table, network)
            notes += table.notes
        else:
            tables.append(table)
    one_way = one_way_table(tables, network, None)
    return Probes(one_way, trips, [*one_way.attrs.pop("notes"), *notes])


def _check_hosts(file: ProbeFile, found: Sequence[Series], network: Network) -> None:
    if strays := [str(series.host) for series in found if series.host not in network.node_delays_s]:
        raise HopcastError(
            f"{file.path} has round trips to several hosts, and {some(strays)} is no node. "
            "Write the nodes' names in their place, or give each host a file of its own."
        )


def _files_in(given: ProbeFile) -> Iterator[ProbeFile]:
    """A folder with a tool's output stands for its files. Any other holds HdrHistogram's listings."""
    if not given.path.exists():
        raise HopcastError(f"{given.path} does not exist")
    inside = sorted(given.path.iterdir()) if given.path.is_dir() else []
    paths = [path for path in inside if path.name[0] not in ".~" and path.is_file()]
    of_tools = [path for path in paths if tool_of(path)]
    if of_tools:
        yield from (ProbeFile(path, given.label if path in of_tools else None) for path in paths)
    else:
        yield given


def _named(network: Network, name: str) -> Flow | tuple[str, str] | None:
    """The flow of this name, or the two nodes that it joins, as in a-b or a->b."""
    name = unicodedata.normalize("NFC", name.strip())
    for flow in network.flows:
        if flow.name == name:
            return flow
    splits = {
        (name[: mark.start()].strip(), name[mark.end() :].strip()) for mark in _BETWEEN_NODES.finditer(name)
    }
    pairs = [pair for pair in splits if set(pair) <= network.node_delays_s.keys() and pair[0] != pair[1]]
    if len(pairs) > 1:
        raise ValueError(f"{name!r} could be several pairs of nodes: write it as a->b")
    return pairs[0] if pairs else None


def _from_tool(file: ProbeFile, series: Series, network: Network) -> RoundTrip:
    """Its name is a flow or two nodes, or the near node if the tool names the far one."""
    stem = file.path.stem
    try:
        for name in [file.label] if file.label is not None else [stem, _TOOL_IN_NAME.sub("", stem)]:
            if name in network.node_delays_s and series.host in network.node_delays_s and series.host != name:
                return _round_trip(network, (name, series.host), series.payload_bytes, series.statistics)
            if route := _named(network, name):
                far = route.path[-1] if isinstance(route, Flow) else route[1]
                if series.host in network.node_delays_s and series.host != far:
                    raise ValueError(f"it has round trips to {series.host}, and {name} ends at {far}")
                return _round_trip(network, route, series.payload_bytes, series.statistics)
    except ValueError as error:
        raise HopcastError(f"{file.path}: {error}") from None
    path = network.flows[0].path
    example = f"{path[0]}-{path[-1]}"
    cause = "does not say between which nodes it was measured"
    if file.label is not None:
        cause = f"has the name {file.label!r}, which is no flow and no two nodes"
    raise HopcastError(
        f"{file.path} holds round trips, but {cause}. Give it as {example}={file.path}, "
        f"or name it {example}{file.path.suffix}."
    )


def _from_table(table: MeasuredTable, network: Network) -> Iterator[RoundTrip]:
    for row in table.rows.to_dict("records"):
        statistics = {name: row[name] for name in STATISTICS if name in row and not pd.isna(row[name])}
        try:
            if not (route := _named(network, row["flow"])):
                raise ValueError(
                    f"the network has no flow or two nodes {row['flow']!r} for these round trips"
                )
            yield _round_trip(network, route, USUAL_PAYLOAD_BYTES, statistics)
        except ValueError as error:
            raise HopcastError(f"{row['place']}: {error}") from None


def _round_trip(
    network: Network, route: Flow | tuple[str, str], payload_bytes: int, statistics: Mapping[str, float]
) -> RoundTrip:
    there = route.path if isinstance(route, Flow) else way_between(network, *route)
    back = way_between(network, there[-1], there[0], there)
    links = [network.links[network.link_index[hop]] for path in (there, back) for hop in pairwise(path)]
    # Its size is counted as the first link's framing counts a packet's.
    headers_bits = FRAMES["udp-ethernet"].overhead - links[0].overhead_bits
    bits = 8 * payload_bytes + (_IP_AND_UDP_BITS if links[0].framing == "none" else headers_bits)
    floor_s = least_latency_s(Flow("", (*there, *back[1:]), 1, bits), links, None)
    for name in LATENCIES:
        if statistics.get(name, math.inf) < (1 - ROUNDING_SHARE) * floor_s:
            raise ValueError(
                f"a round trip between {there[0]} and {there[-1]} takes at least {format_time(floor_s)}, "
                f"and its {short_name(name)} is {format_time(statistics[name])}. "
                "Check the unit, the two nodes, and the rates and delays of the links."
            )
    traffic_class = route.traffic_class if isinstance(route, Flow) else 0
    return RoundTrip(f"{there[0]}<->{there[-1]}", there, back, bits, traffic_class, statistics)
