"""Training examples, streamed from shards: a few shards are in memory at a time, and are mixed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from hopcast.config.models import NeuralSettings
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shard, Shards
from hopcast.learning.graphs import Batch, build_graphs
from hopcast.learning.scaling import Scaling
from hopcast.models.interface import Floats, Graph
from hopcast.seeds import stream

OPEN_SHARDS = 6
# An example is named by its shard and its place there.
Places = list[tuple[int, int]]


def plan(shards: Shards, batch_size: int, seed: int) -> Iterator[Places]:
    """Batches without end, each network once in a pass. It reads no shard, so skipping ahead is cheap."""
    shard_rng, rng = stream(seed, "shards"), stream(seed, "batches")
    while True:
        order = shard_rng.permutation(len(shards.shards)).tolist()
        for first in range(0, len(order), OPEN_SHARDS):
            group = sorted(order[first : first + OPEN_SHARDS])
            places = [(shard, i) for shard in group for i in range(len(shards.shards[shard].networks))]
            mixed = [places[i] for i in rng.permutation(len(places))]
            yield from (mixed[i : i + batch_size] for i in range(0, len(mixed), batch_size))


@dataclass(frozen=True)
class Reader:
    settings: NeuralSettings
    targets: Sequence[str]
    """The model's outputs."""
    taught: Sequence[str]
    """Those whose labels it may see."""

    def read(self, shard: Shard) -> tuple[list[Graph], Floats]:
        features = shard.load()
        labels = usable_labels(features.flows, self.targets)
        labels[:, [target not in self.taught for target in self.targets]] = np.nan
        return build_graphs(features, self.settings), labels


class Examples:
    def __init__(
        self, shards: Shards, reader: Reader, input_scaling: Scaling, target_scaling: Scaling
    ) -> None:
        self._shards, self._reader = shards, reader
        self._input_scaling, self._target_scaling = input_scaling, target_scaling
        self._open = lru_cache(OPEN_SHARDS)(self._scaled)

    def _scaled(self, shard: int) -> list[tuple[Batch, Tensor]]:
        graphs, labels = self._reader.read(self._shards.shards[shard])
        answers = torch.tensor(self._target_scaling.apply(labels), dtype=torch.float32)
        batches = [Batch.of(graph, self._input_scaling) for graph in graphs]
        return list(zip(batches, answers.split([len(graph.flow_nodes) for graph in graphs]), strict=True))

    def batch(self, places: Places) -> tuple[Batch, Tensor]:
        graphs, labels = zip(*(self._open(shard)[place] for shard, place in places), strict=True)
        return Batch.join(graphs), torch.cat(labels)
