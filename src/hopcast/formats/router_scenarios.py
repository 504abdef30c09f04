"""The scenarios of UPC's router testbed, in the raw format of the GNNet challenge of 2023.

Line k of an archive's `input_files.txt` and of its results describes scenario k. The packet traces that come
with the challenge's full set are not read.
"""

import math
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path, PurePosixPath

import networkx as nx
import numpy as np
import pandas as pd

from hopcast.base.arrays import Floats
from hopcast.base.errors import HopcastError
from hopcast.formats.bnnet.samples import Unreadable, inside
from hopcast.network.flow import Flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Bursts, Cbr

# A stated size lacks the frame's checksum, and a stated rate counts the preamble and the gap too.
# With these, the capture has the number of packets that was counted.
CHECKSUM_BITS = 4 * 8
PREAMBLE_AND_GAP_BITS = 20 * 8
# Variances are written with eight decimals, so a smaller one is mostly rounding.
LEAST_VARIANCE_S2 = 5e-7
KINDS = {"r": "router", "s": "switch", "t": "generator"}
# Positions in a cell of results. Field 1 is the packets sent a second, and field 2 those dropped.
_RESULT_FIELDS = {"mean_s": 3, "p50_s": 7, "p90_s": 9, "variance_s2": 10}
Ends = tuple[int, int]


@dataclass(frozen=True)
class Scenario:
    network: Network
    statistics: pd.DataFrame
    """Null where the challenge withheld them."""


def read_scenarios(archive: Path, folder: Path) -> Iterator[Scenario | Unreadable]:
    """An archive's scenarios, named by its path below `folder` and their number."""
    name = archive.relative_to(folder).as_posix().removesuffix(".tar.gz")
    try:
        members = _members(archive)
        pairs = members["experimentResults"]
        lines = list(
            zip(members["input_files"], members.get("experimentResultsFlows", pairs), pairs, strict=True)
        )
    except (tarfile.TarError, EOFError, ValueError, zlib.error) as error:
        yield Unreadable(name, str(archive), f"the archive is damaged: {error}")
        return
    except KeyError as error:
        yield Unreadable(name, str(archive), f"the archive has no {error.args[0]}.txt")
        return
    for files, of_flows, of_pairs in lines:
        number, *names = files.strip().split(";")
        try:
            capture_s = float(of_pairs.partition(",")[0])
            cells = of_flows.rpartition("|")[2].rstrip(";").split(";")
            wiring = _wiring(archive.parent, *names)
            yield _scenario(f"{name}/{number}", wiring, members[f"tm-{number}"][1:], cells, capture_s)
        except (
            ValueError,
            TypeError,
            LookupError,
            ArithmeticError,
            OSError,
            nx.NetworkXError,
            HopcastError,
        ) as error:
            cause = f"missing entry {error}" if isinstance(error, LookupError) else str(error)
            yield Unreadable(f"{name}/{number}", f"{archive}, scenario {number}", cause)


def _members(archive: Path) -> dict[str, list[str]]:
    members = {}
    with tarfile.open(archive, "r|gz") as tar:
        for member in tar:
            path = PurePosixPath(member.name)
            if path.suffix == ".txt" and path.name[:2] != "._" and (file := tar.extractfile(member)):
                members[path.stem] = file.read().decode("utf-8-sig").strip().splitlines()
    return members


@dataclass(frozen=True)
class _Wiring:
    routers: int
    rates_bps: Mapping[str, float]
    """By sending port, which is named `from-to-cable`, as in r0-s6-1."""
    ports: Mapping[Ends, list[list[str]]]
    """By source and destination: the sending ports from the first generator to each router, and on."""


def _rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def _number(port: str) -> int:
    return int(port.partition("-")[0][1:])


