"""The nodes that names, ranges and groups stand for, and so the ends of a flow of transfers."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from hopcast.formats.network_file.schema import FlowEntry

Nodes = tuple[str, ...]
_RANGE = re.compile(r"(.*?)([0-9]+) ?\.\. ?\1?([0-9]+)")
_MATRIX_HAS_ENDS = "a matrix names its own senders and receivers, and takes no other ends or path"


class Ends(NamedTuple):
    """Of a flow between groups, or of the flow that one cell of a matrix makes."""

    name: str
    senders: Nodes
    receivers: Nodes
    share: float = 1.0
    """Of what its entry offers."""

    @property
    def first_pair(self) -> tuple[str, str]:
        for sender in self.senders[:2]:
            for receiver in self.receivers[:2]:
                if sender != receiver:
                    return sender, receiver
        raise ValueError(f"{self.senders[0]} is its only sender and its only receiver")


class NodeGroups:
    def __init__(self, nodes: Collection[str]) -> None:
        self._nodes = nodes
        self._groups: dict[str, Nodes] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._groups

    def add(self, groups: Mapping[str, Iterable[str]]) -> None:
        for name, members in groups.items():
            if name in self._nodes or name in self._groups:
                raise ValueError(f"{name} is the name of a group, and of a node or another group too")
            self._groups[name] = self.nodes(members)

    def nodes(self, names: Iterable[str]) -> Nodes:
        """Return each node once, in the order in which it is named first."""
        return tuple(dict.fromkeys(node for name in names for node in self._nodes_of(name)))

    def _nodes_of(self, name: str) -> Iterator[str]:
        if name in self._nodes:
            yield name
        elif name in self._groups:
            yield from self._groups[name]
        elif match := _RANGE.fullmatch(name):
            prefix, first, last = match.groups()
            if int(first) > int(last):
                raise ValueError(f"the range {name} runs backwards")
            for number in range(int(first), int(last) + 1):
                yield from self._nodes_of(f"{prefix}{number:0{len(first)}}")
        else:
            close = difflib.get_close_matches(name.lower(), self._groups, n=1)
            hint = f"did you mean {close[0]}?" if close else "write several as [h1, h2] or as h1..h8"
            raise ValueError(f"{name!r} is neither a node on a link nor a group ({hint})")

    def ends_of(self, flow: FlowEntry) -> list[Ends]:
        """It is empty for a flow between two nodes."""
        if flow.matrix:
            flow.refuse(
                dict.fromkeys(("path", "paths", "source", "to", "senders", "receivers"), _MATRIX_HAS_ENDS)
            )
            total = flow.matrix.total
            cells = zip(flow.names, flow.matrix.amounts.items(), strict=True)
            return [
                Ends(name, self.nodes([row]), self.nodes([column]), amount / total)
                for name, ((row, column), amount) in cells
            ]
        if flow.source and flow.source in self._groups:
            raise ValueError(
                f"from takes one node, and {flow.source} is a group: write senders: {flow.source}"
            )
        if isinstance(flow.to, str) and flow.to in self._groups:
            raise ValueError(
                f"to takes one node, and {flow.to} is a group: write receivers: {flow.to} for transfers, "
                f"or to: [{flow.to}] for multicast"
            )
        if not (flow.senders or flow.receivers):
            return []
        has_one_of_each = bool(flow.senders) != bool(flow.source) and bool(flow.receivers) != bool(flow.to)
        if not (flow.is_routed and has_one_of_each):
            raise ValueError("give either senders or from, either receivers or to, and no path")
        if isinstance(flow.to, tuple):
            raise ValueError("a list in to is for multicast, which has one sender. Transfers take receivers.")
        senders = self.nodes(flow.senders or [flow.source or ""])
        return [Ends(flow.name, senders, self.nodes(flow.receivers or [flow.to or ""]))]
