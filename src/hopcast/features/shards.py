"""Feature tables that are read a shard at a time, so that a data set need not fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from pathlib import Path

import pandas as pd

from hopcast.features.tables import NODE_FEATURES, Features
from hopcast.files import StrPath


@dataclass(frozen=True)
class Shard:
    networks: list[str]
    sources: dict[str, str]
    _read: Callable[[], Features]

    def load(self) -> Features:
        return self._read().select(self.networks)


@dataclass(frozen=True)
class Shards:
    shards: list[Shard]

    @classmethod
    def of(cls, *features: Features) -> "Shards":
        return cls([Shard(each.networks, each.sources, partial(replace, each)) for each in features])

    @classmethod
    def at(cls, paths: Iterable[StrPath]) -> "Shards":
        """Each folder among `paths` is a shard, with its tables in the order that `Features.read` takes."""
        shards = []
        for _, group in groupby(paths, lambda path: Path(path).parent):
            tables = list(group)
            nodes = NODE_FEATURES.read(tables[2])
            sources = {key: nodes.attrs[key] for key in ("labels", "simulation")}
            shards.append(Shard(list(nodes["network"].unique()), sources, partial(Features.read, tables)))
        return cls(shards)

    @property
    def networks(self) -> list[str]:
        return [name for shard in self.shards for name in shard.networks]

    @property
    def sources(self) -> dict[str, str]:
        """Where the `labels` and the `simulation` came from."""
        return {
            key: " and ".join(dict.fromkeys(shard.sources[key] for shard in self.shards))
            for key in ("labels", "simulation")
        }

    def select(self, networks: Iterable[str]) -> "Shards":
        wanted = set(networks)
        kept = (replace(each, networks=[n for n in each.networks if n in wanted]) for each in self.shards)
        return Shards([shard for shard in kept if shard.networks])

    def __iter__(self) -> Iterator[Features]:
        return (shard.load() for shard in self.shards)

    def flows(self) -> pd.DataFrame:
        return pd.concat([features.flows for features in self], ignore_index=True)
