"""Changing what a YAML text says, and keeping the rest as it was typed: comments, quotes, spaces and anchors.

The parser says where each value stands, and only the values that change are written anew. An alias or a
merge stays for as long as it still gives what is wanted in its place.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from hopcast.formats.writers.yaml_text import block, block_pair, inline, inline_pair

MERGE = "<<"
_FIRST_COMMA = re.compile(r"^((?:\s*#.*\n)*\s*), ?")


@dataclass
class _Node:
    event: Any
    """The one with which it starts."""
    end: int
    children: list["_Node"] = field(default_factory=list)
    """A mapping's are its keys and values in turn."""

    @property
    def start(self) -> int:
        return int(self.event.start_mark.index)

    @property
    def is_block(self) -> bool:
        return isinstance(self.event, yaml.CollectionStartEvent) and not self.event.flow_style


class _Item(NamedTuple):
    """An entry of a list, or a key with its value."""

    start: int
    end: int
    text: str | None
    """As it is to be written, or None if it is left out."""


def edited(text: str, old: Any, new: Any) -> str:
    """Return a text that reads as `new`, given one that reads as `old`. Its lines end in a line feed.

    The caller should read the result back: forms that people hardly type, such as `? key`, are not followed.
    """
    events = yaml.parse(text, yaml.CBaseLoader)
    root = _tree(text, next(each for each in events if isinstance(each, yaml.NodeEvent)), events)
    changed = _Editor(text).changed(root, old, new)
    return text[: root.start] + (changed or block(new)) + text[root.end :]


def _end(event: Any) -> int:
    return int(event.end_mark.index)


def _tree(text: str, first: Any, events: Iterator[Any]) -> _Node:
    """A block ends with its last line, so that it holds a comment there."""
    node = _Node(first, _end(first))
    if not isinstance(first, yaml.CollectionStartEvent):
        node.end = node.start + len(text[node.start : node.end].rstrip())
        return node
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        node.children.append(_tree(text, event, events))
    node.end = text.index("\n", node.children[-1].end) if node.is_block else _end(event)
    return node


def _identity(entry: Any) -> object:
    """Return what tells a node, a flow or a link from the others of its list."""
    if not isinstance(entry, dict):
        return None
    if "nodes" in entry:
        return *entry["nodes"], entry.get("one_way")
    return entry.get("name")


def _origins(old: list[Any], new: list[Any]) -> list[int | None] | None:
    """For each new entry, return the old one whose text it takes. It is None if the lists do not compare."""
    places = {_identity(entry): place for place, entry in enumerate(old)}
    if None in places or len(places) < len(old):
        return list(range(len(old))) if len(old) == len(new) else None
    origins: list[int | None] = []
    last = -1
    for entry in new:
        place = places.get(_identity(entry), -1)
        origins.append(place if place > last else None)
        last = max(last, place)
    return origins


