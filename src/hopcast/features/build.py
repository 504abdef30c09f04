"""From networks to what a model sees of them. Training and prediction both come through here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import assert_never

import pandas as pd

from hopcast.config.recipe import Recipe
from hopcast.features.describe import describe
from hopcast.features.feature_tables import Features
from hopcast.network.model import Network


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
    return replace(features, recipe=recipe)
