"""A graph's attributes as the network file's keys: in any case, under their usual names, with a unit."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from hopcast.base import units
from hopcast.base.csv_input import UNIT_PATTERN, with_unit
from hopcast.formats.graph_files.topology import Attributes
from hopcast.formats.network_file.not_modelled import why_not_modelled
from hopcast.formats.network_file.schema import LinkDefaults, NodeDefaults

# Each key's names, without their separators. Of several that are given, the first is used.
_LINK_NAMES = {key: key.replace("_", "") for key in LinkDefaults.model_fields} | {
    "rate": "linkspeedraw rate bandwidth capacity linkrate linerate datarate bitrate "
    "linkbandwidth linkcapacity linkspeed speed bw",
    "delay": "delay latency propagationdelay propdelay propagation linkdelay linklatency "
    "onewaydelay onewaylatency",
    "buffer": "buffer buffers buffersize queuesize queuelimit",
    "ecn": "ecn ecnthreshold",
    "gates": "gates gatelist gatecontrollist gcl",
    "scheduler": "scheduler scheduling",
    "loss": "loss packetloss lossrate",
    "metric": "metric igpmetric igpcost igpweight ospfcost ospfmetric isismetric",
    "groups": "groups srlg srlgs",
    "length": "length distance dist linklength",
}
_NODE_NAMES = {key: key.replace("_", "") for key in NodeDefaults.model_fields} | {
    "delay": "delay latency processingdelay nodedelay nodelatency",
    "label": "label",
    "name": "name",
    "latitude": "latitude lat",
    "longitude": "longitude lon long lng",
}
_LISTS = ("buffer", "weights")
_QUANTITIES: dict[str, Callable[[object], float]] = {"rate": units.rate_bps, "delay": units.time_s}
# These describe or draw an element. Any other attribute that is not used is named.
_DESCRIPTIVE = re.compile(
    r"id|key|edgeid|label|name|sharedname|description|comment|notes?|url|type|kind|role|city|country|internal"
    r"|hyperedge|geocode.*|link(label|type|note|speedunits)|[xyzrgb]|pos|size|width|height|shape|colou?r|fill"
    r"|style|selected|suid|gid|isgroup"
)
_LABELS = ("label", "linklabel")
_IN_LABELS = {
    "rate": re.compile(r"\d\s*(?:[kmgt](?:bit|b/s|bps|b?e)|[mg]\b)|\b(?:oc|stm)-?\d", re.IGNORECASE),
    "delay": re.compile(r"\d\s*(?:[nuμµm]s|km)\b", re.IGNORECASE),
}
_BEARS_ON_LATENCY = re.compile(
    r"delay|latency|rtt|jitter|loss|drop|buffer|queue|schedul|clock.?error|taprio"
    r"|(?<![a-z])(ecn|gcl|gate(?!way))"
)


@dataclass(frozen=True)
class Settings:
    """What the attributes of a node or an edge say."""

    values: dict[str, Any]
    """By key, as the text or the list that a network file would have."""
    inherited: frozenset[str]
    """The keys whose value is a default of the file."""
    unused: tuple[str, ...]
    """The other attributes, except those that only describe or draw."""


def node_settings(own: Attributes, defaults: Attributes) -> Settings:
    return _settings(own, defaults, is_link=False)


def link_settings(own: Attributes, defaults: Attributes) -> Settings:
    """A label is free text. It counts as unused if it seems to hold a rate or delay that no key gives."""
    settings = _settings(own, defaults, is_link=True)
    missed = [pattern for key, pattern in _IN_LABELS.items() if key not in settings.values]
    labels = [
        name
        for name, text in own.items()
        if _squashed(name).lower() in _LABELS and any(pattern.search(text) for pattern in missed)
    ]
    return Settings(settings.values, settings.inherited, (*settings.unused, *labels))


def bears_on_latency(name: str) -> bool:
    """Whether an attribute of this name could make a packet late or lose it."""
    return bool(_BEARS_ON_LATENCY.search(name.lower()) or why_not_modelled(name))


def graph_settings(attributes: Attributes) -> Settings:
    """Of the graph's own attributes, only those that look like settings count as unused.

    The rest say where the file came from.
    """
    values: dict[str, Any] = {}
    unused = []
    for name, text in attributes.items():
        if (unit := _unit_after("clockerror", name)) is not None and not values:
            values["clock_error"] = with_unit(text, unit)
        elif _meaning(name, is_link=True) or bears_on_latency(name):
            unused.append(name)
    return Settings(values, frozenset(), tuple(unused))


@dataclass(frozen=True)
class _Meaning:
    key: str
    rank: int
    """The place of its name among the key's names."""
    unit: str


