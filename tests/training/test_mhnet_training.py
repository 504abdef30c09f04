import weakref
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pytest
import torch
from support import KilledAfter, fitted, held_out_rows, line, predict

from hopcast.base.error_measures import mae_points, mape_percent, r_squared
from hopcast.base.errors import HopcastError
from hopcast.config.importance import Interpretation
from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.models import MODEL
from hopcast.config.splits import Split
from hopcast.evaluation.interpretation import gradient_norms, interpret, neighbourhoods, overlap
from hopcast.features.describe import describe
from hopcast.features.hops import Hops
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shard, Shards
from hopcast.models.batch import Batch
from hopcast.models.family import family_of
from hopcast.models.queue.balance import set_balanced_gradients
from hopcast.models.queue.queue_family import MhNetLoss
from hopcast.tables.statistics import BNNET_TARGETS, MHNET_TARGETS, STATISTICS
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.training_curve import curve_table
from hopcast.training import examples
from hopcast.training.checkpoint import Checkpoint
from hopcast.training.optimiser import Optimiser
from hopcast.training.splits import networks_in, split_networks

SPLIT = split_networks([f"q/{number}" for number in range(16)], {}, Split(test_share=0.25))
QUICK = {"kind": "mhnet", "epochs": 3, "networks_per_epoch": 6, "iterations": 2}


def trained(features, start=None, checkpoint=None, device="cpu", **settings):
    options = {"start": start, "checkpoint": checkpoint, "device": device}
    return fitted(features, SPLIT, MODEL.validate_python(QUICK | settings), BNNET_TARGETS, 0, **options)


def same(first, second):
    return first.header == second.header and all(
        np.array_equal(array, second.weights[name]) for name, array in first.weights.items()
    )


def delay_error(model, features):
    rows = held_out_rows(model, features, SPLIT).query("target == 'mean_s'")
    return mape_percent(rows["actual"], rows["predicted"])


@pytest.fixture(scope="module")
def model(queue_features):
    return trained(queue_features, epochs=10, networks_per_epoch=30, learning_rate=0.01)


@pytest.mark.parametrize(
    ("gradients", "direction"),
    [
        ([[3, 0], [0, 2], [0, 2]], [5, 10]),  # the sum is (3, 4), so each is stretched to a length of 5
        ([[300, 0], [0, 400], [0, 0]], [500, 500]),
        ([[1, 0], [-1, 0], [0, 0]], [0, 0]),
    ],
)
def test_algorithm_1_gives_the_direction_worked_out_by_hand(gradients, direction):
    weights, unused = torch.ones(2, requires_grad=True), torch.ones(1, requires_grad=True)
    set_balanced_gradients(torch.tensor(gradients).float() @ weights, [weights, unused])
    assert weights.grad.tolist() == pytest.approx(direction) and unused.grad == 0


def test_two_steps_of_algorithm_1_are_adams_on_that_direction():
    module = torch.nn.Linear(1, 3, bias=False)
    torch.nn.init.constant_(module.weight, 0.5)
    settings = MhNet(kind="mhnet", schedule="constant", learning_rate=0.1, max_gradient_norm=None)
    optimiser, weights, m, v = Optimiser(module, family_of(settings), MHNET_TARGETS, 2), np.full(3, 0.5), 0, 0
    for step, delay in enumerate([1.0, 0.2], 1):
        optimiser.step(module(torch.ones(1, 1)), torch.tensor([[delay, torch.nan, 0.0]]))
        gradient = np.array([np.sign(weights[0] - delay) * 100 / delay, 0, 1 / (1 - weights[2])])
        direction = np.sign(gradient) * np.linalg.norm(gradient)
        m, v = 0.9 * m + 0.1 * direction, 0.999 * v + 0.001 * direction**2
        weights -= 0.1 * m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-7)
        assert module.weight.flatten().tolist() == pytest.approx(weights, rel=1e-5)


def test_zero_missing_and_clipped_labels_are_masked():
    flows = pd.DataFrame(
        [[1, 0, 0, 2], [np.nan, np.nan, 1, np.nan], [15, 3, 0.5, 20]], columns=[*MHNET_TARGETS, "p90_s"]
    ).assign(clip_s=20.0)
    labels = usable_labels(flows, MHNET_TARGETS)
    assert np.isnan(labels).tolist() == [[False, True, False], [True, True, False], [True, True, False]]
    output = torch.tensor([[1.5, 1, 0], [1, 1, 1], [1, 1, 0.5]], requires_grad=True)
    losses = MhNetLoss(MHNET_TARGETS)(output, torch.tensor(labels).float())
    losses.sum().backward()
    assert losses.tolist() == pytest.approx([50, 0, np.log(2) / 3], abs=1e-5)
    assert output.grad.isfinite().all() and output.grad[:, :2].count_nonzero() == 1


