from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import fitted, held_out, held_out_rows, joined, line, predict

from hopcast.base.error_measures import mape_percent
from hopcast.base.errors import HopcastError
from hopcast.config.models import MODEL
from hopcast.config.simulate import BuiltinSimulation
from hopcast.evaluation.coverage import coverage_by_network, coverage_by_target
from hopcast.evaluation.probe_sweep import sweep_probes
from hopcast.network.flow import Flow
from hopcast.simulate.builtin import simulate_networks
from hopcast.tables.statistics import LATENCIES, STATISTICS
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.predictor import Predictor
from hopcast.trained.probes import best_next, correction
from hopcast.training.ensemble import member, member_folds
from hopcast.training.splits import networks_in

TARGETS = list(LATENCIES)
NO_PROBES = np.empty(0, np.int64)


def trained(features, split, targets=TARGETS, start=None, seed=0, **settings):
    settings = MODEL.validate_python({"kind": "hopcast", "members": 3, "epochs": 40} | settings)
    return fitted(features, split, settings, targets, seed, start=start)


def error(model, features, split, probes=0):
    rows = held_out_rows(model, features, split, probes)
    return mape_percent(rows["actual"], rows["predicted"])


def simulated(network, duration_s=0.05):
    statistics = simulate_networks([network], BuiltinSimulation(duration_s=duration_s)).statistics
    return joined([network], statistics, statistics)


def slower(features, factor):
    return replace(
        features, flows=features.flows.assign(**{name: features.flows[name] * factor for name in TARGETS})
    )


@pytest.fixture(scope="module")
def model(features, split):
    return trained(features, split)


@pytest.fixture(autouse=True)
def short_probe_fits(monkeypatch):
    """Only `model`, which is trained before this applies, is ever given probes."""
    monkeypatch.setattr("hopcast.training.probe_fitting.STEPS", 3)


def test_it_beats_both_baselines_and_survives_its_file(model, features, split, tmp_path):
    for kind in ("hop-count", "scaled-simulation"):
        baseline = fitted(features, split, MODEL.validate_python({"kind": kind}), TARGETS, 0)
        assert error(model, features, split) < 0.7 * error(baseline, features, split)
    model.save(tmp_path / "model")
    rows = [
        held_out_rows(each, features, split, 3) for each in (model, TrainedModel.load(tmp_path / "model"))
    ]
    assert rows[0].equals(rows[1])


@pytest.mark.parametrize("rate_bps", [1e5, 1e9, 1e11])
@pytest.mark.parametrize("load", [0.01, 0.85])
def test_far_outside_its_range_quantiles_keep_their_order_and_the_floor(model, rate_bps, load):
    flows = [Flow(path, tuple(path), load * rate_bps / 2, 12_000) for path in ("abcdefg", "bc")]
    features = simulated(line(flows, [rate_bps] * 6), 5e9 / rate_bps)
    measured = np.full((2, len(TARGETS)), np.nan)
    measured[1, [3, 7]] = 1.0, 1e-9  # a probe that contradicts itself
    for answer in (Predictor(model).answer(features), Predictor(model).answer(features, measured)):
        for values in (answer.predicted, answer.lower, answer.upper):
            assert (np.diff(values[:, 1:]) >= 0).all() and (values[:, 1] <= values[:, 0]).all()
            assert (values >= features.flows[["sim_min_s"]].to_numpy()).all() and np.isfinite(values).all()
        assert (answer.lower <= answer.predicted).all() and (answer.predicted <= answer.upper).all()


def test_it_follows_the_simulator_where_queueing_dominates(model):
    features = simulated(line([Flow("f", ("a", "b"), 9e4, 12_000)], [1e5]), 2000)
    own = features.flows[[f"sim_{name}" for name in TARGETS]].to_numpy()
    assert predict(model, features) == pytest.approx(own, rel=0.02)


def test_neither_names_order_nor_batching_change_a_prediction(model, features):
    last = features.select(features.networks[-1:])
    flows = last.flows.assign(path=[np.array([f"x{node}" for node in path]) for path in last.flows["path"]])
    links = last.links.assign(source="x" + last.links["source"], target="x" + last.links["target"])
    alone = predict(model, replace(last, flows=flows[::-1], links=links[::-1]))[::-1]
    np.testing.assert_allclose(alone, predict(model, features)[-len(alone) :], rtol=1e-4)