@lru_cache(maxsize=256)
def _wiring(
    folder: Path, graph: str, routing: str, l2_graph: str, l2_routing: str, generators: str
) -> _Wiring:
    routers, physical = (nx.read_gml(inside(folder / "graphs", name)) for name in (graph, l2_graph))
    if policies := {policy for _, policy in routers.nodes(data="schedulingPolicy", default="FIFO")} - {
        "FIFO"
    }:
        raise ValueError(f"the scheduling policy {policies.pop()} is not supported")
    paths, l2_paths, pairs = (
        _rows(inside(folder / "routings", name)) for name in (routing, l2_routing, generators)
    )
    between = {(_number(row[0]), _number(row[-1])): row[::2] for row in l2_paths}
    generators_of = {(int(a), int(b)): (int(first), int(last)) for a, b, first, last in pairs}
    ports = {}
    for path in ([int(node) for node in row] for row in paths):
        first, last = generators_of[path[0], path[-1]]
        ports[path[0], path[-1]] = [between[hop] for hop in pairwise([first, *path, last])]
    rates_bps = {edge["port"]: float(edge["bandwidth"]) for *_, edge in physical.edges(data=True)}
    return _Wiring(len(routers), rates_bps, ports)


def _hops(legs: list[list[str]]) -> Iterator[tuple[str, str, str]]:
    """The two nodes and the sending port of each hop.

    Two routers are joined through the switches, over cables of their own. Two nodes can have only one link,
    so each such pair gets a copy of its switches. It gets one of their trunk too, which is too fast to fill.
    """
    for ports in legs:
        nodes = [port.split("-")[0] for port in ports] + [ports[-1].split("-")[1]]
        first, *switches, last = nodes
        if first[0] == last[0] == "r":
            nodes[1:-1] = [f"{switch}/{min(first, last)}/{max(first, last)}" for switch in switches]
        yield from zip(nodes, nodes[1:], ports, strict=False)


def _flow(name: str, path: tuple[str, ...], parameters: str) -> Flow:
    size_bytes, line_bps, *more = map(float, parameters.split(","))
    frame_bits = 8 * size_bytes + CHECKSUM_BITS
    gap_s = (frame_bits + PREAMBLE_AND_GAP_BITS) / line_bps
    if len(more) == 1:
        return Flow(name, path, frame_bits / gap_s, frame_bits, Cbr(offset_s=0.0))
    packets, _, silence_us, _, _ = more
    bursts = Bursts(packets * gap_s, silence_us / 1e6, offset_s=0.0)
    return Flow(name, path, packets * frame_bits / (bursts.on_s + bursts.off_s), frame_bits, bursts)


def _scenario(name: str, wiring: _Wiring, traffic: list[str], cells: list[str], capture_s: float) -> Scenario:
    ports: dict[tuple[str, str], str] = {}
    flows = []
    results = []
    for line in traffic:
        source, destination, *parameters = line.strip().rstrip(";").split(";")
        hops = list(_hops(wiring.ports[int(source), int(destination)]))
        for start, end, port in hops:
            if ports.setdefault((start, end), port) != port:
                raise ValueError(f"{start} and {end} are joined by several cables")
        path = (hops[0][0], *(end for _, end, _ in hops))
        own_cells = cells[int(source) * wiring.routers + int(destination)].split(":")
        for number, (text, cell) in enumerate(zip(parameters, own_cells, strict=True)):
            flows.append(_flow(f"{source}-{destination}" + (f"-{number}" if number else ""), path, text))
            results.append(cell.split(",")[:11])
    of_routers = [port for port in ports.values() if "r" in port]
    if len(set(of_routers)) < len(of_routers):
        raise ValueError("several pairs of routers share a cable")
    names = dict.fromkeys(node for ends in ports for node in ends)
    network = Network(
        name,
        tuple(Node(node, equipment=KINDS[node[0]]) for node in names),
        tuple(Link(*ends, wiring.rates_bps[port], framing="ethernet") for ends, port in ports.items()),
        tuple(flows),
    )
    return Scenario(network, _statistics(network, np.array(results, np.float64), capture_s))


def _statistics(network: Network, fields: Floats, capture_s: float) -> pd.DataFrame:
    fields[fields < 0] = math.nan
    sent_per_s = np.where(fields[:, 1] > 0, fields[:, 1], math.nan)
    frame = pd.DataFrame({"network": network.name, "flow": [flow.name for flow in network.flows]})
    frame = frame.assign(
        **{name: fields[:, position] for name, position in _RESULT_FIELDS.items()},
        loss=np.minimum(fields[:, 2] / sent_per_s, 1),
        packets=np.round(np.maximum(sent_per_s - fields[:, 2], 0) * capture_s),
    )
    return frame.assign(variance_s2=frame["variance_s2"].where(frame["variance_s2"] >= LEAST_VARIANCE_S2))
