"""Learning curves and sweeps, from the config to the metrics."""

import re

import pandas as pd
import pytest

from hopcast.base.errors import HopcastError
from hopcast.config.load import load_config
from hopcast.config.splits import Split
from hopcast.evaluation.coverage import coverage_by_network, coverage_by_target
from hopcast.evaluation.curves import at_largest_size, size_at
from hopcast.evaluation.evaluate import evaluate, gathered, with_sweeps
from hopcast.features.shards import Shard, Shards
from hopcast.pipeline import model_plan, paths, search_plan
from hopcast.pipeline.planned_job import Job
from hopcast.tables.table import write_csv
from hopcast.training.fold import Fold
from hopcast.training.splits import networks_in, split_networks

SEARCH = {"trials": 3, "startup_trials": 2}
PLUGIN = {"kind": "plugin", "file": __file__}


def job_of(**experiment):
    study = {"name": "s", "dataset": "testbed", "experiments": [{"name": "e"} | experiment]}
    return Job(load_config({"studies": [study]}), {"study": "s", "experiment": "e"})


def short(files):
    return [re.sub(r"^results/s/experiments/e/|\.\w+$", "", path) for path in files]


def test_subsets_are_nested_lie_in_their_fold_and_differ_by_seed():
    names = [f"n{number}" for number in range(20)]
    split = split_networks(names, {}, Split(folds=3))
    shards = Shards([Shard(names, {}, None)])

    def subset(size, seed):
        return set(Fold(shards, split, 1, size, seed).training().networks)

    assert subset(2, 0) < subset(4, 0) < subset(8, 0) < set(networks_in(split, "train", 1))
    assert (len(subset(4, 1)), subset(4, 1) != subset(4, 0)) == (4, True)
    assert (size_at("all", split), size_at(4, split), size_at(None, split)) == (13, 4, None)
    with pytest.raises(HopcastError, match="has 14, and there are only 13"):
        subset(14, 0)


def test_the_equipment_and_the_search_of_a_point_are_those_of_its_draw():
    model = {"kind": "hopcast", "simulation": "calibrated-simulation", "search": SEARCH}
    job = job_of(training_networks=["all", 8], seeds=[3, 4], models=[model]).at(fold=0)
    point, whole = job.at(model="hopcast").each_point()
    equipment = ["calibrated-simulation/networks-8/fold-0.seed-4"]
    assert short(model_plan.equipment_model(point.at(seed=4))) == equipment
    assert short(model_plan.equipment_model(point.at(draw=".seed-4"))) == equipment
    assert short(model_plan.equipment_model(whole.at(seed=4))) == ["calibrated-simulation/fold-0.seed-3"]
    assert short(search_plan.best_trial(point.at(seed=4))) == ["hopcast/networks-8/search/fold-0.seed-4/best"]
    assert search_plan.trial_seed(point.at(draw=".seed-4")) == 4
    assert short(search_plan.each_search(job, paths.TRIALS)) == [
        "hopcast/networks-8/search/fold-0.seed-3/trials",
        "hopcast/networks-8/search/fold-0.seed-4/trials",
        "hopcast/search/fold-0/trials",
    ]


def test_a_baseline_is_fitted_for_each_draw_and_its_plain_name_is_the_last_point():
    job = job_of(training_networks=[8, 4], seeds=[0, 1]).at(model="hop-count")
    assert short(model_plan.model_files(job)) == [f"hop-count/networks-8/fold-0.seed-{n}" for n in (0, 1)]
    assert [model_plan.curve_point(each) for each in (*job.each_point(), job)] == [4, 8, 8]
    files = short(model_plan.experiment_predictions(job))
    assert files[:2] == ["sim2hw/networks-4/predictions", "sim2hw/predictions"]


def test_a_sweep_gives_a_model_for_each_combination_and_survives_being_stored():
    sweep = {"operator": ["sage", "gatv2"], "learning_rate": [0.01, 1e-5]}
    job = job_of(models=[{"kind": "sim2hw", "layers": 2, "sweep": sweep}])
    models = job.experiment.models[:4]
    assert models[3].name == "sim2hw+learning_rate=1e-05+operator=gatv2"
    assert {(each.operator, each.learning_rate, each.layers) for each in models} == {
        (operator, rate, 2) for operator in sweep["operator"] for rate in sweep["learning_rate"]
    }
    assert load_config(job.config.model_dump(mode="json")).studies[0].experiments[0].models[:4] == [
        type(each).model_validate(each.model_dump()) for each in models
    ]
    more = job_of(models=[{"kind": "sim2hw", "layers": 2, "sweep": sweep | {"operator": ["ggnn", "sage"]}}])
    assert more.experiment.model(models[0].name) == models[0]