def test_no_test_label_reaches_training_scaling_or_calibration(features, split, tmp_path):
    def file_after_changing(role):
        flows = features.flows.copy()
        flows.loc[flows["network"].isin(networks_in(split, role, 0)), [*TARGETS, "rate_bps"]] *= 7
        trained(replace(features, flows=flows), split, epochs=2, members=2).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    assert file_after_changing("left-out") == file_after_changing("test") != file_after_changing("train")


def members_unmoved_by(network, features, split, **settings):
    """The members that stay the same when this network's labels change, and their ensemble's header."""
    flows = features.flows.copy()
    flows.loc[flows["network"] == network, TARGETS] *= 9
    first, second = (trained(each, split, **settings) for each in (features, replace(features, flows=flows)))
    moved = {
        int(name.split(".")[1])
        for name, array in first.weights.items()
        if not np.array_equal(array, second.weights[name])
    }
    assert second.header.validation.mape_percent > first.header.validation.mape_percent + 3
    return set(range(first.header.members)) - moved, first.header


@pytest.mark.parametrize("settings", [{"epochs": 2}, {"epochs": 60, "schedule": "plateau"}], ids=str)
def test_a_member_never_sees_the_labels_that_calibrate_it(features, split, settings):
    odd = networks_in(split, "train", 0)[0]
    (unmoved,), header = members_unmoved_by(odd, features, split, **settings)
    assert odd in header.folds[unmoved]


@pytest.mark.parametrize("members", [2, 3, 5])
def test_nor_has_the_member_that_a_fine_tuned_one_starts_from(model, features, split, members):
    # With no step to speak of, a member's weights tell which one it started from.
    tuned = model
    for seed in (1, 2):
        tuned = trained(
            features, split, start=tuned, seed=seed, members=members, epochs=1, learning_rate=1e-12
        )
        for number, fold in enumerate(tuned.header.folds):
            own = member(tuned, number).weights["roles.weight"]
            (first,) = (n for n in range(3) if np.allclose(own, member(model, n).weights["roles.weight"]))
            assert fold and set(fold) <= set(model.header.folds[first])
        assert sum(map(len, tuned.header.folds)) == 3 * min(members, 3)


def test_fine_tuning_calibrates_on_new_networks_and_on_those_that_a_member_left_out(model, features, split):
    old, first_fold = networks_in(split, "train", 0), model.header.folds[0]
    folds = member_folds([*first_fold, "x", "y", "z"], 3, 7, model.header)
    assert set(first_fold) < set(folds[0]) and [len(fold) for fold in folds.values()] == [4, 1, 1]
    unlisted = model.header.model_copy(update={"folds": None})
    assert member_folds(old, 3, 7, unlisted) == dict(enumerate(map(sorted, model.header.folds)))
    all_seen = replace(model, header=model.header.model_copy(update={"folds": [[], [], []]}))
    with pytest.raises(HopcastError, match="no network to calibrate"):
        trained(features, split, start=all_seen)


def test_with_probes_only_the_probes_labels_are_read(model, features, split):
    rows = held_out_rows(model, features, split, 5)
    test = features.select(networks_in(split, "test", 0)).flows
    scored = features.flows.set_index(["network", "flow"]).index.isin(
        rows.set_index(["network", "flow"]).index
    )
    assert scored.sum() == len(test) - 5 * test["network"].nunique()
    flows = features.flows.copy()
    flows.loc[scored, TARGETS] *= 3
    again = held_out_rows(model, replace(features, flows=flows), split, 5)
    assert again.drop(columns="actual").equals(rows.drop(columns="actual"))


def test_probes_lower_the_error_and_narrow_the_intervals(model, features, split):
    sweep = sweep_probes([(model, held_out(model, features, split))], [10])
    sweep = sweep.set_index(["choice", "probes"])
    for choice in ("random", "suggested"):
        before, after = sweep.loc[choice, 0], sweep.loc[choice, 10]
        assert after["mdape_percent"] < 0.8 * before["mdape_percent"] and after["ratio"] < before["ratio"]


