"""The samples in a BNNetSimulator folder. Line k of every member of an archive describes sample k."""

import re
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import networkx as nx
import numpy as np
import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.formats.bnnet.sample_topology import at_rate, read_routing, read_topology
from hopcast.formats.bnnet.sample_traffic import parse_flow
from hopcast.network.link import Link
from hopcast.network.model import Network, Node

SOURCE = "BNNetSimulator"
_MEMBERS = ("input_files", "stability", "traffic", "simulationResults", "flowSimulationResults")
# Positions in a cell of results. Field 1 is the packets generated a second, and field 2 those dropped.
_RESULT_FIELDS = {"mean_s": 3, "p50_s": 7, "p90_s": 9, "variance_s2": 10}


@dataclass(frozen=True)
class Sample:
    network: Network
    duration_s: float
    """How long BNNetSimulator simulated it."""
    converged: bool
    results: tuple[str, ...]
    """The cell of results of each flow; empty where there is only an aggregate of several."""

    def statistics(self) -> pd.DataFrame:
        """BNNetSimulator's own statistics. What it withheld, or could not measure, is null."""
        fields = np.array([cell.split(",")[:11] if cell else [-1] * 11 for cell in self.results], np.float64)
        fields[fields < 0] = np.nan
        sent_per_s = np.where(fields[:, 1] > 0, fields[:, 1], np.nan)
        frame = pd.DataFrame(
            {"network": self.network.name, "flow": [flow.name for flow in self.network.flows]}
        )
        return frame.assign(
            **{name: fields[:, position] for name, position in _RESULT_FIELDS.items()},
            loss=np.minimum(fields[:, 2] / sent_per_s, 1),
            packets=np.round(np.maximum(sent_per_s - fields[:, 2], 0) * self.duration_s),
        )


@dataclass(frozen=True)
class Unreadable:
    """A sample, or a whole archive, that gives no network."""

    name: str
    place: str
    reason: str


def find_archives(folder: StrPath) -> list[Path]:
    """The archives that lie beside a `graphs/` and a `routings/`, at any depth."""
    archives = [
        path
        for path in Path(folder).rglob("*.tar.gz")
        if (path.parent / "graphs").is_dir() and (path.parent / "routings").is_dir() and path.name[:2] != "._"
    ]
    if not archives:
        raise HopcastError(
            f"{folder} holds no BNNetSimulator data: .tar.gz files beside graphs/ and routings/"
        )
    return sorted(archives, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path)))


def read_samples(folder: StrPath) -> Iterator[Sample]:
    for archive in find_archives(folder):
        for sample in read_archive(archive, folder):
            if isinstance(sample, Unreadable):
                raise HopcastError(f"{sample.place}: {sample.reason}")
            yield sample


def read_archive(archive: Path, folder: StrPath) -> Iterator[Sample | Unreadable]:
    """Its samples, named by its path below `folder` and their line. Nothing is unpacked to disk."""
    name = archive.relative_to(folder).as_posix().removesuffix(".tar.gz")
    try:
        members = _members(archive)
    except (tarfile.TarError, EOFError, ValueError, zlib.error) as error:
        yield Unreadable(name, str(archive), f"the archive is damaged: {error}")
        return
    except HopcastError as error:
        yield Unreadable(name, str(archive), str(error))
        return
    for index, lines in enumerate(zip(*members.values(), strict=True)):
        try:
            yield _sample(archive.parent, f"{name}/{index}", dict(zip(members, lines, strict=True)))
        except (ValueError, LookupError, ArithmeticError, OSError, nx.NetworkXError, HopcastError) as error:
            cause = f"missing entry {error}" if isinstance(error, LookupError) else str(error)
            yield Unreadable(f"{name}/{index}", f"{archive}, sample {index}", cause)


def _members(archive: Path) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {}
    with tarfile.open(archive, "r|gz") as tar:
        for member in tar:
            stem = PurePosixPath(member.name).name.removesuffix(".txt")
            if stem == "experimentResults":
                raise HopcastError(
                    "it has experimentResults.txt, so it is in the format of UPC's testbed data sets "
                    "(the GNNet challenge of 2023), and not in BNNetSimulator's. A study reads it as "
                    "dataset: {kind: gnnet-2023, path: ...}"
                )
            if stem in _MEMBERS and member.isfile() and (file := tar.extractfile(member)):
                members[stem] = file.read().decode("utf-8-sig").strip().splitlines()
    if missing := [f"{stem}.txt" for stem in _MEMBERS[:4] if stem not in members]:
        raise HopcastError(
            f"it is not in the BNNetSimulator format that hopcast reads: it lacks {', '.join(missing)}"
        )
    if len({len(lines) for lines in members.values()}) > 1:
        raise ValueError("its files do not have the same number of lines")
    return members


def inside(folder: Path, name: str) -> Path:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise ValueError(f"{name} is not inside {folder.name}/")
    return (folder / name.strip()).resolve()


def _cells(line: str, nodes: int) -> list[str]:
    cells = line.rpartition("|")[2].strip().removesuffix(";").split(";")
    if len(cells) != nodes * nodes:
        raise ValueError(f"a line has {len(cells)} cells, but the graph has {nodes} nodes")
    return cells


def _with_capacities(links: tuple[Link, ...], path: Path) -> tuple[Link, ...]:
    rows = [line.split(";") for line in path.read_text(encoding="utf-8-sig").split()]
    rates = {(row[0], row[1]): float(row[2]) for row in rows}
    return tuple(at_rate(link, rates.get((link.source, link.target), link.rate_bps)) for link in links)


def _sample(folder: Path, name: str, lines: dict[str, str]) -> Sample:
    _, graph, routing, *capacities = filter(None, lines["input_files"].strip().split(";"))
    topology = read_topology(inside(folder / "graphs", graph))
    route = read_routing(inside(folder / "routings", routing), topology)
    links = topology.links
    if capacities:
        links = _with_capacities(links, inside(folder / "links_bw", capacities[0]))

    flows = []
    results = []
    answers = _cells(lines.get("flowSimulationResults", lines["simulationResults"]), topology.nodes)
    for position, (cell, answer) in enumerate(
        zip(_cells(lines["traffic"], topology.nodes), answers, strict=True)
    ):
        source, target = divmod(position, topology.nodes)
        if source == target or cell.startswith("-1"):
            continue
        definitions = cell.split(":")
        measured = answer.split(":")
        for number, definition in enumerate(definitions):
            flow_name = f"{source}-{target}" + (f"/{number}" if len(definitions) > 1 else "")
            flow = parse_flow(flow_name, route(source, target), definition)
            if flow.rate_bps > 0:
                flows.append(flow)
                results.append(measured[number] if len(measured) == len(definitions) else "")
    nodes = tuple(Node(str(node)) for node in range(topology.nodes))
    stability = lines["stability"]
    if not flows or not 1e-9 <= (duration_s := float(stability.split(";")[0])) <= 1e6:
        raise ValueError("it has no flow, or a simulated time that is not between 0 and 1e6 s")
    network = Network(name, nodes, links, tuple(flows))
    return Sample(network, duration_s, ";OK;" in stability, tuple(results))
