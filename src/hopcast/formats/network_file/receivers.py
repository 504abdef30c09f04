"""Where a flow goes: to one receiver, or along a tree to several. A mistake raises a ValueError."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from hopcast.formats.network_file.node_groups import NodeGroups
from hopcast.formats.network_file.not_modelled import REPLICATION
from hopcast.formats.network_file.schema import MAX_RECEIVERS, FlowEntry


def ways_of(entry: FlowEntry, groups: NodeGroups) -> Sequence[Sequence[str]]:
    """Return for each receiver its path, or only its ends if the flow is routed."""
    ends = [end for end in (entry.source, entry.to) if end]
    if len(ends) != (2 if entry.is_routed else 0) or (entry.path and entry.paths):
        raise ValueError(f"give either {'paths, or path' if entry.paths else 'path'}, or from and to")
    if entry.path:
        return [entry.path]
    if entry.paths:
        _check_tree(entry.paths)
        return entry.paths
    assert entry.source
    assert entry.to
    receivers = [entry.to] if isinstance(entry.to, str) else _listed(entry.source, entry.to, groups)
    return [(entry.source, receiver) for receiver in receivers]


def _listed(sender: str, names: Sequence[str], groups: NodeGroups) -> list[str]:
    """A group or a range may hold the sender too, which gets no copy."""
    _check_once(names)
    receivers = [node for node in groups.nodes(names) if node != sender]
    if sender in names or not receivers:
        raise ValueError(f"{sender} is its sender, and cannot be a receiver too")
    if len(receivers) > MAX_RECEIVERS:
        raise ValueError(f"it has {len(receivers):,} receivers, and the limit is {MAX_RECEIVERS:,}")
    return receivers


def _check_once(receivers: Sequence[str]) -> None:
    if doubled := [name for name, count in Counter(receivers).items() if count > 1]:
        raise ValueError(f"the receiver {doubled[0]} is given twice")


def _check_tree(paths: Sequence[Sequence[str]]) -> None:
    sender = paths[0][0]
    if others := [path[0] for path in paths if path[0] != sender]:
        raise ValueError(f"its paths start at {sender} and at {others[0]}, but a stream has one sender")
    if len({path[-1] for path in paths}) < len(set(map(tuple, paths))):
        raise ValueError(f"two of its paths end at the same node, but {REPLICATION}")
    _check_once([path[-1] for path in paths])
    reached_from: dict[str, str] = {}
    for path in paths:
        if len(set(path)) < len(path):
            raise ValueError(f"its path to {path[-1]} passes a node twice")
        for before, node in pairwise(path):
            if reached_from.setdefault(node, before) != before:
                raise ValueError(
                    f"its paths part and meet again at {node}, which they reach from {reached_from[node]} "
                    f"and from {before}. They must form a tree."
                )
