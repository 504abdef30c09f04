"""Permutation importance: how much the held-out MAPE rises when a group of inputs is shuffled."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hopcast.base.error_measures import mape_percent
from hopcast.base.errors import HopcastError
from hopcast.base.seeds import stream
from hopcast.config.importance import Importance
from hopcast.features.feature_tables import Features
from hopcast.features.labels import usable_labels
from hopcast.models.graph import Graph
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.model_file import TrainedModel


def permuted(graphs: Sequence[Graph], columns: Sequence[int], rng: np.random.Generator) -> list[Graph]:
    """Shuffle some inputs, as one, among the nodes that have the same ones."""
    x = np.vstack([graph.x for graph in graphs])
    patterns, pattern_of = np.unique(np.isnan(x[:, columns]), axis=0, return_inverse=True)
    for number in np.flatnonzero(~patterns.all(axis=1)):
        nodes = np.flatnonzero(pattern_of == number)
        x[nodes[:, None], columns] = x[rng.permutation(nodes)[:, None], columns]
    parts = np.split(x, np.cumsum([len(graph.x) for graph in graphs])[:-1])
    return [replace(graph, x=part) for graph, part in zip(graphs, parts, strict=True)]


def permutation_importance(trained: TrainedModel, test: Features, settings: Importance) -> pd.DataFrame:
    """A row per group of inputs and repeat. The loss has no MAPE, so it is not scored."""
    predictor = GraphPredictor(trained)
    graphs = predictor.graphs(test)
    actual = usable_labels(test.flows, trained.header.targets)
    actual[:, [target == "loss" for target in trained.header.targets]] = np.nan
    known = ~np.isnan(actual)
    if not known.any():
        raise HopcastError(
            f"{predictor.settings.name} has no held-out label of a time to measure importance on"
        )

    def score(inputs: Sequence[Graph]) -> float:
        return mape_percent(actual[known], predictor.predict(inputs)[known])

    unpermuted = score(graphs)
    pools = [[graph] for graph in graphs] if settings.within_network else [graphs]
    rows = []
    for group in dict.fromkeys(feature.group for feature in predictor.inputs):
        columns = [column for column, feature in enumerate(predictor.inputs) if feature.group == group]
        rng = stream(settings.seed, "permutation", trained.header.seed, group)
        for repeat in range(settings.repeats):
            mape = score([graph for pool in pools for graph in permuted(pool, columns, rng)])
            rows.append((trained.header.seed, group, repeat, mape, mape - unpermuted))
    return pd.DataFrame(rows, columns=["seed", "input", "repeat", "mape_percent", "mape_rise_points"]).assign(
        model=predictor.settings.name, labels=test.sources["labels"]
    )
