"""Models in a user's own file."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from support import ROOT, first_fold, fitted, held_out, held_out_rows, predict

from hopcast.base.error_measures import mape_percent
from hopcast.base.errors import HopcastError
from hopcast.base.own_code import source_hash
from hopcast.config.importance import Importance
from hopcast.config.models import MODEL
from hopcast.config.splits import Split
from hopcast.evaluation.importance import permutation_importance
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.model_file import TrainedModel
from hopcast.training.job import TrainingJob
from hopcast.training.search.trial_run import run_trial
from hopcast.training.search.trials import Trial
from hopcast.training.splits import networks_in, split_networks

GIN = (ROOT / "examples/own-model/gin.py").read_text()
RIDGE = """
import numpy as np

class Model:
    def __init__(self, penalty=1.0, random_state=None):
        self.penalty = penalty
        self.noise = 1e-3 * np.random.default_rng(random_state).random()

    def fit(self, x, y):
        x = x.assign(one=1).to_numpy()
        self.weights = np.linalg.solve(x.T @ x + self.penalty * np.eye(x.shape[1]), x.T @ y)

    def predict(self, x):
        return x.assign(one=1).to_numpy() @ self.weights + self.noise
"""
TARGETS = ["mean_s", "p99_s"]


@pytest.fixture
def plugin(tmp_path):
    def settings(text, **keys):
        (tmp_path / "mine.py").write_text(text)
        return MODEL.validate_python({"kind": "plugin", "file": str(tmp_path / "mine.py")} | keys)

    return settings


def error(model, features, split):
    rows = held_out_rows(model, features, split)
    return mape_percent(rows["actual"], rows["predicted"])


def test_the_example_is_short():
    assert len(GIN.splitlines()) < 40


@pytest.mark.parametrize(("text", "keys"), [(GIN, {"epochs": 25}), (RIDGE, {})], ids=["module", "estimator"])
def test_it_learns_follows_its_seed_and_survives_its_file(plugin, features, split, tmp_path, text, keys):
    settings = plugin(text, **keys)
    model, again, other = (fitted(features, split, settings, TARGETS, seed) for seed in (0, 0, 1))
    baseline = fitted(features, split, MODEL.validate_python("scaled-simulation"), TARGETS)
    assert error(model, features, split) < error(baseline, features, split)
    model.save(tmp_path / "model")
    loaded = predict(TrainedModel.load(tmp_path / "model", settings.plugin_file), features)
    assert np.array_equal(loaded, predict(again, features)) and not np.array_equal(
        loaded, predict(other, features)
    )
    (test,) = held_out(model, features, split)
    rises = permutation_importance(model, test, Importance(repeats=1))
    assert rises["mape_rise_points"].max() > 1


def test_no_test_label_reaches_an_estimator(plugin, features, split):
    def weights_after_changing(role):
        flows = features.flows.copy()
        flows.loc[flows["network"].isin(networks_in(split, role, 0)), TARGETS] *= 5
        return (
            fitted(replace(features, flows=flows), split, plugin(RIDGE), TARGETS)
            .weights["estimators"]
            .tobytes()
        )

    assert (
        weights_after_changing("left-out")
        == weights_after_changing("test")
        != weights_after_changing("train")
    )


def test_a_model_file_runs_only_the_plugin_that_is_named_and_unchanged(plugin, features, split, tmp_path):
    settings = plugin(RIDGE)
    model = fitted(features, split, settings, TARGETS)
    (evil := tmp_path / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    forged = model.header.model_copy(update={"settings": settings.model_copy(update={"file": str(evil)})})
    replace(model, header=forged).save(tmp_path / "model")
    with pytest.raises(HopcastError, match="name that one with --plugin"):
        TrainedModel.load(tmp_path / "model")
    with pytest.raises(HopcastError, match="is not the code"):
        TrainedModel.load(tmp_path / "model", evil)
    assert np.isfinite(predict(TrainedModel.load(tmp_path / "model", settings.plugin_file), features)).all()
    assert not (tmp_path / "ran").exists()


def test_its_hash_covers_the_modules_beside_it_and_not_its_line_ends(plugin, tmp_path):
    path = plugin("import numpy\nfrom layers import first\n").plugin_file
    (tmp_path / "layers.py").write_text("import deeper\n")
    (tmp_path / "deeper.py").write_text("x = 1\n")
    before = source_hash(path)
    (tmp_path / "unused.py").write_text("x = 1\n")
    (tmp_path / "deeper.py").write_bytes(b"x = 1\r\n")
    assert source_hash(path) == before
    (tmp_path / "deeper.py").write_text("x = 2\n")
    assert source_hash(path) != before


def test_a_search_reaches_its_own_settings(plugin, features, split):
    settings = plugin(RIDGE, settings={"penalty": 1}, search={"space": {"penalty": {"loguniform": [1, 9]}}})
    errors = [
        run_trial(
            Trial(number=0, settings=values), first_fold(features, split), TrainingJob(settings, TARGETS)
        ).error
        for values in ({"penalty": 1}, {"settings.penalty": 1e6})
    ]
    assert errors[0] < 0.8 * errors[1]


def test_a_library_model_with_a_loss_of_ones_own_predicts_jitter_and_loss(plugin, queue_features):
    text = "from torch_geometric.nn import GraphSAGE as Model\n"
    keys = {"epochs": 1, "settings": {"hidden_channels": 8, "num_layers": 2}}
    split = split_networks(queue_features.networks, {}, Split())
    usual, own = (
        predict(fitted(queue_features, split, plugin(each, **keys), ["variance_s2", "loss"]), queue_features)
        for each in (text, text + "def loss(output, labels):\n    return (output - labels).abs().mean()\n")
    )
    assert not np.array_equal(usual, own)
    assert (own[:, 0] > 0).all() and ((own[:, 1] >= 0) & (own[:, 1] <= 1)).all()


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("x = (", {}, "line 1"),
        ("x = 1", {}, "defines no class or function named Model"),
        ("class Model: ...", {}, "neither a torch module"),
        (GIN, {"settings": {"widht": 3}}, "widht"),
        (GIN.replace("self.readout(state)", "state"), {}, r"must return \[nodes, out_channels\]"),
        (RIDGE, {"learning_rate": 0.1}, "learning_rate is for a torch module"),
    ],
    ids=range(6),
)
def test_a_mistake_in_the_file_is_named(plugin, features, split, text, keys, message):
    with pytest.raises(HopcastError, match=message):
        fitted(features, split, plugin(text, **keys), TARGETS)


ASKING = """
import torch

