"""A CSV file of flows, as the entries of a network file."""

import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from hopcast.base.csv_input import (
    REMARK_COLUMNS,
    Column,
    DecimalMarks,
    find_header,
    name_in,
    read_rows,
    read_text,
    renamed,
)
from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.not_modelled import why_not_modelled
from hopcast.formats.network_file.schema import MAX_FLOWS
from hopcast.formats.network_file.slo import FLAT_KEYS
from hopcast.formats.size_limits import check_matches
from hopcast.network.keys import Text
from hopcast.network.traffic import TRAFFIC_KEYS

# These are text, and no quantities.
_NAMES = (
    *("name", "from", "to", "path", "paths", "senders", "receivers", "clock"),
    *(f"traffic.{name}" for name, key in TRAFFIC_KEYS.items() if isinstance(key.value, Text)),
)
_ARROW = r"\s*(?:->|>|→)\s*"
_SLOS = {Column.named(f"slo {name}").key: f"slo.{name}" for name in FLAT_KEYS}
_KEYS: dict[str, str | None] = {
    **dict.fromkeys(("name", "flow"), "name"),
    **dict.fromkeys(("from", "source", "src"), "from"),
    **dict.fromkeys(("to", "target", "destination", "dst"), "to"),
    **{key: key for key in ("path", "rate", "period", "offset", "clock", "packet_size", "class", "split")},
    **{key: key for key in ("paths", "senders", "receivers", "load")},
    "deadline": "slo.max",
    "traffic": "traffic.model",
    **{key: f"traffic.{key}" for key in TRAFFIC_KEYS},
    "shaper_burst": "shaper.burst",
    "shaper_rate": "shaper.rate",
    **_SLOS,
    **dict.fromkeys(REMARK_COLUMNS),
}


def _receivers(cell: str, nodes: Container[str]) -> str | list[str]:
    """A node's own name may hold a comma, so a cell that is one is never a list."""
    if cell in nodes or not re.search(r"[,;\n]|^\[.*\]$|\d ?\.\.", cell):
        return cell
    items = re.split(r"[;\n]" if re.search(r"[;\n]", cell) else ",", cell.removeprefix("[").removesuffix("]"))
    return [name for item in items if (name := item.strip().strip("'\""))]


def _value(key: str, cell: str, nodes: Container[str]) -> object:
    match key:
        case "path":
            return re.split(_ARROW, cell)
        case "paths":
            return [re.split(_ARROW, path.strip()) for path in re.split(r"[;\n]", cell) if path.strip()]
        case "senders" | "receivers":
            return re.split(r"\s*[,;]\s*", cell)
        case "to":
            return _receivers(cell, nodes)
    return cell


def read_flows(path: Path, nodes: Container[str]) -> tuple[list[dict[str, Any]], list[int]]:
    """Return the entries, and the line of each. `nodes` has every name that a node answers to."""
    header = find_header(path, ("name", "flow"))
    for column in header.columns:
        if reason := why_not_modelled(column.key):
            raise HopcastError(f"{path}, line {header.line}: column {column.typed}: {reason}")
    check_matches(path, read_text(path), r"\w.*", MAX_FLOWS, "flows")
    rows = read_rows(path, header, _KEYS)
    entries = []
    column_units = dict(
        zip(renamed("", header.columns, _KEYS), (column.unit for column in header.columns), strict=True)
    )
    marks = DecimalMarks.of(
        header.delimiter, (cell for _, row in rows for key, cell in row.items() if key not in _NAMES)
    )
    for line, row in rows:
        entry: dict[str, Any] = {}
        for key, cell in row.items():
            section, _, inner = key.partition(".")
            try:
                value = name_in(cell) if key in _NAMES else marks.quantity(cell, column_units[key])
            except ValueError as error:
                raise HopcastError(f"{path}, line {line}: {error}") from None
            if inner:
                entry.setdefault(section, {})[inner] = value
            else:
                entry[key] = _value(key, value, nodes)
        entries.append(entry)
    return entries, [line for line, _ in rows]
