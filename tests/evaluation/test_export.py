import numpy as np
import pandas as pd
import pytest
from support import fitted

from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.splits import Split
from hopcast.config.study import Export
from hopcast.evaluation.evaluate import evaluate
from hopcast.evaluation.export import Record, export
from hopcast.features.shards import Shards
from hopcast.report.model_card import write_card
from hopcast.training.splits import split_networks


@pytest.mark.parametrize("seeds", [1, 3])
def test_an_export_is_calibrated_by_network_on_its_own_seed_and_its_card_names_the_seeds(
    queue_features, tmp_path, seeds
):
    shards, split = Shards.of(queue_features), split_networks(queue_features.networks, {}, Split())
    model = fitted(shards, split, MhNet(kind="mhnet", epochs=1, networks_per_epoch=2), ["mean_s"], 0)
    # One large network is predicted well, and the others are 1.1 to 2 times slower than predicted.
    networks = np.repeat(np.arange(11), [1000] + [1] * 10)
    first = pd.DataFrame({"network": networks.astype(str), "actual": 1 + networks / 10}).assign(
        experiment="e", model="mhnet", seed=0, flow=np.arange(len(networks)), target="mean_s", predicted=1.0
    )
    rows = pd.concat([first, *(first.assign(seed=seed, predicted=0.5) for seed in range(1, seeds))])
    everything = pd.concat([rows, first.assign(model="queueing", predicted=9.0)])
    everything.attrs["labels"] = "test"
    record = Record(evaluate(everything, ["queueing"]), rows)
    header = export("m", Export(experiment="e", model="mhnet"), model, shards, record).header
    assert np.exp(np.exp(header.intervals.up[0])) == pytest.approx([2])
    write_card(header, tmp_path / "card.md")
    card = (tmp_path / "card.md").read_text(encoding="utf-8")
    assert f"| 11 | {seeds} |" in card and ("leaves out the training's own variance" in card) == (seeds == 1)