def _squashed(name: str) -> str:
    """The name without separators, which igraph strips from the names that it writes."""
    return re.sub(r"[\s._:-]", "", unicodedata.normalize("NFKC", name))


def _unit_after(known: str, name: str) -> str | None:
    """Return the unit that follows a known name, which may be empty, or None if the name is another."""
    pattern = rf"{known}(?:[(\[](?:in)?(.+)[)\]]|(?:in)?({UNIT_PATTERN}|k?m|deg|degrees))?"
    match = re.fullmatch(pattern, _squashed(name), re.IGNORECASE)
    if (
        not match or name.lower() == f"{known}s"
    ):  # "delays" and "rates" are plurals, while "delay_s" has a unit
        return None
    return "bit/s" if known == "linkspeedraw" else match[1] or match[2] or ""


@lru_cache(maxsize=1024)
def _meaning(name: str, is_link: bool) -> _Meaning | None:
    for key, names in (_LINK_NAMES if is_link else _NODE_NAMES).items():
        for rank, known in enumerate(names.split()):
            if (unit := _unit_after(known, name)) is not None:
                unit = "%" if unit.lower() in ("percent", "pct") else unit
                return _Meaning(key, rank, "" if key in ("latitude", "longitude") else unit)
    return None


def _settings(own: Attributes, defaults: Attributes, is_link: bool) -> Settings:
    attributes = defaults | own
    candidates = []
    unused = []
    for name, text in attributes.items():
        meaning = _meaning(name, is_link)
        if text.lower() == "nan" and not (meaning and meaning.key in ("label", "name")):
            continue  # what igraph and pandas write where an element lacks the attribute
        if meaning:
            candidates.append((name, meaning))
        elif not _DESCRIPTIVE.fullmatch(_squashed(name).lower()):
            unused.append(name)

    values: dict[str, Any] = {}
    inherited = set()
    for name, meaning in sorted(candidates, key=lambda each: (each[0] not in own, each[1].rank)):
        value = _value(name, meaning, attributes)
        if value is None:
            unused.append(name)
        elif meaning.key not in values:
            values[meaning.key] = value
            if name not in own:
                inherited.add(meaning.key)
        elif not _agree(meaning.key, values[meaning.key], value):
            unused.append(name)
    if "length" in values and "delay" in values:
        del values["length"]
    return Settings(values, frozenset(inherited), tuple(unused))


def _value(name: str, meaning: _Meaning, attributes: Mapping[str, str]) -> str | list[str] | None:
    """None for a length without a unit, which may be that of a line in a drawing."""
    text = attributes[name]
    if meaning.key == "groups":
        return [group for item in re.split("[,;]", text.strip("[]() ")) if (group := item.strip("'\" "))]
    if meaning.key in _LISTS:
        return [with_unit(item, meaning.unit) for item in _items(name, text)]
    if name == "LinkSpeed" and "LinkSpeedUnits" in attributes:  # the Topology Zoo's
        return f"{text} {attributes['LinkSpeedUnits']}bit/s"
    value = with_unit(text, meaning.unit)
    if meaning.key == "length":
        try:
            units.length_km(value)
        except ValueError:
            return None
    return value


def _items(name: str, text: str) -> list[str]:
    """Of "3, 1", "3 1", "[3, 1]", "0,75; 0,25" or "64 packets, 1,5 kB"."""
    listed = text.strip("[]() ")
    if ";" in listed:
        items = listed.split(";")
    elif re.search(r"[a-df-z]", listed, re.IGNORECASE):
        items = re.split(r"(?<=\D),", listed)
    elif re.search(r"\d,\d", listed) and re.search(r"\d,?\s+\d", listed):
        raise ValueError(f"{name}: a comma in {text!r} could be a decimal mark: put ; between the values")
    else:
        items = re.split(r"\s*,\s*|\s+(?!%)", listed)
    return [item.strip("'\" ") for item in items]


def _agree(key: str, first: object, second: object) -> bool:
    if key in _QUANTITIES:
        with suppress(ValueError):
            return _QUANTITIES[key](first) == _QUANTITIES[key](second)
    return first == second
