"""Files as earlier releases stored them. The fixtures are never rewritten."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from support import ROOT, held_out_rows

from hopcast import api
from hopcast.answers.forecast_table import FORECAST
from hopcast.bounds.bounds_table import BOUNDS
from hopcast.config.load import load_config
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.features.feature_tables import Features
from hopcast.formats.equipment_file import equipment_text, parse_equipment, read_equipment
from hopcast.formats.readers import read_cases
from hopcast.measure.measurement_tables import MEASUREMENT
from hopcast.models.graph import Input
from hopcast.models.queue import mhnet_plus, queue_graph
from hopcast.network.network_tables import LEFT_OUT, read_networks
from hopcast.plan.tables import BREAKS, LINK_LOADS
from hopcast.tables.histogram_table import HISTOGRAMS
from hopcast.tables.latency_tables import DISTRIBUTION, FLOW_STATISTICS
from hopcast.trained.model_file import TrainedModel
from hopcast.training.splits import SPLIT

STORED = ROOT / "tests" / "fixtures" / "format-1"


def test_the_network_file_means_what_its_stored_tables_say():
    """But a shaper's wait counts where a file states traffic, and these tables lack that column."""
    (case,) = read_cases(STORED / "network.yaml")
    *others, backup = case.network.flows
    assert backup.shaper.counts_wait
    as_stored = replace(backup, shaper=replace(backup.shaper, counts_wait=False))
    assert [replace(case.network, flows=(*others, as_stored))] == read_networks(STORED)


def test_gates_and_multicast_mean_what_their_stored_tables_say():
    (case,) = read_cases(STORED / "gated.yaml")
    assert [case.network] == read_networks(STORED / "gated")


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
def test_a_model_predicts_what_it_did(kind, tmp_path):
    for part in ("flow", "link", "node"):
        shutil.copy(STORED / f"{part}_features.parquet", tmp_path / f"{part}s.parquet")
    features = Features.read(tmp_path)
    model, split = TrainedModel.load(STORED / f"{kind}.safetensors"), SPLIT.read(STORED / "split.parquet")
    stored = PREDICTIONS.read(STORED / "predictions.parquet").query("model == @kind")
    np.testing.assert_allclose(
        held_out_rows(model, features, split)["predicted"], stored["predicted"], rtol=1e-4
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


def test_a_model_of_format_2_forecasts_what_it_did():
    folder, columns = STORED.with_name("format-2"), ["mean_s", "p50_s", "upper_p50_s"]
    forecast = api.predict(STORED / "fast-links.yaml", model=folder / "hopcast.safetensors", duration_s=1)
    stored = FORECAST.read(folder / "fast-links.forecast.parquet")
    np.testing.assert_allclose(forecast[columns], stored[columns], rtol=1e-4, equal_nan=False)


@pytest.mark.parametrize(("kind", "detail"), [("hopcast", "flows"), ("mhnet-plus", "queues")])
def test_a_model_of_format_1_gets_its_recipe_from_its_card(kind, detail, tmp_path):
    model = TrainedModel.load(STORED / f"{kind}.safetensors")
    assert model.header.recipe.detail == detail and not model.header.recipe.lengthens_short_runs
    model.save(tmp_path / "again")
    assert TrainedModel.load(tmp_path / "again").header == model.header


def test_a_stored_model_keeps_its_inputs_when_its_kind_gains_one(monkeypatch):
    before = api.predict(STORED / "slow-links.yaml", duration_s=1)
    place = mhnet_plus.INPUTS.index(queue_graph.TRAFFIC_MODEL[1])
    gained = [
        *mhnet_plus.INPUTS[:place],
        Input("flow.is_tcp", "traffic model", None),
        *mhnet_plus.INPUTS[place:],
    ]
    monkeypatch.setattr(mhnet_plus, "INPUTS", gained)
    pd.testing.assert_frame_equal(api.predict(STORED / "slow-links.yaml", duration_s=1), before)


def test_the_equipment_file_opens_whole():
    calibration = read_equipment(STORED / "equipment.yaml")
    device = calibration.equipment.devices["default"]
    assert (device.delay_s, device.burst_s) == pytest.approx((682.4e-9, 200.9e-6))
    assert not calibration.is_edited and calibration.evidence.errors["p99_s"].held_out == 8
    assert parse_equipment(equipment_text(calibration)) == calibration


@pytest.mark.parametrize("table", [LINK_LOADS, BREAKS], ids=lambda t: t.name)
def test_a_plans_table_opens_whole(table):
    stored = pd.read_parquet(STORED / f"{table.name}.parquet")
    pd.testing.assert_frame_equal(table.read(STORED / f"{table.name}.parquet")[stored.columns], stored)


def test_the_network_file_with_routing_keys_gives_its_stored_plan():
    table = api.plan(STORED / "routed.yaml", groups=True)
    stored = LINK_LOADS.read(STORED / "link_loads.parquet")
    pd.testing.assert_frame_equal(table[stored.columns], stored)
