"""A document's content, made ready to stand alone as a YAML file in another folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hopcast.base.errors import HopcastError
from hopcast.base.files import expanded
from hopcast.formats.network_file.document import Document
from hopcast.formats.network_file.values import checked_name
from hopcast.formats.tsn_files.converted import rate_text

Content = dict[str, Any]
"""Of a file, or of one of its entries."""

_LISTS = {"node": "nodes", "link": "links", "flow": "flows"}


def is_yaml(document: Document) -> bool:
    """Only that reader gives the whole document a line."""
    return () in document.lines


def defaults_of(content: Content, what: str) -> Content:
    defaults: Content = content.get("defaults", {}).get(what, {})
    return defaults


def standing_alone(document: Document, name: str) -> Content:
    """Return a copy of its content in which all is text, with the `name` that its file gave the network."""
    content: Content = _as_text(document.content)
    _keep_nulls(document, content)
    if not is_yaml(document) and document.path.suffix.lower() != ".json":
        for link in content["links"]:
            if link.get("one_way") == "false":
                del link["one_way"]
        content["links"] = [{"nodes": link["nodes"]} | link for link in content["links"]]
        content["nodes"] = [node for node in content.get("nodes", ()) if len(node) > 1]
    with suppress(ValueError):
        content = content if "name" in content else {"name": checked_name(name)} | content
    return content


def without_empty_parts(content: Content) -> Content:
    """YAML's blocks cannot be empty."""
    defaults = {what: keys for what, keys in content.get("defaults", {}).items() if keys}
    return {key: part for key, part in (content | {"defaults": defaults}).items() if part}


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_text(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return list(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _keep_nulls(document: Document, content: Content) -> None:
    """JSON's null overrides a default. In a YAML file, only some keys have a way to say that."""
    empty: Content = {"slo": {}, "idle_slopes": {}, "gates": "none", "ecn": "none", "shared_buffer": "none"}
    for what, listed in _LISTS.items():
        defaults = defaults_of(content, what)
        for index, typed in enumerate(document.content.get(listed, ())):
            for key in (key for key in defaults if key in typed and typed[key] is None):
                if key not in empty:
                    raise HopcastError(
                        f"{document.at((listed, index, key))}: the scheduled file cannot override a default "
                        f"with null. Give the default {key} to the {listed} that need it instead."
                    )
                content[listed][index][key] = empty[key]


def set_link_rate(content: Content, rate_bps: float) -> None:
    """Give every link this rate."""
    of_fabric = (part for part in content.get("fabric", {}).values() if isinstance(part, dict))
    for entry in (*content.get("links", ()), *of_fabric):
        entry.pop("rate", None)
    if "defaults" not in content:
        put_before(content, "fabric" if "fabric" in content else "links", "defaults", {})
    content["defaults"].setdefault("link", {})["rate"] = rate_text(rate_bps)


def put_before(content: Content, later: str, key: str, value: Any) -> None:
    pairs = list(content.items())
    pairs.insert(list(content).index(later), (key, value))
    content.clear()
    content.update(pairs)


def _traffic_with_files(content: Content) -> Iterator[Content]:
    for flow in (defaults_of(content, "flow"), *content["flows"]):
        if isinstance(flow.get("traffic"), dict) and "file" in flow["traffic"]:
            yield flow["traffic"]


def moved_path(name: str, old_folder: Path, new_folder: Path | None) -> str:
    """Return the path that leads from the new folder to the same file. Without a folder it is absolute."""
    if expanded(name).is_absolute() or (new_folder and new_folder.resolve() == old_folder.resolve()):
        return name
    whole = (old_folder / name).parent.resolve() / Path(name).name
    if new_folder is None:
        return str(whole)
    relative = os.path.relpath(whole, new_folder.resolve())
    return relative if os.sep in relative else f".{os.sep}{relative}"


def move_traces(content: Content, old_folder: Path, new_folder: Path | None) -> None:
    for traffic in _traffic_with_files(content):
        traffic["file"] = moved_path(traffic["file"], old_folder, new_folder)
