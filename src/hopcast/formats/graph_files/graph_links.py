"""A graph's edges as the links of a network file, with what had to be assumed for each."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hopcast.base import units
from hopcast.formats.graph_files import distance
from hopcast.formats.graph_files.distance import Position
from hopcast.formats.graph_files.graph_attributes import Settings, link_settings
from hopcast.formats.graph_files.topology import Attributes, Edge
from hopcast.formats.tsn_files.converted import rate_text, time_text

Ends = tuple[str, str]
_BOOLEAN = TypeAdapter(bool)


class DelayOrigin(Enum):
    STATED = auto()
    LENGTH = auto()
    COORDINATES = auto()
    NONE = auto()
    """No node of the graph has coordinates."""
    UNKNOWN = auto()
    """An end lacks coordinates, while other nodes have them."""


@dataclass(frozen=True, eq=False)
class GraphLink:
    ends: Ends
    one_way: bool
    rate_bps: float
    delay_s: float
    delay_origin: DelayOrigin
    settings: Settings
    light_s: float
    """What light needs between its ends. It is 0 if an end has no coordinates."""

    @property
    def is_faster_than_light(self) -> bool:
        return (
            self.delay_origin is DelayOrigin.STATED and 0 <= self.delay_s < self.light_s - distance.ROUNDING_S
        )

    @property
    def directions(self) -> tuple[Ends, ...]:
        source, target = self.ends
        return (self.ends,) if self.one_way else (self.ends, (target, source))

    @property
    def entry(self) -> dict[str, Any]:
        """As a network file has it."""
        keys = {key: value for key, value in self.settings.values.items() if key != "length"}
        return keys | {
            "nodes": list(self.ends),
            "one_way": self.one_way,
            "rate": rate_text(self.rate_bps),
            "delay": time_text(Decimal(repr(self.delay_s))),
        }


def graph_link(
    edge: Edge, defaults: Attributes, positions: Mapping[str, Position], link_rate_bps: float | None
) -> GraphLink:
    """The ends of `edge` and the keys of `positions` are the nodes' names."""
    settings = link_settings(edge.attributes, defaults)
    try:
        one_way = _BOOLEAN.validate_python(settings.values.get("one_way", edge.directed))
    except ValidationError:
        raise ValueError(f"one_way is true or false, not {settings.values['one_way']!r:.40}") from None
    ends = (edge.source, edge.target)
    delay_s, origin = _delay(settings, ends, positions)
    places = [positions[end] for end in ends if end in positions]
    light_s = distance.light_s(*places) if len(places) == 2 else 0.0
    return GraphLink(ends, one_way, _rate_bps(settings, link_rate_bps), delay_s, origin, settings, light_s)


def _rate_bps(settings: Settings, link_rate_bps: float | None) -> float:
    if "rate" in settings.values:
        try:
            return units.rate_bps(settings.values["rate"])
        except ValueError as error:
            raise ValueError(f"rate: {error}. The unit may end the name, as in rate_mbps.") from None
    if not link_rate_bps:
        raise ValueError("the file gives no rate. Give one for all such links, as in --link-rate 1Gbit/s")
    return link_rate_bps


def _delay(settings: Settings, ends: Ends, positions: Mapping[str, Position]) -> tuple[float, DelayOrigin]:
    if "delay" in settings.values:
        try:
            return units.time_s(settings.values["delay"]), DelayOrigin.STATED
        except ValueError as error:
            raise ValueError(f"delay: {error}. The unit may end the name, as in delay_ms.") from None
    if "length" in settings.values:
        return distance.FIBRE_S_PER_KM * units.length_km(settings.values["length"]), DelayOrigin.LENGTH
    source, target = ends
    if source in positions and target in positions:
        return distance.estimated_delay_s(positions[source], positions[target]), DelayOrigin.COORDINATES
    return 0.0, DelayOrigin.UNKNOWN if positions else DelayOrigin.NONE
