"""A network as a graph model sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hopcast.base.arrays import Floats, Ints


@dataclass(frozen=True)
class Input:
    """One column of a graph's node features."""

    name: str
    group: str
    """Inputs of one group are permuted together."""
    unit: float | None
    """The model's unit, in SI units. None for what is not scaled: a category, or a term of a formula."""
    is_optional: bool = False
    """Whether a data set may lack it."""


@dataclass(frozen=True)
class Graph:
    x: Floats
    """[nodes, inputs], in SI units; NaN where a node does not have an input."""
    edges: Ints
    """[2, edges]: from, to."""
    flow_nodes: Ints
    """The node of each flow, in the order of the flow table."""


def node_features(inputs: Sequence[Input], blocks: Sequence[tuple[int, Mapping[str, Floats]]]) -> Floats:
    """A graph's `x`, from each sort of node's number and its values by the inputs' names."""
    parts = []
    for count, values in blocks:
        rows = np.full((count, len(inputs)), np.nan)
        for column, feature in enumerate(inputs):
            rows[:, column] = values.get(feature.name, np.nan)
        parts.append(rows)
    return np.vstack(parts)
