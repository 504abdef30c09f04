"""Explanations of a model that has a loss among its targets, or more outputs than targets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import fitted

from hopcast.config.importance import Importance, Interpretation
from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.splits import Split
from hopcast.evaluation.importance import permutation_importance
from hopcast.evaluation.interpretation import interpret
from hopcast.features.shards import Shards
from hopcast.report.mhnet.mhnet_tables import interpretation_table
from hopcast.tables.statistics import MHNET_TARGETS
from hopcast.training.splits import split_networks

READING = Interpretation(networks=1, flows=5)


def trained(features, targets=MHNET_TARGETS, start=None, **settings):
    split = split_networks(features.networks, {}, Split())
    quick = MhNet(kind="mhnet", epochs=1, networks_per_epoch=2, iterations=2, **settings)
    return fitted(features, split, quick, targets, 0, start=start)


@pytest.fixture(scope="module")
def model(queue_features):
    return trained(queue_features)


def test_gradients_keep_their_targets_after_fine_tuning_on_fewer(model, queue_features):
    tuned = trained(queue_features, ["variance_s2"], model, learning_rate=1e-12)
    whole, only = (interpret(each, Shards.of(queue_features), READING) for each in (model, tuned))
    assert set(only["target"]) == {"variance_s2"}
    np.testing.assert_allclose(only["gamma"], whole.query("target == 'variance_s2'")["gamma"], rtol=1e-3)


def test_the_papers_table_of_gradients_is_a_mean_over_seeds(model, queue_features):
    rows = interpret(model, Shards.of(queue_features), READING)
    table = interpretation_table({"on-off": pd.concat([rows, rows.assign(seed=1, iou=0)])})
    np.testing.assert_allclose(table["iou"], rows["iou"] / 2)
    assert set(table["seeds"]) == {2} and table["iou_paper"].tolist()[:2] == [0.80, 0.77]


def test_importance_scores_neither_the_loss_nor_a_clipped_label(model, queue_features):
    network = queue_features.select(["q/0"])
    is_clipped = np.arange(len(network.flows)) < 3

    def importance(clipped_mean_s):
        flows = network.flows.assign(
            loss=0.0,
            clip_s=network.flows["p90_s"].where(is_clipped),
            mean_s=network.flows["mean_s"].mask(is_clipped, clipped_mean_s),
        )
        return permutation_importance(model, replace(network, flows=flows), Importance(repeats=1))

    assert np.isfinite(importance(1e-3)["mape_percent"]).all()
    assert importance(1e-3).equals(importance(1e3))
