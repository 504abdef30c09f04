"""A planner's demands, as the flows of a network file."""

from dataclasses import dataclass, field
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


def as_flows(path: Path, demands: list[Demand], notes: list[str]) -> FlowEntries:
    """Each is split among its equal paths. Those without traffic are no flows."""
    sending = [demand for demand in demands if not _is_zero(demand.rate)]
    local = [demand.name for demand in sending if demand.source == demand.target]
    if local:
        notes = [*notes, f"These demands stay inside one node, and cross no link: {some(local)}."]
    crossing = [demand for demand in sending if demand.source != demand.target]
    if not crossing:
        raise HopcastError(f"{path} has no demand between two nodes")
    entries = [
        {"name": each.name, "from": each.source, "to": each.target, "rate": each.rate, "split": True}
        for each in crossing
    ]
    return FlowEntries(path, entries, [demand.line for demand in crossing], True, notes)
