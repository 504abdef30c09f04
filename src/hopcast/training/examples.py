"""Training examples, streamed from shards: a few shards are in memory at a time, and are mixed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from hopcast.base.arrays import Floats
from hopcast.base.seeds import stream
from hopcast.features.labels import require_labels, usable_labels
from hopcast.features.shards import Shard, Shards
from hopcast.models.batch import Batch
from hopcast.models.family import GraphFamily
from hopcast.models.graph import Graph, Input
from hopcast.models.scaling import Scaling
from hopcast.trained.inference import build_graphs

OPEN_SHARDS = 6
# An example is named by its shard and its place there.
Places = list[tuple[int, int]]


def plan(shards: Shards, batch_size: int, seed: int) -> Iterator[Places]:
    """Batches without end, each network once in a pass. It reads no shard, so skipping ahead is cheap."""
    shard_rng = stream(seed, "shards")
    rng = stream(seed, "batches")
    while True:
        order = shard_rng.permutation(len(shards.shards)).tolist()
        for first in range(0, len(order), OPEN_SHARDS):
            group = sorted(order[first : first + OPEN_SHARDS])
            places = [(shard, i) for shard in group for i in range(len(shards.shards[shard].networks))]
            mixed = [places[i] for i in rng.permutation(len(places))]
            yield from (mixed[i : i + batch_size] for i in range(0, len(mixed), batch_size))


@dataclass(frozen=True)
class Scalings:
    inputs: Scaling
    targets: Scaling


@dataclass(frozen=True)
class GraphReader:
    """Reads a shard as one model's graphs and labels."""

    family: GraphFamily
    inputs: Sequence[Input]
    targets: Sequence[str]
    """The model's outputs."""
    taught: Sequence[str]
    """Those whose labels it may see."""

    def read(self, shard: Shard) -> tuple[list[Graph], Floats]:
        features = shard.load()
        labels = usable_labels(features.flows, self.targets)
        labels[:, [target not in self.taught for target in self.targets]] = np.nan
        return build_graphs(features, self.family, self.inputs), labels

    def read_all(self, shards: Sequence[Shard]) -> tuple[list[Graph], Floats]:
        graphs, labels = zip(*map(self.read, shards), strict=True)
        return [graph for part in graphs for graph in part], np.vstack(labels)

    def fit_scalings(self, fitting: Shards, seed: int) -> Scalings:
        """The scalings, from as many shards as a training holds at once."""
        chosen = sorted(stream(seed, "scaling").permutation(len(fitting.shards))[:OPEN_SHARDS])
        graphs, labels = self.read_all([fitting.shards[number] for number in chosen])
        require_labels(labels, self.targets)
        return Scalings(
            self.family.input_scaling(np.vstack([graph.x for graph in graphs]), self.inputs),
            self.family.target_scaling(labels, self.targets),
        )


class Examples:
    """Scaled graphs with their labels, of which a few shards stay in memory."""

    def __init__(self, shards: Shards, reader: GraphReader, scalings: Scalings) -> None:
        self._shards = shards
        self._reader = reader
        self._scalings = scalings
        self._open = lru_cache(OPEN_SHARDS)(self._scaled)

    def _scaled(self, shard: int) -> list[tuple[Batch, Tensor]]:
        graphs, labels = self._reader.read(self._shards.shards[shard])
        answers = torch.tensor(self._scalings.targets.apply(labels), dtype=torch.float32)
        batches = [Batch.of(graph, self._scalings.inputs) for graph in graphs]
        return list(zip(batches, answers.split([len(graph.flow_nodes) for graph in graphs]), strict=True))

    def batch(self, places: Places) -> tuple[Batch, Tensor]:
        graphs, labels = zip(*(self._open(shard)[place] for shard, place in places), strict=True)
        return Batch.join(graphs), torch.cat(labels)