def test_a_probe_speaks_most_for_flows_that_share_its_nodes_even_with_one_statistic(model):
    network = line(
        [Flow(str(i), tuple(path), 1e7, 2904) for i, path in enumerate(["abc", "abc", "bcd", "fg"])],
        [1e9] * 6,
    )
    effects, errors = Predictor(model).effects(simulated(network)), np.full((1, len(TARGETS)), np.nan)
    errors[0, 0] = 0.3
    shift, share = correction(model.header.probes, effects, np.array([0]), errors)
    assert (shift[1] > shift[2]).all() and (shift[2] > shift[3]).all() and share[1, 0] < share[3, 0]
    first, second = best_next(model.header.probes, effects, NO_PROBES, 2)
    assert first in (0, 1) and second in (2, 3)
    assert sorted(best_next(model.header.probes, effects, np.array([0]), 9)) == [1, 2, 3]


@pytest.mark.parametrize("targets", [["mean_s"], ["p99_s", "p50_s"]], ids=str)
def test_fine_tuning_on_a_few_statistics_of_slower_equipment(model, features, split, targets):
    other = slower(features, 3)
    other = replace(
        other, flows=other.flows.assign(**{name: np.nan for name in STATISTICS if name not in targets})
    )
    tuned = trained(other, split, targets, model, epochs=25)
    assert set(tuned.header.targets) == set(targets) and predict(tuned, other).shape[1] == len(targets)
    assert error(tuned, other, split) < 15 < 50 < error(model, other, split)


def test_it_learns_milliseconds_as_well_as_microseconds(features, split):
    assert error(trained(slower(features, 1000), split, ["mean_s"]), slower(features, 1000), split) < 20


def test_coverage_and_the_width_of_hop_count_at_the_same_coverage(model, features, split):
    held_out = held_out_rows(model, features, split).assign(experiment="e")
    assert held_out["actual"].between(held_out["lower"], held_out["upper"]).mean() >= 0.85
    # These may hold every value of three networks. Half as wide, they leave some outside.
    ours = held_out.assign(
        **{end: np.sqrt(held_out[end] * held_out["predicted"]) for end in ("lower", "upper")}
    )
    squared = {end: ours[end] ** 2 / ours["predicted"] for end in ("lower", "upper")}
    rows = pd.concat([ours, ours.assign(model="hop-count", **squared)])
    rows.attrs["labels"] = "test"
    first, wider = coverage_by_target(rows).query("target == 'all'").to_dict("records")
    inside = (ours["lower"] <= ours["actual"]) & (ours["actual"] <= ours["upper"])
    assert first["coverage_percent"] == pytest.approx(100 * inside.mean())
    assert first["coverage_percent"] < wider["coverage_percent"]
    assert first["coverage_low_percent"] < first["coverage_percent"] < first["coverage_high_percent"]
    assert first["hop_count_ratio"] == pytest.approx(first["ratio"], rel=0.03)
    assert wider["ratio"] == pytest.approx(first["ratio"] ** 2, rel=0.001)
    assert len(coverage_by_network(rows)) == 2 * len(networks_in(split, "test", 0))


def test_only_equipment_that_beats_store_and_forward_lowers_the_floor(model, features, split):
    flows = features.flows
    faster = replace(
        features, flows=flows.assign(**{t: flows[f"sim_{t}"] - 0.9 * flows["sim_min_s"] for t in TARGETS})
    )
    assert error(trained(faster, split), faster, split) < 25
    assert error(trained(faster, split, start=model), faster, split) < 25
    assert all(array == 1 for name, array in model.weights.items() if name.endswith("floor_share"))


def test_scaling_finds_one_factor_for_the_minimum_and_one_for_the_queueing(features, split):
    flows = features.flows
    least_s = flows["sim_min_s"]
    labels = {name: 0.8 * least_s + 1.5 * (flows[f"sim_{name}"] - least_s) for name in ("min_s", "p99_s")}
    scaled = replace(features, flows=flows.assign(**labels))
    model = trained(scaled, split, list(labels), correction="scale", members=2)
    assert error(model, scaled, split) < 2 and error(model, scaled, split, probes=3) < 2
    # Far outside its range, it stays within a factor of e of the simulation.
    far = simulated(line([Flow("f", ("a", "b"), 9e4, 12_000)], [1e5]), 100)
    assert (np.abs(np.log(predict(model, far) / far.flows[["sim_min_s", "sim_p99_s"]].to_numpy())) <= 1).all()