def test_mhnet_learns_and_its_file_predicts_the_same(model, queue_features, tmp_path):
    assert delay_error(model, queue_features) < 0.7 * delay_error(
        trained(queue_features, epochs=1), queue_features
    )
    model.save(tmp_path / "model")
    assert np.array_equal(
        predict(TrainedModel.load(tmp_path / "model"), queue_features), predict(model, queue_features)
    )


def test_the_file_keeps_each_epochs_scores_on_the_validation_networks(model, queue_features, tmp_path):
    model.save(tmp_path / "model")
    validation = TrainedModel.load(tmp_path / "model").header.validation
    curve = curve_table(validation.curve)
    assert curve["target"].tolist() == list(MHNET_TARGETS) * 10
    # A pass over the 11 networks has five batches of two, and one of one.
    assert curve["networks_shown"].unique()[:2].tolist() == [28, 55]
    networks = queue_features.select(validation.networks)
    actual, predicted = usable_labels(networks.flows, MHNET_TARGETS).T, predict(model, networks).T
    delay, _, loss = curve[curve["epoch"] == validation.epoch].itertuples()
    assert delay.r2 == pytest.approx(r_squared(actual[0], predicted[0]), rel=1e-4)
    assert delay.mape_percent == pytest.approx(mape_percent(actual[0], predicted[0]), rel=1e-4)
    assert loss.mae_points == pytest.approx(mae_points(actual[2], predicted[2]), rel=1e-4)
    assert np.isnan([delay.mae_points, loss.mape_percent]).all()


def test_a_curve_leaves_out_a_target_without_labels_and_a_score_that_is_no_number(model, queue_features):
    flows = queue_features.flows.assign(variance_s2=np.nan, loss=0.0)
    curve = trained(replace(queue_features, flows=flows), model, epochs=1).header.validation.curve
    assert [(point.epoch, point.target, point.r2 is None) for point in curve] == [
        (0, "mean_s", False),
        (0, "loss", True),
        (1, "mean_s", False),
        (1, "loss", True),
    ]


def test_mhnet_reads_neither_labels_nor_a_simulation(model, queue_features):
    flows = queue_features.flows
    known = flows.drop(columns=[name for name in flows if name.removeprefix("sim_") in STATISTICS])
    bare = replace(queue_features, flows=known, queues=queue_features.queues.filter(regex="^(?!sim_)"))
    assert np.array_equal(predict(model, bare), predict(model, queue_features))


def test_mhnet_plus_beats_the_simulation_that_it_is_given(queue_features):
    plus = trained(queue_features, kind="mhnet-plus", epochs=8, networks_per_epoch=40)
    plain = fitted(queue_features, SPLIT, MODEL.validate_python({"kind": "simulation"}), BNNET_TARGETS, 0)
    assert delay_error(plus, queue_features) < 0.85 * delay_error(plain, queue_features)
    predicted = predict(plus, queue_features)
    assert np.isfinite(predicted).all() and (predicted[:, 3] <= predicted[:, 4]).all()


def test_a_clipped_source_caps_the_prediction_and_an_unlabelled_network_is_predicted(model, queue_features):
    blank, *_ = networks_in(SPLIT, "test", 0)
    flows = queue_features.flows.assign(clip_s=0.3)
    flows.loc[flows["network"] == blank, list(STATISTICS)] = np.nan
    rows = held_out_rows(model, replace(queue_features, flows=flows), SPLIT)
    assert rows.query("target == 'mean_s'")["predicted"].max() == 0.3
    assert rows["actual"].isna().tolist() == (rows["network"] == blank).tolist()
    assert rows["actual"].isna().sum() == 3 * (flows["network"] == blank).sum()
    counts = rows.dropna(subset="actual")["target"].value_counts()
    assert counts["variance_s2"] < 0.9 * counts["mean_s"]


