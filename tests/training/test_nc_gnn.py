from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from support import first_fold, fitted, held_out, predict

from hopcast.base.errors import HopcastError
from hopcast.config.kinds.nc_gnn import NcGnn
from hopcast.evaluation.attribution import attribute
from hopcast.evaluation.held_out_bounds import held_out_bounds
from hopcast.models.path.path_family import ScaledLoss, quantile_level
from hopcast.report.netcalc.claims import check_claims
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.model_file import TrainedModel

TARGETS = ["mean_s", "min_s", "p99_s"]


def trained(features, split, **settings):
    return fitted(features, split, NcGnn(**{"kind": "nc-gnn", "epochs": 3} | settings), TARGETS, 0)


def changed(features, **columns):
    return replace(features, flows=features.flows.assign(**columns))


@pytest.mark.parametrize("bounds", [False, True])
@pytest.mark.parametrize("simulation", [False, True])
def test_a_model_sees_only_the_inputs_that_it_is_given(features, split, bounds, simulation):
    model = trained(features, split, bounds_input=bounds, simulation_input=simulation)
    usual = predict(model, features)
    assert np.array_equal(usual, predict(model, changed(features, sfa_s=1.0))) != bounds
    assert np.array_equal(usual, predict(model, changed(features, sim_p99_s=1.0))) != simulation


@pytest.mark.parametrize(
    "variant", [{"operator": "gat"}, {"loss": "quantile"}, {"jumping_knowledge": False}], ids=str
)
def test_each_variant_is_another_model_and_survives_its_file(features, split, tmp_path, variant):
    model = trained(features, split, **variant)
    model.save(tmp_path / "model")
    predicted = predict(TrainedModel.load(tmp_path / "model"), features)
    assert np.isfinite(predicted).all() and np.array_equal(predicted, predict(model, features))
    assert not np.array_equal(predicted, predict(trained(features, split), features))


def test_an_infinite_bound_is_a_flag_and_a_missing_one_an_error(features, split):
    far = features.flows["hops"] > 2
    infinite = changed(
        features,
        overloaded=far,
        **{name: features.flows[name].mask(far, np.inf) for name in ("tfa_s", "sfa_s")},
    )
    model = trained(infinite, split)
    assert np.isfinite(predict(model, infinite)).all()
    assert not np.array_equal(predict(model, infinite), predict(model, changed(infinite, overloaded=False)))
    with pytest.raises(HopcastError, match="lacks tfa_s"):
        predict(model, changed(features, tfa_s=np.nan))


def test_fitted_bounds_come_from_the_training_networks_and_go_with_the_file(features, split, tmp_path):
    model = trained(features, split, fitted_bounds={})
    model.save(tmp_path / "model")
    model = TrainedModel.load(tmp_path / "model")
    (test,) = held_out(model, features, split)
    is_test = features.flows["network"].isin(test.networks)
    other_labels = changed(features, p99_9_s=features.flows["p99_9_s"].mask(is_test, 1.0))
    assert trained(other_labels, split, fitted_bounds={}, epochs=1).header.settings.fitted_bounds == (
        model.header.settings.fitted_bounds
    )

    predictor = GraphPredictor(model)
    column = model.header.features.index("flow.sfa_s")
    seen_s = np.concatenate([graph.x[graph.flow_nodes, column] for graph in predictor.graphs(test)])
    table = held_out_bounds([(model, first_fold(features, split))] * 2)
    assert np.array_equal(table["sfa_s"], seen_s) and table["fitted"].all()
    assert (test.flows["sfa_s"] >= table["actual_s"]).mean() < 0.5 < (seen_s >= table["actual_s"]).mean()


def test_losses_by_hand():
    paper = ["min_s", "mean_s", "p50_s", "p90_s", "p99_s", "max_s"]
    assert list(map(quantile_level, paper)) == [0.01, 0.5, 0.5, 0.9, 0.99, 0.999]
    output, labels = torch.zeros(2, 1), torch.tensor([[3.0], [-0.5]])
    assert ScaledLoss("huber", ["p90_s"], {})(output, labels) == (2.5 + 0.125) / 2
    assert ScaledLoss("quantile", ["p90_s"], {})(output, labels) == pytest.approx((0.9 * 3 + 0.1 * 0.5) / 2)


def test_attribution_finds_the_input_that_the_labels_follow(features, split):
    noise = np.random.default_rng(0).lognormal(-10, 1, len(features.flows))
    planted = changed(features, sfa_s=noise, **dict.fromkeys(TARGETS, 10 * noise))
    model = trained(planted, split, epochs=60, learning_rate=0.01, hidden_size=8, dropout=0, cell_dropout=0)
    (test,) = held_out(model, planted, split)
    table = attribute(model, test).pivot(index="input", columns="target")["attribution"]
    assert (table.loc["SFA bound"] > 2 * table.drop("SFA bound").max()).all()
    assert (table.loc["flow burst"] == 0).all()


