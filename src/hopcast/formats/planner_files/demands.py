"""A planner's demands, as the flows of a network file."""

from collections.abc import Set
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hopcast.base import units
from hopcast.base.csv_input import with_unit
from hopcast.base.errors import HopcastError, some


@dataclass(frozen=True)
class Demand:
    name: str
    source: str
    target: str
    rate: str
    """As typed, with its unit if the file gives one."""
    line: int

    @property
    def back(self) -> "Demand":
        return replace(self, name=f"{self.name}:back", source=self.target, target=self.source)


@dataclass(frozen=True)
class FlowEntries:
    path: Path
    entries: list[dict[str, Any]]
    lines: list[int]
    are_demands: bool = False
    notes: list[str] = field(default_factory=list)


def rate_text(number: str, unit: str | None) -> str:
    """`unit` is that of the file or of --rate-unit."""
    if unit is None and with_unit(number, "?") != number:
        raise ValueError(f"{number} has no unit. Give one for the whole file, as in --rate-unit Mbit/s")
    return with_unit(number, unit or "")


def _is_zero(rate: str) -> bool:
    try:
        return units.rate_bps(rate) == 0
    except ValueError:  # the flow's own check names the mistake
        return False


def are_undirected(path: Path, demands: list[Demand], said: bool | None) -> tuple[bool, list[str]]:
    """Return whether each demand goes both ways, and notes on that. `said` is what the user says.

    No file of demands states it. A triangular matrix is taken as undirected, which is the higher load.
    """
    sending = {
        (each.source, each.target)
        for each in demands
        if each.source != each.target and not _is_zero(each.rate)
    }
    has_both_ways = any((target, source) in sending for source, target in sending)
    if said and has_both_ways:
        return True, [f"Some nodes of {path.name} have a demand each way. With --undirected, they add up."]
    if said is not None:
        return said, []
    if has_both_ways or len(sending) < 2:
        return False, []
    nodes = len({node for pair in sending for node in pair})
    pairs = nodes * (nodes - 1) // 2
    if len(sending) >= 3 and len(sending) > pairs / 2:
        return True, [
            f"The demands of {path.name} form a triangular matrix, so they are taken as undirected: "
            "each goes both ways at its full rate. If each goes one way, add --directed."
        ]
    return False, [
        f"No two nodes of {path.name} have traffic both ways. Each demand is sent one way: "
        "if they are undirected, add --undirected."
    ]


def as_flows(
    path: Path,
    demands: list[Demand],
    notes: list[str],
    undirected: bool = False,
    groups: Set[str] = frozenset(),
) -> FlowEntries:
    """Each is split among its equal paths. Those without traffic are no flows.

    A demand inside one of the `groups` of nodes does cross links, and goes both ways already.
    """
    sending = [demand for demand in demands if not _is_zero(demand.rate)]
    inner = [demand for demand in sending if demand.source == demand.target]
    local = [demand.name for demand in inner if demand.source not in groups]
    if local:
        notes = [*notes, f"These demands stay inside one node, and cross no link: {some(local)}."]
    crossing = [demand for demand in sending if demand.source != demand.target]
    if undirected:
        crossing = [each for demand in crossing for each in (demand, demand.back)]
    crossing += [demand for demand in inner if demand.source in groups]
    if not crossing:
        raise HopcastError(f"{path} has no demand between two nodes")
    entries = [
        {"name": each.name, "from": each.source, "to": each.target, "rate": each.rate, "split": True}
        for each in crossing
    ]
    return FlowEntries(path, entries, [demand.line for demand in crossing], True, notes)
