"""Generated fabrics: their networks and labels, what models see of them, and which models take them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import ROOT, changed, fitted, held_out_rows

from hopcast.base.errors import HopcastError
from hopcast.config.dataset_settings import ShardName
from hopcast.config.load import load_config
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.config.splits import Split
from hopcast.datasets.fabric_generator import generate_fabric
from hopcast.datasets.fabric_labels import without_unsound
from hopcast.datasets.fabric_parts import FabricPart
from hopcast.evaluation.evaluate import evaluate
from hopcast.features.build import build
from hopcast.features.feature_tables import Features
from hopcast.features.join import with_labels
from hopcast.models.outside import transfer_inputs
from hopcast.network.gates import GateEntry
from hopcast.network.network_tables import read_networks
from hopcast.network.traffic.transfer_sizes import SizeDistribution
from hopcast.pipeline import data_plan, figure_plan, targets
from hopcast.pipeline.planned_job import Job
from hopcast.predict.learnt.model import LearntModel
from hopcast.simulate.builtin import simulate_network, simulate_networks
from hopcast.tables.latency_tables import LABELS
from hopcast.tables.statistics import ANY_TARGETS, TARGETS
from hopcast.tables.transfer_statistics import TRANSFER_STATISTICS
from hopcast.training.splits import split_networks

SMALL = {"leaves": 2, "hosts_per_leaf": 2, "flows": 3, "min_rto_s": 1e-4, "largest_size_bytes": 5e4}
SMALL |= {"networks": 8, "transfers_per_flow": 100, "topologies": ["leaf-spine"]}
PLUGIN = {"kind": "plugin", "file": str(ROOT / "examples/own-model/over_links.py"), "epochs": 3}
EXPERIMENT = {"name": "e", "split": {"train_parts": ["a"]}, "targets": ["completion_p50_s", "slowdown_mean"]}
STUDY = {"name": "s", "dataset": {"kind": "fabrics", "parts": {"a": SMALL}}}
CONFIG = {"studies": [STUDY | {"experiments": [EXPERIMENT | {"models": [PLUGIN]}]}]}
DESCRIBED = Recipe(has_transfers=True)


@pytest.fixture(scope="module")
def study():
    return load_config(CONFIG).studies[0]


@pytest.fixture(scope="module")
def fabrics(study, tmp_path_factory):
    """As the jobs of a study make them, through their files."""
    folder = tmp_path_factory.mktemp("fabrics")
    study.dataset.write_networks(ShardName("a"), [], folder)
    networks = read_networks(folder)
    statistics = simulate_networks(networks, BuiltinSimulation(duration_s=1e-5)).statistics
    features = build(networks, study.recipe("flows", "main"), statistics)
    with_labels(features, LABELS.read(folder / "labels.parquet")).write(folder / "features")
    return Features.read(folder / "features")


def test_every_statistic_of_transfers_is_a_target():
    assert (*TARGETS, *TRANSFER_STATISTICS) == ANY_TARGETS


def test_a_fabric_has_what_its_settings_fix():
    fixed = {"load": 0.6, "oversubscription": 3, "host_rates_bps": [1e10], "hosts_per_leaf": 3, "flows": 2}
    fixed |= {"congestion_controls": ["dctcp"], "ecn_threshold_bytes": 3e4, "incast_share": 1}
    part = FabricPart(**fixed, buffer_bytes=2e5, shared_buffer_share=1)
    leaf_spine, fat_tree = (generate_fabric(part, "a", number) for number in (0, 1))
    assert len(fat_tree.nodes) == 24 + 8 + 8 + 4
    for network in (leaf_spine, fat_tree):
        assert max(network.link_utilisations()) == pytest.approx(0.6)
        ports = [link for link in network.links if link.source == "leaf0"]
        assert sum(link.rate_bps for link in ports if link.target[0] != "h") == pytest.approx(1e10)
        pools = {node.name: node.shared_buffer_bits for node in network.nodes}
        assert (pools["h0"], pools["leaf0"]) == (None, 16e5 * len(ports))
        assert {link.ecn.low for link in network.links} == {24e4}
        assert [flow.transfers.at_once > 1 for flow in network.flows] == [False, True]
    assert generate_fabric(part.model_copy(update={"shards": 7}), "a", 1) == fat_tree


def test_labels_rest_on_enough_transfers_and_are_finite(fabrics):
    flows = fabrics.flows
    assert flows["transfers"].min() >= 100 and "generated" in fabrics.sources["labels"]
    assert (
        flows["slowdown_p99"].notna().equals(flows["transfers"] >= 1000)
        and flows["slowdown_p99"].isna().any()
    )
    unfinished = pd.DataFrame([dict.fromkeys(TRANSFER_STATISTICS, 2.0) | {"slowdown_mean": np.inf}])
    kept = without_unsound(unfinished.assign(transfers=10_000)).iloc[0]
    assert list(kept.index[kept.isna()]) == ["slowdown_mean"]


def test_an_estimate_stands_in_where_the_short_run_had_no_transfer(fabrics):
    silent = fabrics.flows[fabrics.flows["sim_transfers"] == 0]
    assert len(silent)
    assert np.allclose(silent["sim_slowdown_p99"], 1 / (1 - silent["max_link_utilisation"]))


def test_a_plugin_sees_each_link_with_its_true_share_and_no_label(fabrics):
    network = generate_fabric(FabricPart(**SMALL, spines=2), "a", 0)
    inputs = transfer_inputs.graph_inputs(with_simulation=False)
    graph = transfer_inputs.spread_graph(build([network], DESCRIBED), inputs)
    x = pd.DataFrame(graph.x, columns=[each.name for each in inputs])
    source, target = graph.edges
    on_links = np.isin(source, source[target == 0]) & (target != 0)
    names = [network.links[node - len(network.flows)].name for node in target[on_links]]
    shares = dict(zip(names, x["path.share"][source[on_links]], strict=True))
    # Of the twelve pairs of four hosts, three start at h0, and four leave leaf0 over its two spines.
    assert len(shares) == len(network.links)
    assert (shares["h0->leaf0"], shares["leaf0->spine1"]) == pytest.approx((3 / 12, 2 / 12))
    assert x["link.utilisation"].dropna().tolist() == pytest.approx(network.link_utilisations())
    rows = transfer_inputs.flow_rows(build([network], DESCRIBED), transfer_inputs.row_inputs(False))
    assert rows.x[0, 1] == pytest.approx(x["flow.summed_utilisation"][0] / x["flow.mean_hops"][0])
    assert not {"path", "transfers", *TRANSFER_STATISTICS} & set(fabrics.without_labels().flows)


@pytest.mark.parametrize("size_bytes", [500, 40_000, 400_000])
def test_the_idle_time_is_near_that_of_the_engine(size_bytes):
    network = generate_fabric(
        FabricPart(**SMALL, link_delay_s=5e-6, buffer_bytes=1e7, ecn_threshold_bytes=1e7), "a", 0
    )
    flow = network.flows[0]
    sizes = SizeDistribution.of_shares([(8 * size_bytes, 1)])
    alone = replace(
        flow.transfers, sizes=sizes, offered_bps=8 * size_bytes, senders=("h0",), receivers=("h3",)
    )
    network = replace(network, flows=(replace(flow, traffic=alone),))
    simulated_s = simulate_network(network, BuiltinSimulation(duration_s=5)).statistics["completion_p50_s"]
    assert build([network], DESCRIBED).flows["idle_mean_s"][0] == pytest.approx(simulated_s[0], rel=0.05)


def test_a_plugin_and_the_baselines_are_scored_together(study, fabrics, tmp_path):
    (experiment,) = study.experiments
    split = split_networks(fabrics.networks, {}, Split(test_share=0.25))
    models = [fitted(fabrics, split, model, experiment.targets) for model in experiment.models]
    rows = pd.concat([held_out_rows(model, fabrics, split) for model in models]).assign(experiment="e")
    rows.attrs["labels"] = "generated"
    assert rows.loc[rows["target"] == "slowdown_mean", "predicted"].between(0.5, 10).all()
    errors = evaluate(rows, experiment.baselines).query("target == 'all'").set_index("model")["mape_percent"]
    assert list(errors.index) == ["plugin", "spare-share", "simulation", "scaled-simulation"]
    assert errors["spare-share"] < 40
    models[0].save(tmp_path / "model")
    with pytest.raises(HopcastError, match="is a model of transfers"):
        LearntModel(tmp_path / "model", experiment.models[0].plugin_file)
    along_paths = experiment.models[0].model_copy(
        update={"file": str(ROOT / "examples/own-model/along_paths.py")}
    )
    with pytest.raises(HopcastError, match="a flow of transfers has no one path"):
        fitted(fabrics, split, along_paths, experiment.targets)


def test_the_features_of_packets_refuse_transfers_by_name():
    with pytest.raises(HopcastError, match="no learnt model can represent the transfers"):
        build([generate_fabric(FabricPart(**SMALL), "a", 0)], Recipe())


def test_the_features_of_transfers_refuse_gates_and_a_clock_error_by_name():
    fabric = generate_fabric(FabricPart(**SMALL), "a", 0)
    gated = replace(fabric.links[0], scheduler="sp", gates=(GateEntry(1e-4, (0,)), GateEntry(1e-5, ())))
    for name, keys in (
        ("gates", {"links": (gated, *fabric.links[1:])}),
        ("clock_error", {"clock_error_s": 1e-6}),
    ):
        with pytest.raises(HopcastError, match=f"no model of transfers can represent the {name} of"):
            build([replace(fabric, **keys)], Recipe(has_transfers=True))


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("experiments.0.models", ["mhnet"], "mhnet cannot represent transfers, ecn, dctcp or shared buffers"),
        ("experiments.0.targets", ["p99_s"], "lack the target p99_s"),
        ("experiments.0.probes", 1, "takes none"),
        ("exports", {"m": {"experiment": "e", "model": "plugin"}}, "no learnt model of transfers"),
        ("simulate", {"start_s": 1}, "takes no start_s"),
        ("dataset.parts.a.load", [0.7, 0.2], "the least and the most"),
    ],
)
def test_the_config_refuses_what_cannot_run(place, value, message):
    with pytest.raises(HopcastError, match=message):
        load_config(changed(CONFIG, f"studies.0.{place}", value))


def test_the_plan_has_no_bounds_and_asks_for_time_by_the_size_of_a_shard():
    def job(**keys):
        config = load_config(changed(CONFIG, "studies.0.dataset.parts.a", keys))
        return Job(config, {"study": "s", "shard": "/a/0", "features": "main"})

    assert not targets.bounds(job()) and not data_plan.feature_inputs(job())["bounds"]
    assert {"error_cdf", "importance", "scatter_worst"} <= set(figure_plan.figure_names(job()))
    minutes = [data_plan.shard_minutes(job(networks=1000, shards=shards)) for shards in (1, 100)]
    assert minutes[0] > 20 * minutes[1]
