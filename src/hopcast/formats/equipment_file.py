"""The equipment file, version 1: YAML that a calibration writes, and a person can read and edit."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import Field, PlainValidator, ValidationError

from hopcast.base import units
from hopcast.base.errors import HopcastError
from hopcast.formats.equipment_evidence import EvidenceEntry, evidence_keys, read_evidence
from hopcast.formats.equipment_values import (
    PacketRate,
    Pair,
    cable_between,
    filled,
    packet_rate_text,
    percent_text,
    time_text,
)
from hopcast.formats.network_file.document import Document, parse_document, read_document
from hopcast.formats.network_file.entry import Entry
from hopcast.formats.network_file.schema import MAX_LINKS
from hopcast.formats.network_file.to_network import explain
from hopcast.formats.network_file.values import Delay, LinkLoss, Name, Rate, Size, between
from hopcast.network.equipment import Cable, Device, Equipment, OwnLink
from hopcast.network.evidence import Calibration
from hopcast.network.mechanics import MOST_PAUSE_SHARE, Holding

FORMAT_VERSION = 1
SHIPPED = ("linux", "huawei")
_SHIPPED_FOLDER = Path(__file__).parent.with_name("shipped")
_HEADING = "# Equipment for hopcast's simulate and predict. docs/calibrate.md explains the keys.\n"


def _packets(text: object) -> int:
    if (count := units.packets(text)) is None:
        raise ValueError(f"{text!r} is not a number of packets like 1024 packets")
    return count


class HoldingEntry(Entry):
    """The keys that a kind and a single link both have."""

    link_wait: Annotated[float, between(units.time_s, "0 s", "1 min")] = 0.0
    link_spread: Annotated[float, between(units.number, "0", "3")] = 0.0
    pause: Annotated[float, between(units.time_s, "0 s", "1 min")] = 0.0
    pause_share: LinkLoss = 0.0
    loss: LinkLoss = 0.0

    def holding(self) -> Holding:
        if not self.link_wait and self.link_spread:
            raise ValueError("link_spread needs a link_wait")
        if bool(self.pause) != bool(self.pause_share):
            raise ValueError("pause and pause_share need each other")
        if self.pause_share > MOST_PAUSE_SHARE:
            raise ValueError(f"pause_share is at most {MOST_PAUSE_SHARE:.0%}")
        return Holding(self.link_wait, self.link_spread, self.pause, self.pause_share)


class KindEntry(HoldingEntry):
    delay: Delay = 0.0
    delay_per_byte: Annotated[float, between(units.time_s, "0 s", "1 s")] = 0.0
    random_delay: Annotated[float, between(units.time_s, "0 s", "1 min")] = 0.0
    random_spread: Annotated[float, between(units.number, "0", "3")] = 0.0
    packet_rate: PacketRate | None = None
    cores: int = Field(1, ge=1, le=64)
    flow_cores: dict[Name, Annotated[int, Field(ge=0)]] = Field(default={})
    backlog: Annotated[int, PlainValidator(_packets)] = Device().backlog_packets
    buffer: Size | None = None
    overhead: Annotated[float, between(units.size_bits, "0 B", "10 kB")] = 0.0
    cut_through: bool = False
    burst: Delay | None = None

    def device(self) -> Device:
        if not self.packet_rate and {"cores", "backlog"} & self.model_fields_set:
            raise ValueError("cores and backlog need a packet_rate")
        if max(self.flow_cores.values(), default=0) >= self.cores:
            raise ValueError(f"flow_cores counts from 0, and there are only {self.cores} cores")
        if not self.random_delay and self.random_spread:
            raise ValueError("random_spread needs a random_delay")
        return Device(
            delay_s=self.delay,
            delay_s_per_bit=self.delay_per_byte / 8,
            loss=self.loss,
            random_delay_s=self.random_delay,
            random_spread=self.random_spread,
            packets_per_s=self.packet_rate,
            cores=self.cores,
            flow_cores=tuple(sorted(self.flow_cores.items())),
            backlog_packets=self.backlog,
            buffer_bits=self.buffer,
            overhead_bits=round(self.overhead),
            cut_through=self.cut_through,
            burst_s=self.burst,
            holding=self.holding(),
        )


class CableEntry(HoldingEntry):
    nodes: Pair
    delay: Delay | None = None
    added_delay: Delay = 0.0
    rate: Rate | None = None
    buffer: Annotated[float, between(units.time_s, "1 ns", "10 min")] | None = None

    def own_link(self) -> OwnLink:
        if self.model_fields_set == {"nodes"}:
            raise ValueError("this link needs a value, such as its delay")
        return OwnLink(self.added_delay, self.loss, self.holding(), self.rate, self.buffer)


class EquipmentFile(Entry):
    version: int = Field(FORMAT_VERSION, ge=1, le=FORMAT_VERSION)
    source: Annotated[str, Field(min_length=1, max_length=1000)] | None = None
    kinds: dict[Name, KindEntry] = Field(min_length=1, max_length=1000)
    links: list[CableEntry] = Field(default=[], max_length=MAX_LINKS)
    evidence: EvidenceEntry | None = None


def equipment_path(name_or_path: str) -> Path:
    if name_or_path.lower() in SHIPPED:
        return _SHIPPED_FOLDER / f"{name_or_path.lower()}.yaml"
    return Path(name_or_path).expanduser()


def read_equipment(path: Path) -> Calibration:
    if not path.is_file():
        raise HopcastError(
            f"there is no equipment {path}: give {', '.join(SHIPPED)} or a file of hopcast calibrate"
        )
    return _calibration(read_document(path))


def parse_equipment(text: str) -> Calibration:
    return _calibration(parse_document(Path("equipment.yaml"), text.encode()))


def _calibration(document: Document) -> Calibration:
    content = document.content
    if not isinstance(content, dict) or "kinds" not in content:
        raise HopcastError(f"{document.path} is empty, or is not an equipment file with kinds:")
    if (version := str(content.get("version"))).isdecimal() and int(version) > FORMAT_VERSION:
        raise HopcastError(f"{document.path} has version {version}: it needs a newer hopcast")
    try:
        file = EquipmentFile.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise HopcastError(f"{document.at(fault['loc'])}: {explain(fault)}") from None
    devices = {}
    for kind, entry in file.kinds.items():
        try:
            devices[kind] = entry.device()
        except ValueError as error:
            raise HopcastError(f"{document.at(('kinds', kind))}: {error}") from None
    delays_s: dict[Cable, float] = {}
    own_links: dict[Cable, OwnLink] = {}
    for index, link in enumerate(file.links):
        cable = cable_between(link.nodes)
        if cable in own_links:
            raise HopcastError(f"{document.at(('links', index))}: this link is given twice")
        try:
            own_links[cable] = link.own_link()
        except ValueError as error:
            raise HopcastError(f"{document.at(('links', index))}: {error}") from None
        if link.delay is not None:
            delays_s[cable] = link.delay
    own_links = {cable: own for cable, own in own_links.items() if own != OwnLink()}
    equipment = Equipment(devices, delays_s, own_links)
    source = file.source or document.path.name
    if not file.evidence:
        return Calibration(equipment, source)
    return Calibration(
        equipment,
        source,
        read_evidence(file.evidence, document),
        file.evidence.checksum != _checksum(equipment),
    )


# By the field of `Device`, `OwnLink` or `Holding`: its key, and how its value is written.
_KEYS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "delay_s": ("delay", time_text),
    "delay_s_per_bit": ("delay_per_byte", lambda seconds: time_text(8 * seconds)),
    "random_delay_s": ("random_delay", time_text),
    "random_spread": ("random_spread", lambda spread: round(spread, 4)),
    "packets_per_s": ("packet_rate", packet_rate_text),
    "cores": ("cores", int),
    "flow_cores": ("flow_cores", dict),
    "backlog_packets": ("backlog", "{} packets".format),
    "buffer_bits": ("buffer", units.format_size),
    "overhead_bits": ("overhead", units.format_size),
    "cut_through": ("cut_through", bool),
    "burst_s": ("burst", time_text),
    "added_delay_s": ("added_delay", time_text),
    "rate_bps": ("rate", units.format_rate),
    "buffer_s": ("buffer", time_text),
    "wait_s": ("link_wait", time_text),
    "spread": ("link_spread", lambda spread: round(spread, 4)),
    "pause_s": ("pause", time_text),
    "pause_share": ("pause_share", percent_text),
    "loss": ("loss", percent_text),
}


def device_keys(device: Device | OwnLink) -> dict[str, Any]:
    """Return what a kind or a single link adds, as the file has it."""
    own = {
        name: value
        for part in (device, device.holding)
        for name, value in vars(part).items()
        if value != getattr(type(part)(), name)
    }
    return {key: written(own[name]) for name, (key, written) in _KEYS.items() if name in own}


def link_keys(equipment: Equipment, cable: Cable) -> dict[str, Any]:
    keys = device_keys(equipment.own_links.get(cable, OwnLink()))
    if cable in equipment.cable_delays_s:
        return {"delay": time_text(equipment.cable_delays_s[cable]), **keys}
    return keys


def _equipment_keys(equipment: Equipment) -> dict[str, Any]:
    links = [
        {"nodes": list(cable), **link_keys(equipment, cable)}
        for cable in sorted({*equipment.cable_delays_s, *equipment.own_links})
    ]
    kinds = {kind: device_keys(device) for kind, device in sorted(equipment.devices.items())}
    return {"kinds": kinds, "links": links}


def _checksum(equipment: Equipment) -> str:
    """Of its values, however they are typed."""
    return hashlib.sha256(repr(_equipment_keys(equipment)).encode()).hexdigest()[:12]


def equipment_text(calibration: Calibration) -> str:
    keys = {"version": FORMAT_VERSION, "source": calibration.source, **_equipment_keys(calibration.equipment)}
    if evidence := calibration.evidence:
        keys["evidence"] = evidence_keys(evidence, _checksum(calibration.equipment))
    return _HEADING + yaml.safe_dump(
        filled(keys), sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )
