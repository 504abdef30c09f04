import numpy as np
import pandas as pd
import pytest

from hopcast.base.errors import HopcastError
from hopcast.config.experiment import Experiment
from hopcast.config.splits import Split
from hopcast.evaluation.evaluate import against, evaluate
from hopcast.evaluation.noise import noise_floor
from hopcast.models.scaling import Scaling
from hopcast.report.mhnet.mhnet_tables import balance_table, r_squared_table
from hopcast.report.study_results import compared
from hopcast.training.splits import networks_in, split_networks

NAMES = [f"n{number}" for number in range(10)]


def test_folds_hold_out_each_network_once_and_list_those_left_out():
    split = split_networks(NAMES, {"gone": "no data"}, Split(folds=3, leave_out={"odd": ["n0"]}))
    assert sorted(name for fold in range(3) for name in networks_in(split, "test", fold)) == NAMES[1:]
    assert len(networks_in(split, "train", 1)) == 6
    assert split.dropna(subset="reason").groupby("network")["reason"].first().to_dict() == {
        "gone": "no data",
        "n0": "odd",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (Split(test_networks=["gone"]), r"gone \(no data\)"),
        (Split(test_share=0.9), "does not leave one each"),
    ],
)
def test_an_impossible_split_is_refused(settings, message):
    with pytest.raises(HopcastError, match=message):
        split_networks(NAMES, {"gone": "no data"}, settings)


@pytest.mark.parametrize(
    ("method", "expected"),
    [("log", np.log([2, 4])), ("min-max", [0, 1]), ("z-score", [-1, 1]), ("log-robust", [-1, 1])],
)
def test_scaling(method, expected):
    values = np.array([[1e-6, 1, 5], [3e-6, 0, 5], [np.nan, 0, 5]])
    scaling = Scaling.fit(values, [1e-6, None, 1.0], method)
    scaled = scaling.apply(values)
    assert scaled[:2, 0] == pytest.approx(expected)
    assert scaled[:, 1].tolist() == [1, 0, 0] and np.isfinite(scaled[:, 2]).all()
    np.testing.assert_allclose(scaling.invert(scaled), values)


def predictions(rows):
    frame = pd.DataFrame(
        rows, columns=["experiment", "model", "seed", "network", "flow", "target", "actual", "predicted"]
    )
    frame.attrs["labels"] = "test"
    return frame


def scored(errors, baselines=("hop-count", "scaled-simulation")):
    """`errors` maps (model, seed) to each network's relative error. Every network has 50 flows."""
    rows = [
        ("e", model, seed, f"n{network}", f"f{flow}", "mean_s", 2.0, 2.0 * (1 + error))
        for (model, seed), by_network in errors.items()
        for network, error in enumerate(by_network)
        for flow in range(50)
    ]
    frame = predictions(rows)
    return evaluate(frame, baselines).query("target == 'all'").set_index("model", drop=False)


def test_scores_are_means_over_seeds():
    row = scored({("m", 0): [0.1, -0.1, 0.4], ("m", 1): [0.3, 0.3, 0.6], ("hop-count", 0): [0.5] * 3}).loc[
        "m"
    ]
    assert row[["mape_percent", "mdape_percent", "mape_gap_points"]].tolist() == pytest.approx([30, 20, -20])
    assert row[["seeds", "networks", "flows", "labels"]].tolist() == [2, 3, 150, "test"]


def test_intervals_resample_networks_and_pair_the_models():
    rows = scored({("m", 0): [0.1, 0.5], ("hop-count", 0): [0.2, 0.6], ("scaled-simulation", 0): [0.9, 0.9]})
    assert rows.loc["m", ["mape_low_percent", "mape_high_percent"]].tolist() == pytest.approx([10, 50])
    assert rows.loc["m", ["mape_gap_low_points", "mape_gap_high_points"]].tolist() == pytest.approx(
        [-10, -10]
    )
    assert rows.loc["m", "best_baseline"] == "hop-count"


def test_any_two_models_have_a_paired_interval():
    rows = scored({("a", 0): [0.1, 0.5], ("b", 0): [0.15, 0.58], ("hop-count", 0): [0.2, 0.6]})
    ends = ["", "_low", "_high"]
    assert rows.loc["a", [against("b", end) for end in ends]].tolist() == pytest.approx([-6.5, -8, -5])
    assert rows.loc["b", [against("a", end) for end in ends]].tolist() == pytest.approx([6.5, 5, 8])
    assert rows.loc["a", against("hop-count", "_high")] == rows.loc["a", "mape_gap_high_points"]
    assert np.isnan(rows.loc["a", against("a")])


def test_the_noise_floor_scores_second_measurements_like_a_model():
    first = pd.DataFrame({"network": list("aab"), "flow": list("fgf"), "mean_s": 1.0, "p99_s": 2.0})
    first.attrs["source"] = "test"
    repeats = first.assign(mean_s=[1.1, 0.7, 1.2], p99_s=[2.0, 2.0, np.nan])
    table = noise_floor(first, repeats, first[:2], {"e": ["mean_s", "p99_s", "loss"]})
    scores = table.set_index(["traffic", "target"])[["networks", "mape_percent", "mdape_percent"]]
    assert scores.loc["other random traffic", "mean_s"].tolist() == pytest.approx([2, 20, 20])
    assert scores.loc["other random traffic", "all"].tolist() == pytest.approx([2, 12, 10])
    assert scores.loc["the same packets", "all"].tolist() == [1, 0, 0]