def test_attribution_keeps_its_targets_after_fine_tuning_on_fewer(features, split):
    model = trained(features, split)
    settings = model.header.settings.model_copy(update={"epochs": 1, "learning_rate": 1e-12})
    tuned = fitted(features, split, settings, ["p99_s"], 0, start=model)
    (test,) = held_out(model, features, split)
    whole, only = attribute(model, test).query("target == 'p99_s'"), attribute(tuned, test)
    assert set(only["target"]) == {"p99_s"}
    np.testing.assert_allclose(only["attribution"], whole["attribution"], rtol=1e-3)


def predictions(seeds=3, spread=0.0, **errors):
    rows = [
        (f"n{n}", "f", seed, target, 1.0, 1 + error + n / 100 + spread * (seed - 1))
        for target, error in errors.items()
        for n in range(8)
        for seed in range(seeds)
    ]
    frame = pd.DataFrame(rows, columns=["network", "flow", "seed", "target", "actual", "predicted"])
    frame.attrs["labels"] = "test"
    return frame


def seen_bounds(tfa_s=3.0, actual_s=1.0):
    aim = {"fitted": True, "statistic": "p99_9_s", "share": 0.75}
    return pd.DataFrame({"network": list("aabb"), "tfa_s": tfa_s, "sfa_s": 2.0, "actual_s": actual_s} | aim)


@pytest.mark.parametrize(
    ("seen", "verdict", "evidence"),
    [
        (seen_bounds(actual_s=[1, 1, 1, 2.5]), "holds", "3 of 4 flows (75.0%), and for all flows in 1 of 2"),
        (seen_bounds([0.5, 3, 3, 3], [1, 1, 1, np.nan]), "does not hold", "2 of 3 flows (66.7%)"),
        (seen_bounds(actual_s=0.5), "holds", "4.00 times the p99.9 at the median"),
        (seen_bounds(actual_s=np.nan), "not tested", "a label for p99.9"),
    ],
)
def test_the_claims_say_how_often_both_bounds_hold(seen, verdict, evidence):
    model = predictions(1, min_s=0.1)
    bounds = seen_bounds().assign(pmoo_s=np.nan, tma_s=np.nan, ulp_s=np.nan)
    _, sfa, *_, hold = check_claims(model, model, model, bounds, seen).to_dict("records")
    assert hold["verdict"] == verdict and evidence in hold["evidence"] and "75%" in hold["claim"]
    assert (sfa["verdict"] == "holds") == (seen["tfa_s"] >= 2).all()


def test_claims_follow_the_numbers():
    model = predictions(min_s=0.3, p95_s=0.1, p99_s=0.1)
    bounds = pd.DataFrame(
        {"tfa_s": [2, np.inf], "sfa_s": [3, np.inf], "pmoo_s": [2.5, np.inf], "tma_s": 1.9, "ulp_s": np.nan}
    )
    claims = check_claims(
        model,
        predictions(min_s=0.9, p95_s=0.2, p99_s=0.1),
        predictions(min_s=0.2, p95_s=0.2, p99_s=0.2),
        bounds,
        seen_bounds(),
    )
    assert list(claims["verdict"]) == [
        "holds in part",
        "does not hold",
        "holds",
        "does not hold",
        "not tested",
        "holds in part",
        "holds",
    ]
    assert (
        claims["evidence"]
        .iloc[-2]
        .endswith("min +10.0 (+10.0 to +10.0); p95 -10.0 (-10.0 to -10.0); p99 -10.0 (-10.0 to -10.0).")
    )
    assert list(check_claims(model, model, model, bounds.assign(sfa_s=2), seen_bounds())["verdict"][:2]) == [
        "not confirmed",
        "holds",
    ]


@pytest.mark.parametrize(
    ("seeds", "spread", "verdict"),
    [(1, 0, "cannot tell"), (2, 0, "cannot tell"), (3, 0, "holds"), (3, 0.09, "not confirmed")],
)
def test_a_claim_about_trained_models_needs_three_seeds_that_agree(seeds, spread, verdict):
    bounds = pd.DataFrame({"tfa_s": [2], "sfa_s": 3, "pmoo_s": np.nan, "tma_s": np.nan, "ulp_s": np.nan})
    model = predictions(seeds, spread, p99_s=0.1)
    claims = check_claims(model, predictions(p99_s=0.2), predictions(1, p99_s=0.2), bounds, seen_bounds())
    helps, sfa, *_, lookup, _ = claims.to_dict("records")
    assert helps["verdict"] == lookup["verdict"] == verdict and sfa["verdict"] == "does not hold"
    assert ("needs 3 seeds" in helps["evidence"]) == ("needs 3 seeds" in lookup["evidence"]) == (seeds < 3)
