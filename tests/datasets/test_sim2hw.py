"""Our tables and metrics against what Sim2HW's authors published."""

import numpy as np
import pandas as pd
import pytest
from support import joined

from hopcast.base.error_measures import mape_percent, mdape_percent
from hopcast.datasets.hvnet import HVNET_NETWORKS
from hopcast.datasets.sim2hw_files import read_published, read_published_hvnet
from hopcast.network.network_tables import LEFT_OUT, read_networks
from hopcast.report.general.dataset_summary import correlations, dataset_metrics
from hopcast.tables.statistics import SIM2HW_LATENCIES, short_name


@pytest.fixture(scope="module")
def tables(sim2hw_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    files = {name: folder / f"{name}.parquet" for name in ("networks", "labels", "distribution", "gamma")}
    read_published_hvnet(sim2hw_data, HVNET_NETWORKS).write(files)
    return folder


@pytest.fixture(scope="module")
def hvnet(sim2hw_data, tables):
    simulation, labels = (read_published(sim2hw_data, origin).statistics for origin in ("omnet", "hvnet"))
    return joined(read_networks(tables), simulation, labels, 1e9)


def test_every_network_is_there_or_listed(hvnet, tables):
    assert (len(hvnet.networks), len(hvnet.flows)) == (97, 3420)
    assert list(LEFT_OUT.read(tables / "left_out.parquet")["network"]) == ["nw-33", "nw-78", "nw-79"]
    first = hvnet.flows.iloc[0]
    assert (first["network"], first["flow"], first["hops"], first["rate_bps"]) == ("nw-0", "f0", 3, 1e6)
    assert [first["min_s"], first["sim_min_s"]] == pytest.approx([49.425e-6, 10.158e-6])
    assert [first["gamma_shape"], first["gamma_scale_s"]] == pytest.approx([0.995414, 0.003066596])


def test_metrics_of_the_authors_predictions(sim2hw_data):
    theirs = pd.read_csv(sim2hw_data / "gnn/results/rel_errs.csv")
    assert round(mape_percent(theirs["label"], theirs["prediction"]), 2) == 27.16
    assert round(mdape_percent(theirs["label"], theirs["prediction"]), 2) == 19.80


def test_correlations_equal_the_authors(sim2hw_data, hvnet):
    theirs, ours = (
        pd.read_csv(sim2hw_data / "latency-analysis/results/latency-corrcoefs.csv"),
        correlations(hvnet),
    )
    assert list(ours["network"]) == [f"nw-{number}" for number in theirs["topo_num"]]
    theirs = theirs.mask(theirs < 1e-14)  # rounding noise, where the simulation is constant and r undefined
    for name in SIM2HW_LATENCIES:
        np.testing.assert_allclose(ours[name], theirs[short_name(name)], atol=1e-12, rtol=0)
    assert ours.set_index("network")["signed_mean_s"]["nw-12"] == pytest.approx(-0.1966, abs=1e-4)


def test_dataset_metrics_equal_table_2(hvnet):
    outliers = {f"nw-{number}" for number in (3, 16, 29, 41, 62, 64, 95, 99)}
    table = dataset_metrics(hvnet.select(set(hvnet.networks) - outliers))
    table = table[~table["metric"].str.startswith("Egress")]
    assert table["min"].round(2).tolist() == [8, 19, 2, 1, 0.11]
    assert table["max"].round().tolist() == [15, 59, 9, 831, 87]
    assert (table["networks"][0], table["flows"][0]) == (89, 3191)


def test_the_published_distribution(sim2hw_data):
    curve = read_published(sim2hw_data, "hvnet").distribution
    assert curve[["quantile", "latency_s"]].iloc[[0, -1]].to_numpy() == pytest.approx(
        np.array([[0, 14e-6], [1, 515e-6]])
    )
