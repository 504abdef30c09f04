"""One fold of a split, with the features of its networks."""

from dataclasses import dataclass

import pandas as pd

from hopcast.features.shards import Shards
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.own_simulation import shards_with_equipment
from hopcast.training.leaks import Digests, refuse_leaks
from hopcast.training.splits import digests_in, draw_subset, networks_in


@dataclass(frozen=True)
class Fold:
    shards: Shards
    split: pd.DataFrame
    number: int | None = 0
    """None for a training on all the split's networks, which holds none out."""
    subset_size: int | None = None
    """At a point of a learning curve, it offers only this many of its training networks."""
    subset_seed: int = 0

    @property
    def training_networks(self) -> list[str]:
        networks = networks_in(self.split, "train", self.number or 0)
        if self.number is None:
            networks += networks_in(self.split, "test", 0)
        return draw_subset(networks, self.subset_size, self.subset_seed) if self.subset_size else networks

    @property
    def digests(self) -> Digests:
        """Those of all the networks that the split uses."""
        return digests_in(self.split, "train", "test")

    def training(self, equipment: str | None = None) -> Shards:
        return shards_with_equipment(self.shards.select(self.training_networks), equipment)

    def held_out(self, trained: TrainedModel) -> Shards:
        """The test networks. A model that learnt from one of them is refused."""
        tested = digests_in(self.split[self.split["fold"] == (self.number or 0)], "test")
        refuse_leaks(trained.header.settings.name, trained.header.seen_digests, tested)
        return shards_with_equipment(self.shards.select(tested), trained.header.equipment)
