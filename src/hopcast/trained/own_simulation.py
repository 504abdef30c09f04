"""The features of a model that takes calibrated equipment as its simulation."""

from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards


def with_equipment(features: Features, equipment: str | None) -> Features:
    """`equipment` is the text of an equipment file. Without one, the features stay as they are."""
    if equipment is None:
        return features
    from hopcast.features.equipped_simulation import on_equipment  # it loads the engine

    return on_equipment(features, equipment)


def shards_with_equipment(shards: Shards, equipment: str | None) -> Shards:
    """These stay in memory, so that each network is simulated once."""
    return shards if equipment is None else Shards.of(*(with_equipment(each, equipment) for each in shards))
