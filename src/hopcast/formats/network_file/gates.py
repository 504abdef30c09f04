"""A port's `gates` as they are typed, and whether they fit the port. A mistake raises a ValueError."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from hopcast.base import units
from hopcast.formats.network_file.entry import Entry
from hopcast.formats.network_file.values import MAX_QUEUES, WITH_UNIT, is_off
from hopcast.network.gates import MAX_GATE_ENTRIES, GateEntry, cycle_ps, open_share
from hopcast.network.link import Link
from hopcast.network.scheduling import TOLERANCE

# Of all ports together. A default counts once for each port.
MAX_ALL_GATE_ENTRIES = 1_000_000
MAX_CYCLE = "1 h"
_CLASSES = re.compile(r"(0|[1-9][0-9]?)(?:(?:\.\.|-)([1-9][0-9]?))?")
_AS_TEXT = "100 us: 0; 900 us: 1, 2"
_AS_LIST = "[{for: 100 us, open: [0]}, {for: 900 us, open: [1, 2]}]"
# An entry of the list, once a script has turned that into text.
_PRINTED_ENTRY = re.compile(r"\{for: ?([^{}]+?), ?open: ?\[([^\[\]]*)\]\},? ?")
_duration_s = units.between(units.time_s, "1 ps", MAX_CYCLE)


def _duration(text: object) -> float:
    if units.time_s(text) == 0:
        raise ValueError("an entry must last longer than 0 s: leave this one out")
    return _duration_s(text)


def _open_classes(given: object) -> tuple[int, ...]:
    if is_off(given):
        return ()
    words = given if isinstance(given, list) else re.findall(r"[^\s,\[\]]+", str(given))
    if not (words or isinstance(given, list) or given == "[]"):
        raise ValueError("the open classes are missing: write none, or [], where all gates are closed")
    classes: set[int] = set()
    for word in words:
        match = _CLASSES.fullmatch(str(word).strip())
        if not match or not int(match[1]) <= int(match[2] or match[1]) < MAX_QUEUES:
            raise ValueError(
                f"{word!r:.40} is not a class from 0 to {MAX_QUEUES - 1}, or a range like 1..7. "
                "List the open classes by number, and not as a mask. 0 has the highest priority."
            )
        classes.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return tuple(sorted(classes))


class GateListEntry(Entry):
    known_as = dict.fromkeys(("duration", "interval", "time"), "for")

    duration: Annotated[float, PlainValidator(_duration), WITH_UNIT] = Field(alias="for")
    open: Annotated[
        tuple[int, ...],
        PlainValidator(_open_classes),
        WithJsonSchema({"type": ["array", "string", "integer"]}),
    ]
    """The classes that may send, such as [0], [1, 2] or 1..7. All other gates are closed."""


def _as_entries(given: object) -> object:
    """A graph's attribute has the list as text."""
    if isinstance(given, list):
        return given
    if is_off(given):
        return []
    if isinstance(given, str):
        unquoted = re.sub("['\"]", "", " ".join(given.split()))
        text = _PRINTED_ENTRY.sub(r"\1: [\2];", unquoted[1:-1]) if unquoted.startswith("[{") else given
        pairs = [item.split(":") for item in re.split(r"[;\n]", text) if item.strip()]
        if pairs and all(len(pair) == 2 for pair in pairs):
            return [{"for": duration.strip(), "open": classes.strip()} for duration, classes in pairs]
    raise ValueError(f"gates are written like {_AS_LIST}, or as the text '{_AS_TEXT}'")


def gate_list(entries: Sequence[GateListEntry]) -> tuple[GateEntry, ...]:
    gates = tuple(GateEntry(entry.duration, entry.open) for entry in entries)
    if cycle_ps(gates) > units.time_s(MAX_CYCLE) * units.PS_PER_S:
        raise ValueError(f"the entries add up to a cycle of over {MAX_CYCLE}, which is the limit")
    return gates


def check_entry_count(count: int) -> None:
    if count > MAX_ALL_GATE_ENTRIES:
        raise ValueError(f"its ports have over {MAX_ALL_GATE_ENTRIES:,} gate entries, which is the limit")


def entries_in_texts(links: object) -> int:
    """Count the entries of the gate lists that are text, before any is parsed. An alias may repeat one."""
    typed = (link.get("gates") for link in links if isinstance(link, dict)) if isinstance(links, list) else ()
    texts = Counter(gates for gates in typed if isinstance(gates, str))
    return sum(uses * (text.count("for") or text.count(":")) for text, uses in texts.items())


def opened_classes(gates: Sequence[GateEntry]) -> set[int]:
    return {queue for entry in gates for queue in entry.open_queues}


def check_gates_fit(link: Link) -> None:
    if link.max_gate_entries and len(link.gates) > link.max_gate_entries:
        raise ValueError(
            f"its gates have {len(link.gates):,} entries, and max_gate_entries is {link.max_gate_entries:,}"
        )
    shaped = [queue for queue, slope_bps in enumerate(link.idle_slopes_bps) if slope_bps]
    for queue in shaped:
        _check_open_time(link, [queue])
    _check_open_time(link, shaped)


def _check_open_time(link: Link, queues: Collection[int]) -> None:
    """Refuse idle slopes that reserve more than the link sends while one of their gates is open."""
    share = open_share(link.gates, *queues)
    reserved_bps = sum(link.idle_slopes_bps[queue] for queue in queues)
    if reserved_bps > share * link.rate_bps * (1 + TOLERANCE):
        classes = " and ".join(map(str, queues))
        raise ValueError(
            f"idle_slopes reserve {units.format_rate(reserved_bps)} for class {classes}, "
            f"but the gates give that {100 * share:.4g}% of the time, which carries "
            f"{units.format_rate(share * link.rate_bps)}. Beside gates, give the rate over the whole cycle."
        )


_Entries = Annotated[list[GateListEntry], Field(max_length=MAX_GATE_ENTRIES)]
Gates = Annotated[_Entries, BeforeValidator(_as_entries, json_schema_input_type=_Entries | str)]
