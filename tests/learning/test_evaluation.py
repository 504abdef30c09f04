import numpy as np
import pandas as pd
import pytest

from hopcast.config.splits import Split
from hopcast.errors import HopcastError
from hopcast.learning.evaluate import evaluate
from hopcast.learning.scaling import Scaling
from hopcast.learning.splits import networks_in, split_networks

NAMES = [f"n{number}" for number in range(10)]


def test_folds_hold_out_each_network_once_and_list_those_left_out():
    split = split_networks(NAMES, {"gone": "no data"}, Split(folds=3, leave_out={"odd": ["n0"]}))
    assert sorted(name for fold in range(3) for name in networks_in(split, "test", fold)) == NAMES[1:]
    assert len(networks_in(split, "train", 1)) == 6
    assert split.dropna().groupby("network")["reason"].first().to_dict() == {"gone": "no data", "n0": "odd"}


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


def scored(errors):
    """`errors` maps (model, seed) to each network's relative error. Every network has 50 flows."""
    rows = [
        ("e", model, seed, f"n{network}", f"f{flow}", "mean_s", 2.0, 2.0 * (1 + error))
        for (model, seed), by_network in errors.items()
        for network, error in enumerate(by_network)
        for flow in range(50)
    ]
    frame = pd.DataFrame(
        rows, columns=["experiment", "model", "seed", "network", "flow", "target", "actual", "predicted"]
    )
    frame.attrs["labels"] = "test"
    return (
        evaluate(frame, {"e": ["hop-count", "scaled-simulation"]}).query("target == 'all'").set_index("model")
    )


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


def test_one_network_gives_no_interval():
    assert np.isnan(scored({("m", 0): [0.1], ("hop-count", 0): [0.2]}).loc["m", "mape_gap_high_points"])


def test_the_loss_is_scored_in_points_and_rows_without_a_label_are_not():
    rows = [
        ("e", model, 0, network, "f", "loss", actual, predicted)
        for model, guesses in {"m": [0.01, 0.18, 0.5], "queueing": [0.1, 0.1, 0.1]}.items()
        for network, actual, predicted in zip("abc", [0, 0.2, np.nan], guesses, strict=True)
    ]
    frame = pd.DataFrame(
        rows, columns=["experiment", "model", "seed", "network", "flow", "target", "actual", "predicted"]
    )
    frame.attrs["labels"] = "test"
    table = evaluate(frame, {"e": ["queueing"]})
    assert table["target"].tolist() == ["loss", "loss"]
    assert table.loc[0, ["mae_points", "mae_gap_points", "r2", "flows"]].tolist() == pytest.approx(
        [1.5, -8.5, 1 - (0.01**2 + 0.02**2) / 0.02, 2]
    )