class Model(torch.nn.Module):
    def __init__(self, in_channels, out_channels, edge_channels):
        super().__init__()
        self.unused = torch.nn.LazyLinear(1)
        self.edge_channels = edge_channels

    def forward(self, x, edge_index, edge_attr, paths, flow_nodes, simulated, edge_weight=None):
        self.given = x, edge_index, edge_attr, paths, flow_nodes
        return simulated + 0 * self.unused(edge_attr).sum()
"""


def test_a_module_is_given_the_edges_paths_and_simulation_that_it_asks_for(plugin, features, split, tmp_path):
    settings = plugin(ASKING, epochs=1)
    fitted(features, split, settings, TARGETS).save(tmp_path / "model")
    predictor = GraphPredictor(TrainedModel.load(tmp_path / "model", settings.plugin_file))
    two = features.select(features.networks[:2])
    simulated = two.flows[["sim_mean_s", "sim_p99_s"]].to_numpy()
    assert predictor.predict(predictor.graphs(two)) == pytest.approx(simulated, rel=1e-4)

    x, (source, target), edge_attr, paths, flow_nodes = predictor.module.model.given
    column = {each.name: number for number, each in enumerate(predictor.inputs)}
    link_nodes = x[:, column["is_link"]].nonzero().ravel().tolist()
    links = dict(zip(link_nodes, two.links[["network", "source", "target"]].to_numpy().tolist(), strict=True))
    assert [[links[node] for node in path if node != -1] for path in paths.tolist()] == [
        [[network, *hop] for hop in pairwise(path)]
        for network, path in two.flows[["network", "path"]].to_numpy()
    ]
    assert edge_attr.shape == (len(source), predictor.module.model.edge_channels)
    to_flow, from_flow, _, from_place, position, flow_rate, _, utilisation = edge_attr.T
    assert set(target[to_flow == 1].tolist()) == set(flow_nodes.tolist())
    assert position[to_flow == 1].equal(x[source[to_flow == 1], column["path.position"]])
    assert flow_rate[from_flow == 1].equal(x[source[from_flow == 1], column["flow.rate_bps"]])
    assert utilisation[from_place == 1].equal(x[source[from_place == 1], column["link.utilisation"]])


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (ASKING.replace("paths", "path"), {}, r"cannot be given path \(did you mean paths"),
        (ASKING, {"simulation_input": False}, "takes simulated, and simulation_input is false"),
    ],
    ids=["typo", "no simulation"],
)
def test_what_a_module_cannot_be_given_is_named(plugin, features, split, text, keys, message):
    with pytest.raises(HopcastError, match=message):
        fitted(features, split, plugin(text, **keys), TARGETS)


def test_the_example_that_follows_paths_beats_the_simulation_that_it_corrects(plugin, features, split):
    settings = plugin((ROOT / "examples/own-model/along_paths.py").read_text(), epochs=10)
    baseline = fitted(features, split, MODEL.validate_python("scaled-simulation"), TARGETS)
    assert error(fitted(features, split, settings, TARGETS), features, split) < error(
        baseline, features, split
    )
