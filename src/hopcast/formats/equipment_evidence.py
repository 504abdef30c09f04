"""The section `evidence` of an equipment file: what the measurements showed, and what they left open."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from hopcast.base import units
from hopcast.base.errors import HopcastError
from hopcast.formats.equipment_values import (
    PacketRate,
    Pair,
    cable_between,
    filled,
    packet_rate_text,
    percent_text,
)
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.entry import Entry
from hopcast.formats.network_file.values import Name, Size, between
from hopcast.network.evidence import Errors, FitEvidence, Term
from hopcast.network.measured_path import MeasuredPath
from hopcast.tables.statistics import SLO_STATISTICS, STATISTICS, TARGETS, slo_name

Factor = Annotated[float, between(units.number, "-1", "1e12")]


class ErrorsEntry(Entry):
    held_out: int = Field(ge=0)
    before: Factor
    after: Factor
    lower: Factor
    upper: Factor


class SumEntry(Entry):
    kinds: dict[Name, Annotated[int, Field(ge=1)]] = Field(default={})
    links: list[Pair] = Field(default=[])


Time = Annotated[float, between(units.time_s, "0 s", "1e9 s")]
Load = Annotated[float, between(units.number, "0", "1e12")]
Way = Annotated[list[Name], Field(min_length=2)]


class PathEntry(Entry):
    name: str
    there: Way
    back: Way | None = None
    packet_size: Size
    traffic_class: int = Field(0, ge=0, alias="class")
    loads: list[Load]
    packet_rates: list[Load]
    stated: Time
    lacks_delay: bool = False
    idle: Time
    measured: dict[str, str]
    steady: dict[str, str] = Field(default={})
    fitted: dict[str, str] | None = None

    def path(self) -> MeasuredPath:
        hops = len(self.there) - 1 + (len(self.back) - 1 if self.back else 0)
        if not len(self.loads) == len(self.packet_rates) == hops:
            raise ValueError(f"loads and packet_rates need an entry for each of the path's {hops} links")
        return MeasuredPath(
            self.name,
            tuple(self.there),
            tuple(self.back or ()),
            self.packet_size,
            self.traffic_class,
            tuple(self.loads),
            tuple(self.packet_rates),
            self.stated,
            self.lacks_delay,
            self.idle,
            _statistics(self.measured),
            _statistics(self.steady),
            _statistics(self.steady if self.fitted is None else self.fitted),
        )


def _statistics(texts: Mapping[str, str]) -> dict[str, float]:
    values = {}
    for key, text in texts.items():
        name = SLO_STATISTICS.get(key, key)
        if name not in STATISTICS:
            raise ValueError(f"there is no statistic {key}")
        value = units.number(text) if name in ("loss", "packets") else units.time_s(text)
        if not 0 <= value <= (1 if name == "loss" else math.inf):
            raise ValueError(f"{key} cannot be {text}")
        values[name] = value**2 if name == "variance_s2" else value
    return values


class EvidenceEntry(Entry):
    checksum: str
    errors: dict[str, ErrorsEntry] = Field(default={})
    buffer_at_least: dict[Name, Size] = Field(default={})
    packet_rate_up_to: dict[Name, PacketRate] = Field(default={})
    measured_sums: list[SumEntry] = Field(default=[])
    open_links: bool = False
    round_trips: bool = False
    load_up_to: dict[Name, Load] = Field(default={})
    paths: list[PathEntry] = Field(default=[])


def read_evidence(entry: EvidenceEntry, document: Document) -> FitEvidence:
    errors = {}
    for name, own in entry.errors.items():
        if SLO_STATISTICS.get(name) not in TARGETS:
            raise HopcastError(f"{document.at(('evidence', 'errors', name))}: there is no such statistic")
        errors[SLO_STATISTICS[name]] = Errors(**own.model_dump())
    sums: list[Mapping[Term, int]] = [
        {**Counter(map(cable_between, own.links)), **own.kinds}  # type: ignore[dict-item]
        for own in entry.measured_sums
    ]
    paths = []
    for index, measured in enumerate(entry.paths):
        try:
            paths.append(measured.path())
        except ValueError as error:
            raise HopcastError(f"{document.at(('evidence', 'paths', index))}: {error}") from None
    return FitEvidence(
        errors,
        entry.buffer_at_least,
        entry.packet_rate_up_to,
        tuple(sums),
        entry.open_links,
        entry.round_trips,
        entry.load_up_to,
        tuple(paths),
    )


def _errors_keys(errors: Errors) -> dict[str, Any]:
    def finite(value: float) -> float:
        return min(value, 1e9) if not math.isnan(value) else 1e9

    ends = {"lower": float(f"{errors.lower:.3g}"), "upper": float(f"{finite(errors.upper):.3g}")}
    shares = {"before": percent_text(finite(errors.before)), "after": percent_text(finite(errors.after))}
    return {"held_out": errors.held_out, **shares, **ends}


def _sum_keys(terms: Mapping[Term, int]) -> dict[str, Any]:
    kinds = {term: count for term, count in terms.items() if isinstance(term, str)}
    links = [list(term) for term, count in terms.items() if not isinstance(term, str) for _ in range(count)]
    return filled({"kinds": kinds, "links": links})


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


def _exact_time(seconds: float) -> str:
    """A wait is the small difference of two of these, so they keep more digits than a fitted value."""
    return f"{1e3 * seconds:.8g} ms"


def _statistic_keys(values: Mapping[str, float]) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, value in values.items():
        if name == "packets":
            keys[name] = round(value)
        elif name == "loss":
            keys[name] = f"{100 * value:.8g}%"
        else:
            keys[slo_name(name)] = _exact_time(math.sqrt(value) if name == "variance_s2" else max(value, 0))
    return keys


def _path_keys(path: MeasuredPath) -> dict[str, Any]:
    return filled(
        {
            "name": path.name,
            "there": list(path.there),
            "back": list(path.back),
            "packet_size": units.format_size(path.bits),
            "class": path.traffic_class,
            "loads": list(map(_rounded, path.loads)),
            "packet_rates": list(map(_rounded, path.packets_per_s)),
            "stated": _exact_time(path.stated_s),
            "lacks_delay": path.lacks_delay,
            "idle": _exact_time(path.idle_s),
            "measured": _statistic_keys(path.measured),
            "steady": _statistic_keys(path.steady),
            "fitted": path.fitted != path.steady and _statistic_keys(path.fitted),
        }
    )


def evidence_keys(evidence: FitEvidence, checksum: str) -> dict[str, Any]:
    return filled(
        {
            "checksum": checksum,
            "errors": {slo_name(name): _errors_keys(own) for name, own in evidence.errors.items()},
            "buffer_at_least": {
                kind: units.format_size(bits) for kind, bits in evidence.least_buffers_bits.items()
            },
            "packet_rate_up_to": {
                kind: packet_rate_text(rate) for kind, rate in evidence.most_packets_per_s.items()
            },
            "measured_sums": [_sum_keys(terms) for terms in evidence.measured_sums],
            "open_links": evidence.has_open_cables,
            "round_trips": evidence.has_round_trips,
            "load_up_to": {kind: _rounded(load) for kind, load in evidence.most_loads.items()},
            "paths": [_path_keys(path) for path in evidence.paths],
        }
    )
