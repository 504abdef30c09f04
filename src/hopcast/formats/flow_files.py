"""Whatever --flows names: a list of flows, a traffic matrix, tsnkit's streams, or a planner's demands."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hopcast.base.csv_input import check_size, find_header
from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.flows_csv import read_flows
from hopcast.formats.planner_files import repetita, sndlib, traffic_matrix
from hopcast.formats.planner_files.demands import Demand, FlowEntries, are_undirected, as_flows
from hopcast.formats.tsn_files import tsnkit
from hopcast.formats.tsn_files.converted import size_text
from hopcast.network.framing import LARGEST_FRAME_BYTES

# The largest usual size, which makes the longest queues.
DEMAND_PACKET_SIZE = "1500 B"


@dataclass(frozen=True)
class Supplied:
    """What the options give to the flows that lack it."""

    packet_size_bits: float | None = None
    slo: Mapping[str, str] = field(default_factory=dict)
    """As a network file has it."""
    rate_unit: str | None = None
    undirected: bool | None = None
    """Whether each demand goes both ways. None leaves that to the shape of the matrix."""

    def __post_init__(self) -> None:
        if self.packet_size_bits and self.packet_size_bits > 8 * LARGEST_FRAME_BYTES:
            raise HopcastError(
                f"--packet-size: {self.packet_size_bits / 8:,.0f} B is larger than any real frame "
                f"({LARGEST_FRAME_BYTES:,} B). Give the size of one packet, such as {DEMAND_PACKET_SIZE}."
            )

    @property
    def flow_defaults(self) -> dict[str, Any]:
        size = self.packet_size_bits and size_text(self.packet_size_bits)
        return {key: value for key, value in {"packet_size": size, "slo": dict(self.slo)}.items() if value}


def start_of(path: Path) -> str:
    """Enough of a file to tell its format."""
    with path.open("rb") as file:
        return file.read(4096).decode("utf-8-sig", errors="ignore").replace("\0", "")


def read_flow_file(
    path: Path, nodes: Set[str], supplied: Supplied, groups: Set[str] = frozenset()
) -> FlowEntries:
    """`nodes` has every name that a node answers to. A matrix may name `groups` of nodes too."""

    def of_matrix(demands: list[Demand], *notes: str) -> FlowEntries:
        undirected, on_direction = are_undirected(path, demands, supplied.undirected)
        return as_flows(path, demands, [*notes, *on_direction], undirected, groups)

    check_size(path)
    start = start_of(path)
    if repetita.is_repetita(start):  # its demands are directed by definition
        return as_flows(path, repetita.read_demands(path), [], bool(supplied.undirected))
    if sndlib.is_sndlib(start):
        return of_matrix(sndlib.read_demands(path, supplied.rate_unit))
    try:
        find_header(path, ("name", "flow"))
    except HopcastError as error:
        if tsnkit.is_streams(path):
            check_no_direction(path, supplied)
            return tsnkit.read_streams(path)
        if (demands := traffic_matrix.read_demands(path, nodes | groups, supplied.rate_unit)) is None:
            raise HopcastError(f"{error}, and is no traffic matrix with the nodes on both axes") from None
        return of_matrix(demands, f"{path.name} is read with the sources in its rows.")
    check_no_direction(path, supplied)
    return FlowEntries(path, *read_flows(path, nodes))


def check_no_direction(path: Path, supplied: Supplied) -> None:
    """Refuse --undirected for a file that lists flows, each of which goes one way."""
    if supplied.undirected:
        raise HopcastError(
            f"{path} lists flows, and --undirected is for the demands of a traffic matrix, SNDlib or REPETITA"
        )


def with_demand_size(defaults: dict[str, Any], flows: FlowEntries) -> tuple[dict[str, Any], list[str]]:
    """The defaults for flows, with a packet size for demands if none is given; and the notes on the file."""
    if not flows.are_demands or "packet_size" in defaults:
        return defaults, flows.notes
    note = (
        f"The demands count as Poisson traffic of {DEMAND_PACKET_SIZE} packets. --packet-size changes that."
    )
    return defaults | {"packet_size": DEMAND_PACKET_SIZE}, [*flows.notes, note]