def test_training_holds_few_shards_and_shows_each_network_once_a_pass(queue_features, monkeypatch):
    monkeypatch.setattr(examples, "OPEN_SHARDS", 2)
    alive, most, scaled = weakref.WeakSet(), [], Batch.of
    shards = Shards(
        [
            Shard([name], {"labels": "", "simulation": ""}, partial(queue_features.select, [name]))
            for name in queue_features.networks
        ]
    )

    def counted(graph, scaling):
        batch = scaled(graph, scaling)
        alive.add(batch.x)
        most.append(len(alive))
        return batch

    monkeypatch.setattr(Batch, "of", counted)
    trained(shards, networks_per_epoch=None, epochs=2)
    assert len(most) > 20 and max(most) <= 1 + 2 + 1 + 2  # validation, open shards, the next, a batch
    first_pass = [place for batch in islice(examples.plan(shards, 2, 0), 8) for place in batch]
    assert sorted(first_pass) == [(shard, 0) for shard in range(16)] != first_pass


@pytest.mark.parametrize("schedule", ["one-cycle", "plateau"])
def test_a_killed_training_goes_on_to_the_same_model(queue_features, tmp_path, schedule, caplog):
    caplog.set_level("INFO", "hopcast")
    train = partial(trained, queue_features, epochs=4, schedule=schedule)
    with pytest.raises(KeyboardInterrupt):
        train(checkpoint=KilledAfter(tmp_path / "progress", "settings", [], every_s=0))
    caplog.clear()
    resumed = train(checkpoint=Checkpoint(tmp_path / "progress", "settings", [], 9))
    assert "epoch 1:" not in caplog.text and "epoch 3:" in caplog.text
    assert resumed.header.validation.epoch > 2 and same(resumed, train())


def test_a_checkpoint_of_other_settings_or_inputs_is_ignored(tmp_path):
    (data := tmp_path / "data").write_text("1")
    Checkpoint(tmp_path / "progress", "settings", [data], every_s=0).offer({"epoch": 1})
    assert Checkpoint(tmp_path / "progress", "settings", [data], 9).load() == {"epoch": 1}
    assert Checkpoint(tmp_path / "progress", "others", [data], 9).load() is None
    data.write_text("22")
    assert Checkpoint(tmp_path / "progress", "settings", [data], 9).load() is None


def test_fine_tuning_starts_from_the_model_and_remembers_what_that_saw(model, queue_features):
    start = replace(
        model, header=model.header.model_copy(update={"training_networks": networks_in(SPLIT, "test", 0)})
    )
    tuned = trained(queue_features, start, learning_rate=1e-9)
    np.testing.assert_allclose(predict(tuned, queue_features), predict(model, queue_features), rtol=1e-3)
    with pytest.raises(HopcastError, match="learnt from"):
        held_out_rows(tuned, queue_features, SPLIT)
    with pytest.raises(HopcastError, match="another kind, size"):
        trained(queue_features, model, hidden_size=8)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_named(queue_features):
    with pytest.raises(HopcastError, match="finds no GPU"):
        trained(queue_features, device="cuda")


def test_neighbourhoods_and_their_scores_on_a_line():
    hops = Hops.of(describe([line(["ab", "abc", "cd", "de"], [1e4] * 4)]))
    flows, links = neighbourhoods(hops, np.array([0]))
    assert flows.tolist() == links.tolist() == [[True, True, False, False]]
    scores = overlap(np.array([[4.0, 1, 3, 2]]), flows, np.random.default_rng(0))
    assert scores == pytest.approx(
        {"iou": 1 / 3, "gamma": 0.5, "iou_random": 4 / 18 + 1 / 6, "gamma_random": 0.5}
    )


def test_batched_gradients_are_the_single_ones_and_beat_a_random_ranking(model, queue_features):
    predictor, network = GraphPredictor(model), queue_features.select(["q/3"])
    by_flows, by_links = gradient_norms(predictor, network, np.array([7, 2]))
    (graph,) = predictor.scaled(predictor.graphs(network))
    graph.x.requires_grad_()
    (gradient,) = torch.autograd.grad(graph.through(predictor.module)[2, 1].log(), graph.x)
    np.testing.assert_allclose(by_flows[1, 1], gradient[: len(network.flows), :17].norm(dim=1), rtol=1e-3)
    np.testing.assert_allclose(by_links[1, 1], gradient[-by_links.shape[2] :, 22:27].norm(dim=1), rtol=1e-3)
    table = interpret(model, Shards.of(queue_features), Interpretation(networks=2, flows=10))
    assert len(table) == 6 and (table["gamma"] > table["gamma_random"]).all()