def _without_comma(between: str) -> str:
    """Return the comments of what stands between two items in brackets."""
    return re.sub(r"^(\s*),", r"\1", between) if "#" in between else ""


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._anchors: dict[str, Any] = {}
        """What each anchor that is still there stands for in the new text."""

    def changed(self, node: _Node, old: Any, new: Any) -> str | None:
        """Return the node's new text, or None if none of it can be kept."""
        event = node.event
        typed = self._text[node.start : node.end]
        if isinstance(event, yaml.AliasEvent):
            return typed if self._anchors.get(node.event.anchor) == new else None
        if isinstance(event, yaml.ScalarEvent) or not node.children:
            text = typed if old == new else None
        elif type(old) is not type(new) or not new:
            text = None
        elif isinstance(new, dict):
            text = self._mapping(node, old, new)
        else:
            text = self._list(node, old, new)
        if event.anchor and text is not None:
            self._anchors[event.anchor] = new
        return text

    def _column(self, index: int) -> int:
        return index - self._text.rfind("\n", 0, index) - 1

    def _indent(self, index: int) -> int:
        line = self._text[index - self._column(index) : index]
        return len(line) - len(line.lstrip())

    def _inherited(self, node: _Node) -> dict[str, Any] | None:
        """Return what the value of a merge gives now. It is None unless that is aliases of live anchors."""
        parents = node.children if isinstance(node.event, yaml.SequenceStartEvent) else [node]
        inherited: dict[str, Any] = {}
        for parent in parents:
            if not isinstance(parent.event, yaml.AliasEvent) or parent.event.anchor not in self._anchors:
                return None
            inherited = self._anchors[parent.event.anchor] | inherited
        return inherited

    def _mapping(self, node: _Node, old: dict[str, Any], new: dict[str, Any]) -> str:
        first = node.children[0].start
        indent = self._column(first) if node.is_block else self._indent(first)
        pair_text = block_pair if node.is_block else inline_pair
        inherited: dict[str, Any] = {}
        items: list[_Item] = []
        places = {}
        for key, value in zip(node.children[::2], node.children[1::2], strict=True):
            name = getattr(key.event, "value", None)
            text = None
            if name == MERGE:
                merged = self._inherited(value)
                if merged is not None and merged.keys() <= new.keys():
                    inherited = merged
                    text = self._text[key.start : value.end]
            elif name in new:
                places[name] = len(items)
                if (kept := self.changed(value, old[name], new[name])) is None:
                    text = pair_text(name, new[name], indent)
                else:
                    text = self._text[key.start : value.start] + kept
            items.append(_Item(key.start, value.end, text))
        added: dict[int, list[str]] = {}
        last = len(items) - 1 if inherited else -1
        for name, value in new.items():
            if name in places and not inherited:
                last = places[name]
            elif name not in places and inherited.get(name) != value:
                added.setdefault(last, []).append(pair_text(name, value, indent))
        return self._joined(node, items, added, keeps_comments=True)

    def _list(self, node: _Node, old: list[Any], new: list[Any]) -> str | None:
        if (origins := _origins(old, new)) is None:
            return None
        items = list(self._entries(node))
        indent = self._column(items[0].start) if node.is_block else self._indent(items[0].start)
        added: dict[int, list[str]] = {}
        last = -1
        for origin, entry in zip(origins, new, strict=True):
            if origin is None:
                is_block = node.children[max(last, 0)].is_block
                text = block(entry, indent + 2) if is_block and entry else inline(entry, indent)
                added.setdefault(last, []).append(f"- {text}" if node.is_block else text)
                continue
            last = origin
            child = node.children[origin]
            kept = self.changed(child, old[origin], entry)
            dash = self._text[items[origin].start : child.start]
            items[origin] = items[origin]._replace(text=dash + (kept or inline(entry, indent)))
        return self._joined(node, items, added, keeps_comments=False)

    def _entries(self, node: _Node) -> Iterator[_Item]:
        """Yield a list's entries without a text. In a block, each starts at its dash."""
        start = node.start
        for child in node.children:
            dash = re.search(r"(?m)^ *(-)(?=\s)", self._text[start : child.start]) if node.is_block else None
            yield _Item(start + dash.start(1) if dash else child.start, child.end, None)
            start = child.end

    def _joined(
        self, node: _Node, items: list[_Item], added: dict[int, list[str]], keeps_comments: bool
    ) -> str:
        """Return a collection with the `added` texts, each after the item of that number.

        `keeps_comments` is for the comment at the end of a line that is left out.
        """
        usual = "\n" + " " * self._column(items[0].start) if node.is_block else ", "
        parts = [usual + text for text in added.get(-1, ())]
        before = usual
        for number, item in enumerate(items):
            is_last = number == len(items) - 1
            after = self._text[item.end : node.end if is_last else items[number + 1].start]
            rest_of_line = after.partition("\n")[0] if node.is_block else ""
            if item.text is not None:
                parts.append(before + item.text + rest_of_line)
            elif node.is_block:
                parts.append(before.rstrip() + (rest_of_line if keeps_comments else ""))
            else:
                parts.append(_without_comma(before))
            # A list in brackets that has a line for each entry goes on like that.
            has_lines = not node.is_block and "\n" in before and not keeps_comments
            between = ",\n" + " " * self._column(item.start) if has_lines else usual
            parts += [between + text for text in added.get(number, ())]
            before = after.removeprefix(rest_of_line)
        whole = "".join(parts)
        whole = whole.lstrip() if node.is_block else _FIRST_COMMA.sub(r"\1", whole)
        return self._text[node.start : items[0].start] + whole + before
