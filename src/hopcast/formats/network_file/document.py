"""A YAML or JSON file as lists, mappings and text. Nothing is converted, so `no` and `007` stay as typed."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import yaml

from hopcast.base.csv_input import MAX_FILE_BYTES
from hopcast.base.errors import HopcastError
from hopcast.base.files import expanded
from hopcast.formats.network_file.schema import MAX_FLOWS, MAX_LINKS, MAX_NODES
from hopcast.formats.network_file.transfer_sizes import cdf_name
from hopcast.formats.size_limits import MAX_VALUES, check_matches

MAX_DEPTH = 20
_MOST_ENTRIES = {"nodes": MAX_NODES, "links": MAX_LINKS, "flows": MAX_FLOWS}
_TOO_MANY_VALUES = f"it expands to over {MAX_VALUES:,} values, which is the limit"
Place = tuple[str | int, ...]


@dataclass(frozen=True)
class Document:
    path: Path
    content: Any
    lines: dict[Place, int]
    supplied_defaults: frozenset[str] = field(default=frozenset(), kw_only=True)
    """The keys of its defaults for flows that are not the file's own, but come from options."""
    # In a typed file, a second link between two nodes is more likely a slip.
    allows_parallel_links: ClassVar[bool] = False

    @property
    def flows_folder(self) -> Path:
        """Where the paths of its traces count from."""
        return self.path.parent

    def at(self, place: Iterable[str | int]) -> str:
        """'net.yaml, line 7: flows[0].rate', as far as the file has that place."""
        found: Place = ()
        content = self.content
        for step in place:
            if (isinstance(content, dict) and step in content) or (
                isinstance(content, list) and isinstance(step, int)
            ):
                found = (*found, step)
                content = content[step]  # type: ignore[index]
        line = f", line {self.lines[found]}" if found in self.lines else ""
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in found).lstrip(".")
        return f"{self.path}{line}: {steps}" if steps else str(self.path)

    @contextmanager
    def blaming(self, *place: str | int) -> Iterator[None]:
        """Turn a ValueError into a HopcastError that names this place."""
        try:
            yield
        except ValueError as error:
            raise HopcastError(f"{self.at(place)}: {error}") from None

    @contextmanager
    def naming(self, network: str) -> Iterator[None]:
        """Put the file in place of the network's name, in what the network itself refuses."""
        try:
            yield
        except HopcastError as error:
            raise HopcastError(f"{self.path}: {str(error).removeprefix(f'{network}: ')}") from None


def trace_paths(document: Document) -> list[Path]:
    """The traces, lists of transfers and CDF files that it names, as far as it is well formed."""

    def inside(section: Any, key: str) -> Any:
        return section.get(key) if isinstance(section, dict) else None

    listed = inside(document.content, "flows")
    flows = [
        inside(inside(document.content, "defaults"), "flow"),
        *(listed if isinstance(listed, list) else []),
    ]
    traffic = [inside(flow, "traffic") for flow in flows]
    names = (name for each in traffic for name in (inside(each, "file"), cdf_name(inside(each, "sizes"))))
    return list(dict.fromkeys(trace_path(document, name) for name in names if isinstance(name, str)))


def trace_path(document: Document, name: str) -> Path:
    return document.flows_folder / expanded(name)


def read_document(path: Path) -> Document:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)  # a pipe or a device has no size, and may have no end
    if len(data) > MAX_FILE_BYTES:
        raise HopcastError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return parse_document(path, data)


def parse_document(path: Path, data: bytes) -> Document:
    try:
        if path.suffix.lower() == ".json" and data.strip():
            check_matches(path, data.decode("latin-1"), r"[,\[{]", MAX_VALUES, "values")
            content = json.loads(
                data, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_mapping
            )
            return Document(path, content, {})
        if data.count(b",") + data.count(b"- ") > MAX_VALUES:
            raise ValueError(_TOO_MANY_VALUES)
        _check_extent(data)
        lines: dict[Place, int] = {}
        return Document(path, _from_yaml(data, lines), lines)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise HopcastError(f"{path}, line {error.lineno}: not valid JSON: {problem}") from None
    except yaml.MarkedYAMLError as error:
        number = error.problem_mark.line if error.problem_mark else 0
        near = b"".join(data.splitlines()[max(0, number - 1) : number + 1])
        hints = {b"\t": " Indent with spaces, not tabs.", b"\xc2\xa0": " Replace the non-breaking space."}
        hint = "".join(advice for mark, advice in hints.items() if mark in near)
        problem = str(error.problem).removeprefix("but ")
        raise HopcastError(f"{path}, line {number + 1}: not valid YAML: {problem}.{hint}") from None
    except (UnicodeDecodeError, yaml.reader.ReaderError):
        raise HopcastError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise HopcastError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise HopcastError(f"{path}: {error}") from None


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key} is given twice")
        mapping[key] = value
    return mapping


@dataclass
class _OpenCollection:
    most_entries: int
    is_mapping: bool = False
    parts: int = 0
    """A mapping's entry has two: its key and its value."""


def _check_extent(data: bytes) -> None:
    """Stop at the first list that is too long, without building any."""
    inside = [_OpenCollection(MAX_FLOWS)]
    key = ""
    for count, event in enumerate(yaml.parse(data, yaml.CBaseLoader)):
        if isinstance(event, yaml.CollectionEndEvent):
            inside.pop()
            continue
        last = inside[-1]
        last.parts += 1
        if last.parts > last.most_entries * (2 if last.is_mapping else 1):
            what = key if len(inside) == 3 and key in _MOST_ENTRIES else "entries in one list"
            raise ValueError(f"it has over {last.most_entries:,} {what}, which is the limit")
        if count > 3 * MAX_VALUES:  # a value has at most a key, a start and an end
            raise ValueError(_TOO_MANY_VALUES)
        if isinstance(event, yaml.CollectionStartEvent):
            most = _MOST_ENTRIES.get(key, MAX_FLOWS) if len(inside) == 2 else MAX_FLOWS
            inside.append(_OpenCollection(most, isinstance(event, yaml.MappingStartEvent)))
        elif isinstance(event, yaml.ScalarEvent) and len(inside) == 2:
            key = event.value


def _from_yaml(data: bytes, lines: dict[Place, int]) -> Any:
    def plain(node: yaml.Node, place: Place) -> Any:
        lines[place] = node.start_mark.line + 1
        if len(lines) > MAX_VALUES or len(place) > MAX_DEPTH:  # aliases can expand a file without end
            raise ValueError(_TOO_MANY_VALUES)
        if isinstance(node, yaml.ScalarNode):
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*place, index)) for index, item in enumerate(node.value)]
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ValueError(f"line {key.start_mark.line + 1}: a key must be text, and not in brackets")
            if key.value in own:
                raise ValueError(f"line {key.start_mark.line + 1}: the key {key.value!r:.40} is given twice")
            own[key.value] = plain(value, (*place, key.value))
        merged = own.pop("<<", [])
        for parent in merged if isinstance(merged, list) else [merged]:
            if not isinstance(parent, dict):
                raise ValueError(f"line {node.start_mark.line + 1}: << needs a mapping")
            own = parent | own
        return own

    root = yaml.compose(data, yaml.CBaseLoader)
    return root and plain(root, ())
