"""A written schedule with what is proved of it, and the sentences that the terminal and the report share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from hopcast.answers.slos import NEEDS_PROOF
from hopcast.base.errors import some
from hopcast.base.units import PS_PER_S, format_time
from hopcast.bounds.bounds_table import NOT_PROVED, proof_summary
from hopcast.bounds.worst_case.latencies import WorstCase
from hopcast.network.flow import Flow
from hopcast.network.gates import cycle_ps
from hopcast.network.model import Network
from hopcast.schedule.port_shares import PortShares, port_shares
from hopcast.schedule.request import Schedule, Setback
from hopcast.tables.statistics import VARIATION, slo_name

CUT_OFF = "the failure leaves it no path"
_PROOF_COLUMNS = ["least_s", "bound_s", "deadline_s", "verdict", "reason", "overloaded", "note"]


@dataclass(frozen=True)
class Outcome:
    network: Network
    """As it is read from the written text."""
    table: pd.DataFrame
    """A row for each of its flows, and then for those that are cut off."""
    setbacks: tuple[Setback, ...]
    failures: tuple[str, ...]

    @property
    def is_proved(self) -> bool:
        return not (self.table["verdict"] == NOT_PROVED).any()

    @cached_property
    def ports(self) -> list[PortShares]:
        return port_shares(self.network)

    @cached_property
    def worst_case(self) -> WorstCase:
        return WorstCase(self.network)

    @property
    def credits_bits(self) -> dict[int, dict[int, float]]:
        """By link and queue, the highest credit of its shaper."""
        if not any(any(link.idle_slopes_bps) for link in self.network.links):
            return {}
        return {
            link: {queue: own.credit_ps / PS_PER_S * port.link.rate_bps for queue, own in port.queues.items()}
            for link, port in self.worst_case.ports.items()
        }

    @property
    def cut_off(self) -> list[str]:
        return list(self.table["flow"][self.table["path"].isna()])

    @property
    def heading(self) -> str:
        task = f"repaired after the failure of {some(self.failures)}" if self.failures else "scheduled"
        return f"{task}, with bounds by network calculus"

    @property
    def status(self) -> str:
        if self.table["verdict"].isna().all():
            return "No flow has a max or a variation in its SLO, so there is nothing to prove."
        return proof_summary(self.table)

    def findings(self, most_names: int) -> Iterator[str]:
        """Yield the longest gate list, and what a repair has done."""
        longest = max(self.network.links, key=lambda link: len(link.gates))
        if longest.gates:
            cycle = format_time(cycle_ps(longest.gates) / PS_PER_S)
            room = f", which holds {longest.max_gate_entries:,}" if longest.max_gate_entries else ""
            yield f"Longest gate list: {len(longest.gates):,} entries in {cycle}, at {longest.name}{room}."
        else:
            yield "No port has gates."
        if self.failures:
            moved = self.table["flow"][self.table["moved"]]
            listed = f": {some(moved, most_names)}" if len(moved) else ""
            yield f"The repair moved {len(moved):,} of {len(self.network.flows):,} flows{listed}."
        if self.cut_off:
            yield f"Cut off: {some(self.cut_off, most_names)}."


def setback_text(setback: Setback, most_names: int) -> str:
    opening = "No schedule can exist" if setback.is_impossible else "No schedule was found"
    streams = f" for {some(setback.streams, most_names)}" if setback.streams else ""
    port = f" at {setback.port}" if setback.port else ""
    return f"{opening}{streams}{port}: {setback.reason}."


def path_text(path: Sequence[str]) -> str:
    """A flows file has it like this too."""
    return " > ".join(path)


def flow_table(given: Network, found: Schedule, written: Network, proof: pd.DataFrame) -> pd.DataFrame:
    """`proof` is the table of bounds of the `written` network. Each verdict on its flows comes from there."""
    moved = set(found.moved)
    placed = pd.DataFrame(
        _row(written, flow) | {"moved": meant.name in moved}
        for flow, meant in zip(written.flows, found.network.flows, strict=True)
    )
    table = placed.join(proof[_PROOF_COLUMNS])
    left = {flow.name for flow in found.network.flows}
    if cut_off := [_cut_off_row(written, flow) for flow in given.flows if flow.name not in left]:
        table = pd.DataFrame([*table.to_dict("records"), *cut_off]).astype(table.dtypes)
    return table


def written_setbacks(found: Schedule, written: Network) -> tuple[Setback, ...]:
    """Return them with the names of the written file, in which a stream's last receiver has the stream's."""
    names = {meant.name: flow.name for meant, flow in zip(found.network.flows, written.flows, strict=True)}
    return tuple(
        replace(each, streams=tuple(names.get(name, name) for name in each.streams))
        for each in found.setbacks
    )


def _row(network: Network, flow: Flow) -> dict[str, Any]:
    return {
        "network": network.name,
        "flow": flow.name,
        "class": flow.traffic_class,
        "offset_s": math.nan if flow.offset_s is None else flow.offset_s,
        "path": path_text(flow.path),
        "max_variation_s": dict(flow.slo).get(VARIATION, math.nan),
    }


def _cut_off_row(network: Network, flow: Flow) -> dict[str, Any]:
    slo = dict(flow.slo)
    has_deadline = not slo.keys().isdisjoint(NEEDS_PROOF)
    return _row(network, flow) | {
        "offset_s": math.nan,
        "path": None,
        "moved": False,
        "deadline_s": slo.get("max_s", math.nan),
        "verdict": NOT_PROVED if has_deadline else None,
        "reason": CUT_OFF if has_deadline else None,
        "overloaded": False,
        "note": CUT_OFF,
    }


def unproved_limits(network: Network) -> list[str]:
    """Return notes on the limits that `bound` does not judge, if there are any."""
    others = [(flow.name, name) for flow in network.flows for name, _ in flow.slo if name not in NEEDS_PROOF]
    if not others:
        return []
    limits = some(dict.fromkeys(slo_name(name) for _, name in others))
    flows = some(dict.fromkeys(flow for flow, _ in others))
    notes = [
        f"The limits on {limits} of {flows} are not judged here. Run hopcast predict on the scheduled file."
    ]
    if any(slo_name(name) == "jitter" for _, name in others):
        notes.append(
            "An SLO's jitter is a standard deviation. For TSN's jitter, write variation in its place."
        )
    return notes


def by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    """Return first the flows that are not proved, and then those whose bounds are nearest their deadlines."""
    used = (table["bound_s"] / table["deadline_s"]).fillna(0).mask(table["verdict"] == NOT_PROVED, math.inf)
    return table.loc[used.sort_values(ascending=False, kind="stable").index]


def shown_cells(table: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return the headings, and each row's texts. The variation is shown only if some flow limits it."""

    def times(values_s: "pd.Series[float]") -> list[str]:
        return ["infinite" if math.isinf(value_s) else format_time(value_s) for value_s in values_s]

    columns = {
        "flow": list(table["flow"]),
        "class": list(map(str, table["class"])),
        "offset": times(table["offset_s"]),
        "bound": times(table["bound_s"]),
        "deadline": times(table["deadline_s"]),
    }
    has_limit = table["max_variation_s"].notna()
    if has_limit.any():
        variations_s = (table["bound_s"] - table["least_s"]).clip(lower=0).where(has_limit)
        columns["variation"] = times(variations_s.round(9))
        columns["its limit"] = times(table["max_variation_s"])
    columns["verdict"] = list(table["verdict"].fillna(""))
    columns["path"] = list(table["path"].fillna("cut off"))
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def port_cells(ports: Sequence[PortShares]) -> tuple[list[str], list[list[str]]]:
    """Return the headings, and each port's texts."""
    rows = [
        [
            port.link.name,
            f"{len(port.link.gates):,}",
            *(f"{100 * share:.1f}%" for share in (port.scheduled, port.other, port.free)),
        ]
        for port in ports
    ]
    return ["port", "gate entries", "scheduled", "other traffic", "free"], rows
