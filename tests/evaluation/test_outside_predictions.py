"""Tables of predictions that outside code made."""

import numpy as np
import pandas as pd
import pytest
from support import fitted, held_out_rows

from hopcast.base.errors import HopcastError
from hopcast.config.models import MODEL
from hopcast.evaluation.outside_predictions import outside_predictions
from hopcast.features.shards import Shards

TARGETS = ["mean_s", "p99_s"]
COLUMNS = ["network", "flow", "target", "predicted"]


@pytest.fixture(scope="module")
def ours(features, split):
    model = fitted(features, split, MODEL.validate_python("hop-count"), TARGETS)
    return held_out_rows(model, features, split)


@pytest.fixture
def scored(features, split, tmp_path):
    def score(table, name="mine.parquet", probes=0, **options):
        if name.endswith("csv"):
            table.to_csv(tmp_path / name, index=False, **options)
        else:
            table.to_parquet(tmp_path / name)
        settings = MODEL.validate_python(
            {"kind": "predictions", "name": "mine", "file": str(tmp_path / name)}
        )
        return outside_predictions(settings, TARGETS, Shards.of(features), split, probes)

    return score


@pytest.mark.parametrize(
    ("name", "options"),
    [("t.parquet", {}), ("t.csv", {}), ("t.csv", {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"})],
    ids=str,
)
def test_a_table_in_any_order_is_scored_as_the_model_that_made_it(scored, ours, name, options):
    rows = scored(ours.assign(actual=1.0).sample(frac=1, random_state=0), name, **options)
    assert set(rows["model"]) == {"mine"} and rows[COLUMNS[:3]].equals(ours[COLUMNS[:3]])
    numbers = ["actual", "predicted", "lower", "upper"]
    np.testing.assert_allclose(rows[numbers], ours[numbers], rtol=1e-12)


def test_seeds_fewer_targets_and_probes(scored, ours):
    means = ours.query("target == 'mean_s'")[COLUMNS].assign(target="Mean")
    table = pd.concat([means.assign(seed=3), means.assign(seed=4, predicted=5 * means["predicted"])])
    assert scored(table).groupby(["seed", "target"]).size().to_dict() == {
        (3, "mean_s"): len(means),
        (4, "mean_s"): len(means),
    }
    first, second = (rows["predicted"] for _, rows in scored(table, probes=3).groupby("seed"))
    assert len(first) == len(means) - 3 * means["network"].nunique()
    np.testing.assert_allclose(first, second)


def test_rows_of_training_networks_are_named_and_not_scored(scored, ours, capsys):
    assert len(scored(pd.concat([ours, ours[:1].assign(network="trained on")]))) == len(ours)
    assert "does not test the network trained on" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[2:], "lacks 2 predictions for held-out flows, such as gen-"),
        (lambda rows: pd.concat([rows, rows[5:].assign(seed=1)]), "lacks 5 predictions .* with seed 1"),
        (lambda rows: pd.concat([rows, rows[:1]]), "/f0/mean_s twice"),
        (lambda rows: pd.concat([rows, rows[:1].assign(flow="x")]), "/x, which no network has"),
        (lambda rows: rows.assign(network="x" + rows["network"]), "and the experiment tests gen-"),
        (lambda rows: rows.assign(predicted=np.inf), "not a finite number"),
        (lambda rows: rows.drop(columns="predicted"), "lacks predicted"),
        (lambda rows: rows.assign(target="p98"), "there is no target 'p98'"),
        (lambda rows: rows.rename(columns={"predicted": "predicted_us"}), "predicted_us in SI units"),
        (lambda rows: rows.assign(weight=1), "unknown column 'weight'"),
    ],
    ids=range(10),
)
def test_a_table_that_does_not_fit_the_split_is_refused(scored, ours, change, message):
    with pytest.raises(HopcastError, match=message):
        scored(change(ours))
