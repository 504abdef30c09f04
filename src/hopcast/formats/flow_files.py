"""Whatever --flows names: a list of flows, a traffic matrix, or the demands of SNDlib or REPETITA."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hopcast.base.csv_input import find_header
from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.flows_csv import read_flows
from hopcast.formats.planner_files import repetita, sndlib, traffic_matrix
from hopcast.formats.planner_files.demands import FlowEntries, as_flows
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

    def __post_init__(self) -> None:
        if self.packet_size_bits and self.packet_size_bits > 8 * LARGEST_FRAME_BYTES:
            raise HopcastError(
                f"--packet-size: {self.packet_size_bits / 8:,.0f} B is larger than any real frame "
                f"({LARGEST_FRAME_BYTES:,} B). Give the size of one packet, such as {DEMAND_PACKET_SIZE}."
            )

    @property
    def flow_defaults(self) -> dict[str, Any]:
        size = self.packet_size_bits and f"{self.packet_size_bits!r} bit"
        return {key: value for key, value in {"packet_size": size, "slo": dict(self.slo)}.items() if value}


def start_of(path: Path) -> str:
    """Enough of a file to tell its format."""
    with path.open("rb") as file:
        return file.read(4096).decode("utf-8-sig", errors="ignore").replace("\0", "")


def read_flow_file(path: Path, is_node: Callable[[str], bool], rate_unit: str | None) -> FlowEntries:
    start = start_of(path)
    if repetita.is_repetita(start):
        return as_flows(path, repetita.read_demands(path), [])
    if sndlib.is_sndlib(start):
        return as_flows(path, sndlib.read_demands(path, rate_unit), [])
    try:
        find_header(path, ("name", "flow"))
    except HopcastError as error:
        if (demands := traffic_matrix.read_demands(path, is_node, rate_unit)) is None:
            raise HopcastError(f"{error}, and is no traffic matrix with the nodes on both axes") from None
        return as_flows(path, demands, [f"{path.name} is read with the sources in its rows."])
    return FlowEntries(path, *read_flows(path))


def with_demand_size(defaults: dict[str, Any], flows: FlowEntries) -> tuple[dict[str, Any], list[str]]:
    """The defaults for flows, with a packet size for demands if none is given; and the notes on the file."""
    if not flows.are_demands or "packet_size" in defaults:
        return defaults, flows.notes
    note = (
        f"The demands count as Poisson traffic of {DEMAND_PACKET_SIZE} packets. --packet-size changes that."
    )
    return defaults | {"packet_size": DEMAND_PACKET_SIZE}, [*flows.notes, note]
