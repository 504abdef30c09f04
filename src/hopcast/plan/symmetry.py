"""Failures that differ only in the names of the nodes, as most of a fabric's do.

The nodes of each case are numbered by their places in it, with colour refinement. Two failures are alike only
if their cases then agree in every node and every link, which proves that one is the other renamed. A poor
numbering can miss a symmetry, but cannot invent one.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from hopcast.base.arrays import Ints
from hopcast.network.model import Network
from hopcast.network.what_if import Failure, link_failures

# A link's mark is the product of two random numbers below this, so that sums of marks are exact as floats.
_MARK_RANGE = 1 << 17
_SUM_RANGE = 1 << 48


def _numbered(keys: Iterable[Hashable]) -> Ints:
    """Give equal keys the same number."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _node_kinds(network: Network) -> Ints:
    """Only nodes with the same keys and the same part in every flow may change places."""
    parts = defaultdict(list)
    for index, flow in enumerate(network.flows):
        stated = () if flow.is_routed else ([node] for node in flow.path)
        for part, nodes in enumerate([flow.senders, flow.receivers, *stated]):
            for node in nodes:
                parts[node].append((index, part))
    return _numbered((replace(node, name=""), *parts[node.name]) for node in network.nodes)


def _link_kinds(network: Network, link_doubts: Sequence[str]) -> Ints:
    """A link's kind includes that of its way back, which acknowledgements take."""
    links = network.links
    unnamed = (replace(link, source="", target="", number=1, groups=()) for link in links)
    kinds = dict(
        zip((link.key for link in links), _numbered(zip(unnamed, link_doubts, strict=True)), strict=True)
    )
    return _numbered((kinds[link.key], kinds.get((link.target, link.source, link.number))) for link in links)


class _Forms:
    """Writes down each case of one network without its names."""

    def __init__(self, network: Network, link_doubts: Sequence[str]) -> None:
        self._nodes = {node.name: number for number, node in enumerate(network.nodes)}
        self._node_kinds = _node_kinds(network)
        self._link_kinds = _link_kinds(network, link_doubts)
        self._sources, self._targets, self._link_numbers = np.array(
            [(self._nodes[link.source], self._nodes[link.target], link.number) for link in network.links]
        ).T
        rng = np.random.default_rng(0)
        self._node_marks = rng.integers(1, _MARK_RANGE, len(network.nodes))
        self._link_marks = rng.integers(1, _MARK_RANGE, 2 * len(network.links))

    def _split(self, colours: Ints, of_neighbours: Ints, link_kinds: Ints) -> Ints:
        """Return colours that also tell nodes apart by their links, and by a number of each neighbour."""
        marks = self._node_marks[of_neighbours[self._targets]] * self._link_marks[link_kinds]
        sums = np.bincount(self._sources, marks, len(colours)).astype(np.int64)
        return np.unique(colours * _SUM_RANGE + sums, return_inverse=True)[1]

    def _numbers(self, node_kinds: Ints, link_kinds: Ints) -> Ints:
        """Number the nodes. Where several are alike but for their neighbours, one of them is singled out."""
        colours = node_kinds
        while True:
            colours = np.unique(colours, return_inverse=True)[1]
            while (finer := self._split(colours, colours, link_kinds)).max() > colours.max():
                colours = finer
            twins = self._split(colours, np.arange(len(colours)), link_kinds)
            if twins.max() == colours.max():  # nodes of one colour have the very same neighbours
                return np.argsort(np.argsort(colours, kind="stable"))
            sets_of_twins = np.bincount(colours[np.unique(twins, return_index=True)[1]])
            chosen = np.argmax(colours == np.argmax(sets_of_twins > 1))
            colours = 2 * colours
            colours[chosen] += 1

    def of(self, failure: Failure) -> tuple[Hashable, Ints]:
        """Return all nodes and links of the case in an order of their own, and the links' indices in it."""
        node_kinds = 2 * self._node_kinds
        if failure.kind == "node":
            node_kinds[self._nodes[failure.name]] += 1
        link_kinds = 2 * self._link_kinds
        link_kinds[list(failure.links)] += 1
        numbers = self._numbers(node_kinds, link_kinds)
        links = np.array([link_kinds, numbers[self._targets], numbers[self._sources]], np.int32)
        order = np.lexsort((self._link_numbers, *links))
        return (failure.kind, node_kinds[np.argsort(numbers)].tobytes(), links[:, order].tobytes()), order


@dataclass(frozen=True)
class Symmetry:
    copies: dict[Failure, dict[Failure, Ints]]
    """For each failure that is worked out, those that it stands for, with itself first.

    Each has, for every link of the first, the link that takes its place.
    """
    cables: list[Failure]
    """The sets of links that take each other's places, in both directions. Each is named after its first."""

    @classmethod
    def none(cls, network: Network, failures: Sequence[Failure]) -> "Symmetry":
        same = np.arange(len(network.links))
        return cls({failure: {failure: same} for failure in failures}, link_failures(network))

    @classmethod
    def of(cls, network: Network, failures: Sequence[Failure], link_doubts: Sequence[str]) -> "Symmetry":
        forms = _Forms(network, link_doubts)
        firsts: dict[Hashable, tuple[Failure, Ints]] = {}
        copies: dict[Failure, dict[Failure, Ints]] = defaultdict(dict)
        cables = link_failures(network)
        sets = np.empty(len(network.links), np.int64)
        for number, cable in enumerate(cables):
            sets[list(cable.links)] = number
        for failure in failures:
            form, order = forms.of(failure)
            first, places = firsts.setdefault(form, (failure, np.argsort(order)))
            links = copies[first][failure] = order[places].astype(np.int32)
            if (sets != sets[links]).any():
                joins = csr_array((np.ones(len(sets)), (sets, sets[links])), (len(cables), len(cables)))
                sets = connected_components(joins, directed=False)[1][sets]
        names = {sets[min(cable.links)]: cable.name for cable in reversed(cables)}
        joined = [
            Failure(names[own], frozenset(np.flatnonzero(sets == own).tolist())) for own in sorted(names)
        ]
        return cls(dict(copies), joined)

    def count(self, failure: Failure) -> int:
        """Return how many cases one that is worked out stands for."""
        return len(self.copies[failure])
