"""One fold of a split, with the features of its networks."""

from dataclasses import dataclass

import pandas as pd

from hopcast.base.errors import HopcastError, some
from hopcast.features.shards import Shards
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.own_simulation import shards_with_equipment
from hopcast.training.splits import draw_subset, networks_in


@dataclass(frozen=True)
class Fold:
    shards: Shards
    split: pd.DataFrame
    number: int | None = 0
    """None for a training on all the split's networks, which holds none out."""
    subset_size: int | None = None
    """At a point of a learning curve, it offers only this many of its training networks."""
    subset_seed: int = 0

    def training(self, equipment: str | None = None) -> Shards:
        networks = networks_in(self.split, "train", self.number or 0)
        if self.number is None:
            networks += networks_in(self.split, "test", 0)
        if self.subset_size:
            networks = draw_subset(networks, self.subset_size, self.subset_seed)
        return shards_with_equipment(self.shards.select(networks), equipment)

    def held_out(self, trained: TrainedModel) -> Shards:
        """The test networks. A model that learnt from one of them is refused."""
        networks = networks_in(self.split, "test", self.number or 0)
        seen = set(trained.header.seen_networks)
        if leaked := [name for name in networks if name in seen]:
            name = trained.header.settings.name
            raise HopcastError(f"{name} learnt from {some(leaked)}, so it cannot be tested there")
        return shards_with_equipment(self.shards.select(networks), trained.header.equipment)