def test_the_table_of_r_squared_has_each_experiments_mhnet_beside_the_papers_value():
    rows = [
        ("on-off", model, 0, network, "f", "mean_s", actual, actual + error)
        for model, error in {"mine": 0.5, "queueing": 0.9}.items()
        for network, actual in {"a": 1, "b": 3}.items()
    ]
    (row,) = r_squared_table(evaluate(predictions(rows), ["queueing"]), {"on-off": "mine"}).to_dict("records")
    assert (row["model"], row["r2"], row["r2_paper"]) == ("mine", 0.75, 0.9951)


def test_one_network_gives_no_interval():
    assert np.isnan(scored({("m", 0): [0.1], ("hop-count", 0): [0.2]}).loc["m", "mape_gap_high_points"])


@pytest.mark.parametrize("kind", ["simulation", "scaled-simulation"])
def test_any_model_without_a_training_can_be_the_best_baseline(kind):
    experiment = Experiment(name="e", models=[{"kind": "sim2hw"}, {"kind": kind, "name": "own"}])
    errors = {("sim2hw", 0): [0.2] * 2, ("own", 0): [0.1] * 2, ("hop-count", 0): [0.3] * 2}
    row = scored(errors, experiment.baselines).loc["sim2hw"]
    assert row["best_baseline"] == "own" and row["mape_gap_points"] == pytest.approx(10)


def test_a_baseline_of_fewer_targets_is_no_rival_on_all_of_them():
    errors = {
        "m": {"min_s": 0.1, "p99_s": 0.3},
        "hop-count": {"min_s": 0.2, "p99_s": 0.6},
        "b": {"min_s": 0.15},
    }
    frame = predictions(
        ("e", model, 0, network, "f", target, 1, 1 + error)
        for model, own in errors.items()
        for target, error in own.items()
        for network in "ab"
    )
    rows = evaluate(frame, ["hop-count", "b"]).query("model == 'm'").set_index("target")
    assert rows["best_baseline"].to_dict() == {"all": "hop-count", "min_s": "b", "p99_s": "hop-count"}


def test_the_interval_of_the_median_is_of_the_mean_over_seeds():
    # The median of all seeds' errors together is 10.
    seeds = {("m", seed): [0.6 if seed % 10 == 0 else 0.1] * 4 for seed in range(50)}
    row = scored(seeds | {("hop-count", 0): [0.5] * 4}).loc["m"]
    ends = row[["mdape_low_percent", "mdape_percent", "mdape_high_percent"]].tolist()
    assert ends == pytest.approx([10.7, 15, 19.3], abs=0.1)


def test_several_seeds_widen_the_intervals_and_one_seed_says_that_it_does_not():
    lookup = {("hop-count", 0): [0.33] * 4}
    rows = scored({("m", seed): [error] * 4 for seed, error in enumerate([0.28, 0.3, 0.32])} | lookup)
    half = 4.303 * 2 / 3**0.5  # Student's t for three seeds
    ends = rows.loc["m", ["mape_low_percent", "mape_high_percent", "mape_gap_high_points"]].tolist()
    assert ends == pytest.approx([30 - half, 30 + half, half - 3], abs=0.1)
    assert rows["training_variance"].to_dict() == {"m": "included", "hop-count": "not trained"}
    assert compared(rows.loc["m"]).startswith("not clearly") and "seed" not in compared(rows.loc["m"])
    row = scored({("m", 0): [0.3] * 4} | lookup).loc["m"]
    assert row["training_variance"] == "left out"
    assert compared(row).startswith("better") and "leaves out the training's own variance" in compared(row)


@pytest.mark.parametrize(
    ("balanced", "verdict"),
    [
        ([0.1], "cannot tell"),
        ([0.1, 0.1], "cannot tell"),
        ([0.1, 0.11, 0.12], "holds"),
        ([0.01, 0.19, 0.19], "not confirmed"),
        ([0.3, 0.31, 0.32], "does not hold"),
    ],
)
def test_the_claim_about_algorithm_1_needs_three_seeds_that_agree(balanced, verdict):
    frame = predictions(
        ("e", model, seed, network, "f", "loss", 0, error if model == "mhnet" else 0.2)
        for model in ("mhnet", "u")
        for seed, error in enumerate(balanced)
        for network in "ab"
    )
    (row,) = balance_table(frame, [("e", "mhnet", "u")]).to_dict("records")
    assert row["verdict"] == verdict and ("needs 3 seeds" in row["note"]) == (len(balanced) < 3)
    assert row["gap_points"] == pytest.approx(100 * np.mean(balanced) - 20)


def test_the_loss_is_scored_in_points_and_rows_without_a_label_are_not():
    rows = [
        ("e", model, 0, network, "f", "loss", actual, predicted)
        for model, guesses in {"m": [0.01, 0.18, 0.5], "queueing": [0.1, 0.1, 0.1]}.items()
        for network, actual, predicted in zip("abc", [0, 0.2, np.nan], guesses, strict=True)
    ]
    frame = predictions(rows)
    table = evaluate(frame, ["queueing"])
    assert table["target"].tolist() == ["loss", "loss"]
    assert table.loc[0, ["mae_points", "mae_gap_points", "r2", "flows"]].tolist() == pytest.approx(
        [1.5, -8.5, 1 - (0.01**2 + 0.02**2) / 0.02, 2]
    )
