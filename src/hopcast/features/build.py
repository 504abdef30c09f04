"""From networks to what a model sees of them. Training and prediction both come through here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

import pandas as pd

from hopcast.config.recipe import Recipe
from hopcast.features.describe import describe
from hopcast.features.feature_tables import DEFINITIONS, Features
from hopcast.network.model import Network
from hopcast.network.network_tables import as_json


def build(
    networks: Sequence[Network],
    recipe: Recipe,
    statistics: pd.DataFrame | None = None,
    bounds: pd.DataFrame | None = None,
) -> Features:
    """The networks' features, without labels.

    A study passes the simulated `statistics` and the `bounds` that its own jobs made, perhaps with outside
    programs. Without those, the built-in engines run here. They are slow to load, so are imported late.
    """
    if recipe.has_transfers:
        from hopcast.features.transfers import transfer_features

        return transfer_features(networks, recipe, statistics)
    match recipe.detail:
        case "description":
            features = describe(networks)
        case "flows":
            from hopcast.features.flow_simulation import with_flow_statistics

            features = with_flow_statistics(networks, recipe, statistics, bounds)
        case "queues":
            from hopcast.features.queue_simulation import with_queue_statistics

            features = with_queue_statistics(networks, recipe)
        case _:
            assert_never(recipe.detail)
    if recipe.keeps_networks:
        rows = [(network.name, as_json(network)) for network in networks]
        features = replace(features, definitions=pd.DataFrame(rows, columns=DEFINITIONS.columns))
    return replace(features, recipe=recipe)