def test_a_sweep_reaches_into_sections_and_any_value_gives_a_valid_path():
    sweep = {"depth": [1, 2], "settings.sizes": [[8, 8], [88], None, "a/../b"]}
    models = job_of(models=[PLUGIN | {"settings": {"depth": 1}, "sweep": sweep}]).experiment.models[:8]
    assert models[4].settings == {"depth": 2, "sizes": [8, 8]}
    assert models[4].value_of("depth") == 2
    assert all(re.fullmatch(paths.WILDCARDS["model"], model.name) for model in models)


def swept(sweep, **settings):
    return {"models": [{"kind": "sim2hw", "sweep": sweep} | settings]}


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"training_networks": [49]}, "has 49, and the split leaves only 48"),
        ({"training_networks": [52], "split": {"folds": 7}}, "has 52, and a fold leaves only 51"),
        ({"training_networks": [48, "all"]}, "both 48 and all"),
        ({"training_networks": [1]}, "from 2 up, or all, and not 1"),
        ({"training_networks": [4, 4]}, "given twice: 4"),
        ({"training_networks": 4}, "it must be a list"),
        ({"training_networks": [4], "models": [PLUGIN | {"kind": "predictions"}]}, "cannot follow"),
        (swept({"hiden_size": [1]}), "has no setting hiden_size (did you mean hidden_size?)"),
        (swept({"hidden_size": [8, 0]}), "the sweep of sim2hw: hidden_size: it must be at least 1, not 0"),
        (swept({"operator": ["gat"]}), "operator: 'gat' is none of its choices"),
        (swept({"hidden_size": [8, 8]}), "value of hidden_size given twice: 8"),
        (swept({"hidden_size": []}), "sweep.hidden_size: it needs at least 1 entry"),
        (swept({"hidden_size": 8}), "sweep.hidden_size: it must be a list"),
        (swept({"kind": ["rnn"]}), "kind cannot be swept"),
        (swept({"layers": [1, 2]}, layers=3), "layers is also given outside the sweep"),
        (swept({"layers": [1, 2]}, search=SEARCH), "the search would replace the values of layers"),
        (swept({"simulation": ["x"]}), "unknown simulation x"),
        (swept({}, name="a+b=c"), "only a sweep adds +"),
        ({"models": [PLUGIN | {"settings": {"flows": 1}, "sweep": {"flows": [2]}}]}, "write settings.flows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_curve_or_sweep_is_refused(experiment, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        job_of(**experiment)


def predictions(experiment, errors):
    rows = pd.DataFrame(
        {"experiment": experiment, "training_networks": size, "model": model, "network": network}
        | {"seed": 0, "flow": "f", "target": "mean_s", "actual": 1.0, "predicted": 1 + error}
        | {"lower": 1 + error - 0.25, "upper": 2.0}
        for (size, model), error in errors.items()
        for network in "ab"
    )
    rows.attrs["labels"] = "made up"
    return rows


def test_each_point_is_scored_by_itself_and_a_swept_setting_has_its_column(tmp_path):
    name = "sim2hw+layers=2"
    curve = predictions("curve", {(4, name): 0.3, (4, "base"): 0.5, (8, name): 0.1, (8, "base"): 0.2})
    sweeps = model_plan.sweeps(job_of(**swept({"layers": [2]})))
    write_csv(with_sweeps(evaluate(curve, ["base"]), sweeps), tmp_path / "curve.csv")
    write_csv(
        with_sweeps(evaluate(predictions("e", {(None, "base"): 0.4}), ["base"]), {}), tmp_path / "e.csv"
    )
    text = gathered([tmp_path / "curve.csv", tmp_path / "e.csv"]).query("target == 'all'").fillna("")
    assert text[["training_networks", "sweep", "layers"]].to_numpy().tolist() == [
        *(["4", "sim2hw", "2"], ["4", "", ""], ["8", "sim2hw", "2"], ["8", "", ""], ["", "", ""])
    ]
    assert text["mape_gap_points"].astype(float).tolist() == pytest.approx([-20, 0, -10, 0, 0])
    write_csv(text, tmp_path / "metrics.csv")
    last = at_largest_size(pd.read_csv(tmp_path / "metrics.csv"))
    assert last["mape_percent"].tolist() == pytest.approx([10, 20, 40])
    for table in (coverage_by_target(curve), coverage_by_network(curve)):
        assert table.groupby("training_networks")["coverage_percent"].mean().to_dict() == {4: 0, 8: 100}
