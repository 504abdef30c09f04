"""Files as releases 0.1.0 and 0.2.0 stored them. The fixtures are never rewritten."""

import numpy as np
import pandas as pd
import pytest
import yaml
from support import ROOT

from hopcast import api
from hopcast.bounds.table import BOUNDS
from hopcast.config.load import load_config
from hopcast.features.shards import Shards
from hopcast.features.tables import Features
from hopcast.histogram_table import HISTOGRAMS
from hopcast.latency_tables import DISTRIBUTION, FLOW_STATISTICS
from hopcast.learning.model_file import TrainedModel
from hopcast.learning.predictions import PREDICTIONS
from hopcast.learning.runs import predict_held_out
from hopcast.learning.splits import SPLIT
from hopcast.measure.tabulate import MEASUREMENT
from hopcast.network.sources import read_cases
from hopcast.network.tables import LEFT_OUT, read_networks
from hopcast.predict.table import FORECAST

STORED = ROOT / "tests" / "fixtures" / "format-1"


def test_the_network_file_means_what_its_stored_tables_say():
    assert [case.network for case in read_cases(STORED / "network.yaml")] == read_networks(STORED)


def test_the_config_loads():
    (study,) = load_config(yaml.safe_load((STORED / "config.yaml").read_bytes())).studies
    assert study.experiment("paper-split").model("gatv2").operator == "gatv2"


@pytest.mark.parametrize(
    "table", [BOUNDS, DISTRIBUTION, FLOW_STATISTICS, HISTOGRAMS, LEFT_OUT, MEASUREMENT], ids=lambda t: t.name
)
def test_a_table_opens_whole(table):
    stored = pd.read_parquet(STORED / f"{table.name}.parquet")
    pd.testing.assert_frame_equal(table.read(STORED / f"{table.name}.parquet")[stored.columns], stored)


@pytest.mark.parametrize("kind", ["sim2hw", "nc-gnn", "hop-count", "scaled-simulation"])
def test_a_model_predicts_what_it_did(kind):
    features = Features.read(STORED / f"{part}_features.parquet" for part in ("flow", "link", "node"))
    model, split = TrainedModel.load(STORED / f"{kind}.safetensors"), SPLIT.read(STORED / "split.parquet")
    stored = PREDICTIONS.read(STORED / "predictions.parquet").query("model == @kind")
    np.testing.assert_allclose(
        predict_held_out(model, Shards.of(features), split, 0)["predicted"], stored["predicted"], rtol=1e-4
    )


def test_the_config_with_searches_parts_and_exports_loads():
    config = load_config(yaml.safe_load((STORED / "config-0.2.yaml").read_bytes()))
    assert config.study("bnnet").exported["mhnet"].model == "mhnet-plus"
    assert config.study("example").searches == [("tuned", "hopcast", 0)]


@pytest.mark.parametrize("network", ["fast-links", "slow-links"])
def test_an_exported_model_forecasts_what_it_did(network):
    stored = FORECAST.read(STORED / f"{network}.forecast.parquet")
    columns = ["mean_s", "p50_s", "upper_p50_s"]
    forecast = api.predict(STORED / f"{network}.yaml", duration_s=1)
    np.testing.assert_allclose(forecast[columns], stored[columns], rtol=1e-4, equal_nan=False)
